//! Orders each block's instructions: reads go early to hide their latency, for as long as registers are to spare.

use super::{Function, Instruction, ValueFacts};
use std::collections::VecDeque;

/// How far ahead of the oldest waiting instruction the scheduler looks.
const WINDOW: usize = 40;

/// Bytes for each lane that a block's own values may fill before reads stop going early.
pub fn schedule(function: &mut Function, budget: u32) {
    let uses_left = function.use_counts();
    let mut scheduler = Scheduler { values: &function.values, uses_left, definers: vec![None; function.values.len()] };
    for block in &mut function.blocks {
        let order = scheduler.order(&block.instructions, budget as i32);
        let mut instructions: Vec<_> = block.instructions.drain(..).map(Some).collect();
        block.instructions.extend(order.into_iter().filter_map(|index| instructions[index].take()));
    }
}

struct Scheduler<'a> {
    values: &'a [ValueFacts],
    uses_left: Vec<u32>,
    /// The position of each value's definition, if it is in the block at hand.
    definers: Vec<Option<usize>>,
}

impl Scheduler<'_> {
    /// For each instruction, those that must come before it.
    fn prerequisites(&mut self, instructions: &[Instruction]) -> Vec<Vec<usize>> {
        let (mut last_effect, mut reads) = (None, Vec::new());
        let mut prerequisites = Vec::new();
        for (index, instruction) in instructions.iter().enumerate() {
            let mut before: Vec<_> = instruction.inputs().filter_map(|input| self.definers[input.index()]).collect();
            if instruction.operation.has_effect() {
                before.extend(last_effect.replace(index));
                before.append(&mut reads);
            } else if instruction.operation.is_message() {
                before.extend(last_effect);
                reads.push(index);
            }
            instruction.results.iter().for_each(|result| self.definers[result.index()] = Some(index));
            prerequisites.push(before);
        }
        prerequisites
    }

    /// The change in the bytes for each lane that the block's own values fill.
    fn growth(&self, instruction: &Instruction) -> i32 {
        let size = |value: &super::Value| {
            Some(self.values[value.index()]).filter(|facts| !facts.is_uniform).map_or(0, |facts| facts.size as i32)
        };
        let dying = instruction
            .inputs()
            .filter(|input| self.uses_left[input.index()] == 1 && self.definers[input.index()].is_some());
        instruction.results.iter().map(size).sum::<i32>() - dying.map(|input| size(&input)).sum::<i32>()
    }

    fn order(&mut self, instructions: &[Instruction], budget: i32) -> Vec<usize> {
        let prerequisites = self.prerequisites(instructions);
        let is_read =
            |instruction: &Instruction| instruction.operation.is_message() && !instruction.operation.has_effect();
        let mut feeds_read: Vec<_> = instructions.iter().map(is_read).collect();
        for index in (0..instructions.len()).rev() {
            if feeds_read[index] {
                prerequisites[index]
                    .iter()
                    .for_each(|&before| feeds_read[before] = !instructions[before].operation.has_effect());
            }
        }
        let mut waiting: VecDeque<_> = (0..instructions.len()).collect();
        let mut is_done = vec![false; instructions.len()];
        let (mut order, mut pressure) = (Vec::new(), 0);
        while !waiting.is_empty() {
            let is_preferred = |&index: &usize| {
                (pressure >= budget || feeds_read[index])
                    && prerequisites[index].iter().all(|&before| is_done[before])
                    && (pressure < budget || self.growth(&instructions[index]) <= 0)
            };
            let choice = waiting.iter().take(WINDOW).position(is_preferred).unwrap_or(0);
            let Some(index) = waiting.remove(choice) else { break };
            pressure += self.growth(&instructions[index]);
            instructions[index].inputs().for_each(|input| self.uses_left[input.index()] -= 1);
            is_done[index] = true;
            order.push(index);
        }
        instructions
            .iter()
            .flat_map(|instruction| &instruction.results)
            .for_each(|result| self.definers[result.index()] = None);
        order
    }
}
