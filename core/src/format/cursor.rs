//! Checked reading of little-endian fields.

use crate::{Error, Result};

/// The unread part of some input. Running out is an error with the sentence that the cursor was made with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
    truncated: &'static str,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], truncated: &'static str) -> Self {
        Self { rest: bytes, truncated }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn bytes(&mut self, length: impl TryInto<usize>) -> Result<&'a [u8]> {
        let split = length.try_into().ok().and_then(|length| self.rest.split_at_checked(length));
        let (bytes, rest) = split.ok_or(Error::Malformed(self.truncated))?;
        self.rest = rest;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Error::Malformed(self.truncated))?;
        self.rest = rest;
        Ok(*bytes)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// `N` 32-bit fields in a row.
    pub fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut words = [0; N];
        for word in &mut words {
            *word = self.u32()?;
        }
        Ok(words)
    }

    /// A 32-bit length, then that many bytes.
    pub fn counted_bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.u32()?;
        self.bytes(length)
    }

    /// A 32-bit count of records that take at least `record_size` bytes each, if the rest could hold them.
    pub fn count(&mut self, record_size: u32) -> Result<u32> {
        let count = self.u32()?;
        let fits = u64::from(count) * u64::from(record_size) <= self.rest.len() as u64;
        fits.then_some(count).ok_or(Error::Malformed(self.truncated))
    }
}

/// The text before the first NUL.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}
