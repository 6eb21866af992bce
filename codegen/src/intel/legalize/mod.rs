//! What is done to a module, after the passes that all targets share, before instructions are selected.

mod long;
mod shuffles;
mod unroll;

pub use shuffles::{pin_shuffled_values, speculate_shuffles};
pub use unroll::{unroll, unroll_in_part};

use crate::ir::{self, Builder, Opcode};
use crate::{Result, passes};

pub fn lower_long_integers(kernel: ir::Function) -> Result<()> {
    if kernel.instructions().map(ir::Value::data_type).any(|ty| ty.is_vector() && ty.scalar_bits() > 64) {
        // The selector takes such integers only one at a time.
        passes::run_on(kernel, "scalarizer<load-store>", None)?;
    }
    Vec::from_iter(kernel.instructions()).into_iter().for_each(long::simplify);
    Ok(())
}

pub fn lower_class_tests(kernel: ir::Function) -> Result<()> {
    passes::lower_class_tests(kernel);
    Ok(())
}

pub fn try_short_divisions(kernel: ir::Function) -> Result<()> {
    let is_long = |division: &ir::Value| division.is_division() && division.ty().int_bits() == Some(64);
    Vec::from_iter(kernel.instructions().filter(is_long)).into_iter().for_each(try_short_division);
    Ok(())
}

fn is_quotient(division: ir::Value) -> bool {
    division.is(Opcode::LLVMUDiv) || division.is(Opcode::LLVMSDiv)
}

/// Cuts a block in front of an instruction, and leaves the first part unfinished.
fn open_before(instruction: ir::Value) -> Builder {
    let head = instruction.block().split_off_head(instruction);
    head.terminator().erase();
    let builder = Builder::at_end(head);
    builder.locate_at(instruction);
    builder
}

/// A 64-bit division takes some two hundred instructions, and most are of `size_t` values that fit in 32 bits.
fn try_short_division(division: ir::Value) {
    let (rest, [dividend, divisor]) = (division.block(), [0, 1].map(|index| division.operand(index)));
    let builder = open_before(division);
    let (short, long) = (builder.new_block(), builder.new_block());
    let (dword, qword) = (builder.context.int(32), division.ty());
    let upper_bits = builder.binary(Opcode::LLVMLShr, builder.or(dividend, divisor), qword.const_int(32));
    builder.branch(builder.is_nonzero(builder.resize(upper_bits, dword, false)), long, short);

    builder.move_to_end(short);
    let [dividend, divisor] = [dividend, divisor].map(|operand| builder.resize(operand, dword, false));
    let narrow =
        builder.binary(if is_quotient(division) { Opcode::LLVMUDiv } else { Opcode::LLVMURem }, dividend, divisor);
    let quick = builder.resize(narrow, qword, false);
    builder.jump(rest);

    builder.move_to_end(long);
    let slow = builder.insert(division.duplicate());
    builder.jump(rest);

    builder.move_before(division);
    division.replace(builder.phi(qword, &[(quick, short), (slow, long)]));
}
