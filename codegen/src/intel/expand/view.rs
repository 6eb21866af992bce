//! Where each lane of a value lies, and the regions that pick some lanes out.

use crate::intel::isa::{File, GRF, Operand, Place, Region, Type, arf};

/// The most lanes that a thread has.
const ALL_LANES: u32 = 32;
/// The most that one arithmetic instruction works on.
const INSTRUCTION_LANES: u32 = 16;

/// Neighbouring lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: u32,
    pub lanes: u32,
    pub ignores_mask: bool,
}

impl Span {
    pub const SCALAR: Self = Self::unmasked(1);

    pub const fn unmasked(lanes: u32) -> Self {
        Self { first: 0, lanes, ignores_mask: true }
    }

    pub fn pieces(self, widest: u32) -> impl Iterator<Item = Span> {
        let lanes = self.lanes.min(widest);
        (self.first..self.first + self.lanes).step_by(lanes as usize).map(move |first| Span { first, lanes, ..self })
    }
}

/// A value's place. Within a message it lies in chunks, one for each send, with other values between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    pub file: File,
    pub byte: u32,
    /// 0 for a scalar.
    pub lane_bytes: u32,
    pub chunk_lanes: u32,
    pub chunk_bytes: u32,
}

impl Home {
    pub const NULL: Self = Self::scalar(File::Architecture(arf::NULL), 0);
    pub const ACCUMULATOR: Self = Self { chunk_lanes: 8, ..Self::packed(File::Architecture(arf::ACCUMULATOR), 4) };

    pub const fn scalar(file: File, byte: u32) -> Self {
        Self { byte, ..Self::packed(file, 0) }
    }

    pub const fn packed(file: File, lane_bytes: u32) -> Self {
        Self { file, byte: 0, lane_bytes, chunk_lanes: ALL_LANES, chunk_bytes: 0 }
    }

    /// A place that every span of lanes uses in turn.
    pub const fn reused(file: File, lane_bytes: u32, lanes: u32) -> Self {
        Self { chunk_lanes: lanes, ..Self::packed(file, lane_bytes) }
    }

    /// A scalar serves every lane, whatever the message that it is part of.
    pub fn normalized(self) -> Self {
        if self.lane_bytes == 0 { Self::scalar(self.file, self.byte) } else { self }
    }

    pub fn byte_of(self, lane: u32) -> u32 {
        self.byte + lane / self.chunk_lanes * self.chunk_bytes + lane % self.chunk_lanes * self.lane_bytes
    }

    pub fn view(self, ty: Type) -> View {
        View { home: Some(self), operand: Operand::NULL.retyped(ty) }
    }
}

/// An operand for all lanes: a home with a type and modifiers, or something that is the same in every piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub home: Option<Home>,
    pub operand: Operand,
}

impl View {
    pub fn fixed(operand: Operand) -> Self {
        Self { home: None, operand }
    }

    pub fn immediate(bits: u32, ty: Type) -> Self {
        Self::fixed(Operand::immediate(bits, ty))
    }

    pub fn ty(self) -> Type {
        self.operand.ty
    }

    pub fn file(self) -> Option<File> {
        self.home.map(|home| home.file)
    }

    /// One element of each lane, seen as a narrower type.
    pub fn part(self, ty: Type, part: u8) -> Self {
        let offset = u32::from(part) * ty.size();
        match self.operand.place {
            Place::Immediate(bits) => {
                Self::immediate((bits >> (8 * offset) & u64::MAX >> (64 - 8 * ty.size())) as u32, ty)
            }
            _ => Self {
                home: self.home.map(|home| Home { byte: home.byte + offset, ..home }),
                operand: self.operand.retyped(ty),
            },
        }
    }

    /// One lane's element, as a scalar.
    pub fn in_lane(self, lane: u32) -> Self {
        Self { home: self.home.map(|home| Home::scalar(home.file, home.byte_of(lane))), ..self }
    }

    /// The lanes from this one on, as if it were the first.
    pub fn starting_at(self, lane: u32) -> Self {
        Self { home: self.home.map(|home| Home { byte: home.byte_of(lane), ..home }), ..self }
    }

    pub fn retyped(self, ty: Type) -> Self {
        self.part(ty, 0)
    }

    pub fn modified(self, is_negated: bool, is_absolute: bool) -> Self {
        Self { operand: Operand { is_negated, is_absolute, ..self.operand }, ..self }
    }

    pub fn with_extra_bits(self, accumulator: u8) -> Self {
        Self { operand: Operand { extra_bits: Some(accumulator), ..self.operand }, ..self }
    }

    /// The most lanes that one region can cover.
    pub fn widest(self) -> u32 {
        self.home.map_or(INSTRUCTION_LANES, |home| (2 * GRF / home.lane_bytes.max(4)).min(home.chunk_lanes))
    }

    pub fn read(self, span: Span) -> Operand {
        let Some(home) = self.home else { return self.operand };
        let region = if home.lane_bytes == 0 || span.lanes == 1 {
            Region::SCALAR
        } else {
            let (width, stride) = (span.lanes.min(8).min(GRF / home.lane_bytes), home.lane_bytes / self.ty().size());
            Region { vertical: (width * stride) as u8, width: width as u8, horizontal: stride as u8 }
        };
        Operand { place: Place::Direct(home.file, home.byte_of(span.first)), region, ..self.operand }
    }

    /// `execution_size` is that of the type which the instruction computes in.
    pub fn written(self, span: Span, execution_size: u32) -> Operand {
        let spacing = self.home.map(|home| home.lane_bytes).filter(|&bytes| bytes > 0).unwrap_or(execution_size);
        Operand { region: Region::strided((spacing / self.ty().size()).max(1) as u8), ..self.read(span) }
    }
}
