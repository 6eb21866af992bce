//! 64-bit integers as pairs of dwords, which every generation can do.

use super::{Builder, Operation, Source};
use crate::intel::isa::{Condition, Math, Opcode, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wide {
    pub low: Source,
    pub high: Source,
}

const TWO_TO_32: f64 = (1u64 << 32) as f64;

impl Wide {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(bits: u64) -> Self {
        Self { low: Source::constant(bits as u32), high: Source::constant((bits >> 32) as u32) }
    }

    pub fn zero_extended(low: Source) -> Self {
        Self { low, high: Source::ZERO }
    }

    pub fn bits(self) -> Option<u64> {
        Some(u64::from(self.high.bits()?) << 32 | u64::from(self.low.bits()?))
    }

    /// Applies an operation to the low halves and to the high halves.
    pub fn zip(self, other: Self, mut operation: impl FnMut(Source, Source) -> Source) -> Self {
        Self { low: operation(self.low, other.low), high: operation(self.high, other.high) }
    }
}

impl Builder {
    pub fn pack(&mut self, wide: Wide) -> Source {
        self.emit(Operation::Pack, Type::F64, &[wide.low, wide.high])
    }

    pub fn unpack(&mut self, qword: Source) -> Wide {
        let [low, high] = self.made_by(qword, Operation::Pack, Type::F64).unwrap_or_else(|| {
            [0, 1].map(|part| self.emit(Operation::Plain(Opcode::Mov), Type::U32, &[qword.part(Type::U32, part)]))
        });
        Wide { low, high }
    }

    pub fn wide_add(&mut self, left: Wide, right: Wide) -> Wide {
        let sum = left.zip(right, |left, right| self.add(left, right));
        if left.low == Source::ZERO || right.low == Source::ZERO {
            return sum;
        }
        let carry = self.compare(Condition::Less, Type::U32, sum.low, right.low);
        Wide { high: self.subtract(sum.high, carry), ..sum }
    }

    pub fn wide_subtract(&mut self, left: Wide, right: Wide) -> Wide {
        let difference = left.zip(right, |left, right| self.subtract(left, right));
        let borrow = self.compare(Condition::Less, Type::U32, left.low, right.low);
        Wide { high: self.add(difference.high, borrow), ..difference }
    }

    fn is_sign_extended(&self, wide: Wide) -> bool {
        match wide.bits() {
            Some(bits) => i32::try_from(bits as i64).is_ok(),
            None if wide.high == Source::ZERO => self.significant_bits(wide.low) < 32,
            None => {
                let sign = [wide.low, Source::constant(31)].map(|source| source.view(Type::I32));
                self.made_by(wide.high, Operation::Plain(Opcode::Asr), Type::I32) == Some(sign)
            }
        }
    }

    fn product(&mut self, ty: Type, left: Source, right: Source) -> Wide {
        Wide { low: self.multiply(left, right), high: self.multiply_high(ty, left, right) }
    }

    pub fn wide_multiply(&mut self, left: Wide, right: Wide) -> Wide {
        if let Some(bits) = right.bits().filter(|bits| bits.is_power_of_two()) {
            return self.wide_shift(Opcode::Shl, left, Source::constant(bits.ilog2()));
        }
        if self.is_sign_extended(left) && self.is_sign_extended(right) {
            return self.product(Type::I32, left.low, right.low);
        }
        let product = self.product(Type::U32, left.low, right.low);
        let crossed = [self.multiply(left.low, right.high), self.multiply(left.high, right.low)];
        Wide { high: crossed.into_iter().fold(product.high, |sum, term| self.add(sum, term)), ..product }
    }

    /// The upper half of an unsigned 128-bit product.
    pub fn wide_multiply_high(&mut self, left: Wide, right: Wide) -> Wide {
        let lowest = self.multiply_high(Type::U32, left.low, right.low);
        let first = self.product(Type::U32, left.high, right.low);
        let first = self.wide_add(first, Wide::zero_extended(lowest));
        let second = self.product(Type::U32, left.low, right.high);
        let second = self.wide_add(second, Wide::zero_extended(first.low));
        let top = self.product(Type::U32, left.high, right.high);
        [first.high, second.high].into_iter().fold(top, |sum, carry| self.wide_add(sum, Wide::zero_extended(carry)))
    }

    /// `Shl`, `Shr` or `Asr`, by the low six bits of `count`.
    pub fn wide_shift(&mut self, opcode: Opcode, source: Wide, count: Source) -> Wide {
        // Bits move from the `leading` word into the `trailing` one.
        let is_left = opcode == Opcode::Shl;
        let (leading, trailing) = if is_left { (source.low, source.high) } else { (source.high, source.low) };
        let (along, against) = if is_left { (Opcode::Shl, Opcode::Shr) } else { (Opcode::Shr, Opcode::Shl) };
        let crossing = match count.bits() {
            Some(count) if count % 32 == 0 => Source::ZERO,
            Some(count) => self.shift_by(against, leading, 32 - count % 32),
            None => {
                // Two steps, since a shift by 32 would be a shift by 0.
                let (once, rest) = (self.shift_by(against, leading, 1), self.not(count));
                self.shift(against, once, rest)
            }
        };
        let (moved, kept) = (self.shift(opcode, leading, count), self.shift(along, trailing, count));
        let joined = self.or(kept, crossing);
        let fill = if opcode == Opcode::Asr { self.sign(leading) } else { Source::ZERO };
        let whole_word = self.and(count, Source::constant(32));
        let is_far = self.compare(Condition::NotEqual, Type::U32, whole_word, Source::ZERO);
        let (leading, trailing) = (self.select(is_far, fill, moved), self.select(is_far, moved, joined));
        if is_left { Wide { low: leading, high: trailing } } else { Wide { low: trailing, high: leading } }
    }

    pub fn wide_compare(&mut self, condition: Condition, is_signed: bool, left: Wide, right: Wide) -> Source {
        let ty = Type::integer(32, is_signed);
        if self.is_sign_extended(left) && self.is_sign_extended(right) {
            return self.compare(condition, ty, left.low, right.low);
        }
        if is_signed && right == Wide::ZERO && matches!(condition, Condition::Less | Condition::GreaterOrEqual) {
            return self.compare(condition, ty, left.high, Source::ZERO);
        }
        let by_low = self.compare(condition, Type::U32, left.low, right.low);
        let high_is_equal = self.compare(Condition::Equal, Type::U32, left.high, right.high);
        let low_decides = self.and(high_is_equal, by_low);
        let strict = match condition {
            Condition::Equal => return low_decides,
            Condition::LessOrEqual => Condition::Less,
            Condition::GreaterOrEqual => Condition::Greater,
            strict => strict,
        };
        let by_high = self.compare(strict, ty, left.high, right.high);
        self.or(if condition == Condition::NotEqual { by_low } else { low_decides }, by_high)
    }

    pub fn wide_select(&mut self, boolean: Source, if_true: Wide, if_false: Wide) -> Wide {
        if_true.zip(if_false, |if_true, if_false| self.select(boolean, if_true, if_false))
    }

    /// Negates where `sign` is all ones.
    pub fn wide_with_sign(&mut self, source: Wide, sign: Source) -> Wide {
        let mask = Wide { low: sign, high: sign };
        let flipped = source.zip(mask, |source, mask| self.xor(source, mask));
        self.wide_subtract(flipped, mask)
    }

    /// The unsigned quotient and remainder.
    ///
    /// A float gives 2^64 / `divisor` to 19 bits, from below. Two Newton steps, which keep it below, bring it within
    /// 2 of the true value. The quotient that it yields is then at most 2 too small.
    pub fn wide_divide(&mut self, dividend: Wide, divisor: Wide) -> [Wide; 2] {
        if dividend.high == Source::ZERO && divisor.high == Source::ZERO {
            return self.divide(Type::U32, dividend.low, divisor.low).map(Wide::zero_extended);
        }
        let reciprocal = match divisor.bits() {
            Some(bits @ 1..) => Wide::constant(u64::MAX / bits),
            _ => self.wide_reciprocal(divisor),
        };
        let mut quotient = self.wide_multiply_high(dividend, reciprocal);
        let taken = self.wide_multiply(quotient, divisor);
        let mut remainder = self.wide_subtract(dividend, taken);
        for _ in 0..2 {
            let is_short = self.wide_compare(Condition::GreaterOrEqual, false, remainder, divisor);
            let reduced = self.wide_subtract(remainder, divisor);
            quotient = self.wide_subtract(quotient, Wide { low: is_short, high: is_short });
            remainder = self.wide_select(is_short, reduced, remainder);
        }
        [quotient, remainder]
    }

    fn wide_reciprocal(&mut self, divisor: Wide) -> Wide {
        const JUST_BELOW_ONE: f64 = 1.0 - 1.0 / (1 << 20) as f64;
        let rounded = self.halves_to_float(Type::F32, Type::U32, divisor);
        let inverse = self.math(Math::Reciprocal, Type::F32, &[rounded]);
        let scale = self.float(Type::F32, TWO_TO_32 * TWO_TO_32 * JUST_BELOW_ONE);
        let estimate = self.float_multiply(Type::F32, inverse, scale);
        let mut reciprocal = self.float_to_wide(Type::F32, estimate);
        let negated = self.wide_subtract(Wide::ZERO, divisor);
        for _ in 0..2 {
            let shortfall = self.wide_multiply(negated, reciprocal);
            let correction = self.wide_multiply_high(reciprocal, shortfall);
            reciprocal = self.wide_add(reciprocal, correction);
        }
        reciprocal
    }

    /// Converts each half and adds them, which rounds only once if the result is a double.
    pub fn halves_to_float(&mut self, ty: Type, high_type: Type, source: Wide) -> Source {
        let (low, high) = (self.convert(ty, Type::U32, source.low), self.convert(ty, high_type, source.high));
        let scale = self.float(ty, TWO_TO_32);
        let raised = self.float_multiply(ty, high, scale);
        self.float_add(ty, raised, low)
    }

    /// An unsigned integer as the nearest float: its 32 leading bits, the last of them sticky, times a power of two.
    pub fn wide_to_single(&mut self, source: Wide) -> Source {
        const EXPONENT_BIAS: u32 = 127;
        let zeros = self.unary(Opcode::Lzd, Type::U32, source.high);
        let normal = self.wide_shift(Opcode::Shl, source, zeros);
        let sticky = self.minimum(Type::U32, normal.low, Source::constant(1));
        let leading = self.or(normal.high, sticky);
        let rounded = self.convert(Type::F32, Type::U32, leading);
        let exponent = self.subtract(Source::constant(EXPONENT_BIAS + 32), zeros);
        let scale = self.shift_by(Opcode::Shl, exponent, f32::MANTISSA_DIGITS - 1);
        self.float_multiply(Type::F32, rounded, scale)
    }

    /// Truncates a float that is not negative.
    pub fn float_to_wide(&mut self, ty: Type, source: Source) -> Wide {
        let (down, up) = (self.float(ty, 1.0 / TWO_TO_32), self.float(ty, -TWO_TO_32));
        let lowered = self.float_multiply(ty, source, down);
        let high = self.convert(Type::U32, ty, lowered);
        let taken = self.convert(ty, Type::U32, high);
        let rest = self.fused_multiply_add(ty, taken, up, source);
        Wide { low: self.convert(Type::U32, ty, rest), high }
    }
}
