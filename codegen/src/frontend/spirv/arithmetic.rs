//! Arithmetic, bit operations and comparisons.

use spirv::{Decoration, FPFastMathMode, Op};

use super::call::Argument::{self, Signed, Unsigned};
use super::{Operation, Reader, ensure};
use crate::Result;
use crate::ir::{FloatPredicate::*, IntPredicate::*, Opcode, Type, Value};

/// Each of SPIR-V's fast-math modes, with the bits of `LLVMFastMathFlags` that it stands for.
const FAST_MATH: [(FPFastMathMode, u32); 5] = [
    (FPFastMathMode::NOT_NAN, inkwell::llvm_sys::LLVMFastMathNoNaNs),
    (FPFastMathMode::NOT_INF, inkwell::llvm_sys::LLVMFastMathNoInfs),
    (FPFastMathMode::NSZ, inkwell::llvm_sys::LLVMFastMathNoSignedZeros),
    (FPFastMathMode::ALLOW_RECIP, inkwell::llvm_sys::LLVMFastMathAllowReciprocal),
    (FPFastMathMode::FAST, inkwell::llvm_sys::LLVMFastMathAll),
];

fn integer_opcode(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::IAdd => Opcode::LLVMAdd,
        Op::ISub => Opcode::LLVMSub,
        Op::IMul => Opcode::LLVMMul,
        Op::UDiv => Opcode::LLVMUDiv,
        Op::SDiv => Opcode::LLVMSDiv,
        Op::UMod => Opcode::LLVMURem,
        Op::SRem => Opcode::LLVMSRem,
        Op::BitwiseAnd | Op::LogicalAnd => Opcode::LLVMAnd,
        Op::BitwiseOr | Op::LogicalOr => Opcode::LLVMOr,
        Op::BitwiseXor => Opcode::LLVMXor,
        _ => return None,
    })
}

fn float_opcode(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::FAdd => Opcode::LLVMFAdd,
        Op::FSub => Opcode::LLVMFSub,
        Op::FMul => Opcode::LLVMFMul,
        Op::FDiv => Opcode::LLVMFDiv,
        _ => return None,
    })
}

impl Reader<'_> {
    fn two_integers(&self) -> Result<(Value, Value)> {
        let left = self.integers()?;
        Ok((left, self.value_of(left.ty())?))
    }

    fn two_floats(&self) -> Result<(Value, Value)> {
        let left = self.floats()?;
        Ok((left, self.value_of(left.ty())?))
    }

    fn with_decorations(&self, value: Value, operation: Operation) -> Value {
        let has = |decoration| self.preamble.has(operation.id, decoration);
        let mode = self.preamble.literal(operation.id, Decoration::FPFastMathMode).unwrap_or(0);
        let flags = FAST_MATH.iter().filter(|entry| mode & entry.0.bits() != 0).fold(0, |all, entry| all | entry.1);
        value.with_no_wrap(has(Decoration::NoSignedWrap), has(Decoration::NoUnsignedWrap)).with_fast_math_flags(flags)
    }

    pub(super) fn arithmetic(&self, operation: Operation) -> Result<Option<Value>> {
        let Operation { op, result, .. } = operation;
        let binary = |opcode, (left, right)| self.with_decorations(self.binary(opcode, left, right), operation);
        if let Some(opcode) = integer_opcode(op) {
            return Ok(Some(binary(opcode, self.two_integers()?)));
        }
        if let Some(opcode) = float_opcode(op) {
            return Ok(Some(binary(opcode, self.two_floats()?)));
        }
        Ok(Some(match op {
            Op::ShiftLeftLogical => binary(Opcode::LLVMShl, self.shift_operands()?),
            Op::ShiftRightLogical => binary(Opcode::LLVMLShr, self.shift_operands()?),
            Op::ShiftRightArithmetic => binary(Opcode::LLVMAShr, self.shift_operands()?),
            Op::SNegate => self.integers().map(|value| binary(Opcode::LLVMSub, (value.ty().zero(), value)))?,
            Op::FNegate => self.fneg(self.floats()?),
            Op::Not | Op::LogicalNot => self.not(self.integers()?),
            Op::SMod => self.signed_modulo()?,
            Op::FRem => self.two_floats().and_then(|(left, right)| self.float_remainder(left, right))?,
            Op::FMod => self.float_modulo()?,
            Op::VectorTimesScalar => {
                let vector = self.value_that("a vector of floats", |ty| ty.is_vector() && ty.scalar().is_float())?;
                let factor = self.splat(self.value_of(vector.ty().scalar())?, vector.ty().member_count() as u32);
                binary(Opcode::LLVMFMul, (vector, factor))
            }
            Op::Dot => {
                self.two_floats().map(|(left, right)| self.fold_lanes(Opcode::LLVMFAdd, self.fmul(left, right)))?
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(op, result)?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.with_high_part(op, result)?,
            Op::BitCount => self.same_lanes(super::odd_width::count_ones(self, self.integers()?), result, false)?,
            Op::BitReverse => self.math("llvm.bitreverse", &[self.integers()?]),
            Op::BitFieldInsert => {
                let (base, insert) = self.two_integers()?;
                self.builtin(
                    "bitfield_insert",
                    &[Unsigned(base), Unsigned(insert), self.uint()?, self.uint()?],
                    base.ty(),
                )?
            }
            Op::BitFieldSExtract | Op::BitFieldUExtract => {
                let (base, is_signed) = (self.integers()?, op == Op::BitFieldSExtract);
                let name = if is_signed { "bitfield_extract_signed" } else { "bitfield_extract_unsigned" };
                self.builtin(name, &[Argument::number(base, is_signed), self.uint()?, self.uint()?], base.ty())?
            }
            _ => return Ok(None),
        }))
    }

    /// Changes the width of integers.
    pub(super) fn same_lanes(&self, value: Value, to: Type, is_signed: bool) -> Result<Value> {
        ensure(to.scalar().is_int() && value.ty().with_scalar(to.scalar()) == to, "the integer types do not match")?;
        Ok(self.resize(value, to, is_signed))
    }

    /// Too large a shift gives some value in SPIR-V, but poison in LLVM.
    fn shift_operands(&self) -> Result<(Value, Value)> {
        let base = self.integers()?;
        let count = self.same_lanes(self.integers()?, base.ty(), false)?;
        let mask = base.ty().const_int((base.ty().scalar_bits().next_power_of_two() - 1).into());
        Ok((base, self.and(count, mask)))
    }

    /// The remainder that has the divisor's sign.
    fn signed_modulo(&self) -> Result<Value> {
        let (dividend, divisor) = self.two_integers()?;
        let remainder = self.binary(Opcode::LLVMSRem, dividend, divisor);
        let signs_differ = self.icmp(LLVMIntSLT, self.xor(remainder, divisor), divisor.ty().zero());
        Ok(self.select(self.and(signs_differ, self.is_nonzero(remainder)), self.add(remainder, divisor), remainder))
    }

    fn float_remainder(&self, dividend: Value, divisor: Value) -> Result<Value> {
        if dividend.is_constant() && divisor.is_constant() {
            return Ok(self.binary(Opcode::LLVMFRem, dividend, divisor));
        }
        self.builtin("fmod", &[Signed(dividend), Signed(divisor)], dividend.ty())
    }

    fn float_modulo(&self) -> Result<Value> {
        let (dividend, divisor) = self.two_floats()?;
        let remainder = self.float_remainder(dividend, divisor)?;
        let signed = self.math("llvm.copysign", &[remainder, divisor]);
        Ok(self.select(self.fcmp(LLVMRealONE, remainder, signed), self.fadd(remainder, divisor), signed))
    }

    fn fold_lanes(&self, opcode: Opcode, vector: Value) -> Value {
        let lanes = super::composite::lanes(self, vector);
        lanes[1..].iter().fold(lanes[0], |total, &lane| self.binary(opcode, total, lane))
    }

    /// A 32-bit scalar operand is four packed bytes.
    fn integer_dot(&self, op: Op, result: Type) -> Result<Value> {
        ensure(result.is_int(), "the result is no integer")?;
        let (left, right) = self.two_integers()?;
        let is_signed = !matches!(op, Op::UDot | Op::UDotAccSat);
        let widen = |value: Value, is_signed| {
            let is_packed = value.ty().int_bits() == Some(32);
            let vector = if is_packed { self.bitcast(value, self.context.int(8).vector(4)) } else { value };
            self.resize(vector, vector.ty().with_scalar(result), is_signed)
        };
        let products = self.mul(widen(left, is_signed), widen(right, matches!(op, Op::SDot | Op::SDotAccSat)));
        let sum = self.fold_lanes(Opcode::LLVMAdd, products);
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum);
        }
        Ok(self.math(if is_signed { "llvm.sadd.sat" } else { "llvm.uadd.sat" }, &[sum, self.value_of(result)?]))
    }

    fn with_high_part(&self, op: Op, result: Type) -> Result<Value> {
        let (left, right) = self.two_integers()?;
        let flag = |condition| self.resize(condition, left.ty(), false);
        let parts = match op {
            Op::IAddCarry => [self.add(left, right), flag(self.below(self.not(left), right))],
            Op::ISubBorrow => [self.sub(left, right), flag(self.below(left, right))],
            _ => {
                let factors = [left, right].map(|factor| Argument::number(factor, op == Op::SMulExtended));
                [self.mul(left, right), self.builtin("mul_hi", &factors, left.ty())?]
            }
        };
        super::composite::check_members(result, &parts)?;
        Ok(self.aggregate(result, parts))
    }

    pub(super) fn comparison(&self, operation: Operation) -> Result<Option<Value>> {
        let integers = |predicate| self.two_integers().map(|(left, right)| Some(self.icmp(predicate, left, right)));
        let floats = |predicate| self.two_floats().map(|(left, right)| Some(self.fcmp(predicate, left, right)));
        match operation.op {
            Op::IEqual | Op::LogicalEqual => integers(LLVMIntEQ),
            Op::INotEqual | Op::LogicalNotEqual => integers(LLVMIntNE),
            Op::UGreaterThan => integers(LLVMIntUGT),
            Op::SGreaterThan => integers(LLVMIntSGT),
            Op::UGreaterThanEqual => integers(LLVMIntUGE),
            Op::SGreaterThanEqual => integers(LLVMIntSGE),
            Op::ULessThan => integers(LLVMIntULT),
            Op::SLessThan => integers(LLVMIntSLT),
            Op::ULessThanEqual => integers(LLVMIntULE),
            Op::SLessThanEqual => integers(LLVMIntSLE),
            Op::FOrdEqual => floats(LLVMRealOEQ),
            Op::FUnordEqual => floats(LLVMRealUEQ),
            Op::FOrdNotEqual | Op::LessOrGreater => floats(LLVMRealONE),
            Op::FUnordNotEqual => floats(LLVMRealUNE),
            Op::FOrdLessThan => floats(LLVMRealOLT),
            Op::FUnordLessThan => floats(LLVMRealULT),
            Op::FOrdGreaterThan => floats(LLVMRealOGT),
            Op::FUnordGreaterThan => floats(LLVMRealUGT),
            Op::FOrdLessThanEqual => floats(LLVMRealOLE),
            Op::FUnordLessThanEqual => floats(LLVMRealULE),
            Op::FOrdGreaterThanEqual => floats(LLVMRealOGE),
            Op::FUnordGreaterThanEqual => floats(LLVMRealUGE),
            Op::Ordered => floats(LLVMRealORD),
            Op::Unordered => floats(LLVMRealUNO),
            Op::Any => Ok(Some(self.fold_lanes(Opcode::LLVMOr, self.integers()?))),
            Op::All => Ok(Some(self.fold_lanes(Opcode::LLVMAnd, self.integers()?))),
            Op::IsNan => self.classify("isnan"),
            Op::IsInf => self.classify("isinf"),
            Op::IsFinite => self.classify("isfinite"),
            Op::IsNormal => self.classify("isnormal"),
            Op::SignBitSet => self.classify("signbit"),
            _ => Ok(None),
        }
    }

    fn classify(&self, name: &str) -> Result<Option<Value>> {
        let value = self.floats()?;
        let bits = if value.ty().is_vector() { value.ty().scalar_bits() } else { 32 };
        Ok(Some(self.is_nonzero(self.builtin(
            name,
            &[Signed(value)],
            value.ty().with_scalar(self.context.int(bits)),
        )?)))
    }
}
