//! Queries of programs and their builds.

use cruller_core::{
    format::{self, BinaryKind},
    program::{Origin, Refusal, Segment, Status},
};

use super::{Answer, prelude::*};
use crate::runtime::{Built, Device, Program};

/// Bytes as a C string.
fn text(bytes: &[u8]) -> Result<Answer> {
    answer(bytes.iter().copied().filter(|&byte| byte != 0).chain([0]).collect::<Vec<u8>>())
}

/// What `CL_PROGRAM_BINARIES` gives for a device.
fn stored_form<'b>(program: &Program, built: &'b Option<Built>) -> &'b [u8] {
    let binary = built.as_ref().and_then(|built| built.build.binary());
    binary.filter(|_| !matches!(program.model.origin(), Origin::BuiltIn)).map_or(&[], |binary| &binary.bytes)
}

/// The names of the kernels of the first device that has an executable.
fn kernel_names(program: &Program) -> Result<Vec<String>> {
    let names = program.finished().flatten().find_map(|built| {
        let kernels = built.build.executable()?.signatures().iter().filter(|kernel| !kernel.is_block);
        Some(kernels.map(|kernel| kernel.name.clone()).collect())
    });
    Ok(names.ok_or(Refusal::NoExecutable)?)
}

fn query(program: &Shared<Program>, name: cl_program_info) -> Result<Answer> {
    match (name, program.model.origin()) {
        (CL_PROGRAM_REFERENCE_COUNT, _) => answer(program.reference_count()),
        (CL_PROGRAM_CONTEXT, _) => answer(&program.context),
        (CL_PROGRAM_NUM_DEVICES, _) => answer(program.devices.len() as cl_uint),
        (CL_PROGRAM_DEVICES, _) => answer(&program.devices),
        (CL_PROGRAM_SOURCE, Origin::Source(source)) => text(source),
        (CL_PROGRAM_SOURCE, Origin::Binaries(files)) => {
            text(files.iter().find_map(|file| format::read(file).ok()).map_or(&[], |contents| contents.source))
        }
        (CL_PROGRAM_SOURCE, _) => answer(""),
        (CL_PROGRAM_IL, Origin::SpirV(module)) => answer(module),
        (CL_PROGRAM_IL, _) => answer([0u8; 0]),
        (CL_PROGRAM_BINARY_SIZES, _) => {
            answer(program.finished().map(|built| stored_form(program, &built).len()).collect::<Vec<_>>())
        }
        (CL_PROGRAM_NUM_KERNELS, _) => answer(kernel_names(program)?.len()),
        (CL_PROGRAM_KERNEL_NAMES, _) => answer(kernel_names(program)?.join(";")),
        (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => answer(false),
        _ => unknown_query(name),
    }
}

/// Unlike any other query, `CL_PROGRAM_BINARIES` reads `param_value`: it lists where to write.
fn write_binaries(program: &Program, size: usize, places: In<Out<u8>>, size_ret: Out<usize>) -> Result<()> {
    let needed = program.devices.len() * size_of::<Out<u8>>();
    if !places.is_null() {
        let places = (size >= needed).then(|| places.slice(program.devices.len())).flatten();
        for (place, built) in
            places.or_fail(CL_INVALID_VALUE, "param_value is too small")?.iter().zip(program.finished())
        {
            place.write_each(stored_form(program, &built).iter().copied());
        }
    }
    size_ret.write(needed);
    Ok(())
}

#[apply(entry_point)]
fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    size: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result<()> {
    let program = program.get()?;
    match name {
        CL_PROGRAM_BINARIES => write_binaries(&program, size, value.as_input().cast(), size_ret),
        _ => query(&program, name)?.write(size, value, size_ret),
    }
}

#[apply(entry_point)]
fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
) -> Result<Answer> {
    let slot = program.get()?.slot(&device.get()?)?;
    let build = slot.build.as_ref().filter(|_| slot.status != Status::InProgress).map(|built| &built.build);
    match name {
        CL_PROGRAM_BUILD_STATUS => answer(match slot.status {
            Status::None => CL_BUILD_NONE,
            Status::InProgress => CL_BUILD_IN_PROGRESS,
            Status::Success => CL_BUILD_SUCCESS,
            Status::Error => CL_BUILD_ERROR,
        }),
        CL_PROGRAM_BUILD_OPTIONS => text(build.map_or(&[], |build| &build.options)),
        CL_PROGRAM_BUILD_LOG => text(build.map_or(&[], |build| build.log.as_bytes())),
        CL_PROGRAM_BINARY_TYPE => answer(match build.and_then(|build| build.binary()).map(|binary| binary.kind) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryKind::Intermediate) => CL_PROGRAM_BINARY_TYPE_INTERMEDIATE,
            Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let executable = build.and_then(|build| build.executable());
            answer(executable.map_or(0, |executable| executable.code().size(Segment::Variables) as usize))
        }
        _ => unknown_query(name),
    }
}
