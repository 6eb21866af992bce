//! Atomics and fences: those of OpenCL C 1.x, which are relaxed, and those of C11.
//!
//! Every scope is treated as the widest, and every order but the relaxed one as the strongest.

use super::emitter::{Call, Emitter, Operand};
use super::signature::Element;
use crate::ir::{AtomicOp, AtomicOp::*, Ordering, Value};

const RELAXED: Ordering = Ordering::LLVMAtomicOrderingMonotonic;
const ACQUIRE_RELEASE: Ordering = Ordering::LLVMAtomicOrderingAcquireRelease;
const SEQUENTIAL: Ordering = Ordering::LLVMAtomicOrderingSequentiallyConsistent;

const MEMORY_ORDER_RELAXED: i64 = 0;
const MEMORY_ORDER_SEQ_CST: i64 = 5;

fn operation(name: &str, element: Element) -> Option<AtomicOp> {
    Some(match (name, element) {
        ("add", Element::Float(_)) => LLVMAtomicRMWBinOpFAdd,
        ("sub", Element::Float(_)) => LLVMAtomicRMWBinOpFSub,
        ("min", Element::Float(_)) => LLVMAtomicRMWBinOpFMin,
        ("max", Element::Float(_)) => LLVMAtomicRMWBinOpFMax,
        (_, Element::Float(_)) => return None,
        ("add", _) => LLVMAtomicRMWBinOpAdd,
        ("sub", _) => LLVMAtomicRMWBinOpSub,
        ("and", _) => LLVMAtomicRMWBinOpAnd,
        ("or", _) => LLVMAtomicRMWBinOpOr,
        ("xor", _) => LLVMAtomicRMWBinOpXor,
        ("min", Element::Signed(_)) => LLVMAtomicRMWBinOpMin,
        ("max", Element::Signed(_)) => LLVMAtomicRMWBinOpMax,
        ("min", _) => LLVMAtomicRMWBinOpUMin,
        ("max", _) => LLVMAtomicRMWBinOpUMax,
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn atomic_function(&self, call: Call) -> Option<Value> {
        let fence = |ordering| {
            self.fence(ordering);
            self.nothing()
        };
        match (call.name, call.arguments) {
            ("mem_fence" | "read_mem_fence" | "write_mem_fence", [_]) => Some(fence(ACQUIRE_RELEASE)),
            ("atomic_work_item_fence", [_, order, _]) => {
                let is_sequential = self.equal(order.value, order.ty().const_int(MEMORY_ORDER_SEQ_CST));
                Some(self.either(is_sequential, || fence(SEQUENTIAL), || fence(ACQUIRE_RELEASE)))
            }
            (name, [object, rest @ ..]) if object.ty().is_pointer() && object.element.bits() > 0 => {
                let name = name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_"))?;
                let rest: Vec<Value> = rest.iter().map(|argument| argument.value).collect();
                self.old_atomic(name, *object, &rest).or_else(|| self.c11_atomic(name, *object, &rest))
            }
            _ => None,
        }
    }

    fn old_atomic(&self, name: &str, object: Operand, rest: &[Value]) -> Option<Value> {
        let one = || self.type_of(object.element).const_int(1);
        Some(match (name, rest) {
            ("inc", []) if object.element.is_integer() => {
                self.atomic(LLVMAtomicRMWBinOpAdd, object.value, one(), RELAXED)
            }
            ("dec", []) if object.element.is_integer() => {
                self.atomic(LLVMAtomicRMWBinOpSub, object.value, one(), RELAXED)
            }
            ("xchg", &[value]) => self.exchange(object, value, RELAXED),
            ("cmpxchg", &[expected, new]) => {
                let outcome = self.compare_exchange(object.value, self.bits(expected), self.bits(new), [RELAXED; 2]);
                self.bitcast(self.extract(outcome, 0), new.ty())
            }
            (_, &[value]) => self.atomic(operation(name, object.element)?, object.value, value, RELAXED),
            _ => return None,
        })
    }

    fn c11_atomic(&self, name: &str, object: Operand, rest: &[Value]) -> Option<Value> {
        let name = name.strip_suffix("_explicit").unwrap_or(name);
        let (ty, alignment) = (self.type_of(object.element), object.element.bits() / 8);
        let integer = self.bits_type(ty);
        let store = |value, ordering| {
            self.store(self.bits(value), object.value, alignment).set_ordering(ordering);
            self.nothing()
        };
        Some(match (name, rest) {
            ("init", &[value]) => self.store(value, object.value, alignment),
            ("store", &[value, ref order @ ..]) => self.ordered(order, |ordering| store(value, ordering)),
            ("flag_clear", order) => self.ordered(order, |ordering| store(ty.zero(), ordering)),
            ("load", order) => self.ordered(order, |ordering| {
                let load = self.load(integer, object.value, alignment);
                load.set_ordering(ordering);
                self.bitcast(load, ty)
            }),
            ("exchange", &[value, ref order @ ..]) => {
                self.ordered(order, |ordering| self.exchange(object, value, ordering))
            }
            ("flag_test_and_set", order) => {
                self.is_nonzero(self.ordered(order, |ordering| self.exchange(object, integer.const_int(1), ordering)))
            }
            ("compare_exchange_strong" | "compare_exchange_weak", &[slot, new, ref order @ ..]) => {
                let expected = self.load(integer, slot, alignment);
                let swap = |ordering| self.compare_exchange(object.value, expected, self.bits(new), [ordering; 2]);
                let outcome = self.ordered(order, swap);
                let swapped = self.extract(outcome, 1);
                // After a success the slot may already belong to another work-item, so only a failure writes it.
                let report = || {
                    self.store(self.extract(outcome, 0), slot, alignment);
                    swapped
                };
                self.either(swapped, || swapped, report)
            }
            (_, &[value, ref order @ ..]) => {
                let operation = operation(name.strip_prefix("fetch_")?, object.element)?;
                self.ordered(order, |ordering| self.atomic(operation, object.value, value, ordering))
            }
            _ => return None,
        })
    }

    /// `order` holds the arguments of an `_explicit` function, of which the first is its memory order.
    fn ordered(&self, order: &[Value], access: impl Fn(Ordering) -> Value) -> Value {
        let Some(&order) = order.first() else { return access(SEQUENTIAL) };
        let is_relaxed = self.equal(order, order.ty().const_int(MEMORY_ORDER_RELAXED));
        self.either(is_relaxed, || access(RELAXED), || access(SEQUENTIAL))
    }

    fn exchange(&self, object: Operand, value: Value, ordering: Ordering) -> Value {
        self.bitcast(self.atomic(LLVMAtomicRMWBinOpXchg, object.value, self.bits(value), ordering), value.ty())
    }

    fn bits(&self, value: Value) -> Value {
        self.bitcast(value, self.bits_type(value.ty()))
    }
}
