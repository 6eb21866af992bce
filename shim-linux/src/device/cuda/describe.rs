//! What an NVIDIA device reports about itself.

use std::ffi::CStr;

use cruller_core::abi::GRID_LOCAL_MEMORY_GAP;
use opencl_sys::*;

use super::{api::DeviceAttribute, gpu::Gpu, grid::Occupancy};
use crate::{
    device::{Capabilities, ImageLimits},
    error::Result,
};

const NVIDIA: u32 = 0x10de;
pub const WARP_SIZE: usize = 32;
pub const MAX_GROUP_SIZE: usize = 1024;
pub const MAX_ITEM_SIZES: [usize; 3] = [MAX_GROUP_SIZE, MAX_GROUP_SIZE, 64];
/// The shared memory that a block may have without asking for more.
pub const ORDINARY_SHARED_MEMORY: u64 = 48 << 10;

/// Queries of `cl_nv_device_attribute_query` that `opencl-sys` does not name.
const ASYNC_ENGINE_COUNT_NV: cl_device_info = 0x4007;
const PCI_DOMAIN_ID_NV: cl_device_info = 0x400a;

/// Each query of that extension is one of CUDA's attributes.
const VENDOR_QUERIES: [(cl_device_info, DeviceAttribute); 11] = [
    (CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, DeviceAttribute::MajorVersion),
    (CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, DeviceAttribute::MinorVersion),
    (CL_DEVICE_REGISTERS_PER_BLOCK_NV, DeviceAttribute::RegistersPerBlock),
    (CL_DEVICE_WARP_SIZE_NV, DeviceAttribute::WarpSize),
    (CL_DEVICE_GPU_OVERLAP_NV, DeviceAttribute::CopiesBesideKernels),
    (CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, DeviceAttribute::HasKernelTimeout),
    (CL_DEVICE_INTEGRATED_MEMORY_NV, DeviceAttribute::IsIntegrated),
    (ASYNC_ENGINE_COUNT_NV, DeviceAttribute::CopyEngines),
    (CL_DEVICE_PCI_BUS_ID_NV, DeviceAttribute::PciBus),
    (CL_DEVICE_PCI_SLOT_ID_NV, DeviceAttribute::PciDevice),
    (PCI_DOMAIN_ID_NV, DeviceAttribute::PciDomain),
];

/// What every NVIDIA GPU can do, which is all that the compiler is told.
pub fn of_any_gpu() -> Capabilities {
    let common = Capabilities::for_llvm_targets();
    Capabilities {
        vendor: "NVIDIA Corporation".into(),
        vendor_id: NVIDIA,
        max_group_size: MAX_GROUP_SIZE,
        max_item_sizes: MAX_ITEM_SIZES,
        max_group_counts: [u64::MAX; 3],
        preferred_group_multiple: WARP_SIZE,
        sub_group_sizes: vec![8, 16, WARP_SIZE],
        single: common.single | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        cache_line: 128,
        private_memory: 511 << 10,
        // Half of a kernel's parameter, of which images take the rest.
        argument_block_size: 2048,
        svm: CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
        images: Some(ImageLimits::in_software(common.max_allocation)),
        // What CUDA gives as the resolution of its events.
        timer_resolution: 500,
        ..common
    }
}

impl Gpu {
    pub fn attribute(&self, attribute: DeviceAttribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the device is one of CUDA's.
        unsafe { self.api.device_attribute(&mut value, attribute, self.device) }.map(|()| value.cast_unsigned())
    }

    /// The compute capability: 90 for `sm_90`.
    pub fn architecture(&self) -> Result<u16> {
        Ok((self.attribute(DeviceAttribute::MajorVersion)? * 10 + self.attribute(DeviceAttribute::MinorVersion)?)
            as u16)
    }

    pub fn most_shared_memory(&self) -> Result<u64> {
        Ok(ORDINARY_SHARED_MEMORY.max(self.attribute(DeviceAttribute::MostSharedMemory)?.into()))
    }

    pub fn occupancy(&self) -> Result<Occupancy> {
        /// For a driver from before CUDA 11, which does not say. No GPU holds fewer.
        const FEWEST_BLOCKS: u32 = 16;
        Ok(Occupancy {
            multiprocessors: self.attribute(DeviceAttribute::Multiprocessors)?,
            threads: self.attribute(DeviceAttribute::ResidentThreads)?,
            blocks: self.attribute(DeviceAttribute::ResidentBlocks).unwrap_or(FEWEST_BLOCKS),
        })
    }

    fn vendor_answers(&self) -> Result<Vec<(cl_device_info, Vec<u8>)>> {
        /// The slot is PCI's device and function number, and a GPU is function 0.
        const PCI_FUNCTION_BITS: u32 = 3;
        let answer = |(query, attribute)| {
            let shift = if query == CL_DEVICE_PCI_SLOT_ID_NV { PCI_FUNCTION_BITS } else { 0 };
            Ok((query, (self.attribute(attribute)? << shift).to_ne_bytes().to_vec()))
        };
        VENDOR_QUERIES.into_iter().map(answer).collect()
    }

    pub fn capabilities(&self) -> Result<Capabilities> {
        let (mut name, mut uuid, memory) = ([0; 256], [0; 16], self.memory_size as u64);
        // SAFETY: the device is one of CUDA's, and the name's buffer has the size that is given.
        unsafe {
            self.api.device_name(name.as_mut_ptr(), name.len() as i32, self.device)?;
            self.api.device_uuid(&mut uuid, self.device)?;
        }
        // Every memory object also takes addresses on the host, which Linux refuses beyond the size of its memory.
        let max_allocation = (memory / 4).min(crate::device::cpu::memory_size() / 2);
        let address = [DeviceAttribute::PciDomain, DeviceAttribute::PciBus, DeviceAttribute::PciDevice];
        let [domain, bus, device] = address.map(|attribute| self.attribute(attribute));
        Ok(Capabilities {
            name: CStr::from_bytes_until_nul(&name).unwrap_or(c"NVIDIA GPU").to_string_lossy().into(),
            uuid,
            compute_units: self.attribute(DeviceAttribute::Multiprocessors)?,
            global_memory: memory,
            max_allocation,
            cache_size: self.attribute(DeviceAttribute::CacheSize)?.into(),
            local_memory: self.most_shared_memory()? - GRID_LOCAL_MEMORY_GAP as u64,
            error_correction: self.attribute(DeviceAttribute::HasErrorCorrection)? != 0,
            images: Some(ImageLimits::in_software(max_allocation)),
            other_queries: self.vendor_answers()?,
            ..of_any_gpu().with(&["cl_nv_device_attribute_query"], &[])
        }
        .at_pci_address([domain?, bus?, device?, 0]))
    }
}
