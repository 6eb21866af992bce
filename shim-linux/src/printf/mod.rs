//! The host's half of `printf`: reading the records that kernels leave in a buffer, and printing them.

mod format;

use std::mem::offset_of;

use cruller_core::abi::{PRINTF_ITEM_HEADER, PrintfHeader, PrintfKind};

/// The size of buffer to allocate. Records carry their formats, and so take more room than the text they print.
pub const BUFFER_SIZE: usize = 4 << 20;

const WORD: usize = size_of::<u32>();
const RECORDS: usize = size_of::<PrintfHeader>();

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// One argument of a `printf` call.
#[derive(Clone, Copy)]
struct Item<'a> {
    kind: PrintfKind,
    element_size: usize,
    payload: &'a [u8],
}

impl<'a> Item<'a> {
    /// The bits of each element.
    fn elements(self) -> impl Iterator<Item = u64> {
        let count = if self.kind == PrintfKind::Pointer { 1 } else { usize::MAX };
        self.payload.chunks_exact(self.element_size).take(count).map(little_endian)
    }

    /// The text that a pointer points to.
    fn text(self) -> Option<&'a [u8]> {
        self.payload.get(self.element_size..).filter(|_| self.kind == PrintfKind::Pointer)
    }
}

/// Empties a buffer before a launch.
pub fn reset(buffer: &mut [u8]) {
    let capacity = u32::try_from(buffer.len().saturating_sub(RECORDS)).unwrap_or(u32::MAX) & !(WORD as u32 - 1);
    for (offset, value) in [(offset_of!(PrintfHeader, used), 0), (offset_of!(PrintfHeader, capacity), capacity)] {
        if let Some(field) = buffer.get_mut(offset..offset + WORD) {
            field.copy_from_slice(&value.to_le_bytes());
        }
    }
}

/// Prints what a launch has left in `buffer`, through the C library so that it keeps its place in the host's output.
pub fn flush(buffer: &[u8]) {
    let text = render(buffer);
    if !text.is_empty() {
        // SAFETY: the pointer and length are those of `text`, and `stdout` is the C library's own stream.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }
}

/// A kernel can write anywhere in the buffer, so nothing in it is trusted.
fn render(buffer: &[u8]) -> Vec<u8> {
    let used = word_at(buffer, offset_of!(PrintfHeader, used)).unwrap_or(0);
    let all = buffer.get(RECORDS..).unwrap_or_default();
    let (mut records, mut text) = (all.get(..used).unwrap_or(all), Vec::new());
    while let Some(record) = word_at(records, 0).and_then(|size| records.get(WORD..size)) {
        let mut items = items(record);
        format::append(&mut text, items.next().and_then(Item::text).unwrap_or_default(), items);
        records = &records[WORD + record.len()..];
    }
    text
}

fn items(mut record: &[u8]) -> impl Iterator<Item = Item<'_>> {
    std::iter::from_fn(move || {
        let (header, rest) = record.split_at_checked(PRINTF_ITEM_HEADER)?;
        let kinds = [PrintfKind::Integer, PrintfKind::Float, PrintfKind::Pointer];
        let kind = kinds.into_iter().find(|kind| *kind as u64 == little_endian(&header[..2]))?;
        let (element_size, length) = (little_endian(&header[2..WORD]) as usize, word_at(header, WORD)?);
        record = rest.get(length.next_multiple_of(WORD)..)?;
        matches!(element_size, 1 | 2 | 4 | 8).then(|| Item { kind, element_size, payload: &rest[..length] })
    })
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

fn word_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(little_endian(bytes.get(offset..offset + WORD)?) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A buffer with two records of `printf("<%d>", 7)`.
    fn two_records() -> Vec<u8> {
        let pointer = PrintfKind::Pointer as u32 | 8 << 16;
        let record = [36, pointer, 12, 0, 0, u32::from_le_bytes(*b"<%d>"), 4 << 16, 4, 7];
        [&[72, 72][..], &record, &record].concat().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn a_reset_buffer_prints_nothing() {
        let mut buffer = two_records();
        assert_eq!(render(&buffer), b"<7><7>");
        reset(&mut buffer);
        assert_eq!(render(&buffer), b"");
    }

    #[test]
    fn damage_to_one_record_leaves_those_before_it() {
        for index in RECORDS + 36..two_records().len() {
            for byte in [0, 1, 0x25, 0xff] {
                let mut buffer = two_records();
                buffer[index] = byte;
                assert!(render(&buffer).starts_with(b"<7>"));
                assert!(render(&buffer[..index]).starts_with(b"<7>"));
            }
        }
    }
}
