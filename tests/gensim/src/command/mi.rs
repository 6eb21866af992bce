//! The memory interface commands: jumps, registers, stores and arithmetic.

use std::time::Duration;

use super::{Streamer, check_watchdog, gen7};
use crate::bits::{Bits, qword};
use crate::memory::ADDRESS_MASK;
use crate::report::{Outcome, fail, require};

const TIMESTAMP: u32 = 0x2358;
const TIMESTAMP_HIGH: u32 = 0x235c;
const CONTEXT_TIMESTAMP: u32 = 0x23a8;
const PREDICATE_SOURCES: [u32; 2] = [0x2400, 0x2408];
const GENERAL_REGISTERS: u32 = 0x2600;
const RENDER_ENGINE: u32 = 0x2000;

impl Streamer<'_> {
    pub(super) fn register(&self, offset: u32) -> u32 {
        match offset {
            TIMESTAMP | CONTEXT_TIMESTAMP => self.timestamp() as u32,
            TIMESTAMP_HIGH => (self.timestamp() >> 32) as u32,
            _ => self.state.registers.get(&offset).copied().unwrap_or(0),
        }
    }

    fn wide_register(&self, offset: u32) -> u64 {
        qword(&[self.register(offset), self.register(offset + 4)], 0)
    }

    /// The register that a dword names. From Gen11 on, a bit of the header makes it relative to the engine.
    fn register_offset(&self, dword: u32, header: u32, relative_bit: u32) -> u32 {
        let relative = self.config.model.generation >= 11 && header.bit(relative_bit);
        (dword & 0x7f_fffc) + if relative { RENDER_ENGINE } else { 0 }
    }
}

/// The address at `dwords[index]`. Header bit 22 would put it in the global table, which is the kernel's alone.
fn address(dwords: &[u32], index: usize) -> Outcome<u64> {
    require!(!dwords[0].bit(22), Memory, "an unprivileged batch cannot use the global GTT");
    // Gen7's commands end after the low half.
    let high = dwords.get(index + 1).copied().unwrap_or(0);
    Ok(qword(&[dwords[index], high], 0) & ADDRESS_MASK & !3)
}

pub fn batch_buffer_end(streamer: &mut Streamer, _: &[u32]) -> Outcome {
    streamer.next = streamer.caller.take();
    Ok(())
}

pub fn batch_buffer_start(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let (per_process, predicated, second_level) = (dwords[0].bit(8), dwords[0].bit(15), dwords[0].bit(22));
    require!(per_process, Memory, "an unprivileged batch cannot jump into the global GTT");
    if predicated && !streamer.state.predicate {
        return Ok(());
    }
    if second_level && streamer.caller.is_none() {
        streamer.caller = streamer.next;
    }
    streamer.next = Some(qword(dwords, 1) & ADDRESS_MASK & !3);
    Ok(())
}

pub fn load_register_immediate(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let (pairs, rest) = dwords[1..].as_chunks();
    require!(rest.is_empty(), Unknown, "its last register has no value");
    for &[register, value] in pairs {
        if register == gen7::L3_CONTROL {
            streamer.require_stalled()?;
        }
        streamer.state.registers.insert(streamer.register_offset(register, dwords[0], 19), value);
    }
    Ok(())
}

pub fn load_register_memory(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let [value] = streamer.memory.dwords(address(dwords, 2)?)?;
    streamer.state.registers.insert(streamer.register_offset(dwords[1], dwords[0], 19), value);
    Ok(())
}

pub fn load_register_register(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let value = streamer.register(streamer.register_offset(dwords[1], dwords[0], 18));
    streamer.state.registers.insert(streamer.register_offset(dwords[2], dwords[0], 19), value);
    Ok(())
}

pub fn store_register_memory(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    if dwords[0].bit(21) && !streamer.state.predicate {
        return Ok(());
    }
    let value = streamer.register(streamer.register_offset(dwords[1], dwords[0], 19));
    streamer.memory.store(address(dwords, 2)?, 4, value.into())
}

pub fn store_data_immediate(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let start = address(dwords, 1)?;
    let count = if dwords[0].bit(21) { 2 } else { 1 };
    require!(dwords.len() >= 3 + count, Unknown, "it stores a qword, but holds only a dword");
    (0..count).try_for_each(|index| streamer.memory.store(start + 4 * index as u64, 4, dwords[3 + index].into()))
}

pub fn copy_memory(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    streamer.memory.store(address(dwords, 1)?, 4, streamer.memory.load(address(dwords, 3)?, 4)?)
}

pub fn atomic(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let (operation, inline) = (dwords[0].bits(12, 8), dwords[0].bit(18));
    let size = 4 << dwords[0].bits(20, 19);
    require!(size <= 8 && !dwords[0].bit(16), Unknown, "octwords and returned values are not simulated");
    let operand = match dwords {
        [_, _, _, low, _, high, ..] if inline => qword(&[*low, *high], 0),
        [_, _, _, low, ..] if inline => u64::from(*low),
        _ => streamer.wide_register(GENERAL_REGISTERS),
    };
    let apply: fn(u64, u64) -> u64 = match operation {
        1 => |old, operand| old & operand,
        2 => |old, operand| old | operand,
        3 => |old, operand| old ^ operand,
        4 => |_, operand| operand,
        5 => |old, _| old.wrapping_add(1),
        6 => |old, _| old.wrapping_sub(1),
        7 => u64::wrapping_add,
        8 => u64::wrapping_sub,
        _ => fail!(Unknown, "atomic operation {operation} is not simulated in the command streamer"),
    };
    streamer.memory.update(address(dwords, 1)?, size, |old| apply(old, operand)).map(drop)
}

pub fn semaphore_wait(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let comparisons: [fn(&u32, &u32) -> bool; 6] = [u32::gt, u32::ge, u32::lt, u32::le, u32::eq, u32::ne];
    let Some(holds) = comparisons.get(dwords[0].bits(14, 12) as usize) else {
        fail!(Unknown, "its comparison does not exist");
    };
    require!(!dwords[0].bit(16), Unknown, "polling a register is not simulated");
    while !holds(&(streamer.memory.load(address(dwords, 2)?, 4)? as u32), &dwords[1]) {
        check_watchdog(streamer.deadline)?;
        std::thread::sleep(Duration::from_micros(100));
    }
    Ok(())
}

pub fn predicate(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let [first, second] = PREDICATE_SOURCES.map(|offset| streamer.wide_register(offset));
    let compared = match dwords[0].bits(1, 0) {
        0 => true,
        1 => false,
        2 => first == second,
        _ => fail!(Unknown, "comparing deltas is not simulated"),
    };
    let old = streamer.state.predicate;
    let combined = [compared, old & compared, old | compared, old ^ compared][dwords[0].bits(4, 3) as usize];
    streamer.state.predicate = [old, old, combined, !combined][dwords[0].bits(7, 6) as usize];
    Ok(())
}

pub fn math(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    const SOURCE_A: u32 = 0x20;
    const SOURCE_B: u32 = 0x21;
    const ACCUMULATOR: u32 = 0x31;
    const ZERO_FLAG: u32 = 0x32;
    const CARRY_FLAG: u32 = 0x33;
    let (mut sources, mut accumulator, mut carry) = ([0u64; 2], 0, false);
    for &step in &dwords[1..] {
        let (opcode, target, origin) = (step.bits(29, 20), step.bits(19, 10), step.bits(9, 0));
        let all_if = |condition: bool| if condition { u64::MAX } else { 0 };
        let value = all_if(step.bit(30))
            ^ match origin {
                ACCUMULATOR => accumulator,
                ZERO_FLAG => all_if(accumulator == 0),
                CARRY_FLAG => all_if(carry),
                _ => streamer.wide_register(GENERAL_REGISTERS + 8 * origin),
            };
        let [a, b] = sources;
        match (opcode, target) {
            (0x000, _) => {}
            (0x080, SOURCE_A | SOURCE_B) => sources[(target - SOURCE_A) as usize] = value,
            (0x081, SOURCE_A | SOURCE_B) => sources[(target - SOURCE_A) as usize] = all_if(step.bit(30)),
            (0x100, _) => (accumulator, carry) = a.overflowing_add(b),
            (0x101, _) => (accumulator, carry) = a.overflowing_sub(b),
            (0x102, _) => accumulator = a & b,
            (0x103, _) => accumulator = a | b,
            (0x104, _) => accumulator = a ^ b,
            (0x180, 0..16) => {
                let offset = GENERAL_REGISTERS + 8 * target;
                streamer.state.registers.extend([(offset, value as u32), (offset + 4, (value >> 32) as u32)]);
            }
            _ => fail!(Unknown, "ALU instruction {step:#010x} does not exist"),
        }
    }
    Ok(())
}
