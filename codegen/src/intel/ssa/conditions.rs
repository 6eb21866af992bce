//! Rewrites tests of Booleans as the comparisons that make them.
//!
//! There are only two flag registers, so a condition is never kept in one for long. Comparing again where the result
//! is needed costs no more than testing a stored Boolean, and usually leaves the stored one dead.

use super::{Comparison, Function, Nesting, Operation, Source, Test};
use crate::intel::isa::Opcode;

/// Longer chains keep too many operands alive.
const MAX_COMPARISONS: usize = 6;

#[derive(Clone, Copy)]
struct Definition {
    block: usize,
    operation: Operation,
    sources: [Source; 2],
}

struct Fuser<'a> {
    nesting: &'a Nesting,
    definitions: Vec<Option<Definition>>,
    /// For each value, whether anything but a test or a logic operation reads it, so that it is stored anyway.
    is_stored: Vec<bool>,
    is_uniform: Vec<bool>,
}

pub fn fuse_conditions(function: &mut Function, nesting: &Nesting) {
    let mut fuser = Fuser {
        nesting,
        definitions: vec![None; function.values.len()],
        is_stored: vec![false; function.values.len()],
        is_uniform: function.values.iter().map(|facts| facts.is_uniform).collect(),
    };
    for (index, block) in function.blocks.iter().enumerate() {
        let mut store =
            |source: &Source| source.value().into_iter().for_each(|value| fuser.is_stored[value.index()] = true);
        block.phis.iter().flat_map(|phi| &phi.inputs).for_each(|(_, source)| store(source));
        for instruction in &block.instructions {
            let (operation, sources) = (instruction.operation, &instruction.sources);
            let is_logic = matches!(operation, Operation::Plain(Opcode::And | Opcode::Or | Opcode::Not));
            if !is_logic {
                sources.iter().for_each(&mut store);
            }
            if is_logic || matches!(operation, Operation::Compare(_)) {
                let sources = [sources[0], sources[sources.len() - 1]];
                fuser.definitions[instruction.results[0].index()] =
                    Some(Definition { block: index, operation, sources });
            }
        }
    }
    for (index, block) in function.blocks.iter_mut().enumerate() {
        let tests = block.instructions.iter_mut().filter_map(|instruction| instruction.test.as_mut());
        for test in tests.chain(&mut block.test) {
            let fused = fuser.test(test.comparisons[0].operands[0], index, MAX_COMPARISONS);
            *test = Test { is_inverted: fused.is_inverted != test.is_inverted, ..fused };
        }
    }
}

impl Fuser<'_> {
    /// The definition of a Boolean, if it is worth repeating in `block`.
    fn definition(&self, boolean: Source, block: usize) -> Option<Definition> {
        let value = boolean.value()?;
        let definition = self.definitions[value.index()]?;
        let is_in_same_loop = self.nesting.loop_left(block, definition.block).is_none();
        let is_worthwhile = match definition.operation {
            Operation::Compare(_) => definition.block == block || self.is_uniform[value.index()],
            _ => {
                is_in_same_loop
                    && !self.is_stored[value.index()]
                    && definition.sources.iter().all(|s| s.value().is_some())
            }
        };
        is_worthwhile.then_some(definition)
    }

    fn test(&self, boolean: Source, block: usize, room: usize) -> Test {
        let Some(Definition { operation, sources, .. }) = self.definition(boolean, block) else {
            return Test::is_set(boolean);
        };
        match operation {
            Operation::Compare(condition) => Test {
                comparisons: vec![Comparison { condition, operands: sources, is_alternative: false }],
                is_inverted: false,
            },
            Operation::Plain(Opcode::Not) => {
                let inner = self.test(sources[0], block, room);
                Test { is_inverted: !inner.is_inverted, ..inner }
            }
            _ if room > 1 => {
                let tests = sources.map(|source| self.test(source, block, room - 1));
                chain(tests, operation == Operation::Plain(Opcode::Or)).unwrap_or_else(|| Test::is_set(boolean))
            }
            _ => Test::is_set(boolean),
        }
    }
}

/// Joins two tests, if one of them is a single comparison that can follow the other.
fn chain(mut tests: [Test; 2], is_or: bool) -> Option<Test> {
    tests.sort_by_key(|test| (test.comparisons.len() == 1, !test.is_inverted));
    let [mut long, short] = tests;
    let [mut last] = short.comparisons[..] else { return None };
    if short.is_inverted != long.is_inverted {
        last.condition = (!last.operands[0].ty.is_float()).then(|| last.condition.opposite())?;
    }
    // By De Morgan's laws, the link changes under an inversion.
    long.comparisons.push(Comparison { is_alternative: is_or != long.is_inverted, ..last });
    Some(long)
}
