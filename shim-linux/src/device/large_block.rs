//! Large blocks of the host's memory: on huge pages, staggered, and reused.

use std::sync::atomic::{AtomicUsize, Ordering};

use cruller_core::abi::BLOCK_ALIGNMENT;

use super::memory::must_clear_used_memory;
use crate::os::{Lock, PAGE_SIZE, Pages, fork::PerProcess};

pub const HUGE_PAGE_SIZE: usize = 2 << 20;

/// Blocks that all began at a huge page would have equal indices compete for one cache set, at every level.
const STAGGER_STEP: usize = 2 * PAGE_SIZE + 5 * BLOCK_ALIGNMENT;
const STAGGER_POSITIONS: usize = 16;

/// The most bytes of freed blocks to keep: as much as glibc's `malloc` may. Applications that make temporary buffers
/// in a loop then do not have the kernel clear the same amount of memory on every turn.
const SPARE_SIZE: usize = 64 << 20;

/// The oldest is first.
static SPARE: PerProcess<Lock<Vec<LargeBlock>>> = PerProcess::new(Lock::default);

pub struct LargeBlock {
    pages: Pages,
    offset: usize,
    size: usize,
}

impl LargeBlock {
    /// `size` bytes that hold no other context's data. `alignment` is a power of two.
    pub fn new(size: usize, alignment: usize) -> Option<Self> {
        let mut spare = SPARE.get().lock();
        let suits = |block: &Self| {
            block.size.checked_sub(size).is_some_and(|waste| waste <= size / 8)
                && block.start().addr().is_multiple_of(alignment)
        };
        if let Some(index) = spare.iter().rposition(suits) {
            let block = spare.remove(index);
            drop(spare);
            if must_clear_used_memory() {
                // SAFETY: the block has at least this size, and nothing else refers to it.
                unsafe { block.start().write_bytes(0, size) };
            }
            return Some(block);
        }
        // Spare blocks make way for new ones, so that they do not raise the peak of memory in use.
        drop(spare);
        Self::free_spares();
        Self::map(size, alignment)
    }

    pub fn free_spares() {
        let spares = std::mem::take(&mut *SPARE.get().lock());
        drop(spares);
    }

    fn map(size: usize, alignment: usize) -> Option<Self> {
        static BLOCKS: AtomicUsize = AtomicUsize::new(0);
        let stagger = (BLOCKS.fetch_add(1, Ordering::Relaxed) % STAGGER_POSITIONS * STAGGER_STEP) & !(alignment - 1);
        let boundary = alignment.max(HUGE_PAGE_SIZE);
        // The tail gets a huge page only if it fills at least half of one.
        let rounded = size.checked_add(stagger + HUGE_PAGE_SIZE / 2)?;
        let pages = Pages::new(rounded.checked_add(boundary)?).ok()?;
        let skipped = pages.start().align_offset(boundary);
        pages.advise_huge_pages(skipped..skipped + rounded / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, true);
        Some(Self { pages, offset: skipped + stagger, size })
    }

    pub fn start(&self) -> *mut u8 {
        self.pages.start().wrapping_add(self.offset)
    }

    /// Frees the block, or keeps it for [`LargeBlock::new`].
    pub fn recycle(self) {
        if self.size <= SPARE_SIZE {
            let mut spare = SPARE.get().lock();
            spare.push(self);
            while spare.iter().map(|block| block.size).sum::<usize>() > SPARE_SIZE {
                spare.remove(0);
            }
        }
    }
}
