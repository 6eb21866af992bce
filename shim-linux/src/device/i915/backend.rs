//! One GPU as the runtime drives it.

use std::{os::fd::BorrowedFd, sync::Arc};

use cruller_core::{
    compiler::Target,
    program::{DeviceCode, KernelSignature},
};
use opencl_sys::{CL_DEVICE_TYPE_GPU, CL_INVALID_BUFFER_SIZE, cl_device_type};

use super::{
    card::Card,
    describe,
    memory::GpuMemory,
    object::{Object, sharing_error},
    program, shared, stream,
    transfer_kernels::TransferKernels,
};
use crate::{
    device::{Allocation, AllocationRequest, Backend, Capabilities, HostMemory, LoadedProgram, Owner, Stream},
    error::{Result, ensure},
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

/// The first `size` bytes of an object, as the host's side of a memory object.
fn host_side(object: Arc<Object>, size: usize) -> HostMemory {
    // SAFETY: the object has at least `size` bytes, and keeps them mapped.
    unsafe { HostMemory::owned_by(object.start(), size, Owner::Gen(Arc::new(GpuMemory::whole(object.clone(), size)))) }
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
        Object::for_application(&self.card, size).ok().map(|object| host_side(object, size))
    }

    fn shared_memory(&self, size: usize, alignment: usize, _has_peers: bool) -> Option<Result<HostMemory>> {
        (self.capabilities.svm != 0).then(|| shared::piece(&self.card, size, alignment)).flatten().map(Ok)
    }

    fn import(&self, buffer: BorrowedFd<'_>, size: usize) -> Option<Result<HostMemory>> {
        Some(self.card.ensure_own().and_then(|()| {
            let object =
                Object::import(&self.card, buffer).map_err(|error| sharing_error("import the dma-buf", &error))?;
            ensure(size <= object.size(), CL_INVALID_BUFFER_SIZE, "the dma-buf is smaller than the memory object")?;
            Ok(host_side(object, size))
        }))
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
