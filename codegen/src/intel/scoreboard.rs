//! Gen12's dependency annotations: the hardware no longer tracks which registers are still being read or written.
//!
//! Most instructions finish in order, and are awaited by their distance. Sends and `math` do not; each takes one of
//! 16 tokens. The hardware drops an instruction whose lanes are all off together with its wait. So an instruction waits
//! for a token itself only if it is sure to run whenever the token was taken; otherwise an unmasked `sync` does.

use super::flow::{Segment, successors};
use super::isa::{Dependency, Detail, File, GRF_COUNT, Instruction, Opcode, Place, Token, Wait, arf, registers_of};
use std::collections::BTreeSet;
use std::ops::Range;

const TOKENS: u8 = 16;
/// An in-order instruction further back than this has finished.
const PIPELINE_DEPTH: i32 = 10;
const LONGEST_DISTANCE: i32 = 7;
/// `a0` is tracked as one more general register.
const ADDRESS: usize = GRF_COUNT as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Register {
    /// The last in-order instructions to write and to read it. They count from the start of the segment at hand.
    written_at: i32,
    read_at: i32,
    /// Sets of tokens.
    writers: u16,
    readers: u16,
}

const LONG_AGO: i32 = -PIPELINE_DEPTH - 1;
const IDLE: Register = Register { written_at: LONG_AGO, read_at: LONG_AGO, writers: 0, readers: 0 };

type State = [Register; ADDRESS + 1];

fn tracked((file, bytes): (File, Range<u32>)) -> Range<usize> {
    match file {
        File::General => registers_of(&bytes).start as usize..registers_of(&bytes).end as usize,
        File::Architecture(arf::ADDRESS) => ADDRESS..ADDRESS + 1,
        _ => 0..0,
    }
}

fn reads_indirectly(instruction: &Instruction) -> bool {
    instruction.used_sources().iter().any(|source| matches!(source.place, Place::Indirect { .. }))
}

fn read_registers(instruction: &Instruction) -> impl Iterator<Item = usize> {
    instruction.reads().flat_map(tracked).chain(if reads_indirectly(instruction) { 0..ADDRESS + 1 } else { 0..0 })
}

fn wait(dependency: Dependency) -> Instruction {
    Instruction { dependency, ..Instruction::bare(Opcode::Sync, 1, Detail::Sync(Wait::Nothing)).unmasked() }
}

/// Whether an instruction is sure to run if an earlier one of its segment did, or if no such one is known, at all.
fn runs_after(instruction: &Instruction, earlier: Option<&Instruction>) -> bool {
    let end = |instruction: &Instruction| instruction.first_lane + instruction.lanes;
    let has_its_lanes = |earlier: &Instruction| {
        !earlier.ignores_mask && instruction.first_lane <= earlier.first_lane && end(earlier) <= end(instruction)
    };
    instruction.predicate.is_none() && (instruction.ignores_mask || earlier.is_some_and(has_its_lanes))
}

/// Annotates a segment for the state that it starts in, and leaves the state that it ends in.
fn annotate_segment(segment: &Segment, state: &mut State) -> Segment {
    let (mut out, mut now) = (Vec::new(), 0);
    let mut must_wait = false;
    // For each token, the only instruction that may hold it, if that is in this segment.
    let mut holders = [None; TOKENS as usize];
    for mut instruction in segment.iter().copied() {
        let written = instruction.written().map_or(0..0, tracked);
        let (mut latest, mut results, mut sources) = (LONG_AGO, 0, 0);
        for register in read_registers(&instruction).chain(written.clone()) {
            latest = latest.max(state[register].written_at);
            results |= state[register].writers;
        }
        for register in &state[written.clone()] {
            sources |= register.readers;
            latest = latest.max(if instruction.is_out_of_order() { register.read_at } else { LONG_AGO });
        }
        if results | sources != 0 {
            for register in state.iter_mut() {
                register.writers &= !results;
                register.readers &= !(results | sources);
            }
        }
        // Control registers are not tracked: a write to one stands alone in the pipeline.
        let changes_mode = matches!(instruction.destination.place, Place::Direct(File::Architecture(arf::CONTROL), _));
        // Nothing may overlap an indirect read (Wa_16012061344), nor the end of the thread (Wa_14013672992).
        let distance = if must_wait || changes_mode || instruction.ends_thread() { 1 } else { now - latest };
        must_wait = changes_mode || reads_indirectly(&instruction);
        instruction.dependency.distance =
            if distance > PIPELINE_DEPTH { 0 } else { distance.min(LONGEST_DISTANCE) as u8 };
        for token in (0..TOKENS).filter(|token| (results | sources) >> token & 1 != 0) {
            let is_result = results >> token & 1 != 0;
            let awaited = if is_result { Token::AwaitResult(token) } else { Token::AwaitSources(token) };
            let Dependency { distance, token: own } = instruction.dependency;
            let has_room = instruction.detail == Detail::None && own.is_none() && (is_result || distance == 0);
            if has_room && runs_after(&instruction, holders[usize::from(token)].as_ref()) {
                instruction.dependency.token = Some(awaited);
            } else {
                out.push(Instruction {
                    location: instruction.location,
                    ..wait(Dependency { distance: 0, token: Some(awaited) })
                });
            }
        }
        if let Some(Token::Take(token)) = instruction.dependency.token {
            let is_held = state.iter().any(|register| (register.writers | register.readers) >> token & 1 != 0);
            holders[usize::from(token)] = (!is_held).then_some(instruction);
            read_registers(&instruction).for_each(|register| state[register].readers |= 1 << token);
            state[written].iter_mut().for_each(|register| register.writers |= 1 << token);
        } else if instruction.detail == Detail::None {
            // Not counting branches can only make a distance too short, which waits for more.
            read_registers(&instruction).for_each(|register| state[register].read_at = now);
            state[written].iter_mut().for_each(|register| register.written_at = now);
            now += 1;
        }
        out.push(instruction);
    }
    if let Some(&Instruction { location, .. }) = out.last().filter(|_| must_wait) {
        out.push(Instruction { location, ..wait(Dependency { distance: 1, token: None }) });
    }
    for register in state {
        (register.written_at, register.read_at) =
            ((register.written_at - now).max(LONG_AGO), (register.read_at - now).max(LONG_AGO));
    }
    out
}

pub fn annotate(segments: &mut [Segment]) {
    let takes_token = |instruction: &&mut Instruction| instruction.is_out_of_order() && !instruction.ends_thread();
    for (instruction, token) in segments.iter_mut().flatten().filter(takes_token).zip((0..TOKENS).cycle()) {
        instruction.dependency.token = Some(Token::Take(token));
    }
    let mut entries = vec![[IDLE; ADDRESS + 1]; segments.len()];
    let mut annotated = vec![Vec::new(); segments.len()];
    let mut pending: BTreeSet<_> = (0..segments.len()).collect();
    while let Some(index) = pending.pop_first() {
        let mut state = entries[index];
        annotated[index] = annotate_segment(&segments[index], &mut state);
        for next in successors(segments, index) {
            let before = entries[next];
            for (known, new) in entries[next].iter_mut().zip(state) {
                (known.written_at, known.read_at) =
                    (known.written_at.max(new.written_at), known.read_at.max(new.read_at));
                (known.writers, known.readers) = (known.writers | new.writers, known.readers | new.readers);
            }
            pending.extend((before != entries[next]).then_some(next));
        }
    }
    segments.swap_with_slice(&mut annotated);
}
