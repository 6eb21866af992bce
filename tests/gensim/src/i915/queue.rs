//! The engine's queue. Batches run one at a time, in the order of their submission.

use std::collections::VecDeque;
use std::io::{PipeReader, PipeWriter, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use super::context::Context;
use super::descriptors::Referent;
use super::object::Object;
use super::{Answer, Device, Errno, lock, parser};
use crate::config::FaultKind;
use crate::memory::Memory;
use crate::report::{Outcome, require};
use crate::{Check, Violation, command};

/// How late an asynchronous batch starts: long enough for a driver that does not wait to read stale results.
const LATENESS: Duration = Duration::from_millis(2);
/// Linux cancels a batch that has not ended this long after it was submitted.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// It resets a GPU that does not yield within this time, and Gen7 and Gen8 yield only between batches.
const PREEMPTION_TIMEOUT: Duration = Duration::from_millis(640);

pub struct Batch {
    pub context: Arc<Context>,
    /// Each with its GPU address, and whether the batch said that it writes it.
    pub objects: Vec<(Arc<Object>, u64, bool)>,
    pub commands: Range<u64>,
}

#[derive(Default)]
pub struct Queue {
    /// Batches are numbered from 1.
    submitted: u64,
    completed: u64,
    /// The last batch that the application has seen complete.
    seen: u64,
    /// How long each later one took by [`Config::instruction_time`](crate::Config::instruction_time).
    unseen_times: VecDeque<(u64, Duration)>,
    /// Each with the time to start it, and with `seen` as it was at its submission.
    pending: VecDeque<(Batch, Instant, u64)>,
    /// Whether some thread is working through `pending`.
    running: bool,
    /// Both ends of the sync files whose batch has not completed.
    sync_files: Vec<(u64, (PipeReader, PipeWriter))>,
}

impl Device {
    /// Queues a batch, and returns its number.
    pub(super) fn submit(&self, batch: Batch) -> u64 {
        let mut queue = lock(&self.0.queue);
        queue.submitted += 1;
        let number = queue.submitted;
        for (object, _, written) in &batch.objects {
            let mut state = object.state();
            state.last_use = number;
            state.last_write = if *written { number } else { state.last_write };
        }
        let lateness = if self.0.config.asynchronous { LATENESS } else { Duration::ZERO };
        let seen = queue.seen;
        queue.pending.push_back((batch, Instant::now() + lateness, seen));
        let idle = !std::mem::replace(&mut queue.running, true);
        drop(queue);
        if idle {
            let device = self.clone();
            let spawn = || std::thread::Builder::new().name("gensim".into()).spawn(move || device.drain());
            if !self.0.config.asynchronous || spawn().is_err() {
                self.drain();
            }
        }
        number
    }

    fn drain(&self) {
        loop {
            let mut queue = lock(&self.0.queue);
            let Some((batch, start, seen)) = queue.pending.pop_front() else {
                queue.running = false;
                return;
            };
            drop(queue);
            std::thread::sleep(start.saturating_duration_since(Instant::now()));
            self.execute(&batch, seen);
            let mut queue = lock(&self.0.queue);
            queue.completed += 1;
            let completed = queue.completed;
            queue.sync_files.extract_if(.., |(number, _)| *number <= completed).for_each(|(_, pipe)| signal(pipe));
            self.0.progress.notify_all();
        }
    }

    fn execute(&self, batch: &Batch, seen: u64) {
        if self.0.lost.load(Relaxed) || batch.context.settings().banned {
            return;
        }
        if self.inject(FaultKind::Lost) {
            self.0.lost.store(true, Relaxed);
        } else if self.inject(FaultKind::Hang) {
            batch.context.reset(self.0.config.bans);
        } else if let Err(violation) = self.run(batch).and_then(|time| self.check_time(time, seen)) {
            self.report(*violation);
            batch.context.reset(self.0.config.bans);
        }
    }

    /// Judges the batch that has just taken `time`, as if the host took none to submit all that it had not seen end.
    fn check_time(&self, time: Duration, seen: u64) -> Outcome {
        if self.0.config.instruction_time.is_none() {
            return Ok(());
        }
        let mut queue = lock(&self.0.queue);
        let number = queue.completed + 1;
        queue.unseen_times.retain(|&(earlier, _)| earlier > seen);
        queue.unseen_times.push_back((number, time));
        let waited: Duration = queue.unseen_times.iter().map(|&(_, time)| time).sum();
        require!(waited <= REQUEST_TIMEOUT, Hang, "the batch ends {waited:?} after its submission, and is cancelled");
        let yields = self.0.config.model.generation > 8 || time <= PREEMPTION_TIMEOUT;
        require!(yields, Hang, "the batch takes {time:?}, and this GPU cannot preempt it");
        Ok(())
    }

    /// Returns the time that the batch's instructions count as.
    fn run(&self, batch: &Batch) -> Outcome<Duration> {
        let model = &self.0.config.model;
        require!(
            batch.context.settings().transient || model.generation == 7 || !self.0.config.enforces(Check::Errata),
            Errata,
            "the context is persistent, so its batches would run on after the process has ended"
        );
        for (object, address, _) in &batch.objects {
            require!(object.check_pages().is_ok(), Memory, "the user memory at {address:#x} was unmapped while in use");
            object.leave_aperture();
        }
        let bindings = batch.objects.iter().map(|(object, address, _)| object.bind(*address)).collect();
        // SAFETY: the batch keeps its objects alive, and the caller of `ioctl` keeps user memory mapped.
        let memory = unsafe { Memory::new(bindings) };
        if model.generation == 7 {
            parser::check(&memory, batch.commands.clone(), model)?;
        }
        let mut hardware = lock(&batch.context.hardware);
        let start = hardware.busy_time;
        let outcome = command::run(&self.0.config, &mut hardware, &memory, batch.commands.start, None);
        batch.objects.iter().for_each(|(object, ..)| object.enter_aperture());
        outcome.map(|()| hardware.busy_time - start)
    }

    fn report(&self, violation: Violation) {
        let text = format!("gensim: {violation}\n");
        eprint!("{text}");
        if let Some(path) = &self.0.config.violations_file
            && let Err(error) =
                std::fs::File::options().append(true).open(path).and_then(|mut f| f.write_all(text.as_bytes()))
        {
            eprintln!("gensim: cannot write {}: {error}", path.display());
        }
        lock(&self.0.violations).push(violation);
    }

    /// Waits until `ready`, given the number of the last completed batch, says so. Returns false at the deadline.
    pub(super) fn wait_until(&self, deadline: Option<Instant>, mut ready: impl FnMut(u64) -> bool) -> bool {
        let timeout = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let waited = self.0.progress.wait_timeout_while(lock(&self.0.queue), timeout, |queue| !ready(queue.completed));
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    /// Waits until the CPU may read the object, or write it. Only batches that declared a write hold up a read.
    pub(super) fn wait_for_object(&self, object: &Object, for_writing: bool, deadline: Option<Instant>) -> bool {
        let number = if for_writing { object.state().last_use } else { object.state().last_write };
        let has_completed = self.wait_until(deadline, |completed| completed >= number);
        let mut queue = lock(&self.0.queue);
        queue.seen = queue.seen.max(if has_completed { number } else { 0 });
        has_completed
    }

    pub(super) fn wake_waiters(&self) {
        let _queue = lock(&self.0.queue);
        self.0.progress.notify_all();
    }

    /// A descriptor that `poll` finds readable once the batch has completed.
    pub(super) fn sync_file(&self, number: u64) -> Answer<OwnedFd> {
        let (reader, writer) = std::io::pipe().map_err(|_| Errno::last())?;
        lock(&self.0.descriptors).register(reader.as_raw_fd(), Referent::Fence(number))?;
        // Writing to a pipe that has no reader would raise `SIGPIPE` in the application.
        let own_reader = reader.try_clone().map_err(|_| Errno::last())?;
        let mut queue = lock(&self.0.queue);
        if number <= queue.completed {
            signal((own_reader, writer))
        } else {
            queue.sync_files.push((number, (own_reader, writer)))
        }
        Ok(reader.into())
    }
}

fn signal((_reader, mut writer): (PipeReader, PipeWriter)) {
    // If this fails, closing the writer still wakes `poll`.
    let _ = writer.write_all(&[1]);
}
