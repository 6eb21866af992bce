//! Packing a kernel's arguments into the block that it reads.

use alloc::vec::Vec;

use super::{AddressSpace, Argument, ArgumentKind, KernelCode, KernelSignature};
use crate::abi::BLOCK_ALIGNMENT;
use crate::fallible::TryGrow;
use crate::{Error, Result};

/// The value of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// A scalar, vector or structure, as the host lays it out.
    Bytes(&'a [u8]),
    /// The device address of a buffer, an image's descriptor, a pipe or a queue.
    Address(u64),
    /// The size in bytes of a `local` argument.
    Local(u64),
    /// A sampler's `CLK_` bits.
    Sampler(u32),
}

/// The arguments of one launch, as its kernel reads them.
#[derive(Debug)]
pub struct ArgumentBlock {
    /// Padding up to `start`, then the block. It never grows, and so never moves.
    storage: Vec<u8>,
    start: usize,
    local_memory_size: u64,
}

impl ArgumentBlock {
    /// Packs one value for each argument of `signature`, and lays out local memory after the kernel's own variables.
    pub fn pack<'v>(
        signature: &KernelSignature,
        kernel: &KernelCode,
        values: impl IntoIterator<Item = Value<'v>>,
    ) -> Result<Self> {
        const WRONG_COUNT: Error = Error::Malformed("the kernel takes another number of arguments");

        let (mut storage, size) = (Vec::new(), signature.argument_block_size());
        storage.try_resize(size.saturating_add(BLOCK_ALIGNMENT - 1), 0)?;
        let start = storage.as_ptr().addr().wrapping_neg() % BLOCK_ALIGNMENT;
        storage.truncate(start + size);
        let mut packed = Self { storage, start, local_memory_size: kernel.local_size };
        let mut values = values.into_iter();
        for argument in &signature.arguments {
            packed.put(argument, values.next().ok_or(WRONG_COUNT)?)?;
        }
        if values.next().is_some() { Err(WRONG_COUNT) } else { Ok(packed) }
    }

    fn put(&mut self, argument: &Argument, value: Value<'_>) -> Result<()> {
        use ArgumentKind::{Image, Pipe, Pointer, Queue, Sampler};

        let word = match (argument.kind, value) {
            (ArgumentKind::Value, Value::Bytes(bytes)) => return self.store(argument, bytes),
            (Pointer(AddressSpace::Local), Value::Local(size)) => {
                let offset = local_offset(self.local_memory_size, size);
                self.local_memory_size = offset.saturating_add(size);
                offset
            }
            (
                Pointer(AddressSpace::Global | AddressSpace::Constant) | Image(..) | Pipe(_) | Queue,
                Value::Address(at),
            ) => at,
            (Sampler, Value::Sampler(bits)) => bits.into(),
            _ => return Err(Error::Malformed("a value is of the wrong kind for its argument")),
        };
        self.store(argument, &word.to_le_bytes())
    }

    fn store(&mut self, argument: &Argument, bytes: &[u8]) -> Result<()> {
        let rest = self.storage[self.start..].get_mut(argument.offset as usize..);
        let slot =
            rest.and_then(|rest| rest.get_mut(..argument.size as usize)).filter(|slot| slot.len() == bytes.len());
        slot.ok_or(Error::Malformed("a value is of the wrong size for its argument"))?.copy_from_slice(bytes);
        Ok(())
    }

    /// The block, aligned to [`BLOCK_ALIGNMENT`].
    pub fn bytes(&self) -> &[u8] {
        &self.storage[self.start..]
    }

    /// Bytes of local memory that each group needs.
    pub fn local_memory_size(&self) -> u64 {
        self.local_memory_size
    }
}

/// Where a `local` argument of `size` bytes starts: aligned for the largest type that fits in it.
fn local_offset(used: u64, size: u64) -> u64 {
    let alignment = size.checked_ilog2().map_or(u64::MAX, |log| 1 << log).min(BLOCK_ALIGNMENT as u64);
    used.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

impl KernelCode {
    /// Bytes of local memory that a group needs with `local` arguments of these sizes. A size of 0 stands for one that
    /// is not yet known, and counts the padding that any size could need.
    pub fn local_memory_size(&self, argument_sizes: impl IntoIterator<Item = u64>) -> u64 {
        argument_sizes.into_iter().fold(self.local_size, |used, size| local_offset(used, size).saturating_add(size))
    }
}
