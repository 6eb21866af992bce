//! Instructions on floats. Lanes are doubles, whatever the operands' types.

use super::alu::{Alu, Operation};
use super::rounding::{self, Inexact, Rounding};
use crate::bits::{Bits, mask_where};
use crate::isa::{Condition, Instruction, Location, Math, Opcode, Operand, Type};
use crate::report::{Outcome, fail, require};

/// The floating-point controls in `cr0.0`.
#[derive(Clone, Copy)]
pub struct FloatMode {
    pub rounding: Rounding,
    control: u32,
}

impl FloatMode {
    #[inline]
    pub fn of(control: u32) -> Outcome<Self> {
        require!(!control.bit(0), Unknown, "the alternate floating-point mode is not simulated");
        let rounding = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero][control.bits(5, 4) as usize];
        Ok(FloatMode { rounding, control })
    }

    fn flush_denormals(self, ty: Type, values: &mut [f64]) {
        let keep_bit = match ty {
            Type::Df => 6,
            Type::F => 7,
            _ => 10,
        };
        if !self.control.bit(keep_bit) {
            let smallest = rounding::smallest_normal(ty);
            for value in values {
                *value = if value.abs() < smallest { 0f64.copysign(*value) } else { *value };
            }
        }
    }
}

/// Whether the instruction passes a source's bits through untouched, denormals and signalling NaNs included.
fn copies_bits(instruction: &Instruction) -> bool {
    let copied = match instruction.opcode {
        Opcode::Mov | Opcode::Sel if instruction.condition.is_none() => instruction.used_sources(),
        Opcode::Csel => &instruction.sources[..2],
        _ => return false,
    };
    !instruction.saturate && copied.iter().all(|s| s.ty == instruction.destination.ty && !s.is_modified())
}

#[inline(always)]
pub fn compute<const N: usize>(alu: &mut Alu, operation: &Operation<N>, mode: FloatMode) -> Outcome {
    let instruction = operation.instruction;
    let (opcode, sources) = (instruction.opcode, instruction.used_sources());
    if opcode == Opcode::Csel {
        read(operation, &sources[2], Some(mode), &mut alu.floats[2]);
        alu.choice = operation.compare(|lane| (alu.floats[2][lane], 0.0));
    }
    if copies_bits(instruction) {
        if opcode == Opcode::Mov {
            operation.read_integers(&sources[0], &mut alu.result);
        } else {
            operation.read_integers(&sources[0], &mut alu.integers[0]);
            operation.read_integers(&sources[1], &mut alu.integers[1]);
            alu.select_integers::<N>();
        }
        return Ok(());
    }
    // A conversion keeps denormals whatever the mode.
    let flushing = (opcode != Opcode::Mov || sources[0].ty == instruction.destination.ty).then_some(mode);
    for (source, values) in sources.iter().zip(&mut alu.floats) {
        read(operation, source, flushing, values);
    }
    if matches!(opcode, Opcode::Cmp | Opcode::Cmpn | Opcode::Sel) && instruction.condition.is_some() {
        let holds = compare(alu, operation);
        if opcode != Opcode::Sel {
            alu.deliver_comparison(operation, holds);
            return Ok(());
        }
        alu.choice = holds;
    }
    evaluate(alu, operation, mode)?;
    convert(alu, operation, mode.rounding, flushing);
    Ok(())
}

#[inline(always)]
fn read<const N: usize>(
    operation: &Operation<N>,
    source: &Operand,
    flushing: Option<FloatMode>,
    values: &mut [f64; 32],
) {
    operation.read_floats(source, values);
    let values = &mut values[..N];
    if let Some(mode) = flushing {
        mode.flush_denormals(source.ty, values);
    }
    if source.absolute {
        values.iter_mut().for_each(|value| *value = value.abs());
    }
    if source.negate {
        values.iter_mut().for_each(|value| *value = -*value);
    }
}

/// `cmpn`, and `sel` as minimum or maximum, prefer a number to a NaN.
#[inline(always)]
fn compare<const N: usize>(alu: &Alu, operation: &Operation<N>) -> u32 {
    let (instruction, [first, second, _]) = (operation.instruction, &alu.floats);
    let holds = operation.compare(|lane| (first[lane], second[lane]));
    let second_is_nan = || mask_where(N, |lane| second[lane].is_nan());
    match (instruction.opcode, instruction.condition) {
        (Opcode::Cmpn, Some(Condition::Ne)) => holds & !second_is_nan(),
        (Opcode::Cmpn, _) | (Opcode::Sel, Some(Condition::Lt | Condition::Ge)) => holds | second_is_nan(),
        _ => holds,
    }
}

#[inline(always)]
fn each<const N: usize>(alu: &mut Alu, function: impl Fn(f64, f64, f64) -> f64) {
    let [first, second, third] = &alu.floats;
    for lane in 0..N {
        alu.float_result[lane] = function(first[lane], second[lane], third[lane]);
    }
}

/// Computes `x * y + z` with one rounding, for the `(x, y, z)` that `arrange` makes of the sources.
#[inline(always)]
fn fuse<const N: usize>(
    alu: &mut Alu,
    operation: &Operation<N>,
    rounding: Rounding,
    arrange: impl Fn(f64, f64, f64) -> (f64, f64, f64),
) {
    if operation.instruction.sources[0].ty != Type::Df && rounding != Rounding::Down {
        // The product of two floats is exact as a double.
        each::<N>(alu, |a, b, c| {
            let (x, y, z) = arrange(a, b, c);
            Inexact::sum(x * y, z).to_odd()
        });
    } else {
        let double = operation.instruction.sources[0].ty == Type::Df;
        each::<N>(alu, |a, b, c| fuse_carefully(arrange(a, b, c), rounding, double));
    }
}

fn fuse_carefully((x, y, z): (f64, f64, f64), rounding: Rounding, double: bool) -> f64 {
    match rounding {
        Rounding::Nearest => x.mul_add(y, z),
        // By symmetry, which also gives an exact zero the negative sign that it has in this mode.
        Rounding::Down => -fuse_carefully((-x, y, -z), Rounding::Up, double),
        _ if double => Inexact::fused(x, y, z).round(rounding),
        _ => Inexact::sum(x * y, z).to_odd(),
    }
}

#[inline(always)]
fn evaluate<const N: usize>(alu: &mut Alu, operation: &Operation<N>, mode: FloatMode) -> Outcome {
    let (instruction, rounding) = (operation.instruction, mode.rounding);
    let directed = rounding != Rounding::Nearest;
    match instruction.opcode {
        Opcode::Mov => each::<N>(alu, |a, _, _| a),
        Opcode::Sel | Opcode::Csel => {
            for lane in 0..N {
                alu.float_result[lane] = alu.floats[usize::from(alu.choice >> lane & 1 == 0)][lane];
            }
        }
        Opcode::Add if directed => fuse(alu, operation, rounding, |a, b, _| (a, 1.0, b)),
        Opcode::Add => each::<N>(alu, |a, b, _| a + b),
        // Adding a zero of the product's own sign changes nothing in any mode.
        Opcode::Mul if directed => fuse(alu, operation, rounding, |a, b, _| (a, b, 0f64.copysign(a * b))),
        Opcode::Mul => each::<N>(alu, |a, b, _| a * b),
        Opcode::Mad | Opcode::Madm => fuse(alu, operation, rounding, |a, b, c| (b, c, a)),
        Opcode::Mac => {
            read(operation, operation.accumulator, Some(mode), &mut alu.floats[2]);
            fuse(alu, operation, rounding, |a, b, sum| (a, b, sum));
        }
        Opcode::Lrp => each::<N>(alu, |weight, a, b| weight * a + (1.0 - weight) * b),
        Opcode::Frc => each::<N>(alu, |a, _, _| a - a.floor()),
        Opcode::Rndu => each::<N>(alu, |a, _, _| a.ceil()),
        Opcode::Rndd => each::<N>(alu, |a, _, _| a.floor()),
        Opcode::Rnde => each::<N>(alu, |a, _, _| a.round_ties_even()),
        Opcode::Rndz => each::<N>(alu, |a, _, _| a.trunc()),
        Opcode::Dp2 | Opcode::Dp3 | Opcode::Dp4 | Opcode::Dph => dot_product(alu, operation),
        Opcode::Line => {
            // The slope is the scalar src0, and the intercept is three floats after it.
            let slope = &instruction.sources[0];
            let location = slope.direct().map_or(Location::Null, |start| Location::Direct(start + 12));
            read(operation, &Operand { location, ..*slope }, Some(mode), &mut alu.floats[2]);
            fuse(alu, operation, rounding, |slope, x, intercept| (slope, x, intercept));
        }
        Opcode::Math(function) if !function.is_integer() => math(alu, operation, function),
        _ => fail!(Operand, "it takes integers, not floats"),
    }
    Ok(())
}

fn dot_product<const N: usize>(alu: &mut Alu, operation: &Operation<N>) {
    let opcode = operation.instruction.opcode;
    let terms = match opcode {
        Opcode::Dp2 => 2,
        Opcode::Dp4 => 4,
        _ => 3,
    };
    let [first, second, _] = &alu.floats;
    for lane in 0..N {
        let start = lane / 4 * 4;
        let homogeneous = if opcode == Opcode::Dph { second[start + 3] } else { -0.0 };
        alu.float_result[lane] = (start..start + terms).fold(homogeneous, |sum, at| sum + first[at] * second[at]);
    }
}

fn math<const N: usize>(alu: &mut Alu, operation: &Operation<N>, function: Math) {
    let apply: fn(f64, f64) -> f64 = match function {
        Math::Inv => |a, _| a.recip(),
        Math::Log => |a, _| a.log2(),
        Math::Exp => |a, _| a.exp2(),
        Math::Sqrt => |a, _| a.sqrt(),
        Math::Rsqt => |a, _| a.sqrt().recip(),
        Math::Sin => |a, _| a.sin(),
        Math::Cos => |a, _| a.cos(),
        Math::Fdiv => |a, b| a / b,
        Math::Pow => |a, b| (b * a.abs().log2()).exp2(),
        _ => return start_macro(alu, operation, function),
    };
    each::<N>(alu, |a, b, _| apply(a, b));
}

/// `invm` and `rsqtm` give a first approximation for `madm` to refine, or set the flag and give the final result.
///
/// Silicon carries extra exponent bits through the refinement. Here the operands that would need them take the second
/// way too, so `madm` can be a plain `mad`.
fn start_macro<const N: usize>(alu: &mut Alu, operation: &Operation<N>, function: Math) {
    let limit = if operation.instruction.sources[0].ty == Type::Df { 1e120 } else { 1e12 };
    let ordinary = |value: f64| (1.0 / limit..limit).contains(&value);
    let to_float_precision = |value: f64| f64::from_bits((value.to_bits() + (1 << 28)) & !((1 << 29) - 1));
    alu.flags = 0;
    for lane in 0..N {
        let (a, b) = (alu.floats[0][lane], alu.floats[1][lane]);
        let (refine, estimate, result) = match function {
            Math::Invm => (ordinary(a.abs()) && ordinary(b.abs()), b.recip(), a / b),
            _ => (ordinary(a), a.sqrt().recip(), a.sqrt()),
        };
        alu.flags |= u32::from(!refine) << lane;
        alu.float_result[lane] = if refine { to_float_precision(estimate) } else { result };
    }
}

/// Turns the result into the destination's type, and evaluates the conditional modifier on it.
#[inline(always)]
fn convert<const N: usize>(alu: &mut Alu, operation: &Operation<N>, rounding: Rounding, flushing: Option<FloatMode>) {
    let instruction = operation.instruction;
    let (ty, source_type) = (instruction.destination.ty, instruction.sources[0].ty);
    let (values, results) = (&mut alu.float_result[..N], &mut alu.result[..N]);
    let rounded = |ty, value| rounding::widen(ty, rounding::narrow(ty, value, rounding));
    if !ty.is_float() {
        for (result, &value) in results.iter_mut().zip(&*values) {
            let value = rounded(source_type, value);
            *result = ty.clamp(if ty == Type::Uq { (value as u64).into() } else { (value as i64).into() });
        }
        if instruction.condition.is_some() {
            alu.flags = operation.compare(|lane| (results[lane], 0));
        }
        return;
    }
    if let Some(mode) = flushing {
        mode.flush_denormals(ty, values);
    }
    if instruction.condition.is_some() {
        alu.flags = operation.compare(|lane| (rounded(ty, values[lane]), 0.0));
    }
    if instruction.saturate {
        values.iter_mut().for_each(|value| *value = if *value > 0.0 { value.min(1.0) } else { 0.0 });
    }
    let pairs = results.iter_mut().zip(&*values);
    if ty == Type::F && rounding == Rounding::Nearest {
        pairs.for_each(|(result, &value)| *result = (value as f32).to_bits().into());
    } else {
        pairs.for_each(|(result, &value)| *result = rounding::narrow(ty, value, rounding) as i64);
    }
}
