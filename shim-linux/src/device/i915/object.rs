//! GEM objects: memory with a handle, an address on the GPU and a mapping on the host.

use std::{
    collections::HashMap,
    io,
    ops::Range,
    os::fd::{BorrowedFd, OwnedFd},
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use cruller_core::intel::Tiling;
use drm::control::Device as _;
use opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use rustix::fs::{SeekFrom, seek};

use super::{
    addresses::AddressSpace,
    card::{Card, request_error},
    node::{self, Caching, Pin, Relocation, drm_handle, retry},
};
use crate::{
    device::memory::must_clear_used_memory,
    error::{Error, Result},
    os::{Lock, PAGE_SIZE, architecture},
};

pub const CACHE_LINE: usize = 64;
/// The most bytes, and the most objects, that wait for reuse.
const POOL_BYTES: usize = 128 << 20;
const POOL_OBJECTS: usize = 256;

/// What a card knows about its objects.
pub struct Objects {
    addresses: Lock<AddressSpace>,
    /// Idle objects, the oldest first. Reuse saves three system calls, page faults and a page table update.
    pool: Lock<Vec<Parts>>,
    /// Exported and imported objects by handle: importing one again gives the same handle.
    shared: Lock<HashMap<u32, Weak<Object>>>,
}

impl Objects {
    pub fn new(addresses: AddressSpace) -> Self {
        Self { addresses: Lock::new(addresses), pool: Lock::default(), shared: Lock::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Created,
    /// Pages of the process, which are not ours to unmap.
    Wrapped,
    Imported,
}

#[derive(Clone)]
struct Parts {
    handle: u32,
    addresses: Range<u64>,
    /// The address of the host's mapping.
    start: usize,
    size: usize,
    origin: Origin,
}

pub struct Object {
    card: Arc<Card>,
    parts: Parts,
    /// Whether it has never been used, and so holds zeros.
    is_fresh: bool,
    is_shared: AtomicBool,
    is_reusable: AtomicBool,
    /// Those that each batch must have done in it.
    pub relocations: OnceLock<Vec<Relocation>>,
}

/// Rounds a size up to one of four steps for each power of two, so that similar requests can share objects.
fn size_class(size: usize) -> Option<usize> {
    let step = if size > POOL_BYTES { PAGE_SIZE } else { (size.next_power_of_two() / 8).max(PAGE_SIZE) };
    size.max(1).checked_next_multiple_of(step)
}

impl Card {
    /// Gives a handle its place in the address space, and a mapping. If either fails, the handle is closed.
    fn settle(
        &self,
        (handle, size, origin): (u32, usize, Origin),
        fixed_address: Option<u64>,
        map: impl FnOnce() -> io::Result<*mut u8>,
    ) -> io::Result<Parts> {
        let addresses = match fixed_address {
            Some(start) => self.objects.addresses.lock().claim(start..start + size as u64),
            // A free page after each object keeps a small overrun away from the next.
            None => self.objects.addresses.lock().allocate((size + PAGE_SIZE) as u64),
        };
        let full = || io::Error::new(io::ErrorKind::OutOfMemory, "the GPU's address space has no room there");
        let parts = addresses.ok_or_else(full).and_then(|addresses| match map() {
            Ok(start) => Ok(Parts { handle, addresses, start: start as usize, size, origin }),
            Err(error) => {
                self.objects.addresses.lock().release(addresses);
                Err(error)
            }
        });
        parts.inspect_err(|_| self.node.close(handle))
    }

    fn free(&self, parts: Parts) {
        if parts.origin != Origin::Wrapped {
            // SAFETY: the mapping is this object's, and whatever pointed into it kept the object alive.
            unsafe { libc::munmap(parts.start as *mut libc::c_void, parts.size) };
        }
        self.node.close(parts.handle);
        self.objects.addresses.lock().release(parts.addresses);
    }

    /// Runs a request and, if memory was short while idle objects held some, frees them and runs it again.
    pub fn with_pool_as_reserve<T>(&self, mut request: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        request().or_else(|error| {
            if error.kind() != io::ErrorKind::OutOfMemory {
                return Err(error);
            }
            let idle = std::mem::take(&mut *self.objects.pool.lock());
            if idle.is_empty() {
                return Err(error);
            }
            idle.into_iter().for_each(|parts| self.free(parts));
            request()
        })
    }

    fn recycle(&self, parts: Parts) {
        let mut pool = self.objects.pool.lock();
        pool.push(parts);
        let mut bytes: usize = pool.iter().map(|parts| parts.size).sum();
        while bytes > POOL_BYTES || pool.len() > POOL_OBJECTS {
            let oldest = pool.remove(0);
            bytes -= oldest.size;
            self.free(oldest);
        }
    }
}

impl Object {
    fn from_parts(card: &Arc<Card>, parts: Parts, is_fresh: bool) -> Arc<Self> {
        let is_reusable = AtomicBool::new(parts.origin == Origin::Created && parts.size <= POOL_BYTES);
        let is_shared = AtomicBool::new(parts.origin == Origin::Imported);
        Arc::new(Self { card: card.clone(), parts, is_fresh, is_shared, is_reusable, relocations: OnceLock::new() })
    }

    /// An object of at least `size` bytes of unspecified contents.
    pub fn new(card: &Arc<Card>, size: usize) -> Result<Arc<Self>> {
        card.ensure_own()?;
        let failure =
            |error| request_error(&format!("allocate {size} bytes"), &error, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        let class = size_class(size).filter(|&class| (class as u64) < card.address_space_size);
        let size = class.ok_or_else(|| failure(io::ErrorKind::OutOfMemory.into()))?;
        let mut pool = card.objects.pool.lock();
        if let Some(index) = pool.iter().rposition(|parts| parts.size == size) {
            return Ok(Self::from_parts(card, pool.remove(index), false));
        }
        drop(pool);
        let parts = card.with_pool_as_reserve(|| {
            let handle = card.node.create(size)?;
            let map = || card.node.map(handle, size, Caching::WriteBack, card.maps_by_offset);
            card.settle((handle, size, Origin::Created), None, map)
        });
        Ok(Self::from_parts(card, parts.map_err(failure)?, true))
    }

    pub fn zeroed(card: &Arc<Card>, size: usize) -> Result<Arc<Self>> {
        let object = Self::new(card, size)?;
        if !object.is_fresh {
            // SAFETY: the mapping has at least `size` bytes, and nothing else has the object yet.
            unsafe { object.start().write_bytes(0, size) };
        }
        Ok(object)
    }

    /// An object that kernels can read, and so must not hold another context's data.
    pub fn for_application(card: &Arc<Card>, size: usize) -> Result<Arc<Self>> {
        if !must_clear_used_memory() {
            return Self::new(card, size);
        }
        Self::zeroed(card, size).inspect(|object| object.flush(0..size))
    }

    /// An object of the pages that hold `size` bytes at `start`; with `same_address`, at their address on the host.
    ///
    /// # Safety
    /// The bytes stay valid while batches use the object.
    pub unsafe fn wrap(card: &Arc<Card>, start: *mut u8, size: usize, same_address: bool) -> Result<Arc<Self>> {
        card.ensure_own()?;
        let first_page = start.map_addr(|address| address / PAGE_SIZE * PAGE_SIZE);
        let size = (start.addr() % PAGE_SIZE + size).next_multiple_of(PAGE_SIZE);
        // SAFETY: a page is mapped if any of its bytes is, and kernels may only touch the bytes that were asked for.
        let handle = card.with_pool_as_reserve(|| unsafe { card.node.wrap(first_page, size) });
        let fixed_address = same_address.then_some(first_page as u64);
        let parts =
            handle.and_then(|handle| card.settle((handle, size, Origin::Wrapped), fixed_address, || Ok(first_page)));
        let failure = |error| request_error("use the host's memory", &error, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        Ok(Self::from_parts(card, parts.map_err(failure)?, false))
    }

    /// The object behind a dma-buf.
    pub fn import(card: &Arc<Card>, buffer: BorrowedFd<'_>) -> io::Result<Arc<Self>> {
        loop {
            let mut shared = card.objects.shared.lock();
            let handle = u32::from(retry(|| card.node.prime_fd_to_buffer(buffer))?);
            match shared.get(&handle).map(Weak::upgrade) {
                Some(Some(known)) => return Ok(known),
                // Another thread is about to close this handle.
                Some(None) => {
                    drop(shared);
                    std::thread::yield_now();
                    continue;
                }
                None => {}
            }
            // Seeking is how a dma-buf tells its size.
            let size = seek(buffer, SeekFrom::End(0)).inspect_err(|_| card.node.close(handle))? as usize;
            // Its owner decides how the GPU caches it, and only an uncached mapping is right for every choice. The
            // kernel does not map another driver's memory through this node.
            let through_node = || card.node.map(handle, size, Caching::WriteCombined, card.maps_by_offset);
            let map = || through_node().or_else(|_| node::map_file(buffer, 0, size));
            let object = Self::from_parts(card, card.settle((handle, size, Origin::Imported), None, map)?, false);
            shared.insert(handle, Arc::downgrade(&object));
            return Ok(object);
        }
    }

    /// A new dma-buf of the whole object.
    pub fn export(self: &Arc<Self>) -> io::Result<OwnedFd> {
        let mut shared = self.card.objects.shared.lock();
        let handle = drm_handle(self.parts.handle)?;
        let buffer = retry(|| self.card.node.buffer_to_prime_fd(handle, drm::CLOEXEC | drm::RDWR))?;
        shared.insert(self.parts.handle, Arc::downgrade(self));
        self.is_shared.store(true, Ordering::Relaxed);
        self.forbid_reuse();
        self.flush(0..self.size());
        Ok(buffer)
    }

    /// Keeps the object out of the pool, because something else may still touch its memory.
    pub fn forbid_reuse(&self) {
        self.is_reusable.store(false, Ordering::Relaxed);
    }

    pub fn belongs_to(&self, card: &Arc<Card>) -> bool {
        Arc::ptr_eq(&self.card, card)
    }

    pub fn handle(&self) -> u32 {
        self.parts.handle
    }

    /// Where the GPU sees the first byte.
    pub fn address(&self) -> u64 {
        self.parts.addresses.start
    }

    /// Where the host sees it.
    pub fn start(&self) -> *mut u8 {
        self.parts.start as *mut u8
    }

    pub fn size(&self) -> usize {
        self.parts.size
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Relaxed)
    }

    pub fn pin(&self) -> Pin {
        Pin {
            handle: self.handle(),
            address: (!self.card.gpu.platform.has_moving_objects()).then(|| self.address()),
            relocations: self.relocations.get().cloned().unwrap_or_default(),
            is_shared: self.is_shared(),
        }
    }

    /// The bits of an offset that swizzle it, if the object has this tiling.
    pub fn swizzle_bits(&self, tiling: Tiling) -> usize {
        if self.card.swizzles_tiles { tiling.swizzle_bits() } else { 0 }
    }

    /// Whether the host and the GPU see each other's writes only after [`flush`](Self::flush).
    /// The kernel has the GPU snoop the processor's caches for wrapped pages, and imported ones are mapped uncached.
    pub fn needs_flushes(&self) -> bool {
        !self.card.is_coherent && self.parts.origin == Origin::Created
    }

    /// Writes back and drops the processor's cached copies of `range`: after the host writes, and before it reads.
    pub fn flush(&self, range: Range<usize>) {
        let end = range.end.min(self.size());
        if !self.needs_flushes() || range.start >= end {
            return;
        }
        let lines = (range.start / CACHE_LINE * CACHE_LINE..end).step_by(CACHE_LINE);
        // SAFETY: every line is within the mapping.
        unsafe { architecture::flush_data(lines.map(|offset| self.start().wrapping_add(offset).cast_const())) };
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if !self.card.is_own() {
            return;
        }
        if *self.is_reusable.get_mut() {
            // A dirty line that left the cache later would overwrite what the GPU wrote for the next owner.
            self.flush(0..self.size());
            self.card.recycle(self.parts.clone());
            return;
        }
        let mut shared = self.is_shared().then(|| self.card.objects.shared.lock());
        shared.as_mut().map(|shared| shared.remove(&self.parts.handle));
        self.card.free(self.parts.clone());
    }
}

/// Why a dma-buf could not be imported or exported.
pub fn sharing_error(what: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::OutOfMemory => request_error(what, error, CL_MEM_OBJECT_ALLOCATION_FAILURE),
        _ => Error::new(opencl_sys::CL_INVALID_VALUE, format!("i915 could not {what}: {error}")),
    }
}
