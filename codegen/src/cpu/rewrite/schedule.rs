//! Moves each vector that is loaded, and what is done to it alone, down to its first use.
//!
//! Programs often read all of their inputs first. With several registers for each, those would only be spilled.

use crate::cpu::input::is_pure;
use crate::ir::{Block, Builder, Function, Opcode, Value};
use rustc_hash::FxHashMap;

pub fn delay_loads(function: Function) {
    function.blocks().for_each(delay_in);
}

fn delay_in(block: Block) {
    let is_load = |step: Value| step.is(Opcode::LLVMLoad) && step.is_plain_access();
    // Each chain that waits, by its last value and with its place in the block.
    let mut waiting: FxHashMap<Value, (usize, Vec<Value>)> = FxHashMap::default();
    for (place, step) in Vec::from_iter(block.instructions()).into_iter().enumerate() {
        let bring = |chains: Vec<(usize, Vec<Value>)>| {
            let builder = Builder::before(step);
            chains.into_iter().flat_map(|(_, chain)| chain).for_each(|link| _ = builder.insert(link.detach()));
        };
        if !is_load(step) && !is_pure(step) && step.intrinsic().as_deref() != Some("llvm.prefetch") {
            let mut chains = Vec::from_iter(waiting.drain().map(|(_, chain)| chain));
            chains.sort_unstable_by_key(|&(place, _)| place);
            bring(chains);
            continue;
        }
        let is_own_vector = |value: &Value| value.is_instruction() && value.ty().is_vector() && value.block() == block;
        match Vec::from_iter(step.operands().filter(is_own_vector))[..] {
            [] if is_load(step) && step.ty().is_vector() => drop(waiting.insert(step, (place, vec![step]))),
            [source] if step.ty().is_vector() && source.users().nth(1).is_none() && waiting.contains_key(&source) => {
                let mut chain = waiting.remove(&source).unwrap_or_default();
                chain.1.push(step);
                waiting.insert(step, chain);
            }
            ref sources => bring(sources.iter().filter_map(|source| waiting.remove(source)).collect()),
        }
    }
}
