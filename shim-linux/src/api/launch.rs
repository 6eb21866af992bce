//! Launching kernels and native functions.

use std::sync::Arc;

use cruller_core::launch::NdRange;

use super::{enqueue::Submission, prelude::*, region::object};
use crate::{
    device::cpu::AlignedBytes,
    runtime::{Action, Invocation, Kernel, KernelLaunch, Memory, Queue, Use, Visit},
};

/// A kernel that is to be launched on `queue`.
pub fn kernel_for(queue: &Queue, kernel: Handle<Kernel>) -> Result<Shared<Kernel>> {
    let kernel = kernel.get()?;
    ensure(*kernel.context() == queue.context, CL_INVALID_CONTEXT, "the kernel belongs to another context")?;
    Ok(kernel)
}

fn invocation(queue: &Queue, kernel: Handle<Kernel>) -> Result<Arc<Invocation>> {
    kernel_for(queue, kernel)?.invocation(&queue.device)
}

/// A size for each of `dimensions`, and `unused` for the others; none for a null pointer.
pub fn sizes(dimensions: cl_uint, values: In<usize>, unused: usize) -> Option<[usize; 3]> {
    let values = values.slice(dimensions as usize)?;
    Some(std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(unused)))
}

/// The offset, the global size and the local size. A missing global size is an empty range.
pub fn range(dimensions: cl_uint, [offset, global, local]: [In<usize>; 3]) -> Result<NdRange> {
    ensure((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "work_dim is not 1, 2 or 3")?;
    let read = |values, unused| sizes(dimensions, values, unused);
    let (offset, global) = (read(offset, 0).unwrap_or_default(), read(global, 1).unwrap_or_default());
    Ok(NdRange { dimensions, offset, global, local: read(local, 1) })
}

fn launch(queue: &Queue, kernel: Handle<Kernel>, range: impl FnOnce() -> Result<NdRange>) -> Result<Action> {
    KernelLaunch::new(invocation(queue, kernel)?, queue, &range()?).map(Action::Kernel)
}

#[apply(entry_point)]
fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<Submission> {
    let range = || range(dimensions, [offset, global, local]);
    Submission::new(queue, CL_COMMAND_NDRANGE_KERNEL, |queue| launch(queue, kernel, range))
}

#[apply(entry_point)]
fn clEnqueueTask(queue: Handle<Queue>, kernel: Handle<Kernel>) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_TASK, |queue| launch(queue, kernel, || Ok(NdRange::ONE_ITEM)))
}

#[apply(entry_point)]
fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local_ret: Out<usize>,
) -> Result<()> {
    let queue = queue.on_host()?;
    let (invocation, range) = (invocation(&queue, kernel)?, range(dimensions, [offset, global, global])?);
    ensure(!range.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null or 0")?;
    range.check()?;
    ensure(!local_ret.is_null(), CL_INVALID_VALUE, "suggested_local_work_size is null")?;
    let (device, kernel) = (&queue.device, invocation.placed.kernel());
    let planner = kernel.planner(invocation.local_memory, device.capabilities(), device.compute_units());
    local_ret.write_each(planner.suggest_local_size(range.global).into_iter().take(dimensions as usize));
    Ok(())
}

#[apply(entry_point)]
fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    arguments: Out<c_void>,
    size: usize,
    buffer_count: cl_uint,
    buffers: In<Handle<Memory>>,
    slots: Out<*const c_void>,
) -> Result<Submission> {
    Submission::new(queue, CL_COMMAND_NATIVE_KERNEL, |queue| {
        ensure(queue.device.capabilities().native_kernels, CL_INVALID_OPERATION, "the device runs no native kernels")?;
        let function = function.or_fail(CL_INVALID_VALUE, "user_func is null")?;
        ensure(arguments.is_null() == (size == 0), CL_INVALID_VALUE, "args and cb_args disagree")?;
        let mut block = arguments.as_input().cast::<u8>().slice(size).unwrap_or_default().to_vec();
        let (slots, mut visits) = (slots.as_input(), Vec::new());
        let slots = slots.list(buffer_count, CL_INVALID_VALUE)?;
        for (buffer, slot) in buffers.list(buffer_count, CL_INVALID_VALUE)?.iter().zip(slots) {
            let offset = slot.addr().wrapping_sub(arguments.as_ptr().addr());
            let slot = block.get_mut(offset..).and_then(<[u8]>::first_chunk_mut);
            let slot = slot.or_fail(CL_INVALID_VALUE, "an entry of args_mem_loc is not inside args")?;
            *slot = 0usize.to_ne_bytes();
            if !buffer.is_null() {
                let buffer = object(queue, *buffer)?;
                ensure(buffer.is_buffer(), CL_INVALID_MEM_OBJECT, "an entry of mem_list is not a buffer")?;
                *slot = buffer.host_address().expose_provenance().to_ne_bytes();
                visits.push(Visit::whole(buffer, Use::Update));
            }
        }
        let call = move || {
            let mut copy = AlignedBytes::default();
            copy.assign(&block);
            // SAFETY: the application gave this function for these arguments.
            unsafe { function(if copy.is_empty() { std::ptr::null_mut() } else { copy.as_mut_ptr().cast() }) };
        };
        Ok(Action::OnHost(visits, Some(Box::new(call))))
    })
}
