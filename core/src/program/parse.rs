//! Turning option text into [`BuildOptions`].

use alloc::{string::String, vec::Vec};
use core::fmt;

use super::{BuildOptions, Directive, Flag, LanguageVersion, Stage, words};
use crate::compiler::Cpu;
use crate::fallible::{Lossy, TryGrow, try_format, try_to_vec};
use crate::{Error, Result};

const MAX_LANES: u32 = 64;

/// The first spelling of a flag is the one that we write.
const FLAGS: [(&str, Flag); 22] = [
    ("-cl-single-precision-constant", Flag::SinglePrecisionConstant),
    ("-cl-denorms-are-zero", Flag::DenormsAreZero),
    ("-cl-fp32-correctly-rounded-divide-sqrt", Flag::CorrectlyRoundedDivideSqrt),
    ("-cl-opt-disable", Flag::OptDisable),
    ("-O0", Flag::OptDisable),
    ("-cl-mad-enable", Flag::MadEnable),
    ("-cl-no-signed-zeros", Flag::NoSignedZeros),
    // Older specifications spell the link option so.
    ("-cl-no-signed-zeroes", Flag::NoSignedZeros),
    ("-cl-unsafe-math-optimizations", Flag::UnsafeMath),
    ("-cl-finite-math-only", Flag::FiniteMathOnly),
    ("-cl-fast-relaxed-math", Flag::FastRelaxedMath),
    ("-cl-uniform-work-group-size", Flag::UniformWorkGroupSize),
    ("-cl-no-subgroup-ifp", Flag::NoSubGroupProgress),
    ("-cl-kernel-arg-info", Flag::KernelArgInfo),
    ("-g", Flag::Debug),
    ("-w", Flag::NoWarnings),
    ("-Werror", Flag::WarningsAreErrors),
    ("-create-library", Flag::CreateLibrary),
    ("-enable-link-options", Flag::EnableLinkOptions),
    ("-fbin-source", Flag::KeepSource),
    ("-fno-bin-llvmir", Flag::OmitIr),
    ("-fno-bin-exe", Flag::OmitCode),
];

const FLAGS_OFF: [(&str, Flag); 4] = [
    ("-fno-bin-source", Flag::KeepSource),
    ("-fbin-llvmir", Flag::OmitIr),
    ("-fbin-exe", Flag::OmitCode),
    ("-g0", Flag::Debug),
];

/// Options with an operand, which is the rest of the word or else the next word.
const DIRECTIVES: [(&str, Directive); 5] = [
    ("-D", Directive::Define),
    ("-U", Directive::Undefine),
    ("-I", Directive::IncludeDirectory),
    ("-isystem", Directive::IncludeDirectory),
    ("-include", Directive::Include),
];

/// The limits that clang's messages advise raising. Each takes a number.
const LIMITS: [&str; 9] = [
    "-fbracket-depth=",
    "-fconstexpr-backtrace-limit=",
    "-fconstexpr-depth=",
    "-fconstexpr-steps=",
    "-ferror-limit=",
    "-fmacro-backtrace-limit=",
    "-foperator-arrow-depth=",
    "-ftemplate-backtrace-limit=",
    "-ftemplate-depth=",
];

/// The versions of C++ for OpenCL, each with the major version of OpenCL C that it builds on.
const CXX_VERSIONS: [(&str, u8); 3] = [("CLC++", 2), ("CLC++1.0", 2), ("CLC++2021", 3)];

/// Hints, and options of other drivers that applications pass to all. None changes what a program means.
const IGNORED: [&str; 18] = [
    "-cl-strict-aliasing",
    "-fstrict-aliasing",
    "-fno-strict-aliasing",
    "-Os",
    "-Oz",
    "-spir-std=1.2",
    "-O",
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
    "-fbin-amdil",
    "-fno-bin-amdil",
    "-cl-take-global-address",
    "-cl-match-sincospi",
    "-cl-opt-large-register-file",
    "-cl-allow-zebin",
];
const IGNORED_PREFIXES: [&str; 5] =
    ["-cl-nv-", "-cl-intel-", "-ze-", "-cl-load-cache-default=", "-cl-store-cache-default="];
/// Options of that kind whose operand is the next word.
const IGNORED_WITH_OPERAND: [&str; 5] =
    ["-igc_opts", "-cl-intel-reqd-eu-thread-count", "-cl-intel-num-thread-per-eu", "-cl-nv-opt-level", "-cl-nv-arch"];

/// Why option text was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OptionError {
    /// The message names the bad option.
    Invalid(String),
    /// The heap is exhausted.
    OutOfMemory,
}

impl OptionError {
    fn invalid(message: fmt::Arguments<'_>) -> Self {
        try_format(message).map_or(Self::OutOfMemory, Self::Invalid)
    }
}

impl From<Error> for OptionError {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory => Self::OutOfMemory,
            _ => Self::invalid(format_args!("in the options, {error}")),
        }
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) => formatter.write_str(message),
            Self::OutOfMemory => Error::OutOfMemory.fmt(formatter),
        }
    }
}

impl core::error::Error for OptionError {}

impl BuildOptions {
    /// Parses the options of one `stage`.
    ///
    /// ```
    /// use cruller_core::program::{BuildOptions, Directive, Flag, Stage};
    ///
    /// let options = BuildOptions::parse(br#"-I "my headers" -cl-fast-relaxed-math"#, Stage::Build)?;
    /// assert_eq!(options.directives, [(Directive::IncludeDirectory, b"my headers".to_vec())]);
    /// assert!(options.has(Flag::FiniteMathOnly));
    /// # Ok::<(), cruller_core::program::OptionError>(())
    /// ```
    pub fn parse(text: &[u8], stage: Stage) -> Result<Self, OptionError> {
        let mut options = Self { text: try_to_vec(text)?, ..Self::default() };
        let mut words = words::split(text)?.into_iter();
        while let Some(word) = words.next() {
            options.take(&word, &mut words)?;
        }
        if options.has(Flag::CreateLibrary) && stage != Stage::Link {
            return Err(OptionError::invalid(format_args!("'-create-library' is an option for linking only")));
        }
        if options.has(Flag::EnableLinkOptions) && !options.has(Flag::CreateLibrary) {
            return Err(OptionError::invalid(format_args!("'-enable-link-options' needs '-create-library'")));
        }
        Ok(options)
    }

    /// Parses options that a binary recorded, passing over those of other drivers.
    pub(super) fn parse_recorded(text: &[u8]) -> Result<Self> {
        let mut options = Self { text: try_to_vec(text)?, ..Self::default() };
        let mut words = match words::split(text) {
            Err(Error::OutOfMemory) => return Err(Error::OutOfMemory),
            words => words.unwrap_or_default().into_iter(),
        };
        while let Some(word) = words.next() {
            if options.take(&word, &mut words) == Err(OptionError::OutOfMemory) {
                return Err(Error::OutOfMemory);
            }
        }
        Ok(options)
    }

    /// Applies the option `word`, taking its operand from `rest` if need be.
    fn take(&mut self, word: &[u8], rest: &mut impl Iterator<Item = Vec<u8>>) -> Result<(), OptionError> {
        let refuse = |why: &str| OptionError::invalid(format_args!("the option '{}' {why}", Lossy(word)));
        let mut operand = |joined: &[u8]| match joined {
            [] => rest.next().ok_or_else(|| refuse("needs an operand")),
            _ => Ok(try_to_vec(joined)?),
        };
        let flag_in =
            |table: &[(&str, Flag)]| table.iter().find(|entry| entry.0.as_bytes() == word).map(|entry| entry.1);
        let directive = DIRECTIVES.iter().find_map(|&(name, kind)| Some((kind, word.strip_prefix(name.as_bytes())?)));

        if let Some(flag) = flag_in(&FLAGS) {
            self.set(flag);
        } else if let Some(flag) = flag_in(&FLAGS_OFF) {
            self.clear(flag);
        } else if let Some((directive, joined)) = directive {
            let operand = operand(joined)?;
            let is_macro = matches!(directive, Directive::Define | Directive::Undefine);
            if is_macro && operand.first().is_none_or(|&first| first.is_ascii_digit() || b"-=".contains(&first)) {
                return Err(refuse("needs a macro name"));
            }
            if !operand.is_empty() {
                self.directives.try_push((directive, operand))?;
            }
        } else if let Some(version) = word.strip_prefix(b"-cl-std=") {
            if let Some(&(_, major)) = CXX_VERSIONS.iter().find(|cxx| version.eq_ignore_ascii_case(cxx.0.as_bytes())) {
                self.language = LanguageVersion { major, minor: 0 };
                self.set(Flag::Cxx);
            } else {
                self.language = language_version(version).ok_or_else(|| refuse("names no version of OpenCL C"))?;
                self.clear(Flag::Cxx);
            }
        } else if let Some(limit) = LIMITS.iter().find_map(|name| word.strip_prefix(name.as_bytes())) {
            number(limit).ok_or_else(|| refuse("takes a number"))?;
            self.directives.try_push((Directive::Limit, try_to_vec(word)?))?;
        } else if let Some(count) = word.strip_prefix(b"-cruller-lanes=") {
            let count = number(count).filter(|count| count.is_power_of_two() && *count <= MAX_LANES);
            self.lanes = Some(count.ok_or_else(|| refuse("takes a power of two up to 64"))?);
        } else if let Some(count) = word.strip_prefix(b"-cl-nv-maxrregcount") {
            let count = operand(count.strip_prefix(b"=").unwrap_or(count))?;
            self.most_registers = Some(number(&count).ok_or_else(|| refuse("takes a number"))?);
        } else if let Some(model) = word.strip_prefix(b"-cruller-cpu=") {
            let cpu = str::from_utf8(model).ok().and_then(Cpu::named);
            self.cpu = Some(cpu.ok_or_else(|| refuse("names no processor that Cruller knows"))?);
        } else if let Some(warning @ [_, ..]) = word.strip_prefix(b"-W") {
            self.directives.try_push((Directive::Warning, try_to_vec(warning)?))?;
        } else if word == b"-s" {
            self.source_name = operand(&[])?;
        } else if let Some(joined) = word.strip_prefix(b"-x") {
            // The content of an input says what it is.
            if !matches!(&operand(joined)?[..], b"spir" | b"spirv" | b"cl" | b"clc") {
                return Err(refuse("takes 'cl' or 'spir'"));
            }
        } else if IGNORED_WITH_OPERAND.iter().any(|name| name.as_bytes() == word) {
            operand(&[])?;
        } else if !is_ignored(word) {
            return Err(refuse("is unknown"));
        }
        Ok(())
    }

    pub(super) fn clear(&mut self, flag: Flag) {
        self.flags &= !(1 << flag as u32);
    }

    /// Text that parses to these flags and this language version.
    pub(super) fn spell(&self) -> Result<Vec<u8>> {
        let mut text = try_format(format_args!("-cl-std=CL{}", self.language))?.into_bytes();
        let mut unspelled = Self { flags: self.flags, ..Self::default() };
        for (name, flag) in FLAGS {
            if unspelled.has(flag) {
                unspelled.clear(flag);
                text.try_push(b' ')?;
                text.try_extend(name.as_bytes())?;
            }
        }
        Ok(text)
    }
}

fn number(digits: &[u8]) -> Option<u32> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn is_ignored(word: &[u8]) -> bool {
    word.is_empty()
        || IGNORED.iter().any(|name| word == name.as_bytes())
        || IGNORED_PREFIXES.iter().any(|prefix| word.starts_with(prefix.as_bytes()))
}

fn language_version(name: &[u8]) -> Option<LanguageVersion> {
    match *name {
        [b'C' | b'c', b'L' | b'l', major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9'] => {
            Some(LanguageVersion { major: major - b'0', minor: minor - b'0' })
        }
        _ => None,
    }
}
