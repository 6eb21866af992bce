//! A kernel's entry point: the loops over groups, regions, rows and slices of lanes.

use super::copy::copy_blocks;
use super::input::Input;
use super::machine::Machine;
use super::plan::{Plan, Version};
use super::region::{Region, Regions, Schedule};
use super::widen::{Mask, Widener};
use crate::analysis::Structure;
use crate::ir::{Block, Builder, Function, Opcode, Type, Value, space};
use crate::passes::binding::align_beyond_block;
use crate::passes::{Primitive, Query};
use cruller_core::abi::{GroupRun, Launch};
use std::mem::offset_of;

/// How the work-items of a run of groups are put in rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traversal {
    /// Group after group, each by its own rows.
    Groups,
    /// Group after group, each as one row.
    FlatGroups,
    /// The kernel cannot tell its group from the next, so their rows join: memory streams, and lanes fill up.
    Fused,
    /// As `Fused`, but a chunk's width at a time down all rows, as they read the same data.
    FusedColumns,
}

pub struct Entry<'a> {
    pub machine: &'a Machine,
    pub regions: &'a Regions,
    pub plans: &'a [(Structure, Plan)],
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
    width: Value,
    rows: Value,
    shared: &'a [Value],
    schedule: Value,
}

/// Where a slice's first work-item is.
#[derive(Clone, Copy)]
struct Position<'a> {
    column: Value,
    row: Value,
    y: Value,
    z: Value,
    /// The shared values as they were at the last barrier.
    shared: &'a [Value],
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
    let builder = Builder::before(function.entry().terminator());
    builder.load(ty, builder.offset_by(function.parameter(block as u32), offset as i64), 1)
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
                Traversal::Groups | Traversal::FlatGroups => local_size[0],
                Traversal::Fused => rest,
                Traversal::FusedColumns => {
                    let column = builder.math(
                        "llvm.umin",
                        &[rest, context.i64(self.chunk_lanes.max(self.machine.native_lanes()).into())],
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
                width: if is_flat { builder.mul(step, rows) } else { step },
                rows: if is_flat { context.i64(1) } else { rows },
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
        for ((region, (structure, plan)), &block) in self.regions.list.iter().zip(self.plans).zip(&blocks) {
            builder.move_to_end(block);
            self.emit_rows(around, region, structure, plan);
            match (dispatch, &region.successors[..]) {
                (Some(dispatch), _) => drop(builder.jump(dispatch)),
                (None, []) => drop(builder.jump(blocks[blocks.len() - 1])),
                (None, &[only]) => drop(builder.jump(blocks[only])),
                (None, targets) => jump_to_one_of(builder, builder.get(around.schedule), targets, &blocks),
            }
        }
        if let Some(dispatch) = dispatch {
            builder.move_to_end(dispatch);
            let next = take_first_wanted(builder, around.schedule);
            jump_to_one_of(builder, next, &(1..blocks.len()).collect::<Vec<_>>(), &blocks);
        }
        builder.move_to_end(blocks[blocks.len() - 1]);
    }

    fn emit_rows(&self, around: &Surroundings, region: &Region, structure: &Structure, plan: &Plan) {
        let builder = around.builder;
        let (zero, one) = (builder.context.i64(0), builder.context.i64(1));
        let mut shared = vec![zero; around.shared.len()];
        for input in region.function.instructions().filter_map(Input::of) {
            if let Input::Shared(number) = input {
                shared[number as usize] = builder.get(around.shared[number as usize]);
            }
        }
        if region.is_shared_work() {
            return self.emit_scalar(
                around,
                structure,
                Position { column: zero, row: zero, y: zero, z: zero, shared: &shared },
            );
        }
        let [next_y, next_z] = [0, 1].map(|_| builder.variable(zero.ty()));
        builder.set(next_y, zero);
        builder.set(next_z, zero);
        builder.count_up(around.rows, |row| {
            let (y, z) = (builder.get(next_y), builder.get(next_z));
            builder.count_up(around.width, |column| {
                self.emit_slices(around, structure, plan, Position { column, row, y, z, shared: &shared })
            });
            let wraps = builder.equal(builder.add(y, one), around.local_size[1]);
            builder.set(next_y, builder.select(wraps, zero, builder.add(y, one)));
            builder.set(next_z, builder.add(z, builder.resize(wraps, z.ty(), false)));
            one
        });
    }

    /// Runs some of a row's work-items from `position` on, and returns their number.
    fn emit_slices(&self, around: &Surroundings, structure: &Structure, plan: &Plan, position: Position) -> Value {
        let builder = around.builder;
        let Some(masked) = &plan.masked else {
            self.emit_scalar(around, structure, position);
            return builder.context.i64(1);
        };
        let Some(full) = &plan.full else { return self.emit_masked_slice(around, structure, masked, position) };
        let column = self.emit_full_slices(around, structure, full, position);
        let run_masked = || vec![self.emit_masked_slice(around, structure, masked, Position { column, ..position })];
        let more = builder.if_else(builder.below(column, around.width), run_masked, || vec![column.ty().zero()])[0];
        builder.add(builder.sub(column, position.column), more)
    }

    /// Runs full slices for as long as they fit and their checks pass, and returns the column at which that ends.
    fn emit_full_slices(&self, around: &Surroundings, structure: &Structure, full: &Version, start: Position) -> Value {
        let builder = around.builder;
        let constant = |value: u32| builder.context.i64(value.into());
        let (after, top, reached) = (builder.new_block(), builder.new_block(), builder.variable(start.column.ty()));
        let stop_unless = |condition| {
            let next = builder.new_block();
            builder.branch(builder.likely(condition), next, after);
            builder.move_to_end(next);
        };
        let fits = |column| builder.below(constant(full.lanes - 1), builder.sub(around.width, column));
        builder.set(reached, start.column);
        stop_unless(builder.and(builder.equal(misalignment(builder, start, full), constant(0)), fits(start.column)));
        let row_inputs = |input, ty| self.input(around, start, input, ty);
        let row = Widener::new(builder, self.machine, structure, full, &row_inputs);
        stop_unless(row.check(&full.lasting, builder.sub(builder.sub(around.width, constant(1)), start.column)));
        builder.jump(top);

        builder.move_to_end(top);
        let column = builder.get(reached);
        let inputs = |input, ty| self.input(around, Position { column, ..start }, input, ty);
        let slice = Widener::new(builder, self.machine, structure, full, &inputs);
        slice.follow(&row, &full.lasting, builder.sub(column, start.column));
        stop_unless(slice.check_assumptions());
        slice.emit(Mask::FULL);
        let next = builder.add(column, constant(full.lanes)).with_no_wrap(true, true);
        builder.set(reached, next);
        builder.branch(fits(next), top, after);
        builder.move_to_end(after);
        builder.get(reached)
    }

    /// Runs the work-items from `position` on that fit one slice, and returns their number.
    fn emit_masked_slice(
        &self,
        around: &Surroundings,
        structure: &Structure,
        masked: &Version,
        position: Position,
    ) -> Value {
        let builder = around.builder;
        let inputs = |input, ty| self.input(around, position, input, ty);
        let slice = Widener::new(builder, self.machine, structure, masked, &inputs);
        let room = builder.sub(builder.context.i64(masked.lanes.into()), misalignment(builder, position, masked));
        let count = builder.math("llvm.umin", &[builder.sub(around.width, position.column), room]);
        let count = builder.select(slice.check_assumptions(), count, builder.context.i64(1));
        slice.emit(slice.first_lanes(count));
        count
    }

    fn emit_scalar(&self, around: &Surroundings, structure: &Structure, position: Position) {
        let builder = around.builder;
        let after = builder.new_block();
        let copies = copy_blocks(&structure.cfg.blocks, around.function, |_| false);
        builder.jump(copies.blocks[&structure.cfg.blocks[0]]);
        for copy in structure.cfg.instructions().map(|original| copies.values[&original]) {
            if let Some(input) = Input::of(copy) {
                builder.move_before(copy);
                copy.replace(self.input(around, position, input, copy.ty()));
            } else if copy.is(Opcode::LLVMRet) {
                builder.move_before(copy);
                copy.replace(builder.jump(after));
            }
        }
        builder.move_to_end(after);
    }

    fn input(&self, around: &Surroundings, position: Position, input: Input, ty: Type) -> Value {
        let (builder, function) = (around.builder, around.function);
        let lanes = builder.context.i64(self.chunk_lanes.into());
        let chunk = |index: Value| {
            let size = builder.context.i64((self.frame.0 * u64::from(self.chunk_lanes)) as i64);
            builder.offset(around.arena, builder.mul(index, size))
        };
        let chunks_before = |row: Value| {
            let in_row =
                builder.udiv(builder.add(around.width, builder.context.i64(i64::from(self.chunk_lanes) - 1)), lanes);
            builder.mul(row, in_row)
        };
        let of_launch = |offset| field(function, Parameter::Launch, offset, ty);
        match input {
            Input::Primitive(Primitive::Range(query, dimension)) => around.query(query, dimension, position),
            Input::Primitive(Primitive::WorkDim) => of_launch(offset_of!(Launch, work_dim)),
            Input::Primitive(Primitive::PrintfBuffer) => of_launch(offset_of!(Launch, printf_buffer)),
            Input::Primitive(_) => of_launch(offset_of!(Launch, enqueue_state)),
            Input::Arguments => function.parameter(Parameter::Arguments as u32),
            Input::Argument(offset) => field(function, Parameter::Arguments, offset as usize, ty),
            Input::LocalMemory => function.parameter(Parameter::LocalMemory as u32),
            Input::Arena => around.arena,
            Input::ArenaEnd if self.has_barriers => chunk(chunks_before(around.rows)),
            Input::ArenaEnd => chunk(builder.context.i64(1)),
            Input::Chunk if self.has_barriers => {
                chunk(builder.add(chunks_before(position.row), builder.udiv(position.column, lanes)))
            }
            Input::Chunk => around.arena,
            Input::ChunkLanes => lanes,
            Input::Lane | Input::FirstLane if self.has_barriers => builder.urem(position.column, lanes),
            Input::Lane | Input::FirstLane => ty.zero(),
            Input::Column => position.column,
            Input::Shared(number) => position.shared[number as usize],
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

/// Slices stay aligned, so that none spans two chunks.
fn misalignment(builder: &Builder, position: Position, version: &Version) -> Value {
    builder.and(position.column, builder.context.i64(i64::from(version.lanes) - 1))
}

fn jump_to_one_of(builder: &Builder, number: Value, targets: &[usize], blocks: &[Block]) {
    let switch = builder.switch(number, blocks[targets[0]]);
    targets[1..].iter().for_each(|&target| switch.add_case(number.ty().const_int(target as i64), blocks[target]));
}

/// Finds and clears the first byte that is set. Some work-item always waits somewhere, if only at the kernel's end.
fn take_first_wanted(builder: &Builder, flags: Value) -> Value {
    let (byte, found) = (builder.context.int(8), builder.variable(builder.context.int(64)));
    builder.repeat(builder.context.i64(1), |number| {
        let flag = builder.offset(flags, number);
        let is_clear = builder.equal(builder.load(byte, flag, 1), byte.zero());
        builder.store(byte.zero(), flag, 1);
        builder.set(found, number);
        (builder.add(number, builder.context.i64(1)), is_clear)
    });
    builder.get(found)
}
