//! The lowering that all targets share: from a linked module to kernels of scalar code with no calls.

mod alignment;
mod barriers;
pub mod binding;
mod bulk_memory;
mod calls;
mod classes;
pub mod conversions;
pub mod copy;
mod ids;
mod locks;
mod overflow;
mod place;
pub mod retry;
mod segments;
#[cfg(test)]
mod tests;
mod tuning;
mod undefined;
mod unset;

pub use alignment::try_aligned_accesses;
pub use barriers::expose_restricted_memory;
pub use bulk_memory::lower as lower_bulk_memory;
pub use calls::CallGraph;
pub use classes::lower as lower_class_tests;
pub use ids::restore_global_ids;
pub use locks::enclose_releases;
pub use place::{Place, variable_size};
pub use segments::{Segments, number_bits};
pub use tuning::tune_llvm;

use crate::analysis::Cfg;
use crate::ir::{self, Function, Linkage, Opcode, space};
use crate::{Error, Result, glue};
use inkwell::llvm_sys::transforms::pass_builder as builder;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use rustc_hash::FxHashSet;

/// What [`define_all`], [`inline`] and [`simplify_all`], with which every back end starts, must know about it.
#[derive(Clone, Copy)]
pub struct Preparation<'a> {
    /// Whether to optimise. Without, only what back ends rely on is done.
    pub optimise: bool,
    /// Whether the target is a CPU, where division can trap, private memory is cheap and any alignment works.
    pub on_cpu: bool,
    /// The machine whose costs guide unrolling, if LLVM knows it.
    pub machine: Option<&'a TargetMachine>,
}

const TIDY: &str = "function(lower-expect,sroa,early-cse,simplifycfg)";
const COMBINE: &str = "instcombine<no-verify-fixpoint>";

impl Preparation<'_> {
    /// With no machine, as address space 4 would be constant memory to NVPTX.
    pub fn for_gpu(optimise: bool) -> Self {
        Preparation { optimise, on_cpu: false, machine: None }
    }
}

/// Defines all that OpenCL C calls unspecified. It leaves each function tidy, as it may be inlined many times.
pub fn define_all(module: &Module, preparation: &Preparation) -> Result<()> {
    let handle = ir::Module::of(module);
    for function in handle.definitions() {
        function.remove_attribute("optnone");
        if !function.is_kernel() {
            function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    run(handle, "globaldce", None)?;
    handle.definitions().for_each(free_volatile_integers);
    undefined::define(handle, preparation.on_cpu);
    run(handle, TIDY, preparation.machine)
}

/// Leaves only calls of primitives, of intrinsics and of the functions that are `kept`.
pub fn inline(module: &Module, preparation: &Preparation, kept: &FxHashSet<Function>) -> Result<()> {
    let handle = ir::Module::of(module);
    let definitions = || handle.definitions();
    definitions().for_each(|function| mark_for_inlining(function, !kept.contains(&function)));
    definitions().filter(|function| kept.contains(function)).for_each(binding::copy_structures);
    run(handle, "always-inline,globaldce,function(sroa)", preparation.machine)?;
    definitions().try_for_each(check_inlined)?;
    definitions().for_each(barriers::expose_restricted_memory);
    if definitions().any(uses_generic_pointers) {
        glue::infer_address_spaces(module);
    }
    definitions().for_each(|kernel| undefined::define_inlined(kernel, preparation.on_cpu));
    Ok(())
}

/// The vectors on which arithmetic stays whole. On all others it becomes arithmetic on their elements.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Whole {
    #[default]
    None,
    /// Those of up to 32 bits, such as `uchar4`.
    Words,
    All,
}

/// Loads and stores of vectors always stay whole.
pub fn simplify_all(module: ir::Module, preparation: &Preparation, whole: impl Fn(Function) -> Whole) -> Result<()> {
    for kernel in module.functions().filter(|function| !function.is_declaration()) {
        let split = match whole(kernel) {
            Whole::None => "scalarizer,",
            Whole::Words => "scalarizer<min-bits=32>,",
            Whole::All => "",
        };
        let fold_conversions = || preparation.on_cpu.then(|| conversions::fold_constants(kernel));
        if preparation.optimise {
            let first = format!("sroa,{split}early-cse,{COMBINE},simplifycfg");
            let loops = "loop-mssa(loop-rotate,licm<allowspeculation>),loop(loop-unroll-full)";
            let second = format!("sroa,{split}early-cse<memssa>,{COMBINE},dse,adce,simplifycfg");
            fold_conversions();
            run_on(kernel, &format!("{first},{loops}"), preparation.machine)?;
            fold_conversions();
            undefined::define_exposed(kernel);
            run_on(kernel, &second, preparation.machine)?;
        }
        unset::drop_needless_zeros(kernel, preparation.on_cpu);
        bulk_memory::lower(kernel);
        remove_hints(kernel);
        unset::freeze_stray_loads(kernel);
        if !preparation.on_cpu {
            unset::freeze_private_loads(kernel);
        }
        run_on(kernel, &format!("sroa,{split}early-cse"), preparation.machine)?;
        if preparation.on_cpu {
            conversions::restore(kernel);
        }
    }
    run(module, "globaldce", None)
}

/// Leaves two-way branches, and loops that have one way in, one latch, and phis for all that leaves them.
pub fn structure(function: Function, machine: Option<&TargetMachine>) -> Result<()> {
    run_on(function, "lower-switch,unreachableblockelim", machine)?;
    if !Cfg::new(function).graph.is_reducible() {
        // `fix-irreducible` loses the phis of a loop's second entry if one block branches to both that and the first.
        run_on(function, "break-crit-edges,fix-irreducible", machine)?;
    }
    run_on(function, "loop-simplify,lcssa", machine)
}

fn mark_for_inlining(function: Function, is_inlined: bool) {
    for attribute in ["noinline", "alwaysinline"] {
        function.remove_attribute(attribute);
        function.calls().into_iter().for_each(|call| call.remove_call_attribute(attribute));
    }
    function.add_attribute(if is_inlined { "alwaysinline" } else { "noinline" }, 0);
}

/// Lets a private `volatile int` live in a register. Nothing can observe it, and programs use it only to steer other
/// compilers. A `volatile float` stays, as it is how programs keep a sum from being reordered.
fn free_volatile_integers(function: Function) {
    let variables = function.entry().instructions().filter(|variable| variable.is(Opcode::LLVMAlloca));
    for variable in variables.filter(|variable| variable.allocated_type().is_int()) {
        variable.users().filter(|user| user.address() == Some(variable)).for_each(|access| access.set_volatile(false));
    }
}

fn check_inlined(kernel: Function) -> Result<()> {
    match kernel.instructions().filter_map(ir::Value::defined_callee).find(|callee| !callee.has_attribute("noinline")) {
        Some(callee) => Err(Error::new(format!("'{}' is recursive, which OpenCL C does not allow", callee.name()))),
        None => Ok(()),
    }
}

fn uses_generic_pointers(function: Function) -> bool {
    let is_generic = |value: ir::Value| value.ty().is_pointer() && value.ty().address_space() == space::GENERIC;
    function.instructions().any(|instruction| instruction.operands().any(is_generic))
}

/// Removes what only informs the optimiser, and lets control that LLVM thinks impossible end the work-item.
pub fn remove_hints(function: Function) {
    const HINTS: [&str; 7] = [
        "llvm.lifetime.start",
        "llvm.lifetime.end",
        "llvm.assume",
        "llvm.experimental.noalias.scope.decl",
        "llvm.prefetch",
        "llvm.trap",
        "llvm.debugtrap",
    ];
    for instruction in function.instructions() {
        if instruction.is(Opcode::LLVMUnreachable) {
            let result = Some(function.ty().return_type()).filter(|ty| !ty.is_void());
            ir::Builder::before(instruction).ret(result.map(ir::Type::zero));
            instruction.erase();
        } else if instruction.callee().and_then(Function::intrinsic_name).is_some_and(|name| HINTS.contains(&&*name)) {
            instruction.erase();
        }
    }
}

/// Runs LLVM's passes, named as for `opt -passes`, on a module.
pub fn run(module: ir::Module, passes: &str, machine: Option<&TargetMachine>) -> Result<()> {
    // SAFETY: the module is live, and `run_with` hands over a live pass list, machine and options.
    run_with(passes, machine, |passes, machine, options| unsafe {
        builder::LLVMRunPasses(module.0, passes, machine, options)
    })
}

/// Runs LLVM's function passes on one function.
pub fn run_on(function: Function, passes: &str, machine: Option<&TargetMachine>) -> Result<()> {
    // SAFETY: as in `run`.
    run_with(passes, machine, |passes, machine, options| unsafe {
        builder::LLVMRunPassesOnFunction(function.0, passes, machine, options)
    })
}

fn run_with(
    passes: &str,
    machine: Option<&TargetMachine>,
    run: impl FnOnce(
        *const std::ffi::c_char,
        inkwell::llvm_sys::target_machine::LLVMTargetMachineRef,
        builder::LLVMPassBuilderOptionsRef,
    ) -> inkwell::llvm_sys::error::LLVMErrorRef,
) -> Result<()> {
    let list = std::ffi::CString::new(passes).unwrap_or_default();
    let options = inkwell::passes::PassBuilderOptions::create();
    let error =
        run(list.as_ptr(), machine.map_or(std::ptr::null_mut(), TargetMachine::as_mut_ptr), options.as_mut_ptr());
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the error is ours, and is used no further.
    unsafe { inkwell::llvm_sys::error::LLVMConsumeError(error) };
    Err(Error::new(format!("LLVM refused the passes {passes}")))
}
