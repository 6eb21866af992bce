//! Cutting a launch into CUDA grids, which have blocks of one size and a limit to their count.

use cruller_core::{
    abi::{GRID_MAX_ITEMS, Launch},
    launch::{Span, boxes},
};

pub const MAX_BLOCKS: [u64; 3] = [i32::MAX as u64, 65535, 65535];

/// The grids that together run each work-group once. An ordinary launch has one.
pub fn grids(launch: &Launch, most_blocks: [u64; 3]) -> impl Iterator<Item = [Span; 3]> {
    boxes(
        launch,
        [0, 1, 2].map(|axis| {
            MAX_BLOCKS[axis].min(most_blocks[axis]).min(GRID_MAX_ITEMS / u64::from(launch.enqueued_local_size[axis]))
                as u32
        }),
    )
}

/// How much a GPU runs at once.
#[derive(Clone, Copy)]
pub struct Occupancy {
    pub multiprocessors: u32,
    /// The most threads, and the most blocks, on one multiprocessor.
    pub threads: u32,
    pub blocks: u32,
}

/// The value for [`Grid::lookahead`](cruller_core::abi::Grid::lookahead): about as far as the groups that start when
/// those now on the GPU end.
pub fn lookahead([x, y, z]: [Span; 3], gpu: Occupancy) -> [u32; 3] {
    /// Along a dimension this many times the distance, few groups are past the end and few go without.
    const LONG: u32 = 4;
    let groups = gpu.multiprocessors * (gpu.threads / (x.size * y.size * z.size)).min(gpu.blocks);
    let rows = groups.div_ceil(x.count);
    let distances = [groups, rows, rows.div_ceil(y.count)];
    let longest = [x, y, z].into_iter().zip(distances).position(|(span, distance)| span.count >= LONG * distance);
    [0, 1, 2].map(|axis| if longest == Some(axis) { distances[axis] } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(global_size: [u64; 3], enqueued_local_size: [u32; 3]) -> Vec<[(u64, u32, u32); 3]> {
        let launch = Launch { global_size, enqueued_local_size, ..Launch::default() };
        grids(&launch, MAX_BLOCKS).map(|grid| grid.map(|run| (run.first, run.count, run.size))).collect()
    }

    #[test]
    fn a_launch_is_cut_at_ragged_edges_and_at_the_limits() {
        const ONE: (u64, u32, u32) = (0, 1, 1);
        assert_eq!(cut([512, 6, 1], [256, 2, 1]), [[(0, 2, 256), (0, 3, 2), ONE]]);
        assert_eq!(cut([10, 1, 1], [4, 1, 1]), [[(0, 2, 4), ONE, ONE], [(2, 1, 2), ONE, ONE]]);
        assert_eq!(cut([3, 1, 1], [4, 1, 1]), [[(0, 1, 3), ONE, ONE]]);
        assert_eq!(cut([1, 70_000, 1], [1; 3]), [[ONE, (0, 65535, 1), ONE], [ONE, (65535, 4465, 1), ONE]]);
        let halves = [0, 1 << 23].map(|first| [(first, 1 << 23, 256), ONE, ONE]);
        assert_eq!(cut([1 << 32, 1, 1], [256, 1, 1]), halves);
    }

    #[test]
    fn groups_look_one_full_gpu_ahead_along_a_long_dimension() {
        let gpu = Occupancy { multiprocessors: 100, threads: 2048, blocks: 32 };
        let ahead = |columns, rows, slices| {
            lookahead([(columns, 16), (rows, 16), (slices, 1)].map(|(count, size)| Span { first: 0, count, size }), gpu)
        };
        assert_eq!(ahead(10_000, 1, 1), [800, 0, 0]);
        assert_eq!(ahead(300, 300, 1), [0, 3, 0]);
        assert_eq!(ahead(10, 20, 100), [0, 0, 4]);
        assert_eq!(ahead(1000, 1, 1), [0; 3]);
    }
}
