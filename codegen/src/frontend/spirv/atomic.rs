//! Atomics, fences and barriers.

use spirv::{MemorySemantics, Op, Scope};

use super::call::Argument;
use super::{Operation, Pointer, Reader};
use crate::ir::Value;
use crate::{Error, Result};

/// How far `WorkgroupMemory` and `CrossWorkgroupMemory` lie above `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
pub const FENCE_SHIFT: i64 = 8;

/// Bits of memory semantics, with the `cl_mem_fence_flags` bit for each.
const FENCES: [(MemorySemantics, i64); 3] = [
    (MemorySemantics::WORKGROUP_MEMORY, 1),
    (MemorySemantics::CROSS_WORKGROUP_MEMORY, 2),
    (MemorySemantics::IMAGE_MEMORY, 4),
];

/// Bits of memory semantics from weak to strong, with clang's `memory_order` for each. Relaxed is 0.
const ORDERS: [(MemorySemantics, i64); 4] = [
    (MemorySemantics::ACQUIRE, 2),
    (MemorySemantics::RELEASE, 3),
    (MemorySemantics::ACQUIRE_RELEASE, 4),
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, 5),
];

/// Scopes with clang's `memory_scope` for each. That of one work-item is 0.
const SCOPES: [(Scope, i64); 4] =
    [(Scope::Workgroup, 1), (Scope::Device, 2), (Scope::CrossDevice, 3), (Scope::Subgroup, 4)];

/// The operation in `atomic_*_explicit`, and whether it takes integers as signed.
fn read_modify_write(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::AtomicExchange => ("exchange", false),
        Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT => ("fetch_add", false),
        Op::AtomicISub | Op::AtomicIDecrement => ("fetch_sub", false),
        Op::AtomicSMin => ("fetch_min", true),
        Op::AtomicUMin | Op::AtomicFMinEXT => ("fetch_min", false),
        Op::AtomicSMax => ("fetch_max", true),
        Op::AtomicUMax | Op::AtomicFMaxEXT => ("fetch_max", false),
        Op::AtomicAnd => ("fetch_and", false),
        Op::AtomicOr => ("fetch_or", false),
        Op::AtomicXor => ("fetch_xor", false),
        _ => return None,
    })
}

impl Reader<'_> {
    fn has_bit(&self, semantics: Value, bit: MemorySemantics) -> Value {
        self.is_nonzero(self.and(semantics, self.context.i32(bit.bits().into())))
    }

    fn fence_flags(&self, semantics: Value) -> Argument {
        let int = |number| self.context.i32(number);
        let add = |flags, &(bit, flag)| self.or(flags, self.select(self.has_bit(semantics, bit), int(flag), int(0)));
        Argument::Unsigned(FENCES.iter().fold(int(0), add))
    }

    fn order_of(&self, semantics: Value) -> Argument {
        let pick = |weaker, &(bit, order)| self.select(self.has_bit(semantics, bit), self.context.i32(order), weaker);
        Argument::Named(ORDERS.iter().fold(self.context.i32(0), pick), "memory_order")
    }

    fn order(&self) -> Result<Argument> {
        Ok(self.order_of(self.integer(32)?))
    }

    fn memory_scope(&self) -> Result<Argument> {
        let (given, int) = (self.integer(32)?, |number| self.context.i32(number));
        let pick = |other, &(scope, own)| self.select(self.equal(given, int(scope as i64)), int(own), other);
        Ok(Argument::Named(SCOPES.iter().fold(int(0), pick), "memory_scope"))
    }

    /// An execution scope, as the start of its built-ins' names.
    pub(super) fn execution_scope(&self) -> Result<&'static str> {
        match u32::try_from(self.known_integer()?).ok().and_then(Scope::from_u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err(Error::new("the execution scope is neither Workgroup nor Subgroup")),
        }
    }

    pub(super) fn synchronisation_statement(&self, op: Op) -> Result<Option<Value>> {
        Ok(Some(match op {
            Op::ControlBarrier => {
                let (group, scope, semantics) = (self.execution_scope()?, self.memory_scope()?, self.integer(32)?);
                self.procedure(&format!("{group}_barrier"), &[self.fence_flags(semantics), scope])?
            }
            Op::MemoryBarrier => {
                let (scope, semantics) = (self.memory_scope()?, self.integer(32)?);
                self.procedure(
                    "atomic_work_item_fence",
                    &[self.fence_flags(semantics), self.order_of(semantics), scope],
                )?
            }
            Op::AtomicStore => {
                let (object, scope, order) = (self.pointer()?, self.memory_scope()?, self.order()?);
                let value = Argument::Unsigned(self.value_of(object.pointee)?);
                self.procedure("atomic_store_explicit", &[Argument::Pointer(object, false), value, order, scope])?
            }
            Op::AtomicFlagClear => {
                let (flag, scope, order) = (self.pointer()?, self.memory_scope()?, self.order()?);
                self.procedure("atomic_flag_clear_explicit", &[Argument::Pointer(flag, true), order, scope])?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn atomic_value(&self, Operation { op, result, .. }: Operation) -> Result<Option<Value>> {
        // Producers differ on whether the pointer has the value's type.
        let object = || self.pointer().map(|pointer| Pointer { pointee: result, ..pointer });
        if let Some((operation, is_signed)) = read_modify_write(op) {
            let (object, scope, order) = (object()?, self.memory_scope()?, self.order()?);
            let is_step = matches!(op, Op::AtomicIIncrement | Op::AtomicIDecrement) && result.is_int();
            let value = Argument::number(if is_step { result.const_int(1) } else { self.value_of(result)? }, is_signed);
            let arguments = [Argument::Pointer(object, is_signed), value, order, scope];
            return self.builtin(&format!("atomic_{operation}_explicit"), &arguments, result).map(Some);
        }
        Ok(Some(match op {
            Op::AtomicLoad => {
                let (object, scope, order) = (object()?, self.memory_scope()?, self.order()?);
                self.builtin("atomic_load_explicit", &[Argument::Pointer(object, false), order, scope], result)?
            }
            Op::AtomicFlagTestAndSet => {
                let (flag, scope, order) = (self.pointer()?, self.memory_scope()?, self.order()?);
                let arguments = [Argument::Pointer(flag, true), order, scope];
                self.builtin("atomic_flag_test_and_set_explicit", &arguments, self.context.int(1))?
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => self.compare_and_exchange(object()?)?,
            _ => return Ok(None),
        }))
    }

    fn compare_and_exchange(&self, object: Pointer) -> Result<Value> {
        let (scope, if_equal, if_unequal) = (self.memory_scope()?, self.order()?, self.order()?);
        let (new, comparator) = (self.value_of(object.pointee)?, self.value_of(object.pointee)?);
        let expected = Pointer { value: self.temporary(object.pointee)?, ..object };
        let alignment = expected.value.alignment();
        self.store(comparator, expected.value, alignment);
        let [object_argument, slot] = [object, expected].map(|pointer| Argument::Pointer(pointer, false));
        let arguments = [object_argument, slot, Argument::Unsigned(new), if_equal, if_unequal, scope];
        self.builtin("atomic_compare_exchange_strong_explicit", &arguments, self.context.int(1))?;
        Ok(self.load(object.pointee, expected.value, alignment))
    }
}
