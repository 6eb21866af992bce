//! How hard a compiler works on code for a CPU, and what it may take for granted.

use alloc::{string::String, vec::Vec};

/// Code of every effort gives the same results, bit for bit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// The best code that runs any launch.
    #[default]
    Thorough,
    /// Code that runs any launch and is soon made, for a caller that will ask for fitted code where it pays. A kernel's
    /// [`fitting`](crate::program::KernelCode::fitting) says whether the compiler took up the offer.
    Quick,
    /// The best code for some launches of one kernel.
    Fitted(Fit),
    /// Code that [tells its host](crate::check) of its faults, for the kernel of this name or else for all. It has a
    /// calling convention of its own, and must not be stored.
    Checked(Option<String>),
}

impl Effort {
    /// The name of the kernel, if the code is for just one.
    pub fn only_kernel(&self) -> Option<&str> {
        match self {
            Self::Fitted(Fit { kernel, .. }) | Self::Checked(Some(kernel)) => Some(kernel),
            _ => None,
        }
    }
}

/// What some launches of a kernel have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// The kernel's name.
    pub kernel: String,
    /// The size of every work-group, if that is known.
    pub group_size: Option<[u32; 3]>,
    /// For each dimension, a bound on the global size if that is below [`Fit::LONG`], and otherwise that. Code is right
    /// for any other size too.
    pub extent: [u32; 3],
    /// Whether the kernel reaches memory only through its arguments, and no two of them overlap.
    pub is_disjoint: bool,
    /// Whether the kernel reaches memory only through its arguments, and each is smaller than 2 GiB.
    pub has_small_buffers: bool,
    /// What is known about each argument.
    pub arguments: Vec<Known>,
}

impl Fit {
    /// An extent that fills any number of lanes well enough.
    pub const LONG: u32 = 32;
}

/// What is known about an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    /// It may be anything.
    Nothing,
    /// Its bytes are those of this integer: a stride of 1, or a small count.
    Number(u32),
    /// Local memory of at most this many bytes. Fitted code has them among its own variables.
    Local(u32),
    /// A sampler with these `CLK_` bits.
    Sampler(u32),
    /// An image of less than 2 GiB, with this channel order, channel type and count of bytes in a pixel.
    Image(u32, u32, u32),
}

/// What the caller must know to ask for [`Effort::Fitted`] code in place of a kernel's quick code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fitting {
    /// About how long the compiler will take.
    pub milliseconds: u32,
    /// Whether [`Fit::group_size`] would make a difference.
    pub sees_groups: bool,
    /// A bit for each argument that says how long a loop runs.
    pub counts: u64,
}
