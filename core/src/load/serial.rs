//! The simplest device: the calling thread.

use crate::abi::{CPU_MEMORY_SLACK, CpuEntry, GroupRun};
use crate::block::Block;
use crate::{Device, Dispatch, Error, Result};

/// Runs CPU kernels on the calling thread and its stack, one work-group after another, in the caller's floating-point
/// mode. It needs nothing but a heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct SerialCpu;

impl Device for SerialCpu {
    type Ticket = ();

    unsafe fn submit(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let launch = dispatch.launch;
        if dispatch.kernel.prints && launch.printf_buffer == 0 || dispatch.kernel.enqueues && launch.enqueue_state == 0
        {
            return Err(Error::Unsupported("the kernel prints or enqueues, and the launch has no buffer for that"));
        }
        let mut arguments = Block::zeroed(dispatch.arguments.len() as u64)?;
        arguments.bytes_mut().copy_from_slice(dispatch.arguments);
        let with_slack = |size: u64| Block::zeroed(size.saturating_add(2 * CPU_MEMORY_SLACK as u64));
        let mut local_memory = with_slack(dispatch.local_memory_size)?;
        let mut arena = with_slack(dispatch.kernel.arena_size(launch.enqueued_local_size))?;
        let [local_memory, arena] =
            [&mut local_memory, &mut arena].map(|block| block.bytes_mut().as_mut_ptr().wrapping_add(CPU_MEMORY_SLACK));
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
