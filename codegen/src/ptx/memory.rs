//! Puts addresses, atomics and fences in PTX's terms.

use crate::ir::{AtomicOp, Builder, FloatPredicate, Function, Opcode, Ordering, Value, space};

/// No memory is shared with the host or another device while a kernel runs, so no scope is wider than this.
const SCOPE: &str = "device";
const RELAXED: Ordering = Ordering::LLVMAtomicOrderingMonotonic;

/// Beside a term of at least this size, a denormal sum is too small to count, and none can result.
const LEAST_SAFE_TERM: f64 = f32::MIN_POSITIVE as f64 * (1 << 25) as f64;

pub fn lower(function: Function, keeps_denormals: bool) {
    for instruction in function.instructions().collect::<Vec<_>>() {
        match instruction.opcode() {
            Some(Opcode::LLVMAddrSpaceCast) => lower_cast(instruction),
            Some(Opcode::LLVMFence) => instruction.set_scope(SCOPE),
            _ if instruction.address().is_some() => lower_access(instruction),
            _ => {}
        }
    }
    for update in Vec::from_iter(function.instructions().filter(|update| update.is(Opcode::LLVMAtomicRMW))) {
        lower_float_sum(update, keeps_denormals);
    }
}

/// The GPU only adds, and in global memory it flushes the denormals of `float`. So a tiny term takes a loop instead.
fn lower_float_sum(update: Value, keeps_denormals: bool) {
    let (builder, address, ty) = (Builder::before(update), update.operand(0), update.ty());
    let term = match update.atomic_op() {
        AtomicOp::LLVMAtomicRMWBinOpFAdd => update.operand(1),
        AtomicOp::LLVMAtomicRMWBinOpFSub => builder.fneg(update.operand(1)),
        _ => return,
    };
    let builder = Builder::splitting_at(update);
    let scoped = |access: Value| {
        access.set_scope(SCOPE);
        access
    };
    let add = || vec![scoped(builder.atomic(AtomicOp::LLVMAtomicRMWBinOpFAdd, address, term, RELAXED))];
    let retry = || {
        let first = builder.load(builder.context.int(32), address, 4);
        first.set_ordering(RELAXED);
        let mut last = first;
        builder.repeat(scoped(first), |old| {
            let new = builder.bitcast(builder.fadd(builder.bitcast(old, ty), term), old.ty());
            let swap = || vec![builder.extract(scoped(builder.compare_exchange(address, old, new, [RELAXED; 2])), 0)];
            last = builder.if_else(builder.equal(old, new), || vec![old], swap)[0];
            (last, builder.not(builder.equal(last, old)))
        });
        vec![builder.bitcast(last, ty)]
    };
    let old = if keeps_denormals && ty == builder.context.float() && address.ty().address_space() != space::LOCAL {
        let magnitude = builder.math("llvm.fabs", &[term]);
        builder.if_else(
            builder.fcmp(FloatPredicate::LLVMRealOLT, magnitude, ty.const_float(LEAST_SAFE_TERM)),
            retry,
            add,
        )
    } else {
        add()
    };
    builder.jump(update.block());
    update.replace(old[0]);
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
