//! The addresses of all lanes, in the forms that gathers, scalar accesses and checks want.

use super::{Mask, Widener};
use crate::analysis::{Shape, Stride};
use crate::ir::{IntPredicate, Opcode, Value};

#[derive(Clone, Copy)]
pub enum Places {
    /// One base, and 32-bit signed indices with a scale. These take half the registers of pointers.
    Indexed {
        base: Value,
        indices: Value,
        scale: i64,
    },
    Pointers(Value),
}

/// Emits a lane's address. Each is made just before its use, or they would not fit in the registers.
pub type LaneAddresses<'a> = Box<dyn Fn(u32) -> Value + 'a>;

impl Widener<'_> {
    pub(super) fn places(&self, address: Value) -> Places {
        self.indexed(address).unwrap_or_else(|| Places::Pointers(self.vector(address)))
    }

    /// A vector of the addresses that are `offset` bytes further on.
    pub(super) fn pointers(&self, places: &Places, offset: i64) -> Value {
        match *places {
            Places::Indexed { base, indices, scale } => {
                self.element(self.builder.offset_by(base, offset), indices, scale)
            }
            Places::Pointers(pointers) => self.builder.offset_by(pointers, offset),
        }
    }

    pub(super) fn element(&self, base: Value, index: Value, scale: i64) -> Value {
        self.builder.gep(self.builder.context.int(8).array(scale as u64), base, &[index])
    }

    /// For `bytes` bytes at each of `base + indices`: a word that holds them, and how many bytes into it they begin.
    /// The word reaches no further than the nearest multiple of 4 on either side, so reading it cannot fault.
    pub(super) fn words_around(&self, base: Value, indices: Value, bytes: i64) -> (Places, Value) {
        let (builder, ints) = (self.builder, indices.ty());
        let low_base = builder.cast(Opcode::LLVMPtrToInt, base, ints.scalar());
        let low_bits = builder.and(builder.add(builder.splat(low_base, self.lanes), indices), ints.const_int(3));
        let fits = builder.below(low_bits, ints.const_int(5 - bytes));
        let back = builder.select(fits, low_bits, builder.sub(low_bits, ints.const_int(2)));
        // `indices - back` could wrap. But the words lie at even addresses, so they are counted in pairs of bytes.
        let (one, half) = (ints.scalar().const_int(1), |value| builder.ashr(value, ints.const_int(1)));
        let odd = builder.and(low_base, one);
        let rest = builder.sub(builder.splat(builder.add(odd, one), self.lanes), back);
        let base = builder.offset(base, builder.sub(odd.ty().zero(), odd));
        (Places::Indexed { base, indices: builder.add(half(indices), half(rest)), scale: 2 }, back)
    }

    /// An address for each lane. One that is off has that of a lane that is on, so all of them may be read.
    pub(super) fn readable_addresses(&self, address: Value) -> LaneAddresses<'_> {
        if self.shapes.of(address).is_linear() && self.mask.get().is_full() {
            return Box::new(move |lane| self.lane(lane).get(address));
        }
        self.readable(self.places(address))
    }

    pub(super) fn readable(&self, places: Places) -> LaneAddresses<'_> {
        let (builder, mask) = (self.builder, self.mask.get());
        let (Places::Indexed { indices: mut vector, .. } | Places::Pointers(mut vector)) = places;
        if !mask.is_full() {
            let first = builder.math("llvm.cttz", &[self.bits(mask), builder.context.bool(true)]);
            vector = self.blend(mask, vector, builder.splat(builder.extract_lane(vector, first), self.lanes));
        }
        let own = self.through_memory(vector);
        Box::new(move |lane| match places {
            Places::Indexed { base, scale, .. } => self.element(base, own(lane), scale),
            Places::Pointers(_) => own(lane),
        })
    }

    /// Whether the lanes that are on lie `stride` bytes apart, and where lane 0 then lies.
    pub(super) fn check_stride(&self, address: Value, stride: i64) -> (Value, Value) {
        let (builder, places) = (self.builder, self.places(address));
        let (numbers, step) = match places {
            Places::Indexed { indices, scale, .. } if stride % scale == 0 => (indices, stride / scale),
            _ => (builder.reinterpret(self.pointers(&places, 0), builder.context.int(64).vector(self.lanes)), stride),
        };
        let (numbers, ty) = (builder.freeze(numbers), numbers.ty().scalar());
        let first = builder.extract(numbers, 0);
        let distances = builder.mul(self.lane_numbers(ty), numbers.ty().const_int(step));
        let agrees = self.held(builder.equal(numbers, builder.add(builder.splat(first, self.lanes), distances)));
        let holds = self.all(Mask(Some(self.mask.get().0.map_or(agrees, |on| builder.or(agrees, builder.not(on))))));
        match places {
            Places::Indexed { base, scale, .. } if ty.scalar_bits() == 32 => {
                let last = builder.add(first, ty.const_int(step * i64::from(self.lanes - 1)));
                let order = if step < 0 { IntPredicate::LLVMIntSGE } else { IntPredicate::LLVMIntSLE };
                (builder.and(holds, builder.icmp(order, first, last)), self.element(base, first, scale))
            }
            _ => (holds, builder.reinterpret(first, address.ty())),
        }
    }

    /// Splits an address into what the lanes share and one narrow index, if it has that form.
    pub(super) fn indexed(&self, address: Value) -> Option<Places> {
        let (builder, int) = (self.builder, self.builder.context.int(32));
        match self.shapes.of(address) {
            Shape::Linear(Stride::Constant(stride)) if stride.unsigned_abs() < (1 << 31) / u64::from(self.lanes) => {
                let indices = builder.mul(self.lane_numbers(int), int.vector(self.lanes).const_int(stride));
                return Some(Places::Indexed { base: self.base(address), indices, scale: 1 });
            }
            _ if !address.is(Opcode::LLVMGetElementPtr) => return None,
            _ => {}
        }
        let (constant, terms) = builder.module.gep_terms(address);
        let (shared, own): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|&(index, _)| self.shapes.of(index).is_uniform());
        let Places::Indexed { mut base, indices, scale } = (match own[..] {
            [] => self.indexed(address.operand(0))?,
            [(index, scale)] if self.shapes.of(address.operand(0)).is_uniform() => {
                self.narrow_index(self.base(address.operand(0)), index, scale)?
            }
            _ => return None,
        }) else {
            return None;
        };
        for (index, scale) in shared {
            base = self.element(base, self.base(index), scale);
        }
        Some(Places::Indexed { base: builder.offset_by(base, constant), indices, scale })
    }

    fn narrow_index(&self, base: Value, index: Value, scale: i64) -> Option<Places> {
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
        Some(Places::Indexed { base, indices, scale })
    }
}
