//! Finds sums of four products of bytes, however they were written, and makes each one `dp4a`.

use super::{Builder, Function, Instruction, Operation, Source};
use crate::intel::isa::{Opcode, Type};
use cruller_core::intel::Features;

const PRODUCTS: usize = 4;
/// Bounds the work for each addition.
const MOST_TERMS: usize = 16;

const ADD: Operation = Operation::Plain(Opcode::Add);

pub fn fuse_dot_products(function: &mut Function, features: &Features) {
    if !features.dot_product {
        return;
    }
    let is_partial = function.used_only_by(is_plain_sum);
    function.rewrite(|builder, instruction| {
        let mut terms = is_plain_sum(instruction).then(|| instruction.sources.clone())?;
        let mut index = 0;
        while index < terms.len() && terms.len() < MOST_TERMS {
            let is_open = terms[index].value().is_some_and(|value| is_partial.contains(&value));
            match builder.made_by(terms[index], ADD, Type::I32).filter(|_| is_open && !terms[index].has_modifier()) {
                Some(pair) => _ = terms.splice(index..=index, pair),
                None => index += 1,
            }
        }
        let mut products = Vec::from_iter(terms.iter().filter_map(|&term| Some((byte_factors(builder, term)?, term))));
        // If the sum goes on, what comes next can be the accumulator.
        let should_wait = is_partial.contains(&instruction.results[0]) && products.len() == terms.len();
        if should_wait && products.len() < 2 * PRODUCTS {
            return None;
        }
        let types = |(factors, _): &([Source; 2], Source)| factors.map(|factor| factor.ty.is_signed());
        products.sort_by_key(|product| (types(product), product.0.map(Source::value), product.0[0].part));
        let alike = products.chunk_by(|first, second| types(first) == types(second));
        let groups = Vec::from_iter(alike.flat_map(|run| run.as_chunks::<PRODUCTS>().0));
        if groups.is_empty() {
            return None;
        }
        for (_, fused) in groups.iter().copied().flatten() {
            terms.remove(terms.iter().position(|term| term == fused)?);
        }
        let rest = terms.into_iter().fold(Source::ZERO, |sum, term| builder.add_term(sum, term));
        Some(groups.into_iter().fold(rest, |sum, group| dot_product(builder, sum, group.map(|(factors, _)| factors))))
    });
}

fn is_plain_sum(instruction: &Instruction) -> bool {
    (instruction.operation, instruction.ty) == (ADD, Type::I32)
}

/// The two bytes that a term is the product of, in an order that does not depend on how it was written.
fn byte_factors(builder: &Builder, term: Source) -> Option<[Source; 2]> {
    let factors = builder.made_by(term, Operation::Plain(Opcode::Mul), Type::I32).filter(|_| !term.has_modifier())?;
    let byte = |factor| builder.extended_from(factor).filter(|inner| inner.ty.size() == 1);
    let mut bytes = [byte(factors[0])?, byte(factors[1])?].map(|byte| builder.traced(byte));
    bytes.sort_by_key(|byte| (byte.ty.is_signed(), byte.value()));
    Some(bytes)
}

fn dot_product(builder: &mut Builder, sum: Source, products: [[Source; 2]; PRODUCTS]) -> Source {
    let [left, right] = [0, 1].map(|side| {
        let bytes = products.map(|factors| factors[side]);
        builder.join(&bytes).view(Type::integer(32, bytes[0].ty.is_signed()))
    });
    // A signed factor comes second, and makes the sum signed.
    let sum = builder.in_register(sum).view(right.ty);
    builder.emit(Operation::Plain(Opcode::Dp4a), right.ty, &[sum, right, left])
}
