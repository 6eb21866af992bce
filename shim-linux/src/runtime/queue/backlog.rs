//! The commands of a queue that have not started, and the choice of the next.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use opencl_sys::{CL_COMPLETE, CL_SUBMITTED, cl_command_type};

use crate::{
    error::Result,
    os::heap,
    runtime::{Action, Event, Queue, Shared},
};

/// Room for more commands than this is given back when a queue runs dry.
const KEPT_CAPACITY: usize = 1 << 14;

/// The type of commands that the application did not ask for.
pub const INTERNAL: cl_command_type = 0;

pub struct Command {
    /// Its place in the order of enqueuing.
    pub number: u64,
    pub command_type: cl_command_type,
    /// Boxed, as a command is moved many times on its way to the device.
    pub action: Box<Action>,
    pub waits: Vec<Shared<Event>>,
    /// How many events at the start of `waits` may still hold it up.
    pub open_waits: usize,
    pub event: Option<Shared<Event>>,
}

impl Command {
    fn waits_for_all_earlier(&self) -> bool {
        self.waits.is_empty() && matches!(*self.action, Action::Marker | Action::Barrier)
    }

    /// The last event that holds it up. `overtaken` are commands of its queue that other threads are running.
    fn blocker(&mut self, queue: &Shared<Queue>, overtaken: &BTreeSet<u64>) -> Option<&Shared<Event>> {
        let is_open = |event: &Shared<Event>| {
            // The device keeps the order of whatever the runner has already handed to it.
            let is_ordered = event.queue.as_ref() == Some(queue) && !overtaken.contains(&event.number());
            event.status() > if is_ordered { CL_SUBMITTED } else { CL_COMPLETE }
        };
        let last = self.waits[..self.open_waits].iter().rposition(is_open);
        self.open_waits = last.map_or(0, |last| last + 1);
        last.map(|last| &self.waits[last])
    }
}

/// The boxes of finished actions. If the runner freed them, it would fight the thread that enqueues for `malloc`'s lock.
#[derive(Default)]
pub struct SpareBoxes(#[expect(clippy::vec_box, reason = "the boxes are what is kept")] Vec<Box<Action>>);

impl SpareBoxes {
    const MOST: usize = 1024;

    pub fn fill(&mut self, action: Action) -> Box<Action> {
        let Some(mut spare) = self.0.pop() else { return Box::new(action) };
        *spare = action;
        spare
    }

    /// Drops the action, which may run the application's callbacks.
    pub fn empty(&mut self, mut action: Box<Action>) {
        *action = Action::Nothing;
        self.0.push(action);
    }

    pub fn take_from(&mut self, other: &mut Self) {
        self.0.extend(other.0.drain(..).take(Self::MOST - self.0.len()));
    }
}

/// What the runner does next.
pub enum Step {
    Run(Command),
    /// Fails a command that is not ready, as there is no memory to set it aside.
    Refuse(Command),
    /// Flushes the queue of an event that a parked command waits for.
    Hurry(Shared<Event>),
    /// Nothing is ready for this runner. The first command may be waiting for this event.
    Stop(Option<Shared<Event>>),
}

#[derive(Clone, Copy)]
enum Place {
    Parked(u64),
    FirstPending,
}

#[derive(Default)]
pub struct Backlog {
    /// In the order of their numbers.
    pending: VecDeque<Command>,
    /// Commands of an out-of-order queue that were not ready, and that later ones may overtake.
    parked: BTreeMap<u64, Command>,
    /// Those of `parked` whose event has ended since.
    resumed: BTreeSet<u64>,
    /// The event that the first pending command waits for, if none may overtake that.
    stall: Option<Shared<Event>>,
    /// Commands of an out-of-order queue that are still running on a former runner.
    pub overtaken: BTreeSet<u64>,
}

impl Backlog {
    /// Makes room for one more command of this type. Room is left for a wait, so that a full queue can be finished.
    pub fn reserve(&mut self, command_type: cl_command_type) -> Result<()> {
        Ok(self.pending.try_reserve(if command_type == INTERNAL { 1 } else { 2 })?)
    }

    pub fn push(&mut self, command: Command) {
        self.pending.push_back(command);
    }

    /// Whether `command` waits for all earlier ones, and one of those has been passed.
    fn is_behind(&self, command: &Command) -> bool {
        let passed = || self.parked.keys().next().into_iter().chain(self.overtaken.first());
        command.waits_for_all_earlier() && passed().any(|number| *number < command.number)
    }

    /// The earliest command that may be ready.
    fn candidate(&self) -> Option<(Place, &Command)> {
        let freed_marker = || {
            let first = self.parked.values().next();
            first.filter(|first| first.waits_for_all_earlier() && !self.is_behind(first))
        };
        if let Some(parked) = self.resumed.first().and_then(|number| self.parked.get(number)).or_else(freed_marker) {
            return Some((Place::Parked(parked.number), parked));
        }
        let first = self.pending.front()?;
        let is_stalled = self.stall.is_some() || (matches!(*first.action, Action::Barrier) && self.is_behind(first));
        (!is_stalled).then_some((Place::FirstPending, first))
    }

    pub fn may_be_ready(&self) -> bool {
        self.candidate().is_some()
    }

    /// Has command `number` looked at again.
    pub fn resume(&mut self, number: u64) {
        if self.parked.contains_key(&number) {
            self.resumed.insert(number);
        } else if self.pending.front().is_some_and(|first| first.number == number) {
            self.stall = None;
        }
    }

    /// Has every command looked at again that waits for an event.
    pub fn resume_all(&mut self) {
        self.stall = None;
        self.resumed.extend(self.parked.values().filter(|parked| !parked.waits.is_empty()).map(|parked| parked.number));
    }

    fn take(&mut self, place: Place) -> Option<Command> {
        match place {
            Place::Parked(number) => {
                self.resumed.remove(&number);
                self.parked.remove(&number)
            }
            Place::FirstPending => self.pending.pop_front(),
        }
    }

    /// Stops at a ready command that does not suit the runner.
    pub fn next(&mut self, queue: &Shared<Queue>, suits_runner: impl Fn(&Command) -> bool) -> Step {
        while let Some((place, command)) = self.candidate() {
            let (number, is_behind) = (command.number, self.is_behind(command));
            let command = match place {
                Place::Parked(number) => self.parked.get_mut(&number),
                Place::FirstPending => self.pending.front_mut(),
            };
            let Some(command) = command else { break };
            let blocker = command.blocker(queue, &self.overtaken).cloned();
            if blocker.is_none() && !is_behind {
                return suits_runner(command).then(|| self.take(place)).flatten().map_or(Step::Stop(None), Step::Run);
            }
            if blocker.as_ref().is_some_and(|event| !event.resume_at_end(queue, number)) {
                continue;
            }
            match place {
                Place::Parked(_) => _ = self.resumed.remove(&number),
                Place::FirstPending if queue.is_in_order() || matches!(*command.action, Action::Barrier) => {
                    self.stall = blocker;
                    continue;
                }
                Place::FirstPending => match self.pending.pop_front() {
                    Some(command) if command.command_type != INTERNAL && heap::is_exhausted() => {
                        return Step::Refuse(command);
                    }
                    command => self.parked.extend(command.map(|command| (number, command))),
                },
            }
            if let Some(event) = blocker.filter(|event| event.queue.as_ref().is_some_and(|other| other != queue)) {
                return Step::Hurry(event);
            }
        }
        if self.pending.is_empty() {
            self.pending.shrink_to(KEPT_CAPACITY);
        }
        Step::Stop(self.stall.clone())
    }
}
