//! Gen7's forms of the commands. Most are Gen8's with 32-bit addresses, and are carried out as those.

use super::pipeline::{self, FrontEnd};
use super::{Streamer, walker};
use crate::bits::Bits;
use crate::report::{Outcome, require};
use crate::{Check, Model};

/// `L3CNTLREG2`, whose lowest bit turns local memory on.
pub const L3_CONTROL: u32 = 0xb020;
const PAGE_MASK: u32 = !0xfff;

/// A heap has an upper bound and no size. A bound of zero is not checked.
pub fn state_base_address(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    streamer.require_stalled()?;
    let state = &mut streamer.state.pipeline;
    let heaps = [
        (&mut state.general, 1, Some(6)),
        (&mut state.surface, 2, None),
        (&mut state.dynamic, 3, Some(7)),
        (&mut state.indirect, 4, Some(8)),
        (&mut state.instruction, 5, Some(9)),
    ];
    let changed = |index: usize| dwords[index].bit(0).then_some(u64::from(dwords[index] & PAGE_MASK));
    require!(changed(7) != Some(0), State, "border colors need an upper bound for the dynamic state");
    for (heap, base, bound) in heaps {
        heap.base = changed(base).or(heap.base);
        if let Some(bound) = bound.and_then(changed) {
            heap.size = if bound == 0 { 1 << 32 } else { bound }.saturating_sub(heap.base.unwrap_or(0));
        }
    }
    Ok(())
}

pub fn front_end_state(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let (model, scratch_code) = (&streamer.config.model, dwords[1].bits(3, 0));
    let (scratch_size, codes) =
        if model.is_haswell() { (2048 << scratch_code, 11) } else { (1024 * u64::from(scratch_code + 1), 12) };
    require!(scratch_code < codes, State, "{scratch_code} does not encode a size of scratch space");
    require!(dwords[2].bit(2), State, "it does not select the GPGPU mode");
    let (rows, room) = (dwords[4].bits(15, 0), if model.low_power { 992 } else { 2016 });
    require!(rows <= room, State, "it allocates {rows} rows of constants, but the URB has {room} for them");
    streamer.set_front_end(FrontEnd {
        scratch_offset: (dwords[1] & !0x3ff).into(),
        scratch_code,
        scratch_size,
        max_threads: dwords[2].bits(31, 16) + 1,
        constant_bytes: 32 * rows,
    })
}

/// An `INTERFACE_DESCRIPTOR_DATA` as Gen8 would have it.
pub fn widened_descriptor(dwords: &[u32; 8], model: &Model) -> [u32; 8] {
    let [kernel, modes, samplers, surfaces, constants, group, cross_thread, _] = *dwords;
    let cross_thread = if model.is_haswell() { cross_thread } else { 0 };
    [kernel, 0, modes, samplers, surfaces, constants, group & !0x300, cross_thread]
}

pub fn walker(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let &[header, descriptor, threads, x, end_x, y, end_y, z, end_z, right, bottom] = dwords else { return Ok(()) };
    require!(
        !(streamer.walker_running
            && streamer.config.model.precedes_haswell()
            && streamer.config.enforces(Check::Errata)),
        Errata,
        "before Haswell, a PIPE_CONTROL must come between two walkers"
    );
    walker::run(streamer, &[header, descriptor, 0, 0, threads, x, 0, end_x, y, 0, end_y, z, end_z, right, bottom])
}

pub fn pipe_control(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    /// A flush of render targets, depth or data, a stall at the scoreboard or at depth, or a write.
    const COMPANIONS: u32 = 1 << 12 | 1 << 0 | 1 << 5 | 1 << 1 | 1 << 13 | 3 << 14;
    let flags = dwords[1];
    require!(
        !flags.bit(20) || flags & COMPANIONS != 0 || !streamer.config.enforces(Check::Flush),
        Flush,
        "a command streamer stall needs a flush, a write or another stall beside it"
    );
    let high = dwords.get(4).copied().unwrap_or(0);
    pipeline::pipe_control(streamer, &[dwords[0], flags, dwords[2] & !7, 0, dwords[3], high])
}
