//! The calls and atomics that have a form for all lanes at once.

use crate::ir::{AtomicOp, Value};

/// The intrinsics that work lane by lane, with how many of their leading arguments are numbers rather than settings.
const ELEMENTWISE: [(usize, &str); 4] = [
    (1, "sqrt fabs floor ceil trunc roundeven rint nearbyint round is.fpclass canonicalize fptosi.sat fptoui.sat"),
    (1, "lrint ctlz cttz ctpop bswap bitreverse abs"),
    (
        2,
        "copysign minimum maximum minimumnum maximumnum smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat scmp ucmp",
    ),
    (3, "fma fshl fshr"),
];

/// That count, if this calls such an intrinsic.
pub fn numeric_arguments(call: Value) -> Option<usize> {
    let name = call.intrinsic()?;
    let is_listed = |names: &str| names.split(' ').any(|listed| name.strip_prefix("llvm.") == Some(listed));
    ELEMENTWISE.iter().find(|(_, names)| is_listed(names)).map(|&(count, _)| count)
}

/// The reduction that merges the operands of an `atomicrmw` in all lanes, and the operand that changes nothing.
pub fn reduction_of(atomic: Value) -> Option<(&'static str, i64)> {
    use AtomicOp::*;
    let sign_bit = 1i64 << (atomic.ty().scalar_bits().min(64) - 1);
    Some(match atomic.atomic_op() {
        LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub => ("add", 0),
        _ if atomic.is_used() => return None,
        LLVMAtomicRMWBinOpOr => ("or", 0),
        LLVMAtomicRMWBinOpXor => ("xor", 0),
        LLVMAtomicRMWBinOpAnd => ("and", -1),
        LLVMAtomicRMWBinOpUMax => ("umax", 0),
        LLVMAtomicRMWBinOpUMin => ("umin", -1),
        LLVMAtomicRMWBinOpMax => ("smax", sign_bit),
        LLVMAtomicRMWBinOpMin => ("smin", !sign_bit),
        _ => return None,
    })
}
