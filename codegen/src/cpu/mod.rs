//! The x86-64 back end: work-items become SIMD lanes.
//!
//! A kernel's parameters and memory are tied to the calling convention ([`bind`], [`private`]). It is cut at its barriers
//! ([`region`]); each region gets a lane count ([`plan`]) and is emitted ([`widen`]) inside loops over the group
//! ([`entry`], [`slices`]). LLVM then selects instructions, and [`link`] lays them out.

mod bind;
mod carried;
mod chains;
mod contested;
mod copy;
mod cost;
mod entry;
mod explicit;
mod floats;
mod index;
mod input;
mod kernel;
mod legalise;
mod link;
mod machine;
mod majority;
mod orientation;
mod plan;
mod private;
mod region;
mod retry;
mod slices;
mod spin;
#[cfg(test)]
mod tests;
mod widen;

use crate::ir::{self, ErrorCollector, Linkage, space};
use crate::passes::{self, Preparation};
use crate::{Error, Result, dump};
use cruller_core::compiler::Cpu;
use cruller_core::program::{BuildOptions, DeviceCode, Flag, KernelCode, KernelSignature};
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::targets::{FileType, TargetData, TargetMachine};
use machine::Machine;

/// Passes recurse as deeply as a kernel's branches nest.
const THREAD_STACK: usize = 256 << 20;

struct Settings {
    machine: Machine,
    optimise: bool,
    /// The lane count, where it is not the cost model's to choose.
    lanes: Option<u32>,
    /// Whether the kernel's own vectors stay whole, rather than being split into their elements.
    keeps_vectors: bool,
}

/// Some of a program's kernels, compiled.
struct Part {
    object: Vec<u8>,
    kernels: Vec<KernelCode>,
}

pub fn compile(module: &Module, kernels: &[KernelSignature], options: &BuildOptions, cpu: Cpu) -> Result<DeviceCode> {
    let optimise = !options.has(Flag::OptDisable);
    let settings = Settings {
        machine: Machine::new(cpu),
        optimise,
        lanes: options.lanes.or((!optimise).then_some(1)),
        keeps_vectors: false,
    };
    // Parts share nothing, and a debugger takes one object.
    let is_indivisible = options.has(Flag::Debug) || ir::Module::of(module).variables().any(is_program_variable);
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
    }
    code.kernels.sort_by_cached_key(|code| kernels.iter().position(|signature| signature.name == code.name));
    if objects.iter().any(|object| link::has_imports(object)) {
        objects.push(compile_support(&settings)?);
    }
    link::link(&objects, &mut code)?;
    if options.has(Flag::Debug) {
        code.debug_object = objects.swap_remove(0);
    }
    Ok(code)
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
    let layout = module.get_data_layout().as_str().to_string_lossy().replace("n8:16:32:64", "n8:16:32");
    module.set_data_layout(&TargetData::create(&layout).get_data_layout());
    let wanted: rustc_hash::FxHashSet<&str> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    for function in handle.functions().filter(|function| !function.is_declaration()) {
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
    let preparation =
        Preparation { optimise: settings.optimise, split_vectors: true, on_cpu: true, machine: Some(&llvm) };
    passes::define_all(module, &preparation)?;
    for function in handle.functions().filter(|function| !function.is_declaration()) {
        passes::run_on(function, "sroa", None)?;
        floats::settle(function, settings.machine.has_fma);
    }
    passes::inline_all(module, &preparation)?;
    // Only whole vectors can fill a register with so few lanes.
    let keeps_vectors = |kernel: &ir::Function| {
        matches!(settings.lanes, Some(1 | 2)) || explicit::is_better_whole(*kernel, &settings.machine)
    };
    let whole: Vec<ir::Function> =
        handle.functions().filter(|function| !function.is_declaration()).filter(keeps_vectors).collect();
    passes::simplify_all(handle, &preparation, |kernel| !whole.contains(&kernel))?;
    retarget(module, &llvm);

    let mut part = Part { object: Vec::new(), kernels: Vec::new() };
    for signature in kernels {
        let function = handle
            .function(&signature.name)
            .ok_or_else(|| Error::new(format!("kernel '{}' has no body", signature.name)))?;
        let settings = Settings { keeps_vectors: whole.contains(&function), ..*settings };
        part.kernels.push(kernel::lower(function, signature, &settings, &llvm)?);
    }
    dump::module("lanes", handle);
    if cfg!(debug_assertions) {
        module.verify()?;
    }
    for entry in handle.functions().filter(|function| !function.is_declaration()) {
        legalise::polish(entry, settings.optimise, &llvm)?;
    }
    passes::run(handle, "globaldce", None)?;
    dump::module("final", handle);
    part.object = llvm.write_to_memory_buffer(module, FileType::Object)?.as_slice().to_vec();
    Ok(part)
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
