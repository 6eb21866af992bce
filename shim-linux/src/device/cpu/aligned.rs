//! A reusable copy of an argument block.

use std::ops::{Deref, DerefMut, Range};

use cruller_core::abi::BLOCK_ALIGNMENT;

/// Bytes that start at a multiple of [`BLOCK_ALIGNMENT`].
#[derive(Default)]
pub struct AlignedBytes {
    storage: Vec<u8>,
    used: Range<usize>,
}

impl AlignedBytes {
    pub fn assign(&mut self, bytes: &[u8]) {
        self.storage.resize(self.storage.len().max(bytes.len() + BLOCK_ALIGNMENT), 0);
        let start = self.storage.as_ptr().addr().wrapping_neg() % BLOCK_ALIGNMENT;
        self.used = start..start + bytes.len();
        self.copy_from_slice(bytes);
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.used.clone()]
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.used.clone()]
    }
}
