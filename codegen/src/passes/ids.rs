//! Finds the global ids that a program makes by hand.

use crate::ir::{Builder, Function, Opcode, Value};
use crate::primitive::{Primitive, Query};

/// Spells `get_group_id(n) * get_local_size(n) + get_local_id(n)`, as ports from CUDA write it, with the global id. The
/// kernel may then no longer see its groups, which can be joined. All groups must be of one size.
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
