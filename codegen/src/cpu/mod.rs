//! The CPU back end: work-items become SIMD lanes.
//!
//! [`pipeline`] lists the passes. They [`analyse`] a kernel, [`rewrite`] its scalar code and [`decide`] how to run it, and
//! then [`emit`] it inside loops over the group. LLVM selects the instructions, and [`link`] lays them out.

mod analyse;
pub mod architecture;
mod check;
mod costs;
mod debugger;
mod decide;
mod emit;
mod explain;
mod input;
mod link;
mod machine;
mod pipeline;
mod rewrite;
mod stack;
#[cfg(test)]
mod tests;

use crate::ir::{self, ErrorCollector, Linkage, space};
use crate::{Result, passes};
use cruller_core::compiler::{Cpu, Effort, Fit};
use cruller_core::program::{BuildOptions, DeviceCode, Flag, KernelCode, KernelSignature};
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::targets::{FileType, TargetData, TargetMachine};
use machine::Machine;
pub use pipeline::passes;
use pipeline::{Kernel, Program};

/// Passes recurse as deeply as a kernel's branches nest.
const THREAD_STACK: usize = 256 << 20;

/// LLVM makes good code for this many instructions in about the time that the front end takes.
const SHORT: usize = 1000;

pub struct Settings {
    machine: Machine,
    optimise: bool,
    /// The lane count, where it is not the cost model's to choose.
    lanes: Option<u32>,
    effort: Effort,
    /// Whether a debugger must find its way in the code.
    is_debugged: bool,
    is_checked: bool,
    explains: bool,
}

impl Settings {
    /// See [`Fit::extent`].
    fn extent(&self) -> [u32; 3] {
        if let Effort::Fitted(fit) = &self.effort { fit.extent } else { [Fit::LONG; 3] }
    }

    /// Only whole vectors can fill a register with so few lanes.
    fn whole(&self) -> passes::Whole {
        if matches!(self.lanes, Some(1 | 2)) { passes::Whole::All } else { passes::Whole::None }
    }
}

/// Some of a program's kernels, compiled.
struct Part {
    object: Vec<u8>,
    kernels: Vec<KernelCode>,
    log: String,
}

pub fn compile(
    module: &Module,
    kernels: &[KernelSignature],
    options: &BuildOptions,
    cpu: Cpu,
    effort: &Effort,
    log: &mut String,
) -> Result<DeviceCode> {
    let (is_checked, explains) = (matches!(effort, Effort::Checked(_)), options.has(Flag::Explain));
    let (is_debugged, has_variables) =
        (options.has(Flag::Debug) && !is_checked, ir::Module::of(module).variables().any(is_program_variable));
    // Fitted code is made from the IR, and would have variables and blocks of its own.
    let is_final = is_debugged
        || has_variables
        || options.lanes.is_some()
        || [Flag::OptDisable, Flag::OmitIr].into_iter().any(|flag| options.has(flag))
        || kernels.iter().any(|kernel| kernel.is_block);
    let effort = if is_final { Effort::Thorough } else { effort.clone() };
    let mut kernels = kernels.to_vec();
    if let (Effort::Fitted(Fit { group_size: Some(size), .. }), [kernel]) = (&effort, &mut kernels[..]) {
        (kernel.required_group_size, kernel.uniform_groups) = (Some(*size), true);
    }
    let optimise = !options.has(Flag::OptDisable) && effort != Effort::Quick;
    let lanes = options.lanes.or((!optimise || is_checked).then_some(1));
    let (kernels, settings) = (
        &kernels[..],
        Settings { machine: Machine::new(cpu), optimise, lanes, effort, is_debugged, is_checked, explains },
    );
    // Parts share nothing, and a debugger takes one object.
    let is_indivisible = is_debugged || explains || has_variables || (!optimise && is_short(ir::Module::of(module)));
    let threads =
        if is_indivisible { 1 } else { std::thread::available_parallelism().map_or(1, usize::from).min(kernels.len()) };
    let parts = if threads > 1 {
        compile_in_parallel(module, kernels, threads, &settings)?
    } else {
        vec![compile_part(module, &kernels.iter().collect::<Vec<_>>(), &settings)?]
    };

    let mut code = DeviceCode::default();
    let mut objects = Vec::new();
    for part in parts {
        code.kernels.extend(part.kernels);
        objects.push(part.object);
        *log += &part.log;
    }
    code.kernels.sort_by_cached_key(|code| kernels.iter().position(|signature| signature.name == code.name));
    if objects.iter().any(|object| link::has_imports(object)) {
        objects.push(compile_support(&settings)?);
    }
    link::link(&objects, settings.machine.architecture(), &mut code)?;
    if is_debugged {
        code.debug_object = objects.swap_remove(0);
    }
    Ok(code)
}

fn is_short(module: ir::Module) -> bool {
    module.definitions().flat_map(ir::Function::instructions).nth(SHORT).is_none()
}

fn is_program_variable(variable: ir::Value) -> bool {
    variable.ty().address_space() == space::GLOBAL && !variable.is_read_only()
}

/// Deals the kernels out to threads. An LLVM context serves one thread, so each reads its own copy of the module.
fn compile_in_parallel(
    module: &Module,
    kernels: &[KernelSignature],
    threads: usize,
    settings: &Settings,
) -> Result<Vec<Part>> {
    let bitcode = module.write_bitcode_to_memory();
    let bitcode = bitcode.as_slice();
    let share = |thread: usize| kernels.iter().skip(thread).step_by(threads).collect::<Vec<_>>();
    let work = |thread: usize| {
        let context = Context::create();
        let copy =
            Module::parse_bitcode_from_buffer(&MemoryBuffer::create_from_memory_range_copy(bitcode, "part"), &context)?;
        let errors = ErrorCollector::install(ir::Module::of(&copy).context());
        let part = compile_part(&copy, &share(thread), settings);
        errors.take().into_iter().next().map_or(part, |error| Err(error.into()))
    };
    std::thread::scope(|scope| {
        let spawn =
            |thread| std::thread::Builder::new().stack_size(THREAD_STACK).spawn_scoped(scope, move || work(thread));
        let others: Vec<_> = (1..threads).map(|thread| (thread, spawn(thread))).collect();
        let mut parts = vec![compile_part(module, &share(0), settings)];
        for (thread, handle) in others {
            parts.push(match handle {
                Ok(handle) => handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(_) => work(thread),
            });
        }
        parts.into_iter().collect()
    })
}

fn retarget(module: &Module, llvm: &TargetMachine) {
    module.set_triple(&llvm.get_triple());
    module.set_data_layout(&llvm.get_target_data().get_data_layout());
}

fn compile_part(module: &Module, kernels: &[&KernelSignature], settings: &Settings) -> Result<Part> {
    let (llvm, handle) = (settings.machine.for_llvm(settings.optimise)?, ir::Module::of(module));
    retarget(module, &llvm);
    // While 64 bits count as a native width, the optimiser moves `int` arithmetic there, which doubles its lanes' cost.
    let widths = settings.machine.architecture().native_widths();
    let layout = module.get_data_layout().as_str().to_string_lossy().replace(widths, widths.trim_end_matches(":64"));
    module.set_data_layout(&TargetData::create(&layout).get_data_layout());
    let wanted: rustc_hash::FxHashSet<&str> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    for function in handle.definitions() {
        settings.machine.adopt(function);
        if !wanted.contains(function.name().as_str()) {
            function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    for variable in
        handle.variables().filter(|variable| !variable.is_declaration() && !variable.name().starts_with("llvm."))
    {
        // A program's variables stay, used or not, as their total size can be asked for.
        if is_program_variable(variable) {
            variable.set_linkage(Linkage::LLVMExternalLinkage);
            variable.set_hidden();
        } else {
            variable.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    let kernels = kernels.iter().map(|signature| Kernel::new(handle, signature, settings)).collect::<Result<_>>()?;
    let mut program =
        Program { module, settings, llvm: &llvm, kernels, callees: Default::default(), remarks: Vec::new() };
    let log = crate::pipeline::run(&pipeline::passes(), &mut program, settings.optimise)?;
    passes::run(handle, "globaldce", None)?;
    let is_worth_selecting = settings.optimise || (settings.effort == Effort::Quick && is_short(handle));
    let mut kernels = Vec::from_iter(program.kernels.into_iter().map(|kernel| kernel.code));
    let llvm = settings.machine.for_llvm(is_worth_selecting)?;
    let object = stack::measure(handle, &mut kernels, || Ok(llvm.write_to_memory_buffer(module, FileType::Object)?))?;
    Ok(Part { object: object.as_slice().to_vec(), kernels, log })
}

/// The few functions that LLVM's own code may call.
fn compile_support(settings: &Settings) -> Result<Vec<u8>> {
    let (context, llvm) = (Context::create(), settings.machine.for_llvm(true)?);
    let text = concat!(include_str!("half.ll"), "\0");
    let module =
        context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "half.ll"))?;
    retarget(&module, &llvm);
    Ok(llvm.write_to_memory_buffer(&module, FileType::Object)?.as_slice().to_vec())
}
