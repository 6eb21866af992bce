//! What is done to a module, after the passes that all targets share, before instructions are selected.

use crate::analysis::Cfg;
use crate::ir::{self, Builder, Opcode};
use crate::{Result, passes};

/// Unrolling pays more on a GPU than LLVM assumes: neighbouring accesses become one message, and a private array
/// whose indices become constants leaves scratch memory.
const UNROLL: &str = "loop-unroll<O3;no-partial;no-runtime;no-peeling>,sroa,scalarizer,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,simplifycfg";

pub fn legalize(kernel: ir::Function, optimise: bool) -> Result<()> {
    if optimise && Cfg::new(kernel).loops.innermost.iter().any(Option::is_some) {
        passes::run_on(kernel, UNROLL, None)?;
        // Unrolling by a pragma's count leaves assumptions about the iterations that remain.
        passes::remove_hints(kernel);
    }
    let divides = |instruction: &ir::Value| {
        is_quotient(*instruction) || instruction.is(Opcode::LLVMURem) || instruction.is(Opcode::LLVMSRem)
    };
    for division in kernel.instructions().filter(divides).collect::<Vec<_>>() {
        match division.ty().int_bits() {
            Some(64) if optimise => try_short_division(division),
            Some(bits @ 65..) => divide_bit_by_bit(division, bits),
            _ => {}
        }
    }
    passes::structure(kernel, None)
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

/// Long division in base 2: the dividend's bits move into the remainder as the quotient's take their place.
fn divide_bit_by_bit(division: ir::Value, bits: u32) {
    let (builder, ty) = (open_before(division), division.ty());
    let is_signed = division.is(Opcode::LLVMSDiv) || division.is(Opcode::LLVMSRem);
    let shift = |opcode, value, count: u32| builder.binary(opcode, value, ty.const_int(count.into()));
    let with_sign = |value, sign| builder.sub(builder.binary(Opcode::LLVMXor, value, sign), sign);
    let signs = [0, 1]
        .map(|index| if is_signed { shift(Opcode::LLVMAShr, division.operand(index), bits - 1) } else { ty.zero() });
    let [dividend, divisor] = [0, 1].map(|index| with_sign(division.operand(index), signs[index as usize]));
    let (head, body) = (builder.block(), builder.new_block());
    builder.jump(body);

    builder.move_to_end(body);
    let phis =
        [dividend, ty.zero(), builder.context.i32(bits.into())].map(|start| builder.phi(start.ty(), &[(start, head)]));
    let [digits, remainder, steps] = phis;
    let doubled = builder.or(shift(Opcode::LLVMShl, remainder, 1), shift(Opcode::LLVMLShr, digits, bits - 1));
    let is_short = builder.below(doubled, divisor);
    let digits = builder.or(shift(Opcode::LLVMShl, digits, 1), builder.resize(builder.not(is_short), ty, false));
    let remainder = builder.select(is_short, doubled, builder.sub(doubled, divisor));
    let steps = builder.sub(steps, builder.context.i32(1));
    phis.into_iter().zip([digits, remainder, steps]).for_each(|(phi, next)| phi.add_incoming(next, body));
    builder.branch(builder.is_nonzero(steps), body, division.block());

    builder.move_before(division);
    division.replace(match is_quotient(division) {
        true => with_sign(digits, builder.binary(Opcode::LLVMXor, signs[0], signs[1])),
        false => with_sign(remainder, signs[0]),
    });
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
