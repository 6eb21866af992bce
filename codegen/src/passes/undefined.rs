//! Gives a value to what OpenCL C leaves unspecified and LLVM leaves undefined.
//!
//! LLVM may delete all code that depends on an undefined value, and the kernel would then run off its end.

use crate::ir::{Builder, Function, Opcode, Type, Value};

pub fn define(function: Function, division_traps: bool) {
    // An element that was never set may be passed to a function that ignores it, as `select` does.
    if !function.is_kernel() {
        function.remove_value_attributes("noundef");
        function.calls().into_iter().for_each(|call| call.remove_value_attributes("noundef"));
    }
    for instruction in function.instructions() {
        match instruction.opcode() {
            Some(Opcode::LLVMAlloca) => initialise(instruction),
            Some(Opcode::LLVMFPToSI | Opcode::LLVMFPToUI) => freeze(instruction),
            Some(Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr) => wrap_shift_count(instruction),
            Some(Opcode::LLVMUDiv | Opcode::LLVMURem) => guard_divisor(instruction),
            Some(Opcode::LLVMSDiv | Opcode::LLVMSRem) if division_traps => guard_signed_divisor(instruction),
            Some(Opcode::LLVMSDiv | Opcode::LLVMSRem) => guard_divisor(instruction),
            _ => {}
        }
    }
}

/// Zeroes a variable that will live in a register. The store goes away wherever the program has its own.
fn initialise(variable: Value) {
    let ty = variable.allocated_type();
    if holds_array(ty) {
        return;
    }
    let is_start = |user: &Value| {
        user.callee().and_then(Function::intrinsic_name).is_some_and(|name| name == "llvm.lifetime.start")
    };
    let mut places: Vec<Value> = variable.users().filter(is_start).filter_map(Value::next).collect();
    if places.is_empty() {
        // Keeps the allocas at the head of the block together, as the inliner wants them.
        places.extend(
            std::iter::successors(variable.next(), |next| next.next()).find(|next| !next.is(Opcode::LLVMAlloca)),
        );
    }
    for place in places {
        let builder = Builder::before(place);
        if ty.is_struct() {
            let (context, size) = (builder.context, builder.context.i64(builder.module.size_of(ty) as i64));
            let arguments = [variable, context.int(8).zero(), size, context.bool(false)];
            let fill = builder.intrinsic("llvm.memset", &[variable.ty(), size.ty()], &arguments);
            fill.set_argument_alignment(0, variable.alignment());
        } else {
            builder.store(ty.zero(), variable, variable.alignment());
        }
    }
}

/// An array may stay in memory, where zeroing it would cost time. Those of a few bytes are padding.
fn holds_array(ty: Type) -> bool {
    const LONGEST_PADDING: u64 = 15;
    let is_padding = |member: Type| {
        member.is_array() && member.member(0).int_bits() == Some(8) && member.member_count() <= LONGEST_PADDING
    };
    let mut members = (0..ty.member_count()).map(|index| ty.member(index));
    ty.is_array() || (ty.is_struct() && members.any(|member| !is_padding(member) && holds_array(member)))
}

/// Replaces `instruction`, for its users, by what `wrap` makes of it.
fn wrap_result(instruction: Value, wrap: impl FnOnce(&Builder, Value) -> Value) {
    let builder = Builder::before(instruction);
    let copy = builder.insert(instruction.duplicate());
    instruction.replace(wrap(&builder, copy));
}

fn freeze(conversion: Value) {
    wrap_result(conversion, Builder::freeze);
}

/// OpenCL C takes a count modulo the width. Clang spells that out, but older compilers and SPIR-V leave it to us.
fn wrap_shift_count(shift: Value) {
    let (count, bits) = (shift.operand(1), shift.ty().scalar_bits());
    if bits.is_power_of_two() {
        shift.set_operand(1, Builder::before(shift).and(count, count.ty().const_int(i64::from(bits) - 1)));
    }
}

fn guard_divisor(division: Value) {
    let (builder, divisor) = (Builder::before(division), division.operand(1));
    division.set_operand(1, builder.select(builder.is_nonzero(divisor), divisor, divisor.ty().const_int(1)));
}

/// Divides by 1 in place of 0 and -1, and negates afterwards. The guard does not depend on the dividend, so that a
/// divisor which all work-items share stays shared.
fn guard_signed_divisor(division: Value) {
    let (builder, divisor) = (Builder::before(division), division.operand(1));
    let constant = |value| divisor.ty().const_int(value);
    if divisor.as_int().is_some_and(|divisor| divisor != 0 && divisor != -1) {
        return;
    }
    let is_unsafe = builder.below(builder.add(divisor, constant(1)), constant(2));
    division.set_operand(1, builder.select(is_unsafe, constant(1), divisor));
    if division.is(Opcode::LLVMSDiv) {
        wrap_result(division, |builder, quotient| {
            builder.select(builder.equal(divisor, constant(-1)), builder.sub(constant(0), quotient), quotient)
        });
    }
}
