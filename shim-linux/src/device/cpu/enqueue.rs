//! Device-side enqueue: running the kernels that a kernel asked for, and theirs in turn.
//!
//! Launches run one at a time, each on all threads. After each, its records are turned into commands.

use std::collections::{BTreeMap, HashMap, VecDeque};

use cruller_core::{
    abi::{BLOCK_ALIGNMENT, BlockLimits, EnqueueHeader, EnqueueLimits, EnqueueRecord, Launch, block_id},
    launch::NdRange,
    program::{ArgumentBlock, Value},
};
use opencl_sys::{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, cl_int};

use super::AlignedBytes;
use crate::{
    device::{Capabilities, Dispatch, LoadedKernel},
    error::{Error, OrFail, Result, ensure, fail},
    os::{Pages, clock, heap},
};

/// Bytes for the records of one launch. Only the pages that are used take up memory.
const CAPACITY: u32 = 512 << 20;
/// Events whose times a kernel can read as soon as they have ended. It gets those of later ones after its launch.
const TIMED_EVENTS: usize = 1 << 20;
const SUB_GROUP_SIZE: u32 = 8;
const DAMAGED: &str = "a kernel has damaged its device queue";

/// A record with what follows it.
struct Request {
    record: EnqueueRecord,
    waits: Vec<u64>,
    local_sizes: Vec<u64>,
    literal: AlignedBytes,
}

/// The memory that kernels append their records to.
struct Log {
    /// The limits, the header and then the records.
    records: Pages,
    /// What the limits point at.
    _blocks: Vec<BlockLimits>,
    event_times: Pages,
}

impl Log {
    fn new(header: EnqueueHeader, blocks: Vec<BlockLimits>, local_memory: u64) -> Result<Self> {
        let map =
            |size| Pages::new(size).or_else(|error| fail(CL_OUT_OF_HOST_MEMORY, format!("no device queue: {error}")));
        let records = map(size_of::<EnqueueLimits>() + size_of::<EnqueueHeader>() + CAPACITY as usize)?;
        let limits = EnqueueLimits {
            blocks: blocks.as_ptr().expose_provenance() as u64,
            block_count: blocks.len() as u64,
            local_memory,
            local_alignment: BLOCK_ALIGNMENT as u64,
        };
        let log = Self { records, _blocks: blocks, event_times: map(TIMED_EVENTS * size_of::<[u64; 2]>())? };
        let event_times = log.event_times.start().expose_provenance() as u64;
        let header = EnqueueHeader { capacity: CAPACITY, event_times, timed_events: TIMED_EVENTS as u64, ..header };
        // SAFETY: the pages are new and large enough.
        unsafe {
            log.records.start().cast::<EnqueueLimits>().write(limits);
            log.header().write(header);
        }
        Ok(log)
    }

    fn header(&self) -> *mut EnqueueHeader {
        self.records.start().wrapping_add(size_of::<EnqueueLimits>()).cast()
    }

    fn publish_times(&mut self, event: u64, times: [u64; 2]) {
        if let Some(index) = (event as usize).checked_sub(1).filter(|index| *index < TIMED_EVENTS) {
            // SAFETY: the index is inside the table, and no kernel is running.
            unsafe { self.event_times.start().cast::<[u64; 2]>().add(index).write(times) };
        }
    }

    /// Empties the log. Returns its requests, and how many events there are by now.
    fn take(&mut self) -> Result<(Vec<Request>, u32)> {
        let header = self.header();
        // SAFETY: `new` wrote a header, the records that it may count are mapped, and no kernel is running.
        let (mut rest, event_count) = unsafe {
            let used = std::mem::take(&mut (*header).used).min(CAPACITY);
            (std::slice::from_raw_parts(header.add(1).cast::<u8>(), used as usize), (*header).event_count)
        };
        let mut requests = Vec::new();
        while !rest.is_empty() {
            requests.try_reserve(1)?;
            ensure_memory()?;
            requests.push(Self::parse(&mut rest).or_fail(CL_OUT_OF_RESOURCES, DAMAGED)?);
        }
        Ok((requests, event_count))
    }

    fn parse(rest: &mut &[u8]) -> Option<Request> {
        let bytes = rest.get(..size_of::<EnqueueRecord>())?;
        // SAFETY: there are enough bytes, and any are a valid record.
        let record = unsafe { bytes.as_ptr().cast::<EnqueueRecord>().read_unaligned() };
        let mut tail = rest.split_off(..record.size as usize)?.get(bytes.len()..)?;
        let mut words = |count: u32| {
            let bytes = tail.split_off(..count as usize * size_of::<u64>())?;
            Some(bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect())
        };
        let (waits, local_sizes) = (words(record.wait_count)?, words(record.local_count)?);
        let mut literal = AlignedBytes::default();
        if record.literal_size > 0 {
            literal.assign(tail.get(..record.literal_size as usize)?);
        }
        Some(Request { record, waits, local_sizes, literal })
    }
}

/// A kernel or a marker. It is complete when it has run and all its children are complete.
#[derive(Default)]
struct Command {
    /// Taken when it runs.
    request: Option<Request>,
    parent: Option<usize>,
    event: u64,
    /// Events that it still waits for.
    blockers: usize,
    /// Itself until it has run, and each of its children until that is complete.
    unfinished: usize,
    /// 0, or the first error of itself, a child or an event that it waited for.
    status: cl_int,
    start: u64,
    end: u64,
}

enum Event {
    Pending {
        waiters: Vec<usize>,
        captures: Vec<u64>,
    },
    /// With the nanoseconds from its command's start to its end, and to its completion.
    Ended {
        status: cl_int,
        times: [u64; 2],
    },
}

/// What runs one launch.
type Runner<'a> = &'a dyn Fn(&Dispatch<'_>) -> Result<()>;

struct Family<'a> {
    run_one: Runner<'a>,
    root: &'a Dispatch<'a>,
    limits: &'a Capabilities,
    threads: usize,
    blocks: BTreeMap<u64, &'a LoadedKernel>,
    log: Log,
    /// The commands that are not complete, by number.
    commands: HashMap<usize, Command>,
    next_number: usize,
    ready: VecDeque<usize>,
    events: Vec<Event>,
    /// The first reason that a command failed.
    failure: Option<Error>,
}

/// Runs a kernel that enqueues, and all its descendants.
pub fn run(root: &Dispatch<'_>, limits: &Capabilities, threads: usize, run_one: Runner<'_>) -> Result<()> {
    let header = EnqueueHeader {
        default_queue: root.default_queue,
        max_group_size: limits.max_group_size as u32,
        preferred_group_multiple: limits.preferred_group_multiple as u32,
        sub_group_size: SUB_GROUP_SIZE,
        ..EnqueueHeader::default()
    };
    let blocks = root.program.kernels.iter().filter(|kernel| kernel.signature.is_block);
    let blocks: BTreeMap<_, _> = blocks.map(|kernel| (block_id(&kernel.signature.name), kernel)).collect();
    let block_limits = blocks.iter().map(|(id, kernel)| block_limits(*id, kernel, limits)).collect();
    let mut family = Family {
        run_one,
        root,
        limits,
        threads,
        blocks,
        log: Log::new(header, block_limits, limits.local_memory)?,
        commands: HashMap::new(),
        next_number: 0,
        ready: VecDeque::new(),
        events: Vec::new(),
        failure: None,
    };
    family.launch(root.kernel, root.launch, root.arguments, root.local_memory)?;
    family.adopt(None)?;
    while let Some(number) = family.ready.pop_front() {
        family.run_command(number)?;
    }
    family.failure.map_or(Ok(()), Err)?;
    ensure(family.commands.is_empty(), CL_OUT_OF_RESOURCES, "a child kernel waits for a user event that nothing sets")
}

fn block_limits(id: u64, kernel: &LoadedKernel, limits: &Capabilities) -> BlockLimits {
    let can_run = kernel.plan(&NdRange::ONE_ITEM, 0, limits, 1).is_ok();
    BlockLimits {
        id,
        local_size: kernel.code.local_size,
        max_group_size: if can_run { kernel.largest_group(limits) as u32 } else { 0 },
        uniform_groups: kernel.signature.uniform_groups.into(),
    }
}

impl Family<'_> {
    fn launch(&self, kernel: &LoadedKernel, launch: Launch, arguments: &[u8], local_memory: u64) -> Result<()> {
        let enqueue_state = self.log.header().expose_provenance() as u64;
        let launch = Launch { enqueue_state, printf_buffer: self.root.launch.printf_buffer, ..launch };
        (self.run_one)(&Dispatch { kernel, launch, arguments, local_memory, ..*self.root })
    }

    fn launch_block(&self, Request { record, local_sizes, literal, .. }: &Request) -> Result<()> {
        let kernel = *self.blocks.get(&record.value).or_fail(CL_OUT_OF_RESOURCES, DAMAGED)?;
        let literal = Value::Address(literal.as_ptr().expose_provenance() as u64);
        let values = std::iter::once(literal).chain(local_sizes.iter().map(|size| Value::Local(*size)));
        let arguments = ArgumentBlock::pack(&kernel.signature, &kernel.code, values)?;
        let local_memory = arguments.local_memory_size();
        let [offset, global, local] =
            [record.global_offset, record.global_size, record.local_size].map(|sizes| sizes.map(|size| size as usize));
        let range = NdRange {
            dimensions: record.work_dim,
            offset,
            global,
            local: Some(local).filter(|local| !local.contains(&0)),
        };
        let launch = kernel.plan(&range, local_memory, self.limits, self.threads as u32)?;
        if global.contains(&0) { Ok(()) } else { self.launch(kernel, launch, arguments.bytes(), local_memory) }
    }

    fn run_command(&mut self, number: usize) -> Result<()> {
        let command = self.command(number)?;
        let request = command
            .request
            .take()
            .filter(|request| command.status == 0 && request.record.kind == EnqueueRecord::KERNEL);
        let start = clock::now();
        let result = request.map_or(Ok(()), |request| self.launch_block(&request));
        let command = self.command(number)?;
        (command.start, command.end) = (start, clock::now());
        if let Err(error) = result {
            command.status = CL_OUT_OF_RESOURCES;
            self.failure.get_or_insert(Error::new(CL_OUT_OF_RESOURCES, format!("in a child kernel, {}", error.reason)));
        }
        self.adopt(Some(number))?;
        self.finish_part(number)
    }

    fn command(&mut self, number: usize) -> Result<&mut Command> {
        self.commands.get_mut(&number).or_fail(CL_OUT_OF_RESOURCES, DAMAGED)
    }

    fn event(&mut self, id: u64) -> Option<&mut Event> {
        self.events.get_mut(id.checked_sub(1)? as usize)
    }

    /// Acts on the requests that the launch of `parent` has left.
    fn adopt(&mut self, parent: Option<usize>) -> Result<()> {
        let (requests, event_count) = self.log.take()?;
        self.events.try_reserve((event_count as usize).saturating_sub(self.events.len()))?;
        self.commands.try_reserve(requests.len())?;
        self.ready.try_reserve(self.commands.len() + requests.len() - self.ready.len())?;
        self.events.resize_with(event_count as usize, || Event::Pending { waiters: Vec::new(), captures: Vec::new() });
        for request in requests {
            ensure_memory()?;
            let EnqueueRecord { kind, event, value, .. } = request.record;
            match (kind, self.event(event)) {
                (EnqueueRecord::KERNEL | EnqueueRecord::MARKER, _) => self.add_command(request, parent)?,
                (EnqueueRecord::STATUS, _) => self.end_event(event, (value as cl_int).min(0), [0; 2])?,
                (EnqueueRecord::CAPTURE, Some(Event::Pending { captures, .. })) => {
                    captures.try_reserve(1)?;
                    captures.push(value);
                }
                (EnqueueRecord::CAPTURE, Some(Event::Ended { times, .. })) => capture(value, *times),
                (EnqueueRecord::CAPTURE, None) => {}
                _ => return fail(CL_OUT_OF_RESOURCES, DAMAGED),
            }
        }
        Ok(())
    }

    fn add_command(&mut self, request: Request, parent: Option<usize>) -> Result<()> {
        let number = self.next_number;
        self.next_number += 1;
        let mut command = Command { parent, event: request.record.event, unfinished: 1, ..Command::default() };
        for id in &request.waits {
            match self.event(*id).or_fail(CL_OUT_OF_RESOURCES, DAMAGED)? {
                Event::Pending { waiters, .. } => {
                    waiters.try_reserve(1)?;
                    waiters.push(number);
                    command.blockers += 1;
                }
                Event::Ended { status: 0, .. } => {}
                Event::Ended { .. } => self.refuse(&mut command.status),
            }
        }
        if let Some(parent) = parent {
            self.command(parent)?.unfinished += 1;
        }
        self.ready.extend((command.blockers == 0).then_some(number));
        self.commands.insert(number, Command { request: Some(request), ..command });
        Ok(())
    }

    /// Fails a command because an event that it waited for has failed.
    fn refuse(&mut self, status: &mut cl_int) {
        *status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        self.failure.get_or_insert(Error::new(*status, "a child kernel waited for an event that failed"));
    }

    /// Counts off one part of a command, and of each ancestor that this completes.
    fn finish_part(&mut self, number: usize) -> Result<()> {
        let (mut next, mut status) = (Some(number), 0);
        while let Some(number) = next {
            let command = self.command(number)?;
            command.unfinished -= 1;
            command.status = command.status.min(status);
            if command.unfinished > 0 {
                break;
            }
            let (event, times) = (command.event, [command.end - command.start, clock::now() - command.start]);
            (next, status) = (command.parent, command.status);
            self.commands.remove(&number);
            self.end_event(event, status, times)?;
        }
        Ok(())
    }

    fn end_event(&mut self, id: u64, status: cl_int, times: [u64; 2]) -> Result<()> {
        let pending = self.event(id).filter(|event| matches!(event, Event::Pending { .. }));
        let Some(Event::Pending { waiters, captures }) =
            pending.map(|event| std::mem::replace(event, Event::Ended { status, times }))
        else {
            return Ok(());
        };
        self.log.publish_times(id, times);
        captures.into_iter().for_each(|address| capture(address, times));
        for number in waiters {
            let mut own_status = self.command(number)?.status;
            if status != 0 {
                self.refuse(&mut own_status);
            }
            let command = self.command(number)?;
            (command.status, command.blockers) = (own_status, command.blockers - 1);
            if command.blockers == 0 {
                self.ready.push_back(number);
            }
        }
        Ok(())
    }
}

fn ensure_memory() -> Result<()> {
    if heap::is_exhausted() { Err(Error::OUT_OF_HOST_MEMORY) } else { Ok(()) }
}

fn capture(address: u64, times: [u64; 2]) {
    // SAFETY: a kernel gave this address for two `ulong`s, and kernels are native code that the application vouches for.
    unsafe { std::ptr::with_exposed_provenance_mut::<[u64; 2]>(address as usize).write_unaligned(times) };
}
