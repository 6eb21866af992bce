//! The rules on instructions that only Ivy Bridge, Bay Trail and Haswell have.

use super::file::REGISTER;
use super::{Instruction, Opcode, Operand, Shape};
use crate::Model;
use crate::report::{Outcome, require};

pub fn check(instruction: &Instruction, model: &Model) -> Outcome {
    let sources = instruction.used_sources();
    require!(
        instruction.exec_size < 32 || instruction.no_mask,
        Operand,
        "Gen7 applies the low half of the execution mask to both halves of 32 lanes"
    );
    if let Opcode::Math(_) = instruction.opcode {
        require!(!sources.iter().any(Operand::is_immediate), Operand, "math takes no immediate on Gen7");
    }
    if model.precedes_haswell() {
        require!(
            instruction.source_count < 3 || instruction.exec_size <= 8,
            Operand,
            "three-source instructions are at most 8 wide before Haswell"
        );
        require!(
            instruction.opcode != Opcode::Mach || instruction.first_channel & 8 == 0,
            Operand,
            "before Haswell, mach in an odd quarter uses an accumulator that integers lack"
        );
    }
    if instruction.align16 {
        return Ok(());
    }
    sources.iter().try_for_each(|source| check_halves(source, instruction))
}

/// The lanes of an operand that lie in its second register.
fn upper_lanes(operand: &Operand, lanes: usize) -> Vec<bool> {
    let start = operand.grf().unwrap_or(0) % REGISTER;
    operand.offsets[..lanes].iter().map(|&offset| start + usize::from(offset) >= REGISTER).collect()
}

/// An instruction that writes two registers runs as two halves, and the second steps each source on by a register.
fn check_halves(source: &Operand, instruction: &Instruction) -> Outcome {
    let (destination, lanes) = (&instruction.destination, instruction.exec_size);
    let written = upper_lanes(destination, lanes);
    if destination.grf().is_none() || !written.contains(&true) || source.grf().is_none() {
        return Ok(());
    }
    let is_packed = |operand: &Operand, size| operand.shape == Shape::Packed && operand.ty.size() == size;
    let is_exempt = source.shape == Shape::Scalar || is_packed(source, 2) && is_packed(destination, 4);
    let steps =
        || (0..lanes / 2).all(|lane| source.offsets[lane + lanes / 2] == source.offsets[lane] + REGISTER as u16);
    require!(
        is_exempt || upper_lanes(source, lanes) == written && steps(),
        Operand,
        "on Gen7, each of two destination registers must come from the same place in a source register of its own"
    );
    Ok(())
}
