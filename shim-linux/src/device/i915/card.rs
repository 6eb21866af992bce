//! An opened GPU: what the kernel says about it, and the state that all its objects share.

use std::{
    io,
    path::{Path, PathBuf},
};

use cruller_core::intel::{Gpu, Platform};
use opencl_sys::{CL_DEVICE_NOT_FOUND, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, cl_int};

use super::{
    addresses::AddressSpace,
    node::{Node, Parameter},
    object::Objects,
    shared::SharedObjects,
    topology::Topology,
};
use crate::{
    error::{Error, Result, ensure, fail},
    os::fork,
};

pub struct Card {
    pub node: Node,
    /// The node's minor number.
    pub minor: u32,
    pub gpu: Gpu,
    pub topology: Topology,
    pub pci_id: u16,
    pub revision: u32,
    /// Whether the GPU shares the processor's last-level cache. If not, the driver flushes the processor's caches.
    pub is_coherent: bool,
    pub swizzles_tiles: bool,
    pub has_async: bool,
    pub maps_by_offset: bool,
    pub address_space_size: u64,
    pub timestamp_frequency: u32,
    pub objects: Objects,
    pub shared: SharedObjects,
    opened_in: u32,
}

/// The error of a failed request. `when_out_of_memory` is its code if memory was what it lacked.
pub fn request_error(what: &str, error: &io::Error, when_out_of_memory: cl_int) -> Error {
    let code = if error.kind() == io::ErrorKind::OutOfMemory { when_out_of_memory } else { CL_OUT_OF_RESOURCES };
    Error::new(code, format!("i915 could not {what}: {error}"))
}

/// The error of a failed request that allocates no memory object.
pub fn failed_to(what: &str) -> impl Fn(io::Error) -> Error {
    move |error| request_error(what, &error, CL_OUT_OF_HOST_MEMORY)
}

impl Card {
    /// Opens the render node with this minor number, if there is one.
    pub fn open(minor: u32) -> Option<Result<Self>> {
        let path = format!("/dev/dri/renderD{minor}");
        let card = match Node::open(Path::new(&path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => Err(error.to_string()),
            Ok((node, driver)) if driver == "i915" => Self::examine(node, minor),
            Ok((_, driver)) => Err(format!("its kernel driver is {driver}, not i915")),
        };
        Some(card.or_else(|why| fail(CL_DEVICE_NOT_FOUND, format!("{path}: {why}"))))
    }

    fn examine(node: Node, minor: u32) -> std::result::Result<Self, String> {
        const FIRST_WITH_MAP_OFFSET: u32 = 4;
        const SMALLEST_OWN_ADDRESS_SPACE: u64 = 1 << 32;
        const FIRST_PARSER_WITH_TIMESTAMPS: u32 = 6;
        let optional = |parameter| node.nonzero_parameter(parameter);
        let pci_id = node.parameter(Parameter::PciId).map_err(|error| format!("it has no PCI id: {error}"))? as u16;
        let platform = Platform::with_pci_id(pci_id)
            .ok_or_else(|| format!("device {pci_id:#06x} is not an integrated GPU from Ivy Bridge to Raptor Lake"))?;
        let address_space_size = node.address_space_size().unwrap_or(0);
        let mut swizzles_tiles = false;
        if platform.has_moving_objects() {
            if optional(Parameter::CommandParserVersion) < Some(FIRST_PARSER_WITH_TIMESTAMPS) {
                return Err("the kernel's command parser is off, or older than that of Linux 4.7".into());
            }
            swizzles_tiles = node.swizzles_tiles().map_err(|error| format!("it cannot tile an object: {error}"))?;
        } else if optional(Parameter::HasSoftPin).is_none() || address_space_size < SMALLEST_OWN_ADDRESS_SPACE {
            return Err("the kernel does not give a process its own GPU address space".into());
        }
        let topology @ Topology { slice_mask, execution_units, .. } =
            Topology::of(&node, platform).ok_or("the kernel does not say how many execution units there are")?;
        Ok(Self {
            minor,
            gpu: Gpu { platform, slices: u32::BITS - slice_mask.leading_zeros(), execution_units },
            topology,
            pci_id,
            revision: optional(Parameter::Revision).unwrap_or(0),
            is_coherent: optional(Parameter::HasLastLevelCache).is_some(),
            swizzles_tiles,
            has_async: optional(Parameter::HasAsync).is_some(),
            maps_by_offset: optional(Parameter::MapVersion) >= Some(FIRST_WITH_MAP_OFFSET),
            address_space_size,
            timestamp_frequency: optional(Parameter::TimestampFrequency)
                .unwrap_or(platform.pipeline.timestamp_frequency),
            // Where addresses are only names, the objects need not all fit at once.
            objects: Objects::new(AddressSpace::new(address_space_size.max(SMALLEST_OWN_ADDRESS_SPACE))),
            shared: SharedObjects::default(),
            opened_in: fork::generation(),
            node,
        })
    }

    /// A forked child shares its parent's handles and mappings, so it must neither use nor free them.
    pub fn is_own(&self) -> bool {
        self.opened_in == fork::generation()
    }

    pub fn ensure_own(&self) -> Result<()> {
        ensure(self.is_own(), CL_OUT_OF_RESOURCES, "a forked child cannot use the GPU that its parent opened")
    }

    fn in_sysfs(&self) -> PathBuf {
        const DRM_MAJOR: u32 = 226;
        format!("/sys/dev/char/{DRM_MAJOR}:{}/device", self.minor).into()
    }

    /// Its PCI domain, bus, device and function.
    pub fn pci_address(&self) -> [u32; 4] {
        /// Where every integrated GPU is, unless a virtual machine has moved it.
        const INTEGRATED: [u32; 4] = [0, 0, 2, 0];
        let listed = || {
            let link = std::fs::read_link(self.in_sysfs()).ok()?;
            let parts = link.file_name()?.to_str()?.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok());
            parts.collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        listed().unwrap_or(INTEGRATED)
    }

    /// The highest clock frequency in MHz.
    pub fn clock_frequency(&self) -> Option<u32> {
        let siblings = std::fs::read_dir(self.in_sysfs().join("drm")).ok()?;
        let read = |entry: std::fs::DirEntry| std::fs::read_to_string(entry.path().join("gt_max_freq_mhz")).ok();
        siblings.flatten().find_map(read)?.trim().parse().ok()
    }
}
