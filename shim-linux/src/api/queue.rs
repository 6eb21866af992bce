//! Command queues.

use super::prelude::*;
use crate::{
    device::Priority,
    os::Lock,
    runtime::{Context, Device, Queue, QueueSettings},
};

/// The properties that a queue may have, on the host or on the device.
pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
pub const PREFERRED_DEVICE_QUEUE_SIZE: u32 = 1 << 20;
pub const MAX_DEVICE_QUEUE_SIZE: u32 = 256 << 20;
pub const MAX_DEVICE_QUEUES: u32 = 16;

fn context_and_device(context: Handle<Context>, device: Handle<Device>) -> Result<(Shared<Context>, Shared<Device>)> {
    let (context, device) = (context.get()?, device.get()?);
    ensure(context.has_device(&device), CL_INVALID_DEVICE, "the device is not in the context")?;
    Ok((context, device))
}

#[apply(entry_point)]
fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
) -> Result<Shared<Queue>> {
    let (context, device) = context_and_device(context, device)?;
    ensure(flags & !QUEUE_PROPERTIES == 0, CL_INVALID_VALUE, "unknown queue properties")?;
    Queue::create(context, device, QueueSettings { flags, size: 0, priority: None, properties: Vec::new() })
}

fn priority_named(value: cl_queue_properties) -> Result<Option<Priority>> {
    match value.try_into() {
        Ok(CL_QUEUE_PRIORITY_HIGH_KHR) => Ok(Some(Priority::High)),
        Ok(CL_QUEUE_PRIORITY_MED_KHR) => Ok(None),
        Ok(CL_QUEUE_PRIORITY_LOW_KHR) => Ok(Some(Priority::Low)),
        _ => fail(CL_INVALID_VALUE, "unknown CL_QUEUE_PRIORITY_KHR"),
    }
}

fn settings(properties: Vec<cl_queue_properties>) -> Result<QueueSettings> {
    let (mut flags, mut size, mut priority) = (0, None, None);
    for (name, value) in property_pairs(&properties, CL_INVALID_VALUE)? {
        match name.try_into() {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => size = Some(value),
            _ if name == CL_QUEUE_PRIORITY_KHR => priority = Some(priority_named(value)?),
            _ => return fail(CL_INVALID_VALUE, format!("unknown property {name:#x}")),
        }
    }
    let has = |flag| flags & flag != 0;
    let is_valid = if has(CL_QUEUE_ON_DEVICE) {
        has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
            && !has(!(QUEUE_PROPERTIES | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT))
    } else {
        size.is_none() && !has(!QUEUE_PROPERTIES)
    };
    ensure(is_valid, CL_INVALID_VALUE, "the queue's properties are unknown or do not go together")?;
    let is_ranked_on_device = priority.is_some() && has(CL_QUEUE_ON_DEVICE);
    ensure(!is_ranked_on_device, CL_INVALID_QUEUE_PROPERTIES, "a device queue has no priority")?;
    let size = size.map_or(Some(PREFERRED_DEVICE_QUEUE_SIZE), |size| size.try_into().ok());
    let size =
        size.filter(|size| *size <= MAX_DEVICE_QUEUE_SIZE).or_fail(CL_INVALID_VALUE, "CL_QUEUE_SIZE is too large")?;
    Ok(QueueSettings { flags, size, priority: priority.flatten(), properties })
}

#[apply(entry_point)]
fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
) -> Result<Shared<Queue>> {
    let (context, device) = context_and_device(context, device)?;
    let settings = settings(properties.terminated(2))?;
    let is_supported = settings.flags & CL_QUEUE_ON_DEVICE == 0 || device.capabilities().has_device_enqueue();
    ensure(is_supported, CL_INVALID_QUEUE_PROPERTIES, "the device has no device queues")?;
    if settings.flags & CL_QUEUE_ON_DEVICE_DEFAULT == 0 {
        return Queue::create(context, device, settings);
    }
    // Threads that ask for the default queue together must get the same one.
    static CREATING_DEFAULT: Lock<()> = Lock::new(());
    let _creating = CREATING_DEFAULT.lock();
    let queue = context.default_queue(&device).map_or_else(|| Queue::create(context.clone(), device, settings), Ok)?;
    context.set_default_queue(&queue);
    Ok(queue)
}

#[apply(entry_point)]
fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<Queue>,
) -> Result<()> {
    let (context, device) = context_and_device(context, device)?;
    ensure(device.capabilities().has_device_enqueue(), CL_INVALID_OPERATION, "the device has no device queues")?;
    let queue = queue.get()?;
    let suits = queue.is_on_device() && queue.device == device && queue.context == context;
    ensure(suits, CL_INVALID_COMMAND_QUEUE, "the queue is not on this device in this context")?;
    context.set_default_queue(&queue);
    Ok(())
}

#[apply(entry_point)]
fn clGetCommandQueueInfo(queue: Handle<Queue>, name: cl_command_queue_info) -> Result<Answer> {
    let queue = queue.get()?;
    match name {
        CL_QUEUE_CONTEXT => answer(&queue.context),
        CL_QUEUE_DEVICE => answer(&queue.device),
        CL_QUEUE_REFERENCE_COUNT => answer(queue.reference_count()),
        CL_QUEUE_PROPERTIES => answer(queue.settings.flags),
        CL_QUEUE_PROPERTIES_ARRAY => answer(&queue.settings.properties),
        CL_QUEUE_SIZE if queue.is_on_device() => answer(queue.settings.size),
        CL_QUEUE_SIZE => fail(CL_INVALID_COMMAND_QUEUE, "only a device queue has a size"),
        CL_QUEUE_DEVICE_DEFAULT => answer(queue.context.default_queue(&queue.device).as_ref()),
        _ => unknown_query(name),
    }
}

#[apply(entry_point)]
fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    flags: cl_command_queue_properties,
    _enable: cl_bool,
    _old_flags: Out<cl_command_queue_properties>,
) -> Result<()> {
    queue.get()?;
    ensure(flags & !QUEUE_PROPERTIES == 0, CL_INVALID_VALUE, "unknown queue properties")?;
    fail(CL_INVALID_OPERATION, "since OpenCL 1.1, a queue's properties are fixed when it is created")
}

#[apply(entry_point)]
fn clFlush(queue: Handle<Queue>) -> Result<()> {
    queue.on_host()?.flush();
    Ok(())
}

#[apply(entry_point)]
fn clFinish(queue: Handle<Queue>) -> Result<()> {
    queue.on_host()?.finish()
}
