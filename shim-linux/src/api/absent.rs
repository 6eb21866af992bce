//! Slots of the dispatch table for extensions that no device reports. The loader calls them without checking.

use opencl_sys::*;

use super::{Argument, Out, entry};
use crate::error::{Result, fail};

fn refusal<T>(code: cl_int) -> Result<T> {
    fail(code, "Cruller does not have this call's extension")
}

/// Defines functions that fail with an error code, for any types of the listed arguments.
macro_rules! failing {
    ($code:ident $arguments:tt: $($name:ident),+) => { $(failing!(@one $code $arguments $name);)+ };
    (@one $code:ident ($($argument:ident),+) $name:ident) => {
        #[allow(non_snake_case, reason = "OpenCL's own name")]
        pub extern "C" fn $name<$($argument),+>($(_: $argument),+) -> cl_int {
            entry::status(stringify!($name), || refusal($code))
        }
    };
}

/// As `failing`, for functions that create an object. `errcode_ret` follows the listed arguments.
macro_rules! failing_to_create {
    ($code:ident $arguments:tt: $($name:ident),+) => { $(failing_to_create!(@one $code $arguments $name);)+ };
    (@one $code:ident ($($argument:ident),+) $name:ident) => {
        #[allow(non_snake_case, reason = "OpenCL's own name")]
        pub unsafe extern "C" fn $name<$($argument),+>($(_: $argument,)+ errcode_ret: *mut cl_int) -> cl_mem {
            // SAFETY: the C caller passes what the OpenCL specification requires for this argument.
            entry::created::<cl_mem>(stringify!($name), unsafe { Out::<cl_int>::from_raw(errcode_ret) }, || refusal($code))
        }
    };
}

// No context is made from an OpenGL context, and no memory object from an OpenGL object.
failing_to_create!(CL_INVALID_CONTEXT(A, B): clCreateEventFromGLsyncKHR);
failing_to_create!(CL_INVALID_CONTEXT(A, B, C): clCreateFromGLBuffer, clCreateFromGLRenderbuffer);
failing_to_create!(CL_INVALID_CONTEXT(A, B, C, D, E): clCreateFromGLTexture, clCreateFromGLTexture2D, clCreateFromGLTexture3D);
failing!(CL_INVALID_CONTEXT(A, B, C, D, E, F): clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects);
failing!(CL_INVALID_GL_OBJECT(A, B, C): clGetGLObjectInfo);
failing!(CL_INVALID_GL_OBJECT(A, B, C, D, E): clGetGLTextureInfo);

failing!(CL_INVALID_OPERATION(A): clRetainDeviceEXT, clReleaseDeviceEXT);
failing!(CL_INVALID_OPERATION(A, B, C, D, E): clGetGLContextInfoKHR, clCreateSubDevicesEXT);
failing!(CL_INVALID_OPERATION(A, B, C, D, E, F):
    clEnqueueAcquireD3D10ObjectsKHR, clEnqueueReleaseD3D10ObjectsKHR,
    clEnqueueAcquireD3D11ObjectsKHR, clEnqueueReleaseD3D11ObjectsKHR,
    clEnqueueAcquireDX9MediaSurfacesKHR, clEnqueueReleaseDX9MediaSurfacesKHR,
    clEnqueueAcquireEGLObjectsKHR, clEnqueueReleaseEGLObjectsKHR
);
failing!(CL_INVALID_OPERATION(A, B, C, D, E, F, G): clGetDeviceIDsFromD3D10KHR, clGetDeviceIDsFromD3D11KHR);
failing!(CL_INVALID_OPERATION(A, B, C, D, E, F, G, H): clGetDeviceIDsFromDX9MediaAdapterKHR);
failing_to_create!(CL_INVALID_OPERATION(A, B, C):
    clCreateFromD3D10BufferKHR, clCreateFromD3D11BufferKHR, clCreateEventFromEGLSyncKHR
);
failing_to_create!(CL_INVALID_OPERATION(A, B, C, D):
    clCreateFromD3D10Texture2DKHR, clCreateFromD3D10Texture3DKHR,
    clCreateFromD3D11Texture2DKHR, clCreateFromD3D11Texture3DKHR
);
failing_to_create!(CL_INVALID_OPERATION(A, B, C, D, E): clCreateFromDX9MediaSurfaceKHR, clCreateFromEGLImageKHR);
