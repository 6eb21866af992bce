//! The back end for NVIDIA GPUs: PTX text from LLVM's NVPTX target. `docs/nvidia.md` describes it.
//!
//! A kernel becomes an entry with one parameter ([`entry`]). Its pointers and atomics are put in PTX's terms
//! ([`memory`]), and its primitives become NVVM intrinsics ([`primitives`]) among the lanes that [`convergence`] finds.
//! LLVM optimises it, and [`prefetch`] hides the latency of its first loads.

mod convergence;
mod entry;
mod memory;
mod prefetch;
mod primitives;
#[cfg(test)]
mod tests;

use crate::ir::{self, Builder, Function, Linkage, Opcode, space};
use crate::passes::{self, Preparation, Primitive, Segments, binding};
use crate::{Error, Result, dump, glue};
use cruller_core::abi::Grid;
use cruller_core::program::{BuildOptions, DeviceCode, DeviceData, Flag, KernelCode, KernelSignature};
use entry::Entry;
use inkwell::OptimizationLevel;

use inkwell::module::Module;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

const WARP_SIZE: u32 = 32;
/// Before this architecture, the lanes of a warp run in step.
const FIRST_WITH_FREE_LANES: u16 = 70;

/// The architectures to write PTX for, each with the oldest version of PTX that has it and all that we use. A GPU runs
/// the PTX of any earlier architecture.
const ARCHITECTURES: [(u16, u32); 12] = [
    (30, 63),
    (35, 63),
    (50, 63),
    (53, 63),
    (60, 63),
    (70, 63),
    (75, 63),
    (80, 70),
    (86, 71),
    (90, 78),
    (100, 86),
    (120, 87),
];

/// A larger parameter needs [`LARGE_PARAMETER_VERSION`] of PTX.
const SMALL_PARAMETER_SIZE: usize = 4096;
const LARGE_PARAMETER_VERSION: u32 = 81;

/// The error that OpenCL C allows a division of `float`s, in ulp.
const DIVISION_ERROR: f64 = 2.5;

/// Lets the program's own divisions be as rough as OpenCL C allows, whatever language they came from. This comes before
/// the built-in library is linked, whose divisions must stay exact.
pub fn loosen_divisions(module: ir::Module, options: &BuildOptions) {
    let float = module.context().float();
    let is_division = |value: &ir::Value| value.is(Opcode::LLVMFDiv) && value.ty().scalar() == float;
    let bound = (!options.has(Flag::CorrectlyRoundedDivideSqrt)).then(|| float.const_float(DIVISION_ERROR).in_node());
    for division in module.functions().flat_map(Function::instructions).filter(is_division) {
        division.set_metadata("fpmath", bound);
    }
}

pub fn compile(module: &Module, signatures: &[KernelSignature], options: &BuildOptions, sm: u16) -> Result<DeviceCode> {
    let (optimise, handle) = (!options.has(Flag::OptDisable), ir::Module::of(module));
    let llvm = target_machine(sm, signatures)?;
    module.strip_debug_info();
    // Without the machine, to which address space 4 is constant memory.
    passes::prepare(
        module,
        &Preparation { optimise, split_vectors: true, on_cpu: false, machine: None },
        sm < FIRST_WITH_FREE_LANES,
    )?;

    let mut code = DeviceCode::default();
    let segments = Segments::lay_out(handle, &mut code)?;
    let entries = signatures.iter().map(|signature| Entry::replace_kernel(handle, signature, &segments));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    for variable in handle.variables().filter(|variable| variable.ty().address_space() != space::LOCAL) {
        variable.replace_uses_with(variable.ty().poison());
        variable.erase_variable();
    }
    for function in handle.functions().filter(|function| function.is_kernel()) {
        function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    }
    passes::run(handle, "globaldce", None)?;
    glue::use_ptx_address_spaces(module);
    module.set_triple(&llvm.get_triple());
    module.set_data_layout(&llvm.get_target_data().get_data_layout());

    for (entry, signature) in entries.iter().zip(signatures) {
        let sub_group_size = sub_group_size(signature)?;
        let uses = |wanted| entry.function.instructions().any(|call| Primitive::called_by(call) == Some(wanted));
        code.kernels.push(KernelCode {
            name: signature.name.clone(),
            lanes: WARP_SIZE,
            sub_group_size,
            has_barriers: uses(Primitive::Barrier),
            prints: uses(Primitive::PrintfBuffer),
            device_data: DeviceData::Ptx(entry.function.name()),
            ..KernelCode::default()
        });
        memory::lower(entry.function);
        primitives::lower(entry, sub_group_size, options.has(Flag::UnsafeMath))?;
    }
    dump::module("nvvm", handle);
    if cfg!(debug_assertions) {
        module.verify()?;
    }
    if optimise {
        passes::run(handle, "default<O3>", Some(&llvm))?;
    }
    // Only now, so that the optimiser could tell `local` variables apart.
    for (entry, kernel) in entries.iter().zip(&mut code.kernels) {
        passes::lower_bulk_memory(entry.function);
        hide_narrowed_sums(entry.function);
        if optimise {
            prefetch::insert(entry);
        }
        passes::try_aligned_accesses(entry.function);
        kernel.local_size = binding::place_local_variables(entry.function, entry::local_memory);
    }
    passes::run(handle, "globaldce", Some(&llvm))?;
    dump::module("final", handle);
    code.code = llvm.write_to_memory_buffer(module, FileType::Assembly)?.as_slice().to_vec();
    Ok(code)
}

fn target_machine(sm: u16, signatures: &[KernelSignature]) -> Result<TargetMachine> {
    let known = ARCHITECTURES.into_iter().rfind(|&(known, _)| known <= sm);
    let (sm, mut version) =
        known.ok_or_else(|| format!("sm_{sm} is too old: the oldest is sm_{}", ARCHITECTURES[0].0))?;
    if signatures.iter().any(|signature| Grid::parameter_size(signature) > SMALL_PARAMETER_SIZE) {
        version = version.max(LARGE_PARAMETER_VERSION);
    }
    passes::tune_llvm();
    Target::initialize_nvptx(&InitializationConfig::default());
    let triple = TargetTriple::create("nvptx64-nvidia-cuda");
    let (name, features, level) = (format!("sm_{sm}"), format!("+ptx{version}"), OptimizationLevel::Aggressive);
    Target::from_triple(&triple)?
        .create_target_machine(&triple, &name, &features, level, RelocMode::Default, CodeModel::Default)
        .ok_or_else(|| Error::new("LLVM has no NVPTX back end"))
}

/// A sub-group is a warp, or a half or a quarter of one.
fn sub_group_size(signature: &KernelSignature) -> Result<u32> {
    match signature.required_sub_group_size.unwrap_or(WARP_SIZE) {
        size @ (8 | 16 | WARP_SIZE) => Ok(size),
        size => {
            Err(format!("in kernel '{}': the sub-group size must be 8, 16 or 32, not {size}", signature.name).into())
        }
    }
}

/// LLVM 22 moves the constant of a sum out of an address, even through a truncation that makes it wrap.
fn hide_narrowed_sums(function: Function) {
    for narrowing in function.instructions().filter(|instruction| instruction.is(Opcode::LLVMTrunc)) {
        let sum = narrowing.operand(0);
        if sum.is(Opcode::LLVMAdd) || sum.is(Opcode::LLVMSub) {
            narrowing.set_operand(0, Builder::before(narrowing).freeze(sum));
        }
    }
}
