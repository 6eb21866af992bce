//! Build options as a type.

use alloc::vec::Vec;
use core::fmt;

use super::Cpu;

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LanguageVersion {
    /// The 3 of 3.0.
    pub major: u8,
    /// The 0 of 3.0.
    pub minor: u8,
}

impl Default for LanguageVersion {
    /// OpenCL C 1.2, which applies without `-cl-std`.
    fn default() -> Self {
        Self { major: 1, minor: 2 }
    }
}

impl fmt::Display for LanguageVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// An option that is on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flag {
    /// `-cl-single-precision-constant`.
    SinglePrecisionConstant,
    /// `-cl-denorms-are-zero`.
    DenormsAreZero,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    CorrectlyRoundedDivideSqrt,
    /// `-cl-opt-disable`.
    OptDisable,
    /// `-cl-mad-enable`.
    MadEnable,
    /// `-cl-no-signed-zeros`.
    NoSignedZeros,
    /// `-cl-unsafe-math-optimizations`.
    UnsafeMath,
    /// `-cl-finite-math-only`.
    FiniteMathOnly,
    /// `-cl-fast-relaxed-math`.
    FastRelaxedMath,
    /// `-cl-uniform-work-group-size`.
    UniformWorkGroupSize,
    /// `-cl-no-subgroup-ifp`.
    NoSubGroupProgress,
    /// `-cl-kernel-arg-info`.
    KernelArgInfo,
    /// `-g`.
    Debug,
    /// `-w`.
    NoWarnings,
    /// `-Werror`.
    WarningsAreErrors,
    /// `-create-library`.
    CreateLibrary,
    /// `-enable-link-options`.
    EnableLinkOptions,
    /// `-fbin-source`.
    KeepSource,
    /// `-fno-bin-llvmir`.
    OmitIr,
    /// `-fno-bin-exe`.
    OmitCode,
    /// `-cl-std=CLC++...`: C++ for OpenCL, on top of the version of OpenCL C in [`BuildOptions::language`].
    Cxx,
    /// The IR keeps source lines and the names of variables, and the code does not change. No option spells it.
    Lines,
    /// The log has remarks on all that the back end decides. No option spells it.
    Explain,
}

/// An option for the preprocessor or the diagnostics. Their order matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    /// `-D`, with `NAME` or `NAME=VALUE`.
    Define,
    /// `-U`, with a name.
    Undefine,
    /// `-I`, with a path.
    IncludeDirectory,
    /// `-include`, with a path.
    Include,
    /// `-W`, with the rest of the word, such as `no-unused-variable`.
    Warning,
    /// One of clang's limits, with the whole word, such as `-fbracket-depth=4000`.
    Limit,
}

/// The options of a build, a compilation or a link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildOptions {
    /// `-cl-std`.
    pub language: LanguageVersion,
    /// The directives in order, each with its unquoted operand.
    pub directives: Vec<(Directive, Vec<u8>)>,
    /// `-s`: the file name of the source in logs and debug information; empty for the default.
    pub source_name: Vec<u8>,
    /// `-cruller-lanes`: the lane count to use in place of the cost model's choice; a power of two up to 64.
    pub lanes: Option<u32>,
    /// `-cruller-cpu`: the processor to build for in place of the host's. The caller puts it in the target.
    pub cpu: Option<Cpu>,
    /// `-cl-nv-maxrregcount`: the most registers for a work-item on an NVIDIA GPU.
    pub most_registers: Option<u32>,
    pub(crate) flags: u64,
    /// The text that all this was parsed from.
    pub(crate) text: Vec<u8>,
}

impl BuildOptions {
    /// The text that these options were parsed from.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Whether `flag` was given, or follows from one that was.
    pub fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 != 0
    }

    /// Turns on `flag` and all that the specification says it implies.
    pub fn set(&mut self, flag: Flag) {
        self.flags |= 1 << flag as u32;
        let implied: &[Flag] = match flag {
            Flag::FastRelaxedMath => &[Flag::FiniteMathOnly, Flag::UnsafeMath],
            Flag::UnsafeMath => &[Flag::NoSignedZeros, Flag::MadEnable, Flag::DenormsAreZero],
            _ => &[],
        };
        implied.iter().for_each(|&flag| self.set(flag));
    }
}
