//! A kernel's own vectors, kept whole: each lane's elements lie together, one lane after another, as they do in memory.
//!
//! Such a value needs no transposition to be loaded or stored, and fills registers with as few as two lanes. An
//! instruction with no rule here takes its operands apart, and what it gives is put together again where that is needed.

use super::{Emitted, Widener};
use crate::analysis::Stride;
use crate::cpu::analyse::access::{Access, is_of_quads};
use crate::cpu::analyse::packing::is_word;
use crate::ir::{Opcode, Type, Value};

impl Widener<'_> {
    pub(super) fn packed_type(&self, ty: Type) -> Type {
        ty.scalar().vector(ty.member_count() as u32 * self.lanes)
    }

    /// For each element of a packed value, what `source` makes of its lane and its place in the lane.
    fn positions(&self, count: u64, source: impl Fn(i32, i32) -> i32) -> Vec<i32> {
        let count = count as i32;
        (0..self.lanes as i32 * count).map(|position| source(position / count, position % count)).collect()
    }

    /// Repeats each lane of `vector` for `count` elements.
    fn repeat_lanes(&self, vector: Value, count: u64) -> Value {
        self.builder.permute(vector, self.positions(count, |lane, _| lane))
    }

    /// The packed form of any vector of the region.
    pub(super) fn packed(&self, value: Value) -> Value {
        let (builder, count) = (self.builder, value.ty().member_count());
        if self.shapes.of(value).is_uniform() {
            return builder.permute(self.base(value), self.positions(count, |_, element| element));
        }
        if let Some(packed) = self.emitted.borrow()[&value].packed {
            return packed;
        }
        let (elements, lanes) = (self.vectors(value), self.lanes as i32);
        if is_word(value.ty())
            && let Some(words) = self.regroup_bits(value.ty(), elements.clone(), builder.context.int(32))
        {
            return builder.bitcast(words[0], self.packed_type(value.ty()));
        }
        if elements.iter().all(|&element| element == elements[0]) {
            return self.as_llvm_has_it(self.repeat_lanes(elements[0], count), value.ty());
        }
        if is_of_quads(value.ty()) && lanes >= 4 {
            let rows: Vec<Value> = elements.as_chunks().0.iter().flat_map(|&quad| self.transpose(quad)).collect();
            let source = |lane, element| (element / 4 * 4 + lane % 4) * lanes + lane / 4 * 4 + element % 4;
            return builder.permute(builder.concatenate(&rows), self.positions(count, source));
        }
        let sources = self.positions(count, |lane, element| element * lanes + lane);
        self.as_llvm_has_it(builder.permute(builder.concatenate(&elements), sources), value.ty())
    }

    fn as_llvm_has_it(&self, held: Value, ty: Type) -> Value {
        if ty.scalar().is_bool() { self.predicate(held) } else { held }
    }

    /// Adds the unpacked form, if a user needs it.
    pub(super) fn with_elements(&self, value: Value, packed: Value) -> Emitted {
        let is_needed = value.users().any(|user| !self.packed.contains(&user));
        let vectors = if is_needed { self.unpack(packed, value.ty()) } else { Vec::new() };
        Emitted { vectors, packed: Some(packed), ..Emitted::default() }
    }

    fn unpack(&self, packed: Value, ty: Type) -> Vec<Value> {
        let (builder, count, lanes) = (self.builder, ty.member_count() as i32, self.lanes as i32);
        let int = builder.context.int(32);
        if is_word(ty)
            && let Some(elements) = self.regroup_bits(int, vec![builder.bitcast(packed, int.vector(self.lanes))], ty)
        {
            return elements;
        }
        if is_of_quads(ty) && lanes >= 4 {
            let row = |first: i32, row: i32| {
                builder.permute(packed, (0..lanes).map(|at| (at / 4 * 4 + row) * count + first + at % 4))
            };
            return (0..count)
                .step_by(4)
                .flat_map(|first| self.transpose([0, 1, 2, 3].map(|n| row(first, n))))
                .collect();
        }
        let column = |element| self.held(builder.permute(packed, (0..lanes).map(|lane| lane * count + element)));
        (0..count).map(column).collect()
    }

    /// `new` in the lanes of `mask`, and `old` in the others.
    pub(super) fn blend_packed(&self, mask: Value, new: Value, old: Value) -> Value {
        if u64::from(new.ty().scalar_bits()) * new.ty().member_count() == 32 * u64::from(self.lanes) {
            let words = |packed| self.builder.bitcast(packed, self.builder.context.int(32).vector(self.lanes));
            return self.builder.bitcast(self.builder.select(self.predicate(mask), words(new), words(old)), new.ty());
        }
        let mask = self.repeat_lanes(mask, new.ty().member_count() / u64::from(self.lanes));
        self.builder.select(self.predicate(mask), new, old)
    }

    /// Emits one of the packed values. A store gives nothing.
    pub(super) fn emit_packed(&self, instruction: Value) -> Option<Value> {
        use Opcode::*;
        let (builder, count) = (self.builder, instruction.ty().member_count());
        let (operand, packed) = (|index| instruction.operand(index), |index| self.packed(instruction.operand(index)));
        match instruction.opcode()? {
            LLVMLoad | LLVMStore => self.emit_packed_access(&Access::of(instruction, self.shapes, self.lanes)?),
            LLVMBitCast if !operand(0).ty().is_vector() => {
                Some(builder.bitcast(self.vector(operand(0)), self.packed_type(instruction.ty())))
            }
            LLVMShuffleVector => {
                let (mask, length) = (instruction.shuffle_mask(), operand(0).ty().member_count() as i32);
                let source = |lane: i32, element: i32| match mask[element as usize] {
                    ..0 => -1,
                    index => (index / length * self.lanes as i32 + lane) * length + index % length,
                };
                Some(builder.shuffle(packed(0), packed(1), self.positions(count, source)))
            }
            LLVMInsertElement => {
                let new = self.as_llvm_has_it(self.repeat_lanes(self.vector(operand(1)), count), instruction.ty());
                let (index, length) = (operand(2).as_uint()?, count as i32 * self.lanes as i32);
                let source =
                    |lane, element| lane * count as i32 + element + length * i32::from(element as u64 == index);
                Some(builder.shuffle(packed(0), new, self.positions(count, source)))
            }
            LLVMSelect if !operand(0).ty().is_vector() && !self.shapes.of(operand(0)).is_uniform() => {
                Some(self.blend_packed(self.vector(operand(0)), packed(1), packed(2)))
            }
            _ => {
                let whole = |value: Value| if value.ty().is_vector() { self.packed(value) } else { self.base(value) };
                let operands: Vec<Value> = instruction.operands().map(whole).collect();
                self.apply(instruction, &operands, self.packed_type(instruction.ty()))
            }
        }
    }

    fn emit_packed_access(&self, access: &Access) -> Option<Value> {
        let (builder, mask) = (self.builder, self.mask.get());
        let stored = (!access.is_load()).then(|| self.packed(access.instruction.operand(0)));
        // Loads or stores `lanes` lanes from `first` on, at one address.
        let transfer = |address: Value, first: u32, lanes: u32| {
            let [start, length] = [first, lanes].map(|lanes| lanes * access.count as u32);
            let Some(stored) = stored else {
                return builder.load(access.element.vector(length), address, access.alignment());
            };
            let part = builder.permute(stored, start as i32..(start + length) as i32);
            builder.store(part, address, access.alignment())
        };
        let result = |parts: &[Value]| Vec::from_iter(stored.is_none().then(|| builder.concatenate(parts)));
        let together = || {
            self.prefetch(access);
            result(&[transfer(self.base(access.address), 0, self.lanes)])
        };
        let apart = || {
            result(&Vec::from_iter((0..self.lanes).map(|lane| transfer(self.lane(lane).get(access.address), lane, 1))))
        };
        let dense = Stride::Constant(access.size * access.count);
        let all_on = || match (self.shapes.of(access.address).stride() == Some(dense), self.guard(access.address)) {
            (true, None) => together(),
            (true, Some(holds)) => builder.if_else(builder.likely(holds), together, apart),
            (false, _) => apart(),
        };
        // Lanes that are off use a variable in place of their own address, which saves a branch for each.
        let some_off = || {
            let spare = builder.variable(access.instruction.data_type());
            spare.set_alignment(spare.alignment().max(access.alignment()));
            let (spare, active) = (builder.cast(Opcode::LLVMAddrSpaceCast, spare, access.address.ty()), self.active());
            let address =
                |lane| builder.select(builder.extract(active, lane), self.lane(lane).get(access.address), spare);
            let parts = Vec::from_iter((0..self.lanes).map(|lane| transfer(address(lane), lane, 1)));
            result(&parts).into_iter().map(|loaded| builder.freeze(loaded)).collect()
        };
        if mask.is_full() { all_on() } else { builder.if_else(builder.likely(self.all(mask)), all_on, some_off) }.pop()
    }
}
