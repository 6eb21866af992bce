//! Devices and sub-devices.

use std::sync::Arc;

use opencl_sys::cl_device_partition_property;

use super::{Object, Shared};
use crate::device::{Backend, Capabilities};

/// A whole device, or a share of one's compute units.
pub struct Device {
    /// Shared between a device and its sub-devices, as is everything loaded or allocated through it.
    pub backend: Arc<dyn Backend>,
    pub partition: Option<Partition>,
}

/// How a sub-device was made.
pub struct Partition {
    pub parent: Shared<Device>,
    pub compute_units: u32,
    /// The property list, with its terminator.
    pub properties: Vec<cl_device_partition_property>,
}

impl Device {
    pub(super) fn root(backend: Arc<dyn Backend>) -> Shared<Self> {
        Object::new(Self { backend, partition: None })
    }

    pub fn capabilities(&self) -> &Capabilities {
        self.backend.capabilities()
    }

    pub fn compute_units(&self) -> u32 {
        self.partition.as_ref().map_or_else(|| self.capabilities().compute_units, |share| share.compute_units)
    }
}

impl Object<Device> {
    /// A sub-device with `compute_units` of this device's.
    pub fn share(self: &Arc<Self>, compute_units: u32, properties: &[cl_device_partition_property]) -> Shared<Device> {
        let partition = Partition { parent: self.clone(), compute_units, properties: properties.to_vec() };
        Object::new(Device { backend: self.backend.clone(), partition: Some(partition) })
    }

    /// Whether this is `other` or, at any depth, a sub-device of it.
    pub fn is_part_of(&self, other: &Self) -> bool {
        self == other || self.partition.as_ref().is_some_and(|share| share.parent.is_part_of(other))
    }
}
