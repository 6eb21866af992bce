//! Events.

use super::prelude::*;
use crate::runtime::{Context, Event};

#[apply(entry_point)]
fn clWaitForEvents(count: cl_uint, list: In<Handle<Event>>) -> Result<()> {
    let events = list.objects(count, CL_INVALID_VALUE)?;
    let first = events.first().or_fail(CL_INVALID_VALUE, "there are no events")?;
    let belong_together = events.iter().all(|event| event.context == first.context);
    ensure(belong_together, CL_INVALID_CONTEXT, "the events belong to different contexts")?;
    // This thread can run only one queue at a time.
    events.iter().filter(|event| event.queue != first.queue).for_each(|event| event.hurry());
    events.iter().for_each(|event| event.wait());
    let failed = events.iter().filter(|event| event.tell_status() != CL_COMPLETE).count();
    ensure(failed == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event ended with an error")?;
    let earlier = events.iter().try_for_each(|event| event.report_earlier_failure());
    earlier.or_else(|error| fail(CL_OUT_OF_RESOURCES, format!("an earlier command failed: {error}")))
}

#[apply(entry_point)]
fn clGetEventInfo(event: Handle<Event>, name: cl_event_info) -> Result<Answer> {
    let event = event.get()?;
    match name {
        CL_EVENT_COMMAND_QUEUE => answer(event.queue.as_ref()),
        CL_EVENT_CONTEXT => answer(&event.context),
        CL_EVENT_COMMAND_TYPE => answer(event.command_type),
        CL_EVENT_REFERENCE_COUNT => answer(event.reference_count()),
        CL_EVENT_COMMAND_EXECUTION_STATUS => {
            event.hurry();
            answer(event.tell_status())
        }
        _ => unknown_query(name),
    }
}

#[apply(entry_point)]
fn clGetEventProfilingInfo(event: Handle<Event>, name: cl_profiling_info) -> Result<Answer> {
    let times = event.get()?.times();
    let [queued, start, end] =
        times.or_fail(CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not profiled, or not complete")?;
    match name {
        CL_PROFILING_COMMAND_QUEUED => answer(queued),
        CL_PROFILING_COMMAND_SUBMIT | CL_PROFILING_COMMAND_START => answer(start),
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => answer(end),
        _ => unknown_query(name),
    }
}

#[apply(entry_point)]
fn clCreateUserEvent(context: Handle<Context>) -> Result<Shared<Event>> {
    Ok(Event::user(context.get()?))
}

#[apply(entry_point)]
fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> Result<()> {
    let event = event.get()?;
    ensure(event.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event")?;
    ensure(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status is neither CL_COMPLETE nor an error")?;
    event.set_user_status(status)
}

#[apply(entry_point)]
fn clSetEventCallback(
    event: Handle<Event>,
    status: cl_int,
    callback: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    user_data: UserData,
) -> Result<()> {
    let event = event.get()?;
    let callback = callback.or_fail(CL_INVALID_VALUE, "the callback is null")?;
    ensure(matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE), CL_INVALID_VALUE, "no callback has this status")?;
    let handle = UserData::new(event.handle());
    // SAFETY: the application gave this function for this call, and the event is alive while its callbacks run.
    event.on_status(status, move |status| unsafe { callback(handle.get(), status, user_data.get()) });
    Ok(())
}
