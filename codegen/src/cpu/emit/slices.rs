//! The loops that take one region through a group's rows, a slice of lanes at a time.

use super::widen::{Emission, Mask, Widener};
use crate::analysis::Structure;
use crate::cpu::decide::plan::{Plan, Version};
use crate::cpu::input::Input;
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::passes::copy::copy_blocks;

/// How many work-items run in scalar code between checks that keep failing.
const LEAST_UNCHECKED: u32 = 64;
const MOST_UNCHECKED: u32 = 512;

/// Where a slice's first work-item is.
#[derive(Clone, Copy)]
pub struct Position {
    pub column: Value,
    pub y: Value,
    pub z: Value,
}

pub struct Slices<'a> {
    pub builder: &'a Builder,
    pub emission: &'a Emission<'a>,
    pub structure: &'a Structure,
    pub plan: &'a Plan,
    /// An input of the given type, for the work-item at a position.
    pub inputs: &'a dyn Fn(Position, Input, Type) -> Value,
    /// The length of a row, and the counts of rows along dimensions 1 and 2.
    pub extent: [Value; 3],
    /// See [`Widener::reads_ahead`].
    pub reads_ahead: bool,
}

impl Slices<'_> {
    pub fn run_all(&self, has_short_rows: bool) {
        let (builder, width) = (self.builder, self.extent[0]);
        let along_rows = |run: &dyn Fn(Position) -> Value| {
            self.for_each_row(|y, z| builder.count_up(width, |column| run(Position { column, y, z })));
        };
        match (&self.plan.full, &self.plan.masked) {
            (_, None) => along_rows(&|position| self.run_one(position)),
            (None, Some(masked)) => along_rows(&|position| self.run_rest(None, masked, position, width)),
            (Some(full), Some(masked)) if has_short_rows => self.run_down_columns(full, masked),
            (Some(full), Some(masked)) => along_rows(&|start| {
                let column = self.run_full_while_possible(full, start);
                let run_rest =
                    || vec![self.run_rest(self.plan.narrow.as_ref(), masked, Position { column, ..start }, width)];
                // Saying that the rest is rare gives the full version first call on the registers.
                let is_done = builder.likely(builder.equal(column, width));
                let more = builder.if_else(is_done, || vec![self.number(0)], run_rest)[0];
                builder.add(builder.sub(column, start.column), more)
            }),
        }
    }

    fn widener<'a>(&'a self, version: &'a Version, inputs: &'a dyn Fn(Input, Type) -> Value) -> Widener<'a> {
        let mut widener = Widener::new(self.builder, self.emission, self.structure, version, inputs);
        widener.reads_ahead = self.reads_ahead;
        widener
    }

    fn number(&self, value: u32) -> Value {
        self.builder.context.i64(value.into())
    }

    fn for_each_row(&self, run: impl FnOnce(Value, Value)) {
        self.builder.count_up(self.extent[2], |z| {
            self.builder.count_up(self.extent[1], |y| {
                run(y, z);
                self.number(1)
            });
            self.number(1)
        });
    }

    /// Whether the row has a full slice left at `column`.
    fn fits(&self, full: &Version, column: Value) -> Value {
        self.builder.below(self.number(full.lanes - 1), self.builder.sub(self.extent[0], column))
    }

    /// Slices stay aligned, so that none spans two chunks of private memory.
    fn misalignment(&self, version: &Version, column: Value) -> Value {
        self.builder.and(column, self.number(version.lanes - 1))
    }

    /// With the rows in the inner loop, whatever depends on the column alone is computed and checked once.
    fn run_down_columns(&self, full: &Version, masked: &Version) {
        let (builder, width) = (self.builder, self.extent[0]);
        builder.count_up(width, |column| {
            let is_wide = self.fits(full, column);
            let step = builder.select(is_wide, self.number(full.lanes), self.number(masked.lanes));
            let end = builder.math("llvm.umin", &[builder.add(column, step), width]);
            self.for_each_row(|y, z| {
                let (position, after) = (Position { column, y, z }, builder.new_block());
                self.try_version(full, position, is_wide, None, after);
                if let Some(narrow) = &self.plan.narrow {
                    self.try_version(
                        narrow,
                        position,
                        builder.and(builder.not(is_wide), self.fits(narrow, column)),
                        None,
                        after,
                    );
                }
                builder.repeat(column, |column| {
                    let next = builder.add(column, self.run_rest(None, masked, Position { column, y, z }, end));
                    (next, builder.below(next, end))
                });
                builder.jump(after);
                builder.move_to_end(after);
            });
            step
        });
    }

    /// If `is_suited` and the version's checks pass, runs `count` of its lanes, or all, and jumps to `after`.
    fn try_version(&self, version: &Version, position: Position, is_suited: Value, count: Option<Value>, after: Block) {
        let builder = self.builder;
        let inputs = |input, ty| (self.inputs)(position, input, ty);
        let slice = self.widener(version, &inputs);
        builder.when(builder.likely(builder.and(is_suited, slice.check_assumptions())), || {
            slice.emit(count.map_or(Mask::FULL, |count| slice.first_lanes(count)));
            builder.jump(after);
            builder.move_to_end(builder.new_block());
        });
    }

    /// Runs full slices for as long as they fit and their checks pass, and returns the column at which that ends.
    fn run_full_while_possible(&self, full: &Version, start: Position) -> Value {
        let builder = self.builder;
        let (after, top, reached) = (builder.new_block(), builder.new_block(), builder.variable(start.column.ty()));
        let stop_unless = |condition| {
            let next = builder.new_block();
            builder.branch(builder.likely(condition), next, after);
            builder.move_to_end(next);
        };
        builder.set(reached, start.column);
        let is_aligned = builder.equal(self.misalignment(full, start.column), self.number(0));
        stop_unless(builder.and(is_aligned, self.fits(full, start.column)));
        // Where a row has edges, one slice is tried first, as it may lie on one.
        let (lanes, whole_row, span) = (self.number(full.lanes), self.extent[0], builder.variable(start.column.ty()));
        let whole_slices = |count| builder.sub(count, self.misalignment(full, count));
        builder.set(span, if full.has_edges { lanes } else { whole_row });
        let [stretch, failed, passed] = [0, 1, 2].map(|_| builder.new_block());
        builder.jump(stretch);

        builder.move_to_end(stretch);
        let first = builder.get(reached);
        let rest = whole_slices(builder.sub(whole_row, first));
        let length = builder.math("llvm.umin", &[builder.get(span), rest]);
        let row_inputs = |input, ty| (self.inputs)(Position { column: first, ..start }, input, ty);
        let row = self.widener(full, &row_inputs);
        let holds = row.check(&full.lasting, builder.sub(length, self.number(1)));
        builder.branch(builder.likely(holds), top, if full.has_edges { failed } else { after });

        // Most often only the row's last slice fails.
        builder.move_to_end(failed);
        let half = whole_slices(builder.lshr(length, self.number(1)));
        builder.set(span, builder.select(builder.equal(length, rest), builder.sub(length, lanes), half));
        builder.branch(builder.equal(length, lanes), after, stretch);

        builder.move_to_end(top);
        let column = builder.get(reached);
        let inputs = |input, ty| (self.inputs)(Position { column, ..start }, input, ty);
        let slice = self.widener(full, &inputs);
        slice.follow(&row, &full.lasting, builder.sub(column, first));
        stop_unless(slice.check_assumptions());
        slice.emit(Mask::FULL);
        let next = builder.add(column, lanes).with_no_wrap(true, true);
        builder.set(reached, next);
        builder.branch(
            builder.below(next, builder.add(first, length)),
            top,
            if full.has_edges { passed } else { after },
        );

        builder.move_to_end(passed);
        builder.set(span, builder.select(builder.equal(first, start.column), whole_row, length));
        builder.branch(self.fits(full, builder.get(reached)), stretch, after);
        builder.move_to_end(after);
        builder.get(reached)
    }

    /// Runs work-items that the full version cannot, from `position` on and short of the column `end`. Returns how many.
    fn run_rest(&self, narrow: Option<&Version>, masked: &Version, position: Position, end: Value) -> Value {
        let (builder, lanes) = (self.builder, self.number(masked.lanes));
        let room = builder.sub(lanes, self.misalignment(masked, position.column));
        let count = builder.math("llvm.umin", &[builder.sub(end, position.column), room]);
        let (after, done) = (builder.new_block(), builder.variable(count.ty()));
        builder.set(done, count);
        if let Some(narrow) = narrow {
            let is_whole = builder.equal(count, lanes);
            builder.when(is_whole, || self.try_version(narrow, position, is_whole, None, after));
        }
        if let Some(most) = self.plan.most_scalar {
            let is_enough = builder.below(self.number(most), count);
            builder.when(is_enough, || self.try_version(masked, position, is_enough, Some(count), after));
            builder.set(done, self.run_scalar_stretch(position, count, end));
        } else {
            let inputs = |input, ty| (self.inputs)(position, input, ty);
            let slice = self.widener(masked, &inputs);
            let count = builder.select(slice.check_assumptions(), count, self.number(1));
            slice.emit(slice.first_lanes(count));
            builder.set(done, count);
        }
        builder.jump(after);
        builder.move_to_end(after);
        builder.get(done)
    }

    /// Runs at least `count` work-items in scalar code, and returns how many. After a long streak of failed checks
    /// the next will probably fail too, so the stretch grows with the streak.
    fn run_scalar_stretch(&self, position: Position, count: Value, end: Value) -> Value {
        let (builder, column) = (self.builder, position.column);
        let at_entry = Builder::before(builder.block().function().entry().terminator());
        let [streak_start, streak_end] = [0, 1].map(|_| builder.variable(column.ty()));
        at_entry.set(streak_start, self.number(0));
        at_entry.set(streak_end, self.number(0));
        let start = builder.select(builder.equal(builder.get(streak_end), column), builder.get(streak_start), column);
        let streak = builder.math("llvm.umin", &[builder.sub(column, start), self.number(MOST_UNCHECKED)]);
        let skipped = builder.and(streak, builder.not(self.number(LEAST_UNCHECKED - 1)));
        let count = builder.math("llvm.umin", &[builder.sub(end, column), builder.add(count, skipped)]);
        // Read afresh, the arguments get registers here. The copies that the vector code uses have long been spilled.
        let before = builder.block();
        let inputs = |position, input, ty| {
            let value = (self.inputs)(position, input, ty);
            if !matches!(input, Input::Argument(_)) {
                return value;
            }
            let fresh = Builder::before(before.terminator()).insert(value.duplicate());
            fresh.set_volatile(true);
            fresh
        };
        let scalar = Slices { inputs: &inputs, ..*self };
        builder.count_up(count, |done| scalar.run_one(Position { column: builder.add(column, done), ..position }));
        builder.set(streak_start, start);
        builder.set(streak_end, builder.add(column, count));
        count
    }

    /// Runs one work-item in scalar code, and returns that count.
    pub fn run_one(&self, position: Position) -> Value {
        let (builder, cfg) = (self.builder, &self.structure.cfg);
        let after = builder.new_block();
        let copies = copy_blocks(&cfg.blocks, after.function(), |_| false);
        builder.jump(copies.blocks[&cfg.blocks[0]]);
        for copy in cfg.instructions().map(|original| copies.values[&original]) {
            if let Some(input) = Input::of(copy) {
                builder.move_before(copy);
                copy.replace((self.inputs)(position, input, copy.ty()));
            } else if copy.is(Opcode::LLVMRet) {
                builder.move_before(copy);
                copy.replace(builder.jump(after));
            }
        }
        builder.move_to_end(after);
        self.number(1)
    }
}
