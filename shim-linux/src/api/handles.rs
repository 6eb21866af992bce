//! The types that applications hold handles to, and the calls that retain and release them.

use super::prelude::*;
use crate::runtime::{
    CommandBuffer, Context, Device, Event, Kernel, Kind, Memory, MutableCommand, Platform, Program, Queue, Sampler,
};

macro_rules! kinds {
    ($($type:ty: $invalid:ident,)*) => {$(
        impl Kind for $type {
            const INVALID: cl_int = $invalid;

            fn dispatch_table() -> *const cl_icd::cl_icd_dispatch {
                &raw const super::DISPATCH
            }
        }
    )*};
}

kinds! {
    CommandBuffer: CL_INVALID_COMMAND_BUFFER_KHR,
    Context: CL_INVALID_CONTEXT,
    Device: CL_INVALID_DEVICE,
    Event: CL_INVALID_EVENT,
    Kernel: CL_INVALID_KERNEL,
    Memory: CL_INVALID_MEM_OBJECT,
    MutableCommand: CL_INVALID_MUTABLE_COMMAND_KHR,
    Platform: CL_INVALID_PLATFORM,
    Program: CL_INVALID_PROGRAM,
    Queue: CL_INVALID_COMMAND_QUEUE,
    Sampler: CL_INVALID_SAMPLER,
}

/// Defines both calls for each type. A condition says which objects are counted, and `first` precedes a release.
macro_rules! counted {
    ($($retain:ident, $release:ident($object:ident: $type:ty) $(if $is_counted:expr)? $(, first $first:expr)?;)*) => {$(
        #[apply(entry_point)]
        fn $retain(handle: Handle<$type>) -> Result<()> {
            let $object = handle.get()?;
            $(if !$is_counted { return Ok(()); })?
            $object.retain();
            Ok(())
        }

        #[apply(entry_point)]
        fn $release(handle: Handle<$type>) -> Result<()> {
            let $object = handle.get()?;
            $(if !$is_counted { return Ok(()); })?
            $($first;)?
            $object.release()
        }
    )*};
}

counted! {
    clRetainCommandBufferKHR, clReleaseCommandBufferKHR(commands: CommandBuffer);
    clRetainCommandQueue, clReleaseCommandQueue(queue: Queue), first queue.flush();
    clRetainContext, clReleaseContext(context: Context);
    clRetainDevice, clReleaseDevice(device: Device) if device.partition.is_some();
    clRetainEvent, clReleaseEvent(event: Event);
    clRetainKernel, clReleaseKernel(kernel: Kernel);
    clRetainMemObject, clReleaseMemObject(memory: Memory);
    clRetainProgram, clReleaseProgram(program: Program);
    clRetainSampler, clReleaseSampler(sampler: Sampler);
}
