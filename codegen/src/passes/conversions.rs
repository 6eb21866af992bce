//! Gives a float out of range one integer on the CPU, whether or not the optimiser knows the float.
//!
//! x86 gives the least integer. LLVM would fold such a constant to any value, and one version of a kernel may know a
//! constant that another does not. So `fptosi` passes through the optimiser as `lrint(trunc(x))`, which LLVM never folds.

use crate::ir::{Builder, FloatPredicate, Function, Opcode, Type, Value};

/// The front end has respelt the program's own calls of this.
const STAND_IN: &str = "llvm.lrint";

/// x86 converts only to signed integers of 32 and 64 bits. LLVM builds the rest from those in one way for scalars and in
/// another for vectors, and the two disagree on numbers out of range. `None` for a longer integer.
pub fn as_signed(conversion: Value) -> Option<Value> {
    let (builder, number, ty) = (Builder::before(conversion), conversion.operand(0), conversion.ty());
    let convert =
        |number: Value, ty| builder.intrinsic(STAND_IN, &[ty, number.ty()], &[builder.math("llvm.trunc", &[number])]);
    match ty.scalar_bits() {
        ..32 => Some(builder.resize(convert(number, ty.with_scalar(builder.context.int(32))), ty, true)),
        bits @ (32 | 64) if conversion.is(Opcode::LLVMFPToUI) => {
            let top = number.ty().const_float(2f64.powi(bits as i32 - 1));
            let has_top = builder.fcmp(FloatPredicate::LLVMRealOGE, number, top);
            let rest = convert(builder.fsub(number, builder.select(has_top, top, number.ty().zero())), ty);
            Some(builder.xor(rest, builder.select(has_top, ty.const_int(1 << (bits - 1)), ty.zero())))
        }
        32 | 64 => Some(convert(number, ty)),
        _ => None,
    }
}

pub fn is_stand_in(instruction: &Value) -> bool {
    instruction.intrinsic().as_deref() == Some(STAND_IN)
}

pub fn fold_constants(function: Function) {
    for call in function.instructions().filter(is_stand_in).filter(|call| call.operand(0).is_constant()) {
        call.replace(as_x86_does(&Builder::before(call), call.operand(0), call.ty()));
    }
}

fn as_x86_does(builder: &Builder, number: Value, ty: Type) -> Value {
    let top_bit = ty.scalar_bits() - 1;
    let limit = |sign: f64| number.ty().const_float(sign * 2f64.powi(top_bit as i32));
    let is_below = builder.fcmp(FloatPredicate::LLVMRealOLT, number, limit(1.0));
    let fits = builder.and(is_below, builder.fcmp(FloatPredicate::LLVMRealOGT, number, limit(-1.0)));
    builder.select(fits, builder.cast(Opcode::LLVMFPToSI, number, ty), ty.const_int(1 << top_bit))
}

/// Puts the instruction back, once no more constants can turn up.
pub fn restore(function: Function) {
    fold_constants(function);
    for call in function.instructions().filter(is_stand_in) {
        let (builder, whole) = (Builder::before(call), call.operand(0));
        let is_truncated = whole.intrinsic().as_deref() == Some("llvm.trunc");
        let number = if is_truncated { whole.operand(0) } else { whole };
        let is_rounded = number.intrinsic().as_deref() == Some("llvm.roundeven");
        if is_rounded && number.ty().scalar_bits() == 32 && call.ty().scalar_bits() == 32 {
            // This is what the stand-in really does, and x86 has one instruction for it.
            call.set_operand(0, number.operand(0));
        } else {
            call.replace(builder.freeze(builder.cast(Opcode::LLVMFPToSI, number, call.ty())));
        }
        if is_truncated && !whole.is_used() {
            whole.erase();
        }
    }
}
