//! Whether a loop repeats on what it sees other work-items do.

use super::{Node, Rules, Shape, Shapes, Structure};
use crate::ir::Value;
use rustc_hash::FxHashSet;

/// Whether this is an atomic or volatile access, through which work-items can watch each other.
pub fn is_shared_access(access: Value) -> bool {
    access.address().is_some() && !access.is_plain_access()
}

/// Whether the values of `polls` decide when the loop at `header` ends. With all other accesses and declared functions
/// held uniform, that is so exactly if the loop diverges.
pub fn is_ended_by(structure: &Structure, header: usize, polls: &FxHashSet<Value>) -> bool {
    let seed = |value: Value| {
        let is_input = value.callee().is_some_and(|callee| callee.is_declaration() && !callee.is_intrinsic())
            && value.arguments().all(Value::is_constant);
        let shape = if polls.contains(&value) { Shape::Varying } else { Shape::UNIFORM };
        (is_input || value.address().is_some()).then_some(shape)
    };
    !polls.is_empty() && Shapes::new(structure, &Rules::certain(&seed)).diverges(Node::whole_loop(header))
}
