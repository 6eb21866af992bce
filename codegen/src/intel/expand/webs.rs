//! Finds the values that can share a register with a phi, so that the copies on its edges vanish.

use crate::intel::isa::Type;
use crate::intel::ssa::{Function, Nesting, Operation, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A block, and a position in it. Phis are at 0, and instructions count from 1.
type Point = (usize, usize);
/// Where a block's test and the phis of its successors read their inputs.
const END: usize = usize::MAX;

#[derive(Default)]
struct Life {
    definition: Point,
    /// Whether an instruction has the say in where it lies.
    is_pinned: bool,
    /// The last use in each block that has one.
    last_uses: FxHashMap<usize, usize>,
    live_out: FxHashSet<usize>,
}

impl Life {
    fn is_live_after(&self, (block, position): Point) -> bool {
        let has_begun = self.definition.0 != block || self.definition.1 <= position;
        has_begun && (self.live_out.contains(&block) || self.last_uses.get(&block).is_some_and(|&last| last > position))
    }

    fn overlaps(&self, other: &Life) -> bool {
        self.definition == other.definition
            || self.is_live_after(other.definition)
            || other.is_live_after(self.definition)
    }
}

/// The lives of the phis and of their inputs, as one lane sees them.
fn lives(function: &Function, nesting: &Nesting) -> FxHashMap<Value, Life> {
    let phis = || function.blocks.iter().flat_map(|block| &block.phis);
    let inputs = || phis().flat_map(|phi| &phi.inputs).filter_map(|&(from, source)| Some((from, source.value()?)));
    let values = phis().map(|phi| phi.result).chain(inputs().map(|(_, value)| value));
    let mut lives: FxHashMap<_, _> = values.map(|value| (value, Life::default())).collect();
    let mut uses: Vec<_> = inputs().map(|(from, value)| (value, (from, END))).collect();
    for (index, block) in function.blocks.iter().enumerate() {
        let mut define = |value, position, is_pinned| {
            lives.entry(value).and_modify(|life| (life.definition, life.is_pinned) = ((index, position), is_pinned));
        };
        block.phis.iter().for_each(|phi| define(phi.result, 0, false));
        for (position, instruction) in (1..).zip(&block.instructions) {
            for &result in &instruction.results {
                let is_scalar_reply = instruction.operation.is_message() && function.values[result.index()].is_uniform;
                // A packing would overwrite its own sources, and lanes of the others may be read as scalars.
                let is_placed = matches!(
                    instruction.operation,
                    Operation::Pack | Operation::ClearIdle | Operation::Shuffle | Operation::Rows(_)
                );
                let is_placed = is_placed && instruction.ty != Type::F64 || instruction.operation.is_given();
                define(result, position, is_placed || instruction.results.len() > 1 || is_scalar_reply);
            }
            uses.extend(instruction.inputs().map(|value| (value, (index, position))));
        }
        uses.extend(block.test_inputs().map(|value| (value, (index, END))));
    }
    for (value, (block, position)) in uses {
        let Some(life) = lives.get_mut(&value) else { continue };
        life.last_uses.entry(block).and_modify(|last| *last = position.max(*last)).or_insert(position);
        let mut live_in = vec![block];
        while let Some(block) = live_in.pop() {
            if block != life.definition.0 {
                live_in.extend(nesting.predecessors[block].iter().filter(|&&from| life.live_out.insert(from)));
            }
        }
    }
    lives
}

/// Each web is a phi's result and the values that share its register. Every phi is in one.
pub fn find(function: &Function, nesting: &Nesting) -> Vec<Vec<Value>> {
    let lives = lives(function, nesting);
    let mut webs: Vec<Vec<Value>> = Vec::new();
    let mut numbers = FxHashMap::default();
    let mut copies = Vec::new();
    for (index, block) in function.blocks.iter().enumerate() {
        for phi in &block.phis {
            numbers.insert(phi.result, webs.len());
            webs.push(vec![phi.result]);
            copies.extend(
                phi.inputs.iter().filter_map(|&(from, source)| Some((from, index, phi.result, source.value()?))),
            );
        }
    }
    copies.sort_by_key(|&(from, to, ..)| (std::cmp::Reverse(nesting.loops_around(from).len()), from < to));
    for (from, to, result, input) in copies {
        let (own, other) = (numbers[&result], numbers.get(&input).copied());
        let (phi, life) = (&lives[&result], &lives[&input]);
        let is_uniform = |value: Value| function.values[value.index()].is_uniform;
        let joining = other.map_or(std::slice::from_ref(&input), |other| &webs[other]);
        let can_join = match (is_uniform(result), is_uniform(input)) {
            _ if function.values[result.index()].size != function.values[input.index()].size => false,
            _ if life.is_pinned || other == Some(own) => false,
            (false, false) => joining.iter().all(|new| webs[own].iter().all(|old| !lives[new].overlaps(&lives[old]))),
            // A scalar is overwritten for the waiting lanes too, so one lane's view is not enough. A loop's counter
            // can be updated in place if, in layout order, nothing reads it later.
            (true, true) => {
                let is_in_this_loop = nesting.loops_around(life.definition.0).last() == Some(&(to..=from));
                let is_done = phi.last_uses.iter().all(|(&block, &position)| (block, position) <= life.definition);
                other.is_none() && is_in_this_loop && is_done
            }
            _ => false,
        };
        if can_join {
            let joining = other.map_or_else(|| vec![input], |other| std::mem::take(&mut webs[other]));
            numbers.extend(joining.iter().map(|&value| (value, own)));
            webs[own].extend(joining);
        }
    }
    webs.retain(|web| !web.is_empty());
    webs
}
