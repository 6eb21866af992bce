//! Decides which values are the same in all active lanes, and so live in scalar registers.
//!
//! This runs on the machine IR because the answer has to match the hardware exactly. A scalar register is written
//! whichever lanes are on, so a phi can be scalar only if the branches that choose its input are scalar too, and some
//! operations have no scalar form.

use super::{AccessKind, Block, Function, Instruction, Operation, Source};
use crate::intel::isa::message::Addressing;
use cruller_core::intel::{Features, payload};
use std::collections::BTreeMap;

/// The lanes that a value is to be the same in.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Thread,
    Group,
}

pub fn classify(function: &mut Function, features: &Features) {
    let mut mixes_lanes = vec![false; function.blocks.len()];
    if features.fused_units {
        // Two threads of a group then run each block that either wants, and with it the scalar copies that feed a phi.
        // That spoils a phi where they meet again. It does not spoil a loop's counter, since a thread runs the latch
        // in vain only when all its lanes have left the loop.
        propagate(function, features, Scope::Group, &mut mixes_lanes);
    }
    propagate(function, features, Scope::Thread, &mut mixes_lanes);
    remove_needless_copies(function);
}

fn propagate(function: &mut Function, features: &Features, scope: Scope, mixes_lanes: &mut [bool]) {
    function.values.iter_mut().for_each(|facts| facts.is_uniform = true);
    let mut has_diverged = vec![false; function.blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for index in 0..function.blocks.len() {
            let Function { blocks, values } = &mut *function;
            for phi in &blocks[index].phis {
                let varies =
                    |(_, source): &(_, Source)| source.value().is_some_and(|value| !values[value.index()].is_uniform);
                if mixes_lanes[index] || phi.inputs.iter().any(varies) {
                    changed |= std::mem::take(&mut values[phi.result.index()].is_uniform);
                }
            }
            for instruction in &blocks[index].instructions {
                let is_uniform = |source: &Source| source.value().is_none_or(|value| values[value.index()].is_uniform);
                let follows_inputs = match (instruction.operation, scope) {
                    (Operation::Ballot | Operation::Reduce(..), _) => scope == Scope::Thread,
                    (Operation::Shuffle, Scope::Thread) => instruction.sources.iter().any(is_uniform),
                    (Operation::Access(access), Scope::Group) if access.is_volatile => false,
                    _ => instruction.inputs().all(|value| values[value.index()].is_uniform),
                };
                if !follows_inputs || !has_scalar_form(instruction, features) {
                    for result in &instruction.results {
                        changed |= std::mem::take(&mut values[result.index()].is_uniform);
                    }
                }
            }
            if function.diverges_at(index) && !std::mem::replace(&mut has_diverged[index], true) {
                mark_meetings(index, &function.blocks, mixes_lanes);
                changed = true;
            }
        }
    }
}

fn has_scalar_form(instruction: &Instruction, features: &Features) -> bool {
    match instruction.operation {
        Operation::Payload { value, .. } => !payload::Value::is_per_lane(value),
        Operation::Access(access) => {
            // A surface stops a read from a block that no lane wants; a flat address could fault.
            let is_safe = !features.fused_units || access.addressing != Addressing::Flat;
            is_safe && instruction.test.is_none() && !matches!(access.kind, AccessKind::Atomic(_))
        }
        Operation::LaneIndex | Operation::Broadcast => false,
        Operation::Rows(_) | Operation::Sample { .. } | Operation::Pixels { .. } => false,
        _ => true,
    }
}

/// Marks the blocks where lanes that part at `branch` come together, by different edges or from different iterations.
///
/// Each set of lanes carries a label forward. Where two labels meet, the sets merge under a new one.
fn mark_meetings(branch: usize, blocks: &[Block], mixes_lanes: &mut [bool]) {
    let mut waiting = BTreeMap::new();
    let mut block = branch;
    let mut label = None;
    loop {
        let mut repeats = None;
        for &target in &blocks[block].successors {
            let label = label.unwrap_or(target);
            if target <= block {
                repeats = Some((target, label));
            } else if waiting.insert(target, label).is_some_and(|earlier| earlier != label) {
                mixes_lanes[target] = true;
                waiting.insert(target, target);
            }
        }
        // If some lanes go round again while others wait outside, all that leave the loop differ in their age.
        if let Some((header, label)) = repeats
            && header <= branch
            && waiting.values().any(|&other| other != label)
        {
            for &exit in
                blocks[header..=block].iter().flat_map(|inside| &inside.successors).filter(|&&exit| exit > block)
            {
                mixes_lanes[exit] = true;
                waiting.insert(exit, exit);
            }
        }
        match waiting.pop_first() {
            Some((next, its_label)) if !waiting.is_empty() => (block, label) = (next, Some(its_label)),
            _ => break,
        }
    }
}

fn remove_needless_copies(function: &mut Function) {
    let mut replacements = vec![None; function.values.len()];
    for instruction in function.instructions() {
        let is_needless = match instruction.operation {
            Operation::Broadcast => !function.is_uniform(&instruction.sources[0]),
            Operation::ClearIdle | Operation::Shuffle => function.is_uniform(&instruction.sources[0]),
            _ => false,
        };
        if is_needless {
            replacements[instruction.results[0].index()] = Some(instruction.sources[0].term);
        }
    }
    function.substitute(&replacements);
}
