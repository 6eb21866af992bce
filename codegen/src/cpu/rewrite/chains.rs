//! Regroups long sums and other associative integer chains, as hashes and random number generators have them.
//!
//! Terms that all lanes share are combined first, as scalars; then those that a loop does not change, outside it; then
//! the rest in the order in which they are ready, so that the last to arrive waits for one operation only.

use crate::analysis::{Cfg, Shape, Shapes};
use crate::cpu::analyse::effort::delay;
use crate::cpu::costs::Costs;
use crate::ir::{Builder, Opcode, Value};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// A longer chain would keep too many terms in registers until its end.
const MOST_TERMS: usize = 8;

/// How late a value is at hand.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    loop_depth: usize,
    differs_between_lanes: bool,
    cycle: u32,
}

pub fn regroup(cfg: &Cfg, shapes: &Shapes, costs: &Costs) {
    let mut ranks: FxHashMap<Value, Rank> = FxHashMap::default();

    for (number, block) in cfg.blocks.iter().enumerate() {
        let loop_depth = cfg.loops.around(number).count();
        for instruction in block.instructions().collect::<Vec<_>>() {
            let operands = instruction.operands().filter_map(|operand| ranks.get(&operand));
            let start = operands.filter(|rank| rank.loop_depth == loop_depth).map(|rank| rank.cycle).max().unwrap_or(0);
            let differs_between_lanes = !shapes.of(instruction).is_uniform();
            ranks.insert(
                instruction,
                Rank { loop_depth, differs_between_lanes, cycle: start + delay(instruction, costs) as u32 },
            );
            if is_link(instruction, shapes) && !is_inner_link(instruction, shapes) && !is_index(instruction) {
                regroup_chain(instruction, shapes, &mut ranks);
            }
        }
    }
}

/// Strided sums are left alone: their flags say that they do not overflow, and regrouping would lose those.
fn is_link(value: Value, shapes: &Shapes) -> bool {
    matches!(value.opcode(), Some(Opcode::LLVMAdd | Opcode::LLVMXor))
        && value.ty().scalar_bits() >= 8
        && shapes.of(value) == Shape::Varying
}

/// Whether nothing but the next operation of its chain needs this value.
fn is_inner_link(value: Value, shapes: &Shapes) -> bool {
    let mut users = value.users();
    let is_next = |user: Value| user.opcode() == value.opcode() && user.block() == value.block();
    is_link(value, shapes) && users.next().is_some_and(is_next) && users.next().is_none()
}

/// An index keeps its constant term last, where it becomes part of the address.
fn is_index(value: Value) -> bool {
    let is_address = |user: Value| user.is(Opcode::LLVMGetElementPtr);
    value.users().any(|user| is_address(user) || (user.is_cast() && user.users().any(is_address)))
}

fn regroup_chain(last: Value, shapes: &Shapes, ranks: &mut FxHashMap<Value, Rank>) {
    let (mut links, mut terms, mut next) = (vec![last], Vec::new(), 0);
    while let Some(link) = links.get(next).copied() {
        next += 1;
        for operand in link.operands() {
            if is_inner_link(operand, shapes) {
                links.push(operand);
            } else {
                terms.push((ranks.get(&operand).copied().unwrap_or_default(), operand));
            }
        }
    }

    let Some(opcode) = last.opcode().filter(|_| (3..=MOST_TERMS).contains(&terms.len())) else { return };
    let builder = Builder::before(last);
    loop {
        terms.sort_by_key(|&(rank, _)| Reverse(rank));
        let [(_, first), (later, second)] = [1, 2].map(|from_end| terms[terms.len() - from_end]);
        terms.truncate(terms.len() - 2);
        let combined = builder.binary(opcode, second, first);
        let rank = Rank { cycle: later.cycle + 1, ..later };
        if terms.is_empty() {
            last.replace_uses_with(combined);
            ranks.insert(combined, rank);
            return;
        }
        terms.push((rank, combined));
    }
}
