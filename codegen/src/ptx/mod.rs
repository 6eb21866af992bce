//! The back end for NVIDIA GPUs: PTX text from LLVM's NVPTX target. `docs/nvidia.md` describes it.

mod convergence;
mod entry;
mod memory;
mod pipeline;
mod prefetch;
mod primitives;
#[cfg(test)]
mod tests;

use crate::ir::{self, Function, Opcode};
use crate::{Error, Result, passes};
use cruller_core::abi::Grid;
use cruller_core::program::{BuildOptions, Flag, KernelSignature};
use inkwell::OptimizationLevel;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
pub use pipeline::{compile, passes};

const WARP_SIZE: u32 = 32;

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
