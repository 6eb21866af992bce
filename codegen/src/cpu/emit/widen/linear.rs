//! The scalar form of a value: lane 0's value, the stride, and the guard that a guess needs.
//!
//! Lane 0 may be off, and a guess may be wrong, so nothing here may trap or lean on a flag such as `nsw`.

use super::{Emitted, Widener};
use crate::analysis::{Guess, Stride, guess_of};
use crate::ir::{IntPredicate, Opcode, Value};

impl Widener<'_> {
    pub(super) fn emit_linear(&self, instruction: Value) -> Emitted {
        self.emit_linear_over(instruction, self.builder.context.i64(i64::from(self.lanes) - 1))
    }

    /// The guard covers the work-items from lane 0 to `reach` further on.
    pub(super) fn emit_linear_over(&self, instruction: Value, reach: Value) -> Emitted {
        let builder = self.builder;
        let bases: Vec<Value> = instruction.operands().map(|operand| self.base(operand)).collect();
        let is_strided = |operand: Value| self.shapes.of(operand).stride() != Some(Stride::Constant(0));
        let is_sum = instruction.is(Opcode::LLVMOr) && instruction.operands().any(is_strided);
        let base = if is_sum { builder.add(bases[0], bases[1]) } else { self.apply_safely(instruction, &bases) };
        let stride = match self.shapes.of(instruction).stride() {
            Some(Stride::Constant(stride)) => self.stride_type(instruction.ty()).const_int(stride),
            _ => self.dynamic_stride(instruction),
        };

        let own = guess_of(instruction, &|value| self.shapes.of(value), self.lanes)
            .map(|guess| builder.freeze(self.check_guess(instruction, guess, bases, (base, stride), reach)));
        let guard = instruction
            .operands()
            .filter_map(|operand| self.guard(operand))
            .chain(own)
            .reduce(|a, b| builder.and(a, b));
        Emitted { base: Some(base), stride: Some(stride), guard, ..Emitted::default() }
    }

    fn apply_safely(&self, instruction: Value, operands: &[Value]) -> Value {
        let builder = self.builder;
        let mut operands = operands.to_vec();
        if instruction.is_division() {
            // Where the division really runs, its divisor is neither of those that trap.
            let (divisor, one) = (builder.freeze(operands[1]), operands[1].ty().const_int(1));
            let is_signed = matches!(instruction.opcode(), Some(Opcode::LLVMSDiv | Opcode::LLVMSRem));
            let limit = if is_signed { builder.add(divisor, one) } else { divisor };
            let safe = builder.select(builder.below(limit, one.ty().const_int(1 + i64::from(is_signed))), one, divisor);
            operands[1] = if operands[1].is_constant() { operands[1] } else { safe };
        }
        self.apply(instruction, &operands, instruction.ty()).unwrap_or_else(|| {
            let copy = instruction.duplicate();
            (0..).zip(operands).for_each(|(index, operand)| copy.set_operand(index, operand));
            builder.insert(copy)
        })
    }

    fn dynamic_stride(&self, instruction: Value) -> Value {
        use Opcode::*;
        let (builder, ty) = (self.builder, self.stride_type(instruction.ty()));
        let (base, stride) =
            (|index| self.base(instruction.operand(index)), |index| self.stride(instruction.operand(index)));
        let strided = u32::from(stride(0).as_int() == Some(0));
        match instruction.opcode() {
            Some(LLVMAdd | LLVMOr) => builder.add(stride(0), stride(1)),
            Some(LLVMSub) => builder.sub(stride(0), stride(1)),
            Some(LLVMXor) => builder.sub(ty.zero(), stride(0)),
            Some(LLVMMul) if self.shapes.of(instruction.operand(1)).stride() == Some(Stride::Constant(0)) => {
                builder.mul(stride(0), base(1))
            }
            Some(LLVMMul) => builder.mul(base(0), stride(1)),
            Some(LLVMShl) => builder.shl(stride(0), base(1)),
            Some(LLVMSelect) => builder.select(base(0), stride(1), stride(2)),
            Some(LLVMGetElementPtr) => {
                builder.module.gep_terms(instruction).1.into_iter().fold(stride(0), |sum, (index, scale)| {
                    builder.add(sum, builder.mul(builder.resize(self.stride(index), ty, true), ty.const_int(scale)))
                })
            }
            Some(LLVMCall) => stride(strided),
            _ => builder.resize(stride(0), ty, true),
        }
    }

    /// See [`Guess`]. `first` is the result in lane 0, and `stride` what it is guessed to step by.
    fn check_guess(
        &self,
        instruction: Value,
        guess: Guess,
        mut operands: Vec<Value>,
        (first, stride): (Value, Value),
        reach: Value,
    ) -> Value {
        use {IntPredicate::*, Opcode::*};
        let builder = self.builder;
        let index = guess.operand as usize;
        let start = operands[index];
        let (end, never_wraps) =
            self.last_lane(start, self.stride(instruction.operand(guess.operand)), reach, guess.signed);
        operands[index] = end;
        let other = operands.get(1 - index).copied().unwrap_or(start);
        let is_linear = match instruction.opcode() {
            Some(LLVMSExt | LLVMZExt | LLVMAShr | LLVMLShr) if guess.stride_shift.is_some() => return never_wraps,
            Some(LLVMICmp) if matches!(instruction.int_predicate(), LLVMIntEQ | LLVMIntNE) => {
                let both =
                    |predicate| builder.and(builder.icmp(predicate, start, other), builder.icmp(predicate, end, other));
                builder.or(both(LLVMIntSLT), both(LLVMIntSGT))
            }
            Some(opcode @ (LLVMAnd | LLVMXor)) if opcode == LLVMXor || !other.is_constant() => {
                self.is_even_handed(instruction, other, [start, end], guess.stride_shift.is_some())
            }
            _ if guess.stride_shift.is_none() => builder.equal(first, self.apply_safely(instruction, &operands)),
            _ => {
                let span = builder.mul(stride, builder.resize(reach, stride.ty(), false));
                builder.equal(builder.add(first, span), self.apply_safely(instruction, &operands))
            }
        };
        builder.and(never_wraps, is_linear)
    }

    /// Whether `and` or `xor` with `bits` treats all values from `start` to `end` alike: it must keep all the low bits in
    /// which they differ or, if its result is not `is_strided`, drop them all.
    fn is_even_handed(&self, operation: Value, bits: Value, [start, end]: [Value; 2], is_strided: bool) -> Value {
        let (builder, ty) = (self.builder, bits.ty());
        let highest = builder.or(builder.xor(start, end), ty.const_int(1));
        let differing = builder.lshr(ty.all_ones(), builder.math("llvm.ctlz", &[highest, builder.context.bool(true)]));
        let expected = if operation.is(Opcode::LLVMAnd) && is_strided { differing } else { ty.zero() };
        builder.equal(builder.and(bits, differing), expected)
    }

    /// The value in the last lane, and whether the lanes get there without wrapping.
    fn last_lane(&self, first: Value, stride: Value, reach: Value, signed: bool) -> (Value, Value) {
        use IntPredicate::*;
        let (builder, ty) = (self.builder, first.ty());

        let fits = |span: &i64| span.unsigned_abs() < 1 << (ty.scalar_bits() - 1);
        if let Some(span) = stride.as_int().and_then(|stride| stride.checked_mul(reach.as_int()?)).filter(fits) {
            let last = builder.add(first, ty.const_int(span));
            let (low, high) = if span < 0 { (last, first) } else { (first, last) };
            return (last, builder.icmp(if signed { LLVMIntSLE } else { LLVMIntULE }, low, high));
        }
        let wide = builder.context.int(if ty.scalar_bits() <= 32 { 64 } else { 128 });
        let span = builder.mul(builder.resize(stride, wide, true), builder.resize(reach, wide, false));
        let exact = builder.add(builder.resize(first, wide, signed), span);
        let last = builder.resize(exact, ty, signed);
        (last, builder.equal(builder.resize(last, wide, signed), exact))
    }
}
