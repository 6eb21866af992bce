//! Unrolls loops whose counters index small arrays, so that the elements need no memory.

use rustc_hash::FxHashSet;

use crate::analysis::Cfg;
use crate::ir::{Function, Opcode, Value, space};
use crate::passes::{Place, variable_size};
use crate::{Result, passes};

/// An array up to this size may live in registers.
const MOST_IN_REGISTERS: u64 = 512;
/// Bounds the code that unrolling one nest of loops makes, in instructions before it is simplified.
const MOST_UNROLLED: u64 = 8192;
const MOST_UNROLLED_FOR_TABLES: u64 = 1536;

/// LLVM would leave these in memory.
pub fn free_private_arrays(function: Function) {
    let is_small = |array| variable_size(function.module(), array).is_some_and(|size| size <= MOST_IN_REGISTERS);
    mark_indexing_loops(function, |array| array.is(Opcode::LLVMAlloca) && is_small(array), MOST_UNROLLED);
}

/// The entries of a program's tables become constants, which is possible only until the tables get their addresses.
pub fn fold_tables(function: Function) -> Result<()> {
    let is_table = |array: Value| array.is_variable() && array.ty().address_space() == space::CONSTANT;
    if !mark_indexing_loops(function, is_table, MOST_UNROLLED_FOR_TABLES) {
        return Ok(());
    }
    passes::run_on(function, "loop(loop-unroll-full),instsimplify,simplifycfg", None)
}

/// Asks LLVM to unroll the loops whose counters index the wanted arrays, and returns whether there are any.
fn mark_indexing_loops(function: Function, is_wanted: impl Fn(Value) -> bool, most_unrolled: u64) -> bool {
    let (module, cfg) = (function.module(), Cfg::new(function));
    let (mut counters, mut stuck) = (Vec::new(), FxHashSet::default());
    for address in cfg.instructions().filter_map(Value::address) {
        let Place { base, terms, .. } = Place::of(module, address);
        if is_wanted(base) {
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
    for &header in headers.iter().filter(|&&header| sizes[header] <= most_unrolled) {
        let latches = cfg.graph.predecessors[header].iter().filter(|&&source| source >= header);
        // A program's own pragma stands.
        for latch in latches.map(|&latch| cfg.blocks[latch]).filter(|latch| latch.unroll_hints().next().is_none()) {
            latch.set_unroll_hint("full", None);
        }
    }
    !headers.is_empty()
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
