//! Operands: a place, a type and the region that picks an element for each channel.

use std::ops::Range;

/// Numbers of the architecture registers.
pub mod arf {
    pub const NULL: u8 = 0x00;
    pub const ADDRESS: u8 = 0x10;
    pub const ACCUMULATOR: u8 = 0x20;
    pub const FLAG: u8 = 0x30;
    pub const STATE: u8 = 0x70;
    pub const CONTROL: u8 = 0x80;
    pub const NOTIFICATION: u8 = 0x90;
    pub const INSTRUCTION_POINTER: u8 = 0xa0;
}

/// The type of an operand's elements. The last three are immediate vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    U4x8,
    I4x8,
    F8x4,
}

impl Type {
    /// Bytes in an element; for an immediate vector, in an element once it is unpacked.
    pub fn size(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::U4x8 | Self::I4x8 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::F8x4 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::F8x4)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I4x8)
    }

    /// The type in which a value with this many bytes for each lane is copied.
    pub fn of_size(size: u32) -> Self {
        if size == 8 { Self::F64 } else { Self::integer(8 * size, false) }
    }

    /// For a type of up to 32 bits.
    pub fn sign_bit(self) -> u32 {
        1 << (8 * self.size() - 1)
    }

    /// The 8-, 16- or 32-bit integer type.
    pub fn integer(bits: u32, is_signed: bool) -> Self {
        let pair = match bits {
            8 => [Self::U8, Self::I8],
            16 => [Self::U16, Self::I16],
            _ => [Self::U32, Self::I32],
        };
        pair[usize::from(is_signed)]
    }
}

/// A run of bytes that operands can lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// All general registers, end to end.
    General,
    /// One architecture register.
    Architecture(u8),
    /// One register that has yet to be allocated.
    Virtual(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A byte offset into a file.
    Direct(File, u32),
    /// General registers at the address in a word of `a0`, plus an offset.
    Indirect {
        word: u8,
        offset: i16,
    },
    Immediate(u64),
    /// Before allocation: an indirect source that stays within a virtual register. Allocation makes it `Indirect`.
    Within {
        register: u32,
        size: u32,
    },
    /// Before allocation: an immediate that will be a virtual register's byte address.
    AddressOf(u32),
    /// Before allocation: an immediate that will be the bytes of scratch space that spills take.
    SpillSize,
}

/// Channel `n` is element `n / width * vertical + n % width * horizontal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub vertical: u8,
    pub width: u8,
    pub horizontal: u8,
}

impl Region {
    pub const SCALAR: Self = Self { vertical: 0, width: 1, horizontal: 0 };
    /// The vertical stride of an indirect source whose rows each have an address of their own.
    pub const OWN_ADDRESS: u8 = u8::MAX;
    /// An indirect source with one address for each channel.
    pub const GATHER: Self = Self { vertical: Self::OWN_ADDRESS, ..Self::SCALAR };

    /// Evenly spaced elements, as destinations have them.
    pub const fn strided(stride: u8) -> Self {
        Self { vertical: stride, width: 1, horizontal: 0 }
    }

    /// The distance between neighbouring channels of an evenly spaced region.
    pub fn stride(self) -> u32 {
        if self.width == 1 { self.vertical.into() } else { self.horizontal.into() }
    }

    pub fn element(self, channel: u32) -> u32 {
        let width = u32::from(self.width);
        channel / width * u32::from(self.vertical) + channel % width * u32::from(self.horizontal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    pub ty: Type,
    pub region: Region,
    pub is_negated: bool,
    pub is_absolute: bool,
    /// In a macro instruction, the accumulator (0 to 7) that holds the operand's extra bits.
    pub extra_bits: Option<u8>,
}

impl Operand {
    pub const NULL: Self = Self::strided(File::Architecture(arf::NULL), 0, Type::U32, 1);

    pub const fn at(place: Place, ty: Type, region: Region) -> Self {
        Self { place, ty, region, is_negated: false, is_absolute: false, extra_bits: None }
    }

    pub const fn strided(file: File, byte: u32, ty: Type, stride: u8) -> Self {
        Self::at(Place::Direct(file, byte), ty, Region::strided(stride))
    }

    pub const fn scalar(file: File, byte: u32, ty: Type) -> Self {
        Self::strided(file, byte, ty, 0)
    }

    pub const fn immediate(bits: u32, ty: Type) -> Self {
        Self::at(Place::Immediate(bits as u64), ty, Region::SCALAR)
    }

    pub fn retyped(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.place, Place::Direct(File::Architecture(arf::NULL), _))
    }

    pub fn is_immediate(&self) -> bool {
        matches!(self.place, Place::Immediate(_) | Place::AddressOf(_) | Place::SpillSize)
    }

    pub fn is_scalar(&self) -> bool {
        self.region == Region::SCALAR
    }

    pub fn has_modifier(&self) -> bool {
        self.is_negated || self.is_absolute
    }

    /// The byte offset of a direct operand in its file.
    pub fn byte(&self) -> u32 {
        if let Place::Direct(_, byte) = self.place { byte } else { 0 }
    }

    /// The bytes from the start of the first element to the end of the last.
    pub fn span(&self, lanes: u32) -> u32 {
        (self.region.element(lanes - 1) + 1) * self.ty.size()
    }

    pub(super) fn extent(&self, length: u32) -> Option<(File, Range<u32>)> {
        match self.place {
            Place::Direct(file, byte) if !self.is_null() && length > 0 => Some((file, byte..byte + length)),
            Place::Within { register, size } => Some((File::Virtual(register), 0..size)),
            _ => None,
        }
    }
}
