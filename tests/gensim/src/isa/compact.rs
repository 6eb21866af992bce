//! Compacted instructions. Each holds indices into tables that are built into the hardware.

use super::layout::{Field, bit};

struct Table {
    index: Field,
    /// The fields of the full instruction that an entry fills, most significant first.
    fields: &'static [Field],
    entries: &'static [u64],
}

/// How one kind of compacted instruction expands.
pub struct Form {
    tables: &'static [Table],
    /// Fields that are copied, each with the lowest bit of its place in the full instruction.
    copies: &'static [(Field, u32)],
}

impl Form {
    pub fn expand(&self, compact: u128) -> u128 {
        let mut full = 0;
        for table in self.tables {
            let mut entry = u128::from(table.entries[table.index.of(compact) as usize]);
            for field in table.fields.iter().rev() {
                full |= (entry & ((1 << field.width()) - 1)) << field.1;
                entry >>= field.width();
            }
        }
        self.copies.iter().fold(full, |full, (field, low)| full | u128::from(field.of(compact)) << low)
    }
}

pub const GEN8_IMMEDIATE: &[Field] = &[Field(39, 35), Field(63, 56)];
pub const GEN12_IMMEDIATE: Field = Field(63, 52);

pub const GEN8: Form = Form {
    tables: &[GEN8_CONTROL, GEN8_TYPES, GEN8_SUBREGISTERS, GEN8_SOURCE0, GEN8_SOURCE1],
    copies: &[
        (Field(6, 0), 0),
        (Field(23, 23), 28),
        (Field(27, 24), 24),
        (Field(47, 40), 53),
        (Field(55, 48), 69),
        (Field(63, 56), 101),
    ],
};

pub const GEN7: Form =
    Form { tables: &[GEN7_CONTROL, GEN7_TYPES, GEN8_SUBREGISTERS, GEN8_SOURCE0, GEN8_SOURCE1], ..GEN8 };

pub const GEN11: Form =
    Form { tables: &[GEN8_CONTROL, GEN11_TYPES, GEN8_SUBREGISTERS, GEN8_SOURCE0, GEN8_SOURCE1], ..GEN8 };

pub const GEN12: Form = Form {
    tables: &[GEN12_CONTROL, GEN12_TYPES, GEN12_SUBREGISTERS, GEN12_SOURCE0, GEN12_SOURCE1],
    copies: &[(Field(6, 0), 0), (Field(15, 8), 8), (Field(23, 16), 56), (Field(47, 40), 72), (Field(63, 56), 104)],
};

pub const GEN8_TERNARY: Form = Form {
    tables: &[GEN8_TERNARY_CONTROL, GEN8_TERNARY_SOURCES],
    copies: &[
        (Field(6, 0), 0),
        (Field(18, 12), 56),
        (Field(28, 28), 64),
        (Field(31, 31), 31),
        (Field(32, 32), 85),
        (Field(33, 33), 106),
        (Field(36, 34), 73),
        (Field(39, 37), 94),
        (Field(42, 40), 115),
        (Field(49, 43), 76),
        (Field(56, 50), 97),
        (Field(63, 57), 118),
    ],
};

pub const GEN12_TERNARY: Form = Form {
    tables: &[GEN12_TERNARY_CONTROL, GEN12_TERNARY_SOURCES, GEN12_TERNARY_SUBREGISTERS],
    copies: &[
        (Field(6, 0), 0),
        (Field(15, 8), 8),
        (Field(23, 16), 56),
        (Field(47, 40), 72),
        (Field(55, 48), 120),
        (Field(63, 56), 104),
    ],
};

const GEN8_CONTROL: Table = Table {
    index: Field(12, 8),
    fields: &[Field(33, 31), Field(23, 12), Field(10, 9), bit(34), bit(8)],
    entries: &[
        0x2, 0x4000, 0x4001, 0x4002, 0x4003, 0x4004, 0x4005, 0x4007, 0x4008, 0x4009, 0x400d, 0x6000, 0x6001, 0x6002,
        0x6003, 0x6004, 0x6005, 0x6007, 0x6009, 0x600d, 0x6010, 0x6100, 0x8000, 0x8002, 0x8004, 0x8100, 0x16000,
        0x16010, 0x18000, 0x18100, 0x28000, 0x28100,
    ],
};

const GEN7_CONTROL: Table = Table { fields: &[Field(90, 89), bit(31), Field(23, 8)], ..GEN8_CONTROL };

const GEN7_TYPES: Table = Table {
    index: Field(17, 13),
    fields: &[Field(63, 61), Field(46, 32)],
    entries: &[
        0x8001, 0x8020, 0x8021, 0x8061, 0x80bd, 0x82fd, 0x83a1, 0x83a5, 0x83bd, 0x8421, 0x8c20, 0x8c21, 0x94a5, 0x9ca4,
        0x9ca5, 0xf3bd, 0xf79d, 0xf7bc, 0xf7bd, 0xffbc, 0x20c, 0x803d, 0x80a5, 0x8420, 0x94a4, 0x9c84, 0xa509, 0xdfbd,
        0xffbd, 0xbdac, 0xa528, 0xad28,
    ],
};

const GEN8_TYPES: Table = Table {
    index: Field(17, 13),
    fields: &[Field(63, 61), Field(94, 89), Field(46, 35)],
    entries: &[
        0x40001, 0x40040, 0x40041, 0x400c1, 0x4015d, 0x405dd, 0x40741, 0x40745, 0x4075d, 0x41041, 0x43040, 0x43041,
        0x45145, 0x47144, 0x47145, 0x5c75d, 0x5d71d, 0x5d75c, 0x5d75d, 0x5f75c, 0x40c, 0x4005d, 0x40145, 0x41040,
        0x45144, 0x47104, 0x49209, 0x5775d, 0x5f75d, 0x4f34c, 0x49248, 0x4b248,
    ],
};

const GEN11_TYPES: Table = Table {
    entries: &[
        0x40001, 0x40040, 0x40041, 0x400c1, 0x40165, 0x40be5, 0x40941, 0x40945, 0x40965, 0x41041, 0x43040, 0x43041,
        0x45145, 0x47144, 0x47145, 0x64965, 0x65925, 0x65964, 0x65965, 0x67964, 0x40c, 0x40065, 0x40145, 0x41040,
        0x45144, 0x47104, 0x49209, 0x6f965, 0x67965, 0x4f34c, 0x49248, 0x4b248,
    ],
    ..GEN8_TYPES
};

const GEN8_SUBREGISTERS: Table = Table {
    index: Field(22, 18),
    fields: &[Field(100, 96), Field(68, 64), Field(52, 48)],
    entries: &[
        0x0, 0x1, 0x8, 0xf, 0x10, 0x80, 0x100, 0x180, 0x200, 0x210, 0x280, 0x1000, 0x1001, 0x1081, 0x1082, 0x1083,
        0x1084, 0x1087, 0x1088, 0x108e, 0x108f, 0x1180, 0x11e8, 0x2000, 0x2180, 0x3000, 0x3c87, 0x4000, 0x5000, 0x6000,
        0x7000, 0x701c,
    ],
};

const GEN8_SOURCE0: Table = Table {
    index: Field(34, 30),
    fields: &[Field(88, 77)],
    entries: &[
        0x0, 0x2, 0x10, 0x12, 0x18, 0x20, 0x28, 0x48, 0x50, 0x70, 0x78, 0x300, 0x302, 0x308, 0x310, 0x312, 0x320,
        0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360, 0x368, 0x370, 0x371, 0x378, 0x468, 0x469, 0x46a, 0x588,
    ],
};

const GEN8_SOURCE1: Table = Table { index: Field(39, 35), fields: &[Field(120, 109)], ..GEN8_SOURCE0 };

const GEN8_TERNARY_CONTROL: Table =
    Table { index: Field(9, 8), fields: &[Field(34, 32), Field(28, 8)], entries: &[0x806001, 0x6001, 0x8001, 0x8021] };

const GEN8_TERNARY_SOURCES: Table = Table {
    index: Field(11, 10),
    fields: &[Field(114, 107), Field(93, 86), Field(72, 65), Field(55, 37)],
    entries: &[0x7272720f000, 0x7272720f002, 0x7272720f008, 0x7272720f020],
};

const GEN12_CONTROL: Table = Table {
    index: Field(28, 24),
    fields: &[Field(95, 92), Field(34, 31), Field(28, 16)],
    entries: &[
        0x4, 0x3, 0x2000, 0x2004, 0x2003, 0x80004, 0x24, 0xa0004, 0x0, 0x10004, 0x13, 0x60004, 0x20004, 0x22004,
        0x40004, 0x104, 0xa0003, 0x184, 0x2001, 0x144, 0x1c4, 0x82004, 0x23, 0x33, 0xa2004, 0x80003, 0x22000, 0x10003,
        0xa0084, 0x20003, 0x8003, 0x2024,
    ],
};

const GEN12_TYPES: Table = Table {
    index: Field(34, 30),
    fields: &[bit(98), Field(91, 88), bit(66), Field(50, 46), Field(43, 35)],
    entries: &[
        0xd6954, 0x6954, 0x2b54, 0x56d54, 0xd4954, 0xd2954, 0x54d54, 0x800, 0xd0954, 0x2eccc, 0xb68cc, 0x52d54,
        0x96844, 0x50d54, 0x36ccc, 0x16c44, 0x7154, 0x2cccc, 0x822, 0x2844, 0x26c2a, 0xec22, 0x97044, 0x694c, 0x8c8cc,
        0x6854, 0x2ec4c, 0x2822, 0x6834, 0x6814, 0x68d4, 0x2954,
    ],
};

const GEN12_SUBREGISTERS: Table = Table {
    index: Field(39, 35),
    fields: &[Field(103, 99), Field(71, 67), Field(55, 51)],
    entries: &[
        0x0, 0x4000, 0x1000, 0x3000, 0x80, 0x2000, 0x5000, 0x8, 0x100, 0x6000, 0x7000, 0x200, 0x4, 0x300, 0x280, 0x180,
        0x380, 0x1c, 0x10, 0xc, 0x18, 0x14, 0x2, 0x140, 0x40, 0x84, 0x5c, 0x42, 0x18c, 0x20, 0x60, 0x6300,
    ],
};

const GEN12_SOURCE0: Table = Table {
    index: Field(51, 48),
    fields: &[Field(87, 80), Field(65, 64), Field(45, 44)],
    entries: &[
        0x464, 0x0, 0x466, 0x465, 0x2, 0x200, 0x240, 0x340, 0x224, 0x300, 0x226, 0x344, 0x467, 0x100, 0x1, 0xf10,
    ],
};

const GEN12_SOURCE1: Table = Table {
    index: Field(55, 52),
    fields: &[Field(121, 112), Field(97, 96)],
    entries: &[0x119, 0x0, 0x919, 0x800, 0x519, 0x8d0, 0x80, 0x89, 0x889, 0xd0, 0xd1, 0xc0, 0xd19, 0x400, 0xc00, 0x8d1],
};

const GEN12_TERNARY_CONTROL: Table = Table {
    index: Field(28, 24),
    fields: &[
        Field(95, 92),
        Field(90, 88),
        Field(82, 80),
        bit(50),
        bit(48),
        Field(42, 36),
        Field(34, 31),
        Field(28, 16),
    ],
    entries: &[
        0x4a540004, 0x4a540003, 0x48540003, 0x4a542003, 0x48542003, 0x48540013, 0x4a540013, 0x48542013, 0x4a542013,
        0x4a542004, 0x48540004, 0x4a550004, 0x4a540024, 0x48542004, 0x4a542000, 0x4a550003, 0x48542033, 0x48542023,
        0x4a542033, 0x4a542023, 0x48540023, 0x48540033, 0x4a540023, 0x4a540033, 0x48550004, 0x4a552004, 0x4a542024,
        0x4a442000, 0x48540024, 0x4a550024, 0x4a542002, 0x48550003,
    ],
};

const GEN12_TERNARY_SOURCES: Table = Table {
    index: Field(34, 30),
    fields: &[Field(114, 112), Field(98, 96), bit(91), Field(87, 83), Field(66, 64), Field(47, 43), bit(35)],
    entries: &[
        0x12c300, 0x12c242, 0x16c343, 0x12c343, 0x160143, 0x16c34b, 0x14c343, 0x10c300, 0x16c300, 0x16cb43, 0x16e343,
        0x160100, 0x10c343, 0x12e300, 0x12e343, 0x12c34b, 0x120143, 0x12c308, 0x120100, 0x16e300, 0x12cb00, 0x14c300,
        0x12cb43, 0x16cb4b, 0x14c34b, 0x16e34b, 0x162143, 0x160943, 0x16c308, 0x16cb00, 0x120943, 0x14cb43,
    ],
};

const GEN12_TERNARY_SUBREGISTERS: Table = Table {
    index: Field(39, 35),
    fields: &[Field(119, 115), Field(103, 99), Field(71, 67), Field(55, 51)],
    entries: &[
        0x0, 0x20000, 0x180, 0xa0000, 0x80380, 0x60000, 0x40000, 0x2000, 0x1000, 0xc0000, 0x80000, 0xe0000, 0x6000,
        0x80, 0x4000, 0x3000, 0x5000, 0x7000, 0x100, 0x200, 0x300, 0x280, 0x380, 0xc0380, 0x20100, 0x20180, 0x40180,
        0x80300, 0x80280, 0x60080, 0xa0380, 0x40080,
    ],
};
