//! Creating kernels and setting their arguments.

use std::sync::Arc;

use cruller_core::program::{AddressSpace, Argument, ArgumentKind};

use super::prelude::*;
use crate::runtime::{ArgumentValue, Context, ExecutionHint, Kernel, Kind, Memory, Program, Queue, Sampler};

#[apply(entry_point)]
fn clCreateKernel(program: Handle<Program>, name: In<c_char>) -> Result<Shared<Kernel>> {
    let program = program.get()?;
    Kernel::create(program, &String::from_utf8_lossy(name.string().or_fail(CL_INVALID_VALUE, "kernel_name is null")?))
}

#[apply(entry_point)]
fn clCreateKernelsInProgram(
    program: Handle<Program>,
    capacity: cl_uint,
    kernels: Out<cl_kernel>,
    count: Out<cl_uint>,
) -> Result<()> {
    let all = Kernel::create_all(program.get()?)?;
    ensure(kernels.is_null() || capacity as usize >= all.len(), CL_INVALID_VALUE, "num_kernels is too small")?;
    count.write(all.len() as cl_uint);
    kernels.write_each(all.into_iter().map(|kernel| kernel.retain()));
    Ok(())
}

#[apply(entry_point)]
fn clCloneKernel(kernel: Handle<Kernel>) -> Result<Shared<Kernel>> {
    Ok(kernel.get()?.duplicate())
}

/// The object whose handle `value` points at; none if either is null.
fn object<T: Kind>(size: usize, value: In<c_void>) -> Result<Option<Shared<T>>> {
    ensure(size == size_of::<Handle<T>>(), CL_INVALID_ARG_SIZE, "arg_size is not the size of a handle")?;
    value.cast::<Handle<T>>().read().map_or(Ok(None), Handle::optional)
}

fn argument_value(
    context: &Shared<Context>,
    argument: &Argument,
    size_limit: Option<u64>,
    size: usize,
    value: In<c_void>,
) -> Result<ArgumentValue> {
    let within_limit = |bytes: usize| {
        let fits = size_limit.is_none_or(|most| bytes as u64 <= most);
        ensure(fits, CL_MAX_SIZE_RESTRICTION_EXCEEDED, "the memory is larger than the argument's MaxByteOffset")
    };
    let same_context =
        |other: &Shared<Context>| ensure(other == context, CL_INVALID_CONTEXT, "the object belongs to another context");
    match argument.kind {
        ArgumentKind::Value => {
            ensure(!value.is_null(), CL_INVALID_ARG_VALUE, "arg_value is null")?;
            let value = value.cast::<u8>();
            match (size == argument.size as usize).then(|| value.slice(size)).flatten() {
                Some(bytes) => Ok(ArgumentValue::Bytes(bytes.to_vec())),
                None => fail(CL_INVALID_ARG_SIZE, format!("the argument has {} bytes, not {size}", argument.size)),
            }
        }
        ArgumentKind::Pointer(AddressSpace::Local) => {
            ensure(value.is_null(), CL_INVALID_ARG_VALUE, "a local argument takes a size and no value")?;
            within_limit(size)?;
            Ok(ArgumentValue::Local(size as u64))
        }
        ArgumentKind::Pointer(_) | ArgumentKind::Image(..) | ArgumentKind::Pipe(_) => {
            let Some(memory) = object::<Memory>(size, value)? else {
                let is_pointer = matches!(argument.kind, ArgumentKind::Pointer(_));
                return ensure(is_pointer, CL_INVALID_MEM_OBJECT, "an image or a pipe cannot be null")
                    .map(|()| ArgumentValue::Address(0));
            };
            same_context(&memory.context)?;
            memory.argument_error(argument.kind)?;
            within_limit(memory.size)?;
            Ok(ArgumentValue::Memory(Arc::downgrade(&memory)))
        }
        ArgumentKind::Sampler => {
            let sampler = object::<Sampler>(size, value)?.or_fail(CL_INVALID_SAMPLER, "the sampler is null")?;
            same_context(&sampler.context)?;
            Ok(ArgumentValue::Sampler(sampler.bits() as u32))
        }
        ArgumentKind::Queue => {
            let queue = match object::<Queue>(size, value) {
                Err(error) if error.code == CL_INVALID_ARG_SIZE => return Err(error),
                queue => queue.ok().flatten().filter(|queue| queue.is_on_device()),
            };
            let queue = queue.or_fail(CL_INVALID_DEVICE_QUEUE, "the value is not a device queue")?;
            same_context(&queue.context)?;
            Ok(ArgumentValue::Queue(Arc::downgrade(&queue)))
        }
    }
}

pub fn set_argument(kernel: &Kernel, index: cl_uint, size: usize, value: In<c_void>) -> Result<()> {
    let size_limit = kernel.signature().size_limits.iter().find(|limit| limit.0 == index).map(|limit| limit.1);
    kernel.set(index, argument_value(kernel.context(), kernel.argument(index)?, size_limit, size, value)?);
    Ok(())
}

#[apply(entry_point)]
fn clSetKernelArg(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: In<c_void>) -> Result<()> {
    set_argument(&*kernel.get()?, index, size, value)
}

fn ensure_svm(kernel: &Kernel, wanted: cl_device_svm_capabilities) -> Result<()> {
    let is_supported = kernel.context().capabilities().any(|device| device.svm & wanted != 0);
    ensure(is_supported, CL_INVALID_OPERATION, "no device has that kind of shared virtual memory")
}

fn set_pointer(kernel: &Kernel, index: cl_uint, pointer: In<c_void>) -> Result<()> {
    let takes_pointer =
        matches!(kernel.argument(index)?.kind, ArgumentKind::Pointer(AddressSpace::Global | AddressSpace::Constant));
    ensure(takes_pointer, CL_INVALID_ARG_VALUE, "the argument is not a global or constant pointer")?;
    kernel.set(index, ArgumentValue::Address(pointer.as_ptr().expose_provenance() as u64));
    Ok(())
}

pub fn set_svm_pointer(kernel: &Kernel, index: cl_uint, pointer: In<c_void>) -> Result<()> {
    ensure_svm(kernel, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)?;
    set_pointer(kernel, index, pointer)
}

#[apply(entry_point)]
fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: cl_uint, pointer: In<c_void>) -> Result<()> {
    set_svm_pointer(&*kernel.get()?, index, pointer)
}

#[apply(entry_point)]
fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, index: cl_uint, address: u64) -> Result<()> {
    let kernel = kernel.get()?;
    let is_global = kernel.argument(index)?.kind == ArgumentKind::Pointer(AddressSpace::Global);
    ensure(is_global, CL_INVALID_ARG_INDEX, "the argument is not a global pointer")?;
    kernel.set(index, ArgumentValue::Address(address));
    Ok(())
}

#[apply(entry_point)]
fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: cl_uint, pointer: In<c_void>) -> Result<()> {
    set_pointer(&*kernel.get()?, index, pointer)
}

#[apply(entry_point)]
fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> Result<()> {
    set_execution_info(&*kernel.get()?, name, size, value)
}

pub fn set_execution_info(kernel: &Kernel, name: cl_kernel_exec_info, size: usize, value: In<c_void>) -> Result<()> {
    let flag = || {
        let flag = (size == size_of::<cl_bool>()).then(|| value.cast::<cl_bool>().read()).flatten();
        flag.or_fail(CL_INVALID_VALUE, "param_value is not a cl_bool")
    };
    if name != CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT {
        ensure_svm(kernel, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)?;
    }
    let hint = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            let is_list = size.is_multiple_of(size_of::<*const c_void>()) && (size == 0 || !value.is_null());
            ensure(is_list, CL_INVALID_VALUE, "param_value is not a list of pointers")?;
            let bytes = value.cast::<u8>();
            let pointers = bytes.slice(size).unwrap_or_default().as_chunks().0;
            ExecutionHint::Pointers(pointers.iter().copied().map(usize::from_ne_bytes).collect())
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if flag()? == CL_FALSE => ExecutionHint::MayUseAny(false),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            ensure_svm(kernel, CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)?;
            ExecutionHint::MayUseAny(true)
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => ExecutionHint::MayUseAny(flag()? != CL_FALSE),
        _ => return fail(CL_INVALID_VALUE, format!("unknown param_name {name:#x}")),
    };
    kernel.set_hint(name, hint);
    Ok(())
}
