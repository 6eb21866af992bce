//! Turns `memcpy`, `memmove` and `memset` into loads and stores, as no target has a C library.

use crate::ir::{Builder, Function, IntPredicate, Opcode, Type, Value};

/// Longer runs of units become loops.
const MOST_UNROLLED: u64 = 32;

#[derive(Clone, Copy)]
enum Source {
    Byte(Value),
    Memory { address: Value, may_overlap: bool },
}

pub fn lower(function: Function) {
    for call in function.instructions().collect::<Vec<_>>() {
        let source = match call.callee().and_then(Function::intrinsic_name).as_deref() {
            Some("llvm.memset" | "llvm.memset.inline") => Source::Byte(call.operand(1)),
            Some("llvm.memcpy" | "llvm.memcpy.inline") => {
                Source::Memory { address: call.operand(1), may_overlap: false }
            }
            Some("llvm.memmove") => Source::Memory { address: call.operand(1), may_overlap: true },
            _ => continue,
        };
        lower_call(call, source);
        call.erase();
    }
}

fn lower_call(call: Value, source: Source) {
    let builder = Builder::before(call);
    let context = builder.context;
    let (destination, length) = (call.operand(0), builder.resize(call.operand(2), context.int(64), false));
    let unit_bytes = unit_size(call, source, length.as_uint());
    let unit = context.int(8 * unit_bytes);
    let count = builder.udiv(length, context.i64(unit_bytes.into()));
    let read = |index: Value| match source {
        Source::Byte(byte) => builder.mul(builder.resize(byte, unit, false), unit.const_int(0x0101_0101_0101_0101)),
        Source::Memory { address, .. } => builder.load(unit, builder.gep(unit, address, &[index]), unit_bytes),
    };
    let write = |index: Value, value: Value| builder.store(value, builder.gep(unit, destination, &[index]), unit_bytes);

    if let Some(count) = count.as_uint().filter(|&count| count <= MOST_UNROLLED) {
        let units: Vec<_> =
            (0..count as i64).map(|index| context.i64(index)).map(|index| (index, read(index))).collect();
        for (index, value) in units {
            write(index, value);
        }
        return;
    }
    let rest = call.block();
    let head = rest.split_off_head(call);
    head.terminator().erase();
    builder.move_to_end(head);
    let body = builder.new_block();
    builder.branch(builder.is_nonzero(count), body, rest);
    builder.move_to_end(body);
    let step = builder.phi(count.ty(), &[(context.i64(0), head)]);
    let next = builder.add(step, context.i64(1));
    let index = match source {
        Source::Memory { address, may_overlap: true } => {
            let [from, to] = [address, destination].map(|pointer| builder.reinterpret(pointer, count.ty()));
            builder.select(builder.icmp(IntPredicate::LLVMIntUGT, to, from), builder.sub(count, next), step)
        }
        _ => step,
    };
    write(index, read(index));
    step.add_incoming(next, body);
    builder.branch(builder.below(next, count), body, rest);
}

/// The widest aligned unit that divides the length. It matches a private array's elements, so that the array's
/// accesses are all of one size.
fn unit_size(call: Value, source: Source, length: Option<u64>) -> u32 {
    let pointers = if let Source::Byte(_) = source { 0..1 } else { 0..2 };
    let alignment = pointers.clone().map(|argument| call.argument_alignment(argument)).min().unwrap_or(1);
    let element = pointers.filter_map(|argument| private_element(call.operand(argument))).next();
    let preferred = element.map_or(4, |element| element.scalar_bits() / 8).clamp(1, 8);
    1 << (alignment | preferred | length.unwrap_or(1) as u32).trailing_zeros()
}

/// The type of the first number in the private variable that `pointer` points into.
fn private_element(mut pointer: Value) -> Option<Type> {
    while pointer.is(Opcode::LLVMGetElementPtr) {
        pointer = pointer.operand(0);
    }
    let whole = pointer.is(Opcode::LLVMAlloca).then(|| pointer.allocated_type());
    std::iter::successors(whole, |ty| {
        ((ty.is_array() || ty.is_struct()) && ty.member_count() > 0).then(|| ty.member(0))
    })
    .last()
}
