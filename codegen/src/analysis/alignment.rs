//! How far the offsets into private variables are provably aligned.

use crate::ir::{Opcode, Value};
use rustc_hash::FxHashMap;

/// The widest number has 8 bytes, so more zero bits than these are of no interest.
const ENOUGH: u32 = 3;

/// How many low bits are always zero in an integer, or in a pointer's offset from its variable.
pub struct LowZeros(FxHashMap<Value, u32>);

impl LowZeros {
    /// Starts from "all are aligned" for `addresses` and what they are made of, and weakens that until it holds.
    pub fn new(addresses: impl Iterator<Item = Value>) -> LowZeros {
        let (mut zeros, mut found, mut pending) =
            (LowZeros(FxHashMap::default()), Vec::new(), Vec::from_iter(addresses));
        while let Some(value) = pending.pop() {
            if value.is_instruction() && !value.is(Opcode::LLVMLoad) && zeros.0.insert(value, ENOUGH).is_none() {
                found.push(value);
                pending.extend(value.operands());
            }
        }
        while let Some(value) = found.pop() {
            let own = zeros.derive(value).min(ENOUGH);
            if zeros.0.insert(value, own) != Some(own) {
                found.extend(value.users().filter(|user| zeros.0.contains_key(user)));
            }
        }
        zeros
    }

    pub fn of(&self, value: Value) -> u32 {
        value.as_int().map_or_else(|| self.0.get(&value).copied().unwrap_or(0), i64::trailing_zeros)
    }

    fn derive(&self, value: Value) -> u32 {
        use Opcode::*;
        let of = |index| self.of(value.operand(index));
        match value.opcode() {
            Some(LLVMAlloca) => ENOUGH,
            Some(LLVMGetElementPtr) => {
                let (constant, terms) = value.block().function().module().gep_terms(value);
                let scaled = terms.into_iter().map(|(index, scale)| self.of(index) + scale.trailing_zeros());
                scaled.fold(of(0).min(constant.trailing_zeros()), u32::min)
            }
            Some(LLVMPHI | LLVMAdd | LLVMSub | LLVMOr | LLVMXor) => {
                value.operands().map(|operand| self.of(operand)).min().unwrap_or(0)
            }
            Some(LLVMSelect) => of(1).min(of(2)),
            Some(LLVMAnd) => of(0).max(of(1)),
            Some(LLVMMul) => of(0) + of(1),
            Some(LLVMShl) => of(0) + value.operand(1).as_uint().unwrap_or(0).min(ENOUGH.into()) as u32,
            Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze) => of(0),
            _ => 0,
        }
    }
}
