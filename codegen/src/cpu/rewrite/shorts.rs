//! Arithmetic on bytes is done in 16 bits where its results fit, although C promotes it to 32.
//!
//! A register then holds twice the lanes, and multiplications and divisions by constants take one instruction.

use crate::analysis::{Cfg, Shape, Shapes};
use crate::cpu::analyse::packing::is_word;
use crate::cpu::input;
use crate::ir::{Builder, Opcode, Value};
use rustc_hash::FxHashMap;

/// Extending a result costs about as much as narrowing saves on this many instructions.
const FEWEST_NARROWED: usize = 5;

/// The least and the greatest that a value can be.
#[derive(Clone, Copy)]
struct Bounds(i64, i64);

impl Bounds {
    fn is_unsigned(self) -> bool {
        self.0 >= 0 && self.1 <= u16::MAX.into()
    }

    fn is_signed(self) -> bool {
        self.0 >= i16::MIN.into() && self.1 <= i16::MAX.into()
    }

    fn fit(&self) -> bool {
        self.is_unsigned() || self.is_signed()
    }

    /// For an operation whose extremes lie at those of its operands.
    fn combine(self, other: Bounds, operation: impl Fn(i64, i64) -> i64) -> Bounds {
        let corners = [self.0, self.1].map(|left| [other.0, other.1].map(|right| operation(left, right)));
        let corners = corners.as_flattened().iter();
        corners.fold(Bounds(i64::MAX, i64::MIN), |all, &corner| Bounds(all.0.min(corner), all.1.max(corner)))
    }
}

/// How a value is computed in 16 bits.
#[derive(Clone, Copy)]
enum Narrow {
    Extension(Opcode),
    Binary(Opcode),
    Choice(&'static str),
    Magnitude,
}

#[derive(Default)]
struct Narrower {
    known: FxHashMap<Value, (Narrow, Bounds)>,
    made: FxHashMap<Value, Value>,
}

pub fn narrow(cfg: &Cfg, shapes: &Shapes) {
    let mut narrower = Narrower::default();
    let is_candidate = |value: &Value| value.ty().int_bits() == Some(32) && shapes.of(*value) == Shape::Varying;
    let candidates = Vec::from_iter(cfg.instructions().filter(is_candidate));
    for &value in &candidates {
        let found = narrower.analyse(value).filter(|(_, bounds)| bounds.fit());
        narrower.known.extend(found.map(|found| (value, found)));
    }
    let is_result = |value: &&Value| {
        narrower.known.contains_key(value) && value.users().any(|user| !narrower.known.contains_key(&user))
    };
    let pays = |value: &&Value| narrower.size(**value, FEWEST_NARROWED) >= FEWEST_NARROWED;
    for result in Vec::from_iter(candidates.iter().filter(is_result).filter(pays).copied()) {
        let (short, is_signed) = (narrower.make(result), !narrower.known[&result].1.is_unsigned());
        result.replace_uses_with(Builder::before(result).resize(short, result.ty(), is_signed));
    }
    input::erase_unused(cfg);
}

impl Narrower {
    fn bounds(&self, value: Value) -> Option<Bounds> {
        let constant = value.as_int().map(|number| Bounds(number, number)).filter(Bounds::fit);
        constant.or_else(|| Some(self.known.get(&value)?.1))
    }

    fn analyse(&self, value: Value) -> Option<(Narrow, Bounds)> {
        use {Narrow::*, Opcode::*};
        let (opcode, source) = (value.opcode()?, value.operands().next()?);
        if let LLVMZExt | LLVMSExt = opcode {
            // The bytes of a word are in 32-bit lanes already.
            let is_of_word = source.is(LLVMExtractElement) && is_word(source.operand(0).ty());
            let bounds = if opcode == LLVMZExt { Bounds(0, 255) } else { Bounds(-128, 127) };
            return (source.ty().int_bits() == Some(8) && !is_of_word).then_some((Extension(opcode), bounds));
        }
        let (left, name) = (self.bounds(source)?, value.intrinsic());
        if name.as_deref() == Some("llvm.abs") {
            return left.is_signed().then_some((Magnitude, Bounds(0, left.1.max(-left.0))));
        }
        let right = self.bounds(value.operands().nth(1)?)?;
        let (unsigned, signed) = (left.is_unsigned() && right.is_unsigned(), left.is_signed() && right.is_signed());
        let is_shift = right.0 >= 0 && right.1 < 16;
        let (narrow, operation): (_, fn(i64, i64) -> i64) = match (opcode, name.as_deref()) {
            (LLVMAdd, _) => (Binary(LLVMAdd), |a, b| a + b),
            (LLVMOr, _) if value.is_disjoint() => (Binary(LLVMAdd), |a, b| a + b),
            (LLVMSub, _) => (Binary(LLVMSub), |a, b| a - b),
            (LLVMMul, _) => (Binary(LLVMMul), |a, b| a * b),
            (LLVMShl, _) if is_shift => (Binary(LLVMShl), |a, b| a << b),
            (LLVMLShr | LLVMAShr, _) if is_shift && unsigned => (Binary(LLVMLShr), |a, b| a >> b),
            (LLVMAShr, _) if is_shift => (Binary(LLVMAShr), |a, b| a >> b),
            (LLVMUDiv | LLVMSDiv, _) if unsigned && right.0 > 0 => (Binary(LLVMUDiv), |a, b| a / b),
            (_, Some("llvm.smin" | "llvm.umin")) if unsigned => (Choice("llvm.umin"), i64::min),
            (_, Some("llvm.smax" | "llvm.umax")) if unsigned => (Choice("llvm.umax"), i64::max),
            (_, Some("llvm.smin")) if signed => (Choice("llvm.smin"), i64::min),
            (_, Some("llvm.smax")) if signed => (Choice("llvm.smax"), i64::max),
            _ => return None,
        };
        Some((narrow, left.combine(right, operation)))
    }

    /// The instructions that make a value, counted until there are `enough`.
    fn size(&self, value: Value, enough: usize) -> usize {
        let operands = value.operands().filter(|operand| self.known.contains_key(operand));
        operands.fold(1, |size, operand| if size < enough { size + self.size(operand, enough - size) } else { size })
    }

    fn make(&mut self, value: Value) -> Value {
        let short = value.ty().context().int(16);
        if let Some(made) = value.as_int().map(|number| short.const_int(number)).or(self.made.get(&value).copied()) {
            return made;
        }
        let Some(&(narrow, _)) = self.known.get(&value) else {
            // An earlier result, which has been extended.
            return value.operand(0);
        };
        let builder = Builder::before(value);
        let mut operand = |index| self.make(value.operand(index));
        let made = match narrow {
            Narrow::Extension(opcode) => builder.cast(opcode, value.operand(0), short),
            Narrow::Binary(opcode) => builder.binary(opcode, operand(0), operand(1)),
            Narrow::Choice(name) => builder.math(name, &[operand(0), operand(1)]),
            Narrow::Magnitude => builder.math("llvm.abs", &[operand(0), builder.context.bool(false)]),
        };
        self.made.insert(value, made);
        made
    }
}
