//! Divides by an argument with a multiplication, by a reciprocal that the host works out.
//!
//! The GPU has no instruction that divides, and kernels take their ids apart with `/` and `%` all the time.

use super::entry::Entry;
use crate::ir::{Builder, IntPredicate, Opcode, Value};
use cruller_core::program::Derived;

pub fn use_reciprocals(entry: &mut Entry) {
    let is_candidate = |division: &Value| division.is_division() && division.ty().int_bits() == Some(32);
    for division in Vec::from_iter(entry.function.instructions().filter(is_candidate)) {
        let Some(index) = entry.argument_read_by(without_guard(division.operand(1))) else { continue };
        let is_signed = division.is(Opcode::LLVMSDiv) || division.is(Opcode::LLVMSRem);
        let builder = Builder::before(division);
        let derived = if is_signed { Derived::SignedReciprocal(index) } else { Derived::Reciprocal(index) };
        let Some(reciprocal) = entry.read_derived(&builder, derived) else { continue };
        // Each is used several times, and must be the same each time.
        let [dividend, divisor] = [0, 1].map(|operand| builder.freeze(division.operand(operand)));
        let quotient = if is_signed {
            let magnitude = builder.math("llvm.abs", &[dividend, builder.context.bool(false)]);
            let sign = builder.ashr(builder.xor(dividend, divisor), builder.context.i32(31));
            builder.sub(builder.xor(quotient(&builder, magnitude, reciprocal, 32), sign), sign)
        } else {
            quotient(&builder, dividend, reciprocal, 64)
        };
        let is_remainder = division.is(Opcode::LLVMSRem) || division.is(Opcode::LLVMURem);
        division.replace(if is_remainder { builder.sub(dividend, builder.mul(quotient, divisor)) } else { quotient });
    }
}

/// The divisor that the program gave, where 1 has been put in the place of 0.
fn without_guard(divisor: Value) -> Value {
    let is_one = |index| divisor.operand(index).as_int() == Some(1);
    let tests = |predicate, kept| {
        let test = divisor.operand(0);
        test.is(Opcode::LLVMICmp)
            && test.int_predicate() == predicate
            && test.operand(0) == divisor.operand(kept)
            && test.operand(1).is_zero()
    };
    match divisor.opcode() {
        Some(Opcode::LLVMCall) if divisor.intrinsic().as_deref() == Some("llvm.umax") && is_one(1) => {
            divisor.operand(0)
        }
        Some(Opcode::LLVMSelect) if is_one(1) && tests(IntPredicate::LLVMIntEQ, 2) => divisor.operand(2),
        _ => divisor,
    }
}

/// As [`Derived::Reciprocal`] says. The sum takes `sum_bits`: 32 are enough for a dividend up to 2^31.
fn quotient(builder: &Builder, dividend: Value, reciprocal: Value, sum_bits: u32) -> Value {
    let resize = |value, bits| builder.resize(value, builder.context.int(bits), false);
    let high_half = |word| resize(builder.lshr(word, builder.context.i64(32)), sum_bits);
    let product = builder.mul(resize(dividend, 64), resize(resize(reciprocal, 32), 64));
    resize(builder.lshr(builder.add(high_half(product), resize(dividend, sum_bits)), high_half(reciprocal)), 32)
}
