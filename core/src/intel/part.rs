//! Parts of a launch, so that a long one can be spread over batches.

use core::ops::Range;

use crate::launch::Span;

/// What must happen between a batch's earlier work and a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Nothing: they run side by side.
    Nothing,
    /// The earlier work ends. The part then sees its results, except through the sampler.
    End,
    /// The earlier work ends, and the sampler sees its results too.
    Flush,
}

/// A box of a launch's work-groups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Their ids along each dimension.
    pub groups: [Range<u32>; 3],
    /// What it waits for.
    pub wait: Wait,
    /// Where its [`GroupMemory`](super::payload::SurfaceSource::GroupMemory) starts in the launch's private memory. A
    /// part that has any is a single group.
    pub private_offset: u64,
}

impl Part {
    /// All of any launch.
    pub const WHOLE: Self = Self { groups: [const { 0..u32::MAX }; 3], wait: Wait::Flush, private_offset: 0 };

    /// The largest box of at most `most` groups, and at least one, that follow each other from number `first` on.
    /// Groups are numbered with dimension 0 fastest, and there are `counts` along each dimension.
    pub fn starting_at(counts: [u64; 3], first: u64, most: u64) -> Self {
        let (mut rest, mut room) = (first, most.max(1));
        let groups = counts.map(|count| {
            let count = count.clamp(1, u32::MAX.into());
            let start = rest % count;
            let length = room.min(count - start);
            (rest, room) = (rest / count, if length == count { room / count } else { 1 });
            start as u32..(start + length) as u32
        });
        Self { groups, wait: Wait::End, private_offset: 0 }
    }

    /// How many groups it has.
    pub fn group_count(&self) -> u64 {
        self.groups.iter().fold(1, |count: u64, ids| count.saturating_mul(ids.len() as u64))
    }

    /// What it has of another box, unless that is nothing.
    pub(super) fn cut(&self, mut spans: [Span; 3]) -> Option<[Span; 3]> {
        for (span, ids) in spans.iter_mut().zip(&self.groups) {
            let end = (span.first + u64::from(span.count)).min(ids.end.into());
            span.first = span.first.max(ids.start.into());
            span.count = end.checked_sub(span.first).filter(|&count| count > 0)? as u32;
        }
        Some(spans)
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn parts_of_any_size_hold_each_group_once_and_in_order() {
        for most in 0..=70 {
            let mut numbers = Vec::new();
            while numbers.len() < 60 {
                let part = Part::starting_at([5, 4, 3], numbers.len() as u64, most);
                assert!(part.group_count() <= most.max(1) && (most < 60 || part.group_count() == 60));
                let [xs, ys, zs] = part.groups;
                for row in zs.flat_map(|z| ys.clone().map(move |y| 4 * z + y)) {
                    numbers.extend(xs.clone().map(|x| 5 * row + x));
                }
            }
            assert_eq!(numbers, Vec::from_iter(0..60));
        }
    }
}
