//! Integer arithmetic, at every width up to 64 bits.

use super::Selector;
use super::elements::Element;
use super::origins::Origin;
use crate::intel::isa::{Condition, Opcode as Gen, Type};
use crate::intel::ssa::{Operation, Source, Wide};
use crate::ir::{self, IntPredicate, Opcode};

const ONE: Source = Source::constant(1);

/// Also whether it is signed.
pub fn condition_of(predicate: IntPredicate) -> (Condition, bool) {
    use IntPredicate::*;
    let condition = match predicate {
        LLVMIntEQ => Condition::Equal,
        LLVMIntNE => Condition::NotEqual,
        LLVMIntUGT | LLVMIntSGT => Condition::Greater,
        LLVMIntUGE | LLVMIntSGE => Condition::GreaterOrEqual,
        LLVMIntULT | LLVMIntSLT => Condition::Less,
        LLVMIntULE | LLVMIntSLE => Condition::LessOrEqual,
    };
    (condition, matches!(predicate, LLVMIntSGT | LLVMIntSGE | LLVMIntSLT | LLVMIntSLE))
}

impl Selector<'_> {
    /// An integer of any width as 64 bits. What is not used of them is dead code.
    pub(super) fn widen(&mut self, element: Element, bits: u32, is_signed: bool) -> Wide {
        if bits > 32 {
            // A word of one bit is taken for a boolean, which has all its bits alike.
            let high = if bits == 33 { self.lowest_bit(element.high) } else { element.high };
            return Wide { low: element.low, high: self.build.extend(high, bits - 32, is_signed) };
        }
        let low = self.build.extend(element.low, bits, is_signed);
        Wide { low, high: if is_signed { self.build.sign(low) } else { Source::ZERO } }
    }

    /// The low bits of a result as an integer of that width.
    pub(super) fn narrow(&mut self, wide: Wide, bits: u32) -> Element {
        match bits {
            1 => self.lowest_bit(wide.low).into(),
            ..=32 => wide.low.into(),
            _ => wide.into(),
        }
    }

    pub(super) fn logic(&mut self, opcode: Opcode, left: Source, right: Source) -> Source {
        match opcode {
            Opcode::LLVMAnd => self.build.and(left, right),
            Opcode::LLVMOr => self.build.or(left, right),
            _ => self.build.xor(left, right),
        }
    }

    pub(super) fn integer_arithmetic(
        &mut self,
        value: ir::Value,
        opcode: Opcode,
        operands: &[Element],
    ) -> Option<Element> {
        use Opcode::*;
        let (bits, result_bits) = (value.operand(0).ty().scalar_bits(), value.ty().scalar_bits());
        let result = match (opcode, operands) {
            (LLVMTrunc, &[source]) => source.wide(),
            (LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMIntToPtr, &[source]) => {
                self.widen(source, bits, opcode == LLVMSExt)
            }
            (LLVMICmp, &[left, right]) => return Some(self.integer_comparison(value, left, right).into()),
            // A sum lets the constant part of an address be found.
            (LLVMOr, &[left, right]) if bits >= 32 && value.is_disjoint() => {
                left.wide().zip(right.wide(), |l, r| self.build.add(l, r))
            }
            (LLVMAnd | LLVMOr | LLVMXor, &[left, right]) => {
                return Some(left.wide().zip(right.wide(), |left, right| self.logic(opcode, left, right)).into());
            }
            (LLVMAdd | LLVMSub | LLVMMul, &[left, right]) => self.ring(opcode, bits, left.wide(), right.wide()),
            (LLVMShl | LLVMLShr | LLVMAShr, &[source, count]) => {
                let opcode = if opcode == LLVMShl {
                    Gen::Shl
                } else if opcode == LLVMLShr {
                    Gen::Shr
                } else {
                    Gen::Asr
                };
                let count = if bits < 8 { self.build.extend(count.low, bits, false) } else { count.low };
                self.shift(opcode, bits, source, count)
            }
            (LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem, &[left, right]) => {
                let is_signed = matches!(opcode, LLVMSDiv | LLVMSRem);
                let [left, right] = [left, right].map(|operand| self.widen(operand, bits, is_signed));
                self.divide(bits, is_signed, left, right)[usize::from(matches!(opcode, LLVMURem | LLVMSRem))]
            }
            _ => return None,
        };
        Some(self.narrow(result, result_bits))
    }

    /// The operations whose low bits do not depend on the operands' high bits.
    fn ring(&mut self, opcode: Opcode, bits: u32, left: Wide, right: Wide) -> Wide {
        match (opcode, bits > 32) {
            (Opcode::LLVMAdd, true) => self.build.wide_add(left, right),
            (Opcode::LLVMSub, true) => self.build.wide_subtract(left, right),
            (_, true) => self.build.wide_multiply(left, right),
            (Opcode::LLVMAdd, false) => Wide::zero_extended(self.build.add(left.low, right.low)),
            (Opcode::LLVMSub, false) => Wide::zero_extended(self.build.subtract(left.low, right.low)),
            (_, false) => {
                let factor = if bits <= 16 { self.build.extend(right.low, 16, false) } else { right.low };
                Wide::zero_extended(self.build.multiply(left.low, factor))
            }
        }
    }

    fn shift(&mut self, opcode: Gen, bits: u32, source: Element, count: Source) -> Wide {
        let source = if opcode == Gen::Shl { source.wide() } else { self.widen(source, bits, opcode == Gen::Asr) };
        if bits > 32 {
            self.build.wide_shift(opcode, source, count)
        } else {
            Wide::zero_extended(self.build.shift(opcode, source.low, count))
        }
    }

    pub(super) fn compare_integers(
        &mut self,
        condition: Condition,
        is_signed: bool,
        bits: u32,
        operands: [Element; 2],
    ) -> Source {
        let [left, right] = operands.map(|operand| self.widen(operand, bits, is_signed));
        if bits > 32 {
            self.build.wide_compare(condition, is_signed, left, right)
        } else {
            self.build.compare(condition, Type::integer(32, is_signed), left.low, right.low)
        }
    }

    fn integer_comparison(&mut self, comparison: ir::Value, left: Element, right: Element) -> Source {
        let (condition, is_signed) = condition_of(comparison.int_predicate());
        let [first, second] = [0, 1].map(|index| self.origins.of(comparison.operand(index)));
        let is_equality = matches!(condition, Condition::Equal | Condition::NotEqual);
        let offsets = match first.filter(|_| first == second) {
            Some(Origin::Buffer(_) | Origin::Segment(_)) => Some((left.offset, right.offset)),
            Some(Origin::Local | Origin::Private) if !is_equality => Some((left.low, right.low)),
            _ => None,
        };
        match offsets {
            Some((left, right)) if is_equality => return self.build.compare(condition, Type::U32, left, right),
            // A loop that counts down may take a pointer just below its array, and so an offset below 0.
            Some((left, right)) => {
                let distance = self.build.subtract(left, right);
                return self.build.compare(condition, Type::I32, distance, Source::ZERO);
            }
            None => {}
        }
        self.compare_integers(condition, is_signed, comparison.operand(0).ty().scalar_bits(), [left, right])
    }

    /// The quotient and the remainder of operands that are already widened.
    fn divide(&mut self, bits: u32, is_signed: bool, dividend: Wide, divisor: Wide) -> [Wide; 2] {
        if bits <= 32 {
            return self.build.divide(Type::integer(32, is_signed), dividend.low, divisor.low).map(Wide::zero_extended);
        }
        let signs =
            [dividend, divisor].map(|operand| if is_signed { self.build.sign(operand.high) } else { Source::ZERO });
        let magnitudes = [self.build.wide_with_sign(dividend, signs[0]), self.build.wide_with_sign(divisor, signs[1])];
        let [quotient, remainder] = self.build.wide_divide(magnitudes[0], magnitudes[1]);
        let quotient_sign = self.build.xor(signs[0], signs[1]);
        [self.build.wide_with_sign(quotient, quotient_sign), self.build.wide_with_sign(remainder, signs[0])]
    }

    /// `name` lacks its `llvm.`. Most intrinsics have one result; those that report an overflow have two.
    pub(super) fn integer_intrinsic(&mut self, name: &str, bits: u32, operands: &[Element]) -> Option<Vec<Element>> {
        let is_signed = name.starts_with('s');
        let result = match (name, operands) {
            ("smin" | "smax" | "umin" | "umax", &[left, right]) => {
                self.extreme(name.ends_with("min"), is_signed, bits, [left, right])
            }
            ("abs", &[source, _]) if bits <= 32 => {
                let source = self.build.extend(source.low, bits, true);
                Wide::zero_extended(self.build.absolute(Type::I32, source))
            }
            ("abs", &[source, _]) => {
                let source = self.widen(source, bits, true);
                let sign = self.build.sign(source.high);
                self.build.wide_with_sign(source, sign)
            }
            ("ctlz" | "cttz" | "ctpop", &[source, ..]) => Wide::zero_extended(self.count_bits(name, bits, source)),
            ("bswap" | "bitreverse", &[source]) => {
                let source = self.widen(source, bits, false);
                let [high, low] = [source.low, source.high].map(|word| match name {
                    "bswap" => self.swap_bytes(word),
                    _ => self.build.unary(Gen::Bfrev, Type::U32, word),
                });
                let reversed = if bits > 32 { Wide { low, high } } else { Wide::zero_extended(high) };
                self.build.wide_shift(Gen::Shr, reversed, Source::constant(bits.next_multiple_of(32) - bits))
            }
            ("fshl" | "fshr", &[upper, lower, count]) => {
                self.funnel_shift(name == "fshl", bits, upper, lower, count.low)?
            }
            ("scmp" | "ucmp", &[left, right]) => {
                let [above, below] = [Condition::Greater, Condition::Less]
                    .map(|condition| self.compare_integers(condition, is_signed, bits, [left, right]));
                let order = self.build.subtract(below, above);
                return Some(vec![self.widen(order.into(), 32, true).into()]);
            }
            (_, &[left, right]) => return self.checked(name, bits, [left, right]),
            _ => return None,
        };
        Some(vec![self.narrow(result, bits)])
    }

    fn extreme(&mut self, is_minimum: bool, is_signed: bool, bits: u32, operands: [Element; 2]) -> Wide {
        let [left, right] = operands.map(|operand| self.widen(operand, bits, is_signed));
        let ty = Type::integer(32, is_signed);
        match (bits > 32, is_minimum) {
            (false, true) => Wide::zero_extended(self.build.minimum(ty, left.low, right.low)),
            (false, false) => Wide::zero_extended(self.build.maximum(ty, left.low, right.low)),
            (true, _) => {
                let condition = if is_minimum { Condition::Less } else { Condition::Greater };
                let is_left = self.build.wide_compare(condition, is_signed, left, right);
                self.build.wide_select(is_left, left, right)
            }
        }
    }

    pub(super) fn count_bits(&mut self, name: &str, bits: u32, source: Element) -> Source {
        let source = self.widen(source, bits, false);
        let opcode = match name {
            "ctlz" => Gen::Lzd,
            "cttz" => Gen::Fbl,
            _ => Gen::Cbit,
        };
        let [low, high] = [source.low, source.high].map(|word| self.build.unary(opcode, Type::U32, word));
        let count = match opcode {
            _ if bits <= 32 => low,
            Gen::Cbit => self.build.add(low, high),
            Gen::Lzd => {
                let (is_short, both) = (
                    self.build.compare(Condition::Equal, Type::U32, source.high, Source::ZERO),
                    self.build.add(low, high),
                );
                self.build.select(is_short, both, high)
            }
            _ => {
                // `fbl` gives all ones for zero, which both steps keep.
                let above = self.build.or(high, Source::constant(32));
                self.build.minimum(Type::U32, low, above)
            }
        };
        match opcode {
            Gen::Lzd => self.build.subtract(count, Source::constant(bits.next_multiple_of(32) - bits)),
            Gen::Fbl => self.build.minimum(Type::U32, count, Source::constant(bits)),
            _ => count,
        }
    }

    fn rotate_left(&mut self, source: Source, count: Source) -> Source {
        if self.context.platform.features.rotate {
            return self.build.shift(Gen::Rol, source, count);
        }
        let rest = self.build.subtract(Source::ZERO, count);
        let (upper, lower) = (self.build.shift(Gen::Shl, source, count), self.build.shift(Gen::Shr, source, rest));
        self.build.or(upper, lower)
    }

    fn swap_bytes(&mut self, word: Source) -> Source {
        let [even, odd] = [8, 24].map(|count| self.rotate_left(word, Source::constant(count)));
        self.build.blend(0x00ff_00ff, even, odd)
    }

    fn funnel_shift(
        &mut self,
        is_left: bool,
        bits: u32,
        upper: Element,
        lower: Element,
        count: Source,
    ) -> Option<Wide> {
        if bits == 32 && upper == lower {
            let count = if is_left { count } else { self.build.subtract(Source::ZERO, count) };
            return Some(Wide::zero_extended(self.rotate_left(upper.low, count)));
        }
        let count = match count.bits() {
            Some(count) => Source::constant(count % bits),
            None => bits.is_power_of_two().then(|| self.build.and(count, Source::constant(bits - 1)))?,
        };
        // The part that moves against the direction goes in two steps, since a shift by the width is undefined.
        let rest = self.build.subtract(Source::constant(bits - 1), count);
        let ((along, kept), (against, crossing)) =
            if is_left { ((Gen::Shl, upper), (Gen::Shr, lower)) } else { ((Gen::Shr, lower), (Gen::Shl, upper)) };
        let crossing = match rest.bits() {
            Some(rest) if rest + 1 < bits => self.shift(against, bits, crossing, Source::constant(rest + 1)),
            _ => {
                let once = self.shift(against, bits, crossing, ONE);
                self.shift(against, bits, once.into(), rest)
            }
        };
        Some(self.shift(along, bits, kept, count).zip(crossing, |kept, crossing| self.build.or(kept, crossing)))
    }

    /// The intrinsics that saturate, such as `sadd.sat`, or report an overflow, such as `umul.with.overflow`.
    fn checked(&mut self, name: &str, bits: u32, operands: [Element; 2]) -> Option<Vec<Element>> {
        let (operation, outcome) = name.split_once('.')?;
        let is_signed = operation.starts_with('s');
        let opcode = match operation.get(1..)? {
            "add" => Opcode::LLVMAdd,
            "sub" => Opcode::LLVMSub,
            "mul" => Opcode::LLVMMul,
            _ => return None,
        };
        let [left, right] = operands.map(|operand| self.widen(operand, bits, is_signed));
        // Negating a source could itself overflow at 32 bits.
        if let ("sat", Opcode::LLVMAdd, 8 | 16 | 32) | ("sat", Opcode::LLVMSub, 8 | 16) = (outcome, opcode, bits) {
            let exact = Type::integer(32, is_signed || bits < 32);
            let [left, right] = [left, right].map(|operand| self.build.in_register(operand.low).view(exact));
            let sources = [left, if opcode == Opcode::LLVMSub { right.negated() } else { right }];
            let sum = self.build.emit(Operation::Saturated(Gen::Add), Type::integer(bits, is_signed), &sources);
            return Some(vec![sum.into()]);
        }
        let result = self.ring(opcode, 64, left, right);
        let overflows = match (opcode, is_signed) {
            (Opcode::LLVMMul, _) if bits > 32 => self.product_overflows(bits, is_signed, [left, right], result),
            _ if bits < 64 => self.exceeds(result, bits, is_signed),
            (Opcode::LLVMAdd, false) => self.build.wide_compare(Condition::Less, false, result, left),
            (_, false) => self.build.wide_compare(Condition::Less, false, left, right),
            (_, true) => {
                let (has_fallen, is_negative) =
                    (self.build.wide_compare(Condition::Less, true, result, left), self.build.sign(right.high));
                let is_positive = self.build.wide_compare(Condition::Greater, true, right, Wide::ZERO);
                self.build.xor(has_fallen, if opcode == Opcode::LLVMAdd { is_negative } else { is_positive })
            }
        };
        let limit = match (outcome, is_signed) {
            ("with.overflow", _) => return Some(vec![self.narrow(result, bits), overflows.into()]),
            ("sat", false) => Wide::constant(if opcode == Opcode::LLVMAdd { u64::MAX } else { 0 }),
            ("sat", true) => {
                // A signed sum or difference overflows towards the sign of its first operand.
                let sign = self.build.sign(left.high);
                Wide::constant((1 << (bits - 1)) - 1)
                    .zip(Wide { low: sign, high: sign }, |greatest, sign| self.build.xor(greatest, sign))
            }
            _ => return None,
        };
        let saturated = self.build.wide_select(overflows, limit, result);
        Some(vec![self.narrow(saturated, bits)])
    }

    fn exceeds(&mut self, exact: Wide, bits: u32, is_signed: bool) -> Source {
        let kept = self.widen(exact.into(), bits, is_signed);
        self.build.wide_compare(Condition::NotEqual, false, exact, kept)
    }

    fn product_overflows(&mut self, bits: u32, is_signed: bool, [left, right]: [Wide; 2], product: Wide) -> Source {
        let mut upper = self.build.wide_multiply_high(left, right);
        let mut expected = Source::ZERO;
        if is_signed {
            for (factor, other) in [(left, right), (right, left)] {
                let sign = self.build.sign(factor.high);
                let excess = other.zip(Wide { low: sign, high: sign }, |other, sign| self.build.and(other, sign));
                upper = self.build.wide_subtract(upper, excess);
            }
            expected = self.build.sign(product.high);
        }
        let has_upper =
            self.build.wide_compare(Condition::NotEqual, false, upper, Wide { low: expected, high: expected });
        let exceeds = self.exceeds(product, bits, is_signed);
        self.build.or(has_upper, exceeds)
    }
}
