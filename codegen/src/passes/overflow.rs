//! Lets signed integers wrap, as hashes and generators expect, except where they only make addresses or count loops.
//!
//! There the promise that nothing overflows (`nsw`) buys vector loads and 64-bit counters. Which values those are shows
//! only after inlining, so each promise is put aside until then, in a note that LLVM keeps and does not act on.

use crate::ir::{Context, Function, Opcode, Value};
use rustc_hash::FxHashSet;

const NOTE_KIND: &str = "annotation";

fn note(context: Context) -> Value {
    context.text("no signed wrap").in_node()
}

fn can_overflow(value: Value) -> bool {
    matches!(value.opcode(), Some(Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul | Opcode::LLVMShl))
}

/// Replaces each promise by a note.
pub fn suspend_promises(function: Function) {
    let note = note(function.ty().context());
    for operation in function.instructions().filter(|&value| can_overflow(value) && value.has_no_signed_wrap()) {
        operation.with_no_wrap(false, operation.has_no_unsigned_wrap()).set_metadata(NOTE_KIND, Some(note));
    }
}

/// Makes the promises again that are worth having.
pub fn restore_promises(kernel: Function) {
    let (note, indices) = (note(kernel.ty().context()), indices_and_bounds(kernel));
    for operation in kernel.instructions().filter(|&value| can_overflow(value)) {
        if operation.metadata(NOTE_KIND) == Some(note) {
            operation.set_metadata(NOTE_KIND, None);
            if (indices.contains(&operation) || steps_towards_a_limit(operation)) && !is_tested(operation) {
                operation.with_no_wrap(true, operation.has_no_unsigned_wrap());
            }
        }
    }
}

/// The values that addresses are sums and multiples of, and the bounds that those are compared with. A hash is neither:
/// it reaches an address through a mask or a remainder.
fn indices_and_bounds(kernel: Function) -> FxHashSet<Value> {
    let all = |opcode| kernel.instructions().filter(move |instruction| instruction.is(opcode));
    let mut terms = FxHashSet::default();
    add_terms(&mut terms, all(Opcode::LLVMGetElementPtr).flat_map(|address| address.operands().skip(1)).collect());
    let checks = all(Opcode::LLVMICmp).filter(|test| test.operands().any(|side| terms.contains(&side)));
    let bounds = checks.flat_map(Value::operands).collect();
    add_terms(&mut terms, bounds);
    terms
}

fn add_terms(terms: &mut FxHashSet<Value>, mut pending: Vec<Value>) {
    while let Some(term) = pending.pop() {
        let passes_on = matches!(term.opcode(), Some(Opcode::LLVMSExt | Opcode::LLVMZExt | Opcode::LLVMPHI));
        if (passes_on || can_overflow(term)) && terms.insert(term) {
            pending.extend(term.operands());
        }
    }
}

/// Whether this is the `i += 2` of a loop that compares `i` with a variable.
fn steps_towards_a_limit(step: Value) -> bool {
    let counter = step.operand(0);
    let is_limit = |test: Value| test.is(Opcode::LLVMICmp) && !test.operands().any(Value::is_constant);
    (step.is(Opcode::LLVMAdd) || step.is(Opcode::LLVMSub))
        && step.operand(1).is_constant()
        && counter.is_phi()
        && counter.operands().any(|input| input == step)
        && counter.users().chain(step.users()).any(is_limit)
}

/// Whether the program looks for the overflow, as in `a + b < a` or `a * b / b != a`.
fn is_tested(operation: Value) -> bool {
    let is_own_operand = |value: Value| !value.is_constant() && operation.operands().any(|own| own == value);
    let mut tests = operation.users().filter(|user| user.is(Opcode::LLVMICmp) || user.is(Opcode::LLVMSDiv));
    tests.any(|test| test.operands().any(is_own_operand))
}
