//! Tiled images: which images are, and how the host copies to and from them.

use cruller_core::{
    abi::ImageDescriptor,
    intel::{MAX_BUFFER_SIZE, Tiling},
};

use super::object::CACHE_LINE;
use crate::device::Layout;

/// `image` with pitches that are whole tiles. The slice pitch is its size.
pub fn padded(image: ImageDescriptor, tiling: Tiling) -> ImageDescriptor {
    let row_pitch = image.row_pitch.next_multiple_of(tiling.pitch_unit() as u64);
    let rows = u64::from(image.height).next_multiple_of(tiling.band_height() as u64);
    ImageDescriptor { row_pitch, slice_pitch: row_pitch.saturating_mul(rows), ..image }
}

/// `image` in Y tiles, unless it has slices or they would be mostly padding.
pub fn layout(image: ImageDescriptor) -> Option<ImageDescriptor> {
    let (row, rows) = (image.row_pitch as usize, image.height as usize);
    let fills_tiles = row >= Tiling::Y.pitch_unit() / 2 && rows >= Tiling::Y.band_height() / 2;
    let own = padded(image, Tiling::Y);
    (image.depth == 1 && image.layers == 1 && fills_tiles && own.slice_pitch <= MAX_BUFFER_SIZE).then_some(own)
}

/// A rectangle of bytes in a tiled image.
pub struct Rectangle {
    pub tiling: Tiling,
    /// As [`Tiling::swizzle_bits`] has them, or 0.
    pub swizzle_bits: usize,
    pub row_pitch: usize,
    pub origin: [usize; 2],
    pub size: [usize; 2],
}

impl Rectangle {
    /// The bytes of the bands that it lies in.
    pub fn span(&self) -> std::ops::Range<usize> {
        let height = self.tiling.band_height();
        let rows = self.origin[1] / height * height..(self.origin[1] + self.size[1]).next_multiple_of(height);
        rows.start * self.row_pitch..rows.end * self.row_pitch
    }

    /// Copies it from the image at `tiles` to rows in the host's memory, or with `to_tiles` the other way.
    ///
    /// # Safety
    /// Both sides hold the rectangle, and nothing else touches it.
    pub unsafe fn copy(&self, tiles: *mut u8, (rows, layout): (*mut u8, Layout), to_tiles: bool) {
        /// The rows in a cache line of a Y tile. Taking them together visits each line once.
        const TOGETHER: usize = 4;
        const NARROWEST: usize = 16;
        let Self { tiling, swizzle_bits, row_pitch, origin: [left, top], size: [bytes, count] } = *self;
        let (width, height, bottom) = (tiling.column_width(), tiling.band_height(), top + count);
        let longest = if swizzle_bits == 0 { width } else { width.min(CACHE_LINE) };
        let swizzled = |offset: usize| offset ^ ((offset & swizzle_bits).count_ones() as usize % 2 * CACHE_LINE);
        for first in (top / TOGETHER * TOGETHER..bottom).step_by(TOGETHER) {
            let lines = first.max(top)..(first + TOGETHER).min(bottom);
            let row_start = tiling.offset(0, lines.start, row_pitch);
            let mut x = left;
            while x < left + bytes {
                let within = x & (width - 1);
                let (column, run) =
                    (row_start + (x - within) * height, (longest - (x & (longest - 1))).min(left + bytes - x));
                for (line, y) in lines.clone().enumerate() {
                    // SAFETY: as the caller promises.
                    unsafe {
                        let tiled = tiles.add(swizzled(column + line * width + within));
                        let linear = rows.add(layout.offset + (y - top) * layout.row_pitch + x - left);
                        let (from, to) = if to_tiles { (linear, tiled) } else { (tiled, linear) };
                        // A copy of a known size is one instruction.
                        match run {
                            NARROWEST => from.copy_to_nonoverlapping(to, NARROWEST),
                            _ => from.copy_to_nonoverlapping(to, run),
                        }
                    }
                }
                x += run;
            }
        }
    }
}
