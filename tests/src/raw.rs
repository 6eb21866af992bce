//! The C API of the ICD loader under its own names, with its types and constants.
//!
//! The entry points are looked up when first called: `opencl-sys` only declares them under a feature that would link
//! the loader into the driver too.

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;

pub use opencl_sys::*;

/// Calls an entry point whose last parameter is `errcode_ret`, leaving that out: gives the result or the error code.
#[macro_export]
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 1;
        let created = $function($($argument,)* &mut code);
        $crate::raw::status(code).map(|()| created)
    }};
}

/// Calls a `clGet*Info` entry point, leaving out its last three parameters: gives a vector or the error code.
#[macro_export]
macro_rules! info {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::raw::query(|size, value, size_ret| $function($($argument,)* size, value, size_ret))
    };
}

/// Turns a returned code into a `Result`.
pub fn status(code: cl_int) -> Result<(), cl_int> {
    if code == CL_SUCCESS { Ok(()) } else { Err(code) }
}

/// Asks `get` for a value's size and then for the value. `T` must be valid whatever its bits.
pub fn query<T: Copy>(get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<T>, cl_int> {
    let mut size = 0;
    status(get(0, std::ptr::null_mut(), &mut size))?;
    assert!(size.is_multiple_of(size_of::<T>()), "{size} bytes are no array of {}", std::any::type_name::<T>());
    // SAFETY: queries give integers and handles, for which zero is a value.
    let mut values = vec![unsafe { std::mem::zeroed::<T>() }; size / size_of::<T>()];
    if size != 0 {
        status(get(size, values.as_mut_ptr().cast(), std::ptr::null_mut()))?;
    }
    Ok(values)
}

/// The text of a string query, which must end in its only NUL.
pub fn text(bytes: Vec<u8>) -> String {
    CStr::from_bytes_with_nul(&bytes).expect("a string query ends in one NUL").to_string_lossy().into_owned()
}

/// Strips the `Option` from a nullable function pointer type.
pub trait Nullable {
    /// The function pointer.
    type Function;
}

impl<F> Nullable for Option<F> {
    type Function = F;
}

fn loader_symbol(name: &str) -> *mut c_void {
    let symbol = std::ffi::CString::new(name).expect("an identifier holds no NUL");
    // SAFETY: both names are C strings, and the loader is never closed.
    let address = unsafe {
        let loader = libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_NOW);
        assert!(!loader.is_null(), "no ICD loader: install ocl-icd-libopencl1");
        libc::dlsym(loader, symbol.as_ptr())
    };
    assert!(!address.is_null(), "the ICD loader has no {name}");
    address
}

macro_rules! entry_points {
    ($($name:ident)*) => { pastey::paste! { $(
        #[doc = concat!("`", stringify!($name), "`.")]
        #[allow(non_upper_case_globals, reason = "OpenCL's own name")]
        pub static $name: LazyLock<<cl_function_types::[<$name _t>] as Nullable>::Function> = LazyLock::new(|| {
            // SAFETY: the loader's function of this name has the type that the headers give it.
            unsafe { std::mem::transmute_copy(&loader_symbol(stringify!($name))) }
        });
    )* } };
}

entry_points! {
    clBuildProgram clCloneKernel clCompileProgram clCreateBuffer clCreateBufferWithProperties clCreateCommandQueue
    clCreateCommandQueueWithProperties clCreateContext clCreateContextFromType clCreateImage clCreateImage2D
    clCreateImage3D clCreateImageWithProperties clCreateKernel clCreateKernelsInProgram clCreatePipe
    clCreateProgramWithBinary clCreateProgramWithBuiltInKernels clCreateProgramWithIL clCreateProgramWithSource
    clCreateSampler clCreateSamplerWithProperties clCreateSubBuffer clCreateSubDevices clCreateUserEvent
    clEnqueueBarrier clEnqueueBarrierWithWaitList clEnqueueCopyBuffer clEnqueueCopyBufferRect
    clEnqueueCopyBufferToImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueFillBuffer clEnqueueFillImage
    clEnqueueMapBuffer clEnqueueMapImage clEnqueueMarker clEnqueueMarkerWithWaitList clEnqueueMigrateMemObjects
    clEnqueueNDRangeKernel clEnqueueNativeKernel clEnqueueReadBuffer clEnqueueReadBufferRect clEnqueueReadImage
    clEnqueueSVMFree clEnqueueSVMMap clEnqueueSVMMemFill clEnqueueSVMMemcpy clEnqueueSVMMigrateMem clEnqueueSVMUnmap
    clEnqueueTask clEnqueueUnmapMemObject clEnqueueWaitForEvents clEnqueueWriteBuffer clEnqueueWriteBufferRect
    clEnqueueWriteImage clFinish clFlush clGetCommandQueueInfo clGetContextInfo clGetDeviceAndHostTimer clGetDeviceIDs
    clGetDeviceInfo clGetEventInfo clGetEventProfilingInfo clGetExtensionFunctionAddress
    clGetExtensionFunctionAddressForPlatform clGetHostTimer clGetImageInfo clGetKernelArgInfo clGetKernelInfo
    clGetKernelSubGroupInfo clGetKernelWorkGroupInfo clGetMemObjectInfo clGetPipeInfo clGetPlatformIDs
    clGetPlatformInfo clGetProgramBuildInfo clGetProgramInfo clGetSamplerInfo clGetSupportedImageFormats clLinkProgram
    clReleaseCommandQueue clReleaseContext clReleaseDevice clReleaseEvent clReleaseKernel clReleaseMemObject
    clReleaseProgram clReleaseSampler clRetainCommandQueue clRetainContext clRetainDevice clRetainEvent clRetainKernel
    clRetainMemObject clRetainProgram clRetainSampler clSVMAlloc clSVMFree clSetCommandQueueProperty
    clSetContextDestructorCallback clSetDefaultDeviceCommandQueue clSetEventCallback clSetKernelArg
    clSetKernelArgSVMPointer clSetKernelExecInfo clSetMemObjectDestructorCallback clSetProgramReleaseCallback
    clSetProgramSpecializationConstant clSetUserEventStatus clUnloadCompiler clUnloadPlatformCompiler clWaitForEvents
}
