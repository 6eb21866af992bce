//! Checking a kernel's range, and choosing its work-group size where the application leaves that open.

use cruller_core::abi::Launch;
use opencl_sys::*;

use super::{Capabilities, LoadedKernel};
use crate::error::{Result, ensure, fail};

/// The range of a launch as the application gives it. Unused dimensions have size 1 and offset 0.
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

impl NdRange {
    /// Checks that every id can be counted.
    pub fn check(&self) -> Result<()> {
        let fits = (0..3).all(|axis| self.offset[axis].checked_add(self.global[axis]).is_some());
        ensure(fits, CL_INVALID_GLOBAL_OFFSET, "the global offset plus the global size overflows")?;
        let items = self.global.iter().try_fold(1usize, |items, size| items.checked_mul(*size));
        ensure(items.is_some(), CL_INVALID_GLOBAL_WORK_SIZE, "the number of work-items overflows")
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
        let arena = limits.max_allocation / u64::from(limits.compute_units);
        let slices = arena.saturating_sub(self.code.arena_fixed).checked_div(self.code.arena_per_slice);
        self.max_group_size.min(slices.map_or(usize::MAX, |slices| slices.max(1) as usize))
    }
}

/// A kernel with its arguments, on a device or a share of one.
pub struct Planner<'a> {
    pub kernel: &'a LoadedKernel,
    /// Bytes for each group, arguments included.
    pub local_memory: u64,
    pub limits: &'a Capabilities,
    pub compute_units: u32,
}

impl Planner<'_> {
    /// Checks a range against every limit of the kernel and the device.
    pub fn plan(&self, range: &NdRange) -> Result<Launch> {
        range.check()?;
        let local = range.local.unwrap_or_else(|| self.suggest_local_size(range.global));
        self.check_local_size(range.global, local)?;
        let launch = Launch {
            global_offset: range.offset.map(|offset| offset as u64),
            global_size: range.global.map(|size| size as u64),
            group_count: [0, 1, 2].map(|axis| range.global[axis].div_ceil(local[axis]) as u64),
            enqueued_local_size: local.map(|size| size as u32),
            work_dim: range.dimensions,
            ..Launch::default()
        };
        let fits = launch.group_count.iter().zip(self.limits.max_group_counts).all(|(count, most)| *count <= most);
        ensure(fits, CL_INVALID_GLOBAL_WORK_SIZE, "the range has more work-groups than the device can count")?;
        self.check_resources(launch.led_by(self.kernel.code.leading_dimension()).enqueued_local_size)?;
        Ok(launch)
    }

    fn check_local_size(&self, global: [usize; 3], local: [usize; 3]) -> Result<()> {
        const INVALID: cl_int = CL_INVALID_WORK_GROUP_SIZE;
        let Self { kernel, limits, .. } = self;
        if let Some(required) = kernel.signature.required_group_size {
            ensure(local == required.map(|size| size as usize), INVALID, "the local size is not the required one")?;
        }
        let fits = local.iter().zip(limits.max_item_sizes).all(|(size, most)| *size <= most);
        ensure(fits, CL_INVALID_WORK_ITEM_SIZE, "a dimension of the local size is too large for the device")?;
        let items: usize = local.iter().product();
        if !(1..=kernel.max_group_size).contains(&items) {
            return fail(
                INVALID,
                format!("a work-group has {items} items; the kernel takes 1 to {}", kernel.max_group_size),
            );
        }
        let sub_groups = items.div_ceil(kernel.code.sub_group_size.max(1) as usize);
        let is_required = kernel.signature.required_sub_group_count.is_none_or(|count| count as usize == sub_groups);
        ensure(is_required, INVALID, "the local size does not make the required number of sub-groups")?;
        let allows_remainder = limits.non_uniform_groups && !kernel.signature.uniform_groups;
        let divides = || (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
        ensure(allows_remainder || divides(), INVALID, "the local size does not divide the global size")
    }

    fn check_resources(&self, local: [u32; 3]) -> Result<()> {
        let code = &self.kernel.code;
        let needs = [
            ("local memory", self.local_memory, self.limits.local_memory),
            ("private memory for each work-item", code.private_size, self.limits.private_memory),
            ("working memory for each thread", code.arena_size(local), self.limits.max_allocation),
        ];
        match needs.iter().find(|(_, needed, most)| needed > most) {
            Some((what, needed, most)) => {
                fail(CL_OUT_OF_RESOURCES, format!("the kernel needs {needed} bytes of {what}; the device has {most}"))
            }
            None => Ok(()),
        }
    }

    /// The work-group size for a launch that names none.
    pub fn suggest_local_size(&self, global: [usize; 3]) -> [usize; 3] {
        /// Kernels whose work-items cooperate tend to be written for GPUs, and to assume groups no larger than this.
        const COOPERATIVE_LIMIT: usize = 256;
        const GROUPS_PER_UNIT: usize = 8;
        let Self { kernel, limits, .. } = self;
        if let Some(required) = kernel.signature.required_group_size {
            return required.map(|size| size as usize);
        }
        if let Some(count) = kernel.signature.required_sub_group_count {
            let items = count as usize * kernel.code.sub_group_size as usize;
            let dividing = divide(global, items, 1, limits.max_item_sizes);
            return if dividing.iter().product::<usize>() == items { dividing } else { [items, 1, 1] };
        }
        let mut most = kernel.largest_group(limits).min(limits.preferred_group_size);
        if kernel.code.has_barriers || self.local_memory > 0 {
            most = most.min(COOPERATIVE_LIMIT);
        }
        let items = global.iter().fold(1usize, |items, size| items.saturating_mul(*size));
        let lanes = kernel.code.lanes.max(1) as usize;
        let budget = (items / (self.compute_units as usize * GROUPS_PER_UNIT)).max(lanes).min(most);
        divide(global, budget, lanes, limits.max_item_sizes)
    }
}

/// A group of at most `budget` items that divides `global`. Dimension 0 comes first, in whole vectors if it can.
fn divide(global: [usize; 3], mut budget: usize, lanes: usize, limits: [usize; 3]) -> [usize; 3] {
    [0, 1, 2].map(|axis| {
        let most = budget.min(limits[axis]).min(global[axis]);
        let largest_divisor =
            |step: usize| (1..=most / step).rev().map(|n| n * step).find(|n| global[axis].is_multiple_of(*n));
        let in_vectors = (axis == 0 && global[0].is_multiple_of(lanes)).then(|| largest_divisor(lanes));
        let size = in_vectors.flatten().or_else(|| largest_divisor(1)).unwrap_or(1);
        budget /= size;
        size
    })
}

#[cfg(test)]
mod tests {
    use super::divide;

    #[test]
    fn default_groups_divide_the_range_and_favour_whole_vectors() {
        let limits = [4096; 3];
        assert_eq!(divide([1 << 20, 1, 1], 1024, 16, limits), [1024, 1, 1]);
        assert_eq!(divide([1_000_000, 1, 1], 1024, 16, limits), [800, 1, 1]);
        assert_eq!(divide([1009, 1, 1], 512, 16, limits), [1, 1, 1]);
        assert_eq!(divide([30, 100, 7], 256, 8, limits), [30, 5, 1]);
        assert_eq!(divide([1, 1, 1024], 256, 8, [256, 256, 64]), [1, 1, 64]);
        assert_eq!(divide([0, 8, 1], 64, 8, limits), [1, 8, 1]);
    }
}
