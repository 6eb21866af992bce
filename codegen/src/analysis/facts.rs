//! What a kernel needs of its device, whichever of its functions needs it.

use crate::ir::{Function, Value};
use crate::primitive::{Primitive, Query};
use rustc_hash::FxHashSet;

#[derive(Clone, Default)]
pub struct KernelFacts {
    primitives: Vec<Primitive>,
}

impl KernelFacts {
    pub fn of(kernel: Function) -> KernelFacts {
        let instructions = bottom_up([kernel]).into_iter().flat_map(Function::instructions);
        KernelFacts { primitives: instructions.filter_map(Primitive::called_by).collect() }
    }

    pub fn calls(&self, primitive: Primitive) -> bool {
        self.primitives.contains(&primitive)
    }

    pub fn has_barriers(&self) -> bool {
        self.calls(Primitive::Barrier)
    }

    /// Whether the work-items of a sub-group exchange values or wait for each other.
    pub fn has_sub_groups(&self) -> bool {
        self.primitives.iter().any(|primitive| primitive.is_across_sub_group())
    }

    /// Whether it makes any of `queries` about a dimension.
    pub fn asks(&self, queries: &[Query], dimension: usize) -> bool {
        queries.iter().any(|&query| self.calls(Primitive::Range(query, dimension)))
    }

    /// Whether it could tell one size of work-group from another.
    pub fn sees_groups(&self) -> bool {
        let queries = [Query::LocalId, Query::GroupId, Query::LocalSize, Query::EnqueuedLocalSize];
        self.has_barriers() || self.has_sub_groups() || (0..3).any(|dimension| self.asks(&queries, dimension))
    }

    /// One more than the last dimension in which it asks for an id.
    pub fn dimensions_in_use(&self) -> usize {
        let ids = [Query::GlobalId, Query::LocalId, Query::GroupId];
        (0..3).rfind(|&dimension| self.asks(&ids, dimension)).map_or(0, |last| last + 1)
    }
}

/// `roots` and the defined functions that they reach. Each comes after all that it calls.
pub fn bottom_up(roots: impl IntoIterator<Item = Function>) -> Vec<Function> {
    let callees = |function: Function| Vec::from_iter(function.instructions().filter_map(Value::defined_callee));
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    for root in roots {
        let mut path = Vec::from_iter(seen.insert(root).then(|| (root, callees(root))));
        while let Some((function, remaining)) = path.last_mut() {
            match remaining.pop() {
                Some(callee) if seen.insert(callee) => path.push((callee, callees(callee))),
                Some(_) => {}
                None => {
                    order.push(*function);
                    path.pop();
                }
            }
        }
    }
    order
}
