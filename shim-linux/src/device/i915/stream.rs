//! A command queue's stream: turns launches into the core's terms, and finds them their memory.

use std::{
    hash::{DefaultHasher, Hasher},
    sync::Arc,
    time::Duration,
};

use cruller_core::{
    abi::BLOCK_ALIGNMENT,
    format::intel_printf::{self, Strings},
    intel::{
        Part, Wait, Work,
        payload::{Memory, Payload, Value},
        scratch_per_thread,
    },
    program::ArgumentKind,
};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::{
    card::Card,
    engine::{Engine, Launch, emission_error},
    memory::GpuMemory,
    object::Object,
    pace::Load,
    program::Placement,
    resources::{Gathered, LaunchMemory},
    transfer::{GpuSide, in_rows, within_reach},
    transfer_kernels::TransferKernels,
};
use crate::{
    device::{self, Dispatch, Extent, Place, Priority, Side, Stream, TransferKind},
    error::{Error, OrFail, Result},
    printf,
};

pub struct GenStream {
    pub(super) card: Arc<Card>,
    pub(super) transfer_kernels: Arc<TransferKernels>,
    engine: Engine,
    /// Per-thread memory, which only grows. A stream's kernels run one at a time, so they share it.
    scratch: Option<Arc<Object>>,
    private: Option<Arc<Object>>,
    /// The version of the shared memory in [`Engine::listed`].
    listed_version: Option<usize>,
}

/// The most bytes for the private memory of groups that run side by side, where scratch space is too small for it.
const GROUP_MEMORY_BUDGET: u64 = 256 << 20;

/// An object of at least `size` bytes, from `kept` if that is large enough.
fn working_memory(card: &Arc<Card>, kept: &mut Option<Arc<Object>>, size: u64) -> Result<Option<Arc<Object>>> {
    if size as usize > kept.as_ref().map_or(0, |object| object.size()) {
        *kept = None;
        let object = Object::for_application(card, size as usize);
        *kept = Some(object.map_err(|error| Error { code: CL_OUT_OF_RESOURCES, ..error })?);
    }
    Ok(kept.clone().filter(|_| size > 0))
}

fn hash_of_values(dispatch: &Dispatch<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for value in dispatch.kernel.signature.arguments.iter().filter(|argument| argument.kind == ArgumentKind::Value) {
        hasher.write(&dispatch.arguments[value.offset as usize..][..value.size as usize]);
    }
    hasher.finish()
}

/// The work-groups of a launch.
struct Groups {
    counts: [u64; 3],
    total: u64,
    items_each: u32,
    /// How many the GPU can run at once.
    resident: u64,
    /// Bytes of private memory for each, if that is not in the scratch space.
    memory_each: u64,
}

impl Groups {
    fn of(Dispatch { launch, kernel, .. }: &Dispatch<'_>, payload: &Payload, card: &Card) -> Self {
        let items_each: u32 = launch.enqueued_local_size.iter().product();
        Self {
            counts: launch.group_count,
            total: launch.group_count.iter().product(),
            items_each,
            resident: card.gpu.threads().div_ceil(items_each.div_ceil(kernel.code.lanes)).into(),
            memory_each: payload.group_memory_size(&kernel.code, items_each),
        }
    }

    /// How many have private memory of their own at one time; none if they use scratch space.
    fn with_memory(&self) -> Option<u64> {
        GROUP_MEMORY_BUDGET.checked_div(self.memory_each).map(|count| count.clamp(1, self.resident.min(self.total)))
    }
}

impl GenStream {
    pub fn new(card: Arc<Card>, transfer_kernels: Arc<TransferKernels>) -> Self {
        Self {
            engine: Engine::new(card.clone()),
            card,
            transfer_kernels,
            scratch: None,
            private: None,
            listed_version: None,
        }
    }

    /// Adds the groups of a launch to batches, in parts that each take a short time.
    fn run_in_parts(&mut self, launch: &Launch<'_>, groups: &Groups, arguments: u64) -> Result<()> {
        let items_each = u64::from(groups.items_each);
        let load = |count: u64| Load {
            items: count.saturating_mul(items_each),
            resident_items: groups.resident * items_each,
            arguments,
        };
        let mut done = 0;
        while done < groups.total {
            let estimate = launch.pace.estimate(load(groups.total - done));
            let count = if let Some(side_by_side) = groups.with_memory() {
                let count = side_by_side.min(groups.total - done);
                for slot in 0..count {
                    let wait = if slot == 0 { Wait::End } else { Wait::Nothing };
                    let group = Part::starting_at(groups.counts, done + slot, 1);
                    let part = Part { wait, private_offset: slot * groups.memory_each, ..group };
                    self.engine.dispatch(launch, &part, load(1))?;
                }
                count
            } else {
                let part = Part::starting_at(groups.counts, done, estimate.most_items / items_each);
                self.engine.dispatch(launch, &part, load(part.group_count()))?;
                part.group_count()
            };
            self.engine.expect(estimate.time_for(load(count).items));
            done += count;
        }
        Ok(())
    }

    fn forget_shared_memory(&mut self) {
        self.engine.listed.clear();
        self.listed_version = None;
    }

    fn empty_foreign_printf_buffer(&self) -> Result<Arc<Object>> {
        let buffer = Object::new(&self.card, intel_printf::BUFFER_SIZE)?;
        // SAFETY: the object is new, aligned and larger than a word.
        unsafe { buffer.start().cast::<u32>().write(intel_printf::EMPTY) };
        buffer.flush(0..size_of::<u32>());
        Ok(buffer)
    }

    /// Waits for a kernel from Intel's compiler, and prints its records.
    fn print_foreign(&mut self, placement: &Placement, kind: Memory, buffer: &Object) -> Result<()> {
        self.engine.drain()?;
        buffer.flush(0..intel_printf::BUFFER_SIZE);
        // SAFETY: the object has this size, and the only kernel that had it is done.
        let records = unsafe { std::slice::from_raw_parts(buffer.start(), intel_printf::BUFFER_SIZE) };
        let strings =
            Strings { constants: placement.constant_bytes(), address: placement.constants.start, buffer: kind };
        let (records, is_cut) = intel_printf::translate(records, &strings, printf::CAPACITY);
        printf::flush(&records, is_cut);
        Ok(())
    }

    /// Beignet's kernels find all constant data in one buffer. The host fills it, and so waits for earlier work.
    fn gather(&mut self, payload: &Payload, memory: &LaunchMemory<'_>) -> Result<Option<Gathered>> {
        let arguments = payload.slots.iter().filter_map(|slot| match slot.value {
            Value::GatheredOffset(argument) => Some(argument),
            _ => None,
        });
        if arguments.clone().next().is_none() {
            return Ok(None);
        }
        self.engine.drain()?;
        let constants = memory.placement.constant_bytes();
        // No argument starts at 0, which is the null pointer.
        let mut size = constants.len().max(1);
        let mut pieces = Vec::new();
        for (argument, &(binding, source)) in arguments.filter_map(|index| Some((index, memory.of_argument(index)?))) {
            let offset = size.next_multiple_of(BLOCK_ALIGNMENT);
            size = offset + binding.range.len();
            pieces.push((argument, offset, binding.range.clone(), source));
        }
        let object = Object::new(&self.card, size)?;
        // SAFETY: the new object starts with room for the constants.
        unsafe { constants.as_ptr().copy_to(object.start(), constants.len()) };
        for (_, offset, range, source) in &pieces {
            // SAFETY: the size counted each piece, a binding lies within its memory, and the stream is idle.
            unsafe { source.read(range.clone(), object.start().add(*offset)) };
        }
        object.flush(0..size);
        Ok(Some(Gathered { object, size, offsets: pieces.iter().map(|piece| (piece.0, piece.1 as u32)).collect() }))
    }
}

impl Stream for GenStream {
    fn set_priority(&mut self, priority: Priority) -> Result<()> {
        self.engine.priority = Some(priority);
        Ok(())
    }

    fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let device::Placement::Gen(placement) = &dispatch.program.placement else {
            return Err(device::ANOTHER_DEVICES);
        };
        let (kernel, payload) = (&dispatch.kernel.code, dispatch.kernel.code.payload()?);
        let bindings =
            dispatch.bindings.iter().map(|binding| Ok((binding, GpuMemory::of(binding.allocation.as_ref())?)));
        let foreign_printf = payload.slots.iter().find_map(|slot| match slot.value {
            Value::Address(kind @ (Memory::IntelPrintfByAddress | Memory::IntelPrintfByIndex(_))) => Some(kind),
            _ => None,
        });
        let (groups, gpu) = (Groups::of(dispatch, payload, &self.card), self.card.gpu);
        let scratch_each = scratch_per_thread(gpu.platform, kernel).map_err(emission_error)?;
        let scratch_size = u64::from(gpu.thread_slots()) * u64::from(scratch_each);
        let private_size = match groups.with_memory() {
            Some(count) => count * groups.memory_each,
            None => u64::from(gpu.stack_slots()) * u64::from(payload.private_per_thread),
        };
        let mut memory = LaunchMemory {
            placement,
            bindings: bindings.collect::<Result<_>>()?,
            printf_buffer: dispatch.launch.printf_buffer,
            scratch: working_memory(&self.card, &mut self.scratch, scratch_size)?,
            private: working_memory(&self.card, &mut self.private, private_size)?,
            gathered: None,
            foreign_printf: foreign_printf.map(|_| self.empty_foreign_printf_buffer()).transpose()?,
        };
        memory.gathered = self.gather(payload, &memory)?;
        let launch = cruller_core::Dispatch {
            kernel,
            entry: placement.loaded.entry(kernel),
            arguments: dispatch.arguments,
            launch: &dispatch.launch,
            local_memory_size: dispatch.local_memory,
        };
        let work = Work { dispatch: &launch, signature: &dispatch.kernel.signature, payload, resources: &memory };
        let mut accesses = memory.accesses(work.signature);
        accesses.writes_unnamed = !self.engine.listed.is_empty();
        let pace =
            placement.paces.get(&kernel.entry).or_fail(CL_OUT_OF_RESOURCES, "the kernel is another program's")?;
        self.run_in_parts(&Launch { work, memory: &memory, accesses, pace }, &groups, hash_of_values(dispatch))?;
        foreign_printf
            .zip(memory.foreign_printf)
            .map_or(Ok(()), |(kind, buffer)| self.print_foreign(placement, kind, &buffer))
    }

    fn finish(&mut self, marks: &mut Vec<u64>) -> Result<()> {
        let outcome = self.engine.finish(marks);
        self.forget_shared_memory();
        outcome
    }

    fn submit(&mut self) -> Option<u64> {
        let ticket = self.engine.flush();
        self.forget_shared_memory();
        Some(ticket)
    }

    fn has_reached(&mut self, ticket: u64, patience: Duration) -> Result<bool> {
        self.engine.has_reached(ticket, patience)
    }

    fn needs_memory_listed(&self) -> bool {
        true
    }

    fn list_shared_memory(&mut self) {
        let version = self.card.shared.version();
        if self.listed_version.replace(version) == Some(version) {
            return;
        }
        self.engine.listed.extend(self.card.shared.all().into_iter().map(|memory| (memory.object.handle(), memory)));
    }

    fn mark(&mut self) -> Result<bool> {
        self.engine.mark().map(|()| true)
    }

    fn prepare_for(&mut self, kind: TransferKind) {
        if TransferKernels::KINDS.contains(&kind) {
            self.transfer_kernels.build_once();
        }
    }

    fn takes(&self, kind: TransferKind) -> bool {
        TransferKernels::KINDS.contains(&kind) && self.transfer_kernels.get().is_some()
    }

    fn copy(&mut self, from: &Side<'_>, to: &Side<'_>, extent: Extent) -> Result<()> {
        let (layouts @ [from_layout, to_layout], extent) = in_rows([from.layout, to.layout], extent);
        let by_host = match (from.place, to.place) {
            (Place::Host(rows), Place::Device(tiles)) => Some((tiles, to_layout, (rows, from_layout), true)),
            (Place::Device(tiles), Place::Host(rows)) => Some((tiles, from_layout, (rows, to_layout), false)),
            _ => None,
        };
        if let Some((tiles, layout, rows, to_tiles)) = by_host {
            // SAFETY: the runtime has checked both regions, and has waited for the work that uses them.
            unsafe { GpuMemory::of(tiles.as_ref())?.copy_tiles(layout.offset, rows, extent, to_tiles) };
            return Ok(());
        }
        for ([from_layout, to_layout], extent) in within_reach(layouts, extent) {
            self.copy_box(&GpuSide::new(from.place, from_layout)?, &GpuSide::new(to.place, to_layout)?, extent)?;
        }
        Ok(())
    }

    fn fill(&mut self, to: &Side<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
        let mut pieces = within_reach([to.layout], extent).into_iter();
        pieces.try_for_each(|([layout], extent)| self.fill_box(&GpuSide::new(to.place, layout)?, extent, pattern))
    }
}
