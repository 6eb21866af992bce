//! Building, compiling and linking for one device.

use alloc::{borrow::Cow, vec::Vec};

use super::binary::Useless;
use super::{Binary, Build, BuildOptions, DeviceCode, Executable, Failure, Flag};
use crate::compiler::{Action, Effort, Header, Input, Language, Request, Specialization, Target};
use crate::fallible::{TryGrow, try_collect, try_to_vec};
use crate::format::container::{self, Parts};
use crate::format::{self, BinaryKind, Contents};
use crate::{Compiler, Error, Result};

/// Relaxations that the link options may grant.
const LINK_RELAXATIONS: [Flag; 7] = [
    Flag::DenormsAreZero,
    Flag::MadEnable,
    Flag::NoSignedZeros,
    Flag::UnsafeMath,
    Flag::FiniteMathOnly,
    Flag::FastRelaxedMath,
    Flag::NoSubGroupProgress,
];
/// Flags that the IR keeps for each kernel, and that hold for a linked program only if they do for every input.
const PER_KERNEL: [Flag; 2] = [Flag::UniformWorkGroupSize, Flag::KernelArgInfo];
/// Flags that hold for a linked program if any input asks for them.
const DEMANDS: [Flag; 3] = [Flag::Debug, Flag::OptDisable, Flag::CorrectlyRoundedDivideSqrt];

/// What a program is built from.
#[derive(Clone, Copy, Debug)]
pub enum Material<'a> {
    /// OpenCL C, with its embedded headers.
    Source(&'a [u8], &'a [Header<'a>]),
    /// A SPIR-V module, with the values of its specialisation constants.
    SpirV(&'a [u8], &'a [Specialization]),
    /// LLVM IR as text or bitcode.
    Llvm(&'a [u8]),
    /// A stored binary of any format.
    Binary(&'a [u8]),
}

/// Makes [`Build`]s for one device.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    /// The compiler to ask, when one is needed.
    pub compiler: &'a dyn Compiler,
    /// The device.
    pub target: &'a Target,
    /// The absolute path that relative include paths start from; empty if there is none.
    pub working_directory: &'a [u8],
}

impl<'a> Builder<'a> {
    /// Makes an executable. A binary whose code suits the device needs no compiler; any other is rebuilt from the IR or
    /// source in it.
    pub fn build(&self, material: Material<'_>, options: &BuildOptions) -> Build {
        conclude(self.make(BinaryKind::Executable, material, options), options)
    }

    /// Makes a compiled object.
    pub fn compile(&self, material: Material<'_>, options: &BuildOptions) -> Build {
        conclude(self.make(BinaryKind::Object, material, options), options)
    }

    /// Links stored objects and libraries of any format into an executable or, with `-create-library`, a library.
    pub fn link(&self, binaries: &[&[u8]], options: &BuildOptions) -> Build {
        conclude(self.try_link(binaries, options), options)
    }

    /// Compiles the IR in one of our own executables again with more `effort`, for the machine and with the options that
    /// it was built with, so that the new code gives the same results.
    pub fn improve(&self, executable: &[u8], effort: Effort) -> Result<DeviceCode> {
        let contents = format::read(executable)?;
        let native = contents.natives.first().ok_or(Error::Unsupported("the binary has no code"))?;
        if contents.inputs.iter().all(|input| input.language != Language::Ir) {
            return Err(Error::Unsupported("the binary has no IR"));
        }
        let options = BuildOptions::parse_recorded(contents.options)?;
        // Only a front end looks at the rest.
        let (languages, extensions, features, macros) = Default::default();
        let target = Cow::Owned(Target { machine: native.machine, languages, extensions, features, macros });
        let action = Action::Build;
        let request = Request { action, effort, target, inputs: contents.inputs, ..self.request(&options) };
        let code = self.compiler.run(&request)?.output.and_then(|output| output.code);
        code.ok_or(Error::Unsupported("the compiler could not improve the code"))
    }

    fn make(&self, kind: BinaryKind, material: Material<'_>, options: &BuildOptions) -> Result<Build> {
        let mut request = self.request(options);
        let (language, bytes) = match material {
            Material::Source(text, headers) => {
                request.headers = try_to_vec(headers)?;
                (Language::OpenClC, text)
            }
            Material::SpirV(module, specializations) => {
                request.specializations = try_to_vec(specializations)?;
                (Language::SpirV, module)
            }
            Material::Llvm(module) => (Language::Llvm, module),
            Material::Binary(file) => return self.remake(kind, file, options),
        };
        request.inputs.try_push(Input { language, bytes })?;
        self.run(kind, request, if language == Language::OpenClC { bytes } else { &[] })
    }

    fn remake(&self, kind: BinaryKind, file: &[u8], given: &BuildOptions) -> Result<Build> {
        let machine = &self.target.machine;
        let contents = match format::read(file) {
            Ok(contents) => contents,
            Err(error) => return Ok(Build::stopped(error, Failure::Binary, &[])),
        };
        if kind == BinaryKind::Executable && contents.runnable_on(machine).is_some() {
            let adopted = Build::adopt_contents(file, contents, machine);
            return Ok(adopted.unwrap_or_else(|error| Build::stopped(error, Failure::Binary, &[])));
        }
        if contents.inputs.is_empty() {
            return Ok(Build::failed(Failure::Program, &[], Useless { contents: &contents, machine }));
        }
        let mut options = BuildOptions::parse_recorded(contents.options)?;
        if options.has(Flag::CreateLibrary) {
            options.clear(Flag::CreateLibrary);
            options.clear(Flag::EnableLinkOptions);
            options.text = options.spell()?;
        }
        let options = followed_by(&options, given)?;
        self.run(kind, Request { inputs: contents.inputs, ..self.request(&options) }, contents.source)
    }

    fn try_link(&self, binaries: &[&[u8]], given: &BuildOptions) -> Result<Build> {
        let all = try_collect(binaries.iter().map(|file| format::read(file)))?;
        let mut inputs = Vec::new();
        for contents in &all {
            if contents.kind == BinaryKind::Executable {
                return Err(Error::Unsupported("an executable cannot be linked: give objects and libraries"));
            }
            if contents.inputs.is_empty() {
                return Ok(Build::failed(Failure::Program, &[], Useless { contents, machine: &self.target.machine }));
            }
            inputs.try_extend(&contents.inputs)?;
        }
        if inputs.is_empty() {
            return Err(Error::Unsupported("there is nothing to link"));
        }
        let options = link_options(given, &all)?;
        let kind = if given.has(Flag::CreateLibrary) { BinaryKind::Library } else { BinaryKind::Executable };
        self.run(kind, Request { inputs, ..self.request(&options) }, &[])
    }

    fn request<'r>(&self, options: &'r BuildOptions) -> Request<'r>
    where
        'a: 'r,
    {
        Request {
            action: Action::Compile,
            effort: Effort::Thorough,
            target: Cow::Borrowed(self.target),
            options: Cow::Borrowed(options),
            inputs: Vec::new(),
            headers: Vec::new(),
            specializations: Vec::new(),
            working_directory: self.working_directory,
        }
    }

    /// Asks the compiler for a binary of `kind`, and packs the answer.
    fn run(&self, kind: BinaryKind, mut request: Request<'_>, source: &[u8]) -> Result<Build> {
        let is_executable = kind == BinaryKind::Executable;
        request.action = if is_executable { Action::Build } else { Action::Compile };
        let options = &request.options;
        let has_source = request.inputs.iter().any(|input| input.language == Language::OpenClC);
        if has_source && !self.target.languages.contains(&options.language) {
            let reason = format_args!("-cl-std: the device does not support OpenCL C {}", options.language);
            return Ok(Build::failed(Failure::Program, &[], reason));
        }

        let response = self.compiler.run(&request)?;
        let Some(output) = response.output else {
            return Ok(Build { options: Vec::new(), log: response.log, result: Err(Failure::Program) });
        };
        let code = output.code.as_ref().filter(|_| is_executable && !options.has(Flag::OmitCode));
        let bytes = container::write(&Parts {
            kind,
            options: options.text(),
            kernels: &output.kernels,
            code: code.map(|code| (self.target.machine, code)),
            // An object or a library is nothing but its IR.
            ir: if is_executable && options.has(Flag::OmitIr) { &[] } else { &output.ir },
            source: if options.has(Flag::KeepSource) { source } else { &[] },
        })?;
        let executable = match output.code {
            _ if !is_executable => None,
            Some(code) => Some(Executable::new(output.kernels, code)?),
            None => return Err(Error::Malformed("the compiler returned no code")),
        };
        Ok(Build { options: Vec::new(), log: response.log, result: Ok(Binary { kind, bytes, executable }) })
    }
}

/// Gives an outcome the options as the caller wrote them.
fn conclude(outcome: Result<Build>, options: &BuildOptions) -> Build {
    let build = outcome.and_then(|build| Ok(Build { options: try_to_vec(options.text())?, ..build }));
    build.unwrap_or_else(|error| Build::stopped(error, Failure::Program, options.text()))
}

/// The options of `first` with those of `second` on top.
fn followed_by(first: &BuildOptions, second: &BuildOptions) -> Result<BuildOptions> {
    let mut text = try_to_vec(first.text())?;
    if second.text() != first.text() {
        text.try_push(b' ')?;
        text.try_extend(second.text())?;
    }
    let mut options = BuildOptions::parse_recorded(text.trim_ascii())?;
    // A stray quote in recorded text must not swallow what the caller asked for.
    options.flags |= second.flags;
    Ok(options)
}

/// The options that hold for the whole of a linked program. Code is generated under one set, so a relaxation counts only
/// if every input allows it.
fn link_options(given: &BuildOptions, inputs: &[Contents<'_>]) -> Result<BuildOptions> {
    let mut merged =
        BuildOptions { language: given.language, lanes: given.lanes, flags: given.flags, ..BuildOptions::default() };
    LINK_RELAXATIONS.into_iter().chain(PER_KERNEL).for_each(|flag| merged.set(flag));
    for input in inputs {
        let own = BuildOptions::parse_recorded(input.options)?;
        let takes_link_options = input.kind != BinaryKind::Library || own.has(Flag::EnableLinkOptions);
        for flag in LINK_RELAXATIONS.into_iter().chain(PER_KERNEL) {
            if !(own.has(flag) || takes_link_options && given.has(flag)) {
                merged.clear(flag);
            }
        }
        DEMANDS.into_iter().filter(|&flag| own.has(flag)).for_each(|flag| merged.set(flag));
        merged.lanes = merged.lanes.or(own.lanes);
        merged.most_registers = merged.most_registers.or(own.most_registers);
        merged.language = merged.language.max(own.language);
    }
    merged.text = merged.spell()?;
    Ok(merged)
}
