//! The objects behind OpenCL's handles.

mod context;
mod device;

mod object;
mod platform;

pub use context::Context;
pub use device::Device;
pub use object::{Destructors, Kind, Object, Shared, Unowned};
pub use platform::{Platform, hidden_devices};
