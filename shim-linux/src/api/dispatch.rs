//! The dispatch table, and the functions that are found by name.

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;

use super::{context::*, device::*, kernel::*, kernel_info::*, platform::*, program::*, program_info::*};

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
    clCreateProgramWithSource,
    clCreateProgramWithIL,
    clCreateProgramWithBinary,
    clCreateProgramWithBuiltInKernels,
    clRetainProgram,
    clReleaseProgram,
    clSetProgramReleaseCallback,
    clSetProgramSpecializationConstant,
    clBuildProgram,
    clCompileProgram,
    clLinkProgram,
    clUnloadCompiler,
    clUnloadPlatformCompiler,
    clGetProgramInfo,
    clGetProgramBuildInfo,
    clCreateKernel,
    clCreateKernelsInProgram,
    clCloneKernel,
    clRetainKernel,
    clReleaseKernel,
    clSetKernelArg,
    clSetKernelArgSVMPointer,
    clSetKernelExecInfo,
    clGetKernelInfo,
    clGetKernelArgInfo,
    clGetKernelWorkGroupInfo,
    clGetKernelSubGroupInfo,
];

pub fn extension_function(name: &[u8]) -> Option<*mut c_void> {
    Some(match name {
        b"clIcdGetPlatformIDsKHR" => clGetPlatformIDs as *mut c_void,
        b"clCreateProgramWithILKHR" => clCreateProgramWithIL as *mut c_void,
        b"clCreateProgramWithLLVMIntel" => clCreateProgramWithLLVMIntel as *mut c_void,
        b"clGetKernelSubGroupInfoKHR" => clGetKernelSubGroupInfo as *mut c_void,
        b"clSetKernelArgMemPointerINTEL" => clSetKernelArgMemPointerINTEL as *mut c_void,
        _ => return None,
    })
}
