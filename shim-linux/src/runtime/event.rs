//! Events.

use std::{
    collections::LinkedList,
    sync::{
        Arc, MutexGuard,
        atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering},
    },
};

use opencl_sys::*;

use super::{
    Context, Object, Queue, Shared, background,
    callbacks::{self, CallbackList, Callbacks},
    queue::LOST_IN_FORK,
};
use crate::{
    error::{Result, ensure},
    os::{ForkSafeLock, clock, futex},
};

/// How long a waiting thread spins before it sleeps, in nanoseconds.
const SPIN_TIME: u64 = 20_000;

#[derive(Default)]
struct Listeners {
    callbacks: CallbackList,
    /// Queues whose command with this number waits for the event's end.
    commands: LinkedList<(Shared<Queue>, u64)>,
}

pub struct Event {
    /// None for a user event.
    pub queue: Option<Shared<Queue>>,
    pub context: Shared<Context>,
    pub command_type: cl_command_type,
    /// That of its command in the queue.
    number: AtomicU64,
    /// A `cl_int` that only falls. Threads sleep on it.
    status: AtomicU32,
    /// Whether anything sleeps or listens, or ever did.
    is_awaited: AtomicBool,
    /// Whether its error goes back to one of the driver, and not to a user event.
    is_failure: AtomicBool,
    listeners: ForkSafeLock<Listeners>,
    /// When the command was queued, started and ended, if its queue is profiled.
    times: [AtomicU64; 3],
}

impl Event {
    fn create(context: Shared<Context>, queue: Option<Shared<Queue>>, command_type: cl_command_type) -> Shared<Self> {
        let status = if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED };
        let queued = if queue.as_ref().is_some_and(|queue| queue.is_profiled()) { clock::now() } else { 0 };
        Object::new(Self {
            queue,
            context,
            command_type,
            status: AtomicU32::new(status as u32),
            is_awaited: AtomicBool::new(false),
            number: AtomicU64::new(0),
            is_failure: AtomicBool::new(false),
            listeners: ForkSafeLock::default(),
            times: [queued, 0, 0].map(AtomicU64::new),
        })
    }

    pub fn user(context: Shared<Context>) -> Shared<Self> {
        Self::create(context, None, CL_COMMAND_USER)
    }

    pub(super) fn of_command(queue: &Shared<Queue>, command_type: cl_command_type) -> Shared<Self> {
        Self::create(queue.context.clone(), Some(queue.clone()), command_type)
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Ordering::SeqCst) as cl_int
    }

    /// Whether it is complete or has failed.
    pub fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.is_awaited.load(Ordering::SeqCst)
    }

    pub(super) fn number(&self) -> u64 {
        self.number.load(Ordering::Relaxed)
    }

    pub(super) fn set_number(&self, number: u64) {
        self.number.store(number, Ordering::Relaxed);
    }

    pub(super) fn is_failure(&self) -> bool {
        self.is_failure.load(Ordering::Acquire)
    }

    pub(super) fn mark_as_failure(&self) {
        self.is_failure.store(true, Ordering::Release);
    }

    /// The status, for the application. A failure that it sees here is not returned by a later wait.
    pub fn tell_status(&self) -> cl_int {
        let status = self.status();
        if status < CL_COMPLETE && self.is_failure() {
            _ = self.report_earlier_failure();
        }
        status
    }

    /// Returns the failure of an earlier command of the queue, unless the application has heard of it.
    pub fn report_earlier_failure(&self) -> Result<()> {
        self.queue.as_ref().map_or(Ok(()), |queue| queue.failures.report_up_to(self.number()))
    }

    /// When the command was queued, started and ended.
    pub fn times(&self) -> Option<[u64; 3]> {
        let is_timed = self.status() == CL_COMPLETE && self.queue.as_ref()?.is_profiled();
        is_timed.then(|| self.times.each_ref().map(|time| time.load(Ordering::Relaxed)))
    }

    pub(super) fn set_times(&self, [start, end]: [u64; 2]) {
        // A device's clock is mapped onto the host's only approximately.
        let early = self.times[0].load(Ordering::Relaxed).saturating_sub(start);
        self.times[1].store(start + early, Ordering::Relaxed);
        self.times[2].store(end.max(start) + early, Ordering::Relaxed);
    }

    fn callbacks(&self) -> &Arc<Callbacks> {
        self.queue.as_ref().map_or(&self.context.callbacks, |queue| &queue.callbacks)
    }

    /// Has `queue` look at its command `number` again when the event ends. Returns `false` if it has ended already.
    pub(super) fn resume_at_end(&self, queue: &Shared<Queue>, number: u64) -> bool {
        let mut listeners = self.listen();
        let is_open = !self.has_ended();
        listeners.commands.extend(is_open.then(|| (queue.clone(), number)));
        is_open
    }

    /// Any change of status that the caller does not see after this will be told to the listeners that it adds.
    fn listen(&self) -> MutexGuard<'_, Listeners> {
        let listeners = self.listeners.lock();
        self.is_awaited.store(true, Ordering::SeqCst);
        listeners
    }

    fn sleep_until_end(&self) {
        if clock::spin_until(SPIN_TIME, || self.has_ended()) {
            return;
        }
        callbacks::step_aside();
        background::run_stranded_jobs();
        self.is_awaited.store(true, Ordering::SeqCst);
        while let status @ CL_RUNNING.. = self.status() {
            futex::wait(&self.status, status as u32);
        }
    }
}

impl Object<Event> {
    /// Has `callback` called once the event has reached `status`, with that status or the event's error.
    pub fn on_status(self: &Arc<Self>, status: cl_int, callback: impl FnOnce(cl_int) + Send + 'static) {
        let (mut listeners, mut new) = (self.listen(), CallbackList::default());
        let reached = self.status();
        if reached > status {
            listeners.callbacks.push(status, callback);
            drop(listeners);
            return self.hurry();
        }
        drop(listeners);
        new.push(status, callback);
        self.callbacks().post(new.take_due(self, reached));
        self.callbacks().let_run();
    }

    /// Moves on to `status`, and tells whatever waited for that. Returns `false` if the event had ended already.
    pub(super) fn advance(self: &Arc<Self>, status: cl_int) -> bool {
        let change = |old: u32| (old as cl_int > CL_COMPLETE).then_some(status as u32);
        if self.status.fetch_update(Ordering::SeqCst, Ordering::SeqCst, change).is_err() {
            return false;
        }
        if !self.is_awaited() {
            return true;
        }
        let mut listeners = self.listeners.lock();
        let due = listeners.callbacks.take_due(self, status);
        let commands = (status <= CL_COMPLETE).then(|| std::mem::take(&mut listeners.commands));
        drop(listeners);
        self.callbacks().post(due);
        if let Some(commands) = commands {
            futex::wake(&self.status, u32::MAX);
            commands.into_iter().for_each(|(queue, number)| queue.resume(number));
        }
        true
    }

    /// Ends the event if its command stayed behind in the parent of a fork.
    pub(super) fn fail_if_lost(self: &Arc<Self>) {
        if !self.has_ended() && self.queue.as_ref().is_some_and(|queue| queue.has_lost(self.number())) {
            self.mark_as_failure();
            self.advance(LOST_IN_FORK);
        }
    }

    /// Makes sure that the command progresses although no thread waits for it.
    pub fn hurry(self: &Arc<Self>) {
        self.fail_if_lost();
        if let Some(queue) = self.queue.as_ref().filter(|_| !self.has_ended()) {
            queue.flush();
        }
    }

    /// Ends a user event.
    pub fn set_user_status(self: &Arc<Self>, status: cl_int) -> Result<()> {
        ensure(self.advance(status), CL_INVALID_OPERATION, "the user event's status is already set")?;
        self.callbacks().let_run();
        Ok(())
    }

    /// Waits for the event's end, and meanwhile runs the commands that it depends on if no other thread does.
    pub fn wait(self: &Arc<Self>) {
        // Each holds up the one before it, and the first holds up this event.
        let mut blockers = LinkedList::new();
        while !self.has_ended() {
            let awaited = blockers.back().unwrap_or(self);
            awaited.fail_if_lost();
            if let Some(blocker) = awaited.queue.as_ref().and_then(|queue| queue.help_until(awaited)) {
                blockers.push_back(blocker);
            } else {
                awaited.sleep_until_end();
                blockers.pop_back();
            }
        }
        self.callbacks().let_run();
    }
}
