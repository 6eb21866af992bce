//! Loops in which a work-item may wait for another.
//!
//! A group runs on one thread, so a work-item that waits must let the others run. Each such loop *pauses* when it
//! repeats: the kernel is cut there as at a barrier, but nobody waits for anybody (see [`super::region`]).

use super::input::Input;
use crate::analysis::{Cfg, Node, Rules, Shape, Shapes, Structure};
use crate::ir::{AtomicOp, Builder, Function, Opcode, Value};
use rustc_hash::FxHashSet;

const PAUSE: &str = "cpu.pause";

pub fn is_pause(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name() == PAUSE)
}

/// Pauses the loops that repeat on what they poll, if one may wait for another work-item. Returns whether it did.
///
/// A search or a retry ends by itself in scalar code, so it counts only if the kernel `needs_lanes`.
pub fn insert_pauses(kernel: Function, needs_lanes: bool) -> bool {
    if !kernel.instructions().any(is_shared_access) {
        return false;
    }
    let structure = Structure::new(kernel);
    let (cfg, polls) = (&structure.cfg, polls(&structure.cfg));
    let polls_in =
        |header: usize| polls.iter().copied().filter(move |poll| cfg.loops.contains(header, cfg.number(poll.block())));
    let decides = |header: usize, polls: FxHashSet<Value>| {
        !polls.is_empty() && swayed_by(&structure, &polls).diverges(Node::whole_loop(header))
    };
    let headers = (0..cfg.blocks.len()).filter(|&block| cfg.loops.is_header(block));
    let polling: Vec<usize> = headers.filter(|&header| decides(header, polls_in(header).collect())).collect();
    let waits = |&header: &usize| {
        let moving = dependents(cfg.blocks[header].phis());
        decides(header, polls_in(header).filter(|&poll| !is_search_or_retry(poll, &moving)).collect())
    };
    if polling.is_empty() || !(needs_lanes || polling.iter().any(waits)) {
        return false;
    }
    let mut places = Vec::new();
    for header in polling {
        // Between counting up and counting down again, a work-item would keep the lock from all others.
        let is_attempt =
            |poll: Value| count_of(poll).is_some() && poll.is_used() && polls_in(header).any(|own| own == poll);
        let counts = cfg.instructions().find(|&poll| is_attempt(poll));
        places.push((counts, cfg.graph.predecessors[header].iter().copied().fold(header, usize::max), header));
    }
    for (counts, latch, header) in places {
        let builder =
            Builder::before(counts.unwrap_or_else(|| cfg.blocks[latch].split_edge_to(cfg.blocks[header]).terminator()));
        builder.call(builder.module.declare(PAUSE, builder.context.void().function(&[])), &[]);
    }
    true
}

/// Whether the place or the expected value of a poll is new in each pass, given what is `moving` with the loop.
fn is_search_or_retry(poll: Value, moving: &FxHashSet<Value>) -> bool {
    let expected_by = |user: Value| user.is(Opcode::LLVMAtomicCmpXchg).then(|| without_casts(user.operand(1)));
    let users = poll.users().flat_map(|user| user.users().chain([user]));
    poll.address().is_some_and(|address| moving.contains(&address))
        || expected_by(poll).is_some_and(|expected| moving.contains(&expected) || is_shared_access(expected))
        || users.filter_map(expected_by).any(|expected| expected == poll)
}

/// Whether a loop repeats on what it polls. Lanes would mostly spoil each other's attempts.
pub fn has_retry_loop(structure: &Structure) -> bool {
    let polls = polls(&structure.cfg);
    !polls.is_empty() && {
        let shapes = swayed_by(structure, &polls);
        structure.nodes().any(|node| node.is_loop() && shapes.diverges(node))
    }
}

fn is_shared_access(access: Value) -> bool {
    access.address().is_some() && !access.is_plain_access()
}

fn without_casts(value: Value) -> Value {
    if value.is_cast() { without_casts(value.operand(0)) } else { value }
}

/// The accesses in loops through which a work-item can see what another does meanwhile.
fn polls(cfg: &Cfg) -> FxHashSet<Value> {
    let is_write = |access: &Value| access.address().is_some() && !access.is(Opcode::LLVMLoad);
    let writes: Vec<Value> = cfg.instructions().filter(is_write).collect();
    let can_poll =
        |&access: &Value| is_shared_access(access) && !access.is(Opcode::LLVMStore) && !hands_out_work(access, &writes);
    let in_loops = (0..cfg.blocks.len()).filter(|&block| cfg.loops.innermost[block].is_some());
    in_loops.flat_map(|block| cfg.blocks[block].instructions()).filter(can_poll).collect()
}

/// The operation and the step of an atomic that counts.
fn count_of(update: Value) -> Option<(AtomicOp, Value)> {
    let kinds = [AtomicOp::LLVMAtomicRMWBinOpAdd, AtomicOp::LLVMAtomicRMWBinOpSub];
    let is_count = update.is(Opcode::LLVMAtomicRMW) && kinds.contains(&update.atomic_op());
    is_count.then(|| (update.atomic_op(), update.operand(1))).filter(|(_, step)| !step.is_zero())
}

/// Whether this counts in memory that nothing counts back or resets. Waiting for such a count would be of no use.
fn hands_out_work(atomic: Value, writes: &[Value]) -> bool {
    let origin = |access: Value| {
        let steps = |pointer: &Value| {
            (pointer.is(Opcode::LLVMGetElementPtr) || pointer.is(Opcode::LLVMAddrSpaceCast)).then(|| pointer.operand(0))
        };
        std::iter::successors(access.address(), steps).last().and_then(Input::of)
    };
    let is_elsewhere = |write: Value| origin(write).zip(origin(atomic)).is_some_and(|(other, own)| other != own);
    count_of(atomic).is_some() && writes.iter().all(|&write| count_of(write) == count_of(atomic) || is_elsewhere(write))
}

/// `roots`, and all that is computed from them.
fn dependents(roots: impl Iterator<Item = Value>) -> FxHashSet<Value> {
    let (mut pending, mut found) = (Vec::from_iter(roots), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(value.users());
        }
    }
    found
}

/// With all else held uniform, a loop diverges exactly if `polls` decide when it ends.
fn swayed_by(structure: &Structure, polls: &FxHashSet<Value>) -> Shapes {
    let seed = |value: Value| {
        let is_foreign = value.address().is_some() || Input::of(value).is_some();
        is_foreign.then(|| if polls.contains(&value) { Shape::Varying } else { Shape::UNIFORM })
    };
    Shapes::new(structure, &Rules::certain(&seed))
}
