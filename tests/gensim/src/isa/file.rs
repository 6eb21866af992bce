//! One byte numbering for all of a thread's registers, so that any operand is an offset.

use crate::report::{Outcome, fail};

pub const REGISTER: usize = 32;
pub const GRF_END: usize = 128 * REGISTER;
/// `acc0` and `acc1`, then the eight that extend the exponent in the math macros.
pub const ACCUMULATOR: usize = GRF_END;
pub const ADDRESS: usize = ACCUMULATOR + 10 * REGISTER;
/// `f0`, then `f1` four bytes on.
pub const FLAG: usize = ADDRESS + REGISTER;
pub const STATE: usize = FLAG + REGISTER;
pub const CONTROL: usize = STATE + REGISTER;
pub const NOTIFICATION: usize = CONTROL + REGISTER;
pub const STACK_POINTER: usize = NOTIFICATION + REGISTER;
/// From here on are the registers that change by themselves.
pub const CHANNEL_ENABLE: usize = STACK_POINTER + REGISTER;
pub const IP: usize = CHANNEL_ENABLE + REGISTER;
pub const TIMESTAMP: usize = IP + REGISTER;
pub const END: usize = TIMESTAMP + REGISTER;

/// Name, the high four bits of the register number, offset, count and size.
const ARCHITECTURE_REGISTERS: [(&str, u32, usize, usize, usize); 10] = [
    ("a", 0x1, ADDRESS, 1, REGISTER),
    ("acc", 0x2, ACCUMULATOR, 10, REGISTER),
    ("f", 0x3, FLAG, 2, 4),
    ("ce", 0x4, CHANNEL_ENABLE, 1, REGISTER),
    ("sp", 0x6, STACK_POINTER, 1, REGISTER),
    ("sr", 0x7, STATE, 2, 16),
    ("cr", 0x8, CONTROL, 1, REGISTER),
    ("n", 0x9, NOTIFICATION, 1, REGISTER),
    ("ip", 0xa, IP, 1, REGISTER),
    ("tm", 0xc, TIMESTAMP, 1, REGISTER),
];

/// The offset of an architecture register, or `None` for the null register.
pub fn architecture_register(number: u32) -> Outcome<Option<usize>> {
    let (class, index) = (number >> 4, number as usize & 0xf);
    match ARCHITECTURE_REGISTERS.iter().find(|entry| entry.1 == class) {
        Some(&(_, _, offset, count, size)) if index < count => Ok(Some(offset + index * size)),
        _ if class == 0 => Ok(None),
        _ => fail!(Unknown, "architecture register {number:#x} does not exist or is not simulated"),
    }
}

/// The assembler's name for the element of `element_size` bytes at `offset`, such as `r3.1`.
pub fn name(offset: usize, element_size: usize) -> String {
    let (prefix, start, size) = ARCHITECTURE_REGISTERS
        .iter()
        .find(|&&(_, _, start, count, size)| (start..start + count * size).contains(&offset))
        .map_or(("r", 0, REGISTER), |&(prefix, _, start, _, size)| (prefix, start, size));
    format!("{prefix}{}.{}", (offset - start) / size, (offset - start) % size / element_size)
}
