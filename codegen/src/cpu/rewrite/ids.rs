//! Respells the ids of work-items, to suit the order in which they run.

use super::digits;
use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Opcode, Value};
use crate::passes::binding::at_entry;
use crate::primitive::{Primitive, Query};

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
            let [id, offset] = [Query::GlobalId, Query::GlobalOffset].map(|query| query.ask(&builder, dimension));
            sum.replace(builder.resize(builder.sub(id, offset), sum.ty(), false));
        }
    }
}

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
