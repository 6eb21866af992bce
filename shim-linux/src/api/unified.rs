//! `cl_intel_unified_shared_memory`, on top of shared virtual memory.

use std::sync::Arc;

use super::{
    enqueue::Submission,
    map::migration_usage,
    memory::{KERNEL_ACCESS, UNRESTRICTED_SIZE, is_allocatable},
    prelude::*,
    region::fill,
    svm::{at_address, copy_between},
};
use crate::{
    device::Capabilities,
    os::PAGE_SIZE,
    runtime::{Action, Context, Device, Queue, SharedAllocation, SharedKind},
};

pub fn has_unified_memory(device: &Capabilities) -> bool {
    device.has_extension("cl_intel_unified_shared_memory")
}

/// What a device can do with the kind of allocation that `query` is about.
pub fn unified_capabilities(device: &Capabilities, query: cl_device_info) -> u64 {
    const IN_TURN: u64 = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    const AT_ONCE: u64 =
        CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    match query {
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL if device.svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM == 0 => 0,
        _ if device.svm & CL_DEVICE_SVM_ATOMICS == 0 => IN_TURN,
        _ => IN_TURN | AT_ONCE,
    }
}

/// The allocation's own flags, and those that it shares with buffers.
fn allocation_flags(
    properties: In<cl_mem_properties_intel>,
    memory_type: cl_unified_shared_memory_type_intel,
) -> Result<(cl_mem_alloc_flags_intel, cl_mem_flags)> {
    const PLACEMENTS: u64 = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    /// Intel's driver takes a buffer's flags under either name.
    const MEMORY_FLAGS: [u64; 2] = [CL_MEM_FLAGS as u64, 0x10001];
    let allowed =
        CL_MEM_ALLOC_WRITE_COMBINED_INTEL | if memory_type == CL_MEM_TYPE_SHARED_INTEL { PLACEMENTS } else { 0 };
    let (mut own, mut shared) = (0, 0);
    for (name, flags) in property_pairs(&properties.terminated(2), CL_INVALID_PROPERTY)? {
        match name {
            CL_MEM_ALLOC_FLAGS_INTEL if flags & !allowed == 0 && flags & PLACEMENTS != PLACEMENTS => own = flags,
            _ if MEMORY_FLAGS.contains(&name) && flags & !(KERNEL_ACCESS | UNRESTRICTED_SIZE) == 0 => shared |= flags,
            _ => return fail(CL_INVALID_PROPERTY, "the allocation's properties are unknown or do not go together"),
        }
    }
    Ok((own, shared))
}

fn allocate(
    context: Shared<Context>,
    device: Option<Shared<Device>>,
    memory_type: cl_unified_shared_memory_type_intel,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let is_supported = match &device {
        Some(device) if !context.has_device(device) => {
            return fail(CL_INVALID_DEVICE, "the device is not in the context");
        }
        Some(device) => has_unified_memory(device.capabilities()),
        None => context.capabilities().any(has_unified_memory),
    };
    ensure(is_supported, CL_INVALID_OPERATION, "the device has no unified shared memory")?;
    let ((flags, memory_flags), alignment) = (allocation_flags(properties, memory_type)?, alignment.max(1) as usize);
    let is_valid = alignment.is_power_of_two() && alignment <= 16 * PAGE_SIZE;
    ensure(is_valid, CL_INVALID_VALUE, "the alignment is not a power of two up to 64 KiB")?;
    ensure(is_allocatable(&context, size, memory_flags), CL_INVALID_BUFFER_SIZE, "the size is 0 or too large")?;
    Ok(context.allocate_shared(size, alignment, SharedKind::Unified { memory_type, flags, device })?.cast())
}

#[apply(entry_point)]
fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(context.get()?, None, CL_MEM_TYPE_HOST_INTEL, properties, size, alignment)
}

#[apply(entry_point)]
fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(context.get()?, Some(device.get()?), CL_MEM_TYPE_DEVICE_INTEL, properties, size, alignment)
}

#[apply(entry_point)]
fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(context.get()?, device.optional()?, CL_MEM_TYPE_SHARED_INTEL, properties, size, alignment)
}

fn find(context: &Context, address: usize) -> Option<Arc<SharedAllocation>> {
    context.shared_memory.find(address).filter(|allocation| matches!(allocation.kind, SharedKind::Unified { .. }))
}

fn free(context: Handle<Context>, address: *mut c_void, is_blocking: bool) -> Result<()> {
    let context = context.get()?;
    if !address.is_null() {
        let allocation = find(&context, address.addr()).filter(|allocation| allocation.range().start == address.addr());
        let allocation = allocation.or_fail(CL_INVALID_VALUE, "the pointer is not the start of an allocation")?;
        if is_blocking {
            context.shared_memory.wait_for_users(&allocation)?;
        }
        context.shared_memory.remove(address.addr());
    }
    Ok(())
}

#[apply(entry_point)]
fn clMemFreeINTEL(context: Handle<Context>, address: *mut c_void) -> Result<()> {
    free(context, address, false)
}

#[apply(entry_point)]
fn clMemBlockingFreeINTEL(context: Handle<Context>, address: *mut c_void) -> Result<()> {
    free(context, address, true)
}

#[apply(entry_point)]
fn clGetMemAllocInfoINTEL(context: Handle<Context>, address: *const c_void, name: cl_mem_info_intel) -> Result<Answer> {
    let allocation = find(&*context.get()?, address.addr());
    let range = allocation.as_ref().map_or(0..0, |allocation| allocation.range());
    let (memory_type, flags, device) = match allocation.as_ref().map(|allocation| &allocation.kind) {
        Some(SharedKind::Unified { memory_type, flags, device }) => (*memory_type, *flags, device.as_ref()),
        _ => (CL_MEM_TYPE_UNKNOWN_INTEL, 0, None),
    };
    match name {
        CL_MEM_ALLOC_TYPE_INTEL => answer(memory_type),
        CL_MEM_ALLOC_BASE_PTR_INTEL => answer(range.start),
        CL_MEM_ALLOC_SIZE_INTEL => answer(range.len()),
        CL_MEM_ALLOC_DEVICE_INTEL => answer(device),
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => answer(flags),
        _ => unknown_query(name),
    }
}

#[apply(entry_point)]
fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    to: Out<c_void>,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_MEMFILL_INTEL, |queue| {
        fill(at_address(queue, to.host(), size)?, size, pattern, pattern_size)
    })
}

#[apply(entry_point)]
fn clEnqueueMemsetINTEL(queue: Handle<Queue>, to: Out<c_void>, value: cl_int, size: usize) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_MEMFILL_INTEL, |queue| {
        Ok(Action::Fill { to: at_address(queue, to.host(), size)?, extent: [size, 1, 1], pattern: vec![value as u8] })
    })
}

#[apply(entry_point)]
fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: Out<c_void>,
    from: In<c_void>,
    size: usize,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_MEMCPY_INTEL, |queue| copy_between(queue, from, to, size))?.blocking(blocking)
}

#[apply(entry_point)]
fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    address: In<c_void>,
    size: usize,
    flags: cl_mem_migration_flags,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_MIGRATEMEM_INTEL, |queue| {
        migration_usage(flags)?;
        at_address(queue, address.host(), size).map(|_| Action::Nothing)
    })
}

#[apply(entry_point)]
fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    address: In<c_void>,
    size: usize,
    advice: cl_mem_advice_intel,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_MEMADVISE_INTEL, |queue| {
        ensure(advice == 0, CL_INVALID_VALUE, "the extension defines no advice")?;
        at_address(queue, address.host(), size).map(|_| Action::Nothing)
    })
}
