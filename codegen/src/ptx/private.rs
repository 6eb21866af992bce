//! Private arrays: small ones are helped into registers, and huge ones go to an arena in global memory.

use rustc_hash::FxHashSet;

use super::{entry::Entry, primitives};
use crate::analysis::Cfg;
use crate::ir::{Function, Opcode, Value};
use crate::passes::{Place, binding, variable_size};
use cruller_core::abi::BLOCK_ALIGNMENT;
use cruller_core::program::Derived;

/// An array up to this size may live in registers.
const MOST_IN_REGISTERS: u64 = 512;
/// Bounds the code that unrolling one nest of loops makes, in instructions before it is simplified.
const MOST_UNROLLED: u64 = 8192;
/// CUDA sets a kernel's stack aside for every thread that the GPU can hold, which is over 200,000 on a large one.
const MOST_ON_STACK: u64 = 64 << 10;

/// Has LLVM unroll the loops whose counters index a small array, which it would otherwise leave in memory.
pub fn unroll_indexing_loops(function: Function) {
    let (module, cfg) = (function.module(), Cfg::new(function));
    let (mut counters, mut stuck) = (Vec::new(), FxHashSet::default());
    for address in cfg.instructions().filter_map(Value::address) {
        let Place { base, terms, .. } = Place::of(module, address);
        if base.is(Opcode::LLVMAlloca) && variable_size(module, base).is_some_and(|size| size <= MOST_IN_REGISTERS) {
            let mut own = Vec::new();
            if !terms.iter().all(|&(index, _)| follows_from_counters(index, &mut own, &mut 32)) {
                stuck.insert(base);
            }
            counters.extend(own.into_iter().map(|counter| (base, counter)));
        }
    }
    let counters = counters.into_iter().filter(|(array, _)| !stuck.contains(array));
    let headers = FxHashSet::from_iter(counters.map(|(_, counter)| cfg.number(counter.block())));
    let trips = |header: usize| cfg.blocks[header].phis().find_map(trip_count).unwrap_or(1);
    // The size of each of those loops, once it and the loops inside it are unrolled.
    let mut sizes = vec![0u64; cfg.blocks.len()];
    for (number, block) in cfg.blocks.iter().enumerate().filter(|_| !headers.is_empty()) {
        let mut size = block.instructions().count() as u64;
        for header in cfg.loops.around(number) {
            size = size.saturating_mul(trips(header));
            sizes[header] = sizes[header].saturating_add(size);
        }
    }
    for header in headers.into_iter().filter(|&header| sizes[header] <= MOST_UNROLLED) {
        let latches = cfg.graph.predecessors[header].iter().filter(|&&source| source >= header);
        // A program's own pragma stands.
        for latch in latches.map(|&latch| cfg.blocks[latch]).filter(|latch| latch.unroll_hints().next().is_none()) {
            latch.set_unroll_hint("full", None);
        }
    }
}

/// About how often the loop repeats, if this phi counts from one constant to another.
fn trip_count(counter: Value) -> Option<u64> {
    let start = counter.operands().find_map(Value::as_int)?;
    let next = counter.operands().find(|next| next.is(Opcode::LLVMAdd) && next.operand(0) == counter)?;
    let mut tests = counter.users().chain(next.users()).filter(|user| user.is(Opcode::LLVMICmp));
    let ends_loop = |test: &Value| *test == next.block().terminator().condition().unwrap_or(next);
    let end = tests.find(ends_loop)?.operand(1).as_int()?;
    Some(end.abs_diff(start).checked_div(next.operand(1).as_int()?.unsigned_abs())? + 1)
}

/// Whether `index` is arithmetic on such counters, which are added to `found`. It looks at no more than `budget` values.
fn follows_from_counters(index: Value, found: &mut Vec<Value>, budget: &mut u32) -> bool {
    let Some(left) = budget.checked_sub(1) else { return false };
    *budget = left;
    if index.is_phi() {
        found.push(index);
        return trip_count(index).is_some();
    }
    let is_arithmetic = index.is_binary() || index.is_cast() || index.is(Opcode::LLVMFreeze);
    index.is_constant()
        || is_arithmetic && index.operands().all(|operand| follows_from_counters(operand, found, budget))
}

fn variables(function: Function) -> impl Iterator<Item = (Value, u64)> {
    let variables = function.instructions().filter(|variable| variable.is(Opcode::LLVMAlloca));
    variables.filter_map(move |variable| Some((variable, variable_size(function.module(), variable)?)))
}

pub fn needs_arena(function: Function) -> bool {
    variables(function).map(|(_, size)| size).fold(0, u64::saturating_add) > MOST_ON_STACK
}

/// One work-item's part of the arena.
#[derive(Clone, Copy)]
pub struct Arena {
    pub start: Value,
    pub size: u64,
}

/// Moves the private variables to the arena if they are too many for the stack. Such a grid is one row of blocks.
pub fn move_to_arena(entry: &mut Entry) {
    if !needs_arena(entry.function) {
        return;
    }
    let builder = binding::at_entry(entry.function);
    let Some(whole) = entry.read_derived(&builder, Derived::Arena) else { return };
    let padded = |(variable, size): (Value, u64)| {
        let slack = u64::from(variable.alignment()).saturating_sub(BLOCK_ALIGNMENT as u64);
        (variable, size.saturating_add(slack).div_ceil(BLOCK_ALIGNMENT as u64).saturating_mul(BLOCK_ALIGNMENT as u64))
    };
    let variables = Vec::from_iter(variables(entry.function).map(padded));
    let size = variables.iter().map(|&(_, size)| size).fold(0, u64::saturating_add);
    let thread = builder.resize(primitives::thread_in_row(&builder), whole.ty(), false);
    let own = builder.add(whole, builder.mul(thread, builder.context.i64(size as i64)));
    let (start, mut offset) = (builder.reinterpret(own, builder.context.pointer(0)), 0u64);
    for &(variable, size) in &variables {
        let place = builder.offset_by(start, offset as i64);
        variable.replace_uses_with(binding::align_beyond_block(&builder, place, variable.alignment().into()));
        offset = offset.saturating_add(size);
    }
    variables.into_iter().for_each(|(variable, _)| variable.erase());
    entry.arena = Some(Arena { start, size });
}
