//! Intel Gen GPUs behind the i915 kernel driver.
//!
//! The core builds the batches. This module finds the GPUs, provides their memory, and submits and waits.

mod addresses;
mod card;
mod describe;
mod dump;
mod engine;
mod memory;
mod node;
mod object;
mod program;
mod shared;
mod stream;
mod transfer;

use std::{
    ops::Range,
    os::fd::BorrowedFd,
    sync::{Arc, OnceLock},
};

use card::Card;
use cruller_core::{
    compiler::{Machine, Target},
    intel::Platform,
    program::{DeviceCode, KernelSignature},
};
pub use memory::GpuMemory;
use object::{Object, sharing_error};
use opencl_sys::{CL_DEVICE_NOT_FOUND, CL_DEVICE_TYPE_GPU, CL_INVALID_BUFFER_SIZE, cl_device_type};
pub use program::Placement;
pub use shared::Piece;

use super::{
    Allocation, AllocationRequest, Backend, Capabilities, HostMemory, LoadedProgram, Owner, Stream, TransferKind,
};
use crate::{
    compiler,
    error::{Result, ensure, fail},
    log::log,
};

/// The minor numbers of render nodes.
const RENDER_NODES: Range<u32> = 128..192;

/// What the compiler builds for on any GPU of `platform`.
pub fn target(platform: &'static Platform) -> Target {
    describe::of_platform(platform).target(Machine::Gen(platform))
}

/// Every Gen GPU. If there is none, the reason that each render node is not one.
pub fn open() -> Vec<Result<Arc<dyn Backend>>> {
    let mut cards: Vec<_> = RENDER_NODES.filter_map(Card::open).collect();
    if cards.is_empty() {
        return vec![fail(CL_DEVICE_NOT_FOUND, "there is no render node in /dev/dri")];
    }
    if cards.iter().any(Result::is_ok) {
        cards.retain(|card| card.as_ref().inspect_err(|error| log!("not a Gen device: {}", error.reason)).is_ok());
    }
    cards.into_iter().map(|card| Ok(Arc::new(GenDevice::new(card?)) as _)).collect()
}

/// The built-in kernels of transfers, which all streams share. They are built on first use.
struct TransferKernels {
    card: Arc<Card>,
    program: OnceLock<Option<Arc<LoadedProgram>>>,
}

impl TransferKernels {
    /// The host reads and writes memory that it has mapped anyway faster than the GPU could be told to.
    const KINDS: [TransferKind; 2] = [TransferKind::Copy, TransferKind::Fill];

    fn get(&self) -> Option<&Arc<LoadedProgram>> {
        self.program.get()?.as_ref()
    }

    fn build_once(&self) {
        self.program.get_or_init(|| {
            let build = compiler::built_in::build(&target(self.card.gpu.platform), &transfer::KERNELS);
            let Some(executable) = build.executable() else {
                log!("the host does the GPU's copies and fills, since their kernels did not build: {}", build.log);
                return None;
            };
            let loaded = program::load(&self.card, executable.code(), executable.signatures());
            loaded.inspect_err(|error| log!("the host does the GPU's copies and fills: {error}")).ok().map(Arc::new)
        });
    }
}

struct GenDevice {
    card: Arc<Card>,
    capabilities: Capabilities,
    target: Target,
    transfer_kernels: Arc<TransferKernels>,
}

impl GenDevice {
    fn new(card: Card) -> Self {
        let card = Arc::new(card);
        Self {
            capabilities: describe::of_card(&card),
            target: target(card.gpu.platform),
            transfer_kernels: Arc::new(TransferKernels { card: card.clone(), program: OnceLock::new() }),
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
