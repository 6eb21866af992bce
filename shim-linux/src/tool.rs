//! What the `cruller` command needs beyond the OpenCL API. It is no part of the crate's public interface.
//!
//! To build for a target, with no device: `WorkingDirectory::current().build(&target, &options, |builder| ...)`.

pub use crate::compiler::{CachingCompiler, WorkingDirectory, cache, worker_path};
pub use crate::device::i915::target as gen_target;
