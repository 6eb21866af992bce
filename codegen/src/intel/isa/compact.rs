//! The 8-byte form of instructions, in which groups of fields become indices into tables that the hardware holds.
//!
//! Compacting is a guess that expanding then confirms, so a bit that the short form lacks can never be dropped.

use super::compaction_tables as tables;
use super::fields::{self, Field, bit, bits, gather, scatter};
use super::{Opcode, Type, decode};
use cruller_core::intel::Generation;

/// A field of the short form, and the fields of the long form that it stands for: as they are, or through a table.
struct Part {
    short: Field,
    long: &'static [Field],
    table: Option<&'static [u64]>,
}

const fn copied(short: Field, long: &'static [Field]) -> Part {
    Part { short, long, table: None }
}

const fn indexed(short: Field, table: &'static [u64], long: &'static [Field]) -> Part {
    Part { short, long, table: Some(table) }
}

/// The fields in the last dword of the long form, which an immediate replaces.
const LAST_DWORD: u128 = fields::IMMEDIATE.with(u32::MAX);

const GEN8_TYPE_FIELDS: &[Field] = &[bits(63, 61), bits(94, 89), bits(46, 35)];

const GEN8_BINARY: [Part; 9] = [
    indexed(bits(17, 13), &tables::GEN8_TYPES, GEN8_TYPE_FIELDS),
    copied(bits(27, 23), &[bits(27, 24), bit(28)]),
    copied(bits(47, 40), &[bits(60, 53)]),
    copied(bits(55, 48), &[bits(76, 69)]),
    indexed(bits(12, 8), &tables::GEN8_CONTROL, &[bits(33, 31), bits(23, 12), bits(10, 9), bit(34), bit(8)]),
    indexed(bits(22, 18), &tables::GEN8_OFFSETS, &[bits(100, 96), bits(68, 64), bits(52, 48)]),
    indexed(bits(34, 30), &tables::GEN8_REGION, &[bits(88, 77)]),
    indexed(bits(39, 35), &tables::GEN8_REGION, &[bits(120, 109)]),
    copied(bits(63, 56), &[bits(108, 101)]),
];

const GEN7_BINARY: [Part; 9] = {
    const TYPE_FIELDS: &[Field] = &[bits(63, 61), bits(46, 32)];
    const CONTROL_FIELDS: &[Field] = &[bits(90, 89), bit(31), bits(23, 8)];
    let mut parts = GEN8_BINARY;
    parts[0] = indexed(parts[0].short, &tables::GEN7_TYPES, TYPE_FIELDS);
    parts[4].long = CONTROL_FIELDS;
    parts
};

const GEN11_BINARY: [Part; 9] = {
    let mut parts = GEN8_BINARY;
    parts[0].table = Some(&tables::GEN11_TYPES);
    parts
};

const GEN12_BINARY: &[Part] = &[
    copied(bits(15, 8), &[bits(15, 8)]),
    copied(bits(23, 16), &[bits(63, 56)]),
    copied(bits(47, 40), &[bits(79, 72)]),
    indexed(bits(28, 24), &tables::GEN12_CONTROL, &[bits(95, 92), bits(34, 31), bits(28, 16)]),
    indexed(bits(34, 30), &tables::GEN12_TYPES, &[bit(98), bits(91, 88), bit(66), bits(50, 46), bits(43, 35)]),
    indexed(bits(39, 35), &tables::GEN12_OFFSETS, &[bits(103, 99), bits(71, 67), bits(55, 51)]),
    indexed(bits(51, 48), &tables::GEN12_FIRST_REGION, &[bits(87, 80), bits(65, 64), bits(45, 44)]),
    indexed(bits(55, 52), &tables::GEN12_SECOND_REGION, &[bits(121, 112), bits(97, 96)]),
    copied(bits(63, 56), &[bits(111, 104)]),
];

const ALIGN16_TERNARY: &[Part] = &[
    indexed(bits(9, 8), &tables::ALIGN16_CONTROL, &[bits(36, 32), bits(28, 8)]),
    indexed(bits(11, 10), &tables::ALIGN16_SOURCES, &[bits(114, 107), bits(93, 86), bits(72, 65), bits(55, 37)]),
    copied(bits(18, 12), &[bits(62, 56)]),
    copied(bit(28), &[bit(64)]),
    copied(bits(33, 31), &[bit(106), bit(85), bit(31)]),
    copied(bits(42, 34), &[bits(117, 115), bits(96, 94), bits(75, 73)]),
    copied(bits(63, 43), &[bits(124, 118), bits(103, 97), bits(82, 76)]),
];

const GEN12_TERNARY: &[Part] = &[
    copied(bits(15, 8), &[bits(15, 8)]),
    copied(bits(23, 16), &[bits(63, 56)]),
    indexed(
        bits(28, 24),
        &tables::GEN12_TERNARY_CONTROL,
        &[bits(95, 92), bits(90, 88), bits(82, 80), bit(50), bit(48), bits(42, 36), bits(34, 31), bits(28, 16)],
    ),
    indexed(
        bits(34, 30),
        &tables::GEN12_TERNARY_SOURCES,
        &[bits(114, 112), bits(98, 96), bit(91), bits(87, 83), bits(66, 64), bits(47, 43), bit(35)],
    ),
    indexed(bits(39, 35), &tables::GEN12_TERNARY_OFFSETS, &[bits(119, 115), bits(103, 99), bits(71, 67), bits(55, 51)]),
    copied(bits(63, 40), &[bits(111, 104), bits(127, 120), bits(79, 72)]),
];

fn parts(opcode: Opcode, generation: Generation) -> &'static [Part] {
    match (generation, opcode.is_ternary()) {
        (Generation::Gen7 | Generation::Gen75, false) => &GEN7_BINARY,
        (Generation::Gen7 | Generation::Gen75, true) => &[],
        (Generation::Gen8 | Generation::Gen9, false) => &GEN8_BINARY,
        (Generation::Gen11, false) => &GEN11_BINARY,
        (Generation::Gen12, false) => GEN12_BINARY,
        (Generation::Gen12, true) => GEN12_TERNARY,
        (_, true) => ALIGN16_TERNARY,
    }
}

/// The type of the immediate that a long form has.
fn immediate_type(word: u128, opcode: Opcode, generation: Generation) -> Option<Type> {
    let source = fields::layout(generation).sources.iter().find(|source| source.is_immediate.get(word) != 0)?;
    fields::types(generation, true).get(source.operand.ty.get(word) as usize).copied().filter(|_| !opcode.is_ternary())
}

/// The fields of the short form that hold an immediate.
fn immediate_fields(generation: Generation) -> &'static [Field] {
    if generation >= Generation::Gen12 { const { &[bits(63, 52)] } } else { const { &[bits(39, 35), bits(63, 56)] } }
}

/// Gen12 keeps the 12 high bits of a floating-point immediate, where others keep the low bits.
fn dropped_low_bits(ty: Type, generation: Generation) -> u32 {
    if generation >= Generation::Gen12 && matches!(ty, Type::F16 | Type::F32) { ty.size() * 8 - 12 } else { 0 }
}

fn widen_immediate(short: u32, ty: Type, generation: Generation) -> u32 {
    let sign_extended = |width: u32| ((short << (32 - width)) as i32 >> (32 - width)) as u32;
    let doubled = |value: u32| value << 16 | value & 0xffff;
    match ty {
        _ if generation < Generation::Gen12 => sign_extended(13),
        Type::I32 => sign_extended(12),
        Type::I16 => doubled(sign_extended(12)),
        Type::U16 | Type::F16 => doubled(short << dropped_low_bits(ty, generation)),
        _ => short << dropped_low_bits(ty, generation),
    }
}

pub fn expand(short: u64, generation: Generation) -> Option<u128> {
    let short = u128::from(short);
    let opcode = decode::opcode(short, generation)?;
    let mut word = fields::OPCODE.with(fields::OPCODE.get(short));
    for part in parts(opcode, generation) {
        let value = part.short.get(short);
        word |= scatter(part.long, part.table.map_or(value.into(), |table| table[value as usize]));
    }
    Some(match immediate_type(word, opcode, generation) {
        Some(ty) => {
            let value = gather(immediate_fields(generation), short) as u32;
            word & !LAST_DWORD | fields::IMMEDIATE.with(widen_immediate(value, ty, generation))
        }
        None => word,
    })
}

pub fn compact(word: u128, generation: Generation) -> Option<u64> {
    let opcode = decode::opcode(word, generation)?;
    let immediate = immediate_type(word, opcode, generation);
    if matches!(opcode, Opcode::Nop | Opcode::Wait) || immediate.is_some_and(|ty| ty.size() == 8) {
        return None;
    }
    let mut short = fields::OPCODE.with(fields::OPCODE.get(word)) | fields::COMPACTED.with(1);
    let mut registers = word;
    if let Some(ty) = immediate {
        let value = fields::IMMEDIATE.get(word) >> dropped_low_bits(ty, generation);
        short |= scatter(immediate_fields(generation), value.into());
        registers &= !LAST_DWORD;
    }
    for part in parts(opcode, generation) {
        if immediate.is_some() && scatter(part.long, u64::MAX) & !LAST_DWORD == 0 {
            continue;
        }
        let value = gather(part.long, registers);
        let index = match part.table {
            Some(table) => table.iter().position(|&entry| entry == value)? as u32,
            None => value as u32,
        };
        short |= part.short.with(index);
    }
    (expand(short as u64, generation) == Some(word)).then_some(short as u64)
}
