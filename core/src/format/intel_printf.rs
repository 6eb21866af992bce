//! The `printf` records that code from Intel's compiler writes, turned into ours.
//!
//! Its buffer starts with the offset of its end. A record is a format and then a type and a value for each conversion;
//! it does not say how long it is. A kernel can write anything there, so reading stops at whatever makes no sense.

use alloc::vec::Vec;

use super::cursor::Cursor;
use crate::abi::{PRINTF_ITEM_HEADER, PrintfKind};
use crate::fallible::TryGrow;
use crate::types::payload::Memory;
use crate::{Error, Result};

/// The size that the compiler takes the buffer to have.
pub const BUFFER_SIZE: usize = 4 << 20;
/// The first word of an empty buffer.
pub const EMPTY: u32 = 4;

const DAMAGED: &str = "a printf record makes no sense";

/// Where a kernel's strings are.
pub struct Strings<'a> {
    /// The program's constants.
    pub constants: &'a [u8],
    /// Their address on the GPU.
    pub address: u64,
    /// The kernel's kind of buffer, which says how it names them.
    pub buffer: Memory,
}

fn text<'a>(input: &mut Cursor<'a>) -> Result<&'a [u8]> {
    let text = input.bytes(super::cursor::until_nul(input.rest()).len())?;
    input.u8().map(|_| text)
}

impl Strings<'_> {
    /// Reads a reference to a string, and gives the string.
    fn read(&self, input: &mut Cursor<'_>) -> Result<&[u8]> {
        let mut constants = Cursor::new(self.constants, DAMAGED);
        let Memory::IntelPrintfByIndex(table) = self.buffer else {
            constants.bytes(input.u64()?.wrapping_sub(self.address))?;
            return text(&mut constants);
        };
        let wanted = input.u32()?;
        constants.bytes(table)?;
        loop {
            match (constants.u32()?, text(&mut constants)?) {
                (u32::MAX, _) => return Err(Error::Malformed(DAMAGED)),
                (index, text) if index == wanted => return Ok(text),
                _ => {}
            }
        }
    }
}

struct Translation<'a> {
    input: Cursor<'a>,
    strings: &'a Strings<'a>,
    records: Vec<u8>,
    capacity: usize,
}

impl Translation<'_> {
    fn put(&mut self, kind: PrintfKind, element_size: u32, payload: [&[u8]; 2]) -> Result<()> {
        let length = payload[0].len() + payload[1].len();
        let end = (self.records.len() + PRINTF_ITEM_HEADER + length).next_multiple_of(4);
        if end > self.capacity {
            return Err(Error::Unsupported("there are too many printf records"));
        }
        let header = [kind as u32 | element_size << 16, length as u32].map(u32::to_le_bytes);
        [header.as_flattened(), payload[0], payload[1]].iter().try_for_each(|part| self.records.try_extend(part))?;
        self.records.try_resize(end, 0)
    }

    /// Translates a string, and returns how many conversions it has as a format.
    fn string(&mut self) -> Result<usize> {
        const ANY_ADDRESS: [u8; 8] = 1u64.to_le_bytes();
        let string = self.strings.read(&mut self.input)?;
        self.put(PrintfKind::Pointer, 8, [&ANY_ADDRESS, string]).map(|()| conversions(string))
    }

    fn argument(&mut self) -> Result<()> {
        use PrintfKind::{Float, Integer, Pointer};
        const STRING: u32 = 5;
        let (kind, size, is_vector) = match self.input.u32()? {
            STRING => return self.string().map(drop),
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
            _ => return Err(Error::Malformed(DAMAGED)),
        };
        let count = if is_vector { self.input.u32()? } else { 1 };
        // Each element has room for four bytes at least, but smaller ones are packed at the start.
        let room = self.input.bytes(u64::from(count) * u64::from(u32::max(size, 4)))?;
        self.put(kind, size, [&room[..count as usize * size as usize], &[]])
    }

    fn record(&mut self) -> Result<()> {
        let start = self.records.len();
        self.records.try_extend(&[0; 4])?;
        (0..self.string()?).try_for_each(|_| self.argument())?;
        let size = (self.records.len() - start) as u32;
        self.records[start..][..4].copy_from_slice(&size.to_le_bytes());
        Ok(())
    }
}

fn conversions(format: &[u8]) -> usize {
    let mut bytes = format.iter();
    core::iter::from_fn(|| bytes.find(|&&byte| byte == b'%').and_then(|_| bytes.next()))
        .filter(|&&next| next != b'%')
        .count()
}

/// What a launch has left in `buffer`, as at most `capacity` bytes of [our records](crate::abi::PrintfHeader), and
/// whether any is lost: to damage, or for want of room or of memory.
pub fn translate(buffer: &[u8], strings: &Strings<'_>, capacity: usize) -> (Vec<u8>, bool) {
    let mut buffer = Cursor::new(buffer, DAMAGED);
    let (size, rest) = (buffer.u32().unwrap_or(0).saturating_sub(EMPTY) as usize, buffer.rest());
    let input = Cursor::new(rest.get(..size).unwrap_or(rest), DAMAGED);
    let mut translation = Translation { input, strings, records: Vec::new(), capacity };
    while !translation.input.rest().is_empty() {
        let whole = translation.records.len();
        if translation.record().is_err() {
            translation.records.truncate(whole);
            return (translation.records, true);
        }
    }
    (translation.records, size > rest.len())
}
