//! Creating buffers and pipes, and what all memory objects share.

use cruller_core::abi::{BLOCK_ALIGNMENT, PIPE_PACKETS_OFFSET};

use super::{
    context::{Destructor, destructor},
    external, media,
    prelude::*,
};
use crate::{
    device::Capabilities,
    runtime::{Context, Memory, MemoryKind, MemoryRequest, fix_addresses},
};

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
/// `CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL`: the size may exceed `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
pub const UNRESTRICTED_SIZE: cl_mem_flags = 1 << 23;

pub const MAX_PACKET_SIZE: u32 = 64 << 10;

pub fn check_flags(flags: cl_mem_flags) -> Result<()> {
    ensure(flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER) == 0, CL_INVALID_VALUE, "unknown memory flags")?;
    let agree = (flags & KERNEL_ACCESS).count_ones() <= 1
        && (flags & HOST_ACCESS).count_ones() <= 1
        && (flags & CL_MEM_USE_HOST_PTR == 0 || flags & HOST_POINTER == CL_MEM_USE_HOST_PTR);
    ensure(agree, CL_INVALID_VALUE, "the memory flags exclude each other")
}

/// Checks the arguments that buffers and images share.
pub fn request(
    context: Shared<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    host: Out<c_void>,
) -> Result<MemoryRequest> {
    let dma_buf = external::dma_buf(&context, &properties)?;
    check_flags(flags & !UNRESTRICTED_SIZE)?;
    ensure(dma_buf.is_none() || flags & HOST_POINTER == 0, CL_INVALID_VALUE, "a dma-buf takes no host pointer flags")?;
    let takes_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    ensure(takes_pointer != host.is_null(), CL_INVALID_HOST_PTR, "host_ptr and the flags disagree")?;
    Ok(MemoryRequest {
        context,
        flags: if flags == 0 { CL_MEM_READ_WRITE } else { flags },
        properties,
        host: host.host(),
        dma_buf,
    })
}

/// The request for a view of `parent`: `flags` may narrow its access, and the rest is inherited.
pub fn view_request(parent: &Memory, properties: Vec<cl_mem_properties>, flags: cl_mem_flags) -> Result<MemoryRequest> {
    check_flags(flags)?;
    ensure(flags & HOST_POINTER == 0, CL_INVALID_VALUE, "a view takes no host pointer flags")?;
    let or_inherited = |group| if flags & group == 0 { parent.flags & group } else { flags & group };
    let (kernel, host) = (or_inherited(KERNEL_ACCESS), or_inherited(HOST_ACCESS));
    let narrows_kernel = parent.flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) & !kernel == 0;
    let narrows_host = parent.flags & HOST_ACCESS & !host == 0 || host == CL_MEM_HOST_NO_ACCESS;
    ensure(narrows_kernel && narrows_host, CL_INVALID_VALUE, "a view allows what its parent forbids")?;
    let flags = kernel | host | parent.flags & HOST_POINTER;
    Ok(MemoryRequest { context: parent.context.clone(), flags, properties, host: None, dma_buf: None })
}

/// Whether some device of the context takes an allocation of `size` bytes.
pub fn is_allocatable(context: &Context, size: usize, flags: cl_mem_flags) -> bool {
    let most = |device: &Capabilities| match flags & UNRESTRICTED_SIZE {
        0 => device.max_allocation,
        _ => device.global_memory,
    };
    size > 0 && context.capabilities().any(|device| size as u64 <= most(device))
}

fn create_buffer(request: MemoryRequest, size: usize) -> Result<Shared<Memory>> {
    let fits = is_allocatable(&request.context, size, request.flags);
    ensure(fits, CL_INVALID_BUFFER_SIZE, "the size is 0 or too large")?;
    let buffer = request.buffer(size)?;
    if external::has_fixed_addresses(&buffer.properties)? == Some(true) {
        fix_addresses(&buffer)?;
    }
    Ok(buffer)
}

#[apply(entry_point)]
fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Out<c_void>,
) -> Result<Shared<Memory>> {
    create_buffer(request(context.get()?, Vec::new(), flags, host)?, size)
}

#[apply(entry_point)]
fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Out<c_void>,
) -> Result<Shared<Memory>> {
    create_buffer(request(context.get()?, external::memory_properties(properties), flags, host)?, size)
}

#[apply(entry_point)]
fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    region: In<c_void>,
) -> Result<Shared<Memory>> {
    let parent = buffer.get()?;
    ensure(parent.is_buffer() && parent.parent.is_none(), CL_INVALID_MEM_OBJECT, "the parent is not a whole buffer")?;
    let request = view_request(&parent, Vec::new(), flags)?;
    ensure(create_type == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "unknown buffer_create_type")?;
    let region = region.cast::<usize>();
    let Some(&[origin, size]) = region.slice(2) else { return fail(CL_INVALID_VALUE, "buffer_create_info is null") };
    ensure(size > 0, CL_INVALID_BUFFER_SIZE, "the size is 0")?;
    let end = origin.checked_add(size).filter(|end| *end <= parent.size);
    let end = end.or_fail(CL_INVALID_VALUE, "the region is not inside the buffer")?;
    let is_aligned = origin.is_multiple_of(BLOCK_ALIGNMENT);
    ensure(is_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET, "the origin is not a multiple of 128")?;
    Ok(request.view(parent, origin..end, MemoryKind::Buffer))
}

#[apply(entry_point)]
fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_size: cl_uint,
    max_packets: cl_uint,
    properties: In<cl_pipe_properties>,
) -> Result<Shared<Memory>> {
    const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
    const MAX_PACKETS: u32 = (1 << 30) - 1;
    let context = context.get()?;
    ensure(context.capabilities().any(|device| device.has_pipes()), CL_INVALID_OPERATION, "no device has pipes")?;
    ensure(flags & !FLAGS == 0, CL_INVALID_VALUE, "a pipe takes only CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS")?;
    ensure(properties.is_null(), CL_INVALID_VALUE, "a pipe takes no properties")?;
    let is_possible = (1..=MAX_PACKET_SIZE).contains(&packet_size) && max_packets > 0;
    ensure(is_possible, CL_INVALID_PIPE_SIZE, "no pipe has this size")?;
    let size = PIPE_PACKETS_OFFSET + packet_size as usize * max_packets as usize;
    let fits = max_packets <= MAX_PACKETS && is_allocatable(&context, size, flags);
    ensure(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the pipe is too large")?;
    let flags = if flags == 0 { FLAGS } else { flags };
    MemoryRequest { context, flags, properties: Vec::new(), host: None, dma_buf: None }.pipe(packet_size, max_packets)
}

#[apply(entry_point)]
fn clGetPipeInfo(pipe: Handle<Memory>, name: cl_pipe_info) -> Result<Answer> {
    let pipe = pipe.get()?;
    let MemoryKind::Pipe { packet_size, max_packets } = pipe.kind else {
        return fail(CL_INVALID_MEM_OBJECT, "the object is not a pipe");
    };
    match name {
        CL_PIPE_PACKET_SIZE => answer(packet_size),
        CL_PIPE_MAX_PACKETS => answer(max_packets),
        CL_PIPE_PROPERTIES => answer(&pipe.properties),
        _ => unknown_query(name),
    }
}

#[apply(entry_point)]
fn clSetMemObjectDestructorCallback(memory: Handle<Memory>, callback: Destructor, user_data: UserData) -> Result<()> {
    let memory = memory.get()?;
    memory.context.note_memory_callback();
    memory.destructors.push(destructor(callback, memory.handle(), user_data)?);
    Ok(())
}

#[apply(entry_point)]
fn clGetMemObjectInfo(memory: Handle<Memory>, name: cl_mem_info) -> Result<Answer> {
    let memory = memory.get()?;
    let host = if memory.flags & CL_MEM_USE_HOST_PTR == 0 { std::ptr::null_mut() } else { memory.host_address() };
    match name {
        CL_MEM_TYPE => answer(match &memory.kind {
            MemoryKind::Buffer => CL_MEM_OBJECT_BUFFER,
            MemoryKind::Image(image) => image.object_type(),
            MemoryKind::Pipe { .. } => CL_MEM_OBJECT_PIPE,
        }),
        CL_MEM_FLAGS => answer(memory.flags),
        CL_MEM_SIZE => answer(memory.size),
        CL_MEM_HOST_PTR => answer(host),
        CL_MEM_MAP_COUNT => answer(memory.mappings.count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => answer(memory.reference_count()),
        CL_MEM_CONTEXT => answer(&memory.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => answer(memory.parent.as_ref()),
        CL_MEM_OFFSET => answer(memory.parent.as_ref().map_or(0, |parent| memory.offset - parent.offset)),
        CL_MEM_USES_SVM_POINTER => answer(memory.context.shared_memory.find(host.addr()).is_some()),
        media::CL_MEM_VA_API_MEDIA_SURFACE_INTEL => answer(media::plane_of(&memory)?.surface_address),
        CL_MEM_PROPERTIES => answer(&memory.properties),
        CL_MEM_DEVICE_ADDRESS_EXT => answer(
            memory
                .device_addresses()
                .or_fail(CL_INVALID_OPERATION, "the object has no CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT")?,
        ),
        _ => unknown_query(name),
    }
}
