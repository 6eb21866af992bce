//! Memory objects that are part of a dma-buf.

use std::sync::Arc;

use cruller_core::{
    abi::ImageDescriptor,
    intel::{MAX_BUFFER_SIZE, Tiling},
};
use opencl_sys::{CL_INVALID_BUFFER_SIZE, CL_INVALID_IMAGE_DESCRIPTOR, CL_INVALID_VALUE};

use super::{
    card::Card,
    memory::GpuMemory,
    object::{Object, sharing_error},
    tiles,
};
use crate::{
    device::{HostMemory, ImportRequest, Owner},
    error::{Result, ensure, fail},
    os::PAGE_SIZE,
};

const TOO_SMALL: &str = "the dma-buf is smaller than the memory object";

fn tiling_of(modifier: u64) -> Result<Tiling> {
    const INTEL: u64 = 1 << 56;
    const INTEL_X: u64 = INTEL | 1;
    const INTEL_Y: u64 = INTEL | 2;
    match modifier {
        0 => Ok(Tiling::Linear),
        INTEL_X => Ok(Tiling::X),
        INTEL_Y => Ok(Tiling::Y),
        _ => fail(
            CL_INVALID_VALUE,
            format!("the image is compressed or tiled in an unknown way (modifier {modifier:#x})"),
        ),
    }
}

pub fn import(
    card: &Arc<Card>,
    ImportRequest { dma_buf, range, image, modifier }: &ImportRequest<'_>,
) -> Result<HostMemory> {
    card.ensure_own()?;
    let object = Object::import(card, *dma_buf).map_err(|error| sharing_error("import the dma-buf", &error))?;
    let tiling = modifier.map_or_else(|| Ok(card.node.tiling(object.handle())), tiling_of)?;
    let Some(image) = image.filter(|_| tiling != Tiling::Linear) else {
        ensure(range.end <= object.size(), CL_INVALID_BUFFER_SIZE, TOO_SMALL)?;
        return Ok(GpuMemory::part(object, range.clone()).into_host_side());
    };
    let is_tight = image.row_pitch == u64::from(image.width * image.pixel_size);
    let own = tiles::padded(image, tiling);
    let is_whole = (is_tight || own.row_pitch == image.row_pitch) && range.start.is_multiple_of(Tiling::TILE_SIZE);
    ensure(is_whole, CL_INVALID_IMAGE_DESCRIPTOR, "the image is tiled, but its start or pitch is not whole tiles")?;
    let ImageDescriptor { depth, layers, height, .. } = image;
    ensure(depth == 1 && layers == 1 && height > 1, CL_INVALID_IMAGE_DESCRIPTOR, "only a 2D image can be tiled")?;
    let end = range.start.saturating_add(own.slice_pitch as usize);
    ensure(end <= object.size() && own.slice_pitch <= MAX_BUFFER_SIZE, CL_INVALID_BUFFER_SIZE, TOO_SMALL)?;
    let surface = GpuMemory::part(object, range.start..end).rearranged([image, own], tiling);
    let pages = Box::new(HostMemory::new(range.len(), PAGE_SIZE)?);
    // SAFETY: the owner keeps the pages.
    Ok(unsafe { HostMemory::owned_by(pages.start(), pages.size(), Owner::Untiled { _pages: pages, surface }) })
}
