//! Loads and stores whose lanes lie anywhere.

use super::{Mask, Widener};
use crate::analysis::{Shape, Stride};
use crate::cpu::analyse::access::Access;
use crate::ir::{Opcode, Value};

/// The most scalar accesses that one instruction is unrolled into.
const MOST_UNROLLED: i64 = 64;
/// The same, where it is only a chance that all lanes are on.
const MOST_UNROLLED_ON_THE_CHANCE: i64 = 16;

/// Addresses in the form that a gather takes: one base, and 32-bit signed indices with a scale.
struct Indexed {
    base: Value,
    indices: Value,
    scale: i64,
}

impl Widener<'_> {
    pub(super) fn emit_scattered(&self, access: &Access) -> Vec<Value> {
        if access.is_of_quads() && self.lanes >= 4 {
            let all_on = || self.emit_quads(access, |number| self.lane(number).get(access.address));
            let (mask, some_off) = (self.mask.get(), || self.run_in_each_lane(access.instruction, false));
            return if mask.is_full() { all_on() } else { self.builder.if_else(self.all(mask), all_on, some_off) };
        }
        let shape = self.shapes.of(access.address);
        let (mask, unrolled) = (self.mask.get(), i64::from(self.lanes) * access.count.min(2));
        let can_unroll = mask.is_full() && unrolled <= MOST_UNROLLED;
        let has_instruction = access.size >= 4
            && if access.is_load() { self.machine.has_gather } else { self.machine.has_mask_registers };
        // Scalar accesses win where their addresses come free, or where one of them moves several elements.
        if !has_instruction && !mask.is_full() && unrolled <= MOST_UNROLLED_ON_THE_CHANCE {
            let all_on = || {
                self.mask.set(Mask::FULL);
                let result = self.run_in_each_lane(access.instruction, true);
                self.mask.set(mask);
                result
            };
            return self.builder.if_else(self.all(mask), all_on, || self.run_in_each_lane(access.instruction, false));
        }
        if !has_instruction || (can_unroll && (shape.is_linear() || access.count > 2)) {
            return self.run_in_each_lane(access.instruction, can_unroll);
        }
        let builder = self.builder;
        let indexed = self.indexed(access.address);
        let addresses = |element: i64| match &indexed {
            Some(Indexed { base, indices, scale }) => builder.gep(
                builder.context.int(8).array(*scale as u64),
                builder.offset_by(*base, element * access.size),
                &[*indices],
            ),
            None => builder.offset_by(self.vector(access.address), element * access.size),
        };
        let ty = access.element.vector(self.lanes);
        if access.is_load() {
            let gather = |addresses: Value| {
                let gather = builder.intrinsic(
                    "llvm.masked.gather",
                    &[ty, addresses.ty()],
                    &[addresses, self.active(), ty.zero()],
                );
                gather.set_argument_alignment(0, access.alignment());
                gather
            };
            return (0..access.count).map(addresses).map(gather).collect();
        }
        for (addresses, values) in (0..access.count).map(addresses).zip(self.vectors(access.instruction.operand(0))) {
            let scatter =
                builder.intrinsic("llvm.masked.scatter", &[ty, addresses.ty()], &[values, addresses, self.active()]);
            scatter.set_argument_alignment(1, access.alignment());
        }
        Vec::new()
    }

    /// Splits an address into what the lanes share and one narrow index, if it has that form.
    fn indexed(&self, address: Value) -> Option<Indexed> {
        let (builder, int) = (self.builder, self.builder.context.int(32));
        match self.shapes.of(address) {
            Shape::Linear(Stride::Constant(stride)) if stride.unsigned_abs() < (1 << 31) / u64::from(self.lanes) => {
                let indices = builder.mul(self.lane_numbers(int), int.vector(self.lanes).const_int(stride));
                return Some(Indexed { base: self.base(address), indices, scale: 1 });
            }
            _ if !address.is(Opcode::LLVMGetElementPtr) => return None,
            _ => {}
        }
        let (constant, terms) = builder.module.gep_terms(address);
        let (shared, own): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|&(index, _)| self.shapes.of(index).is_uniform());
        let mut indexed = match own[..] {
            [] => self.indexed(address.operand(0))?,
            [(index, scale)] if self.shapes.of(address.operand(0)).is_uniform() => {
                self.narrow_index(self.base(address.operand(0)), index, scale)?
            }
            _ => return None,
        };
        for (index, scale) in shared {
            indexed.base = builder.gep(builder.context.int(8).array(scale as u64), indexed.base, &[self.base(index)]);
        }
        indexed.base = builder.offset_by(indexed.base, constant);
        Some(indexed)
    }

    fn narrow_index(&self, base: Value, index: Value, scale: i64) -> Option<Indexed> {
        let builder = self.builder;
        let ints = builder.context.int(32).vector(self.lanes);
        let narrow = index.operands().next().filter(|narrow| (8..=32).contains(&narrow.ty().scalar_bits()));
        let (base, indices) = match (index.opcode()?, narrow) {
            (Opcode::LLVMSExt, Some(narrow)) => (base, builder.resize(self.vector(narrow), ints, true)),
            (Opcode::LLVMZExt, Some(narrow)) if narrow.ty().scalar_bits() < 32 || index.is_non_negative_cast() => {
                (base, builder.resize(self.vector(narrow), ints, false))
            }
            // An unsigned index is a signed one from a base half the range further on.
            (Opcode::LLVMZExt, Some(narrow)) => (
                builder.offset_by(base, scale.wrapping_shl(31)),
                builder.xor(self.vector(narrow), ints.const_int(i32::MIN.into())),
            ),
            _ => return None,
        };
        Some(Indexed { base, indices, scale })
    }
}
