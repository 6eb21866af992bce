//! How the rows of a 2D image lie in memory.

/// The order of an image's bytes. A tile is one page, and tiles follow each other in bands across the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tiling {
    /// Row after row.
    #[default]
    Linear = 0,
    /// Tiles of 8 rows of 512 bytes.
    X = 2,
    /// Tiles of 32 rows of 128 bytes, in columns of 16 bytes. A cache line holds 4 rows, which suits the sampler.
    Y = 3,
}

impl Tiling {
    /// The bytes of a tile. A tiled image starts at a multiple of this.
    pub const TILE_SIZE: usize = 4096;

    /// The rows of a band.
    pub fn band_height(self) -> usize {
        match self {
            Self::Linear => 1,
            Self::X => 8,
            Self::Y => 32,
        }
    }

    /// How many bytes of a row lie side by side, if there is more than one row in a band.
    pub fn column_width(self) -> usize {
        if self == Self::Y { 16 } else { 512 }
    }

    /// What the row pitch must be a multiple of.
    pub fn pitch_unit(self) -> usize {
        if self == Self::Linear { 1 } else { Self::TILE_SIZE / self.band_height() }
    }

    /// The bits of an offset whose parity flips its bit 6, on a Gen7 GPU that has two channels of memory.
    pub fn swizzle_bits(self) -> usize {
        match self {
            Self::Linear => 0,
            Self::X => 1 << 9 | 1 << 10,
            Self::Y => 1 << 9,
        }
    }

    /// Where byte `x` of row `y` is, before any swizzling.
    pub fn offset(self, x: usize, y: usize, row_pitch: usize) -> usize {
        let (width, height) = (self.column_width(), self.band_height());
        (y / height * row_pitch + x / width * width) * height + y % height * width + x % width
    }
}

#[cfg(test)]
mod tests {
    use super::Tiling;

    #[test]
    fn columns_make_tiles_and_tiles_make_bands() {
        let offsets = |tiling: Tiling| [(17, 0), (0, 1), (513, 7), (0, 32)].map(|(x, y)| tiling.offset(x, y, 1024));
        assert_eq!(offsets(Tiling::Linear), [17, 1024, 7 * 1024 + 513, 32 * 1024]);
        assert_eq!(offsets(Tiling::X), [17, 512, 4096 + 7 * 512 + 1, 32 * 1024]);
        assert_eq!(offsets(Tiling::Y), [513, 16, 4 * 4096 + 7 * 16 + 1, 32 * 1024]);
    }
}
