//! Lets a work-item that waits for another give way.
//!
//! A group runs on one thread, so a loop that waits must let the other work-items run. It *pauses* when it repeats: the
//! kernel is cut there as at a barrier, but nobody waits for anybody (see [`super::regions`]).

use crate::analysis::{Structure, is_shared_access};
use crate::cpu::analyse::polls::polling_loops;
use crate::ir::{Block, Builder, Function, Value};
use crate::primitive::Primitive;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// Why a region starts. Regions are numbered in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    Start,
    /// The work-item has let others run, and may go on at any time.
    Pause,
    /// The lanes of a sub-group that paused on the way must be together again.
    Meeting,
    Barrier,
}

const PAUSE: &str = "cpu.pause";
const MEETING: &str = "cpu.meeting";

impl Stop {
    pub fn at(instruction: Value) -> Option<Stop> {
        match instruction.callee()?.name().as_str() {
            PAUSE => Some(Stop::Pause),
            MEETING => Some(Stop::Meeting),
            _ => (Primitive::called_by(instruction)? == Primitive::Barrier).then_some(Stop::Barrier),
        }
    }
}

fn mark(name: &str, place: Value) -> Value {
    let builder = Builder::before(place);
    builder.call(builder.module.declare(name, builder.context.void().function(&[])), &[])
}

/// Pauses all loops that poll, if one of them waits or the kernel `needs_lanes`. Returns whether it did.
pub fn insert(kernel: Function, needs_lanes: bool) -> bool {
    if !kernel.instructions().any(is_shared_access) {
        return false;
    }
    let structure = Structure::new(kernel);
    let (cfg, loops) = (&structure.cfg, polling_loops(&structure));
    if !loops.iter().any(|polling| polling.waits || needs_lanes) {
        return false;
    }
    let around = |instruction: Value| cfg.loops.around(cfg.number(instruction.block()));
    let with_sub_groups: FxHashSet<usize> =
        cfg.instructions().filter(|&call| is_across(call)).flat_map(around).collect();
    let with_pauses: BTreeSet<usize> = loops.iter().flat_map(|polling| cfg.loops.around(polling.header)).collect();
    let mut pauses = Vec::new();
    for header in with_pauses {
        let latch = cfg.graph.predecessors[header].iter().copied().fold(header, usize::max);
        let repetition = cfg.blocks[latch].split_edge_to(cfg.blocks[header]).terminator();
        // Or a lane could meet another that is a pass behind.
        if with_sub_groups.contains(&header) {
            mark(MEETING, repetition);
        }
        if let Some(polling) = loops.iter().find(|polling| polling.header == header) {
            // Between counting up and counting down again, a work-item would keep the lock from all others.
            pauses.push(mark(PAUSE, polling.counting_attempt.unwrap_or(repetition)));
        }
    }
    meet_before_sub_group_operations(pauses);
    true
}

fn is_across(call: Value) -> bool {
    Primitive::called_by(call).is_some_and(Primitive::is_across_sub_group)
}

/// Marks the first sub-group operation on each path from a pause, unless a barrier comes before it.
fn meet_before_sub_group_operations(mut pending: Vec<Value>) {
    let mut seen = FxHashSet::default();
    while let Some(step) = pending.pop() {
        if !seen.insert(step) || Stop::at(step) == Some(Stop::Barrier) {
            continue;
        }
        if is_across(step) {
            mark(MEETING, step);
        } else if let Some(next) = step.next() {
            pending.push(next);
        } else {
            pending.extend(step.block().successors().map(Block::first_after_phis));
        }
    }
}
