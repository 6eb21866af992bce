//! Splits an address into what it has in common with its neighbours, and a constant offset.

use crate::ir::{Opcode, Type, Value, space};
use crate::passes::Place;

/// How many steps of an index's arithmetic are followed.
const DEEPEST: u32 = 6;

/// What the addresses of neighbours have in common, and the type that they access.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Row {
    base: Value,
    /// Each term with its scale, and whether it is extended as unsigned.
    terms: Vec<(Value, i64, bool)>,
    element: Type,
}

impl Row {
    /// The row of an access, and the offset of its `address` there.
    pub fn of(access: Value, address: Value, has_small_buffers: bool) -> (Row, i64) {
        let Place { base, mut offset, terms } = Place::of(access.block().function().module(), address);
        let mut row = Row { base, terms: Vec::new(), element: access.data_type() };
        if has_small_buffers || address.ty().address_space() == space::LOCAL {
            terms.into_iter().for_each(|(term, scale)| row.add_wrapping(term, scale, &mut offset, DEEPEST));
            row.terms.sort_unstable_by_key(|&(term, scale, _)| (term.0, scale));
            return (row, (offset as i32).into());
        }
        terms.into_iter().for_each(|(term, scale)| row.add_exactly(term, scale, &mut offset));
        (row, offset)
    }

    /// Two addresses in a small object are the same if their low 32 bits are. So it does not matter what wraps, and a
    /// constant is found wherever the optimiser has moved it.
    fn add_wrapping(&mut self, term: Value, scale: i64, offset: &mut i64, depth: u32) {
        use Opcode::*;
        if let Some(constant) = term.as_int() {
            *offset = offset.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        let literal = || term.operand(1).as_int();
        let factors = match term.opcode().filter(|_| depth > 0 && term.ty().scalar_bits() >= 32) {
            Some(LLVMAdd) => vec![1, 1],
            Some(LLVMOr) if term.is_disjoint() => vec![1, 1],
            Some(LLVMSub) => vec![1, -1],
            Some(LLVMMul) => Vec::from_iter(literal()),
            Some(LLVMShl) => Vec::from_iter(literal().filter(|shift| (0..32).contains(shift)).map(|shift| 1 << shift)),
            Some(LLVMSExt | LLVMZExt | LLVMTrunc) if term.operand(0).ty().scalar_bits() >= 32 => vec![1],
            _ => Vec::new(),
        };
        if factors.is_empty() {
            return self.terms.push((term, scale, false));
        }
        for (operand, factor) in term.operands().zip(factors) {
            self.add_wrapping(operand, scale.wrapping_mul(factor), offset, depth - 1);
        }
    }

    /// Takes only the constants that are added last, and without wrapping.
    fn add_exactly(&mut self, mut term: Value, scale: i64, offset: &mut i64) {
        let is_unsigned = term.is(Opcode::LLVMZExt) && !term.is_non_negative_cast();
        if term.is(Opcode::LLVMSExt) || term.is(Opcode::LLVMZExt) {
            term = term.operand(0);
        }
        loop {
            let never_wraps = match term.opcode() {
                Some(Opcode::LLVMOr) => term.is_disjoint(),
                Some(Opcode::LLVMAdd) if term.ty().scalar_bits() == 64 => true,
                Some(Opcode::LLVMAdd) if is_unsigned => term.has_no_unsigned_wrap(),
                Some(Opcode::LLVMAdd) => term.has_no_signed_wrap(),
                _ => false,
            };
            match never_wraps.then(|| term.operand(1).as_int()).flatten() {
                Some(constant) if constant >= 0 || (term.is(Opcode::LLVMAdd) && !is_unsigned) => {
                    *offset = offset.wrapping_add(constant.wrapping_mul(scale));
                    term = term.operand(0);
                }
                _ => return self.terms.push((term, scale, is_unsigned)),
            }
        }
    }
}
