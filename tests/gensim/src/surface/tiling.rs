//! How the rows of a surface are cut into tiles of one page.

pub const TILE_SIZE: u64 = 4096;
/// A Y tile is stored as columns of this many bytes.
pub const COLUMN_WIDTH: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Tiling {
    #[default]
    Linear,
    X,
    Y,
}

impl Tiling {
    /// A tile's width in bytes.
    pub fn width(self) -> u64 {
        match self {
            Tiling::Linear => 1,
            Tiling::X => 512,
            Tiling::Y => 128,
        }
    }

    /// The offset of byte `x` of row `y`. Swizzling adds bit 9 to bit 6, and in an X tile bit 10 too.
    pub fn offset(self, x: u64, y: u64, pitch: u64, swizzles: bool) -> u64 {
        let plain = self.plain_offset(x, y, pitch);
        match self {
            Tiling::X if swizzles => plain ^ (plain >> 3 ^ plain >> 4) & 64,
            Tiling::Y if swizzles => plain ^ plain >> 3 & 64,
            _ => plain,
        }
    }

    fn plain_offset(self, x: u64, y: u64, pitch: u64) -> u64 {
        let (width, height) = (self.width(), TILE_SIZE / self.width());
        let tile = y / height * pitch * height + x / width * TILE_SIZE;
        match self {
            Tiling::Linear => y * pitch + x,
            Tiling::X => tile + y % height * width + x % width,
            Tiling::Y => tile + (x % width / COLUMN_WIDTH * height + y % height) * COLUMN_WIDTH + x % COLUMN_WIDTH,
        }
    }
}
