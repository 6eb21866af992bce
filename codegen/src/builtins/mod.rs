//! The OpenCL C built-in library, for every target.
//!
//! OpenCL C has over ten thousand overloads, so none is stored as such. Each one that a program calls is demangled and
//! given a body: either a few generated instructions, or calls to scalar functions from `opencl/`, which the build
//! script compiles into small pieces of bitcode. Those call built-ins in turn, and are resolved in the same way.

mod arithmetic;
mod atomic;
mod conversion;
mod emitter;
mod enqueue;
mod group;
mod image;
mod library;
mod memory;
mod printf;
mod relational;
mod signature;
#[cfg(test)]
mod tests;
mod work_item;

use cruller_core::compiler::Machine;
use cruller_core::program::{BuildOptions, Flag};

use crate::ir::{Function, Linkage, Module};
use crate::primitive::{self, Estimate};
use crate::{Error, Result};
use emitter::Emitter;
pub use image::known_image_property;
use library::Library;
use signature::Signature;

const BUILT_IN: &str = "cruller-built-in";

/// What the library must know about the device and the build.
#[derive(Clone, Copy, Debug)]
pub struct LibraryTarget {
    /// Whether `llvm.fma` is an instruction.
    pub has_fma: bool,
    /// Whether `llvm.floor`, `ceil`, `trunc` and `roundeven` are instructions.
    pub has_rounding: bool,
    /// Whether NaN, and any float out of range, converts to the least `int`.
    pub overflows_to_least: bool,
    /// Whether `llvm.fma` and the other intrinsics that are instructions take halves too.
    pub has_half_arithmetic: bool,
    /// Whether `llvm.minnum`, `llvm.maxnum` and the saturating conversions of floats are one instruction each.
    pub has_clamping: bool,
    /// Whether a sub-group is a hardware thread, which knows its lanes, reduces them and moves blocks of memory.
    pub threads_are_sub_groups: bool,
    /// Whether a sub-group's values are one LLVM vector, so that it can shuffle and reduce integers of any width.
    pub lanes_are_vectors: bool,
    /// Whether the build options allow the specification's looser error bounds.
    pub relaxed_math: bool,
    /// Whether the back end has each `Primitive::Native`, about as accurate as a GPU's. All have a rough `rsqrt`.
    pub has_estimates: bool,
    /// Whether those for `exp2` and the reciprocal are within 2 ulp and 1 ulp, so that other functions can build on them.
    pub has_fine_estimates: bool,
    /// The functions for which it has a `Primitive::Accurate`.
    pub accurate_estimates: &'static [Estimate],
    /// Whether one thread runs a whole work-group, so that its reductions and scans are best done serially.
    pub folds_serially: bool,
    /// The most values that those gather: one from each work-item if they are serial, or else from each sub-group.
    pub scratch_slots: u32,
    /// Whether images go through the device's sampler rather than through software.
    pub hardware_images: bool,
    /// Whether an image that is otherwise sampled in software may have textures that fetch and filter its pixels.
    pub has_textures: bool,
    /// Whether a kernel can call a function of the host by its address.
    pub can_call_host: bool,
}

impl LibraryTarget {
    pub fn new(machine: &Machine, options: &BuildOptions) -> LibraryTarget {
        let gpu = LibraryTarget {
            has_fma: true,
            has_rounding: true,
            overflows_to_least: false,
            has_half_arithmetic: false,
            has_clamping: false,
            threads_are_sub_groups: false,
            lanes_are_vectors: false,
            relaxed_math: options.has(Flag::UnsafeMath),
            has_estimates: true,
            has_fine_estimates: false,
            accurate_estimates: &[],
            folds_serially: false,
            scratch_slots: 1024 / 8,
            hardware_images: false,
            has_textures: false,
            can_call_host: false,
        };
        match machine {
            Machine::Cpu(cpu) => LibraryTarget {
                has_fma: cpu.has_fma(),
                has_rounding: cpu.has_rounding(),
                overflows_to_least: true,
                has_estimates: false,
                lanes_are_vectors: true,
                folds_serially: true,
                scratch_slots: 4096,
                can_call_host: true,
                ..gpu
            },
            Machine::Gen(platform) => LibraryTarget {
                has_half_arithmetic: platform.features.half_arithmetic,
                has_clamping: true,
                threads_are_sub_groups: true,
                scratch_slots: cruller_core::intel::MAX_GROUP_SIZE / 8,
                accurate_estimates: &[Estimate::Exp2, Estimate::Rsqrt],
                hardware_images: true,
                ..gpu
            },
            Machine::Nvidia { .. } => LibraryTarget {
                accurate_estimates: if options.has(Flag::CorrectlyRoundedDivideSqrt) {
                    &[Estimate::Exp2, Estimate::Rsqrt]
                } else {
                    &[Estimate::Exp2, Estimate::Rsqrt, Estimate::Sqrt]
                },
                has_fine_estimates: true,
                has_textures: true,
                ..gpu
            },
            Machine::Other(_) => gpu,
        }
    }
}

/// Defines every built-in that `module` uses. Only LLVM's intrinsics and the `__cruller_*` primitives stay undefined.
pub fn link(module: &inkwell::module::Module<'_>, target: &LibraryTarget) -> Result<()> {
    let module = Module::of(module);
    let library = Library::new(*target);
    // The library's names must not bind to overloads that the program defines for itself.
    for function in module.functions().filter(|function| !function.is_declaration() && !function.is_kernel()) {
        let name = function.name();
        if name.starts_with("_Z") {
            function.as_value().set_name(&format!("{name}.program"));
        }
    }

    enqueue::prepare(module);
    let mut wanted = take_undefined(module, &library);
    if target.relaxed_math {
        wanted.iter_mut().for_each(|(_, signature)| arithmetic::relax(signature));
    }
    while !wanted.is_empty() {
        for (function, signature) in wanted {
            define(function, &signature, &library)?;
        }
        library.link_requested(module)?;
        wanted = take_undefined(module, &library);
    }

    for function in module.functions().filter(|function| library.defines(*function)) {
        mark_built_in(function);
    }
    Ok(())
}

/// Lists the functions that still need a body, and moves their names out of the library's way.
fn take_undefined(module: Module, library: &Library) -> Vec<(Function, Signature)> {
    let mut undefined = Vec::new();
    for function in module.functions().filter(|function| function.is_declaration()) {
        let name = function.name();
        let signature = if !function.as_value().is_used() {
            function.erase();
            None
        } else if function.is_intrinsic() {
            arithmetic::replacement_for_intrinsic(function, &library.target)
        } else {
            (!name.starts_with(primitive::PREFIX)).then(|| Signature::demangle(&name))
        };
        if let Some(signature) = signature {
            function.as_value().set_name(&format!("builtin.{name}"));
            undefined.push((function, signature));
        }
    }
    undefined
}

fn define(function: Function, signature: &Signature, library: &Library) -> Result<()> {
    let defined = match signature.name.as_str() {
        "printf" => printf::lower_calls(function, library),
        _ => Emitter::define(function, signature, library),
    };
    defined.ok_or_else(|| Error::new(format!("undefined function '{signature}'")))
}

fn mark_built_in(function: Function) {
    function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    function.set_text_attribute(BUILT_IN, "");
    // With that of its declaration, its instructions would not take the line of their call.
    function.drop_debug_info();
}

pub fn is_built_in(function: Function) -> bool {
    function.text_attribute(BUILT_IN).is_some()
}
