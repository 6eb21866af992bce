//! Regroups sums, such as addresses, so that what all lanes share is added up in scalars, and what a loop does not
//! change is added up before it.

use super::{Builder, Function, Instruction, Nesting, Operation, Source, Value};
use crate::intel::isa::{Opcode, Type};
use rustc_hash::FxHashSet;

/// A longer sum would keep too many of its terms alive until its end.
const MOST_TERMS: usize = 6;
const SCALAR_COST: u64 = 2;
const VECTOR_COST: u64 = 5;
/// How many times more often than the code around it a loop is taken to run.
const TURNS: u64 = 8;

/// A source times a constant.
#[derive(Clone, Copy)]
struct Term {
    source: Source,
    scale: u32,
}

/// The terms of an addition, or of a shift or a multiplication by a constant.
pub(super) fn linear_terms(operation: Operation, ty: Type, [left, right]: [Source; 2]) -> Option<Vec<(Source, u32)>> {
    let term = |source: Source, scale: u32| {
        let scale = if source.is_negated { scale.wrapping_neg() } else { scale };
        (source.integer().map_or(Source::new(source.term, Type::U32), Source::constant), scale)
    };
    match operation {
        _ if ty.is_float() => None,
        Operation::Plain(Opcode::Add) => Some(vec![term(left, 1), term(right, 1)]),
        Operation::Plain(Opcode::Mul) => Some(vec![term(left, right.integer()?)]),
        Operation::Plain(Opcode::Shl) => Some(vec![term(left, 1 << right.bits()?)]),
        _ => None,
    }
}

fn terms_of(instruction: &Instruction) -> Option<Vec<(Source, u32)>> {
    linear_terms(instruction.operation, instruction.ty, instruction.sources[..].try_into().ok()?)
}

pub fn regroup_sums(function: &mut Function, nesting: &Nesting) {
    let mut depths = vec![0; function.values.len()];
    for (index, block) in function.blocks.iter().enumerate() {
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        for result in block.phis.iter().map(|phi| &phi.result).chain(results) {
            depths[result.index()] = nesting.loops_around(index).len() as u32;
        }
    }
    let mut regrouper = Regrouper { depths, partial: function.used_only_by(|user| terms_of(user).is_some()) };
    function.rewrite(|builder, instruction| regrouper.visit(builder, instruction));
}

struct Regrouper {
    /// How many loops each value will lie in, once all that can be is hoisted.
    depths: Vec<u32>,
    /// The values that are only a part of one larger sum.
    partial: FxHashSet<Value>,
}

impl Regrouper {
    fn depth(&self, source: Source) -> u32 {
        source.value().map_or(0, |value| self.depths[value.index()])
    }

    fn place(&mut self, instruction: &Instruction) {
        if instruction.operation.is_pure() {
            let depth = instruction.inputs().map(|input| self.depths[input.index()]).max().unwrap_or(0);
            self.depths[instruction.results[0].index()] = depth;
        }
    }

    fn cost(&self, builder: &Builder, result: Value) -> u64 {
        let once = if builder.values[result.index()].is_uniform { SCALAR_COST } else { VECTOR_COST };
        once * TURNS.pow(self.depths[result.index()].min(8))
    }

    fn visit(&mut self, builder: &mut Builder, instruction: &Instruction) -> Option<Source> {
        self.place(instruction);
        let (mut pending, result) = (terms_of(instruction)?, instruction.results[0]);
        if self.partial.contains(&result) || builder.values[result.index()].is_uniform {
            return None;
        }
        let (mut terms, mut old_cost) = (Vec::new(), self.cost(builder, result));
        while let Some((source, scale)) = pending.pop() {
            let is_open = |value: &Value| {
                self.partial.contains(value) && !builder.is_uniform(source) && terms.len() + pending.len() < MOST_TERMS
            };
            let parts = builder.definition(source).and_then(|(operation, ty, both)| linear_terms(operation, ty, both));
            match (source.value().filter(is_open), parts) {
                (Some(value), Some(parts)) => {
                    old_cost += self.cost(builder, value);
                    pending.extend(parts.into_iter().map(|(part, own)| (part, own.wrapping_mul(scale))));
                }
                _ => terms.push(Term { source, scale }),
            }
        }
        let start = builder.instructions.len();
        let (scalars, mut vectors): (Vec<_>, Vec<_>) = terms.iter().partition(|term| builder.is_uniform(term.source));
        let shared = self.add_up(builder, scalars);
        vectors.push(Term { source: shared, scale: 1 });
        let sum = self.add_up(builder, vectors);
        let new = &builder.instructions[start..];
        if new.iter().map(|instruction| self.cost(builder, instruction.results[0])).sum::<u64>() < old_cost {
            return Some(sum);
        }
        builder.instructions.truncate(start);
        None
    }

    /// Starts with the terms that change least often. Those of them that have one scale are scaled together.
    fn add_up(&mut self, builder: &mut Builder, mut terms: Vec<Term>) -> Source {
        let start = builder.instructions.len();
        let key = |term: &Term| (self.depth(term.source), term.scale);
        terms.sort_by_key(key);
        let mut total = Source::ZERO;
        for alike in terms.chunk_by(|first, second| key(first) == key(second)) {
            let sum = alike.iter().fold(Source::ZERO, |sum, term| builder.add(sum, term.source));
            total = builder.add_scaled(total, sum, alike[0].scale);
        }
        self.depths.resize(builder.values.len(), 0);
        builder.instructions[start..].iter().for_each(|instruction| self.place(instruction));
        total
    }
}
