//! Surface states, and where the texels of an image are in memory.

mod format;
mod tiling;

pub use format::{Color, Format};
pub use tiling::{COLUMN_WIDTH, Tiling};

use crate::Model;
use crate::bits::{Bits, qword};
use crate::memory::Memory;
use crate::report::{Outcome, fail, require};

const TYPE_1D: u32 = 0;
const TYPE_2D: u32 = 1;
const TYPE_3D: u32 = 2;
const TYPE_BUFFER: u32 = 4;
const TYPE_NULL: u32 = 7;

/// The first ten dwords of a `RENDER_SURFACE_STATE`; the rest describe compression. Gen7's has eight.
#[derive(Clone, Copy)]
pub struct Surface {
    state: [u32; 10],
    generation: u8,
    selects_channels: bool,
    swizzles_tiles: bool,
}

impl Surface {
    pub fn read(memory: &Memory, address: u64, model: &Model) -> Outcome<Self> {
        let state = if model.generation == 7 {
            let short: [u32; 8] = memory.dwords(address)?;
            std::array::from_fn(|index| short.get(index).copied().unwrap_or(0))
        } else {
            memory.dwords(address)?
        };
        let (selects_channels, swizzles_tiles) = (!model.precedes_haswell(), model.swizzles_tiles());
        Ok(Surface { state, generation: model.generation, selects_channels, swizzles_tiles })
    }

    fn kind(&self) -> u32 {
        self.state[0].bits(31, 29)
    }

    fn base(&self) -> u64 {
        if self.generation == 7 { self.state[1].into() } else { qword(&self.state, 8) & crate::memory::ADDRESS_MASK }
    }

    fn pitch(&self) -> u64 {
        u64::from(self.state[3].bits(17, 0)) + 1
    }

    /// Width, height and depth, each less one.
    fn sizes(&self) -> [u32; 3] {
        [self.state[2].bits(13, 0), self.state[2].bits(29, 16), self.state[3].bits(31, 21)]
    }

    /// A buffer's length is spread over the three size fields.
    fn buffer_entries(&self) -> u64 {
        let [width, height, depth] = self.sizes();
        u64::from(depth << 21 | height << 7 | width.bits(6, 0)) + 1
    }

    /// The address and the size in bytes of a buffer.
    pub fn buffer(&self) -> Outcome<(u64, u64)> {
        match self.kind() {
            TYPE_BUFFER => Ok((self.base(), self.buffer_entries() * self.pitch())),
            TYPE_NULL => Ok((0, 0)),
            kind => fail!(State, "the message needs a buffer surface, but the surface state has type {kind}"),
        }
    }

    pub fn image(self) -> Outcome<Image> {
        let kind = self.kind();
        require!(
            matches!(kind, TYPE_1D | TYPE_2D | TYPE_3D | TYPE_BUFFER | TYPE_NULL),
            Unknown,
            "surface type {kind} is not simulated"
        );
        require!(self.state[6].bits(2, 0) == 0, Unknown, "compressed surfaces are not simulated");
        require!(self.state[4].bits(5, 3) == 0, Unknown, "multisampled surfaces are not simulated");
        let mode = match self.generation {
            7 if self.state[0].bit(14) => (self.state[0].bits(14, 13), 0),
            7 => (0, 0),
            _ => (self.state[0].bits(13, 12), self.state[5].bits(19, 18)),
        };
        let tiling = match mode {
            (0, _) => Tiling::Linear,
            (2, 0) => Tiling::X,
            (3, 0) => Tiling::Y,
            _ => fail!(Unknown, "only linear, X-tiled and Y-tiled surfaces are simulated"),
        };
        if tiling != Tiling::Linear && matches!(kind, TYPE_2D | TYPE_3D) {
            require!(self.base().is_multiple_of(tiling::TILE_SIZE), State, "a tiled surface must start on a page");
            require!(self.pitch().is_multiple_of(tiling.width()), State, "a tiled surface's pitch must be whole tiles");
        }
        Ok(Image { surface: self, format: Format::from_number(self.state[0].bits(26, 18))?, tiling })
    }
}

pub struct Image {
    surface: Surface,
    pub format: Format,
    tiling: Tiling,
}

impl Image {
    /// The number of axes that filtering and mipmaps apply to.
    pub fn dimensions(&self) -> usize {
        match self.surface.kind() {
            TYPE_2D => 2,
            TYPE_3D => 3,
            _ => 1,
        }
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.surface.kind(), TYPE_BUFFER | TYPE_NULL)
    }

    fn is_array(&self) -> bool {
        matches!(self.surface.kind(), TYPE_1D | TYPE_2D) && self.surface.state[0].bit(28)
    }

    /// The dimensions, and the array index if there is one.
    pub fn coordinate_count(&self) -> usize {
        self.dimensions() + usize::from(self.is_array())
    }

    pub fn levels(&self) -> u32 {
        self.surface.state[5].bits(3, 0) + 1
    }

    fn first_level(&self) -> u32 {
        self.surface.state[5].bits(7, 4)
    }

    /// The size along each coordinate, at a level counted from the surface's first.
    pub fn extent(&self, level: u32) -> [i64; 3] {
        let sizes = self.surface.sizes();
        let mut extent = [1; 3];
        for axis in 0..self.dimensions() {
            extent[axis] = (i64::from(sizes[axis] + 1) >> (level + self.first_level())).max(1);
        }
        if self.is_array() {
            extent[self.dimensions()] = i64::from(sizes[2] + 1);
        } else if self.surface.kind() == TYPE_BUFFER {
            extent[0] = self.surface.buffer_entries() as i64;
        }
        extent
    }

    /// The width or the height that a level takes up in memory.
    fn padded(&self, axis: usize, level: u32) -> u64 {
        (u64::from(self.surface.sizes()[axis] + 1) >> level).max(1).next_multiple_of(self.alignment(axis))
    }

    fn alignment(&self, axis: usize) -> u64 {
        let fields = self.surface.state[0];
        match (self.surface.generation, axis) {
            (7, 0) => 4 << fields.bits(15, 15),
            (7, _) => 2 << fields.bits(17, 16),
            _ => 2 << fields.bits(15 + 2 * axis as u32, 14 + 2 * axis as u32).max(1),
        }
    }

    /// The rows from one layer to the next. Gen7 works that out, with or without room for mipmaps.
    fn slice_pitch(&self) -> u64 {
        match self.surface.generation {
            7 if self.surface.state[0].bit(10) => self.padded(1, 0),
            7 => self.padded(1, 0) + self.padded(1, 1) + 12 * self.alignment(1),
            _ => 4 * u64::from(self.surface.state[1].bits(14, 0)),
        }
    }

    /// The column and the row at which a level of a slice starts.
    fn origin(&self, level: u32, slice: u64) -> (u64, u64) {
        let surface = &self.surface;
        let slice_pitch = self.slice_pitch();
        if surface.kind() == TYPE_1D && surface.generation > 8 {
            // All levels and slices lie in one row.
            let before = (0..level).map(|level| self.padded(0, level).next_multiple_of(64));
            return (slice * slice_pitch + before.sum::<u64>(), 0);
        }
        if surface.kind() == TYPE_3D && surface.generation <= 8 {
            // The slice pitch is ignored. Each level has all its slices together, 2^level of them side by side.
            let rows = |level: u32| (u64::from(surface.sizes()[2] + 1) >> level).max(1).div_ceil(1 << level);
            let above: u64 = (0..level).map(|level| rows(level) * self.padded(1, level)).sum();
            return (slice % (1 << level) * self.padded(0, level), above + (slice >> level) * self.padded(1, level));
        }
        // Level 1 is below level 0. Level 2 is to the right of level 1, and the rest are below level 2.
        let column = if level >= 2 { self.padded(0, 1) } else { 0 };
        let row: u64 = (0..level).filter(|&above| above != 1).map(|above| self.padded(1, above)).sum();
        (column, slice * slice_pitch + row)
    }

    /// The address of a texel, or `None` if it is outside the image.
    pub fn texel_address(&self, position: [i64; 3], level: u32) -> Option<u64> {
        let (surface, count) = (&self.surface, self.coordinate_count());
        if level >= self.levels() || surface.kind() == TYPE_NULL {
            return None;
        }
        if !position.iter().zip(self.extent(level)).take(count).all(|(&at, size)| (0..size).contains(&at)) {
            return None;
        }
        let [u, v, r] = position.map(|at| at as u64);
        let (y, slice) = match (surface.kind(), self.is_array()) {
            (TYPE_BUFFER, _) => return Some(surface.base() + u * surface.pitch()),
            (TYPE_1D, array) => (0, if array { v } else { 0 }),
            (TYPE_2D, false) => (v, 0),
            _ => (v, r),
        };
        let (column, row) = self.origin(level + self.first_level(), slice + u64::from(surface.state[4].bits(28, 18)));
        let x = column + u + 4 * u64::from(surface.state[5].bits(31, 25));
        let y = row + y + 2 * u64::from(surface.state[5].bits(23, 20) & if surface.generation == 7 { !0 } else { !1 });
        let tiling = if surface.kind() == TYPE_1D && surface.generation > 8 { Tiling::Linear } else { self.tiling };
        Some(surface.base() + tiling.offset(x * self.format.size() as u64, y, surface.pitch(), surface.swizzles_tiles))
    }

    /// Applies the surface's shader channel selects, as the sampler does.
    pub fn swizzle(&self, color: Color) -> Color {
        if !self.surface.selects_channels {
            return color;
        }
        [25, 22, 19, 16].map(|low| match self.surface.state[7].bits(low + 2, low) {
            1 => self.format.one(),
            select @ 4.. => color[select as usize - 4],
            _ => 0,
        })
    }
}
