//! `RENDER_SURFACE_STATE` for buffers and images, and the image formats and layouts that the hardware takes.

use core::ops::Range;

use super::{Generation, Platform, Tiling};
use crate::abi::ImageDescriptor;
use crate::types::ImageKind;
use crate::{Error, Result};

/// The most bytes that one surface covers on every generation.
pub const MAX_BUFFER_SIZE: u64 = 2 << 30;
/// The most pixels along a side of a 1D or 2D image.
pub const MAX_IMAGE_SIDE: u32 = 16384;
/// The most pixels along a side of a 3D image, and the most layers of an array.
pub const MAX_IMAGE_DEPTH: u32 = 2048;
/// The most pixels in an image that is made from a buffer.
pub const MAX_BUFFER_PIXELS: u32 = 1 << 27;

const MAX_PITCH: u64 = 1 << 18;
/// Slices start at a multiple of this many rows.
const ROW_ALIGNMENT: u64 = 4;
/// From Gen9 on, the layers of a 1D array start at a multiple of this many pixels.
const LINE_ALIGNMENT: u64 = 64;
const RAW: u32 = 0x1ff;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum SurfaceType {
    Line = 0,
    Plane = 1,
    Volume = 2,
    Buffer = 4,
    #[default]
    Null = 7,
}

mod order {
    pub const R: u32 = 0x10b0;
    pub const A: u32 = 0x10b1;
    pub const RG: u32 = 0x10b2;
    pub const RGBA: u32 = 0x10b5;
    pub const BGRA: u32 = 0x10b6;
    pub const INTENSITY: u32 = 0x10b8;
    pub const LUMINANCE: u32 = 0x10b9;
    pub const DEPTH: u32 = 0x10bd;
    pub const SRGBA: u32 = 0x10c1;
    pub const SBGRA: u32 = 0x10c2;
}

/// The `cl_channel_type` of each column of [`FORMATS`].
const CHANNEL_TYPES: [u32; 12] =
    [0x10d0, 0x10d1, 0x10d2, 0x10d3, 0x10d7, 0x10d8, 0x10d9, 0x10da, 0x10db, 0x10dc, 0x10dd, 0x10de];
const NO: u16 = u16::MAX;

/// For each channel order: whether kernels can write it, and the hardware's format for each channel type.
#[rustfmt::skip]
const FORMATS: [(u32, bool, [u16; 12]); 10] = [
    //                         snorm     unorm     int            uint           half float
    //                         8    16   8    16   8    16   32   8    16   32
    (order::R,         true,  [321, 267, 320, 266, 322, 268, 214, 323, 269, 215, 270, 216]),
    (order::RG,        true,  [263, 205, 262, 204, 264, 206, 134, 265, 207, 135, 208, 133]),
    (order::RGBA,      true,  [201, 129, 199, 128, 202, 130,   1, 203, 131,   2, 132,   0]),
    (order::BGRA,      true,  [ NO,  NO, 192,  NO,  NO,  NO,  NO,  NO,  NO,  NO,  NO,  NO]),
    (order::DEPTH,     true,  [ NO,  NO,  NO, 266,  NO,  NO,  NO,  NO,  NO,  NO,  NO, 216]),
    (order::A,         false, [ NO,  NO, 324, 275,  NO,  NO,  NO,  NO,  NO,  NO, 279, 229]),
    (order::INTENSITY, false, [ NO,  NO, 325, 273,  NO,  NO,  NO,  NO,  NO,  NO, 277, 227]),
    (order::LUMINANCE, false, [ NO,  NO, 326, 274,  NO,  NO,  NO,  NO,  NO,  NO, 278, 228]),
    (order::SRGBA,     false, [ NO,  NO, 200,  NO,  NO,  NO,  NO,  NO,  NO,  NO,  NO,  NO]),
    (order::SBGRA,     false, [ NO,  NO, 193,  NO,  NO,  NO,  NO,  NO,  NO,  NO,  NO,  NO]),
];

/// An image format that the sampler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    /// The `cl_channel_order`.
    pub channel_order: u32,
    /// The `cl_channel_type`.
    pub channel_type: u32,
    /// Whether kernels can also write it.
    pub writable: bool,
    code: u16,
}

/// Every image format of the hardware that OpenCL has a name for and the driver offers.
pub fn image_formats() -> impl Iterator<Item = ImageFormat> {
    FORMATS.into_iter().flat_map(|(channel_order, writable, codes)| {
        let present = CHANNEL_TYPES.into_iter().zip(codes).filter(|&(_, code)| code != NO);
        present.map(move |(channel_type, code)| ImageFormat { channel_order, channel_type, writable, code })
    })
}

/// `image` with pitches that the hardware can take, which are its own wherever that is possible.
pub fn image_layout(image: ImageDescriptor) -> ImageDescriptor {
    let pixel_size = u64::from(image.pixel_size.max(1));
    let has_slices = image.depth > 1 || image.layers > 1;
    // An array of height 1 gets a layout that suits a 1D array and a 2D array alike.
    let row_unit = if image.layers > 1 && image.height == 1 { LINE_ALIGNMENT * pixel_size } else { pixel_size };
    let tight = (u64::from(image.width) * pixel_size).next_multiple_of(row_unit);
    let rows = u64::from(image.height);
    let is_one_row = rows == 1 && !has_slices;
    let keeps_pitch = is_one_row || image.row_pitch.is_multiple_of(row_unit) && image.row_pitch <= MAX_PITCH;
    let row_pitch = if keeps_pitch && (rows > 1 || is_one_row) { image.row_pitch } else { tight };
    let slice_pitch = if has_slices { row_pitch * rows.next_multiple_of(ROW_ALIGNMENT) } else { image.slice_pitch };
    ImageDescriptor { row_pitch, slice_pitch, ..image }
}

/// What a `RENDER_SURFACE_STATE` says. The default reads as zeros and drops writes.
#[derive(Clone, Copy, Default)]
pub(super) struct Surface {
    surface_type: SurfaceType,
    format: u32,
    address: u64,
    cache_control: u32,
    /// The width, the height and the number of slices, each less one.
    last: [u32; 3],
    last_byte_of_row: u32,
    is_array: bool,
    tiling: Tiling,
    /// Gen7 works this out for itself, as [`image_layout`] does.
    slice_distance: u32,
}

impl Surface {
    /// Which dword of a Gen7 state is the address.
    pub const GEN7_ADDRESS: usize = 1;

    pub fn state(&self, platform: &Platform) -> [u32; 16] {
        const IS_ARRAY: u32 = 1 << 28;
        const ALIGN_ROWS_TO_4: u32 = 1 << 16;
        const ALIGN_COLUMNS_TO_4: u32 = 1 << 14;
        const NO_ROOM_FOR_MIPMAPS: u32 = 1 << 10;
        const CHANNELS_IN_ORDER: u32 = 4 << 25 | 5 << 22 | 6 << 19 | 7 << 16;
        let [column, row, slice] = self.last;
        let mut state = [0; 16];
        state[0] = (self.surface_type as u32) << 29 | self.format << 18 | ALIGN_ROWS_TO_4;
        state[0] |= if self.is_array { IS_ARRAY } else { 0 };
        state[2] = row << 16 | column;
        state[3] = slice << 21 | self.last_byte_of_row;
        // Writes are clipped to this many slices.
        state[4] = if self.surface_type == SurfaceType::Buffer { 0 } else { slice << 7 };
        state[7] = if platform.generation == Generation::Gen7 { 0 } else { CHANNELS_IN_ORDER };
        if platform.generation < Generation::Gen8 {
            state[0] |= (self.tiling as u32) << 13 | if self.is_array { NO_ROOM_FOR_MIPMAPS } else { 0 };
            state[Self::GEN7_ADDRESS] = self.address as u32;
            state[5] = self.cache_control << 16;
        } else {
            state[0] |= (self.tiling as u32) << 12 | ALIGN_COLUMNS_TO_4;
            state[1] = self.cache_control << 24 | (self.slice_distance / 4);
            [state[8], state[9]] = [self.address as u32, (self.address >> 32) as u32];
        }
        state
    }
}

/// A surface that reads as zeros and drops writes.
pub(super) fn null(platform: &Platform) -> Surface {
    Surface { format: RAW, cache_control: platform.pipeline.cached, ..Surface::default() }
}

/// The count of entries is spread over the width, height and depth fields.
fn entries(format: u32, address: u64, count: u32, entry_size: u32, cache_control: u32) -> Surface {
    let last = count - 1;
    let (last, last_byte_of_row) = ([last & 0x7f, last >> 7 & 0x3fff, last >> 21], entry_size - 1);
    let surface_type = SurfaceType::Buffer;
    Surface { surface_type, format, address, cache_control, last, last_byte_of_row, ..Surface::default() }
}

/// A raw buffer over `bytes`, rounded up to whole dwords as the hardware demands.
pub(super) fn buffer(platform: &Platform, bytes: Range<u64>, cache_control: u32) -> Result<Surface> {
    if bytes.is_empty() {
        return Ok(null(platform));
    }
    if !bytes.start.is_multiple_of(4) {
        return Err(Error::Unsupported("the kernel's code needs buffers that start at a multiple of 4 bytes"));
    }
    let size = (bytes.end - bytes.start).min(MAX_BUFFER_SIZE).next_multiple_of(4);
    Ok(entries(RAW, bytes.start, size as u32, 1, cache_control))
}

/// A buffer of four-dword entries that start one byte apart.
pub(super) fn sampled_buffer(platform: &Platform, bytes: Range<u64>) -> Surface {
    const FOUR_DWORDS: u32 = 2;
    match (bytes.end - bytes.start).min(MAX_BUFFER_PIXELS.into()) {
        0 => null(platform),
        count => entries(FOUR_DWORDS, bytes.start, count as u32, 1, platform.pipeline.cached),
    }
}

/// An image whose pitches are as [`image_layout`] has them. Only one without slices may be tiled.
pub(super) fn image(
    platform: &Platform,
    kind: ImageKind,
    image: &ImageDescriptor,
    tiling: Tiling,
    cache_control: u32,
) -> Result<Surface> {
    let format = image_formats()
        .find(|format| (format.channel_order, format.channel_type) == (image.channel_order, image.channel_type))
        .ok_or(Error::Unsupported("the GPU has no such image format"))?;
    let (surface_type, slices) = match kind {
        ImageKind::LineBuffer => (SurfaceType::Buffer, 1),
        ImageKind::Line => (SurfaceType::Line, 1),
        ImageKind::LineArray => (SurfaceType::Line, image.layers),
        ImageKind::Plane => (SurfaceType::Plane, 1),
        ImageKind::PlaneArray => (SurfaceType::Plane, image.layers),
        ImageKind::Volume => (SurfaceType::Volume, image.depth),
    };
    let max_width = if kind == ImageKind::LineBuffer { MAX_BUFFER_PIXELS } else { MAX_IMAGE_SIDE };
    let sizes =
        [(image.width, max_width), (image.height, MAX_IMAGE_SIDE), (slices, MAX_IMAGE_DEPTH), (image.pixel_size, 16)];
    let pixel_size = u64::from(image.pixel_size);
    let is_in_whole_tiles = slices == 1
        && image.data.is_multiple_of(Tiling::TILE_SIZE as u64)
        && image.row_pitch.is_multiple_of(tiling.pitch_unit() as u64);
    if sizes.iter().any(|&(size, most)| !(1..=most).contains(&size))
        || !image.data.is_multiple_of(pixel_size)
        || image.row_pitch < u64::from(image.width) * pixel_size
        || image_layout(*image) != *image
        || (tiling != Tiling::Linear && !is_in_whole_tiles)
    {
        return Err(Error::Unsupported("the GPU cannot take an image of this size or layout"));
    }
    if kind == ImageKind::LineBuffer {
        return Ok(entries(format.code.into(), image.data, image.width, image.pixel_size, cache_control));
    }
    let has_no_pitch = image.height == 1 && slices == 1 && tiling == Tiling::Linear;
    let pitch = if has_no_pitch { u64::from(image.width) * pixel_size } else { image.row_pitch };
    let slice_distance = match kind {
        _ if slices == 1 => u64::from(image.height).next_multiple_of(ROW_ALIGNMENT),
        ImageKind::LineArray if platform.generation >= Generation::Gen9 => image.slice_pitch / pixel_size,
        _ => image.slice_pitch / pitch,
    };
    Ok(Surface {
        surface_type,
        format: format.code.into(),
        address: image.data,
        cache_control,
        last: [image.width, image.height, slices].map(|size| size - 1),
        last_byte_of_row: pitch as u32 - 1,
        is_array: matches!(kind, ImageKind::LineArray | ImageKind::PlaneArray),
        tiling,
        slice_distance: slice_distance as u32,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rgba8(width: u32, height: u32, layers: u32) -> ImageDescriptor {
        let row_pitch = u64::from(width) * 4;
        let (channel_order, channel_type, slice_pitch) = (order::RGBA, 0x10d2, row_pitch * u64::from(height));
        let shape = ImageDescriptor { width, height, layers, depth: 1, pixel_size: 4, ..ImageDescriptor::default() };
        ImageDescriptor { row_pitch, slice_pitch, channel_order, channel_type, ..shape }
    }

    #[test]
    fn only_slices_need_padding() {
        for same in [rgba8(5, 1, 1), rgba8(5, 3, 1), rgba8(5, 8, 2)] {
            assert_eq!(image_layout(same), same);
        }
        assert_eq!(image_layout(rgba8(5, 3, 2)).slice_pitch, 4 * 20);
        let lines = image_layout(rgba8(5, 1, 2));
        assert_eq!((lines.row_pitch, lines.slice_pitch), (256, 1024));
        assert_eq!(image_layout(lines), lines);
    }

    #[test]
    fn a_line_array_counts_pixels_from_gen9_on_and_rows_before() {
        let lines = image_layout(rgba8(5, 1, 2));
        let state = |name| image(Platform::named(name).unwrap(), ImageKind::LineArray, &lines, Tiling::Linear, 0);
        let distance = |name| state(name).unwrap().slice_distance;
        assert_eq!((distance("bdw"), distance("skl")), (4, 256));
    }

    #[test]
    fn the_largest_buffer_fills_all_three_size_fields() {
        let platform = Platform::named("bdw").unwrap();
        let state = buffer(platform, 0..MAX_BUFFER_SIZE, 0).unwrap().state(platform);
        assert_eq!((state[2], state[3]), (0x3fff_007f, 0x3ff << 21));
    }
}
