//! The values that a region of a kernel takes from the loops around it.
//!
//! Each is a call of a pure function, so that regions can be copied and optimised with no parameters to keep in step.

use crate::analysis::{Cfg, Shape};
use crate::ir::{Builder, Opcode, Type, Value};
use crate::primitive::{Primitive, Query, Uniformity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Primitive(Primitive),
    /// The argument block.
    Arguments,
    /// The kernel argument at this offset of the block.
    Argument(u32),
    /// The field at an offset of the descriptor that the argument at an offset points to.
    ImageField {
        argument: u32,
        field: u8,
    },
    LocalMemory,
    /// The start and the end of all private memory.
    Arena,
    ArenaEnd,
    /// The private memory that this work-item shares with its neighbours.
    Chunk,
    /// How many work-items share a chunk.
    ChunkLanes,
    /// This work-item's place in its chunk.
    Lane,
    /// The place of the first work-item that runs beside this one.
    FirstLane,
    /// The place of this work-item in its row, which is the whole group in a kernel with sub-group operations.
    Column,
    /// Its place in its sub-group.
    SubGroupLane,
    /// Its place in a row of all the groups along dimension 0, counted from the first group.
    Position,
    /// A value that all work-items carried over the last barrier.
    Shared(u32),
    /// Where to store it for the next.
    SharedAddress(u32),
    /// Where to note which region runs next.
    Schedule,
}

const PREFIX: &str = "cpu.";

/// The name of each of the back end's own inputs, and how to make it from the number that its call takes.
type Kind = (&'static str, fn(u32) -> Input);
const KINDS: [Kind; 16] = [
    ("arguments", |_| Input::Arguments),
    ("argument", Input::Argument),
    ("image_field", |number| Input::ImageField { argument: number >> 8, field: number as u8 }),
    ("local_memory", |_| Input::LocalMemory),
    ("arena", |_| Input::Arena),
    ("arena_end", |_| Input::ArenaEnd),
    ("chunk", |_| Input::Chunk),
    ("chunk_lanes", |_| Input::ChunkLanes),
    ("lane", |_| Input::Lane),
    ("first_lane", |_| Input::FirstLane),
    ("column", |_| Input::Column),
    ("sub_group_lane", |_| Input::SubGroupLane),
    ("position", |_| Input::Position),
    ("shared", Input::Shared),
    ("shared_address", Input::SharedAddress),
    ("schedule", |_| Input::Schedule),
];

impl Input {
    pub fn of(instruction: Value) -> Option<Input> {
        let name = instruction.callee().filter(|callee| !callee.is_intrinsic())?.name();
        let Some(name) = name.strip_prefix(PREFIX) else {
            let takes_no_value = |primitive: &Primitive| {
                use Primitive::*;
                matches!(primitive, Range(..) | WorkDim | PrintfBuffer | EnqueueState | CheckHooks | SubGroupSize)
            };
            return Primitive::called_by(instruction).filter(takes_no_value).map(Input::Primitive);
        };
        let (_, make) = KINDS.iter().find(|(kind, _)| name.split('.').next() == Some(kind))?;
        Some(make(instruction.operand(0).as_uint()? as u32))
    }

    /// Reads one of the back end's own inputs.
    pub fn read(self, builder: &Builder, ty: Type) -> Value {
        let number = match self {
            Input::Argument(number) | Input::Shared(number) | Input::SharedAddress(number) => number,
            Input::ImageField { argument, field } => argument << 8 | u32::from(field),
            _ => 0,
        };
        let (kind, _) = KINDS.iter().find(|(_, make)| make(number) == self).expect("primitives have their own calls");
        let number = builder.context.i32(number.into());
        let function = builder.module.declare(&format!("{PREFIX}{kind}.{ty:?}"), ty.function(&[number.ty()]));
        for attribute in ["memory", "nounwind", "willreturn", "speculatable"] {
            function.add_attribute(attribute, 0);
        }
        builder.call(function, &[number])
    }

    pub fn read_number(self, builder: &Builder) -> Value {
        self.read(builder, builder.context.int(64))
    }

    pub fn read_address(self, builder: &Builder) -> Value {
        self.read(builder, builder.context.pointer(0))
    }

    /// The dimension along which this is an id.
    pub fn id_dimension(self) -> Option<usize> {
        match self {
            Input::Primitive(Primitive::Range(Query::GlobalId | Query::LocalId, dimension)) => Some(dimension),
            Input::Lane | Input::SubGroupLane | Input::Column | Input::Position => Some(0),
            _ => None,
        }
    }
}

/// Seeds an analysis of the work-items that run as lanes: neighbours along dimension 0.
pub fn across_lanes(value: Value) -> Option<Shape> {
    if Primitive::called_by(value).map(Primitive::uniformity) == Some(Uniformity::SubGroup) {
        return Some(Shape::UNIFORM);
    }
    if value.parameter_of().is_some_and(|function| !function.is_kernel()) && !value.ty().is_pointer() {
        return Some(Shape::Varying);
    }
    Input::of(value).map(|input| Shape::strided((input.id_dimension() == Some(0)).into()))
}

/// Seeds an analysis of a whole work-group.
pub fn across_group(value: Value) -> Option<Shape> {
    let differs = |input: Input| input.id_dimension().is_some() || matches!(input, Input::Chunk | Input::FirstLane);
    Input::of(value).map(|input| if differs(input) { Shape::Varying } else { Shape::UNIFORM })
}

const PLACE: &str = "cruller.place";

/// Marks the load, before any store of its region, that gives the number of a work-item's next region.
pub fn mark_place(load: Value) {
    load.set_metadata(PLACE, Some(load.ty().zero().in_node()));
}

pub fn is_place(value: Value) -> bool {
    value.is(Opcode::LLVMLoad) && value.metadata(PLACE).is_some()
}

/// Whether an instruction only computes a value from its operands and the region's inputs.
pub fn is_pure(instruction: Value) -> bool {
    crate::primitive::is_pure(instruction) || Input::of(instruction).is_some()
}

pub fn erase_unused(cfg: &Cfg) {
    for instruction in cfg.instructions().collect::<Vec<_>>().into_iter().rev() {
        if is_pure(instruction) && !instruction.is_used() {
            instruction.erase();
        }
    }
}
