//! Moves out of loops what instruction selection added to them: constants, and the fixed parts of addresses.

use super::{Function, Instruction, Nesting, Operation};

/// Hoists scalar instructions, which cost next to no registers, and if `vectors_too` all others.
pub fn hoist_invariants(function: &mut Function, nesting: &Nesting, vectors_too: bool) {
    let mut homes = vec![0; function.values.len()];
    for index in 0..function.blocks.len() {
        function.blocks[index].phis.iter().for_each(|phi| homes[phi.result.index()] = index);
        for instruction in std::mem::take(&mut function.blocks[index].instructions) {
            let is_movable = |instruction: &Instruction| {
                // A comparison ends up in a flag where it is used, wherever it stands.
                instruction.operation.is_pure()
                    && !matches!(instruction.operation, Operation::Compare(_))
                    && (vectors_too || function.values[instruction.results[0].index()].is_uniform)
            };
            let latest_input = instruction.inputs().map(|input| homes[input.index()]).max().unwrap_or(0);
            let home = match nesting.loops_around(index).iter().find(|around| latest_input < *around.start()) {
                Some(around) if is_movable(&instruction) => nesting.preheader(*around.start()),
                _ => index,
            };
            instruction.results.iter().for_each(|result| homes[result.index()] = home);
            function.blocks[home].instructions.push(instruction);
        }
    }
}
