//! Division of dwords. The hardware's takes dozens of cycles for every eight lanes, so a constant divisor becomes a
//! multiplication by its reciprocal.

use super::{Builder, Source};
use crate::intel::isa::{Math, Opcode, Type};

/// `factor / 2^shift`, which is at least the reciprocal of a divisor, and too close to it to change any quotient.
struct Reciprocal {
    factor: u64,
    shift: u32,
}

impl Reciprocal {
    /// The shortest one for dividends of up to `bits` bits that is shifted by at least `least`.
    fn of(divisor: u32, bits: u32, least: u32) -> Self {
        let factor = |shift: u32| (1u128 << shift).div_ceil(divisor.into());
        let is_close = |&shift: &u32| (factor(shift) * u128::from(divisor) - (1 << shift)) << bits <= 1 << shift;
        let shift = (least..64).find(is_close).unwrap_or(64);
        Self { factor: factor(shift) as u64, shift }
    }
}

impl Builder {
    /// The quotient and the remainder.
    pub fn divide(&mut self, ty: Type, dividend: Source, divisor: Source) -> [Source; 2] {
        let Some(constant @ 1..) = divisor.bits() else {
            return [Math::Quotient, Math::Remainder].map(|function| self.math(function, ty, &[dividend, divisor]));
        };
        let is_negative = ty.is_signed() && (constant as i32) < 0;
        let magnitude = if is_negative { constant.wrapping_neg() } else { constant };
        let quotient = match ty.is_signed() && self.significant_bits(dividend) == 32 {
            true => self.signed_quotient(dividend, magnitude),
            false => self.unsigned_quotient(dividend, magnitude),
        };
        let taken = self.multiply(quotient, Source::constant(magnitude));
        [if is_negative { self.subtract(Source::ZERO, quotient) } else { quotient }, self.subtract(dividend, taken)]
    }

    fn unsigned_quotient(&mut self, dividend: Source, divisor: u32) -> Source {
        if divisor.is_power_of_two() {
            return self.shift_by(Opcode::Shr, dividend, divisor.ilog2());
        }
        let bits = self.significant_bits(dividend);
        let Reciprocal { factor, shift } = Reciprocal::of(divisor, bits, 0);
        if u128::from(factor) << bits <= 1 << 32 && shift < 32 {
            let product = self.multiply(dividend, Source::constant(factor as u32));
            return self.shift_by(Opcode::Shr, product, shift);
        }
        let Reciprocal { factor, shift } = Reciprocal::of(divisor, bits, 32);
        let upper = self.multiply_high(Type::U32, dividend, Source::constant(factor as u32));
        if factor >> 32 == 0 {
            return self.shift_by(Opcode::Shr, upper, shift - 32);
        }
        // The factor's 33rd bit adds the dividend. Taking the mean of the two keeps that from overflowing.
        let difference = self.subtract(dividend, upper);
        let halfway = self.shift_by(Opcode::Shr, difference, 1);
        let mean = self.add(halfway, upper);
        self.shift_by(Opcode::Shr, mean, shift - 33)
    }

    fn signed_quotient(&mut self, dividend: Source, divisor: u32) -> Source {
        let sign = self.sign(dividend);
        if divisor.is_power_of_two() {
            let rounding = match divisor {
                2 => self.shift_by(Opcode::Shr, dividend, 31),
                _ => self.and(sign, Source::constant(divisor - 1)),
            };
            let rounded = self.add(dividend, rounding);
            return self.shift_by(Opcode::Asr, rounded, divisor.ilog2());
        }
        let Reciprocal { factor, shift } = Reciprocal::of(divisor, 31, 32);
        let upper = self.multiply_high(Type::I32, dividend, Source::constant(factor as u32));
        // As a signed dword, a factor with its top bit set is 2^32 too small.
        let upper = if factor >> 31 == 0 { upper } else { self.add(upper, dividend) };
        let rounded_down = self.shift_by(Opcode::Asr, upper, shift - 32);
        self.subtract(rounded_down, sign)
    }
}
