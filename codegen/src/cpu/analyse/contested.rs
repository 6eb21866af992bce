//! Loads that give the work-items of a group different values, although all read one address.
//!
//! `id == 0 ? count : 0` is no race if only work-item 0 writes `count`. But the optimiser lets all work-items load it, and
//! those that run after the write see another value. Such a value cannot be kept once for the group.

use crate::analysis::{Cfg, Shapes};
use crate::cpu::input::is_pure;
use crate::ir::{Block, Opcode, Value, space};
use rustc_hash::FxHashSet;

/// The loads from memory that may be written between the same two barriers, less those whose value every work-item uses:
/// for them, a write would be a race.
pub fn loads(cfg: &Cfg, barriers: &FxHashSet<Block>, group: &Shapes, convergent: &[bool]) -> FxHashSet<Value> {
    let space_of = |access: Value| {
        let own = access.address()?.ty().address_space();
        (own != space::PRIVATE && own != space::CONSTANT).then_some(own)
    };
    let used_by_all = used_by_all(cfg, group, convergent);
    let mut contested = FxHashSet::default();
    for &start in barriers.iter().chain(&cfg.blocks[..1]) {
        let blocks = Cfg::order_from(start, |block| !barriers.contains(&block));
        let accesses = blocks.into_iter().flat_map(Block::instructions).filter(|&access| space_of(access).is_some());
        let (loads, writes): (Vec<Value>, Vec<Value>) = accesses.partition(|access| access.is(Opcode::LLVMLoad));
        let written: FxHashSet<u32> = writes.into_iter().filter_map(space_of).collect();
        let is_written =
            |read: u32| written.iter().any(|&other| other == read || other == space::GENERIC || read == space::GENERIC);
        contested.extend(
            loads.into_iter().filter(|&load| space_of(load).is_some_and(is_written) && !used_by_all.contains(&load)),
        );
    }
    contested
}

/// The values on which a branch or an access of all work-items depends, with no choice between that could drop them.
fn used_by_all(cfg: &Cfg, group: &Shapes, convergent: &[bool]) -> FxHashSet<Value> {
    let blocks = cfg.blocks.iter().zip(convergent).filter(|&(_, &is_convergent)| is_convergent);
    let effects = blocks.flat_map(|(block, _)| block.instructions()).filter(|&user| !is_pure(user) && !user.is_phi());
    let mut pending: Vec<Value> = effects.flat_map(Value::operands).collect();
    let mut used = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !used.insert(value) {
            continue;
        }
        let may_drop_operands = match value.opcode() {
            Some(Opcode::LLVMSelect) => !group.of(value.operand(0)).is_uniform(),
            Some(Opcode::LLVMAnd | Opcode::LLVMOr) => !group.of(value).is_uniform(),
            Some(Opcode::LLVMPHI) => !group.of(value).is_uniform() && !cfg.loops.is_header(cfg.number(value.block())),
            _ => !is_pure(value),
        };
        if !may_drop_operands {
            pending.extend(value.operands());
        }
    }
    used
}
