//! Shared virtual memory.

use cruller_core::abi::BLOCK_ALIGNMENT;

use super::{
    enqueue::{Submission, wait_list},
    entry::guard,
    map::{map_usage, migration_usage, unmapping},
    memory::{KERNEL_ACCESS, UNRESTRICTED_SIZE, is_allocatable},
    prelude::*,
    region::{copy, fill, in_host},
    transfer::recordable,
};
use crate::{
    device::Layout,
    runtime::{Action, CommandBuffer, Context, Event, HostPointer, Mapping, Queue, Region, SharedKind},
};

fn check_svm(queue: &Queue) -> Result<()> {
    ensure(queue.device.capabilities().svm != 0, CL_INVALID_OPERATION, "the device has no shared virtual memory")
}

/// `size` bytes at an address, which may be in a shared allocation but must not run past its end.
pub fn at_address(queue: &Queue, pointer: Option<HostPointer>, size: usize) -> Result<Region> {
    let region = in_host(pointer, Layout::at(0), [size, 1, 1])?;
    let start = region.base.address().addr();
    let fits = queue.context.shared_memory.find(start).is_none_or(|allocation| start + size <= allocation.range().end);
    ensure(fits, CL_INVALID_VALUE, "the region runs past the end of its allocation")?;
    Ok(region)
}

pub fn copy_between(queue: &Queue, from: In<c_void>, to: Out<c_void>, size: usize) -> Result<Action> {
    copy([at_address(queue, from.host(), size)?, at_address(queue, to.host(), size)?], [size, 1, 1])
}

fn allocate(context: Handle<Context>, flags: cl_svm_mem_flags, size: usize, alignment: usize) -> Result<*mut c_void> {
    let context = context.get()?;
    let has = |flag| flags & flag != 0;
    let is_valid = !has(!(KERNEL_ACCESS | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS | UNRESTRICTED_SIZE))
        && (flags & KERNEL_ACCESS).count_ones() <= 1
        && (has(CL_MEM_SVM_FINE_GRAIN_BUFFER) || !has(CL_MEM_SVM_ATOMICS));
    ensure(is_valid, CL_INVALID_VALUE, "the flags are unknown or exclude each other")?;
    let needed = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
        | if has(CL_MEM_SVM_FINE_GRAIN_BUFFER) { CL_DEVICE_SVM_FINE_GRAIN_BUFFER } else { 0 }
        | if has(CL_MEM_SVM_ATOMICS) { CL_DEVICE_SVM_ATOMICS } else { 0 };
    let is_supported = context.capabilities().any(|device| device.svm & needed == needed);
    ensure(is_supported, CL_INVALID_OPERATION, "no device has this kind of shared virtual memory")?;
    ensure(is_allocatable(&context, size, flags), CL_INVALID_BUFFER_SIZE, "the size is 0 or too large")?;
    ensure(alignment == 0 || alignment.is_power_of_two(), CL_INVALID_VALUE, "the alignment is not a power of two")?;
    let kind = SharedKind::Virtual { is_read_only: has(CL_MEM_READ_ONLY) };
    Ok(context.allocate_shared(size, alignment.max(BLOCK_ALIGNMENT), kind)?.cast())
}

#[apply(entry_point)]
fn clSVMAlloc(context: Handle<Context>, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> *mut c_void {
    guard("clSVMAlloc", || allocate(context, flags, size, alignment as usize)).unwrap_or_default()
}

#[apply(entry_point)]
fn clSVMFree(context: Handle<Context>, address: *mut c_void) {
    // The call has no way to report an error but the log.
    let _ = guard("clSVMFree", || {
        let is_freed = context.get()?.shared_memory.remove(address.addr()).is_some();
        ensure(is_freed || address.is_null(), CL_INVALID_VALUE, "the pointer is not the start of an allocation")
    });
}

#[apply(entry_point)]
fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    pointer_count: cl_uint,
    pointers: Out<UserData>,
    callback: Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>,
    user_data: UserData,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_SVM_FREE, |queue| {
        check_svm(queue)?;
        let (pointers, queue) = (pointers.as_input().list(pointer_count, CL_INVALID_VALUE)?.to_vec(), queue.clone());
        let free = move || match callback {
            Some(callback) => {
                let mut pointers: Vec<_> = pointers.iter().map(|pointer| pointer.get()).collect();
                // SAFETY: the application gave this function for this call.
                unsafe { callback(queue.handle(), pointer_count, pointers.as_mut_ptr(), user_data.get()) };
            }
            None => pointers.iter().for_each(|pointer| drop(queue.context.shared_memory.remove(pointer.get().addr()))),
        };
        Ok(Action::OnHost(Vec::new(), Some(Box::new(free))))
    })
}

#[apply(entry_point)]
fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: Out<c_void>,
    from: In<c_void>,
    size: usize,
) -> Result<Submission> {
    let action = |queue: &Shared<Queue>| check_svm(queue).and_then(|()| copy_between(queue, from, to, size));
    Submission::new(queue, CL_COMMAND_SVM_MEMCPY, action)?.blocking(blocking)
}

#[apply(entry_point)]
fn clCommandSVMMemcpyKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    to: Out<c_void>,
    from: In<c_void>,
    size: usize,
) -> Result<Recording> {
    let action = |queue: &Shared<Queue>| check_svm(queue).and_then(|()| copy_between(queue, from, to, size));
    super::command_buffer::Recording::new(commands, queue, properties, action)
}

recordable!(
    clEnqueueSVMMemFill,
    clCommandSVMMemFillKHR,
    CL_COMMAND_SVM_MEMFILL,
    |queue, to: Out<c_void>, pattern: In<c_void>, pattern_size: usize, size: usize| check_svm(queue)
        .and_then(|()| fill(at_address(queue, to.host(), size)?, size, pattern, pattern_size))
);

#[apply(entry_point)]
fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    address: Out<c_void>,
    size: usize,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<()> {
    let queue = queue.on_host()?;
    check_svm(&queue)?;
    let Region { base, .. } = at_address(&queue, address.host(), size)?;
    ensure(size > 0, CL_INVALID_VALUE, "the size is 0")?;
    let (usage, start) = (map_usage(flags)?, base.address().addr());
    let allocation = queue.context.shared_memory.find(start);
    let submit =
        |action| Submission::of(queue, CL_COMMAND_SVM_MAP, action).blocking(blocking)?.submit(count, waits, event);
    let Some(allocation) = allocation else { return submit(Action::Nothing) };
    let layout = Layout::at(start - allocation.range().start);
    let mapping = Mapping::new(allocation.storage.clone(), layout, [size, 1, 1], usage);
    allocation.mappings.open(mapping.clone(), false, || submit(Action::Map(mapping, base)))
}

#[apply(entry_point)]
fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    address: Out<c_void>,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<()> {
    let unmap = |queue: &Shared<Queue>| {
        check_svm(queue)?;
        let Region { base, .. } = at_address(queue, address.host(), 0)?;
        // A call that fails must leave the mapping in place.
        wait_list(queue, count, waits)?;
        let start = base.address().addr();
        let mapping = queue.context.shared_memory.find(start).and_then(|allocation| allocation.mappings.close(start));
        Ok(mapping.map_or(Action::Nothing, |mapping| unmapping(mapping, base)))
    };
    Submission::new(queue, CL_COMMAND_SVM_UNMAP, unmap)?.submit(count, waits, event)
}

/// Shared memory moves when a command needs it, so a migration moves nothing.
#[apply(entry_point)]
fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    pointer_count: cl_uint,
    pointers: Out<In<c_void>>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_SVM_MIGRATE_MEM, |queue| {
        check_svm(queue)?;
        migration_usage(flags)?;
        ensure(pointer_count > 0, CL_INVALID_VALUE, "there are no pointers")?;
        let (pointers, sizes) = (pointers.as_input(), sizes.slice(pointer_count as usize).unwrap_or_default());
        for (index, pointer) in pointers.list(pointer_count, CL_INVALID_VALUE)?.iter().enumerate() {
            at_address(queue, pointer.host(), sizes.get(index).copied().unwrap_or(0))?;
        }
        Ok(Action::Nothing)
    })
}
