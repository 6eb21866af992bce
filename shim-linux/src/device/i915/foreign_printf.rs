//! The `printf` records that code from Intel's compiler writes, turned into ours.
//!
//! Its buffer starts with the offset of its end. A record is a format and then a type and a value for each conversion;
//! it does not say how long it is. A kernel can write anything there, so reading stops at whatever makes no sense.

use cruller_core::{abi::PrintfKind, intel::payload::Memory};

use crate::printf;

/// The size that the compiler takes the buffer to have.
pub const BUFFER_SIZE: usize = 4 << 20;
/// The first word of an empty buffer.
pub const EMPTY: u32 = 4;

/// Where a kernel's strings are.
pub struct Strings<'a> {
    /// The program's constants, and their address on the GPU.
    pub constants: &'a [u8],
    pub address: u64,
    /// The kernel's kind of buffer, which says how it names them.
    pub buffer: Memory,
}

fn take<'a>(input: &mut &'a [u8], size: usize) -> Option<&'a [u8]> {
    input.split_off(..size)
}

fn word(input: &mut &[u8]) -> Option<u32> {
    take(input, 4)?.try_into().ok().map(u32::from_le_bytes)
}

fn text<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = input.iter().position(|&byte| byte == 0)?;
    take(input, length + 1).map(|text| &text[..length])
}

impl Strings<'_> {
    /// Reads a reference to a string, and gives the string.
    fn read(&self, input: &mut &[u8]) -> Option<&[u8]> {
        let Memory::IntelPrintfByIndex(table) = self.buffer else {
            let address = u64::from_le_bytes(take(input, 8)?.try_into().ok()?);
            return text(&mut self.constants.get(address.checked_sub(self.address)? as usize..)?);
        };
        let (wanted, mut entries) = (word(input)?, self.constants.get(table as usize..)?);
        let mut next = || Some((word(&mut entries).filter(|&index| index != u32::MAX)?, text(&mut entries)?));
        std::iter::from_fn(&mut next).find(|entry| entry.0 == wanted).map(|entry| entry.1)
    }
}

fn put_item(out: &mut Vec<u8>, kind: PrintfKind, element_size: usize, payload: &[u8]) {
    out.extend(
        [kind as u32 | (element_size as u32) << 16, payload.len() as u32].into_iter().flat_map(u32::to_le_bytes),
    );
    out.extend(payload);
    out.resize(out.len().next_multiple_of(4), 0);
}

fn put_string(out: &mut Vec<u8>, string: &[u8]) {
    const ANY_ADDRESS: [u8; 8] = 1u64.to_le_bytes();
    put_item(out, PrintfKind::Pointer, ANY_ADDRESS.len(), &[&ANY_ADDRESS, string].concat());
}

fn translate_argument(input: &mut &[u8], strings: &Strings<'_>, out: &mut Vec<u8>) -> Option<()> {
    use PrintfKind::{Float, Integer, Pointer};
    const STRING: u32 = 5;
    let (kind, size, is_vector) = match word(input)? {
        STRING => return strings.read(input).map(|string| put_string(out, string)),
        1 => (Integer, 1, false),
        2 => (Integer, 2, false),
        3 => (Integer, 4, false),
        4 => (Float, 4, false),
        6 => (Integer, 8, false),
        7 => (Pointer, 8, false),
        8 => (Float, 8, false),
        9 => (Integer, 1, true),
        10 => (Integer, 2, true),
        11 => (Integer, 4, true),
        12 => (Integer, 8, true),
        13 => (Float, 4, true),
        14 => (Float, 8, true),
        _ => return None,
    };
    let count = if is_vector { word(input)? as usize } else { 1 };
    // Each element has room for four bytes at least, but smaller ones are packed at the start.
    let room = take(input, count * size.max(4))?;
    put_item(out, kind, size, &room[..count * size]);
    Some(())
}

fn conversions(format: &[u8]) -> usize {
    let mut bytes = format.iter();
    std::iter::from_fn(|| bytes.find(|&&byte| byte == b'%').and_then(|_| bytes.next()))
        .filter(|&&next| next != b'%')
        .count()
}

fn translate_record(input: &mut &[u8], strings: &Strings<'_>) -> Option<Vec<u8>> {
    let (format, mut record) = (strings.read(input)?, Vec::new());
    put_string(&mut record, format);
    (0..conversions(format)).try_for_each(|_| translate_argument(input, strings, &mut record)).map(|()| record)
}

/// Prints what a launch has left in `buffer`.
pub fn flush(mut buffer: &[u8], strings: &Strings<'_>) {
    let size = word(&mut buffer).unwrap_or(0).saturating_sub(EMPTY) as usize;
    let (mut input, mut records) = (buffer.get(..size).unwrap_or(buffer), Vec::new());
    while let Some(record) = translate_record(&mut input, strings) {
        records.extend((record.len() as u32 + 4).to_le_bytes());
        records.extend(record);
    }
    printf::flush(&records, size > buffer.len() || !input.is_empty());
}
