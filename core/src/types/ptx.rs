//! What an NVIDIA GPU's launches must know about a kernel. Arguments are named by their index.

use alloc::{string::String, vec::Vec};

/// What only an NVIDIA GPU needs to know about a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PtxData {
    /// Its versions, fastest first. The last suits any launch.
    pub entries: Vec<PtxEntry>,
    /// Set if it cannot tell one size of work-group from another.
    pub free_groups: Option<FreeGroups>,
}

/// One version of a kernel, and the launches that it suits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PtxEntry {
    /// Its name in the PTX.
    pub symbol: String,
    /// Whether no two arguments may overlap in memory.
    pub needs_disjoint: bool,
    /// The images whose slots in the argument block must hold a texture object over their pixels.
    pub textures: Vec<u32>,
    /// Pointers and integers, each with a power of two that must divide it.
    pub multiples: Vec<(u32, u32)>,
    /// The meaning of each word of [`GridTail::derived`](crate::abi::GridTail::derived).
    pub derived: Vec<Derived>,
    /// Above 1, each thread runs this many work-items. The kernel then takes its block to be as many times longer along
    /// the [`coarse_axis`](FreeGroups::coarse_axis).
    pub items_per_thread: u32,
}

impl PtxEntry {
    /// The most [`items_per_thread`](Self::items_per_thread).
    pub const MOST_ITEMS: u32 = 4;
}

/// A word that the host works out for a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derived {
    /// The bytes from this pointer to the end of its buffer; 0 if that is not known.
    BytesLeft(u32),
    /// For dividing `n` by this `uint`, or by 1 in place of 0: the quotient is `(mul_hi(n, low) + n) >> high`, where
    /// `low` and `high` are the halves of the word.
    Reciprocal(u32),
    /// The same for the magnitude of an `int`.
    SignedReciprocal(u32),
    /// The address of [`arena_per_slice`](super::KernelCode::arena_per_slice) bytes for each work-item of the grid.
    Arena,
}

/// How a kernel that runs in blocks of any shape takes its grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FreeGroups {
    /// The dimension that changes places with dimension 0, in the grid and in its first ids.
    pub leading_dimension: u32,
    /// Along this many of the grid's axes, threads past the [extent](crate::abi::GridTail::extent) do nothing.
    pub dimensions: u32,
    /// The width of block that suits its accesses; 0 if they favour none.
    pub width: u32,
}

impl FreeGroups {
    /// The axis of the grid along which one thread may run several work-items.
    pub fn coarse_axis(self) -> usize {
        usize::from(self.dimensions > 1)
    }
}
