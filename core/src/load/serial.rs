//! The simplest device: the calling thread.

use alloc::vec::Vec;

use crate::abi::{BLOCK_ALIGNMENT, CpuEntry, cpu_memory_layout};
use crate::fallible::TryGrow;
use crate::launch::runs;
use crate::{Device, Dispatch, Error, Result};

/// Runs CPU kernels on the calling thread and its stack, one work-group after another, in the caller's floating-point
/// mode. [`run`](Self::run) allocates nothing; [`submit`](Device::submit) takes the memory for it from the heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct SerialCpu;

fn layout(Dispatch { kernel, launch, local_memory_size, .. }: &Dispatch<'_>) -> [usize; 3] {
    let arena_size = kernel.arena_size(launch.led_by(kernel.leading_dimension()).enqueued_local_size);
    let [local_size, arena_size] = [*local_memory_size, arena_size].map(|size| size.try_into().unwrap_or(usize::MAX));
    cpu_memory_layout(local_size, arena_size)
}

impl SerialCpu {
    /// The bytes of memory, of any alignment, that [`run`](Self::run) needs for `dispatch`.
    pub fn memory_size(dispatch: &Dispatch<'_>) -> usize {
        layout(dispatch)[2].saturating_add(dispatch.arguments.len().next_multiple_of(BLOCK_ALIGNMENT) + BLOCK_ALIGNMENT)
    }

    /// Runs a kernel to its end, with its arguments, local memory and private variables in `memory`.
    ///
    /// # Safety
    /// As for [`Device::submit`].
    pub unsafe fn run(dispatch: &Dispatch<'_>, memory: &mut [u8]) -> Result<()> {
        let Dispatch { kernel, arguments, .. } = *dispatch;
        let (groups, launch) = (dispatch.launch.check()?, &dispatch.launch.led_by(kernel.leading_dimension()));
        if kernel.prints && launch.printf_buffer == 0 || kernel.enqueues && launch.enqueue_state == 0 {
            return Err(Error::Unsupported("the kernel prints or enqueues, and the launch has no buffer for that"));
        }
        let memory = memory.get_mut(..Self::memory_size(dispatch)).ok_or(Error::OutOfMemory)?;
        let padding = memory.as_ptr().addr().wrapping_neg() % BLOCK_ALIGNMENT;
        let (block, rest) = memory[padding..].split_at_mut(arguments.len().next_multiple_of(BLOCK_ALIGNMENT));
        block[..arguments.len()].copy_from_slice(arguments);
        let start = rest.as_mut_ptr();
        let [local_memory, arena, _] = layout(dispatch).map(|offset| start.wrapping_add(offset));
        let address = core::ptr::with_exposed_provenance::<()>(dispatch.entry as usize);
        // SAFETY: the caller promises that `entry` is a loaded CPU kernel, and those have this type.
        let entry = unsafe { core::mem::transmute::<*const (), CpuEntry>(address) };
        // SAFETY: the memory is laid out as the convention asks, and the caller vouches for the code and its arguments.
        runs(launch, 0..groups).for_each(|run| unsafe { entry(block.as_ptr(), launch, &run, local_memory, arena) });
        Ok(())
    }
}

impl Device for SerialCpu {
    type Ticket = ();

    unsafe fn submit(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let mut memory = Vec::new();
        memory.try_resize(Self::memory_size(dispatch), 0)?;
        // SAFETY: the caller's terms.
        unsafe { Self::run(dispatch, &mut memory) }
    }

    fn wait(&mut self, (): ()) -> Result<()> {
        Ok(())
    }
}
