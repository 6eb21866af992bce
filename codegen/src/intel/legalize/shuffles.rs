//! Shuffles in branches. On Gen any lane may shuffle at any time, and may read one that has gone another way.

use crate::ir::{self, Builder, Opcode, Value};
use crate::primitive::{self, Primitive};
use crate::{Result, passes};
use rustc_hash::FxHashSet;

/// As many instructions as it takes to branch around them and to come together again.
const SHORT_BRANCH: usize = 6;

fn is_shuffle(call: &Value) -> bool {
    Primitive::called_by(*call) == Some(Primitive::Shuffle)
}

/// Gives each value that a later block shuffles a use where it is. LLVM would otherwise sink it into that block, and
/// the lanes that go elsewhere would never compute it.
pub fn pin_shuffled_values(kernel: ir::Function) -> Result<()> {
    let mut pinned = FxHashSet::default();
    for shuffle in kernel.instructions().filter(is_shuffle) {
        let is_in_block = |value: &Value| value.is_instruction() && value.block() == shuffle.block();
        let only_moves_bits =
            |value: &Value| value.is_cast() || value.is(Opcode::LLVMExtractElement) || value.is(Opcode::LLVMLShr);
        let mut value = shuffle.operand(0);
        while is_in_block(&value) && only_moves_bits(&value) {
            value = value.operand(0);
        }
        if value.is_instruction() && !is_in_block(&value) && !value.is_phi() && pinned.insert(value) {
            Builder::before(value.block().terminator()).intrinsic("llvm.fake.use", &[], &[value]);
        }
    }
    Ok(())
}

/// Empties the short branches that LLVM keeps only for a shuffle.
pub fn speculate_shuffles(kernel: ir::Function) -> Result<()> {
    let is_harmless = |value: &Value| is_shuffle(value) || primitive::is_pure(*value) && !value.is_division();
    let mut has_moved = false;
    for block in kernel.blocks() {
        let body = Vec::from_iter(block.instructions().filter(|instruction| !instruction.is_terminator()));
        let is_short = body.iter().filter(|instruction| !instruction.is_cast()).count() <= SHORT_BRANCH;
        if let [before] = Vec::from_iter(block.predecessors())[..]
            && is_short
            && before != block
            && body.iter().any(is_shuffle)
            && body.iter().all(is_harmless)
        {
            let builder = Builder::before(before.terminator());
            body.into_iter().for_each(|instruction| _ = builder.insert(instruction.detach()));
            has_moved = true;
        }
    }
    if has_moved { passes::run_on(kernel, "simplifycfg", None) } else { Ok(()) }
}
