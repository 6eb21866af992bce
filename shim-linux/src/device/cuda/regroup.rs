//! Chooses the blocks for a kernel that cannot tell one size of work-group from another.
//!
//! A GPU starts only so many blocks a second, and a warp is fastest along a row of memory. The local size that a program
//! gives is often too small for the one, and of the wrong shape for the other.

use cruller_core::{
    abi::Launch,
    program::{FreeGroups, PtxData, PtxEntry},
};

use super::{
    describe::{MAX_GROUP_SIZE, MAX_ITEM_SIZES, WARP_SIZE},
    grid::Occupancy,
};

const USUAL_THREADS: u64 = 256;
/// For a kernel with many registers, of which larger blocks would leave too many unused.
const FEW_THREADS: u64 = 128;
/// A small launch gets smaller blocks, so that each multiprocessor has this many.
const BLOCKS_PER_MULTIPROCESSOR: u64 = 4;
/// The fewest threads along a row, and across rows, with which those at the edge of a coarse grid count for little.
const SHORTEST_COARSE: [u64; 2] = [2048, 32];

/// Along each axis of the grid.
pub fn items_per_thread(entry: &PtxEntry, data: &PtxData) -> [u32; 3] {
    let (coarse_axis, count) = (data.free_groups.map(FreeGroups::coarse_axis), entry.items_per_thread);
    [0, 1, 2].map(|axis| if Some(axis) == coarse_axis { count.clamp(1, PtxEntry::MOST_ITEMS) } else { 1 })
}

/// A coarse version has fewer threads, which must still fill the GPU, unless the kernel has no other kind.
pub fn has_enough_items(launch: &Launch, entry: &PtxEntry, data: &PtxData, gpu: Occupancy) -> bool {
    let has_choice = data.entries.last().is_some_and(|general| general.items_per_thread <= 1);
    data.free_groups.filter(|_| entry.items_per_thread > 1 && has_choice).is_none_or(|free| {
        let (extent, axis) = (launch.led_by(free.leading_dimension as usize).global_size, free.coarse_axis());
        let count = u64::from(entry.items_per_thread);
        extent.into_iter().fold(1, u64::saturating_mul) / count >= u64::from(gpu.multiprocessors * gpu.threads)
            && extent[axis] / count >= SHORTEST_COARSE[axis]
    })
}

/// The work-items of a block, for a launch whose dimensions are in the grid's order. The kernel allows `most_threads`.
pub fn block_size(
    launch: &Launch,
    free: FreeGroups,
    items_per_thread: [u32; 3],
    most_threads: usize,
    multiprocessors: u32,
) -> [u32; 3] {
    let (extent, given) = (launch.global_size, launch.enqueued_local_size.map(u64::from));
    let items = extent.into_iter().fold(1, u64::saturating_mul);
    let usual = if most_threads < MAX_GROUP_SIZE { FEW_THREADS.min(most_threads as u64) } else { USUAL_THREADS };
    let fewest = given.into_iter().product::<u64>().min(WARP_SIZE as u64);
    let share = items / (BLOCKS_PER_MULTIPROCESSOR * u64::from(multiprocessors.max(1)));
    let threads = 1 << share.max(fewest).min(usual).max(1).ilog2();

    let width = if free.width > 0 { free.width.into() } else { threads / (given[1] * given[2]).next_power_of_two() };
    // Threads that take several rows each would make the block tall, and memory is slower in short pieces.
    let width = (width * u64::from(items_per_thread[1])).clamp(1, threads);
    // A short row goes whole into a block, since its last piece would leave much of a warp idle.
    let mut size = [if extent[0] <= threads.min(4 * width) { extent[0] } else { width }, 1, 1];
    for axis in 1..3 {
        let most = (threads / (size[0] * size[1])).min(extent[axis]).min(MAX_ITEM_SIZES[axis] as u64);
        let suits = |side: &u64| axis < free.dimensions as usize || extent[axis].is_multiple_of(*side);
        size[axis] = (1..=most).rfind(suits).unwrap_or(1);
    }
    size[0] = (threads / (size[0] * size[1] * size[2]) * size[0]).min(extent[0]);
    [0, 1, 2].map(|axis| size[axis] as u32 * items_per_thread[axis])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(global_size: [u64; 3], enqueued_local_size: [u32; 3], dimensions: u32, width: u32) -> [u32; 3] {
        let launch = Launch { global_size, enqueued_local_size, ..Launch::default() };
        block_size(&launch, FreeGroups { leading_dimension: 0, dimensions, width }, [1; 3], MAX_GROUP_SIZE, 100)
    }

    #[test]
    fn blocks_are_full_and_as_wide_as_the_kernel_likes() {
        assert_eq!(block([1_000_003, 1, 1], [1; 3], 1, 0), [256, 1, 1]);
        assert_eq!(block([4096, 4096, 1], [16, 16, 1], 2, 32), [32, 8, 1]);
        assert_eq!(block([4096, 4096, 1], [1, 256, 1], 2, 0), [1, 256, 1]);
        assert_eq!(block([3, 1 << 20, 1], [1; 3], 2, 32), [3, 85, 1]);
        assert_eq!(block([1 << 20, 3, 1], [64, 1, 1], 2, 32), [64, 3, 1]);
    }

    #[test]
    fn a_small_launch_is_spread_over_the_gpu() {
        assert_eq!(block([4096, 1, 1], [256, 1, 1], 1, 0), [32, 1, 1]);
        assert_eq!(block([64, 1, 1], [1; 3], 1, 0), [1; 3]);
    }

    #[test]
    fn blocks_divide_an_axis_that_the_kernel_does_not_guard() {
        assert_eq!(block([1, 1_000_000, 1], [1; 3], 1, 0), [1, 250, 1]);
    }
}
