//! Has each work-group fetch into the L2 cache what a later one will read.
//!
//! A work-item that loads a few words and ends keeps too few bytes in flight to cover the latency of a large GPU's
//! memory. Where an address follows from the ids and the arguments alone, the same code gives the address of the group
//! [`Grid::lookahead`] further on. It does not matter if that group would not have read it, but it must lie in the
//! buffer: a prefetch of memory that is not mapped holds the GPU up for longer than all the others save.

use std::mem::offset_of;

use super::entry::{Entry, base_of};
use super::primitives::{axis_of, shapes_in_warp};
use crate::analysis::Cfg;
use crate::ir::{Builder, Function, Opcode, Value, space};
use crate::passes::Place;
use crate::primitive::is_pure;
use cruller_core::abi::{Grid, GridTail};
use cruller_core::program::Derived;
use rustc_hash::{FxHashMap, FxHashSet};

/// With a loop, or with more instructions than this, the other work-items have enough to do while one waits.
const MOST_WORK: usize = 100;
/// A work-item that reads more than this has enough in flight.
const MOST_BYTES: u64 = 16;
/// Work on single bytes is limited by instructions, to which a prefetch would add.
const LEAST_STRIDE: u64 = 2;
/// Further loads from a buffer tend to be of neighbours, which others fetch.
const MOST_PER_BUFFER: usize = 2;
/// The most instructions that are repeated for one address.
const MOST_STEPS: usize = 32;
/// Addresses closer than this count as one stream.
const SECTOR_SIZE: u64 = 32;

/// A set of the grid's axes, as bits.
type Axes = u8;

pub fn insert(entry: &mut Entry) {
    let function = entry.function;
    let work = function.instructions().filter(|step| !step.is(Opcode::LLVMGetElementPtr) && !step.is(Opcode::LLVMLoad));
    if work.count() > MOST_WORK || Cfg::new(function).has_cycle() {
        return;
    }
    let all_axes = function.instructions().map(own_axis).fold(0, |all, axis| all | axis);
    let mut steps = Steps { parameter: function.parameter(0), axes: FxHashMap::default() };
    let is_foreseen = |load: &Value| {
        is_global_load(*load)
            && entry.argument_read_by(base_of(load.operand(0))).is_some()
            && steps.follow(load.operand(0), MOST_STEPS).is_some()
    };
    let loads = Vec::from_iter(function.instructions().filter(is_foreseen));
    // What a whole row or column of groups reads is in the cache for all but the first.
    let is_own = |load: &Value| all_axes != 0 && steps.axes.get(&load.operand(0)) == Some(&Some(all_axes));
    let streams = streams(function, loads.iter().copied().filter(is_own));
    // The prefetches follow all such loads in their block, so as to hold none of them up.
    let lasts = loads.chunk_by(|first, second| first.block() == second.block()).filter_map(<[_]>::last);
    for &last in Vec::from_iter(lasts) {
        let own = streams.iter().filter(|load| load.block() == last.block()).map(|load| load.operand(0));
        let addresses = Vec::from_iter(own.filter(|&address| steps.count(address) <= MOST_STEPS));
        if let Some(rest) = last.next().filter(|_| !addresses.is_empty()) {
            emit(entry, rest, &steps, all_axes, &addresses);
        }
    }
}

/// One of `loads` for each stretch of memory that a warp reads in a row. None if they keep the memory busy as it is.
fn streams(function: Function, loads: impl Iterator<Item = Value>) -> Vec<Value> {
    let shapes = shapes_in_warp(function);
    let (mut streams, mut bytes) = (Vec::<(Value, Place)>::new(), 0u64);
    for load in loads {
        let stride = shapes.usual_stride(load.operand(0)).map_or(0, i64::unsigned_abs);
        let place = Place::of(function.module(), load.operand(0));
        let siblings = || streams.iter().map(|(_, other)| other).filter(|other| other.base == place.base);
        let is_near = |other: &Place| other.terms == place.terms && other.offset.abs_diff(place.offset) < SECTOR_SIZE;
        if stride >= LEAST_STRIDE && siblings().count() < MOST_PER_BUFFER && !siblings().any(is_near) {
            bytes = bytes.saturating_add(stride);
            streams.push((load, place));
        }
    }
    streams.into_iter().map(|(load, _)| load).filter(|_| bytes <= MOST_BYTES).collect()
}

fn is_global_load(load: Value) -> bool {
    load.is(Opcode::LLVMLoad) && load.is_plain_access() && load.operand(0).ty().address_space() == space::GLOBAL
}

fn own_axis(value: Value) -> Axes {
    axis_of(value, "ctaid").map_or(0, |axis| 1 << axis)
}

/// The instructions that lead from the group's id to addresses.
struct Steps {
    parameter: Value,
    axes: FxHashMap<Value, Option<Axes>>,
}

impl Steps {
    /// The axes along which `value` varies with the group; none if it depends on memory or on control flow.
    fn follow(&mut self, value: Value, depth: usize) -> Option<Axes> {
        if !value.is_instruction() || (value.is(Opcode::LLVMLoad) && base_of(value.operand(0)) == self.parameter) {
            return Some(0);
        }
        if let Some(&known) = self.axes.get(&value) {
            return known;
        }
        let axes = depth.checked_sub(1).filter(|_| is_pure(value) && !value.is_division()).and_then(|depth| {
            value.operands().try_fold(own_axis(value), |axes, operand| Some(self.follow(operand, depth)? | axes))
        });
        self.axes.insert(value, axes);
        axes
    }

    fn varies(&self, value: Value) -> bool {
        matches!(self.axes.get(&value), Some(Some(1..)))
    }

    /// How many instructions [`Steps::copy`] would make.
    fn count(&self, value: Value) -> usize {
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(step) = pending.pop() {
            if self.varies(step) && seen.insert(step) {
                pending.extend(step.operands());
            }
        }
        seen.len()
    }

    /// What `value` is in the group that is `distances` ahead.
    fn copy(
        &self,
        builder: &Builder,
        value: Value,
        distances: [Value; 3],
        made: &mut FxHashMap<Value, Value>,
    ) -> Value {
        if !self.varies(value) {
            return value;
        }
        if let Some(&known) = made.get(&value) {
            return known;
        }
        let moved = axis_of(value, "ctaid").map(|axis| builder.add(value, distances[axis])).unwrap_or_else(|| {
            let duplicate = value.duplicate();
            for (index, operand) in (0..).zip(value.operands()) {
                duplicate.set_operand(index, self.copy(builder, operand, distances, made));
            }
            builder.insert(duplicate)
        });
        made.insert(value, moved);
        moved
    }
}

/// Adds the prefetches for `addresses` before `rest`, for launches that ask for them.
fn emit(entry: &mut Entry, rest: Value, steps: &Steps, axes: Axes, addresses: &[Value]) {
    let builder = Builder::splitting_at(rest);
    let int = builder.context.int(32);
    let distances = [0, 1, 2].map(|axis| match axis {
        _ if axes >> axis & 1 == 0 => int.zero(),
        2 => entry.read_tail(&builder, offset_of!(GridTail, slices_ahead), int),
        _ => entry.read_grid(&builder, offset_of!(Grid, lookahead) + axis * size_of::<u32>(), int),
    });
    builder.when(builder.is_nonzero(builder.or(builder.or(distances[0], distances[1]), distances[2])), || {
        let mut made = FxHashMap::default();
        for &own in addresses {
            let buffer = base_of(own);
            let size = entry.argument_read_by(buffer).map(Derived::BytesLeft);
            let Some(size) = size.and_then(|size| entry.read_derived(&builder, size)) else { continue };
            let address = steps.copy(&builder, own, distances, &mut made);
            let [place, start] = [address, buffer].map(|pointer| builder.reinterpret(pointer, size.ty()));
            let is_inside = builder.below(builder.sub(place, start), size);
            // LLVM has an intrinsic, but only from sm_90 on.
            builder.assembly("@$0 prefetch.global.L2 [$1];", "b,l", &[is_inside, address]);
        }
    });
    builder.jump(rest.block());
}
