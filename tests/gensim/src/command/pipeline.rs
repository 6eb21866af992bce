//! The state of the GPGPU pipeline, the commands that set it, and the flushes that must surround them.

use super::Streamer;
use crate::Check;
use crate::bits::{Bits, qword};
use crate::memory::ADDRESS_MASK;
use crate::report::{Outcome, fail, require};

const PAGE_MASK: u64 = ADDRESS_MASK & !0xfff;
pub const DESCRIPTOR_SIZE: u32 = 32;

#[derive(Default)]
pub struct State {
    pub gpgpu_selected: bool,
    pub general: Heap,
    pub surface: Heap,
    pub dynamic: Heap,
    pub indirect: Heap,
    pub instruction: Heap,
    pub bindless: Heap,
    pub front_end: Option<FrontEnd>,
    /// The hardware copies these when they are loaded.
    pub descriptors: Vec<[u32; 8]>,
    pub constants: Vec<u8>,
}

/// What `STATE_BASE_ADDRESS` says about one heap.
#[derive(Default, Clone, Copy)]
pub struct Heap {
    pub base: Option<u64>,
    pub size: u64,
}

impl Heap {
    pub fn require_base(&self, name: &str) -> Outcome<u64> {
        let Some(base) = self.base else { fail!(State, "no STATE_BASE_ADDRESS has set the {name} base") };
        Ok(base)
    }

    /// The address of `length` bytes at `offset`. Past a heap's size the hardware reads zeros.
    pub fn locate(&self, name: &str, offset: u64, length: u64) -> Outcome<u64> {
        let (base, size) = (self.require_base(name)?, self.size);
        require!(offset + length <= size, State, "offset {offset:#x} is past the {name} heap's size of {size:#x}");
        Ok(base + offset)
    }
}

#[derive(Clone, Copy)]
pub struct FrontEnd {
    /// From the general state base.
    pub scratch_offset: u64,
    /// The size of each thread's scratch space as the command encodes it, and in bytes.
    pub scratch_code: u32,
    pub scratch_size: u64,
    pub max_threads: u32,
    pub constant_bytes: u32,
}

impl Streamer<'_> {
    pub(super) fn require_stalled(&self) -> Outcome {
        require!(
            !self.walker_running || !self.config.enforces(Check::Flush),
            Flush,
            "a walker may still be running: a PIPE_CONTROL with a command streamer stall must come first"
        );
        Ok(())
    }

    pub(super) fn require_gpgpu(&self) -> Outcome {
        require!(self.state.pipeline.gpgpu_selected, State, "PIPELINE_SELECT has not selected the GPGPU pipeline");
        Ok(())
    }

    pub(super) fn set_front_end(&mut self, front_end: FrontEnd) -> Outcome {
        self.require_gpgpu()?;
        self.require_stalled()?;
        self.state.pipeline.front_end = Some(front_end);
        Ok(())
    }

    /// The range of the dynamic heap that a media load command names.
    fn media_load(&self, dwords: &[u32]) -> Outcome<(u64, u32)> {
        self.require_gpgpu()?;
        require!(self.state.pipeline.front_end.is_some(), State, "MEDIA_VFE_STATE must come first");
        require!(
            !self.walker_holds_state || !self.config.enforces(Check::Flush),
            Flush,
            "a walker may still be using the old state: a MEDIA_STATE_FLUSH must come first"
        );
        let (length, offset) = (dwords[2].bits(16, 0), dwords[3]);
        let alignment = if self.config.model.generation == 7 { 32 } else { 64 };
        require!(length.is_multiple_of(32) && offset.is_multiple_of(alignment), State, "its data is not aligned");
        Ok((self.state.pipeline.dynamic.locate("dynamic state", offset.into(), length.into())?, length))
    }
}

pub fn select(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    const GPGPU: u32 = 2;
    // From Gen9 on, a bit changes only if its mask bit, eight above it, is set.
    if streamer.config.model.generation <= 8 || dwords[0].bits(9, 8) == 0b11 {
        let gpgpu = dwords[0].bits(1, 0) == GPGPU;
        if gpgpu != streamer.state.pipeline.gpgpu_selected {
            streamer.require_stalled()?;
        }
        streamer.state.pipeline.gpgpu_selected = gpgpu;
    }
    Ok(())
}

pub fn state_base_address(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    streamer.require_stalled()?;
    let state = &mut streamer.state.pipeline;
    let heaps = [
        (&mut state.general, 1, Some(12)),
        (&mut state.surface, 4, None),
        (&mut state.dynamic, 6, Some(13)),
        (&mut state.indirect, 8, Some(14)),
        (&mut state.instruction, 10, Some(15)),
        (&mut state.bindless, 16, None),
    ];
    // Bit 0 of each field says whether to change it.
    let modifies = |index: &usize| dwords.get(*index).is_some_and(|dword| dword.bit(0));
    for (heap, base, size) in heaps {
        if modifies(&base) {
            heap.base = Some(qword(dwords, base) & PAGE_MASK);
        }
        if let Some(size) = size.filter(modifies) {
            heap.size = u64::from(dwords[size]) & PAGE_MASK;
        }
    }
    Ok(())
}

pub fn binding_table_pool(_: &mut Streamer, dwords: &[u32]) -> Outcome {
    require!(!dwords[1].bit(11), Unknown, "binding table pools are not simulated");
    Ok(())
}

pub fn front_end_state(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    const LARGEST_SCRATCH: u32 = 11;
    let front_end = FrontEnd {
        scratch_offset: qword(dwords, 1) & ADDRESS_MASK & !0x3ff,
        scratch_code: dwords[1].bits(3, 0),
        scratch_size: 1024 << dwords[1].bits(3, 0),
        max_threads: dwords[3].bits(31, 16) + 1,
        constant_bytes: 32 * dwords[5].bits(15, 0),
    };
    require!(front_end.scratch_code <= LARGEST_SCRATCH, State, "a thread has at most 2 MiB of scratch space");
    require!(dwords[3].bits(15, 8) != 0, State, "it needs at least one URB entry");
    streamer.set_front_end(front_end)
}

pub fn constants_load(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let (address, length) = streamer.media_load(dwords)?;
    let room = streamer.state.pipeline.front_end.map_or(0, |front_end| front_end.constant_bytes);
    require!(length <= room, State, "it loads {length} bytes, but MEDIA_VFE_STATE allocates {room} for constants");
    streamer.state.pipeline.constants.resize(length as usize, 0);
    streamer.memory.read(address, &mut streamer.state.pipeline.constants)
}

pub fn descriptor_load(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let (address, length) = streamer.media_load(dwords)?;
    let offsets = (0..length).step_by(DESCRIPTOR_SIZE as usize);
    streamer.state.pipeline.descriptors =
        offsets.map(|offset| streamer.memory.dwords(address + u64::from(offset))).collect::<Outcome<_>>()?;
    Ok(())
}

pub fn media_state_flush(streamer: &mut Streamer, _: &[u32]) -> Outcome {
    streamer.walker_holds_state = false;
    Ok(())
}

pub fn pipe_control(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    let flags = dwords[1];
    let (stalls, writes_register, global) = (flags.bit(20), flags.bit(23), flags.bit(24));
    if stalls {
        (streamer.walker_running, streamer.walker_holds_state) = (false, false);
    }
    let (flushes_data, invalidates_textures) = (flags.bit(5), flags.bit(10));
    // An invalidation acts at once, and so before a flush in the same command.
    if invalidates_textures {
        streamer.unflushed.invalidate_sampler();
    }
    if stalls {
        streamer.unflushed.stall(flushes_data, streamer.config.enforces(Check::Errata));
    }
    let value = match flags.bits(15, 14) {
        0 => return Ok(()),
        1 => qword(dwords, 4),
        3 => streamer.timestamp(),
        _ => fail!(Unknown, "there is no depth count in the GPGPU pipeline"),
    };
    require!(!writes_register, Unknown, "a post-sync register write is not simulated");
    require!(!global, Memory, "an unprivileged batch cannot use the global GTT");
    // Without the stall, the write does not mean that the walker has finished.
    streamer.require_stalled()?;
    let address = qword(dwords, 2) & ADDRESS_MASK & !3;
    require!(address.is_multiple_of(8), Memory, "the post-sync address {address:#x} is not a multiple of 8");
    streamer.memory.update(address, 8, |_| value).map(drop)
}
