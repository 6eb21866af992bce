//! The GPU's copies of memory objects, pinned memory, and shared virtual memory.

use std::{io, ops::Range, ptr, sync::Arc};

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY};

use super::{
    api::{Handle, THREAD_STREAM},
    gpu::{Gpu, Owned},
    texture::Textures,
    transfer::{Direction, Transfers},
};
use crate::{
    device::{Allocation, AllocationRequest, HostMemory},
    error::{Error, Result, ensure},
    os::PAGE_SIZE,
};

pub fn host_pointer(address: Handle) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}

pub fn host_address(pointer: *const u8) -> Handle {
    pointer.expose_provenance() as Handle
}

pub struct DeviceCopy {
    /// First, as they must go before their memory.
    pub textures: Textures,
    gpu: &'static Gpu,
    address: Handle,
    host: Arc<HostMemory>,
    /// None for shared virtual memory, whose block the host's side owns.
    _block: Option<Owned>,
}

pub fn allocate(gpu: &'static Gpu, request: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>> {
    let (host, textures) = (request.host.clone(), Textures::default());
    if request.same_address {
        let is_own = host.lender::<SharedBlock>().is_some_and(|shared| ptr::eq(shared.block.gpu, gpu));
        ensure(is_own, CL_MEM_OBJECT_ALLOCATION_FAILURE, "only a context's first NVIDIA GPU has its shared memory")?;
        return Ok(Arc::new(DeviceCopy { textures, gpu, address: host_address(host.start()), host, _block: None }));
    }
    let block = gpu.enter()?.device_block(host.size())?;
    Ok(Arc::new(DeviceCopy { textures, gpu, address: block.handle, host, _block: Some(block) }))
}

impl DeviceCopy {
    fn migrate(&self, direction: Direction, range: Range<usize>) -> Result<()> {
        let (cuda, offset) = (self.gpu.enter()?, range.start as u64);
        let transfers = Transfers { cuda: &cuda, stream: THREAD_STREAM };
        // SAFETY: the range is in both copies, and nothing else uses it until the wait is over.
        unsafe {
            transfers.cross(direction, host_address(self.host.start()) + offset, self.address + offset, range.len())?;
            cuda.wait_for_stream(THREAD_STREAM)
        }
    }
}

impl Allocation for DeviceCopy {
    fn address(&self) -> u64 {
        self.address
    }

    fn is_copy(&self) -> bool {
        true
    }

    fn upload(&self, range: Range<usize>) -> Result<()> {
        self.migrate(Direction::ToDevice, range)
    }

    fn download(&self, range: Range<usize>) -> Result<()> {
        self.migrate(Direction::ToHost, range)
    }
}

pub fn pinned(gpu: &'static Gpu, size: usize) -> Result<HostMemory> {
    let block = gpu.enter()?.pinned_block(size.next_multiple_of(PAGE_SIZE))?;
    // SAFETY: the block has at least this size.
    Ok(unsafe { HostMemory::lent(host_pointer(block.handle), size, Box::new(block)) })
}

/// An allocation on the GPU, and ordinary pages at the same addresses on the host.
///
/// CUDA keeps the addresses of each allocation out of the host's use with an inaccessible mapping, which it does not
/// otherwise need. So pages can take its place for a while, and one pointer then names both copies.
struct SharedBlock {
    start: Handle,
    size: usize,
    block: Owned,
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
    let (pages, alignment) = (size.next_multiple_of(PAGE_SIZE), alignment.max(PAGE_SIZE));
    let block = gpu.enter()?.device_block(pages + alignment)?;
    let shared = SharedBlock { start: block.handle.next_multiple_of(alignment as u64), size: pages, block };
    let mapped = shared.map_on_host(libc::PROT_READ | libc::PROT_WRITE);
    mapped.map_err(|error| Error::new(CL_OUT_OF_HOST_MEMORY, format!("cannot map shared memory: {error}")))?;
    // SAFETY: the pages stay until `shared` is dropped.
    Ok(unsafe { HostMemory::lent(host_pointer(shared.start), size, Box::new(shared)) })
}
