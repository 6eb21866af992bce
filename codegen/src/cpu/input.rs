//! The values that a region of a kernel takes from the loops around it.
//!
//! Each is a call of a pure function, so that regions can be copied and optimised with no parameters to keep in step.

use crate::analysis::Shape;
use crate::ir::{Builder, Type, Value};
use crate::passes::{Primitive, Query};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Primitive(Primitive),
    /// The argument block.
    Arguments,
    /// The kernel argument at this offset of the block.
    Argument(u32),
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
    /// A value that all work-items carried over the last barrier.
    Shared(u32),
    /// Where to store it for the next.
    SharedAddress(u32),
    /// Where to note which region runs next.
    Schedule,
}

const PREFIX: &str = "cpu.";

impl Input {
    pub fn of(instruction: Value) -> Option<Input> {
        let name = instruction.callee().filter(|callee| !callee.is_intrinsic())?.name();
        let Some(name) = name.strip_prefix(PREFIX) else {
            let takes_no_value = |primitive: &Primitive| {
                use Primitive::*;
                matches!(primitive, Range(..) | WorkDim | PrintfBuffer | EnqueueState | SubGroupSize)
            };
            return Primitive::called_by(instruction).filter(takes_no_value).map(Input::Primitive);
        };
        let (kind, number) = name.split_once('(').unwrap_or((name, ""));
        let number = || number.trim_end_matches(')').parse().ok();
        Some(match kind {
            "Arguments" => Input::Arguments,
            "Argument" => Input::Argument(number()?),
            "LocalMemory" => Input::LocalMemory,
            "Arena" => Input::Arena,
            "ArenaEnd" => Input::ArenaEnd,
            "Chunk" => Input::Chunk,
            "ChunkLanes" => Input::ChunkLanes,
            "Lane" => Input::Lane,
            "FirstLane" => Input::FirstLane,
            "Column" => Input::Column,
            "Shared" => Input::Shared(number()?),
            "SharedAddress" => Input::SharedAddress(number()?),
            "Schedule" => Input::Schedule,
            _ => return None,
        })
    }

    /// Reads one of the back end's own inputs. Its type must be the same wherever a kernel reads it.
    pub fn read(self, builder: &Builder, ty: Type) -> Value {
        let function = builder.module.declare(&format!("{PREFIX}{self:?}"), ty.function(&[]));
        for attribute in ["memory", "nounwind", "willreturn", "speculatable"] {
            function.add_attribute(attribute, 0);
        }
        builder.call(function, &[])
    }

    pub fn read_number(self, builder: &Builder) -> Value {
        self.read(builder, builder.context.int(64))
    }

    pub fn read_address(self, builder: &Builder) -> Value {
        self.read(builder, builder.context.pointer(0))
    }

    /// Drops the declarations, whose types are one kernel's.
    pub fn forget_all(module: crate::ir::Module) {
        module.functions().filter(|function| function.name().starts_with(PREFIX)).for_each(|function| function.erase());
    }

    /// The dimension along which this is an id.
    pub fn id_dimension(self) -> Option<usize> {
        match self {
            Input::Primitive(Primitive::Range(Query::GlobalId | Query::LocalId, dimension)) => Some(dimension),
            Input::Lane | Input::Column => Some(0),
            _ => None,
        }
    }
}

/// Seeds an analysis of the work-items that run as lanes: neighbours along dimension 0.
pub fn across_lanes(value: Value) -> Option<Shape> {
    if Primitive::called_by(value) == Some(Primitive::Ballot) {
        return Some(Shape::UNIFORM);
    }
    Input::of(value).map(|input| Shape::strided((input.id_dimension() == Some(0)).into()))
}

/// Seeds an analysis of a whole work-group.
pub fn across_group(value: Value) -> Option<Shape> {
    let differs = |input: Input| input.id_dimension().is_some() || matches!(input, Input::Chunk | Input::FirstLane);
    Input::of(value).map(|input| if differs(input) { Shape::Varying } else { Shape::UNIFORM })
}

/// Whether an instruction only computes a value from its operands and the region's inputs.
pub fn is_pure(instruction: Value) -> bool {
    crate::passes::is_pure(instruction) || Input::of(instruction).is_some()
}
