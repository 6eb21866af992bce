//! Memory objects: buffers, images and pipes.

mod addressed;
mod holders;
mod image;
mod mapping;
mod media;
mod pixel;
mod residency;
mod shared;
mod storage;
mod users;

use std::{
    ops::Range,
    os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd, RawFd},
    sync::{Arc, OnceLock},
};

pub use addressed::{AddressedBuffers, fix_addresses};
use cruller_core::{
    abi::{ImageDescriptor, PIPE_PACKETS_OFFSET, PipeHeader},
    program::{Access, ArgumentKind},
};
pub use image::Image;
pub use mapping::{Mapping, Mappings};
pub use media::{CL_CONTEXT_VA_API_DISPLAY_INTEL, MediaPlane};
use opencl_sys::*;
pub use pixel::{encode_pixel, pixel_size};
pub use residency::{Reach, SharedUse};
pub use shared::{SharedAllocation, SharedKind, SharedMemory};
pub use storage::{Pin, Purpose, Storage, Use};

use super::{Context, Destructors, Device, Object, Shared};
use crate::{
    device::{Extent, HostMemory, ImportRequest, Layout, Owner, cpu},
    error::{Result, ensure, fail},
};

/// An address in the application's memory.
#[derive(Clone, Copy)]
pub struct HostPointer(*mut u8);

// SAFETY: `new`'s terms hold on any thread.
unsafe impl Send for HostPointer {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostPointer {}

impl HostPointer {
    /// # Safety
    /// The bytes that the call which passed `pointer` describes stay valid for as long as the specification requires:
    /// until its command is complete, or its memory object is destroyed.
    pub unsafe fn new(pointer: *mut u8) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut u8 {
        self.0
    }
}

pub enum MemoryKind {
    Buffer,
    Image(Image),
    Pipe { packet_size: u32, max_packets: u32 },
}

/// What every kind of memory object is created with.
pub struct MemoryRequest {
    pub context: Shared<Context>,
    pub flags: cl_mem_flags,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_mem_properties>,
    /// The memory to use or to copy, as `flags` say.
    pub host: Option<HostPointer>,
    /// The dma-buf to use, which the application gives up if the object is created.
    pub dma_buf: Option<RawFd>,
}

/// Fields are in the order in which they must be dropped: the application's callbacks may free the host's memory, and
/// those of a parent or the context must come later.
pub struct Memory {
    pub mappings: Mappings,
    fixed_addresses: OnceLock<addressed::FixedAddresses>,
    pub storage: Arc<Storage>,
    pub destructors: Destructors,
    /// The buffer or image that this is a view of.
    pub parent: Option<Shared<Memory>>,
    pub context: Shared<Context>,
    pub flags: cl_mem_flags,
    pub properties: Vec<cl_mem_properties>,
    pub kind: MemoryKind,
    /// Where the object starts in its storage.
    pub offset: usize,
    pub size: usize,
    /// Set as soon as it is created, if it is part of a VA-API surface.
    pub media: OnceLock<MediaPlane>,
}

impl MemoryRequest {
    fn borrowed_memory(&self) -> Option<HostPointer> {
        self.host.filter(|_| self.flags & CL_MEM_USE_HOST_PTR != 0)
    }

    /// The host's side of an object of `size` bytes: the application's, or new with `extent` copied into `layout`.
    fn host_memory(&self, size: usize, [source, layout]: [Layout; 2], extent: Extent) -> Result<HostMemory> {
        if let Some(pointer) = self.borrowed_memory() {
            // SAFETY: the terms of `HostPointer`.
            return Ok(unsafe { HostMemory::owned_by(pointer.get(), size, Owner::Application) });
        }
        let is_pinned = self.flags & CL_MEM_ALLOC_HOST_PTR != 0;
        let memory = if is_pinned { self.context.allocate_pinned(size) } else { self.context.allocate(size) }?;
        if let Some(pointer) = self.host {
            // SAFETY: the source is covered by the terms of `HostPointer`, and callers fit `layout` in `size`.
            unsafe { cpu::copy((pointer.get(), source), (memory.start(), layout), extent, cpu::thread_count()) };
        }
        Ok(memory)
    }

    fn import(&self, dma_buf: RawFd, size: usize, image: Option<ImageDescriptor>) -> Result<HostMemory> {
        // SAFETY: the application hands the descriptor over, and gets it back unless the import works.
        let dma_buf = unsafe { OwnedFd::from_raw_fd(dma_buf) };
        let request = ImportRequest { dma_buf: dma_buf.as_fd(), range: 0..size, image, modifier: None };
        let imported = self.context.importer().and_then(|backend| backend.import(&request));
        imported.inspect_err(|_| _ = dma_buf.into_raw_fd())
    }

    fn storage(&self, memory: HostMemory, purpose: Purpose) -> Arc<Storage> {
        Storage::new(memory, purpose, self.host.is_some() || self.dma_buf.is_some(), self.context.has_device_memory())
    }

    fn finish(
        self,
        kind: MemoryKind,
        storage: Arc<Storage>,
        range: Range<usize>,
        parent: Option<Shared<Memory>>,
    ) -> Shared<Memory> {
        Object::new(Memory {
            storage,
            destructors: Destructors::default(),
            parent,
            context: self.context,
            flags: self.flags,
            properties: self.properties,
            kind,
            offset: range.start,
            size: range.len(),
            mappings: Mappings::default(),
            media: OnceLock::new(),
            fixed_addresses: OnceLock::new(),
        })
    }

    pub fn buffer(self, size: usize) -> Result<Shared<Memory>> {
        let address = self.borrowed_memory().map(|pointer| pointer.get().addr());
        if let Some((address, allocation)) = address.and_then(|at| Some((at, self.context.shared_memory.find(at)?))) {
            let offset = address - allocation.range().start;
            let fits = size <= allocation.range().len() - offset;
            ensure(fits, CL_INVALID_BUFFER_SIZE, "the buffer is larger than the shared allocation that it uses")?;
            return Ok(self.finish(MemoryKind::Buffer, allocation.storage.clone(), offset..offset + size, None));
        }
        let memory = match self.dma_buf {
            Some(dma_buf) => self.import(dma_buf, size, None)?,
            None => self.host_memory(size, [Layout::at(0); 2], [size, 1, 1])?,
        };
        let storage = self.storage(memory, Purpose::Buffer);
        Ok(self.finish(MemoryKind::Buffer, storage, 0..size, None))
    }

    /// An image with memory of its own. `image` has the pitches of the application's memory, if there is any.
    pub fn image(self, given: Image) -> Result<Shared<Memory>> {
        if let Some(dma_buf) = self.dma_buf {
            let memory = self.import(dma_buf, given.size()?, Some(given.descriptor))?;
            return self.imported_image(given, memory);
        }
        let image = if self.borrowed_memory().is_some() { given } else { given.packed() };
        let (size, extent) = (image.size()?, image.extent(image.pixels()));
        let memory = self.host_memory(size, [given.layout([0; 3]), image.layout([0; 3])], extent)?;
        Ok(self.image_in(image, memory))
    }

    fn image_in(self, mut image: Image, memory: HostMemory) -> Shared<Memory> {
        image.descriptor.data = memory.start().expose_provenance() as u64;
        let (size, storage) = (memory.size(), self.storage(memory, Purpose::Image(image.descriptor)));
        self.finish(MemoryKind::Image(image), storage, 0..size, None)
    }

    /// An image whose memory the context's [importer](Context::importer) has given.
    pub fn imported_image(self, image: Image, memory: HostMemory) -> Result<Shared<Memory>> {
        let memory = self.image_in(image, memory);
        memory.hand_over(Use::Overwrite).map(|()| memory)
    }

    /// A sub-buffer or an image that shares `range` of `parent`.
    pub fn view(self, parent: Shared<Memory>, range: Range<usize>, mut kind: MemoryKind) -> Shared<Memory> {
        if let MemoryKind::Image(image) = &mut kind {
            image.descriptor.data = (parent.host_address().expose_provenance() + range.start) as u64;
        }
        self.finish(kind, parent.storage.clone(), parent.in_storage(range), Some(parent))
    }

    pub fn pipe(self, packet_size: u32, max_packets: u32) -> Result<Shared<Memory>> {
        let size = PIPE_PACKETS_OFFSET + packet_size as usize * max_packets as usize;
        let memory = self.context.allocate(size)?;
        // SAFETY: the memory is new and aligned, and the header ends before the packets.
        unsafe { memory.start().cast::<PipeHeader>().write(PipeHeader::new(packet_size, max_packets)) };
        let storage = Storage::new(memory, Purpose::Buffer, true, self.context.has_device_memory());
        Ok(self.finish(MemoryKind::Pipe { packet_size, max_packets }, storage, 0..size, None))
    }
}

impl Memory {
    /// The first byte of the host's side, whether it is current or not.
    pub fn host_address(&self) -> *mut u8 {
        self.storage.host().start().wrapping_add(self.offset)
    }

    /// The place in the storage of a range of this object.
    pub fn in_storage(&self, range: Range<usize>) -> Range<usize> {
        self.offset + range.start..self.offset + range.end
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, MemoryKind::Buffer)
    }

    pub fn image(&self) -> Option<&Image> {
        if let MemoryKind::Image(image) = &self.kind { Some(image) } else { None }
    }

    /// Makes the dma-buf behind an imported object ready for others to use, or takes note that they have.
    pub fn hand_over(&self, usage: Use) -> Result<()> {
        match self.storage.host().owner() {
            Owner::Untiled { .. } => self.storage.bring_to(self.context.importer()?, 0..self.size, usage).map(drop),
            _ => self.storage.bring_to_host(0..self.size, usage),
        }
    }

    /// Checks that one of the context's devices can use the object now. The others may have wider limits.
    pub fn check_usable_on(&self, device: &Device) -> Result<()> {
        self.parent.as_deref().map_or(self, |parent| parent).media.get().map_or(Ok(()), MediaPlane::check_acquired)?;
        match &self.kind {
            MemoryKind::Image(image) if self.context.devices.len() > 1 => {
                image.check_support(device.capabilities(), self.flags)
            }
            _ => Ok(()),
        }
    }

    /// Why this object cannot be a kernel argument of `kind`, if it cannot.
    pub fn argument_error(&self, kind: ArgumentKind) -> Result<()> {
        match (kind, &self.kind) {
            (ArgumentKind::Pointer(_), MemoryKind::Buffer) | (ArgumentKind::Pipe(_), MemoryKind::Pipe { .. }) => Ok(()),
            (ArgumentKind::Image(kind, access), MemoryKind::Image(image)) => {
                ensure(image.kind == kind, CL_INVALID_ARG_VALUE, "the image is of another type than the argument")?;
                let forbidden = match access {
                    Access::Read => CL_MEM_WRITE_ONLY,
                    Access::Write => CL_MEM_READ_ONLY,
                    Access::ReadWrite => CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
                };
                ensure(self.flags & forbidden == 0, CL_INVALID_ARG_VALUE, "the image's flags forbid this access")
            }
            _ => fail(CL_INVALID_MEM_OBJECT, "the memory object is of another kind than the argument"),
        }
    }
}
