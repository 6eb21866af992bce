//! Whatever a kernel from Intel's compiler leaves in its `printf` buffer becomes whole records, within their capacity.

use cruller_core::format::intel_printf::{Strings, translate};
use cruller_core::intel::payload::Memory;

use crate::heap::in_proportion;

const CAPACITY: usize = 2000;

/// Takes the first byte as the size of the constants, which follow it, and the rest as a buffer of each kind.
pub fn intel_printf(input: &[u8]) {
    let parts = input.split_first().and_then(|(&size, rest)| rest.split_at_checked(size.into()));
    let Some((constants, buffer)) = parts else { return };
    for kind in [Memory::IntelPrintfByAddress, Memory::IntelPrintfByIndex(0)] {
        let strings = Strings { constants, address: 0, buffer: kind };
        let (records, _) = in_proportion(input, || translate(buffer, &strings, CAPACITY));
        assert!(records.len() <= CAPACITY);
        let mut rest = &records[..];
        while let Some(&size) = rest.first_chunk() {
            let size = u32::from_le_bytes(size) as usize;
            assert!(size >= 20 && size.is_multiple_of(4), "a record has its size and a format");
            rest = &rest[size..];
        }
        assert!(rest.is_empty());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A table of one string, which is also at address 4.
    const CONSTANTS: &[u8] = b"\x04\0\0\0<%d>\0";

    fn bytes(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[test]
    fn records_before_the_damage_are_kept() {
        let strings = Strings { constants: CONSTANTS, address: 0, buffer: Memory::IntelPrintfByIndex(0) };
        let one = bytes(&[36, 2 | 8 << 16, 12, 1, 0, u32::from_le_bytes(*b"<%d>"), 4 << 16, 4, 7]);
        let two = bytes(&[28, 4, 3, 7, 4, 3, 7]);
        assert_eq!(translate(&two, &strings, 72), (one.repeat(2), false));
        assert_eq!(translate(&two, &strings, 71), (one.clone(), true));
        assert_eq!(translate(&bytes(&[28, 4, 3, 7, 4, 99, 7]), &strings, 72), (one, true));
    }

    #[test]
    fn jumbled_small_words() {
        crate::sample::for_random_inputs(3000, |input| {
            let words = Vec::from_iter(
                input.iter().map(|&byte| if byte < 160 { [4, 0, 3][byte as usize % 3] } else { u32::from(byte % 16) }),
            );
            intel_printf(&[&[CONSTANTS.len() as u8], CONSTANTS, &bytes(&[1000]), &bytes(&words)].concat());
        });
    }
}
