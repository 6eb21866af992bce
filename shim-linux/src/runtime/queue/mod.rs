//! Command queues.
//!
//! Enqueuing only appends to the queue's backlog and wakes nobody. One thread at a time, the *runner*, takes commands
//! from there and hands them to the device. A thread that waits for a command becomes the runner if there is none, so
//! the usual round trip involves no other thread. Otherwise a [`background`] thread does: at once after a flush, and
//! within two milliseconds without one.

mod background;
mod backlog;
mod executor;
mod printf_buffer;

use std::sync::{
    Arc, MutexGuard,
    atomic::{AtomicBool, AtomicU32, Ordering},
};

use backlog::{Backlog, Command, Step};
use executor::{Executor, Outcome};
use opencl_sys::*;

use super::{Action, Context, Device, Event, Kind, Object, Shared, event::DueCallbacks, trace};
use crate::{
    error::{Error, Result, ensure},
    os::{Lock, fork, thread},
};

pub struct QueueSettings {
    pub flags: cl_command_queue_properties,
    /// `CL_QUEUE_SIZE`, for a queue on the device.
    pub size: u32,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_queue_properties>,
}

pub struct Queue {
    backlog: Lock<Backlog>,
    /// Locked only by the runner, which lets go of it before it runs callbacks other than commands.
    executor: Lock<Executor>,
    pub context: Shared<Context>,
    pub device: Shared<Device>,
    pub settings: QueueSettings,
    /// Whether a command may be ready and there is no runner. Changed under the backlog's lock.
    needs_runner: AtomicBool,
    /// The [`fork::generation`] of the runner; 0 if there is none.
    runner_generation: AtomicU32,
    attention: background::Attention,
    /// The first error of the device since the last `clFinish`.
    failure: Lock<Option<Error>>,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Queue {
    pub fn create(context: Shared<Context>, device: Shared<Device>, settings: QueueSettings) -> Result<Shared<Self>> {
        let is_timed = settings.flags & CL_QUEUE_PROFILING_ENABLE != 0 || trace::is_enabled();
        let queue = Object::new(Self {
            backlog: Lock::default(),
            executor: Lock::new(Executor::new(&context, &device, is_timed)?),
            context,
            device,
            settings,
            needs_runner: AtomicBool::new(false),
            runner_generation: AtomicU32::new(0),
            attention: background::Attention::default(),
            failure: Lock::default(),
        });
        queue.context.add_queue(&queue);
        Ok(queue)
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

    /// Locks the backlog, unless its runner was left behind by a `fork` and so will never finish its command.
    fn lock_backlog(&self) -> Result<MutexGuard<'_, Backlog>> {
        let generation = self.runner_generation.load(Ordering::Relaxed);
        let is_alive = generation == 0 || generation == fork::generation();
        ensure(is_alive, CL_OUT_OF_RESOURCES, "the queue was running a command when the process was forked")?;
        Ok(self.backlog.lock())
    }

    /// Unlocks the backlog after a change. Returns whether the queue now needs a runner.
    fn publish(&self, backlog: MutexGuard<'_, Backlog>) -> bool {
        let needs_runner = backlog.runner.is_none() && backlog.may_be_ready();
        if self.needs_runner.load(Ordering::Relaxed) != needs_runner {
            self.needs_runner.store(needs_runner, Ordering::SeqCst);
        }
        needs_runner
    }
}

impl Object<Queue> {
    /// Appends a command that runs after `waits`, and returns its event if `wants_event`.
    pub fn enqueue(
        self: &Arc<Self>,
        command_type: cl_command_type,
        action: Action,
        waits: Vec<Shared<Event>>,
        wants_event: bool,
    ) -> Result<Option<Shared<Event>>> {
        let event = wants_event.then(|| Event::of_command(self, command_type));
        let mut backlog = self.lock_backlog()?;
        backlog.push(Command { number: 0, command_type, action, waits, event: event.clone() });
        if self.publish(backlog) {
            background::watch(self);
        }
        Ok(event)
    }

    /// Has a background thread run whatever is ready.
    pub fn flush(self: &Arc<Self>) {
        if self.needs_runner.load(Ordering::SeqCst) {
            background::call(self);
        }
    }

    /// Waits for every command so far.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        let marker = self.enqueue(INTERNAL, Action::Marker, Vec::new(), true)?;
        marker.map_or(Ok(()), |marker| marker.wait())
    }

    /// Waits for every command so far, and reports the first that has failed since the last such report.
    pub fn finish(self: &Arc<Self>) -> Result<()> {
        self.wait()?;
        self.failure.lock().take().map_or(Ok(()), Err)
    }

    /// Takes note that an event has ended for which command `number` waits.
    pub(super) fn resume(self: &Arc<Self>, number: u64) {
        let Ok(mut backlog) = self.lock_backlog() else { return };
        backlog.resume(number);
        self.publish(backlog);
        self.flush();
    }

    /// Runs commands until `event` has ended, unless another thread is the runner. Returns the event that holds it up,
    /// if it is certain that one does.
    pub(super) fn help_until(self: &Arc<Self>, event: &Shared<Event>) -> Result<Option<Shared<Event>>> {
        let blocker = self.run(Some(event))?;
        Ok(blocker.filter(|_| self.is_in_order() && !event.has_ended()))
    }

    /// Runs commands until none is ready or `goal` has ended. Returns the event that the next command waits for.
    fn run(self: &Arc<Self>, goal: Option<&Shared<Event>>) -> Result<Option<Shared<Event>>> {
        let mut backlog = self.lock_backlog()?;
        // The runner itself comes here again from a callback that waits.
        let outer_runner = backlog.runner;
        if outer_runner.is_some_and(|runner| runner != thread::current()) {
            return Ok(None);
        }
        backlog.runner = Some(thread::current());
        self.runner_generation.store(fork::generation(), Ordering::Relaxed);
        self.needs_runner.store(false, Ordering::Relaxed);
        self.attention.note_run();

        let (mut outcomes, mut is_busy) = (Vec::new(), false);
        let blocker = loop {
            let step = if goal.is_some_and(|goal| goal.has_ended()) { Step::Stop(None) } else { backlog.next(self) };
            let step = match step {
                Step::Stop(blocker) if !is_busy => break blocker,
                step => step,
            };
            drop(backlog);
            is_busy = self.take_step(step, goal, &mut outcomes);
            backlog = self.backlog.lock();
        };

        backlog.runner = outer_runner;
        if outer_runner.is_none() {
            self.runner_generation.store(0, Ordering::Relaxed);
        }
        if self.publish(backlog) {
            background::call(self);
        }
        Ok(blocker)
    }

    /// Returns whether commands are still in flight on the device. No callback runs while any is.
    fn take_step(&self, step: Step, goal: Option<&Shared<Event>>, outcomes: &mut Vec<Outcome>) -> bool {
        let mut due = DueCallbacks::default();
        let mut executor = self.executor.lock();
        match step {
            Step::Run(command) => {
                let is_urgent = command.event.as_ref().is_some_and(|event| event.is_awaited() || Some(event) == goal);
                if let Some(event) = command.event.as_ref().filter(|event| event.status() > CL_RUNNING) {
                    // Behind other commands on the device, it may not have begun.
                    event.advance(if executor.is_idle() { CL_RUNNING } else { CL_SUBMITTED }, &mut due);
                }
                executor.start(command);
                if !is_urgent && due.is_empty() && executor.can_take_more() {
                    return true;
                }
            }
            Step::Announce(event) if executor.is_idle() => _ = event.advance(CL_RUNNING, &mut due),
            Step::Hurry(event) => event.hurry(),
            Step::Announce(_) | Step::Stop(_) => {}
        }
        executor.drain(outcomes);
        drop(executor);
        self.conclude(outcomes, &mut due);
        due.run();
        false
    }

    fn conclude(&self, outcomes: &mut Vec<Outcome>, due: &mut DueCallbacks) {
        for Outcome { command, result, times } in outcomes.drain(..) {
            let Command { command_type, action, waits, event, .. } = command;
            if command_type != INTERNAL {
                trace::command(std::ptr::from_ref(self).addr(), command_type, &action, times);
            }
            // Whoever sees the event end may expect that their own references are the last ones.
            drop((action, waits));
            let status = result.as_ref().map_or_else(|error| error.code, |()| CL_COMPLETE);
            if let Some(error) = result.err().filter(|_| status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
                self.context.report(&error);
                self.failure.lock().get_or_insert(error);
            }
            if let Some(event) = event {
                event.set_times(times);
                event.advance(status, due);
            }
        }
    }
}

/// The type of commands that the application did not ask for.
const INTERNAL: cl_command_type = 0;
