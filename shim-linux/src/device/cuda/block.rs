//! Blocks of the GPU's memory and of pinned memory. Released ones are used again, or freed when that holds nobody up.
//!
//! CUDA takes longer to allocate and free than many kernels take to run. Its calls that free also wait for the whole
//! GPU, and so for the kernels of every queue.

use super::{
    api::{Api, HOST_ALLOC_MAPPED, HOST_ALLOC_PORTABLE, Handle},
    gpu::{Cuda, Gpu, Memory, Owned, Retired, Spare},
};
use crate::error::Result;

/// The most bytes that wait for the GPU to be idle. Beyond this, a release waits.
const MOST_RETIRED: usize = 1 << 30;
/// An idle GPU keeps no more blocks than this, and no more of its memory than one part in so many.
const MOST_KEPT: usize = 256;
const KEPT_PARTS: usize = 32;
/// A block is reused if it is too large by no more than one part in so many.
const WASTED_PARTS: usize = 8;

pub struct Block {
    pub address: Handle,
    pub size: usize,
    spare: Option<Spare>,
}

/// Stands for a stream that has work in flight.
pub struct Busy(&'static Gpu);

impl Gpu {
    pub fn note_busy(&'static self) -> Busy {
        self.retired.lock().busy_streams += 1;
        Busy(self)
    }

    /// Changes the record, and frees the oldest blocks if there are then too many.
    fn update_retired(&self, change: impl FnOnce(&mut Retired)) {
        let (mut retired, mut freed) = (self.retired.lock(), Vec::new());
        change(&mut retired);
        if retired.busy_streams == 0 || retired.bytes > MOST_RETIRED {
            let most_bytes = (self.memory_size / KEPT_PARTS).min(MOST_RETIRED);
            while retired.bytes > most_bytes || retired.blocks.len() > MOST_KEPT {
                freed.extend(retired.take(0));
            }
        }
        // The blocks must not be freed under the lock.
        drop(retired);
    }

    fn reuse(&self, memory: Memory, size: usize) -> Option<Spare> {
        let mut retired = self.retired.lock();
        let suits = |spare: &Spare| spare.memory == memory && (size..=size + size / WASTED_PARTS).contains(&spare.size);
        let (index, _) = retired.blocks.iter().enumerate().rev().take(MOST_KEPT).find(|(_, spare)| suits(spare))?;
        retired.take(index)
    }
}

impl Retired {
    fn take(&mut self, index: usize) -> Option<Spare> {
        self.blocks.remove(index).inspect(|spare| self.bytes -= spare.size)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.update_retired(|retired| retired.busy_streams -= 1);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(spare) = self.spare.take().filter(|spare| spare.owned.gpu.is_own()) else { return };
        spare.owned.gpu.update_retired(|retired| {
            retired.bytes += spare.size;
            retired.blocks.push_back(spare);
        });
    }
}

impl Cuda {
    /// At least `size` bytes, which hold whatever was last put there.
    pub fn block(&self, memory: Memory, size: usize) -> Result<Block> {
        let new = || self.new_memory(memory, size).map(|owned| Spare { owned, memory, size });
        let spare = self.gpu.reuse(memory, size).map_or_else(new, Ok)?;
        Ok(Block { address: spare.owned.handle, size: spare.size, spare: Some(spare) })
    }

    /// If memory is short, this frees the retired blocks and tries again.
    pub fn new_memory(&self, memory: Memory, size: usize) -> Result<Owned> {
        const FLAGS: u32 = HOST_ALLOC_PORTABLE | HOST_ALLOC_MAPPED;
        // SAFETY: the functions are pairs.
        let allocate = || unsafe {
            match memory {
                Memory::Device => self.own(|address| self.allocate(address, size), Api::free),
                Memory::Pinned => self.own(|address| self.allocate_pinned(address, size, FLAGS), Api::free_pinned),
            }
        };
        allocate().or_else(|_| {
            let mut retired = self.gpu.retired.lock();
            let freed = Vec::from_iter(std::iter::from_fn(|| retired.take(0)));
            drop((retired, freed));
            allocate()
        })
    }
}
