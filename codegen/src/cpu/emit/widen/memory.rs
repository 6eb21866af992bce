//! Loads and stores whose lanes lie close together: whole vectors, with shuffles where they interleave.

use super::{Mask, Widener};
use crate::analysis::{Shape, Stride};
use crate::cpu::analyse::access::{Access, Pattern};
use crate::ir::Value;

impl Widener<'_> {
    /// Returns `None` for an access that must run lane by lane.
    pub(super) fn emit_access(&self, instruction: Value) -> Option<Vec<Value>> {
        let builder = self.builder;
        let access = Access::of(instruction, self.shapes, self.lanes)?;
        if access.pattern == Pattern::Scattered {
            return Some(self.emit_scattered(&access));
        }
        let (shape, stride) = (self.shapes.of(access.address), self.shapes.usual_stride(access.address));
        let holds = match (shape.stride(), stride) {
            (None, Some(stride)) => {
                let (holds, base) = self.check_stride(access.address, stride);
                self.emitted.borrow_mut().entry(access.address).and_modify(|emitted| emitted.base = Some(base));
                Some(holds)
            }
            (Some(Stride::Dynamic), _) => {
                let is_as_usual =
                    builder.equal(self.stride(access.address), builder.context.i64(stride.unwrap_or(access.bytes())));
                Some(
                    self.guard(access.address)
                        .map_or(is_as_usual, |guard| builder.and(guard, builder.freeze(is_as_usual))),
                )
            }
            _ => self.guard(access.address),
        };
        self.prefetch(&access);
        let fallback = || match shape {
            Shape::Linear(Stride::Constant(_)) | Shape::Likely { stride: Stride::Constant(_), fails_rarely: true } => {
                self.run_in_each_lane(instruction, false)
            }
            _ => self.emit_scattered(&access),
        };
        let guarded = |holds: Option<Value>, mask: Mask| match holds {
            None => self.emit_near(&access, mask),
            Some(holds) if stride.is_none() => builder.if_else(holds, || self.emit_near(&access, mask), fallback),
            Some(holds) => builder.if_else(builder.likely(holds), || self.emit_near(&access, mask), fallback),
        };

        let mask = self.mask.get();
        // AVX's masked stores are slow on some processors, so they are the second choice.
        let is_cheap = self.machine.has_mask_registers
            || (access.is_load() && access.count == 1 && self.machine.can_mask(access.size as u64));
        let is_cheap =
            (is_cheap && !access.is_of_quads()) || (access.is_own && (access.is_load() || !access.is_of_quads()));
        if mask.is_full() || (is_cheap && (access.is_own || !access.overlaps())) || access.pattern == Pattern::Shared {
            return Some(guarded(holds, mask));
        }
        let all_on = holds.map_or(self.all(mask), |holds| builder.and(holds, self.all(mask)));
        let some_off = || {
            if access.is_load() && (access.is_of_quads() || access.overlaps() || access.size < 4) {
                self.emit_scattered(&access)
            } else if access.is_of_quads() {
                self.run_in_each_lane(instruction, false)
            } else if self.machine.can_mask(access.size as u64) {
                guarded(holds, mask)
            } else {
                fallback()
            }
        };
        Some(builder.if_else(builder.likely(all_on), || self.emit_near(&access, Mask::FULL), some_off))
    }

    fn emit_near(&self, access: &Access, mask: Mask) -> Vec<Value> {
        let (builder, base) = (self.builder, self.base(access.address));
        let reads_all = mask.is_full() || (access.is_own && access.is_load());
        match access.pattern {
            Pattern::Dense(step @ 4..) if reads_all && access.is_of_quads() && self.lanes >= 4 => {
                self.emit_quads(access, |lane| builder.offset_by(base, i64::from(lane) * step * access.size))
            }
            Pattern::Dense(step) if access.is_load() => {
                self.load_dense(access, step, if reads_all { Mask::FULL } else { mask })
            }
            Pattern::Dense(step) => {
                self.store_dense(access, step, mask);
                Vec::new()
            }
            _ if access.is_load() => {
                self.broadcast(builder.load(access.instruction.ty(), base, access.instruction.alignment()))
            }
            _ => {
                builder.store(
                    self.in_an_active_lane(access.instruction.operand(0), mask),
                    base,
                    access.instruction.alignment(),
                );
                Vec::new()
            }
        }
    }

    /// Where work-items race to store, any one of them may win.
    fn in_an_active_lane(&self, value: Value, mask: Mask) -> Value {
        let builder = self.builder;
        if self.shapes.of(value).is_uniform() {
            return self.base(value);
        }
        let bits = builder.resize(self.bits(mask), builder.context.int(64), false);
        let last = builder.xor(builder.math("llvm.ctlz", &[bits, builder.context.bool(true)]), builder.context.i64(63));
        let leaves: Vec<Value> =
            self.vectors(value).into_iter().map(|vector| builder.extract_lane(vector, last)).collect();
        builder.from_leaves(value.ty(), &leaves)
    }

    /// The mask for a run of elements, given the lane that each belongs to, if any.
    fn spread_mask(&self, mask: Mask, owners: impl Iterator<Item = Option<i64>>) -> Option<Value> {
        let owners: Vec<i32> = owners.map(|owner| owner.unwrap_or(self.lanes.into()) as i32).collect();
        let is_all_on = mask.is_full() && !owners.contains(&(self.lanes as i32));
        (!is_all_on)
            .then(|| self.predicate(self.builder.shuffle(self.mask_vector(mask), self.mask_type().zero(), owners)))
    }

    /// Loads `length` elements, from `first` elements past lane 0's address.
    fn load_run(&self, access: &Access, first: i64, length: i64, predicate: Option<Value>) -> Value {
        let builder = self.builder;
        let (ty, address) =
            (access.element.vector(length as u32), builder.offset_by(self.base(access.address), first * access.size));
        let Some(predicate) = predicate else { return builder.load(ty, address, access.alignment()) };
        let load = builder.intrinsic("llvm.masked.load", &[ty, address.ty()], &[address, predicate, ty.zero()]);
        load.set_argument_alignment(0, access.alignment());
        load
    }

    fn load_dense(&self, access: &Access, step: i64, mask: Mask) -> Vec<Value> {
        let (builder, lanes) = (self.builder, i64::from(self.lanes));
        if step.abs() == 1 {
            let order = || (0..lanes).map(move |lane| if step == 1 { lane } else { lanes - 1 - lane });
            let predicate = self.spread_mask(mask, order().map(Some));
            let first = (step * (lanes - 1)).min(0);
            let load = |element| {
                builder
                    .permute(self.load_run(access, first + element, lanes, predicate), order().map(|lane| lane as i32))
            };
            return (0..access.count).map(load).collect();
        }
        if mask.is_full() && access.size < 4 {
            return self.load_interleaved_bytes(access, step);
        }
        // Two halves, the second moved back so that nothing past the last lane's data is touched.
        let (half, overlap) = (lanes * step / 2, step - access.count);
        let [front, back] = [0, half - overlap].map(|first| {
            let owners =
                (first..first + half).map(|position| (position % step < access.count).then_some(position / step));
            self.load_run(access, first, half, self.spread_mask(mask, owners).filter(|_| !mask.is_full()))
        });
        let place = |position: i64| (if position < half { position } else { position + overlap }) as i32;
        (0..access.count)
            .map(|element| builder.shuffle(front, back, (0..lanes).map(|lane| place(lane * step + element))))
            .collect()
    }

    /// Each piece of the lanes is shuffled out of two loads of a register's half, which is what x86 does in one step.
    fn load_interleaved_bytes(&self, access: &Access, step: i64) -> Vec<Value> {
        const PIECE: i64 = 8;
        let (builder, lanes) = (self.builder, i64::from(self.lanes).min(PIECE));
        let span = (lanes - 1) * step + access.count;
        let length = 1 << span.ilog2();
        let piece = |first_lane: i64| {
            let [front, back] =
                [0, span - length].map(|first| self.load_run(access, first_lane * step + first, length, None));
            let place =
                |position: i64| (if position < length { position } else { position + 2 * length - span }) as i32;
            let column = |element| builder.shuffle(front, back, (0..lanes).map(|lane| place(lane * step + element)));
            Vec::from_iter((0..access.count).map(column))
        };
        let pieces = Vec::from_iter((0..i64::from(self.lanes)).step_by(lanes as usize).map(piece));
        let whole = |element: usize| builder.concatenate(&Vec::from_iter(pieces.iter().map(|piece| piece[element])));
        (0..access.count as usize).map(whole).collect()
    }

    fn store_dense(&self, access: &Access, step: i64, mask: Mask) {
        let (builder, lanes) = (self.builder, i64::from(self.lanes));
        let length = lanes * step.abs();
        let owner = |position: i64| if step < 0 { lanes - 1 - position } else { position / step };
        let element = |position: i64| Some(position % step.abs()).filter(|&element| element < access.count);
        let source = |position: i64| element(position).map_or(-1, |element| (element * lanes + owner(position)) as i32);
        let mut run =
            builder.permute(builder.concatenate(&self.vectors(access.instruction.operand(0))), (0..length).map(source));
        let first = (step * (lanes - 1)).min(0);
        let address = builder.offset_by(self.base(access.address), first * access.size);
        if let Some(predicate) =
            self.spread_mask(mask, (0..length).map(|position| element(position).map(|_| owner(position))))
        {
            if !access.is_own || self.machine.has_mask_registers {
                let store =
                    builder.intrinsic("llvm.masked.store", &[run.ty(), address.ty()], &[run, address, predicate]);
                return store.set_argument_alignment(1, access.alignment());
            }
            // Volatile, or LLVM would make the slower masked store of this.
            let old = self.load_run(access, first, length, None);
            old.set_volatile(true);
            run = builder.select(predicate, run, old);
        }
        builder.store(run, address, access.alignment());
    }
}
