//! `convert_*`, with saturation and all four rounding modes, from LLVM's plain casts.

use super::emitter::{Call, Emitter, Operand};
use super::signature::{Element, FLOAT, HALF, INT};
use crate::ir::{FloatPredicate::*, IntPredicate, Opcode, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// Splits a suffix such as `_rtz` off a function's name.
    pub fn split_off(name: &str) -> (&str, Option<Rounding>) {
        [("_rte", Rounding::Nearest), ("_rtz", Rounding::Zero), ("_rtp", Rounding::Up), ("_rtn", Rounding::Down)]
            .into_iter()
            .find_map(|(suffix, rounding)| Some((name.strip_suffix(suffix)?, Some(rounding))))
            .unwrap_or((name, None))
    }
}

/// The stored digits of a floating-point type.
pub fn fraction_bits(bits: u32) -> u32 {
    match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// The least and the greatest value of an integer type.
pub fn range_of(element: Element) -> (i128, i128) {
    let count = 1i128 << element.bits();
    if element.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

impl Emitter<'_> {
    pub(super) fn conversion(&self, call: Call) -> Option<Value> {
        let (name, rounding) = Rounding::split_off(call.name.strip_prefix("convert_")?);
        let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
        let to = Element::named(name.trim_end_matches(|character: char| character.is_ascii_digit()))?;
        let rounding = rounding.unwrap_or(if to.is_float() { Rounding::Nearest } else { Rounding::Zero });
        match call.arguments {
            &[x] if x.element.bits() > 0 => Some(self.convert_with(x, to, saturate, rounding)?.value),
            _ => None,
        }
    }

    /// The cast that C would make, except from `double` to `half`.
    pub fn convert(&self, x: Operand, to: Element) -> Operand {
        let ty = x.ty().with_scalar(self.type_of(to));
        let opcode = match (x.element, to) {
            (from, to) if from == to => return x,
            (Element::Float(from), Element::Float(to)) if from < to => Opcode::LLVMFPExt,
            (Element::Float(_), Element::Float(_)) => Opcode::LLVMFPTrunc,
            (Element::Float(_), Element::Signed(_)) => Opcode::LLVMFPToSI,
            (Element::Float(_), _) => Opcode::LLVMFPToUI,
            (Element::Signed(_), Element::Float(_)) => Opcode::LLVMSIToFP,
            (_, Element::Float(_)) => Opcode::LLVMUIToFP,
            (from, _) => return Operand::new(self.resize(x.value, ty, from.is_signed()), to),
        };
        Operand::new(self.cast(opcode, x.value, ty), to)
    }

    pub fn convert_with(&self, x: Operand, to: Element, saturate: bool, rounding: Rounding) -> Option<Operand> {
        Some(match (x.element, to) {
            (Element::Float(from), Element::Float(bits)) if from <= bits => self.convert(x, to),
            (HALF, _) => self.convert_with(self.convert(x, FLOAT), to, saturate, rounding)?,
            (FLOAT, HALF) | (Element::Float(64), FLOAT) => self.narrow_float(x, to, rounding),
            (Element::Float(64), HALF) if rounding == Rounding::Nearest => self.convert(self.round_to_odd(x), to),
            // Two roundings in one direction are as good as one, and an integer that `float` rounds overflows `half`.
            (_, HALF) => self.narrow_float(self.convert_with(x, FLOAT, false, rounding)?, to, rounding),
            (Element::Float(_), _) => self.float_to_integer(x, to, saturate, rounding)?,
            (_, Element::Float(_)) => self.integer_to_float(x, to, rounding),
            _ if saturate => self.convert(self.clamp_integer(x, to), to),
            _ => self.convert(x, to),
        })
    }

    fn clamp_integer(&self, x: Operand, to: Element) -> Operand {
        let ((from_least, from_most), (least, most)) = (range_of(x.element), range_of(to));
        let mut value = x.value;
        if from_least < least {
            value = self.math("llvm.smax", &[value, x.ty().const_int(least as i64)]);
        }
        if from_most > most {
            let minimum = if x.element.is_signed() { "llvm.smin" } else { "llvm.umin" };
            value = self.math(minimum, &[value, x.ty().const_int(most as i64)]);
        }
        x.with(value)
    }

    fn float_to_integer(&self, x: Operand, to: Element, saturate: bool, rounding: Rounding) -> Option<Operand> {
        let round = |x| match rounding {
            Rounding::Zero => Some(x),
            Rounding::Nearest => self.apply("rint", &[x]),
            Rounding::Up => self.apply("ceil", &[x]),
            Rounding::Down => self.apply("floor", &[x]),
        };
        // Out of range, LLVM's casts give poison, where OpenCL C promises some value.
        let cast = |x| {
            let wide = self.convert(x, if to.bits() < 32 { INT } else { to });
            self.convert(wide.with(self.freeze(wide.value)), to)
        };
        if !saturate {
            return Some(cast(round(x)?));
        }
        if self.library.target.has_clamping && x.element == FLOAT && to.bits() <= 32 {
            let name = if to.is_signed() { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
            let ty = x.ty().with_scalar(self.type_of(to));
            return Some(Operand::new(self.intrinsic(name, &[ty, x.ty()], &[round(x)?.value]), to));
        }
        let (least, most) = range_of(to);
        let limit = |value: i128| x.ty().const_float(value as f64);
        // This also turns NaN into the least value, which is right for unsigned types.
        let raised = || self.select(self.fcmp(LLVMRealOGT, x.value, limit(least)), x.value, limit(least));
        let result = if to.bits() < 32 && self.library.target.overflows_to_least {
            let lowered = self.select(self.fcmp(LLVMRealOGT, x.value, limit(most)), limit(most), x.value);
            // The processor clamps integers as it narrows them.
            self.convert(self.clamp_integer(self.convert(round(x.with(lowered))?, INT), to), to)
        } else if to.bits() <= fraction_bits(x.element.bits()) {
            let raised = raised();
            cast(round(x.with(self.select(self.fcmp(LLVMRealOLT, raised, limit(most)), raised, limit(most))))?)
        } else {
            let raised = round(x.with(raised()))?;
            let (result, is_over) = (cast(raised), self.fcmp(LLVMRealOGE, raised.value, limit(most + 1)));
            result.with(self.select(is_over, result.ty().const_int(most as i64), result.value))
        };
        let is_nan = || self.fcmp(LLVMRealUNO, x.value, x.value);
        Some(if to.is_signed() { result.with(self.select(is_nan(), result.ty().zero(), result.value)) } else { result })
    }

    fn integer_to_float(&self, x: Operand, to: Element, rounding: Rounding) -> Operand {
        let nearest = self.convert(x, to);
        if rounding == Rounding::Nearest || x.element.bits() <= fraction_bits(to.bits()) {
            return nearest;
        }
        let past_range = nearest.ty().const_float((range_of(x.element).1 + 1) as f64);
        let is_past_range = self.fcmp(LLVMRealOGE, nearest.value, past_range);
        let back = self.freeze(self.convert(nearest, x.element).value);
        let less = if x.element.is_signed() { IntPredicate::LLVMIntSLT } else { IntPredicate::LLVMIntULT };
        let is_above = self.or(is_past_range, self.icmp(less, x.value, back));
        let is_below = self.and(self.not(is_past_range), self.icmp(less, back, x.value));
        self.correct(nearest, is_above, is_below, rounding)
    }

    fn narrow_float(&self, x: Operand, to: Element, rounding: Rounding) -> Operand {
        let nearest = self.convert(x, to);
        if rounding == Rounding::Nearest {
            return nearest;
        }
        let back = self.convert(nearest, x.element).value;
        self.correct(nearest, self.fcmp(LLVMRealOGT, back, x.value), self.fcmp(LLVMRealOLT, back, x.value), rounding)
    }

    /// Steps from the nearest number to its neighbour, if it lies on the wrong side of the exact value.
    fn correct(&self, nearest: Operand, is_above: Value, is_below: Value, rounding: Rounding) -> Operand {
        let ty = self.bits_type(nearest.ty());
        let bits = self.bitcast(nearest.value, ty);
        let is_negative = self.icmp(IntPredicate::LLVMIntSLT, bits, ty.zero());
        let (grow, shrink) = (ty.const_int(1), ty.const_int(-1));
        let (is_wrong, step) = match rounding {
            Rounding::Up => (is_below, self.select(is_negative, shrink, grow)),
            Rounding::Down => (is_above, self.select(is_negative, grow, shrink)),
            _ => (self.select(is_negative, is_below, is_above), shrink),
        };
        nearest.with(self.bitcast(self.select(is_wrong, self.add(bits, step), bits), nearest.ty()))
    }

    /// A `float` whose last bit says whether it is inexact, so that it rounds to `half` as the `double` would.
    fn round_to_odd(&self, x: Operand) -> Operand {
        let truncated = self.narrow_float(x, FLOAT, Rounding::Zero);
        let ty = self.bits_type(truncated.ty());
        let is_inexact = self.fcmp(LLVMRealONE, self.convert(truncated, x.element).value, x.value);
        let bits = self.or(self.bitcast(truncated.value, ty), self.resize(is_inexact, ty, false));
        truncated.with(self.bitcast(bits, truncated.ty()))
    }
}
