//! Where a pointer points, as far as the arithmetic that made it shows.

use crate::ir::{Module, Opcode, Value};

/// A pointer as `base + offset + index * scale + ...`.
pub struct Place {
    pub base: Value,
    pub offset: i64,
    /// Each index that is no constant, with its scale.
    pub terms: Vec<(Value, i64)>,
}

impl Place {
    pub fn of(module: Module, pointer: Value) -> Place {
        /// Bounds the work for each access. Unreachable code may even define a pointer by itself.
        const MOST_STEPS: usize = 64;
        let mut place = Place { base: pointer, offset: 0, terms: Vec::new() };
        for _ in 0..MOST_STEPS {
            match place.base.operation() {
                Some(Opcode::LLVMGetElementPtr) => {
                    let (offset, terms) = module.gep_terms(place.base);
                    place.offset = place.offset.wrapping_add(offset);
                    place.terms.extend(terms);
                }
                Some(Opcode::LLVMAddrSpaceCast) => {}
                _ => break,
            }
            place.base = place.base.operand(0);
        }
        place
    }
}

/// The bytes of a private or program-scope variable. `None` for any other pointer.
pub fn variable_size(module: Module, variable: Value) -> Option<u64> {
    if variable.is(Opcode::LLVMAlloca) {
        return Some(module.size_of(variable.allocated_type()).saturating_mul(variable.operand(0).as_uint()?));
    }
    variable.is_variable().then(|| module.size_of(variable.variable_type()))
}
