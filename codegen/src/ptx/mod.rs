//! The back end for NVIDIA GPUs: PTX text from LLVM's NVPTX target. `docs/nvidia.md` describes it.

mod assembly;
mod choices;
mod coarse;
mod convergence;
mod differences;
mod division;
mod entry;
mod groups;
mod memory;
mod mirror;
mod pipeline;
mod prefetch;
mod primitives;
mod private;
#[cfg(test)]
mod tests;
mod unroll;
mod versions;
mod wide;
mod windows;

use crate::ir::{self, Builder, Function, Opcode};
use crate::primitive::Primitive;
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

/// Lets the program's own divisions be as rough as OpenCL C allows, whatever language they came from. This comes before
/// the built-in library is linked, whose divisions must stay exact. They become calls, as LLVM's rewrites lose a mark.
pub fn loosen_divisions(module: ir::Module, options: &BuildOptions) {
    let float = module.context().float();
    let is_division = |value: &ir::Value| value.is(Opcode::LLVMFDiv) && value.ty().scalar() == float;
    let divisions = module.functions().flat_map(Function::instructions).filter(is_division);
    for division in Vec::from_iter(divisions.filter(|_| !options.has(Flag::CorrectlyRoundedDivideSqrt))) {
        let builder = Builder::before(division);
        let [dividends, divisors] = [0, 1].map(|index| builder.leaves(division.operand(index)));
        let divide = |pair: (_, _)| Primitive::RoughDivide.call(&builder, &<[_; 2]>::from(pair), float);
        let quotients = Vec::from_iter(dividends.into_iter().zip(divisors).map(divide));
        division.replace(builder.from_leaves(division.ty(), &quotients));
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
