//! The functions that the built-in library leaves for a back end to implement.

use crate::ir::{Builder, Opcode, Type, Value};
use cruller_core::intel::payload::ImageProperty;

/// A work-item function that takes a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    EnqueuedLocalSize,
    GroupCount,
    GlobalOffset,
}

/// A function of one `float` that GPUs have an instruction for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Estimate {
    Exp2,
    Log2,
    Sin,
    Cos,
    Sqrt,
    Rsqrt,
    Recip,
}

/// How [`Primitive::Reduce`] combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
}

impl Reduction {
    pub const ALL: [Self; 3] = [Self::Add, Self::Min, Self::Max];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// A query, with its dimension.
    Range(Query, usize),
    WorkDim,
    PrintfBuffer,
    EnqueueState,
    /// The address of the [`Hooks`](cruller_core::check::Hooks) of checked code.
    CheckHooks,
    SubGroupSize,
    SubGroupId,
    /// A work-item's place in its sub-group.
    SubGroupLane,
    Barrier,
    Shuffle,
    Ballot,
    /// Over the lanes that are on. Gen takes 32-bit numbers, and the CPU integers of 32 and 64 bits.
    Reduce,
    SubGroupBarrier,
    /// The block functions of `cl_intel_subgroups`, for any type.
    BlockRead,
    BlockWrite,
    /// Gives back its Boolean argument, at a place that all lanes of a loop pass in each round.
    Rejoin,
    AddressSpace,
    /// As rough as the device likes.
    Native(Estimate),
    /// Within the bounds of the function itself.
    Accurate(Estimate),
    /// A division of `float`s that may be off by 2.5 ulp.
    RoughDivide,
    /// Ticks of a clock that the whole device shares.
    DeviceClock,
    /// Ticks of a clock that at least the work-group shares.
    GroupClock,
    FilterTexture,
    /// The texture that an image's pixels are fetched through; 0 to read them from memory.
    Texels,
    FetchFloats,
    FetchIntegers,
    Image(ImageProperty),
    ImageSample,
    ImageLoad,
    ImageStore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It may be moved, merged and run where it is not needed.
    Pure,
    /// As `Pure`, but it must stay behind the branches that lead to it.
    Guarded,
    /// It reads or writes an image.
    Pixels,
    /// Each call gives a new value, and keeps its place among the accesses to memory.
    Volatile,
    /// It matters which work-items run it together.
    Convergent,
}

/// The work-items that get the same result from the same arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uniformity {
    Group,
    SubGroup,
    Item,
}

pub const PREFIX: &str = "__cruller_";

type Row = (&'static str, Primitive, Effect, Uniformity);
const TABLE: &[Row] = {
    use {Effect::*, Estimate::*, Primitive::*, Query::*, Uniformity::*};
    &[
        ("global_id", Range(GlobalId, 0), Pure, Item),
        ("local_id", Range(LocalId, 0), Pure, Item),
        ("group_id", Range(GroupId, 0), Pure, Group),
        ("global_size", Range(GlobalSize, 0), Pure, Group),
        ("local_size", Range(LocalSize, 0), Pure, Group),
        ("enqueued_local_size", Range(EnqueuedLocalSize, 0), Pure, Group),
        ("group_count", Range(GroupCount, 0), Pure, Group),
        ("global_offset", Range(GlobalOffset, 0), Pure, Group),
        ("work_dim", WorkDim, Pure, Group),
        ("printf_buffer", PrintfBuffer, Pure, Group),
        ("enqueue_state", EnqueueState, Pure, Group),
        ("check_hooks", CheckHooks, Pure, Group),
        ("sub_group_size", SubGroupSize, Pure, Group),
        ("sub_group_id", SubGroupId, Pure, SubGroup),
        ("sub_group_lane", SubGroupLane, Pure, Item),
        ("barrier", Barrier, Convergent, Group),
        ("sub_group_shuffle", Shuffle, Convergent, Item),
        ("sub_group_ballot", Ballot, Convergent, SubGroup),
        ("sub_group_reduce", Reduce, Convergent, SubGroup),
        ("sub_group_barrier", SubGroupBarrier, Convergent, Group),
        ("block_read", BlockRead, Convergent, Item),
        ("block_write", BlockWrite, Convergent, Item),
        ("rejoin", Rejoin, Convergent, Group),
        ("address_space", AddressSpace, Pure, Group),
        ("native_exp2", Native(Exp2), Pure, Group),
        ("native_log2", Native(Log2), Pure, Group),
        ("native_sin", Native(Sin), Pure, Group),
        ("native_cos", Native(Cos), Pure, Group),
        ("native_sqrt", Native(Sqrt), Pure, Group),
        ("native_rsqrt", Native(Rsqrt), Pure, Group),
        ("native_recip", Native(Recip), Pure, Group),
        ("accurate_exp2", Accurate(Exp2), Pure, Group),
        ("accurate_sqrt", Accurate(Sqrt), Pure, Group),
        ("accurate_rsqrt", Accurate(Rsqrt), Pure, Group),
        ("rough_divide", RoughDivide, Pure, Group),
        ("device_clock", DeviceClock, Volatile, Item),
        ("group_clock", GroupClock, Volatile, Item),
        ("filter_texture", FilterTexture, Guarded, Group),
        ("descriptor_texels", Texels, Guarded, Group),
        ("fetch_floats", FetchFloats, Guarded, Group),
        ("fetch_integers", FetchIntegers, Guarded, Group),
        // `builtins/opencl/image_gen.cl` declares the rest.
        ("image_width", Image(ImageProperty::Width), Guarded, Group),
        ("image_height", Image(ImageProperty::Height), Guarded, Group),
        ("image_depth", Image(ImageProperty::Depth), Guarded, Group),
        ("image_layers", Image(ImageProperty::Layers), Guarded, Group),
        ("image_channel_order", Image(ImageProperty::ChannelOrder), Guarded, Group),
        ("image_channel_type", Image(ImageProperty::ChannelType), Guarded, Group),
        ("image_sample", ImageSample, Guarded, Group),
        ("image_load", ImageLoad, Pixels, Item),
        ("image_store", ImageStore, Pixels, Item),
    ]
};

/// No device has larger work-groups than this.
const GROUP_SIZE_BOUND: i64 = 1 << 16;

impl Primitive {
    /// What follows a dot tells the declarations for different types apart.
    pub fn named(name: &str) -> Option<Primitive> {
        let stem = name.split('.').next()?;
        TABLE.iter().find(|row| row.0 == stem).map(|row| row.1)
    }

    pub fn called_by(instruction: Value) -> Option<Primitive> {
        let name = instruction.callee().filter(|callee| !callee.is_intrinsic())?.name();
        Some(match Primitive::named(name.strip_prefix(PREFIX)?)? {
            Primitive::Range(query, _) => Primitive::Range(query, instruction.operand(0).as_uint()?.min(2) as usize),
            other => other,
        })
    }

    fn row(self) -> &'static Row {
        let listed = if let Primitive::Range(query, _) = self { Primitive::Range(query, 0) } else { self };
        TABLE.iter().find(|row| row.1 == listed).expect("each primitive has a row")
    }

    pub fn uniformity(self) -> Uniformity {
        self.row().3
    }

    /// Whether the result is fixed for a work-item and its arguments.
    pub fn is_query(self) -> bool {
        self.row().2 == Effect::Pure
    }

    pub fn is_across_sub_group(self) -> bool {
        use Primitive::*;
        matches!(self, Shuffle | Ballot | Reduce | SubGroupBarrier | BlockRead | BlockWrite)
    }

    /// Calls it, and tells the optimiser what it does.
    pub fn call(self, builder: &Builder, arguments: &[Value], result: Type) -> Value {
        let &(name, _, effect, _) = self.row();
        let types = Vec::from_iter(arguments.iter().map(|argument| argument.ty()));
        let (ty, mut symbol) = (result.function(&types), format!("{PREFIX}{name}"));
        if let Primitive::Shuffle | Primitive::Reduce | Primitive::BlockRead | Primitive::BlockWrite = self {
            let is_free = |symbol: &String| builder.module.function(symbol).is_none_or(|known| known.ty() == ty);
            symbol = (0..).map(|number| format!("{symbol}.{number}")).find(is_free).unwrap_or_default();
        }
        let function = builder.module.declare(&symbol, ty);
        let attributes: &[&str] = match effect {
            Effect::Pure => &["memory", "nosync", "speculatable"],
            Effect::Guarded => &["memory", "nosync"],
            Effect::Pixels | Effect::Volatile => &[],
            // Merging two barriers, or copying one, would let work-items wait at different places.
            Effect::Convergent => &["convergent", "nomerge"],
        };
        ["nounwind", "willreturn"].iter().chain(attributes).for_each(|name| function.add_attribute(name, 0));
        if effect == Effect::Convergent {
            builder.block().function().add_attribute("convergent", 0);
        }
        builder.call(function, arguments)
    }
}

impl Query {
    /// Calls its primitive.
    pub fn ask(self, builder: &Builder, dimension: usize) -> Value {
        let context = builder.context;
        let call = Primitive::Range(self, dimension).call(builder, &[context.i32(dimension as i64)], context.int(64));
        let least = match self {
            Query::LocalId => 0,
            Query::LocalSize | Query::EnqueuedLocalSize => 1,
            _ => return call,
        };
        call.callee().inspect(|function| function.set_result_range(least, least + GROUP_SIZE_BOUND));
        call
    }
}

/// Whether an instruction only computes a value from its operands. A division may still trap.
pub fn is_pure(instruction: Value) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMCall) => match instruction.callee() {
            Some(callee) if callee.is_intrinsic() => !instruction.ty().is_void(),
            _ => Primitive::called_by(instruction).is_some_and(Primitive::is_query),
        },
        Some(
            LLVMFNeg | LLVMICmp | LLVMFCmp | LLVMSelect | LLVMGetElementPtr | LLVMFreeze | LLVMExtractElement
            | LLVMInsertElement | LLVMShuffleVector | LLVMExtractValue | LLVMInsertValue,
        ) => true,
        _ => instruction.is_binary() || instruction.is_cast(),
    }
}
