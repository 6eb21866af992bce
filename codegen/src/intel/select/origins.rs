//! Traces pointers to the memory that they point into.
//!
//! A pointer that can only come from one buffer or segment is a 32-bit offset into a surface. That takes half the
//! arithmetic and half the message of a flat address, and the hardware keeps it within its buffer.

use crate::ir::{self, Opcode, space};
use crate::passes::Segments;
use cruller_core::intel::payload::{Memory, SurfaceSource};
use cruller_core::program::Segment;
use cruller_core::program::{ArgumentKind, KernelSignature};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Buffer(u32),
    Segment(Memory),
    Local,
    Private,
    /// Somewhere in global memory.
    Global,
    /// Only the pointer's tag can tell.
    Anywhere,
}

impl Origin {
    pub fn surface(self) -> Option<SurfaceSource> {
        match self {
            Self::Buffer(argument) => Some(SurfaceSource::Buffer(argument)),
            Self::Segment(memory) => Some(SurfaceSource::Memory(memory)),
            _ => None,
        }
    }

    /// What a pointer's type alone says.
    fn of_type(ty: ir::Type) -> Self {
        match ty.address_space() {
            space::PRIVATE => Self::Private,
            space::LOCAL => Self::Local,
            space::GENERIC => Self::Anywhere,
            _ => Self::Global,
        }
    }

    fn joined(self, other: Self) -> Self {
        let is_global = |origin: Self| origin == Self::Global || origin.surface().is_some();
        if self == other {
            self
        } else if is_global(self) && is_global(other) {
            Self::Global
        } else {
            Self::Anywhere
        }
    }
}

pub struct Origins(FxHashMap<ir::Value, Origin>);

impl Origins {
    pub fn new(kernel: ir::Function, blocks: &[ir::Block], signature: &KernelSignature, segments: &Segments) -> Self {
        let mut origins = Self(
            segments.variables().map(|(variable, segment)| (variable, Origin::Segment(memory_of(segment)))).collect(),
        );
        for ((index, parameter), argument) in (0..).zip(kernel.parameters()).zip(&signature.arguments) {
            let is_buffer = matches!(argument.kind, ArgumentKind::Pointer(_) | ArgumentKind::Pipe(_));
            if is_buffer && Origin::of_type(parameter.ty()) == Origin::Global {
                origins.0.insert(parameter, Origin::Buffer(index));
            }
        }
        let pointers: Vec<_> =
            blocks.iter().flat_map(|block| block.instructions()).filter(|value| value.ty().is_pointer()).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &pointer in &pointers {
                if let Some(origin) = pointer.opcode().and_then(|opcode| origins.derive(pointer, opcode)) {
                    changed |= origins.0.insert(pointer, origin) != Some(origin);
                }
            }
        }
        origins
    }

    /// `None` for what is no pointer, or is undefined.
    pub fn of(&self, pointer: ir::Value) -> Option<Origin> {
        if !pointer.ty().is_pointer() || pointer.is_undef() {
            return None;
        }
        match (self.0.get(&pointer), pointer.constant_opcode()) {
            (Some(&origin), _) => Some(origin),
            (None, Some(opcode)) => self.derive(pointer, opcode),
            (None, None) => (!pointer.is_instruction()).then(|| Origin::of_type(pointer.ty())),
        }
    }

    fn derive(&self, pointer: ir::Value, opcode: Opcode) -> Option<Origin> {
        let by_type = Origin::of_type(pointer.ty());
        let traced = match opcode {
            _ if matches!(by_type, Origin::Local | Origin::Private) => by_type,
            Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast | Opcode::LLVMFreeze => self.of(pointer.operand(0))?,
            Opcode::LLVMPHI | Opcode::LLVMSelect => {
                pointer.operands().filter_map(|input| self.of(input)).reduce(Origin::joined)?
            }
            _ => by_type,
        };
        Some(if by_type == Origin::Global && traced.surface().is_none() { by_type } else { traced })
    }
}

pub fn memory_of(segment: Segment) -> Memory {
    if segment == Segment::Constants { Memory::Constants } else { Memory::Variables }
}
