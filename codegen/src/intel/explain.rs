//! Puts into words the code that a kernel has got.

use super::debug::Locations;
use super::machine::Program;
use crate::remarks::Remarks;
use cruller_core::program::KernelCode;

pub fn remarks(code: &KernelCode, program: &Program, spills: u64, locations: &Locations) -> Vec<String> {
    let instructions = || program.blocks.iter().flat_map(|block| &block.instructions);
    let messages = || instructions().filter_map(|instruction| Some((instruction.location, instruction.message()?)));
    let (name, lanes) = (&code.name, code.lanes);
    let mut lines = vec![format!(
        "kernel '{name}' runs at SIMD{lanes}, has {} instructions and {} messages, and spills {spills} bytes for each thread",
        instructions().count(),
        messages().count()
    )];
    let mut remarks = Remarks::default();
    for (location, message) in messages().filter(|(_, message)| !message.ends_thread) {
        remarks.add(locations.place(location), format!("a message {}", message.purpose()));
    }
    for block in program.blocks.iter().filter(|block| block.branch.is_some_and(|branch| !branch.is_uniform)) {
        let location =
            block.instructions.iter().map(|instruction| instruction.location).rfind(|&it| it > 0).unwrap_or(0);
        remarks.add(locations.place(location), "a branch diverges, and runs under a mask".into());
    }
    lines.extend(remarks.into_lines());
    lines
}
