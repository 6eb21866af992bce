//! Batches on their way through one hardware context: building, submitting, waiting, and surviving a hang.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use cruller_core::intel::{BATCH_SIZE, Batch, ContextState, Part, Wait, Work};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::{
    card::{Card, failed_to},
    dump,
    memory::GpuMemory,
    node::{Pin, Resets},
    object::Object,
    pace::{BATCH_TIME, Load, Pace},
    relocations,
    resources::LaunchMemory,
    sampler_cache::{Accesses, SamplerCache},
};
use crate::{
    device::Priority,
    error::{Error, Result, fail},
    os::clock,
};

/// A batch is submitted only once there are fewer than this running, which should take less than this time.
const MAX_RUNNING: usize = 8;
const MAX_RUNNING_TIME: Duration = BATCH_TIME.saturating_mul(2);
/// How long a wait goes before it asks whether the GPU was reset.
const PATIENCE: Duration = Duration::from_millis(250);
/// The bits of a timestamp that count.
const TIMESTAMP_MASK: u64 = (1 << 36) - 1;

struct BatchMemory(Arc<Object>);

impl AsMut<[u8]> for BatchMemory {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: only its batch touches the object, and never while the GPU runs it.
        unsafe { std::slice::from_raw_parts_mut(self.0.start(), BATCH_SIZE) }
    }
}

/// What the parts of a launch have in common.
pub struct Launch<'a> {
    pub work: Work<'a>,
    pub memory: &'a LaunchMemory<'a>,
    pub accesses: Accesses,
    pub pace: &'a Arc<Pace>,
}

struct Submission {
    batch: Batch<BatchMemory>,
    /// All that the batch uses, by handle.
    objects: HashMap<u32, Arc<Object>>,
    /// How many more bytes of objects are sure to fit in the address space together.
    room: usize,
    /// Keeps the pages of those that are shared virtual memory.
    listed: Vec<Arc<GpuMemory>>,
    sampler_cache: SamplerCache,
    /// What runs in each lap.
    laps: Vec<(Arc<Pace>, Load)>,
    expected_time: Duration,
    is_timed: bool,
}

impl Submission {
    fn new(card: &Arc<Card>, state: ContextState) -> Result<Self> {
        let object = Object::new(card, BATCH_SIZE)?;
        let address = object.address();
        Ok(Self {
            batch: Batch::new(card.gpu, BatchMemory(object), address).map_err(emission_error)?.following(state),
            objects: HashMap::new(),
            // Where objects move, the space is small and other processes have some of it.
            room: if card.gpu.platform.has_moving_objects() {
                card.address_space_size as usize / 2
            } else {
                usize::MAX
            },
            listed: Vec::new(),
            sampler_cache: SamplerCache::default(),
            laps: Vec::new(),
            expected_time: Duration::ZERO,
            is_timed: false,
        })
    }

    /// Returns false if the batch is too full for the part.
    fn add(&mut self, launch: &Launch<'_>, part: &Part, load: Load) -> cruller_core::Result<bool> {
        let new = launch.memory.objects().filter(|object| !self.objects.contains_key(&object.handle()));
        let size: usize = new.map(|object| object.size()).sum();
        if size > self.room && !self.objects.is_empty() {
            return Ok(false);
        }
        let must_flush = part.wait != Wait::Nothing && self.sampler_cache.is_stale_for(&launch.accesses);
        let part = Part { wait: if must_flush { Wait::Flush } else { part.wait }, ..part.clone() };
        if !self.batch.dispatch_part(&launch.work, &part)? {
            return Ok(false);
        }
        if must_flush {
            self.sampler_cache = SamplerCache::default();
        }
        self.room = self.room.saturating_sub(size);
        self.sampler_cache.note(&launch.accesses);
        for object in launch.memory.objects() {
            self.objects.entry(object.handle()).or_insert_with(|| object.clone());
        }
        match self.laps.last_mut().filter(|_| part.wait == Wait::Nothing) {
            Some((_, beside)) => beside.items += load.items,
            None => self.laps.push((launch.pace.clone(), load)),
        }
        Ok(true)
    }

    fn object(&self) -> &Arc<Object> {
        &self.batch.memory().0
    }

    /// All its objects, with its own last.
    fn pins(&mut self) -> Result<Vec<Pin>> {
        let own = self.object().clone();
        let relocations = relocations::of_batch(self.batch.relocations(), self.objects.values().chain([&own]))?;
        Ok(self.objects.values().map(|object| object.pin()).chain([Pin { relocations, ..own.pin() }]).collect())
    }

    fn flush(&self) {
        self.batch.used().into_iter().for_each(|range| self.object().flush(range));
    }
}

/// The timestamps since the last finish.
#[derive(Default)]
struct Marks {
    ticks: Vec<u64>,
    /// The host's time before the first was submitted.
    earliest: u64,
    /// The GPU's time at the end of the last batch, and the host's when it saw that end.
    anchor: (u64, u64),
}

pub struct Engine {
    card: Arc<Card>,
    /// Made on first use, and again after a hang, which ruins it.
    context: Option<u32>,
    /// What the submitted batches leave in the context.
    state: ContextState,
    pub priority: Option<Priority>,
    open: Option<Submission>,
    running: VecDeque<Submission>,
    /// How many batches there have been, which is the ticket of the last.
    submitted: u64,
    /// Shared virtual memory that each batch lists when it is submitted, by handle.
    pub listed: HashMap<u32, Arc<GpuMemory>>,
    marks: Option<Marks>,
    /// Work that was accepted has been lost, which the next finish reports.
    failure: Option<Error>,
}

pub fn emission_error(error: cruller_core::Error) -> Error {
    Error::new(CL_OUT_OF_RESOURCES, error.to_string())
}

fn reset_error(resets: Resets) -> Error {
    let why = match resets {
        Resets { guilty: 1.., .. } => "a kernel hung the GPU or ran too long, and the GPU was reset",
        Resets { innocent: 1.., .. } => "the GPU was reset because of other work",
        _ => "the GPU dropped a batch before its end",
    };
    Error::new(CL_OUT_OF_RESOURCES, why)
}

impl Engine {
    pub fn new(card: Arc<Card>) -> Self {
        Self {
            state: ContextState::new(card.gpu.platform, card.revision),
            card,
            context: None,
            submitted: 0,
            priority: None,
            open: None,
            running: VecDeque::new(),
            listed: HashMap::new(),
            marks: None,
            failure: None,
        }
    }

    /// Adds a step to the open batch, or to a new one if `step` finds that full.
    fn add(&mut self, step: impl Fn(&mut Submission) -> cruller_core::Result<bool>) -> Result<()> {
        self.card.ensure_own()?;
        loop {
            self.verdict()?;
            let open = match &mut self.open {
                Some(open) => open,
                none => none.insert(Submission::new(&self.card, self.state)?),
            };
            if step(open).map_err(emission_error)? {
                return Ok(());
            }
            self.flush();
        }
    }

    pub fn dispatch(&mut self, launch: &Launch<'_>, part: &Part, load: Load) -> Result<()> {
        self.add(|open| open.add(launch, part, load))
    }

    /// Counts the time of what has just been dispatched, and submits the batch if it is now long enough.
    pub fn expect(&mut self, time: Duration) {
        let Some(open) = &mut self.open else { return };
        open.expected_time += time.min(MAX_RUNNING_TIME);
        if open.expected_time >= BATCH_TIME {
            self.flush();
        }
    }

    pub fn mark(&mut self) -> Result<()> {
        self.add(|open| open.batch.timestamp())?;
        self.marks.get_or_insert_with(|| Marks { earliest: clock::now(), ..Marks::default() });
        Ok(())
    }

    fn verdict(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn has_room(&self) -> bool {
        let time: Duration = self.running.iter().map(|submission| submission.expected_time).sum();
        self.running.len() < MAX_RUNNING && time < MAX_RUNNING_TIME
    }

    /// Submits the open batch, once there is room for it. Returns the ticket of all work so far.
    pub fn flush(&mut self) -> u64 {
        if self.card.is_own() {
            while self.open.is_some() && !self.has_room() {
                self.await_oldest(PATIENCE);
            }
            if let Err(error) = self.submit() {
                self.failure.get_or_insert(error);
            }
        }
        self.submitted
    }

    /// Whether the work up to `ticket` is done, or gets done with no wait longer than `patience`.
    pub fn has_reached(&mut self, ticket: u64, patience: Duration) -> Result<bool> {
        self.card.ensure_own()?;
        let is_running = |engine: &Self| engine.submitted - (engine.running.len() as u64) < ticket;
        while is_running(self) && self.await_oldest(patience) {}
        self.verdict().map(|()| !is_running(self))
    }

    fn submit(&mut self) -> Result<()> {
        let Some(mut submission) = self.open.take().filter(|open| !open.batch.is_empty()) else { return Ok(()) };
        let card = &self.card;
        let context = match self.context {
            Some(context) => context,
            None => *self.context.insert(card.node.create_context(self.priority).map_err(failed_to("make a context"))?),
        };
        submission.is_timed = self.marks.is_some();
        let commands = submission.batch.close(submission.is_timed).map_err(emission_error)?;
        let length = commands.len();
        dump::batch(commands);
        submission.flush();
        submission.listed.extend(self.listed.values().cloned());
        submission.objects.extend(self.listed.iter().map(|(&handle, memory)| (handle, memory.object.clone())));
        let mut pins = submission.pins()?;
        match card.with_pool_as_reserve(|| card.node.execute(context, &mut pins, length, card.has_async)) {
            Ok(()) => {
                (self.state, self.submitted) = (submission.batch.context_state(), self.submitted + 1);
                self.running.push_back(submission);
                Ok(())
            }
            // The kernel has banned the context, or given up on the GPU.
            Err(error) if error.raw_os_error() == Some(libc::EIO) => {
                let resets = card.node.resets(context).unwrap_or_default();
                self.abandon();
                Err(if resets == Resets::default() { failed_to("run a batch")(error) } else { reset_error(resets) })
            }
            Err(error) => Err(failed_to("run a batch")(error)),
        }
    }

    /// Returns false if the oldest batch is still running after `patience`.
    fn await_oldest(&mut self, patience: Duration) -> bool {
        let Some(mut oldest) = self.running.pop_front() else { return true };
        let outcome = self.retire(&mut oldest, patience);
        if !matches!(outcome, Ok(true)) {
            self.running.push_front(oldest);
        }
        outcome.unwrap_or_else(|error| {
            self.abandon();
            self.failure.get_or_insert(error);
            true
        })
    }

    /// Waits for a batch, and takes its times. Returns false if it is still running after `patience`.
    fn retire(&mut self, submission: &mut Submission, patience: Duration) -> Result<bool> {
        let node = &self.card.node;
        let resets = || self.context.and_then(|context| node.resets(context).ok()).unwrap_or_default();
        if !node.wait(submission.object().handle(), patience).map_err(failed_to("wait for a batch"))? {
            return match resets() {
                resets @ Resets { guilty: 1.., .. } => Err(reset_error(resets)),
                _ => Ok(false),
            };
        }
        let now = clock::now();
        submission.object().flush(submission.batch.results_range());
        // The kernel reports a batch that a reset cut short as done, like any other.
        if !submission.batch.has_finished() {
            return Err(reset_error(resets()));
        }
        if let Some(marks) = self.marks.as_mut().filter(|_| submission.is_timed) {
            marks.ticks.extend(submission.batch.timestamps());
            marks.anchor = (marks.ticks.pop().unwrap_or(0), now);
        }
        for ((pace, load), ticks) in submission.laps.iter().zip(submission.batch.laps()) {
            pace.note(*load, Duration::from_secs(ticks.into()) / self.card.timestamp_frequency);
        }
        Ok(true)
    }

    /// Gives up the context with all that runs in it.
    fn abandon(&mut self) {
        (self.open, self.state) = (None, ContextState::new(self.card.gpu.platform, self.card.revision));
        for submission in self.running.drain(..) {
            submission.objects.values().chain([submission.object()]).for_each(|object| object.forbid_reuse());
        }
        if let Some(context) = self.context.take().filter(|_| self.card.is_own()) {
            self.card.node.destroy_context(context);
        }
    }

    /// Waits until all work so far is done.
    pub fn drain(&mut self) -> Result<()> {
        if !self.card.is_own() && (self.open.is_some() || !self.running.is_empty()) {
            return fail(CL_OUT_OF_RESOURCES, "the work belongs to the parent of this forked process");
        }
        self.flush();
        while !self.running.is_empty() {
            self.await_oldest(PATIENCE);
        }
        self.verdict()
    }

    /// Drains, and appends the host's time of each mark. After an error the engine is ready for new work.
    pub fn finish(&mut self, times: &mut Vec<u64>) -> Result<()> {
        let outcome = self.drain();
        self.failure = None;
        if let Some(Marks { ticks, earliest, anchor: (last_tick, last_time) }) = self.marks.take() {
            let frequency = u128::from(self.card.timestamp_frequency);
            times.extend(ticks.into_iter().map(|tick| {
                let age = u128::from(last_tick.wrapping_sub(tick) & TIMESTAMP_MASK) * 1_000_000_000 / frequency;
                last_time.saturating_sub(age as u64).max(earliest)
            }));
        }
        outcome
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.abandon();
    }
}
