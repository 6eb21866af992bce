//! Recognises kernels that their authors have already vectorised.
//!
//! Splitting `float16` across lanes takes sixteen registers for each value, and a transposition at each load and store.
//! Such a kernel runs faster as it is written, one work-item at a time.

use super::cost::{TRIPS, is_free, peak_live};
use super::machine::Machine;
use crate::analysis::Cfg;
use crate::ir::{Function, Opcode, Type, Value};

/// A load or a store with its transposition, in operations.
const TRANSPOSED_ACCESS: f64 = 5.0;
/// Scalar integer operations are mostly on indices, and run beside the vector units.
const SCALAR_INTEGER: f64 = 0.25;
/// Past this many values for each register, spills dominate.
const MOST_OVERSUBSCRIBED: f64 = 1.6;
const SPILLED: f64 = 1.5;

/// Whether a kernel, with its calls inlined, takes fewer operations in its own vectors than it would in lanes.
pub fn fills_registers(kernel: Function, machine: &Machine) -> bool {
    let type_of = |value: Value| if value.is(Opcode::LLVMStore) { value.operand(0).ty() } else { value.ty() };
    let registers =
        |ty: Type| f64::from(ty.scalar_bits()) * ty.member_count() as f64 / f64::from(machine.register_bits);
    if !kernel.instructions().map(type_of).any(|ty| ty.is_vector() && registers(ty) >= 0.25) {
        return false;
    }
    let cfg = Cfg::new(kernel);
    let (mut as_written, mut in_lanes) = (0.0, 0.0);
    for (number, block) in cfg.blocks.iter().enumerate() {
        let frequency = TRIPS.powi(cfg.loops.around(number).count() as i32);
        for instruction in block.instructions().filter(|&instruction| !is_free(instruction)) {
            let ty = type_of(instruction);
            let is_transposed =
                ty.is_vector() && instruction.address().is_some_and(|address| address.ty().address_space() != 0);
            as_written +=
                frequency * if ty.is_vector() || ty.is_float() { registers(ty).ceil() } else { SCALAR_INTEGER };
            if !instruction.is(Opcode::LLVMShuffleVector) {
                let share = if ty.is_vector() || ty.is_float() {
                    registers(ty)
                } else {
                    1.0 / f64::from(machine.native_lanes())
                };
                in_lanes += frequency * share * if is_transposed { TRANSPOSED_ACCESS } else { 1.0 };
            }
        }
    }
    let lanes = f64::from(machine.native_lanes());
    let instructions: Vec<Value> = cfg.instructions().collect();
    let demand =
        peak_live(&instructions, |value| if value.ty().is_vector() { registers(value.ty()) * lanes } else { 0.0 });
    as_written < in_lanes * if demand > MOST_OVERSUBSCRIBED * f64::from(machine.registers) { SPILLED } else { 1.0 }
}
