//! x86-64 processors, and their extensions beyond SSE2.

/// The register of a CPUID leaf that reports a feature.
#[derive(Clone, Copy)]
pub(super) enum Leaf {
    BasicEcx,
    StructuredEbx,
    StructuredEcx,
    ExtendedEcx,
}

/// The bits of XCR0 by which an OS says that it saves a feature's registers.
const ANY_STATE: u64 = 0;
const YMM_STATE: u64 = 0b110;
const ZMM_STATE: u64 = 0b1110_0110;

/// LLVM's name, the CPUID bit, and the state that it needs. Stored binaries hold positions in this table: only append.
pub(super) const FEATURES: [(&str, Leaf, u32, u64); 24] = [
    ("sse3", Leaf::BasicEcx, 0, ANY_STATE),
    ("ssse3", Leaf::BasicEcx, 9, ANY_STATE),
    ("sse4.1", Leaf::BasicEcx, 19, ANY_STATE),
    ("sse4.2", Leaf::BasicEcx, 20, ANY_STATE),
    ("popcnt", Leaf::BasicEcx, 23, ANY_STATE),
    ("cx16", Leaf::BasicEcx, 13, ANY_STATE),
    ("avx", Leaf::BasicEcx, 28, YMM_STATE),
    ("f16c", Leaf::BasicEcx, 29, YMM_STATE),
    ("fma", Leaf::BasicEcx, 12, YMM_STATE),
    ("avx2", Leaf::StructuredEbx, 5, YMM_STATE),
    ("bmi", Leaf::StructuredEbx, 3, ANY_STATE),
    ("bmi2", Leaf::StructuredEbx, 8, ANY_STATE),
    ("lzcnt", Leaf::ExtendedEcx, 5, ANY_STATE),
    ("movbe", Leaf::BasicEcx, 22, ANY_STATE),
    ("avx512f", Leaf::StructuredEbx, 16, ZMM_STATE),
    ("avx512dq", Leaf::StructuredEbx, 17, ZMM_STATE),
    ("avx512cd", Leaf::StructuredEbx, 28, ZMM_STATE),
    ("avx512bw", Leaf::StructuredEbx, 30, ZMM_STATE),
    ("avx512vl", Leaf::StructuredEbx, 31, ZMM_STATE),
    ("avx512vbmi", Leaf::StructuredEcx, 1, ZMM_STATE),
    ("avx512vbmi2", Leaf::StructuredEcx, 6, ZMM_STATE),
    ("avx512vnni", Leaf::StructuredEcx, 11, ZMM_STATE),
    ("avx512bitalg", Leaf::StructuredEcx, 12, ZMM_STATE),
    ("avx512vpopcntdq", Leaf::StructuredEcx, 14, ZMM_STATE),
];

/// The features that bring wider vector registers, and their bytes. The widest is first.
pub(super) const WIDE_REGISTERS: [(&str, usize); 2] = [("avx512f", 64), ("avx", 32)];

/// LLVM's name for a processor, and the last of [`FEATURES`] that it has.
pub(super) const MODELS: [(&str, &str); 17] = [
    ("x86-64", ""),
    ("x86-64-v2", "cx16"),
    ("x86-64-v3", "movbe"),
    ("x86-64-v4", "avx512vl"),
    ("nehalem", "cx16"),
    ("sandybridge", "avx"),
    ("ivybridge", "f16c"),
    ("haswell", "movbe"),
    ("skylake", "movbe"),
    ("skylake-avx512", "avx512vl"),
    ("icelake-server", "avx512vpopcntdq"),
    ("sapphirerapids", "avx512vpopcntdq"),
    ("znver1", "movbe"),
    ("znver2", "movbe"),
    ("znver3", "movbe"),
    ("znver4", "avx512vpopcntdq"),
    ("znver5", "avx512vpopcntdq"),
];

/// The processor that this code runs on.
#[cfg(target_arch = "x86_64")]
pub(super) fn host() -> super::Cpu {
    use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
    const OSXSAVE: u32 = 1 << 27;

    let (vendor, basic, extended) = (__cpuid(0), __cpuid(1), __cpuid(0x8000_0001));
    let structured = (vendor.eax >= 7).then(|| __cpuid_count(7, 0));
    // SAFETY: OSXSAVE says that the OS has enabled XGETBV.
    let saved_state = if basic.ecx & OSXSAVE != 0 { unsafe { _xgetbv(0) } } else { 0 };
    let mut features = super::CpuFeatures::default();
    for (index, &(_, leaf, bit, state)) in FEATURES.iter().enumerate() {
        let register = match leaf {
            Leaf::BasicEcx => basic.ecx,
            Leaf::StructuredEbx => structured.map_or(0, |leaf| leaf.ebx),
            Leaf::StructuredEcx => structured.map_or(0, |leaf| leaf.ecx),
            Leaf::ExtendedEcx => extended.ecx,
        };
        features.0 |= u64::from(register >> bit & 1 != 0 && saved_state & state == state) << index;
    }
    let is_amd = vendor.ebx.to_le_bytes() == *b"Auth";
    let family = (basic.eax >> 8 & 0xf) + (basic.eax >> 20 & 0xff);
    let model = (basic.eax >> 4 & 0xf) | (basic.eax >> 12 & 0xf0);
    let model = match (is_amd, family) {
        (true, 0x17) if model < 0x30 => "znver1",
        (true, 0x17) => "znver2",
        (true, 0x19) if features.has("avx512f") => "znver4",
        (true, 0x19) => "znver3",
        (true, 0x1a..) => "znver5",
        (false, _) if features.has("avx512vbmi2") => "icelake-server",
        (false, _) if features.has("avx512vl") => "skylake-avx512",
        (false, _) if features.has("avx2") => "skylake",
        _ => "x86-64",
    };
    super::Cpu { model, features }
}
