//! Finds loops in which a work-item may wait for another.

use super::input::{Input, is_pure};
use crate::analysis::{Node, Rules, Shape, Shapes, Structure};
use crate::ir::{AtomicOp, Opcode, Value};
use rustc_hash::FxHashSet;

/// Whether a loop may be a spin lock. In lanes, the work-item that holds the lock would wait for those that want it.
pub fn waits_on_memory(structure: &Structure) -> bool {
    let can_poll = |instruction: Value| match instruction.opcode() {
        Some(Opcode::LLVMAtomicCmpXchg) => true,
        Some(Opcode::LLVMAtomicRMW) => {
            // Counting hands out work; any other update can take a lock.
            let counts = [AtomicOp::LLVMAtomicRMWBinOpAdd, AtomicOp::LLVMAtomicRMWBinOpSub];
            !counts.contains(&instruction.atomic_op()) || instruction.operand(1).is_zero()
        }
        Some(Opcode::LLVMLoad) => !instruction.is_plain_access(),
        _ => false,
    };
    let cfg = &structure.cfg;
    let in_loops = (0..cfg.blocks.len()).filter(|&block| cfg.loops.innermost[block].is_some());
    let polls: FxHashSet<Value> = in_loops
        .flat_map(|block| cfg.blocks[block].instructions())
        .filter(|&instruction| can_poll(instruction))
        .collect();
    if polls.is_empty() {
        return false;
    }
    // With all else held uniform, only a poll can make a loop diverge.
    let seed = |value: Value| {
        let is_foreign = !value.is_phi() && !is_pure(value) || Input::of(value).is_some();
        is_foreign.then(|| if polls.contains(&value) { Shape::Varying } else { Shape::UNIFORM })
    };
    let shapes = Shapes::new(structure, &Rules::certain(&seed));
    structure.nodes().any(|node: Node| node.is_loop() && shapes.diverges(node))
}
