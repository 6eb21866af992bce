//! Batches on their way through one hardware context: building, submitting, waiting, and surviving a hang.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use cruller_core::intel::{BATCH_SIZE, Batch};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::{
    card::{Card, failed_to},
    dump,
    node::Resets,
    object::Object,
};
use crate::{
    error::{Error, Result, fail},
    os::clock,
};

/// The batches that may be running before the engine waits for the oldest.
const MAX_RUNNING: usize = 8;
/// How long a wait goes before it asks whether the GPU was reset.
const PATIENCE: Duration = Duration::from_millis(250);
/// The bits of a timestamp that count.
const TIMESTAMP_MASK: u64 = (1 << 36) - 1;

pub struct BatchMemory(Arc<Object>);

impl AsMut<[u8]> for BatchMemory {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: only its batch touches the object, and never while the GPU runs it.
        unsafe { std::slice::from_raw_parts_mut(self.0.start(), BATCH_SIZE) }
    }
}

struct Submission {
    batch: Batch<BatchMemory>,
    /// All that the batch uses, by handle.
    objects: HashMap<u32, Arc<Object>>,
    is_timed: bool,
}

impl Submission {
    fn object(&self) -> &Arc<Object> {
        &self.batch.memory().0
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
    open: Option<Submission>,
    running: VecDeque<Submission>,
    /// Objects that every batch may use until the next finish, by handle.
    pub listed: HashMap<u32, Arc<Object>>,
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
            card,
            context: None,
            open: None,
            running: VecDeque::new(),
            listed: HashMap::new(),
            marks: None,
            failure: None,
        }
    }

    /// Adds a step that uses `objects` to the open batch, or to a new one if `step` finds that full.
    pub fn add<'a>(
        &mut self,
        objects: impl IntoIterator<Item = &'a Arc<Object>>,
        step: impl Fn(&mut Batch<BatchMemory>) -> cruller_core::Result<bool>,
    ) -> Result<()> {
        self.card.ensure_own()?;
        loop {
            self.failure.clone().map_or(Ok(()), Err)?;
            let open = match &mut self.open {
                Some(open) => open,
                none => {
                    let object = Object::new(&self.card, BATCH_SIZE)?;
                    let address = object.address();
                    let batch = Batch::new(self.card.gpu, BatchMemory(object), address).map_err(emission_error)?;
                    none.insert(Submission { batch, objects: HashMap::new(), is_timed: false })
                }
            };
            if step(&mut open.batch).map_err(emission_error)? {
                for object in objects {
                    open.objects.entry(object.handle()).or_insert_with(|| object.clone());
                }
                return Ok(());
            }
            self.advance(MAX_RUNNING);
        }
    }

    pub fn mark(&mut self) -> Result<()> {
        self.add([], Batch::timestamp)?;
        self.marks.get_or_insert_with(|| Marks { earliest: clock::now(), ..Marks::default() });
        Ok(())
    }

    /// Submits the open batch, and waits until no more than `most_running` are left.
    fn advance(&mut self, most_running: usize) {
        let mut outcome = self.submit();
        while self.running.len() > if outcome.is_ok() { most_running } else { 0 } {
            let Some(mut oldest) = self.running.pop_front() else { break };
            if let Err(error) = self.retire(&mut oldest) {
                self.running.push_front(oldest);
                self.abandon();
                outcome = Err(error);
            }
        }
        self.failure = self.failure.take().or(outcome.err());
    }

    fn submit(&mut self) -> Result<()> {
        let Some(mut submission) = self.open.take().filter(|open| !open.batch.is_empty()) else { return Ok(()) };
        let card = &self.card;
        let context = match self.context {
            Some(context) => context,
            None => *self.context.insert(card.node.create_context().map_err(failed_to("make a context"))?),
        };
        submission.is_timed = self.marks.is_some();
        let commands = submission.batch.close(submission.is_timed).map_err(emission_error)?;
        let length = commands.len();
        dump::batch(commands);
        submission.flush();
        submission.objects.extend(self.listed.clone());
        let pins: Vec<_> =
            submission.objects.values().chain([submission.object()]).map(|object| object.pin()).collect();
        match card.with_pool_as_reserve(|| card.node.execute(context, &pins, length, card.has_async)) {
            Ok(()) => {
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

    /// Waits for a batch, and takes its timestamps.
    fn retire(&mut self, submission: &mut Submission) -> Result<()> {
        let node = &self.card.node;
        let resets = || self.context.and_then(|context| node.resets(context).ok()).unwrap_or_default();
        while !node.wait(submission.object().handle(), PATIENCE).map_err(failed_to("wait for a batch"))? {
            if let resets @ Resets { guilty: 1.., .. } = resets() {
                return Err(reset_error(resets));
            }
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
        Ok(())
    }

    /// Gives up the context with all that runs in it.
    fn abandon(&mut self) {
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
        self.advance(0);
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Drains, and appends the host's time of each mark. After an error the engine is ready for new work.
    pub fn finish(&mut self, times: &mut Vec<u64>) -> Result<()> {
        let outcome = self.drain();
        self.failure = None;
        self.listed.clear();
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
