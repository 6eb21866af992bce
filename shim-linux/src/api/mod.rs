//! The C entry points. Each checks its arguments as the specification words it, then calls the runtime.

mod absent;
mod answer;
mod argument;
mod command_buffer;
mod context;
mod device;
mod device_info;
mod dispatch;
mod enqueue;
mod entry;
mod event;
mod external;
mod handles;
mod image;
mod kernel;
mod kernel_info;
mod launch;
mod map;
mod media;
mod memory;
mod mutable_dispatch;
mod platform;
mod program;
mod program_info;
mod queue;
mod region;
mod sampler;
mod spirv_support;
mod svm;
mod transfer;
mod unified;

use answer::Answer;
use argument::{Argument, Out};
pub use dispatch::DISPATCH;

/// What nearly every file of entry points needs.
mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use macro_rules_attribute::apply;
    pub use opencl_sys::*;

    pub(super) use super::entry::entry_point;
    pub use super::{
        answer::{answer, unknown_query},
        argument::{Handle, In, Out, UserData, property_pairs},
    };
    pub use crate::{
        error::{OrFail, Result, ensure, fail},
        runtime::Shared,
    };
}
