//! Work-group and sub-group instructions.

use spirv::{GroupOperation, Op, Scope};

use super::call::{Argument, lane_suffix};
use super::composite::lanes;
use super::types::Shape;
use super::{Operation, Pointer, Reader, ensure};
use crate::ir::{Type, Value, space};
use crate::{Error, Result};

/// The operation of a reduction or a scan, whether it takes integers as signed, and whether all work-items take part.
fn collective(op: Op) -> Option<(&'static str, bool, bool)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", true, true),
        Op::GroupSMin | Op::GroupFMin => ("min", true, true),
        Op::GroupSMax | Op::GroupFMax => ("max", true, true),
        Op::GroupUMin => ("min", false, true),
        Op::GroupUMax => ("max", false, true),
        Op::GroupIMulKHR | Op::GroupFMulKHR => ("mul", true, true),
        Op::GroupBitwiseAndKHR => ("and", true, true),
        Op::GroupBitwiseOrKHR => ("or", true, true),
        Op::GroupBitwiseXorKHR => ("xor", true, true),
        Op::GroupLogicalAndKHR => ("logical_and", true, true),
        Op::GroupLogicalOrKHR => ("logical_or", true, true),
        Op::GroupLogicalXorKHR => ("logical_xor", true, true),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", true, false),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", true, false),
        Op::GroupNonUniformSMin | Op::GroupNonUniformFMin => ("min", true, false),
        Op::GroupNonUniformSMax | Op::GroupNonUniformFMax => ("max", true, false),
        Op::GroupNonUniformUMin => ("min", false, false),
        Op::GroupNonUniformUMax => ("max", false, false),
        Op::GroupNonUniformBitwiseAnd => ("and", true, false),
        Op::GroupNonUniformBitwiseOr => ("or", true, false),
        Op::GroupNonUniformBitwiseXor => ("xor", true, false),
        Op::GroupNonUniformLogicalAnd => ("logical_and", true, false),
        Op::GroupNonUniformLogicalOr => ("logical_or", true, false),
        Op::GroupNonUniformLogicalXor => ("logical_xor", true, false),
        _ => return None,
    })
}

/// The instructions that have a scope, and whose other operands are the arguments of `sub_group_NAME`.
fn sub_group_function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

/// The name of Intel's block read or write of `ty`.
fn block_function(direction: &str, ty: Type) -> String {
    let element = match ty.scalar_bits() {
        8 => "_uc",
        16 => "_us",
        64 => "_ul",
        _ => "",
    };
    format!("intel_sub_group_block_{direction}{element}{}", lane_suffix(ty))
}

impl Reader<'_> {
    /// The next operand, with booleans as `int`s.
    fn group_operand(&self, is_signed: bool) -> Result<Argument> {
        let value = self.value()?;
        Ok(match value.ty().scalar().is_bool() {
            true => Argument::Signed(self.resize(value, value.ty().with_scalar(self.context.int(32)), false)),
            false => Argument::number(value, is_signed),
        })
    }

    /// Calls a built-in that gives `int`s where SPIR-V has booleans.
    fn group_call(&self, name: &str, arguments: &[Argument], result: Type) -> Result<Value> {
        if !result.scalar().is_bool() {
            return self.builtin(name, arguments, result);
        }
        Ok(self.is_nonzero(self.builtin(name, arguments, result.with_scalar(self.context.int(32)))?))
    }

    /// A value, if there are operands, and then any number of `uint`s.
    fn value_and_lanes(&self) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        while !self.operands.is_empty() {
            arguments.push(if arguments.is_empty() { self.group_operand(false)? } else { self.uint()? });
        }
        Ok(arguments)
    }

    fn sub_group_scope(&self) -> Result<()> {
        ensure(self.execution_scope()? == "sub_group", "the execution scope is not Subgroup")
    }

    pub(super) fn group_value(&self, Operation { op, result, .. }: Operation) -> Result<Option<Value>> {
        if let Some((operation, is_signed, is_uniform)) = collective(op) {
            return self.reduce_or_scan(operation, is_signed, is_uniform, result).map(Some);
        }
        if let Some(name) = sub_group_function(op) {
            self.sub_group_scope()?;
            let arguments = self.value_and_lanes()?;
            let name = if name == "rotate" && arguments.len() == 3 { "clustered_rotate" } else { name };
            return self.group_call(&format!("sub_group_{name}"), &arguments, result).map(Some);
        }
        let data = || self.group_operand(false);
        let (name, arguments) = match op {
            Op::GroupAll => (format!("{}_all", self.execution_scope()?), vec![data()?]),
            Op::GroupAny => (format!("{}_any", self.execution_scope()?), vec![data()?]),
            Op::ReadClockKHR => {
                let scope = match self.known_integer()? as u32 {
                    scope if scope == Scope::Device as u32 => "device",
                    _ => "work_group",
                };
                (format!("clock_read_{}{scope}", if result.is_vector() { "hilo_" } else { "" }), Vec::new())
            }
            Op::GroupBroadcast => return self.broadcast(result).map(Some),
            Op::GroupNonUniformBallotBitCount => {
                self.sub_group_scope()?;
                let extent = match self.operands.choice(GroupOperation::from_u32)? {
                    GroupOperation::InclusiveScan => "inclusive_scan",
                    GroupOperation::ExclusiveScan => "exclusive_scan",
                    _ => "bit_count",
                };
                (format!("sub_group_ballot_{extent}"), vec![data()?])
            }
            Op::GroupAsyncCopy => return self.async_copy().map(Some),
            Op::SubgroupShuffleINTEL => ("intel_sub_group_shuffle".into(), self.value_and_lanes()?),
            Op::SubgroupShuffleXorINTEL => ("intel_sub_group_shuffle_xor".into(), self.value_and_lanes()?),
            Op::SubgroupShuffleDownINTEL => {
                ("intel_sub_group_shuffle_down".into(), vec![data()?, data()?, self.uint()?])
            }
            Op::SubgroupShuffleUpINTEL => ("intel_sub_group_shuffle_up".into(), vec![data()?, data()?, self.uint()?]),
            Op::SubgroupBlockReadINTEL => (block_function("read", result), vec![self.block_pointer(result)?]),
            Op::SubgroupImageBlockReadINTEL => (block_function("read", result), self.block_in_image()?.into()),
            _ => return Ok(None),
        };
        self.group_call(&name, &arguments, result).map(Some)
    }

    pub(super) fn group_statement(&self, op: Op) -> Result<Option<Value>> {
        Ok(Some(match op {
            Op::GroupWaitEvents => {
                self.execution_scope()?;
                let count = Argument::Signed(self.integer(32)?);
                let events = Argument::PointerToNamed(self.address_in(space::GENERIC)?, "ocl_event");
                self.procedure("wait_group_events", &[count, events])?
            }
            Op::SubgroupBlockWriteINTEL => {
                let (pointer, data) = (self.pointer()?, self.integers()?);
                let pointer = Argument::Pointer(Pointer { pointee: data.ty().scalar(), ..pointer }, false);
                self.procedure(&block_function("write", data.ty()), &[pointer, Argument::Unsigned(data)])?
            }
            Op::SubgroupImageBlockWriteINTEL => {
                let ([image, corner], data) = (self.block_in_image()?, self.integers()?);
                self.procedure(&block_function("write", data.ty()), &[image, corner, Argument::Unsigned(data)])?
            }
            _ => return Ok(None),
        }))
    }

    fn block_pointer(&self, data: Type) -> Result<Argument> {
        Ok(Argument::Pointer(Pointer { pointee: data.scalar(), ..self.pointer()? }, false))
    }

    fn block_in_image(&self) -> Result<[Argument; 2]> {
        let (value, image) = self.image()?;
        Ok([Argument::Image(value, image), Argument::Signed(self.value_of(self.context.int(32).vector(2))?)])
    }

    fn reduce_or_scan(&self, operation: &str, is_signed: bool, is_uniform: bool, result: Type) -> Result<Value> {
        let (scope, kind) = (self.execution_scope()?, self.operands.choice(GroupOperation::from_u32)?);
        let mut arguments = vec![self.group_operand(is_signed)?];
        let uniformity = if is_uniform { "" } else { "non_uniform_" };
        let extent = match kind {
            GroupOperation::Reduce => format!("{uniformity}reduce"),
            GroupOperation::InclusiveScan => format!("{uniformity}scan_inclusive"),
            GroupOperation::ExclusiveScan => format!("{uniformity}scan_exclusive"),
            GroupOperation::ClusteredReduce => {
                arguments.push(self.uint()?);
                "clustered_reduce".into()
            }
            _ => return Err(Error::new("partitioned operations are not supported")),
        };
        self.group_call(&format!("{scope}_{extent}_{operation}"), &arguments, result)
    }

    fn broadcast(&self, result: Type) -> Result<Value> {
        let scope = self.execution_scope()?;
        let mut arguments = vec![self.group_operand(false)?];
        let id_type = self.context.int(if scope == "sub_group" { 32 } else { 64 });
        let ids = lanes(self, self.integers()?).into_iter();
        arguments.extend(ids.map(|id| Argument::Unsigned(self.resize(id, id_type, false))));
        self.group_call(&format!("{scope}_broadcast"), &arguments, result)
    }

    fn async_copy(&self) -> Result<Value> {
        ensure(self.execution_scope()? == "work_group", "the execution scope is not Workgroup")?;
        let [to, from] = [self.pointer()?, self.pointer()?].map(|pointer| Argument::Pointer(pointer, false));
        let (count, stride, event) = (self.size()?, self.size()?, self.opaque(Shape::Event)?);
        let arguments = [to, from, count, stride, Argument::Named(event, "ocl_event")];
        self.builtin("async_work_group_strided_copy", &arguments, event.ty())
    }
}
