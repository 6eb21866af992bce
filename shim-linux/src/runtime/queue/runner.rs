//! What the thread does that runs a queue.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use opencl_sys::*;

use super::{
    Queue, QueueSettings,
    backlog::{Command, INTERNAL, SpareBoxes, Step},
    executor::{Executor, Outcome},
    watcher,
};
use crate::{
    device::cpu,
    error::{Error, Result},
    os::thread,
    runtime::{Action, Context, Device, Event, Object, Shared, trace},
};

/// Ticks of the watcher for which a kernel that may wait holds up ready commands. Each one that has been overtaken
/// already adds as many, so that kernels which are merely long do not all get a thread.
const TICKS_BEFORE_OVERTAKING: usize = 10;
/// How long the runner waits for a GPU before it looks for new commands to give it.
const DEVICE_PATIENCE: Duration = Duration::from_millis(1);

/// What the runner does once it has taken a step.
enum Then {
    GoOn,
    /// Ends the commands that are done within this time.
    Collect(Duration),
    Drain,
}

/// What a runner works with. The queue keeps it for the next.
pub struct Equipment {
    executor: Executor,
    outcomes: Vec<Outcome>,
    emptied: SpareBoxes,
}

impl Equipment {
    pub fn new(context: &Shared<Context>, device: &Shared<Device>, settings: &QueueSettings) -> Result<Box<Self>> {
        let is_timed = settings.flags & CL_QUEUE_PROFILING_ENABLE != 0 || trace::is_enabled();
        let executor = Executor::new(context, device, is_timed, settings.priority)?;
        Ok(Box::new(Self { executor, outcomes: Vec::new(), emptied: SpareBoxes::default() }))
    }

    /// Gives `command` to the device.
    fn start(&mut self, command: Command, goal: Option<&Shared<Event>>) -> Then {
        let is_urgent = command.event.as_ref().is_some_and(|event| event.is_awaited() || Some(event) == goal);
        if let Some(event) = &command.event {
            // Behind other commands on the device, it may not have begun.
            event.advance(if self.executor.is_idle() { CL_RUNNING } else { CL_SUBMITTED });
        }
        self.executor.start(command);
        match is_urgent {
            true => Then::Drain,
            false if self.executor.can_take_more() => Then::GoOn,
            false => Then::Collect(Duration::ZERO),
        }
    }
}

/// The command that the runner is in, if later ones may have to run before it can end.
pub struct WaitingKernel {
    number: u64,
    /// For how long it has held up a ready command.
    ticks: usize,
}

impl Queue {
    fn may_wait_for_later_commands(&self, command: &Command) -> bool {
        !self.is_in_order() && self.runs_kernels_on_host && command.action.any_kernel(|code| code.cpu().may_wait)
    }

    /// Whether a thread that waits for `goal` should run `command` itself.
    fn suits_waiting_thread(&self, command: &Command, goal: &Shared<Event>) -> bool {
        let lacks_stack = self.runs_kernels_on_host && command.action.any_kernel(|_| !cpu::has_stack_for_kernels());
        // The kernel may wait for what the thread does once it has reached its goal.
        let is_detour = || goal.command_type != INTERNAL && goal.number() != command.number;
        !(lacks_stack || (self.may_wait_for_later_commands(command) && is_detour()))
    }

    /// Ends a command's event. Its action goes to `release` first, as whoever sees the end may expect that their own
    /// references are the last ones.
    fn conclude(&self, Outcome { command, result, times }: Outcome, release: impl FnOnce(Box<Action>)) {
        let Command { number, command_type, action, waits, event, .. } = command;
        if command_type != INTERNAL {
            trace::command(std::ptr::from_ref(self).addr(), command_type, &action, times);
        }
        let status = result.as_ref().map_or_else(|error| error.code, |()| CL_COMPLETE);
        // An application that fails a user event knows what that cancels.
        let is_cancelled =
            || status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && !waits.iter().any(|event| event.is_failure());
        let failure = result.err().filter(|_| !is_cancelled());
        release(action);
        drop(waits);
        if let Some(error) = failure {
            self.context.report(&error);
            self.failures.record(number, error);
            event.iter().for_each(|event| event.mark_as_failure());
        }
        self.concluded.fetch_add(1, Ordering::Relaxed);
        if let Some(event) = event {
            event.set_times(times);
            event.advance(status);
        }
    }

    fn refuse(&self, command: Command, error: Error) {
        self.conclude(Outcome { command, result: Err(error), times: [0; 2] }, drop);
    }
}

impl Object<Queue> {
    /// Runs commands until none is ready or `goal` has ended, unless another thread is the runner. Returns the event
    /// that the next command waits for.
    pub(super) fn run(self: &Arc<Self>, goal: Option<&Shared<Event>>) -> Option<Shared<Event>> {
        let me = Some(thread::current());
        let mut state = self.lock();
        // The runner itself comes here again from a destructor's callback that waits. It cannot leave work to others.
        let outer_runner = state.runner;
        if outer_runner.is_some() && outer_runner != me {
            return None;
        }
        let suits = |command: &Command| {
            outer_runner.is_some() || goal.is_none_or(|goal| self.suits_waiting_thread(command, goal))
        };
        state.runner = me;
        self.publish(&state);
        watcher::watch(self);

        let mut equipment = state.spare_equipment.pop();
        let blocker = loop {
            let has_arrived = goal.is_some_and(|goal| goal.has_ended());
            let step = if has_arrived { Step::Stop(None) } else { state.backlog.next(self, suits) };
            let step = match step {
                Step::Stop(blocker) if equipment.as_ref().is_none_or(|held| held.executor.is_idle()) => break blocker,
                step => step,
            };
            let waiting = match &step {
                Step::Run(command) if outer_runner.is_none() && self.may_wait_for_later_commands(command) => {
                    state.waiting_kernel = Some(WaitingKernel { number: command.number, ticks: 0 });
                    Some(command.number)
                }
                _ => None,
            };
            drop(state);
            self.take_step(step, goal, &mut equipment, waiting);
            state = self.lock();
            equipment.iter_mut().for_each(|held| state.spare_boxes.take_from(&mut held.emptied));
            // It has been overtaken, or this is the child of a fork.
            if state.runner != me {
                break None;
            }
        };

        state.spare_equipment.extend(equipment);
        if state.runner == me {
            state.runner = outer_runner;
        }
        self.publish(&state);
        drop(state);
        self.flush();
        blocker
    }

    /// `waiting` is the number of the step's command, if that may be overtaken.
    fn take_step(
        &self,
        step: Step,
        goal: Option<&Shared<Event>>,
        equipment: &mut Option<Box<Equipment>>,
        waiting: Option<u64>,
    ) {
        let (mut refused, mut then) = (None, Then::Drain);
        match step {
            Step::Run(command) => {
                let new = || Equipment::new(&self.context, &self.device, &self.settings);
                match equipment.take().map_or_else(new, Ok).map(|held| equipment.insert(held)) {
                    Ok(held) => then = held.start(command, goal),
                    Err(error) => refused = Some((command, error)),
                }
            }
            Step::Refuse(command) => refused = Some((command, Error::OUT_OF_HOST_MEMORY)),
            Step::Hurry(event) => event.hurry(),
            Step::Stop(_) => then = Then::Collect(DEVICE_PATIENCE),
        }
        if matches!(then, Then::GoOn) {
            return;
        }
        let overtaken =
            waiting.filter(|number| self.lock().waiting_kernel.take_if(|own| own.number == *number).is_none());
        // A destructor's callback may wait for the queue, which waits for an overtaken command. So those come last.
        let mut released_last = None;
        if let Some(Equipment { executor, outcomes, emptied }) = equipment.as_deref_mut() {
            match then {
                Then::Collect(patience) => executor.collect(outcomes, patience),
                _ => executor.drain(outcomes),
            }
            for outcome in outcomes.drain(..) {
                self.conclude(outcome, |action| match overtaken {
                    Some(_) => released_last = Some(action),
                    None => emptied.empty(action),
                });
            }
        }
        if let Some((command, error)) = refused {
            self.refuse(command, error);
        }
        if let Some(number) = overtaken {
            self.lock().backlog.overtaken.remove(&number);
        }
        drop(released_last);
    }

    /// For each tick of the watcher. If the runner stays in a kernel that may be waiting for a later command, this
    /// leaves it to that kernel and has another thread go on.
    pub(super) fn overtake_waiting_kernel(self: &Arc<Self>) {
        if self.is_in_order() {
            return;
        }
        let mut state = self.lock();
        let patience = TICKS_BEFORE_OVERTAKING * (state.backlog.overtaken.len() + 1);
        let holds_up_others = state.backlog.may_be_ready();
        let is_overdue = |kernel: &mut WaitingKernel| {
            kernel.ticks += usize::from(holds_up_others);
            kernel.ticks >= patience
        };
        if let Some(kernel) = state.waiting_kernel.take_if(is_overdue) {
            state.backlog.overtaken.insert(kernel.number);
            state.runner = None;
            self.publish(&state);
            drop(state);
            self.flush();
        }
    }
}
