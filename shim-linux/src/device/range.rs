//! Checking a launch against a device: its range, by the core's rules, and the memory that it needs.

use std::num::NonZero;

use cruller_core::{
    abi::Launch,
    launch::{Fault, Limits, NdRange, Planner, RangeError},
};
use opencl_sys::*;

use super::{Capabilities, LoadedKernel};
use crate::error::{Error, Result, fail};

impl From<RangeError> for Error {
    fn from(RangeError(fault, why): RangeError) -> Self {
        let code = match fault {
            Fault::Offset => CL_INVALID_GLOBAL_OFFSET,
            Fault::GlobalSize => CL_INVALID_GLOBAL_WORK_SIZE,
            Fault::ItemSize => CL_INVALID_WORK_ITEM_SIZE,
            Fault::GroupSize => CL_INVALID_WORK_GROUP_SIZE,
        };
        Self::new(code, why)
    }
}

impl LoadedKernel {
    /// `CL_KERNEL_WORK_GROUP_SIZE`: the most work-items with which a group of any shape can run on every compute unit.
    pub fn largest_group(&self, limits: &Capabilities) -> usize {
        if let Some(required) = self.signature.required_group_size {
            return required
                .iter()
                .fold(1usize, |items, side| items.saturating_mul(*side as usize))
                .min(self.max_group_size);
        }
        // In the worst shape, each work-item is a slice of its own.
        let arena = || (limits.max_allocation / u64::from(limits.compute_units)).saturating_sub(self.code.arena_fixed);
        let slices = NonZero::new(self.code.arena_per_slice).map_or(u64::MAX, |per_slice| arena() / per_slice);
        self.max_group_size.min(slices.max(1) as usize)
    }

    pub fn planner(&self, local_memory: u64, device: &Capabilities, compute_units: u32) -> Planner<'_> {
        let &Capabilities { max_item_sizes, max_group_counts, non_uniform_groups, .. } = device;
        let (max_group_size, preferred_group_size) =
            (self.max_group_size, self.largest_group(device).min(device.preferred_group_size));
        let limits = Limits {
            max_group_size,
            max_item_sizes,
            max_group_counts,
            preferred_group_size,
            non_uniform_groups,
            compute_units,
        };
        Planner { signature: &self.signature, kernel: &self.code, local_memory, limits }
    }

    /// Checks a launch on `compute_units` of a device. `local_memory` is for each group, arguments included.
    pub fn plan(
        &self,
        range: &NdRange,
        local_memory: u64,
        device: &Capabilities,
        compute_units: u32,
    ) -> Result<Launch> {
        let launch = self.planner(local_memory, device, compute_units).plan(range).map_err(|error| match error {
            RangeError(Fault::GroupSize, why) => Error::new(
                CL_INVALID_WORK_GROUP_SIZE,
                format!("{why}; the kernel takes 1 to {} items", self.max_group_size),
            ),
            _ => error.into(),
        })?;
        let arena = self.code.arena_size(launch.led_by(self.code.leading_dimension()).enqueued_local_size);
        let needs = [
            ("local memory", local_memory, device.local_memory),
            ("private memory for each work-item", self.code.private_size, device.private_memory),
            ("working memory for each thread", arena, device.max_allocation),
        ];
        let Some((what, needed, most)) = needs.iter().find(|(_, needed, most)| needed > most) else {
            return Ok(launch);
        };
        fail(CL_OUT_OF_RESOURCES, format!("the kernel needs {needed} bytes of {what}; the device has {most}"))
    }
}
