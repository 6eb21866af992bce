//! The one table of platforms.

use super::{Features, Generation, MAX_SCRATCH_SIZE, Pipeline, Platform, ScratchSizes};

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
