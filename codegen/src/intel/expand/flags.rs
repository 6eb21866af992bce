//! Works tests out into the two flag registers, and remembers within a block what each of them holds.

use super::view::{Home, Span, View};
use super::{Expander, template};
use crate::intel::isa::{Flag, Opcode, Predicate, Type};
use crate::intel::ssa::{Block, Comparison, Test};
use rustc_hash::FxHashMap;

/// `f0` and `f1`, each whole, so that they serve 32 lanes too.
const FLAGS: [Flag; 2] = [Flag(0), Flag(2)];

#[derive(Default)]
pub struct Flags<'a> {
    /// The comparisons in each flag, and for how many lanes.
    contents: [Option<(&'a [Comparison], u32)>; 2],
    uses_left: FxHashMap<&'a [Comparison], u32>,
}

impl<'a> Flags<'a> {
    pub fn start_block(&mut self, block: &'a Block) {
        self.contents = [None; 2];
        self.uses_left.clear();
        for test in block.instructions.iter().filter_map(|instruction| instruction.test.as_ref()).chain(&block.test) {
            *self.uses_left.entry(&test.comparisons).or_default() += 1;
        }
    }

    /// Empties the flag that will be missed least, and returns its index.
    fn evict(&mut self) -> usize {
        let uses = self.contents.map(|content| content.map_or(0, |(comparisons, _)| self.uses_left[comparisons]));
        let index = usize::from(uses[1] < uses[0]);
        self.contents[index] = None;
        index
    }

    /// A flag for the length of one operation.
    pub fn borrow(&mut self) -> Flag {
        FLAGS[self.evict()]
    }
}

impl<'a> Expander<'a> {
    /// The predicate that holds where a test does. For scalar users a uniform test is made in one lane only.
    pub(super) fn predicate(&mut self, test: &'a Test, is_for_scalars: bool) -> (Flag, Predicate) {
        let span = match self.function.is_uniform_test(test) {
            true => Span::unmasked(if is_for_scalars { 1 } else { self.program.lanes }),
            false => self.span(false),
        };
        let is_held =
            |content: &Option<_>| content.is_some_and(|(held, lanes)| held == test.comparisons && lanes >= span.lanes);
        let index = self.flags.contents.iter().position(is_held).unwrap_or_else(|| {
            let index = self.flags.evict();
            self.compare(&test.comparisons, FLAGS[index], span);
            self.flags.contents[index] = Some((&test.comparisons, span.lanes));
            index
        });
        self.flags.uses_left.entry(&test.comparisons).and_modify(|uses| *uses -= 1);
        (FLAGS[index], Predicate::when(!test.is_inverted))
    }

    /// A later comparison is made only in the lanes whose answer it can still change.
    pub(super) fn compare(&mut self, comparisons: &[Comparison], flag: Flag, span: Span) {
        for (index, comparison) in comparisons.iter().enumerate() {
            let sources: [View; 2] = comparison.operands.map(|operand| self.view(operand));
            let mut instruction = template(Opcode::Cmp).testing(flag, comparison.condition);
            instruction.predicate = (index > 0).then(|| Predicate::when(!comparison.is_alternative));
            let widest =
                if sources[1].ty().size() > sources[0].ty().size() { sources[1].ty() } else { sources[0].ty() };
            let ty = if widest.size() == 1 { Type::I16 } else { widest };
            self.emit_like(instruction, span, Home::NULL.view(ty), &sources);
        }
    }
}
