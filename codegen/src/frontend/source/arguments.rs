//! Clang's command line for a device and a set of build options.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cruller_core::compiler::{Machine, Request, Target};
use cruller_core::program::{BuildOptions, Directive, Flag};
use memchr::memmem;

use super::files::{EXTENSIONS, INTEL_SUB_GROUPS, LONG_ATOMICS, PRELUDE, as_path};
use crate::{Error, Result, dump};

/// `-O2` runs no pass here: it has clang emit inline functions and lifetimes.
const ALWAYS: &str = "-triple spir64 -O2 -fdeclare-opencl-builtins -cl-kernel-arg-info -nostdsysteminc -nobuiltininc \
    -ferror-limit 50 -fbracket-depth 2048 -U__IMAGE_SUPPORT__ -Wno-unknown-warning-option";

/// What clang must not take to be undefined. Infinities and NaNs work even under `-cl-finite-math-only`.
const TOLERANCE: &str =
    "-relaxed-aliasing -fno-strict-return -fno-strict-float-cast-overflow -Wno-nan-infinity-disabled";

/// The limits that `-cc1` takes as two words, where its messages spell them as one.
const LIMITS_IN_TWO_WORDS: [&str; 2] = ["-fbracket-depth", "-ferror-limit"];

/// What C compilers long accepted with a warning, and applications still contain.
const LENIENCE: &str = "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion -Wno-error=implicit-int";

const FLAGS: [(Flag, &str); 10] = [
    (Flag::SinglePrecisionConstant, "-cl-single-precision-constant"),
    (Flag::CorrectlyRoundedDivideSqrt, "-cl-fp32-correctly-rounded-divide-sqrt"),
    (Flag::MadEnable, "-cl-mad-enable"),
    (Flag::NoSignedZeros, "-cl-no-signed-zeros"),
    (Flag::UnsafeMath, "-cl-unsafe-math-optimizations"),
    (Flag::FiniteMathOnly, "-cl-finite-math-only"),
    (Flag::FastRelaxedMath, "-cl-fast-relaxed-math"),
    (Flag::NoWarnings, "-w"),
    (Flag::WarningsAreErrors, "-Werror"),
    (Flag::Debug, "-debug-info-kind=standalone -dwarf-version=4 -debugger-tuning=gdb"),
];

/// Features that belong to an extension, and so exist before OpenCL C 2.0 too.
const EXTENSION_FEATURES: [&str; 3] =
    ["__opencl_c_ext_", "__opencl_c_integer_dot_product_", "__opencl_c_kernel_clock_"];

/// The extensions that clang must know of before it starts. The others come from [`extension_header`].
const EXTENSIONS_WITH_TYPES: [&str; 5] = [
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_3d_image_writes",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
];

/// A header after which a program may enable any extension of the device, known to clang or not, with no warning.
pub fn extension_header(target: &Target) -> String {
    target.extensions.iter().map(|name| format!("#pragma OPENCL EXTENSION {name} : begin\n")).collect()
}

/// What diagnostics and debug information call the source.
pub fn source_name<'a>(request: &'a Request) -> &'a [u8] {
    if request.options.source_name.is_empty() { b"program.cl" } else { &request.options.source_name }
}

/// Whether the program could use the header of 64-bit atomics.
pub fn wants_long_atomics(request: &Request, source: &[u8]) -> bool {
    request.target.extensions.iter().any(|name| name == "cl_khr_int64_extended_atomics")
        && may_mention(request, source, "atomic_")
}

/// The arguments that follow `-cc1`.
pub fn for_clang(request: &Request, source: &[u8], long_atomics: bool) -> Result<Vec<CString>> {
    let options = &*request.options;
    let mut line = CommandLine::default();
    line.words(ALWAYS);
    line.words(TOLERANCE);
    line.words(&match options.language.major {
        2 if options.has(Flag::Cxx) => "-x clcpp -cl-std=CLC++1.0".into(),
        _ if options.has(Flag::Cxx) => "-x clcpp -cl-std=CLC++2021".into(),
        // Clang does not know 3.1, which adds only functions that their extensions' macros bring anyway.
        3 if options.language.minor == 1 => "-x cl -cl-std=CL3.0 -D __cruller_opencl_c_3_1".into(),
        _ => format!("-x cl -cl-std=CL{}", options.language),
    });
    if options.has(Flag::Lines) && !options.has(Flag::Debug) {
        line.words("-debug-info-kind=line-tables-only");
    }
    if !dump::is_on() && !options.has(Flag::Lines) {
        line.words("-discard-value-names");
    }
    if !options.has(Flag::WarningsAreErrors) {
        line.words(LENIENCE);
    }
    FLAGS.iter().filter(|(flag, _)| options.has(*flag)).for_each(|(_, words)| line.words(words));
    line.describe_device(&request.target, options);
    line.option("-main-file-name", source_name(request));
    // Clang shortens the names of files by what they share with this folder.
    let folder = if options.has(Flag::Lines) && !options.has(Flag::Debug) { b"." } else { request.working_directory };
    line.0.push([b"-fdebug-compilation-dir=", folder].concat());
    line.option("-include", EXTENSIONS.as_bytes());
    line.option("-include", PRELUDE.as_bytes());
    if may_mention(request, source, "intel_sub_group") {
        line.option("-include", INTEL_SUB_GROUPS.as_bytes());
    }
    if long_atomics {
        line.option("-include", LONG_ATOMICS.as_bytes());
    }
    line.add_directives(request);
    let with_terminator = |word| CString::new(word).map_err(|_| Error::new("a build option contains a NUL character"));
    line.0.into_iter().map(with_terminator).collect()
}

/// Whether the program could contain `word`: if not, the declarations behind it need not be parsed.
fn may_mention(request: &Request, source: &[u8], word: &str) -> bool {
    let directives = &request.options.directives;
    let mut texts = directives.iter().map(|(_, operand)| &operand[..]).chain([source]);
    directives.iter().any(|(directive, _)| *directive == Directive::Include)
        || texts.any(|text| [word, "include", "##"].iter().any(|sign| memmem::find(text, sign.as_bytes()).is_some()))
}

#[derive(Default)]
struct CommandLine(Vec<Vec<u8>>);

impl CommandLine {
    fn words(&mut self, words: &str) {
        self.0.extend(words.split_whitespace().map(Vec::from));
    }

    fn option(&mut self, name: &str, operand: &[u8]) {
        self.0.extend([name.into(), operand.into()]);
    }

    /// Clang defines macros only for the extensions that it knows, and only in some language versions.
    fn describe_device(&mut self, target: &Target, options: &BuildOptions) {
        let typed = target.extensions.iter().filter(|name| EXTENSIONS_WITH_TYPES.contains(&name.as_str()));
        let supported: String = typed.chain(&target.features).map(|name| format!(",+{name}")).collect();
        self.words(&format!("-cl-ext=-all,+__cl_clang_variadic_functions{supported}"));
        let exists = |feature: &&String| {
            options.language.major >= 2 || EXTENSION_FEATURES.iter().any(|prefix| feature.starts_with(prefix))
        };
        for definition in target.extensions.iter().chain(target.features.iter().filter(exists)).chain(&target.macros) {
            self.option("-D", definition.as_bytes());
        }
        if matches!(target.machine, Machine::Nvidia { .. }) {
            self.words("-D asm=__asm__");
        }
        // Clang's switch for the basic sub-group functions, which the extensions need in any language version.
        if target.features.iter().any(|name| name == "__opencl_c_subgroups") {
            self.words("-D __opencl_subgroup_builtins");
        }
    }

    /// Headers are sought among the embedded ones, beside a named source, under `-I`, and in the working directory.
    fn add_directives(&mut self, request: &Request) {
        let working_directory = as_path(request.working_directory);
        self.words("-I .");
        if let Some(folder) = as_path(&request.options.source_name).parent() {
            self.search(&working_directory.join(folder));
        }
        for (directive, operand) in &request.options.directives {
            match directive {
                Directive::Define => self.option("-D", operand),
                Directive::Undefine => self.option("-U", operand),
                Directive::Include => self.option("-include", operand),
                Directive::Warning => self.0.push([b"-W", &operand[..]].concat()),
                Directive::Limit => {
                    let limit = String::from_utf8_lossy(operand);
                    let is_split = LIMITS_IN_TWO_WORDS.iter().any(|name| limit.starts_with(name));
                    self.words(&limit.replace('=', if is_split { " " } else { "=" }));
                }
                Directive::IncludeDirectory => {
                    if as_path(operand).is_relative() {
                        self.option("-I", operand);
                    }
                    self.search(&working_directory.join(as_path(operand)));
                }
            }
        }
        self.search(working_directory);
    }

    fn search(&mut self, folder: &Path) {
        if folder.is_absolute() {
            self.option("-I", folder.as_os_str().as_bytes());
        }
    }
}
