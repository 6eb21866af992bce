//! The objects behind OpenCL's handles.

mod action;
mod background;
mod callbacks;
mod census;
mod command_buffer;
mod context;
mod device;
mod event;
mod invocation;
mod kernel;
mod launch;
mod memory;
mod mutable_command;
mod object;
mod platform;
mod program;
mod queue;
mod sampler;
pub mod trace;

pub use action::{Action, Base, Region, Visit};
pub use background::stand_in;
pub use command_buffer::{CommandBuffer, CommandBufferSettings};
pub use context::Context;
pub use device::Device;
pub use event::Event;
pub use invocation::Invocation;
pub use kernel::{ArgumentValue, ExecutionHint, Kernel};
pub use launch::KernelLaunch;
pub use memory::{
    AddressedBuffers, CL_CONTEXT_VA_API_DISPLAY_INTEL, HostPointer, Image, Mapping, MediaPlane, Memory, MemoryKind,
    MemoryRequest, Pin, Purpose, Reach, SharedAllocation, SharedKind, SharedMemory, SharedUse, Storage, Use,
    encode_pixel, fix_addresses, pixel_size,
};
pub use mutable_command::{LaunchSettings, MutableCommand};
pub use object::{Destructors, Kind, Object, Shared, Unowned};
pub use platform::{Platform, hidden_devices};
pub use program::{Built, Job, Program};
pub use queue::{Queue, QueueSettings};
pub use sampler::Sampler;
