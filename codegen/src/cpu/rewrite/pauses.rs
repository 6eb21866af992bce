//! Lets a work-item that waits for another give way.
//!
//! A group runs on one thread, so a loop that waits must let the other work-items run. It *pauses* when it repeats: the
//! kernel is cut there as at a barrier, but nobody waits for anybody (see [`super::regions`]).

use crate::analysis::Structure;
use crate::cpu::analyse::polls::{PollingLoop, is_shared_access, polling_loops};
use crate::ir::{Builder, Function, Value};

const PAUSE: &str = "cpu.pause";

pub fn is_pause(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name() == PAUSE)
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
    for PollingLoop { header, counting_attempt, .. } in loops {
        let latch = cfg.graph.predecessors[header].iter().copied().fold(header, usize::max);
        // Between counting up and counting down again, a work-item would keep the lock from all others.
        let place =
            counting_attempt.unwrap_or_else(|| cfg.blocks[latch].split_edge_to(cfg.blocks[header]).terminator());
        let builder = Builder::before(place);
        builder.call(builder.module.declare(PAUSE, builder.context.void().function(&[])), &[]);
    }
    true
}
