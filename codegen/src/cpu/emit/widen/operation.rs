//! Pure operations on varying values.

use super::Widener;
use crate::cpu::analyse::operations::numeric_arguments;
use crate::ir::{Opcode, Type, Value};
use crate::primitive::{Estimate, Primitive};

/// The intrinsics that are overloaded on their result as well as on their argument.
const CHANGING_TYPE: [&str; 5] = ["llvm.lrint", "llvm.fptosi.sat", "llvm.fptoui.sat", "llvm.scmp", "llvm.ucmp"];

impl Widener<'_> {
    /// What `instruction` does, without its flags, on scalars or on vectors of them.
    pub(super) fn apply(&self, instruction: Value, operands: &[Value], result: Type) -> Option<Value> {
        use Opcode::*;
        let builder = self.builder;
        Some(match instruction.opcode()? {
            opcode if instruction.is_binary() => builder.binary(opcode, operands[0], operands[1]),
            opcode if instruction.is_cast() => builder.cast(opcode, operands[0], result),
            LLVMFNeg => builder.fneg(operands[0]),
            LLVMFreeze => builder.freeze(operands[0]),
            LLVMICmp => builder.icmp(instruction.int_predicate(), operands[0], operands[1]),
            LLVMFCmp => builder.fcmp(instruction.float_predicate(), operands[0], operands[1]),
            LLVMSelect => builder.select(operands[0], operands[1], operands[2]),
            LLVMGetElementPtr => builder.gep(instruction.gep_source_type(), operands[0], &operands[1..]),
            LLVMCall => match Primitive::called_by(instruction) {
                Some(Primitive::Native(Estimate::Rsqrt)) => self.machine.estimate(builder, "rsqrt", operands[0]),
                Some(Primitive::Native(Estimate::Recip)) => self.machine.estimate(builder, "rcp", operands[0]),
                _ => {
                    let name = numeric_arguments(instruction).and(instruction.intrinsic())?;
                    let overloads = [result, operands[0].ty()];
                    let overloads = &overloads[usize::from(!CHANGING_TYPE.contains(&&*name))..];
                    builder.intrinsic(&name, overloads, &operands[..operands.len() - 1])
                }
            },
            _ => return None,
        })
    }

    /// Returns `None` for an operation that must run lane by lane.
    pub(super) fn emit_operation(&self, instruction: Value) -> Option<Vec<Value>> {
        use Opcode::*;
        let vectors = |index: u32| self.vectors(instruction.operand(index));
        let source = instruction.operand(0).ty();
        match instruction.opcode()? {
            LLVMExtractElement => Some(self.extract_element(vectors(0), instruction.operand(1))),
            LLVMInsertElement => Some(self.insert_element(vectors(0), vectors(1)[0], instruction.operand(2))),
            LLVMShuffleVector => {
                let (elements, undefined) =
                    ([vectors(0), vectors(1)].concat(), self.vector_type(source.scalar()).undef());
                Some(
                    instruction
                        .shuffle_mask()
                        .into_iter()
                        .map(|index| elements.get(index as usize).copied().unwrap_or(undefined))
                        .collect(),
                )
            }
            LLVMExtractValue => Some(vectors(0)[member_leaves(source, &instruction.member_path())].to_vec()),
            LLVMInsertValue => {
                let mut leaves = vectors(0);
                leaves.splice(member_leaves(source, &instruction.member_path()), vectors(1));
                Some(leaves)
            }
            LLVMBitCast if self.packed.contains(&instruction.operand(0)) && !instruction.ty().is_vector() => {
                Some(vec![
                    self.builder.bitcast(self.packed(instruction.operand(0)), instruction.ty().vector(self.lanes)),
                ])
            }
            LLVMBitCast if source.member_count() != instruction.ty().member_count() => {
                self.regroup_bits(source, vectors(0), instruction.ty())
            }
            LLVMCall
                if instruction.intrinsic().is_some_and(|name| name.ends_with(".with.overflow")) && source.is_int() =>
            {
                let pair = self.builder.math(&instruction.intrinsic()?, &[vectors(0)[0], vectors(1)[0]]);
                Some(vec![self.builder.extract(pair, 0), self.held(self.builder.extract(pair, 1))])
            }
            _ => self.emit_elementwise(instruction),
        }
    }

    fn emit_elementwise(&self, instruction: Value) -> Option<Vec<Value>> {
        use Opcode::*;
        let opcode = instruction.opcode()?;
        let numbers = match opcode {
            LLVMCall if Primitive::called_by(instruction).is_some() => 1,
            LLVMCall => numeric_arguments(instruction)?,
            _ => usize::MAX,
        };
        let stays_scalar = |index: usize, operand: Value| {
            let may = opcode == LLVMGetElementPtr || (opcode == LLVMSelect && index == 0 && !operand.ty().is_vector());
            index >= numbers || (may && self.shapes.of(operand).is_uniform() && !operand.ty().is_vector())
        };
        let spread = |(index, operand)| {
            if stays_scalar(index, operand) { vec![self.base(operand)] } else { self.vectors(operand) }
        };
        let operands: Vec<Vec<Value>> = instruction.operands().enumerate().map(spread).collect();
        let emit_leaf = |(leaf, ty): (usize, Type)| {
            let operands: Vec<Value> = operands.iter().map(|leaves| leaves[leaf % leaves.len()]).collect();
            self.emit_leaf(instruction, operands, ty)
        };
        instruction.ty().leaves().into_iter().enumerate().map(emit_leaf).collect()
    }

    fn emit_leaf(&self, instruction: Value, mut operands: Vec<Value>, ty: Type) -> Option<Value> {
        use Opcode::*;
        let builder = self.builder;
        match (instruction.opcode()?, &operands[..]) {
            (opcode @ (LLVMAnd | LLVMOr | LLVMXor), &[left, right]) => {
                return Some(builder.binary(opcode, left, right));
            }
            (LLVMFreeze, &[operand]) => return Some(builder.freeze(operand)),
            (LLVMSelect, &[condition, if_true, if_false]) => {
                return Some(self.select(condition, if_true, if_false, ty));
            }
            (_, &[dividend, divisor]) if instruction.is_division() && !divisor.is_constant() => {
                return self.divide(instruction, dividend, divisor);
            }
            // One shuffle takes the low words of two registers, where a truncation takes three.
            (LLVMTrunc, &[longs])
                if self.machine.permute_pair.is_some() && longs.ty().scalar_bits() == 64 && ty.scalar_bits() == 32 =>
            {
                let words = builder.bitcast(longs, ty.vector(2 * self.lanes));
                return Some(builder.permute(words, (0..self.lanes as i32).map(|lane| 2 * lane)));
            }
            _ => {}
        }
        for (operand, original) in operands.iter_mut().zip(instruction.operands()) {
            if original.ty().scalar().is_bool() && operand.ty().is_vector() {
                *operand = self.predicate(*operand);
            }
        }
        Some(self.held(self.apply(instruction, &operands, ty.vector(self.lanes))?))
    }

    fn select(&self, condition: Value, if_true: Value, if_false: Value, ty: Type) -> Value {
        let builder = self.builder;
        if !condition.ty().is_vector() {
            builder.select(condition, if_true, if_false)
        } else if !ty.is_bool() {
            builder.select(self.predicate(condition), if_true, if_false)
        } else if if_true == if_true.ty().all_ones() {
            builder.or(condition, if_false)
        } else {
            builder.or(builder.and(condition, if_true), builder.and(builder.not(condition), if_false))
        }
    }

    /// x86 has no vector integer division, but floating point is exact for operands of half its width, and never traps.
    fn divide(&self, instruction: Value, dividend: Value, divisor: Value) -> Option<Value> {
        use Opcode::*;
        let (builder, ty) = (self.builder, dividend.ty());
        let float = match ty.scalar_bits() {
            2..=16 => builder.context.float(),
            17..=32 => builder.context.double(),
            _ => return None,
        };
        let is_signed = matches!(instruction.opcode()?, LLVMSDiv | LLVMSRem);
        let floats = ty.with_scalar(float);
        let shared = instruction.operand(1);
        let quotient = if ty.scalar_bits() == 32 && !shared.ty().is_vector() && self.shapes.of(shared).is_uniform() {
            self.divide_by_reciprocal(dividend, self.base(shared), is_signed)
        } else {
            let (to_float, to_int) = if is_signed { (LLVMSIToFP, LLVMFPToSI) } else { (LLVMUIToFP, LLVMFPToUI) };
            let [top, bottom] = [dividend, divisor].map(|operand| builder.cast(to_float, operand, floats));
            builder.freeze(builder.cast(to_int, builder.fdiv(top, bottom), ty))
        };
        let is_remainder = matches!(instruction.opcode()?, LLVMURem | LLVMSRem);
        Some(if is_remainder { builder.sub(dividend, builder.mul(quotient, divisor)) } else { quotient })
    }

    /// Half a unit added to a dividend of 32 bits outweighs the error of a reciprocal of 53, and changes no quotient.
    fn divide_by_reciprocal(&self, dividend: Value, divisor: Value, is_signed: bool) -> Value {
        use Opcode::*;
        let (builder, double) = (self.builder, self.builder.context.double());
        let doubles = double.vector(self.lanes);
        let top = if is_signed {
            let exact = builder.cast(LLVMSIToFP, dividend, doubles);
            builder.fadd(exact, builder.math("llvm.copysign", &[doubles.const_float(0.5), exact]))
        } else {
            // x86 converts only signed numbers quickly.
            let lowered = builder.xor(dividend, dividend.ty().const_int(i32::MIN.into()));
            builder.fadd(builder.cast(LLVMSIToFP, lowered, doubles), doubles.const_float(0.5 - f64::from(i32::MIN)))
        };
        let bottom = builder.cast(if is_signed { LLVMSIToFP } else { LLVMUIToFP }, divisor, double);
        let reciprocal = builder.splat(builder.fdiv(double.const_float(1.0), bottom), self.lanes);
        let quotient = builder.freeze(builder.cast(LLVMFPToSI, builder.fmul(top, reciprocal), dividend.ty()));
        builder.select(builder.equal(divisor, divisor.ty().const_int(1)), dividend, quotient)
    }

    /// Whether each lane's `index` is `position`.
    fn is_at(&self, index: Value, position: usize) -> Value {
        let indices = self.vector(index);
        self.builder.equal(indices, indices.ty().const_int(position as i64))
    }

    fn extract_element(&self, elements: Vec<Value>, index: Value) -> Vec<Value> {
        if let Some(index) = index.as_uint() {
            return vec![elements[index as usize % elements.len()]];
        }
        let pick = |picked, (position, &element)| self.builder.select(self.is_at(index, position), element, picked);
        vec![elements.iter().enumerate().skip(1).fold(elements[0], pick)]
    }

    fn insert_element(&self, elements: Vec<Value>, new: Value, index: Value) -> Vec<Value> {
        let choose = |(position, old): (usize, Value)| match index.as_uint() {
            Some(index) => {
                if index == position as u64 {
                    new
                } else {
                    old
                }
            }
            None => self.builder.select(self.is_at(index, position), new, old),
        };
        elements.into_iter().enumerate().map(choose).collect()
    }

    /// A bit cast between types whose elements differ in size.
    pub(super) fn regroup_bits(&self, from: Type, elements: Vec<Value>, to: Type) -> Option<Vec<Value>> {
        let builder = self.builder;
        let (from_bits, to_bits) = (from.scalar_bits(), to.scalar_bits());
        if from_bits.max(to_bits) % from_bits.min(to_bits) != 0 {
            return None;
        }
        let [from_int, to_int] = [from_bits, to_bits].map(|bits| builder.context.int(bits).vector(self.lanes));
        let as_int =
            |element: Value| if from_bits == 1 { self.predicate(element) } else { builder.bitcast(element, from_int) };
        let piece = |index: u32| {
            if from_bits > to_bits {
                let (whole, shift) = (index * to_bits / from_bits, index * to_bits % from_bits);
                return builder.resize(
                    builder.lshr(as_int(elements[whole as usize]), from_int.const_int(shift.into())),
                    to_int,
                    false,
                );
            }
            (0..to_bits / from_bits).fold(to_int.zero(), |sum, part| {
                let bits =
                    builder.resize(as_int(elements[(index * to_bits / from_bits + part) as usize]), to_int, false);
                // An undefined element must not spoil its neighbours.
                builder.or(builder.shl(builder.freeze(bits), to_int.const_int((part * from_bits).into())), sum)
            })
        };
        let typed = |bits: Value| self.held(builder.bitcast(bits, to.scalar().vector(self.lanes)));
        Some((0..to.member_count() as u32).map(piece).map(typed).collect())
    }
}

/// Which of an aggregate's leaves make up the member at `path`.
fn member_leaves(mut ty: Type, path: &[u32]) -> std::ops::Range<usize> {
    let mut start = 0;
    for &index in path {
        start += (0..index.into()).map(|earlier| ty.member(earlier).leaves().len()).sum::<usize>();
        ty = ty.member(index.into());
    }
    start..start + ty.leaves().len()
}
