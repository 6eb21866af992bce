//! How far addresses are provably aligned.

use crate::ir::{Module, Opcode, Value};
use rustc_hash::FxHashMap;

/// How many low bits are always zero in an integer or a pointer.
pub struct LowZeros {
    module: Module,
    counts: FxHashMap<Value, u32>,
}

impl LowZeros {
    /// No access needs more than 16 bytes of alignment, so more zero bits than these are of no interest.
    pub const ENOUGH: u32 = 4;

    /// Starts from "all are aligned" for `addresses` and what they are made of, and weakens that until it holds. `given`
    /// has the count for values that need no proof. Any other pointer that is not computed is taken to be aligned.
    pub fn new(module: Module, addresses: impl Iterator<Item = Value>, given: impl Fn(Value) -> Option<u32>) -> Self {
        let mut zeros = LowZeros { module, counts: FxHashMap::default() };
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(addresses));
        while let Some(value) = pending.pop() {
            let is_number = (value.ty().is_int() && value.as_int().is_none()) || value.ty().is_pointer();
            if is_number && zeros.counts.insert(value, Self::ENOUGH).is_none() {
                found.push(value);
                if value.operation().is_some_and(|operation| operation != Opcode::LLVMLoad) {
                    pending.extend(value.operands());
                }
            }
        }
        while let Some(value) = found.pop() {
            let own = given(value).unwrap_or_else(|| zeros.derive(value)).min(Self::ENOUGH);
            if zeros.counts.insert(value, own) != Some(own) {
                found.extend(value.users().filter(|user| zeros.counts.contains_key(user)));
            }
        }
        zeros
    }

    pub fn of(&self, value: Value) -> u32 {
        value.as_int().map_or_else(|| self.counts.get(&value).copied().unwrap_or(0), i64::trailing_zeros)
    }

    fn derive(&self, value: Value) -> u32 {
        use Opcode::*;
        let of = |index| self.of(value.operand(index));
        match value.operation() {
            Some(LLVMGetElementPtr) => {
                let (constant, terms) = self.module.gep_terms(value);
                let scaled = terms.into_iter().map(|(index, scale)| self.of(index) + scale.trailing_zeros());
                scaled.fold(of(0).min(constant.trailing_zeros()), u32::min)
            }
            Some(LLVMPHI | LLVMAdd | LLVMSub | LLVMOr | LLVMXor | LLVMURem | LLVMSRem) => {
                value.operands().map(|operand| self.of(operand)).min().unwrap_or(0)
            }
            Some(LLVMSelect) => of(1).min(of(2)),
            Some(LLVMAnd) => of(0).max(of(1)),
            Some(LLVMMul) => of(0) + of(1),
            Some(LLVMShl) => of(0) + value.operand(1).as_uint().unwrap_or(0).min(Self::ENOUGH.into()) as u32,
            Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze | LLVMPtrToInt | LLVMIntToPtr | LLVMAddrSpaceCast) => {
                of(0)
            }
            _ if value.ty().is_pointer() => Self::ENOUGH,
            _ => 0,
        }
    }
}
