//! The C boundary: every entry point is a plain function that returns a [`Result`], under `#[apply(entry_point)]`.

use std::{
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
};

use opencl_sys::{CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int};

use super::Out;
use crate::{
    error::{Error, Result, fail},
    log::log,
    os::{heap, sanitizer, thread},
    runtime::{self, Kind, Shared},
};

/// Makes a function callable from C. Its arguments are [`Argument`](super::Argument)s, and its result decides the
/// rest of the C signature:
///
/// | Result | Arguments added | C result |
/// |---|---|---|
/// | `Result<()>` | | the error code |
/// | `Result<Answer>` | `param_value_size`, `param_value`, `param_value_size_ret` | the error code |
/// | `Result<Submission>` | the wait list with its count, `event` | the error code |
/// | `Result<Recording>` | the sync points with their count, `sync_point`, `mutable_handle` | the error code |
/// | `Result<Shared<T>>`, `Result<*mut c_void>` | `errcode_ret` | the retained handle or the pointer; null on error |
/// | any other type | | that value; its default after a panic |
macro_rules! entry_point {
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> Result<()> $body:block) => {
        entry_point!(@export $(#[$meta])* $name($($argument: $type),*) -> opencl_sys::cl_int {
            $crate::api::entry::status(stringify!($name), move || $body)
        });
    };
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> Result<Answer> $body:block) => {
        entry_point!(@export $(#[$meta])* $name(
            $($argument: $type,)* size: usize, value: $crate::api::Out<std::ffi::c_void>, size_ret: $crate::api::Out<usize>
        ) -> opencl_sys::cl_int {
            let query = move || -> $crate::error::Result<$crate::api::Answer> { $body };
            $crate::api::entry::status(stringify!($name), move || query()?.write(size, value, size_ret))
        });
    };
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> Result<Submission> $body:block) => {
        entry_point!(@export $(#[$meta])* $name(
            $($argument: $type,)* count: u32, waits: In<Handle<$crate::runtime::Event>>, event: Out<opencl_sys::cl_event>
        ) -> opencl_sys::cl_int {
            let command = move || -> $crate::error::Result<$crate::api::enqueue::Submission> { $body };
            $crate::api::entry::status(stringify!($name), move || command()?.submit(count, waits, event))
        });
    };
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> Result<Recording> $body:block) => {
        entry_point!(@export $(#[$meta])* $name(
            $($argument: $type,)* count: u32, waits: In<u32>, point: Out<u32>, mutable: Out<*mut std::ffi::c_void>
        ) -> opencl_sys::cl_int {
            let command = move || -> $crate::error::Result<$crate::api::command_buffer::Recording> { $body };
            $crate::api::entry::status(stringify!($name), move || command()?.record(count, waits, point, mutable))
        });
    };
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> Result<$made:ty> $body:block) => {
        entry_point!(@export $(#[$meta])* $name(
            $($argument: $type,)* errcode_ret: $crate::api::Out<opencl_sys::cl_int>
        ) -> *mut std::ffi::c_void {
            $crate::api::entry::created::<$made>(stringify!($name), errcode_ret, move || $body)
        });
    };
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $plain:ty)? $body:block) => {
        entry_point!(@export $(#[$meta])* $name($($argument: $type),*) $(-> $plain)? {
            $crate::api::entry::plain(stringify!($name), move || $body)
        });
    };
    (@export $(#[$meta:meta])* $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block) => {
        $(#[$meta])*
        #[allow(non_snake_case, reason = "OpenCL's own name")]
        pub unsafe extern "C" fn $name($($argument: <$type as $crate::api::Argument>::Raw),*) $(-> $result)? {
            // SAFETY: the C caller passes what the OpenCL specification requires for this argument.
            $(let $argument = unsafe { <$type as $crate::api::Argument>::from_raw($argument) };)*
            $body
        }
    };
}
pub(super) use entry_point;

/// Whether the call with this name keeps no memory. An application needs these to get out of a shortage.
#[cold]
fn keeps_no_memory(name: &str) -> bool {
    const STARTS: [&str; 12] = [
        "clFinish",
        "clFlush",
        "clGet",
        "clIcd",
        "clMemBlockingFree",
        "clMemFree",
        "clRelease",
        "clRetain",
        "clSVMFree",
        "clSetUserEventStatus",
        "clUnload",
        "clWaitForEvents",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Runs a call's body, logs its failure, and turns a panic or a shortage of memory into an error.
pub fn guard<T>(name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let call = || {
        if !heap::is_exhausted() {
            thread::allocate_locals();
        } else if !keeps_no_memory(name) {
            return Err(Error::OUT_OF_HOST_MEMORY);
        }
        let result = body();
        runtime::stand_in();
        result
    };
    sanitizer::in_driver(|| {
        catch_unwind(AssertUnwindSafe(call))
            .unwrap_or_else(|_| fail(CL_OUT_OF_RESOURCES, "internal error in the driver"))
            .inspect_err(|error| log!("{name}: {error}"))
    })
}

pub fn plain<T: Default>(name: &str, body: impl FnOnce() -> T) -> T {
    guard(name, || Ok(body())).unwrap_or_default()
}

pub fn status(name: &str, body: impl FnOnce() -> Result<()>) -> cl_int {
    guard(name, body).map_or_else(|error| error.code, |()| CL_SUCCESS)
}

pub fn created<T: Created>(name: &str, errcode_ret: Out<cl_int>, body: impl FnOnce() -> Result<T>) -> *mut c_void {
    let (pointer, code) = guard(name, body).map_or_else(|error| (std::ptr::null_mut(), error.code), T::hand_over);
    errcode_ret.write(code);
    pointer
}

/// The result of a call that reports its error code through `errcode_ret`.
pub trait Created {
    /// The C result and the error code.
    fn hand_over(self) -> (*mut c_void, cl_int);
}

impl<T: Kind> Created for Shared<T> {
    fn hand_over(self) -> (*mut c_void, cl_int) {
        (self.retain(), CL_SUCCESS)
    }
}

/// A retained handle together with an error code, as a failed link returns its program.
impl Created for (*mut c_void, cl_int) {
    fn hand_over(self) -> (*mut c_void, cl_int) {
        self
    }
}

impl Created for *mut c_void {
    fn hand_over(self) -> (*mut c_void, cl_int) {
        (self, CL_SUCCESS)
    }
}
