//! Index arithmetic. Strided indices are computed in 64 bits where the language promises that they do not overflow.
//!
//! `sext(row * width + i)` becomes `sext(row * width) + sext(i)`. Only `sext(i)` then needs a check that no lane wraps,
//! and that check is made once, before the lanes start.

use crate::analysis::{Cfg, Shapes};
use crate::ir::{Builder, Function, Opcode, Value};
use crate::passes::{Primitive, Query};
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

pub fn widen_indices(cfg: &Cfg, shapes: &Shapes) {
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

/// For an address that a loop moves on by the size of the range, as in `for (i = id; i < n; i += get_global_size(0))`:
/// that step, and the bytes that it counts.
pub fn range_stride(address: Value) -> Option<(Value, i64)> {
    const DEPTH: u32 = 4;
    fn is_range_size(value: Value, depth: u32) -> bool {
        matches!(Primitive::called_by(value), Some(Primitive::Range(Query::GlobalSize | Query::GroupCount, _)))
            || (depth > 0
                && (value.is_cast() || value.is_binary())
                && value.operands().any(|operand| is_range_size(operand, depth - 1)))
    }
    fn step_of(index: Value, depth: u32) -> Option<Value> {
        if index.is_phi() {
            let sums = index
                .operands()
                .map(|next| if next.is_cast() { next.operand(0) } else { next })
                .filter(|next| next.is(Opcode::LLVMAdd));

            return sums.flat_map(Value::operands).find(|&step| is_range_size(step, DEPTH));
        }
        let passes_on = depth > 0 && (index.is_cast() || index.is(Opcode::LLVMAdd));
        index.operands().filter(|_| passes_on).find_map(|operand| step_of(operand, depth - 1))
    }
    let terms =
        address.is(Opcode::LLVMGetElementPtr).then(|| address.block().function().module().gep_terms(address).1)?;
    let own = terms.into_iter().find_map(|(index, scale)| Some((step_of(index, DEPTH)?, scale)));
    own.or_else(|| range_stride(address.operand(0)))
}

/// Spells `get_group_id(n) * get_local_size(n) + get_local_id(n)`, as ports from CUDA write it, with the global id. The
/// kernel may then no longer see its groups, whose rows can be joined. All groups must be of one size.
pub fn restore_global_ids(kernel: Function) {
    let query_of =
        |value: Value| Primitive::called_by(if value.is(Opcode::LLVMTrunc) { value.operand(0) } else { value });
    let both_orders = |value: Value| [[0, 1], [1, 0]].map(|order| order.map(|index| value.operand(index)));
    for sum in kernel.instructions().filter(|sum| sum.is(Opcode::LLVMAdd)).collect::<Vec<_>>() {
        let dimension = both_orders(sum).into_iter().find_map(|[start, id]| {
            let Primitive::Range(Query::LocalId, dimension) = query_of(id)? else { return None };
            let wanted = [Query::GroupId, Query::LocalSize].map(|query| Some(Primitive::Range(query, dimension)));
            let is_start =
                start.is(Opcode::LLVMMul) && both_orders(start).iter().any(|factors| factors.map(query_of) == wanted);
            is_start.then_some(dimension)
        });
        if let Some(dimension) = dimension {
            let builder = Builder::before(sum);
            let [id, offset] = ["global_id", "global_offset"].map(|name| super::bind::ask(&builder, name, dimension));
            sum.replace(builder.resize(builder.sub(id, offset), sum.ty(), false));
        }
    }
}
