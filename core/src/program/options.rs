//! Build options as a type.

use alloc::vec::Vec;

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

/// An option that is on or off. Stored binaries hold these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flag {
    /// `-cl-single-precision-constant`.
    SinglePrecisionConstant = 0,
    /// `-cl-denorms-are-zero`.
    DenormsAreZero = 1,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    CorrectlyRoundedDivideSqrt = 2,
    /// `-cl-opt-disable`.
    OptDisable = 3,
    /// `-cl-mad-enable`.
    MadEnable = 4,
    /// `-cl-no-signed-zeros`.
    NoSignedZeros = 5,
    /// `-cl-unsafe-math-optimizations`.
    UnsafeMath = 6,
    /// `-cl-finite-math-only`.
    FiniteMathOnly = 7,
    /// `-cl-fast-relaxed-math`.
    FastRelaxedMath = 8,
    /// `-cl-uniform-work-group-size`.
    UniformWorkGroupSize = 9,
    /// `-cl-no-subgroup-ifp`.
    NoSubGroupProgress = 10,
    /// `-cl-kernel-arg-info`.
    KernelArgInfo = 11,
    /// `-g`.
    Debug = 12,
    /// `-w`.
    NoWarnings = 13,
    /// `-Werror`.
    WarningsAreErrors = 14,
    /// `-create-library`.
    CreateLibrary = 15,
    /// `-enable-link-options`.
    EnableLinkOptions = 16,
    /// `-fbin-source`.
    KeepSource = 17,
    /// `-fno-bin-llvmir`.
    OmitIr = 18,
    /// `-fno-bin-exe`.
    OmitCode = 19,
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
    pub(crate) flags: u64,
}

impl BuildOptions {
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
