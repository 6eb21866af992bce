//! Launches of kernels.

use std::sync::Arc;

use cruller_core::{abi::Launch, launch::NdRange};
use opencl_sys::{CL_INVALID_DEVICE_QUEUE, CL_INVALID_MEM_OBJECT};

use super::{Invocation, Memory, Queue, Shared};
use crate::error::{OrFail, Result};

/// A launch that has passed every check, with the objects that it keeps alive.
pub struct KernelLaunch {
    pub invocation: Arc<Invocation>,
    pub launch: Launch,
    /// The objects of [`Invocation::memory`].
    pub memory: Vec<Shared<Memory>>,
    /// The buffers that the kernel has been given addresses in.
    pub addressed: Vec<Shared<Memory>>,
    _queues: Vec<Shared<Queue>>,
}

impl KernelLaunch {
    pub fn new(invocation: Arc<Invocation>, queue: &Queue, range: &NdRange) -> Result<Self> {
        const RELEASED: &str = "an argument of the kernel has been released";
        let device = &queue.device;
        let launch = invocation.placed.kernel().plan(
            range,
            invocation.local_memory,
            device.capabilities(),
            device.compute_units(),
        )?;
        let memory = invocation.memory.iter().map(|(_, object)| object.upgrade());
        let memory = memory.collect::<Option<Vec<_>>>().or_fail(CL_INVALID_MEM_OBJECT, RELEASED)?;
        memory.iter().try_for_each(|object| object.check_usable_on(device))?;
        let queues = invocation.queues.iter().map(|queue| queue.upgrade());
        let queues = queues.collect::<Option<_>>().or_fail(CL_INVALID_DEVICE_QUEUE, RELEASED)?;
        let addressed = queue.context.addressed_buffers.find(device, &invocation.reach.addresses)?;
        Ok(Self { invocation, launch, memory, addressed, _queues: queues })
    }

    /// Whether the kernel can reach memory only through its arguments, and no two of them overlap in the host's memory.
    pub fn is_disjoint(&self) -> bool {
        let span = |memory: &Shared<Memory>| (memory.host_address().addr(), memory.host_address().addr() + memory.size);
        let is_alone = |(index, (start, end)): (usize, (usize, usize))| {
            self.memory[..index].iter().map(span).all(|other| other.1 <= start || end <= other.0)
        };
        let reach = &self.invocation.reach;
        !reach.is_unlimited && reach.addresses.is_empty() && self.memory.iter().map(span).enumerate().all(is_alone)
    }
}
