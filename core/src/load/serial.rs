//! The simplest device: the calling thread.

use crate::abi::{BLOCK_ALIGNMENT, CPU_MEMORY_SLACK, CpuEntry, GroupRun};
use crate::block::Block;
use crate::{Device, Dispatch, Error, Result};

/// Runs CPU kernels on the calling thread and its stack, one work-group after another, in the caller's floating-point
/// mode. It needs nothing but a heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct SerialCpu;

impl Device for SerialCpu {
    type Ticket = ();

    unsafe fn submit(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let launch = &dispatch.launch.led_by(dispatch.kernel.leading_dimension());
        if dispatch.kernel.prints && launch.printf_buffer == 0 || dispatch.kernel.enqueues && launch.enqueue_state == 0
        {
            return Err(Error::Unsupported("the kernel prints or enqueues, and the launch has no buffer for that"));
        }
        let mut arguments = Block::zeroed(dispatch.arguments.len() as u64)?;
        arguments.bytes_mut().copy_from_slice(dispatch.arguments);
        // One block holds slack, local memory, slack, the arena and slack.
        let with_slack =
            |size: u64| size.checked_next_multiple_of(BLOCK_ALIGNMENT as u64)?.checked_add(CPU_MEMORY_SLACK as u64);
        let sizes = [0, dispatch.local_memory_size, dispatch.kernel.arena_size(launch.enqueued_local_size)];
        let [before, local_size, arena_size] = sizes.map(|size| with_slack(size).unwrap_or(u64::MAX));
        let mut memory = Block::zeroed(before.saturating_add(local_size).saturating_add(arena_size))?;
        let local_memory = memory.bytes_mut().as_mut_ptr().wrapping_add(CPU_MEMORY_SLACK);
        let arena = local_memory.wrapping_add(local_size as usize);
        let address = core::ptr::with_exposed_provenance::<()>(dispatch.entry as usize);
        // SAFETY: the caller promises that `entry` is a loaded CPU kernel, and those have this type.
        let entry = unsafe { core::mem::transmute::<*const (), CpuEntry>(address) };

        let [columns, rows, layers] = launch.group_count;
        for first in (0..layers).flat_map(|z| (0..rows).flat_map(move |y| (0..columns).map(move |x| [x, y, z]))) {
            let local_size = core::array::from_fn(|axis| {
                let full = u64::from(launch.enqueued_local_size[axis]);
                launch.global_size[axis].saturating_sub(first[axis].saturating_mul(full)).min(full) as u32
            });
            let groups = GroupRun { first, count: 1, local_size };
            // SAFETY: the blocks have the sizes and the alignment that the convention asks for, and the caller vouches
            // for the code and its arguments.
            unsafe { entry(arguments.bytes().as_ptr(), launch, &groups, local_memory, arena) };
        }
        Ok(())
    }

    fn wait(&mut self, (): ()) -> Result<()> {
        Ok(())
    }
}
