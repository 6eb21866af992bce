//! Masks, and booleans in general.
//!
//! Without mask registers a boolean is held as 32 equal bits in each lane. LLVM would pack a vector of `i1` into bytes
//! whenever it crosses from one block to another, and unpack it again.

use super::Widener;
use crate::ir::{Opcode, Type, Value};

/// The lanes that are on.
#[derive(Clone, Copy)]
pub struct Mask(pub(super) Option<Value>);

impl Mask {
    /// All lanes, as is known at compile time.
    pub const FULL: Mask = Mask(None);

    pub fn is_full(self) -> bool {
        self.0.is_none()
    }
}

impl Widener<'_> {
    pub(super) fn mask_type(&self) -> Type {
        self.builder.context.int(if self.machine.has_mask_registers { 1 } else { 32 }).vector(self.lanes)
    }

    /// The first `count` lanes.
    pub fn first_lanes(&self, count: Value) -> Mask {
        let (builder, int) = (self.builder, self.builder.context.int(32));
        let count = builder.splat(builder.resize(count, int, false), self.lanes);
        Mask(Some(self.held(builder.icmp(crate::ir::IntPredicate::LLVMIntSLT, self.lane_numbers(int), count))))
    }

    /// A vector as we hold it, from what LLVM's instructions give.
    pub(super) fn held(&self, vector: Value) -> Value {
        self.builder.cast(Opcode::LLVMSExt, vector, self.vector_type(vector.ty().scalar()))
    }

    /// The vector of `i1` that LLVM's instructions take, from a boolean as we hold it.
    pub(super) fn predicate(&self, boolean: Value) -> Value {
        if boolean.ty().scalar().is_bool() { boolean } else { self.builder.is_negative(boolean) }
    }

    pub(super) fn mask_vector(&self, mask: Mask) -> Value {
        mask.0.unwrap_or(self.mask_type().all_ones())
    }

    /// Emits code for a branch in which all lanes have been found to be on.
    pub(super) fn with_all_lanes<T>(&self, emit: impl FnOnce() -> T) -> T {
        let mask = self.mask.replace(Mask::FULL);
        let result = emit();
        self.mask.set(mask);
        result
    }

    pub(super) fn active(&self) -> Value {
        self.predicate(self.mask_vector(self.mask.get()))
    }

    pub(super) fn restrict(&self, mask: Mask, boolean: Value) -> Mask {
        Mask(Some(mask.0.map_or(boolean, |mask| self.builder.and(mask, boolean))))
    }

    /// An integer with one bit for each lane.
    pub(super) fn bits(&self, mask: Mask) -> Value {
        self.builder.bitcast(self.predicate(self.mask_vector(mask)), self.builder.context.int(self.lanes))
    }

    pub(super) fn any(&self, mask: Mask) -> Value {
        self.builder.is_nonzero(self.folded_bits(mask, Opcode::LLVMOr))
    }

    pub(super) fn all(&self, mask: Mask) -> Value {
        let bits = self.folded_bits(mask, Opcode::LLVMAnd);
        self.builder.equal(bits, bits.ty().all_ones())
    }

    /// The bits of a mask whose registers have first been combined into one.
    fn folded_bits(&self, mask: Mask, combine: Opcode) -> Value {
        let (builder, mut vector, mut lanes) = (self.builder, self.mask_vector(mask), self.lanes as i32);
        while lanes > self.machine.native_lanes() as i32 {
            vector = builder.binary(
                combine,
                builder.permute(vector, 0..lanes / 2),
                builder.permute(vector, lanes / 2..lanes),
            );
            lanes /= 2;
        }
        builder.bitcast(self.predicate(vector), builder.context.int(lanes as u32))
    }

    /// `new` in the lanes of `mask`, and `old` in the others.
    pub(super) fn blend(&self, mask: Mask, new: Value, old: Value) -> Value {
        mask.0.map_or(new, |mask| self.builder.select(self.predicate(mask), new, old))
    }
}
