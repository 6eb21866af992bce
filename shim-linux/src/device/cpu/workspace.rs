//! What a thread needs to run kernels: a guarded stack, local memory, an arena and the right floating-point mode.

use std::{arch::asm, io};

use cruller_core::abi::{BLOCK_ALIGNMENT, CPU_MEMORY_SLACK as MARGIN};
use opencl_sys::CL_OUT_OF_RESOURCES;

use crate::{
    device::HostMemory,
    error::{Error, Result},
    os::{Lock, PAGE_SIZE, Pages, fork::PerProcess},
};

const STACK_SIZE: usize = 8 << 20;
/// Large, so that a big frame does not step over it.
const GUARD_SIZE: usize = 1 << 20;
/// More local memory and arena than this is given back after the launch.
const KEPT_MEMORY: usize = 32 << 20;
/// MXCSR with every exception masked, rounding to nearest, and denormals on.
const KERNEL_MODE: u32 = 0x1f80;

#[derive(Default)]
pub struct Workspace {
    stack: Option<Pages>,
    memory: Option<HostMemory>,
}

/// A thread's local memory and arena.
#[derive(Clone, Copy)]
pub struct Scratch {
    pub local_memory: *mut u8,
    pub arena: *mut u8,
}

/// Workspaces for threads that are not the pool's. They are not thread-local, so that they do not pile up.
static SPARE: PerProcess<Lock<Vec<Workspace>>> = PerProcess::new(Lock::default);

impl Workspace {
    pub fn borrow<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        let spare = SPARE.get();
        let mut workspace = spare.lock().pop().unwrap_or_default();
        let result = work(&mut workspace);
        spare.lock().push(workspace);
        result
    }

    pub fn free_spares() {
        let spares = std::mem::take(&mut *SPARE.get().lock());
        drop(spares);
    }

    /// Calls `work`, which must not panic, on the workspace's stack and in the kernels' floating-point mode.
    pub fn enter(&mut self, local_size: usize, arena_size: usize, work: impl FnOnce(Scratch)) -> Result<()> {
        let arena_offset = MARGIN + local_size.next_multiple_of(BLOCK_ALIGNMENT) + MARGIN;
        let size = arena_size.saturating_add(arena_offset + MARGIN);
        let memory = match self.memory.take().filter(|memory| memory.size() >= size) {
            Some(memory) => memory,
            None => HostMemory::new(size, PAGE_SIZE).map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error.reason))?,
        };
        let stack = match self.stack.take() {
            Some(stack) => stack,
            None => new_stack().map_err(|error| Error::new(CL_OUT_OF_RESOURCES, format!("no stack: {error}")))?,
        };
        let scratch = Scratch {
            local_memory: memory.start().wrapping_add(MARGIN),
            arena: memory.start().wrapping_add(arena_offset),
        };
        let callers_mode = swap_mode(KERNEL_MODE);
        // SAFETY: the stack is page-aligned, this thread's alone, and outlives the call; `work` does not unwind.
        unsafe { psm::on_stack(stack.start().add(GUARD_SIZE), stack.size() - GUARD_SIZE, || work(scratch)) };
        swap_mode(callers_mode);
        (self.stack, self.memory) = (Some(stack), Some(memory).filter(|memory| memory.size() <= KEPT_MEMORY));
        Ok(())
    }
}

fn new_stack() -> io::Result<Pages> {
    let stack = Pages::new(GUARD_SIZE + STACK_SIZE)?;
    stack.guard(0..GUARD_SIZE)?;
    stack.advise_huge_pages(0..stack.size(), false);
    Ok(stack)
}

/// Sets this thread's MXCSR, and returns the old value.
fn swap_mode(mode: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both operands are live words, and `mode` is the default mode or one that this function returned.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode, options(nostack)) };
    old
}
