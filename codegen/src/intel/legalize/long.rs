//! Operations on integers of more than 64 bits, put in terms of the few that `select::long` has.

use super::{is_quotient, open_before};
use crate::ir::{self, Builder, FloatPredicate, IntPredicate, Opcode};

/// Replaces an instruction if it is such an operation.
pub fn simplify(instruction: ir::Value) {
    let long_bits = |value: ir::Value| value.ty().int_bits().filter(|&bits| bits > 64);
    if let Some(name) = instruction.callee().and_then(ir::Function::intrinsic_name) {
        let arguments: Vec<_> = instruction.arguments().collect();
        if arguments.first().copied().and_then(long_bits).is_some()
            && let Some(result) = intrinsic(&Builder::before(instruction), &name, &arguments, instruction.ty())
        {
            instruction.replace(result);
        }
    } else if let Some(bits) = long_bits(instruction) {
        if instruction.is_division() {
            divide_bit_by_bit(instruction, bits);
        } else if bits <= 128 && (instruction.is(Opcode::LLVMFPToUI) || instruction.is(Opcode::LLVMFPToSI)) {
            instruction.replace(from_float(&Builder::before(instruction), instruction.operand(0), instruction.ty()));
        }
    }
}

/// The intrinsics that LLVM makes of C's operators. Those that can overflow are worked out at twice the width.
fn intrinsic(builder: &Builder, name: &str, arguments: &[ir::Value], result: ir::Type) -> Option<ir::Value> {
    let name = name.strip_prefix("llvm.")?;
    let (ty, is_signed) = (arguments[0].ty(), name.starts_with('s'));
    let (bits, order) = (ty.scalar_bits(), if is_signed { IntPredicate::LLVMIntSLT } else { IntPredicate::LLVMIntULT });
    let double = builder.context.int(2 * bits);
    let widen = |value| builder.resize(value, double, is_signed);
    let less = |left, right| builder.icmp(order, left, right);
    Some(match (name, arguments) {
        ("smin" | "umin", &[left, right]) => builder.select(less(left, right), left, right),
        ("smax" | "umax", &[left, right]) => builder.select(less(left, right), right, left),
        ("abs", &[value, _]) => builder.select(builder.is_negative(value), builder.sub(ty.zero(), value), value),
        ("scmp" | "ucmp", &[left, right]) => {
            let [above, below] = [less(right, left), less(left, right)].map(|bit| builder.resize(bit, result, false));
            builder.sub(above, below)
        }
        ("fshl" | "fshr", &[upper, lower, count]) if bits.is_power_of_two() => {
            let width = double.const_int(bits.into());
            let both = builder.or(builder.shl(widen(upper), width), widen(lower));
            let count = widen(builder.and(count, ty.const_int((bits - 1).into())));
            let count = if name == "fshl" { builder.sub(width, count) } else { count };
            builder.resize(builder.lshr(both, count), ty, false)
        }
        (_, &[left, right]) => {
            let (operation, on_overflow) = name.get(1..)?.split_once('.')?;
            let opcode = match operation {
                "add" => Opcode::LLVMAdd,
                "sub" => Opcode::LLVMSub,
                "mul" => Opcode::LLVMMul,
                _ => return None,
            };
            let exact = builder.binary(opcode, widen(left), widen(right));
            let wrapped = builder.resize(exact, ty, false);
            let overflows = builder.not(builder.equal(widen(wrapped), exact));
            match on_overflow {
                "with.overflow" => builder.aggregate(result, [wrapped, overflows]),
                "sat" => {
                    let greatest = builder.lshr(ty.all_ones(), ty.const_int(is_signed.into()));
                    let limit = builder.select(builder.is_negative(exact), builder.not(greatest), greatest);
                    builder.select(overflows, limit, wrapped)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// Converts the two halves of the magnitude. Each step is exact, since it only drops leading or trailing digits.
fn from_float(builder: &Builder, mut value: ir::Value, result: ir::Type) -> ir::Value {
    if value.ty() == builder.context.half() {
        value = builder.cast(Opcode::LLVMFPExt, value, builder.context.float());
    }
    let (ty, qword) = (value.ty(), builder.context.int(64));
    let scaled = |value, exponent| builder.fmul(value, ty.const_float(2f64.powi(exponent)));
    let magnitude = builder.math("llvm.fabs", &[value]);
    let high = builder.cast(Opcode::LLVMFPToUI, scaled(magnitude, -64), qword);
    let rest = builder.fsub(magnitude, scaled(builder.cast(Opcode::LLVMUIToFP, high, ty), 64));
    let [high, low] =
        [high, builder.cast(Opcode::LLVMFPToUI, rest, qword)].map(|half| builder.resize(half, result, false));
    let whole = builder.or(builder.shl(high, result.const_int(64)), low);
    builder.select(
        builder.fcmp(FloatPredicate::LLVMRealOLT, value, ty.zero()),
        builder.sub(result.zero(), whole),
        whole,
    )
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
