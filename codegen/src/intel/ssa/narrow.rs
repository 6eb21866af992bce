//! Bytes and words: what is known of a value's upper bits, and which bytes of which value it is made of.

use super::{Builder, Operation, Source, Term};
use crate::intel::isa::{Opcode, Type};

impl Builder {
    /// How many low bits of an integer source may be set.
    pub fn significant_bits(&self, source: Source) -> u32 {
        let of_dword = match source.term {
            Term::Constant(_) => source.integer().map_or(32, |bits| 32 - bits.leading_zeros()),
            Term::Value(value) => self.known_bits.get(&value).copied().filter(|_| source.part == 0).unwrap_or(32),
        };
        let of_type = 8 * source.ty.size();
        match source.ty.is_signed() {
            _ if source.has_modifier() || source.ty.is_float() => 32,
            true if of_dword >= of_type => 32,
            _ => of_dword.min(of_type),
        }
    }

    /// The same for the result of an operation.
    pub(super) fn bits_of_result(&self, operation: Operation, ty: Type, sources: &[Source]) -> u32 {
        use {Opcode::*, Operation::*};
        let [first, last] =
            [sources.first(), sources.last()].map(|end| end.map_or(32, |&it| self.significant_bits(it)));
        let count = sources.last().and_then(|source| source.bits());
        let bits = match (operation, count) {
            _ if !matches!(ty, Type::U32 | Type::I32) => 32,
            (LaneIndex, _) => 5,
            (Plain(Mov), _) => first,
            (Plain(And), _) => first.min(last),
            (Plain(Or | Xor) | Extreme(_), _) => first.max(last),
            (Plain(Add), _) => first.max(last) + 1,
            (Plain(Mul), _) => first + last,
            (Plain(Shl), Some(count)) => first + count,
            (Plain(Shr), _) => first.saturating_sub(count.unwrap_or(0)),
            (MultiplyHigh, _) if ty == Type::U32 => (first + last).saturating_sub(32),
            _ => 32,
        };
        bits.min(32)
    }

    /// The byte or the word that a source is the extension of.
    pub fn extended_from(&self, source: Source) -> Option<Source> {
        let [inner, _] = self.made_by(source, Operation::Plain(Opcode::Mov), Type::I32)?;
        (inner.ty.size() < 4 && !inner.ty.is_float()).then_some(inner)
    }

    /// A source as a word, if it fits in one. Every generation can multiply by that.
    pub(super) fn as_word(&self, source: Source) -> Option<Source> {
        if self.significant_bits(source) <= 16 {
            return Some(source.view(Type::U16));
        }
        self.extended_from(source).map(|_| source.view(Type::I16))
    }

    /// Gives an integer of up to 32 bits the bits above it.
    pub fn extend(&mut self, source: Source, bits: u32, is_signed: bool) -> Source {
        let is_extended = |inner: Source| is_signed && inner.ty.is_signed() && 8 * inner.ty.size() <= bits;
        match bits {
            32.. => source,
            1 if is_signed => source,
            _ if self.significant_bits(source) + u32::from(is_signed) <= bits => source,
            _ if self.extended_from(source).is_some_and(is_extended) => source,
            8 | 16 if source.bits().is_none() => self.widened(source.view(Type::integer(bits, is_signed))),
            _ if is_signed => {
                let raised = self.shift_by(Opcode::Shl, source, 32 - bits);
                self.shift_by(Opcode::Asr, raised, 32 - bits)
            }
            _ => self.and(source, Source::constant((1 << bits) - 1)),
        }
    }

    /// A dword from a byte or a word of a value.
    pub fn widened(&mut self, narrow: Source) -> Source {
        self.emit(Operation::Plain(Opcode::Mov), Type::I32, &[self.traced(narrow)])
    }

    /// Follows a byte or a word back through the shifts and extensions that only moved it.
    pub fn traced(&self, mut narrow: Source) -> Source {
        let size = narrow.ty.size();
        while let Some((whole, byte)) = self.earlier_place(narrow).filter(|&(_, byte)| byte % size == 0) {
            narrow = Source { term: whole.term, part: (byte / size) as u8, ..narrow };
        }
        narrow
    }

    /// The value that a narrow source's bytes were copied from, and where they lie in it.
    fn earlier_place(&self, narrow: Source) -> Option<(Source, u32)> {
        let first_byte = |source: Source| u32::from(source.part) * source.ty.size();
        let (start, size) = (first_byte(narrow), narrow.ty.size());
        if let Some(inner) = self.extended_from(narrow) {
            return (start + size <= inner.ty.size()).then(|| (inner, first_byte(inner) + start));
        }
        let (operation, _, [whole, count]) = self.definition(narrow)?;
        let distance = count.bits().filter(|count| count % 8 == 0 && whole.ty.size() == 4)? / 8;
        match operation {
            Operation::Plain(Opcode::Shr | Opcode::Asr) if start + distance + size <= 4 => {
                Some((whole, start + distance))
            }
            Operation::Plain(Opcode::Shl) => Some((whole, start.checked_sub(distance)?)),
            _ => None,
        }
    }

    /// A dword whose lowest parts are these bytes or words, with arbitrary bits above them.
    pub fn join(&mut self, parts: &[Source]) -> Source {
        let ty = parts[0].ty;
        let place = |(index, part): (usize, &Source)| {
            Some((part.bits()? & u32::MAX >> (32 - 8 * ty.size())) << (8 * ty.size() * index as u32))
        };
        if let Some(bits) = parts.iter().enumerate().map(place).sum() {
            return Source::constant(bits);
        }
        let parts = Vec::from_iter(parts.iter().map(|&part| {
            let part = self.in_register(part);
            self.traced(part)
        }));
        let whole = Source::new(parts[0].term, Type::U32);
        if self.size_of(whole) == 4 && (0..).zip(&parts).all(|(index, &part)| part == whole.part(ty, index)) {
            return whole;
        }
        self.append(Operation::Pack, Type::U32, &[4], &parts, None)[0]
    }

    /// The half in the low word of a dword. One that was widened is taken as it was.
    pub fn as_half(&self, dword: Source) -> Source {
        let word = self.traced(dword.view(Type::U16));
        if self.size_of(word) == 2 { word } else { dword }
    }

    /// A dword with a half in its low word.
    pub fn as_dword(&mut self, half: Source) -> Source {
        if self.size_of(half) == 2 { self.widened(half.view(Type::U16)) } else { half }
    }
}
