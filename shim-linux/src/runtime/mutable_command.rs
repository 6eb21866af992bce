//! Recorded launches that the application may change.

use cruller_core::launch::NdRange;
use opencl_sys::*;

use super::{Action, CommandBuffer, Kernel, KernelLaunch, Queue, Shared, Unowned};
use crate::{error::Result, os::Lock};

/// All of a recorded launch that an update can change.
pub struct LaunchSettings {
    /// A copy of the application's kernel, so that neither sees the other's later arguments.
    pub kernel: Shared<Kernel>,
    pub range: NdRange,
}

impl LaunchSettings {
    pub(super) fn duplicate(&self) -> Self {
        Self { kernel: self.kernel.duplicate(), range: self.range }
    }

    pub(super) fn is_uniform(&self) -> bool {
        let NdRange { global, local, .. } = self.range;
        local.is_none_or(|local| global.into_iter().zip(local).all(|(all, group)| all.is_multiple_of(group)))
    }

    /// The launch, or [`Action::Nothing`] while it lacks arguments. Its range is checked either way.
    pub fn action(&self, queue: &Queue) -> Result<Action> {
        let device = &queue.device;
        match (self.kernel.invocation(device), self.kernel.on(device)) {
            (Err(error), Some(loaded)) if error.code == CL_INVALID_KERNEL_ARGS => {
                let local_memory = self.kernel.local_memory_size(loaded);
                loaded.plan(&self.range, local_memory, device.capabilities(), device.compute_units())?;
                Ok(Action::Nothing)
            }
            (invocation, _) => KernelLaunch::new(invocation?, queue, &self.range).map(Action::Kernel),
        }
    }
}

/// Its command buffer keeps it alive.
pub struct MutableCommand {
    pub commands: Unowned<CommandBuffer>,
    /// How many commands come before it.
    pub place: usize,
    /// The kernel that the application recorded.
    pub kernel: Shared<Kernel>,
    pub updatable: cl_mutable_dispatch_fields_khr,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_command_properties_khr>,
    pub settings: Lock<LaunchSettings>,
}
