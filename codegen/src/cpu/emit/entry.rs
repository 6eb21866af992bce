//! A kernel's entry point: the loops over groups and regions, and the values that those give a region.

use super::Emission;
use super::slices::{Position, Slices};
use crate::cpu::decide::plan::Plan;
use crate::cpu::decide::traversal::Traversal;
use crate::cpu::input::Input;
use crate::cpu::rewrite::regions::{Region, Regions, Schedule};
use crate::ir::{Block, Builder, Function, Type, Value, space};
use crate::passes::binding::align_beyond_block;
use crate::primitive::{Primitive, Query};
use cruller_core::abi::{GroupRun, Launch};
use std::mem::offset_of;

pub struct Entry<'a> {
    pub emission: &'a Emission<'a>,
    pub regions: &'a Regions,
    pub plans: &'a [Plan],
    pub traversal: Traversal,
    pub chunk_lanes: u32,
    /// The private bytes of a work-item, and their alignment.
    pub frame: (u64, u64),
    pub has_barriers: bool,
    /// The local size, where the kernel fixes it.
    pub local_size: Option<[u32; 3]>,
}

/// What the loops around a row know.
struct Surroundings<'a> {
    builder: &'a Builder,
    function: Function,
    local_size: [Value; 3],
    first_group: [Value; 3],
    arena: Value,
    /// How far along the run the row starts, in work-items and in groups.
    start: Value,
    groups_done: Value,
    /// The length of a row, and the counts of rows along dimensions 1 and 2.
    extent: [Value; 3],
    shared: &'a [Value],
    schedule: Value,
}

/// The parameters of [`cruller_core::abi::CpuEntry`].
#[derive(Clone, Copy)]
enum Parameter {
    Arguments,
    Launch,
    Groups,
    LocalMemory,
    Arena,
}

/// Reads a field of a block that does not change during the launch, at the start of the function.
fn field(function: Function, block: Parameter, offset: usize, ty: Type) -> Value {
    field_at(function, function.parameter(block as u32), offset, ty)
}

fn field_at(function: Function, block: Value, offset: usize, ty: Type) -> Value {
    let builder = Builder::before(function.entry().terminator());
    builder.load(ty, builder.offset_by(block, offset as i64), 1)
}

/// Element `index` of an array of integers, as 64 bits.
fn number(function: Function, block: Parameter, offset: usize, bits: u32, index: usize) -> Value {
    let value = field(function, block, offset + index * bits as usize / 8, function.ty().context().int(bits));
    let builder = Builder::before(function.entry().terminator());
    builder.resize(value, builder.context.int(64), false)
}

impl Entry<'_> {
    pub fn emit(&self, builder: &Builder, name: &str) -> Function {
        let context = builder.context;
        let parameters = [0, 0, 0, space::LOCAL, 0].map(|space| context.pointer(space));
        let function = builder.module.add_function(name, context.void().function(&parameters));
        builder.move_to_end(function.append_block());
        let body = builder.new_block();
        builder.jump(body);
        builder.move_to_end(body);

        let of_run = |offset, bits, index| number(function, Parameter::Groups, offset, bits, index);
        let local_size = [0, 1, 2].map(|dimension| match self.local_size {
            Some(size) => context.i64(size[dimension].into()),
            None => of_run(offset_of!(GroupRun, local_size), 32, dimension),
        });
        let length = builder.mul(of_run(offset_of!(GroupRun, count), 32, 0), local_size[0]);
        let rows = builder.mul(local_size[1], local_size[2]);
        let shared: Vec<Value> = self.regions.shared.iter().map(|&ty| builder.variable(ty)).collect();
        let groups_done = builder.variable(context.int(64));
        builder.set(groups_done, context.i64(0));
        let schedule = match self.regions.schedule {
            Schedule::Agreed => builder.variable(context.int(32)),
            Schedule::ByWorkItem => builder.variable(context.int(8).array(self.regions.list.len() as u64 + 1)),
        };
        if self.regions.schedule == Schedule::ByWorkItem {
            builder.set(schedule, schedule.allocated_type().zero());
        }

        builder.count_up(length, |start| {
            let rest = builder.sub(length, start);
            let step = match self.traversal {
                Traversal::Groups | Traversal::Tiles | Traversal::FlatGroups => local_size[0],
                Traversal::Bundles => builder.math("llvm.umin", &[rest, context.i64(self.chunk_lanes.into())]),
                Traversal::Joined => rest,
                Traversal::JoinedColumns => {
                    let column = builder.math(
                        "llvm.umin",
                        &[rest, context.i64(self.chunk_lanes.max(self.emission.machine.native_lanes()).into())],
                    );
                    builder.select(builder.equal(rows, context.i64(1)), rest, column)
                }
            };
            let is_flat = self.traversal == Traversal::FlatGroups;
            let around = Surroundings {
                builder,
                function,
                local_size,
                first_group: [0, 1, 2].map(|dimension| of_run(offset_of!(GroupRun, first), 64, dimension)),
                arena: align_beyond_block(builder, function.parameter(Parameter::Arena as u32), self.frame.1),
                start,
                groups_done: builder.get(groups_done),
                extent: if is_flat {
                    [builder.mul(step, rows), context.i64(1), context.i64(1)]
                } else {
                    [step, local_size[1], local_size[2]]
                },
                shared: &shared,
                schedule,
            };
            self.emit_regions(&around);
            builder.set(groups_done, builder.add(around.groups_done, context.i64(1)));
            step
        });
        builder.ret(None);
        function
    }

    fn emit_regions(&self, around: &Surroundings) {
        let builder = around.builder;
        let mut blocks: Vec<Block> = (0..=self.regions.list.len()).map(|_| builder.new_block()).collect();
        blocks.reverse();
        let dispatch = (self.regions.schedule == Schedule::ByWorkItem).then(|| builder.new_block());
        builder.jump(blocks[0]);
        let (taking_turns, last) = (self.regions.taking_turns, builder.variable(builder.context.int(64)));
        for (number, (region, plan)) in self.regions.list.iter().zip(self.plans).enumerate() {
            builder.move_to_end(blocks[number]);
            builder.set(last, builder.context.i64(number.min(taking_turns) as i64));
            self.emit_region(around, region, plan);
            match (dispatch, &region.successors[..]) {
                (Some(dispatch), _) => drop(builder.jump(dispatch)),
                (None, []) => drop(builder.jump(blocks[blocks.len() - 1])),
                (None, &[only]) => drop(builder.jump(blocks[only])),
                (None, targets) => jump_to_one_of(builder, builder.get(around.schedule), targets, &blocks),
            }
        }
        if let Some(dispatch) = dispatch {
            builder.move_to_end(dispatch);
            let next = take_next_wanted(builder, around.schedule, builder.get(last), taking_turns);
            jump_to_one_of(builder, next, &(1..blocks.len()).collect::<Vec<_>>(), &blocks);
        }
        builder.move_to_end(blocks[blocks.len() - 1]);
    }

    fn emit_region(&self, around: &Surroundings, region: &Region, plan: &Plan) {
        let builder = around.builder;
        let zero = builder.context.i64(0);
        let mut shared = vec![zero; around.shared.len()];
        for input in region.function.instructions().filter_map(Input::of) {
            if let Input::Shared(number) = input {
                shared[number as usize] = builder.get(around.shared[number as usize]);
            }
        }
        let inputs = |position, input, ty| self.input(around, &shared, position, input, ty);
        let slices = Slices {
            builder,
            emission: self.emission,
            structure: &region.structure,
            plan,
            inputs: &inputs,
            extent: around.extent,
            reads_ahead: self.traversal != Traversal::JoinedColumns,
        };
        if region.is_shared_work() {
            slices.run_one(Position { column: zero, y: zero, z: zero });
        } else {
            slices.run_all(self.traversal.has_short_rows());
        }
    }

    /// `shared` holds the shared values as they were at the last barrier.
    fn input(&self, around: &Surroundings, shared: &[Value], position: Position, input: Input, ty: Type) -> Value {
        let (builder, function) = (around.builder, around.function);
        let (lanes, [width, height, depth]) = (builder.context.i64(self.chunk_lanes.into()), around.extent);
        let chunk = |index: Value| {
            let size = builder.context.i64((self.frame.0 * u64::from(self.chunk_lanes)) as i64);
            builder.offset(around.arena, builder.mul(index, size))
        };
        let chunks_before = |row: Value| {
            let in_row = builder.udiv(builder.add(width, builder.context.i64(i64::from(self.chunk_lanes) - 1)), lanes);
            builder.mul(row, in_row)
        };
        let of_launch = |offset| field(function, Parameter::Launch, offset, ty);
        match input {
            Input::Primitive(Primitive::Range(query, dimension)) => around.query(query, dimension, position),
            Input::Primitive(Primitive::WorkDim) => of_launch(offset_of!(Launch, work_dim)),
            Input::Primitive(Primitive::PrintfBuffer) => of_launch(offset_of!(Launch, printf_buffer)),
            Input::Primitive(Primitive::CheckHooks) => {
                let hooks = builder.offset_by(function.parameter(Parameter::Launch as u32), size_of::<Launch>() as i64);
                builder.reinterpret(hooks, ty)
            }
            Input::Primitive(_) => of_launch(offset_of!(Launch, enqueue_state)),
            Input::Arguments => function.parameter(Parameter::Arguments as u32),
            Input::Argument(offset) => field(function, Parameter::Arguments, offset as usize, ty),
            Input::ImageField { argument, field: offset } => {
                let descriptor = field(function, Parameter::Arguments, argument as usize, builder.context.pointer(0));
                field_at(function, descriptor, offset.into(), ty)
            }
            Input::LocalMemory => function.parameter(Parameter::LocalMemory as u32),
            Input::Arena => around.arena,
            Input::ArenaEnd if self.has_barriers => chunk(chunks_before(builder.mul(height, depth))),
            Input::ArenaEnd => chunk(builder.context.i64(1)),
            Input::Chunk if self.has_barriers => {
                let row = builder.add(builder.mul(position.z, height), position.y);
                chunk(builder.add(chunks_before(row), builder.udiv(position.column, lanes)))
            }
            Input::Chunk => around.arena,
            Input::ChunkLanes => lanes,
            Input::Lane | Input::FirstLane if self.has_barriers => builder.urem(position.column, lanes),
            Input::Lane | Input::FirstLane | Input::SubGroupLane => ty.zero(),
            Input::Column => position.column,
            Input::Position => {
                let origin = builder.mul(around.first_group[0], around.local_size[0]);
                builder.add(builder.add(origin, around.start), position.column)
            }
            Input::Shared(number) => shared[number as usize],
            Input::SharedAddress(number) => around.shared[number as usize],
            Input::Schedule => around.schedule,
        }
    }
}

impl Surroundings<'_> {
    fn query(&self, query: Query, dimension: usize, position: Position) -> Value {
        let builder = self.builder;
        let of_launch = |offset, bits| number(self.function, Parameter::Launch, offset, bits, dimension);
        let ask = |query| self.query(query, dimension, position);
        match query {
            Query::LocalId => [position.column, position.y, position.z][dimension],
            Query::GroupId if dimension == 0 => builder.add(self.first_group[0], self.groups_done),
            Query::GroupId => self.first_group[dimension],
            Query::GlobalId => {
                let origin = builder.add(
                    builder.mul(self.first_group[dimension], ask(Query::EnqueuedLocalSize)),
                    ask(Query::GlobalOffset),
                );
                builder.add(if dimension == 0 { builder.add(origin, self.start) } else { origin }, ask(Query::LocalId))
            }
            Query::LocalSize => self.local_size[dimension],
            Query::GlobalSize => of_launch(offset_of!(Launch, global_size), 64),
            Query::EnqueuedLocalSize => of_launch(offset_of!(Launch, enqueued_local_size), 32),
            Query::GroupCount => of_launch(offset_of!(Launch, group_count), 64),
            Query::GlobalOffset => of_launch(offset_of!(Launch, global_offset), 64),
        }
    }
}

fn jump_to_one_of(builder: &Builder, number: Value, targets: &[usize], blocks: &[Block]) {
    let switch = builder.switch(number, blocks[targets[0]]);
    targets[1..].iter().for_each(|&target| switch.add_case(number.ty().const_int(target as i64), blocks[target]));
}

/// Finds and clears the byte of the region that runs next: one of those `taking_turns` that comes after the `last`, or
/// else the first that is wanted. Some work-item always waits somewhere, if only at the kernel's end.
fn take_next_wanted(builder: &Builder, flags: Value, last: Value, taking_turns: usize) -> Value {
    let (byte, found) = (builder.context.int(8), builder.variable(builder.context.int(64)));
    let (one, round) = (builder.context.i64(1), builder.context.i64(taking_turns as i64));
    builder.repeat(builder.add(last, one), |step| {
        let number = builder.select(builder.below(round, step), builder.sub(step, round), step);
        let flag = builder.offset(flags, number);
        let is_clear = builder.equal(builder.load(byte, flag, 1), byte.zero());
        builder.store(byte.zero(), flag, 1);
        builder.set(found, number);
        (builder.add(step, one), is_clear)
    });
    builder.get(found)
}
