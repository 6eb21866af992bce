//! A batch: the commands of several dispatches, and all the state that they point at, in one allocation.
//!
//! A batch sets all the state that it relies on, unless it is told what its context already has. Building one
//! allocates nothing, not even for Gen7's relocations.

use core::{mem::replace, ops::Range};

use super::commands::{Bases, Commands, SCRATCH_OFFSET, Walk};
use super::payload::MAX_SURFACES;
use super::sampler::SAMPLER_STATE_SIZE;
use super::surface::Surface;
use super::work::{Region, Tables, Work, scratch_per_thread};
use super::{Generation, Gpu, Part, Platform, Wait, surface};
use crate::launch::boxes;
use crate::{Error, Result};

/// The size of a batch's allocation. Its commands start at the first byte.
pub const BATCH_SIZE: usize = 256 << 10;

const COMMANDS: Range<usize> = 0..28 << 10;
/// What the GPU writes: the tag, laps and timestamps.
const RESULTS: Range<usize> = 28 << 10..32 << 10;
const LAPS: Range<usize> = RESULTS.start + 8..RESULTS.start + 1024;
const TIMESTAMPS: Range<usize> = LAPS.end..RESULTS.end;
/// A binding table's offset has 16 bits.
const SURFACES: Range<usize> = 32 << 10..96 << 10;
const DYNAMIC: Range<usize> = 96 << 10..240 << 10;
/// The numbers of the dwords that need relocation, 16 bits each. The GPU does not read these.
const RELOCATIONS: Range<usize> = DYNAMIC.end..BATCH_SIZE;

/// Room that stays free for a last timestamp, Gen7's return of the local memory, and the end of the batch.
const CLOSING_SIZE: usize = 208;
const CLOSING_RELOCATIONS: usize = 3;
/// Haswell's has 20 dwords.
const BORDER_COLOUR_SIZE: usize = 128;
/// That of every state.
const STATE_ALIGNMENT: usize = 64;
const FINISHED: u64 = 0x600d;
/// Kernels lie within 4 GiB of the instruction base, so programs that are near each other share one.
const INSTRUCTION_BASE_ALIGNMENT: u64 = 2 << 30;

/// The state that a hardware context keeps from batch to batch, and that is slow to set. The default is a new one's.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContextState {
    has_selected_compute: bool,
    has_settled_preemption: bool,
    l3_partition: Option<u32>,
}

impl ContextState {
    /// That of a new context, on a GPU that may be an early revision.
    pub fn new(platform: &Platform, revision: u32) -> Self {
        let is_too_early = platform.pipeline.asks_for_preemption_from.is_some_and(|first| revision < first);
        Self { has_settled_preemption: is_too_early, ..Self::default() }
    }
}

/// How much is used, and what the commands so far have told the GPU.
#[derive(Clone, Copy, Default)]
struct Progress {
    commands: usize,
    surfaces: usize,
    dynamic: usize,
    laps: usize,
    timestamps: usize,
    relocations: usize,
    context: ContextState,
    bases: Option<Bases>,
    /// The offset of the scratch space, and each thread's part of it.
    scratch: Option<(u32, u32)>,
    has_needed_local_memory: bool,
}

/// Why a step did not go in.
enum Refusal {
    Full,
    Error(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

fn write_words(out: &mut [u8], words: &[u32]) {
    out.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
}

/// Takes `size` zeroed bytes from a heap, and gives their offset in it.
fn take<'m>(heap: &'m mut [u8], used: &mut usize, size: usize) -> Result<(u32, &'m mut [u8]), Refusal> {
    let offset = used.next_multiple_of(STATE_ALIGNMENT);
    let bytes = heap.get_mut(offset..offset + size).ok_or(Refusal::Full)?;
    bytes.fill(0);
    *used = offset + size;
    Ok((offset as u32, bytes))
}

/// An address in a Gen7 batch, which must be put right once the objects have their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where its 32 bits are in the batch's memory.
    pub offset: usize,
    /// What they hold: an address that the batch was given, or one in the same object. The lowest bits may be flags.
    pub address: u32,
}

fn word_at(memory: &[u8], offset: usize) -> u32 {
    memory.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u32::from_le_bytes(word))
}

/// A batch that is being built in, or has been run from, the memory `M`.
pub struct Batch<M> {
    gpu: Gpu,
    memory: M,
    address: u64,
    progress: Progress,
}

impl<M: AsMut<[u8]>> Batch<M> {
    /// Starts a batch in [`BATCH_SIZE`] bytes that the GPU sees at `address`, a multiple of a page.
    ///
    /// On Gen7, all addresses must be below 2 GiB, or else below 4 GiB and only names for their objects, which
    /// [`relocations`](Self::relocations) then replace.
    pub fn new(gpu: Gpu, mut memory: M, address: u64) -> Result<Self> {
        let bytes = memory.as_mut().get_mut(..BATCH_SIZE).ok_or(Error::OutOfDeviceMemory)?;
        bytes[RESULTS][..8].fill(0);
        // The first state of each heap serves every dispatch: a null surface, and a border colour of zeros.
        write_words(&mut bytes[SURFACES], &surface::null(gpu.platform).state(gpu.platform));
        bytes[DYNAMIC][..BORDER_COLOUR_SIZE].fill(0);
        let progress = Progress { surfaces: STATE_ALIGNMENT, dynamic: BORDER_COLOUR_SIZE, ..Progress::default() };
        Ok(Self { gpu, memory, address, progress })
    }

    /// Has a batch that is still empty rely on the state that the one before it leaves in its context.
    pub fn following(mut self, state: ContextState) -> Self {
        self.progress.context = state;
        self
    }

    /// The state that it leaves in its context.
    pub fn context_state(&self) -> ContextState {
        self.progress.context
    }

    /// The memory that the batch is in.
    pub fn memory(&self) -> &M {
        &self.memory
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.progress.commands == 0
    }

    /// The bytes of its memory that the GPU writes.
    pub fn results_range(&self) -> Range<usize> {
        RESULTS.start..TIMESTAMPS.start + 8 * self.progress.timestamps
    }

    /// The bytes of its memory that it uses, for a host that must flush them from its caches.
    pub fn used(&self) -> [Range<usize>; 4] {
        let Progress { commands, surfaces, dynamic, .. } = self.progress;
        [
            0..commands,
            self.results_range(),
            SURFACES.start..SURFACES.start + surfaces,
            DYNAMIC.start..DYNAMIC.start + dynamic,
        ]
    }

    /// Every address in a closed Gen7 batch. A caller whose objects stay where they are need not look.
    pub fn relocations(&mut self) -> impl Iterator<Item = Relocation> {
        let memory = &*self.memory.as_mut();
        memory[RELOCATIONS].as_chunks().0.iter().take(self.progress.relocations).map(|&number| {
            let offset = 4 * usize::from(u16::from_le_bytes(number));
            Relocation { offset, address: word_at(memory, offset) }
        })
    }

    /// Notes that the dword at `offset` is an address, unless it is null or objects do not move.
    fn relocate(&mut self, offset: usize) -> Result<(), Refusal> {
        let memory = self.memory.as_mut();
        if !self.gpu.platform.has_moving_objects() || word_at(memory, offset) == 0 {
            return Ok(());
        }
        if !offset.is_multiple_of(4) {
            return Err(Error::Malformed("a pointer in the kernel's payload is not aligned").into());
        }
        let entry = memory[RELOCATIONS].as_chunks_mut().0.get_mut(self.progress.relocations).ok_or(Refusal::Full)?;
        *entry = ((offset / 4) as u16).to_le_bytes();
        self.progress.relocations += 1;
        Ok(())
    }

    /// Adds a step whole, or not at all.
    fn step(&mut self, build: impl FnOnce(&mut Self, &mut Commands) -> Result<(), Refusal>) -> Result<bool> {
        let before = self.progress;
        let mut commands = Commands::new(self.gpu.platform);
        let outcome = build(self, &mut commands).and_then(|()| self.append(&commands, COMMANDS.end - CLOSING_SIZE));
        let can_close = 2 * (self.progress.relocations + CLOSING_RELOCATIONS) <= RELOCATIONS.len();
        let outcome = outcome.and(if can_close { Ok(()) } else { Err(Refusal::Full) });
        if outcome.is_err() {
            self.progress = before;
        }
        match outcome {
            Ok(()) => Ok(true),
            Err(Refusal::Full) if before.commands > 0 => Ok(false),
            Err(Refusal::Full) => Err(Error::Unsupported("the dispatch has more state than a batch holds")),
            Err(Refusal::Error(error)) => Err(error),
        }
    }

    fn append(&mut self, commands: &Commands, limit: usize) -> Result<(), Refusal> {
        let dwords = commands.dwords()?;
        let (start, end) = (self.progress.commands, self.progress.commands + 4 * dwords.len());
        write_words(self.memory.as_mut()[..limit].get_mut(start..end).ok_or(Refusal::Full)?, dwords);
        self.progress.commands = end;
        commands.addresses().try_for_each(|index| self.relocate(start + 4 * index))
    }

    /// Adds a launch, which sees the results of those before it. Returns false if the batch is too full for it.
    pub fn dispatch(&mut self, work: &Work<'_>) -> Result<bool> {
        self.dispatch_part(work, &Part::WHOLE)
    }

    /// The same for some of its groups. A [lap](Self::laps) starts with the first part, and with each that waits.
    pub fn dispatch_part(&mut self, work: &Work<'_>, part: &Part) -> Result<bool> {
        let platform = self.gpu.platform;
        work.check(platform, part)?;
        self.step(|batch, commands| {
            batch.await_earlier_work(part.wait, commands)?;
            let instruction_base = batch.prepare_pipeline(work, commands)?;
            let tables = batch.write_tables(work, part)?;
            let kernel_offset = (work.dispatch.entry - instruction_base) as u32;
            for region in boxes(work.dispatch.launch, [u32::MAX; 3]).filter_map(|spans| part.cut(spans)).map(Region) {
                let (heap, used) = (&mut batch.memory.as_mut()[DYNAMIC], &mut batch.progress.dynamic);
                let (descriptor, bytes) = take(heap, used, STATE_ALIGNMENT)?;
                write_words(bytes, &work.descriptor(platform, &region, kernel_offset, &tables));
                let (items, lanes) = (region.items(), work.dispatch.kernel.lanes);
                let payload_size = work.payload_size(platform, items);
                let (payload, bytes) = take(heap, used, payload_size as usize)?;
                work.write_payload(platform, &region, bytes)?;
                if platform.has_moving_objects() {
                    batch.relocate(DYNAMIC.start + descriptor as usize)?;
                    work.address_offsets(platform, &region)
                        .try_for_each(|offset| batch.relocate(DYNAMIC.start + payload as usize + offset))?;
                }
                commands.walk(&Walk {
                    descriptor,
                    payload,
                    payload_size,
                    lanes,
                    items,
                    first: region.0.map(|span| span.first as u32),
                    end: region.0.map(|span| span.first as u32 + span.count),
                });
            }
            Ok(())
        })
    }

    fn lap_address(&self) -> u64 {
        self.address + (LAPS.start + 4 * self.progress.laps) as u64
    }

    fn await_earlier_work(&mut self, wait: Wait, commands: &mut Commands) -> Result<(), Refusal> {
        match wait {
            _ if self.progress.laps == 0 => {}
            Wait::Nothing => return Ok(()),
            Wait::End => commands.stall(),
            Wait::Flush => commands.barrier(),
        }
        commands.lap(self.lap_address());
        self.progress.laps += 1;
        // The end of the last lap needs a place too.
        if 4 * (self.progress.laps + 1) > LAPS.len() { Err(Refusal::Full) } else { Ok(()) }
    }

    /// Emits the state that differs from the last dispatch's, and returns the instruction base.
    fn prepare_pipeline(&mut self, work: &Work<'_>, commands: &mut Commands) -> Result<u64> {
        let progress = &mut self.progress;
        let has_settled_preemption = replace(&mut progress.context.has_settled_preemption, true);
        if !has_settled_preemption && self.gpu.platform.pipeline.asks_for_preemption_from.is_some() {
            commands.allow_preemption();
        }
        let scratch = scratch_per_thread(self.gpu.platform, work.dispatch.kernel)?;
        let (scratch_start, entry) = (work.resources.scratch(), work.dispatch.entry);
        let (general, instructions) = match scratch {
            // A base cannot follow more than one moving object, so kernels and scratch space are relocated themselves.
            _ if self.gpu.platform.has_moving_objects() => (0, 0),
            0 => (progress.bases.map_or(0, |bases| bases.general), entry - entry % INSTRUCTION_BASE_ALIGNMENT),
            _ => (scratch_start.saturating_sub(SCRATCH_OFFSET.into()), entry - entry % INSTRUCTION_BASE_ALIGNMENT),
        };
        let bases = Bases {
            general,
            surfaces: self.address + SURFACES.start as u64,
            dynamic: self.address + DYNAMIC.start as u64,
            dynamic_size: DYNAMIC.len() as u32,
            instructions,
        };
        if progress.bases != Some(bases) {
            commands.set_bases(&bases, replace(&mut progress.context.has_selected_compute, true));
            (progress.bases, progress.scratch) = (Some(bases), None);
        }
        if let Some([without_local, with_local]) = self.gpu.platform.pipeline.l3_partitions {
            // Moving the ways costs a flush, so local memory stays once a batch has needed it.
            progress.has_needed_local_memory |= work.dispatch.local_memory_size > 0;
            let partition = if progress.has_needed_local_memory { with_local } else { without_local };
            if progress.context.l3_partition.replace(partition) != Some(partition) {
                commands.partition_l3(partition);
                progress.scratch = None;
            }
        }
        let offset = scratch_start.wrapping_sub(general) as u32;
        if progress.scratch.is_none_or(|current| scratch != 0 && (offset, scratch) != current) {
            commands.front_end(&self.gpu, offset, scratch);
            progress.scratch = Some((offset, scratch));
        }
        Ok(bases.instructions)
    }

    fn write_tables(&mut self, work: &Work<'_>, part: &Part) -> Result<Tables, Refusal> {
        let surfaces = work.payload.surfaces.iter().map(|surface| surface.index + 1).max().unwrap_or(1);
        // Entries that nothing fills lead to the null surface.
        let mut entries = heapless::Vec::<u32, { MAX_SURFACES as usize }>::new();
        entries.resize(surfaces as usize, 0).map_err(|_| Error::Malformed("a binding table index is out of range"))?;
        for surface in &work.payload.surfaces {
            let state = work.surface(&self.gpu, part, surface.source)?.state(self.gpu.platform);
            let heap = &mut self.memory.as_mut()[SURFACES];
            let (offset, bytes) = take(heap, &mut self.progress.surfaces, size_of_val(&state))?;
            write_words(bytes, &state);
            self.relocate(SURFACES.start + offset as usize + 4 * Surface::GEN7_ADDRESS)?;
            entries[surface.index as usize] = offset;
        }
        let (memory, progress) = (self.memory.as_mut(), &mut self.progress);
        let (binding_table, bytes) = take(&mut memory[SURFACES], &mut progress.surfaces, 4 * entries.len())?;
        write_words(bytes, &entries);

        let samplers = work.payload.samplers.iter().map(|sampler| sampler.index + 1).max().unwrap_or(0);
        let size = samplers.next_multiple_of(4) as usize * SAMPLER_STATE_SIZE;
        let (sampler_table, bytes) = take(&mut memory[DYNAMIC], &mut progress.dynamic, size)?;
        for sampler in &work.payload.samplers {
            let state = work.sampler(sampler.source)?.state(0);
            write_words(&mut bytes[sampler.index as usize * SAMPLER_STATE_SIZE..], &state);
        }
        Ok(Tables { binding_table, surfaces, sampler_table, samplers })
    }

    fn add_timestamp(&mut self, commands: &mut Commands) {
        commands.timestamp(self.address + (TIMESTAMPS.start + 8 * self.progress.timestamps) as u64);
        self.progress.timestamps += 1;
    }

    /// Has the GPU note the time once all work so far is done. Returns false if the batch is too full for that.
    pub fn timestamp(&mut self) -> Result<bool> {
        self.step(|batch, commands| {
            batch.add_timestamp(commands);
            // The closing timestamp needs a place too.
            if 8 * (batch.progress.timestamps + 1) > TIMESTAMPS.len() { Err(Refusal::Full) } else { Ok(()) }
        })
    }

    /// Ends the batch, after one more timestamp if it is `timed`, and returns its commands.
    pub fn close(&mut self, timed: bool) -> Result<&[u8]> {
        let mut commands = Commands::new(self.gpu.platform);
        if timed {
            self.add_timestamp(&mut commands);
        }
        // Older kernels hand Gen7's partition on to new contexts, whose 3D work needs the room for its URB.
        if let Some([without_local, _]) = self.gpu.platform.pipeline.l3_partitions
            && self.gpu.platform.generation < Generation::Gen8
            && self.progress.has_needed_local_memory
        {
            commands.partition_l3(without_local);
            self.progress.context.l3_partition = Some(without_local);
        }
        commands.end(self.address + RESULTS.start as u64, FINISHED, self.lap_address());
        if !(self.progress.commands + 4 * commands.dwords()?.len()).is_multiple_of(8) {
            commands.pad();
        }
        self.append(&commands, COMMANDS.end).map_err(|_| Error::Device("the batch was closed twice"))?;
        Ok(&self.memory.as_mut()[..self.progress.commands])
    }

    /// Whether the GPU, which is done with the batch, ran it to its end. After a reset it has not.
    pub fn has_finished(&mut self) -> bool {
        self.memory.as_mut()[RESULTS].starts_with(&FINISHED.to_le_bytes())
    }

    /// The timestamps of a finished batch, in ticks.
    pub fn timestamps(&mut self) -> impl Iterator<Item = u64> {
        let words = self.memory.as_mut()[TIMESTAMPS].as_chunks().0;
        words.iter().take(self.progress.timestamps).map(|&word| u64::from_le_bytes(word))
    }

    /// How long each lap of a finished batch took, in ticks.
    pub fn laps(&mut self) -> impl Iterator<Item = u32> {
        let times = self.memory.as_mut()[LAPS].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        times.clone().zip(times.skip(1)).take(self.progress.laps).map(|(start, end)| end.wrapping_sub(start))
    }
}

#[cfg(test)]
mod tests {
    use alloc::{vec, vec::Vec};

    use super::*;
    use crate::Dispatch;
    use crate::abi::{ImageDescriptor, Launch};
    use crate::intel::payload::{Memory, Payload};
    use crate::intel::{PLATFORMS, Resources, decode_commands};
    use crate::types::{KernelCode, KernelSignature};

    struct OnlyScratch;

    impl Resources for OnlyScratch {
        fn buffer(&self, _: u32, _: u64) -> Range<u64> {
            0..0
        }

        fn image(&self, _: u32) -> Option<ImageDescriptor> {
            None
        }

        fn memory(&self, _: Memory) -> Range<u64> {
            0..0
        }

        fn scratch(&self) -> u64 {
            0x80_0000
        }
    }

    fn batch(platform: &'static Platform) -> Batch<Vec<u8>> {
        Batch::new(Gpu { platform, slices: 1, execution_units: 24 }, vec![0xff; BATCH_SIZE], 0x10_0000).unwrap()
    }

    /// Adds a launch in groups of 4 by 4 by 4.
    fn add(batch: &mut Batch<Vec<u8>>, global_size: [u64; 3], local_memory_size: u64, scratch: u64) -> Result<bool> {
        let kernel = KernelCode { lanes: 16, arena_fixed: scratch, ..KernelCode::default() };
        let launch = Launch { global_size, enqueued_local_size: [4; 3], ..Launch::default() };
        let dispatch = Dispatch { kernel: &kernel, entry: 0x4000, arguments: &[], launch: &launch, local_memory_size };
        let (signature, payload) = (KernelSignature::default(), Payload::default());
        batch.dispatch(&Work { dispatch: &dispatch, signature: &signature, payload: &payload, resources: &OnlyScratch })
    }

    fn commands_named(bytes: &[u8], wanted: &str) -> Vec<Vec<u32>> {
        decode_commands(bytes).filter(|command| command.0 == wanted).map(|command| command.1.collect()).collect()
    }

    #[test]
    fn state_changes_only_when_it_must_and_has_the_values_of_intels_runtime() {
        let mut batch = batch(Platform::named("skl").unwrap());
        for (local_memory, scratch) in [(0, 0), (0, 0), (64, 0), (0, 0), (0, 40_000), (0, 0)] {
            assert_eq!(add(&mut batch, [8; 3], local_memory, scratch), Ok(true));
        }
        let bytes = batch.close(false).unwrap();
        assert_eq!(commands_named(bytes, "PIPELINE_SELECT"), [[0x6904_1312]]);
        let registers = [(0x2580, 0x6_0002), (0x7034, 0x8000_0340), (0x7034, 0x6000_0321)];
        let loads = registers.map(|(register, value)| [0x1100_0001, register, value]);
        assert_eq!(commands_named(bytes, "MI_LOAD_REGISTER_IMM"), loads);
        let scratch_fields = Vec::from_iter(commands_named(bytes, "MEDIA_VFE_STATE").iter().map(|dwords| dwords[1]));
        assert_eq!(scratch_fields, [0, 0, 0x1006]);
        assert!(commands_named(bytes, "GPGPU_WALKER").iter().map(|dwords| dwords[0]).eq([0x7105_000d; 6]));
    }

    #[test]
    fn a_batch_sets_only_what_its_context_lacks() {
        let skylake = Platform::named("skl").unwrap();
        let run = |state| {
            let mut batch = batch(skylake).following(state);
            add(&mut batch, [8; 3], 0, 0).unwrap();
            let names = ["PIPELINE_SELECT", "MI_LOAD_REGISTER_IMM"];
            let (left, bytes) = (batch.context_state(), batch.close(false).unwrap());
            (left, names.map(|name| commands_named(bytes, name).len()))
        };
        let (left, first) = run(ContextState::new(skylake, 6));
        assert_eq!([first, run(left).1, run(ContextState::new(skylake, 3)).1], [[1, 2], [0, 0], [1, 1]]);
    }

    #[test]
    fn the_front_end_is_told_of_as_many_threads_as_by_intels_runtime() {
        for (name, execution_units, last_thread) in [("skl", 24, 0xa7), ("icl", 64, 0x1ff), ("tgl", 96, 0x2ff)] {
            let mut batch = batch(Platform::named(name).unwrap());
            batch.gpu.execution_units = execution_units;
            add(&mut batch, [8; 3], 0, 0).unwrap();
            assert_eq!(commands_named(batch.close(false).unwrap(), "MEDIA_VFE_STATE")[0][3] >> 16, last_thread);
        }
    }

    #[test]
    fn gen7_lists_every_address_and_encodes_scratch_space_in_its_own_ways() {
        for (name, scratch_field) in [("ivb", 0x80_0004), ("hsw", 0x80_0002)] {
            let mut batch = batch(Platform::named(name).unwrap());
            add(&mut batch, [8; 3], 0, 5000).unwrap();
            assert_eq!(commands_named(batch.close(false).unwrap(), "MEDIA_VFE_STATE")[0][1], scratch_field);
            let pages = Vec::from_iter(batch.relocations().map(|relocation| relocation.address >> 12));
            // The kernel, a lap, the surfaces, the dynamic state, the scratch space, the tag and a lap.
            assert_eq!(pages, [4, 0x107, 0x108, 0x118, 0x800, 0x107, 0x107]);
        }
    }

    #[test]
    fn a_full_batch_refuses_a_step_whole_and_still_closes() {
        for platform in PLATFORMS {
            let mut batch = batch(platform);
            let launches = (0..).take_while(|_| add(&mut batch, [5, 6, 7], 64, 1024).unwrap()).count();
            let timestamps = (0..).take_while(|_| batch.timestamp().unwrap()).count();
            let bytes = batch.close(true).unwrap();
            assert!(launches > 16 && bytes.len().is_multiple_of(8));
            assert_eq!(commands_named(bytes, "GPGPU_WALKER").len(), 8 * launches);
            assert_eq!(commands_named(bytes, "MI_BATCH_BUFFER_END").len(), 1);
            assert_eq!(batch.timestamps().count(), timestamps + 1);
            assert!(!batch.has_finished());
        }
    }

    #[test]
    fn a_launch_beyond_the_hardware_adds_nothing() {
        let mut batch = batch(Platform::named("tgl").unwrap());
        assert!(add(&mut batch, [8; 3], 65537, 0).is_err());
        assert!(add(&mut batch, [8; 3], 0, (2 << 20) + 1).is_err());
        assert!(add(&mut batch, [4 << 32, 4, 4], 0, 0).is_err());
        assert!(batch.is_empty());
    }
}
