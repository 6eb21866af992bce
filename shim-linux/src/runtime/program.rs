//! Programs: the core's state machine, joined to devices, the compiler and threads.

use std::sync::Arc;

use cruller_core::{
    compiler::{Header, Machine},
    format::BinaryKind,
    program::{
        self as model, Build, BuildOptions, Failure, OptionError, Origin, Pending, Refusal, Slot, Stage, Status,
    },
};
use opencl_sys::*;

use super::{Context, Device, Object, Shared};
use crate::{
    compiler::{WorkingDirectory, built_in, is_checking, quickly, take_was_cached},
    device::{LoadedProgram, cpu},
    error::{Error, OrFail, Result, ensure, fail},
    os::clock,
};

pub struct Program {
    pub context: Shared<Context>,
    /// Never empty. The core numbers devices by their place here.
    pub devices: Vec<Shared<Device>>,
    pub model: model::Program<Built>,
}

/// A build for one device and, if it made an executable, that on the device.
#[derive(Clone)]
pub struct Built {
    pub build: Arc<Build>,
    pub loaded: Option<Arc<LoadedProgram>>,
}

impl AsRef<Build> for Built {
    fn as_ref(&self) -> &Build {
        &self.build
    }
}

impl Built {
    /// Loads the executable of `build`, if it has one. A device that refuses it fails the build. Reports of
    /// faults quote `source`.
    fn on(device: &Device, mut build: Build, source: &[u8]) -> Self {
        let loaded =
            build.executable().map(|executable| device.backend.load(executable.code(), executable.signatures()));
        let loaded = loaded.transpose().unwrap_or_else(|error| {
            build.log += &format!("error: the device cannot load the program: {}\n", error.reason);
            let lacks_memory = error.code == opencl_sys::CL_OUT_OF_HOST_MEMORY;
            build.result = Err(if lacks_memory { Failure::OutOfMemory } else { Failure::Program });
            None
        });
        let build = Arc::new(build);
        let fittable = |mut program| {
            cpu::fitting::enable(&mut program, &build);
            if is_checking() && device.backend.uses_host_memory() {
                cpu::check::enable(&mut program, &build, source);
            }
            Arc::new(program)
        };
        Self { loaded: loaded.map(fittable), build }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::NoSuchDevice => CL_INVALID_DEVICE,
            Refusal::Busy | Refusal::KernelsAttached | Refusal::WrongOrigin => CL_INVALID_OPERATION,
            Refusal::NoExecutable => CL_INVALID_PROGRAM_EXECUTABLE,
            Refusal::NoSuchConstant => CL_INVALID_SPEC_ID,
            Refusal::WrongConstantSize => CL_INVALID_VALUE,
            Refusal::OutOfMemory => CL_OUT_OF_HOST_MEMORY,
        };
        Self::new(code, refusal.to_string())
    }
}

/// Fails if `build` did.
fn check(build: &Build, stage: Stage) -> Result<()> {
    build.result.as_ref().map(drop).map_err(|&failure| error_of(failure, stage, &build.log))
}

fn error_of(failure: Failure, stage: Stage, log: &str) -> Error {
    let code = match (failure, stage) {
        (Failure::OutOfMemory, _) => CL_OUT_OF_HOST_MEMORY,
        (Failure::NoCompiler, Stage::Link) => CL_LINKER_NOT_AVAILABLE,
        (Failure::NoCompiler, _) => CL_COMPILER_NOT_AVAILABLE,
        (Failure::Options, Stage::Build) => CL_INVALID_BUILD_OPTIONS,
        (Failure::Options, Stage::Compile) => CL_INVALID_COMPILER_OPTIONS,
        (Failure::Options, Stage::Link) => CL_INVALID_LINKER_OPTIONS,
        (Failure::Binary, Stage::Build) => CL_INVALID_BINARY,
        (Failure::Program, Stage::Build) => CL_BUILD_PROGRAM_FAILURE,
        (Failure::Program | Failure::Binary, Stage::Compile) => CL_COMPILE_PROGRAM_FAILURE,
        (Failure::Program | Failure::Binary, Stage::Link) => CL_LINK_PROGRAM_FAILURE,
    };
    Error::new(code, log.trim_end().to_owned())
}

fn parse_options(text: &[u8], stage: Stage) -> Result<BuildOptions> {
    BuildOptions::parse(text, stage).map_err(|error| {
        let failure = if error == OptionError::OutOfMemory { Failure::OutOfMemory } else { Failure::Options };
        error_of(failure, stage, &error.to_string())
    })
}

/// A header for `clCompileProgram`: its include name, and a program of source.
pub type EmbeddedHeader = (Vec<u8>, Shared<Program>);

impl Program {
    fn with_builds(
        context: Shared<Context>,
        devices: Vec<Shared<Device>>,
        origin: Origin,
        builds: Vec<Option<Built>>,
    ) -> Result<Shared<Self>> {
        let model = model::Program::new(origin, builds).map_err(|error| match error {
            cruller_core::Error::OutOfMemory => Refusal::OutOfMemory.into(),
            _ => Error::new(CL_INVALID_VALUE, error.to_string()),
        })?;
        Ok(Object::new(Self { context, devices, model }))
    }

    /// A program that has nothing yet for any of `devices`.
    pub fn create(context: Shared<Context>, devices: Vec<Shared<Device>>, origin: Origin) -> Result<Shared<Self>> {
        let builds = vec![None; devices.len()];
        Self::with_builds(context, devices, origin, builds)
    }

    /// Takes a stored binary for `device`. A refusal is also reported to the context's callback, since there is no log.
    pub fn adopt(context: &Context, device: &Device, file: &[u8]) -> Result<Built> {
        let built = Built::on(device, Build::adopt(file, &device.backend.target().machine), &[]);
        check(&built.build, Stage::Build).map(|()| built).map_err(|mut error| {
            if error.code != CL_OUT_OF_HOST_MEMORY {
                error.code = CL_INVALID_BINARY;
            }
            context.notify(&error.reason);
            error
        })
    }

    /// A program of one [adopted](Self::adopt) binary for each device.
    pub fn from_binaries(
        context: Shared<Context>,
        devices: Vec<Shared<Device>>,
        builds: Vec<Built>,
    ) -> Result<Shared<Self>> {
        let files = builds.iter().filter_map(|built| Some(built.build.binary()?.bytes.clone())).collect();
        Self::with_builds(context, devices, Origin::Binaries(files), builds.into_iter().map(Some).collect())
    }

    pub fn from_built_ins(
        context: Shared<Context>,
        devices: Vec<Shared<Device>>,
        names: &[&str],
    ) -> Result<Shared<Self>> {
        let offered: Vec<_> = devices.iter().flat_map(|device| built_in::names(device.backend.target())).collect();
        if let Some(name) = names.iter().find(|name| !offered.iter().any(|own| own == *name)) {
            return fail(CL_INVALID_VALUE, format!("no device has a built-in kernel called `{name}`"));
        }
        let build_for = |device: &Shared<Device>| {
            let built = Built::on(device, built_in::build(device.backend.target(), names, ""), &[]);
            check(&built.build, Stage::Build).map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error.reason))?;
            Ok(Some(built))
        };
        let builds = devices.iter().map(build_for).collect::<Result<_>>()?;
        Self::with_builds(context, devices, Origin::BuiltIn, builds)
    }

    /// The numbers of the devices whose builds serve `device`: itself first, then those that it is part of.
    pub fn serving(&self, device: &Shared<Device>) -> impl Iterator<Item = usize> {
        let lineage =
            std::iter::successors(Some(device), |device| device.partition.as_ref().map(|share| &share.parent));
        lineage.filter_map(|device| self.devices.iter().position(|own| own == device))
    }

    pub fn number_of(&self, device: &Shared<Device>) -> Result<usize> {
        self.serving(device).next().ok_or(Refusal::NoSuchDevice.into())
    }

    pub fn slot(&self, device: &Shared<Device>) -> Result<Slot<Built>> {
        self.model.slot(self.number_of(device)?).ok_or(Refusal::NoSuchDevice.into())
    }

    /// Each device's binary, where it has one.
    pub fn finished(&self) -> impl Iterator<Item = Option<Built>> {
        (0..self.devices.len()).map(|number| self.model.slot(number)?.finished().cloned())
    }
}

impl Object<Program> {
    /// Begins a build or a compilation for `devices`, or for all if that is empty.
    pub fn begin(
        self: &Arc<Self>,
        stage: Stage,
        devices: &[Shared<Device>],
        options: &[u8],
        headers: Vec<EmbeddedHeader>,
    ) -> Result<Job> {
        let devices = if devices.is_empty() { &self.devices } else { devices };
        let mut numbers = devices.iter().map(|device| self.number_of(device)).collect::<Result<Vec<_>>>()?;
        // A build for a device is also one for its sub-devices.
        for (number, own) in self.devices.iter().enumerate() {
            if !numbers.contains(&number) && devices.iter().any(|device| own.is_part_of(device)) {
                numbers.push(number);
            }
        }
        let mut pending = self.model.begin(stage, &numbers)?;
        match parse_options(options, stage) {
            Ok(options) => Ok(Job::new(self.clone(), pending, stage, options, Work::Translate(headers))),
            Err(error) => {
                // The log is where applications look for the cause, but a typing error must not cost a binary.
                let refusal =
                    Built { build: Build::failed(Failure::Options, options, &error.reason).into(), loaded: None };
                for number in numbers {
                    let earlier = self.model.slot(number).and_then(|slot| slot.build);
                    if earlier.is_none_or(|earlier| earlier.build.binary().is_none()) {
                        pending.set(number, refusal.clone());
                    }
                }
                self.model.finish(pending);
                Err(error)
            }
        }
    }
}

/// What `inputs` have to link for `device`: something from each, or nothing from any.
fn link_inputs(device: &Shared<Device>, inputs: &[Shared<Program>]) -> Result<Vec<Arc<Build>>> {
    let mut objects = Vec::new();
    for slot in inputs.iter().filter_map(|input| input.slot(device).ok()) {
        ensure(slot.status != Status::InProgress, CL_INVALID_OPERATION, "an input is still being compiled")?;
        let is_linkable =
            |build: &Arc<Build>| build.binary().is_some_and(|binary| binary.kind != BinaryKind::Executable);
        objects.extend(slot.build.map(|built| built.build).filter(is_linkable));
    }
    let is_all_or_none = objects.is_empty() || objects.len() == inputs.len();
    ensure(is_all_or_none, CL_INVALID_OPERATION, "only some of the inputs are compiled objects or libraries")?;
    Ok(objects)
}

enum Work {
    /// Build or compile the program's own material.
    Translate(Vec<EmbeddedHeader>),
    /// Link these objects, by device.
    Link(Vec<Vec<Arc<Build>>>),
}

/// A build, compilation or link that has begun, to be run on any thread. Dropping it publishes what it has.
pub struct Job {
    pub program: Shared<Program>,
    pending: Option<Pending<Built>>,
    stage: Stage,
    options: BuildOptions,
    work: Work,
    directory: WorkingDirectory,
}

impl Job {
    fn new(program: Shared<Program>, pending: Pending<Built>, stage: Stage, options: BuildOptions, work: Work) -> Self {
        Self { program, pending: Some(pending), stage, options, work, directory: WorkingDirectory::current() }
    }

    /// Creates the program that links `inputs`, and begins the link for those of `devices` that they have objects for.
    pub fn link(
        context: Shared<Context>,
        devices: Vec<Shared<Device>>,
        options: &[u8],
        inputs: &[Shared<Program>],
    ) -> Result<Self> {
        let options = parse_options(options, Stage::Link)?;
        let objects = devices.iter().map(|device| link_inputs(device, inputs)).collect::<Result<Vec<_>>>()?;
        let numbers: Vec<_> = (0..devices.len()).filter(|&number| !objects[number].is_empty()).collect();
        ensure(!numbers.is_empty(), CL_INVALID_OPERATION, "the inputs are not compiled objects or libraries")?;
        let program = Program::create(context, devices, Origin::Link)?;
        let pending = program.model.begin(Stage::Link, &numbers)?;
        Ok(Self::new(program, pending, Stage::Link, options, Work::Link(objects)))
    }

    /// Builds for every device, and returns the first failure.
    pub fn run(mut self) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(number) = self.pending.as_ref().and_then(Pending::next_device) {
            let start = clock::now();
            let source = if let Origin::Source(text) = self.program.model.origin() { &text[..] } else { &[] };
            take_was_cached();
            let built = Built::on(&self.program.devices[number], self.build_for(number)?, source);
            super::trace::build(self.stage, &built.build, take_was_cached(), start);
            outcome = outcome.and(check(&built.build, self.stage));
            self.pending.iter_mut().for_each(|pending| pending.set(number, built.clone()));
        }
        outcome
    }

    fn build_for(&self, number: usize) -> Result<Build> {
        let (target, options) = (self.program.devices[number].backend.target(), &self.options);
        if let (Machine::Cpu(host), Some(named)) = (target.machine, options.cpu)
            && !host.runs(&named)
        {
            let reason = format_args!("-cruller-cpu: this processor lacks instructions of {}", named.model);
            return Ok(Build::failed(Failure::Program, options.text(), reason));
        }
        Ok(match &self.work {
            Work::Link(objects) => {
                let files: Vec<_> =
                    objects[number].iter().filter_map(|build| Some(&build.binary()?.bytes[..])).collect();
                self.directory.build(target, options, |builder| quickly(builder).link(&files, options))
            }
            Work::Translate(headers) => {
                let headers: Vec<_> = headers.iter().filter_map(embedded).collect();
                let material =
                    self.pending.as_ref().and_then(|pending| self.program.model.material(pending, number, &headers));
                let material = material.or_fail(CL_INVALID_OPERATION, "the program has nothing to build")?;
                self.directory.build(target, options, |builder| match self.stage {
                    Stage::Compile => builder.compile(material, options),
                    _ => quickly(builder).build(material, options),
                })
            }
        })
    }
}

fn embedded((name, program): &EmbeddedHeader) -> Option<Header<'_>> {
    match program.model.origin() {
        Origin::Source(text) => Some(Header { name, text }),
        _ => None,
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Some(pending) = self.pending.take() {
            self.program.model.finish(pending);
        }
    }
}
