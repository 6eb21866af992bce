//! Creating, building and linking programs.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, sync::mpsc};

use cruller_core::program::{Origin, Refusal, Stage};

use super::{context::Destructor, entry::guard, prelude::*};
use crate::{
    compiler,
    error::Error,
    log::log,
    os::thread,
    runtime::{Context, Device, Job, Platform, Program},
};

/// The devices of a list, each of which must be the context's.
fn devices_in(context: &Context, count: cl_uint, list: In<Handle<Device>>) -> Result<Vec<Shared<Device>>> {
    let devices = list.objects(count, CL_INVALID_VALUE)?;
    let belong = devices.iter().all(|device| context.has_device(device));
    ensure(belong, CL_INVALID_DEVICE, "a device is not the context's")?;
    Ok(devices)
}

/// As [`devices_in`], for a list that may not be left out.
fn required_devices(context: &Context, count: cl_uint, list: In<Handle<Device>>) -> Result<Vec<Shared<Device>>> {
    ensure(count > 0, CL_INVALID_VALUE, "there are no devices")?;
    devices_in(context, count, list)
}

#[apply(entry_point)]
fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: Out<In<c_char>>,
    lengths: In<usize>,
) -> Result<Shared<Program>> {
    let (context, strings) = (context.get()?, strings.as_input());
    let strings = strings.list(count, CL_INVALID_VALUE)?;
    ensure(count > 0, CL_INVALID_VALUE, "there are no strings")?;
    let lengths = lengths.slice(strings.len()).unwrap_or_default();
    let bytes: Vec<In<u8>> = strings.iter().map(|string| string.cast()).collect();
    let text = |index: usize| match lengths.get(index) {
        None | Some(0) => strings[index].string(),
        Some(&length) => bytes[index].slice(length),
    };
    let texts: Option<Vec<_>> = (0..strings.len()).map(text).collect();
    let source = join_strings(&texts.or_fail(CL_INVALID_VALUE, "a string is null or has an impossible length")?);
    Program::create(context.clone(), context.devices.clone(), Origin::Source(source))
}

/// A string ends at its terminator, even if its length counts bytes after that. Only UTF-16 has zero bytes inside.
fn join_strings(strings: &[&[u8]]) -> Vec<u8> {
    let is_utf16 = matches!(strings, [[0xff, 0xfe, ..] | [0xfe, 0xff, ..], ..]);
    let texts = strings.iter().filter_map(|string| string.split(|&byte| byte == 0 && !is_utf16).next());
    texts.collect::<Vec<_>>().concat()
}

fn ensure_takes_il(context: &Context) -> Result<()> {
    let takes_il = context.capabilities().any(|device| !device.spirv_versions.is_empty());
    ensure(takes_il, CL_INVALID_OPERATION, "no device takes an intermediate language")
}

#[apply(entry_point)]
fn clCreateProgramWithIL(context: Handle<Context>, module: In<c_void>, length: usize) -> Result<Shared<Program>> {
    let (context, module) = (context.get()?, module.cast::<u8>());
    ensure_takes_il(&context)?;
    let module = module.slice(length).or_fail(CL_INVALID_VALUE, "il is null or has an impossible length")?;
    Program::create(context.clone(), context.devices.clone(), Origin::SpirV(module.to_vec()))
}

#[apply(entry_point)]
fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: Out<In<u8>>,
    statuses: Out<cl_int>,
) -> Result<Shared<Program>> {
    let (context, binaries) = (context.get()?, binaries.as_input());
    let devices = required_devices(&context, count, devices)?;
    let (lengths, binaries) = (lengths.list(count, CL_INVALID_VALUE)?, binaries.list(count, CL_INVALID_VALUE)?);
    let adopt = |(index, device): (usize, &Shared<Device>)| {
        let file = binaries[index].slice(lengths[index]).filter(|file| !file.is_empty());
        Program::adopt(&context, device, file.or_fail(CL_INVALID_VALUE, "a binary is null or empty")?)
    };
    let mut builds: Vec<_> = devices.iter().enumerate().map(adopt).collect();
    let status = |build: &Result<_>| build.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS);
    statuses.write_each(builds.iter().map(status));
    // A missing binary is the graver error, wherever it stands.
    builds.sort_by_key(|build| status(build) != CL_INVALID_VALUE);
    Program::from_binaries(context, devices, builds.into_iter().collect::<Result<_>>()?)
}

#[apply(entry_point)]
fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    names: In<c_char>,
) -> Result<Shared<Program>> {
    let context = context.get()?;
    let devices = required_devices(&context, count, devices)?;
    let names = String::from_utf8_lossy(names.string().or_fail(CL_INVALID_VALUE, "kernel_names is null")?);
    let names: Vec<_> = names.split(';').map(str::trim).filter(|name| !name.is_empty()).collect();
    ensure(!names.is_empty(), CL_INVALID_VALUE, "kernel_names is empty")?;
    Program::from_built_ins(context, devices, &names)
}

/// Beignet's extension: a program from a file of LLVM IR, as text or bitcode.
#[apply(entry_point)]
fn clCreateProgramWithLLVMIntel(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    path: In<c_char>,
) -> Result<Shared<Program>> {
    let context = context.get()?;
    let devices = required_devices(&context, count, devices)?;
    let path = OsStr::from_bytes(path.string().or_fail(CL_INVALID_VALUE, "the file name is null")?);
    let module =
        std::fs::read(path).map_err(|error| Error::new(CL_INVALID_VALUE, format!("{}: {error}", path.display())))?;
    Program::create(context, devices, Origin::Llvm(module))
}

#[apply(entry_point)]
fn clSetProgramReleaseCallback(program: Handle<Program>, _callback: Destructor, _user_data: UserData) -> Result<()> {
    program.get()?;
    fail(CL_INVALID_OPERATION, "no device has destructors for program-scope variables")
}

#[apply(entry_point)]
fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: In<c_void>,
) -> Result<()> {
    let (program, value) = (program.get()?, value.cast::<u8>());
    ensure_takes_il(&program.context)?;
    // No constant is larger, and an empty value has the wrong size for every one.
    let value = value.slice(size).filter(|_| size <= size_of::<u64>()).unwrap_or_default();
    program.model.specialize(id, value).map_err(|refusal| match refusal {
        Refusal::WrongOrigin => Error::new(CL_INVALID_PROGRAM, "the program was not created from SPIR-V"),
        other => other.into(),
    })
}

/// The application's `pfn_notify` with its data.
#[derive(Clone, Copy)]
struct Notify(Destructor, UserData);

impl Notify {
    fn new(callback: Destructor, user_data: UserData) -> Result<Self> {
        let is_paired = callback.is_some() || user_data.get().is_null();
        ensure(is_paired, CL_INVALID_VALUE, "user_data comes without a callback")?;
        Ok(Self(callback, user_data))
    }

    /// Runs `job`, and then the callback.
    fn run_here(self, job: Job) -> Result<()> {
        let program = job.program.clone();
        let outcome = job.run();
        if let Some(callback) = self.0 {
            // SAFETY: the application gave this function for this call.
            unsafe { callback(program.handle(), self.1.get()) };
        }
        outcome
    }

    /// Runs `job` in the background if there is a callback. With no compiler nothing takes long, and the caller is to
    /// hear of that at once.
    fn run(self, call: &'static str, job: Job) -> Result<()> {
        if self.0.is_none() || !compiler::is_available() {
            return self.run_here(job);
        }
        // If no thread can be had, the channel hands the job back.
        let (sender, receiver) = mpsc::channel();
        let _ =
            thread::spawn("cruller build", move || _ = receiver.recv().map(|job| guard(call, || self.run_here(job))));
        sender.send(job).or_else(|unsent| self.run_here(unsent.0))
    }
}

#[apply(entry_point)]
fn clBuildProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    callback: Destructor,
    user_data: UserData,
) -> Result<()> {
    let (program, notify) = (program.get()?, Notify::new(callback, user_data)?);
    let devices = devices.objects(count, CL_INVALID_VALUE)?;
    notify
        .run("clBuildProgram", program.begin(Stage::Build, &devices, options.string().unwrap_or_default(), Vec::new())?)
}

#[apply(entry_point)]
fn clCompileProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    header_names: Out<In<c_char>>,
    callback: Destructor,
    user_data: UserData,
) -> Result<()> {
    let (program, notify) = (program.get()?, Notify::new(callback, user_data)?);
    let devices = devices.objects(count, CL_INVALID_VALUE)?;
    let header_names = header_names.as_input();
    let names = header_names.list(header_count, CL_INVALID_VALUE)?;
    let mut embedded = Vec::new();
    for (name, header) in names.iter().zip(headers.objects(header_count, CL_INVALID_VALUE)?) {
        ensure(header.context == program.context, CL_INVALID_CONTEXT, "a header belongs to another context")?;
        ensure(matches!(header.model.origin(), Origin::Source(_)), CL_INVALID_OPERATION, "a header has no source")?;
        embedded.push((name.string().or_fail(CL_INVALID_VALUE, "a header's name is null")?.to_vec(), header));
    }
    notify.run(
        "clCompileProgram",
        program.begin(Stage::Compile, &devices, options.string().unwrap_or_default(), embedded)?,
    )
}

#[apply(entry_point)]
fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    callback: Destructor,
    user_data: UserData,
) -> Result<(*mut c_void, cl_int)> {
    let (context, notify) = (context.get()?, Notify::new(callback, user_data)?);
    let devices = Some(devices_in(&context, count, devices)?).filter(|devices| !devices.is_empty());
    let devices = devices.unwrap_or_else(|| context.devices.clone());
    let inputs = inputs.objects(input_count, CL_INVALID_VALUE)?;
    ensure(!inputs.is_empty(), CL_INVALID_VALUE, "there are no input programs")?;
    let belong = inputs.iter().all(|input| input.context == context);
    ensure(belong, CL_INVALID_CONTEXT, "an input belongs to another context")?;

    let job = Job::link(context, devices, options.string().unwrap_or_default(), &inputs)?;
    let program = job.program.clone();
    // The application's reference must exist before a callback can release it.
    let handle = program.clone().retain();
    match notify.run("clLinkProgram", job) {
        Ok(()) => Ok((handle, CL_SUCCESS)),
        // The program comes back all the same, for its log.
        Err(error) if error.code == CL_LINK_PROGRAM_FAILURE => {
            log!("clLinkProgram: {error}");
            Ok((handle, error.code))
        }
        Err(error) => program.release().and(Err(error)),
    }
}

#[apply(entry_point)]
fn clUnloadCompiler() -> Result<()> {
    unload_compiler();
    Ok(())
}

#[apply(entry_point)]
fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> Result<()> {
    platform.get()?;
    unload_compiler();
    Ok(())
}

fn unload_compiler() {
    crate::device::cpu::fitting::stop_fitting();
    compiler::stop_idle_workers();
}
