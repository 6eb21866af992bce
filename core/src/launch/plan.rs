//! Checking a range, and choosing its work-group size where the caller leaves that open.

use core::ops::RangeInclusive;

use crate::abi::Launch;
use crate::types::{ArgumentKind, ImageKind, KernelCode, KernelSignature};
use crate::{Error, Result};

/// The part of a range that is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The global offset.
    Offset,
    /// The global size.
    GlobalSize,
    /// One dimension of the local size.
    ItemSize,
    /// The local size as a whole.
    GroupSize,
}

/// What is wrong with a range, and a sentence that says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RangeError(pub Fault, pub &'static str);

fn ensure(condition: bool, fault: Fault, why: &'static str) -> Result<(), RangeError> {
    if condition { Ok(()) } else { Err(RangeError(fault, why)) }
}

fn product(sizes: [usize; 3]) -> Option<usize> {
    sizes.into_iter().try_fold(1usize, usize::checked_mul)
}

/// The range of a launch as the caller gives it. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug)]
pub struct NdRange {
    /// 1 to 3.
    pub dimensions: u32,
    /// The global id of the first work-item.
    pub offset: [usize; 3],
    /// The global size.
    pub global: [usize; 3],
    /// The size of a work-group, unless that is left open.
    pub local: Option<[usize; 3]>,
}

impl NdRange {
    /// A single work-item.
    pub const ONE_ITEM: Self = Self { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };

    /// Checks that every id can be counted.
    pub fn check(&self) -> Result<(), RangeError> {
        let fits = (0..3).all(|axis| self.offset[axis].checked_add(self.global[axis]).is_some());
        ensure(fits, Fault::Offset, "the global offset plus the global size overflows")?;
        ensure(product(self.global).is_some(), Fault::GlobalSize, "the number of work-items overflows")
    }
}

/// The ranges that a device, or a share of one, can run a kernel over.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// The most work-items along each dimension of a group.
    pub max_item_sizes: [usize; 3],
    /// The most groups along each dimension.
    pub max_group_counts: [u64; 3],
    /// The group size to aim for where it is left open.
    pub preferred_group_size: usize,
    /// Whether the groups at the edge of a range may be smaller.
    pub non_uniform_groups: bool,
    /// The units that groups are shared among.
    pub compute_units: u32,
}

impl Limits {
    /// Those of one thread of a CPU.
    pub const ONE_THREAD: Self = Self {
        max_group_size: 4096,
        max_item_sizes: [4096; 3],
        max_group_counts: [u64::MAX; 3],
        preferred_group_size: 256,
        non_uniform_groups: true,
        compute_units: 1,
    };
}

/// A kernel with its arguments, on a device.
#[derive(Clone, Copy, Debug)]
pub struct Planner<'a> {
    /// The kernel's signature.
    pub signature: &'a KernelSignature,
    /// Its code.
    pub kernel: &'a KernelCode,
    /// Bytes of local memory for each group, arguments included.
    pub local_memory: u64,
    /// What the device can run.
    pub limits: Limits,
}

impl Launch {
    /// A launch from the origin, with a size for each of 1 to 3 dimensions, within [`Limits::ONE_THREAD`]. With no
    /// `local` size, one is chosen. For an offset or other limits, use a [`Planner`].
    pub fn new(
        signature: &KernelSignature,
        kernel: &KernelCode,
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Result<Self> {
        if !(1..=3).contains(&global.len()) || local.is_some_and(|local| local.len() != global.len()) {
            return Err(Error::Malformed("the global and the local size need the same 1 to 3 dimensions"));
        }
        let padded = |sizes: &[usize]| [0, 1, 2].map(|axis| *sizes.get(axis).unwrap_or(&1));
        let range = NdRange {
            dimensions: global.len() as u32,
            offset: [0; 3],
            global: padded(global),
            local: local.map(padded),
        };
        let planner = Planner { signature, kernel, local_memory: 0, limits: Limits::ONE_THREAD };
        planner.plan(&range).map_err(|RangeError(_, why)| Error::Malformed(why))
    }

    /// Checks that the sizes of a launch that was filled in by hand agree, and returns how many groups it has.
    pub fn check(&self) -> Result<u64> {
        let agrees = |axis: usize| match self.enqueued_local_size[axis] {
            0 => false,
            size => self.group_count[axis] == self.global_size[axis].div_ceil(size.into()),
        };
        let groups = self.group_count.into_iter().try_fold(1, u64::checked_mul).filter(|_| (0..3).all(agrees));
        groups.ok_or(Error::Malformed("the launch's sizes do not agree with each other: make it with `Launch::new`"))
    }
}

impl Planner<'_> {
    /// Checks a range against what the kernel requires and the device allows.
    pub fn plan(&self, range: &NdRange) -> Result<Launch, RangeError> {
        range.check()?;
        let local = range.local.unwrap_or_else(|| self.suggest_local_size(range.global));
        self.check_local_size(range.global, local)?;
        let group_count = [0, 1, 2].map(|axis| range.global[axis].div_ceil(local[axis]) as u64);
        let fits = group_count.iter().zip(self.limits.max_group_counts).all(|(count, most)| *count <= most);
        ensure(fits, Fault::GlobalSize, "the range has more work-groups than the device can count")?;
        Ok(Launch {
            global_offset: range.offset.map(|offset| offset as u64),
            global_size: range.global.map(|size| size as u64),
            group_count,
            enqueued_local_size: local.map(|size| size as u32),
            work_dim: range.dimensions,
            ..Launch::default()
        })
    }

    fn check_local_size(&self, global: [usize; 3], local: [usize; 3]) -> Result<(), RangeError> {
        use Fault::{GroupSize, ItemSize};
        let Self { signature, kernel, limits, .. } = self;
        let is_required = signature.required_group_size.is_none_or(|size| local == size.map(|side| side as usize));
        ensure(is_required, GroupSize, "the local size is not the required one")?;
        let fits = local.iter().zip(limits.max_item_sizes).all(|(size, most)| *size <= most);
        ensure(fits, ItemSize, "a dimension of the local size is too large for the device")?;
        let items = product(local).unwrap_or(0);
        ensure((1..=limits.max_group_size).contains(&items), GroupSize, "a work-group is empty or too large")?;
        let sub_groups = items.div_ceil(kernel.sub_group_size.max(1) as usize);
        let is_required = signature.required_sub_group_count.is_none_or(|count| count as usize == sub_groups);
        ensure(is_required, GroupSize, "the local size does not make the required number of sub-groups")?;
        let allows_remainder = limits.non_uniform_groups && !signature.uniform_groups;
        let divides = || (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
        ensure(allows_remainder || divides(), GroupSize, "the local size does not divide the global size")
    }

    /// The work-group size for a launch that names none.
    pub fn suggest_local_size(&self, global: [usize; 3]) -> [usize; 3] {
        /// Kernels whose work-items cooperate tend to be written for GPUs, and to assume groups no larger than this.
        const COOPERATIVE_LIMIT: usize = 256;
        const GROUPS_PER_UNIT: usize = 8;
        /// A Gen GPU's images are tiled, so its threads touch the fewest cache lines if they cover several rows.
        const TILE_WIDTH: usize = 8;
        let Self { signature, kernel, limits, .. } = self;
        if let Some(required) = signature.required_group_size {
            return required.map(|size| size as usize);
        }
        if let Some(count) = signature.required_sub_group_count {
            let items = (count as usize).saturating_mul(kernel.sub_group_size as usize);
            let dividing = divide(global, items, 1, limits.max_item_sizes);
            return if product(dividing) == Some(items) { dividing } else { [items, 1, 1] };
        }
        let mut most = limits.preferred_group_size.min(limits.max_group_size);
        if kernel.has_barriers || self.local_memory > 0 {
            most = most.min(COOPERATIVE_LIMIT);
        }
        let items = product(global).unwrap_or(usize::MAX);
        let lanes = kernel.lanes.max(1) as usize;
        let budget =
            (items / (limits.compute_units.max(1) as usize).saturating_mul(GROUPS_PER_UNIT)).max(lanes).min(most);
        let has_plane =
            || signature.arguments.iter().any(|it| matches!(it.kind, ArgumentKind::Image(ImageKind::Plane, _)));
        let mut sides = limits.max_item_sizes;
        if kernel.payload().is_err() {
            return divide(global, budget, lanes, sides);
        }
        if global[1] > 1 && has_plane() {
            sides[0] = sides[0].min(TILE_WIDTH.max(budget / global[1]));
        }
        fill_threads(global, budget..=most, lanes, sides)
    }
}

/// A Gen thread's idle lanes cost as much as its others. This takes the least budget that leaves at most an eighth of
/// them idle, or else the one that leaves the fewest.
fn fill_threads(global: [usize; 3], budgets: RangeInclusive<usize>, lanes: usize, limits: [usize; 3]) -> [usize; 3] {
    const WHOLE: usize = 256;
    let busy_share = |local: &[usize; 3]| {
        let items = product(*local).unwrap_or(1);
        items * WHOLE / items.next_multiple_of(lanes)
    };
    let mut groups = budgets.step_by(lanes).map(|budget| divide(global, budget, lanes, limits));
    let fullest = groups.clone();
    groups.find(|local| busy_share(local) >= WHOLE / 8 * 7).or_else(|| fullest.max_by_key(busy_share)).unwrap_or([1; 3])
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
    use super::{divide, fill_threads};

    #[test]
    fn a_small_range_takes_larger_groups_rather_than_leave_lanes_idle() {
        assert_eq!(fill_threads([4096, 1, 1], 32..=256, 32, [256; 3]), [32, 1, 1]);
        assert_eq!(fill_threads([70, 9, 1], 32..=256, 32, [256; 3]), [70, 3, 1]);
        assert_eq!(fill_threads([100, 1, 1], 16..=256, 16, [256; 3]), [100, 1, 1]);
        assert_eq!(fill_threads([1009, 1, 1], 32..=256, 32, [256; 3]), [1, 1, 1]);
    }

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
