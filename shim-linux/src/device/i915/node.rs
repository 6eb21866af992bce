//! A render node, and the requests of the i915 kernel driver that the `drm` crate does not have.

use std::{
    fs::File,
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd},
    path::Path,
    ptr,
    time::Duration,
};

use cruller_core::intel::Tiling;
use drm::{Device as _, control::Device as _};

use crate::device::Priority;

/// The structures of `i915_drm.h`.
mod uapi {
    /// A structure that is the argument of one request.
    pub trait Request: Sized {
        const NUMBER: u32;
        /// Whether the kernel writes it back.
        const RETURNS: bool;
    }

    macro_rules! requests {
        ($($name:ident = $number:literal, $returns:literal { $($field:ident: $type:ty),* })*) => {$(
            #[repr(C)]
            #[derive(Default)]
            pub struct $name { $(pub $field: $type),* }

            impl Request for $name {
                const NUMBER: u32 = $number;
                const RETURNS: bool = $returns;
            }
        )*};
    }

    requests! {
        GetParameter = 0x06, true { parameter: i32, value: usize }
        Create = 0x1b, true { size: u64, handle: u32, pad: u32 }
        Map = 0x1e, true { handle: u32, pad: u32, offset: u64, size: u64, address: u64, flags: u64 }
        SetDomain = 0x1f, false { handle: u32, read_domains: u32, write_domain: u32 }
        SetTiling = 0x21, true { handle: u32, mode: u32, stride: u32, swizzle: u32 }
        GetTiling = 0x22, true { handle: u32, mode: u32, swizzles: [u32; 2] }
        MapOffset = 0x24, true { handle: u32, pad: u32, offset: u64, flags: u64, extensions: u64 }
        Execute = 0x29, false {
            objects: u64, count: u32, start: u32, length: u32, unused: [u32; 3], fences: u64, flags: u64, context: u64,
            reserved: u64
        }
        Wait = 0x2c, true { handle: u32, flags: u32, nanoseconds: i64 }
        CreateContext = 0x2d, true { id: u32, pad: u32 }
        DestroyContext = 0x2e, false { id: u32, pad: u32 }
        ResetStatistics = 0x32, true { id: u32, flags: u32, resets: u32, guilty: u32, innocent: u32, pad: u32 }
        Wrap = 0x33, true { start: u64, size: u64, flags: u32, handle: u32 }
        GetContextParameter = 0x34, true { id: u32, size: u32, parameter: u64, value: u64 }
        SetContextParameter = 0x35, true { id: u32, size: u32, parameter: u64, value: u64 }
        Query = 0x39, true { count: u32, flags: u32, items: u64 }
    }

    #[repr(C)]
    pub struct QueryItem {
        pub id: u64,
        pub length: i32,
        pub flags: u32,
        pub data: u64,
    }

    #[repr(C)]
    #[derive(Default)]
    pub struct ExecuteObject {
        pub handle: u32,
        pub relocation_count: u32,
        pub relocations: u64,
        pub alignment: u64,
        pub address: u64,
        pub flags: u64,
        pub reserved: [u64; 2],
    }
}

#[derive(Clone, Copy)]
pub enum Parameter {
    PciId = 4,
    HasLastLevelCache = 17,
    CommandParserVersion = 28,
    Revision = 32,
    Subslices = 33,
    ExecutionUnits = 34,
    HasSoftPin = 37,
    MapVersion = 40,
    HasAsync = 43,
    SliceMask = 46,
    TimestampFrequency = 51,
}

/// How the processor caches a mapping.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    WriteCombined = 1,
    WriteBack = 2,
}

/// A `struct drm_i915_gem_relocation_entry`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Relocation {
    target: u32,
    delta: u32,
    offset: u64,
    presumed_address: u64,
    domains: [u32; 2],
}

impl Relocation {
    /// The dword at `offset` is to be the address of byte `delta` of `target`.
    pub fn new(offset: u64, target: u32, delta: u32) -> Self {
        // No object is at the presumed address, so the kernel always writes the real one.
        Self { target, delta, offset, presumed_address: u64::MAX, domains: [0; 2] }
    }
}

/// An object that a batch uses.
pub struct Pin {
    pub handle: u32,
    /// None if the kernel chooses it.
    pub address: Option<u64>,
    pub relocations: Vec<Relocation>,
    /// Whether the kernel must order the batch with other users' work on the object.
    pub is_shared: bool,
}

/// The batches of a context that resets have cost.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Resets {
    pub guilty: u32,
    pub innocent: u32,
}

pub struct Node(File);

impl AsFd for Node {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl drm::Device for Node {}
impl drm::control::Device for Node {}

/// Repeats a request that a signal or a busy kernel put off.
pub fn retry<T>(mut request: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match request() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => std::thread::yield_now(),
            outcome => return outcome,
        }
    }
}

pub fn drm_handle(handle: u32) -> io::Result<drm::buffer::Handle> {
    drm::control::from_u32(handle).ok_or_else(|| io::ErrorKind::InvalidInput.into())
}

/// Maps `size` bytes of a file for reading and writing.
pub fn map_file(file: BorrowedFd<'_>, offset: u64, size: usize) -> io::Result<*mut u8> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    let start = unsafe {
        libc::mmap(ptr::null_mut(), size, protection, libc::MAP_SHARED, file.as_raw_fd(), offset.cast_signed())
    };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start.cast()) }
}

impl Node {
    /// Opens a node, and gives the name of its kernel driver.
    pub fn open(path: &Path) -> io::Result<(Self, String)> {
        let node = Self(File::options().read(true).write(true).open(path)?);
        let driver = retry(|| node.get_driver())?.name.to_string_lossy().into_owned();
        Ok((node, driver))
    }

    /// # Safety
    /// The addresses in `request` are valid for what the kernel does with them.
    unsafe fn request<R: uapi::Request>(&self, mut request: R) -> io::Result<R> {
        const DRIVER_REQUESTS: u32 = (b'd' as u32) << 8 | 0x40;
        let direction = if R::RETURNS { 3 } else { 1 };
        let code = direction << 30 | (size_of::<R>() as u32) << 16 | (DRIVER_REQUESTS + R::NUMBER);
        // SAFETY: the code carries the size of `request`, and the caller vouches for what that points at.
        retry(|| match unsafe { libc::ioctl(self.0.as_raw_fd(), code.into(), &raw mut request) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })?;
        Ok(request)
    }

    pub fn parameter(&self, parameter: Parameter) -> io::Result<u32> {
        let mut value = 0u32;
        // SAFETY: the kernel writes one `int`.
        unsafe { self.request(uapi::GetParameter { parameter: parameter as i32, value: &raw mut value as usize })? };
        Ok(value)
    }

    /// None if the kernel does not know the parameter, or it is 0.
    pub fn nonzero_parameter(&self, parameter: Parameter) -> Option<u32> {
        self.parameter(parameter).ok().filter(|&value| value != 0)
    }

    /// The bytes of `struct drm_i915_query_topology_info`.
    pub fn topology(&self) -> io::Result<Vec<u8>> {
        const TOPOLOGY: u64 = 1;
        let query = |data: &mut [u8]| {
            let mut item =
                uapi::QueryItem { id: TOPOLOGY, length: data.len() as i32, flags: 0, data: data.as_mut_ptr() as u64 };
            // SAFETY: the kernel updates the item, and writes no more than its length.
            unsafe { self.request(uapi::Query { count: 1, flags: 0, items: &raw mut item as u64 })? };
            usize::try_from(item.length).map_err(|_| io::Error::from_raw_os_error(-item.length))
        };
        let mut data = vec![0; query(&mut [])?];
        query(&mut data).map(|_| data)
    }

    /// The size of a context's address space.
    pub fn address_space_size(&self) -> io::Result<u64> {
        const SIZE: u64 = 3;
        // SAFETY: the request holds no address.
        Ok(unsafe { self.request(uapi::GetContextParameter { parameter: SIZE, ..Default::default() })? }.value)
    }

    /// Makes an object of zeros.
    pub fn create(&self, size: usize) -> io::Result<u32> {
        // SAFETY: the request holds no address.
        Ok(unsafe { self.request(uapi::Create { size: size as u64, ..Default::default() })? }.handle)
    }

    /// Makes an object of whole pages of this process.
    ///
    /// # Safety
    /// The pages stay mapped while batches use the object, and the GPU may write to them.
    pub unsafe fn wrap(&self, start: *mut u8, size: usize) -> io::Result<u32> {
        const PROCESSOR: u32 = 1;
        // SAFETY: the caller vouches for the pages.
        let handle =
            unsafe { self.request(uapi::Wrap { start: start as u64, size: size as u64, ..Default::default() })? }
                .handle;
        // Pages that cannot be pinned, such as read-only ones, show up now and not when a batch is submitted.
        // SAFETY: the request holds no address.
        match unsafe { self.request(uapi::SetDomain { handle, read_domains: PROCESSOR, write_domain: 0 }) } {
            Ok(_) => Ok(handle),
            Err(error) => {
                self.close(handle);
                Err(error)
            }
        }
    }

    /// Maps an object, by an offset into the node or, on kernels before 5.7, by the request that does it all.
    pub fn map(&self, handle: u32, size: usize, caching: Caching, by_offset: bool) -> io::Result<*mut u8> {
        if by_offset {
            // SAFETY: the request holds no address.
            let request =
                unsafe { self.request(uapi::MapOffset { handle, flags: caching as u64, ..Default::default() })? };
            return map_file(self.as_fd(), request.offset, size);
        }
        let flags = (caching == Caching::WriteCombined).into();
        // SAFETY: the kernel makes a new mapping, which disturbs nothing.
        Ok(unsafe { self.request(uapi::Map { handle, size: size as u64, flags, ..Default::default() })? }.address
            as *mut u8)
    }

    /// How an object's owner has told the kernel that it is tiled.
    pub fn tiling(&self, handle: u32) -> Tiling {
        // SAFETY: the request holds no address.
        match unsafe { self.request(uapi::GetTiling { handle, ..Default::default() }) }.map(|answer| answer.mode) {
            Ok(1) => Tiling::X,
            Ok(2) => Tiling::Y,
            _ => Tiling::Linear,
        }
    }

    /// Whether the GPU swizzles tiles. The kernel tells only of an object that is tiled.
    pub fn swizzles_tiles(&self) -> io::Result<bool> {
        const Y_TILING: u32 = 2;
        let (handle, stride) = (self.create(Tiling::TILE_SIZE)?, Tiling::Y.pitch_unit() as u32);
        // SAFETY: the request holds no address.
        let answer = unsafe { self.request(uapi::SetTiling { handle, mode: Y_TILING, stride, swizzle: 0 }) };
        self.close(handle);
        Ok(answer?.swizzle != 0)
    }

    pub fn close(&self, handle: u32) {
        // This fails only for a handle that is not one, and then there is nothing to free.
        let _ = retry(|| self.close_buffer(drm_handle(handle)?));
    }

    /// Makes a context whose batches are cancelled when the process ends, and after one hangs, since they may depend on
    /// its results.
    pub fn create_context(&self, priority: Option<Priority>) -> io::Result<u32> {
        const PRIORITY: u64 = 6;
        /// Halfway from the default, 0, to either end of the range.
        const PRIORITY_STEP: i64 = 512;
        const RECOVERABLE: u64 = 8;
        const PERSISTENT: u64 = 0xb;
        // SAFETY: the request holds no address.
        let id = unsafe { self.request(uapi::CreateContext::default())? }.id;
        let rank = priority.map(|priority| if priority == Priority::High { PRIORITY_STEP } else { -PRIORITY_STEP });
        let ranking = rank.map(|rank| (PRIORITY, rank.cast_unsigned()));
        for (parameter, value) in [(RECOVERABLE, 0), (PERSISTENT, 0)].into_iter().chain(ranking) {
            // Old kernels refuse these, and so does one that cannot preempt. There the batches run on. A high priority
            // is refused without CAP_SYS_NICE, and is only a hint.
            // SAFETY: the request holds no address.
            let _ = unsafe { self.request(uapi::SetContextParameter { id, parameter, value, size: 0 }) };
        }
        Ok(id)
    }

    pub fn destroy_context(&self, id: u32) {
        // SAFETY: the request holds no address.
        let _ = unsafe { self.request(uapi::DestroyContext { id, pad: 0 }) };
    }

    pub fn resets(&self, id: u32) -> io::Result<Resets> {
        // SAFETY: the request holds no address.
        let statistics = unsafe { self.request(uapi::ResetStatistics { id, ..Default::default() })? };
        Ok(Resets { guilty: statistics.guilty, innocent: statistics.innocent })
    }

    /// Starts the batch of `length` bytes that is the last of `pins`. With `has_async`, the kernel orders it only
    /// after its context's batches and the users of shared objects.
    pub fn execute(&self, context: u32, pins: &mut [Pin], length: usize, has_async: bool) -> io::Result<()> {
        const WRITE: u64 = 1 << 2;
        const ANYWHERE_IN_48_BITS: u64 = 1 << 3;
        const PINNED: u64 = 1 << 4;
        const ASYNC: u64 = 1 << 6;
        const RENDER_ENGINE: u64 = 1;
        const NO_RELOCATIONS: u64 = 1 << 11;
        let (count, has_relocations) = (pins.len(), pins.iter().any(|pin| !pin.relocations.is_empty()));
        let object = |(index, pin): (usize, &mut Pin)| {
            // The kernel refuses a batch that is marked as written.
            let write = if index + 1 < count { WRITE } else { 0 };
            let ordering = if has_async && !pin.is_shared { ASYNC } else { 0 };
            uapi::ExecuteObject {
                handle: pin.handle,
                relocation_count: pin.relocations.len() as u32,
                relocations: if pin.relocations.is_empty() { 0 } else { pin.relocations.as_mut_ptr() as u64 },
                address: pin.address.unwrap_or(0),
                flags: pin.address.map_or(0, |_| ANYWHERE_IN_48_BITS | PINNED) | write | ordering,
                ..Default::default()
            }
        };
        let mut objects: Vec<_> = pins.iter_mut().enumerate().map(object).collect();
        let request = uapi::Execute {
            objects: objects.as_mut_ptr() as u64,
            count: objects.len() as u32,
            length: length as u32,
            flags: RENDER_ENGINE | if has_relocations { 0 } else { NO_RELOCATIONS },
            context: context.into(),
            ..Default::default()
        };
        // SAFETY: the list has as many objects as the request says, and each as many relocations, which may be updated.
        unsafe { self.request(request) }.map(drop)
    }

    /// Waits until the GPU is done with an object. Returns false if the time ran out first.
    pub fn wait(&self, handle: u32, patience: Duration) -> io::Result<bool> {
        // SAFETY: the request holds no address.
        match unsafe { self.request(uapi::Wait { handle, flags: 0, nanoseconds: patience.as_nanos() as i64 }) } {
            Err(error) if error.raw_os_error() == Some(libc::ETIME) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::uapi::*;

    #[test]
    fn structures_have_the_sizes_of_the_kernels_header() {
        assert_eq!([size_of::<GetParameter>(), size_of::<Create>(), size_of::<Map>()], [16, 16, 40]);
        assert_eq!([size_of::<Execute>(), size_of::<ExecuteObject>(), size_of::<MapOffset>()], [64, 56, 32]);
        assert_eq!([size_of::<Wrap>(), size_of::<ResetStatistics>(), size_of::<QueryItem>()], [24, 24, 24]);
        assert_eq!([size_of::<SetTiling>(), size_of::<super::Relocation>()], [16, 32]);
    }
}
