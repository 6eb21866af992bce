//! Gives scalar atomics, estimates and clocks their processor's form, once lanes have been made.

use crate::cpu::machine::Machine;
use crate::ir::{AtomicOp, Builder, Function, Opcode, Value, space};
use crate::primitive::{Estimate, Primitive};

/// Finishes the scalar instructions of an entry point.
pub fn finish(entry: Function, machine: &Machine) {
    for instruction in entry.instructions() {
        let is_local = instruction.address().is_some_and(|address| address.ty().address_space() == space::LOCAL);
        let estimate = |operation| machine.estimate(&Builder::before(instruction), operation, instruction.operand(0));
        let replacement = match (instruction.opcode(), Primitive::called_by(instruction)) {
            (Some(Opcode::LLVMAtomicRMW), _) if is_local => update_without_lock(instruction),
            (Some(Opcode::LLVMAtomicCmpXchg), _) if is_local => Some(exchange_without_lock(instruction)),
            (_, Some(Primitive::Native(Estimate::Rsqrt))) => Some(estimate("rsqrt")),
            (_, Some(Primitive::Native(Estimate::Recip))) => Some(estimate("rcp")),
            (_, Some(Primitive::DeviceClock | Primitive::GroupClock)) => {
                Some(machine.architecture().read_clock(&Builder::before(instruction)))
            }
            (Some(Opcode::LLVMCall), _) => {
                instruction.set_call_convention(inkwell::llvm_sys::LLVMCallConv::LLVMCCallConv as u32);
                machine.architecture().mend(instruction)
            }
            _ => machine.architecture().mend(instruction),
        };
        replacement.inspect(|&replacement| instruction.replace(replacement));
    }
}

/// A group runs on one thread, so nothing can come between a load and a store of local memory.
fn update_without_lock(atomic: Value) -> Option<Value> {
    use AtomicOp::*;
    let (builder, address, operand) = (Builder::before(atomic), atomic.operand(0), atomic.operand(1));
    let old = builder.load(atomic.ty(), address, atomic.alignment());
    let new = match atomic.atomic_op() {
        LLVMAtomicRMWBinOpXchg => operand,
        LLVMAtomicRMWBinOpAdd => builder.add(old, operand),
        LLVMAtomicRMWBinOpSub => builder.sub(old, operand),
        LLVMAtomicRMWBinOpAnd => builder.and(old, operand),
        LLVMAtomicRMWBinOpOr => builder.or(old, operand),
        LLVMAtomicRMWBinOpXor => builder.xor(old, operand),
        LLVMAtomicRMWBinOpFAdd => builder.fadd(old, operand),
        LLVMAtomicRMWBinOpFSub => builder.fsub(old, operand),
        LLVMAtomicRMWBinOpMax => builder.math("llvm.smax", &[old, operand]),
        LLVMAtomicRMWBinOpMin => builder.math("llvm.smin", &[old, operand]),
        LLVMAtomicRMWBinOpUMax => builder.math("llvm.umax", &[old, operand]),
        LLVMAtomicRMWBinOpUMin => builder.math("llvm.umin", &[old, operand]),
        _ => return None,
    };
    builder.store(new, address, atomic.alignment());
    Some(old)
}

fn exchange_without_lock(atomic: Value) -> Value {
    let (builder, address, expected) = (Builder::before(atomic), atomic.operand(0), atomic.operand(1));
    let old = builder.load(expected.ty(), address, atomic.alignment());
    let matches = builder.equal(old, expected);
    builder.store(builder.select(matches, atomic.operand(2), old), address, atomic.alignment());
    builder.aggregate(atomic.ty(), [old, matches])
}
