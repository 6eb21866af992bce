//! Launches as an embedder makes them, of a kernel that is written in Rust.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use cruller_core::abi::{BLOCK_ALIGNMENT, GroupRun, Launch};
use cruller_core::load::SerialCpu;
use cruller_core::program::{KernelCode, KernelSignature};
use cruller_core::{Device, Dispatch, Error};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static ITEMS: Cell<u32> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises carry over.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

extern "C" fn count_items(argument: &u8, _: &Launch, run: &GroupRun, local_memory: *mut u8, arena: *mut u8) {
    assert_eq!(*argument, 7);
    assert!((std::ptr::from_ref(argument).addr() | local_memory.addr() | arena.addr()).is_multiple_of(BLOCK_ALIGNMENT));
    ITEMS.set(ITEMS.get() + run.count * run.local_size.iter().product::<u32>());
}

fn dispatch<'a>(kernel: &'a KernelCode, launch: &'a Launch) -> Dispatch<'a> {
    Dispatch { kernel, entry: count_items as *const () as u64, arguments: &[7], launch, local_memory_size: 100 }
}

#[test]
fn a_ragged_launch_runs_in_the_callers_memory() {
    let (kernel, mut memory) = (KernelCode::default(), [0; 8192]);
    let launch = Launch::new(&KernelSignature::default(), &kernel, &[10, 5], Some(&[4, 2])).unwrap();
    assert_eq!((launch.group_count, launch.work_dim), ([3, 3, 1], 2));
    let (dispatch, allocations) = (dispatch(&kernel, &launch), ALLOCATIONS.get());
    let size = SerialCpu::memory_size(&dispatch);
    for start in 0..BLOCK_ALIGNMENT {
        // SAFETY: the kernel has the type of one, and touches nothing.
        let mut run = |size| unsafe { SerialCpu::run(&dispatch, &mut memory[start..][..size]) };
        assert_eq!((run(size - 1), ITEMS.take()), (Err(Error::OutOfMemory), 0));
        assert_eq!((run(size), ITEMS.take()), (Ok(()), 50));
    }
    assert_eq!(ALLOCATIONS.get(), allocations);
}

#[test]
fn a_launch_that_is_filled_in_by_hand_runs_only_if_it_is_whole() {
    let kernel = KernelCode::default();
    // SAFETY: the kernel has the type of one, and touches nothing.
    let submit = |launch| (unsafe { SerialCpu.submit(&dispatch(&kernel, &launch)) }.is_ok(), ITEMS.take());
    let global = Launch { global_size: [60, 1, 1], ..Launch::default() };
    let local = Launch { enqueued_local_size: [20, 1, 1], ..global };
    assert_eq!([Launch::default(), global, local].map(submit), [(false, 0); 3]);
    assert_eq!(submit(Launch { group_count: [3, 1, 1], work_dim: 1, ..local }), (true, 60));
}

#[test]
fn a_range_must_suit_the_kernel() {
    let (any, kernel) = (KernelSignature::default(), KernelCode::default());
    let uniform = KernelSignature { uniform_groups: true, ..any.clone() };
    let fixed = KernelSignature { required_group_size: Some([5, 1, 1]), ..any.clone() };
    let group = |signature, global: &[usize], local: Option<&[usize]>| {
        Launch::new(signature, &kernel, global, local).ok().map(|launch| launch.enqueued_local_size)
    };
    assert_eq!(group(&fixed, &[10], None), Some([5, 1, 1]));
    assert_eq!(group(&uniform, &[1009], None), Some([1, 1, 1]));
    assert_eq!(group(&uniform, &[10], Some(&[4])), None);
    assert_eq!(group(&fixed, &[10], Some(&[2])), None);
    assert_eq!(group(&any, &[10], Some(&[0])), None);
    assert_eq!(group(&any, &[10], Some(&[2, 1])), None);
    assert_eq!(group(&any, &[128, 128], Some(&[128, 128])), None);
    assert_eq!(group(&any, &[], None), None);
    assert_eq!(group(&any, &[1; 4], None), None);
    assert_eq!(group(&any, &[usize::MAX, 2], None), None);
}
