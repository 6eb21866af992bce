//! `cl_khr_command_buffer`. Most commands are defined beside their `clEnqueue*` twins.

use super::{enqueue::Submission, prelude::*};
use crate::runtime::{Action, CommandBuffer, CommandBufferSettings, Event, Queue};

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, which `opencl-sys` has wrong.
const BUFFER_ASSERTS: cl_command_buffer_properties_khr = 0x12B7;

/// The command buffer that a command's first two arguments name.
pub fn recording_into(commands: Handle<CommandBuffer>, queue: Handle<Queue>) -> Result<Shared<CommandBuffer>> {
    let commands = commands.get()?;
    ensure(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "a recorded command names no queue")?;
    Ok(commands)
}

/// Whether a `cl_mutable_dispatch_asserts_khr` promises that no update adds work-groups.
pub fn keeps_group_counts(asserts: cl_mutable_dispatch_asserts_khr) -> Result<bool> {
    let unknown = asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    ensure(unknown == 0, CL_INVALID_VALUE, "unknown assertions").map(|()| asserts != 0)
}

/// A command whose own arguments have been checked.
pub struct Recording {
    commands: Shared<CommandBuffer>,
    action: Action,
}

impl Recording {
    /// Takes the arguments that every command starts with, and a function that checks the others against the queue.
    pub fn new(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: In<cl_properties>,
        action: impl FnOnce(&Shared<Queue>) -> Result<Action>,
    ) -> Result<Self> {
        let commands = recording_into(commands, queue)?;
        ensure(properties.read().is_none_or(|name| name == 0), CL_INVALID_VALUE, "the command has no properties")?;
        Ok(Self { action: action(&commands.queue)?, commands })
    }

    pub fn record(
        self,
        count: cl_uint,
        waits: In<cl_sync_point_khr>,
        sync_point: Out<cl_sync_point_khr>,
        mutable_handle: Out<cl_mutable_command_khr>,
    ) -> Result<()> {
        ensure(mutable_handle.is_null(), CL_INVALID_VALUE, "only launches are mutable")?;
        sync_point.write(self.commands.record(self.action, waits.list(count, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)?)?);
        Ok(())
    }
}

#[apply(entry_point)]
fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: In<Handle<Queue>>,
    properties: In<cl_command_buffer_properties_khr>,
) -> Result<Shared<CommandBuffer>> {
    let Some(queue) = queues.read().filter(|_| count == 1) else {
        return fail(CL_INVALID_VALUE, "a command buffer has exactly one queue");
    };
    let queue = queue.on_host()?;
    let mut settings = CommandBufferSettings { properties: properties.terminated(2), ..Default::default() };
    for (name, value) in property_pairs(&settings.properties, CL_INVALID_VALUE)? {
        // Simultaneous use costs nothing, so it is always allowed.
        const FLAGS: cl_command_buffer_flags_khr =
            CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
        match (name, value & !FLAGS) {
            (CL_COMMAND_BUFFER_FLAGS_KHR, 0) => settings.is_mutable = value & CL_COMMAND_BUFFER_MUTABLE_KHR != 0,
            (CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR) => {
                return fail(CL_INVALID_PROPERTY, "the flag belongs to an extension that the device lacks");
            }
            (BUFFER_ASSERTS, _) => settings.keeps_group_counts = keeps_group_counts(value)?,
            _ => return fail(CL_INVALID_VALUE, "unknown property"),
        }
    }
    Ok(CommandBuffer::create(queue, settings))
}

#[apply(entry_point)]
fn clFinalizeCommandBufferKHR(commands: Handle<CommandBuffer>) -> Result<()> {
    commands.get()?.finalize()
}

#[apply(entry_point)]
fn clCommandBarrierWithWaitListKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
) -> Result<Recording> {
    Recording::new(commands, queue, properties, |_| Ok(Action::Nothing))
}

#[apply(entry_point)]
fn clEnqueueCommandBufferKHR(
    queue_count: cl_uint,
    queues: In<Handle<Queue>>,
    commands: Handle<CommandBuffer>,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<()> {
    let commands = commands.get()?;
    let action = commands.action()?;
    let queue = match queues.list(queue_count, CL_INVALID_VALUE)? {
        [] => commands.queue.clone(),
        [queue] => queue.on_host()?,
        _ => return fail(CL_INVALID_VALUE, "a command buffer has exactly one queue"),
    };
    ensure(queue.context == commands.queue.context, CL_INVALID_CONTEXT, "the queue belongs to another context")?;
    ensure(queue.device == commands.queue.device, CL_INVALID_DEVICE, "the queue is on another device")?;
    Submission::of(queue, CL_COMMAND_COMMAND_BUFFER_KHR, action).submit(count, waits, event)
}

#[apply(entry_point)]
fn clGetCommandBufferInfoKHR(commands: Handle<CommandBuffer>, name: cl_command_buffer_info_khr) -> Result<Answer> {
    let commands = commands.get()?;
    match name {
        CL_COMMAND_BUFFER_QUEUES_KHR => answer(&commands.queue),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => answer(1u32),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => answer(commands.reference_count()),
        CL_COMMAND_BUFFER_STATE_KHR => answer(commands.state()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => answer(&commands.settings.properties),
        CL_COMMAND_BUFFER_CONTEXT_KHR => answer(&commands.queue.context),
        _ => unknown_query(name),
    }
}
