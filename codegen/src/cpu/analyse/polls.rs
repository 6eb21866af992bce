//! Loops that repeat on what they see other work-items do.

use crate::analysis::{Cfg, Structure, is_ended_by, is_shared_access};
use crate::cpu::input::Input;
use crate::ir::{AtomicOp, Opcode, Value};
use rustc_hash::FxHashSet;

/// A loop that polls.
pub struct PollingLoop {
    pub header: usize,
    /// The atomic with which it tries its luck, if that counts and is then taken back.
    pub counting_attempt: Option<Value>,
    /// Whether it may repeat until another work-item acts. A search or a retry ends by itself in scalar code.
    pub waits: bool,
}

pub fn polling_loops(structure: &Structure) -> Vec<PollingLoop> {
    let (cfg, polls) = (&structure.cfg, polls(&structure.cfg));
    let polls_in =
        |header: usize| polls.iter().copied().filter(move |poll| cfg.loops.contains(header, cfg.number(poll.block())));
    let decides = |header: usize, polls: FxHashSet<Value>| is_ended_by(structure, header, &polls);
    let headers = (0..cfg.blocks.len()).filter(|&block| cfg.loops.is_header(block));
    let describe = |header: usize| {
        let is_attempt =
            |poll: Value| count_of(poll).is_some() && poll.is_used() && polls_in(header).any(|own| own == poll);
        let moving = Value::dependents(cfg.blocks[header].phis());
        let waits = decides(header, polls_in(header).filter(|&poll| !is_search_or_retry(poll, &moving)).collect());
        PollingLoop { header, counting_attempt: cfg.instructions().find(|&poll| is_attempt(poll)), waits }
    };
    headers.filter(|&header| decides(header, polls_in(header).collect())).map(describe).collect()
}

/// Whether the place or the expected value of a poll is new in each pass, given what is `moving` with the loop.
fn is_search_or_retry(poll: Value, moving: &FxHashSet<Value>) -> bool {
    let expected_by = |user: Value| user.is(Opcode::LLVMAtomicCmpXchg).then(|| without_casts(user.operand(1)));
    let users = poll.users().flat_map(|user| user.users().chain([user]));
    poll.address().is_some_and(|address| moving.contains(&address))
        || expected_by(poll).is_some_and(|expected| moving.contains(&expected) || is_shared_access(expected))
        || users.filter_map(expected_by).any(|expected| expected == poll)
}

fn without_casts(value: Value) -> Value {
    if value.is_cast() { without_casts(value.operand(0)) } else { value }
}

/// The accesses in loops through which a work-item can see what another does meanwhile.
fn polls(cfg: &Cfg) -> FxHashSet<Value> {
    let is_write = |access: &Value| access.address().is_some() && !access.is(Opcode::LLVMLoad);
    let writes: Vec<Value> = cfg.instructions().filter(is_write).collect();
    let can_poll = |&access: &Value| {
        // Waiting is of no use for memory that the kernel only reads, or in which it only counts on.
        let is_no_news = |write: Value| {
            is_elsewhere(write, access) || (count_of(access).is_some() && count_of(write) == count_of(access))
        };
        is_shared_access(access) && !access.is(Opcode::LLVMStore) && !writes.iter().copied().all(is_no_news)
    };
    cfg.instructions_in_loops().filter(can_poll).collect()
}

/// The operation and the step of an atomic that counts.
fn count_of(update: Value) -> Option<(AtomicOp, Value)> {
    let kinds = [AtomicOp::LLVMAtomicRMWBinOpAdd, AtomicOp::LLVMAtomicRMWBinOpSub];
    let is_count = update.is(Opcode::LLVMAtomicRMW) && kinds.contains(&update.atomic_op());
    is_count.then(|| (update.atomic_op(), update.operand(1))).filter(|(_, step)| !step.is_zero())
}

/// Whether two accesses go through different arguments, or to different kinds of memory.
fn is_elsewhere(one: Value, other: Value) -> bool {
    let origin = |access: Value| {
        let steps = |pointer: &Value| {
            (pointer.is(Opcode::LLVMGetElementPtr) || pointer.is(Opcode::LLVMAddrSpaceCast)).then(|| pointer.operand(0))
        };
        std::iter::successors(access.address(), steps).last().and_then(Input::of)
    };
    origin(one).zip(origin(other)).is_some_and(|(one, other)| one != other)
}
