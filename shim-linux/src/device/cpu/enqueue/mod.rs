//! Device-side enqueue: running the kernels that a kernel asked for, and theirs in turn.
//!
//! Launches run one at a time, each on all threads. After each, its records are turned into commands.

mod log;

use std::collections::{BTreeMap, HashMap, VecDeque};

use cruller_core::{
    abi::{BlockLimits, EnqueueHeader, EnqueueRecord, Launch, block_id},
    launch::NdRange,
    program::{ArgumentBlock, Value},
};
use log::{DAMAGED, Log, Request, ensure_memory};
use opencl_sys::{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_OUT_OF_RESOURCES, cl_int};

use crate::{
    device::{Capabilities, Dispatch, LoadedKernel},
    error::{Error, OrFail, Result, ensure, fail},
    os::clock,
};

const SUB_GROUP_SIZE: u32 = 8;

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

fn capture(address: u64, times: [u64; 2]) {
    // SAFETY: a kernel gave this address for two `ulong`s, and kernels are native code that the application vouches for.
    unsafe { std::ptr::with_exposed_provenance_mut::<[u64; 2]>(address as usize).write_unaligned(times) };
}
