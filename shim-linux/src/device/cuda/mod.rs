//! NVIDIA GPUs behind the CUDA driver API. `docs/nvidia.md` describes the device.

mod api;
mod block;
mod describe;
mod gpu;
mod graph;
mod grid;
mod launch;
mod memory;
mod program;
mod regroup;
mod stream;
mod texture;
mod transfer;

use std::sync::Arc;

use api::{Api, DeviceAttribute};
pub use block::Block;
use cruller_core::{
    compiler::{Machine, Target},
    program::{DeviceCode, KernelSignature},
};
use gpu::Gpu;
pub use memory::SharedBlock;
use opencl_sys::{CL_DEVICE_NOT_FOUND, CL_DEVICE_TYPE_GPU, cl_device_type};
pub use program::Placement;
pub use texture::TextureUse;

use super::{Allocation, AllocationRequest, Backend, Capabilities, HostMemory, LoadedProgram, Stream};
use crate::error::{Result, ensure};

/// What the compiler builds for on any GPU of compute capability `sm`.
pub fn target(sm: u16) -> Target {
    describe::of_any_gpu().target(Machine::Nvidia { sm })
}

/// Every GPU that CUDA sees, or the reason that there is none.
pub fn open() -> Vec<Result<Arc<dyn Backend>>> {
    let open_all = |api: &'static Api| {
        let mut count = 0;
        // SAFETY: the driver is initialised.
        unsafe { api.count_devices(&mut count) }?;
        ensure(count > 0, CL_DEVICE_NOT_FOUND, "NVIDIA's driver sees no GPU")?;
        Ok((0..count).map(|ordinal| CudaDevice::open(Gpu::open(api, ordinal)?)).collect())
    };
    Api::load().and_then(open_all).unwrap_or_else(|error| vec![Err(error)])
}

struct CudaDevice {
    gpu: &'static Gpu,
    capabilities: Capabilities,
    target: Target,
}

impl CudaDevice {
    fn open(gpu: &'static Gpu) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self { gpu, capabilities: gpu.capabilities()?, target: target(gpu.architecture()?) }))
    }
}

impl Backend for CudaDevice {
    fn device_type(&self) -> cl_device_type {
        CL_DEVICE_TYPE_GPU
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn target(&self) -> &Target {
        &self.target
    }

    fn clock_frequency(&self) -> u32 {
        self.gpu.attribute(DeviceAttribute::ClockKilohertz).map_or(0, |kilohertz| kilohertz / 1000)
    }

    fn pinned_memory(&self, size: usize) -> Option<HostMemory> {
        memory::pinned(self.gpu, size, 1).ok()
    }

    fn places_shared_memory(&self) -> bool {
        true
    }

    /// An address in one GPU's memory cannot also name a copy on another, but all of them reach pinned memory.
    fn shared_memory(&self, size: usize, alignment: usize, has_peers: bool) -> Option<Result<HostMemory>> {
        let allocate = if has_peers { memory::pinned } else { memory::shared };
        Some(allocate(self.gpu, size, alignment))
    }

    fn allocate(&self, request: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>> {
        memory::allocate(self.gpu, request)
    }

    fn load(&self, code: &DeviceCode, signatures: &[KernelSignature]) -> Result<LoadedProgram> {
        program::load(&self.gpu.enter()?, code, signatures)
    }

    fn open_stream(&self, _compute_units: u32) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::CudaStream::new(&self.gpu.enter()?, &self.capabilities)?))
    }
}
