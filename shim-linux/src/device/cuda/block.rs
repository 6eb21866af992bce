//! Blocks of the GPU's memory and of pinned memory, which are freed when that holds nobody up.
//!
//! CUDA's calls that free them wait for the whole GPU, and so for the kernels of every queue.

use super::{
    api::{Api, HOST_ALLOC_MAPPED, HOST_ALLOC_PORTABLE, Handle},
    gpu::{Cuda, Gpu, Owned, Retired},
};
use crate::error::Result;

/// The most bytes that wait for the GPU to be idle. Beyond this, a release waits.
const MOST_RETIRED: usize = 1 << 30;

pub struct Block {
    pub address: Handle,
    pub size: usize,
    owned: Option<Owned>,
}

/// Stands for a stream that has work in flight.
pub struct Busy(&'static Gpu);

impl Gpu {
    pub fn note_busy(&'static self) -> Busy {
        self.retired.lock().busy_streams += 1;
        Busy(self)
    }

    /// Changes the record, and frees its blocks if they are due or `change` returns true. Returns whether any were.
    fn update_retired(&self, change: impl FnOnce(&mut Retired) -> bool) -> bool {
        let mut retired = self.retired.lock();
        if !change(&mut retired) && retired.busy_streams > 0 && retired.bytes <= MOST_RETIRED {
            return false;
        }
        retired.bytes = 0;
        let blocks = std::mem::take(&mut retired.blocks);
        drop(retired);
        !blocks.is_empty()
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.update_retired(|retired| {
            retired.busy_streams -= 1;
            false
        });
    }
}

impl Block {
    pub fn new(owned: Owned, size: usize) -> Self {
        Self { address: owned.handle, size, owned: Some(owned) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(owned) = self.owned.take().filter(|owned| owned.gpu.is_own()) else { return };
        owned.gpu.update_retired(|retired| {
            retired.blocks.push(owned);
            retired.bytes += self.size;
            false
        });
    }
}

impl Cuda {
    pub fn device_block(&self, size: usize) -> Result<Block> {
        // SAFETY: the functions are a pair.
        let allocate = || unsafe { self.own(|address| self.allocate(address, size), Api::free) };
        Ok(Block::new(self.with_retry(allocate)?, size))
    }

    /// Memory of the host that every GPU reaches directly, at the host's address.
    pub fn pinned(&self, size: usize) -> Result<Owned> {
        const FLAGS: u32 = HOST_ALLOC_PORTABLE | HOST_ALLOC_MAPPED;
        // SAFETY: the functions are a pair.
        self.with_retry(|| unsafe { self.own(|address| self.allocate_pinned(address, size, FLAGS), Api::free_pinned) })
    }

    /// Frees the retired blocks if memory is short, and tries again.
    fn with_retry(&self, allocate: impl Fn() -> Result<Owned>) -> Result<Owned> {
        allocate().or_else(|error| if self.gpu.update_retired(|_| true) { allocate() } else { Err(error) })
    }
}
