//! Respells the ids of work-items, to suit the order in which they run.

use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Opcode, Value};
use crate::passes::binding::at_entry;
use crate::passes::{Primitive, Query};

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
            let [id, offset] = ["global_id", "global_offset"].map(|name| ask(&builder, name, dimension));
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

/// Derives the ids from [`Input::Column`], so that a group is one row and its sub-groups can span real rows.
pub fn flatten(kernel: Function) {
    let id_calls = kernel.instructions().filter_map(|call| match Primitive::called_by(call)? {
        Primitive::Range(query @ (Query::LocalId | Query::GlobalId), dimension) => Some((call, query, dimension)),
        _ => None,
    });
    let id_calls: Vec<_> = id_calls.collect();
    let builder = at_entry(kernel);
    let (int, long) = (builder.context.int(32), builder.context.int(64));
    let ask = |name, dimension| ask(&builder, name, dimension);
    let [width, height] = [0, 1].map(|dimension| builder.resize(ask("local_size", dimension), int, false));
    let column = builder.resize(Input::Column.read_number(&builder), int, false);
    let row = builder.udiv(column, width);
    let ids = [builder.urem(column, width), builder.urem(row, height), builder.udiv(row, height)];
    let local_ids = ids.map(|id| builder.resize(id, long, false));
    for (call, query, dimension) in id_calls {
        let mut id = local_ids[dimension];
        if query == Query::GlobalId {
            let group_start = builder.mul(ask("group_id", dimension), ask("enqueued_local_size", dimension));
            id = builder.add(builder.add(group_start, ask("global_offset", dimension)), id);
        }
        call.replace(id);
    }
}

/// Calls the primitive for a query about the range.
fn ask(builder: &Builder, name: &str, dimension: usize) -> Value {
    let (int, long) = (builder.context.int(32), builder.context.int(64));
    let function = builder.module.declare(&format!("__cruller_{name}"), long.function(&[int]));
    builder.call(function, &[int.const_int(dimension as i64)])
}
