//! The device that a program is built for.

use alloc::{string::String, vec::Vec};
use core::fmt;

use super::{LanguageVersion, Platform};

/// A set of x86-64 extensions beyond SSE2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuFeatures(pub(crate) u64);

/// The register of a CPUID leaf that reports a feature.
#[derive(Clone, Copy)]
enum Leaf {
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
const FEATURES: [(&str, Leaf, u32, u64); 24] = [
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

impl CpuFeatures {
    /// The features up to and including `last`, in the order in which processors gained them.
    fn through(last: &str) -> Self {
        let count = FEATURES.iter().position(|feature| feature.0 == last).map_or(0, |index| index + 1);
        Self((1 << count) - 1)
    }

    /// LLVM's names for the features in the set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        FEATURES.iter().enumerate().filter(move |(index, _)| self.0 >> index & 1 != 0).map(|(_, feature)| feature.0)
    }

    /// Whether the set has the feature that LLVM calls `name`.
    pub fn has(self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// Whether the set has all of `other`.
    pub fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }
}

/// LLVM's name for a processor, and the last of [`FEATURES`] that it has.
const MODELS: [(&str, &str); 17] = [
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

/// An x86-64 processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// LLVM's name for the model to tune for. It adds no instructions.
    pub model: &'static str,
    /// The only extensions that code may use.
    pub features: CpuFeatures,
}

impl Cpu {
    /// Every model that [`named`](Self::named) knows.
    pub fn models() -> impl Iterator<Item = &'static str> {
        MODELS.iter().map(|model| model.0)
    }

    /// The processor that LLVM calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        let &(model, last) = MODELS.iter().find(|model| model.0 == name)?;
        Some(Self { model, features: CpuFeatures::through(last) })
    }

    /// The processor that this code runs on.
    #[cfg(target_arch = "x86_64")]
    pub fn host() -> Self {
        use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
        const OSXSAVE: u32 = 1 << 27;

        let (vendor, basic, extended) = (__cpuid(0), __cpuid(1), __cpuid(0x8000_0001));
        let structured = (vendor.eax >= 7).then(|| __cpuid_count(7, 0));
        // SAFETY: OSXSAVE says that the OS has enabled XGETBV.
        let saved_state = if basic.ecx & OSXSAVE != 0 { unsafe { _xgetbv(0) } } else { 0 };
        let mut features = CpuFeatures::default();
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
        Self { model, features }
    }
}

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// An x86-64 processor.
    Cpu(Cpu),
    /// An Intel Gen GPU.
    Gen(&'static Platform),
    /// An NVIDIA GPU.
    Nvidia {
        /// The compute capability: 90 for `sm_90`.
        sm: u16,
    },
    /// One that Cruller runs nothing on, by name.
    Other(&'static str),
}

impl Machine {
    /// Whether this machine runs code that was built for `built_for`.
    pub fn runs(&self, built_for: &Self) -> bool {
        match (self, built_for) {
            (Self::Cpu(own), Self::Cpu(other)) => own.features.contains(other.features),
            (Self::Gen(own), Self::Gen(other)) => own.runs_code_of(other),
            (Self::Nvidia { sm: own }, Self::Nvidia { sm: other }) => own >= other,
            _ => false,
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Cpu(cpu) => write!(formatter, "cpu ({})", cpu.model),
            Self::Gen(platform) => write!(formatter, "{} ({})", platform.name, platform.code_name),
            Self::Nvidia { sm } => write!(formatter, "sm_{sm}"),
            Self::Other(name) => formatter.write_str(name),
        }
    }
}

/// All that a compiler knows about a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its instruction set.
    pub machine: Machine,
    /// The versions of OpenCL C that it takes.
    pub languages: Vec<LanguageVersion>,
    /// Its extensions, such as `cl_khr_fp64`. Each is also a macro.
    pub extensions: Vec<String>,
    /// Its OpenCL C 3.0 features, such as `__opencl_c_images`.
    pub features: Vec<String>,
    /// Further macros, as `NAME` or `NAME=VALUE`: `__OPENCL_VERSION__`, `__IMAGE_SUPPORT__`, `FP_FAST_FMA`,
    /// `CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE` and the like.
    pub macros: Vec<String>,
}
