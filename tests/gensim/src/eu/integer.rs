//! Instructions on integers. Lanes are 64 bits wide, so narrower types keep their carries until they are written.

use super::alu::{Alu, Operation};
use super::float::FloatMode;
use super::rounding::{self, Inexact, Rounding};
use crate::bits::{low_bytes, mask_where};
use crate::isa::{Condition, Math, Opcode, Operand, Type, file};
use crate::report::{Outcome, fail};

#[inline(always)]
pub fn compute<const N: usize>(alu: &mut Alu, operation: &Operation<N>) -> Outcome {
    let instruction = operation.instruction;
    for (source, values) in instruction.used_sources().iter().zip(&mut alu.integers) {
        operation.read_integers(source, values);
        if source.is_modified() {
            modify(source, instruction.opcode.is_logic() && operation.generation > 7, &mut values[..N]);
        }
    }
    // Gen7's multiplier has only 16 bits for src1.
    if operation.generation == 7 && instruction.opcode == Opcode::Mul && instruction.sources[1].ty.size() == 4 {
        alu.integers[1][..N].iter_mut().for_each(|value| *value &= 0xffff);
    }
    let [first, second, third] = &alu.integers;
    match instruction.opcode {
        Opcode::Cmp | Opcode::Cmpn => {
            let flags = compare(operation, first, second);
            alu.deliver_comparison(operation, flags);
            return Ok(());
        }
        Opcode::Sel if instruction.condition.is_some() => alu.choice = compare(operation, first, second),
        Opcode::Csel => alu.choice = operation.compare(|lane| (third[lane], 0)),
        _ => {}
    }
    evaluate(alu, operation)?;
    convert(alu, operation)
}

fn modify(source: &Operand, inverts: bool, values: &mut [i64]) {
    for value in values {
        if source.absolute && source.ty.is_signed() {
            *value = value.wrapping_abs();
        }
        if source.negate {
            *value = if inverts { !*value } else { value.wrapping_neg() };
        }
    }
}

/// The number that a lane stands for, where 64 signed bits cannot always hold it.
fn exact(source: &Operand, value: i64) -> i128 {
    let magnitude = source.ty == Type::Uq || source.ty == Type::Q && source.absolute;
    match (magnitude, source.negate) {
        (true, false) => (value as u64).into(),
        (true, true) => -i128::from(value.wrapping_neg() as u64),
        (false, _) => value.into(),
    }
}

#[inline(always)]
fn compare<const N: usize>(operation: &Operation<N>, first: &[i64; 32], second: &[i64; 32]) -> u32 {
    let [a, b, _] = &operation.instruction.sources;
    if a.ty == Type::Uq || b.ty == Type::Uq {
        operation.compare(|lane| (first[lane] as u64, second[lane] as u64))
    } else {
        operation.compare(|lane| (first[lane], second[lane]))
    }
}

#[inline(always)]
fn each<const N: usize>(alu: &mut Alu, function: impl Fn(i64, i64, i64) -> i64) {
    let [first, second, third] = &alu.integers;
    for lane in 0..N {
        alu.result[lane] = function(first[lane], second[lane], third[lane]);
    }
}

/// For instructions with a second result.
fn each_pair<const N: usize>(alu: &mut Alu, function: impl Fn(i64, i64, i64) -> (i64, i64)) {
    let [first, second, third] = &alu.integers;
    for lane in 0..N {
        (alu.result[lane], alu.second_result[lane]) = function(first[lane], second[lane], third[lane]);
    }
}

/// The bits of a shift count that matter.
pub fn shift_count_mask<const N: usize>(operation: &Operation<N>) -> i64 {
    let instruction = operation.instruction;
    if instruction.sources[0].ty.size() == 8 || instruction.destination.ty.size() == 8 { 63 } else { 31 }
}

#[inline(always)]
fn evaluate<const N: usize>(alu: &mut Alu, operation: &Operation<N>) -> Outcome {
    let instruction = operation.instruction;
    let ty = instruction.sources[0].ty;
    let count = shift_count_mask(operation);
    if matches!(instruction.opcode, Opcode::Mac | Opcode::Mach) {
        operation.registers.accumulated(operation.accumulator, &mut alu.integers[2][..N]);
    }
    match instruction.opcode {
        Opcode::Mov => each::<N>(alu, |a, _, _| a),
        Opcode::Sel | Opcode::Csel => alu.select_integers::<N>(),
        Opcode::Not => each::<N>(alu, |a, _, _| !a),
        Opcode::And => each::<N>(alu, |a, b, _| a & b),
        Opcode::Or => each::<N>(alu, |a, b, _| a | b),
        Opcode::Xor => each::<N>(alu, |a, b, _| a ^ b),
        Opcode::Shl => each::<N>(alu, |a, b, _| a << (b & count)),
        Opcode::Asr if ty.is_signed() => each::<N>(alu, |a, b, _| a >> (b & count)),
        Opcode::Shr | Opcode::Asr => {
            let width = low_bytes(ty.size().max(instruction.sources[1].ty.size().clamp(2, 4)));
            each::<N>(alu, |a, b, _| ((a as u64 & width) >> (b & count)) as i64);
        }
        Opcode::Rol | Opcode::Ror => {
            let direction = if instruction.opcode == Opcode::Rol { 1 } else { -1 };
            each::<N>(alu, |a, b, _| match ty.size() {
                2 => (a as u16).rotate_left((b * direction) as u32).into(),
                _ => (a as u32).rotate_left((b * direction) as u32).into(),
            });
        }
        Opcode::Add => each::<N>(alu, |a, b, _| a.wrapping_add(b)),
        Opcode::Mul => each::<N>(alu, |a, b, _| a.wrapping_mul(b)),
        Opcode::Mad => each::<N>(alu, |a, b, c| b.wrapping_mul(c).wrapping_add(a)),
        Opcode::Mac => each::<N>(alu, |a, b, sum| a.wrapping_mul(b).wrapping_add(sum)),
        Opcode::Avg => each::<N>(alu, |a, b, _| a.wrapping_add(b).wrapping_add(1) >> 1),
        Opcode::Addc => each_pair::<N>(alu, |a, b, _| (a.wrapping_add(b), a.wrapping_add(b) >> 32 & 1)),
        Opcode::Subb => each_pair::<N>(alu, |a, b, _| (a.wrapping_sub(b), (a < b).into())),
        Opcode::Mach => {
            // The `mul` before it left the product with the low word of src1 in the accumulator. From Gen11 on, the
            // form without `AccWrEn` returns the low half.
            let shift = if operation.generation >= 11 && !instruction.writes_accumulator { 0 } else { 32 };
            each_pair::<N>(alu, |a, b, partial| {
                let product = a.wrapping_mul(b & !0xffff).wrapping_add(partial);
                (product >> shift, product)
            });
        }
        Opcode::Dp4a => {
            let byte = |index: usize, value: i64, position: u32| {
                let signed = instruction.sources[index].ty.is_signed();
                if signed { Type::B } else { Type::Ub }.extend(value as u64 >> (8 * position))
            };
            each::<N>(alu, |a, b, c| (0..4).fold(a, |sum, at| sum + byte(1, b, at) * byte(2, c, at)));
        }
        Opcode::Math(function @ (Math::Idiv | Math::Iqot | Math::Irem)) => each_pair::<N>(alu, |a, b, _| {
            let limit = ty.clamp(if a < 0 { i128::MIN } else { i128::MAX });
            let (quotient, remainder) = (a.checked_div(b).unwrap_or(limit), a.checked_rem(b).unwrap_or(limit));
            (if function == Math::Irem { remainder } else { quotient }, remainder)
        }),
        _ => return evaluate_bit_field(alu, operation),
    }
    Ok(())
}

fn evaluate_bit_field<const N: usize>(alu: &mut Alu, operation: &Operation<N>) -> Outcome {
    let instruction = operation.instruction;
    let or_none = |found: u32| if found == 32 { -1 } else { i64::from(found) };
    match instruction.opcode {
        Opcode::Lzd => each::<N>(alu, |a, _, _| (a as u32).leading_zeros().into()),
        Opcode::Cbit => each::<N>(alu, |a, _, _| (a as u32).count_ones().into()),
        Opcode::Fbl => each::<N>(alu, |a, _, _| or_none((a as u32).trailing_zeros())),
        Opcode::Fbh => each::<N>(alu, |a, _, _| or_none((if a < 0 { !a } else { a } as u32).leading_zeros())),
        Opcode::Bfrev => each::<N>(alu, |a, _, _| (a as u32).reverse_bits().into()),
        Opcode::Bfi1 => each::<N>(alu, |width, offset, _| ((1 << (width & 31)) - 1) << (offset & 31)),
        Opcode::Bfi2 => {
            each::<N>(alu, |mask, field, rest| field << ((mask as u32).trailing_zeros() & 31) & mask | rest & !mask);
        }
        Opcode::Bfe => each::<N>(alu, |width, offset, value| {
            let (width, field) = (width & 31, value >> (offset & 31));
            let negative = instruction.sources[2].ty.is_signed() && width != 0 && field >> (width - 1) & 1 != 0;
            if negative { field | -1 << width } else { field & ((1 << width) - 1) }
        }),
        _ => fail!(Operand, "it takes floats, not integers"),
    }
    Ok(())
}

/// A lane's result with no bits lost, for the instructions whose result can outgrow 64 signed bits.
fn exact_result<const N: usize>(alu: &Alu, operation: &Operation<N>, lane: usize) -> i128 {
    let instruction = operation.instruction;
    let source = |index: usize| exact(&instruction.sources[index], alu.integers[index][lane]);
    match instruction.opcode {
        Opcode::Mov => source(0),
        Opcode::Add => source(0) + source(1),
        Opcode::Mul => source(0).wrapping_mul(source(1)),
        Opcode::Sel => source(usize::from(alu.choice >> lane & 1 == 0)),
        _ => alu.result[lane].into(),
    }
}

/// Turns the result into the destination's type, and evaluates the conditional modifier on it.
#[inline(always)]
fn convert<const N: usize>(alu: &mut Alu, operation: &Operation<N>) -> Outcome {
    let instruction = operation.instruction;
    let ty = instruction.destination.ty;
    if instruction.condition == Some(Condition::Overflow) {
        let exact = |lane| exact_result(alu, operation, lane);
        alu.flags = mask_where(N, |lane| exact_of(ty, alu.result[lane]) != exact(lane));
    } else if instruction.condition.is_some() {
        let value = |lane: usize| if ty.is_float() { alu.result[lane].into() } else { exact_of(ty, alu.result[lane]) };
        alu.flags = operation.compare(|lane| (value(lane), 0));
    }
    if ty.is_float() {
        let rounding = FloatMode::of(operation.registers.dword(file::CONTROL))?.rounding;
        let narrow_sources = instruction.used_sources().iter().all(|source| source.ty.size() < 8);
        if ty == Type::F && rounding == Rounding::Nearest && narrow_sources && !instruction.saturate {
            alu.result[..N].iter_mut().for_each(|result| *result = (*result as f32).to_bits().into());
            return Ok(());
        }
        for lane in 0..N {
            let exact = exact_result(alu, operation, lane);
            let value = Inexact::integer(if instruction.saturate { exact.clamp(0, 1) } else { exact });
            let value = if ty == Type::Df { value.round(rounding) } else { value.to_odd() };
            alu.result[lane] = rounding::narrow(ty, value, rounding) as i64;
        }
    } else if instruction.saturate {
        for lane in 0..N {
            alu.result[lane] = ty.clamp(exact_result(alu, operation, lane));
        }
    }
    Ok(())
}

/// The number that a register of type `ty` holds once `bits` are written to it.
fn exact_of(ty: Type, bits: i64) -> i128 {
    if ty == Type::Uq { (bits as u64).into() } else { ty.extend(bits as u64).into() }
}
