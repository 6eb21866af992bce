//! Finds loads whose lanes probably lie close together, though at no even stride, as when a row is scaled or projected.
//!
//! This is only a hint: the code checks the lanes' addresses before it relies on it.

use super::access::{Access, Pattern};
use super::tables::WORDS_IN_ROW;
use crate::analysis::{Shapes, Stride};
use crate::cpu::machine::Machine;
use crate::ir::{Opcode, Value};

/// The bytes that one permute picks from, and the lanes that it serves.
pub const WINDOW_BYTES: u32 = 4 * WORDS_IN_ROW;
pub const WINDOW_LANES: u32 = WORDS_IN_ROW / 2;
/// Each element takes a permute of its own.
const MOST_ELEMENTS: i64 = 4;
const MOST_BYTES: i64 = 8;
/// Fewer lanes are loaded as quickly one by one.
const FEWEST_LANES: u32 = 8;
/// How many values the search looks at before it gives up.
const MOST_VISITED: u32 = 200;

/// What a load costs for all lanes, if it is worth trying to serve them from windows.
pub fn cycles_from_windows(access: &Access, shapes: &Shapes, lanes: u32, machine: &Machine) -> Option<f64> {
    let is_small = access.size <= 4 && access.count <= MOST_ELEMENTS && access.bytes() <= MOST_BYTES;
    if access.pattern != Pattern::Scattered || !access.is_load() || !is_small || lanes < FEWEST_LANES {
        return None;
    }
    machine.permute_pair?;
    let step = Search { shapes, visited: 0 }.step(access.address)?;
    let costs = machine.costs;
    let each = 3.0 * costs.check + 2.0 * costs.vector_access + access.count as f64 * (costs.shuffle + costs.simple);
    (step * f64::from(WINDOW_LANES) <= f64::from(WINDOW_BYTES)).then(|| each * f64::from(lanes.div_ceil(WINDOW_LANES)))
}

struct Search<'a> {
    shapes: &'a Shapes,
    visited: u32,
}

impl Search<'_> {
    /// About how far a value moves from lane to lane, if it follows smoothly from their position. An unknown factor is
    /// taken as 1 if it is a float. If it is an integer, it is more likely the length of a row.
    fn step(&mut self, value: Value) -> Option<f64> {
        use Opcode::*;
        if let Some(Stride::Constant(stride)) = self.shapes.of(value).stride() {
            return Some(stride.unsigned_abs() as f64);
        }
        self.visited += 1;
        if self.visited > MOST_VISITED {
            return None;
        }
        let literal = || value.operand(1).as_int().map(|literal| literal.unsigned_abs() as f64);
        let is_by_uniform = || self.shapes.of(value.operand(1)).is_uniform();
        match value.opcode()? {
            LLVMAdd | LLVMSub | LLVMFAdd | LLVMFSub | LLVMFNeg | LLVMFMul | LLVMFreeze => self.most(value.operands()),
            LLVMOr if value.is_disjoint() => self.most(value.operands()),
            LLVMSelect => self.most(value.operands().skip(1)),
            LLVMMul => Some(literal()? * self.step(value.operand(0))?),
            LLVMShl => Some(literal()?.exp2() * self.step(value.operand(0))?),
            LLVMAShr | LLVMLShr => Some((-literal()?).exp2() * self.step(value.operand(0))?),
            LLVMSDiv | LLVMUDiv if is_by_uniform() => Some(self.step(value.operand(0))? / literal().unwrap_or(1.0)),
            LLVMFDiv if is_by_uniform() => self.step(value.operand(0)),
            LLVMBitCast => None,
            _ if value.is_cast() => self.step(value.operand(0)),
            LLVMCall => match value.intrinsic()?.strip_prefix("llvm.")? {
                "smin" | "smax" | "umin" | "umax" | "minnum" | "maxnum" | "abs" | "fabs" | "fma" | "floor" | "ceil"
                | "trunc" | "roundeven" | "lrint" | "fptosi.sat" => self.most(value.arguments()),
                _ => None,
            },
            LLVMGetElementPtr => {
                let (_, terms) = value.block().function().module().gep_terms(value);
                let start = self.step(value.operand(0))?;
                terms.into_iter().try_fold(start, |sum, (index, scale)| Some(sum + self.step(index)? * scale as f64))
            }
            _ => None,
        }
    }

    fn most(&mut self, mut values: impl Iterator<Item = Value>) -> Option<f64> {
        values.try_fold(0.0, |most, value| Some(self.step(value)?.max(most)))
    }
}
