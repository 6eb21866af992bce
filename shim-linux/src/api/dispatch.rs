//! The dispatch table, and the functions that are found by name.

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;

use super::{context::*, device::*, platform::*};

macro_rules! table {
    ($($name:ident),* $(,)?) => {
        // SAFETY: every slot is an optional function.
        cl_icd_dispatch { $($name: Some($name),)* ..unsafe { std::mem::zeroed() } }
    };
}

/// Every OpenCL function, as the ICD loader calls it.
pub static DISPATCH: cl_icd_dispatch = table![
    clGetPlatformIDs,
    clGetPlatformInfo,
    clGetExtensionFunctionAddress,
    clGetExtensionFunctionAddressForPlatform,
    clGetDeviceIDs,
    clCreateSubDevices,
    clRetainDevice,
    clReleaseDevice,
    clGetDeviceAndHostTimer,
    clGetHostTimer,
    clCreateContext,
    clCreateContextFromType,
    clRetainContext,
    clReleaseContext,
    clGetContextInfo,
    clSetContextDestructorCallback,
];

pub fn extension_function(name: &[u8]) -> Option<*mut c_void> {
    (name == b"clIcdGetPlatformIDsKHR").then_some(clGetPlatformIDs as *mut c_void)
}
