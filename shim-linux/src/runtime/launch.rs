//! Launches of kernels.

use std::sync::Arc;

use cruller_core::{abi::Launch, launch::NdRange};
use opencl_sys::{CL_INVALID_DEVICE_QUEUE, CL_INVALID_MEM_OBJECT, CL_MEM_READ_ONLY};
use smallvec::SmallVec;

use super::{Context, Invocation, Memory, Queue, Shared, SharedKind};
use crate::{
    device::{
        Dispatch,
        cpu::check::{Memories, Span},
    },
    error::{OrFail, Result},
};

/// Most launches have so few that they need no allocation.
type Objects = SmallVec<[Shared<Memory>; 6]>;

/// A launch that has passed every check, with the objects that it keeps alive.
pub struct KernelLaunch {
    pub invocation: Arc<Invocation>,
    pub launch: Launch,
    /// The objects of [`Invocation::memory`].
    pub memory: Objects,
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
        let memory: Objects = memory.collect::<Option<_>>().or_fail(CL_INVALID_MEM_OBJECT, RELEASED)?;
        memory.iter().try_for_each(|object| object.check_usable_on(device))?;
        let queues = invocation.queues.iter().map(|queue| queue.upgrade());
        let queues = queues.collect::<Option<_>>().or_fail(CL_INVALID_DEVICE_QUEUE, RELEASED)?;
        let addressed = queue.context.addressed_buffers.find(device, &invocation.reach.addresses)?;
        Ok(Self { invocation, launch, memory, addressed, _queues: queues })
    }

    /// Runs it in checked code, if it has any.
    pub fn run_checked(&self, dispatch: &Dispatch<'_>, context: &Context, threads: usize) -> Option<Result<()>> {
        let checker = dispatch.kernel.checker.as_ref()?;
        let span = |memory: &Shared<Memory>| Span {
            start: memory.host_address().addr() as u64,
            size: memory.size as u64,
            is_read_only: memory.flags & CL_MEM_READ_ONLY != 0,
        };
        let shared = &|address| {
            let allocation = context.shared_memory.find(address as usize).map(|it| Span {
                start: it.range().start as u64,
                size: it.range().len() as u64,
                is_read_only: matches!(it.kind, SharedKind::Virtual { is_read_only: true }),
            });
            allocation.or_else(|| {
                self.addressed.iter().map(span).find(|it| (it.start..it.start + it.size).contains(&address))
            })
        };
        let arguments =
            self.invocation.memory.iter().map(|(index, _)| *index).zip(self.memory.iter().map(span)).collect();
        checker.run(dispatch, &Memories { arguments, local_sizes: &self.invocation.local_sizes, shared }, threads)
    }

    /// Whether the kernel can reach memory only through its arguments, and no two of them overlap in the host's memory.
    pub fn is_disjoint(&self) -> bool {
        let span = |memory: &Shared<Memory>| (memory.host_address().addr(), memory.host_address().addr() + memory.size);
        let is_alone = |(index, (start, end)): (usize, (usize, usize))| {
            self.memory[..index].iter().map(span).all(|other| other.1 <= start || end <= other.0)
        };
        self.reaches_only_arguments() && self.memory.iter().map(span).enumerate().all(is_alone)
    }

    pub fn has_small_buffers(&self) -> bool {
        self.reaches_only_arguments() && self.memory.iter().all(|memory| i32::try_from(memory.size).is_ok())
    }

    fn reaches_only_arguments(&self) -> bool {
        !self.invocation.reach.is_unlimited && self.invocation.reach.addresses.is_empty()
    }
}
