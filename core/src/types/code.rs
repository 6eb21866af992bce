//! Device code as a back end hands it over and the loader takes it.

use alloc::{string::String, vec::Vec};

use super::Fitting;

/// The parts that a program is loaded as. Each starts on a page of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Instructions.
    Code,
    /// Data that nothing writes once it is relocated.
    Constants,
    /// Program-scope variables.
    Variables,
}

/// How an address is written into its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// All 64 bits.
    Absolute64,
    /// The low 32 bits.
    AbsoluteLow32,
    /// The high 32 bits.
    AbsoluteHigh32,
    /// The signed 32-bit distance from the slot.
    Relative32,
}

/// A slot that receives the address of `target`, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The segment that holds the slot.
    pub segment: Segment,
    /// The slot's offset in that segment.
    pub offset: u64,
    /// How the slot is written.
    pub kind: RelocationKind,
    /// The segment that is pointed into.
    pub target: Segment,
    /// The offset into that segment.
    pub addend: i64,
}

/// What a launch must know about one compiled kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelCode {
    /// The kernel's name.
    pub name: String,
    /// The offset of its first instruction in the code segment.
    pub entry: u64,
    /// Work-items that run side by side in one thread.
    pub lanes: u32,
    /// Work-items in a full sub-group.
    pub sub_group_size: u32,
    /// Bytes of the kernel's own `local` variables.
    pub local_size: u64,
    /// Bytes of private memory for each work-item.
    pub private_size: u64,
    /// Bytes of per-thread working memory, whatever the group's size: a CPU's arena or a GPU's scratch space.
    pub arena_fixed: u64,
    /// Further bytes of arena for each lane-wide slice of the group.
    pub arena_per_slice: u64,
    /// Whether work-items of a group wait for each other.
    pub has_barriers: bool,
    /// Whether it calls `printf`.
    pub prints: bool,
    /// Whether it enqueues kernels.
    pub enqueues: bool,
    /// Further facts that only the kernel's own kind of device reads.
    pub device_data: Vec<u8>,
    /// Set if this is quick code, which a compiler can better.
    pub fitting: Option<Fitting>,
}

impl KernelCode {
    /// The dimension along which a CPU kernel's lanes lie. See [`Launch::led_by`](crate::abi::Launch::led_by).
    pub fn leading_dimension(&self) -> usize {
        self.device_data.first().map_or(0, |&dimension| dimension.into())
    }

    /// How many dimensions a CPU kernel tells apart: up to the last in which it asks for an id. Not all binaries say.
    pub fn dimensions_in_use(&self) -> Option<usize> {
        self.device_data.get(1).map(|&count| count.into())
    }

    /// Whether a CPU kernel has a loop that may wait for another thread.
    pub fn may_wait(&self) -> bool {
        self.device_data.get(2).is_some_and(|&flag| flag != 0)
    }

    /// The bytes of arena that a CPU thread needs to run groups of `local_size`.
    pub fn arena_size(&self, local_size: [u32; 3]) -> u64 {
        let slices_in_row = u64::from(local_size[0].div_ceil(self.lanes.max(1)));
        let slices = slices_in_row.saturating_mul(u64::from(local_size[1]) * u64::from(local_size[2]));
        self.arena_per_slice.saturating_mul(slices).saturating_add(self.arena_fixed)
    }
}

/// A whole program for one device, not yet placed in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceCode {
    /// The code segment.
    pub code: Vec<u8>,
    /// The constants segment.
    pub constants: Vec<u8>,
    /// The start of the variables segment.
    pub variables: Vec<u8>,
    /// Zero bytes that end the variables segment.
    pub zeroed_size: u64,
    /// The slots to fill in once the segments have addresses.
    pub relocations: Vec<Relocation>,
    /// The kernels.
    pub kernels: Vec<KernelCode>,
    /// Under `-g`, an ELF object with symbols and DWARF, whose `.text` is the start of the code segment.
    pub debug_object: Vec<u8>,
}

impl DeviceCode {
    /// The bytes that `segment` starts with.
    pub fn content(&self, segment: Segment) -> &[u8] {
        match segment {
            Segment::Code => &self.code,
            Segment::Constants => &self.constants,
            Segment::Variables => &self.variables,
        }
    }

    /// The size of `segment` in memory.
    pub fn size(&self, segment: Segment) -> u64 {
        let zeroed = if segment == Segment::Variables { self.zeroed_size } else { 0 };
        zeroed.saturating_add(self.content(segment).len() as u64)
    }
}
