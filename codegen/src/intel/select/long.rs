//! Integers of more than 64 bits, as runs of dwords. LLVM makes them when it takes aggregates apart, and clang from
//! `ULL` constants. `legalize` has rewritten the operations that are not here.

use super::elements::Element;
use super::integer::condition_of;
use super::{Selector, unsupported};
use crate::Result;
use crate::intel::isa::{Condition, Opcode as Gen, Type};
use crate::intel::ssa::{Source, Wide};
use crate::ir::{self, Opcode};

impl Selector<'_> {
    pub(super) fn long_integer(&mut self, value: ir::Value, opcode: Opcode) -> Result<Vec<Element>> {
        use Opcode::*;
        let comparison = (opcode == LLVMICmp).then(|| condition_of(value.int_predicate()));
        let is_signed =
            matches!(opcode, LLVMSExt | LLVMAShr | LLVMSIToFP) || comparison.is_some_and(|(_, is_signed)| is_signed);
        let length = value.operands().chain([value]).map(|part| part.ty().scalar_bits().div_ceil(32)).fold(4, u32::max);
        let operands = value.operands().map(|operand| self.extended(operand, is_signed, length as usize));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let dwords = match (opcode, &operands[..], comparison) {
            (_, [left, right], Some((condition, _))) => {
                return Ok(vec![self.long_compare(condition, is_signed, left, right).into()]);
            }
            (LLVMUIToFP | LLVMSIToFP, [source], _) if length == 4 => {
                return Ok(vec![self.long_to_float(value.ty().scalar_bits(), is_signed, source)]);
            }
            (LLVMTrunc | LLVMZExt | LLVMSExt, [source], _) => source.clone(),
            (LLVMShl | LLVMLShr | LLVMAShr, [source, count], _) => self.long_shift(opcode, source, count[0]),
            (LLVMAnd | LLVMOr | LLVMXor, [left, right], _) => {
                left.iter().zip(right).map(|(&left, &right)| self.logic(opcode, left, right)).collect()
            }
            (LLVMAdd, [left, right], _) => self.long_add(left, right, Source::ZERO, Source::ZERO),
            (LLVMSub, [left, right], _) => self.long_add(left, right, Source::ALL_ONES, Source::constant(1)),
            (LLVMMul, [left, right], _) => self.long_multiply(left, right),
            _ => return Err(unsupported(value)),
        };
        Ok(self.unpack(value.ty(), &dwords))
    }

    /// An integer of any width as `length` dwords.
    fn extended(&mut self, operand: ir::Value, is_signed: bool, length: usize) -> Result<Vec<Source>> {
        let bits = operand.ty().int_bits().ok_or_else(|| unsupported(operand))?;
        let mut dwords = Vec::new();
        for (start, element) in (0..bits).step_by(64).zip(self.elements(operand)?) {
            let wide = self.widen(element, (bits - start).min(64), is_signed);
            dwords.extend([wide.low, wide.high]);
        }
        let fill = if is_signed { self.build.sign(dwords[dwords.len() - 1]) } else { Source::ZERO };
        dwords.resize(length, fill);
        Ok(dwords)
    }

    /// `left + (right ^ flip) + carry`.
    fn long_add(&mut self, left: &[Source], right: &[Source], flip: Source, mut carry: Source) -> Vec<Source> {
        let mut sum = Vec::new();
        for (&left, &right) in left.iter().zip(right) {
            let terms = [left, self.build.xor(right, flip), carry].map(Wide::zero_extended);
            let column = terms.into_iter().fold(Wide::ZERO, |column, term| self.build.wide_add(column, term));
            sum.push(column.low);
            carry = column.high;
        }
        sum
    }

    fn long_multiply(&mut self, left: &[Source], right: &[Source]) -> Vec<Source> {
        let mut product = vec![Source::ZERO; left.len()];
        for (place, &digit) in right.iter().enumerate() {
            let mut carry = Source::ZERO;
            for (sum, &other) in product[place..].iter_mut().zip(left) {
                let term = self.build.wide_multiply(Wide::zero_extended(digit), Wide::zero_extended(other));
                let column = [*sum, carry]
                    .into_iter()
                    .fold(term, |column, more| self.build.wide_add(column, Wide::zero_extended(more)));
                (*sum, carry) = (column.low, column.high);
            }
        }
        product
    }

    /// The highest dword that differs decides.
    fn long_compare(&mut self, condition: Condition, is_signed: bool, left: &[Source], right: &[Source]) -> Source {
        let mut holds = self.build.compare(condition, Type::U32, left[0], right[0]);
        for index in 1..left.len() {
            let ty = Type::integer(32, is_signed && index + 1 == left.len());
            let [is_equal, here] =
                [Condition::Equal, condition].map(|test| self.build.compare(test, ty, left[index], right[index]));
            holds = self.build.select(is_equal, holds, here);
        }
        holds
    }

    /// One step for each bit of the count; those of a constant count fold away.
    fn long_shift(&mut self, opcode: Opcode, source: &[Source], count: Source) -> Vec<Source> {
        let (mut dwords, length) = (source.to_vec(), source.len() as u32);
        let filling =
            vec![
                if opcode == Opcode::LLVMAShr { self.build.sign(source[source.len() - 1]) } else { Source::ZERO };
                source.len()
            ];
        let steps = match count.bits() {
            Some(count) => vec![(count.min(32 * length), Source::ALL_ONES)],
            None => (0..(32 * length).next_power_of_two().ilog2())
                .map(|bit| (1 << bit, self.build.shift_by(Gen::Shr, count, bit)))
                .collect(),
        };
        for (distance, lowered) in steps {
            let applies = self.lowest_bit(lowered);
            let (padded, start) = match opcode {
                Opcode::LLVMShl => ([&filling[..], &dwords].concat(), 32 * length - distance),
                _ => ([&dwords[..], &filling].concat(), distance),
            };
            for (index, dword) in (0..).zip(&mut dwords) {
                let moved = self.bits_at(&padded, start + 32 * index, 32);
                *dword = self.build.select(applies, moved, *dword);
            }
        }
        dwords
    }

    /// A 128-bit integer as the nearest float: its 64 leading bits, the last of them sticky, times a power of two.
    fn long_to_float(&mut self, bits: u32, is_signed: bool, source: &[Source]) -> Element {
        let sign = if is_signed { self.build.sign(source[3]) } else { Source::ZERO };
        let one = self.build.and(sign, Source::constant(1));
        let magnitude = self.long_add(&[Source::ZERO; 4], source, sign, one);
        let zeros = self.count_bits("ctlz", 64, Wide { low: magnitude[2], high: magnitude[3] }.into());
        let normal = self.long_shift(Opcode::LLVMShl, &magnitude, zeros);
        let rest = self.build.or(normal[0], normal[1]);
        let sticky = self.build.minimum(Type::U32, rest, Source::constant(1));
        let leading = Wide { low: self.build.or(normal[2], sticky), high: normal[3] };
        // The scale is a float whatever the result is, and carries the sign.
        let exponent = self.build.subtract(Source::constant(f32::MAX_EXP as u32 - 1 + 64), zeros);
        let scale = self.build.shift_by(Gen::Shl, exponent, f32::MANTISSA_DIGITS - 1);
        let mut scale = self.build.blend(1 << 31, sign, scale);
        let ty = if bits == 64 { Type::F64 } else { Type::F32 };
        if ty == Type::F64 {
            scale = self.build.convert(ty, Type::F32, scale);
        }
        let rounded = self.integer_to_float(ty, 64, false, leading.into());
        let result = self.build.float_multiply(ty, rounded, scale);
        self.rounded(bits, result)
    }
}
