//! Operations in which the lanes meet: sub-group primitives, fences and atomics.

use super::Widener;
use crate::ir::{AtomicOp, Opcode, Value};
use crate::passes::Primitive;

/// The reduction that merges the operands of an `atomicrmw` in all lanes, and the operand that changes nothing.
fn reduction_of(atomic: Value) -> Option<(&'static str, i64)> {
    use AtomicOp::*;
    let sign_bit = 1i64 << (atomic.ty().scalar_bits().min(64) - 1);
    Some(match atomic.atomic_op() {
        LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub => ("add", 0),
        _ if atomic.is_used() => return None,
        LLVMAtomicRMWBinOpOr => ("or", 0),
        LLVMAtomicRMWBinOpXor => ("xor", 0),
        LLVMAtomicRMWBinOpAnd => ("and", -1),
        LLVMAtomicRMWBinOpUMax => ("umax", 0),
        LLVMAtomicRMWBinOpUMin => ("umin", -1),
        LLVMAtomicRMWBinOpMax => ("smax", sign_bit),
        LLVMAtomicRMWBinOpMin => ("smin", !sign_bit),
        _ => return None,
    })
}

/// Whether lanes that share this atomic's address can do it as one.
pub fn combines(atomic: Value) -> bool {
    reduction_of(atomic).is_some()
}

impl Widener<'_> {
    pub(super) fn ballot(&self, call: Value) -> Value {
        let votes = self.held(self.builder.is_nonzero(self.vector(call.operand(0))));
        self.builder.resize(self.bits(self.restrict(self.mask.get(), votes)), call.ty(), false)
    }

    /// Returns `None` for an instruction that must run lane by lane.
    pub(super) fn emit_across_lanes(&self, instruction: Value) -> Option<Vec<Value>> {
        match (instruction.opcode()?, Primitive::called_by(instruction)) {
            (_, Some(Primitive::Shuffle)) => Some(vec![self.shuffle(instruction.operand(0), instruction.operand(1))]),
            // The lanes are a sub-group, and run in step.
            (_, Some(Primitive::SubGroupBarrier)) => Some(Vec::new()),
            (Opcode::LLVMFence, _) => {
                self.builder.insert(instruction.duplicate());
                Some(Vec::new())
            }
            (Opcode::LLVMAtomicRMW, _) if self.shapes.of(instruction.operand(0)).is_uniform() => {
                self.combined_atomic(instruction)
            }
            _ => None,
        }
    }

    fn shuffle(&self, value: Value, source: Value) -> Value {
        let (builder, values) = (self.builder, self.vector(value));
        let pick = |lane: Value| {
            builder.extract_lane(values, builder.and(lane, lane.ty().const_int(i64::from(self.lanes) - 1)))
        };
        if self.shapes.of(source).is_uniform() {
            return builder.splat(pick(self.base(source)), self.lanes);
        }
        builder.aggregate(values.ty(), builder.leaves(builder.freeze(self.vector(source))).into_iter().map(pick))
    }

    /// One atomic for all lanes, where they share an address.
    fn combined_atomic(&self, atomic: Value) -> Option<Vec<Value>> {
        use AtomicOp::*;
        let (builder, ty, operation) = (self.builder, atomic.ty(), atomic.atomic_op());
        let (reduction, neutral) = reduction_of(atomic)?;
        let own = self.blend(self.mask.get(), self.vector(atomic.operand(1)), ty.vector(self.lanes).const_int(neutral));
        let total = builder.math(&format!("llvm.vector.reduce.{reduction}"), &[own]);
        let old = builder
            .splat(builder.atomic(operation, self.base(atomic.operand(0)), total, atomic.ordering()), self.lanes);
        // Each lane sees what it would have, had the lanes before it gone first.
        let lanes = self.lanes as i32;
        let running = (0..self.lanes.ilog2()).fold(own, |sums, round| {
            let shifted = (0..lanes).map(|lane| if lane >> round == 0 { lanes } else { lane - (1 << round) });
            builder.add(sums, builder.shuffle(sums, sums.ty().zero(), shifted))
        });
        let earlier = builder.sub(running, own);
        Some(vec![if operation == LLVMAtomicRMWBinOpSub {
            builder.sub(old, earlier)
        } else {
            builder.add(old, earlier)
        }])
    }
}
