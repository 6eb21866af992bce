//! Queries of kernels, their arguments, work-groups and sub-groups.

use cruller_core::program::{Access, AddressSpace, Argument, ArgumentKind, Origin};

use super::prelude::*;
use crate::{
    device::LoadedKernel,
    runtime::{Device, Kernel},
};

#[apply(entry_point)]
fn clGetKernelInfo(kernel: Handle<Kernel>, name: cl_kernel_info) -> Result<Answer> {
    let kernel = kernel.get()?;
    match name {
        CL_KERNEL_FUNCTION_NAME => answer(&kernel.signature().name),
        CL_KERNEL_NUM_ARGS => answer(kernel.signature().arguments.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => answer(kernel.reference_count()),
        CL_KERNEL_CONTEXT => answer(kernel.context()),
        CL_KERNEL_PROGRAM => answer(kernel.program()),
        CL_KERNEL_ATTRIBUTES => answer(&kernel.signature().attributes),
        _ => unknown_query(name),
    }
}

fn address_qualifier(kind: ArgumentKind) -> cl_kernel_arg_address_qualifier {
    match kind {
        ArgumentKind::Pointer(AddressSpace::Global) | ArgumentKind::Image(..) | ArgumentKind::Pipe(_) => {
            CL_KERNEL_ARG_ADDRESS_GLOBAL
        }
        ArgumentKind::Pointer(AddressSpace::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
        ArgumentKind::Pointer(AddressSpace::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
        ArgumentKind::Value | ArgumentKind::Sampler | ArgumentKind::Queue => CL_KERNEL_ARG_ADDRESS_PRIVATE,
    }
}

fn access_qualifier(kind: ArgumentKind) -> cl_kernel_arg_access_qualifier {
    match kind {
        ArgumentKind::Image(_, access) | ArgumentKind::Pipe(access) => match access {
            Access::Read => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            Access::Write => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            Access::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
        },
        _ => CL_KERNEL_ARG_ACCESS_NONE,
    }
}

/// The result is a bit field of 64 bits, although the bindings declare its type with 32.
fn type_qualifiers(&Argument { kind, qualifiers, .. }: &Argument) -> cl_bitfield {
    let bits = [
        (qualifiers.is_const || kind == ArgumentKind::Pointer(AddressSpace::Constant), CL_KERNEL_ARG_TYPE_CONST),
        (qualifiers.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
        (qualifiers.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
        (matches!(kind, ArgumentKind::Pipe(_)), CL_KERNEL_ARG_TYPE_PIPE),
    ];
    bits.iter().filter(|(is_set, _)| *is_set).fold(CL_KERNEL_ARG_TYPE_NONE, |all, (_, bit)| all | bit).into()
}

#[apply(entry_point)]
fn clGetKernelArgInfo(kernel: Handle<Kernel>, index: cl_uint, name: cl_kernel_arg_info) -> Result<Answer> {
    let kernel = kernel.get()?;
    let argument = kernel.argument(index)?;
    let found = match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer(address_qualifier(argument.kind)),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => answer(access_qualifier(argument.kind)),
        CL_KERNEL_ARG_TYPE_NAME => answer(&argument.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => answer(type_qualifiers(argument)),
        CL_KERNEL_ARG_NAME => answer(&argument.name),
        _ => return unknown_query(name),
    };
    let is_available = kernel.signature().has_argument_info;
    ensure(is_available, CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program was built without -cl-kernel-arg-info")
        .and(found)
}

/// The device that a query is about, which may be left out if there is only one, and the kernel as that has it.
fn on_device(kernel: &Kernel, device: Handle<Device>) -> Result<(Shared<Device>, &LoadedKernel)> {
    let only = || kernel.devices().next().filter(|_| kernel.devices().count() == 1).cloned();
    let device = device.optional()?.or_else(only).or_fail(CL_INVALID_DEVICE, "the kernel has several devices")?;
    let loaded = kernel.on(&device).or_fail(CL_INVALID_DEVICE, "the kernel was not built for the device")?;
    Ok((device, loaded))
}

#[apply(entry_point)]
fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
) -> Result<Answer> {
    let kernel = kernel.get()?;
    let (device, loaded) = on_device(&kernel, device)?;
    let largest_group = loaded.largest_group(device.capabilities());
    let required = loaded.signature.required_group_size.map(|size| size.map(|side| side as usize));
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => answer(largest_group),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => answer(required.unwrap_or_default()),
        CL_KERNEL_LOCAL_MEM_SIZE => answer(kernel.local_memory_size(loaded)),
        CL_KERNEL_PRIVATE_MEM_SIZE => answer(loaded.code.private_size),
        // What a thread's working memory holds beyond its work-items' private variables.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => answer(
            loaded.code.arena_fixed.saturating_sub(loaded.code.private_size.saturating_mul(loaded.code.lanes.into())),
        ),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            answer((loaded.code.lanes.max(loaded.code.sub_group_size) as usize).min(largest_group).max(1))
        }
        CL_KERNEL_GLOBAL_WORK_SIZE => {
            let is_built_in = matches!(kernel.program().model.origin(), Origin::BuiltIn);
            ensure(is_built_in, CL_INVALID_VALUE, "CL_KERNEL_GLOBAL_WORK_SIZE is only for built-in kernels")?;
            // These can be launched whatever the local size.
            answer(device.capabilities().max_group_counts)
        }
        _ => unknown_query(name),
    }
}

fn item_count(local_size: &[usize]) -> usize {
    local_size.iter().fold(1, |count, &side| count.saturating_mul(side))
}

/// A local size of `dimensions` that makes `count` full sub-groups, or zeros.
fn local_size_for(kernel: &LoadedKernel, largest_group: usize, count: usize, dimensions: usize) -> Vec<usize> {
    let items = count.saturating_mul(kernel.code.sub_group_size as usize);
    let size = kernel.signature.required_group_size.map_or([items, 1, 1], |size| size.map(|side| side as usize));
    let is_possible = (1..=largest_group).contains(&items) && item_count(&size[..dimensions]) == items;
    if is_possible { size[..dimensions].to_vec() } else { vec![0; dimensions] }
}

#[apply(entry_point)]
fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<c_void>,
    size: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result<()> {
    const WORD: usize = size_of::<usize>();

    let (kernel, input) = (kernel.get()?, input.cast::<usize>());
    let (device, loaded) = on_device(&kernel, device)?;
    ensure(!device.capabilities().sub_group_sizes.is_empty(), CL_INVALID_OPERATION, "the device has no sub-groups")?;
    let largest_group = loaded.largest_group(device.capabilities());
    let sub_group_size = loaded.code.sub_group_size.max(1) as usize;
    let inputs = |most: usize| {
        let is_valid = input_size.is_multiple_of(WORD) && (1..=most).contains(&(input_size / WORD));
        is_valid.then(|| input.slice(input_size / WORD)).flatten().or_fail(CL_INVALID_VALUE, "input_value is invalid")
    };
    let found = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => inputs(3).and_then(|_| answer(sub_group_size)),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => answer(item_count(inputs(3)?).div_ceil(sub_group_size)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let dimensions = if size == 0 { 3 } else { (size / WORD).clamp(1, 3) };
            answer(local_size_for(loaded, largest_group, inputs(1)?[0], dimensions))
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => answer(largest_group.div_ceil(sub_group_size)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer(loaded.signature.required_sub_group_count.unwrap_or(0) as usize),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            answer(loaded.signature.required_sub_group_size.unwrap_or(0) as usize)
        }
        _ => unknown_query(name),
    };
    found?.write(size, value, size_ret)
}
