//! The time and the registers that single instructions take.

use crate::cpu::costs::Costs;
use crate::cpu::input::Input;
use crate::ir::{Opcode, Value};
use rustc_hash::FxHashMap;

/// How often a loop is taken to repeat.
pub const TRIPS: f64 = 16.0;

/// The greatest total `weight` of values that are live at once, taking `instructions` as one straight path.
pub fn peak_live(instructions: &[Value], weight: impl Fn(Value) -> f64) -> f64 {
    let mut last_use: FxHashMap<Value, usize> = FxHashMap::default();
    for (position, user) in instructions.iter().enumerate() {
        last_use.extend(user.operands().map(|operand| (operand, position)));
    }
    let mut changes = vec![0.0; instructions.len() + 1];
    for (position, &value) in instructions.iter().enumerate() {
        // A use that comes earlier is a phi's, in the next pass of the loop.
        let end = last_use.get(&value).map_or(position, |&end| if end < position { instructions.len() } else { end });
        changes[position] += weight(value);
        changes[end] -= weight(value);
    }
    let step = |(live, peak): (f64, f64), change: f64| (live + change, peak.max(live + change));
    changes.into_iter().fold((0.0, 0.0), step).1
}

/// What vanishes into an address, or into the choice of a register.
pub fn is_free(instruction: Value) -> bool {
    use Opcode::*;
    let is_index = || instruction.users().all(|user| user.is(LLVMGetElementPtr));
    match instruction.opcode() {
        Some(LLVMSExt | LLVMZExt) => is_index(),
        Some(LLVMCall) => Input::of(instruction).is_some(),
        Some(opcode) => matches!(
            opcode,
            LLVMPHI
                | LLVMGetElementPtr
                | LLVMBitCast
                | LLVMFreeze
                | LLVMAddrSpaceCast
                | LLVMExtractElement
                | LLVMInsertElement
                | LLVMRet
        ),
        None => true,
    }
}

pub fn is_slow_float(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMFDiv) || instruction.intrinsic().is_some_and(|name| name == "llvm.sqrt")
}

/// The cycles until an instruction's result is ready.
pub fn delay(instruction: Value, costs: &Costs) -> f64 {
    match instruction.opcode() {
        _ if is_free(instruction) => 0.0,
        _ if is_slow_float(instruction) || instruction.is_division() => {
            costs.division_latency + f64::from(instruction.ty().scalar_bits()) * costs.division_latency_per_bit
        }
        Some(Opcode::LLVMLoad) => costs.load_latency,
        Some(Opcode::LLVMSelect) => 1.0,
        Some(Opcode::LLVMMul) => costs.multiplication_latency,
        _ if instruction.ty().scalar().is_float() => costs.float_latency,
        _ => 1.0,
    }
}
