//! Atomic operations.

use super::dataport::Addresses;
use super::{Message, Ports, ROW};
use crate::bits::{Bits, lanes, sign_extend};
use crate::eu::rounding::widen;
use crate::isa::Type;
use crate::report::{Outcome, fail};

#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
enum Operation {
    And, Or, Xor, Exchange, Increment, Decrement, Add, Subtract, ReverseSubtract,
    SignedMax, SignedMin, UnsignedMax, UnsignedMin, CompareExchange, DecrementAndReturnNew,
    FloatMax, FloatMin, FloatCompareExchange,
}

use Operation::*;

/// In the order of their numbers, from 1.
#[rustfmt::skip]
const INTEGER_OPERATIONS: [Operation; 15] = [
    And, Or, Xor, Exchange, Increment, Decrement, Add, Subtract, ReverseSubtract,
    SignedMax, SignedMin, UnsignedMax, UnsignedMin, CompareExchange, DecrementAndReturnNew,
];
const FLOAT_OPERATIONS: [Operation; 3] = [FloatMax, FloatMin, FloatCompareExchange];

#[derive(Clone, Copy)]
pub struct Atomic {
    operation: Operation,
    pub size: usize,
    returns: bool,
}

impl Atomic {
    pub fn integer(descriptor: u32, size: usize) -> Outcome<Self> {
        Self::new(descriptor, size, &INTEGER_OPERATIONS)
    }

    pub fn float(descriptor: u32, size: usize) -> Outcome<Self> {
        Self::new(descriptor, size, &FLOAT_OPERATIONS)
    }

    fn new(descriptor: u32, size: usize, operations: &[Operation]) -> Outcome<Self> {
        let number = descriptor.bits(11, 8);
        let Some(&operation) = operations.get((number as usize).wrapping_sub(1)) else {
            fail!(Unknown, "atomic operation {number} of this message does not exist or is not simulated");
        };
        Ok(Atomic { operation, size, returns: descriptor.bit(13) })
    }

    fn operand_count(self) -> usize {
        match self.operation {
            Increment | Decrement | DecrementAndReturnNew => 0,
            CompareExchange | FloatCompareExchange => 2,
            _ => 1,
        }
    }

    /// The registers that the operands take, and that the reply takes.
    pub fn lengths(self, simd: usize) -> (usize, usize) {
        let each = simd * self.size.div_ceil(4) / ROW;
        (self.operand_count() * each, usize::from(self.returns) * each)
    }

    fn apply(self, old: u64, [first, second]: [u64; 2]) -> u64 {
        let signed = |bits| sign_extend(bits, 8 * self.size as u32);
        let float = |bits| widen(if self.size == 2 { Type::Hf } else { Type::F }, bits);
        let first_if = |condition| if condition { first } else { old };
        match self.operation {
            And => old & first,
            Or => old | first,
            Xor => old ^ first,
            Exchange => first,
            Increment => old.wrapping_add(1),
            Decrement | DecrementAndReturnNew => old.wrapping_sub(1),
            Add => old.wrapping_add(first),
            Subtract => old.wrapping_sub(first),
            ReverseSubtract => first.wrapping_sub(old),
            SignedMax => first_if(signed(first) > signed(old)),
            SignedMin => first_if(signed(first) < signed(old)),
            UnsignedMax => old.max(first),
            UnsignedMin => old.min(first),
            FloatMax => first_if(float(first) > float(old) || float(old).is_nan()),
            FloatMin => first_if(float(first) < float(old) || float(old).is_nan()),
            CompareExchange if old == first => second,
            FloatCompareExchange if float(old) == float(first) => second,
            CompareExchange | FloatCompareExchange => old,
        }
    }

    /// Does one lane. The operands start at the payload's dword `data`. `update` applies a change to the lane's
    /// memory and returns the old value.
    pub fn perform(
        self,
        message: &mut Message,
        (data, simd, lane): (usize, usize, usize),
        update: impl FnOnce(&dyn Fn(u64) -> u64) -> Outcome<u64>,
    ) -> Outcome {
        let dwords_each = self.size.div_ceil(4);
        let mut operands = [0; 2];
        for (position, operand) in operands[..self.operand_count()].iter_mut().enumerate() {
            *operand =
                message.value(data + (position * simd + lane) * dwords_each, self.size, "an atomic's operand")?;
        }
        let old = update(&|old| self.apply(old, operands))?;
        if self.returns {
            let value = if self.operation == DecrementAndReturnNew { old.wrapping_sub(1) } else { old };
            message.reply(lane * dwords_each, self.size, value, 0);
        }
        Ok(())
    }
}

pub fn untyped(message: &mut Message, ports: &mut Ports, atomic: Atomic) -> Outcome {
    let at = Addresses::untyped(message, ports, if message.descriptor.bit(12) { 8 } else { 16 })?;
    each_lane(message, ports, atomic, at)
}

pub fn flat(message: &mut Message, ports: &mut Ports, atomic: Atomic) -> Outcome {
    let at = Addresses::flat(message, ports, 8)?;
    each_lane(message, ports, atomic, at)
}

fn each_lane(message: &mut Message, ports: &mut Ports, atomic: Atomic, at: Addresses) -> Outcome {
    let (data, (operands, reply)) = (at.end(message), atomic.lengths(at.simd));
    message.expect(data / ROW + operands, reply)?;
    for lane in lanes(at.lanes) {
        let address = at.of(message, lane, atomic.size)?;
        atomic
            .perform(message, (data, at.simd, lane), |change| ports.update(at.space, address, atomic.size, change))?;
    }
    Ok(())
}
