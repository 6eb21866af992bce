//! Cruller's OpenCL driver for Linux, built as the ICD `libcruller.so`.
//!
//! - `api` holds the C entry points: they check arguments and turn handles into references.
//! - `runtime` holds the objects: contexts, queues, events, memory, programs.
//! - `device` holds one back end for each kind of device. Validation lives above them.
//! - `compiler` holds the worker's client and the disk cache.
//! - `os` wraps what the rest needs from Linux.

mod api;
mod compiler;
mod device;
mod error;
mod log;
mod os;
mod printf;
mod runtime;
#[doc(hidden)]
pub mod tool;

pub use api::DISPATCH;
pub use runtime::hidden_devices;
