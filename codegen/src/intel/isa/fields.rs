//! Where each field of an instruction lies, and how types and strides are coded.

use super::{Opcode, Type};
use cruller_core::intel::Generation;

/// Bits `high` down to `low`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    high: u32,
    low: u32,
}

pub const fn bits(high: u32, low: u32) -> Field {
    Field { high, low }
}

pub const fn bit(position: u32) -> Field {
    bits(position, position)
}

impl Field {
    pub const fn width(self) -> u32 {
        self.high - self.low + 1
    }

    const fn mask(self) -> u128 {
        (1 << self.width()) - 1
    }

    pub const fn get(self, word: u128) -> u32 {
        (word >> self.low & self.mask()) as u32
    }

    /// The low bits of `value`, moved into this field.
    pub const fn with(self, value: u32) -> u128 {
        (value as u128 & self.mask()) << self.low
    }
}

/// Reads a value that is spread over several fields, most significant first.
pub fn gather(fields: &[Field], word: u128) -> u64 {
    fields.iter().fold(0, |value, field| value << field.width() | u64::from(field.get(word)))
}

/// The inverse of [`gather`].
pub fn scatter(fields: &[Field], mut value: u64) -> u128 {
    let mut word = 0;
    for field in fields.iter().rev() {
        word |= field.with(value as u32);
        value >>= field.width();
    }
    word
}

pub const OPCODE: Field = bits(6, 0);
pub const COMPACTED: Field = bit(29);
pub const IMMEDIATE: Field = bits(127, 96);
/// The other half of a 64-bit immediate, and a branch's second distance.
pub const SECOND_IMMEDIATE: Field = bits(95, 64);
/// Gen7's two distances of a branch.
pub const SHORT_DISTANCES: [Field; 2] = [bits(111, 96), bits(127, 112)];
/// The bytes that they count in, as does the distance of Ivy Bridge's `jmpi`.
pub const DISTANCE_UNIT: i32 = 8;
pub const ALIGN16: Field = bit(8);
pub const THREAD_CONTROL: Field = bits(15, 14);
pub const SWITCH_THREAD: u32 = 2;
pub const DEPENDENCY: Field = bits(15, 8);

/// The fields of an operand of an instruction with at most two sources.
pub struct OperandFields {
    /// Set for a general register. Before Gen12 it is set for an immediate too.
    pub is_general: Field,
    pub ty: Field,
    pub register: Field,
    pub byte: Field,
    pub horizontal: Field,
    pub is_indirect: Field,
    pub address_word: Field,
    pub address_offset: &'static [Field],
}

pub struct SourceFields {
    pub operand: OperandFields,
    pub is_immediate: Field,
    pub vertical: Field,
    pub width: Field,
    pub negate: Field,
    pub absolute: Field,
}

pub struct Layout {
    pub log_lanes: Field,
    /// The first lane, in fours.
    pub lane_group: &'static [Field],
    pub ignores_mask: Field,
    pub predicate: Field,
    pub inverts_predicate: Field,
    /// Also the function of `math` and `sync`, and the unit of a send.
    pub condition: Field,
    pub flag: Field,
    pub ternary_flag: Field,
    pub saturate: Field,
    /// Also the direction of a `goto`.
    pub writes_accumulator: Field,
    pub destination: OperandFields,
    pub sources: [SourceFields; 2],
}

const GEN8: Layout = Layout {
    log_lanes: bits(23, 21),
    lane_group: &[bits(13, 11)],
    ignores_mask: bit(34),
    predicate: bits(19, 16),
    inverts_predicate: bit(20),
    condition: bits(27, 24),
    flag: bits(33, 32),
    ternary_flag: bits(33, 32),
    saturate: bit(31),
    writes_accumulator: bit(28),
    destination: OperandFields {
        is_general: bit(35),
        ty: bits(40, 37),
        register: bits(60, 53),
        byte: bits(52, 48),
        horizontal: bits(62, 61),
        is_indirect: bit(63),
        address_word: bits(60, 57),
        address_offset: &[bit(47), bits(56, 48)],
    },
    sources: [
        SourceFields {
            operand: OperandFields {
                is_general: bit(41),
                ty: bits(46, 43),
                register: bits(76, 69),
                byte: bits(68, 64),
                horizontal: bits(81, 80),
                is_indirect: bit(79),
                address_word: bits(76, 73),
                address_offset: &[bit(95), bits(72, 64)],
            },
            is_immediate: bit(42),
            vertical: bits(88, 85),
            width: bits(84, 82),
            negate: bit(78),
            absolute: bit(77),
        },
        SourceFields {
            operand: OperandFields {
                is_general: bit(89),
                ty: bits(94, 91),
                register: bits(108, 101),
                byte: bits(100, 96),
                horizontal: bits(113, 112),
                is_indirect: bit(111),
                address_word: bits(108, 105),
                address_offset: &[bit(121), bits(104, 96)],
            },
            is_immediate: bit(90),
            vertical: bits(120, 117),
            width: bits(116, 114),
            negate: bit(110),
            absolute: bit(109),
        },
    ],
};

const GEN7: Layout = Layout {
    lane_group: &[bits(13, 12), bit(47)],
    ignores_mask: bit(9),
    flag: bits(90, 89),
    ternary_flag: bits(34, 33),
    destination: OperandFields {
        is_general: bit(32),
        ty: bits(36, 34),
        address_word: bits(60, 58),
        address_offset: &[bits(57, 48)],
        ..GEN8.destination
    },
    sources: [
        SourceFields {
            operand: OperandFields {
                is_general: bit(37),
                ty: bits(41, 39),
                address_word: bits(76, 74),
                address_offset: &[bits(73, 64)],
                ..GEN8.sources[0].operand
            },
            is_immediate: bit(38),
            ..GEN8.sources[0]
        },
        SourceFields {
            operand: OperandFields {
                is_general: bit(42),
                ty: bits(46, 44),
                address_word: bits(108, 106),
                address_offset: &[bits(105, 96)],
                ..GEN8.sources[1].operand
            },
            is_immediate: bit(43),
            ..GEN8.sources[1]
        },
    ],
    ..GEN8
};

const GEN12: Layout = Layout {
    log_lanes: bits(18, 16),
    lane_group: &[bits(21, 19)],
    ignores_mask: bit(31),
    predicate: bits(27, 24),
    inverts_predicate: bit(28),
    condition: bits(95, 92),
    flag: bits(23, 22),
    ternary_flag: bits(23, 22),
    saturate: bit(34),
    writes_accumulator: bit(33),
    destination: OperandFields {
        is_general: bit(50),
        ty: bits(39, 36),
        register: bits(63, 56),
        byte: bits(55, 51),
        horizontal: bits(49, 48),
        is_indirect: bit(35),
        address_word: bits(63, 60),
        address_offset: &[bits(59, 50)],
    },
    sources: [
        SourceFields {
            operand: OperandFields {
                is_general: bit(66),
                ty: bits(43, 40),
                register: bits(79, 72),
                byte: bits(71, 67),
                horizontal: bits(65, 64),
                is_indirect: bit(80),
                address_word: bits(79, 76),
                address_offset: &[bits(75, 66)],
            },
            is_immediate: bit(46),
            vertical: bits(87, 84),
            width: bits(83, 81),
            negate: bit(45),
            absolute: bit(44),
        },
        SourceFields {
            operand: OperandFields {
                is_general: bit(98),
                ty: bits(91, 88),
                register: bits(111, 104),
                byte: bits(103, 99),
                horizontal: bits(97, 96),
                is_indirect: bit(112),
                address_word: bits(111, 108),
                address_offset: &[bits(107, 98)],
            },
            is_immediate: bit(47),
            vertical: bits(119, 116),
            width: bits(115, 113),
            negate: bit(121),
            absolute: bit(120),
        },
    ],
};

pub fn layout(generation: Generation) -> &'static Layout {
    match generation {
        Generation::Gen7 | Generation::Gen75 => &GEN7,
        Generation::Gen8 | Generation::Gen9 | Generation::Gen11 => &GEN8,
        Generation::Gen12 => &GEN12,
    }
}

impl Layout {
    pub fn flag_of(&self, opcode: Opcode) -> Field {
        if opcode.is_ternary() { self.ternary_flag } else { self.flag }
    }
}

/// Three-source instructions up to Gen9.
pub mod align16 {
    use super::{Field, Generation, Type, bit, bits};

    pub struct Source {
        pub register: Field,
        pub dword: Field,
        /// From Gen9 on, whether a half is the upper one of its dword.
        pub is_upper: Field,
        pub swizzle: Field,
        pub replicates: Field,
        pub negate: Field,
        pub absolute: Field,
    }

    pub struct Layout {
        pub sources: [Source; 3],
        pub source_type: Field,
        pub destination_type: Field,
    }

    const fn source(index: u32, first_modifier: u32) -> Source {
        let (base, modifiers) = (64 + 21 * index, first_modifier + 2 * index);
        Source {
            register: bits(base + 19, base + 12),
            dword: bits(base + 11, base + 9),
            is_upper: bit(base + 20),
            swizzle: bits(base + 8, base + 1),
            replicates: bit(base),
            negate: bit(modifiers + 1),
            absolute: bit(modifiers),
        }
    }

    const GEN7: Layout = Layout {
        sources: [source(0, 36), source(1, 36), source(2, 36)],
        source_type: bits(43, 42),
        destination_type: bits(45, 44),
    };

    const GEN8: Layout = Layout {
        sources: [source(0, 37), source(1, 37), source(2, 37)],
        source_type: bits(45, 43),
        destination_type: bits(48, 46),
    };

    pub fn layout(generation: Generation) -> &'static Layout {
        if generation >= Generation::Gen8 { &GEN8 } else { &GEN7 }
    }

    pub const LATER_SOURCES_ARE_HALVES: Field = bits(36, 35);
    pub const REGISTER: Field = bits(63, 56);
    pub const DWORD: Field = bits(55, 53);
    pub const WRITE_MASK: Field = bits(52, 49);
    /// The types, by code.
    pub const TYPES: [Type; 5] = [Type::F32, Type::I32, Type::U32, Type::F64, Type::F16];
    pub const IDENTITY_SWIZZLE: u32 = 0b11_10_01_00;
    pub const ALL_CHANNELS: u32 = 0b1111;
    /// Macro operands name an accumulator in place of a swizzle or a write mask. This names none.
    pub const NO_EXTRA_BITS: u32 = 8;
}

/// Three-source instructions from Gen11 on.
pub mod align1 {
    use super::{Field, Generation, Type, bit, bits};

    pub struct Source {
        pub file: Field,
        pub ty: Field,
        pub register: Field,
        pub byte: Field,
        pub vertical: &'static [Field],
        pub horizontal: Field,
        pub negate: Field,
        pub absolute: Field,
        /// Whether the source is a 16-bit immediate, and its bits. The middle source cannot be one.
        pub immediate: Option<[Field; 2]>,
    }

    pub struct Layout {
        /// What the file fields hold for a general register.
        pub general: u32,
        pub is_float: Field,
        pub file: Field,
        pub ty: Field,
        pub register: Field,
        pub byte: Field,
        /// The unit of the `byte` field.
        pub byte_scale: u32,
        pub has_stride_2: Field,
        pub sources: [Source; 3],
        /// The vertical strides, by code.
        pub verticals: [u8; 4],
        /// The integer and the floating-point types, by code.
        pub types: [&'static [Type]; 2],
    }

    const GEN11: Layout = Layout {
        general: 0,
        is_float: bit(35),
        file: bit(36),
        ty: bits(48, 46),
        register: bits(63, 56),
        byte: bits(55, 54),
        byte_scale: 8,
        has_stride_2: bit(49),
        sources: [
            Source {
                file: bit(43),
                ty: bits(66, 64),
                register: bits(83, 76),
                byte: bits(75, 71),
                vertical: &[bits(68, 67)],
                horizontal: bits(70, 69),
                negate: bit(38),
                absolute: bit(37),
                immediate: Some([bit(43), bits(82, 67)]),
            },
            Source {
                file: bit(44),
                ty: bits(87, 85),
                register: bits(104, 97),
                byte: bits(96, 92),
                vertical: &[bits(89, 88)],
                horizontal: bits(91, 90),
                negate: bit(40),
                absolute: bit(39),
                immediate: None,
            },
            Source {
                file: bit(45),
                ty: bits(108, 106),
                register: bits(125, 118),
                byte: bits(117, 113),
                vertical: &[],
                horizontal: bits(112, 111),
                negate: bit(42),
                absolute: bit(41),
                immediate: Some([bit(45), bits(124, 109)]),
            },
        ],
        verticals: [0, 2, 4, 8],
        types: [&[Type::U32, Type::I32, Type::U16, Type::I16, Type::U8, Type::I8], &[Type::F16, Type::F32, Type::F64]],
    };

    const GEN12: Layout = Layout {
        general: 1,
        is_float: bit(39),
        file: bit(50),
        ty: bits(38, 36),
        register: bits(63, 56),
        byte: bits(55, 51),
        byte_scale: 1,
        has_stride_2: bit(48),
        sources: [
            Source {
                file: bit(66),
                ty: bits(42, 40),
                register: bits(79, 72),
                byte: bits(71, 67),
                vertical: &[bit(43), bit(35)],
                horizontal: bits(65, 64),
                negate: bit(45),
                absolute: bit(44),
                immediate: Some([bit(46), bits(79, 64)]),
            },
            Source {
                file: bit(98),
                ty: bits(90, 88),
                register: bits(111, 104),
                byte: bits(103, 99),
                vertical: &[bit(91), bit(83)],
                horizontal: bits(97, 96),
                negate: bit(87),
                absolute: bit(86),
                immediate: None,
            },
            Source {
                file: bit(114),
                ty: bits(82, 80),
                register: bits(127, 120),
                byte: bits(119, 115),
                vertical: &[],
                horizontal: bits(113, 112),
                negate: bit(85),
                absolute: bit(84),
                immediate: Some([bit(47), bits(127, 112)]),
            },
        ],
        verticals: [0, 1, 4, 8],
        types: [
            &[Type::U8, Type::U16, Type::U32, Type::U64, Type::I8, Type::I16, Type::I32, Type::I64],
            &[Type::F8x4, Type::F16, Type::F32, Type::F64],
        ],
    };

    /// `None` for the generations that use Align16.
    pub fn layout(generation: Generation) -> Option<&'static Layout> {
        match generation {
            Generation::Gen7 | Generation::Gen75 | Generation::Gen8 | Generation::Gen9 => None,
            Generation::Gen11 => Some(&GEN11),
            Generation::Gen12 => Some(&GEN12),
        }
    }
}

/// Sends with two payloads: `sends`, and Gen12's `send`. The destination and the first payload lie where other
/// instructions have them.
pub mod split_send {
    use super::{Field, Generation, bit, bits};

    pub struct Layout {
        pub descriptor: &'static [Field],
        pub descriptor_is_in_register: Field,
        pub second_is_general: Field,
        pub second_register: Field,
        pub second_length: Field,
        pub ends_thread: Field,
    }

    pub const GEN9: Layout = Layout {
        descriptor: &[bits(126, 96)],
        descriptor_is_in_register: bit(77),
        second_is_general: bit(36),
        second_register: bits(51, 44),
        second_length: bits(67, 64),
        ends_thread: bit(127),
    };

    const GEN12: Layout = Layout {
        descriptor: &[bits(123, 122), bits(71, 67), bits(55, 51), bits(121, 113), bits(91, 81)],
        descriptor_is_in_register: bit(48),
        second_is_general: bit(98),
        second_register: bits(111, 104),
        second_length: bits(103, 99),
        ends_thread: bit(34),
    };

    pub fn layout(generation: Generation) -> &'static Layout {
        if generation >= Generation::Gen12 { &GEN12 } else { &GEN9 }
    }
}

/// The forms of Gen12's dependency annotation. The low four bits name a token.
pub mod dependency {
    pub const AWAIT_RESULT: u32 = 0x20;
    pub const AWAIT_SOURCES: u32 = 0x30;
    pub const TAKE: u32 = 0x40;
    /// A distance in bits 6 to 4, with a token that is taken by an out-of-order instruction and otherwise awaited.
    pub const COMBINED: u32 = 0x80;
}

/// The types, by code.
pub fn types(generation: Generation, of_immediates: bool) -> &'static [Type] {
    use Type::*;
    match (generation, of_immediates) {
        (Generation::Gen7 | Generation::Gen75, false) => &[U32, I32, U16, I16, U8, I8, F64, F32],
        (Generation::Gen7 | Generation::Gen75, true) => &[U32, I32, U16, I16, U4x8, F8x4, I4x8, F32],
        (Generation::Gen8 | Generation::Gen9, false) => &[U32, I32, U16, I16, U8, I8, F64, F32, U64, I64, F16],
        (Generation::Gen8 | Generation::Gen9, true) => &[U32, I32, U16, I16, U4x8, F8x4, I4x8, F32, U64, I64, F64, F16],
        (Generation::Gen11, false) => &[U32, I32, U16, I16, U8, I8, U64, I64, F16, F32, F64],
        (Generation::Gen11, true) => &[U32, I32, U16, I16, U4x8, I4x8, U64, I64, F16, F32, F64, F8x4],
        (Generation::Gen12, false) => &[U8, U16, U32, U64, I8, I16, I32, I64, F8x4, F16, F32, F64],
        (Generation::Gen12, true) => &[U4x8, U16, U32, U64, I4x8, I16, I32, I64, F8x4, F16, F32, F64],
    }
}

/// The type that a send names for its reply. On Gen7 it is a word, as in Mesa's and Beignet's code, so that 16 lanes do
/// not make an instruction of two halves.
pub fn reply_type(generation: Generation) -> Type {
    if generation < Generation::Gen8 { Type::U16 } else { Type::U32 }
}

/// The strides, by code.
pub const STRIDES: [u8; 7] = [0, 1, 2, 4, 8, 16, 32];
/// The code of [`Region::OWN_ADDRESS`](super::Region::OWN_ADDRESS).
pub const OWN_ADDRESS: u32 = 15;
