//! Unrolling pays more on a GPU than LLVM assumes: neighbouring accesses become one message, and a private array
//! whose indices become constants leaves scratch memory.

use crate::Result;
use crate::analysis::Cfg;
use crate::ir::{self, IntPredicate, Opcode, Value};
use crate::passes::{self, Place, variable_size};
use crate::primitive::{self, Primitive, Uniformity};
use rustc_hash::FxHashSet;

const UNROLL: &str = "loop-unroll<O3;no-partial;no-runtime;no-peeling>,sroa,scalarizer,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,simplifycfg,instcombine<no-verify-fixpoint>";

/// The bytes of the largest private array that is worth a quarter to all of the registers, as the width has it.
const LARGEST_ARRAY: u64 = 256;
/// The instructions that a kernel may gain to have its arrays in registers.
const GROWTH: u64 = 8192;
/// The turns of a short loop that run at once. A message can carry as many dwords for a lane.
const TURNS_AT_ONCE: i64 = 4;
const SHORT_LOOP: usize = 40;

/// A loop that ends when a counter with a constant step reaches a bound.
struct Counted {
    header: usize,
    latch: ir::Block,
    counter: Value,
    start: Value,
    step: i64,
    bound: Value,
}

impl Counted {
    /// The loops of this kind that the program has no wishes for.
    fn all(cfg: &Cfg) -> Vec<Counted> {
        let headers = (0..cfg.blocks.len()).filter(|&block| cfg.loops.is_header(block));
        let counters = headers.flat_map(|header| cfg.blocks[header].phis().map(move |phi| (header, phi)));
        counters.filter_map(|(header, counter)| Counted::by(counter, header, cfg)).collect()
    }

    fn by(counter: Value, header: usize, cfg: &Cfg) -> Option<Counted> {
        let is_inside = |block: ir::Block| cfg.find(block).is_some_and(|block| cfg.loops.contains(header, block));
        let (inside, outside): (Vec<_>, Vec<_>) = counter.incoming().partition(|&(_, from)| is_inside(from));
        let (&[(next, latch)], &[(start, _)]) = (&inside[..], &outside[..]) else { return None };
        let test = latch.terminator().condition().filter(|test| test.is(Opcode::LLVMICmp))?;
        let is_counter = |value| value == counter || value == next;
        let side = (0..2).find(|&side| is_counter(without_cast(test.operand(side))))?;
        let is_counted =
            next.is(Opcode::LLVMAdd) && next.operand(0) == counter && latch.unroll_hints().next().is_none();
        let step = is_counted.then(|| next.operand(1).as_int())??;
        Some(Counted { header, latch, counter, start, step, bound: test.operand(1 - side) })
    }

    /// To within one.
    fn turns(&self) -> Option<u64> {
        self.bound.as_int()?.abs_diff(self.start.as_int()?).checked_div(self.step.unsigned_abs())?.checked_add(1)
    }

    fn instructions<'a>(&self, cfg: &'a Cfg) -> impl Iterator<Item = Value> + use<'a> {
        let header = self.header;
        let blocks = (header..cfg.blocks.len()).filter(move |&block| cfg.loops.contains(header, block));
        blocks.flat_map(|block| cfg.blocks[block].instructions())
    }
}

fn without_cast(value: Value) -> Value {
    if value.is_cast() { value.operand(0) } else { value }
}

fn run_unroller(kernel: ir::Function) -> Result<()> {
    passes::run_on(kernel, UNROLL, None)?;
    // Unrolling by a count leaves assumptions about the iterations that remain.
    passes::remove_hints(kernel);
    Ok(())
}

/// Unrolls whole loops: small ones, and from the inside out those that index a small private array.
pub fn unroll(kernel: ir::Function) -> Result<()> {
    let (mut room, mut is_wanted) = (GROWTH, Cfg::new(kernel).loops.innermost.iter().any(Option::is_some));
    while is_wanted {
        run_unroller(kernel)?;
        let (cfg, indices) = (Cfg::new(kernel), private_indices(kernel));
        let mut chosen: Vec<usize> = Vec::new();
        for candidate in Counted::all(&cfg).into_iter().rev().filter(|it| indices.contains(&it.counter)) {
            let size = candidate.turns().map(|turns| turns.saturating_mul(candidate.instructions(&cfg).count() as u64));
            let holds_chosen = chosen.iter().any(|&inner| cfg.loops.contains(candidate.header, inner));
            if let Some(rest) = size.and_then(|size| room.checked_sub(size)).filter(|_| !holds_chosen) {
                candidate.latch.set_unroll_hint("full", None);
                chosen.push(candidate.header);
                room = rest;
            }
        }
        is_wanted = !chosen.is_empty();
    }
    Ok(())
}

/// What the indices of small private arrays, and of vectors, are computed from.
fn private_indices(kernel: ir::Function) -> FxHashSet<Value> {
    let places = kernel.instructions().filter_map(Value::address).map(|address| Place::of(kernel.module(), address));
    let is_small = |place: &Place| {
        place.base.is(Opcode::LLVMAlloca) && variable_size(kernel.module(), place.base) <= Some(LARGEST_ARRAY)
    };
    let mut pending = Vec::from_iter(places.filter(is_small).flat_map(|place| place.terms).map(|(index, _)| index));
    // A vector's element is by now chosen by comparing the index with each place.
    let is_choice = |test: &Value| {
        test.is(Opcode::LLVMICmp)
            && test.int_predicate() == IntPredicate::LLVMIntEQ
            && test.operand(1).is_constant()
            && test.users().any(|user| user.is(Opcode::LLVMSelect))
    };
    pending.extend(kernel.instructions().filter(is_choice).map(|test| test.operand(0)));
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if found.insert(value) && (value.is_phi() || primitive::is_pure(value)) {
            pending.extend(value.operands());
        }
    }
    found
}

/// Has short loops with no branches run several turns at once, and the turns that are left over one by one.
pub fn unroll_in_part(kernel: ir::Function) -> Result<()> {
    let cfg = Cfg::new(kernel);
    let is_per_item = |call: &Value| Primitive::called_by(*call).is_some_and(|it| it.uniformity() == Uniformity::Item);
    let varying = Value::dependents(kernel.instructions().filter(is_per_item));
    let mut is_wanted = false;
    for candidate in Counted::all(&cfg).into_iter().filter(|it| it.latch == cfg.blocks[it.header]) {
        let body = Vec::from_iter(candidate.latch.instructions().filter(|it| !it.is_phi() && !it.is_cast()));
        let is_plain = |&it: &Value| {
            it.is_terminator()
                || primitive::is_pure(it) && !it.is_division()
                || it.address().is_some() && it.is_plain_access()
        };
        // Where lanes differ in their turns, the rest costs as many again. Only merged messages repay that.
        let is_shared = !varying.contains(&candidate.start) && !varying.contains(&candidate.bound);
        let may_merge = candidate.step.unsigned_abs() == 1 && body.iter().any(|it| it.address().is_some());
        let is_repaid = is_shared && candidate.step.unsigned_abs().is_power_of_two() || may_merge;
        if body.len() <= SHORT_LOOP && body.iter().all(is_plain) && is_repaid {
            candidate.latch.set_unroll_hint("count", Some(TURNS_AT_ONCE));
            is_wanted = true;
        }
    }
    if is_wanted { run_unroller(kernel) } else { Ok(()) }
}
