//! Which of a kernel's own vectors can stay whole, with one lane's elements after another's.

use super::access::{Access, Pattern};
use super::operations::numeric_arguments;
use crate::analysis::{Cfg, Shape, Shapes};
use crate::ir::{Opcode, Type, Value};
use rustc_hash::FxHashSet;

/// Vectors of three would fill no register evenly, and LLVM 22 can loop for ever on such types with AVX-512.
pub fn can_pack(ty: Type) -> bool {
    ty.is_vector() && ty.member_count().is_power_of_two() && !ty.scalar().is_pointer()
}

/// Whether this is `uchar4` or the like. Packed, it is an integer in each lane, which shifts take apart.
pub fn is_word(ty: Type) -> bool {
    ty.is_vector() && ty.scalar_bits() >= 8 && u64::from(ty.scalar_bits()) * ty.member_count() == 32
}

/// The values and stores of a region that are emitted packed: loads, phis, and what can follow from them. Unless it
/// `packs_all`, those are only words.
pub fn packed_values(cfg: &Cfg, shapes: &Shapes, lanes: u32, packs_all: bool) -> FxHashSet<Value> {
    use Opcode::*;

    let can_pack = |ty| if packs_all { can_pack(ty) } else { is_word(ty) };
    let mut packed = FxHashSet::default();
    for instruction in cfg.instructions().filter(|&instruction| shapes.of(instruction) == Shape::Varying) {
        let ty = instruction.ty();
        let follows = can_pack(ty) && instruction.operands().any(|operand| packed.contains(&operand));
        let is_packed = match instruction.opcode() {
            Some(LLVMPHI) => can_pack(ty) && !ty.scalar().is_bool(),
            Some(LLVMBitCast) if is_word(ty) && !instruction.operand(0).ty().is_vector() => true,
            Some(LLVMLoad | LLVMStore | LLVMInsertElement) if !packs_all => false,
            Some(LLVMLoad | LLVMStore) => Access::of(instruction, shapes, lanes).is_some_and(|access| {
                access.pattern != Pattern::Shared
                    && if access.is_load() { can_pack(ty) } else { packed.contains(&instruction.operand(0)) }
            }),
            Some(LLVMInsertElement) => follows && instruction.operand(2).as_uint().is_some(),
            Some(LLVMShuffleVector | LLVMSelect | LLVMICmp | LLVMFCmp | LLVMFNeg | LLVMFreeze) => follows,
            Some(LLVMCall) => follows && numeric_arguments(instruction).is_some(),
            _ if instruction.is_division() => follows && instruction.operand(1).is_constant(),
            _ => follows && (instruction.is_binary() || instruction.is_cast()),
        };
        packed.extend(is_packed.then_some(instruction));
    }
    packed
}
