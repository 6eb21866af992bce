//! LLVM's values as lists of scalars, and those as the dwords that they have in memory.

use super::Selector;
use crate::Result;
use crate::intel::isa::{Condition, Opcode, Type};
use crate::intel::ssa::{Source, Wide};
use crate::ir;

/// One scalar. A double is all in `low`; words that a type does not have are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub low: Source,
    pub high: Source,
    /// For a pointer whose origin has a surface, its offset in that surface. Whichever form goes unused is dead code.
    pub offset: Source,
}

impl From<Source> for Element {
    fn from(low: Source) -> Self {
        Wide::zero_extended(low).into()
    }
}

impl From<Wide> for Element {
    fn from(Wide { low, high }: Wide) -> Self {
        Self { low, high, offset: Source::ZERO }
    }
}

impl Element {
    pub fn wide(self) -> Wide {
        Wide { low: self.low, high: self.high }
    }
}

/// A scalar within a type. An integer of more than 64 bits counts as several.
pub struct Leaf {
    pub ty: ir::Type,
    /// Its offset in memory, in bits.
    pub position: u32,
}

pub fn leaves(module: ir::Module, ty: ir::Type) -> Vec<Leaf> {
    fn collect(module: ir::Module, ty: ir::Type, position: u32, leaves: &mut Vec<Leaf>) {
        if ty.is_vector() || ty.is_array() || ty.is_struct() {
            for member in 0..ty.member_count() {
                let offset = if ty.is_vector() {
                    member * u64::from(ty.scalar_bits())
                } else {
                    8 * module.offset_of(ty, member)
                };
                collect(module, ty.member(member), position + offset as u32, leaves);
            }
        } else if let Some(bits @ 65..) = ty.int_bits() {
            let part = |start: u32| Leaf { ty: ty.context().int((bits - start).min(64)), position: position + start };
            leaves.extend((0..bits).step_by(64).map(part));
        } else if !ty.is_void() {
            leaves.push(Leaf { ty, position });
        }
    }
    let mut leaves = Vec::new();
    collect(module, ty, 0, &mut leaves);
    leaves
}

fn is_double(ty: ir::Type) -> bool {
    ty.float_bits() == Some(64)
}

fn word_count(ty: ir::Type) -> usize {
    if is_double(ty) { 1 } else { ty.scalar_bits().div_ceil(32) as usize + usize::from(ty.is_pointer()) }
}

impl Selector<'_> {
    pub(super) fn fresh_element(&mut self, ty: ir::Type) -> Element {
        let is_packed = ty.float_bits() == Some(16);
        let size = if is_double(ty) || is_packed { ty.scalar_bits() / 8 } else { 4 };
        let [low, high, offset] =
            std::array::from_fn(|word| if word < word_count(ty) { self.build.new_value(size) } else { Source::ZERO });
        Element { low, high, offset }
    }

    /// The words that a value of this type really has.
    pub(super) fn words(&self, ty: ir::Type, elements: &[Element]) -> Vec<Source> {
        let pairs = leaves(self.module, ty).into_iter().zip(elements);
        pairs
            .flat_map(|(leaf, element)| {
                [element.low, element.high, element.offset].into_iter().take(word_count(leaf.ty))
            })
            .collect()
    }

    pub(super) fn select_element(&mut self, boolean: Source, if_true: Element, if_false: Element) -> Element {
        let offset = self.build.select(boolean, if_true.offset, if_false.offset);
        Element { offset, ..self.build.wide_select(boolean, if_true.wide(), if_false.wide()).into() }
    }

    /// Up to 32 bits from a position in a run of dwords, with whatever follows above them.
    pub(super) fn bits_at(&mut self, dwords: &[Source], position: u32, bits: u32) -> Source {
        let dword = |index: u32| dwords.get(index as usize).copied().unwrap_or(Source::ZERO);
        let (index, shift) = (position / 32, position % 32);
        let lower = self.build.shift_by(Opcode::Shr, dword(index), shift);
        if shift + bits.min(32) <= 32 {
            return lower;
        }
        let upper = self.build.shift_by(Opcode::Shl, dword(index + 1), 32 - shift);
        self.build.or(lower, upper)
    }

    /// The Boolean in the lowest bit.
    pub(super) fn lowest_bit(&mut self, source: Source) -> Source {
        let bit = self.build.and(source, Source::constant(1));
        self.build.compare(Condition::NotEqual, Type::U32, bit, Source::ZERO)
    }

    pub(super) fn unpack(&mut self, ty: ir::Type, dwords: &[Source]) -> Vec<Element> {
        let leaves = leaves(self.module, ty);
        let element = |Leaf { ty, position }| {
            let bits = ty.scalar_bits();
            let low = self.bits_at(dwords, position, bits);
            let high = if bits > 32 { self.bits_at(dwords, position + 32, bits - 32) } else { Source::ZERO };
            match bits {
                1 => self.lowest_bit(low).into(),
                _ if is_double(ty) => self.build.pack(Wide { low, high }).into(),
                _ => Element::from(Wide { low, high }),
            }
        };
        leaves.into_iter().map(element).collect()
    }

    /// The inverse of [`unpack`](Self::unpack). Padding is zero, and the bits after the last byte are arbitrary.
    pub(super) fn pack(&mut self, ty: ir::Type, elements: &[Element]) -> Vec<Source> {
        let end = 8 * self.module.store_size_of(ty) as u32;
        if let (true, bits @ (8 | 16)) = (ty.is_vector(), ty.scalar_bits()) {
            let parts = Vec::from_iter(elements.iter().map(|element| element.low.view(Type::integer(bits, false))));
            return parts.chunks(32 / bits as usize).map(|parts| self.build.join(parts)).collect();
        }
        let mut dwords = vec![Source::ZERO; end.div_ceil(32) as usize];
        for (leaf, element) in leaves(self.module, ty).into_iter().zip(elements) {
            let wide = match is_double(leaf.ty) {
                true => self.build.unpack(element.low),
                false => Wide { low: self.build.as_dword(element.low), ..element.wide() },
            };
            for (start, word) in (0..leaf.ty.scalar_bits()).step_by(32).zip([wide.low, wide.high]) {
                let (position, bits) = (leaf.position + start, (leaf.ty.scalar_bits() - start).min(32));
                let (index, shift) = (position as usize / 32, position % 32);
                let is_topmost = shift + bits == 32 || position + bits == end;
                let word = if is_topmost { word } else { self.build.extend(word, bits, false) };
                let lower = self.build.shift_by(Opcode::Shl, word, shift);
                dwords[index] = self.build.or(dwords[index], lower);
                if shift + bits > 32 {
                    dwords[index + 1] = self.build.shift_by(Opcode::Shr, word, 32 - shift);
                }
            }
        }
        dwords
    }

    /// Takes members out of vectors and aggregates, or puts them in.
    pub(super) fn rearrange(&mut self, value: ir::Value, opcode: ir::Opcode) -> Result<Vec<Element>> {
        let mut elements = self.elements(value.operand(0))?;
        match opcode {
            ir::Opcode::LLVMShuffleVector => {
                elements.extend(self.elements(value.operand(1))?);
                Ok(value.shuffle_mask().into_iter().map(|lane| elements[lane.max(0) as usize]).collect())
            }
            ir::Opcode::LLVMExtractElement => {
                let matches = self.lane_matches(value.operand(1), elements.len())?;
                let candidates = matches.into_iter().zip(&elements);
                Ok(vec![
                    candidates
                        .fold(elements[0], |chosen, (is_it, &element)| self.select_element(is_it, element, chosen)),
                ])
            }
            ir::Opcode::LLVMInsertElement => {
                let (new, matches) =
                    (self.scalar(value.operand(1))?, self.lane_matches(value.operand(2), elements.len())?);
                Ok(matches.into_iter().zip(elements).map(|(is_it, old)| self.select_element(is_it, new, old)).collect())
            }
            _ => {
                let (mut ty, mut start) = (value.operand(0).ty(), 0);
                for member in value.member_path().into_iter().map(u64::from) {
                    start += (0..member).map(|earlier| leaves(self.module, ty.member(earlier)).len()).sum::<usize>();
                    ty = ty.member(member);
                }
                let range = start..start + leaves(self.module, ty).len();
                if opcode == ir::Opcode::LLVMExtractValue {
                    return Ok(elements[range].to_vec());
                }
                elements.splice(range, self.elements(value.operand(1))?);
                Ok(elements)
            }
        }
    }

    /// For each lane of a vector, whether `index` names it.
    fn lane_matches(&mut self, index: ir::Value, count: usize) -> Result<Vec<Source>> {
        let low = self.scalar(index)?.low;
        let index = self.build.extend(low, index.ty().scalar_bits(), false);
        Ok((0..count as u32)
            .map(|lane| self.build.compare(Condition::Equal, Type::U32, index, Source::constant(lane)))
            .collect())
    }
}
