//! `abs_diff`, and a sum of it, are one instruction. From a maximum and a minimum of bytes, the GPU needs six.

use crate::ir::{Builder, Function, Opcode, Value};

pub fn use_sad(function: Function) {
    let results = function.instructions().filter(|result| result.ty().int_bits() == Some(32));
    for result in Vec::from_iter(results) {
        let difference = if result.is(Opcode::LLVMZExt) { result.operand(0) } else { result };
        let Some((operands, is_signed)) = operands_of(difference) else { continue };
        let users = Vec::from_iter(result.users());
        let sum = if let [sum] = users[..] { Some(sum).filter(|sum| sum.is(Opcode::LLVMAdd)) } else { None };
        let addend = sum.and_then(|sum| sum.operands().find(|&other| other != result));
        let replaced = sum.filter(|_| addend.is_some()).unwrap_or(result);
        let builder = Builder::before(replaced);
        let [first, second] = operands.map(|operand| builder.resize(operand, result.ty(), is_signed));
        let name = if is_signed { "llvm.nvvm.sad.i" } else { "llvm.nvvm.sad.ui" };
        replaced.replace_uses_with(builder.intrinsic(
            name,
            &[],
            &[first, second, addend.unwrap_or(result.ty().zero())],
        ));
    }
}

/// The two numbers of `max(a, b) - min(a, b)`, and whether they are signed.
fn operands_of(difference: Value) -> Option<([Value; 2], bool)> {
    let [greater, lesser] = difference.is(Opcode::LLVMSub).then(|| [0, 1].map(|index| difference.operand(index)))?;
    let is_signed = match (&*greater.intrinsic()?, &*lesser.intrinsic()?) {
        ("llvm.umax", "llvm.umin") => false,
        ("llvm.smax", "llvm.smin") => true,
        _ => return None,
    };
    let [[a, b], other] = [greater, lesser].map(|call| [0, 1].map(|index| call.operand(index)));
    (other == [a, b] || other == [b, a]).then_some(([a, b], is_signed))
}
