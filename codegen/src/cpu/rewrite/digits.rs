//! Finds where a kernel puts a number together again from its digits, as in `group * 16 + item`.
//!
//! When lanes count along such a number, no digit has a stride, but the number has.

use crate::analysis::Cfg;
use crate::ir::{Builder, Function, Opcode, Value};
use rustc_hash::FxHashMap;

/// An integer or an address as a sum of multiples of the digits, and a rest.
#[derive(Clone)]
struct Sum {
    factors: Vec<i64>,
    rest: Value,
}

/// `number` is the sum of the `digits`, each times its weight. The first weighs 1.
pub fn recombine(kernel: Function, number: Value, digits: &[(Value, i64)]) {
    let alone = |place: usize| Vec::from_iter((0..digits.len()).map(|other| i64::from(other == place)));
    let seeds = digits
        .iter()
        .enumerate()
        .map(|(place, &(digit, _))| (digit, Sum { factors: alone(place), rest: digit.ty().zero() }));
    let mut sums: FxHashMap<Value, Sum> = seeds.collect();
    for instruction in Cfg::new(kernel).instructions().collect::<Vec<_>>() {
        let builder = Builder::before(instruction);
        let Some(sum) = follow(&builder, instruction, &sums) else { continue };
        let (ty, times) = (instruction.ty(), sum.factors[0]);
        let is_whole =
            sum.factors.iter().zip(digits).all(|(&factor, &(_, weight))| factor == times.wrapping_mul(weight));
        if is_whole && ty.is_pointer() {
            instruction.replace_uses_with(builder.offset(sum.rest, builder.mul(number, number.ty().const_int(times))));
        } else if is_whole {
            let multiple = builder.mul(builder.resize(number, ty, false), ty.const_int(times));
            instruction.replace_uses_with(builder.add(sum.rest, multiple));
        } else {
            sums.insert(instruction, sum);
        }
    }
}

/// All of this is exact modulo the range of the type.
fn follow(builder: &Builder, instruction: Value, sums: &FxHashMap<Value, Sum>) -> Option<Sum> {
    use Opcode::*;
    let count = instruction.operands().find_map(|operand| sums.get(&operand))?.factors.len();
    let sum_of = |value| sums.get(&value).cloned().unwrap_or(Sum { factors: vec![0; count], rest: value });
    let of = |index| sum_of(instruction.operand(index));
    let ty =
        Some(instruction.ty()).filter(|ty| (ty.is_int() || ty.is_pointer()) && !sums.contains_key(&instruction))?;
    let scaled = |sum: Sum, by: i64| Sum {
        factors: sum.factors.iter().map(|factor| factor.wrapping_mul(by)).collect(),
        rest: builder.mul(sum.rest, sum.rest.ty().const_int(by)),
    };
    let added = |one: Sum, other: Sum| Sum {
        factors: one.factors.iter().zip(&other.factors).map(|(one, other)| one.wrapping_add(*other)).collect(),
        rest: if ty.is_pointer() { builder.offset(one.rest, other.rest) } else { builder.add(one.rest, other.rest) },
    };
    Some(match instruction.opcode()? {
        LLVMAdd => added(of(0), of(1)),
        LLVMOr if instruction.is_disjoint() => added(of(0), of(1)),
        LLVMSub => added(of(0), scaled(of(1), -1)),
        LLVMMul => scaled(of(0), instruction.operand(1).as_int()?),
        LLVMShl => scaled(of(0), 1i64.checked_shl(instruction.operand(1).as_uint()? as u32)?),
        LLVMTrunc => Sum { rest: builder.resize(of(0).rest, ty, false), ..of(0) },
        LLVMGetElementPtr => {
            let (constant, terms) = builder.module.gep_terms(instruction);
            let is_whole_word = |(index, _): &(Value, i64)| index.ty().scalar_bits() == 64;
            let start = Sum { rest: builder.offset_by(of(0).rest, constant), ..of(0) };
            let step = |sum, &(index, scale): &(Value, i64)| added(sum, scaled(sum_of(index), scale));
            terms.iter().all(is_whole_word).then(|| terms.iter().fold(start, step))?
        }
        _ => return None,
    })
}
