//! Has instructions read bytes and words where they lie, which leaves the moves that widened them dead.

use super::{Builder, Function, Instruction, Operation, Source, Test};
use crate::intel::isa::{Opcode, Type};
use cruller_core::intel::Features;

pub fn narrow_operands(function: &mut Function, features: &Features) {
    let mut builder = Builder::new(function.values.clone());
    for block in &mut function.blocks {
        for instruction in &mut block.instructions {
            for source in instruction.sources.iter_mut().filter(|source| source.ty.size() < 4) {
                *source = builder.traced(*source);
            }
            builder.learn(instruction);
            narrow_sources(instruction, &builder, features);
            instruction.test.iter_mut().for_each(|test| narrow_test(test, &builder, features));
        }
        block.test.iter_mut().for_each(|test| narrow_test(test, &builder, features));
    }
}

/// The byte or the word that has the same value as an integer source.
fn narrower(source: Source, builder: &Builder) -> Option<Source> {
    let inner = builder.extended_from(source)?;
    let is_same = !source.ty.is_float()
        && source.part == 0
        && !source.is_absolute
        && inner.ty.size() < source.ty.size()
        && (source.ty.is_signed() || !inner.ty.is_signed());
    is_same.then_some(Source { is_negated: source.is_negated, ..inner })
}

fn may_be_second(source: &Source, features: &Features) -> bool {
    source.ty.size() > 1 || features.second_source_bytes
}

/// A comparison of two words takes both as signed, or neither.
fn are_comparable(first: &Source, second: &Source) -> bool {
    first.ty.size() == 4 || first.ty.is_signed() == second.ty.is_signed()
}

fn narrow_sources(instruction: &mut Instruction, builder: &Builder, features: &Features) {
    use {Opcode::*, Operation::*};
    let narrowed = |source| narrower(source, builder);
    match (instruction.operation, &mut instruction.sources[..]) {
        (Plain(Mov), [only]) if instruction.ty == Type::F32 => *only = narrowed(*only).unwrap_or(*only),
        (Plain(Shl | Shr), [first, _]) => *first = narrowed(*first).unwrap_or(*first),
        // A dword factor must come first.
        (Plain(Mul), [_, second]) if second.ty.size() == 4 => {}
        (operation @ (Plain(Add | Mul | And | Or | Xor) | Extreme(_) | Select), [first, second]) => {
            *first = narrowed(*first).unwrap_or(*first);
            match narrowed(*second).filter(|narrow| !matches!(operation, Extreme(_)) || are_comparable(first, narrow)) {
                Some(narrow) if may_be_second(&narrow, features) => *second = narrow,
                Some(byte) if may_be_second(first, features) && !matches!(operation, Select | Plain(Mul)) => {
                    (*first, *second) = (byte, *first)
                }
                _ => {}
            }
        }
        // A half that all lanes share need not be packed.
        (Plain(Mad), sources) if instruction.ty == Type::F16 => {
            for source in sources.iter_mut().filter(|source| builder.is_uniform(**source)) {
                let copied = builder.made_by(*source, Plain(Mov), Type::F16).map(|[inner, _]| inner);
                if let Some(inner) = copied.filter(|inner| inner.ty == Type::F16 && !inner.has_modifier()) {
                    *source = Source { term: inner.term, part: inner.part, ..*source };
                }
            }
        }
        _ => {}
    }
}

fn narrow_test(test: &mut Test, builder: &Builder, features: &Features) {
    for [first, second] in test.comparisons.iter_mut().map(|comparison| &mut comparison.operands) {
        *first = narrower(*first, builder).unwrap_or(*first);
        let fits = |narrow: &Source| may_be_second(narrow, features) && are_comparable(first, narrow);
        let narrow = narrower(*second, builder).filter(fits);
        *second = narrow.unwrap_or(*second);
    }
}
