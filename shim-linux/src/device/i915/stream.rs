//! A command queue's stream: turns launches into the core's terms, and finds them their memory.

use std::{collections::HashMap, ops::Range, sync::Arc};

use cruller_core::{
    abi::{BLOCK_ALIGNMENT, ImageDescriptor},
    format::intel_printf::{self, Strings},
    intel::{
        Resources, Work,
        payload::{Memory, Payload, Value},
        scratch_per_thread,
    },
};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::{
    card::Card,
    engine::{Engine, emission_error},
    memory::GpuMemory,
    object::Object,
    program::Placement,
    transfer::{GpuSide, within_reach},
    transfer_kernels::TransferKernels,
};
use crate::{
    device::{self, Allocation, Binding, Dispatch, Extent, Side, Stream, TransferKind},
    error::{Error, Result},
    printf,
};

pub struct GenStream {
    pub(super) card: Arc<Card>,
    pub(super) transfer_kernels: Arc<TransferKernels>,
    engine: Engine,
    /// Per-thread memory, which only grows. A stream's kernels run one at a time, so they share it.
    scratch: Option<Arc<Object>>,
    private: Option<Arc<Object>>,
    /// Keeps the pages of the objects in [`Engine::listed`].
    listed: HashMap<u32, Arc<GpuMemory>>,
    listed_version: Option<usize>,
}

/// The constants of a program and the `constant` arguments of a launch, in one buffer.
struct Gathered {
    object: Arc<Object>,
    size: usize,
    /// The offset of each argument.
    offsets: Vec<(u32, u32)>,
}

struct LaunchMemory<'a> {
    placement: &'a Placement,
    bindings: Vec<(&'a Binding, &'a GpuMemory)>,
    printf_buffer: u64,
    scratch: Option<Arc<Object>>,
    private: Option<Arc<Object>>,
    gathered: Option<Gathered>,
    foreign_printf: Option<Arc<Object>>,
}

impl LaunchMemory<'_> {
    fn of_argument(&self, argument: u32) -> Option<&(&Binding, &GpuMemory)> {
        self.bindings.iter().find(|(binding, _)| binding.argument == Some(argument as usize))
    }

    /// The memory around a pointer, which may point just past its end.
    fn around(&self, pointer: u64) -> Option<&GpuMemory> {
        let all = || self.bindings.iter().map(|binding| binding.1);
        all()
            .find(|memory| memory.addresses().contains(&pointer))
            .or_else(|| all().find(|memory| memory.addresses().end == pointer))
    }

    fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        let own = [
            self.scratch.as_ref(),
            self.private.as_ref(),
            self.foreign_printf.as_ref(),
            self.gathered.as_ref().map(|gathered| &gathered.object),
        ];
        self.bindings
            .iter()
            .map(|binding| &binding.1.object)
            .chain([self.placement.loaded.memory()])
            .chain(own.into_iter().flatten())
    }
}

impl Resources for LaunchMemory<'_> {
    fn buffer(&self, argument: u32, pointer: u64) -> Range<u64> {
        match self.of_argument(argument) {
            Some((Binding { range, .. }, memory)) if memory.exceeds_a_surface() => {
                memory.address() + range.start as u64..memory.address() + range.end as u64
            }
            Some((_, memory)) => memory.addresses(),
            None => self.around(pointer).map_or(0..0, GpuMemory::addresses),
        }
    }

    fn image(&self, argument: u32) -> Option<ImageDescriptor> {
        self.of_argument(argument).and_then(|(binding, memory)| Some(memory.image(binding.image?)))
    }

    fn memory(&self, memory: Memory) -> Range<u64> {
        let first = |object: &Object, size: usize| object.address()..object.address() + size as u64;
        let whole = |object: &Option<Arc<Object>>| object.as_ref().map_or(0..0, |object| first(object, object.size()));
        match memory {
            Memory::Constants => self.placement.constants.clone(),
            Memory::Variables => self.placement.variables.clone(),
            Memory::Printf => {
                self.around(self.printf_buffer).map_or(0..0, |memory| self.printf_buffer..memory.addresses().end)
            }
            Memory::Private => whole(&self.private),
            Memory::IntelPrintfByAddress | Memory::IntelPrintfByIndex(_) => whole(&self.foreign_printf),
            Memory::GatheredConstants => self.gathered.as_ref().map_or(0..0, |all| first(&all.object, all.size)),
        }
    }

    fn scratch(&self) -> u64 {
        self.scratch.as_ref().map_or(0, |object| object.address())
    }

    fn gathered_offset(&self, argument: u32) -> Option<u32> {
        let offsets = &self.gathered.as_ref()?.offsets;
        Some(offsets.iter().find(|entry| entry.0 == argument).map_or(0, |entry| entry.1))
    }

    fn is_shared(&self, argument: u32) -> bool {
        self.of_argument(argument).is_some_and(|binding| binding.1.object.is_shared())
    }
}

/// An object with `per_thread` bytes for each thread of the device, from `kept` if that is large enough.
fn thread_memory(card: &Arc<Card>, kept: &mut Option<Arc<Object>>, per_thread: u32) -> Result<Option<Arc<Object>>> {
    let size = card.gpu.thread_slots() as usize * per_thread as usize;
    if size > kept.as_ref().map_or(0, |object| object.size()) {
        *kept = None;
        *kept = Some(Object::new(card, size).map_err(|error| Error { code: CL_OUT_OF_RESOURCES, ..error })?);
    }
    Ok(kept.clone().filter(|_| size > 0))
}

impl GenStream {
    pub fn new(card: Arc<Card>, transfer_kernels: Arc<TransferKernels>) -> Self {
        Self {
            engine: Engine::new(card.clone()),
            card,
            transfer_kernels,
            scratch: None,
            private: None,
            listed: HashMap::new(),
            listed_version: None,
        }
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
        let mut memory = LaunchMemory {
            placement,
            bindings: bindings.collect::<Result<_>>()?,
            printf_buffer: dispatch.launch.printf_buffer,
            scratch: thread_memory(&self.card, &mut self.scratch, scratch_per_thread(kernel).map_err(emission_error)?)?,
            private: thread_memory(&self.card, &mut self.private, payload.private_per_thread)?,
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
        self.engine.add(memory.objects(), |batch| batch.dispatch(&work))?;
        foreign_printf
            .zip(memory.foreign_printf)
            .map_or(Ok(()), |(kind, buffer)| self.print_foreign(placement, kind, &buffer))
    }

    fn finish(&mut self, marks: &mut Vec<u64>) -> Result<()> {
        let outcome = self.engine.finish(marks);
        self.listed.clear();
        self.listed_version = None;
        outcome
    }

    fn needs_memory_listed(&self) -> bool {
        true
    }

    fn list_shared_memory(&mut self) {
        let version = self.card.shared.version();
        if self.listed_version.replace(version) == Some(version) {
            return;
        }
        for memory in self.card.shared.all() {
            self.engine.listed.insert(memory.object.handle(), memory.object.clone());
            self.listed.insert(memory.object.handle(), memory);
        }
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
        for ([from_layout, to_layout], extent) in within_reach([from.layout, to.layout], extent) {
            self.copy_box(&GpuSide::new(from.place, from_layout)?, &GpuSide::new(to.place, to_layout)?, extent)?;
        }
        Ok(())
    }

    fn fill(&mut self, to: &Side<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
        let mut pieces = within_reach([to.layout], extent).into_iter();
        pieces.try_for_each(|([layout], extent)| self.fill_box(&GpuSide::new(to.place, layout)?, extent, pattern))
    }
}
