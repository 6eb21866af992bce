//! What an NVIDIA device reports about itself.

use std::ffi::CStr;

use cruller_core::abi::GRID_LOCAL_MEMORY_GAP;
use opencl_sys::*;

use super::{api::DeviceAttribute, gpu::Gpu};
use crate::{
    device::{Capabilities, ImageLimits},
    error::Result,
};

const NVIDIA: u32 = 0x10de;
const WARP_SIZE: usize = 32;
const MAX_GROUP_SIZE: usize = 1024;
/// The shared memory that a block may have without asking for more.
pub const ORDINARY_SHARED_MEMORY: u64 = 48 << 10;

/// What every NVIDIA GPU can do, which is all that the compiler is told.
pub fn of_any_gpu() -> Capabilities {
    let common = Capabilities::for_llvm_targets();
    Capabilities {
        vendor: "NVIDIA Corporation".into(),
        vendor_id: NVIDIA,
        max_group_size: MAX_GROUP_SIZE,
        max_item_sizes: [MAX_GROUP_SIZE, MAX_GROUP_SIZE, 64],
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

    pub fn capabilities(&self) -> Result<Capabilities> {
        let (mut name, mut uuid, mut memory) = ([0; 256], [0; 16], 0);
        // SAFETY: the device is one of CUDA's, and the name's buffer has the size that is given.
        unsafe {
            self.api.device_name(name.as_mut_ptr(), name.len() as i32, self.device)?;
            self.api.device_uuid(&mut uuid, self.device)?;
            self.api.device_memory(&mut memory, self.device)?;
        }
        // Every memory object also takes addresses on the host, which Linux refuses beyond the size of its memory.
        let max_allocation = (memory as u64 / 4).min(crate::device::cpu::memory_size() / 2);
        Ok(Capabilities {
            name: CStr::from_bytes_until_nul(&name).unwrap_or(c"NVIDIA GPU").to_string_lossy().into(),
            uuid,
            compute_units: self.attribute(DeviceAttribute::Multiprocessors)?,
            global_memory: memory as u64,
            max_allocation,
            cache_size: self.attribute(DeviceAttribute::CacheSize)?.into(),
            local_memory: self.most_shared_memory()? - GRID_LOCAL_MEMORY_GAP as u64,
            error_correction: self.attribute(DeviceAttribute::HasErrorCorrection)? != 0,
            images: Some(ImageLimits::in_software(max_allocation)),
            ..of_any_gpu()
        })
    }
}
