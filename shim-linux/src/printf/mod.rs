//! The host's half of `printf`: reading the records that kernels leave in a buffer, and printing them.

mod at_once;
mod format;

use std::io;

pub use at_once::{host, while_kernels_print};
use cruller_core::abi::{PRINTF_ITEM_HEADER, PrintfKind};

use crate::{
    log::warn,
    os::{in_default_float_mode, without_signals},
};

/// `CL_DEVICE_PRINTF_BUFFER_SIZE`: the text that a launch can print, however small its pieces.
pub const TEXT_SIZE: usize = 1 << 20;
/// The bytes of records that hold it. The dearest character is that of `printf("%*d", 1, 7)`.
pub const CAPACITY: usize = 48 * TEXT_SIZE;

const WORD: usize = size_of::<u32>();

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

/// Prints the records that a launch has left. `is_cut` says that there were more than its buffer held.
pub fn flush(records: &[u8], is_cut: bool) {
    let text = in_default_float_mode(|| render(records));
    if !text.is_empty() {
        // As with the application's own `printf`, a failure shows in the stream's error flag.
        let _ = without_signals(|| write(&text));
    }
    if is_cut {
        warn(format_args!("a kernel printed more than the device's buffer holds, and the rest is lost"));
    }
}

/// Writes through the C library, so that the text keeps its place in the host's output.
fn write(text: &[u8]) -> io::Result<()> {
    // SAFETY: the pointer and length are those of `text`, and `stdout` is the C library's own stream.
    let is_written =
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len() && libc::fflush(stdout) == 0 };
    if is_written { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A kernel can write anywhere in its buffer, so nothing in it is trusted.
fn render(mut records: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(record) = word_at(records, 0).and_then(|size| records.get(WORD..size)) {
        append_record(&mut text, record);
        records = &records[WORD + record.len()..];
    }
    text
}

fn append_record(text: &mut Vec<u8>, record: &[u8]) {
    let mut items = items(record);
    format::append(text, items.next().and_then(Item::text).unwrap_or_default(), items);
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

    /// Two records of `printf("<%d>", 7)`.
    fn two_records() -> Vec<u8> {
        let pointer = PrintfKind::Pointer as u32 | 8 << 16;
        let record = [36, pointer, 12, 0, 0, u32::from_le_bytes(*b"<%d>"), 4 << 16, 4, 7];
        [record, record].concat().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn damage_to_one_record_leaves_those_before_it() {
        assert_eq!(render(&two_records()), b"<7><7>");
        for index in 36..two_records().len() {
            for byte in [0, 1, 0x25, 0xff] {
                let mut buffer = two_records();
                buffer[index] = byte;
                assert!(render(&buffer).starts_with(b"<7>"));
                assert!(render(&buffer[..index]).starts_with(b"<7>"));
            }
        }
    }
}
