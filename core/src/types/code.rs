//! Device code as a back end hands it over and the loader takes it.

use alloc::{string::String, vec::Vec};

use super::{Fitting, PtxData, payload::Payload};
use crate::{Error, Result};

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
    /// The distance from the slot in pages of 4 KiB, inside AArch64's `ADRP`. The code holds the offset within the page
    /// already, so the target segment must start on such a page.
    RelativePage,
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

/// What only a CPU needs to know about a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuData {
    /// The dimension, 0 to 2, along which its lanes lie. See [`Launch::led_by`](crate::abi::Launch::led_by).
    pub leading_dimension: u8,
    /// How many dimensions it tells apart: up to the last in which it asks for an id. 0 if the binary does not say.
    pub dimensions_in_use: u8,
    /// Whether it has a loop that may wait for another thread.
    pub may_wait: bool,
    /// A bound on the bytes of stack that it takes, with all that it calls, if the binary has one.
    pub stack_size: Option<u32>,
}

/// The facts about a kernel that only its own kind of device reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceData {
    /// For a CPU.
    Cpu(CpuData),
    /// For a Gen GPU.
    Gen(Payload),
    /// For an NVIDIA GPU.
    Ptx(PtxData),
    /// The stored bytes, for a machine that this release does not know.
    Other(Vec<u8>),
}

impl Default for DeviceData {
    fn default() -> Self {
        Self::Cpu(CpuData::default())
    }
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
    pub device_data: DeviceData,
    /// Set if this is quick code, which a compiler can better.
    pub fitting: Option<Fitting>,
}

impl KernelCode {
    /// Its data for a CPU, or the default if it is for another device.
    pub fn cpu(&self) -> CpuData {
        if let DeviceData::Cpu(data) = self.device_data { data } else { CpuData::default() }
    }

    /// [`CpuData::leading_dimension`], as an index.
    pub fn leading_dimension(&self) -> usize {
        self.cpu().leading_dimension.min(2).into()
    }

    /// Its payload, if it is for a Gen GPU.
    pub fn payload(&self) -> Result<&Payload> {
        let payload = if let DeviceData::Gen(payload) = &self.device_data { Some(payload) } else { None };
        payload.ok_or(Error::Unsupported("the kernel is not for a Gen GPU"))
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
