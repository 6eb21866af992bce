//! What the `cruller` command needs beyond the OpenCL API. It is no part of the crate's public interface.
//!
//! To build for a target, with no device: `WorkingDirectory::current().build(&target, &options, |builder| ...)`.

pub use crate::compiler::{CachingCompiler, WorkingDirectory, cache, file_that_holds, worker_environment, worker_path};
pub use crate::device::target_named;

/// What the compiler builds for on the default device.
pub fn target_of_first_device() -> Option<&'static cruller_core::compiler::Target> {
    Some(crate::runtime::Platform::get().devices().first()?.backend.target())
}
