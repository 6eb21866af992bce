//! Whether a kernel, or one of its loops, depends on what it sees other work-items do.

use super::{KernelFacts, Node, Rules, Shape, Shapes, Structure, bottom_up};
use crate::ir::{Function, Opcode, Value, space};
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

/// Whether a work-item has no pointers but those it is given, and looks for no other's writes between barriers.
pub fn keeps_to_itself(kernel: Function) -> bool {
    let is_foreign = |step: Value| {
        let is_pointer = step.ty().is_pointer() && [space::GLOBAL, space::GENERIC].contains(&step.ty().address_space());
        let is_stored = step.is(Opcode::LLVMLoad)
            && step.metadata("invariant.load").is_none()
            && step.operand(0).ty().address_space() != space::PRIVATE;
        (is_pointer && (is_stored || step.is(Opcode::LLVMIntToPtr)))
            || is_shared_access(step)
            || step.is(Opcode::LLVMFence)
    };
    !KernelFacts::of(kernel).has_sub_groups()
        && !bottom_up([kernel]).into_iter().flat_map(Function::instructions).any(is_foreign)
}
