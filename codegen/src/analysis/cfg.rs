//! A function's blocks as a numbered graph.

use super::{Graph, Loops};
use crate::ir::{Block, Function, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The reachable blocks of a function, in reverse post-order.
pub struct Cfg {
    pub blocks: Vec<Block>,
    pub graph: Graph,
    pub loops: Loops,
    numbers: FxHashMap<Block, usize>,
}

impl Cfg {
    pub fn new(function: Function) -> Cfg {
        let blocks = Cfg::order_from(function.entry(), |_| true);
        let numbers: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let graph =
            Graph::new(blocks.iter().map(|block| block.successors().map(|to| numbers[&to]).collect()).collect());
        Cfg { blocks, loops: Loops::new(&graph), graph, numbers }
    }

    /// `start` and all that it reaches through blocks that `enter` admits, in reverse post-order.
    pub fn order_from(start: Block, enter: impl Fn(Block) -> bool) -> Vec<Block> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([start]));
        let mut path = vec![(start, start.successors().collect::<Vec<_>>())];
        while let Some((block, targets)) = path.last_mut() {
            match targets.pop() {
                Some(target) if enter(target) && seen.insert(target) => {
                    path.push((target, target.successors().collect()))
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    pub fn number(&self, block: Block) -> usize {
        self.numbers[&block]
    }

    /// `None` for a block that cannot be reached.
    pub fn find(&self, block: Block) -> Option<usize> {
        self.numbers.get(&block).copied()
    }

    /// Whether it has a loop, reducible or not.
    pub fn has_cycle(&self) -> bool {
        (0..self.blocks.len()).any(|block| self.graph.predecessors[block].iter().any(|&source| source >= block))
    }

    pub fn instructions_in_loops(&self) -> impl Iterator<Item = Value> {
        let in_loops = self.blocks.iter().zip(&self.loops.innermost).filter(|(_, around)| around.is_some());
        in_loops.flat_map(|(block, _)| block.instructions())
    }

    /// Every instruction, each after those that it uses, but for the inputs of phis.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }
}
