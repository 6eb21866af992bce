//! The GPUs that the driver knows, and the one table of what differs between them.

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

const GEN8: Features = Features {
    fp64: true,
    int64: true,
    dword_multiply: true,
    restricted_64_bit_regions: false,
    split_send: false,
    align1_ternary: false,
    second_source_bytes: true,
    half_type: true,
    float_denormals: true,
    goto: true,
    wide_ternary: true,
    matched_regions: false,
    indirect_lanes: 16,
    mach_follows_dwords: false,
    mach_in_first_quarter: false,
    switches_after_compare: false,
    releases_flags_early: false,
    sets_local_memory_index: false,
    second_data_port: true,
    counts_scratch_registers: false,
    asks_for_notification: false,
    scratch_size: MAX_SCRATCH_SIZE,
    flat_messages: true,
    half_arithmetic: false,
    dot_product: false,
    rotate: false,
    software_scoreboard: false,
    fused_units: false,
    float_divide: true,
    goto_jumps_when_set: false,
    wide_flat_messages: false,
    typed_header: true,
    samples_level_zero: false,
    reads_flags_before_end: true,
    fence_before_end: false,
    clears_notifications: false,
    keeps_stale_operands: false,
    tidies_before_end: false,
    plain_stateless_messages: false,
    separate_local_memory: false,
    barrier_id_mask: 0x0f00_0000,
};
// It has doubles, but not the macros that divide them.
const GEN75: Features = Features {
    fp64: false,
    int64: false,
    dword_multiply: false,
    half_type: false,
    float_denormals: false,
    goto: false,
    matched_regions: true,
    indirect_lanes: 8,
    mach_follows_dwords: true,
    switches_after_compare: true,
    sets_local_memory_index: true,
    counts_scratch_registers: true,
    asks_for_notification: true,
    flat_messages: false,
    reads_flags_before_end: false,
    ..GEN8
};
const GEN7: Features = Features {
    wide_ternary: false,
    mach_in_first_quarter: true,
    releases_flags_early: true,
    sets_local_memory_index: false,
    second_data_port: false,
    scratch_size: 12 << 10,
    ..GEN75
};
const GEN9: Features = Features {
    split_send: true,
    half_arithmetic: true,
    wide_flat_messages: true,
    typed_header: false,
    samples_level_zero: true,
    clears_notifications: true,
    plain_stateless_messages: true,
    barrier_id_mask: 0x8f00_0000,
    ..GEN8
};
const GEN11: Features = Features {
    fp64: false,
    int64: false,
    dword_multiply: false,
    align1_ternary: true,
    second_source_bytes: false,
    rotate: true,
    float_divide: false,
    goto_jumps_when_set: true,
    reads_flags_before_end: false,
    fence_before_end: true,
    clears_notifications: false,
    separate_local_memory: true,
    barrier_id_mask: 0x7f00_0000,
    ..GEN9
};
const GEN12: Features = Features {
    dot_product: true,
    software_scoreboard: true,
    fused_units: true,
    keeps_stale_operands: true,
    tidies_before_end: true,
    ..GEN11
};

const fn low_power(features: Features) -> Features {
    Features { dword_multiply: false, restricted_64_bit_regions: true, ..features }
}

const GEN8_PIPELINE: Pipeline = Pipeline {
    threads_per_unit: 7,
    numbered_threads_per_unit: 7,
    threads_per_group: 42,
    scratch_slots_per_subslice: 56,
    scratch_subslices_per_slice: 4,
    scratch: ScratchSizes::PowersOfTwoFrom(1 << 10),
    least_stack_slots: 0,
    fixed_units: None,
    timestamp_frequency: 12_500_000,
    cached: 0x78,
    shared: 0x18,
    l3_partitions: Some([0x8000_0340, 0x6000_0321]),
    l3_credits: 0,
    payload_rows: 0x782,
    base_address_dwords: 16,
    state_prefetch: true,
    barrier_mode_register: false,
    asks_for_preemption_from: None,
};
// Of the 64 ways of L3, data and all that is read-only get 16 each. Local memory takes 16 of the URB's 32.
const IVY_BRIDGE_PIPELINE: Pipeline = Pipeline {
    threads_per_unit: 8,
    numbered_threads_per_unit: 8,
    threads_per_group: 64,
    scratch_slots_per_subslice: 64,
    scratch_subslices_per_slice: 2,
    scratch: ScratchSizes::Kibibytes,
    fixed_units: Some([2, 8]),
    cached: 0b11,
    shared: 0b01,
    l3_partitions: Some([0x0204_0040, 0x0204_00a1]),
    l3_credits: 0x0073_0000,
    payload_rows: 2016,
    base_address_dwords: 10,
    ..GEN8_PIPELINE
};
const SMALL_GEN7_PIPELINE: Pipeline =
    Pipeline { scratch_subslices_per_slice: 1, payload_rows: 992, ..IVY_BRIDGE_PIPELINE };
// Threads are numbered as if a subslice had 16 execution units of eight.
const HASWELL_PIPELINE: Pipeline = Pipeline {
    threads_per_unit: 7,
    numbered_threads_per_unit: 7,
    scratch_slots_per_subslice: 16 * 8,
    scratch: ScratchSizes::PowersOfTwoFrom(2 << 10),
    least_stack_slots: 512,
    fixed_units: None,
    cached: 0b101,
    l3_credits: 0x0061_0000,
    ..IVY_BRIDGE_PIPELINE
};
// From Gen9 on, a control value is twice an index into a table that the kernel driver fills.
const GEN9_PIPELINE: Pipeline = Pipeline {
    timestamp_frequency: 12_000_000,
    cached: 2 << 1,
    shared: 1 << 1,
    base_address_dwords: 19,
    asks_for_preemption_from: Some(0),
    ..GEN8_PIPELINE
};
const GEN9_LOW_POWER_PIPELINE: Pipeline = Pipeline {
    threads_per_unit: 6,
    numbered_threads_per_unit: 6,
    threads_per_group: 36,
    timestamp_frequency: 19_200_000,
    ..GEN9_PIPELINE
};
// Threads are numbered as if an execution unit had eight. Prefetching state can hang the GPU (Wa_1606682166).
const GEN11_PIPELINE: Pipeline = Pipeline {
    numbered_threads_per_unit: 8,
    threads_per_group: 56,
    scratch_slots_per_subslice: 8 * 8,
    scratch_subslices_per_slice: 8,
    l3_partitions: Some([0xa000_0720; 2]),
    base_address_dwords: 22,
    state_prefetch: false,
    asks_for_preemption_from: None,
    ..GEN9_PIPELINE
};
const GEN12_PIPELINE: Pipeline = Pipeline {
    threads_per_group: 64,
    scratch_slots_per_subslice: 16 * 8,
    scratch_subslices_per_slice: 6,
    shared: 61 << 1,
    l3_partitions: None,
    payload_rows: 1024,
    ..GEN11_PIPELINE
};

const IVY_BRIDGE: Platform = Platform {
    name: "ivb",
    aliases: &[],
    code_name: "Ivy Bridge",
    generation: Generation::Gen7,
    features: GEN7,
    pipeline: IVY_BRIDGE_PIPELINE,
    product_family: 13,
    ip_version: [7, 0, 0],
    pci_ids: &[0x0162, 0x0166, 0x016a],
};
const SKYLAKE: Platform = Platform {
    name: "skl",
    aliases: &[],
    code_name: "Skylake",
    generation: Generation::Gen9,
    features: GEN9,
    pipeline: Pipeline { asks_for_preemption_from: Some(4), ..GEN9_PIPELINE },
    product_family: 18,
    ip_version: [9, 0, 9],
    pci_ids: &[
        0x1902, 0x1906, 0x190a, 0x190b, 0x190e, 0x1912, 0x1913, 0x1915, 0x1916, 0x1917, 0x191a, 0x191b, 0x191d, 0x191e,
        0x1921, 0x1923, 0x1926, 0x1927, 0x192a, 0x192b, 0x192d, 0x1932, 0x193a, 0x193b, 0x193d,
    ],
};
const TIGER_LAKE: Platform = Platform {
    name: "tgl",
    aliases: &["tgllp"],
    code_name: "Tiger Lake",
    generation: Generation::Gen12,
    features: GEN12,
    pipeline: GEN12_PIPELINE,
    product_family: 29,
    ip_version: [12, 0, 0],
    pci_ids: &[0x9a40, 0x9a49, 0x9a59, 0x9a60, 0x9a68, 0x9a70, 0x9a78, 0x9ac0, 0x9ac9, 0x9ad9, 0x9af8],
};

/// Every platform, oldest first.
pub static PLATFORMS: &[Platform] = &[
    IVY_BRIDGE,
    Platform {
        name: "ivb-gt1",
        code_name: "Ivy Bridge GT1",
        pipeline: Pipeline {
            threads_per_unit: 6,
            numbered_threads_per_unit: 6,
            threads_per_group: 36,
            fixed_units: Some([1, 6]),
            ..SMALL_GEN7_PIPELINE
        },
        pci_ids: &[0x0152, 0x0156, 0x015a],
        ..IVY_BRIDGE
    },
    Platform {
        name: "byt",
        aliases: &["vlv"],
        code_name: "Bay Trail",
        pipeline: Pipeline {
            threads_per_group: 32,
            fixed_units: Some([1, 4]),
            cached: 0b01,
            l3_partitions: Some([0x0204_0040, 0x0102_0021]),
            l3_credits: 0x00d3_0000,
            ..SMALL_GEN7_PIPELINE
        },
        product_family: 15,
        ip_version: [7, 1, 0],
        pci_ids: &[0x0f30, 0x0f31, 0x0f32, 0x0f33],
        ..IVY_BRIDGE
    },
    Platform {
        name: "hsw",
        aliases: &[],
        code_name: "Haswell",
        generation: Generation::Gen75,
        features: GEN75,
        pipeline: HASWELL_PIPELINE,
        product_family: 14,
        ip_version: [7, 5, 0],
        pci_ids: &[
            0x0402, 0x0406, 0x040a, 0x040b, 0x040e, 0x0412, 0x0416, 0x041a, 0x041b, 0x041e, 0x0422, 0x0426, 0x042a,
            0x042b, 0x042e, 0x0a02, 0x0a06, 0x0a0a, 0x0a0b, 0x0a0e, 0x0a12, 0x0a16, 0x0a1a, 0x0a1b, 0x0a1e, 0x0a22,
            0x0a26, 0x0a2a, 0x0a2b, 0x0a2e, 0x0c02, 0x0c06, 0x0c0a, 0x0c0b, 0x0c0e, 0x0c12, 0x0c16, 0x0c1a, 0x0c1b,
            0x0c1e, 0x0c22, 0x0c26, 0x0c2a, 0x0c2b, 0x0c2e, 0x0d02, 0x0d06, 0x0d0a, 0x0d0b, 0x0d0e, 0x0d12, 0x0d16,
            0x0d1a, 0x0d1b, 0x0d1e, 0x0d22, 0x0d26, 0x0d2a, 0x0d2b, 0x0d2e,
        ],
    },
    Platform {
        name: "bdw",
        aliases: &[],
        code_name: "Broadwell",
        generation: Generation::Gen8,
        features: GEN8,
        pipeline: GEN8_PIPELINE,
        product_family: 16,
        ip_version: [8, 0, 0],
        pci_ids: &[
            0x1602, 0x1606, 0x160a, 0x160b, 0x160d, 0x160e, 0x1612, 0x1616, 0x161a, 0x161b, 0x161d, 0x161e, 0x1622,
            0x1626, 0x162a, 0x162b, 0x162d, 0x162e, 0x1632, 0x1636, 0x163a, 0x163b, 0x163d, 0x163e,
        ],
    },
    Platform {
        name: "bsw",
        aliases: &["chv"],
        code_name: "Braswell",
        generation: Generation::Gen8,
        features: low_power(GEN8),
        pipeline: GEN8_PIPELINE,
        product_family: 17,
        ip_version: [8, 1, 0],
        pci_ids: &[0x22b0, 0x22b1, 0x22b2, 0x22b3],
    },
    SKYLAKE,
    Platform {
        name: "kbl",
        aliases: &["aml"],
        code_name: "Kaby Lake",
        pipeline: GEN9_PIPELINE,
        product_family: 19,
        ip_version: [9, 1, 9],
        pci_ids: &[
            0x5902, 0x5906, 0x5908, 0x590a, 0x590b, 0x590e, 0x5912, 0x5913, 0x5915, 0x5916, 0x5917, 0x591a, 0x591b,
            0x591c, 0x591d, 0x591e, 0x5921, 0x5923, 0x5926, 0x5927, 0x593b, 0x87c0,
        ],
        ..SKYLAKE
    },
    Platform {
        name: "cfl",
        aliases: &["whl", "cml"],
        code_name: "Coffee Lake",
        pipeline: GEN9_PIPELINE,
        product_family: 20,
        ip_version: [9, 2, 9],
        pci_ids: &[
            0x3e90, 0x3e91, 0x3e92, 0x3e93, 0x3e94, 0x3e96, 0x3e98, 0x3e99, 0x3e9a, 0x3e9b, 0x3e9c, 0x3ea0, 0x3ea1,
            0x3ea2, 0x3ea3, 0x3ea4, 0x3ea5, 0x3ea6, 0x3ea7, 0x3ea8, 0x3ea9, 0x87ca, 0x9b21, 0x9b41, 0x9ba2, 0x9ba4,
            0x9ba5, 0x9ba8, 0x9baa, 0x9bac, 0x9bc2, 0x9bc4, 0x9bc5, 0x9bc6, 0x9bc8, 0x9bca, 0x9bcc, 0x9be6, 0x9bf6,
        ],
        ..SKYLAKE
    },
    Platform {
        name: "apl",
        aliases: &["bxt"],
        code_name: "Apollo Lake",
        generation: Generation::Gen9,
        features: low_power(GEN9),
        pipeline: GEN9_LOW_POWER_PIPELINE,
        product_family: 22,
        ip_version: [9, 3, 0],
        pci_ids: &[0x0a84, 0x1a84, 0x1a85, 0x5a84, 0x5a85],
    },
    Platform {
        name: "glk",
        aliases: &[],
        code_name: "Gemini Lake",
        generation: Generation::Gen9,
        features: low_power(GEN9),
        pipeline: Pipeline { barrier_mode_register: true, ..GEN9_LOW_POWER_PIPELINE },
        product_family: 23,
        ip_version: [9, 4, 0],
        pci_ids: &[0x3184, 0x3185],
    },
    Platform {
        name: "icl",
        aliases: &["icllp"],
        code_name: "Ice Lake",
        generation: Generation::Gen11,
        features: GEN11,
        pipeline: GEN11_PIPELINE,
        product_family: 26,
        ip_version: [11, 0, 0],
        pci_ids: &[
            0x8a50, 0x8a51, 0x8a52, 0x8a53, 0x8a54, 0x8a56, 0x8a57, 0x8a58, 0x8a59, 0x8a5a, 0x8a5b, 0x8a5c, 0x8a5d,
            0x8a70, 0x8a71,
        ],
    },
    Platform {
        name: "ehl",
        aliases: &["jsl"],
        code_name: "Elkhart Lake",
        generation: Generation::Gen11,
        features: GEN11,
        // The smallest parts have four execution units in a subslice.
        pipeline: Pipeline { threads_per_group: 28, ..GEN11_PIPELINE },
        product_family: 28,
        ip_version: [11, 2, 0],
        pci_ids: &[0x4541, 0x4551, 0x4555, 0x4557, 0x4570, 0x4571, 0x4e51, 0x4e55, 0x4e57, 0x4e61, 0x4e71],
    },
    TIGER_LAKE,
    Platform {
        name: "rkl",
        aliases: &[],
        code_name: "Rocket Lake",
        product_family: 30,
        ip_version: [12, 1, 0],
        pci_ids: &[0x4c80, 0x4c8a, 0x4c8b, 0x4c8c, 0x4c90, 0x4c9a],
        ..TIGER_LAKE
    },
    Platform {
        name: "adl-s",
        aliases: &["adls", "rpl-s"],
        code_name: "Alder Lake-S",
        product_family: 31,
        ip_version: [12, 2, 0],
        pci_ids: &[
            0x4680, 0x4682, 0x4688, 0x468a, 0x468b, 0x4690, 0x4692, 0x4693, 0xa780, 0xa781, 0xa782, 0xa783, 0xa788,
            0xa789, 0xa78a, 0xa78b,
        ],
        ..TIGER_LAKE
    },
    Platform {
        name: "adl",
        aliases: &["adl-p", "adlp", "rpl-p"],
        code_name: "Alder Lake-P",
        product_family: 32,
        ip_version: [12, 3, 0],
        pci_ids: &[
            0x4626, 0x4628, 0x462a, 0x46a0, 0x46a1, 0x46a2, 0x46a3, 0x46a6, 0x46a8, 0x46aa, 0x46b0, 0x46b1, 0x46b2,
            0x46b3, 0x46c0, 0x46c1, 0x46c2, 0x46c3, 0xa720, 0xa721, 0xa7a0, 0xa7a1, 0xa7a8, 0xa7a9, 0xa7aa, 0xa7ab,
            0xa7ac, 0xa7ad,
        ],
        ..TIGER_LAKE
    },
    Platform {
        name: "adl-n",
        aliases: &["adln"],
        code_name: "Alder Lake-N",
        product_family: 33,
        ip_version: [12, 4, 0],
        pci_ids: &[0x46d0, 0x46d1, 0x46d2, 0x46d3, 0x46d4],
        ..TIGER_LAKE
    },
];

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
