//! The dispatch table, and the functions that are found by name.

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;

use super::{
    absent::*,
    command_buffer::*,
    context::*,
    device::*,
    device_info::*,
    enqueue::*,
    event::*,
    external::*,
    handles::*,
    image::*,
    kernel::*,
    kernel_info::*,
    launch::*,
    map::*,
    media::*,
    memory::*,
    mutable_dispatch::*,
    platform::{clGetPlatformIDs as clIcdGetPlatformIDsKHR, *},
    program::*,
    program_info::*,
    queue::*,
    sampler::*,
    svm::*,
    transfer::*,
    unified::*,
};
// Extensions' names for functions that later became part of OpenCL.
use super::{
    kernel_info::clGetKernelSubGroupInfo as clGetKernelSubGroupInfoKHR,
    launch::clGetKernelSuggestedLocalWorkSize as clGetKernelSuggestedLocalWorkSizeKHR,
    program::clCreateProgramWithIL as clCreateProgramWithILKHR,
    queue::clCreateCommandQueueWithProperties as clCreateCommandQueueWithPropertiesKHR,
};

/// The compiler checks that every slot is named, and that each function has its slot's C signature.
macro_rules! table {
    ($($name:ident,)*) => { cl_icd_dispatch { $($name: Some($name),)* } };
}

/// Every OpenCL function, as the ICD loader calls it.
pub static DISPATCH: cl_icd_dispatch = table! {
    clGetPlatformIDs, clGetPlatformInfo, clGetDeviceIDs, clGetDeviceInfo, clCreateContext, clCreateContextFromType,
    clRetainContext, clReleaseContext, clGetContextInfo, clCreateCommandQueue, clRetainCommandQueue,
    clReleaseCommandQueue, clGetCommandQueueInfo, clSetCommandQueueProperty, clCreateBuffer, clCreateImage2D,
    clCreateImage3D, clRetainMemObject, clReleaseMemObject, clGetSupportedImageFormats, clGetMemObjectInfo,
    clGetImageInfo, clCreateSampler, clRetainSampler, clReleaseSampler, clGetSamplerInfo, clCreateProgramWithSource,
    clCreateProgramWithBinary, clRetainProgram, clReleaseProgram, clBuildProgram, clUnloadCompiler, clGetProgramInfo,
    clGetProgramBuildInfo, clCreateKernel, clCreateKernelsInProgram, clRetainKernel, clReleaseKernel, clSetKernelArg,
    clGetKernelInfo, clGetKernelWorkGroupInfo, clWaitForEvents, clGetEventInfo, clRetainEvent, clReleaseEvent,
    clGetEventProfilingInfo, clFlush, clFinish, clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueCopyBuffer,
    clEnqueueReadImage, clEnqueueWriteImage, clEnqueueCopyImage, clEnqueueCopyImageToBuffer, clEnqueueCopyBufferToImage,
    clEnqueueMapBuffer, clEnqueueMapImage, clEnqueueUnmapMemObject, clEnqueueNDRangeKernel, clEnqueueTask,
    clEnqueueNativeKernel, clEnqueueMarker, clEnqueueWaitForEvents, clEnqueueBarrier, clGetExtensionFunctionAddress,
    clCreateFromGLBuffer, clCreateFromGLTexture2D, clCreateFromGLTexture3D, clCreateFromGLRenderbuffer,
    clGetGLObjectInfo, clGetGLTextureInfo, clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects, clGetGLContextInfoKHR,
    clGetDeviceIDsFromD3D10KHR, clCreateFromD3D10BufferKHR, clCreateFromD3D10Texture2DKHR,
    clCreateFromD3D10Texture3DKHR, clEnqueueAcquireD3D10ObjectsKHR, clEnqueueReleaseD3D10ObjectsKHR, clSetEventCallback,
    clCreateSubBuffer, clSetMemObjectDestructorCallback, clCreateUserEvent, clSetUserEventStatus,
    clEnqueueReadBufferRect, clEnqueueWriteBufferRect, clEnqueueCopyBufferRect, clCreateSubDevicesEXT,
    clRetainDeviceEXT, clReleaseDeviceEXT, clCreateEventFromGLsyncKHR, clCreateSubDevices, clRetainDevice,
    clReleaseDevice, clCreateImage, clCreateProgramWithBuiltInKernels, clCompileProgram, clLinkProgram,
    clUnloadPlatformCompiler, clGetKernelArgInfo, clEnqueueFillBuffer, clEnqueueFillImage, clEnqueueMigrateMemObjects,
    clEnqueueMarkerWithWaitList, clEnqueueBarrierWithWaitList, clGetExtensionFunctionAddressForPlatform,
    clCreateFromGLTexture, clGetDeviceIDsFromD3D11KHR, clCreateFromD3D11BufferKHR, clCreateFromD3D11Texture2DKHR,
    clCreateFromD3D11Texture3DKHR, clCreateFromDX9MediaSurfaceKHR, clEnqueueAcquireD3D11ObjectsKHR,
    clEnqueueReleaseD3D11ObjectsKHR, clGetDeviceIDsFromDX9MediaAdapterKHR, clEnqueueAcquireDX9MediaSurfacesKHR,
    clEnqueueReleaseDX9MediaSurfacesKHR, clCreateFromEGLImageKHR, clEnqueueAcquireEGLObjectsKHR,
    clEnqueueReleaseEGLObjectsKHR, clCreateEventFromEGLSyncKHR, clCreateCommandQueueWithProperties, clCreatePipe,
    clGetPipeInfo, clSVMAlloc, clSVMFree, clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueSVMMap,
    clEnqueueSVMUnmap, clCreateSamplerWithProperties, clSetKernelArgSVMPointer, clSetKernelExecInfo, clCloneKernel,
    clCreateProgramWithIL, clEnqueueSVMMigrateMem, clGetDeviceAndHostTimer, clGetHostTimer, clGetKernelSubGroupInfo,
    clSetDefaultDeviceCommandQueue, clSetProgramReleaseCallback, clSetProgramSpecializationConstant,
    clCreateBufferWithProperties, clCreateImageWithProperties, clSetContextDestructorCallback,
    clGetKernelSuggestedLocalWorkSize, clGetKernelSubGroupInfoKHR,
};

/// The address of an extension's function.
pub fn extension_function(wanted: &[u8]) -> Option<*mut c_void> {
    macro_rules! functions {
        ($($name:ident,)*) => { [$((stringify!($name), $name as *mut c_void),)*] };
    }
    let functions = functions! {
        clIcdGetPlatformIDsKHR, clCreateProgramWithILKHR, clGetKernelSubGroupInfoKHR,
        clGetKernelSuggestedLocalWorkSizeKHR, clCreateCommandQueueWithPropertiesKHR, clCreateProgramWithLLVMIntel,
        clCreateCommandBufferKHR, clFinalizeCommandBufferKHR, clRetainCommandBufferKHR, clReleaseCommandBufferKHR,
        clEnqueueCommandBufferKHR, clGetCommandBufferInfoKHR, clCommandBarrierWithWaitListKHR, clCommandCopyBufferKHR,
        clCommandCopyBufferRectKHR, clCommandCopyBufferToImageKHR, clCommandCopyImageKHR, clCommandCopyImageToBufferKHR,
        clCommandFillBufferKHR, clCommandFillImageKHR, clCommandNDRangeKernelKHR, clCommandSVMMemcpyKHR,
        clCommandSVMMemFillKHR, clHostMemAllocINTEL, clDeviceMemAllocINTEL, clSharedMemAllocINTEL, clMemFreeINTEL,
        clMemBlockingFreeINTEL, clGetMemAllocInfoINTEL, clSetKernelArgMemPointerINTEL, clEnqueueMemFillINTEL,
        clEnqueueMemsetINTEL, clEnqueueMemcpyINTEL, clEnqueueMigrateMemINTEL, clEnqueueMemAdviseINTEL,
        clEnqueueAcquireExternalMemObjectsKHR, clEnqueueReleaseExternalMemObjectsKHR, clGetMemObjectFdIntel,
        clGetDeviceIDsFromVA_APIMediaAdapterINTEL, clCreateFromVA_APIMediaSurfaceINTEL,
        clEnqueueAcquireVA_APIMediaSurfacesINTEL, clEnqueueReleaseVA_APIMediaSurfacesINTEL,
        clUpdateMutableCommandsKHR, clGetMutableCommandInfoKHR, clSetKernelArgDevicePointerEXT,
    };
    functions.into_iter().find(|(name, _)| name.as_bytes() == wanted).map(|(_, address)| address)
}
