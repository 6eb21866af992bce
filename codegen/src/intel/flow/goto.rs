//! Control flow from Gen8 on.
//!
//! `goto` parks the lanes that jump ahead, and the `join` at their target wakes them. When no lane is left on, both skip
//! to the nearest place where lanes may be parked. `jmpi` moves the whole thread, and is cheaper, but must not pass such
//! a place.

use super::{Edge, Layout, Segment, branch, tests_every_lane};
use crate::intel::isa::{Flag, Instruction, Opcode, Operand, Predicate, Type};
use crate::intel::machine::Program;
use cruller_core::intel::Features;
use std::ops::Range;

/// Each block becomes four segments: a join, its body with a conditional jump, a join for the lanes that leave a
/// loop there, and an unconditional jump.
const SEGMENTS: usize = 4;
const BODY: usize = 1;
const LAST_JUMP: usize = 3;

struct Jump {
    /// The segments that it ends, and that it goes to.
    from: usize,
    to: usize,
    guard: Option<(Flag, Predicate)>,
    is_uniform: bool,
    /// Whether it is a `goto`.
    is_by_lane: bool,
    /// The first segment that can run while it has lanes parked.
    earliest: usize,
}

impl Jump {
    fn is_backward(&self) -> bool {
        self.to <= self.from
    }

    /// The segments that may run while it has lanes parked, which wait at the range's end.
    fn parking(&self) -> Option<Range<usize>> {
        self.is_by_lane.then(|| self.earliest..if self.is_backward() { self.from + 1 } else { self.to })
    }
}

/// The nearest segment after this one where lanes may be parked.
fn next_parked(jumps: &[Jump], segment: usize) -> Option<usize> {
    jumps.iter().filter_map(Jump::parking).filter(|range| range.contains(&segment)).map(|range| range.end).min()
}

fn plan_jumps(program: &Program, features: &Features) -> Vec<Jump> {
    let nesting = program.nesting();
    let jump = |Edge { from: block, to: target, guard, is_uniform }| {
        let from = SEGMENTS * block + if guard.is_some() { BODY } else { LAST_JUMP };
        let (to, earliest) = match nesting.loop_left(block, target) {
            _ if target <= block => (SEGMENTS * target + BODY, SEGMENTS * target),
            left => (SEGMENTS * target, left.map_or(from, |left| SEGMENTS * left.start())),
        };
        Jump { from, to, guard, is_uniform, is_by_lane: !is_uniform || features.fused_units, earliest }
    };
    let mut jumps = Vec::from_iter(Layout::of(program).edges.into_iter().map(jump));
    let passes_parked = |jumps: &[Jump], jump: &Jump| {
        !jump.is_by_lane && next_parked(jumps, jump.from).is_some_and(|parked| parked < jump.to)
    };
    // A jump that parks lanes can only affect those that start later, or earlier in a loop around it.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for index in 0..jumps.len() {
            if passes_parked(&jumps, &jumps[index]) {
                (jumps[index].is_by_lane, changed) = (true, true);
            }
        }
    }
    jumps
}

fn set_flag(flag: Flag, bits: u32) -> Instruction {
    Instruction::new(Opcode::Mov, 1, flag.operand(Type::U32), &[Operand::immediate(bits, Type::U32)]).unmasked()
}

pub fn linearize(program: Program, features: &Features) -> Vec<Segment> {
    let (jumps, lanes) = (plan_jumps(&program, features), program.lanes);
    let mut segments = vec![Vec::new(); SEGMENTS * program.blocks.len()];
    for (index, block) in program.blocks.into_iter().enumerate() {
        segments[SEGMENTS * index + BODY] = block.instructions;
    }
    for jump in &jumps {
        let (code, mut guard) = (&mut segments[jump.from], jump.guard);
        let location = code.last().map_or(0, |last| last.location);
        let mut instruction = branch(Opcode::Jmpi, 1, [jump.to, 0], false).unmasked();
        if let Some(parking) = jump.parking() {
            if let Some((flag, _)) = guard.filter(|_| jump.is_uniform && !tests_every_lane(features)) {
                // The test was made for one lane.
                code.extend(
                    [(true, u32::MAX), (false, 0)]
                        .map(|(bit, all)| set_flag(flag, all).predicated(flag, Predicate::when(bit))),
                );
            }
            if !jump.is_backward() && !features.goto_jumps_when_set {
                code.extend(guard.is_none().then(|| set_flag(Flag(0), 0)));
                guard = Some(
                    guard.map_or((Flag(0), Predicate::when(true)), |(flag, predicate)| (flag, predicate.inverted())),
                );
            }
            let skip = next_parked(&jumps, jump.from).unwrap_or(parking.end);
            instruction = branch(Opcode::Goto, lanes, [skip, jump.to], jump.is_backward());
        }
        code.push(Instruction {
            location,
            ..guard.map_or(instruction, |(flag, predicate)| instruction.predicated(flag, predicate))
        });
    }
    for join in jumps.iter().filter_map(Jump::parking).map(|parking| parking.end) {
        segments[join] = vec![branch(Opcode::Join, lanes, [next_parked(&jumps, join).unwrap_or(join + 1), 0], false)];
    }
    // Where a loop's exit is itself a join, one serves for both.
    for exit in (0..segments.len() - SEGMENTS).skip(BODY + 1).step_by(SEGMENTS) {
        let next = segments[exit + 1..].iter().find_map(|segment| segment.first());
        if next.is_some_and(|next| next.opcode == Opcode::Join) {
            segments[exit].clear();
        }
    }
    segments
}
