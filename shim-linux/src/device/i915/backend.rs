//! One GPU as the runtime drives it.

use std::sync::Arc;

use cruller_core::{
    compiler::Target,
    program::{DeviceCode, KernelSignature},
};
use opencl_sys::{CL_DEVICE_TYPE_GPU, cl_device_type};

use super::{
    card::Card, describe, import, memory::GpuMemory, object::Object, program, shared, stream,
    transfer_kernels::TransferKernels,
};
use crate::{
    device::{Allocation, AllocationRequest, Backend, Capabilities, HostMemory, ImportRequest, LoadedProgram, Stream},
    error::Result,
};

pub struct GenDevice {
    card: Arc<Card>,
    capabilities: Capabilities,
    target: Target,
    transfer_kernels: Arc<TransferKernels>,
}

impl GenDevice {
    pub fn new(card: Card) -> Self {
        let card = Arc::new(card);
        Self {
            capabilities: describe::of_card(&card),
            target: describe::target(card.gpu.platform),
            transfer_kernels: Arc::new(TransferKernels::new(card.clone())),
            card,
        }
    }
}

impl Backend for GenDevice {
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
        self.card.clock_frequency().unwrap_or(0)
    }

    fn host_memory(&self, size: usize) -> Option<HostMemory> {
        Object::for_application(&self.card, size).ok().map(|object| GpuMemory::whole(object, size).into_host_side())
    }

    fn shared_memory(&self, size: usize, alignment: usize, _has_peers: bool) -> Option<Result<HostMemory>> {
        (self.capabilities.svm != 0).then(|| shared::piece(&self.card, size, alignment)).flatten().map(Ok)
    }

    fn import(&self, request: &ImportRequest<'_>) -> Result<HostMemory> {
        import::import(&self.card, request)
    }

    fn allocate(&self, request: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>> {
        GpuMemory::allocate(&self.card, request)
    }

    fn load(&self, code: &DeviceCode, signatures: &[KernelSignature]) -> Result<LoadedProgram> {
        program::load(&self.card, code, signatures)
    }

    fn open_stream(&self, _compute_units: u32) -> Result<Box<dyn Stream>> {
        self.card.ensure_own()?;
        Ok(Box::new(stream::GenStream::new(self.card.clone(), self.transfer_kernels.clone())))
    }
}
