//! The commands that the streamer knows: their headers, names and lengths.

use std::ops::RangeInclusive;

use super::{Streamer, gen7, mi, pipeline, walker};
use crate::bits::Bits;
use crate::report::{Outcome, fail, require};

type Handler = fn(&mut Streamer, &[u32]) -> Outcome;

pub struct Command {
    /// The high half of the header, less any flags in it.
    opcode: u32,
    pub name: &'static str,
    /// In dwords. A command of one dword has no length field.
    lengths: RangeInclusive<usize>,
    generations: RangeInclusive<u8>,
    pub(super) run: Handler,
}

const fn command(opcode: u32, name: &'static str, lengths: RangeInclusive<usize>, run: Handler) -> Command {
    Command { opcode, name, lengths, generations: 7..=12, run }
}

const fn only(generations: RangeInclusive<u8>, command: Command) -> Command {
    Command { generations, ..command }
}

/// For commands about preemption, tracing and pools of EUs, none of which changes a result.
fn no_effect(_: &mut Streamer, _: &[u32]) -> Outcome {
    Ok(())
}

static COMMANDS: &[Command] = &[
    command(0x0000, "MI_NOOP", 1..=1, no_effect),
    command(0x0100, "MI_USER_INTERRUPT", 1..=1, no_effect),
    command(0x0280, "MI_ARB_CHECK", 1..=1, no_effect),
    command(0x0400, "MI_ARB_ON_OFF", 1..=1, no_effect),
    command(0x0500, "MI_BATCH_BUFFER_END", 1..=1, mi::batch_buffer_end),
    command(0x0600, "MI_PREDICATE", 1..=1, mi::predicate),
    only(8..=12, command(0x0d00, "MI_MATH", 2..=257, mi::math)),
    only(8..=12, command(0x0e00, "MI_SEMAPHORE_WAIT", 4..=5, mi::semaphore_wait)),
    only(8..=12, command(0x1000, "MI_STORE_DATA_IMM", 4..=5, mi::store_data_immediate)),
    command(0x1100, "MI_LOAD_REGISTER_IMM", 3..=257, mi::load_register_immediate),
    only(8..=12, command(0x1200, "MI_STORE_REGISTER_MEM", 4..=4, mi::store_register_memory)),
    only(8..=12, command(0x1480, "MI_LOAD_REGISTER_MEM", 4..=4, mi::load_register_memory)),
    only(8..=12, command(0x1500, "MI_LOAD_REGISTER_REG", 3..=3, mi::load_register_register)),
    only(8..=12, command(0x1700, "MI_COPY_MEM_MEM", 5..=5, mi::copy_memory)),
    only(8..=12, command(0x1780, "MI_ATOMIC", 3..=11, mi::atomic)),
    only(8..=12, command(0x1880, "MI_BATCH_BUFFER_START", 3..=3, mi::batch_buffer_start)),
    only(8..=8, command(0x6101, "STATE_BASE_ADDRESS", 16..=16, pipeline::state_base_address)),
    only(9..=9, command(0x6101, "STATE_BASE_ADDRESS", 19..=19, pipeline::state_base_address)),
    only(11..=12, command(0x6101, "STATE_BASE_ADDRESS", 22..=22, pipeline::state_base_address)),
    only(8..=12, command(0x6102, "STATE_SIP", 3..=3, no_effect)),
    only(8..=12, command(0x6104, "GPGPU_CSR_BASE_ADDRESS", 3..=3, no_effect)),
    only(12..=12, command(0x6105, "STATE_COMPUTE_MODE", 2..=2, no_effect)),
    command(0x6904, "PIPELINE_SELECT", 1..=1, pipeline::select),
    only(8..=12, command(0x7000, "MEDIA_VFE_STATE", 9..=9, pipeline::front_end_state)),
    command(0x7001, "MEDIA_CURBE_LOAD", 4..=4, pipeline::constants_load),
    command(0x7002, "MEDIA_INTERFACE_DESCRIPTOR_LOAD", 4..=4, pipeline::descriptor_load),
    command(0x7004, "MEDIA_STATE_FLUSH", 2..=2, pipeline::media_state_flush),
    only(9..=9, command(0x7005, "MEDIA_POOL_STATE", 6..=6, no_effect)),
    only(8..=12, command(0x7105, "GPGPU_WALKER", 15..=15, walker::run)),
    command(0x780e, "3DSTATE_CC_STATE_POINTERS", 2..=2, no_effect),
    only(8..=12, command(0x7919, "3DSTATE_BINDING_TABLE_POOL_ALLOC", 4..=4, pipeline::binding_table_pool)),
    only(8..=12, command(0x7a00, "PIPE_CONTROL", 6..=6, pipeline::pipe_control)),
    only(7..=7, command(0x1200, "MI_STORE_REGISTER_MEM", 3..=3, mi::store_register_memory)),
    only(7..=7, command(0x6101, "STATE_BASE_ADDRESS", 10..=10, gen7::state_base_address)),
    only(7..=7, command(0x7000, "MEDIA_VFE_STATE", 8..=8, gen7::front_end_state)),
    only(7..=7, command(0x7105, "GPGPU_WALKER", 11..=11, gen7::walker)),
    only(7..=7, command(0x7a00, "PIPE_CONTROL", 4..=5, gen7::pipe_control)),
];

/// The command that starts with `header`, and its length in dwords.
pub fn identify(header: u32, generation: u8) -> Outcome<(&'static Command, usize)> {
    let is_mi = header.bits(31, 29) == 0;
    let opcode = header.bits(31, 16) & if is_mi { 0xff80 } else { 0xffff };
    let known = |command: &&Command| command.opcode == opcode && command.generations.contains(&generation);
    let Some(command) = COMMANDS.iter().find(known) else {
        fail!(Unknown, "command {header:#010x} does not exist on Gen{generation} or is not simulated");
    };
    let length = if *command.lengths.end() == 1 { 1 } else { header.bits(7, 0) as usize + 2 };
    require!(command.lengths.contains(&length), Unknown, "{} cannot have {length} dwords", command.name);
    Ok((command, length))
}
