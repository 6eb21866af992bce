//! The machine IR: Gen operations on values in SSA form, before a SIMD width is chosen.
//!
//! A value has a dword for each lane, or a qword if it is a double. 64-bit integers are pairs of values, so a half
//! that nothing needs is simply dead code. A narrower integer has arbitrary bits above it, and so may a half. The
//! result of arithmetic on halves has only a word for each lane, and a row of a block may have a byte. A Boolean is 0 or
//! all ones.
//!
//! The passes keep three properties of the control flow. Blocks are in the order in which they are laid out, and only
//! a loop's single latch jumps backwards. A loop's blocks are neighbours. A value leaves its loop only through a phi.

mod builder;
mod conditions;
mod division;
mod dots;
mod hoist;
mod merge;
mod narrow;
mod nesting;
mod operands;
mod schedule;
mod shuffles;
mod simplify;
mod sums;
mod uniformity;
mod wide;

pub use builder::Builder;
pub use conditions::fuse_conditions;
pub use dots::fuse_dot_products;
pub use hoist::hoist_invariants;
pub use merge::merge_accesses;
pub use nesting::Nesting;
pub use operands::narrow_operands;
pub use schedule::schedule;
pub use shuffles::copy_at_definitions;
pub use simplify::{number_values, remove_dead_code};
pub use sums::regroup_sums;
pub use uniformity::classify;
pub use wide::Wide;

use super::isa::message::{Addressing, Atomic, Sampling};
use super::isa::{Condition, Math, Opcode, Type};
use cruller_core::intel::payload;
use rustc_hash::FxHashSet;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ValueFacts {
    /// Bytes for each lane.
    pub size: u32,
    /// Whether one copy serves all lanes. [`classify`] sets it.
    pub is_uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Value(Value),
    Constant(u32),
}

/// A value or a constant, as an instruction reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub term: Term,
    pub ty: Type,
    /// Which element of each lane is read, if the type is narrower than the value.
    pub part: u8,
    pub is_negated: bool,
    pub is_absolute: bool,
}

impl Source {
    pub const ZERO: Self = Self::constant(0);
    pub const ALL_ONES: Self = Self::constant(!0);

    pub const fn new(term: Term, ty: Type) -> Self {
        Self { term, ty, part: 0, is_negated: false, is_absolute: false }
    }

    pub const fn constant(bits: u32) -> Self {
        Self::new(Term::Constant(bits), Type::U32)
    }

    pub fn view(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub fn part(self, ty: Type, part: u8) -> Self {
        Self { ty, part, ..self }
    }

    pub fn negated(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }

    pub fn has_modifier(self) -> bool {
        self.is_negated || self.is_absolute
    }

    pub fn value(self) -> Option<Value> {
        if let Term::Value(value) = self.term { Some(value) } else { None }
    }

    pub fn bits(self) -> Option<u32> {
        if let Term::Constant(bits) = self.term { Some(bits) } else { None }
    }

    fn substitute(&mut self, replacements: &[Option<Term>]) {
        while let Some(term) = self.value().and_then(|value| *replacements.get(value.index())?) {
            self.term = term;
        }
    }

    /// A constant as a dword, with its sign if it is a signed word.
    pub fn integer(self) -> Option<u32> {
        self.bits().map(|bits| if self.ty == Type::I16 { bits as i16 as u32 } else { bits })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub condition: Condition,
    pub operands: [Source; 2],
    /// Whether it joins the comparisons before it by "or", not by "and".
    pub is_alternative: bool,
}

/// A condition that is worked out into a flag register where it is needed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub comparisons: Vec<Comparison>,
    pub is_inverted: bool,
}

impl Test {
    pub fn is_set(boolean: Source) -> Self {
        let comparison =
            Comparison { condition: Condition::NotEqual, operands: [boolean, Source::ZERO], is_alternative: false };
        Self { comparisons: vec![comparison], is_inverted: false }
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.comparisons.iter().flat_map(|comparison| &comparison.operands)
    }

    fn sources_mut(&mut self) -> impl Iterator<Item = &mut Source> {
        self.comparisons.iter_mut().flat_map(|comparison| &mut comparison.operands)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// Aligned dwords: one for each result, or for each source after the address.
    Dwords,
    /// This many bytes, at any alignment.
    Bytes(u8),
    /// On a dword. The operands follow the address.
    Atomic(Atomic),
}

/// A data port message. Its first source is the address; a flat address takes two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub kind: AccessKind,
    pub addressing: Addressing,
    pub is_write: bool,
    pub is_volatile: bool,
    /// Bytes still to be added to the address. [`merge_accesses`] leaves 0.
    pub displacement: i32,
}

impl Access {
    pub fn address_words(&self) -> usize {
        if self.addressing == Addressing::Flat { 2 } else { 1 }
    }
}

/// A block message. Each result, or each source after the first two, is a row with an element for each lane; uniform
/// results have one element.
///
/// The first two sources are uniform. They are the corner in an image. In a buffer their sum is the offset: in bytes
/// for a read, and in units of a block for a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rows {
    pub surface: u8,
    /// Bytes in an element.
    pub size: u8,
    pub is_write: bool,
    pub is_image: bool,
}

impl Rows {
    /// The values that make up a row: a 64-bit element is a low and a high dword.
    pub fn parts(self) -> usize {
        self.size.div_ceil(4).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// One instruction, or for a multiplication or a conversion what stands in for it.
    Plain(Opcode),
    /// One whose result is brought into the range of its type.
    Saturated(Opcode),
    /// A double division or square root also takes the constants that its macro needs.
    Math(Math),
    /// The upper half of a 64-bit product.
    MultiplyHigh,
    /// The source that compares to the other in this way; a number wins over a NaN.
    Extreme(Condition),
    Compare(Condition),
    /// The first source where the test holds, the second elsewhere.
    Select,
    /// A value whose parts are the sources, from the lowest on.
    Pack,
    /// A copy that has an element for each lane, even if its source is uniform.
    Broadcast,
    /// One dword of a payload slot of this many bytes; for a local id, all of it.
    Payload {
        value: payload::Value,
        size: u8,
        dword: u8,
    },
    /// One dword of `r0`.
    ThreadHeader(u8),
    LaneIndex,
    /// Where private memory starts in the thread's scratch space.
    SpillSize,
    /// A copy with zero in the lanes that are off.
    ClearIdle,
    /// The first source as another lane has it. The second is that lane if it is a constant, and otherwise the offset
    /// of that lane's element.
    Shuffle,
    /// The first source of all active lanes, combined by an instruction whose identity is the second.
    Reduce(Opcode, Option<Condition>),
    /// A bit for each active lane in which the source is not zero.
    Ballot,
    /// Happens only in the lanes where the test, if there is one, holds.
    Access(Access),
    Rows(Rows),
    Sample {
        sampling: Sampling,
        surface: u8,
        sampler: u8,
    },
    /// A typed access. The sources are this many coordinates and, for a write, four channels.
    Pixels {
        surface: u8,
        coordinates: u8,
        is_write: bool,
    },
    Fence {
        local: bool,
        global: bool,
    },
    Barrier,
}

impl Operation {
    /// Whether it must happen, and in its place among other accesses, even if nothing uses its results.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Access(access) => access.is_write || access.is_volatile,
            Self::Pixels { is_write, .. } | Self::Rows(Rows { is_write, .. }) => is_write,
            _ => matches!(self, Self::Fence { .. } | Self::Barrier),
        }
    }

    pub fn is_message(self) -> bool {
        self.has_effect() || matches!(self, Self::Access(_) | Self::Rows(_) | Self::Sample { .. } | Self::Pixels { .. })
    }

    /// Whether each lane's result depends only on that lane's sources.
    pub fn is_pure(self) -> bool {
        !self.is_message() && !matches!(self, Self::ClearIdle | Self::Shuffle | Self::Reduce(..) | Self::Ballot)
    }

    /// Whether the result is in a register when the thread starts.
    pub fn is_given(self) -> bool {
        matches!(self, Self::Payload { .. } | Self::ThreadHeader(_))
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub operation: Operation,
    /// The type of the result.
    pub ty: Type,
    pub results: Vec<Value>,
    pub sources: Vec<Source>,
    pub test: Option<Test>,
    /// The source location under `-g`.
    pub location: u32,
}

impl Instruction {
    /// The values that it reads, those of its test included.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        self.sources.iter().chain(self.test.iter().flat_map(Test::sources)).filter_map(|source| source.value())
    }

    fn sources_mut(&mut self) -> impl Iterator<Item = &mut Source> {
        self.sources.iter_mut().chain(self.test.iter_mut().flat_map(Test::sources_mut))
    }
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub result: Value,
    /// A predecessor, and what comes from it.
    pub inputs: Vec<(usize, Source)>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub phis: Vec<Phi>,
    pub instructions: Vec<Instruction>,
    /// With two successors, the first is taken where this holds.
    pub test: Option<Test>,
    /// Empty only for the last block, which ends the thread.
    pub successors: Vec<usize>,
}

impl Block {
    pub fn test_inputs(&self) -> impl Iterator<Item = Value> {
        self.test.iter().flat_map(Test::sources).filter_map(|source| source.value())
    }

    fn sources_mut(&mut self) -> impl Iterator<Item = &mut Source> {
        let phis = self.phis.iter_mut().flat_map(|phi| &mut phi.inputs).map(|(_, source)| source);
        let instructions = self.instructions.iter_mut().flat_map(Instruction::sources_mut);
        phis.chain(instructions).chain(self.test.iter_mut().flat_map(Test::sources_mut))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub values: Vec<ValueFacts>,
}

impl Function {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    pub fn is_uniform(&self, source: &Source) -> bool {
        source.value().is_none_or(|value| self.values[value.index()].is_uniform)
    }

    pub fn is_uniform_test(&self, test: &Test) -> bool {
        test.sources().all(|source| self.is_uniform(source))
    }

    /// Whether the lanes that reach the end of a block may leave it by different edges.
    pub fn diverges_at(&self, block: usize) -> bool {
        self.blocks[block].test.as_ref().is_some_and(|test| !self.is_uniform_test(test))
    }

    /// How often each value is read.
    fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        for block in &self.blocks {
            let phis = block.phis.iter().flat_map(|phi| &phi.inputs).filter_map(|(_, source)| source.value());
            let inputs = block.instructions.iter().flat_map(Instruction::inputs);
            phis.chain(inputs).chain(block.test_inputs()).for_each(|value| counts[value.index()] += 1);
        }
        counts
    }

    /// The values that are read once, by an instruction of some kind.
    fn used_only_by(&self, is_of_kind: impl Fn(&Instruction) -> bool) -> FxHashSet<Value> {
        let counts = self.use_counts();
        let inputs = self.instructions().filter(|user| is_of_kind(user)).flat_map(Instruction::inputs);
        inputs.filter(|input| counts[input.index()] == 1).collect()
    }

    /// Offers each instruction to `replace`, which may build something to stand for its result.
    fn rewrite(&mut self, mut replace: impl FnMut(&mut Builder, &Instruction) -> Option<Source>) {
        let mut replacements = vec![None; self.values.len()];
        let mut builder = Builder::new(std::mem::take(&mut self.values));
        for block in &mut self.blocks {
            for mut instruction in std::mem::take(&mut block.instructions) {
                instruction.sources_mut().for_each(|source| source.substitute(&replacements));
                builder.location = instruction.location;
                match replace(&mut builder, &instruction) {
                    Some(new) => replacements[instruction.results[0].index()] = Some(new.term),
                    None => builder.push(instruction),
                }
            }
            block.instructions = std::mem::take(&mut builder.instructions);
        }
        self.values = builder.values;
        self.substitute(&replacements);
    }

    /// Replaces each value that has an entry.
    fn substitute(&mut self, replacements: &[Option<Term>]) {
        self.blocks.iter_mut().flat_map(Block::sources_mut).for_each(|source| source.substitute(replacements));
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.is_negated { "-" } else { "" }, if self.is_absolute { "(abs)" } else { "" })?;
        match self.term {
            Term::Value(value) => write!(out, "%{}.{}:{:?}", value.0, self.part, self.ty),
            Term::Constant(bits) => write!(out, "{bits:#x}:{:?}", self.ty),
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.is_inverted { " unless" } else { " if" })?;
        for (index, Comparison { condition, operands: [left, right], is_alternative }) in
            self.comparisons.iter().enumerate()
        {
            let link = [" and", " or"][usize::from(*is_alternative)];
            write!(out, "{} {left} {} {right}", if index == 0 { "" } else { link }, condition.name())?;
        }
        Ok(())
    }
}

/// For dumps. A uniform value is defined with an `s`, for scalar.
impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name =
            |value: &Value| format!("%{}{} ", value.0, if self.values[value.index()].is_uniform { "s" } else { "" });
        let test = |test: &Option<Test>| test.as_ref().map(Test::to_string).unwrap_or_default();
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(out, "block {index}:")?;
            for phi in &block.phis {
                let inputs = phi.inputs.iter().map(|(from, source)| format!(" [{from}: {source}]"));
                writeln!(out, "    {}= Phi{}", name(&phi.result), inputs.collect::<String>())?;
            }
            for instruction in &block.instructions {
                let results: String = instruction.results.iter().map(name).collect();
                let sources: String = instruction.sources.iter().map(|source| format!(" {source}")).collect();
                writeln!(out, "    {results}= {:?}{sources}{}", instruction.operation, test(&instruction.test))?;
            }
            writeln!(out, "    to {:?}{}", block.successors, test(&block.test))?;
        }
        Ok(())
    }
}
