//! Command queues.
//!
//! Enqueuing only appends to the queue's backlog and wakes nobody. One thread at a time, the *runner*, takes commands
//! from there and hands them to the device. A thread that waits for a command becomes the runner if there is none, so
//! the usual round trip involves no other thread. Otherwise a [`background`] thread does: at once after a flush, and
//! within two milliseconds without one.

mod backlog;
mod executor;
mod failures;
mod printf_buffer;
mod runner;
mod watcher;

use std::sync::{
    Arc, MutexGuard,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use backlog::{Backlog, Command, INTERNAL, SpareBoxes};
use failures::Failures;
use opencl_sys::*;
use runner::{Equipment, WaitingKernel};

use super::{
    Action, Context, Device, Event, Object, Shared,
    background::{self, Job},
    callbacks::Callbacks,
};
use crate::{
    device::Priority,
    error::{Error, Result},
    os::{ForkSafeLock, fork},
};

pub struct QueueSettings {
    pub flags: cl_command_queue_properties,
    /// `CL_QUEUE_SIZE`, for a queue on the device.
    pub size: u32,
    pub priority: Option<Priority>,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_queue_properties>,
}

#[derive(Default)]
struct State {
    backlog: Backlog,
    /// The thread that runs the queue.
    runner: Option<usize>,
    waiting_kernel: Option<WaitingKernel>,
    #[expect(clippy::vec_box, reason = "each run takes one out and puts it back, which should not copy it")]
    spare_equipment: Vec<Box<Equipment>>,
    spare_boxes: SpareBoxes,
}

pub struct Queue {
    state: ForkSafeLock<State>,
    pub context: Shared<Context>,
    pub device: Shared<Device>,
    pub settings: QueueSettings,
    runs_kernels_on_host: bool,
    /// Whether a command may be ready and there is no runner. Changed under the lock.
    needs_runner: AtomicBool,
    /// Whether a background thread has been asked to run the queue, and has yet to.
    is_called: fork::Flag,
    activity: watcher::Activity,
    /// How many commands were enqueued, and how many of those have ended. A forked child may not get at the state.
    enqueued: AtomicU64,
    concluded: AtomicU64,
    /// Commands with lower numbers will never run, as the queue was busy when this process was forked.
    first_since_fork: AtomicU64,
    pub(super) failures: Failures,
    pub(super) callbacks: Arc<Callbacks>,
}

impl Queue {
    pub fn create(context: Shared<Context>, device: Shared<Device>, settings: QueueSettings) -> Result<Shared<Self>> {
        let equipment = Equipment::new(&context, &device, &settings)?;
        Ok(Object::new(Self {
            state: ForkSafeLock::new(State { spare_equipment: vec![equipment], ..State::default() }),
            runs_kernels_on_host: device.backend.uses_host_memory(),
            context,
            device,
            settings,
            needs_runner: AtomicBool::new(false),
            is_called: fork::Flag::default(),
            activity: watcher::Activity::default(),
            enqueued: AtomicU64::new(0),
            concluded: AtomicU64::new(0),
            first_since_fork: AtomicU64::new(0),
            failures: Failures::default(),
            callbacks: Arc::default(),
        }))
    }

    pub fn is_on_device(&self) -> bool {
        self.settings.flags & CL_QUEUE_ON_DEVICE != 0
    }

    pub fn is_profiled(&self) -> bool {
        self.settings.flags & CL_QUEUE_PROFILING_ENABLE != 0
    }

    fn is_in_order(&self) -> bool {
        self.settings.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.adopt_after_fork();
        self.state.lock()
    }

    #[inline]
    fn adopt_after_fork(&self) {
        if self.state.is_inherited() {
            self.adopt();
        }
    }

    /// Makes the queue usable in the child of a fork. If it was busy, a command may be half done, and the later ones
    /// may depend on that. They all fail.
    #[cold]
    fn adopt(&self) {
        let mut first_lost = None;
        let mut state = self.state.lock_or_renew(|state| {
            let is_at_rest = state.is_some_and(|state| state.runner.is_none() && state.backlog.overtaken.is_empty());
            if !is_at_rest {
                let enqueued = self.enqueued.load(Ordering::Relaxed);
                self.first_since_fork.store(enqueued, Ordering::Relaxed);
                first_lost = Some(self.concluded.swap(enqueued, Ordering::Relaxed)).filter(|first| *first < enqueued);
            }
            is_at_rest
        });
        if let Some(number) = first_lost {
            let error = Error::new(LOST_IN_FORK, "the queue was running a command when the process was forked");
            self.failures.record(number, error);
        }
        // The thread that was to tell a command of an event's end may be gone.
        state.backlog.resume_all();
        self.publish(&state);
    }

    /// Whether command `number` was unfinished in a queue that was busy when this process was forked.
    pub(super) fn has_lost(&self, number: u64) -> bool {
        self.adopt_after_fork();
        number < self.first_since_fork.load(Ordering::Relaxed)
    }

    /// Shows a change of the locked state to other threads. Returns whether the queue now needs a runner.
    fn publish(&self, state: &State) -> bool {
        let needs_runner = state.runner.is_none() && state.backlog.may_be_ready();
        // Whoever must not miss this takes the lock first, or is the thread that goes on to call a runner.
        self.needs_runner.store(needs_runner, Ordering::Release);
        self.activity.note_runner(state.runner.is_some());
        needs_runner
    }

    fn is_active(&self) -> bool {
        let state = self.lock();
        state.runner.is_some() || state.backlog.may_be_ready()
    }
}

/// The status of a command that a fork has [lost](Queue::has_lost).
pub(super) const LOST_IN_FORK: cl_int = CL_OUT_OF_RESOURCES;

impl Object<Queue> {
    /// Appends a command that runs after `waits`, and returns its event if `wants_event`.
    pub fn enqueue(
        self: &Arc<Self>,
        command_type: cl_command_type,
        action: Action,
        waits: Vec<Shared<Event>>,
        wants_event: bool,
    ) -> Result<Option<Shared<Event>>> {
        waits.iter().for_each(|event| event.fail_if_lost());
        let event = wants_event.then(|| Event::of_command(self, command_type));
        let mut state = self.lock();
        state.backlog.reserve(command_type)?;
        let number = self.enqueued.load(Ordering::Relaxed);
        self.enqueued.store(number + 1, Ordering::Relaxed);
        event.iter().for_each(|event| event.set_number(number));
        let (action, open_waits) = (state.spare_boxes.fill(action), waits.len());
        state.backlog.push(Command { number, command_type, action, waits, open_waits, event: event.clone() });
        let needs_runner = self.publish(&state);
        drop(state);
        if needs_runner && !watcher::watch(self) {
            self.flush();
        }
        Ok(event)
    }

    /// Has a background thread run whatever is ready.
    pub fn flush(self: &Arc<Self>) {
        self.adopt_after_fork();
        if self.needs_runner.load(Ordering::Acquire) && self.is_called.raise() {
            background::submit(Job::Queue(self.clone()));
        }
    }

    /// The background thread's side of [`flush`](Self::flush).
    pub(super) fn answer_call(self: &Arc<Self>) {
        self.is_called.lower();
        if self.needs_runner.load(Ordering::SeqCst)
            && let Some(blocker) = self.run(None)
        {
            blocker.hurry();
        }
    }

    /// Waits for every command so far, and reports the first that has failed since the last such report.
    pub fn finish(self: &Arc<Self>) -> Result<()> {
        self.enqueue(INTERNAL, Action::Marker, Vec::new(), true)?.iter().for_each(|marker| marker.wait());
        self.failures.report_all()
    }

    /// Takes note that an event has ended for which command `number` waits.
    pub(super) fn resume(self: &Arc<Self>, number: u64) {
        let mut state = self.lock();
        state.backlog.resume(number);
        self.publish(&state);
        drop(state);
        self.flush();
    }

    /// Runs commands until `event` has ended, unless another thread is the runner. Returns the event that holds it up,
    /// if it is certain that one does.
    pub(super) fn help_until(self: &Arc<Self>, event: &Shared<Event>) -> Option<Shared<Event>> {
        let blocker = self.run(Some(event)).filter(|_| !event.has_ended())?;
        if self.is_in_order() {
            return Some(blocker);
        }
        blocker.hurry();
        None
    }
}
