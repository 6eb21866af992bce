//! Memory objects on the GPU: the host's memory itself wherever that is safe, and a copy elsewhere.

use std::{ops::Range, os::fd::OwnedFd, sync::Arc};

use cruller_core::{
    abi::ImageDescriptor,
    intel::{MAX_BUFFER_SIZE, Tiling, image_layout},
};
use opencl_sys::CL_INVALID_MEM_OBJECT;

use super::{
    card::Card,
    object::{CACHE_LINE, Object, sharing_error},
    tiles::{self, Rectangle},
};
use crate::{
    device::{Allocation, AllocationRequest, Extent, HostMemory, Layout, Owner, cpu},
    error::{OrFail, Result},
    log::log,
};

#[derive(Clone)]
pub struct GpuMemory {
    pub object: Arc<Object>,
    /// The bytes of the object that it is.
    range: Range<usize>,
    /// The host's side, unless the object is what holds that. Dropped after the object, which may wrap it.
    host: Option<Arc<HostMemory>>,
    is_separate: bool,
    /// The host's layout and the GPU's, for an image where they differ.
    layouts: Option<[ImageDescriptor; 2]>,
    pub tiling: Tiling,
}

fn slices(image: &ImageDescriptor) -> usize {
    image.depth.max(image.layers) as usize
}

impl GpuMemory {
    /// The first `size` bytes of an object.
    pub fn whole(object: Arc<Object>, size: usize) -> Self {
        Self::part(object, 0..size)
    }

    /// `range`, which lies within the object.
    pub fn part(object: Arc<Object>, range: Range<usize>) -> Self {
        Self { object, range, host: None, is_separate: false, layouts: None, tiling: Tiling::Linear }
    }

    /// The same bytes as the copy of an image, with the host's layout and its own.
    pub fn rearranged(self, layouts: [ImageDescriptor; 2], tiling: Tiling) -> Self {
        Self { is_separate: true, layouts: Some(layouts), tiling, ..self }
    }

    pub fn into_host_side(self) -> HostMemory {
        // SAFETY: the object keeps its bytes mapped.
        unsafe { HostMemory::owned_by(self.start(), self.size(), Owner::Gen(Arc::new(self))) }
    }

    /// Where the host sees the first byte.
    fn start(&self) -> *mut u8 {
        self.object.start().wrapping_add(self.range.start)
    }

    pub fn of(allocation: &dyn Allocation) -> Result<&Self> {
        allocation.on_gen().or_fail(CL_INVALID_MEM_OBJECT, "the memory is another device's")
    }

    pub fn allocate(card: &Arc<Card>, request: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>> {
        let host = request.host;
        if request.same_address {
            return super::shared::place(card, host);
        }
        if let Some(tiled) = Self::tiled(card, request)? {
            return Ok(Arc::new(Self { host: Some(host.clone()), ..tiled }));
        }
        let layouts = request.image.map(|image| [image, image_layout(image)]).filter(|[host, own]| host != own);
        if layouts.is_none() {
            if let Owner::Gen(owner) = host.owner()
                && owner.object.belongs_to(card)
            {
                return Ok(owner.clone());
            }
            // The GPU writes back whole cache lines, which would undo the application's writes beside its buffer.
            let has_own_lines = !host.is_borrowed() || (host.start().addr() | host.size()).is_multiple_of(CACHE_LINE);
            if has_own_lines {
                match Self::wrap(card, host, false) {
                    Ok(memory) => return Ok(Arc::new(memory)),
                    Err(error) => log!("a buffer gets a copy on the GPU: {}", error.reason),
                }
            }
        }
        let size = layouts.map_or(host.size(), |[_, own]| {
            (own.row_pitch as usize * own.height as usize).max(own.slice_pitch as usize * slices(&own))
        });
        let copy = Self::whole(Object::for_application(card, size)?, size);
        Ok(Arc::new(Self { host: Some(host.clone()), is_separate: true, layouts, ..copy }))
    }

    /// The tiles of an image that is to have them. One that others see as well keeps the order that they expect.
    fn tiled(card: &Arc<Card>, AllocationRequest { host, image, .. }: &AllocationRequest<'_>) -> Result<Option<Self>> {
        let Some(image) = *image else { return Ok(None) };
        let own = match host.owner() {
            Owner::Untiled { surface, .. } if surface.object.belongs_to(card) => return Ok(Some(surface.clone())),
            Owner::Gen(owner) if owner.object.is_shared() => None,
            Owner::Application => None,
            _ => tiles::layout(image),
        };
        let Some(own) = own else { return Ok(None) };
        if let Owner::Gen(owner) = host.owner()
            && owner.object.needs_flushes()
        {
            // The flush before reuse would touch pages that the host has probably never needed.
            owner.object.forbid_reuse();
        }
        let size = own.slice_pitch as usize;
        Ok(Some(Self::whole(Object::for_application(card, size)?, size).rearranged([image, own], Tiling::Y)))
    }

    pub fn wrap(card: &Arc<Card>, host: &Arc<HostMemory>, same_address: bool) -> Result<Self> {
        // SAFETY: the result keeps `host`, and the runtime keeps the result while batches use it.
        let object = unsafe { Object::wrap(card, host.start(), host.size(), same_address)? };
        Ok(Self::within(object, host))
    }

    /// The host's memory, in an object that wraps its pages.
    pub fn within(object: Arc<Object>, host: &Arc<HostMemory>) -> Self {
        let offset = host.start().addr() - object.start().addr();
        Self { host: Some(host.clone()), ..Self::part(object, offset..offset + host.size()) }
    }

    /// Its bytes, in the GPU's addresses.
    pub fn addresses(&self) -> Range<u64> {
        self.address()..self.address() + self.range.len() as u64
    }

    pub fn size(&self) -> usize {
        self.range.len()
    }

    pub fn is_tiled(&self) -> bool {
        self.tiling != Tiling::Linear
    }

    /// Whether a batch may still use it.
    pub fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.object) > 1
    }

    /// Whether a kernel's surface can cover only a part of it.
    pub fn exceeds_a_surface(&self) -> bool {
        self.range.len() as u64 > MAX_BUFFER_SIZE
    }

    /// Copies what the GPU has in `range` to `target`.
    ///
    /// # Safety
    /// `target` has room for the range, which lies within the memory, and the GPU is not writing to it.
    pub unsafe fn read(&self, range: Range<usize>, target: *mut u8) {
        self.flush(&range);
        // SAFETY: as the caller promises.
        unsafe { self.start().add(range.start).copy_to(target, range.len()) };
    }

    /// A new dma-buf that starts with this memory.
    pub fn export(&self) -> Result<OwnedFd> {
        if !self.object.is_shared() {
            // SAFETY: the bytes are the object's and no memory object's. They may hold what an earlier one left.
            unsafe { self.object.start().add(self.range.end).write_bytes(0, self.object.size() - self.range.end) };
        }
        self.object.export().map_err(|error| sharing_error("export a dma-buf", &error))
    }

    fn flush(&self, range: &Range<usize>) {
        let range = match self.layouts {
            // `copy_tiles` flushes for itself.
            Some(_) if self.is_tiled() => return,
            Some(_) => &(0..self.range.len()),
            None => range,
        };
        self.object.flush(self.range.start + range.start..self.range.start + range.end);
    }

    /// An image of this memory with the GPU's pitches.
    pub fn image(&self, image: ImageDescriptor) -> ImageDescriptor {
        self.layouts.map_or(image, |[_, own]| ImageDescriptor {
            row_pitch: own.row_pitch,
            slice_pitch: own.slice_pitch,
            ..image
        })
    }

    /// Where the GPU has a box that the host has at `layout`.
    pub fn translate(&self, layout: Layout) -> Layout {
        let Some([host, own]) = self.layouts else { return layout };
        let offset = |at: usize| {
            let at = at as u64;
            let (slice, within) =
                if slices(&host) > 1 { (at / host.slice_pitch, at % host.slice_pitch) } else { (0, at) };
            (slice * own.slice_pitch + within / host.row_pitch * own.row_pitch + within % host.row_pitch) as usize
        };
        Layout {
            offset: offset(layout.offset),
            row_pitch: offset(layout.row_pitch),
            slice_pitch: offset(layout.slice_pitch),
        }
    }

    /// The byte and the row at an offset that [`translate`](Self::translate) gave, and the GPU's row pitch.
    pub fn position(&self, offset: usize) -> ([usize; 2], usize) {
        let row_pitch = self.layouts.map_or(usize::MAX, |[_, own]| own.row_pitch as usize);
        ([offset % row_pitch, offset / row_pitch], row_pitch)
    }

    /// Copies a box of a tiled image, which the host's side has at `offset`, to `rows`; or with `to_tiles`, from there.
    ///
    /// # Safety
    /// Both sides hold the box, which has one slice, and nothing else touches it.
    pub unsafe fn copy_tiles(&self, offset: usize, rows: (*mut u8, Layout), [bytes, count, _]: Extent, to_tiles: bool) {
        let (origin, row_pitch) = self.position(self.translate(Layout::at(offset)).offset);
        let (tiling, swizzle_bits) = (self.tiling, self.object.swizzle_bits(self.tiling));
        let rectangle = Rectangle { tiling, swizzle_bits, row_pitch, origin, size: [bytes, count] };
        let bands = self.range.start + rectangle.span().start..self.range.start + rectangle.span().end;
        self.object.flush(bands.clone());
        // SAFETY: as the caller promises.
        unsafe { rectangle.copy(self.start(), rows, to_tiles) };
        if to_tiles {
            self.object.flush(bands);
        }
    }

    /// Brings `range` of a separate copy, or of the host's memory, up to date with the other.
    fn migrate(&self, range: &Range<usize>, is_upload: bool) {
        let Some(host) = self.host.as_ref().filter(|_| self.is_separate) else { return };
        let ([on_host, on_gpu], extent) = match self.layouts {
            Some(both @ [image, _]) => (
                both.map(|it| Layout {
                    offset: 0,
                    row_pitch: it.row_pitch as usize,
                    slice_pitch: it.slice_pitch as usize,
                }),
                [image.width as usize * image.pixel_size as usize, image.height as usize, slices(&image)],
            ),
            None => ([Layout::at(range.start); 2], [range.len(), 1, 1]),
        };
        let (host, gpu) = ((host.start(), on_host), (self.start(), on_gpu));
        // SAFETY: the runtime gives a range within the memory, which both sides hold, and has no work running on it.
        unsafe {
            match (self.is_tiled(), is_upload) {
                (true, _) => self.copy_tiles(0, host, extent, is_upload),
                (false, true) => cpu::copy(host, gpu, extent, 1),
                (false, false) => cpu::copy(gpu, host, extent, 1),
            }
        }
    }
}

impl Allocation for GpuMemory {
    fn address(&self) -> u64 {
        self.object.address() + self.range.start as u64
    }

    /// Memory that the processor caches apart from the GPU counts as a copy, so that the runtime says when to flush.
    fn is_copy(&self) -> bool {
        self.is_separate || self.object.needs_flushes()
    }

    fn on_gen(&self) -> Option<&GpuMemory> {
        Some(self)
    }

    fn granule(&self) -> usize {
        if self.object.needs_flushes() && !self.is_separate { CACHE_LINE } else { 1 }
    }

    fn upload(&self, range: Range<usize>) -> Result<()> {
        // The GPU may have written other bytes of the lines at either end.
        if self.is_separate {
            self.flush(&range);
        }
        self.migrate(&range, true);
        self.flush(&range);
        Ok(())
    }

    fn download(&self, range: Range<usize>) -> Result<()> {
        self.flush(&range);
        self.migrate(&range, false);
        Ok(())
    }
}
