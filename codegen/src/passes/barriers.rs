//! Keeps the optimiser from moving memory accesses over barriers.
//!
//! To LLVM, no call can touch the memory behind a `restrict` pointer. But other work-items write it, through their copy
//! of that pointer, while this one waits.

use crate::ir::{Function, Opcode, Value};
use crate::primitive::Primitive;
use rustc_hash::FxHashSet;

/// Lets each barrier of a kernel, whose calls are inlined, change whatever the kernel writes.
pub fn expose_restricted_memory(kernel: Function) {
    let is_barrier =
        |call: &Value| matches!(Primitive::called_by(*call), Some(Primitive::Barrier | Primitive::SubGroupBarrier));
    let barriers: Vec<Value> = kernel.instructions().filter(is_barrier).collect();
    if barriers.is_empty() {
        return;
    }
    // The inliner has turned the `restrict` parameters of callees into these.
    for barrier in barriers {
        ["alias.scope", "noalias"].into_iter().for_each(|kind| barrier.set_metadata(kind, None));
    }
    for (index, parameter) in (0..).zip(kernel.parameters()) {
        if kernel.has_parameter_attribute(index, "noalias") && may_be_written(parameter) {
            kernel.remove_parameter_attribute(index, "noalias");
        }
    }
}

fn may_be_written(pointer: Value) -> bool {
    use Opcode::*;
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter(|&user| seen.insert(user)) {
            match user.opcode() {
                Some(LLVMLoad | LLVMICmp) => {}
                Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMAddrSpaceCast) => pending.push(user),
                _ => return true,
            }
        }
    }
    false
}
