//! Follows pointers back to their *roots*: the parameters, variables and loads that they are computed from.

use super::prepare::is_of_library;
use crate::ir::{Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// How many operations on an address as a number are followed.
const DEEPEST_ARITHMETIC: u32 = 6;

#[derive(Default)]
pub struct Origins {
    roots: RefCell<FxHashMap<Value, Vec<Value>>>,
}

impl Origins {
    pub fn roots(&self, pointer: Value) -> Vec<Value> {
        let mut known = self.roots.borrow_mut();
        known.entry(without_arithmetic(pointer)).or_insert_with_key(|&start| find_roots(start)).clone()
    }
}

fn find_roots(start: Value) -> Vec<Value> {
    let (mut pending, mut seen, mut roots) = (vec![start], FxHashSet::default(), Vec::new());
    while let Some(pointer) = pending.pop().map(without_arithmetic) {
        match pointer.opcode() {
            _ if !seen.insert(pointer) => {}
            Some(Opcode::LLVMPHI) => pending.extend(pointer.operands()),
            Some(Opcode::LLVMSelect) => pending.extend(pointer.operands().skip(1)),
            _ => roots.push(pointer),
        }
    }
    roots
}

/// The root, or the choice between several, that `pointer` is an offset from.
pub fn without_arithmetic(pointer: Value) -> Value {
    use Opcode::*;
    let source = |pointer: &Value| match pointer.operation()? {
        LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMBitCast | LLVMFreeze => Some(pointer.operand(0)),
        LLVMIntToPtr => pointer_in(pointer.operand(0), DEEPEST_ARITHMETIC),
        _ => None,
    };
    std::iter::successors(Some(pointer), source).last().unwrap_or(pointer)
}

/// The pointer that `number` is made of by adding to it or aligning it.
fn pointer_in(number: Value, depth: u32) -> Option<Value> {
    use Opcode::*;
    let depth = depth.checked_sub(1)?;
    let moved = |side: u32| {
        pointer_in(number.operand(side), depth).filter(|_| !involves_pointer(number.operand(1 - side), depth))
    };
    match number.operation()? {
        LLVMPtrToInt => Some(number.operand(0)),
        LLVMAdd => moved(0).or_else(|| moved(1)),
        LLVMSub => moved(0),
        LLVMAnd if number.operand(1).as_int()? < 0 => moved(0),
        _ => None,
    }
}

fn involves_pointer(number: Value, depth: u32) -> bool {
    let is_arithmetic = number.is_binary() || number.is_cast() || number.constant_opcode().is_some();
    number.ty().is_pointer()
        || (is_arithmetic && depth > 0 && number.operands().any(|operand| involves_pointer(operand, depth - 1)))
}

/// Whether only its value at run time tells what a root points to.
pub fn must_be_looked_up(root: Value) -> bool {
    root.is_instruction() && !root.is(Opcode::LLVMAlloca) && !root.is(Opcode::LLVMCall) && !is_of_library(root)
}
