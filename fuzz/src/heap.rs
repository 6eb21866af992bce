//! An allocator that can be made to fail, and so shows both that memory is bounded and that running out is survived:
//! an infallible allocation would abort the process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// What the current thread may still take.
#[derive(Clone, Copy)]
struct Allowance {
    bytes: usize,
    allocations: usize,
}

const UNLIMITED: Allowance = Allowance { bytes: usize::MAX, allocations: usize::MAX };

thread_local! {
    static ALLOWANCE: Cell<Allowance> = const { Cell::new(UNLIMITED) };
}

struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

// SAFETY: every request is either refused or passed to the system's allocator unchanged.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let left = ALLOWANCE.get();
        let rest = left.bytes.checked_sub(layout.size()).zip(left.allocations.checked_sub(1));
        // A panic must be able to allocate its message.
        let Some((bytes, allocations)) = rest.or(std::thread::panicking().then_some((usize::MAX, usize::MAX))) else {
            return std::ptr::null_mut();
        };
        ALLOWANCE.set(Allowance { bytes, allocations });
        // SAFETY: the caller's promises carry over.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let left = ALLOWANCE.get();
        ALLOWANCE.set(Allowance { bytes: left.bytes.saturating_add(layout.size()), ..left });
        // SAFETY: the pointer came from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn within<T>(allowance: Allowance, work: impl FnOnce() -> T) -> (T, Allowance) {
    ALLOWANCE.set(allowance);
    let result = work();
    (result, ALLOWANCE.replace(UNLIMITED))
}

/// Runs `work` on a heap in proportion to `input`, and returns that result. Then it runs it again, with the heap
/// running out at an allocation that the input picks.
pub fn in_proportion<T>(input: &[u8], work: impl Fn() -> T) -> T {
    const BYTES_FOR_EACH_BYTE: usize = 256;
    const BYTES_FOR_ANY_INPUT: usize = 1 << 20;

    let allowance = Allowance { bytes: input.len() * BYTES_FOR_EACH_BYTE + BYTES_FOR_ANY_INPUT, ..UNLIMITED };
    let (result, left) = within(allowance, &work);
    let allocations = cruller_core::compiler::digest(input) as usize % (usize::MAX - left.allocations).max(1);
    within(Allowance { allocations, ..allowance }, &work);
    result
}
