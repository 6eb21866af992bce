//! What can differ between the GPUs that the driver knows.

mod table;

pub use table::PLATFORMS;

/// A generation of the instruction set and of the command formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// Ivy Bridge and Bay Trail.
    Gen7,
    /// Gen7.5: Haswell.
    Gen75,
    /// Broadwell and Braswell.
    Gen8,
    /// Skylake to Comet Lake, Apollo Lake and Gemini Lake.
    Gen9,
    /// Ice Lake, Elkhart Lake and Jasper Lake.
    Gen11,
    /// Tiger Lake to Raptor Lake.
    Gen12,
}

impl core::fmt::Display for Generation {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        if *self == Self::Gen75 { f.write_str("Gen7.5") } else { write!(f, "{self:?}") }
    }
}

/// The sizes of scratch space that a thread can be given, up to [`Features::scratch_size`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScratchSizes {
    /// Each number of KiB.
    Kibibytes,
    /// Powers of two from this many bytes on.
    PowersOfTwoFrom(u32),
}

impl ScratchSizes {
    /// The smallest that holds `size` bytes.
    pub fn fitting(self, size: u32) -> u32 {
        match self {
            Self::Kibibytes => size.max(1).next_multiple_of(1 << 10),
            Self::PowersOfTwoFrom(least) => size.next_power_of_two().max(least),
        }
    }

    /// How many are smaller than one of them, which is how the front end is told of it.
    pub fn rank(self, size: u32) -> u32 {
        match self {
            Self::Kibibytes => (size >> 10).saturating_sub(1),
            Self::PowersOfTwoFrom(least) => (size / least).max(1).ilog2(),
        }
    }
}

/// What the execution units can do: the compiler's half of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    /// Whether `df` operands exist.
    pub fp64: bool,
    /// Whether `q` and `uq` operands exist.
    pub int64: bool,
    /// Whether `mul` takes two 32-bit sources; otherwise one has 16 bits.
    pub dword_multiply: bool,
    /// Whether 64-bit operands and 32-bit multiplies obey the low-power parts' stricter region rules.
    pub restricted_64_bit_regions: bool,
    /// Whether a message can have two payloads.
    pub split_send: bool,
    /// Whether three-source instructions use the Align1 form, not Align16.
    pub align1_ternary: bool,
    /// Whether a source after the first can be a byte.
    pub second_source_bytes: bool,
    /// Whether `hf` operands exist; otherwise halves are converted by instructions of their own.
    pub half_type: bool,
    /// Whether floats can be denormal.
    pub float_denormals: bool,
    /// Whether `goto` and `join` exist; otherwise lanes part only in nested `if` and `while`.
    pub goto: bool,
    /// Whether a three-source instruction can have 16 lanes.
    pub wide_ternary: bool,
    /// Whether a destination of two registers needs sources of two, unless they are scalars.
    pub matched_regions: bool,
    /// The lanes that can each have an address in `a0`.
    pub indirect_lanes: u32,
    /// Whether the `mul` before a `mach` names its second dword whole, although it reads only the low word.
    pub mach_follows_dwords: bool,
    /// Whether `mach` finds the accumulator only when it runs as the first eight lanes.
    pub mach_in_first_quarter: bool,
    /// Whether a comparison with no destination must switch threads.
    pub switches_after_compare: bool,
    /// Whether a comparison of 16 lanes with a destination releases its flag too early.
    pub releases_flags_early: bool,
    /// Whether a thread must tell the data port which part of local memory is its group's.
    pub sets_local_memory_index: bool,
    /// Whether data port 1 exists; otherwise port 0 and the render cache take its messages.
    pub second_data_port: bool,
    /// Whether a scratch message counts its registers less one, and not by their logarithm.
    pub counts_scratch_registers: bool,
    /// Whether a barrier message must ask for the notification that ends the wait.
    pub asks_for_notification: bool,
    /// The most bytes of scratch space that a thread can have.
    pub scratch_size: u32,
    /// Whether there are messages with 64-bit addresses.
    pub flat_messages: bool,
    /// Whether halves are added, multiplied and compared as they are, and not as floats.
    pub half_arithmetic: bool,
    /// Whether `dp4a` exists, which adds four products of bytes.
    pub dot_product: bool,
    /// Whether `rol` and `ror` exist.
    pub rotate: bool,
    /// Whether instructions must name their dependencies.
    pub software_scoreboard: bool,
    /// Whether two execution units share an instruction pointer, so that `NoMask` code can run with no lane on.
    pub fused_units: bool,
    /// Whether `math` divides floats; otherwise it only finds reciprocals.
    pub float_divide: bool,
    /// Whether a forward `goto` moves the lanes whose predicate is set, not those whose predicate is clear.
    pub goto_jumps_when_set: bool,
    /// Whether messages with 64-bit addresses can have 16 lanes.
    pub wide_flat_messages: bool,
    /// Whether typed surface messages need a header.
    pub typed_header: bool,
    /// Whether the sampler has messages that imply level of detail 0.
    pub samples_level_zero: bool,
    /// Whether a thread can hang if it ends with a flag written but never read.
    pub reads_flags_before_end: bool,
    /// Whether a thread's writes can be lost if it ends without a fence.
    pub fence_before_end: bool,
    /// Whether the notification count must be zeroed before a barrier.
    pub clears_notifications: bool,
    /// Whether an operand can be stale after a divergent branch, a predicated send or an indirect read.
    pub keeps_stale_operands: bool,
    /// Whether a thread must end with a clear accumulator, and with a legal instruction after its last.
    pub tidies_before_end: bool,
    /// Whether all messages with 32-bit offsets can do without a surface and a header.
    pub plain_stateless_messages: bool,
    /// Whether local memory lies outside the L3 cache, and so needs a fence of its own.
    pub separate_local_memory: bool,
    /// The bits of `r0.2` that a barrier message carries.
    pub barrier_id_mask: u32,
}

/// How work is submitted: the driver's half of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pipeline {
    /// Hardware threads in an execution unit.
    pub threads_per_unit: u32,
    /// Those that the front end is told of, as it numbers them.
    pub numbered_threads_per_unit: u32,
    /// Threads that a work-group can have on the smallest part of the platform.
    pub threads_per_group: u32,
    /// Scratch slots that the hardware numbers in a subslice, whether or not their threads exist.
    pub scratch_slots_per_subslice: u32,
    /// Subslices that scratch slots are numbered over in a slice, whether or not they exist.
    pub scratch_subslices_per_slice: u32,
    /// The sizes that a scratch slot can have.
    pub scratch: ScratchSizes,
    /// The slots that Beignet's kernels spread their stacks over on the smallest part, if those are more.
    pub least_stack_slots: u32,
    /// The subslices and the execution units in each, where the kernel driver does not count them.
    pub fixed_units: Option<[u32; 2]>,
    /// Timestamp ticks in a second, for kernels that do not report it.
    pub timestamp_frequency: u32,
    /// The memory object control value that caches in L3 and the last-level cache.
    pub cached: u32,
    /// The one that leaves the last-level cache alone, for memory that a display may scan out.
    pub shared: u32,
    /// Values of `L3CNTLREG`, or on Gen7 of `L3CNTLREG2`, without and with local memory; none where the default stays.
    pub l3_partitions: Option<[u32; 2]>,
    /// On Gen7, the value of `L3SQCREG1` with which every client is cached.
    pub l3_credits: u32,
    /// Rows of the unified return buffer that hold thread payloads.
    pub payload_rows: u32,
    /// Dwords in `STATE_BASE_ADDRESS`.
    pub base_address_dwords: u32,
    /// Whether the state cache may prefetch binding tables and samplers.
    pub state_prefetch: bool,
    /// Whether the barrier logic must be told that compute work follows.
    pub barrier_mode_register: bool,
    /// Where a context must ask to be preempted between work-groups, the first revision on which that is safe.
    pub asks_for_preemption_from: Option<u32>,
}

/// A family of GPUs that run the same machine code and take the same commands.
#[derive(Debug, PartialEq, Eq)]
pub struct Platform {
    /// The short name that `--target` takes.
    pub name: &'static str,
    /// Other short names of the same platform.
    pub aliases: &'static [&'static str],
    /// Intel's code name.
    pub code_name: &'static str,
    /// Its generation.
    pub generation: Generation,
    /// What its execution units can do.
    pub features: Features,
    /// How it takes work.
    pub pipeline: Pipeline,
    /// Its product family in Intel's binaries.
    pub product_family: u32,
    /// The architecture, release and revision by which Intel numbers it.
    pub ip_version: [u32; 3],
    /// Its PCI device ids.
    pub pci_ids: &'static [u16],
}

/// One GPU: a platform, less the parts that are fused off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// Its platform.
    pub platform: &'static Platform,
    /// One more than the number of its last slice.
    pub slices: u32,
    /// Its execution units.
    pub execution_units: u32,
}

impl Gpu {
    /// The threads that it runs at once.
    pub fn threads(&self) -> u32 {
        self.execution_units.max(1) * self.platform.pipeline.threads_per_unit
    }

    /// The numbers that it gives to threads, gaps included. Each needs its own scratch space.
    pub fn thread_slots(&self) -> u32 {
        /// The execution units and the subslices of Gen12's small die. Parts of the large one have 48 units or more.
        const SMALL_GEN12: (u32, u32) = (32, 2);
        let pipeline = &self.platform.pipeline;
        let is_small = self.platform.generation == Generation::Gen12 && self.execution_units <= SMALL_GEN12.0;
        let subslices = if is_small { SMALL_GEN12.1 } else { pipeline.scratch_subslices_per_slice };
        self.slices.max(1) * subslices * pipeline.scratch_slots_per_subslice
    }

    /// How many times a kernel's [`private_per_thread`](super::payload::Payload::private_per_thread) it needs.
    pub fn stack_slots(&self) -> u32 {
        self.thread_slots().max(self.platform.pipeline.least_stack_slots)
    }
}

/// The alignment of a kernel's first instruction.
pub const KERNEL_ALIGNMENT: usize = 64;
/// Bytes of local memory that a work-group can have.
pub const LOCAL_MEMORY_SIZE: u32 = 64 << 10;
/// Work-items that a work-group can have, at every SIMD width.
pub const MAX_GROUP_SIZE: u32 = 256;
/// Bytes of scratch space that a thread can have from Haswell on.
pub const MAX_SCRATCH_SIZE: u32 = 2 << 20;
/// Bytes of private memory that a work-item can have. One surface covers that for a thread of any width.
pub const MAX_PRIVATE_SIZE: u32 = 32 << 20;

impl Platform {
    /// The platform with this short name.
    pub fn named(name: &str) -> Option<&'static Self> {
        PLATFORMS.iter().find(|platform| platform.name == name || platform.aliases.contains(&name))
    }

    /// The platform of a PCI device id.
    pub fn with_pci_id(id: u16) -> Option<&'static Self> {
        PLATFORMS.iter().find(|platform| platform.pci_ids.contains(&id))
    }

    /// Whether machine code made for `other` runs here.
    pub fn runs_code_of(&self, other: &Self) -> bool {
        self.generation == other.generation && self.features == other.features
    }

    /// Whether addresses have 32 bits, in a space that all processes share. Objects then move between batches, so
    /// each address in a batch needs a [relocation](crate::intel::Batch::relocations).
    pub fn has_moving_objects(&self) -> bool {
        self.generation < Generation::Gen8
    }

    /// Work-items that a group can have on every part of the platform, in a kernel of `lanes` lanes.
    pub fn max_group_size(&self, lanes: u32) -> u32 {
        self.pipeline.threads_per_group.saturating_mul(lanes).min(MAX_GROUP_SIZE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_id_leads_to_its_own_platform() {
        for platform in PLATFORMS {
            for name in platform.aliases.iter().chain([&platform.name]) {
                assert_eq!(Platform::named(name), Some(platform));
            }
            for &id in platform.pci_ids {
                assert_eq!(Platform::with_pci_id(id), Some(platform), "{id:#x}");
            }
        }
    }

    #[test]
    fn sandy_bridge_and_discrete_parts_are_unknown() {
        for id in [0x0112, 0x4905, 0x56a0] {
            assert_eq!(Platform::with_pci_id(id), None);
        }
    }

    #[test]
    fn code_moves_only_between_equal_instruction_sets() {
        let runs = |device, code| Platform::named(device).unwrap().runs_code_of(Platform::named(code).unwrap());
        assert!(runs("kbl", "skl") && runs("adl", "tgl") && runs("byt", "ivb") && !runs("hsw", "ivb"));
        assert!(!runs("apl", "skl") && !runs("skl", "bdw") && !runs("tgl", "icl"));
    }
}
