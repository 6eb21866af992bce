//! An opened GPU: what the kernel says about it, and the state that all its objects share.

use std::{io, path::Path};

use cruller_core::intel::{Gpu, Platform};
use opencl_sys::{CL_DEVICE_NOT_FOUND, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, cl_int};

use super::{
    addresses::AddressSpace,
    node::{Node, Parameter},
    object::Objects,
    shared::SharedObjects,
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
    pub pci_id: u16,
    pub revision: u32,
    /// Whether the GPU shares the processor's last-level cache. If not, the driver flushes the processor's caches.
    pub is_coherent: bool,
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

/// The slice mask and the count of execution units in `struct drm_i915_query_topology_info`.
fn read_topology(bytes: &[u8]) -> Option<(u32, u32)> {
    let (header, masks) = bytes.split_first_chunk::<16>()?;
    let unit_masks = masks.get(u16::from_le_bytes([header[12], header[13]]).into()..)?;
    Some(((*masks.first()?).into(), unit_masks.iter().map(|mask| mask.count_ones()).sum()))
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
        let optional = |parameter| node.parameter(parameter).ok().filter(|&value| value != 0);
        let pci_id = node.parameter(Parameter::PciId).map_err(|error| format!("it has no PCI id: {error}"))? as u16;
        let platform = Platform::with_pci_id(pci_id)
            .ok_or_else(|| format!("device {pci_id:#06x} is not an integrated GPU from Broadwell to Raptor Lake"))?;
        let address_space_size = node.address_space_size().unwrap_or(0);
        if optional(Parameter::HasSoftPin).is_none() || address_space_size < SMALLEST_OWN_ADDRESS_SPACE {
            return Err("the kernel does not give a process its own GPU address space".into());
        }
        // Without a mask, assume the three slices of the largest parts, so that scratch space is large enough.
        let from_parameters =
            || Some((optional(Parameter::SliceMask).unwrap_or(0b111), optional(Parameter::ExecutionUnits)?));
        let topology = node.topology().ok().and_then(|bytes| read_topology(&bytes));
        let (slice_mask, execution_units) = topology
            .filter(|&(_, units)| units > 0)
            .or_else(from_parameters)
            .ok_or("the kernel does not say how many execution units there are")?;
        Ok(Self {
            minor,
            gpu: Gpu { platform, slices: u32::BITS - slice_mask.leading_zeros(), execution_units },
            pci_id,
            revision: optional(Parameter::Revision).unwrap_or(0),
            is_coherent: optional(Parameter::HasLastLevelCache).is_some(),
            has_async: optional(Parameter::HasAsync).is_some(),
            maps_by_offset: optional(Parameter::MapVersion) >= Some(FIRST_WITH_MAP_OFFSET),
            address_space_size,
            timestamp_frequency: optional(Parameter::TimestampFrequency)
                .unwrap_or(platform.pipeline.timestamp_frequency),
            objects: Objects::new(AddressSpace::new(address_space_size)),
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

    /// The highest clock frequency in MHz.
    pub fn clock_frequency(&self) -> Option<u32> {
        const DRM_MAJOR: u32 = 226;
        let siblings = std::fs::read_dir(format!("/sys/dev/char/{DRM_MAJOR}:{}/device/drm", self.minor)).ok()?;
        let read = |entry: std::fs::DirEntry| std::fs::read_to_string(entry.path().join("gt_max_freq_mhz")).ok();
        siblings.flatten().find_map(read)?.trim().parse().ok()
    }
}
