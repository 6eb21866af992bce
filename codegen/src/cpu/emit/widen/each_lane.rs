//! Scalar code for one lane after another: the way out for whatever has no vector form.

use super::Widener;
use crate::analysis::Shape;
use crate::cpu::input::is_pure;
use crate::ir::{Builder, Opcode, Type, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Stack space through which lanes are read and written by number. Loops over lanes never nest, so they share it.
#[derive(Default)]
pub struct Buffers {
    by_type: RefCell<FxHashMap<Type, (Vec<Value>, usize)>>,
}

impl Buffers {
    fn take(&self, builder: &Builder, ty: Type) -> Value {
        let mut by_type = self.by_type.borrow_mut();
        let (buffers, taken) = by_type.entry(ty).or_default();
        if *taken == buffers.len() {
            buffers.push(builder.variable(ty));
            buffers[*taken].set_alignment(64);
        }
        *taken += 1;
        buffers[*taken - 1]
    }

    fn release_all(&self) {
        self.by_type.borrow_mut().values_mut().for_each(|(_, taken)| *taken = 0);
    }
}

type Filled = FxHashMap<Value, Vec<Value>>;

/// One active lane.
pub struct Lane<'a> {
    widener: &'a Widener<'a>,
    number: Value,
    /// In a loop: a builder in front of it, and the buffers that it has filled for each value.
    preheader: Option<(Builder, RefCell<Filled>)>,
}

/// In memory an element of a vector must be whole bytes, and a power of two of them.
fn buffered_type(element: Type) -> Type {
    element.int_bits().map_or(element, |bits| element.context().int(bits.next_power_of_two().max(8)))
}

impl Lane<'_> {
    /// This lane's value of a value of the region.
    pub fn get(&self, value: Value) -> Value {
        let (widener, builder) = (self.widener, self.widener.builder);
        let shape = widener.shapes.of(value);
        if shape.is_uniform() {
            return widener.base(value);
        }
        if shape.is_linear() {
            let stride = widener.stride(value);
            return builder
                .advance(widener.base(value), builder.mul(builder.resize(self.number, stride.ty(), false), stride));
        }
        // These are cheaper as scalars, often free within an address, and their wide vectors may then go unused.
        let is_cheap = matches!(
            value.opcode(),
            Some(Opcode::LLVMGetElementPtr | Opcode::LLVMSExt | Opcode::LLVMZExt | Opcode::LLVMAddrSpaceCast)
        );
        let is_guess = matches!(shape, Shape::Likely { fails_rarely: true, .. })
            && is_pure(value)
            && self.has_one_lane_operand(value);
        if !value.ty().is_vector() && (is_cheap || is_guess) {
            return widener.copy_with(value, |operand| self.get(operand));
        }
        let narrow = |(element, ty): (Value, Type)| builder.cast(Opcode::LLVMTrunc, element, ty);
        let leaves: Vec<Value> = self.elements(value).into_iter().zip(value.ty().leaves()).map(narrow).collect();
        builder.from_leaves(value.ty(), &leaves)
    }

    /// Keeps recomputation to chains, as a web of shared operands would be walked many times over.
    fn has_one_lane_operand(&self, value: Value) -> bool {
        value.operands().filter(|&operand| !self.widener.shapes.of(operand).is_linear()).count() <= 1
    }

    fn elements(&self, value: Value) -> Vec<Value> {
        let (widener, builder) = (self.widener, self.widener.builder);
        let Some((preheader, filled)) = &self.preheader else {
            return widener
                .vectors(value)
                .into_iter()
                .map(|vector| builder.extract_lane(vector, self.number))
                .collect();
        };
        let fill = |vector: Value| {
            let buffer = widener.buffers.take(builder, vector.ty().with_scalar(buffered_type(vector.ty().scalar())));
            preheader.set(buffer, preheader.cast(Opcode::LLVMZExt, vector, buffer.allocated_type()));
            buffer
        };
        let mut filled = filled.borrow_mut();
        let buffers = filled.entry(value).or_insert_with(|| widener.vectors(value).into_iter().map(fill).collect());
        let read = |&buffer: &Value| {
            let element = buffer.allocated_type().scalar();
            builder.load(element, builder.gep(element, buffer, &[self.number]), 1)
        };
        buffers.iter().map(read).collect()
    }
}

impl Widener<'_> {
    /// Gives each element of a vector, until the next call. Reading them from the stack is cheaper than taking them out of
    /// a register.
    pub(super) fn through_memory(&self, vector: Value) -> impl Fn(u32) -> Value {
        let (builder, element) = (self.builder, vector.ty().scalar());
        let buffer = self.buffers.take(builder, vector.ty());
        builder.store(vector, buffer, buffer.alignment()).set_volatile(true);
        self.buffers.release_all();
        move |lane| builder.load(element, builder.gep(element, buffer, &[builder.context.i64(lane.into())]), 1)
    }

    /// A lane that is known to be on.
    pub(super) fn lane(&self, number: u32) -> Lane<'_> {
        Lane { widener: self, number: self.builder.context.i64(number.into()), preheader: None }
    }

    /// Runs `body` for each active lane in order, and collects the values of type `result` that it returns. `unroll`
    /// spends code to save time, where all lanes are known to be on.
    pub(super) fn for_each_lane(&self, result: Type, unroll: bool, body: impl Fn(&Lane) -> Value) -> Vec<Value> {
        let builder = self.builder;
        let types = if result.is_void() { Vec::new() } else { result.leaves() };
        let leaves_in = |lane: &Lane| {
            Some(body(lane)).filter(|_| !result.is_void()).map_or(Vec::new(), |value| builder.leaves(value))
        };
        if unroll && self.mask.get().is_full() {
            let rows: Vec<Vec<Value>> = (0..self.lanes).map(|number| leaves_in(&self.lane(number))).collect();
            let column = |(leaf, ty): (usize, Type)| {
                self.held(builder.aggregate(ty.vector(self.lanes), rows.iter().map(|row| row[leaf])))
            };
            return types.into_iter().enumerate().map(column).collect();
        }

        let results: Vec<Value> =
            types.iter().map(|&ty| self.buffers.take(builder, buffered_type(ty).vector(self.lanes))).collect();
        let (before, long) = (builder.block(), builder.context.int(64));
        builder.repeat(builder.resize(self.bits(self.mask.get()), long, false), |waiting| {
            let number = builder.math("llvm.cttz", &[waiting, builder.context.bool(true)]);
            let lane = Lane {
                widener: self,
                number,
                preheader: Some((Builder::before(before.terminator()), RefCell::default())),
            };
            for (leaf, &buffer) in leaves_in(&lane).into_iter().zip(&results) {
                let element = buffered_type(leaf.ty());
                builder.store(
                    builder.cast(Opcode::LLVMZExt, leaf, element),
                    builder.gep(element, buffer, &[number]),
                    1,
                );
            }
            let rest = builder.and(waiting, builder.sub(waiting, long.const_int(1)));
            (rest, builder.is_nonzero(rest))
        });
        self.buffers.release_all();
        let collect = |(buffer, ty): (Value, Type)| {
            self.held(builder.cast(Opcode::LLVMTrunc, builder.get(buffer), ty.vector(self.lanes)))
        };
        results.into_iter().zip(types).map(collect).collect()
    }

    pub(super) fn run_in_each_lane(&self, instruction: Value, unroll: bool) -> Vec<Value> {
        let run = || {
            self.for_each_lane(instruction.ty(), unroll, |lane| self.copy_with(instruction, |value| lane.get(value)))
        };
        let mask = self.mask.get();
        if mask.is_full() || !is_pure(instruction) {
            return run();
        }
        // Pure code may run with no lane on, and the loop over the lanes needs one.
        let nothing = || instruction.ty().leaves().into_iter().map(|leaf| self.vector_type(leaf).zero()).collect();
        self.builder.if_else(self.any(mask), run, nothing)
    }
}
