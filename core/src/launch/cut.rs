//! Cutting a launch at its ragged edges, into parts whose work-groups all have one size.

use core::ops::Range;

use crate::abi::{GroupRun, Launch};

/// The most work-items along dimension 0 of one [`GroupRun`].
const MAX_ROW: u64 = (1 << 30) - 1;

/// Neighbouring work-groups of one size along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The id of the first.
    pub first: u64,
    /// How many there are.
    pub count: u32,
    /// The local size of each.
    pub size: u32,
}

/// One dimension of a launch.
#[derive(Clone, Copy)]
struct Axis {
    items: u64,
    size: u64,
}

impl Axis {
    #[inline]
    fn of(launch: &Launch, axis: usize) -> Self {
        Self { items: launch.global_size[axis], size: launch.enqueued_local_size[axis].max(1).into() }
    }

    /// The local size of a group, which is smaller at a ragged edge.
    #[inline]
    fn size_at(self, group: u64) -> u32 {
        self.items.saturating_sub(group.saturating_mul(self.size)).min(self.size) as u32
    }

    fn spans(self, most: u32) -> impl Iterator<Item = Span> {
        let (full, most) = (self.items / self.size, most.max(1));
        let span =
            move |first| Span { first, count: (full - first).clamp(1, most.into()) as u32, size: self.size_at(first) };
        (0..full).step_by(most as usize).chain((self.size_at(full) > 0).then_some(full)).map(span)
    }
}

/// Boxes of at `most` so many groups along each dimension, which together hold each group once. This is how a GPU takes
/// a launch. An ordinary one is a single box.
pub fn boxes(launch: &Launch, most: [u32; 3]) -> impl Iterator<Item = [Span; 3]> {
    let spans = move |axis| Axis::of(launch, axis).spans(most[axis]);
    spans(2).flat_map(move |z| spans(1).flat_map(move |y| spans(0).map(move |x| [x, y, z])))
}

/// The runs that make up `groups`, which are numbered with dimension 0 fastest. This is how a CPU takes a launch.
#[inline]
pub fn runs(launch: &Launch, mut groups: Range<u64>) -> impl Iterator<Item = GroupRun> {
    let ([columns, rows, _], axes) =
        (launch.group_count.map(|count| count.max(1)), [0, 1, 2].map(|axis| Axis::of(launch, axis)));
    let (full_columns, longest) = (columns.min(axes[0].items / axes[0].size), MAX_ROW / axes[0].size);
    let row = groups.start / columns;
    let mut next = [groups.start % columns, row % rows, row / rows];
    core::iter::from_fn(move || {
        let first = (!groups.is_empty()).then_some(next)?;
        let count = full_columns.saturating_sub(first[0]).min(groups.end - groups.start).min(longest).max(1);
        groups.start += count;
        next = match first {
            [x, y, z] if x + count < columns => [x + count, y, z],
            [_, y, z] if y + 1 < rows => [0, y + 1, z],
            [_, _, z] => [0, 0, z + 1],
        };
        Some(GroupRun { first, count: count as u32, local_size: [0, 1, 2].map(|axis| axes[axis].size_at(first[axis])) })
    })
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn runs_cover_a_non_uniform_range_once_wherever_it_is_cut() {
        let launch = Launch {
            global_size: [10, 5, 3],
            group_count: [3, 3, 2],
            enqueued_local_size: [4, 2, 2],
            ..Launch::default()
        };
        let mut expected = Vec::new();
        for (z, depth) in [(0, 2), (1, 1)] {
            for (y, height) in [(0, 2), (1, 2), (2, 1)] {
                expected.extend([(0, 4), (1, 4), (2, 2)].map(|(x, width)| ([x, y, z], [width, height, depth])));
            }
        }
        for cut in 0..=18 {
            let groups = runs(&launch, 0..cut).chain(runs(&launch, cut..18)).flat_map(|run| {
                let [x, y, z] = run.first;
                (0..run.count.into()).map(move |index: u64| ([x + index, y, z], run.local_size))
            });
            assert_eq!(groups.collect::<Vec<_>>(), expected);
        }
    }
}
