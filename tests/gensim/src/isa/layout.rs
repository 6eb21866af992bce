//! Where the fields of a full-size instruction lie. Gen7 has one layout, Gen8 to Gen11 a second, and Gen12 a third.

use crate::bits::Bits;

/// Bits `high:low`.
#[derive(Clone, Copy)]
pub struct Field(pub u32, pub u32);

impl Field {
    pub fn of(self, word: u128) -> u32 {
        word.bits(self.0, self.1)
    }

    pub fn width(self) -> u32 {
        self.0 - self.1 + 1
    }
}

pub const fn bit(index: u32) -> Field {
    Field(index, index)
}

/// The value of a field that is split into pieces, most significant piece first.
pub fn joined(word: u128, pieces: &[Field]) -> u32 {
    pieces.iter().fold(0, |value, piece| value << piece.width() | piece.of(word))
}

pub const OPCODE: Field = Field(6, 0);
pub const COMPACT: u32 = 29;
/// Also a branch's JIP.
pub const IMMEDIATE: Field = Field(127, 96);
pub const UIP: Field = Field(95, 64);
pub const GEN7_JIP: Field = Field(111, 96);
pub const GEN7_UIP: Field = Field(127, 112);
pub const GEN8_THREAD_CONTROL: Field = Field(15, 14);
pub const GEN8_ALIGN16: u32 = 8;
pub const GEN8_WRITE_MASK: Field = Field(51, 48);
pub const GEN12_ANNOTATION: Field = Field(15, 8);

pub struct Layout {
    pub exec_size: Field,
    /// In units of four channels.
    pub first_channel: &'static [Field],
    pub no_mask: u32,
    pub predicate: Field,
    pub predicate_inverted: u32,
    pub flag: Field,
    pub ternary_flag: Field,
    /// Also the math function, the sync function and a message's shared function.
    pub condition: Field,
    pub saturate: u32,
    pub writes_accumulator: u32,
    pub destination: Register,
    pub sources: [Source; 2],
}

pub struct Register {
    /// Set for a general register, clear for an architecture register.
    pub general: u32,
    pub ty: Field,
    pub number: Field,
    pub byte: Field,
    pub indirect: u32,
    pub address_index: Field,
    pub address_offset: &'static [Field],
    pub horizontal_stride: Field,
}

pub struct Source {
    pub register: Register,
    pub immediate: u32,
    pub vertical_stride: Field,
    pub width: Field,
    pub negate: u32,
    pub absolute: u32,
    /// Align16 only.
    pub swizzle: &'static [Field],
}

pub const GEN8: Layout = Layout {
    exec_size: Field(23, 21),
    first_channel: &[Field(13, 11)],
    no_mask: 34,
    predicate: Field(19, 16),
    predicate_inverted: 20,
    flag: Field(33, 32),
    ternary_flag: Field(33, 32),
    condition: Field(27, 24),
    saturate: 31,
    writes_accumulator: 28,
    destination: Register {
        general: 35,
        ty: Field(40, 37),
        number: Field(60, 53),
        byte: Field(52, 48),
        indirect: 63,
        address_index: Field(60, 57),
        address_offset: &[bit(47), Field(56, 48)],
        horizontal_stride: Field(62, 61),
    },
    sources: [
        Source {
            register: Register {
                general: 41,
                ty: Field(46, 43),
                number: Field(76, 69),
                byte: Field(68, 64),
                indirect: 79,
                address_index: Field(76, 73),
                address_offset: &[bit(95), Field(72, 64)],
                horizontal_stride: Field(81, 80),
            },
            immediate: 42,
            vertical_stride: Field(88, 85),
            width: Field(84, 82),
            negate: 78,
            absolute: 77,
            swizzle: &[Field(83, 80), Field(67, 64)],
        },
        Source {
            register: Register {
                general: 89,
                ty: Field(94, 91),
                number: Field(108, 101),
                byte: Field(100, 96),
                indirect: 111,
                address_index: Field(108, 105),
                address_offset: &[bit(121), Field(104, 96)],
                horizontal_stride: Field(113, 112),
            },
            immediate: 90,
            vertical_stride: Field(120, 117),
            width: Field(116, 114),
            negate: 110,
            absolute: 109,
            swizzle: &[Field(115, 112), Field(99, 96)],
        },
    ],
};

pub const GEN7: Layout = Layout {
    first_channel: &[Field(13, 12), bit(47)],
    no_mask: 9,
    flag: Field(90, 89),
    ternary_flag: Field(34, 33),
    destination: Register {
        general: 32,
        ty: Field(36, 34),
        address_index: Field(60, 58),
        address_offset: &[Field(57, 48)],
        ..GEN8.destination
    },
    sources: [
        Source {
            register: Register {
                general: 37,
                ty: Field(41, 39),
                address_index: Field(76, 74),
                address_offset: &[Field(73, 64)],
                ..GEN8.sources[0].register
            },
            immediate: 38,
            ..GEN8.sources[0]
        },
        Source {
            register: Register {
                general: 42,
                ty: Field(46, 44),
                address_index: Field(108, 106),
                address_offset: &[Field(105, 96)],
                ..GEN8.sources[1].register
            },
            immediate: 43,
            ..GEN8.sources[1]
        },
    ],
    ..GEN8
};

pub const GEN12: Layout = Layout {
    exec_size: Field(18, 16),
    first_channel: &[Field(21, 19)],
    no_mask: 31,
    predicate: Field(27, 24),
    predicate_inverted: 28,
    flag: Field(23, 22),
    ternary_flag: Field(23, 22),
    condition: Field(95, 92),
    saturate: 34,
    writes_accumulator: 33,
    destination: Register {
        general: 50,
        ty: Field(39, 36),
        number: Field(63, 56),
        byte: Field(55, 51),
        indirect: 35,
        address_index: Field(63, 60),
        address_offset: &[Field(59, 50)],
        horizontal_stride: Field(49, 48),
    },
    sources: [
        Source {
            register: Register {
                general: 66,
                ty: Field(43, 40),
                number: Field(79, 72),
                byte: Field(71, 67),
                indirect: 80,
                address_index: Field(79, 76),
                address_offset: &[Field(75, 66)],
                horizontal_stride: Field(65, 64),
            },
            immediate: 46,
            vertical_stride: Field(87, 84),
            width: Field(83, 81),
            negate: 45,
            absolute: 44,
            swizzle: &[],
        },
        Source {
            register: Register {
                general: 98,
                ty: Field(91, 88),
                number: Field(111, 104),
                byte: Field(103, 99),
                indirect: 112,
                address_index: Field(111, 108),
                address_offset: &[Field(107, 98)],
                horizontal_stride: Field(97, 96),
            },
            immediate: 47,
            vertical_stride: Field(119, 116),
            width: Field(115, 113),
            negate: 121,
            absolute: 120,
            swizzle: &[],
        },
    ],
};

/// A three-source instruction in Align16 mode, the only form before Gen11.
pub mod ternary16 {
    use super::Field;

    pub const DESTINATION_NUMBER: Field = Field(63, 56);
    pub const DESTINATION_DWORD: Field = Field(55, 53);
    pub const WRITE_MASK: Field = Field(52, 49);

    /// The fields that moved after Gen7.
    pub struct Controls {
        pub destination_type: Field,
        pub source_type: Field,
        /// The negate bit of each source follows.
        pub absolute: [u32; 3],
    }

    pub const GEN7: Controls =
        Controls { destination_type: Field(45, 44), source_type: Field(43, 42), absolute: [36, 38, 40] };
    pub const GEN8: Controls =
        Controls { destination_type: Field(48, 46), source_type: Field(45, 43), absolute: [37, 39, 41] };

    /// From Gen9 on, these say whether a float `src1` and `src2` are half floats.
    pub const HALF: [u32; 2] = [36, 35];
    /// Where each source starts. The fields that follow are relative to that.
    pub const SOURCES: [u32; 3] = [64, 85, 106];
    pub const REPLICATE: u32 = 0;
    pub const SWIZZLE: Field = Field(8, 1);
    pub const DWORD: Field = Field(11, 9);
    pub const NUMBER: Field = Field(19, 12);
    pub const ODD_WORD: u32 = 20;
}

/// A three-source instruction in Align1 mode.
pub struct Ternary {
    pub float: u32,
    /// The value of a `file` bit that means a general register.
    pub general: bool,
    pub destination_file: u32,
    pub destination_type: Field,
    pub destination_number: Field,
    pub destination_qword: Field,
    pub destination_stride: u32,
    pub vertical_strides: [usize; 4],
    pub sources: [TernarySource; 3],
}

pub struct TernarySource {
    pub file: u32,
    /// The bit that makes it an immediate, and the immediate.
    pub immediate: Option<(u32, Field)>,
    pub ty: Field,
    pub number: Field,
    pub byte: Field,
    pub vertical_stride: &'static [Field],
    pub horizontal_stride: Field,
    pub negate: u32,
    pub absolute: u32,
}

pub const GEN11_TERNARY: Ternary = Ternary {
    float: 35,
    general: false,
    destination_file: 36,
    destination_type: Field(48, 46),
    destination_number: Field(63, 56),
    destination_qword: Field(55, 54),
    destination_stride: 49,
    vertical_strides: [0, 2, 4, 8],
    sources: [
        TernarySource {
            file: 43,
            immediate: Some((43, Field(82, 67))),
            ty: Field(66, 64),
            number: Field(83, 76),
            byte: Field(75, 71),
            vertical_stride: &[Field(68, 67)],
            horizontal_stride: Field(70, 69),
            negate: 38,
            absolute: 37,
        },
        TernarySource {
            file: 44,
            immediate: None,
            ty: Field(87, 85),
            number: Field(104, 97),
            byte: Field(96, 92),
            vertical_stride: &[Field(89, 88)],
            horizontal_stride: Field(91, 90),
            negate: 40,
            absolute: 39,
        },
        TernarySource {
            file: 45,
            immediate: Some((45, Field(124, 109))),
            ty: Field(108, 106),
            number: Field(125, 118),
            byte: Field(117, 113),
            vertical_stride: &[],
            horizontal_stride: Field(112, 111),
            negate: 42,
            absolute: 41,
        },
    ],
};

pub const GEN12_TERNARY: Ternary = Ternary {
    float: 39,
    general: true,
    destination_file: 50,
    destination_type: Field(38, 36),
    destination_number: Field(63, 56),
    destination_qword: Field(55, 54),
    destination_stride: 48,
    vertical_strides: [0, 1, 4, 8],
    sources: [
        TernarySource {
            file: 66,
            immediate: Some((46, Field(79, 64))),
            ty: Field(42, 40),
            number: Field(79, 72),
            byte: Field(71, 67),
            vertical_stride: &[bit(43), bit(35)],
            horizontal_stride: Field(65, 64),
            negate: 45,
            absolute: 44,
        },
        TernarySource {
            file: 98,
            immediate: None,
            ty: Field(90, 88),
            number: Field(111, 104),
            byte: Field(103, 99),
            vertical_stride: &[bit(91), bit(83)],
            horizontal_stride: Field(97, 96),
            negate: 87,
            absolute: 86,
        },
        TernarySource {
            file: 114,
            immediate: Some((47, Field(127, 112))),
            ty: Field(82, 80),
            number: Field(127, 120),
            byte: Field(119, 115),
            vertical_stride: &[],
            horizontal_stride: Field(113, 112),
            negate: 85,
            absolute: 84,
        },
    ],
};

/// A message with two payloads.
pub struct SplitSend {
    pub ends_thread: u32,
    /// For each payload: the bit that is clear for the null register, if it has one, and the register number.
    pub payloads: [(Option<u32>, Field); 2],
    pub descriptor_in_address: u32,
    pub descriptor: &'static [Field],
    pub extended_in_address: u32,
    pub extended_address_index: Field,
    /// Pieces of the extended descriptor, each with the bit at which it belongs.
    pub extended: &'static [(Field, u32)],
}

pub const GEN9_SEND: SplitSend = SplitSend {
    ends_thread: 127,
    payloads: [(None, Field(76, 69)), (Some(36), Field(51, 44))],
    descriptor_in_address: 77,
    descriptor: &[Field(126, 96)],
    extended_in_address: 61,
    extended_address_index: Field(82, 80),
    extended: &[(Field(95, 80), 16), (Field(67, 64), 6)],
};

pub const GEN12_SEND: SplitSend = SplitSend {
    ends_thread: 34,
    payloads: [(Some(66), Field(79, 72)), (Some(98), Field(111, 104))],
    descriptor_in_address: 48,
    descriptor: &[Field(123, 122), Field(71, 67), Field(55, 51), Field(121, 113), Field(91, 81)],
    extended_in_address: 49,
    extended_address_index: Field(42, 40),
    extended: &[
        (Field(127, 124), 28),
        (Field(97, 96), 26),
        (Field(65, 64), 24),
        (Field(47, 35), 11),
        (Field(103, 99), 6),
    ],
};
