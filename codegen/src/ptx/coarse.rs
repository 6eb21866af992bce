//! A version of a kernel in which each thread runs several work-items in step.
//!
//! A thread that loads a word or two and ends spends most of its life starting and waiting. With several work-items it
//! starts once, has all their loads in flight together, and works out only once what they have in common.
//!
//! They share one path. Where their paths would part, the thread starts again and runs them one after another. So that
//! may only happen before it has had any effect, and should be rare, as it is at the edge of a range.

use super::entry::Entry;
use super::primitives::{axis_of, register, shapes_in_warp};
use crate::Result;
use crate::analysis::{Cfg, Stride};
use crate::ir::{Block, Builder, Function, Opcode, Value, space};
use crate::passes::{self, copy};
use crate::primitive::is_pure;
use cruller_core::program::PtxEntry;
use inkwell::targets::TargetMachine;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most instructions that the work-items of a thread have together.
const MOST_INSTRUCTIONS: usize = 600;
/// Where lanes lie more bytes apart than this, the cache must keep a warp's lines for its next access, and more
/// work-items at once would push them out.
const LONGEST_STRIDE: u64 = 16;

/// The coarse version of an entry, if that promises a gain.
pub fn version_of<'a>(entry: &Entry<'a>, machine: &TargetMachine) -> Result<Option<Entry<'a>>> {
    let Some(count) = best_count(entry) else { return Ok(None) };
    let mut copy = entry.copy();
    passes::structure(copy.function, Some(machine))?;
    if is_dense(copy.function) && coarsen(&mut copy, count, machine)? {
        return Ok(Some(copy));
    }
    copy.function.erase();
    Ok(None)
}

fn best_count(entry: &Entry) -> Option<u32> {
    let parts = Parts::of(entry).filter(Parts::stay_together)?;
    let is_shared_load = |load: Value| is_data(load) && !parts.own.contains(&load);
    let pays = !parts.cfg.has_cycle() || parts.cfg.instructions_in_loops().any(is_shared_load);
    let fits = |&count: &u32| parts.own.len() * count as usize <= MOST_INSTRUCTIONS;
    [PtxEntry::MOST_ITEMS, 2].into_iter().find(fits).filter(|_| pays)
}

fn is_dense(function: Function) -> bool {
    let shapes = shapes_in_warp(function);
    function.instructions().filter_map(Value::address).all(|address| {
        let is_near = shapes.usual_stride(address).map(|stride| stride.unsigned_abs() <= LONGEST_STRIDE);
        is_near.unwrap_or(shapes.of(address).stride() != Some(Stride::Dynamic))
    })
}

/// Has each thread run `count` work-items. Returns whether it can.
pub fn coarsen(entry: &mut Entry, count: u32, machine: &TargetMachine) -> Result<bool> {
    let Some(parts) = Parts::of(entry).filter(Parts::stay_together) else { return Ok(false) };
    entry.set_items_per_thread(count);
    let block = Stretch { axis: parts.axis, count };
    let start_again = one_after_another(entry.function, &parts.cfg, block);
    in_step(&parts, block, start_again);
    // `reassociate` lets one work-item's `y + 1` meet the next one's `y`.
    const PASSES: &str = "early-cse,reassociate,instcombine<no-verify-fixpoint>,gvn,simplifycfg,adce";
    passes::run_on(entry.function, PASSES, Some(machine)).map(|()| true)
}

/// Whether this reads memory other than the parameter.
fn is_data(value: Value) -> bool {
    let is_global = |load: Value| load.operand(0).ty().address_space() == space::GLOBAL;
    (value.is(Opcode::LLVMLoad) && is_global(value)) || value.intrinsic().is_some_and(|name| name.contains(".tex."))
}

fn has_effect(step: Value) -> bool {
    !(is_pure(step) || step.is_phi() || step.is_terminator() || (step.is(Opcode::LLVMLoad) && step.is_plain_access()))
}

/// An entry's code, as the work-items of one thread see it.
struct Parts {
    cfg: Cfg,
    axis: usize,
    /// The instructions that each of them needs for itself.
    own: FxHashSet<Value>,
}

impl Parts {
    fn of(entry: &Entry) -> Option<Self> {
        let (axis, function) = (entry.free_groups?.coarse_axis(), entry.function);
        let is_root = |&step: &Value| axis_of(step, "tid") == Some(axis) || has_effect(step);
        let has_variables = function.instructions().any(|step| step.is(Opcode::LLVMAlloca));
        let own = Value::dependents(function.instructions().filter(is_root));
        (!has_variables).then(|| Self { cfg: Cfg::new(function), axis, own })
    }

    fn forks(&self) -> impl Iterator<Item = Value> {
        self.cfg.blocks.iter().map(|block| block.terminator()).filter(|branch| self.own.contains(branch))
    }

    /// Whether their paths can part only by their ids or by rare data, and only while it costs little to start again.
    fn stay_together(&self) -> bool {
        let from_data = Value::dependents(self.cfg.instructions().filter(|&step| is_data(step)));
        let lasting = self.cfg.instructions().filter(|&step| has_effect(step)).chain(self.cfg.instructions_in_loops());
        let starts = FxHashSet::from_iter(lasting.map(Value::block));
        let later = FxHashSet::from_iter(starts.into_iter().flat_map(|start| Cfg::order_from(start, |_| true)));
        let is_lopsided = |block: Block| block.successors().any(|target| block.seldom_leads_to(target));
        self.forks()
            .all(|fork| (!from_data.contains(&fork) || is_lopsided(fork.block())) && !later.contains(&fork.block()))
    }
}

/// The kernel sees a block that is `count` times as long along `axis` as the real one.
#[derive(Clone, Copy)]
struct Stretch {
    axis: usize,
    count: u32,
}

impl Stretch {
    /// The place in that block of a thread's work-item. Along a row the warp stays dense; across rows, a thread takes
    /// neighbours, which tend to read the same data.
    fn place(self, builder: &Builder, item: Value) -> Value {
        let thread = register(builder, "tid", self.axis);
        let (outer, length, inner) = match self.axis {
            0 => (item, register(builder, "ntid", 0), thread),
            _ => (thread, thread.ty().const_int(self.count.into()), item),
        };
        builder.add(builder.mul(outer, length).with_no_wrap(true, true), inner).with_no_wrap(true, true)
    }

    /// Has `step` see that block, as `item`.
    fn apply(self, step: Value, item: Value) {
        let builder = Builder::before(step);
        if axis_of(step, "tid") == Some(self.axis) {
            step.replace(self.place(&builder, item));
        } else if axis_of(step, "ntid") == Some(self.axis) {
            let count = step.ty().const_int(self.count.into());
            step.replace(builder.mul(register(&builder, "ntid", self.axis), count).with_no_wrap(true, true));
        }
    }
}

/// Adds a loop that runs the code for each work-item and then returns. Returns its start.
fn one_after_another(function: Function, cfg: &Cfg, block: Stretch) -> Block {
    let (copies, start) = (copy::copy_blocks(&cfg.blocks, function, |_| false), function.append_block());
    let builder = Builder::at_end(start);
    builder.count_up(builder.context.i32(block.count.into()), |item| {
        let next = builder.new_block();
        builder.jump(copies.blocks[&function.entry()]);
        for step in cfg.instructions().map(|step| copies.values[&step]) {
            if step.is(Opcode::LLVMRet) {
                Builder::before(step).jump(next);
                step.erase();
            } else {
                block.apply(step, item);
            }
        }
        builder.move_to_end(next);
        item.ty().const_int(1)
    });
    builder.ret(None);
    start
}

/// Repeats each own instruction for the other work-items, and leaves for `start_again` where they disagree.
fn in_step(parts: &Parts, block: Stretch, start_again: Block) {
    let (steps, forks) = (Vec::from_iter(parts.cfg.instructions()), Vec::from_iter(parts.forks()));
    let own = Vec::from_iter(steps.iter().copied().filter(|step| parts.own.contains(step) && !step.is_terminator()));
    let repeat = |&step: &Value| (step, Builder::before(step).insert(copy::duplicate(step)));
    let others = Vec::from_iter((1..block.count).map(|_| FxHashMap::from_iter(own.iter().map(repeat))));
    for copies in &others {
        for step in &own {
            let operands = (0..).zip(step.operands()).filter_map(|(index, old)| Some((index, copies.get(&old)?)));
            operands.for_each(|(index, &new)| copies[step].set_operand(index, new));
        }
    }
    for fork in forks {
        let (choice, builder) = (fork.operand(0), Builder::splitting_at(fork));
        let agreements = others.iter().map(|copies| builder.equal(copies[&choice], choice));
        let all_agree = agreements.fold(builder.context.bool(true), |all, one| builder.and(one, all));
        builder.branch(all_agree, fork.block(), start_again);
    }
    let number = |item: i64| start_again.function().module().context().i32(item);
    for (item, copies) in (1..).zip(&others) {
        own.iter().for_each(|step| block.apply(copies[step], number(item)));
    }
    steps.into_iter().for_each(|step| block.apply(step, number(0)));
}
