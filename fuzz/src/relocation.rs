//! The loader writes exactly the slots that it is asked to, or refuses.

use std::ops::Range;

use arbitrary::Unstructured;
use cruller_core::load::load;
use cruller_core::program::{DeviceCode, RelocationKind, Segment};
use cruller_core::{Allocator, Error, Result};

use crate::sample::{self, SEGMENTS};

const PAGE: usize = 64;
const DEVICE_MEMORY: usize = 1 << 20;

/// A device with little memory, which starts at this address.
struct At(u64);

impl Allocator for At {
    type Memory = Vec<u8>;

    fn page_size(&self) -> usize {
        PAGE
    }

    fn allocate(&self, size: usize) -> Result<Vec<u8>> {
        if size > DEVICE_MEMORY { Err(Error::OutOfDeviceMemory) } else { Ok(vec![0; size]) }
    }

    fn address(&self, _: &Vec<u8>) -> u64 {
        self.0
    }

    fn bytes<'m>(&self, memory: &'m mut Vec<u8>) -> &'m mut [u8] {
        memory
    }

    fn seal(&self, memory: &mut Vec<u8>, _: Segment, pages: Range<usize>) -> Result<()> {
        assert!(pages.start.is_multiple_of(PAGE) && pages.end.is_multiple_of(PAGE) && pages.end <= memory.len());
        Ok(())
    }
}

/// Loads code that `input` describes.
pub fn relocation(input: &[u8]) {
    let mut input = Unstructured::new(input);
    if let (Ok(page), Ok(code)) = (input.int_in_range(1..=1 << 40), sample::device_code(&mut input)) {
        check_loading(&code, page * PAGE as u64);
    }
}

pub(crate) fn check_loading(code: &DeviceCode, base: u64) {
    let loaded = load(code, &At(base));
    assert_eq!(loaded.as_ref().ok().map(|loaded| loaded.memory()), expected_image(code, base).as_ref());
}

/// The memory of a loaded program, worked out in arithmetic that cannot overflow; `None` if it must be refused.
fn expected_image(code: &DeviceCode, base: u64) -> Option<Vec<u8>> {
    let contents = [&code.code, &code.constants, &code.variables];
    let mut sizes = contents.map(|content| content.len() as u128);
    sizes[2] += u128::from(code.zeroed_size);
    let start = |segment: usize| sizes[..segment].iter().map(|size| size.next_multiple_of(PAGE as u128)).sum::<u128>();
    let mut image = At(base).allocate(usize::try_from(start(3)).ok()?.max(PAGE)).ok()?;
    for (segment, content) in contents.into_iter().enumerate() {
        image[start(segment) as usize..][..content.len()].copy_from_slice(content);
    }
    for relocation in &code.relocations {
        let [home, target] = [relocation.segment, relocation.target]
            .map(|wanted| SEGMENTS.iter().position(|segment| *segment == wanted).expect("a segment"));
        let slot = start(home) + u128::from(relocation.offset);
        let place = start(target) as i128 + i128::from(relocation.addend);
        let address = (i128::from(base) + place).to_le_bytes();
        let bytes = match relocation.kind {
            RelocationKind::Absolute64 => &address[..8],
            RelocationKind::AbsoluteLow32 => &address[..4],
            RelocationKind::AbsoluteHigh32 => &address[4..8],
            RelocationKind::Relative32 => &i32::try_from(place - slot as i128).ok()?.to_le_bytes(),
            RelocationKind::RelativePage => {
                let page = |offset: i128| (i128::from(base) + offset).div_euclid(4096);
                let is_aligned = (u128::from(base) + start(target)) % 4096 == 0;
                let pages = Some(page(place) - page(slot as i128)).filter(|_| is_aligned)?;
                let pages = i32::try_from(pages * 4096).ok()? / 4096;
                let old = i32::from_le_bytes(*image.get(usize::try_from(slot).ok()?..)?.first_chunk()?);
                &(old & !0x60ff_ffe0 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5).to_le_bytes()
            }
        };
        if u128::from(relocation.offset) + bytes.len() as u128 > sizes[home] {
            return None;
        }
        image[slot as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    Some(image)
}

#[cfg(test)]
mod tests {
    #[test]
    fn random_relocations() {
        crate::sample::for_random_inputs(5000, super::relocation);
    }
}
