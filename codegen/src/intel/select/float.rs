//! Floating-point arithmetic and conversions. What the hardware cannot do on halves is done on floats, which are wide
//! enough that rounding twice changes nothing.

use super::Selector;
use super::elements::Element;
use crate::intel::isa::{Condition, Math, Opcode as Gen, Type};
use crate::intel::ssa::{Operation, Source, Wide};
use crate::ir::{self, FloatPredicate, Opcode};
use cruller_core::program::Flag;
use inkwell::llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReciprocal, LLVMFastMathApproxFunc};

const SIGN_BIT: u32 = 1 << 31;
const HALF_INFINITY: u32 = 0x7c00;

/// The type that floats of this width are computed in.
fn working_type(bits: u32) -> Type {
    if bits == 64 { Type::F64 } else { Type::F32 }
}

impl Selector<'_> {
    /// The type that an operation is done in. A basic one has an instruction for halves, on some generations.
    fn type_for(&self, bits: u32, is_basic: bool) -> Type {
        let has_halves = self.context.platform.features.half_arithmetic;
        if bits == 16 && is_basic && has_halves { Type::F16 } else { working_type(bits) }
    }

    fn working(&mut self, ty: Type, bits: u32, element: Element) -> Source {
        if bits == 16 && ty == Type::F32 { self.build.convert(ty, Type::F16, element.low) } else { element.low }
    }

    /// A conversion that saturates, and gives 0 for a NaN.
    pub(super) fn saturated_integer(&mut self, bits: u32, to: u32, is_signed: bool, float: Element) -> Option<Element> {
        (bits <= 32 && matches!(to, 8 | 16 | 32)).then(|| {
            let source = self.working(Type::F32, bits, float);
            let source = self.build.in_register(source).view(Type::F32);
            self.build.emit(Operation::Saturated(Gen::Mov), Type::integer(to, is_signed), &[source]).into()
        })
    }

    pub(super) fn rounded(&mut self, bits: u32, result: Source) -> Element {
        Element::from(if bits == 16 { self.build.convert(Type::F16, Type::F32, result) } else { result })
    }

    pub(super) fn float_arithmetic(
        &mut self,
        value: ir::Value,
        opcode: Opcode,
        operands: &[Element],
    ) -> Option<Element> {
        use Opcode::*;
        let (bits, result_bits) = (value.operand(0).ty().scalar_bits(), value.ty().scalar_bits());
        if matches!(opcode, LLVMSIToFP | LLVMUIToFP) {
            let result = self.integer_to_float(working_type(result_bits), bits, opcode == LLVMSIToFP, operands[0]);
            return Some(self.rounded(result_bits, result));
        } else if opcode == LLVMFNeg && bits == 16 {
            return Some(self.build.negate(Type::F16, operands[0].low).into());
        }
        let ty = self.type_for(bits, matches!(opcode, LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFCmp));
        let sources: Vec<_> = operands.iter().map(|&operand| self.working(ty, bits, operand)).collect();
        let result = match (opcode, &sources[..]) {
            (LLVMFNeg, &[source]) => self.build.negate(ty, source),
            (LLVMFAdd, &[left, right]) => self.sum(value, ty, left, right),
            (LLVMFSub, &[left, right]) => {
                let negated = self.build.negate(ty, right);
                self.sum(value, ty, left, negated)
            }
            (LLVMFMul, &[left, right]) => self.build.float_multiply(ty, left, right),
            (LLVMFDiv, &[left, right]) => self.quotient(value, bits, left, right),
            (LLVMFCmp, &[left, right]) => {
                return Some(self.float_comparison(value.float_predicate(), ty, left, right).into());
            }
            (LLVMFPToSI | LLVMFPToUI, &[source]) => {
                let integer = self.float_to_integer(ty, result_bits, opcode == LLVMFPToSI, source);
                return Some(self.narrow(integer, result_bits));
            }
            (LLVMFPTrunc, &[source]) if (bits, result_bits) == (64, 16) => self.narrowed_to_odd(source),
            (LLVMFPExt | LLVMFPTrunc, &[source]) if ty == working_type(result_bits) => source,
            (LLVMFPExt | LLVMFPTrunc, &[source]) => self.build.convert(working_type(result_bits), ty, source),
            _ => return None,
        };
        Some(if ty == Type::F16 { result.into() } else { self.rounded(result_bits, result) })
    }

    /// An addition, which takes in a multiplication if both allow it.
    fn sum(&mut self, addition: ir::Value, ty: Type, left: Source, right: Source) -> Source {
        let may_contract = |value: ir::Value| value.fast_math_flags() & LLVMFastMathAllowContract != 0;
        let addends = if addition.is(Opcode::LLVMFAdd) { &[(0, right), (1, left)][..] } else { &[(0, right)] };
        for &(index, addend) in
            addends.iter().filter(|_| may_contract(addition) && addition.ty().float_bits() == Some(8 * ty.size()))
        {
            let product = addition.operand(index);
            if product.is(Opcode::LLVMFMul)
                && may_contract(product)
                && product.users().count() == 1
                && let [Ok(first), Ok(second)] = [0, 1].map(|factor| self.scalar(product.operand(factor)))
            {
                return self.build.fused_multiply_add(ty, first.low, second.low, addend);
            }
        }
        self.build.float_add(ty, left, right)
    }

    fn quotient(&mut self, division: ir::Value, bits: u32, dividend: Source, divisor: Source) -> Source {
        if bits == 64 {
            let constants = [0.0, 1.0].map(|number| self.build.float(Type::F64, number));
            return self.build.math(Math::DivideMacro, Type::F64, &[dividend, divisor, constants[0], constants[1]]);
        }
        let may_be_rough = division.fast_math_flags() & (LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc) != 0;
        if may_be_rough || dividend.bits() == Some(1f32.to_bits()) && division.metadata("fpmath").is_some() {
            let inverse = self.build.math(Math::Reciprocal, Type::F32, &[divisor]);
            return if dividend.bits() == Some(1f32.to_bits()) {
                inverse
            } else {
                self.build.float_multiply(Type::F32, dividend, inverse)
            };
        }
        let estimate = self.estimate_quotient(dividend, divisor);
        if bits == 32 && division.metadata("fpmath").is_some() {
            return estimate;
        }
        let negated = self.build.negate(Type::F32, estimate);
        let residue = self.build.fused_multiply_add(Type::F32, negated, divisor, dividend);
        let correction = self.estimate_quotient(residue, divisor);
        self.corrected(estimate, correction)
    }

    /// A quotient within OpenCL's 2.5 units in the last place.
    fn estimate_quotient(&mut self, dividend: Source, divisor: Source) -> Source {
        if self.context.platform.features.float_divide {
            return self.build.math(Math::Divide, Type::F32, &[dividend, divisor]);
        }
        // The reciprocal of a divisor near either end of the range would leave it.
        let [tiny, huge, up, down, one] =
            [-96, 96, 32, -32, 0].map(|exponent| self.build.float(Type::F32, 2f64.powi(exponent)));
        let magnitude = self.build.absolute(Type::F32, divisor);
        let mut scale = one;
        for (condition, bound, factor) in [(Condition::Less, tiny, up), (Condition::Greater, huge, down)] {
            let is_beyond = self.build.compare(condition, Type::F32, magnitude, bound);
            scale = self.build.select(is_beyond, factor, scale);
        }
        let scaled = self.build.float_multiply(Type::F32, divisor, scale);
        let inverse = self.build.math(Math::Reciprocal, Type::F32, &[scaled]);
        let product = self.build.float_multiply(Type::F32, dividend, inverse);
        self.build.float_multiply(Type::F32, product, scale)
    }

    /// Adds a correction, unless it is zero or comes from an infinity or a NaN.
    fn corrected(&mut self, estimate: Source, correction: Source) -> Source {
        let [size, bound] = [correction, estimate].map(|source| self.build.absolute(Type::F32, source));
        let is_some = self.build.compare(Condition::Greater, Type::F32, size, Source::ZERO);
        let is_small = self.build.compare(Condition::Less, Type::F32, size, bound);
        let (applies, sum) = (self.build.and(is_some, is_small), self.build.float_add(Type::F32, estimate, correction));
        self.build.select(applies, sum, estimate)
    }

    fn square_root(&mut self, bits: u32, source: Source) -> Source {
        if bits == 64 {
            let constants = [0.0, 1.0, 0.5, 1.5].map(|number| self.build.float(Type::F64, number));
            return self.build.math(Math::SqrtMacro, Type::F64, &[&[source], &constants[..]].concat());
        }
        let estimate = self.build.math(Math::Sqrt, Type::F32, &[source]);
        if bits == 32 && !self.context.options.has(Flag::CorrectlyRoundedDivideSqrt) {
            return estimate;
        }
        let negated = self.build.negate(Type::F32, estimate);
        let residue = self.build.fused_multiply_add(Type::F32, negated, estimate, source);
        let twice = self.build.float_add(Type::F32, estimate, estimate);
        let correction = self.estimate_quotient(residue, twice);
        self.corrected(estimate, correction)
    }

    fn float_comparison(&mut self, predicate: FloatPredicate, ty: Type, left: Source, right: Source) -> Source {
        use FloatPredicate::*;
        let mut compare = |condition, left, right| self.build.compare(condition, ty, left, right);
        let infinity = if ty == Type::F16 { HALF_INFINITY } else { f32::INFINITY.to_bits() };
        let is_number = |source: Source| source.bits().is_some_and(|bits| bits & (ty.sign_bit() - 1) <= infinity);
        let (first, second) = match predicate {
            LLVMRealPredicateFalse | LLVMRealPredicateTrue => (Source::ZERO, Source::ZERO),
            LLVMRealOEQ => (compare(Condition::Equal, left, right), Source::ZERO),
            LLVMRealUNE => (compare(Condition::NotEqual, left, right), Source::ZERO),
            LLVMRealOGT | LLVMRealULE => (compare(Condition::Greater, left, right), Source::ZERO),
            LLVMRealOGE | LLVMRealULT => (compare(Condition::GreaterOrEqual, left, right), Source::ZERO),
            LLVMRealOLT | LLVMRealUGE => (compare(Condition::Less, left, right), Source::ZERO),
            LLVMRealOLE | LLVMRealUGT => (compare(Condition::LessOrEqual, left, right), Source::ZERO),
            LLVMRealONE | LLVMRealUEQ => {
                (compare(Condition::Less, left, right), compare(Condition::Greater, left, right))
            }
            LLVMRealUNO | LLVMRealORD => [left, right]
                .map(
                    |source| {
                        if is_number(source) { Source::ZERO } else { compare(Condition::NotEqual, source, source) }
                    },
                )
                .into(),
        };
        let either = self.build.or(first, second);
        let is_inverse = matches!(
            predicate,
            LLVMRealPredicateTrue | LLVMRealULE | LLVMRealULT | LLVMRealUGE | LLVMRealUGT | LLVMRealUEQ | LLVMRealORD
        );
        if is_inverse { self.build.not(either) } else { either }
    }

    pub(super) fn integer_to_float(&mut self, ty: Type, bits: u32, is_signed: bool, element: Element) -> Source {
        let (wide, integer) = (self.widen(element, bits, is_signed), Type::integer(32, is_signed));
        if bits <= 32 {
            return self.build.convert(ty, integer, wide.low);
        } else if ty == Type::F64 {
            return self.build.halves_to_float(ty, integer, wide);
        }
        let sign = if is_signed { self.build.sign(wide.high) } else { Source::ZERO };
        let magnitude = self.build.wide_with_sign(wide, sign);
        let (magnitude, sign_bit) =
            (self.build.wide_to_single(magnitude), self.build.and(sign, Source::constant(SIGN_BIT)));
        self.build.or(magnitude, sign_bit)
    }

    fn float_to_integer(&mut self, ty: Type, bits: u32, is_signed: bool, source: Source) -> Wide {
        if bits <= 32 {
            return Wide::zero_extended(self.build.convert(Type::integer(32, is_signed), ty, source));
        } else if !is_signed {
            return self.build.float_to_wide(ty, source);
        }
        let top = if ty == Type::F64 { self.build.unpack(source).high } else { source };
        let (sign, magnitude) = (self.build.sign(top), self.build.absolute(ty, source));
        let magnitude = self.build.float_to_wide(ty, magnitude);
        self.build.wide_with_sign(magnitude, sign)
    }

    /// Moves an inexact float to its odd neighbour, after which rounding it to a half rounds the exact value.
    /// `is_too_large` tells whether it lies farther from zero than that value.
    fn made_odd(&mut self, nearest: Source, is_inexact: Source, is_too_large: Source) -> Source {
        let (truncated, sticky) =
            (self.build.add(nearest, is_too_large), self.build.and(is_inexact, Source::constant(1)));
        self.build.or(truncated, sticky)
    }

    fn narrowed_to_odd(&mut self, double: Source) -> Source {
        let nearest = self.build.convert(Type::F32, Type::F64, double);
        let back = self.build.convert(Type::F64, Type::F32, nearest);
        let is_inexact = self.build.compare(Condition::NotEqual, Type::F64, back, double);
        let [back, double] = [back, double].map(|source| self.build.absolute(Type::F64, source));
        let is_too_large = self.build.compare(Condition::Greater, Type::F64, back, double);
        self.made_odd(nearest, is_inexact, is_too_large)
    }

    /// The product of two halves is exact as a float, and Knuth's two-sum finds what the addition loses.
    fn half_fma(&mut self, left: Source, right: Source, addend: Source) -> Source {
        const TY: Type = Type::F32;
        let product = self.build.float_multiply(TY, left, right);
        let sum = self.build.float_add(TY, product, addend);
        let addend_part = self.build.float_subtract(TY, sum, product);
        let product_part = self.build.float_subtract(TY, sum, addend_part);
        let losses =
            [self.build.float_subtract(TY, product, product_part), self.build.float_subtract(TY, addend, addend_part)];
        let loss = self.build.float_add(TY, losses[0], losses[1]);
        let (size, direction) = (self.build.absolute(TY, loss), self.build.float_multiply(TY, loss, sum));
        let is_inexact = self.build.compare(Condition::Greater, TY, size, Source::ZERO);
        let is_too_large = self.build.compare(Condition::Less, TY, direction, Source::ZERO);
        self.made_odd(sum, is_inexact, is_too_large)
    }

    fn copy_sign(&mut self, bits: u32, magnitude: Source, sign: Source) -> Source {
        if bits < 64 {
            let [sign, magnitude] = [sign, magnitude].map(|float| self.build.as_dword(float));
            return self.build.blend(1 << (bits - 1), sign, magnitude);
        }
        let (magnitude, sign) = (self.build.unpack(magnitude), self.build.unpack(sign));
        let high = self.build.blend(SIGN_BIT, sign.high, magnitude.high);
        self.build.pack(Wide { high, ..magnitude })
    }

    /// The hardware rounds only floats. A double loses its fraction when 2^52 is added to it.
    fn round_double(&mut self, opcode: Gen, source: Source) -> Source {
        const TY: Type = Type::F64;
        let [whole, one] = [(1u64 << 52) as f64, 1.0].map(|number| self.build.float(TY, number));
        let magnitude = self.build.absolute(TY, source);
        let raised = self.build.float_add(TY, magnitude, whole);
        let nearest = self.build.float_subtract(TY, raised, whole);
        let signed = self.copy_sign(64, nearest, source);
        let (start, exact, condition) = match opcode {
            Gen::Rndz => (nearest, magnitude, Condition::Greater),
            Gen::Rndd => (signed, source, Condition::Greater),
            _ => (signed, source, Condition::Less),
        };
        let step = if condition == Condition::Greater { self.build.negate(TY, one) } else { one };
        let (has_overshot, stepped) =
            (self.build.compare(condition, TY, start, exact), self.build.float_add(TY, start, step));
        let stepped = self.build.select(has_overshot, stepped, start);
        let rounded = if opcode == Gen::Rnde { signed } else { self.copy_sign(64, stepped, source) };
        let has_fraction = self.build.compare(Condition::Less, TY, magnitude, whole);
        self.build.select(has_fraction, rounded, source)
    }

    /// `name` lacks its `llvm.`.
    pub(super) fn float_intrinsic(&mut self, name: &str, bits: u32, operands: &[Element]) -> Option<Element> {
        let ty =
            self.type_for(bits, matches!(name, "fma" | "fmuladd" | "minnum" | "minimumnum" | "maxnum" | "maximumnum"));
        match (name, operands) {
            ("fabs", [source]) if bits == 16 => return Some(self.build.absolute(Type::F16, source.low).into()),
            ("copysign", [magnitude, sign]) => return Some(self.copy_sign(bits, magnitude.low, sign.low).into()),
            _ => {}
        }
        let sources: Vec<_> = operands.iter().map(|&operand| self.working(ty, bits, operand)).collect();
        let mut round = |opcode| {
            if bits == 64 { self.round_double(opcode, sources[0]) } else { self.build.unary(opcode, ty, sources[0]) }
        };
        let result = match (name, &sources[..]) {
            ("floor", _) => round(Gen::Rndd),
            ("ceil", _) => round(Gen::Rndu),
            ("trunc", _) => round(Gen::Rndz),
            ("roundeven" | "rint" | "nearbyint", _) => round(Gen::Rnde),
            ("fabs", &[source]) => self.build.absolute(ty, source),
            ("sqrt", &[source]) => self.square_root(bits, source),
            ("fma", &[left, right, addend]) if (bits, ty) == (16, Type::F32) => self.half_fma(left, right, addend),
            ("fma" | "fmuladd", &[left, right, addend]) => self.build.fused_multiply_add(ty, left, right, addend),
            ("minnum" | "minimumnum", &[left, right]) => self.build.minimum(ty, left, right),
            ("maxnum" | "maximumnum", &[left, right]) => self.build.maximum(ty, left, right),
            ("canonicalize", &[source]) => {
                let one = self.build.float(ty, 1.0);
                self.build.float_multiply(ty, source, one)
            }
            _ => return None,
        };
        Some(if ty == Type::F16 { result.into() } else { self.rounded(bits, result) })
    }
}
