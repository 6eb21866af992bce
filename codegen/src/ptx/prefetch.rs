//! Has each work-group fetch into the L2 cache what a later one will read.
//!
//! A work-item that loads a few words and ends keeps too few bytes in flight to cover the latency of a large GPU's
//! memory. Where an address follows from the ids and the arguments alone, the same code gives the address of the group
//! [`Grid::lookahead`] further on. A prefetch never faults, so it does not matter if that group would not have read it.

use std::mem::offset_of;

use super::entry::{Entry, base_of};
use crate::analysis::Cfg;
use crate::ir::{Block, Builder, Opcode, Value, space};
use crate::primitive::is_pure;
use cruller_core::abi::Grid;
use rustc_hash::FxHashMap;

/// Limits to the work that is added. Further loads from a buffer tend to be of neighbours, which others fetch.
const MOST_PREFETCHES: usize = 6;
const MOST_PER_BUFFER: usize = 2;
const MOST_STEPS: usize = 32;

const GROUP_IDS: [&str; 2] = ["llvm.nvvm.read.ptx.sreg.ctaid.x", "llvm.nvvm.read.ptx.sreg.ctaid.y"];

pub fn insert(entry: &Entry) {
    let mut buffers = Vec::new();
    for block in entry.function.blocks().collect::<Vec<_>>() {
        let mut steps =
            Steps { parameter: entry.function.parameter(0), varies: FxHashMap::default(), order: Vec::new() };
        let mut loads = Vec::new();
        for load in block.instructions().filter(|&load| is_global_load(load)) {
            let buffer = base_of(load.operand(0));
            let has_room = buffers.len() < MOST_PREFETCHES
                && buffers.iter().filter(|&&other| other == buffer).count() < MOST_PER_BUFFER;
            if has_room && steps.follow(load.operand(0), MOST_STEPS) == Some(true) && !is_in_loop(block) {
                buffers.push(buffer);
                loads.push(load);
            }
        }
        if let Some(rest) = loads.last().and_then(|load| load.next()) {
            emit(entry, rest, &steps.order, &loads);
        }
    }
}

fn is_global_load(load: Value) -> bool {
    load.is(Opcode::LLVMLoad) && load.is_plain_access() && load.operand(0).ty().address_space() == space::GLOBAL
}

fn is_in_loop(block: Block) -> bool {
    Cfg::order_from(block, |_| true).into_iter().flat_map(Block::successors).any(|target| target == block)
}

fn group_axis(value: Value) -> Option<usize> {
    let name = value.callee()?.name();
    GROUP_IDS.iter().position(|&id| id == name)
}

/// The instructions that lead from the group's id to addresses.
struct Steps {
    parameter: Value,
    varies: FxHashMap<Value, Option<bool>>,
    /// Those that vary, operands first.
    order: Vec<Value>,
}

impl Steps {
    /// Whether `value` varies with the group; none if it depends on memory or on control flow.
    fn follow(&mut self, value: Value, depth: usize) -> Option<bool> {
        if !value.is_instruction() || (value.is(Opcode::LLVMLoad) && base_of(value.operand(0)) == self.parameter) {
            return Some(false);
        }
        if let Some(&known) = self.varies.get(&value) {
            return known;
        }
        let is_affordable = is_pure(value) && !value.is_division() && self.order.len() < MOST_STEPS;
        let varies = depth.checked_sub(1).filter(|_| is_affordable).and_then(|depth| {
            let is_id = group_axis(value).is_some();
            value.operands().try_fold(is_id, |varies, operand| Some(self.follow(operand, depth)? | varies))
        });
        self.order.extend((varies == Some(true)).then_some(value));
        self.varies.insert(value, varies);
        varies
    }
}

/// Adds the prefetches for `loads` before `rest`, for launches that ask for them.
fn emit(entry: &Entry, rest: Value, steps: &[Value], loads: &[Value]) {
    let tail = rest.block();
    let head = tail.split_off_head(rest);
    head.terminator().erase();
    let builder = Builder::at_end(head);
    let distance = |axis| {
        entry.read_grid(&builder, offset_of!(Grid, lookahead) + axis * size_of::<u32>(), builder.context.int(32))
    };
    let distances = [0, 1].map(distance);
    builder.when(builder.is_nonzero(builder.or(distances[0], distances[1])), || {
        let mut ahead = FxHashMap::default();
        for load in loads {
            let address = copy(&builder, load.operand(0), steps, distances, &mut ahead);
            // LLVM has an intrinsic, but only from sm_90 on.
            builder.assembly("prefetch.global.L2 [$0];", "l", &[address]);
        }
    });
    builder.jump(tail);
}

/// What `value` is in the group that is `distances` ahead.
fn copy(
    builder: &Builder,
    value: Value,
    steps: &[Value],
    distances: [Value; 2],
    ahead: &mut FxHashMap<Value, Value>,
) -> Value {
    if !steps.contains(&value) {
        return value;
    }
    if let Some(&known) = ahead.get(&value) {
        return known;
    }
    let moved = group_axis(value).map(|axis| builder.add(value, distances[axis])).unwrap_or_else(|| {
        let duplicate = value.duplicate();
        for (index, operand) in (0..).zip(value.operands()) {
            duplicate.set_operand(index, copy(builder, operand, steps, distances, ahead));
        }
        builder.insert(duplicate)
    });
    ahead.insert(value, moved);
    moved
}
