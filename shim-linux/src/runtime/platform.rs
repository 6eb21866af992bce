//! The one platform and its devices.

use std::sync::{LazyLock, OnceLock};

use super::{Device, Object, Shared};
use crate::device;

pub struct Platform {
    /// Found on first use: the ICD loader asks for the platform of every driver, wanted or not.
    devices: OnceLock<(Vec<Shared<Device>>, Vec<String>)>,
}

impl Platform {
    pub fn get() -> &'static Shared<Self> {
        static PLATFORM: LazyLock<Shared<Platform>> =
            LazyLock::new(|| Object::new(Platform { devices: OnceLock::new() }));
        &PLATFORM
    }

    fn discover(&self) -> &(Vec<Shared<Device>>, Vec<String>) {
        self.devices.get_or_init(|| {
            let (backends, hidden) = device::discover();
            (backends.into_iter().map(Device::root).collect(), hidden)
        })
    }

    /// The devices, in the order of `CRULLER_DEVICES`. The first is the default.
    pub fn devices(&self) -> &[Shared<Device>] {
        &self.discover().0
    }
}

/// Why devices that `CRULLER_DEVICES` asks for are not offered, one sentence for each.
pub fn hidden_devices() -> &'static [String] {
    &Platform::get().discover().1
}
