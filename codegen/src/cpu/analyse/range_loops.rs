//! Loops in which each work-item leaps over the whole range.

use crate::ir::{Opcode, Value};
use crate::primitive::{Primitive, Query};

/// For an address that a loop moves on by the size of the range, as in `for (i = id; i < n; i += get_global_size(0))`:
/// that step, and the bytes that it counts.
pub fn range_stride(address: Value) -> Option<(Value, i64)> {
    const DEPTH: u32 = 4;
    fn is_range_size(value: Value, depth: u32) -> bool {
        matches!(Primitive::called_by(value), Some(Primitive::Range(Query::GlobalSize | Query::GroupCount, _)))
            || (depth > 0
                && (value.is_cast() || value.is_binary())
                && value.operands().any(|operand| is_range_size(operand, depth - 1)))
    }
    fn step_of(index: Value, depth: u32) -> Option<Value> {
        if index.is_phi() {
            let sums = index
                .operands()
                .map(|next| if next.is_cast() { next.operand(0) } else { next })
                .filter(|next| next.is(Opcode::LLVMAdd));

            return sums.flat_map(Value::operands).find(|&step| is_range_size(step, DEPTH));
        }
        let passes_on = depth > 0 && (index.is_cast() || index.is(Opcode::LLVMAdd));
        index.operands().filter(|_| passes_on).find_map(|operand| step_of(operand, depth - 1))
    }
    let terms =
        address.is(Opcode::LLVMGetElementPtr).then(|| address.block().function().module().gep_terms(address).1)?;
    let own = terms.into_iter().find_map(|(index, scale)| Some((step_of(index, DEPTH)?, scale)));
    own.or_else(|| range_stride(address.operand(0)))
}
