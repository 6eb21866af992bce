//! Keeps spin locks from hanging where lanes run in step.
//!
//! A lane that leaves a loop waits there for the others. If it holds a lock that they spin on, they never come. Programs
//! therefore release the lock inside the loop, but to LLVM code that only leads out of a loop is no part of it. So the
//! way from a polling loop to each write that it may be waiting for is put back inside:
//!
//! ```text
//! while (!take(lock));  work;  release(lock);
//! do { next = REPEAT;  if (take(lock)) { work;  release(lock);  next = ON; } } while (rejoin(next == REPEAT));
//! ```
//!
//! The optimiser cannot see through [`Primitive::Rejoin`], and so cannot undo this.

use crate::Result;
use crate::analysis::{Cfg, Structure, is_ended_by, is_shared_access};
use crate::ir::{Block, Builder, Function, Opcode, Value, space};
use crate::primitive::Primitive;
use rustc_hash::FxHashSet;

/// The kernel must have its calls inlined, and its loops not yet rotated or peeled.
pub fn enclose_releases(kernel: Function) -> Result<()> {
    if !kernel.instructions().any(is_shared_access) {
        return Ok(());
    }
    let conditions = kernel.blocks().map(Block::terminator).filter(|end| end.block().successors().count() > 1);
    let tested = closure(conditions, |value| Vec::from_iter(value.operands().filter(|input| input.is_instruction())));
    let is_poll = |access: &Value| is_shared_access(*access) && tested.contains(access);
    let polls = Vec::from_iter(Cfg::new(kernel).instructions_in_loops().filter(is_poll));
    // A write whose outcome is tested is itself an attempt, as in a loop that adds floats.
    let is_write = |access: &Value| access.address().is_some() && !access.is(Opcode::LLVMLoad);
    let writes = kernel.instructions().filter(|write| is_write(write) && !tested.contains(write));
    let releases = Vec::from_iter(writes.filter(|&write| polls.iter().any(|&poll| may_overlap(poll, write))));
    if releases.is_empty() {
        return Ok(());
    }
    for rest in releases.iter().filter_map(|release| release.next()) {
        rest.block().split_off_head(rest);
    }
    super::structure(kernel, None)?;
    let structure = Structure::new(kernel);
    let cfg = &structure.cfg;
    let lock_at = |header: usize| {
        let is_own = |poll: &Value| cfg.loops.contains(header, cfg.number(poll.block()));
        let own = FxHashSet::from_iter(polls.iter().copied().filter(is_own));
        let awaited = releases.iter().copied().filter(|&write| own.iter().any(|&poll| may_overlap(poll, write)));
        is_ended_by(&structure, header, &own).then(|| (cfg.blocks[header], Vec::from_iter(awaited)))
    };
    let locks = Vec::from_iter((0..cfg.blocks.len()).filter(|&block| cfg.loops.is_header(block)).filter_map(lock_at));
    // With all values in variables, edges can move freely.
    super::run_on(kernel, "reg2mem", None)?;
    locks.into_iter().for_each(|(header, releases)| enclose(header, &releases));
    super::run_on(kernel, "mem2reg", None)
}

/// Different arguments and variables are taken to be different memory, and nobody else can write to private memory.
fn may_overlap(one: Value, other: Value) -> bool {
    let origin = |access: Value| {
        let step = |pointer: &Value| {
            matches!(pointer.operation(), Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast))
                .then(|| pointer.operand(0))
        };
        std::iter::successors(access.address(), step).last().filter(|base| base.ty().address_space() != space::PRIVATE)
    };
    let may_be_same = |(one, other): (Value, Value)| one == other || one.is_instruction() || other.is_instruction();
    origin(one).zip(origin(other)).is_some_and(may_be_same)
}

/// Grows the loop at `header` until it holds `releases`, but never past a place where work-items act together.
fn enclose(header: Block, releases: &[Value]) {
    let cfg = Cfg::new(header.function());
    let (graph, start) = (&cfg.graph, cfg.number(header));
    let is_after = |block: &usize| graph.dominates(start, *block);
    let is_collective = |primitive: Primitive| primitive == Primitive::Barrier || primitive.is_across_sub_group();
    let has_collective =
        |&block: &usize| cfg.blocks[block].instructions().filter_map(Primitive::called_by).any(is_collective);
    let barred = closure((0..cfg.blocks.len()).filter(is_after).filter(has_collective), |block| {
        graph.successors[block].iter().copied().filter(is_after)
    });
    let ends = releases.iter().map(|release| cfg.number(release.block()));
    let ends = Vec::from_iter(ends.filter(|block| is_after(block) && !barred.contains(block)));
    if ends.is_empty() {
        return;
    }
    let inside = closure(ends, |block| graph.predecessors[block].iter().copied().filter(is_after));

    let builder = Builder::at_end(header);
    let (int, latch, exit) = (builder.context.int(32), builder.new_block(), builder.new_block());
    let (next, mut targets) = (builder.variable(int), vec![header]);
    for source in (0..cfg.blocks.len()).filter(|block| inside.contains(block)) {
        for &target in graph.successors[source].iter().filter(|&target| *target == start || !inside.contains(target)) {
            let target = cfg.blocks[target];
            let number = targets.iter().position(|&known| known == target).unwrap_or(targets.len());
            targets.extend((number == targets.len()).then_some(target));
            builder.move_to_end(builder.new_block());
            cfg.blocks[source].redirect(target, builder.block());
            builder.set(next, int.const_int(number as i64));
            builder.jump(latch);
        }
    }
    builder.move_to_end(latch);
    let repeats = builder.equal(builder.get(next), int.zero());
    builder.branch(Primitive::Rejoin.call(&builder, &[repeats], repeats.ty()), header, exit);
    builder.move_to_end(exit);
    let choice = builder.switch(builder.get(next), targets.pop().unwrap_or(header));
    (0..).zip(targets).skip(1).for_each(|(number, target)| choice.add_case(int.const_int(number), target));
}

/// `starts`, and all that steps from them reach.
fn closure<T: Copy + Eq + std::hash::Hash, Steps: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    steps: impl Fn(T) -> Steps,
) -> FxHashSet<T> {
    let (mut pending, mut found) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(steps(item));
        }
    }
    found
}
