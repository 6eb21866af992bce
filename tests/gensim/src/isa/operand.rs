//! Operands: where their elements are, and of what type.

use super::file;
use crate::bits::{low_bytes, sign_extend};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Type { Ub, B, Uw, W, Ud, D, Uq, Q, Hf, F, Df }

impl Type {
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Type::Ub | Type::B => 1,
            Type::Uw | Type::W | Type::Hf => 2,
            Type::Ud | Type::D | Type::F => 4,
            Type::Uq | Type::Q | Type::Df => 8,
        }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Type::Hf | Type::F | Type::Df)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Type::B | Type::W | Type::D | Type::Q)
    }

    /// The integer that the low bits of `bits` mean in this type. A float's bits count as unsigned.
    #[inline]
    pub fn extend(self, bits: u64) -> i64 {
        if self.is_signed() {
            sign_extend(bits, 8 * self.size() as u32)
        } else {
            (bits & low_bytes(self.size())) as i64
        }
    }

    /// The nearest value of an integer type.
    pub fn clamp(self, value: i128) -> i64 {
        let unsigned_max = i128::from(low_bytes(self.size()));
        let (min, max) = if self.is_signed() { (-(unsigned_max / 2) - 1, unsigned_max / 2) } else { (0, unsigned_max) };
        value.clamp(min, max) as i64
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Null,
    /// At this offset of the register [`file`].
    Direct(usize),
    /// At `a0.index + offset`. With `per_row`, each row of the region takes the next index.
    Indirect {
        index: usize,
        offset: i32,
        per_row: bool,
    },
    Immediate(u64),
    /// A packed immediate: eight four-bit integers, or four eight-bit floats.
    Vector(u32),
}

/// The common regions, which have fast paths.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    Packed,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Operand {
    pub location: Location,
    pub ty: Type,
    pub negate: bool,
    pub absolute: bool,
    /// Vertical stride, width and horizontal stride, in elements.
    pub region: [usize; 3],
    /// Each lane's distance in bytes from the operand's start, or from its row's start in a `per_row` operand.
    pub offsets: [u16; 32],
    pub shape: Shape,
    /// The bytes from the start to the end of the farthest element.
    pub span: usize,
}

impl Operand {
    pub const NULL: Operand = Operand::scalar(Location::Null, Type::Ud, 0);

    pub const fn scalar(location: Location, ty: Type, span: usize) -> Self {
        let region = [0, 1, 0];
        Operand { location, ty, negate: false, absolute: false, region, offsets: [0; 32], shape: Shape::Scalar, span }
    }

    pub fn with_region(location: Location, ty: Type, region: [usize; 3], lanes: usize) -> Self {
        let [vertical, width, horizontal] = region;
        Self::with_elements(location, ty, region, lanes, |lane| lane / width * vertical + lane % width * horizontal)
    }

    /// An operand whose lane `n` is element `n * stride`.
    pub fn with_stride(location: Location, ty: Type, stride: usize, lanes: usize) -> Self {
        Self::with_region(location, ty, [stride, 1, 0], lanes)
    }

    pub fn with_elements(
        location: Location,
        ty: Type,
        region: [usize; 3],
        lanes: usize,
        element: impl Fn(usize) -> usize,
    ) -> Self {
        let mut operand = Operand { region, ..Operand::scalar(location, ty, 0) };
        let offsets = &mut operand.offsets[..lanes];
        for (lane, offset) in offsets.iter_mut().enumerate() {
            *offset = (element(lane) * ty.size()) as u16;
        }
        let farthest = offsets.iter().copied().max().map_or(0, usize::from);
        let packed = offsets.iter().enumerate().all(|(lane, &offset)| usize::from(offset) == lane * ty.size());
        operand.span = farthest + ty.size();
        operand.shape = match farthest {
            0 => Shape::Scalar,
            _ if packed => Shape::Packed,
            _ => Shape::Other,
        };
        operand
    }

    #[inline]
    pub fn direct(&self) -> Option<usize> {
        match self.location {
            Location::Direct(offset) => Some(offset),
            _ => None,
        }
    }

    /// The operand's offset, if it is a directly addressed general register.
    pub fn grf(&self) -> Option<usize> {
        self.direct().filter(|&offset| offset < file::GRF_END)
    }

    #[inline]
    pub fn is_accumulator(&self) -> bool {
        matches!(self.location, Location::Direct(file::ACCUMULATOR..file::ADDRESS))
    }

    pub fn is_immediate(&self) -> bool {
        matches!(self.location, Location::Immediate(_) | Location::Vector(_))
    }

    #[inline]
    pub fn is_modified(&self) -> bool {
        self.negate || self.absolute
    }
}
