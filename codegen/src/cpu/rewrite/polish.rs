//! Cleans up after emission. It avoids instcombine, which would narrow the masks to vectors of `i1`.

use crate::ir::{Builder, Function, Linkage, Opcode, Value};
use crate::{Result, passes};
use inkwell::targets::TargetMachine;

/// In a longer function, hoisted values would only be spilled, and each costs build time in every block that it spans.
const MOST_HOISTED_FROM: usize = 4000;
/// Instruction selection takes more than linear time in the length of a block.
const LONGEST_BLOCK: usize = 1000;
const TERM_ALIGNMENT: u32 = 32;

pub fn tidy(entry: Function, llvm: &TargetMachine) -> Result<()> {
    passes::run_on(entry, "lower-expect,unreachableblockelim,mem2reg,early-cse,adce,simplifycfg", Some(llvm))
}

/// Moves what loops do not change out of them, and what one branch needs into it.
pub fn hoist(entry: Function, llvm: &TargetMachine) -> Result<()> {
    let is_short = entry.instructions().nth(MOST_HOISTED_FROM).is_none();
    let hoist = if is_short { "loop-mssa(licm<allowspeculation>)," } else { "" };
    passes::run_on(entry, &format!("jump-threading,simplifycfg,{hoist}early-cse<memssa>,adce,sink"), Some(llvm))
}

pub fn shorten_blocks(entry: Function) {
    let is_movable = |instruction: &Value| !instruction.is_phi() && !instruction.is(Opcode::LLVMAlloca);
    for block in entry.blocks().collect::<Vec<_>>() {
        while let Some(cut) = block.instructions().filter(is_movable).nth(LONGEST_BLOCK) {
            let head = block.split_off_head(cut);
            if head != entry.entry() {
                head.keep_apart();
            }
            block.keep_apart();
        }
    }
}

/// Instruction selection would move the constant term of a sum to its end, where the next operation waits for it.
/// Read from memory, it stays where [`super::chains`] put it.
pub fn hide_early_constants(entry: Function) {
    let is_sum = |value: &Value| value.is(Opcode::LLVMAdd) && value.ty().is_vector();
    for sum in entry.instructions().filter(is_sum) {
        let longer_sums = std::iter::successors(Some(sum), |sum| sum.users().next().filter(is_sum));
        let term = (0..2).find(|&index| sum.operand(index).is_constant());
        if let Some(index) = term.filter(|_| longer_sums.take(3).count() == 3) {
            let variable = entry.module().add_variable("term", sum.ty(), 0);
            variable.set_initializer(sum.operand(index));
            variable.set_read_only(true);
            variable.set_linkage(Linkage::LLVMPrivateLinkage);
            variable.set_alignment(TERM_ALIGNMENT);
            sum.set_operand(index, Builder::before(sum).load(sum.ty(), variable, TERM_ALIGNMENT));
        }
    }
}
