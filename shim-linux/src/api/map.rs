//! Mapping and migrating memory objects.

use std::sync::Arc;

use super::{
    enqueue::{Submission, wait_list},
    prelude::*,
    region::{Pixels, in_buffer, object},
    transfer::check_host_access,
};
use crate::{
    device::{Extent, Layout},
    runtime::{Action, Base, Event, Mapping, Memory, Queue, Region, Use, Visit},
};

/// What a mapping with `flags` does to its bytes.
pub fn map_usage(flags: cl_map_flags) -> Result<Use> {
    match flags {
        CL_MAP_READ => Ok(Use::Read),
        CL_MAP_WRITE_INVALIDATE_REGION => Ok(Use::Overwrite),
        _ if flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 => Ok(Use::Update),
        _ => fail(CL_INVALID_VALUE, "the map flags are unknown or exclude each other"),
    }
}

/// What a migration with `flags` does to its bytes.
pub fn migration_usage(flags: cl_mem_migration_flags) -> Result<Use> {
    let is_known = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0;
    ensure(is_known, CL_INVALID_VALUE, "unknown migration flags")?;
    Ok(if flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0 { Use::Read } else { Use::Overwrite })
}

/// Maps a region, if `submit` takes the command that brings it to the host.
fn map(
    region: &Region,
    extent: Extent,
    flags: cl_map_flags,
    submit: impl FnOnce(Action) -> Result<()>,
) -> Result<*mut c_void> {
    let memory = region.memory().or_fail(CL_INVALID_MEM_OBJECT, "there is no memory object")?;
    let usage = map_usage(flags)?;
    check_host_access(memory, flags)?;
    ensure(!extent.contains(&0), CL_INVALID_VALUE, "the size is 0")?;
    let layout = Layout { offset: memory.offset + region.layout.offset, ..region.layout };
    let mapping = Mapping::new(memory.storage.clone(), layout, extent, usage);
    let (address, action) = (mapping.address(), Action::Map(mapping.clone(), region.base.clone()));
    memory.mappings.open(mapping, usage != Use::Read, || submit(action)).map(|()| address.cast())
}

pub fn unmapping(mapping: Arc<Mapping>, base: Base) -> Action {
    if mapping.is_for_writing() { Action::Unmap(mapping, base) } else { Action::Nothing }
}

#[apply(entry_point)]
fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<*mut c_void> {
    let region = in_buffer(&*queue.on_host()?, buffer, Layout::at(offset), [size, 1, 1])?;
    map(&region, [size, 1, 1], flags, |action| {
        Submission::new(queue, CL_COMMAND_MAP_BUFFER, |_| Ok(action))?.blocking(blocking)?.submit(count, waits, event)
    })
}

#[apply(entry_point)]
fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<*mut c_void> {
    let Pixels { image, region, extent } = Pixels::new(&*queue.on_host()?, image, origin, region)?;
    let takes_pitches = !row_pitch.is_null() && (!slice_pitch.is_null() || !image.has_slices());
    ensure(takes_pitches, CL_INVALID_VALUE, "there is nowhere to write a pitch")?;
    row_pitch.write(region.layout.row_pitch);
    slice_pitch.write(if image.has_slices() { region.layout.slice_pitch } else { 0 });
    map(&region, extent, flags, |action| {
        Submission::new(queue, CL_COMMAND_MAP_IMAGE, |_| Ok(action))?.blocking(blocking)?.submit(count, waits, event)
    })
}

#[apply(entry_point)]
fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    address: *mut c_void,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<()> {
    let unmap = |queue: &Shared<Queue>| {
        let memory = object(queue, memory)?;
        // A call that fails must leave the mapping in place.
        wait_list(queue, count, waits)?;
        let mapping = memory.mappings.close(address.addr());
        let mapping = mapping.or_fail(CL_INVALID_VALUE, "the object is not mapped at this address")?;
        Ok(unmapping(mapping, Base::Memory(memory)))
    };
    Submission::new(queue, CL_COMMAND_UNMAP_MEM_OBJECT, unmap)?.submit(count, waits, event)
}

#[apply(entry_point)]
fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    object_count: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, |queue| {
        let (objects, usage) = (objects.list(object_count, CL_INVALID_VALUE)?, migration_usage(flags)?);
        ensure(!objects.is_empty(), CL_INVALID_VALUE, "there are no memory objects")?;
        let visits =
            objects.iter().map(|memory| Ok(Visit::whole(object(queue, *memory)?, usage))).collect::<Result<_>>()?;
        Ok(if flags & CL_MIGRATE_MEM_OBJECT_HOST == 0 { Action::Migrate(visits) } else { Action::OnHost(visits, None) })
    })
}
