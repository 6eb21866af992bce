//! The device back ends, and the traits that the runtime drives them through.
//!
//! The runtime validates every argument, orders commands and tracks where the current contents of each memory object
//! are. A back end reports only what no caller could foresee, such as exhausted memory or a lost device. The least
//! that one provides is [`Capabilities`], loading, allocation and [`Stream::dispatch`]: the host does whatever else the
//! back end does not take on.

mod capabilities;
pub mod cpu;
mod cuda;
pub mod i915;
mod large_block;
mod layout;
mod memory;
mod portable;
mod program;
mod range;
mod stream;

use std::sync::Arc;

pub use capabilities::{Capabilities, ImageFormat, ImageLimits, Versioned};
use cruller_core::{
    compiler::{self, Target},
    intel::Platform,
    program::{DeviceCode, KernelSignature},
};
pub use layout::{Extent, Layout};
pub use memory::{Allocation, AllocationRequest, HostMemory, ImportRequest, Owner, note_new_context};
use opencl_sys::{CL_DEVICE_NOT_FOUND, CL_INVALID_PROPERTY, cl_device_type};
use program::{ANOTHER_DEVICES, Placement};
pub use program::{LoadedKernel, LoadedProgram};
pub use stream::{Binding, Dispatch, Place, Priority, Side, Stream, TransferKind};

use crate::{
    error::{Result, fail},
    log::log,
};

/// One physical device.
pub trait Backend: Send + Sync {
    /// `CL_DEVICE_TYPE`. Apart from the capabilities, so that making a context need not work those out.
    fn device_type(&self) -> cl_device_type;

    fn capabilities(&self) -> &Capabilities;

    /// What the compiler builds for.
    fn target(&self) -> &Target;

    /// The highest clock frequency in MHz, or 0 if it is unknown.
    fn clock_frequency(&self) -> u32;

    /// Whether kernels work on any host address as it is. Such a device is never asked to allocate.
    fn uses_host_memory(&self) -> bool {
        false
    }

    /// Page-aligned memory for the host's side of a memory object, if the device has some that suits it better.
    fn host_memory(&self, _size: usize) -> Option<HostMemory> {
        None
    }

    /// The same for `CL_MEM_ALLOC_HOST_PTR`, if the device transfers to and from some scarce kind of memory faster.
    fn pinned_memory(&self, _size: usize) -> Option<HostMemory> {
        None
    }

    /// Whether the device must choose the addresses of shared virtual memory.
    fn places_shared_memory(&self) -> bool {
        false
    }

    /// The host's side of such memory, if the device must choose it or has some that suits it better. `has_peers` says
    /// whether other devices that must choose are to use it too.
    fn shared_memory(&self, _size: usize, _alignment: usize, _has_peers: bool) -> Option<Result<HostMemory>> {
        None
    }

    /// The host's side of a memory object that is part of a dma-buf.
    fn import(&self, _request: &ImportRequest<'_>) -> Result<HostMemory> {
        fail(CL_INVALID_PROPERTY, "the device does not import dma-bufs")
    }

    /// Makes a memory object reachable from the device, when a command first needs it there.
    fn allocate(&self, request: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>>;

    /// Places a built program on the device.
    fn load(&self, code: &DeviceCode, signatures: &[KernelSignature]) -> Result<LoadedProgram>;

    /// Opens the stream of one command queue, whose device has `compute_units` of this one's.
    fn open_stream(&self, compute_units: u32) -> Result<Box<dyn Stream>>;
}

/// Every device of one kind: opened, or the reason that it is hidden.
fn open(kind: &str) -> Vec<Result<Arc<dyn Backend>>> {
    match kind {
        "cpu" => vec![Ok(Arc::new(cpu::Cpu))],
        "gen" => i915::open(),
        "nvidia" => cuda::open(),
        _ => vec![fail(CL_DEVICE_NOT_FOUND, "CRULLER_DEVICES takes a comma list of cpu, gen and nvidia")],
    }
}

/// What the compiler builds for on a device that need not be present: `cpu`, a CPU model, a Gen platform or `sm_NN`.
pub fn target_named(name: &str) -> Option<Target> {
    let processor = if name == "cpu" { Some(compiler::Cpu::host()) } else { compiler::Cpu::named(name) };
    let nvidia = || Some(cuda::target(name.strip_prefix("sm_")?.parse().ok()?));
    processor.map(cpu::target).or_else(|| Platform::named(name).map(i915::target)).or_else(nvidia)
}

/// Gives back the memory that is kept only to be used again soon.
pub fn free_spare_memory() {
    // Workspaces come first, as their memory may become spare blocks.
    cpu::Workspace::free_spares();
    large_block::LargeBlock::free_spares();
}

/// Opens the devices that `CRULLER_DEVICES` names. Returns those, and why each of the others is missing.
pub fn discover() -> (Vec<Arc<dyn Backend>>, Vec<String>) {
    let wanted = std::env::var("CRULLER_DEVICES").ok().filter(|list| !list.trim().is_empty());
    let (mut backends, mut hidden, mut seen) = (Vec::new(), Vec::new(), Vec::new());
    for kind in wanted.as_deref().unwrap_or("cpu").split(',').map(str::trim) {
        if kind.is_empty() || seen.contains(&kind) {
            continue;
        }
        seen.push(kind);
        for device in open(kind) {
            match device {
                Ok(backend) => backends.push(backend),
                Err(error) => {
                    log!("device `{kind}` is hidden: {}", error.reason);
                    hidden.push(format!("{kind}: {}", error.reason));
                }
            }
        }
    }
    (backends, hidden)
}
