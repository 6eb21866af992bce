//! Copies blocks from one function to another.

use crate::ir::{Block, Builder, Function, Value};
use rustc_hash::FxHashMap;

/// The copy of each block and instruction.
#[derive(Default)]
pub struct Copies {
    pub blocks: FxHashMap<Block, Block>,
    pub values: FxHashMap<Value, Value>,
}

/// Copies `blocks` to the end of `destination`. Phis lose their inputs from other blocks; all other references to
/// what was not copied, or to what `keep` picks, still name the original.
pub fn copy_blocks(blocks: &[Block], destination: Function, keep: impl Fn(Value) -> bool) -> Copies {
    let builder = Builder::new(destination.module());
    let mut copies = Copies::default();
    copies.blocks.extend(blocks.iter().map(|&block| (block, destination.append_block())));
    for block in blocks {
        builder.move_to_end(copies.blocks[block]);
        for original in block.instructions() {
            let copy =
                if original.is_phi() { builder.phi(original.ty(), &[]) } else { builder.insert(duplicate(original)) };
            copies.values.insert(original, copy);
        }
    }
    let translate = |value: Value| copies.values.get(&value).copied().filter(|_| !keep(value)).unwrap_or(value);
    for block in blocks {
        for original in block.instructions() {
            let copy = copies.values[&original];
            if original.is_phi() {
                let inputs = original.incoming().filter_map(|(value, from)| Some((value, *copies.blocks.get(&from)?)));
                inputs.for_each(|(value, from)| copy.add_incoming(translate(value), from));
            } else {
                let instructions = (0..).zip(original.operands()).filter(|(_, operand)| operand.is_instruction());
                instructions.for_each(|(index, operand)| copy.set_operand(index, translate(operand)));
            }
        }
        for (index, target) in (0..).zip(block.successors()) {
            copies.blocks[block]
                .terminator()
                .set_successor(index, copies.blocks.get(&target).copied().unwrap_or(target));
        }
    }
    copies
}

/// Adds a copy of a function to its module.
pub fn copy_function(original: Function) -> Function {
    let copy = original.module().add_function(&original.name(), original.ty());
    copy.copy_interface_of(original);
    copy_blocks(&Vec::from_iter(original.blocks()), copy, |_| false);
    for (old, new) in original.parameters().zip(copy.parameters()) {
        for user in Vec::from_iter(old.users().filter(|user| user.block().function() == copy)) {
            let uses = (0..).zip(user.operands()).filter(|&(_, operand)| operand == old);
            uses.for_each(|(index, _)| user.set_operand(index, new));
        }
    }
    copy
}

/// A copy without the claims that hold within one work-item only.
pub fn duplicate(instruction: Value) -> Value {
    let copy = instruction.duplicate();
    if instruction.address().is_some() {
        ["alias.scope", "noalias"].into_iter().for_each(|kind| copy.set_metadata(kind, None));
    }
    copy
}
