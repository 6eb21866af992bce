//! The functions that the built-in library leaves for a back end to implement.

use crate::ir::{self, Opcode, Value};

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

/// A call of a `__cruller_` function that all targets know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// A query, with its dimension.
    Range(Query, usize),
    WorkDim,
    PrintfBuffer,
    EnqueueState,
    SubGroupSize,
    Barrier,
    Shuffle,
    Ballot,
    SubGroupBarrier,
    /// Gives back its Boolean argument, at a place that all lanes of a loop pass in each round.
    Rejoin,
    AddressSpace,
    NativeRsqrt,
    NativeRecip,
}

/// No device has larger work-groups than this.
const GROUP_SIZE_BOUND: i64 = 1 << 16;

impl Primitive {
    pub fn called_by(instruction: Value) -> Option<Primitive> {
        let name = instruction.callee().filter(|callee| !callee.is_intrinsic())?.name();
        let range = |query| Some(Primitive::Range(query, instruction.operand(0).as_uint()?.min(2) as usize));
        Some(match name.strip_prefix("__cruller_")? {
            "global_id" => range(Query::GlobalId)?,
            "local_id" => range(Query::LocalId)?,
            "group_id" => range(Query::GroupId)?,
            "global_size" => range(Query::GlobalSize)?,
            "local_size" => range(Query::LocalSize)?,
            "enqueued_local_size" => range(Query::EnqueuedLocalSize)?,
            "group_count" => range(Query::GroupCount)?,
            "global_offset" => range(Query::GlobalOffset)?,
            "work_dim" => Primitive::WorkDim,
            "printf_buffer" => Primitive::PrintfBuffer,
            "enqueue_state" => Primitive::EnqueueState,
            "sub_group_size" => Primitive::SubGroupSize,
            "barrier" => Primitive::Barrier,
            "sub_group_shuffle" => Primitive::Shuffle,
            "sub_group_ballot" => Primitive::Ballot,
            "sub_group_barrier" => Primitive::SubGroupBarrier,
            "rejoin" => Primitive::Rejoin,
            "address_space" => Primitive::AddressSpace,
            "native_rsqrt" => Primitive::NativeRsqrt,
            "native_recip" => Primitive::NativeRecip,
            _ => return None,
        })
    }

    /// Whether the result is fixed for a work-item and its arguments.
    pub fn is_query(self) -> bool {
        !self.is_across_sub_group() && !matches!(self, Primitive::Barrier | Primitive::Rejoin)
    }

    pub fn is_across_sub_group(self) -> bool {
        matches!(self, Primitive::Shuffle | Primitive::Ballot | Primitive::SubGroupBarrier)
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

/// Tells the optimiser that queries can be moved and merged, and that local ids and sizes are small.
pub(super) fn describe(module: ir::Module) {
    for function in module.functions().filter(|function| function.is_declaration()) {
        let calls = function.calls();
        let Some(primitive) = calls.first().and_then(|&call| Primitive::called_by(call)) else { continue };
        function.add_attribute("nounwind", 0);
        if !primitive.is_query() {
            function.add_attribute("convergent", 0);
            // Merging two barriers, or copying one, would let work-items wait at different places.
            function.add_attribute("nomerge", 0);
            continue;
        }
        function.remove_attribute("convergent");
        calls.iter().for_each(|call| call.remove_call_attribute("convergent"));
        ["memory", "willreturn", "nosync", "speculatable"].into_iter().for_each(|name| function.add_attribute(name, 0));
        match primitive {
            Primitive::Range(Query::LocalId, _) => function.set_result_range(0, GROUP_SIZE_BOUND),
            Primitive::Range(Query::LocalSize | Query::EnqueuedLocalSize, _) => {
                function.set_result_range(1, GROUP_SIZE_BOUND + 1)
            }
            _ => {}
        }
    }
}
