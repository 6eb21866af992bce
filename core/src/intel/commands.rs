//! The commands of the render engine that compute work needs, each with the rules that the hardware sets around it.

use super::{Generation, Gpu, Platform};
use crate::{Error, Result};

/// More than a first dispatch needs with all eight walkers of a non-uniform range.
const CAPACITY: usize = 384;
/// Those of a lap, two bases and scratch space; or of a timestamp, the tag and a lap.
const MOST_ADDRESSES: usize = 4;

/// A command, by the upper half of its first dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Command {
    NoOp = 0x0000,
    BatchBufferEnd = 0x0500,
    LoadRegisterImmediate = 0x1100,
    StoreRegisterMemory = 0x1200,
    StateBaseAddress = 0x6101,
    StateComputeMode = 0x6105,
    PipelineSelect = 0x6904,
    MediaVfeState = 0x7000,
    MediaCurbeLoad = 0x7001,
    MediaInterfaceDescriptorLoad = 0x7002,
    MediaStateFlush = 0x7004,
    GpgpuWalker = 0x7105,
    ColorCalcStatePointers = 0x780e,
    PipeControl = 0x7a00,
}

const NAMES: [(Command, &str); 14] = [
    (Command::NoOp, "MI_NOOP"),
    (Command::BatchBufferEnd, "MI_BATCH_BUFFER_END"),
    (Command::LoadRegisterImmediate, "MI_LOAD_REGISTER_IMM"),
    (Command::StoreRegisterMemory, "MI_STORE_REGISTER_MEM"),
    (Command::StateBaseAddress, "STATE_BASE_ADDRESS"),
    (Command::StateComputeMode, "STATE_COMPUTE_MODE"),
    (Command::PipelineSelect, "PIPELINE_SELECT"),
    (Command::MediaVfeState, "MEDIA_VFE_STATE"),
    (Command::MediaCurbeLoad, "MEDIA_CURBE_LOAD"),
    (Command::MediaInterfaceDescriptorLoad, "MEDIA_INTERFACE_DESCRIPTOR_LOAD"),
    (Command::MediaStateFlush, "MEDIA_STATE_FLUSH"),
    (Command::GpgpuWalker, "GPGPU_WALKER"),
    (Command::ColorCalcStatePointers, "3DSTATE_CC_STATE_POINTERS"),
    (Command::PipeControl, "PIPE_CONTROL"),
];

/// The name and the dwords of each command in a batch that this module wrote.
pub fn decode_commands(mut bytes: &[u8]) -> impl Iterator<Item = (&'static str, impl Iterator<Item = u32>)> {
    core::iter::from_fn(move || {
        let header = u32::from_le_bytes(*bytes.first_chunk()?);
        let &(command, name) = NAMES.iter().find(|entry| entry.0 as u32 == header >> 16)?;
        let is_single = matches!(command, Command::NoOp | Command::BatchBufferEnd | Command::PipelineSelect);
        let (own, rest) = bytes.split_at_checked(4 * if is_single { 1 } else { (header & 0xff) as usize + 2 })?;
        bytes = rest;
        Some((name, own.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))))
    })
}

/// The flags of `PIPE_CONTROL`.
mod pipe {
    pub const FLUSH_DEPTH: u32 = 1 << 0;
    pub const STALL_AT_SCOREBOARD: u32 = 1 << 1;
    pub const INVALIDATE_STATE: u32 = 1 << 2;
    pub const INVALIDATE_CONSTANTS: u32 = 1 << 3;
    pub const FLUSH_DATA: u32 = 1 << 5;
    pub const INVALIDATE_TEXTURES: u32 = 1 << 10;
    pub const INVALIDATE_INSTRUCTIONS: u32 = 1 << 11;
    pub const FLUSH_RENDER_TARGETS: u32 = 1 << 12;
    pub const STALL_AT_DEPTH: u32 = 1 << 13;
    pub const WRITE_IMMEDIATE: u32 = 1 << 14;
    pub const WRITE_TIMESTAMP: u32 = 3 << 14;
    pub const STALL: u32 = 1 << 20;
    pub const FLUSH_TILES: u32 = 1 << 28;
    /// In the first dword, from Gen12 on.
    pub const FLUSH_DATA_PORT: u32 = 1 << 9;

    pub const ANY_WRITE: u32 = WRITE_IMMEDIATE | WRITE_TIMESTAMP;
    pub const FLUSH_ALL: u32 = FLUSH_DEPTH | FLUSH_DATA | FLUSH_RENDER_TARGETS;
    pub const INVALIDATE_ALL: u32 =
        INVALIDATE_STATE | INVALIDATE_CONSTANTS | INVALIDATE_TEXTURES | INVALIDATE_INSTRUCTIONS;
}

const TIMESTAMP_REGISTER: u32 = 0x2358;
const PREEMPTION_REGISTER: u32 = 0x2580;
const L3_CONTROL_REGISTER: u32 = 0x7034;
const BARRIER_MODE_REGISTER: u32 = 0x731c;

/// The registers of Gen7's L3 cache.
mod gen7_l3 {
    pub const CREDITS: u32 = 0xb010;
    pub const PARTITION: u32 = 0xb020;
    /// It would divide the read-only part further.
    pub const READ_ONLY_PARTITION: u32 = 0xb024;
    /// Haswell's two switches that keep atomics out of the cache, each with the value that turns it off.
    pub const ALLOW_ATOMICS: [(u32, u32); 2] = [(0xb038, 0), (0xe49c, 1 << (6 + 16))];
}

/// Scratch space starts this far past the general state base, so that no private pointer is null.
pub(super) const SCRATCH_OFFSET: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pipeline {
    Render = 0,
    Compute = 2,
}

/// What `STATE_BASE_ADDRESS` sets. All are multiples of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bases {
    pub general: u64,
    pub surfaces: u64,
    /// The base of descriptors and samplers, and of payloads too.
    pub dynamic: u64,
    pub dynamic_size: u32,
    pub instructions: u64,
}

/// A box of work-groups of one size.
pub(super) struct Walk {
    pub descriptor: u32,
    pub payload: u32,
    pub payload_size: u32,
    pub lanes: u32,
    pub items: u32,
    pub first: [u32; 3],
    pub end: [u32; 3],
}

fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

/// The commands of one step, on their way into a batch.
pub(super) struct Commands {
    platform: &'static Platform,
    dwords: heapless::Vec<u32, CAPACITY>,
    /// Which of them are addresses that need relocation.
    addresses: heapless::Vec<u16, MOST_ADDRESSES>,
    overflowed: bool,
}

impl Commands {
    pub fn new(platform: &'static Platform) -> Self {
        Self { platform, dwords: heapless::Vec::new(), addresses: heapless::Vec::new(), overflowed: false }
    }

    pub fn dwords(&self) -> Result<&[u32]> {
        if self.overflowed { Err(Error::Device("a step has too many commands")) } else { Ok(&self.dwords) }
    }

    /// The indices of the dwords that need relocation.
    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        self.addresses.iter().map(|&index| index.into())
    }

    fn generation(&self) -> Generation {
        self.platform.generation
    }

    fn is_gen7(&self) -> bool {
        self.generation() < Generation::Gen8
    }

    /// Appends a Gen7 command, whose body has addresses at these indices.
    fn push_with_addresses(&mut self, command: Command, body: &[u32], addresses: &[usize]) {
        let start = self.dwords.len() + 1;
        for index in addresses.iter().filter(|&&index| body[index] != 0) {
            self.overflowed |= self.addresses.push((start + index) as u16).is_err();
        }
        self.push(command, 0, body);
    }

    /// Appends a command whose first dword also holds `flags`.
    fn push(&mut self, command: Command, flags: u32, body: &[u32]) {
        let header = (command as u32) << 16 | flags | (body.len() as u32).saturating_sub(1);
        self.overflowed |= self.dwords.push(header).is_err() || self.dwords.extend_from_slice(body).is_err();
    }

    /// Every `PIPE_CONTROL` stalls the command streamer. Broadwell needs that in all compute work to avoid a fault in
    /// its clock gating, and later generations need it to invalidate the texture cache.
    fn pipe_control(&mut self, mut flags: u32, address: u64, immediate: u64) {
        let generation = self.generation();
        // In the compute pipeline, a write must follow a stall of its own (Wa_14014966230 on Gen12).
        if flags & pipe::ANY_WRITE != 0 && matches!(generation, Generation::Gen9 | Generation::Gen12) {
            self.pipe_control(0, 0, 0);
        }
        // Up to Gen8, a stall is ignored unless it has a flush, a write or another stall beside it.
        if generation <= Generation::Gen8 && flags & (pipe::FLUSH_ALL | pipe::ANY_WRITE) == 0 {
            flags |= pipe::STALL_AT_SCOREBOARD;
        }
        let mut header_flags = 0;
        if generation == Generation::Gen12 {
            // The execution units must be idle when their instructions go (Wa_1409226450).
            if flags & pipe::INVALIDATE_INSTRUCTIONS != 0 {
                self.pipe_control(pipe::STALL_AT_SCOREBOARD, 0, 0);
            }
            // Depth and colour pass through the tile cache, and a depth flush needs a depth stall (Wa_1409600907).
            if flags & pipe::FLUSH_DEPTH != 0 {
                flags |= pipe::STALL_AT_DEPTH | pipe::FLUSH_TILES;
            }
            // The data port has a queue of its own in front of the L3 cache.
            if flags & pipe::FLUSH_DATA != 0 || flags == 0 {
                header_flags = pipe::FLUSH_DATA_PORT;
            }
        }
        let ([low, high], [value_low, value_high]) = (halves(address), halves(immediate));
        if self.is_gen7() {
            self.push_with_addresses(Command::PipeControl, &[flags | pipe::STALL, low, value_low, value_high], &[1]);
        } else {
            self.push(Command::PipeControl, header_flags, &[flags | pipe::STALL, low, high, value_low, value_high]);
        }
    }

    /// An invalidation acts at once and a flush at the end of the pipe, so in one command they would race.
    fn flush_then_invalidate(&mut self, flushes: u32, invalidations: u32) {
        self.pipe_control(flushes, 0, 0);
        self.pipe_control(invalidations, 0, 0);
    }

    /// Waits for the kernels so far. What they wrote is then in the L3 cache, where the data port finds it.
    pub fn stall(&mut self) {
        self.pipe_control(0, 0, 0);
    }

    /// Writes the low half of the time to `address`, with no wait.
    pub fn lap(&mut self, address: u64) {
        let [low, high] = halves(address);
        if self.is_gen7() {
            self.push_with_addresses(Command::StoreRegisterMemory, &[TIMESTAMP_REGISTER, low], &[1]);
        } else {
            self.push(Command::StoreRegisterMemory, 0, &[TIMESTAMP_REGISTER, low, high]);
        }
    }

    /// Lets the next kernel see what the last one wrote, through the sampler and the constant cache too.
    pub fn barrier(&mut self) {
        self.flush_then_invalidate(pipe::FLUSH_DATA, pipe::INVALIDATE_TEXTURES | pipe::INVALIDATE_CONSTANTS);
    }

    /// Writes the time to `address` once all work so far is done.
    pub fn timestamp(&mut self, address: u64) {
        self.pipe_control(pipe::WRITE_TIMESTAMP, address, 0);
    }

    /// Makes all results visible, writes `tag` to `address` and the time to `lap`, and ends the batch.
    pub fn end(&mut self, address: u64, tag: u64, lap: u64) {
        self.pipe_control(pipe::FLUSH_DATA | pipe::WRITE_IMMEDIATE, address, tag);
        self.lap(lap);
        self.push(Command::BatchBufferEnd, 0, &[]);
    }

    pub fn pad(&mut self) {
        self.push(Command::NoOp, 0, &[]);
    }

    fn load_register(&mut self, register: u32, value: u32) {
        self.push(Command::LoadRegisterImmediate, 0, &[register, value]);
    }

    /// Lets other work in between work-groups, and not only between commands. That needs no system routine.
    pub fn allow_preemption(&mut self) {
        const BETWEEN_GROUPS: u32 = 0b11 << (1 + 16) | 1 << 1;
        self.stall();
        self.load_register(PREEMPTION_REGISTER, BETWEEN_GROUPS);
    }

    fn select(&mut self, pipeline: Pipeline) {
        const GATE_MEDIA_SAMPLER_CLOCK: u32 = 1 << 4;
        const CHANGED_FIELDS: u32 = (GATE_MEDIA_SAMPLER_CLOCK | 0b11) << 8;
        // On Gen8 and Gen9, the colour calculator's state must be invalid when compute work is selected.
        if matches!(self.generation(), Generation::Gen8 | Generation::Gen9) {
            self.push(Command::ColorCalcStatePointers, 0, &[0]);
        }
        // The pipelines share caches, which must be clean when one takes over.
        self.flush_then_invalidate(pipe::FLUSH_ALL, pipe::INVALIDATE_ALL);
        let fields = if self.generation() <= Generation::Gen8 { 0 } else { CHANGED_FIELDS | GATE_MEDIA_SAMPLER_CLOCK };
        self.push(Command::PipelineSelect, fields | pipeline as u32, &[]);
    }

    /// Selects the compute pipeline, unless it `is_selected`, and sets its bases. The front end must be set up after.
    pub fn set_bases(&mut self, bases: &Bases, is_selected: bool) {
        const FORCE_GPU_COHERENCY: u32 = 0b11 << (3 + 16) | 2 << 3;
        const BARRIERS_FOR_COMPUTE: u32 = 1 << (7 + 16);
        if self.generation() == Generation::Gen12 {
            // State that is not pipelined takes no effect while compute work is selected (Wa_1607854226).
            self.select(Pipeline::Render);
            // Snooping the processor's caches is slow, and only fine-grained sharing would need it.
            self.push(Command::StateComputeMode, 0, &[FORCE_GPU_COHERENCY]);
            self.base_address(bases);
            self.select(Pipeline::Compute);
            return;
        }
        if !is_selected {
            self.select(Pipeline::Compute);
            // Gemini Lake's barriers hang unless told which pipeline uses them.
            if self.platform.pipeline.barrier_mode_register {
                self.load_register(BARRIER_MODE_REGISTER, BARRIERS_FOR_COMPUTE);
            }
        }
        // Work in flight still uses the old bases, and the caches hold what was found through them.
        self.pipe_control(pipe::FLUSH_ALL, 0, 0);
        self.base_address(bases);
        self.pipe_control(pipe::INVALIDATE_ALL, 0, 0);
    }

    fn base_address(&mut self, bases: &Bases) {
        const MODIFY: u32 = 1;
        const UNBOUNDED: u32 = 0xffff_f000;
        let cached = self.platform.pipeline.cached;
        if self.is_gen7() {
            let [general, surfaces, dynamic, indirect, instructions] =
                [bases.general, bases.surfaces, bases.dynamic, 0, bases.instructions]
                    .map(|base| base as u32 | cached << 8 | MODIFY);
            // Upper bounds of 0 are not checked, but border colours are lost unless the dynamic state has one.
            let body = [
                general | cached << 4,
                surfaces,
                dynamic,
                indirect,
                instructions,
                MODIFY,
                UNBOUNDED | MODIFY,
                MODIFY,
                MODIFY,
            ];
            return self.push_with_addresses(Command::StateBaseAddress, &body, &[1, 2]);
        }
        let mut dwords = [0; 22];
        let (general, surfaces, dynamic, indirect, instructions) = (1, 4, 6, 8, 10);
        for (index, address) in [
            (general, bases.general),
            (surfaces, bases.surfaces),
            (dynamic, bases.dynamic),
            (indirect, bases.dynamic),
            (instructions, bases.instructions),
        ] {
            [dwords[index], dwords[index + 1]] = halves(address | u64::from(cached << 4 | MODIFY));
        }
        // The caching of accesses by address, and then the sizes of all but the surface heap.
        dwords[3] = cached << 16;
        dwords[12..16]
            .copy_from_slice(&[UNBOUNDED, bases.dynamic_size, bases.dynamic_size, UNBOUNDED].map(|size| size | MODIFY));
        self.push(Command::StateBaseAddress, 0, &dwords[1..self.platform.pipeline.base_address_dwords as usize]);
    }

    /// Shares out the L3 cache, part of which is the local memory before Gen11.
    pub fn partition_l3(&mut self, value: u32) {
        // The cache must be drained and clean, and the invalidation complete, before its ways move.
        self.flush_then_invalidate(pipe::FLUSH_DATA, pipe::INVALIDATE_ALL);
        self.pipe_control(pipe::FLUSH_DATA, 0, 0);
        if !self.is_gen7() {
            return self.load_register(L3_CONTROL_REGISTER, value);
        }
        self.load_register(gen7_l3::CREDITS, self.platform.pipeline.l3_credits);
        self.load_register(gen7_l3::PARTITION, value);
        self.load_register(gen7_l3::READ_ONLY_PARTITION, 0);
        // Linux starts a context without them, because they hang the machine if data has no part of the cache.
        if self.generation() == Generation::Gen75 {
            gen7_l3::ALLOW_ATOMICS.into_iter().for_each(|(register, value)| self.load_register(register, value));
        }
    }

    /// Sets up the front end, with `scratch_per_thread` bytes, or none, from `scratch_offset` past the general base.
    pub fn front_end(&mut self, gpu: &Gpu, scratch_offset: u32, scratch_per_thread: u32) {
        const COMPUTE_MODE: u32 = 1 << 2;
        const BYPASS_GATEWAY_PROTOCOL: u32 = 1 << 6;
        const RESET_GATEWAY_TIMER: u32 = 1 << 7;
        const ONE_PAYLOAD_ENTRY: u32 = 1 << 8;
        // The front end cannot change under running threads, nor over dirty caches (WaSendMIFLUSHBeforeVFE).
        self.pipe_control(pipe::FLUSH_ALL, 0, 0);
        let pipeline = &self.platform.pipeline;
        let scratch =
            if scratch_per_thread == 0 { 0 } else { scratch_offset | pipeline.scratch.rank(scratch_per_thread) };
        let gateway = match self.generation() {
            Generation::Gen7 | Generation::Gen75 | Generation::Gen8 => BYPASS_GATEWAY_PROTOCOL | RESET_GATEWAY_TIMER,
            Generation::Gen9 => RESET_GATEWAY_TIMER,
            _ => 0,
        };
        let threads = (gpu.execution_units.max(1) * pipeline.numbered_threads_per_unit - 1) << 16 | gateway;
        if self.is_gen7() {
            let body = [scratch, threads | COMPUTE_MODE, 0, pipeline.payload_rows, 0, 0, 0];
            self.push_with_addresses(Command::MediaVfeState, &body, &[0]);
        } else {
            let body = [scratch, 0, threads | ONE_PAYLOAD_ENTRY, 0, pipeline.payload_rows << 16, 0, 0, 0];
            self.push(Command::MediaVfeState, 0, &body);
        }
    }

    pub fn walk(&mut self, walk: &Walk) {
        const DESCRIPTOR_SIZE: u32 = 32;
        // A descriptor may be replaced only once the last walker has read its own.
        self.push(Command::MediaStateFlush, 0, &[0]);
        if self.is_gen7() {
            self.push(Command::MediaCurbeLoad, 0, &[0, walk.payload_size, walk.payload]);
        }
        self.push(Command::MediaInterfaceDescriptorLoad, 0, &[0, DESCRIPTOR_SIZE, walk.descriptor]);
        let threads = (walk.lanes / 16) << 30 | (walk.items.div_ceil(walk.lanes) - 1);
        let last_thread_lanes = u32::MAX >> (31 - (walk.items - 1) % walk.lanes);
        let ([x, y, z], [end_x, end_y, end_z]) = (walk.first, walk.end);
        let (size, payload, all) = (walk.payload_size, walk.payload, u32::MAX);
        let body: &[u32] = if self.is_gen7() {
            &[0, threads, x, end_x, y, end_y, z, end_z, last_thread_lanes, all]
        } else {
            &[0, size, payload, threads, x, 0, end_x, y, 0, end_y, z, end_z, last_thread_lanes, all]
        };
        self.push(Command::GpgpuWalker, 0, body);
        self.push(Command::MediaStateFlush, 0, &[0]);
        // Ivy Bridge needs a stall between walkers, and it writes images through the render cache.
        if self.generation() == Generation::Gen7 {
            self.pipe_control(pipe::FLUSH_ALL, 0, 0);
        }
    }
}
