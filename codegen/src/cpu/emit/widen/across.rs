//! Operations in which the lanes meet: sub-group primitives, fences and atomics.

use super::Widener;
use crate::cpu::analyse::operations::reduction_of;
use crate::ir::{AtomicOp, Opcode, Value};
use crate::primitive::{Primitive, Reduction};

impl Widener<'_> {
    pub(super) fn ballot(&self, call: Value) -> Value {
        let votes = self.held(self.builder.is_nonzero(self.vector(call.operand(0))));
        self.builder.resize(self.bits(self.restrict(self.mask.get(), votes)), call.ty(), false)
    }

    pub(super) fn reduce(&self, call: Value) -> Value {
        let setting = |index| call.operand(index).as_uint().expect("the library passes constants");
        let name = match (Reduction::ALL[setting(2) as usize], setting(3) != 0) {
            (Reduction::Add, _) => "add",
            (Reduction::Min, true) => "smin",
            (Reduction::Min, false) => "umin",
            (Reduction::Max, true) => "smax",
            (Reduction::Max, false) => "umax",
        };
        let own = self.blend(self.mask.get(), self.vector(call.operand(0)), self.vector(call.operand(1)));
        self.builder.math(&format!("llvm.vector.reduce.{name}"), &[own])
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
