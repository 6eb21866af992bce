//! Sharing memory as dma-bufs: `cl_khr_external_memory_dma_buf` imports, and Beignet's extension exports.

use std::{
    ffi::c_int,
    os::fd::{IntoRawFd, RawFd},
};

use super::{enqueue::Submission, prelude::*, region::object};
use crate::device::Owner;
use crate::runtime::{Action, Context, Memory, Queue, Use};

const DMA_BUF: cl_mem_properties = CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR as cl_mem_properties;
const EXTENSION: &str = "cl_khr_external_memory_dma_buf";

/// A memory object's properties with their terminator. A list of devices among them has a terminator of its own.
pub fn memory_properties(list: In<cl_mem_properties>) -> Vec<cl_mem_properties> {
    let at = |index: usize| list.slice(index + 1).map_or(0, |values| values[index]);
    let mut end = 0;
    while at(end) != 0 {
        let is_list = at(end) == CL_MEM_DEVICE_HANDLE_LIST_KHR;
        end += 1;
        while is_list && at(end) != 0 {
            end += 1;
        }
        end += 1;
    }
    list.slice(end + 1).unwrap_or_default().to_vec()
}

/// What the properties of a memory object ask for.
#[derive(Default)]
struct Properties<'a> {
    dma_buf: Option<RawFd>,
    devices: Option<&'a [cl_mem_properties]>,
    has_fixed_addresses: Option<bool>,
}

fn parse(mut properties: &[cl_mem_properties]) -> Result<Properties<'_>> {
    let mut parsed = Properties::default();
    loop {
        properties = match properties {
            [] | [0] => return Ok(parsed),
            [DMA_BUF, descriptor, rest @ ..] if parsed.dma_buf.is_none() => {
                let descriptor = RawFd::try_from(*descriptor).ok();
                parsed.dma_buf = Some(descriptor.or_fail(CL_INVALID_PROPERTY, "the dma-buf is not a file descriptor")?);
                rest
            }
            [CL_MEM_DEVICE_HANDLE_LIST_KHR, rest @ ..] if parsed.devices.is_none() => {
                let (devices, rest) = rest.split_at(rest.iter().position(|&device| device == 0).unwrap_or(0));
                parsed.devices = Some(devices);
                rest.get(1..).unwrap_or_default()
            }
            [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, flag @ 0..=1, rest @ ..] if parsed.has_fixed_addresses.is_none() => {
                parsed.has_fixed_addresses = Some(*flag == 1);
                rest
            }
            _ => return fail(CL_INVALID_PROPERTY, "a memory property is unknown or repeated"),
        };
    }
}

/// The value of `CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`, if the properties have that.
pub fn has_fixed_addresses(properties: &[cl_mem_properties]) -> Result<Option<bool>> {
    Ok(parse(properties)?.has_fixed_addresses)
}

/// Checks the properties of a new memory object, and gives the dma-buf that they name.
pub fn dma_buf(context: &Context, properties: &[cl_mem_properties]) -> Result<Option<RawFd>> {
    let Properties { dma_buf, devices, .. } = parse(properties)?;
    ensure(dma_buf.is_some() || devices.is_none(), CL_INVALID_PROPERTY, "there are devices but no dma-buf")?;
    dma_buf.map(|_| context.importer()).transpose()?;
    let is_importer = |&handle: &cl_mem_properties| {
        let mut devices = context.devices.iter();
        devices.any(|device| device.handle().addr() as u64 == handle && device.capabilities().has_extension(EXTENSION))
    };
    let are_importers = devices.unwrap_or_default().iter().all(is_importer);
    ensure(are_importers, CL_INVALID_DEVICE, "a listed device is not of the context, or does not import dma-bufs")?;
    Ok(dma_buf)
}

fn hand_over(queue: &Queue, objects: &[Handle<Memory>], usage: Use) -> Result<Action> {
    let imported = |&memory| {
        let memory = object(queue, memory).or_else(|error| match error.code {
            CL_INVALID_CONTEXT => fail(CL_INVALID_COMMAND_QUEUE, error.reason),
            _ => Err(error),
        })?;
        let parsed = parse(&memory.properties)?;
        ensure(parsed.dma_buf.is_some(), CL_INVALID_MEM_OBJECT, "the object was not made from a dma-buf")?;
        let is_listed = parsed.devices.is_none_or(|devices| devices.contains(&(queue.device.handle().addr() as u64)));
        ensure(is_listed, CL_INVALID_COMMAND_QUEUE, "the object was not imported for the queue's device")?;
        Ok(memory)
    };
    Ok(Action::HandOver(objects.iter().map(imported).collect::<Result<_>>()?, usage))
}

#[apply(entry_point)]
fn clEnqueueAcquireExternalMemObjectsKHR(
    queue: Handle<Queue>,
    object_count: cl_uint,
    objects: In<Handle<Memory>>,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, |queue| {
        hand_over(queue, objects.list(object_count, CL_INVALID_VALUE)?, Use::Overwrite)
    })
}

#[apply(entry_point)]
fn clEnqueueReleaseExternalMemObjectsKHR(
    queue: Handle<Queue>,
    object_count: cl_uint,
    objects: In<Handle<Memory>>,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, |queue| {
        hand_over(queue, objects.list(object_count, CL_INVALID_VALUE)?, Use::Read)
    })
}

#[apply(entry_point)]
fn clGetMemObjectFdIntel(context: Handle<Context>, memory: Handle<Memory>, descriptor: Out<c_int>) -> Result<()> {
    let (context, memory) = (context.get()?, memory.get()?);
    ensure(memory.context == context, CL_INVALID_CONTEXT, "the object belongs to another context")?;
    ensure(!descriptor.is_null(), CL_INVALID_VALUE, "fd is null")?;
    let is_whole = memory.parent.is_none() && !memory.image().is_some_and(|image| image.has_slices());
    ensure(is_whole, CL_INVALID_MEM_OBJECT, "only a whole buffer or an image without slices can be exported")?;
    let Owner::Gen(owner) = memory.storage.host().owner() else {
        return fail(CL_INVALID_MEM_OBJECT, "the object is in the host's memory, not a Gen GPU's");
    };
    ensure(memory.media.get().is_none(), CL_INVALID_MEM_OBJECT, "the object is part of a VA-API surface")?;
    let dma_buf = owner.export()?;
    memory.storage.untile()?;
    descriptor.write(dma_buf.into_raw_fd());
    Ok(())
}
