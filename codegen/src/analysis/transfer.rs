//! The shape of one instruction, given those of its operands.

use super::{Shape, Stride};
use crate::ir::{IntPredicate, Opcode, Value};
use crate::primitive::is_pure;

const NONE: Stride = Stride::Constant(0);

/// An operation that is not linear, but is monotonic, or periodic over something monotonic, in one strided operand. If
/// that operand does not wrap between the first lane and the last, and the results there differ by as much as a linear
/// value's would, then the lanes between are linear too.
#[derive(Clone, Copy, Debug)]
pub struct Guess {
    /// Which operand is strided. Any other is uniform.
    pub operand: u32,
    /// Whether the operation reads it as signed.
    pub signed: bool,
    /// The result's stride is the operand's, shifted right by this; `None` if the result is uniform.
    pub stride_shift: Option<u32>,
    pub fails_rarely: bool,
}

/// What `instruction` is likely to do to strides over `lanes` lanes.
pub fn guess_of(instruction: Value, shape: &dyn Fn(Value) -> Shape, lanes: u32) -> Option<Guess> {
    use Opcode::*;
    let opcode = instruction.opcode()?;
    if lanes == 0 || !instruction.ty().is_int() || instruction.ty().scalar_bits() > 64 {
        return None;
    }
    let left = instruction.operands().next()?;
    let bits = left.ty().int_bits().filter(|bits| (8..=64).contains(bits))?;
    let right = instruction.operands().nth(1);
    let strides = (shape(left).stride()?, right.map_or(Some(NONE), |right| shape(right).stride())?);
    let (operand, stride, other) = match strides {
        (NONE, NONE) => return None,
        (stride, NONE) => (0, stride, right),
        (NONE, stride) if matches!(opcode, LLVMICmp | LLVMCall | LLVMAnd | LLVMXor) => (1, stride, Some(left)),
        _ => return None,
    };
    let literal = other.and_then(Value::as_uint);
    let step = if let Stride::Constant(step) = stride { Some(step) } else { None };
    // Such a stride is a hash's, not an index's, and is meant to wrap.
    if step.is_some_and(|step| step.unsigned_abs() >> step.trailing_zeros().min(63) >= 1 << 20) {
        return None;
    }
    let spans = |period: u64| step.is_some_and(|step| seldom_wraps(step, lanes, period));
    let guess = |signed, stride_shift, fails_rarely| Some(Guess { operand, signed, stride_shift, fails_rarely });
    match opcode {
        LLVMSExt | LLVMZExt => guess(opcode == LLVMSExt, Some(0), bits >= 32),
        LLVMAShr | LLVMLShr => {
            let shift = literal.filter(|&shift| shift < u64::from(bits))? as u32;
            if step?.trailing_zeros() >= shift {
                guess(opcode == LLVMAShr, Some(shift), bits - step?.trailing_zeros() >= 28)
            } else {
                guess(opcode == LLVMAShr, None, false).filter(|_| spans(1 << shift))
            }
        }
        LLVMXor if literal.map_or(step.is_some(), |bits| spans(1 << bits.trailing_zeros().min(63))) => {
            guess(false, Some(0), false)
        }
        LLVMAnd => match literal {
            None => guess(false, other.is_some_and(is_low_mask).then_some(0), false).filter(|_| step.is_some()),
            Some(mask) if spans(1 << mask.trailing_zeros().min(63)) => guess(false, None, false).filter(|_| mask != 0),
            Some(mask) => {
                let low = mask.trailing_zeros();
                let period = (mask >> low).checked_add(1).filter(|run| run.is_power_of_two())?.checked_mul(1 << low)?;
                guess(false, Some(0), period >= 1 << 31)
                    .filter(|_| step.is_some_and(|step| step.trailing_zeros() >= low) && spans(period))
            }
        },
        LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem if literal.map_or(step.is_some(), spans) => {
            guess(matches!(opcode, LLVMSDiv | LLVMSRem), matches!(opcode, LLVMURem | LLVMSRem).then_some(0), false)
        }
        LLVMICmp => {
            use IntPredicate::*;
            guess(
                !matches!(instruction.int_predicate(), LLVMIntUGT | LLVMIntUGE | LLVMIntULT | LLVMIntULE),
                None,
                false,
            )
        }
        LLVMCall => match instruction.callee()?.intrinsic_name()?.as_str() {
            "llvm.smin" | "llvm.smax" => guess(true, Some(0), false),
            "llvm.umin" | "llvm.umax" => guess(false, Some(0), false),
            _ => None,
        },
        _ => None,
    }
}

/// Whether most slices lie within one period, if their lanes are `step` apart.
pub fn seldom_wraps(step: i64, lanes: u32, period: u64) -> bool {
    /// Unless it holds a whole number of slices, a period must hold this many.
    const FEWEST_SLICES: u64 = 3;
    let span = step.unsigned_abs().saturating_mul(lanes.into()).max(1);
    period / span >= if period.is_multiple_of(span) { 1 } else { FEWEST_SLICES }
}

/// Whether this is `size - 1`, as programs write the mask of a size that is a power of two.
fn is_low_mask(value: Value) -> bool {
    value.is(Opcode::LLVMAdd) && value.operand(1).as_int() == Some(-1)
}

pub fn transfer(instruction: Value, shape: &dyn Fn(Value) -> Shape, lanes: u32) -> Shape {
    let operands = || instruction.operands().map(shape);
    let reads_shared_memory = instruction.is(Opcode::LLVMLoad) && instruction.is_plain_access();
    if !reads_shared_memory && !is_pure(instruction) {
        return Shape::Varying;
    }
    if operands().all(Shape::is_uniform) {
        return Shape::UNIFORM;
    }
    let ty = instruction.ty();
    if reads_shared_memory || operands().any(|shape| shape == Shape::Varying) || !(ty.is_int() || ty.is_pointer()) {
        return Shape::Varying;
    }
    let stride_of = |value: Value| shape(value).stride().unwrap_or(NONE);
    let mut fails_rarely = operands().all(|shape| !matches!(shape, Shape::Likely { fails_rarely: false, .. }));
    let stride = if let Some(stride) = linear_stride(instruction, &stride_of) {
        let stride = if let Stride::Constant(step) = stride {
            Stride::Constant(wrapped(step, ty.scalar_bits()))
        } else {
            stride
        };
        if operands().all(Shape::is_linear) {
            return Shape::Linear(stride);
        }
        stride
    } else if let Some(guess) = guess_of(instruction, shape, lanes) {
        fails_rarely &= guess.fails_rarely;
        match (guess.stride_shift, stride_of(instruction.operand(guess.operand))) {
            (None, _) => NONE,
            (Some(shift), Stride::Constant(step)) => Stride::Constant(step >> shift),
            (Some(_), Stride::Dynamic) => Stride::Dynamic,
        }
    } else {
        return Shape::Varying;
    };
    Shape::Likely { stride, fails_rarely }
}

fn wrapped(value: i64, bits: u32) -> i64 {
    value << (64 - bits.min(64)) >> (64 - bits.min(64))
}

/// The stride of an operation that maps linear operands to a linear result, whatever wraps.
fn linear_stride(instruction: Value, stride_of: &dyn Fn(Value) -> Stride) -> Option<Stride> {
    use {Opcode::*, Stride::*};
    if instruction.operands().all(|operand| stride_of(operand) == NONE) {
        return Some(NONE);
    }
    if !(8..=64).contains(&instruction.ty().scalar_bits()) {
        return None;
    }
    let stride = |index: u32| stride_of(instruction.operand(index));
    let scaled = |stride: Stride, factor: Option<i64>| match (stride, factor) {
        (Constant(step), Some(factor)) => Constant(step.wrapping_mul(factor)),
        _ => Dynamic,
    };
    let sum = |a: Stride, b: Stride| {
        if let (Constant(a), Constant(b)) = (a, b) { Constant(a.wrapping_add(b)) } else { Dynamic }
    };
    let literal = |index: u32| instruction.operand(index).as_int();
    Some(match instruction.opcode()? {
        LLVMAdd => sum(stride(0), stride(1)),
        LLVMSub => sum(stride(0), scaled(stride(1), Some(-1))),
        LLVMXor if literal(1) == Some(-1) => scaled(stride(0), Some(-1)),
        LLVMMul if stride(1) == NONE => scaled(stride(0), literal(1)),
        LLVMMul if stride(0) == NONE => scaled(stride(1), literal(0)),
        LLVMShl if stride(1) == NONE => scaled(stride(0), literal(1).map(|shift| 1i64.wrapping_shl(shift as u32))),
        // In the lanes that run, a disjoint `or` is a sum; the others do not matter.
        LLVMOr if instruction.is_disjoint() => sum(stride(0), stride(1)),
        LLVMTrunc | LLVMPtrToInt | LLVMAddrSpaceCast | LLVMFreeze => stride(0),
        LLVMIntToPtr if instruction.operand(0).ty().scalar_bits() == 64 => stride(0),
        LLVMSelect if stride(0) == NONE => Some(stride(1)).filter(|&first| first == stride(2)).unwrap_or(Dynamic),
        LLVMGetElementPtr => {
            let (_, terms) = instruction.block().function().module().gep_terms(instruction);
            terms.into_iter().try_fold(stride(0), |total, (index, scale)| {
                let is_linear = index.ty().scalar_bits() == 64 || stride_of(index) == NONE;
                is_linear.then(|| sum(total, scaled(stride_of(index), Some(scale))))
            })?
        }
        _ => return None,
    })
}
