//! Index arithmetic. Strided indices are computed in 64 bits where the language promises that they do not overflow.
//!
//! `sext(row * width + i)` becomes `sext(row * width) + sext(i)`. Only `sext(i)` then needs a check that no lane wraps,
//! and that check is made once, before the lanes start.

use crate::analysis::{Cfg, Shapes};
use crate::ir::{Builder, Function, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Spells an extension of the low 32 bits as such, where the optimiser has made shifts or a mask of it. Gathers can then
/// take 32-bit indices.
pub fn restore_extensions(kernel: Function) {
    for instruction in
        kernel.instructions().filter(|instruction| instruction.is_binary() && instruction.ty().int_bits() == Some(64))
    {
        let (left, right) = (instruction.operand(0), instruction.operand(1).as_int());
        let (source, signed) = match (instruction.opcode(), right) {
            (Some(Opcode::LLVMAShr), Some(32)) if left.is(Opcode::LLVMShl) && left.operand(1).as_int() == Some(32) => {
                (left.operand(0), true)
            }
            (Some(Opcode::LLVMAnd), Some(0..=0xffff_ffff)) => (left, false),
            _ => continue,
        };
        let builder = Builder::before(instruction);
        let low = |value: Value| builder.resize(value, builder.context.int(32), false);
        let narrow = if signed { low(source) } else { builder.and(low(source), low(instruction.operand(1))) };
        instruction.replace(builder.resize(narrow, instruction.ty(), signed));
    }
}

/// Spells `id / 8 * 2` as such, where the optimiser has made `id >> 2 & ~1` of it. Eight lanes agree on the quotient, but
/// not on that shift.
pub fn restore_quotients(kernel: Function) {
    let from_memory = Value::dependents(kernel.instructions().filter(|load| load.is(Opcode::LLVMLoad)));
    for masked in kernel.instructions().filter(|value| value.is(Opcode::LLVMAnd) && !from_memory.contains(value)) {
        let (shifted, ty) = (masked.operand(0), masked.ty());
        let Some(opcode @ (Opcode::LLVMLShr | Opcode::LLVMAShr)) = shifted.opcode() else { continue };
        let (Some(shift), Some(mask)) = (shifted.operand(1).as_int(), masked.operand(1).as_int()) else { continue };
        let zeros = i64::from(mask.trailing_zeros());
        if zeros > 0 && (0..i64::from(ty.scalar_bits()) - zeros).contains(&shift) {
            let builder = Builder::before(masked);
            let quotient = builder.binary(opcode, shifted.operand(0), ty.const_int(shift + zeros));
            masked.replace(builder.shl(builder.and(quotient, ty.const_int(mask >> zeros)), ty.const_int(zeros)));
        }
    }
}

pub fn widen(cfg: &Cfg, shapes: &Shapes) {
    let mut widener = IndexWidener { shapes, widened: FxHashMap::default() };
    let indices = indices(cfg);
    let is_index = |cast: &Value| {
        matches!(cast.opcode(), Some(Opcode::LLVMSExt | Opcode::LLVMZExt))
            && cast.ty().int_bits() == Some(64)
            && indices.contains(cast)
    };
    for cast in cfg.instructions().filter(is_index).collect::<Vec<_>>() {
        let signed = cast.is(Opcode::LLVMSExt) || cast.is_non_negative_cast();
        if let Some(wide) = widener.distribute(cast.operand(0), signed) {
            cast.replace_uses_with(wide);
        }
    }
}

/// The terms of addresses and of bounds checks. Other numbers are left alone: programs seed their random numbers with
/// products that overflow, and expect them to wrap.
fn indices(cfg: &Cfg) -> FxHashSet<Value> {
    use Opcode::*;
    let users = cfg.instructions().filter(|user| matches!(user.opcode(), Some(LLVMGetElementPtr | LLVMICmp)));
    let mut pending: Vec<Value> = users.flat_map(Value::operands).collect();
    let mut indices = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let is_linear =
            matches!(value.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMOr | LLVMSelect | LLVMPHI));
        if indices.insert(value) && is_linear {
            pending.extend(value.operands());
        }
    }
    indices
}

struct IndexWidener<'a> {
    shapes: &'a Shapes,
    widened: FxHashMap<(Value, bool), Value>,
}

impl IndexWidener<'_> {
    /// `narrow` done on extended operands, if that equals extending its result.
    fn distribute(&mut self, narrow: Value, signed: bool) -> Option<Value> {
        if let Some(&wide) = self.widened.get(&(narrow, signed)) {
            return Some(wide);
        }
        let shape = self.shapes.of(narrow);
        let never_wraps = || if signed { narrow.has_no_signed_wrap() } else { narrow.has_no_unsigned_wrap() };
        let opcode = match narrow.opcode().filter(|_| shape.is_linear() && !shape.is_uniform())? {
            opcode @ (Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul | Opcode::LLVMShl) if never_wraps() => opcode,
            Opcode::LLVMOr if narrow.is_disjoint() => Opcode::LLVMAdd,
            _ => return None,
        };
        let builder = Builder::before(narrow);
        let [left, right] = [0, 1].map(|index| narrow.operand(index)).map(|operand| {
            self.distribute(operand, signed).unwrap_or_else(|| builder.resize(operand, builder.context.int(64), signed))
        });
        let wide = builder.binary(opcode, left, right);
        self.widened.insert((narrow, signed), wide);
        Some(wide)
    }
}
