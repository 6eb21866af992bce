//! Processors: their architectures, models and extensions.

mod aarch64;
mod x86_64;

/// The instruction set of a processor, less its extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// With at least SSE2.
    X86_64,
    /// 64-bit Arm, with NEON.
    AArch64,
}

impl Architecture {
    /// Its name, which is also that of the model that every such processor can stand in for.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => x86_64::MODELS[0].0,
            Self::AArch64 => aarch64::MODELS[0].0,
        }
    }
}

/// A set of extensions of one architecture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuFeatures(pub(crate) u64);

/// The bit of AArch64's first feature. Those below are x86-64's.
const AARCH64_START: usize = 48;

/// The bit of each feature, and LLVM's name for it.
fn features() -> impl Iterator<Item = (usize, &'static str)> {
    (0..).zip(x86_64::FEATURES.iter().map(|feature| feature.0)).chain((AARCH64_START..).zip(aarch64::FEATURES))
}

impl CpuFeatures {
    /// An architecture's features up to and including `last`, in the order in which processors gained them.
    fn through(last: &str) -> Self {
        let Some((bit, _)) = features().find(|feature| feature.1 == last) else { return Self::default() };
        Self((2 << bit) - (1 << if bit < AARCH64_START { 0 } else { AARCH64_START }))
    }

    /// LLVM's names for the features in the set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        features().filter(move |(bit, _)| self.0 >> bit & 1 != 0).map(|feature| feature.1)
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

/// A processor.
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
        x86_64::MODELS.iter().chain(&aarch64::MODELS).map(|model| model.0)
    }

    /// The processor that LLVM calls `name`, or the least one of the architecture of that name.
    pub fn named(name: &str) -> Option<Self> {
        let &(model, last) = x86_64::MODELS.iter().chain(&aarch64::MODELS).find(|model| model.0 == name)?;
        Some(Self { model, features: CpuFeatures::through(last) })
    }

    /// The processor that this code runs on.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    pub fn host() -> Self {
        #[cfg(target_arch = "aarch64")]
        use aarch64::host;
        #[cfg(target_arch = "x86_64")]
        use x86_64::host;
        host()
    }

    /// Its instruction set.
    pub fn architecture(self) -> Architecture {
        if self.features.0 >> AARCH64_START & 1 != 0 { Architecture::AArch64 } else { Architecture::X86_64 }
    }

    /// Whether it runs code that was built for `other`.
    pub fn runs(self, other: &Self) -> bool {
        self.architecture() == other.architecture() && self.features.contains(other.features)
    }

    /// The bytes in its widest vector registers.
    pub fn vector_size(self) -> usize {
        x86_64::WIDE_REGISTERS.iter().find(|wide| self.features.has(wide.0)).map_or(16, |wide| wide.1)
    }

    /// Whether it has fused multiply-add.
    pub fn has_fma(self) -> bool {
        self.architecture() == Architecture::AArch64 || self.features.has("fma")
    }

    /// Whether it has instructions that round a float to a whole number.
    pub fn has_rounding(self) -> bool {
        self.architecture() == Architecture::AArch64 || self.features.has("sse4.1")
    }
}
