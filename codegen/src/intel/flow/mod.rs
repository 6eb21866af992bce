//! Turns the control flow graph into jumps. The thread always runs the earliest block that any lane wants, and never
//! one that no lane wants, unless its units are fused.

mod goto;
mod nested;

use super::isa::{Detail, Flag, GRF_COUNT, Instruction, Opcode, Predicate};
use super::machine::Program;
use cruller_core::intel::{Features, Generation};

/// Straight code in which only the last instruction may be a branch. Its distances are still indices of segments.
pub type Segment = Vec<Instruction>;

/// The lanes in which a predicate on a flag holds.
type Guard = (Flag, Predicate);

pub fn linearize(program: Program, features: &Features) -> Vec<Segment> {
    if features.goto { goto::linearize(program, features) } else { nested::linearize(program) }
}

/// Whether even a uniform branch needs its test in every lane's bit of the flag.
pub fn tests_every_lane(features: &Features) -> bool {
    features.fused_units || !features.goto
}

/// The general registers from this one on are not the allocator's.
pub fn first_reserved_register(lanes: u32, features: &Features) -> u32 {
    if features.goto { GRF_COUNT } else { nested::goal_register(lanes) }
}

/// A jump from the end of a block to the start of another. One with no guard takes all the lanes that are left.
#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    to: usize,
    guard: Option<Guard>,
    is_uniform: bool,
}

struct Layout {
    /// The blocks that are not passed over for being empty.
    kept: Vec<usize>,
    /// The jumps between them, in order. A guarded one comes before its block's other.
    edges: Vec<Edge>,
}

impl Layout {
    fn of(program: &Program) -> Self {
        let blocks = &program.blocks;
        let mut landing: Vec<_> = (0..blocks.len()).collect();
        for (index, block) in blocks.iter().enumerate().rev() {
            if let ([], &[next]) = (&block.instructions[..], &block.successors[..]) {
                landing[index] = if next > index { landing[next] } else { index };
            }
        }
        let kept: Vec<_> = (0..blocks.len()).filter(|&index| landing[index] == index).collect();
        let mut edges = Vec::new();
        for (&from, &next) in kept.iter().zip(&kept[1..]) {
            let targets: Vec<_> = blocks[from].successors.iter().map(|&target| landing[target]).collect();
            let mut otherwise = targets[0];
            if let (Some(branch), &[first, second]) = (blocks[from].branch, &targets[..])
                && first != second
            {
                let (to, predicate);
                (to, otherwise, predicate) = match first > from && (first == next || second <= from) {
                    true => (second, first, branch.predicate.inverted()),
                    false => (first, second, branch.predicate),
                };
                edges.push(Edge { from, to, guard: Some((branch.flag, predicate)), is_uniform: branch.is_uniform });
            }
            if otherwise != next {
                edges.push(Edge { from, to: otherwise, guard: None, is_uniform: true });
            }
        }
        Self { kept, edges }
    }
}

fn branch(opcode: Opcode, lanes: u32, targets: [usize; 2], is_backward: bool) -> Instruction {
    Instruction::bare(opcode, lanes, Detail::Branch { distances: targets.map(|target| target as i32), is_backward })
}

/// The segments that may run right after this one, where there is `goto`.
pub fn successors(segments: &[Segment], index: usize) -> impl Iterator<Item = usize> {
    let targets = segments[index].last().into_iter().flat_map(|last| {
        let Detail::Branch { distances, .. } = last.detail else { return Vec::new() };
        distances[..last.opcode.jump_count(Generation::Gen8)].iter().map(|&target| target as usize).collect()
    });
    targets.chain((index + 1 < segments.len()).then_some(index + 1))
}
