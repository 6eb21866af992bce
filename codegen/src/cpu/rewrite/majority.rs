//! Respells the bitwise majority of three values as `b ^ ((a ^ b) & (b ^ c))`, with `b` the middle one in age.
//!
//! That is the fewest operations, and along a sequence each majority shares an `xor` with the one before.

use crate::analysis::Cfg;
use crate::ir::{Builder, Opcode, Value};
use rustc_hash::FxHashMap;

/// The columns of a truth table of three inputs.
const INPUTS: [u8; 3] = [0b1111_0000, 0b1100_1100, 0b1010_1010];
const MAJORITY: u8 = 0b1110_1000;
/// The longest usual spelling is `(a & b) ^ (a & c) ^ (b & c)`.
const DEPTH: u32 = 3;

pub fn respell(cfg: &Cfg) {
    let mut ages: FxHashMap<Value, usize> = FxHashMap::default();
    for (age, instruction) in cfg.instructions().collect::<Vec<_>>().into_iter().enumerate() {
        ages.insert(instruction, age);
        let mut inputs = Vec::new();
        if truth_table(instruction, DEPTH, &mut inputs) == Some(MAJORITY) {
            inputs.sort_by_key(|input| ages.get(input));
            let (builder, middle) = (Builder::before(instruction), inputs[1]);
            let both_differ = builder.and(builder.xor(inputs[0], middle), builder.xor(middle, inputs[2]));
            let majority = builder.xor(middle, both_differ);
            ages.insert(majority, age);
            instruction.replace_uses_with(majority);
        }
    }
}

/// What `value` is as a function of `inputs`, to which this adds; `None` if it has more than three.
fn truth_table(value: Value, depth: u32, inputs: &mut Vec<Value>) -> Option<u8> {
    let is_inner = depth == DEPTH || (depth > 0 && value.users().nth(1).is_none());
    let operation: fn(u8, u8) -> u8 = match value.opcode().filter(|_| is_inner) {
        Some(Opcode::LLVMAnd) => |left, right| left & right,
        Some(Opcode::LLVMOr) => |left, right| left | right,
        Some(Opcode::LLVMXor) => |left, right| left ^ right,
        _ => {
            let known = inputs.iter().position(|&input| input == value);
            let column = *INPUTS.get(known.unwrap_or(inputs.len()))?;
            inputs.extend(known.is_none().then_some(value));
            return Some(column);
        }
    };
    let left = truth_table(value.operand(0), depth - 1, inputs)?;
    Some(operation(left, truth_table(value.operand(1), depth - 1, inputs)?))
}
