//! `cruller compile` and `cruller link`, which need no device.

use std::{
    borrow::Cow,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use cruller::tool::{CachingCompiler, WorkingDirectory, target_named};
use cruller_core::{
    Compiler,
    compiler::{Action, Cpu, Input, Language, Machine, Output, Request, Target},
    intel::PLATFORMS,
    program::{self, Binary, Build, BuildOptions, DeviceCode, Directive, Material, Stage},
};

use crate::{
    failure::{Failure, InFile, Result},
    print,
    sources::Sources,
};

/// OpenCL's build options, in the forms that a command line can give them.
#[derive(Args)]
pub struct Options {
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers in a folder
    #[arg(short = 'I', value_name = "FOLDER", value_hint = clap::ValueHint::DirPath)]
    includes: Vec<String>,
    /// OpenCL build options, such as "-cl-std=CL3.0 -cl-fast-relaxed-math"
    #[arg(long, allow_hyphen_values = true, value_name = "TEXT")]
    options: Vec<String>,
}

#[derive(Args)]
pub struct Compile {
    /// OpenCL C, SPIR-V, LLVM IR (as text if it is called *.ll), or a binary to rebuild
    file: PathBuf,
    /// The file to write, or - for standard output [default: FILE with .bin or .o; - for assembly]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetName,
    /// What to make
    #[arg(long, default_value = "executable")]
    emit: Emit,
    /// The same as --emit object
    #[arg(short = 'c', long, conflicts_with = "emit")]
    object: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// A binary for clCreateProgramWithBinary
    Executable,
    /// A compiled object for `cruller link` or clLinkProgram
    Object,
    /// Assembly text
    Asm,
}

#[derive(Args)]
pub struct Link {
    /// Objects and libraries
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    target: TargetName,
    /// Make a library, not an executable
    #[arg(long)]
    library: bool,
    /// OpenCL link options
    #[arg(long, allow_hyphen_values = true, value_name = "TEXT")]
    options: Vec<String>,
}

#[derive(Args)]
pub struct TargetName {
    /// cpu (this one), a CPU model such as haswell, a Gen platform such as skl, or an NVIDIA one such as sm_80
    #[arg(short, long, default_value = "cpu", value_name = "NAME")]
    target: String,
}

impl TargetName {
    pub fn find(&self) -> Result<Target> {
        target_named(&self.target).ok_or_else(|| {
            let names: Vec<_> = Cpu::models().chain(PLATFORMS.iter().map(|platform| platform.name)).collect();
            Failure::usage(format!("there is no target `{}`; try cpu, {} or sm_80", self.target, names.join(", ")))
        })
    }
}

impl Compile {
    pub fn run(self) -> Result<()> {
        let (target, emit) = (self.target.find()?, if self.object { Emit::Object } else { self.emit });
        let stage = if emit == Emit::Object { Stage::Compile } else { Stage::Build };
        let binary = build_file(&self.file, &target, stage, &self.options)?;
        let (contents, default) = match (emit, binary.executable) {
            (Emit::Asm, Some(executable)) => (listing(target.machine, executable.code())?.into_bytes(), "-".into()),
            (Emit::Object, _) => (binary.bytes, self.file.with_extension("o")),
            _ => (binary.bytes, self.file.with_extension("bin")),
        };
        write(&self.output.unwrap_or(default), &contents, &[self.file])
    }
}

impl Link {
    pub fn run(mut self) -> Result<()> {
        let target = self.target.find()?;
        self.options.extend(self.library.then(|| "-create-library".into()));
        let options = BuildOptions::parse(self.options.join(" ").as_bytes(), Stage::Link).map_err(Failure::usage)?;
        let read = |path: &PathBuf| {
            let file = fs::read(path).in_file(path)?;
            cruller_core::format::read(&file).in_file(path)?;
            Ok(file)
        };
        let files = self.files.iter().map(read).collect::<Result<Vec<_>>>()?;
        let files: Vec<_> = files.iter().map(Vec::as_slice).collect();
        let build = WorkingDirectory::current().build(&target, &options, |builder| builder.link(&files, &options));
        write(&self.output, &conclude(build)?.bytes, &self.files)
    }
}

impl Options {
    /// All of them become option text, which a binary records so that it can be rebuilt from its source.
    pub fn parse(&self, stage: Stage) -> Result<BuildOptions> {
        let quoted =
            |flag, operand: &str| format!("{flag} \"{}\"", operand.replace("\\ ", "\\\\ ").replace('"', "\\\""));
        let defines = self.defines.iter().map(|definition| quoted("-D", definition));
        let includes = self.includes.iter().map(|folder| quoted("-I", folder));
        let words: Vec<_> = self.options.iter().cloned().chain(defines).chain(includes).collect();
        BuildOptions::parse(words.join(" ").as_bytes(), stage).map_err(Failure::usage)
    }
}

/// Builds or compiles a file of any kind, and prints the log.
pub fn build_file(path: &Path, target: &Target, stage: Stage, options: &Options) -> Result<Binary> {
    conclude(run_build(path, target, stage, options.parse(stage)?)?).map_err(|failure| failure.about(path.display()))
}

pub fn run_build(path: &Path, target: &Target, stage: Stage, mut options: BuildOptions) -> Result<Build> {
    const BINARY_STARTS: [&[u8]; 2] = [b"\x7fELF", b"!<arch>"];

    let file = fs::read(path).in_file(path)?;
    // Source in UTF-16 has NULs too, but begins with a mark.
    let is_utf16 = file.starts_with(b"\xff\xfe") || file.starts_with(b"\xfe\xff");
    let has_nul = file.strip_suffix(b"\0").unwrap_or(&file).contains(&0);
    let material = if has_nul && !is_utf16 || BINARY_STARTS.iter().any(|start| file.starts_with(start)) {
        Material::Binary(&file)
    } else if path.extension().is_some_and(|extension| extension == "ll") {
        Material::Llvm(&file)
    } else {
        if options.source_name.is_empty() {
            options.source_name = path.as_os_str().as_bytes().to_vec();
        }
        let folder =
            path.parent().map(|folder| folder.as_os_str().as_bytes().to_vec()).filter(|folder| !folder.is_empty());
        options.directives.extend(folder.map(|folder| (Directive::IncludeDirectory, folder)));
        Material::Source(&file, &[])
    };
    Ok(WorkingDirectory::current().build(target, &options, |builder| match stage {
        Stage::Build => builder.build(material, &options),
        _ => builder.compile(material, &options),
    }))
}

pub fn conclude(build: Build) -> Result<Binary> {
    eprint!("{}", build.log);
    build.result.map_err(|failure| match failure {
        program::Failure::NoCompiler => "there is no compiler; `cruller doctor` says what to do".into(),
        _ => "the build failed".into(),
    })
}

/// Asks the compiler for something that is no binary.
pub fn ask(action: Action, target: Target, inputs: Vec<Input<'_>>) -> Result<Output> {
    let request = Request {
        action,
        effort: Default::default(),
        target: Cow::Owned(target),
        options: Cow::default(),
        inputs,
        headers: Vec::new(),
        specializations: Vec::new(),
        working_directory: &[],
    };
    let response = CachingCompiler.run(&request).map_err(|why| why.to_string())?;
    response.output.ok_or_else(|| response.log.trim_end().into())
}

/// The assembly text of `code`, with a label at the start of each kernel and, under `-g`, its source lines.
pub fn listing(machine: Machine, code: &DeviceCode) -> Result<String> {
    let target =
        Target { machine, languages: Vec::new(), extensions: Vec::new(), features: Vec::new(), macros: Vec::new() };
    let inputs = [&code.code, &code.debug_object].map(|bytes| Input { language: Language::MachineCode, bytes });
    let output = ask(Action::Disassemble, target, inputs.into()).map_err(|why| why.about("cannot disassemble"))?;
    let mut sources = Sources::default();
    let labelled = output.listing.lines().map(|line| {
        if let Some(place) = line.strip_prefix("// ").filter(|place| Sources::is_place(place)) {
            return format!("// {}\n", sources.quote(place));
        }
        let offset = line.split_once(':').and_then(|(offset, _)| u64::from_str_radix(offset.trim(), 16).ok());
        let kernels = code.kernels.iter().filter(|kernel| Some(kernel.entry) == offset);
        kernels.map(|kernel| format!("{}:\n", kernel.name)).collect::<String>() + line + "\n"
    });
    Ok(labelled.collect())
}

fn write(output: &Path, contents: &[u8], inputs: &[PathBuf]) -> Result<()> {
    if output == Path::new("-") {
        return print(contents);
    }
    refuse_overwriting(output, inputs)?;
    fs::write(output, contents).in_file(output)
}

pub fn refuse_overwriting(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if identity(output).is_some() && inputs.iter().any(|input| identity(input) == identity(output)) {
        return Err(Failure::usage(format!("{} is an input; name another output", output.display())));
    }
    Ok(())
}
