//! Comparisons of two values that step alike from lane to lane, as in `for (x = id - r; x < id + r; x++)`.
//!
//! All lanes agree on such a comparison, but the analysis sees that only in the difference of the two values.

use crate::analysis::{Cfg, Shapes, Stride};
use crate::ir::{Builder, IntPredicate, Opcode, Value};

pub fn compare_differences(cfg: &Cfg, shapes: &Shapes) {
    let step_alike = |comparison: &Value| {
        let [left, right] = [0, 1].map(|index| shapes.of(comparison.operand(index)).stride());
        comparison.operand(0).ty().int_bits() == Some(32)
            && left == right
            && matches!(left, Some(Stride::Constant(1..)))
    };
    for comparison in Vec::from_iter(cfg.instructions().filter(|user| user.is(Opcode::LLVMICmp)).filter(step_alike)) {
        let (predicate, signed) = as_signed(comparison.int_predicate());
        let [left, right] = [0, 1].map(|index| Count::of(comparison.operand(index), signed, cfg));
        let (Some(left), Some(right)) = (left, right) else { continue };
        // The difference is taken as early as it can be, so that its checks are made before the slice starts.
        let depth = |block: &crate::ir::Block| cfg.number(*block);
        let Some(block) = [left.start.block(), right.start.block()].into_iter().max_by_key(depth) else { continue };
        let place = if block == comparison.block() { comparison } else { block.terminator() };
        let (early, late) = (Builder::before(place), Builder::before(comparison));
        let [first, second] = [&left, &right].map(|count| early.resize(count.start, early.context.int(64), signed));
        let gained = late.sub(left.progress(&late), right.progress(&late));
        comparison.replace(late.icmp(predicate, gained, early.sub(second, first)));
    }
}

/// The predicate for the operands' exact values, and whether those are signed.
fn as_signed(predicate: IntPredicate) -> (IntPredicate, bool) {
    use IntPredicate::*;
    match predicate {
        LLVMIntULT => (LLVMIntSLT, false),
        LLVMIntULE => (LLVMIntSLE, false),
        LLVMIntUGT => (LLVMIntSGT, false),
        LLVMIntUGE => (LLVMIntSGE, false),
        signed => (signed, true),
    }
}

/// A value from outside all loops, and what a loop has added to it without wrapping.
struct Count {
    start: Value,
    offset: i64,
    /// The loop's counter, and its step.
    counter: Option<(Value, i64)>,
}

impl Count {
    fn of(value: Value, signed: bool, cfg: &Cfg) -> Option<Count> {
        let is_outside = |value: Value| cfg.loops.innermost[cfg.number(value.block())].is_none();
        let addend = |sum: Value| {
            let never_wraps = || if signed { sum.has_no_signed_wrap() } else { sum.has_no_unsigned_wrap() };
            (sum.is(Opcode::LLVMAdd) && never_wraps()).then(|| sum.operand(1).as_int())?.filter(|&n| signed || n >= 0)
        };
        if is_outside(value) {
            return Some(Count { start: value, offset: 0, counter: None });
        }
        let (phi, offset) = addend(value).map_or((value, 0), |offset| (value.operand(0), offset));
        let inputs = Vec::from_iter(phi.is_phi().then(|| phi.operands())?);
        let is_next = |input: Value| addend(input).is_some() && input.operand(0) == phi;
        let (start, next) = match inputs[..] {
            [start, next] | [next, start] if is_next(next) => (start, next),
            _ => return None,
        };
        let is_counter = cfg.loops.is_header(cfg.number(phi.block())) && start.is_instruction() && is_outside(start);
        is_counter.then_some(Count { start, offset, counter: Some((phi, addend(next)?)) })
    }

    /// What has been added, from a second counter that starts at 0.
    fn progress(&self, builder: &Builder) -> Value {
        let (context, Some((phi, step))) = (builder.context, self.counter) else { return builder.context.i64(0) };
        let own = Builder::before(phi).phi(context.int(64), &[]);
        for (input, block) in phi.incoming() {
            let next = || Builder::before(block.terminator()).add(own, context.i64(step));
            own.add_incoming(if input == self.start { context.i64(0) } else { next() }, block);
        }
        builder.add(own, context.i64(self.offset))
    }
}
