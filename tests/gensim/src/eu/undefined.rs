//! Which bits of a result depend on bits that were never written.
//!
//! Compilers copy, mask and combine partly written registers all the time, so that alone is no fault. The rules follow
//! single bits through moves, logic, shifts and carries, and give up a whole lane only for other operations.

use super::alu::{Alu, Operation, first_lanes};
use super::integer::shift_count_mask;
use crate::bits::{low_bytes, mask_where};
use crate::isa::{Location, Opcode};

/// Leaves the undefined bits of the result in `alu.undefined[0]`, and returns the lanes that have any.
/// Returns `None`, quickly, if all sources are defined.
#[inline]
pub fn propagate<const N: usize>(alu: &mut Alu, operation: &Operation<N>) -> Option<u32> {
    let instruction = operation.instruction;
    let accumulator = matches!(instruction.opcode, Opcode::Mac | Opcode::Mach).then_some(operation.accumulator);
    let doubtful = |source| operation.registers.may_be_undefined(source);
    if !instruction.used_sources().iter().any(doubtful) && !accumulator.is_some_and(doubtful) {
        return None;
    }
    alu.undefined[instruction.source_count..].fill([0; 32]);
    for (source, undefined) in instruction.used_sources().iter().chain(accumulator).zip(&mut alu.undefined) {
        let undefined = first_lanes::<_, N>(undefined);
        match source.location {
            Location::Direct(start) => operation.registers.undefined.integers(start, source, undefined),
            _ => undefined.fill(0),
        }
        if source.is_modified() && !instruction.opcode.is_logic() && !source.ty.is_float() {
            undefined.iter_mut().for_each(|bits| *bits = if source.absolute { any(*bits) } else { carried(*bits) });
        }
    }
    combine(alu, operation);
    let width = low_bytes(instruction.destination.ty.size()) as i64;
    Some(mask_where(N, |lane| alu.undefined[0][lane] & width != 0))
}

/// All bits if any.
fn any(undefined: i64) -> i64 {
    -i64::from(undefined != 0)
}

/// A carry takes doubt from the lowest undefined bit upward.
fn carried(undefined: i64) -> i64 {
    undefined | undefined.wrapping_neg()
}

#[inline(always)]
fn each<const N: usize>(alu: &mut Alu, rule: impl Fn([i64; 3], [i64; 2], bool) -> i64) {
    for lane in 0..N {
        let undefined = [alu.undefined[0][lane], alu.undefined[1][lane], alu.undefined[2][lane]];
        let values = [alu.integers[0][lane], alu.integers[1][lane]];
        alu.undefined[0][lane] = rule(undefined, values, alu.choice >> lane & 1 != 0);
    }
}

fn combine<const N: usize>(alu: &mut Alu, operation: &Operation<N>) {
    let instruction = operation.instruction;
    let [first, second, _] = &instruction.sources;
    let destination = instruction.destination.ty;
    let integers = !first.ty.is_float() && !destination.is_float() && !instruction.saturate;
    let keeps_bits = integers || first.ty == destination && !instruction.saturate;
    let moved = |bits| if keeps_bits { bits } else { any(bits) };
    let count = shift_count_mask(operation);
    match instruction.opcode {
        Opcode::Mov | Opcode::Not => each::<N>(alu, |[a, ..], _, _| moved(a)),
        Opcode::Sel if instruction.condition.is_none() => {
            each::<N>(alu, |[a, b, _], _, first| moved(if first { a } else { b }));
        }
        Opcode::Csel => each::<N>(alu, |[a, b, c], _, first| moved(if first { a } else { b }) | any(c)),
        // The usual ways to make a constant out of any register.
        Opcode::Xor | Opcode::Cmp if first == second && !first.ty.is_float() => each::<N>(alu, |_, _, _| 0),
        Opcode::Xor => each::<N>(alu, |[a, b, _], _, _| a | b),
        Opcode::And => each::<N>(alu, |[a, b, _], [x, y], _| a & b | a & y | b & x),
        Opcode::Or => each::<N>(alu, |[a, b, _], [x, y], _| a & b | a & !y | b & !x),
        Opcode::Shl if integers => each::<N>(alu, |[a, b, _], [_, by], _| a << (by & count) | any(b & count)),
        Opcode::Shr | Opcode::Asr if integers => {
            let width = if instruction.opcode == Opcode::Shr { low_bytes(first.ty.size()) as i64 } else { -1 };
            each::<N>(alu, |[a, b, _], [_, by], _| (a & width) >> (by & count) | any(b & count));
        }
        Opcode::Mul if integers => {
            each::<N>(alu, |[a, b, _], [x, y], _| if a | x == 0 || b | y == 0 { 0 } else { carried(a | b) });
        }
        Opcode::Add | Opcode::Mad if integers => each::<N>(alu, |[a, b, c], _, _| carried(a | b | c)),
        _ => each::<N>(alu, |[a, b, c], _, _| any(a | b | c)),
    }
}
