//! Puts addresses, atomics and fences in PTX's terms.

use crate::ir::{Builder, Function, Opcode, Ordering, Value, space};

/// No memory is shared with the host or another device while a kernel runs, so no scope is wider than this.
const SCOPE: &str = "device";

pub fn lower(function: Function) {
    for instruction in function.instructions().collect::<Vec<_>>() {
        match instruction.opcode() {
            Some(Opcode::LLVMAddrSpaceCast) => lower_cast(instruction),
            Some(Opcode::LLVMFence) => instruction.set_scope(SCOPE),
            _ if instruction.address().is_some() => lower_access(instruction),
            _ => {}
        }
    }
}

fn lower_cast(cast: Value) {
    let pointer = cast.operand(0);
    if pointer.ty() == cast.ty() {
        cast.replace(pointer);
    } else if [pointer, cast].iter().any(|side| side.ty().scalar().address_space() == space::LOCAL) {
        // PTX moves a pointer into or out of the window of shared memory even if it is null.
        let builder = Builder::before(cast);
        let moved = builder.insert(cast.duplicate());
        cast.replace(builder.select(builder.equal(pointer, pointer.ty().zero()), cast.ty().zero(), moved));
    }
}

/// An ordered access becomes a relaxed one between fences, which every architecture has.
fn lower_access(access: Value) {
    let fences = match access.ordering() {
        Ordering::LLVMAtomicOrderingNotAtomic => return,
        Ordering::LLVMAtomicOrderingUnordered | Ordering::LLVMAtomicOrderingMonotonic => [None, None],
        _ => [Some(access), access.next().filter(|_| !access.is(Opcode::LLVMStore))],
    };
    let orderings = [Ordering::LLVMAtomicOrderingSequentiallyConsistent, Ordering::LLVMAtomicOrderingAcquireRelease];
    for (place, ordering) in fences.into_iter().zip(orderings).filter_map(|(place, it)| Some((place?, it))) {
        Builder::before(place).fence(ordering);
        place.previous().inspect(|fence| fence.set_scope(SCOPE));
    }
    access.relax();
    access.set_scope(SCOPE);
}

/// LLVM 22 moves the constant of a sum out of an address, even through a truncation that makes it wrap.
pub fn hide_narrowed_sums(function: Function) {
    for narrowing in function.instructions().filter(|instruction| instruction.is(Opcode::LLVMTrunc)) {
        let sum = narrowing.operand(0);
        if sum.is(Opcode::LLVMAdd) || sum.is(Opcode::LLVMSub) {
            narrowing.set_operand(0, Builder::before(narrowing).freeze(sum));
        }
    }
}
