//! The commands of a queue that have not started, and the choice of the next.

use std::collections::{BTreeMap, VecDeque};

use opencl_sys::{CL_COMPLETE, CL_RUNNING, CL_SUBMITTED, cl_command_type};

use crate::runtime::{Action, Event, Queue, Shared};

/// Room for more commands than this is given back when a queue runs dry.
const KEPT_CAPACITY: usize = 1 << 14;

pub struct Command {
    /// Its place in the order of enqueuing.
    pub number: u64,
    pub command_type: cl_command_type,
    pub action: Action,
    pub waits: Vec<Shared<Event>>,
    pub event: Option<Shared<Event>>,
}

impl Command {
    fn waits_for_all_earlier(&self) -> bool {
        self.waits.is_empty() && matches!(self.action, Action::Marker | Action::Barrier)
    }
}

/// What the runner does next.
pub enum Step {
    Run(Command),
    /// Tells the next command's callbacks that it is about to run. It stays in the backlog, in case they wait for it.
    Announce(Shared<Event>),
    /// Flushes the queue of an event that a parked command waits for.
    Hurry(Shared<Event>),
    /// Nothing is ready. The first command may be waiting for this event.
    Stop(Option<Shared<Event>>),
}

#[derive(Default)]
pub struct Backlog {
    /// In the order of their numbers.
    pending: VecDeque<Command>,
    /// Commands of an out-of-order queue that are not ready, and that later ones may overtake.
    parked: BTreeMap<u64, Command>,
    /// The number of a pending command that is not ready and that none may overtake, and the event that it waits for.
    stall: Option<(u64, Option<Shared<Event>>)>,
    next_number: u64,
    /// The thread that runs the queue.
    pub runner: Option<usize>,
}

impl Backlog {
    pub fn push(&mut self, command: Command) {
        self.pending.push_back(Command { number: self.next_number, ..command });
        self.next_number += 1;
    }

    pub fn may_be_ready(&self) -> bool {
        self.pending.front().is_some_and(|first| self.stall.as_ref().is_none_or(|stall| stall.0 != first.number))
    }

    /// Has command `number` looked at again.
    pub fn resume(&mut self, number: u64) {
        // A barrier that waits for parked commands, and for no event, may now be free too.
        self.stall.take_if(|(stalled, event)| *stalled == number || event.is_none());
        self.unpark(number);
        while let Some((&marker, _)) = self.parked.first_key_value().filter(|(_, first)| first.waits_for_all_earlier())
        {
            self.unpark(marker);
        }
    }

    fn unpark(&mut self, number: u64) {
        if let Some(command) = self.parked.remove(&number) {
            self.pending.insert(self.pending.partition_point(|other| other.number < number), command);
        }
    }

    pub fn next(&mut self, queue: &Shared<Queue>) -> Step {
        while let Some(first) = self.pending.front() {
            let number = first.number;
            if !self.may_be_ready() {
                return Step::Stop(self.stall.as_ref().and_then(|stall| stall.1.clone()));
            }
            // The device keeps the order of whatever this queue has already handed to it.
            let enough = |event: &Event| if event.queue.as_ref() == Some(queue) { CL_SUBMITTED } else { CL_COMPLETE };
            let blocker = first.waits.iter().rfind(|event| event.status() > enough(event));
            let is_behind = first.waits_for_all_earlier() && self.parked.range(..number).next().is_some();
            if blocker.is_none() && !is_behind {
                return match first.event.as_ref().filter(|event| event.is_awaited() && event.status() > CL_RUNNING) {
                    Some(event) => Step::Announce(event.clone()),
                    None => self.pending.pop_front().map_or(Step::Stop(None), Step::Run),
                };
            }
            if blocker.is_some_and(|event| !event.resume_at_end(queue, number)) {
                continue;
            }
            if queue.is_in_order() || matches!(first.action, Action::Barrier) {
                self.stall = Some((number, blocker.cloned()));
            } else {
                let elsewhere =
                    blocker.filter(|event| event.queue.as_ref().is_some_and(|other| other != queue)).cloned();
                self.parked.extend(self.pending.pop_front().map(|command| (number, command)));
                if let Some(event) = elsewhere {
                    return Step::Hurry(event);
                }
            }
        }
        self.pending.shrink_to(KEPT_CAPACITY);
        Step::Stop(None)
    }
}
