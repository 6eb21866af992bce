//! The stride that a value has in most slices, where nothing can be proved.
//!
//! An index that is clamped, mirrored or wrapped at an image's edges steps evenly everywhere else. What this finds is
//! only a hint: the code compares the lanes' addresses before it relies on one, so the rules here may be sloppy.

use super::transfer::seldom_wraps;
use super::{Cfg, Shape, Stride};
use crate::ir::{Opcode, Value};
use rustc_hash::FxHashMap;

const NOTE: &str = "cruller.usual_stride";

/// Keeps the usual stride of a value that has been stored, on the `load` that gets it back.
pub fn note_usual_stride(load: Value, stride: i64) {
    load.set_metadata(NOTE, Some(load.ty().context().i64(stride).in_node()));
}

/// The usual stride of each value that has one, and whose `shape` gives no constant.
pub fn usual_strides(cfg: &Cfg, shape: impl Fn(Value) -> Shape, lanes: u32) -> FxHashMap<Value, i64> {
    let proved = |value| if let Some(Stride::Constant(step)) = shape(value).stride() { Some(step) } else { None };
    let mut found: FxHashMap<Value, Option<i64>> = FxHashMap::default();
    let open =
        Vec::from_iter(cfg.instructions().filter(|&value| proved(value).is_none() && value.ty().scalar_bits() > 0));
    // The first round ignores back edges. Later ones only take hints away.
    for round in 0.. {
        let mut has_lost_one = false;
        for &value in &open {
            let is_ahead = |input: &Value| round == 0 && proved(*input).is_none() && !found.contains_key(input);
            let of = |operand| proved(operand).or_else(|| *found.get(&operand)?);
            let step = match value.is_phi() {
                // A loop that mirrors an index until it is inside leaves most of them as they were.
                true if value.operand_count() == 1 => of(value.operand(0)).and_then(i64::checked_abs),
                // Where it is the branches alone that set the lanes apart, nothing is known.
                true => either(value.operands().filter(|input| !is_ahead(input)).map(of))
                    .filter(|_| value.operands().any(|input| proved(input) != Some(0))),
                false => follow(value, &of, lanes),
            };
            let known = found.entry(value).or_insert(step);
            has_lost_one |= step.is_none() && known.take().is_some();
        }
        if round > 0 && !has_lost_one {
            break;
        }
    }
    found.into_iter().filter_map(|(value, step)| Some((value, step?))).collect()
}

/// Of several choices, the one for the interior is that which steps forwards.
fn either(steps: impl Iterator<Item = Option<i64>>) -> Option<i64> {
    steps.collect::<Option<Vec<i64>>>()?.into_iter().max_by_key(|&step| (step != 0, step))
}

fn follow(value: Value, of: &dyn Fn(Value) -> Option<i64>, lanes: u32) -> Option<i64> {
    use Opcode::*;
    let step = |index| of(value.operand(index));
    let literal = || value.operand(1).as_int();
    let is_within = |period: Option<i64>| {
        let stride = step(0)?;
        Some(step(1)? == 0 && period.is_none_or(|period| seldom_wraps(stride, lanes, period.unsigned_abs())))
    };
    match value.opcode()? {
        LLVMLoad => value.metadata(NOTE)?.items().first()?.as_int(),
        // Neighbours mostly agree about an edge, but not about their data.
        LLVMICmp | LLVMFCmp => step(0).and(step(1)).and(Some(0)),
        LLVMSelect => step(0).and(either([step(1), step(2)].into_iter())),
        LLVMCall => match value.intrinsic()?.strip_prefix("llvm.")? {
            "smin" | "smax" | "umin" | "umax" => either([step(0), step(1)].into_iter()),
            "abs" | "fabs" | "floor" | "ceil" | "trunc" | "roundeven" | "lrint" | "fptosi.sat" => step(0),
            _ => None,
        },
        _ if value.operands().all(|operand| of(operand) == Some(0)) => {
            (value.is_binary() || value.is_cast() || value.is(LLVMGetElementPtr)).then_some(0)
        }
        LLVMAdd | LLVMFAdd => step(0)?.checked_add(step(1)?),
        LLVMOr if value.is_disjoint() => step(0)?.checked_add(step(1)?),
        LLVMSub | LLVMFSub => step(0)?.checked_sub(step(1)?),
        LLVMXor if literal() == Some(-1) => step(0)?.checked_neg(),
        LLVMMul => step(0)?.checked_mul(literal()?),
        LLVMShl => step(0)?.checked_mul(1i64.checked_shl(literal()? as u32)?),
        LLVMAShr | LLVMLShr => {
            let period = 1i64.checked_shl(literal()? as u32)?;
            if step(0)? % period == 0 { Some(step(0)? / period) } else { is_within(Some(period))?.then_some(0) }
        }
        LLVMSDiv | LLVMUDiv => is_within(literal())?.then_some(0),
        LLVMSRem | LLVMURem => is_within(literal())?.then_some(step(0)?),
        LLVMAnd if literal()?.wrapping_add(1).count_ones() == 1 => {
            is_within(literal()?.checked_add(1))?.then_some(step(0)?)
        }
        LLVMTrunc | LLVMSExt | LLVMZExt | LLVMFreeze | LLVMAddrSpaceCast => step(0),
        LLVMSIToFP | LLVMUIToFP | LLVMFPToSI | LLVMFPExt | LLVMFPTrunc => step(0),
        LLVMGetElementPtr => {
            let (_, terms) = value.block().function().module().gep_terms(value);
            terms.into_iter().try_fold(step(0)?, |sum, (index, scale)| sum.checked_add(of(index)?.checked_mul(scale)?))
        }
        _ => None,
    }
}
