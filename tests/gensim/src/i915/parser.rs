//! Linux's command parser, which reads each batch of a Gen7 GPU before that may run.

use std::ops::Range;

use crate::Model;
use crate::bits::Bits;
use crate::command::identify;
use crate::memory::Memory;
use crate::report::{Locate, Outcome, fail, require};

/// The registers of compute work that a batch may name, and the bits that it may set in them.
fn allowed_bits(register: u32, model: &Model) -> Option<u32> {
    const TIMESTAMP: Range<u32> = 0x2358..0x2360;
    const PREDICATE_SOURCES: Range<u32> = 0x2400..0x2410;
    const DISPATCH_DIMENSIONS: Range<u32> = 0x2500..0x250c;
    const L3_CONTROLS: [u32; 3] = [0xb010, 0xb020, 0xb024];
    const SCRATCH1: u32 = 0xb038;
    const ROW_CHICKEN3: u32 = 0xe49c;
    match register {
        // Each has a bit that keeps atomics out of the L3 cache.
        SCRATCH1 if model.is_haswell() => Some(1 << 27),
        ROW_CHICKEN3 if model.is_haswell() => Some(1 << 6 | 1 << 22),
        _ => {
            let in_range = [TIMESTAMP, PREDICATE_SOURCES, DISPATCH_DIMENSIONS].iter().any(|it| it.contains(&register));
            (in_range || L3_CONTROLS.contains(&register)).then_some(u32::MAX)
        }
    }
}

fn check_register(dword: u32, value: u32, model: &Model) -> Outcome {
    let register = dword & 0x7f_fffc;
    let Some(allowed) = allowed_bits(register, model) else { fail!(Parser, "register {register:#x} is not allowed") };
    require!(value & !allowed == 0, Parser, "register {register:#x} cannot be given {value:#x}");
    Ok(())
}

fn check_command(name: &str, dwords: &[u32], model: &Model) -> Outcome {
    match name {
        "MI_USER_INTERRUPT" | "MI_ARB_ON_OFF" => fail!(Parser, "the command is the kernel's alone"),
        "MI_LOAD_REGISTER_IMM" => {
            dwords[1..]
                .as_chunks()
                .0
                .iter()
                .try_for_each(|&[register, value]| check_register(register, value, model))?;
        }
        "MI_STORE_REGISTER_MEM" => check_register(dwords[1], 0, model)?,
        "MEDIA_VFE_STATE" => require!(dwords[2].bits(4, 3) == 0, Parser, "the gateway may not reach registers"),
        "PIPE_CONTROL" => {
            let (flags, writes) = (dwords[1], dwords[1].bits(15, 14) != 0);
            require!(!flags.bit(8) && !flags.bit(23), Parser, "it may not notify, or write a register");
            require!(!writes || !flags.bit(24) && !flags.bit(21), Parser, "it may not write through the global GTT");
        }
        _ => {}
    }
    Ok(())
}

/// The GPU then runs a copy of just these bytes, so the batch must end within them.
pub fn check(memory: &Memory, bytes: Range<u64>, model: &Model) -> Outcome {
    let mut address = bytes.start;
    loop {
        require!(address < bytes.end, Parser, "the batch does not end within its length");
        let [header] = memory.dwords(address)?;
        let (command, length) = identify(header, model.generation).within(|| format!("the command at {address:#x}"))?;
        if command.name == "MI_BATCH_BUFFER_END" {
            return Ok(());
        }
        let dwords = (0..length as u64).map(|index| Ok(memory.load(address + 4 * index, 4)? as u32));
        check_command(command.name, &dwords.collect::<Outcome<Vec<_>>>()?, model)
            .within(|| format!("{} at {address:#x}", command.name))?;
        address += 4 * length as u64;
    }
}
