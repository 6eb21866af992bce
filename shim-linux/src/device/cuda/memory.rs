//! The GPU's copies of memory objects, pinned memory, and shared virtual memory.

use std::{io, ops::Range, sync::Arc};

use cruller_core::abi::ImageDescriptor;
use opencl_sys::CL_OUT_OF_HOST_MEMORY;

use super::{
    api::{Handle, host_address, host_pointer},
    block::Block,
    gpu::{Gpu, Memory},
    texture::{TextureUse, Textures},
    transfer::Direction,
};
use crate::{
    device::{
        Allocation, AllocationRequest, HostMemory,
        memory::{Owner, must_clear_used_memory},
    },
    error::{Error, Result},
    os::page_size,
};

struct DeviceCopy {
    /// First, as they must go before their memory.
    textures: Textures,
    gpu: &'static Gpu,
    address: Handle,
    host: Arc<HostMemory>,
    /// None for shared virtual memory, whose block the host's side owns.
    _block: Option<Block>,
    /// False for shared virtual memory in pinned memory, which kernels use where it is.
    is_copy: bool,
}

pub fn allocate(gpu: &'static Gpu, request: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>> {
    let (host, textures) = (request.host.clone(), Textures::default());
    if request.same_address {
        let (address, is_copy) = (host_address(host.start()), matches!(host.owner(), Owner::Mirror { .. }));
        return Ok(Arc::new(DeviceCopy { textures, gpu, address, host, _block: None, is_copy }));
    }
    let block = gpu.enter()?.block(Memory::Device, host.size())?;
    let copy = DeviceCopy { textures, gpu, address: block.address, host, _block: Some(block), is_copy: true };
    if must_clear_used_memory() {
        copy.clear()?;
    }
    Ok(Arc::new(copy))
}

impl DeviceCopy {
    fn migrate(&self, direction: Direction, range: Range<usize>) -> Result<()> {
        let [host, device] = [host_address(self.host.start()), self.address].map(|start| start + range.start as u64);
        // SAFETY: the range is in both copies, and nothing else uses it until the wait is over.
        self.gpu.enter()?.transfer_now(|transfers| unsafe { transfers.cross(direction, host, device, range.len()) })
    }

    /// CUDA hands out freed memory as it was left. The host's side holds no other context's data, and so serves as
    /// well as zeros if CUDA will not fill.
    fn clear(&self) -> Result<()> {
        let (cuda, size) = (self.gpu.enter()?, self.host.size());
        // SAFETY: the block has this size, and nothing uses it yet.
        let filled = cuda.transfer_now(|transfers| unsafe { cuda.fill_bytes(self.address, 0, size, transfers.stream) });
        filled.or_else(|_| self.upload(0..size))
    }
}

impl Allocation for DeviceCopy {
    fn address(&self) -> u64 {
        self.address
    }

    fn is_copy(&self) -> bool {
        self.is_copy
    }

    fn texture(&self, image: &ImageDescriptor, usage: TextureUse) -> u32 {
        self.textures.of(self.gpu, image, usage)
    }

    fn upload(&self, range: Range<usize>) -> Result<()> {
        self.migrate(Direction::ToDevice, range)
    }

    fn download(&self, range: Range<usize>) -> Result<()> {
        self.migrate(Direction::ToHost, range)
    }
}

pub fn pinned(gpu: &'static Gpu, size: usize, alignment: usize) -> Result<HostMemory> {
    let padded = (size + alignment - 1).next_multiple_of(page_size());
    let block = gpu.enter()?.block(Memory::Pinned, padded)?;
    let start = host_pointer(block.address.next_multiple_of(alignment as u64));
    // SAFETY: the block has this size from `start` on, and nothing else refers to it.
    unsafe {
        if must_clear_used_memory() {
            start.write_bytes(0, size);
        }
        Ok(HostMemory::owned_by(start, size, Owner::Pinned { _block: block }))
    }
}

/// An allocation on the GPU, and ordinary pages at the same addresses on the host.
///
/// CUDA keeps the addresses of each allocation out of the host's use with an inaccessible mapping, which it does not
/// otherwise need. So pages can take its place for a while, and one pointer then names both copies.
pub struct SharedBlock {
    start: Handle,
    size: usize,
    _block: Block,
}

impl SharedBlock {
    fn map_on_host(&self, protection: libc::c_int) -> io::Result<()> {
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: these pages lie within the addresses that CUDA holds for the block.
        let mapped = unsafe { libc::mmap(host_pointer(self.start).cast(), self.size, protection, flags, -1, 0) };
        if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

impl Drop for SharedBlock {
    fn drop(&mut self) {
        // If this fails, the pages stay in place, and keep the addresses out of use just as well.
        _ = self.map_on_host(libc::PROT_NONE);
    }
}

pub fn shared(gpu: &'static Gpu, size: usize, alignment: usize) -> Result<HostMemory> {
    let (pages, alignment) = (size.next_multiple_of(page_size()), alignment.max(page_size()));
    let block = gpu.enter()?.block(Memory::Device, pages + alignment)?;
    let shared = SharedBlock { start: block.address.next_multiple_of(alignment as u64), size: pages, _block: block };
    let mapped = shared.map_on_host(libc::PROT_READ | libc::PROT_WRITE);
    mapped.map_err(|error| Error::new(CL_OUT_OF_HOST_MEMORY, format!("cannot map shared memory: {error}")))?;
    // SAFETY: the pages stay until `shared` is dropped.
    Ok(unsafe { HostMemory::owned_by(host_pointer(shared.start), size, Owner::Mirror { _block: shared }) })
}
