//! The `.llvmir` section of AMD's binaries: LLVM IR from AMD's front end, before its library was linked.
//!
//! Its address spaces and its layout of data are those of SPIR 1.2. What differs is how it marks kernels, names
//! built-ins and encodes samplers.

mod built_ins;
mod kernels;

use crate::Result;
use crate::ir::Module;

/// Whether a triple is one of that front end's.
pub fn wrote(triple: &str) -> bool {
    triple.ends_with("-amdopencl")
}

/// Rewrites the module as SPIR 1.2 would have it.
pub fn convert(module: Module) -> Result<()> {
    built_ins::rename(module)?;
    kernels::mark(module)
}
