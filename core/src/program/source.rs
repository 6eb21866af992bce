//! OpenCL C source as applications hand it over.

use alloc::vec::Vec;

use crate::Result;
use crate::fallible::TryGrow;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
/// Ctrl-Z, with which DOS editors end a file.
const END_OF_FILE: &[u8] = b"\x1a";

/// The strings of a program, joined.
#[derive(Debug, Default)]
pub struct Source {
    given: Vec<u8>,
    plain: Vec<u8>,
}

impl Source {
    /// Joins `strings`, each of which may be a whole file: with a byte-order mark, in UTF-16, or with its terminator
    /// counted in its length.
    pub fn join<'a>(strings: impl IntoIterator<Item = &'a [u8]>) -> Result<Self> {
        let mut source = Self::default();
        for string in strings {
            extend_without_nulls(&mut source.given, string)?;
            let start = source.plain.len();
            match string {
                [0xff, 0xfe, rest @ ..] => extend_from_utf16(&mut source.plain, rest, u16::from_le_bytes)?,
                [0xfe, 0xff, rest @ ..] => extend_from_utf16(&mut source.plain, rest, u16::from_be_bytes)?,
                _ => extend_without_nulls(&mut source.plain, string.strip_prefix(UTF8_MARK).unwrap_or(string))?,
            }
            if source.plain[start..].ends_with(END_OF_FILE) {
                source.plain.pop();
            }
        }
        Ok(source)
    }

    /// `CL_PROGRAM_SOURCE`: the strings as they were given, less their nulls.
    pub fn given(&self) -> &[u8] {
        &self.given
    }

    /// What the compiler is to read.
    pub fn text(&self) -> &[u8] {
        &self.plain
    }
}

fn extend_without_nulls(text: &mut Vec<u8>, string: &[u8]) -> Result<()> {
    string.split(|&byte| byte == 0).try_for_each(|piece| text.try_extend(piece))
}

fn extend_from_utf16(text: &mut Vec<u8>, string: &[u8], unit: fn([u8; 2]) -> u16) -> Result<()> {
    let units = string.as_chunks().0.iter().copied().map(unit).filter(|&unit| unit != 0);
    char::decode_utf16(units).try_for_each(|character| {
        text.try_extend(character.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]).as_bytes())
    })
}
