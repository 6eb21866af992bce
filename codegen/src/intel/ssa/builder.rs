//! Appends instructions, folding what is known and putting constants where the hardware takes them.
//!
//! A source that goes in or comes out is a whole value or a constant, with no modifier.

use super::sums::linear_terms;
use super::{Instruction, Operation, Source, Term, Test, Value, ValueFacts};
use crate::intel::isa::{Condition, Math, Opcode, Type};
use rustc_hash::FxHashMap;

/// How far into a sum its constants are sought.
const SUM_DEPTH: u32 = 4;

pub struct Builder {
    pub values: Vec<ValueFacts>,
    /// What has been built since the caller last took it.
    pub instructions: Vec<Instruction>,
    pub location: u32,
    /// How the values that have one or two sources came about, for looking through them.
    definitions: FxHashMap<Value, (Operation, Type, [Source; 2])>,
    /// How many low bits may be set, for the values in which that is not all.
    pub(super) known_bits: FxHashMap<Value, u32>,
}

impl Builder {
    pub fn new(values: Vec<ValueFacts>) -> Self {
        let (definitions, known_bits) = Default::default();
        Self { values, instructions: Vec::new(), location: 0, definitions, known_bits }
    }

    pub fn new_value(&mut self, size: u32) -> Source {
        self.values.push(ValueFacts { size, is_uniform: false });
        Source::new(Term::Value(Value(self.values.len() as u32 - 1)), Type::of_size(size))
    }

    /// The bytes for each lane of the value behind a source.
    pub fn size_of(&self, source: Source) -> u32 {
        source.value().map_or(4, |value| self.values[value.index()].size)
    }

    pub fn is_uniform(&self, source: Source) -> bool {
        source.value().is_none_or(|value| self.values[value.index()].is_uniform)
    }

    /// Notes how a value comes about, for what is built later.
    pub fn learn(&mut self, instruction: &Instruction) {
        let Instruction { operation, ty, results, sources, test, .. } = instruction;
        let (&[result], None, true) = (&results[..], test, operation.is_pure()) else { return };
        if let [first] | [first, _] = sources[..] {
            self.definitions.insert(result, (*operation, *ty, [first, sources[sources.len() - 1]]));
        }
        if let bits @ ..32 = self.bits_of_result(*operation, *ty, sources) {
            self.known_bits.insert(result, bits);
        }
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.learn(&instruction);
        self.instructions.push(instruction);
    }

    /// Appends an instruction as it is, with results of these sizes. They count as uniform if its sources are, which is
    /// right for the arithmetic that passes add after [`classify`](super::classify).
    pub fn append(
        &mut self,
        operation: Operation,
        ty: Type,
        sizes: &[u32],
        sources: &[Source],
        test: Option<Test>,
    ) -> Vec<Source> {
        let results: Vec<_> = sizes.iter().map(|&size| self.new_value(size)).collect();
        let is_uniform = sources.iter().all(|&source| self.is_uniform(source));
        self.values.iter_mut().rev().take(sizes.len()).for_each(|facts| facts.is_uniform = is_uniform);
        self.push(Instruction {
            operation,
            ty,
            results: results.iter().filter_map(|result| result.value()).collect(),
            sources: sources.to_vec(),
            test,
            location: self.location,
        });
        results
    }

    /// Appends an instruction that has one result.
    pub fn emit(&mut self, operation: Operation, ty: Type, sources: &[Source]) -> Source {
        // What a float converts to stays in a dword.
        let is_packed = ty == Type::F16 && sources[0].ty == ty;
        self.append(operation, ty, &[if is_packed { 2 } else { ty.size().max(4) }], sources, None)[0]
    }

    /// Appends an operation that copies lanes of the whole value behind `source`.
    pub fn copy(&mut self, operation: Operation, source: Source, rest: &[Source]) -> Source {
        let size = self.size_of(source);
        let whole = Source::new(source.term, Type::of_size(size));
        self.append(operation, whole.ty, &[size], &[&[whole], rest].concat(), None)[0]
    }

    /// The operation that defines `source`, its result type, and its first and last sources.
    pub fn definition(&self, source: Source) -> Option<(Operation, Type, [Source; 2])> {
        self.definitions.get(&source.value()?).copied()
    }

    /// The sources of the instruction that defines `source`, if it has this operation and result type.
    pub fn made_by(&self, source: Source, operation: Operation, ty: Type) -> Option<[Source; 2]> {
        let definition = self.definition(source)?;
        ((definition.0, definition.1) == (operation, ty)).then_some(definition.2)
    }

    pub fn in_register(&mut self, source: Source) -> Source {
        match source.bits() {
            Some(bits) => {
                self.emit(Operation::Plain(Opcode::Mov), Type::U32, &[Source::constant(bits)]).view(source.ty)
            }
            None => source,
        }
    }

    pub fn test(&mut self, boolean: Source) -> Test {
        Test::is_set(self.in_register(boolean))
    }

    pub fn unary(&mut self, opcode: Opcode, ty: Type, source: Source) -> Source {
        let source = self.in_register(source);
        let source = self.typed(source, ty);
        self.emit(Operation::Plain(opcode), ty, &[source])
    }

    /// An instruction with two sources, of which only the second may stay a constant.
    fn binary(&mut self, operation: Operation, ty: Type, [left, right]: [Source; 2]) -> Source {
        let left = self.in_register(left);
        self.emit(operation, ty, &[left, right])
    }

    fn commutative(&mut self, operation: Operation, ty: Type, left: Source, right: Source) -> Source {
        let [left, right] = constant_last(left, right);
        self.binary(operation, ty, [self.typed(left, ty), self.typed(right, ty)])
    }

    /// A source as `ty`. A float's negation or absolute value becomes a modifier.
    fn typed(&self, source: Source, ty: Type) -> Source {
        match self.made_by(source, Operation::Plain(Opcode::Mov), ty) {
            Some([inner, _]) if ty.is_float() && inner.ty == ty => inner,
            _ if ty == Type::F16 => self.traced(source.view(ty)),
            _ => source.view(ty),
        }
    }

    /// Splits a sum into what varies and a constant.
    pub fn split_constant(&self, source: Source) -> (Source, u32) {
        match (source.bits(), self.made_by(source, Operation::Plain(Opcode::Add), Type::I32)) {
            (Some(bits), _) => (Source::ZERO, bits),
            (_, Some([rest, Source { term: Term::Constant(bits), .. }])) if !rest.has_modifier() => {
                (rest.view(Type::U32), bits)
            }
            _ => (source, 0),
        }
    }

    /// As [`split_constant`](Self::split_constant), but for constants anywhere in a sum, which is built again without.
    pub fn gather_constants(&mut self, source: Source) -> (Source, u32) {
        self.gather_within(source, SUM_DEPTH)
    }

    fn gather_within(&mut self, source: Source, depth: u32) -> (Source, u32) {
        let definition = self.definition(source).filter(|_| depth > 0);
        let Some(terms) = definition.and_then(|(operation, ty, sources)| linear_terms(operation, ty, sources)) else {
            return self.split_constant(source);
        };
        let parts = Vec::from_iter(terms.into_iter().map(|(term, scale)| (self.gather_within(term, depth - 1), scale)));
        match parts.iter().fold(0u32, |sum, &((_, fixed), scale)| sum.wrapping_add(fixed.wrapping_mul(scale))) {
            0 => (source, 0),
            fixed => (
                parts.into_iter().fold(Source::ZERO, |sum, ((rest, _), scale)| self.add_scaled(sum, rest, scale)),
                fixed,
            ),
        }
    }

    /// `sum + term * scale`.
    pub fn add_scaled(&mut self, sum: Source, term: Source, scale: u32) -> Source {
        let is_subtracted = (scale as i32) < 0 && scale.wrapping_neg().is_power_of_two();
        let scaled = self.multiply(term, Source::constant(if is_subtracted { scale.wrapping_neg() } else { scale }));
        if is_subtracted { self.subtract(sum, scaled) } else { self.add(sum, scaled) }
    }

    /// Adds what was a source of another addition, and so may be negated.
    pub(super) fn add_term(&mut self, sum: Source, term: Source) -> Source {
        let plain = Source::new(term.term, Type::U32);
        if term.is_negated { self.subtract(sum, plain) } else { self.add(sum, plain) }
    }

    pub fn add(&mut self, left: Source, right: Source) -> Source {
        let [mut left, mut right] = constant_last(left, right);
        if let Some(bits) = right.bits() {
            let (rest, earlier) = self.split_constant(left);
            (left, right) = (rest, Source::constant(bits.wrapping_add(earlier)));
        }
        match (left, right) {
            (Source::ZERO, other) | (other, Source::ZERO) => other,
            _ => self.emit(Operation::Plain(Opcode::Add), Type::I32, &[left.view(Type::I32), right.view(Type::I32)]),
        }
    }

    pub fn subtract(&mut self, left: Source, right: Source) -> Source {
        if let Some(bits) = right.bits() {
            return self.add(left, Source::constant(bits.wrapping_neg()));
        }
        let sources = constant_last(left.view(Type::I32), right.view(Type::I32).negated());
        self.emit(Operation::Plain(Opcode::Add), Type::I32, &sources)
    }

    pub fn multiply(&mut self, left: Source, right: Source) -> Source {
        let [left, right] = constant_last(left, right);
        let (dword, factor) = match (left.bits(), right.bits()) {
            (Some(left), Some(right)) => return Source::constant(left.wrapping_mul(right)),
            (_, Some(0)) => return Source::ZERO,
            (_, Some(bits)) if bits.is_power_of_two() => {
                return self.shift(Opcode::Shl, left, Source::constant(bits.ilog2()));
            }
            (_, Some(bits)) if i16::try_from(bits as i32).is_ok() => {
                (left, Source::constant(bits & 0xffff).view(Type::I16))
            }
            (_, Some(bits)) if u16::try_from(bits).is_ok() => (left, right.view(Type::U16)),
            _ => match (self.as_word(left), self.as_word(right)) {
                (_, Some(word)) => (left, word),
                (Some(word), _) if right.bits().is_none() => (right, word),
                _ => (left, right.view(Type::I32)),
            },
        };
        self.emit(Operation::Plain(Opcode::Mul), Type::I32, &[dword.view(Type::I32), factor])
    }

    pub fn multiply_high(&mut self, ty: Type, left: Source, right: Source) -> Source {
        match constant_last(left, right) {
            [_, Source::ZERO] => Source::ZERO,
            _ if self.significant_bits(left) + self.significant_bits(right) < 32 => Source::ZERO,
            [left, right] => self.commutative(Operation::MultiplyHigh, ty, left, right),
        }
    }

    pub fn and(&mut self, left: Source, right: Source) -> Source {
        let [left, right] = constant_last(left, right);
        match (left.bits(), right.bits()) {
            (Some(left), Some(right)) => Source::constant(left & right),
            (_, Some(0)) => right,
            (_, Some(mask)) if mask.trailing_ones() >= self.significant_bits(left) => left,
            (_, Some(mask @ (0xff | 0xffff))) => self.extend(left, mask.trailing_ones(), false),
            _ => self.commutative(Operation::Plain(Opcode::And), Type::U32, left, right),
        }
    }

    pub fn or(&mut self, left: Source, right: Source) -> Source {
        let [left, right] = constant_last(left, right);
        match (left.bits(), right.bits()) {
            (Some(left), Some(right)) => Source::constant(left | right),
            (_, Some(0)) => left,
            (_, Some(u32::MAX)) => right,
            _ => self.commutative(Operation::Plain(Opcode::Or), Type::U32, left, right),
        }
    }

    pub fn xor(&mut self, left: Source, right: Source) -> Source {
        let [left, right] = constant_last(left, right);
        match (left.bits(), right.bits()) {
            (Some(left), Some(right)) => Source::constant(left ^ right),
            (_, Some(0)) => left,
            (_, Some(u32::MAX)) => self.not(left),
            _ => self.commutative(Operation::Plain(Opcode::Xor), Type::U32, left, right),
        }
    }

    pub fn not(&mut self, source: Source) -> Source {
        match (source.bits(), self.definition(source)) {
            (Some(bits), _) => Source::constant(!bits),
            (_, Some((Operation::Plain(Opcode::Not), _, [inner, _]))) => inner,
            (_, Some((Operation::Compare(condition), ty, operands)))
                if !operands[0].ty.is_float() || matches!(condition, Condition::Equal | Condition::NotEqual) =>
            {
                self.emit(Operation::Compare(condition.opposite()), ty, &operands)
            }
            _ => self.emit(Operation::Plain(Opcode::Not), Type::U32, &[source]),
        }
    }

    /// `Shl`, `Shr`, `Asr` or `Rol`, by the low five bits of `count`.
    pub fn shift(&mut self, opcode: Opcode, source: Source, count: Source) -> Source {
        let count = match self.made_by(count, Operation::Plain(Opcode::And), Type::U32) {
            Some([inner, mask]) if mask.bits().is_some_and(|mask| mask & 31 == 31) => inner,
            _ => count.bits().map_or(count, |bits| Source::constant(bits % 32)),
        };
        let ty = if opcode == Opcode::Asr { Type::I32 } else { Type::U32 };
        match (source.bits(), count.bits()) {
            (Some(0), _) | (_, Some(0)) => source,
            (Some(bits), Some(count)) => Source::constant(match opcode {
                Opcode::Shl => bits << count,
                Opcode::Shr => bits >> count,
                Opcode::Asr => (bits as i32 >> count) as u32,
                _ => bits.rotate_left(count),
            }),
            (_, Some(count @ (16 | 24))) if matches!(opcode, Opcode::Shr | Opcode::Asr) => {
                let bits = 32 - count;
                self.widened(source.part(Type::integer(bits, ty.is_signed()), (count / bits) as u8))
            }
            _ => self.binary(Operation::Plain(opcode), ty, [source.view(ty), count.view(ty)]),
        }
    }

    pub fn shift_by(&mut self, opcode: Opcode, source: Source, count: u32) -> Source {
        self.shift(opcode, source, Source::constant(count))
    }

    /// All ones if the source is negative, and otherwise 0.
    pub fn sign(&mut self, source: Source) -> Source {
        if self.significant_bits(source) < 32 { Source::ZERO } else { self.shift_by(Opcode::Asr, source, 31) }
    }

    pub fn compare(&mut self, condition: Condition, ty: Type, left: Source, right: Source) -> Source {
        if let (Some(left), Some(right), false) = (left.bits(), right.bits(), ty.is_float()) {
            let order = if ty.is_signed() { (left as i32).cmp(&(right as i32)) } else { left.cmp(&right) };
            let holds = match condition {
                Condition::Equal => order.is_eq(),
                Condition::Greater => order.is_gt(),
                Condition::GreaterOrEqual => order.is_ge(),
                Condition::Less => order.is_lt(),
                Condition::LessOrEqual => order.is_le(),
                _ => order.is_ne(),
            };
            return if holds { Source::ALL_ONES } else { Source::ZERO };
        }
        let condition = if left.bits().is_some() && right.bits().is_none() { condition.mirrored() } else { condition };
        let [left, right] = constant_last(left, right);
        match (condition, ty, right) {
            (Condition::Less, Type::U32, Source::ZERO) => Source::ZERO,
            _ => self.binary(Operation::Compare(condition), Type::U32, [self.typed(left, ty), self.typed(right, ty)]),
        }
    }

    pub fn select(&mut self, boolean: Source, if_true: Source, if_false: Source) -> Source {
        match (boolean, if_true, if_false) {
            (Source::ZERO, _, chosen) | (Source::ALL_ONES, chosen, _) => return chosen,
            _ if if_true == if_false => return if_true,
            (_, _, Source::ZERO) if if_true.bits().is_some() => return self.and(boolean, if_true),
            _ => {}
        }
        let test = Test { is_inverted: if_true.bits().is_some() && if_false.bits().is_none(), ..self.test(boolean) };
        let [first, second] = constant_last(if_true, if_false);
        // Either of two halves may be packed.
        let ty = Type::of_size(if first.ty == Type::F64 { 8 } else { self.size_of(first).min(self.size_of(second)) });
        let sources = [self.in_register(first), second].map(|source| source.view(ty));
        self.append(Operation::Select, ty, &[ty.size()], &sources, Some(test))[0]
    }

    pub fn minimum(&mut self, ty: Type, left: Source, right: Source) -> Source {
        self.commutative(Operation::Extreme(Condition::Less), ty, left, right)
    }

    pub fn maximum(&mut self, ty: Type, left: Source, right: Source) -> Source {
        self.commutative(Operation::Extreme(Condition::GreaterOrEqual), ty, left, right)
    }

    pub fn math(&mut self, function: Math, ty: Type, sources: &[Source]) -> Source {
        let mut operands = Vec::new();
        for &source in sources {
            let source = self.in_register(source);
            operands.push(if ty == Type::F64 { self.broadcast(source) } else { self.typed(source, ty) });
        }
        self.emit(Operation::Math(function), ty, &operands)
    }

    /// Converts between 32-bit integers and floats of any size, or between floats.
    pub fn convert(&mut self, to: Type, from: Type, source: Source) -> Source {
        let source = self.in_register(source);
        let source = if from == Type::F16 { self.traced(source.view(from)) } else { source.view(from) };
        self.emit(Operation::Plain(Opcode::Mov), to, &[source])
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Source {
        if ty == Type::F64 {
            self.pack(super::Wide::constant(number.to_bits()))
        } else {
            Source::constant((number as f32).to_bits())
        }
    }

    pub fn float_add(&mut self, ty: Type, left: Source, right: Source) -> Source {
        self.commutative(Operation::Plain(Opcode::Add), ty, left, right)
    }

    pub fn float_subtract(&mut self, ty: Type, left: Source, right: Source) -> Source {
        let negated = self.negate(ty, right);
        self.float_add(ty, left, negated)
    }

    pub fn float_multiply(&mut self, ty: Type, left: Source, right: Source) -> Source {
        self.commutative(Operation::Plain(Opcode::Mul), ty, left, right)
    }

    /// `left * right + addend`, rounded once.
    pub fn fused_multiply_add(&mut self, ty: Type, left: Source, right: Source, addend: Source) -> Source {
        let sources = [addend, left, right].map(|source| {
            let source = self.typed(source, ty);
            // A three-source instruction can replicate a dword to all lanes, but not a double.
            let source = if ty == Type::F64 { self.broadcast(source) } else { self.in_register(source) };
            if ty == Type::F16 { self.packed(source) } else { source }
        });
        self.emit(Operation::Plain(Opcode::Mad), ty, &sources)
    }

    /// A three-source instruction takes halves only side by side.
    fn packed(&mut self, half: Source) -> Source {
        if self.size_of(half) == 2 {
            return half;
        }
        let plain = Source { is_negated: false, is_absolute: false, ..half };
        Source { term: self.emit(Operation::Plain(Opcode::Mov), Type::F16, &[plain]).term, part: 0, ..half }
    }

    fn broadcast(&mut self, source: Source) -> Source {
        Source {
            term: self.emit(Operation::Broadcast, source.ty, &[Source::new(source.term, source.ty)]).term,
            ..source
        }
    }

    pub fn negate(&mut self, ty: Type, source: Source) -> Source {
        match source.bits() {
            Some(bits) => Source::constant(bits ^ ty.sign_bit()),
            None => self.emit(Operation::Plain(Opcode::Mov), ty, &[self.typed(source, ty).negated()]),
        }
    }

    pub fn absolute(&mut self, ty: Type, source: Source) -> Source {
        let source = self.in_register(source);
        let modified = Source { is_absolute: true, is_negated: false, ..self.typed(source, ty) };
        self.emit(Operation::Plain(Opcode::Mov), ty, &[modified])
    }

    /// The bits of `set` where `mask` has ones, and those of `clear` elsewhere.
    pub fn blend(&mut self, mask: u32, set: Source, clear: Source) -> Source {
        let (set, clear) = (self.and(set, Source::constant(mask)), self.and(clear, Source::constant(!mask)));
        self.or(set, clear)
    }
}

fn constant_last(left: Source, right: Source) -> [Source; 2] {
    if left.bits().is_some() && right.bits().is_none() { [right, left] } else { [left, right] }
}
