//! Turns short choices into selects. Lanes that part run both sides anyway, and pay for the branches as well.

use crate::analysis::Cfg;
use crate::ir::{Block, Builder, Function, Opcode, Value};
use crate::primitive::is_pure;
use crate::{Result, passes};

/// The most instructions that are run in vain for one side of a choice.
const MOST_SPECULATED: usize = 10;
/// Each round takes one level of choices within choices.
const ROUNDS: usize = 4;

pub fn flatten(function: Function) -> Result<()> {
    for _ in 0..ROUNDS {
        let sides =
            Vec::from_iter(Cfg::new(function).blocks.into_iter().filter_map(|side| Some((side, fork_of(side)?))));
        if sides.is_empty() {
            break;
        }
        for (side, fork) in sides {
            let builder = Builder::before(fork.terminator());
            Vec::from_iter(body(side)).into_iter().for_each(|step| _ = builder.insert(step.detach()));
        }
        passes::run_on(function, "simplifycfg", None)?;
    }
    Ok(())
}

fn body(block: Block) -> impl Iterator<Item = Value> {
    block.instructions().filter(|step| !step.is_terminator())
}

/// The block that chooses `side`, if that is cheap and only gives values to the join.
fn fork_of(side: Block) -> Option<Block> {
    let ([fork], [join]) = (only(side.predecessors())?, only(side.successors())?);
    let is_cheap = |step: Value| {
        is_pure(step)
            && !step.is_division()
            && !step.is(Opcode::LLVMFDiv)
            && !step.is(Opcode::LLVMCall)
            && step.ty().scalar_bits() <= 32
    };
    let is_short = (1..=MOST_SPECULATED).contains(&body(side).count()) && body(side).all(is_cheap);
    let is_choice = fork.terminator().condition().is_some() && join.phis().next().is_some();
    (is_short && is_choice && !fork.seldom_leads_to(side)).then_some(fork)
}

fn only(blocks: impl Iterator<Item = Block>) -> Option<[Block; 1]> {
    Vec::from_iter(blocks).try_into().ok()
}
