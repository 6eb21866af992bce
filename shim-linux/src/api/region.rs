//! Checking the regions of transfers, for both the `clEnqueue*` calls and the commands of a command buffer.

use std::ops::Range;

use super::prelude::*;
use crate::{
    device::{Extent, Layout},
    os::in_default_float_mode,
    runtime::{Action, Base, HostPointer, Image, Memory, Queue, Region, encode_pixel},
};

const OUTSIDE: &str = "the region is not inside the memory object";

/// A memory object of the queue's context.
pub fn object(queue: &Queue, memory: Handle<Memory>) -> Result<Shared<Memory>> {
    let memory = memory.get()?;
    ensure(memory.context == queue.context, CL_INVALID_CONTEXT, "the memory object belongs to another context")?;
    Ok(memory)
}

pub fn triple(values: In<usize>) -> Result<[usize; 3]> {
    values.slice(3).and_then(|values| values.try_into().ok()).or_fail(CL_INVALID_VALUE, "an origin or a region is null")
}

/// The `region` of a rectangular transfer.
pub fn rectangle(region: In<usize>) -> Result<Extent> {
    let extent = triple(region)?;
    ensure(!extent.contains(&0), CL_INVALID_VALUE, "the region is empty")?;
    Ok(extent)
}

/// The layout of a box at `origin`. A pitch of 0 means no padding.
pub fn layout_at([x, y, z]: [usize; 3], [row_pitch, slice_pitch]: [usize; 2], extent: Extent) -> Result<Layout> {
    let layout = || {
        let row_pitch = if row_pitch == 0 { extent[0] } else { row_pitch };
        let least_slice = row_pitch.checked_mul(extent[1])?;
        let slice_pitch = if slice_pitch == 0 { least_slice } else { slice_pitch };
        let offset = x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)?;
        (row_pitch >= extent[0] && slice_pitch >= least_slice).then_some(Layout { offset, row_pitch, slice_pitch })
    };
    layout().or_fail(CL_INVALID_VALUE, "a pitch is too small, or an offset overflows")
}

/// As [`layout_at`], for the `*BufferRect` calls, whose slices are whole rows.
pub fn rectangle_layout(origin: In<usize>, pitches: [usize; 2], extent: Extent) -> Result<Layout> {
    let layout = layout_at(triple(origin)?, pitches, extent)?;
    let is_even = layout.slice_pitch.is_multiple_of(layout.row_pitch);
    ensure(is_even, CL_INVALID_VALUE, "the slice pitch is not a multiple of the row pitch")?;
    Ok(layout)
}

pub fn in_buffer(queue: &Queue, buffer: Handle<Memory>, layout: Layout, extent: Extent) -> Result<Region> {
    let buffer = object(queue, buffer)?;
    ensure(buffer.is_buffer(), CL_INVALID_MEM_OBJECT, "the object is not a buffer")?;
    ensure(layout.span(extent).is_some_and(|span| span.end <= buffer.size), CL_INVALID_VALUE, OUTSIDE)?;
    Ok(Region { base: Base::Memory(buffer), layout })
}

pub fn in_host(pointer: Option<HostPointer>, layout: Layout, extent: Extent) -> Result<Region> {
    let pointer = pointer.or_fail(CL_INVALID_VALUE, "the pointer is null")?;
    let end = layout.span(extent).and_then(|span| pointer.get().addr().checked_add(span.end));
    ensure(end.is_some_and(|end| isize::try_from(end).is_ok()), CL_INVALID_VALUE, "the host region's size overflows")?;
    Ok(Region { base: Base::Host(pointer), layout })
}

/// A box of pixels in an image.
pub struct Pixels {
    pub image: Image,
    pub region: Region,
    pub extent: Extent,
}

impl Pixels {
    pub fn new(queue: &Queue, memory: Handle<Memory>, origin: In<usize>, region: In<usize>) -> Result<Self> {
        let memory = object(queue, memory)?;
        let image = *memory.image().or_fail(CL_INVALID_MEM_OBJECT, "the object is not an image")?;
        memory.check_usable_on(&queue.device)?;
        let (origin, size) = (image.along_axes(triple(origin)?), image.along_axes(triple(region)?));
        image.check_box(origin, size)?;
        let region = Region { base: Base::Memory(memory), layout: image.layout(origin) };
        Ok(Self { image, region, extent: image.extent(size) })
    }

    /// The same pixels with no padding, in a buffer.
    fn packed_in(&self, queue: &Queue, buffer: Handle<Memory>, offset: usize) -> Result<Region> {
        let region = in_buffer(queue, buffer, layout_at([offset, 0, 0], [0, 0], self.extent)?, self.extent)?;
        let is_own_buffer = self.region.memory().and_then(|image| image.parent.as_ref()) == region.memory();
        ensure(!is_own_buffer, CL_INVALID_MEM_OBJECT, "the image was made from this buffer")?;
        Ok(region)
    }

    pub fn copy_to_buffer(self, queue: &Queue, buffer: Handle<Memory>, offset: usize) -> Result<Action> {
        copy(self.packed_in(queue, buffer, offset).map(|to| [self.region, to])?, self.extent)
    }

    pub fn copy_from_buffer(self, queue: &Queue, buffer: Handle<Memory>, offset: usize) -> Result<Action> {
        copy([self.packed_in(queue, buffer, offset)?, self.region], self.extent)
    }

    pub fn copy_to(self, mut to: Self) -> Result<Action> {
        ensure(self.image.format() == to.image.format(), CL_IMAGE_FORMAT_MISMATCH, "the images' formats differ")?;
        if self.extent != to.extent {
            // The layers of a 1D array pair with the rows of the other image.
            let Layout { row_pitch, slice_pitch, .. } = &mut to.region.layout;
            std::mem::swap(row_pitch, slice_pitch);
        }
        copy([self.region, to.region], self.extent)
    }

    pub fn fill(self, colour: In<c_void>) -> Result<Action> {
        let components = if self.image.descriptor.channel_order == CL_DEPTH { 1 } else { 4 };
        let bytes = colour.cast::<u8>();
        let bytes = bytes.slice(components * size_of::<u32>()).or_fail(CL_INVALID_VALUE, "fill_color is null")?;
        let colour =
            std::array::from_fn(|index| bytes.as_chunks().0.get(index).map_or(0, |word| u32::from_ne_bytes(*word)));
        let pattern = in_default_float_mode(|| encode_pixel(self.image.format(), colour));
        Ok(Action::Fill { to: self.region, extent: self.extent, pattern })
    }
}

/// The host addresses of a region's bytes, in rising order.
fn rows(Region { base, layout }: &Region, extent: Extent) -> impl Iterator<Item = Range<usize>> {
    Layout { offset: base.address().addr() + layout.offset, ..*layout }.pieces(extent)
}

fn overlap(regions: &[Region; 2], extent: Extent) -> bool {
    let [first, second] = regions.each_ref().map(|Region { base, layout }| {
        let span = layout.span(extent).unwrap_or_default();
        base.address().addr() + span.start..base.address().addr() + span.end
    });
    if first.end <= second.start || second.end <= first.start {
        return false;
    }
    let mut others = rows(&regions[1], extent).peekable();
    rows(&regions[0], extent).any(|row| {
        while others.next_if(|other| other.end <= row.start).is_some() {}
        others.peek().is_some_and(|other| other.start < row.end)
    })
}

/// A copy from the first region to the second, which must not overlap.
pub fn copy(regions: [Region; 2], extent: Extent) -> Result<Action> {
    ensure(!overlap(&regions, extent), CL_MEM_COPY_OVERLAP, "the source and the destination overlap")?;
    let [from, to] = regions;
    Ok(Action::Copy { from, to, extent })
}

pub fn copy_buffer(queue: &Queue, [from, to]: [(Handle<Memory>, usize); 2], size: usize) -> Result<Action> {
    let region = |(buffer, offset)| in_buffer(queue, buffer, Layout::at(offset), [size, 1, 1]);
    copy([region(from)?, region(to)?], [size, 1, 1])
}

/// One side of a rectangular copy: a buffer, an origin and the pitches.
pub type Rectangle = (Handle<Memory>, In<usize>, [usize; 2]);

pub fn copy_rectangle(queue: &Queue, [from, to]: [Rectangle; 2], region: In<usize>) -> Result<Action> {
    let is_one_buffer = object(queue, from.0)? == object(queue, to.0)?;
    let extent = rectangle(region)?;
    let side = |(buffer, origin, pitches)| in_buffer(queue, buffer, rectangle_layout(origin, pitches, extent)?, extent);
    let regions = [side(from)?, side(to)?];
    let [from, to] = regions.each_ref().map(|region| (region.layout.row_pitch, region.layout.slice_pitch));
    ensure(!is_one_buffer || from == to, CL_INVALID_VALUE, "a copy within one buffer has two different pitches")?;
    copy(regions, extent)
}

/// A fill of `size` bytes, in a region of one row.
pub fn fill(to: Region, size: usize, pattern: In<c_void>, pattern_size: usize) -> Result<Action> {
    const LARGEST_TYPE: usize = 128;
    let is_a_type = pattern_size.is_power_of_two() && pattern_size <= LARGEST_TYPE;
    ensure(is_a_type, CL_INVALID_VALUE, "the pattern's size is not a power of two up to 128")?;
    let start = if to.memory().is_some() { to.layout.offset } else { to.base.address().addr() };
    let is_aligned = start.is_multiple_of(pattern_size) && size.is_multiple_of(pattern_size);
    ensure(is_aligned, CL_INVALID_VALUE, "the start or the size is not a multiple of the pattern's size")?;
    let pattern = pattern.cast::<u8>().slice(pattern_size).or_fail(CL_INVALID_VALUE, "the pattern is null")?.to_vec();
    Ok(Action::Fill { to, extent: [size, 1, 1], pattern })
}
