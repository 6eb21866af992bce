//! Which of a kernel's arguments say how long its loops run.

use crate::analysis::Cfg;
use crate::cpu::input::is_pure;
use crate::ir::{Function, Value};
use rustc_hash::FxHashSet;

/// A bit for each such argument among the first 64.
pub fn loop_counts(kernel: Function) -> u64 {
    let cfg = Cfg::new(kernel);
    let leaves_loop = |&block: &usize| {
        cfg.graph.successors[block].iter().any(|&next| cfg.loops.left_by(block, next).next().is_some())
    };
    let exits =
        (0..cfg.blocks.len()).filter(leaves_loop).filter_map(|block| cfg.blocks[block].terminator().condition());
    let (mut pending, mut found) = (Vec::from_iter(exits), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if value.ty().scalar().is_int() && found.insert(value) && (is_pure(value) || value.is_phi()) {
            pending.extend(value.operands());
        }
    }
    let bit = |(index, parameter): (usize, Value)| u64::from(found.contains(&parameter)) << index;
    kernel.parameters().take(u64::BITS as usize).enumerate().map(bit).sum()
}
