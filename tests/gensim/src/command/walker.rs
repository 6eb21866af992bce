//! `GPGPU_WALKER`: what it launches, and whether the state allows that.

use std::io::Write;
use std::ops::Range;
use std::time::Instant;

use super::pipeline::{FrontEnd, State};
use super::{Streamer, gen7};
use crate::bits::{Bits, low_lanes, qword};
use crate::eu::Program;
use crate::isa::file::REGISTER;
use crate::memory::{ADDRESS_MASK, Memory};
use crate::message::{Ports, Tables, Traffic};
use crate::report::{Locate, Outcome, fail, require};
use crate::{Check, Config, Model, Stats};

const L3_CONTROL: u32 = 0x7034;
const DISPATCH_DIMENSIONS: [u32; 3] = [0x2500, 0x2504, 0x2508];
const PREEMPTION_CONTROL: u32 = 0x2580;

/// An `INTERFACE_DESCRIPTOR_DATA`.
pub(super) struct Descriptor {
    pub kernel: u64,
    pub samplers: u32,
    pub binding_table: u32,
    /// These three count registers.
    pub constant_offset: usize,
    pub per_thread: usize,
    pub cross_thread: usize,
    pub threads: usize,
    pub local_size: usize,
    pub has_barrier: bool,
    pub rounding_mode: u32,
}

impl Descriptor {
    fn new(dwords: &[u32; 8], model: &Model) -> Outcome<Self> {
        let generation = model.generation;
        let dwords = &if generation == 7 { gen7::widened_descriptor(dwords, model) } else { *dwords };
        require!(!dwords[2].bit(16), Unknown, "the alternate floating-point mode is not simulated");
        require!(!dwords[2].bit(18), Unknown, "single program flow is not simulated");
        let local_size = match (dwords[6].bits(20, 16) as usize, generation) {
            (0, _) => 0,
            (pages @ (1 | 2 | 4 | 8 | 16), ..9) => 4096 * pages,
            (exponent @ 1..=7, 9..) => 512 << exponent,
            (other, _) => fail!(State, "{other} does not encode a size of local memory on Gen{generation}"),
        };
        Ok(Descriptor {
            kernel: qword(dwords, 0) & ADDRESS_MASK & !0x3f,
            samplers: dwords[3] & !0x1f,
            binding_table: dwords[4] & 0xffe0,
            constant_offset: dwords[5].bits(15, 0) as usize,
            per_thread: dwords[5].bits(31, 16) as usize,
            cross_thread: dwords[7].bits(7, 0) as usize,
            threads: dwords[6].bits(9, 0) as usize,
            local_size,
            has_barrier: dwords[6].bit(21),
            rounding_mode: dwords[6].bits(23, 22),
        })
    }
}

/// What all the groups of one walker have in common.
pub(super) struct Launch {
    pub model: Model,
    pub descriptor: Descriptor,
    pub front_end: FrontEnd,
    pub simd: u32,
    /// The enabled channels of each thread of a group.
    pub channels: Vec<u32>,
    pub groups: [Range<u32>; 3],
    /// The cross-thread registers, then each thread's own.
    pub payload: Vec<u8>,
    /// Whether that came from `MEDIA_CURBE_LOAD`. Then a thread has the cross-thread registers first, and otherwise last.
    pub has_constants: bool,
    pub deadline: Option<Instant>,
}

pub fn run(streamer: &mut Streamer, dwords: &[u32]) -> Outcome {
    if dwords[0].bit(8) && !streamer.state.predicate {
        return Ok(());
    }
    let launch = Launch::new(streamer, dwords)?;
    let (config, state) = (streamer.config, &streamer.state.pipeline);
    let kernel = state.instruction.locate("instruction", launch.descriptor.kernel, 8)?;
    if config.trace {
        eprintln!("gensim:     kernel at {kernel:#x}: {}", launch.describe());
    }
    let mut program =
        Program::new(config, streamer.memory, kernel - launch.descriptor.kernel, launch.descriptor.kernel as u32);
    let mut ports = Ports {
        config,
        memory: streamer.memory,
        tables: launch.tables(state)?,
        local: Vec::new(),
        barrier: None,
        stats: Stats { kernel, simd: launch.simd, ..Stats::default() },
        traffic: Traffic::new(config.enforces(Check::Flush).then_some(&mut streamer.unflushed), config.count_traffic),
    };
    launch
        .run_groups(&mut program, &mut ports, &mut streamer.state.started)
        .within(|| format!("the kernel at {kernel:#x} ({})", launch.describe()))?;
    let stats = ports.stats;
    (streamer.walker_running, streamer.walker_holds_state) = (true, true);
    streamer.state.busy_time += config.instruction_time.unwrap_or_default().mul_f64(stats.instructions as f64);
    publish(config, &stats);
    if let Some(dispatches) = &mut streamer.dispatches {
        dispatches.push(stats);
    }
    Ok(())
}

fn publish(config: &Config, stats: &Stats) {
    let Some(path) = &config.stats_file else { return };
    // One write for each line, so that processes can share the file.
    let line = stats.to_json(config.model.name) + "\n";
    let file = std::fs::File::options().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        eprintln!("gensim: cannot write {}: {error}", path.display());
    }
}

/// The last thread of each row gets the right mask, and the threads of the last row get the bottom mask.
fn thread_channels(dwords: &[u32], simd: u32) -> Vec<u32> {
    let [width, height, depth] = [0, 8, 16].map(|low| dwords[4].bits(low + 5, low) + 1);
    let mask_if = |last: bool, mask: u32| if last { mask } else { u32::MAX };
    let channels = |thread: u32| {
        let (right, bottom) = (thread % width == width - 1, thread / width % height == height - 1);
        low_lanes(simd) & mask_if(right, dwords[13]) & mask_if(bottom, dwords[14])
    };
    (0..width * height * depth).map(channels).collect()
}

fn read_payload(
    state: &State,
    memory: &Memory,
    dwords: &[u32],
    descriptor: &Descriptor,
    threads: usize,
) -> Outcome<Vec<u8>> {
    let registers = descriptor.cross_thread + descriptor.per_thread;
    require!(registers < 128, State, "a payload of {registers} registers does not fit after r0");
    let needed = REGISTER * (descriptor.cross_thread + threads * descriptor.per_thread);
    let indirect = dwords[2].bits(16, 0) as usize;
    if indirect == 0 {
        let loaded = state.constants.get(REGISTER * descriptor.constant_offset..).unwrap_or_default();
        let Some(payload) = loaded.get(..needed) else {
            fail!(State, "the threads need {needed} bytes of constants, but MEDIA_CURBE_LOAD gave {}", loaded.len());
        };
        return Ok(payload.to_vec());
    }
    require!(needed <= indirect, State, "the threads need {needed} bytes of indirect data, but there are {indirect}");
    require!(dwords[3].is_multiple_of(64), State, "the indirect data is not aligned to 64 bytes");
    let mut payload = vec![0; needed];
    memory.read(state.indirect.locate("indirect object", dwords[3].into(), needed as u64)?, &mut payload)?;
    Ok(payload)
}

impl Launch {
    fn new(streamer: &Streamer, dwords: &[u32]) -> Outcome<Self> {
        let (model, state) = (streamer.config.model, &streamer.state.pipeline);
        streamer.require_gpgpu()?;
        let Some(front_end) = state.front_end else { fail!(State, "no MEDIA_VFE_STATE has been sent") };
        let index = dwords[1].bits(5, 0) as usize;
        let Some(descriptor) = state.descriptors.get(index) else {
            fail!(State, "no MEDIA_INTERFACE_DESCRIPTOR_LOAD has loaded descriptor {index}");
        };
        let mut descriptor = Descriptor::new(descriptor, &model)?;
        let has_local_memory =
            streamer.register(if model.generation == 7 { gen7::L3_CONTROL } else { L3_CONTROL }).bit(0);
        if model.generation == 7 && !has_local_memory && !streamer.config.enforces(Check::Errata) {
            // Beignet asks for 4 KiB for every kernel, which is harmless until one uses it.
            descriptor.local_size = 0;
        }
        let simd = 8 << dwords[4].bits(31, 30);
        require!(simd <= 32, State, "SIMD size 3 does not exist");
        let channels = thread_channels(dwords, simd);
        let threads = channels.len();
        require!(
            threads == descriptor.threads || model.generation == 7 && !descriptor.has_barrier,
            State,
            "the walker starts {threads} threads a group, but the interface descriptor says {}",
            descriptor.threads
        );
        if descriptor.has_barrier || descriptor.local_size != 0 {
            let room = (model.eus_per_subslice * model.threads_per_eu).min(front_end.max_threads);
            require!(threads <= room as usize, Barrier, "a group of {threads} threads cannot run at once: {room} fit");
        }
        require!(
            descriptor.local_size == 0 || model.generation >= 11 || has_local_memory,
            State,
            "the kernel uses local memory, but L3CNTLREG gives it no part of the cache"
        );
        // Linux starts a Gen9 context with preemption between commands only, which is bit 2.
        let preemption = streamer.register(PREEMPTION_CONTROL);
        require!(
            model.generation != 9
                || !streamer.config.enforces(Check::Errata)
                || preemption.bit(18) && !preemption.bit(2),
            Errata,
            "the walker cannot be preempted, since CS_CHICKEN1 still allows that only between commands"
        );
        let ends = if dwords[0].bit(10) {
            DISPATCH_DIMENSIONS.map(|offset| streamer.register(offset))
        } else {
            [dwords[7], dwords[10], dwords[12]]
        };
        let groups = [dwords[5]..ends[0], dwords[8]..ends[1], dwords[11]..ends[2]];
        let payload = read_payload(state, streamer.memory, dwords, &descriptor, threads)?;
        let (has_constants, deadline) = (dwords[2].bits(16, 0) == 0, streamer.deadline);
        Ok(Launch { model, descriptor, front_end, simd, channels, groups, payload, has_constants, deadline })
    }

    fn describe(&self) -> String {
        let (simd, threads, groups, local) = (self.simd, self.channels.len(), &self.groups, self.descriptor.local_size);
        format!("SIMD{simd}, groups {groups:?} of {threads} threads, {local} bytes of local memory")
    }

    fn tables(&self, state: &State) -> Outcome<Tables> {
        Ok(Tables {
            general_base: state.general.base.unwrap_or(0),
            general_size: state.general.size,
            surface_base: state.surface.base.unwrap_or(0),
            bindless_base: state.bindless.base.unwrap_or(0),
            dynamic_base: state.dynamic.require_base("dynamic state")?,
            binding_table: self.descriptor.binding_table,
            samplers: self.descriptor.samplers,
        })
    }
}
