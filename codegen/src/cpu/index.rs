//! Does strided index arithmetic in 64 bits where the language promises that it does not overflow.
//!
//! `sext(row * width + i)` becomes `sext(row * width) + sext(i)`. Only `sext(i)` then needs a check that no lane wraps,
//! and that check is made once, before the lanes start.

use crate::analysis::{Cfg, Shapes};
use crate::ir::{Builder, Opcode, Value};
use rustc_hash::FxHashMap;

pub fn widen_indices(cfg: &Cfg, shapes: &Shapes) {
    let mut widener = IndexWidener { shapes, widened: FxHashMap::default() };
    let is_index = |cast: &Value| {
        matches!(cast.opcode(), Some(Opcode::LLVMSExt | Opcode::LLVMZExt)) && cast.ty().int_bits() == Some(64)
    };
    for cast in cfg.instructions().filter(is_index).collect::<Vec<_>>() {
        let signed = cast.is(Opcode::LLVMSExt) || cast.is_non_negative_cast();
        if let Some(wide) = widener.distribute(cast.operand(0), signed) {
            cast.replace_uses_with(wide);
        }
    }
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
