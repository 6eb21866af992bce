//! Settles how each floating-point operation rounds, before anything is optimised.
//!
//! A kernel is compiled in several versions, and which one runs a work-item depends on timing. Left to itself, LLVM
//! would fuse and reorder differently in each. After this pass every operation has one right result, so they all agree.

use crate::ir::{Builder, FloatPredicate, Function, Opcode, Value};
use inkwell::llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReciprocal};

/// `function` must have its variables in registers.
pub fn settle(function: Function, has_fma: bool) {
    for instruction in function.instructions().collect::<Vec<_>>() {
        let may_fuse = || has_fma && instruction.ty().scalar_bits() > 16 && !is_swapped_in(instruction);
        let replacement = match (instruction.opcode(), instruction.intrinsic().as_deref()) {
            (Some(Opcode::LLVMFAdd | Opcode::LLVMFSub), _) if may_fuse() => fuse(instruction),
            (Some(Opcode::LLVMFDiv), _) => multiply_by_reciprocal(instruction),
            (_, Some("llvm.fmuladd")) => Some(multiply_and_add(instruction, may_fuse())),
            (_, Some("llvm.minnum")) => Some(choose(instruction, FloatPredicate::LLVMRealOLT)),
            (_, Some("llvm.maxnum")) => Some(choose(instruction, FloatPredicate::LLVMRealOGT)),
            _ => None,
        };
        replacement.inspect(|&replacement| instruction.replace(replacement));
    }
    function.instructions().for_each(Value::clear_fast_math_flags);
}

/// Whether a compare-and-swap stores this sum. Its loop may become an atomic addition, which rounds the product first.
fn is_swapped_in(sum: Value) -> bool {
    let swaps = |callee: Function| callee.instructions().any(|step| step.is(Opcode::LLVMAtomicCmpXchg));
    let bits = sum.users().filter(|user| user.is(Opcode::LLVMBitCast));
    bits.flat_map(Value::users).any(|user| user.is(Opcode::LLVMAtomicCmpXchg) || user.callee().is_some_and(swaps))
}

fn multiply_and_add(call: Value, is_fused: bool) -> Value {
    let (builder, [left, right, addend]) = (Builder::before(call), [0, 1, 2].map(|index| call.operand(index)));
    if is_fused {
        builder.math("llvm.fma", &[left, right, addend])
    } else {
        builder.fadd(builder.fmul(left, right), addend)
    }
}

/// A sum or a difference with a product, as one operation, if the options allow that.
fn fuse(sum: Value) -> Option<Value> {
    let may_contract = |value: Value| value.fast_math_flags() & LLVMFastMathAllowContract != 0;
    let is_product = |term: Value| term.is(Opcode::LLVMFMul) && may_contract(term) && term.users().count() == 1;
    let side = (0..2).rfind(|&side| may_contract(sum) && is_product(sum.operand(side)))?;
    let (builder, product) = (Builder::before(sum), sum.operand(side));
    let signed = |value, side| if side == 1 && sum.is(Opcode::LLVMFSub) { builder.fneg(value) } else { value };
    let addend = signed(sum.operand(1 - side), 1 - side);
    Some(builder.math("llvm.fma", &[signed(product.operand(0), side), product.operand(1), addend]))
}

/// Where the options allow it, and the reciprocal is a constant or serves several divisions.
fn multiply_by_reciprocal(division: Value) -> Option<Value> {
    let divisor = division.operand(1);
    let is_loose = |user: &Value| {
        user.is(Opcode::LLVMFDiv)
            && user.operand(1) == divisor
            && user.fast_math_flags() & LLVMFastMathAllowReciprocal != 0
    };
    let builder = Builder::before(division);
    let reciprocal = || builder.fdiv(divisor.ty().const_float(1.0), divisor);
    let is_shared = || divisor.is_constant() || !divisor.is_instruction() || divisor.is(Opcode::LLVMShuffleVector);
    (is_loose(&division) && divisor.ty().scalar_bits() > 16 && is_shared())
        .then(|| builder.fmul(division.operand(0), reciprocal()))
}

/// LLVM may give either zero as the lesser of the two. This gives the second operand whenever they compare equal.
fn choose(call: Value, first_wins: FloatPredicate) -> Value {
    let builder = Builder::before(call);
    let [first, second] = if call.operand(0).is_constant() { [1, 0] } else { [0, 1] }.map(|side| call.operand(side));
    let chosen = builder.select(builder.fcmp(first_wins, first, second), first, second);
    builder.select(builder.fcmp(FloatPredicate::LLVMRealUNO, second, second), first, chosen)
}
