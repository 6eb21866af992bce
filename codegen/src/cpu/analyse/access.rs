//! How the lanes' addresses lie in a load or a store.

use crate::analysis::{Shapes, Stride};
use crate::cpu::input::Input;
use crate::ir::{Opcode, Type, Value, space};
use cruller_core::abi::CPU_MEMORY_SLACK;

/// Beyond this many elements from one lane to the next, loading what lies between costs more than it saves.
const WIDEST_INTERLEAVE: i64 = 8;

/// How the lanes' addresses lie, if their stride is as expected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// All the same.
    Shared,
    /// This many elements apart: 1 or -1, or more where the lanes' data is interleaved.
    Dense(i64),
    Scattered,
}

/// A plain load or store of a number, or of a vector of them.
#[derive(Clone, Copy)]
pub struct Access {
    pub instruction: Value,
    pub address: Value,
    pub element: Type,
    /// The bytes in an element.
    pub size: i64,
    /// The elements in each lane.
    pub count: i64,
    pub pattern: Pattern,
    /// Whether no other thread can see this memory, and it has slack at both ends. Lanes that are off may then be read,
    /// and written back unchanged.
    pub is_own: bool,
}

impl Access {
    pub fn of(instruction: Value, shapes: &Shapes, lanes: u32) -> Option<Access> {
        let is_load = instruction.is(Opcode::LLVMLoad);
        let address = instruction.address().filter(|_| is_load || instruction.is(Opcode::LLVMStore))?;
        let ty = instruction.data_type();
        let (size, count) = (i64::from(ty.scalar_bits() / 8), ty.member_count() as i64);
        if !instruction.is_plain_access() || !matches!(ty.scalar_bits(), 8 | 16 | 32 | 64) {
            return None;
        }
        // A stride that is an argument, as in BLAS, is most often 1.
        let is_dynamic = shapes.of(address).stride() == Some(Stride::Dynamic);
        let stride = shapes.usual_stride(address).or(is_dynamic.then_some(size * count));
        let step = stride.filter(|stride| stride % size == 0).map(|stride| stride / size);
        let is_own = is_own_memory(address)
            && step.is_some_and(|step| {
                (step.abs().saturating_mul(lanes.into()).saturating_add(count)).saturating_mul(size)
                    <= CPU_MEMORY_SLACK as i64
            });
        let pattern = match step {
            Some(0) => Pattern::Shared,
            Some(step @ (1 | -1)) if is_load || count == 1 => Pattern::Dense(step),
            Some(step) if step == count => Pattern::Dense(step),
            Some(step @ 2..=WIDEST_INTERLEAVE) if step > count && (is_load || is_own) => Pattern::Dense(step),
            Some(step @ 2..) if step < count && count <= WIDEST_INTERLEAVE && is_load && size < 4 => {
                Pattern::Dense(step)
            }
            _ => Pattern::Scattered,
        };
        Some(Access { instruction, address, element: ty.scalar(), size, count, pattern, is_own })
    }

    pub fn is_load(&self) -> bool {
        self.instruction.is(Opcode::LLVMLoad)
    }

    pub fn bytes(&self) -> i64 {
        self.size * self.count
    }

    /// Whether one lane's elements reach into the next lane's, with more than one between their starts.
    pub fn overlaps(&self) -> bool {
        matches!(self.pattern, Pattern::Dense(step @ 2..) if step < self.count)
    }

    pub fn is_of_quads(&self) -> bool {
        is_of_quads(self.instruction.data_type())
    }

    pub fn alignment(&self) -> u32 {
        self.instruction.alignment().min(self.size as u32)
    }
}

fn is_own_memory(mut address: Value) -> bool {
    while address.is(Opcode::LLVMGetElementPtr) {
        address = address.operand(0);
    }
    address.ty().address_space() == space::LOCAL || Input::of(address) == Some(Input::Chunk)
}

/// Whether this is `float4` or the like, whose words move four at a time and are transposed in registers.
pub fn is_of_quads(ty: Type) -> bool {
    ty.scalar_bits() == 32 && ty.member_count().is_multiple_of(4)
}
