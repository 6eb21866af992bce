//! The library's allocator: the C library's, with a reserve for when that runs out.
//!
//! Rust aborts if an allocation fails. So a small one that `malloc` refuses is served from the reserve, which lets the
//! present call and the commands in flight end. Entry points then ask [`is_exhausted`], and take on nothing new until
//! there is memory again. Whatever can grow past [`LARGEST_FROM_RESERVE`] must use `try_reserve`, or be a list or a tree.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    mem::MaybeUninit,
    ptr::{self, NonNull},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use linked_list_allocator::LockedHeap;

const RESERVE_SIZE: usize = 4 << 20;
const LARGEST_FROM_RESERVE: usize = 256 << 10;
/// A shortage is over once this much can be allocated.
const PROBE: Layout = Layout::new::<[u8; 1 << 20]>();

/// It takes up no memory until it is used.
static mut RESERVE_BYTES: MaybeUninit<[u8; RESERVE_SIZE]> = MaybeUninit::uninit();
static RESERVE: LockedHeap = LockedHeap::empty();
static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);

/// Whether `malloc` has failed, and still does.
#[inline]
pub fn is_exhausted() -> bool {
    HAS_RUN_OUT.load(Relaxed) && !has_recovered()
}

#[cold]
fn has_recovered() -> bool {
    // SAFETY: the size is not 0. `black_box` keeps the optimiser from assuming success.
    let Some(block) = NonNull::new(std::hint::black_box(unsafe { System.alloc(PROBE) })) else { return false };
    // SAFETY: the block was just allocated with this layout.
    unsafe { System.dealloc(block.as_ptr(), PROBE) };
    HAS_RUN_OUT.store(false, Relaxed);
    true
}

fn is_in_reserve(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const RESERVE_BYTES).addr()) < RESERVE_SIZE
}

/// A zeroed block, or null.
#[cold]
fn take_from_reserve(layout: Layout) -> *mut u8 {
    if layout.size() > LARGEST_FROM_RESERVE {
        return ptr::null_mut();
    }
    HAS_RUN_OUT.store(true, Relaxed);
    let mut reserve = RESERVE.lock();
    if reserve.size() == 0 {
        // SAFETY: this happens once, and nothing else uses the bytes.
        unsafe { reserve.init((&raw mut RESERVE_BYTES).cast(), RESERVE_SIZE) };
    }
    let Ok(block) = reserve.allocate_first_fit(layout) else { return ptr::null_mut() };
    // SAFETY: the block is new, and this long.
    unsafe { block.write_bytes(0, layout.size()) };
    block.as_ptr()
}

struct WithReserve;

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

// SAFETY: each block comes from one of two sound allocators, and its address says to which it goes back.
unsafe impl GlobalAlloc for WithReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's terms.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { take_from_reserve(layout) } else { block }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's terms.
        let block = unsafe { System.alloc_zeroed(layout) };
        if block.is_null() { take_from_reserve(layout) } else { block }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's terms.
        unsafe { if is_in_reserve(block) { RESERVE.dealloc(block, layout) } else { System.dealloc(block, layout) } }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's terms, which include that `size` makes a valid layout. A failure leaves the block alone.
        unsafe {
            let resized = if is_in_reserve(block) { ptr::null_mut() } else { System.realloc(block, layout, size) };
            if !resized.is_null() {
                return resized;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
