//! Lets a shuffle read a lane that has left for another branch.
//!
//! OpenCL leaves that undefined, but on Intel's driver such a lane gives the value that it computed, and programs rely
//! on it. So the copy that a shuffle reads is made where the value is, by all the lanes that have it.

use super::{Function, Operation};

pub fn copy_at_definitions(function: &mut Function) {
    let mut homes = vec![0; function.values.len()];
    for index in 0..function.blocks.len() {
        function.blocks[index].phis.iter().for_each(|phi| homes[phi.result.index()] = index);
        for instruction in std::mem::take(&mut function.blocks[index].instructions) {
            let copied = instruction.inputs().next().filter(|_| instruction.operation == Operation::ClearIdle);
            let home = copied.map_or(index, |value| homes[value.index()]);
            instruction.results.iter().for_each(|result| homes[result.index()] = home);
            function.blocks[home].instructions.push(instruction);
        }
    }
}
