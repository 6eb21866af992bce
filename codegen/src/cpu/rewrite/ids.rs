//! Respells the ids of work-items, to suit the order in which they run.

use super::digits;
use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Opcode, Value};
use crate::passes::binding::at_entry;
use crate::primitive::{Primitive, Query};

/// Lets dimension 0 and `other` change places.
pub fn swap_dimensions(kernel: Function, other: usize) {
    for call in kernel.instructions() {
        if let Some(Primitive::Range(_, dimension)) = Primitive::called_by(call)
            && (dimension == 0 || dimension == other)
        {
            call.set_operand(0, call.operand(0).ty().const_int((other - dimension) as i64));
        }
    }
}

fn calls_of(kernel: Function, wanted: Query) -> Vec<(Value, usize)> {
    let dimension = |call| match Primitive::called_by(call)? {
        Primitive::Range(query, dimension) if query == wanted => Some((call, dimension)),
        _ => None,
    };
    kernel.instructions().filter_map(dimension).collect()
}

/// Spells each global id with the ids of the group and in the group.
pub fn expand_global_ids(kernel: Function) {
    for (call, dimension) in calls_of(kernel, Query::GlobalId) {
        let builder = Builder::before(call);
        let ask = |query: Query| query.ask(&builder, dimension);
        let own = builder.add(builder.mul(ask(Query::GroupId), ask(Query::EnqueuedLocalSize)), ask(Query::LocalId));
        call.replace(builder.add(own, ask(Query::GlobalOffset)));
    }
}

/// Derives the ids from [`Input::Column`], so that a group is one row and a slice can span its real rows.
pub fn flatten(kernel: Function, size: Option<[u32; 3]>) {
    expand_global_ids(kernel);
    let builder = at_entry(kernel);
    let (int, long) = (builder.context.int(32), builder.context.int(64));
    let length = |dimension: usize| match size {
        Some(size) => int.const_int(size[dimension].into()),
        None => builder.resize(Query::LocalSize.ask(&builder, dimension), int, false),
    };
    let (width, height, position) = (length(0), length(1), Input::Column.read_number(&builder));
    let column = builder.resize(position, int, false);
    let row = builder.udiv(column, width);
    let ids = [builder.urem(column, width), builder.urem(row, height), builder.udiv(row, height)];
    let ids = ids.map(|id| builder.resize(id, long, false));
    calls_of(kernel, Query::LocalId).into_iter().for_each(|(call, dimension)| call.replace(ids[dimension]));
    if let Some(size) = size {
        let weights = [1, size[0], size[0] * size[1]].map(i64::from);
        let digits = Vec::from_iter((0..3).filter(|&axis| size[axis] > 1).map(|axis| (ids[axis], weights[axis])));
        (0..3).filter(|&axis| size[axis] == 1).for_each(|axis| ids[axis].replace_uses_with(long.zero()));
        digits::recombine(kernel, position, &digits);
    }
}

/// Lets dimension 0 and `other` change places within the group alone.
pub fn swap_local_dimensions(kernel: Function, other: usize) {
    for (call, dimension) in calls_of(kernel, Query::LocalId).into_iter().filter(|&(_, own)| own == 0 || own == other) {
        call.set_operand(0, call.operand(0).ty().const_int((other - dimension) as i64));
    }
}

/// Derives both ids along dimension 0 from [`Input::Position`], so that the rows of groups of this `width` join.
pub fn join(kernel: Function, width: u32) {
    let builder = at_entry(kernel);
    let (position, length) = (Input::Position.read_number(&builder), builder.context.i64(width.into()));
    let (item, group) = match width {
        1 => (length.ty().zero(), position),
        _ => (builder.urem(position, length), builder.udiv(position, length)),
    };
    for (query, id) in [(Query::LocalId, item), (Query::GroupId, group)] {
        calls_of(kernel, query)
            .into_iter()
            .filter(|&(_, dimension)| dimension == 0)
            .for_each(|(call, _)| call.replace(id));
    }
    if width > 1 {
        digits::recombine(kernel, position, &[(item, 1), (group, width.into())]);
    }
}

/// Each slice of a flattened kernel is one sub-group of `size`, so the low bits of the column are the lane's number.
/// What is computed from those bits alone, such as the partner in a shuffle, is then the same in every slice.
pub fn find_sub_group_lanes(kernel: Function, size: u32) {
    const DEEPEST: u32 = 9;
    let size = u64::from(size);
    let takes_low_bits =
        |value: &Value| value.is(Opcode::LLVMAnd) && value.operand(1).as_uint().is_some_and(|mask| mask < size);
    for value in kernel.instructions().filter(takes_low_bits).collect::<Vec<_>>() {
        from_lane(&Builder::before(value), value, size, DEEPEST).inspect(|&same| value.replace(same));
    }
}

/// A value that equals `value` modulo `size`, and reads the lane's number in place of the column.
fn from_lane(builder: &Builder, value: Value, size: u64, depth: u32) -> Option<Value> {
    use Opcode::*;
    let respelt = |index| from_lane(builder, value.operand(index), size, depth.checked_sub(1)?);
    match value.opcode().filter(|_| value.ty().is_int() && value.ty().scalar_bits() >= size.ilog2())? {
        LLVMTrunc | LLVMZExt => Some(builder.resize(respelt(0)?, value.ty(), false)),
        LLVMURem if value.operand(1).as_uint()? % size == 0 => respelt(0),
        operation @ (LLVMAdd | LLVMSub | LLVMMul | LLVMAnd | LLVMOr | LLVMXor) => match [0, 1].map(respelt) {
            [None, None] => None,
            [left, right] => {
                Some(builder.binary(operation, left.unwrap_or(value.operand(0)), right.unwrap_or(value.operand(1))))
            }
        },
        _ => (Input::of(value)? == Input::Column).then(|| Input::SubGroupLane.read_number(builder)),
    }
}
