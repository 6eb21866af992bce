//! What all `clEnqueue*` calls share, and the commands that only order others.

use super::prelude::*;
use crate::runtime::{Action, Event, Queue};

impl Handle<Queue> {
    /// A queue that the host may enqueue to.
    pub fn on_host(self) -> Result<Shared<Queue>> {
        let queue = self.get()?;
        ensure(!queue.is_on_device(), CL_INVALID_COMMAND_QUEUE, "the queue is a device queue")?;
        Ok(queue)
    }
}

/// The events that a command of `queue` is to wait for.
pub fn wait_list(queue: &Queue, count: cl_uint, list: In<Handle<Event>>) -> Result<Vec<Shared<Event>>> {
    let events = list.objects(count, CL_INVALID_EVENT_WAIT_LIST);
    let events = events.or_else(|error| match error.code {
        CL_INVALID_EVENT => fail(CL_INVALID_EVENT_WAIT_LIST, error.reason),
        _ => Err(error),
    })?;
    let belong = events.iter().all(|event| event.context == queue.context);
    ensure(belong, CL_INVALID_CONTEXT, "an event belongs to another context")?;
    Ok(events)
}

/// A command whose own arguments have been checked.
pub struct Submission {
    queue: Shared<Queue>,
    command_type: cl_command_type,
    action: Action,
    is_blocking: bool,
}

impl Submission {
    /// Takes a queue, and a function that checks the other arguments against it.
    pub fn new(
        queue: Handle<Queue>,
        command_type: cl_command_type,
        action: impl FnOnce(&Shared<Queue>) -> Result<Action>,
    ) -> Result<Self> {
        let queue = queue.on_host()?;
        let action = action(&queue)?;
        Ok(Self::of(queue, command_type, action))
    }

    pub fn of(queue: Shared<Queue>, command_type: cl_command_type, action: Action) -> Self {
        Self { queue, command_type, action, is_blocking: false }
    }

    pub fn blocking(self, is_blocking: cl_bool) -> Result<Self> {
        Ok(Self { is_blocking: is_blocking != CL_FALSE, ..self })
    }

    pub fn submit(self, count: cl_uint, list: In<Handle<Event>>, event_ret: Out<cl_event>) -> Result<()> {
        let waits = wait_list(&self.queue, count, list)?;
        let users = self.queue.context.shared_memory.users_to_join(&self.action);
        users.iter().try_for_each(|users| users.make_room())?;
        let wants_event = self.is_blocking || !event_ret.is_null() || !users.is_empty();
        let Some(event) = self.queue.enqueue(self.command_type, self.action, waits, wants_event)? else {
            return Ok(());
        };
        users.iter().for_each(|users| users.add(&event));
        if self.is_blocking {
            event.wait();
            let status = event.tell_status();
            ensure(status == CL_COMPLETE, status, "the command, or one that it waited for, failed")?;
            event.report_earlier_failure()?;
        }
        if !event_ret.is_null() {
            event_ret.write(event.retain());
        }
        Ok(())
    }
}

#[apply(entry_point)]
fn clEnqueueMarkerWithWaitList(queue: Handle<Queue>) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_MARKER, |_| Ok(Action::Marker))
}

#[apply(entry_point)]
fn clEnqueueBarrierWithWaitList(queue: Handle<Queue>) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_BARRIER, |_| Ok(Action::Barrier))
}

#[apply(entry_point)]
fn clEnqueueMarker(queue: Handle<Queue>, event_ret: Out<cl_event>) -> Result<()> {
    let queue = queue.on_host()?;
    ensure(!event_ret.is_null(), CL_INVALID_VALUE, "event is null")?;
    let event = queue.enqueue(CL_COMMAND_MARKER, Action::Marker, Vec::new(), true)?;
    event_ret.write_each(event.map(|event| event.retain()));
    Ok(())
}

#[apply(entry_point)]
fn clEnqueueBarrier(queue: Handle<Queue>) -> Result<()> {
    queue.on_host()?.enqueue(CL_COMMAND_BARRIER, Action::Barrier, Vec::new(), false).map(drop)
}

#[apply(entry_point)]
fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: cl_uint, list: In<Handle<Event>>) -> Result<()> {
    let queue = queue.on_host()?;
    ensure(!list.objects(count, CL_INVALID_VALUE)?.is_empty(), CL_INVALID_VALUE, "there are no events")?;
    queue.enqueue(CL_COMMAND_BARRIER, Action::Barrier, wait_list(&queue, count, list)?, false).map(drop)
}
