//! Floating-point results in each rounding mode, from host arithmetic that rounds to nearest.
//!
//! Floats and half floats are computed as doubles and rounded to odd, which a second rounding cannot get wrong.
//! Doubles are computed with their rounding error, whose sign says whether to take a neighbour instead.

use crate::isa::Type;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    Zero,
}

/// A result rounded to nearest, and what must be added to it to make it exact. Only that number's sign is reliable.
#[derive(Clone, Copy)]
pub struct Inexact {
    value: f64,
    error: f64,
}

impl Inexact {
    #[inline]
    pub fn sum(a: f64, b: f64) -> Self {
        let value = a + b;
        let b_part = value - a;
        Inexact { value, error: (a - (value - b_part)) + (b - b_part) }
    }

    /// `a * b + c`.
    pub fn fused(a: f64, b: f64, c: f64) -> Self {
        let (value, product) = (a.mul_add(b, c), a * b);
        if value.is_infinite() && [a, b, c].iter().all(|operand| operand.is_finite()) {
            return Inexact { value, error: -value };
        }
        let low = Inexact::sum(c, a.mul_add(b, -product));
        let high = Inexact::sum(product, low.value);
        Inexact { value, error: (high.value - value) + high.error + low.error }
    }

    pub fn integer(exact: i128) -> Self {
        let value = exact as f64;
        Inexact { value, error: (exact - value as i128) as f64 }
    }

    #[inline]
    pub fn to_odd(self) -> f64 {
        let bits = self.value.to_bits();
        let toward_zero = u64::from((self.error < 0.0) != (self.value < 0.0));
        f64::from_bits(if self.error.abs() > 0.0 { bits.wrapping_sub(toward_zero) | 1 } else { bits })
    }

    pub fn round(self, rounding: Rounding) -> f64 {
        match rounding.direction(self.value) {
            Rounding::Up if self.error > 0.0 => self.value.next_up(),
            Rounding::Down if self.error < 0.0 => self.value.next_down(),
            _ => self.value,
        }
    }
}

impl Rounding {
    /// Replaces "toward zero" by what it means for this value.
    fn direction(self, value: f64) -> Rounding {
        match self {
            Rounding::Zero if value.is_sign_negative() => Rounding::Up,
            Rounding::Zero => Rounding::Down,
            other => other,
        }
    }
}

const HALF_INFINITY: u64 = 0x7c00;
const HALF_NAN: u64 = 0x7e00;
const HALF_MIN_EXPONENT: i32 = -14;
const HALF_FRACTION_BITS: i32 = 10;

const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The smallest normal value of a float type.
pub fn smallest_normal(ty: Type) -> f64 {
    match ty {
        Type::Hf => power_of_two(HALF_MIN_EXPONENT),
        Type::F => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

/// The value of a float's bits.
#[inline]
pub fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::Hf => widen_half(bits),
        Type::F => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn widen_half(bits: u64) -> f64 {
    let (exponent, fraction) = ((bits >> HALF_FRACTION_BITS & 0x1f) as i32, bits & 0x3ff);
    let magnitude = match exponent {
        0 => fraction as f64 * power_of_two(HALF_MIN_EXPONENT - HALF_FRACTION_BITS),
        0x1f => f64::from_bits(f64::INFINITY.to_bits() | fraction << (52 - HALF_FRACTION_BITS)),
        _ => (fraction | 0x400) as f64 * power_of_two(exponent - 1 + HALF_MIN_EXPONENT - HALF_FRACTION_BITS),
    };
    if bits & 0x8000 != 0 { -magnitude } else { magnitude }
}

/// The bits of `value` rounded to a float type.
#[inline]
pub fn narrow(ty: Type, value: f64, rounding: Rounding) -> u64 {
    match ty {
        Type::Hf => narrow_half(value, rounding),
        Type::F => {
            let nearest = value as f32;
            let rounded = match rounding.direction(value) {
                Rounding::Up if f64::from(nearest) < value => nearest.next_up(),
                Rounding::Down if f64::from(nearest) > value => nearest.next_down(),
                _ => nearest,
            };
            rounded.to_bits().into()
        }
        _ => value.to_bits(),
    }
}

fn narrow_half(value: f64, rounding: Rounding) -> u64 {
    let sign = value.to_bits() >> 63 << 15;
    if !value.is_finite() {
        return sign | if value.is_nan() { HALF_NAN } else { HALF_INFINITY };
    }
    let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(HALF_MIN_EXPONENT);
    let scaled = value.abs() * power_of_two(HALF_FRACTION_BITS - exponent);
    let outward = if sign == 0 { Rounding::Up } else { Rounding::Down };
    let (units, largest) = match rounding {
        Rounding::Nearest => (scaled.round_ties_even(), HALF_INFINITY),
        _ if rounding == outward => (scaled.ceil(), HALF_INFINITY),
        _ => (scaled.floor(), HALF_INFINITY - 1),
    };
    sign | ((((exponent - HALF_MIN_EXPONENT) as u64) << HALF_FRACTION_BITS) + units as u64).min(largest)
}
