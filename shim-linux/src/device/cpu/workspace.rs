//! What a thread needs to run kernels: enough stack, local memory, an arena and the right floating-point mode.

use cruller_core::abi::cpu_memory_layout;
use opencl_sys::CL_OUT_OF_RESOURCES;

use crate::{
    device::HostMemory,
    error::{Error, Result},
    os::{Lock, PAGE_SIZE, architecture, fork::PerProcess, stack},
};

/// Ample for a kernel's spilled registers, and a signal's handler on top. Its private variables are in the arena.
const STACK_NEEDED: usize = 768 << 10;
/// More local memory and arena than this is given back after the launch.
const KEPT_MEMORY: usize = 32 << 20;

#[derive(Default)]
pub struct Workspace {
    memory: Option<HostMemory>,
    /// The context whose kernels have left their data in it.
    context: usize,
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

    /// Calls `work`, which must not panic, in the kernels' floating-point mode.
    pub fn enter(
        &mut self,
        context: usize,
        local_size: usize,
        arena_size: usize,
        work: impl FnOnce(Scratch),
    ) -> Result<()> {
        let [local_memory, arena, size] = cpu_memory_layout(local_size, arena_size);
        let memory = match self.memory.take().filter(|memory| memory.size() >= size && self.context == context) {
            Some(memory) => memory,
            None => HostMemory::new(size, PAGE_SIZE).map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error.reason))?,
        };
        self.context = context;
        let [local_memory, arena] = [local_memory, arena].map(|offset| memory.start().wrapping_add(offset));
        let callers_mode = architecture::enter_kernels();
        work(Scratch { local_memory, arena });
        architecture::leave_kernels(callers_mode);
        self.memory = Some(memory).filter(|memory| memory.size() <= KEPT_MEMORY);
        Ok(())
    }
}

/// Whether this thread can run kernels. Switching to a stack of ours would not do: a garbage collector that stops the
/// thread scans from its stack pointer to the end of the stack that it knows.
pub fn has_stack_for_kernels() -> bool {
    stack::room() >= STACK_NEEDED
}
