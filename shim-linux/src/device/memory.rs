//! Memory as the host and the devices hold it.
//!
//! Every memory object has [`HostMemory`], which costs nothing until it is touched. A device's [`Allocation`] either
//! is that same memory or is a copy, which the runtime brings up to date when a command needs it.

use std::{
    alloc::{self, Layout},
    ops::Range,
    os::fd::BorrowedFd,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use cruller_core::abi::{BLOCK_ALIGNMENT, ImageDescriptor};
use opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;

use super::{
    cuda, i915,
    large_block::{HUGE_PAGE_SIZE, LargeBlock},
};
use crate::error::{Error, Result};

/// What a back end is asked to allocate.
pub struct AllocationRequest<'a> {
    /// The host's side, which also gives the size. It fills whole pages, unless it is the application's own.
    pub host: &'a Arc<HostMemory>,
    /// The host's layout, if the memory is an image and never a buffer. The device may then lay out a copy its own way.
    pub image: Option<ImageDescriptor>,
    /// Whether this is shared virtual memory: the device must have it at the host's address.
    pub same_address: bool,
}

/// What a back end is asked to import.
pub struct ImportRequest<'a> {
    pub dma_buf: BorrowedFd<'a>,
    /// The bytes of it that are wanted, if they are linear.
    pub range: Range<usize>,
    /// Their layout, if they are an image.
    pub image: Option<ImageDescriptor>,
    /// The DRM format modifier, which says how an image is tiled. Without one, the kernel driver is asked.
    pub modifier: Option<u64>,
}

/// A memory object's place on one device.
pub trait Allocation: Send + Sync {
    /// The address of the first byte, as kernels see it.
    fn address(&self) -> u64;

    /// Whether this is a copy and not the host's memory itself. Only a copy is uploaded and downloaded.
    fn is_copy(&self) -> bool;

    /// Above 1, the size of the cache lines that are all that sets this copy apart from the host's memory. Then only
    /// whole lines change hands, and they do so even before they are overwritten.
    fn granule(&self) -> usize {
        1
    }

    /// A texture object over an image in this allocation; 0 if there can be none.
    fn texture(&self, _image: &ImageDescriptor, _usage: cuda::TextureUse) -> u32 {
        0
    }

    fn on_gen(&self) -> Option<&i915::GpuMemory> {
        None
    }

    /// Copies `range` from the host's memory, and returns when it has arrived. An image is always copied whole.
    fn upload(&self, range: Range<usize>) -> Result<()>;

    /// Copies `range` to the host's memory, and returns when it has arrived. An image is always copied whole.
    fn download(&self, range: Range<usize>) -> Result<()>;
}

/// Spare bytes after a block, so that a kernel that strays just past its buffer does not break the host's heap.
const SLACK: usize = 128;

/// Blocks up to this size start as zeros. OpenCL does not promise that, but a GPU's fresh memory is clear, so
/// applications such as FFmpeg get away with counters that they never set. Clearing larger blocks would be felt.
const MOST_CLEARED: usize = 64 << 10;

/// A block up to this size lies within one page, where kernels may look up its entries with shuffles.
const LARGEST_TABLE: usize = 1 << 10;

static CONTEXTS_MADE: AtomicUsize = AtomicUsize::new(0);

/// Returns a number that no other context has.
pub fn note_new_context() -> usize {
    CONTEXTS_MADE.fetch_add(1, Ordering::Relaxed)
}

/// Whether memory that has been used before must be cleared: it may be another context's, once there have been two.
pub(super) fn must_clear_used_memory() -> bool {
    CONTEXTS_MADE.load(Ordering::Relaxed) > 1
}

/// What keeps a block of the host's memory.
pub enum Owner {
    Application,
    /// A Gen GPU's memory, which the host has mapped.
    Gen(Arc<i915::GpuMemory>),
    /// Pages that stand for an imported image which is tiled, and so of no use to the host as it is.
    Untiled {
        _pages: Box<HostMemory>,
        surface: i915::GpuMemory,
    },
    Slab(i915::Piece),
    Pinned {
        _block: cuda::Block,
    },
    /// Pages at the addresses of a block on an NVIDIA GPU.
    Mirror {
        _block: cuda::SharedBlock,
    },
    Heap {
        block: *mut u8,
        layout: Layout,
    },
    Large(LargeBlock),
}

/// A block of the host's memory.
pub struct HostMemory {
    start: *mut u8,
    size: usize,
    owner: Owner,
}

// SAFETY: the type hands out only raw pointers. OpenCL makes the application order accesses through them.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// Allocates `size` bytes, which are zeros if they are few or must be. `alignment` is a power of two; if it is a page or more,
    /// the block shares no page with anything else.
    pub fn new(size: usize, alignment: usize) -> Result<Self> {
        let alignment = alignment.max(BLOCK_ALIGNMENT);
        let block =
            if size >= HUGE_PAGE_SIZE { Self::on_huge_pages(size, alignment) } else { Self::on_heap(size, alignment) };
        block.ok_or_else(|| Error::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, format!("cannot allocate {size} bytes")))
    }

    fn on_heap(size: usize, alignment: usize) -> Option<Self> {
        let alignment = if size <= LARGEST_TABLE { alignment.max(size.next_power_of_two()) } else { alignment };
        // Asked for an alignment, glibc passes by its caches, and may map fresh pages for each of a series of equal blocks.
        let layout = Layout::array::<u8>((size + SLACK).next_multiple_of(alignment) + alignment - 1).ok()?;
        let is_cleared = size <= MOST_CLEARED || must_clear_used_memory();
        // SAFETY: the slack makes the size nonzero.
        let block = unsafe { if is_cleared { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        let start = block.map_addr(|address| address.next_multiple_of(alignment));
        (!block.is_null()).then(|| Self { start, size, owner: Owner::Heap { block, layout } })
    }

    fn on_huge_pages(size: usize, alignment: usize) -> Option<Self> {
        let block = LargeBlock::new(size.checked_add(SLACK)?, alignment)?;
        Some(Self { start: block.start(), size, owner: Owner::Large(block) })
    }

    /// # Safety
    /// `size` bytes at `start` stay valid for as long as `owner` lives or, if they are the application's, as commands
    /// use the result. `owner` is not [`Owner::Heap`].
    pub unsafe fn owned_by(start: *mut u8, size: usize, owner: Owner) -> Self {
        Self { start, size, owner }
    }

    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(self.owner, Owner::Application)
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.size
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        match std::mem::replace(&mut self.owner, Owner::Application) {
            // SAFETY: `on_heap` allocated the block with this layout.
            Owner::Heap { block, layout } => unsafe { alloc::dealloc(block, layout) },
            Owner::Large(block) => block.recycle(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{HostMemory, LARGEST_TABLE, MOST_CLEARED};
    use crate::os::PAGE_SIZE;

    #[test]
    fn a_table_lies_within_one_page() {
        let blocks = [256, 700, LARGEST_TABLE].repeat(32).into_iter().map(|size| HostMemory::new(size, 1).unwrap());
        for block in Vec::from_iter(blocks) {
            assert!(block.start().addr() % PAGE_SIZE + block.size() <= PAGE_SIZE, "{:x?}", block.addresses());
        }
    }

    #[test]
    fn small_blocks_start_as_zeros_though_the_heap_reuses_them() {
        for size in [4, 532, 5000, MOST_CLEARED].repeat(8) {
            let block = HostMemory::new(size, 1).unwrap();
            // SAFETY: the block is this long, and nothing else refers to it.
            let bytes = unsafe { std::slice::from_raw_parts_mut(block.start(), size) };
            assert!(bytes.iter().all(|&byte| byte == 0), "a new block of {size} bytes is not clear");
            bytes.fill(0xff);
        }
    }
}
