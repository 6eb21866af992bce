//! Decides whether a kernel's own vectors are split into their elements, or stay whole.
//!
//! Split, each element is a value of its own, whose stride the analysis can see, and a swizzle is free. But `float16`
//! then takes sixteen registers for each value, and every load and store needs a transposition.

use crate::analysis::Cfg;
use crate::cpu::analyse::effort::{TRIPS, is_free, peak_live};
use crate::cpu::analyse::packing::{can_pack, is_word};
use crate::cpu::input::Input;
use crate::cpu::machine::Machine;
use crate::ir::{Function, Opcode, Type, Value, space};
use rustc_hash::FxHashSet;

/// A transposition, in operations for each register.
const TRANSPOSITION: f64 = 3.0;
/// Scalar integer operations are mostly on indices, and run beside the vector units.
const SCALAR_INTEGER: f64 = 0.25;
/// Past this many values for each register, spills dominate.
const MOST_OVERSUBSCRIBED: f64 = 1.6;
const SPILLED: f64 = 1.5;
/// The slow-down where the values leave no register for a temporary.
const CROWDED: f64 = 1.25;
/// What splitting shows to the analysis is worth about this much.
const LEAST_GAIN: f64 = 1.15;

/// Whether a kernel, with its calls inlined, takes fewer operations if its vectors stay whole.
pub fn is_better_whole(kernel: Function, machine: &Machine) -> bool {
    let registers =
        |ty: Type| f64::from(ty.scalar_bits()) * ty.member_count() as f64 / f64::from(machine.register_bits);
    // Smaller vectors move as one integer.
    let is_wide = |ty: Type| can_pack(ty) && u64::from(ty.scalar_bits()) * ty.member_count() >= 64;
    if !kernel.instructions().any(|instruction| instruction.data_type().is_vector()) {
        return false;
    }
    let (cfg, varying) = (Cfg::new(kernel), dependents_of_ids(kernel));
    if computes_in_uneven_loop(&cfg, &varying) {
        return true;
    }
    if !kernel.instructions().map(Value::data_type).any(is_wide) {
        return false;
    }
    let instructions: Vec<Value> = cfg.instructions().filter(|instruction| varying.contains(instruction)).collect();
    let demand = peak_live(&instructions, |value| if value.ty().is_vector() { registers(value.ty()) } else { 0.0 });
    let native = f64::from(machine.native_lanes());
    let lanes = (f64::from(machine.registers) / demand).clamp(1.0, native).log2().floor().exp2();

    let (mut whole, mut split) = (0.0, 0.0);
    for instruction in instructions {
        let frequency = TRIPS.powi(cfg.loops.around(cfg.number(instruction.block())).count() as i32);
        let ty = instruction.data_type();
        let operation = (registers(ty) * lanes).ceil() / lanes;
        let is_in_planes =
            instruction.address().map(|address| [space::PRIVATE, space::LOCAL].contains(&address.ty().address_space()));
        let (if_whole, if_split) = match instruction.opcode() {
            Some(Opcode::LLVMExtractElement | Opcode::LLVMInsertElement) => {
                (TRANSPOSITION * (registers(ty.scalar()) * lanes).ceil() / lanes, 0.0)
            }
            Some(Opcode::LLVMShuffleVector) => (operation, 0.0),
            _ if is_free(instruction) => continue,
            _ if is_wide(ty) && is_in_planes == Some(false) => (operation, (1.0 + TRANSPOSITION) * registers(ty)),
            _ if ty.is_vector() || ty.is_float() => (operation, registers(ty)),
            _ => (SCALAR_INTEGER.min(1.0 / lanes), 1.0 / native),
        };
        whole += frequency * if_whole;
        split += frequency * if_split;
    }
    let pressure = demand * native / f64::from(machine.registers);
    whole * LEAST_GAIN
        < split
            * if pressure > MOST_OVERSUBSCRIBED {
                SPILLED
            } else if pressure >= 1.0 {
                CROWDED
            } else {
                1.0
            }
}

/// Whether an innermost loop computes on vectors, and each work-item reads its own bound for it from memory. Lanes seldom
/// pay there, so the kernel's own vectors are the only ones.
fn computes_in_uneven_loop(cfg: &Cfg, varying: &FxHashSet<Value>) -> bool {
    let is_innermost = |header: &usize| cfg.loops.is_header(*header) && !cfg.loops.parent.contains(&Some(*header));
    (0..cfg.blocks.len()).filter(is_innermost).any(|header| {
        let is_inside = |value: Value| cfg.loops.contains(header, cfg.number(value.block()));
        let is_own_bound = |bound: Value| varying.contains(&bound) && bound.is(Opcode::LLVMLoad) && !is_inside(bound);
        let computes = |step: Value| step.ty().is_vector() && step.ty().scalar().is_float() && step.is_phi();
        let block = cfg.blocks[header];
        block.terminator().condition().is_some_and(|test| test.is_instruction() && test.operands().any(is_own_bound))
            && block.instructions().any(computes)
    })
}

/// Whether a kernel mostly computes on `uchar4` and the like, so that one instruction can serve all their elements.
pub fn is_better_in_words(kernel: Function) -> bool {
    use Opcode::*;
    let mut balance = 0;
    for instruction in kernel.instructions().filter(|instruction| instruction.ty().is_vector()) {
        let narrow = |value: Value| value.ty().scalar_bits() < 32;
        balance += match instruction.opcode() {
            // LLVM would leave the wide vectors around these whole too.
            Some(LLVMICmp | LLVMFCmp) if !narrow(instruction.operand(0)) => return false,
            Some(LLVMShuffleVector | LLVMInsertElement) if narrow(instruction) => -1,
            Some(LLVMSelect | LLVMCall) if is_word(instruction.ty()) => 1,
            _ => i32::from(instruction.is_binary() && is_word(instruction.ty())),
        };
    }
    balance > 0
}

/// Roughly the instructions that differ between lanes. The kernel is not yet in the form that the analysis needs.
fn dependents_of_ids(kernel: Function) -> FxHashSet<Value> {
    let is_seed = |value: &Value| {
        value.is(Opcode::LLVMAlloca) || Input::of(*value).is_some_and(|input| input.id_dimension().is_some())
    };
    Value::dependents(kernel.instructions().filter(is_seed))
}
