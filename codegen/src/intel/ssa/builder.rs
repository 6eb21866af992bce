//! Appends instructions, folding what is known and putting constants where the hardware takes them.
//!
//! A source that goes in or comes out is a whole value or a constant, with no modifier.

use super::{Instruction, Operation, Source, Term, Test, Value, ValueFacts};
use crate::intel::isa::{Condition, Math, Opcode, Type};
use rustc_hash::FxHashMap;

const SIGN_BIT: u32 = 1 << 31;

pub struct Builder {
    pub values: Vec<ValueFacts>,
    /// What has been built since the caller last took it.
    pub instructions: Vec<Instruction>,
    pub location: u32,
    /// How the values that have one or two sources came about, for looking through them.
    definitions: FxHashMap<Value, (Operation, Type, [Source; 2])>,
}

impl Builder {
    pub fn new(values: Vec<ValueFacts>) -> Self {
        Self { values, instructions: Vec::new(), location: 0, definitions: FxHashMap::default() }
    }

    pub fn new_value(&mut self, size: u32) -> Source {
        self.values.push(ValueFacts { size, is_uniform: false });
        let ty = if size == 8 { Type::F64 } else { Type::U32 };
        Source::new(Term::Value(Value(self.values.len() as u32 - 1)), ty)
    }

    /// Appends an instruction as it is, with results of these sizes.
    pub fn append(
        &mut self,
        operation: Operation,
        ty: Type,
        sizes: &[u32],
        sources: &[Source],
        test: Option<Test>,
    ) -> Vec<Source> {
        let results: Vec<_> = sizes.iter().map(|&size| self.new_value(size)).collect();
        self.instructions.push(Instruction {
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
        let result = self.append(operation, ty, &[ty.size().max(4)], sources, None)[0];
        if let (Some(value), [first] | [first, _]) = (result.value(), sources) {
            self.definitions.insert(value, (operation, ty, [*first, sources[sources.len() - 1]]));
        }
        result
    }

    /// The sources of the instruction that defines `source`, if it has this operation and result type.
    pub fn made_by(&self, source: Source, operation: Operation, ty: Type) -> Option<[Source; 2]> {
        let definition = self.definitions.get(&source.value()?)?;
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
            _ => source.view(ty),
        }
    }

    /// The 16-bit source that this one extends, which an addition or a multiplication can read directly.
    fn as_word(&self, source: Source) -> Option<Source> {
        let [inner, _] = self.made_by(source, Operation::Plain(Opcode::Mov), Type::I32)?;
        matches!(inner.ty, Type::U16 | Type::I16).then_some(inner)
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

    pub fn add(&mut self, left: Source, right: Source) -> Source {
        let [mut left, mut right] = constant_last(left, right);
        if let Some(bits) = right.bits() {
            let (rest, earlier) = self.split_constant(left);
            (left, right) = (rest, Source::constant(bits.wrapping_add(earlier)));
        }
        let sources = match (self.as_word(left), self.as_word(right)) {
            _ if left == Source::ZERO => return right,
            _ if right == Source::ZERO => return left,
            (_, Some(word)) => [left.view(Type::I32), word],
            (Some(word), _) if right.bits().is_none() => [right.view(Type::I32), word],
            _ => [left.view(Type::I32), right.view(Type::I32)],
        };
        self.emit(Operation::Plain(Opcode::Add), Type::I32, &sources)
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
            [left, right] => self.commutative(Operation::MultiplyHigh, ty, left, right),
        }
    }

    pub fn and(&mut self, left: Source, right: Source) -> Source {
        let [left, right] = constant_last(left, right);
        match (left.bits(), right.bits()) {
            (Some(left), Some(right)) => Source::constant(left & right),
            (_, Some(0)) => right,
            (_, Some(u32::MAX)) => left,
            (_, Some(0xffff)) => self.extend(left, 16, false),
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
        match (source.bits(), source.value().and_then(|value| self.definitions.get(&value).copied())) {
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
            _ => self.binary(Operation::Plain(opcode), ty, [source.view(ty), count.view(ty)]),
        }
    }

    pub fn shift_by(&mut self, opcode: Opcode, source: Source, count: u32) -> Source {
        self.shift(opcode, source, Source::constant(count))
    }

    /// All ones if the source is negative, and otherwise 0.
    pub fn sign(&mut self, source: Source) -> Source {
        if self.as_word(source).is_some_and(|word| word.ty == Type::U16) {
            Source::ZERO
        } else {
            self.shift_by(Opcode::Asr, source, 31)
        }
    }

    /// Gives an integer of up to 32 bits the bits above it.
    pub fn extend(&mut self, source: Source, bits: u32, is_signed: bool) -> Source {
        let narrow = Type::integer(bits, is_signed);
        let is_extended = |[inner, _]: [Source; 2]| inner.ty == narrow || inner.ty == Type::U8 && bits > 8;
        match bits {
            32.. => source,
            1 if is_signed => source,
            8 | 16 if self.made_by(source, Operation::Plain(Opcode::Mov), Type::I32).is_some_and(is_extended) => source,
            8 | 16 if source.bits().is_none() => {
                let narrow = self.narrow_part(source, narrow);
                self.emit(Operation::Plain(Opcode::Mov), Type::I32, &[narrow])
            }
            _ if is_signed => {
                let raised = self.shift_by(Opcode::Shl, source, 32 - bits);
                self.shift_by(Opcode::Asr, raised, 32 - bits)
            }
            _ => self.and(source, Source::constant((1 << bits) - 1)),
        }
    }

    /// The low element of a source. A shift that brought it there becomes the choice of another part.
    fn narrow_part(&self, source: Source, ty: Type) -> Source {
        let bits = ty.size() * 8;
        match self.made_by(source, Operation::Plain(Opcode::Shr), Type::U32) {
            Some([whole, Source { term: Term::Constant(count), .. }]) if count % bits == 0 => {
                whole.part(ty, (count / bits) as u8)
            }
            _ => source.view(ty),
        }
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
        let sources = [self.in_register(first), second];
        self.append(Operation::Select, first.ty, &[first.ty.size()], &sources, Some(test))[0]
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
        let source = if from == Type::F16 { self.narrow_part(source, from) } else { source.view(from) };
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
            if ty == Type::F64 { self.broadcast(source) } else { self.in_register(source) }
        });
        self.emit(Operation::Plain(Opcode::Mad), ty, &sources)
    }

    fn broadcast(&mut self, source: Source) -> Source {
        Source {
            term: self.emit(Operation::Broadcast, source.ty, &[Source::new(source.term, source.ty)]).term,
            ..source
        }
    }

    pub fn negate(&mut self, ty: Type, source: Source) -> Source {
        match source.bits() {
            Some(bits) => Source::constant(bits ^ SIGN_BIT),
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
