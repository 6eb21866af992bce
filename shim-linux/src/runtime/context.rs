//! Contexts.

use opencl_sys::{CL_INVALID_CONTEXT, cl_context_properties, cl_int};

use super::{Destructors, Device, Kind, Object, Shared};
use crate::{device::Capabilities, error::Error, log::log};

/// The application's `pfn_notify`.
pub type ErrorListener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    /// Never empty, and free of duplicates.
    pub devices: Vec<Shared<Device>>,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_context_properties>,
    listener: Option<ErrorListener>,
    pub destructors: Destructors,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    pub fn create(
        devices: Vec<Shared<Device>>,
        properties: Vec<cl_context_properties>,
        listener: Option<ErrorListener>,
    ) -> Shared<Self> {
        Object::new(Self { devices, properties, listener, destructors: Destructors::default() })
    }

    /// Whether `device` is one of the context's, or a sub-device of one.
    pub fn has_device(&self, device: &Object<Device>) -> bool {
        self.devices.iter().any(|own| device.is_part_of(own))
    }

    /// The capabilities of each device.
    pub fn capabilities(&self) -> impl Iterator<Item = &Capabilities> {
        self.devices.iter().map(|device| device.capabilities())
    }

    /// Reports an error that no call can return, because it arose while a command ran.
    pub fn report(&self, error: &Error) {
        log!("a command failed: {error}");
        self.notify(&error.reason);
    }

    /// Passes `message` to the application's callback.
    pub fn notify(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }
}
