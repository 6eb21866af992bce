//! Heap memory with the alignment that kernels expect.

use alloc::vec::Vec;

use crate::abi::BLOCK_ALIGNMENT;
use crate::fallible::TryGrow;
use crate::{Error, Result};

/// Bytes that start at a multiple of [`BLOCK_ALIGNMENT`].
#[derive(Debug)]
pub(crate) struct Block {
    /// Padding up to `start`, then the bytes. It never grows, and so never moves.
    storage: Vec<u8>,
    start: usize,
}

impl Block {
    pub fn zeroed(size: u64) -> Result<Self> {
        let size = usize::try_from(size).map_err(|_| Error::OutOfMemory)?;
        let mut storage = Vec::new();
        storage.try_resize(size.checked_add(BLOCK_ALIGNMENT - 1).ok_or(Error::OutOfMemory)?, 0)?;
        let start = storage.as_ptr().addr().wrapping_neg() % BLOCK_ALIGNMENT;
        storage.truncate(start + size);
        Ok(Self { storage, start })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.storage[self.start..]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..]
    }
}
