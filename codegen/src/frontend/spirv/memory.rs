//! Variables, loads, stores and addresses.

use spirv::{MemoryAccess, Op};

use super::preamble::check_alignment;
use super::types::data_type;
use super::{Operation, Reader, ensure};
use crate::Result;
use crate::ir::{IntPredicate, Opcode, Type, Value};

/// The memory operands of an instruction.
#[derive(Clone, Copy)]
struct Access {
    is_volatile: bool,
    alignment: Option<u32>,
}

impl Reader<'_> {
    fn access(&self) -> Result<Access> {
        let mask = MemoryAccess::from_bits_retain(self.operands.optional().unwrap_or(0));
        let alignment = mask.contains(MemoryAccess::ALIGNED).then(|| self.operands.word()).transpose()?;
        // These have an operand each, and say nothing that we need.
        let hints = MemoryAccess::MAKE_POINTER_AVAILABLE
            | MemoryAccess::MAKE_POINTER_VISIBLE
            | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
            | MemoryAccess::NO_ALIAS_INTEL_MASK;
        (mask & hints).iter().try_for_each(|_| self.operands.word().map(drop))?;
        Ok(Access {
            is_volatile: mask.contains(MemoryAccess::VOLATILE),
            alignment: alignment.filter(|&bytes| bytes != 0).map(check_alignment).transpose()?,
        })
    }

    /// Makes a load or a store of `ty` as the memory operands ask.
    fn with_access(&self, ty: Type, make: impl Fn(u32) -> Value) -> Result<Value> {
        let access = self.access()?;
        let instruction = make(access.alignment.unwrap_or(self.module.alignment_of(ty)));
        instruction.set_volatile(access.is_volatile);
        Ok(instruction)
    }

    pub(super) fn memory_statement(&self, op: Op) -> Result<Option<Value>> {
        Ok(Some(match op {
            Op::Store => {
                let (address, value) = (self.pointer()?.value, self.value()?);
                self.with_access(value.ty(), |alignment| self.store(value, address, alignment))?
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(op)?,
            // Hints that the optimiser does not need.
            Op::LifetimeStart
            | Op::LifetimeStop
            | Op::LoopMerge
            | Op::SelectionMerge
            | Op::LoopControlINTEL
            | Op::AssumeTrueKHR => self.context.bool(false),
            _ => return Ok(None),
        }))
    }

    fn copy_memory(&self, op: Op) -> Result<Value> {
        let (target, source) = (self.pointer()?, self.pointer()?);
        let size = match op {
            Op::CopyMemorySized => self.integer(64)?,
            _ => self.context.i64(self.module.size_of(data_type(target.pointee)?) as i64),
        };
        let writing = self.access()?;
        let reading = if self.operands.is_empty() { writing } else { self.access()? };
        let is_volatile = self.context.bool(writing.is_volatile || reading.is_volatile);
        let overloads = [target.value.ty(), source.value.ty(), size.ty()];
        let copy = self.intrinsic("llvm.memcpy", &overloads, &[target.value, source.value, size, is_volatile]);
        copy.set_argument_alignment(0, writing.alignment.unwrap_or(1));
        copy.set_argument_alignment(1, reading.alignment.unwrap_or(1));
        Ok(copy)
    }

    pub(super) fn memory_value(&self, operation: Operation) -> Result<Option<Value>> {
        let result = operation.result;
        Ok(Some(match operation.op {
            Op::Variable => self.local_variable(operation)?,
            Op::Load => {
                let address = self.pointer()?.value;
                self.with_access(result, |alignment| self.load(result, address, alignment))?
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                self.access_chain(operation.op)?
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let left = self.pointer()?.value;
                let predicate =
                    if operation.op == Op::PtrEqual { IntPredicate::LLVMIntEQ } else { IntPredicate::LLVMIntNE };
                self.icmp(predicate, left, self.value_of(left.ty())?)
            }
            Op::PtrDiff => {
                let (left, right) = (self.pointer()?, self.pointer()?);
                let [from, to] = [right, left].map(|pointer| self.reinterpret(pointer.value, self.context.int(64)));
                let step = self.module.size_of(data_type(left.pointee)?).max(1);
                let elements = self.binary(Opcode::LLVMSDiv, self.sub(to, from), self.context.i64(step as i64));
                ensure(result.is_int(), "the result is no integer")?;
                self.resize(elements, result, true)
            }
            Op::SizeOf => self.context.i32(self.module.size_of(data_type(self.pointer()?.pointee)?) as i64),
            _ => return Ok(None),
        }))
    }

    fn local_variable(&self, operation: Operation) -> Result<Value> {
        let ty = self.pointee(operation.info)?.data()?;
        let _storage_class = self.operands.word()?;
        let variable = self.temporary(ty)?;
        self.preamble.names.get(&operation.id).into_iter().for_each(|name| variable.set_name(name));
        variable.set_alignment(self.alignment(operation.id)?.unwrap_or(1).max(variable.alignment()));
        if !self.operands.is_empty() {
            self.store(self.value_of(ty)?, variable, variable.alignment());
        }
        Ok(variable)
    }

    fn access_chain(&self, op: Op) -> Result<Value> {
        let base = self.pointer()?;
        let source = if base.pointee.is_void() { self.context.int(8) } else { data_type(base.pointee)? };
        let index = || self.value_that("a scalar integer", Type::is_int);
        let has_element = matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        let (mut indices, mut ty) = (vec![if has_element { index()? } else { self.context.i32(0) }], source);
        while !self.operands.is_empty() {
            if ty.is_struct() {
                let member = self.known_integer()?;
                ensure(member < ty.member_count(), "the structure has no such member")?;
                indices.push(self.context.i32(member as i64));
                ty = ty.member(member);
            } else {
                ensure(ty.is_array() || ty.is_vector(), "there are more indices than the type has levels")?;
                indices.push(index()?);
                ty = ty.member(0);
            }
        }
        let address = self.gep(source, base.value, &indices);
        if matches!(op, Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain) && address != base.value {
            address.set_in_bounds();
        }
        Ok(address)
    }
}
