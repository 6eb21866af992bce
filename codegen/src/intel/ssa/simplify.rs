//! Removes what is computed twice, and what is not needed at all.

use super::{AccessKind, Block, Function, Instruction, Nesting, Operation, Phi, Source, Term, Test, Value, ValueFacts};
use crate::intel::isa::{Opcode, Type};
use rustc_hash::FxHashMap;

/// Replaces each instruction but a message by an equal one that comes before it on every path.
pub fn number_values(function: &mut Function, nesting: &Nesting) {
    type Key = (Operation, Type, Vec<Source>, Option<Test>);
    let mut known: FxHashMap<Key, Vec<(usize, Value)>> = FxHashMap::default();
    let mut replacements = vec![None; function.values.len()];
    for (index, block) in function.blocks.iter_mut().enumerate() {
        settle_constant_phis(block, &function.values);
        block.instructions.retain_mut(|instruction| {
            instruction.sources_mut().for_each(|source| source.substitute(&replacements));
            if instruction.operation.is_message() {
                return true;
            }
            let key = (instruction.operation, instruction.ty, instruction.sources.clone(), instruction.test.clone());
            let (equals, result) = (known.entry(key).or_default(), instruction.results[0]);
            let is_given = instruction.operation.is_given();
            // What looks across the lanes depends on which are on, and that holds for a block.
            let is_pure = instruction.operation.is_pure();
            // The many addresses that differ by a constant are cheaper to make again than to keep.
            let is_step = instruction.operation == Operation::Plain(Opcode::Add)
                && instruction.sources[1].bits().is_some()
                && nesting.loops_around(index).is_empty();
            let serves = |home| is_given || home == index || is_pure && !is_step && nesting.reaches(home, index);
            match equals.iter().rev().find(|&&(home, _)| serves(home)) {
                Some(&(_, equal)) => replacements[result.index()] = Some(Term::Value(equal)),
                None => equals.push((index, result)),
            }
            replacements[result.index()].is_none()
        });
    }
    function.substitute(&replacements);
    gather_given_values(function);
}

/// A phi of one constant, such as the high word of a small number or of a local pointer, becomes a scalar move.
fn settle_constant_phis(block: &mut Block, values: &[ValueFacts]) {
    let mut moves = Vec::new();
    block.phis.retain(|phi| {
        let mut inputs =
            phi.inputs.iter().map(|&(_, source)| source).filter(|source| source.value() != Some(phi.result));
        let Some(constant) =
            inputs.next().filter(|&first| first.bits().is_some() && inputs.all(|other| other == first))
        else {
            return true;
        };
        let (operation, results) = (Operation::Plain(Opcode::Mov), vec![phi.result]);
        let ty = Type::of_size(values[phi.result.index()].size);
        moves.push(Instruction { operation, ty, results, sources: vec![constant.view(ty)], test: None, location: 0 });
        false
    });
    block.instructions.splice(..0, moves);
}

/// Moves the values that a thread starts with, which take no instruction, to the first block.
fn gather_given_values(function: &mut Function) {
    let blocks = function.blocks.iter_mut();
    let given: Vec<_> = blocks
        .flat_map(|block| block.instructions.extract_if(.., |instruction| instruction.operation.is_given()))
        .collect();
    function.blocks[0].instructions.splice(..0, given);
}

/// Keeps only what has an effect, decides a branch, or feeds something that does.
pub fn remove_dead_code(function: &mut Function) {
    enum Definition<'a> {
        None,
        Phi(&'a Phi),
        Instruction(&'a Instruction),
    }
    let mut definitions: Vec<_> = function.values.iter().map(|_| Definition::None).collect();
    let mut pending = Vec::new();
    for block in &function.blocks {
        block.phis.iter().for_each(|phi| definitions[phi.result.index()] = Definition::Phi(phi));
        for instruction in &block.instructions {
            instruction
                .results
                .iter()
                .for_each(|result| definitions[result.index()] = Definition::Instruction(instruction));
            if instruction.operation.has_effect() {
                pending.extend(instruction.inputs());
            }
        }
        pending.extend(block.test_inputs());
    }
    let mut is_live = vec![false; function.values.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            match definitions[value.index()] {
                Definition::Phi(phi) => pending.extend(phi.inputs.iter().filter_map(|(_, source)| source.value())),
                Definition::Instruction(instruction) => pending.extend(instruction.inputs()),
                Definition::None => {}
            }
        }
    }
    for block in &mut function.blocks {
        block.phis.retain(|phi| is_live[phi.result.index()]);
        block.instructions.retain_mut(|instruction| {
            let is_used = instruction.results.iter().any(|result| is_live[result.index()]);
            // An atomic operation is cheaper with no reply.
            if let (Operation::Access(access), false) = (instruction.operation, is_used)
                && matches!(access.kind, AccessKind::Atomic(_))
            {
                instruction.results.clear();
            }
            is_used || instruction.operation.has_effect()
        });
    }
}
