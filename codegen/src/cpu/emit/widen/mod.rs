//! The vectoriser: emits a region for several neighbouring work-items at once, as the lanes of vectors.
//!
//! Between two barriers, work-items may run in any order. So it is right to run several in step, each instruction for
//! all of them before the next, provided that a work-item has no effect where its own path does not lead.
//!
//! | Term | Meaning |
//! |---|---|
//! | slice | the work-items that run together, one in each *lane* |
//! | mask | the lanes that are *on*: those whose path leads to the current block |
//! | linear | a value that steps by one *stride* from lane to lane; *uniform* if that is 0. It is kept as lane 0's scalar. |
//! | varying | any other value. It is one vector for each of its numbers. |
//! | likely | linear unless, say, an index wraps. It has both forms, and LLVM later drops one that is not used. |
//! | guard | the scalar condition under which a likely value is linear |
//! | assumption | a guard that is checked before the slice starts, so that the code can take it as true |
//! | packed | a kernel's own vector that stays whole, with one lane's elements after another's |

mod across;
mod call;
mod control;
mod each_lane;
mod gather;
mod linear;
mod mask;
mod memory;
mod nearby;
mod operation;
mod packed;
mod places;
mod prefetch;
mod quads;
mod table;

pub use call::Emission;
pub use mask::Mask;

use crate::analysis::{Shape, Shapes, Stride, Structure};
use crate::cpu::decide::plan::Version;
use crate::cpu::input::{Input, is_place, is_pure};
use crate::cpu::machine::Machine;
use crate::ir::{Builder, Opcode, Type, Value};
use crate::passes::copy::duplicate;
use crate::primitive::Primitive;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};

/// What has been emitted for a value.
#[derive(Clone, Default)]
struct Emitted {
    /// Lane 0's value, if it is linear or likely so. That lane need not be active.
    base: Option<Value>,
    /// A stride that is not constant.
    stride: Option<Value>,
    guard: Option<Value>,
    vectors: Vec<Value>,

    packed: Option<Value>,
}

pub struct Widener<'a> {
    builder: &'a Builder,
    emission: &'a Emission<'a>,
    machine: &'a Machine,
    lanes: u32,
    structure: &'a Structure,
    shapes: &'a Shapes,
    packed: &'a FxHashSet<Value>,
    /// Lane 0's value of an input of the given type.
    inputs: &'a dyn Fn(Input, Type) -> Value,
    emitted: RefCell<FxHashMap<Value, Emitted>>,
    /// The lanes that run the current block. Only pure code runs with none.
    mask: Cell<Mask>,
    /// In a callee, a variable for each number that it returns.
    results: Vec<Value>,
    flow: control::Flow,
    buffers: each_lane::Buffers,
    /// Whether the slices that follow along the row run soon, so that their data is worth fetching.
    pub reads_ahead: bool,
}

impl<'a> Widener<'a> {
    pub fn new(
        builder: &'a Builder,
        emission: &'a Emission<'a>,
        structure: &'a Structure,
        &Version { lanes, ref shapes, ref packed, .. }: &'a Version,
        inputs: &'a dyn Fn(Input, Type) -> Value,
    ) -> Self {
        let (emitted, flow, buffers) = Default::default();
        Widener {
            builder,
            emission,
            machine: emission.machine,
            results: Vec::new(),
            lanes,
            structure,
            shapes,
            packed,
            inputs,
            emitted,
            mask: Cell::new(Mask::FULL),
            flow,
            buffers,
            reads_ahead: false,
        }
    }

    /// Emits the checks behind [`Shapes::assumed`], and returns whether all pass. The region may run only if they do,
    /// or with lane 0 alone, for which every stride is right.
    pub fn check_assumptions(&self) -> Value {
        let unchecked = |assumed: &&Value| !self.emitted.borrow().contains_key(assumed);
        let assumed: Vec<Value> = self.shapes.assumed.iter().filter(unchecked).copied().collect();
        self.check(&assumed, self.builder.context.i64(i64::from(self.lanes) - 1))
    }

    /// Emits the checks that some of the assumptions hold from lane 0 to the work-item `reach` further on.
    pub fn check(&self, assumed: &[Value], reach: Value) -> Value {
        let mut holds = self.builder.context.bool(true);
        for &value in assumed {
            value.operands().for_each(|operand| self.emit_early(operand));
            let mut emitted =
                if is_place(value) { self.read_place(value) } else { self.emit_linear_over(value, reach) };
            holds = emitted.guard.take().map_or(holds, |guard| self.builder.and(guard, holds));
            self.record(value, emitted);
        }
        holds
    }

    /// Takes over what an `earlier` slice, `distance` work-items back, has checked as far as this one.
    pub fn follow(&self, earlier: &Widener, checked: &[Value], distance: Value) {
        let builder = self.builder;
        for &value in checked {
            let stride = earlier.stride(value);
            let base =
                builder.add(earlier.base(value), builder.mul(stride, builder.resize(distance, stride.ty(), false)));
            self.record(value, Emitted { base: Some(base), stride: Some(stride), ..Emitted::default() });
        }
    }

    /// Lane 0's next region, with the guard that it is every lane's.
    fn read_place(&self, load: Value) -> Emitted {
        let (builder, address) = (self.builder, self.base(load.operand(0)));
        let [first, all] =
            [load.ty(), load.ty().vector(self.lanes)].map(|ty| builder.load(ty, address, load.alignment()));
        let agree = self.held(builder.equal(all, builder.splat(first, self.lanes)));
        Emitted { base: Some(first), guard: Some(self.all(Mask(Some(agree)))), ..Emitted::default() }
    }

    fn emit_early(&self, value: Value) {
        if value.is_instruction() && !self.emitted.borrow().contains_key(&value) {
            value.operands().for_each(|operand| self.emit_early(operand));
            let emitted =
                Input::of(value).map_or_else(|| self.emit_linear(value), |input| self.read_input(input, value));
            self.record(value, emitted);
        }
    }

    fn read_input(&self, input: Input, call: Value) -> Emitted {
        Emitted { base: Some((self.inputs)(input, call.ty())), ..Emitted::default() }
    }

    fn record(&self, value: Value, emitted: Emitted) {
        self.emitted.borrow_mut().insert(value, emitted);
    }

    fn emit_instruction(&self, instruction: Value) {
        if self.emitted.borrow().contains_key(&instruction) {
            return;
        }
        self.builder.locate_at(instruction);
        let shape = self.shapes.of(instruction);
        let scalar = |base| Emitted { base: Some(base), ..Emitted::default() };
        let emitted = if let Some(input) = Input::of(instruction) {
            self.read_input(input, instruction)
        } else if Primitive::called_by(instruction) == Some(Primitive::Ballot) {
            scalar(self.ballot(instruction))
        } else if Primitive::called_by(instruction) == Some(Primitive::Reduce) {
            scalar(self.reduce(instruction))
        } else if shape.is_uniform() && instruction.operands().all(|operand| self.shapes.of(operand).is_uniform()) {
            scalar(self.copy_with(instruction, |operand| self.base(operand)))
        } else if self.packed.contains(&instruction) {
            self.emit_packed(instruction)
                .map_or_else(Emitted::default, |packed| self.with_elements(instruction, packed))
        } else {
            let mut emitted = if shape == Shape::Varying { Emitted::default() } else { self.emit_linear(instruction) };
            if !shape.is_linear() {
                emitted.vectors = self.emit_varying(instruction);
            }
            emitted
        };
        self.record(instruction, emitted);
    }

    fn emit_varying(&self, instruction: Value) -> Vec<Value> {
        let special = match instruction.opcode() {
            Some(Opcode::LLVMLoad | Opcode::LLVMStore) => self.emit_access(instruction),
            _ if is_pure(instruction) => self.emit_operation(instruction),
            _ => self.emit_call(instruction).or_else(|| self.emit_across_lanes(instruction)),
        };
        special.unwrap_or_else(|| self.run_in_each_lane(instruction, false))
    }

    /// A scalar copy of an instruction, on other operands.
    fn copy_with(&self, instruction: Value, operand: impl Fn(Value) -> Value) -> Value {
        let copy = duplicate(instruction);
        (0..).zip(instruction.operands()).for_each(|(index, old)| copy.set_operand(index, operand(old)));
        self.builder.insert(copy)
    }

    fn base(&self, value: Value) -> Value {
        self.emitted.borrow().get(&value).map_or(value, |emitted| emitted.base.expect("the value is linear"))
    }

    fn guard(&self, value: Value) -> Option<Value> {
        self.emitted.borrow().get(&value).and_then(|emitted| emitted.guard)
    }

    /// The type of a value's stride.
    fn stride_type(&self, ty: Type) -> Type {
        if ty.is_int() { ty } else { self.builder.context.int(64) }
    }

    fn stride(&self, value: Value) -> Value {
        match self.shapes.of(value).stride() {
            Some(Stride::Constant(stride)) => self.stride_type(value.ty()).const_int(stride),
            _ => self.emitted.borrow()[&value].stride.expect("the value is linear"),
        }
    }

    /// The type that holds a number for all lanes.
    fn vector_type(&self, leaf: Type) -> Type {
        if leaf.is_bool() { self.mask_type() } else { leaf.vector(self.lanes) }
    }

    /// 0, 1, 2 and so on.
    fn lane_numbers(&self, ty: Type) -> Value {
        ty.vector(self.lanes)
            .const_aggregate(&(0..self.lanes).map(|lane| ty.const_int(lane.into())).collect::<Vec<_>>())
    }

    fn broadcast(&self, scalar: Value) -> Vec<Value> {
        let builder = self.builder;
        let spread = |leaf: Value| builder.cast(Opcode::LLVMSExt, leaf, self.vector_type(leaf.ty()).scalar());
        builder.leaves(scalar).into_iter().map(|leaf| builder.splat(spread(leaf), self.lanes)).collect()
    }

    /// One vector for each number in `value`, whatever its shape.
    fn vectors(&self, value: Value) -> Vec<Value> {
        let (builder, shape) = (self.builder, self.shapes.of(value));
        if !shape.is_linear() {
            return self.emitted.borrow()[&value].vectors.clone();
        }
        let bases = self.broadcast(self.base(value));
        if shape.is_uniform() {
            return bases;
        }
        let stride = self.stride(value);
        vec![builder.advance(bases[0], builder.mul(builder.splat(stride, self.lanes), self.lane_numbers(stride.ty())))]
    }

    fn vector(&self, value: Value) -> Value {
        self.vectors(value)[0]
    }
}
