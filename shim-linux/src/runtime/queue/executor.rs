//! Carrying out a queue's commands on its device's stream.

use std::{
    collections::VecDeque,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use cruller_core::{
    abi::ImageDescriptor,
    program::{Access, AddressSpace, ArgumentKind},
};
use opencl_sys::*;

use super::{backlog::Command, printf_buffer::PrintfBuffer};
use crate::{
    device::{
        Allocation, Backend, Binding, Dispatch, Extent, Layout, Place, Priority, Side, Stream, TransferKind, cpu,
    },
    error::{Error, OrFail, Result, ensure, fail},
    os::{clock, sanitizer},
    runtime::{
        Action, Base, Context, Device, KernelLaunch, Memory, Pin, Region, Shared, SharedUse, Storage, Use, Visit,
    },
};

/// The most commands that a device is given before their events are brought up to date.
const BATCH_SIZE: usize = 256;

/// How a command ended.
pub struct Outcome {
    pub command: Command,
    pub result: Result<()>,
    /// Its start and end, if the queue is timed.
    pub times: [u64; 2],
}

/// Commands that the stream has submitted, and that can end while it works on later ones.
struct Round {
    ticket: u64,
    command_count: usize,
    _bindings: Vec<Binding>,
    _shared_use: SharedUse,
    footprint: Vec<Range<usize>>,
}

pub struct Executor {
    stream: Box<dyn Stream>,
    /// Commands that the stream may still be working on, each with the index of its first mark if it has any.
    in_flight: Vec<(Outcome, Option<usize>)>,
    /// Whether the stream was given anything since it last finished.
    is_busy: bool,
    /// The oldest of the commands in flight, and how many those are.
    rounds: VecDeque<Round>,
    in_rounds: usize,
    /// The memory of the other commands in flight.
    bindings: Vec<Binding>,
    shared_use: SharedUse,
    /// The host's addresses of that memory.
    footprint: Vec<Range<usize>>,
    marks: Vec<u64>,
    mark_count: usize,
    /// An error of the stream, which any of the commands in flight may have suffered from.
    failure: Option<Error>,
    arguments: cpu::AlignedBytes,
    printf_buffer: Option<PrintfBuffer>,
    context: Shared<Context>,
    device: Shared<Device>,
    /// The back end, unless it uses the host's memory.
    own_memory: Option<Arc<dyn Backend>>,
    /// Threads for transfers that the host does.
    host_threads: usize,
    is_timed: bool,
}

impl Executor {
    pub fn new(
        context: &Shared<Context>,
        device: &Shared<Device>,
        is_timed: bool,
        priority: Option<Priority>,
    ) -> Result<Self> {
        let mut stream = device.backend.open_stream(device.compute_units())?;
        priority.map(|priority| stream.set_priority(priority)).transpose()?;
        let own_memory = Some(device.backend.clone()).filter(|backend| !backend.uses_host_memory());
        Ok(Self {
            stream,
            in_flight: Vec::new(),
            is_busy: false,
            rounds: VecDeque::new(),
            in_rounds: 0,
            bindings: Vec::new(),
            footprint: Vec::new(),
            shared_use: SharedUse::default(),
            marks: Vec::new(),
            mark_count: 0,
            failure: None,
            arguments: cpu::AlignedBytes::default(),
            printf_buffer: None,
            context: context.clone(),
            device: device.clone(),
            host_threads: if own_memory.is_some() { cpu::thread_count() } else { device.compute_units() as usize },
            own_memory,
            is_timed,
        })
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// Whether it pays to start another command before [`Executor::drain`].
    pub fn can_take_more(&self) -> bool {
        let is_sound = self.in_flight.last().is_some_and(|(outcome, _)| outcome.result.is_ok());
        self.own_memory.is_some() && self.is_busy && is_sound && self.in_flight.len() - self.in_rounds < BATCH_SIZE
    }

    pub fn start(&mut self, command: Command) {
        let (mut times, mut first_mark) = ([0; 2], None);
        let run = AssertUnwindSafe(|| {
            let can_run = command.waits.iter().all(|event| event.status() >= CL_COMPLETE);
            ensure(can_run, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event in the wait list failed")?;
            if !self.is_timed {
                return self.perform(&command.action);
            }
            first_mark = self.mark()?;
            times[0] = clock::now();
            self.perform(&command.action)?;
            if first_mark.is_some() { self.mark().map(drop) } else { self.settle() }?;
            times[1] = clock::now();
            Ok(())
        });
        let result = catch_unwind(run).unwrap_or_else(|_| fail(CL_OUT_OF_RESOURCES, "internal error in the driver"));
        self.in_flight.push((Outcome { command, result, times }, first_mark));
    }

    /// Appends the outcomes of the commands that end within `patience`, and leaves the device at work on the rest. Where
    /// that cannot be done, this drains.
    pub fn collect(&mut self, outcomes: &mut Vec<Outcome>, patience: Duration) {
        let is_sound = || self.in_flight.last().is_some_and(|(outcome, _)| outcome.result.is_ok());
        // A destructor's callback may run the queue itself, on another stream.
        let may_overlap = self.is_busy && !self.is_timed && !self.context.has_memory_callbacks() && is_sound();
        let Some(ticket) = may_overlap.then(|| self.stream.submit()).flatten() else { return self.drain(outcomes) };
        if self.in_rounds < self.in_flight.len() {
            self.rounds.push_back(Round {
                ticket,
                command_count: self.in_flight.len() - std::mem::replace(&mut self.in_rounds, self.in_flight.len()),
                _bindings: std::mem::take(&mut self.bindings),
                _shared_use: std::mem::take(&mut self.shared_use),
                footprint: std::mem::take(&mut self.footprint),
            });
        }
        while let Some(&Round { ticket, command_count, .. }) = self.rounds.front() {
            match self.stream.has_reached(ticket, if outcomes.is_empty() { patience } else { Duration::ZERO }) {
                Ok(false) => return,
                Ok(true) if self.rounds.len() > 1 => {}
                _ => break,
            }
            self.rounds.pop_front();
            self.in_rounds -= command_count;
            outcomes.extend(self.in_flight.drain(..command_count).map(|(outcome, _)| outcome));
        }
        self.drain(outcomes);
    }

    /// Waits for the commands in flight, and appends their outcomes.
    pub fn drain(&mut self, outcomes: &mut Vec<Outcome>) {
        let failure = self.settle().err();
        for (mut outcome, first_mark) in self.in_flight.drain(..) {
            if let Some(&[start, end]) = first_mark.and_then(|first| self.marks.get(first..first + 2)) {
                outcome.times = [start, end];
            }
            outcome.result = failure.clone().map_or(outcome.result, Err);
            outcomes.push(outcome);
        }
        self.marks.clear();
        (self.mark_count, self.failure) = (0, None);
    }

    /// The index of a new mark, if the stream makes them.
    fn mark(&mut self) -> Result<Option<usize>> {
        if !self.stream.mark()? {
            return Ok(None);
        }
        self.is_busy = true;
        self.mark_count += 1;
        Ok(Some(self.mark_count - 1))
    }

    /// Waits until the stream is idle.
    fn settle(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_busy) {
            if let Err(error) = self.stream.finish(&mut self.marks) {
                self.failure.get_or_insert(error);
            }
            self.rounds.clear();
            self.in_rounds = 0;
            self.bindings.clear();
            self.footprint.clear();
            self.shared_use = SharedUse::default();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Waits until the host may touch these addresses: at once, if no work in flight can.
    fn settle_for(&mut self, ranges: &[Range<usize>]) -> Result<()> {
        let is_free = |range: &Range<usize>| {
            let mut used = self.rounds.iter().flat_map(|round| &round.footprint).chain(&self.footprint);
            // Kernels reach shared memory that they do not name.
            self.context.shared_memory.find(range.start).is_none()
                && used.all(|used| used.end <= range.start || range.end <= used.start)
        };
        let may_overlap = self.is_busy && !self.is_timed && ranges.iter().all(is_free);
        if may_overlap && self.stream.submit().is_some() { Ok(()) } else { self.settle() }
    }

    fn perform(&mut self, action: &Action) -> Result<()> {
        match action {
            Action::Nothing | Action::Marker | Action::Barrier => Ok(()),
            Action::Kernel(launch) => self.launch(launch),
            Action::Copy { extent, .. } | Action::Fill { extent, .. } if extent.contains(&0) => Ok(()),
            Action::Copy { from, to, extent } => self.copy(from, to, *extent),
            Action::Fill { to, extent, pattern } => self.fill(to, *extent, pattern),
            Action::OnHost(visits, call) => {
                self.settle()?;
                visits.iter().try_for_each(|visit| bring(None, visit).map(drop))?;
                call.iter().for_each(sanitizer::in_application);
                Ok(())
            }
            Action::Map(mapping, base) => self.settle_for(&[footprint(base, 0..1)]).and_then(|()| mapping.begin()),
            Action::Unmap(mapping, base) => self.settle_for(&[footprint(base, 0..1)]).and_then(|()| mapping.end()),
            Action::Migrate(visits) => {
                visits.iter().try_for_each(|visit| bring(self.own_memory.as_ref(), visit).map(drop))
            }
            Action::HandOver(objects, usage) => objects.iter().try_for_each(|memory| {
                self.settle_for(&[memory.storage.host().addresses()]).and_then(|()| memory.hand_over(*usage))
            }),
            Action::Sequence(actions) => actions.iter().try_for_each(|action| self.perform(action)),
        }
    }

    /// The back end that is to do a transfer. If the host is to, this waits until it may.
    fn choose_worker<const N: usize>(
        &mut self,
        kind: Option<TransferKind>,
        regions: [&Region; N],
        extent: Extent,
    ) -> Result<Option<Arc<dyn Backend>>> {
        let is_taken = kind.inspect(|&kind| self.stream.prepare_for(kind)).is_some_and(|kind| self.stream.takes(kind));
        // Shared memory migrates outside the stream, and so only while the stream is idle.
        let is_shared = |region: &&Region| {
            region.memory().is_none() && self.context.shared_memory.find(region.base.address().addr()).is_some()
        };
        let worker = self.own_memory.clone().filter(|_| is_taken && !regions.iter().any(is_shared));
        let ranges = regions.map(|region| footprint(&region.base, region.layout.span(extent).unwrap_or_default()));
        if worker.is_some() {
            self.is_busy = true;
            self.footprint.extend(ranges);
        } else {
            self.settle_for(&ranges)?;
        }
        Ok(worker)
    }

    fn locate(
        &self,
        backend: Option<&Arc<dyn Backend>>,
        Region { base, layout }: &Region,
        extent: Extent,
        usage: Use,
    ) -> Result<Located> {
        let range = layout.span(extent).or_fail(CL_INVALID_VALUE, "the region's size overflows")?;
        let usage = usage.of_box(*layout, extent);
        let Base::Memory(memory) = base else {
            let pin =
                self.context.bring_shared_to_host(base.address().wrapping_add(range.start), range.len(), usage)?;
            return Ok(Located { allocation: None, host: base.address(), layout: *layout, pin });
        };
        let pin = memory.storage.pin(memory.in_storage(range.clone()), usage);
        let allocation = bring(backend, &Visit { memory: memory.clone(), range, usage })?;
        let layout = Layout { offset: memory.offset + layout.offset, ..*layout };
        Ok(Located { allocation, host: memory.storage.host().start(), layout, pin })
    }

    fn copy(&mut self, from: &Region, to: &Region, extent: Extent) -> Result<()> {
        let kind = match (&from.base, &to.base) {
            (Base::Memory(_), Base::Memory(_)) => Some(TransferKind::Copy),
            (Base::Memory(_), Base::Host(_)) => Some(TransferKind::Read),
            (Base::Host(_), Base::Memory(_)) => Some(TransferKind::Write),
            (Base::Host(_), Base::Host(_)) => None,
        };
        let worker = self.choose_worker(kind, [from, to], extent)?;
        // Going by way of the host's side would copy all of a tiled image, and the region twice.
        let tiled_on = |backend: &Arc<dyn Backend>| match (from.memory(), to.memory()) {
            (Some(memory), None) | (None, Some(memory)) => memory.storage.is_tiled_on(backend),
            _ => false,
        };
        let worker = worker.or_else(|| self.own_memory.clone().filter(tiled_on));
        let from = self.locate(worker.as_ref(), from, extent, Use::Read)?;
        let mut to = self.locate(worker.as_ref(), to, extent, Use::Overwrite)?;
        if worker.is_some() {
            self.shared_use.hold(to.pin.take());
            return self.stream.copy(&from.side(), &to.side(), extent);
        }
        // SAFETY: a region lies inside its memory object, or is covered by the terms of `HostPointer`.
        unsafe { cpu::copy((from.host, from.layout), (to.host, to.layout), extent, self.host_threads) };
        Ok(())
    }

    fn fill(&mut self, to: &Region, extent: Extent, pattern: &[u8]) -> Result<()> {
        let worker = self.choose_worker(to.memory().map(|_| TransferKind::Fill), [to], extent)?;
        let mut to = self.locate(worker.as_ref(), to, extent, Use::Overwrite)?;
        if worker.is_some() {
            self.shared_use.hold(to.pin.take());
            return self.stream.fill(&to.side(), extent, pattern);
        }
        // SAFETY: as in `copy`.
        unsafe { cpu::fill((to.host, to.layout), extent, pattern, self.host_threads) };
        Ok(())
    }

    /// Makes memory ready for the next launch, and returns its address on the device.
    fn bind(&mut self, storage: &Storage, range: Range<usize>, usage: Use, argument: Option<usize>) -> Result<u64> {
        let Some(backend) = &self.own_memory else {
            storage.bring_to_host(range.clone(), usage)?;
            return Ok((storage.host().start().expose_provenance() + range.start) as u64);
        };
        let allocation = storage.bring_to(backend, range.clone(), usage)?;
        let address = allocation.address() + range.start as u64;
        self.footprint.push(storage.host().addresses());
        self.bindings.push(Binding { argument, allocation, range, image: None });
        Ok(address)
    }

    /// Binds a memory object, and returns the word for its slot in the argument block.
    fn bind_argument(&mut self, index: usize, kind: ArgumentKind, memory: &Memory) -> Result<u64> {
        let only_reads = memory.flags & CL_MEM_READ_ONLY != 0
            || matches!(kind, ArgumentKind::Pointer(AddressSpace::Constant) | ArgumentKind::Image(_, Access::Read));
        let usage = if only_reads { Use::Read } else { Use::Update };
        let address = self.bind(&memory.storage, memory.in_storage(0..memory.size), usage, Some(index))?;
        let Some(image) = memory.image() else { return Ok(address) };
        if let Some(binding) = self.bindings.last_mut() {
            binding.image = Some(ImageDescriptor { data: address, ..image.descriptor });
        }
        Ok(std::ptr::from_ref(&image.descriptor).expose_provenance() as u64)
    }

    fn launch(&mut self, whole @ KernelLaunch { invocation, launch, memory, .. }: &KernelLaunch) -> Result<()> {
        if launch.global_size.contains(&0) {
            return Ok(());
        }
        let (kernel, mut launch, first_binding) = (invocation.placed.kernel(), *launch, self.bindings.len());
        self.is_busy = true;
        if self.context.has_device_memory() && self.device.capabilities().svm != 0 {
            let (shared, backend) = (&self.context.shared_memory, self.own_memory.as_ref());
            self.shared_use.prepare(shared, whole, backend, &mut *self.stream, &mut self.bindings)?;
        }
        self.arguments.assign(&invocation.arguments);
        for (&(index, _), memory) in invocation.memory.iter().zip(memory) {
            let argument = &kernel.signature.arguments[index];
            let word = self.bind_argument(index, argument.kind, memory)?;
            self.arguments[argument.offset as usize..][..size_of::<u64>()].copy_from_slice(&word.to_le_bytes());
        }
        for buffer in &whole.addressed {
            let usage = if buffer.flags & CL_MEM_READ_ONLY != 0 { Use::Read } else { Use::Update };
            self.bind(&buffer.storage, buffer.in_storage(0..buffer.size), usage, None)?;
        }
        let may_print = kernel.code.prints
            || (kernel.code.enqueues && invocation.placed.program.kernels.iter().any(|other| other.code.prints));
        let printf_buffer = may_print.then(|| self.empty_printf_buffer()).transpose()?;
        if let Some(buffer) = &printf_buffer {
            launch.printf_buffer = self.bind(&buffer.storage, PrintfBuffer::RANGE, Use::Update, None)?;
        }
        let default_queue = kernel.code.enqueues.then(|| self.context.default_queue(&self.device)).flatten();
        let dispatch = &Dispatch {
            program: &invocation.placed.program,
            kernel,
            launch,
            arguments: &self.arguments,
            local_memory: invocation.local_memory,
            bindings: &self.bindings[first_binding..],
            is_disjoint: &|| whole.is_disjoint(),
            has_small_buffers: &|| whole.has_small_buffers(),
            default_queue: default_queue.map_or(0, |queue| queue.handle().addr() as u64),
            context: self.context.number,
        };
        whole
            .run_checked(dispatch, &self.context, self.host_threads)
            .unwrap_or_else(|| self.stream.dispatch(dispatch))?;
        if let Some(buffer) = printf_buffer {
            self.settle()?;
            buffer.flush()?;
        }
        Ok(())
    }

    fn empty_printf_buffer(&mut self) -> Result<PrintfBuffer> {
        let buffer = match &self.printf_buffer {
            Some(buffer) => buffer,
            None => self.printf_buffer.insert(PrintfBuffer::new(&self.context, self.own_memory.is_none())?),
        };
        buffer.reset().map(|()| buffer.clone())
    }
}

/// The host's addresses that a use of `bytes` of `base` may touch. More of a memory object may move than is used.
fn footprint(base: &Base, bytes: Range<usize>) -> Range<usize> {
    match base {
        Base::Memory(memory) => memory.storage.host().addresses(),
        Base::Host(pointer) => pointer.get().addr() + bytes.start..pointer.get().addr() + bytes.end,
    }
}

/// Brings memory to a back end's allocation, which is returned, or else to the host.
fn bring(
    backend: Option<&Arc<dyn Backend>>,
    Visit { memory, range, usage }: &Visit,
) -> Result<Option<Arc<dyn Allocation>>> {
    let range = memory.in_storage(range.clone());
    match backend {
        Some(backend) => memory.storage.bring_to(backend, range, *usage).map(Some),
        None => memory.storage.bring_to_host(range, *usage).map(|()| None),
    }
}

/// A region whose contents are ready for whoever does the transfer.
struct Located {
    /// The region is in this allocation if there is one, and otherwise at `host`.
    allocation: Option<Arc<dyn Allocation>>,
    host: *mut u8,
    layout: Layout,
    pin: Option<Pin>,
}

impl Located {
    fn side(&self) -> Side<'_> {
        Side { place: self.allocation.as_ref().map_or(Place::Host(self.host), Place::Device), layout: self.layout }
    }
}
