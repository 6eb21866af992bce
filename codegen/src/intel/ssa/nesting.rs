//! Loops and dominators. With blocks in layout order a loop is a range, and one pass finds both.

use crate::analysis::common_ancestor;
use std::ops::RangeInclusive;

pub struct Nesting {
    pub predecessors: Vec<Vec<usize>>,
    dominators: Vec<usize>,
    /// For each block, the loops around it from header to latch, outermost first.
    loops: Vec<Vec<RangeInclusive<usize>>>,
}

impl Nesting {
    /// `successors` has an entry for each block.
    pub fn new<'a>(successors: impl ExactSizeIterator<Item = &'a [usize]>) -> Self {
        let count = successors.len();
        let mut predecessors = vec![Vec::new(); count];
        for (block, targets) in successors.enumerate() {
            targets.iter().for_each(|&target| predecessors[target].push(block));
        }
        let mut nesting = Self { predecessors, dominators: vec![0; count], loops: vec![Vec::new(); count] };
        for block in 0..count {
            let forward = nesting.predecessors[block].iter().copied().filter(|&from| from < block);
            nesting.dominators[block] =
                forward.reduce(|first, second| nesting.common_dominator(first, second)).unwrap_or(0);
            if let Some(&latch) = nesting.predecessors[block].last().filter(|&&from| from >= block) {
                nesting.loops[block..=latch].iter_mut().for_each(|around| around.push(block..=latch));
            }
        }
        nesting
    }

    pub fn of(function: &super::Function) -> Self {
        Self::new(function.blocks.iter().map(|block| &block.successors[..]))
    }

    fn common_dominator(&self, first: usize, second: usize) -> usize {
        common_ancestor(first, second, |block| self.dominators[block])
    }

    /// Whether a value that is defined in one block may be used in another.
    pub fn reaches(&self, definition: usize, user: usize) -> bool {
        self.loop_left(definition, user).is_none() && self.common_dominator(definition, user) == definition
    }

    pub fn loops_around(&self, block: usize) -> &[RangeInclusive<usize>] {
        &self.loops[block]
    }

    /// The outermost loop that holds `from` but not `to`.
    pub fn loop_left(&self, from: usize, to: usize) -> Option<&RangeInclusive<usize>> {
        self.loops[from].iter().find(|around| !around.contains(&to))
    }

    /// The block that a loop is entered from.
    pub fn preheader(&self, header: usize) -> usize {
        self.dominators[header]
    }
}
