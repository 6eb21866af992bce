//! The passes that take a program from the shared IR to the form in which LLVM prints it as PTX.

use super::entry::{self, Entry};
use super::{WARP_SIZE, memory, prefetch, primitives};
use crate::analysis::KernelFacts;
use crate::ir::{self, Linkage, space};
use crate::passes::{self, Preparation, Segments, binding};
use crate::pipeline::{Pass, Subject, optional, required, routine};
use crate::primitive::Primitive;
use crate::{Result, glue};
use cruller_core::program::{BuildOptions, DeviceCode, DeviceData, Flag, KernelCode, KernelSignature};
use inkwell::{module::Module, targets::FileType, targets::TargetMachine};

pub fn passes<'a, 'c>() -> Vec<Pass<Build<'a, 'c>>> {
    vec![
        required("define", |build| passes::define_all(build.module, &build.preparation)),
        required("inline", |build| passes::inline(build.module, &build.preparation, &Default::default())),
        required("locks", enclose_releases),
        required("simplify", |build| passes::simplify_all(build.handle(), &build.preparation, |_| Default::default())),
        required("entries", make_entries),
        required("memory", |build| build.each_entry(|entry| memory::lower(entry.function))),
        required("primitives", lower_primitives),
        optional("optimise", |build| passes::run(build.handle(), "default<O3>", Some(&build.llvm))),
        required("bulk-memory", |build| build.each_entry(|entry| passes::lower_bulk_memory(entry.function))),
        required("narrowed-sums", |build| build.each_entry(|entry| memory::hide_narrowed_sums(entry.function))),
        optional("prefetch", |build| build.each_entry(prefetch::insert)),
        routine("aligned-accesses", |build| build.each_entry(|entry| passes::try_aligned_accesses(entry.function))),
        // Only now, so that the optimiser could tell `local` variables apart.
        required("local-memory", place_local_variables),
    ]
}

pub fn compile(
    module: &Module,
    signatures: &[KernelSignature],
    options: &BuildOptions,
    sm: u16,
    log: &mut String,
) -> Result<DeviceCode> {
    let (optimise, llvm) = (!options.has(Flag::OptDisable), super::target_machine(sm, signatures)?);
    let (preparation, (entries, code)) = (Preparation::for_gpu(optimise), Default::default());
    let mut build = Build { module, signatures, options, sm, llvm, preparation, entries, code };
    module.strip_debug_info();
    *log += &crate::pipeline::run(&passes(), &mut build, optimise)?;
    build.code.code = build.llvm.write_to_memory_buffer(module, FileType::Assembly)?.as_slice().to_vec();
    Ok(build.code)
}

pub struct Build<'a, 'c> {
    module: &'a Module<'c>,
    signatures: &'a [KernelSignature],
    options: &'a BuildOptions,
    sm: u16,
    llvm: TargetMachine,
    preparation: Preparation<'a>,
    entries: Vec<Entry<'a>>,
    code: DeviceCode,
}

impl Subject for Build<'_, '_> {
    fn listing(&self) -> String {
        self.handle().listing()
    }

    fn verify(&self) -> Result<()> {
        Ok(self.module.verify()?)
    }
}

impl Build<'_, '_> {
    fn handle(&self) -> ir::Module {
        ir::Module::of(self.module)
    }

    fn each_entry(&self, rewrite: impl Fn(&Entry)) -> Result<()> {
        self.entries.iter().for_each(rewrite);
        Ok(())
    }
}

fn enclose_releases(build: &mut Build) -> Result<()> {
    /// Before this architecture, the lanes of a warp run in step.
    const FIRST_WITH_FREE_LANES: u16 = 70;
    build.handle().definitions().filter(|_| build.sm < FIRST_WITH_FREE_LANES).try_for_each(passes::enclose_releases)
}

/// Leaves an entry with one parameter for each kernel, in a module for NVPTX.
fn make_entries(build: &mut Build) -> Result<()> {
    let module = build.handle();
    let segments = Segments::lay_out(module, &mut build.code)?;
    let entries = build.signatures.iter().map(|signature| Entry::replace_kernel(module, signature, &segments));
    build.entries = entries.collect::<Result<_>>()?;
    for variable in module.variables().filter(|variable| variable.ty().address_space() != space::LOCAL) {
        variable.replace_uses_with(variable.ty().poison());
        variable.erase_variable();
    }
    for function in module.functions().filter(|function| function.is_kernel()) {
        function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    }
    passes::run(module, "globaldce", None)?;
    glue::use_ptx_address_spaces(build.module);
    build.module.set_triple(&build.llvm.get_triple());
    build.module.set_data_layout(&build.llvm.get_target_data().get_data_layout());
    Ok(())
}

fn lower_primitives(build: &mut Build) -> Result<()> {
    for entry in &build.entries {
        let (name, facts) = (&entry.signature.name, KernelFacts::of(entry.function));
        // A sub-group is a warp, or a half or a quarter of one.
        let size = entry.signature.required_sub_group_size.unwrap_or(WARP_SIZE);
        if ![8, 16, WARP_SIZE].contains(&size) {
            return Err(format!("in kernel '{name}': the sub-group size must be 8, 16 or 32, not {size}").into());
        }
        build.code.kernels.push(KernelCode {
            name: name.clone(),
            lanes: WARP_SIZE,
            sub_group_size: size,
            has_barriers: facts.has_barriers(),
            prints: facts.calls(Primitive::PrintfBuffer),
            device_data: DeviceData::Ptx(entry.function.name()),
            ..KernelCode::default()
        });
        primitives::lower(entry, size, build.options.has(Flag::UnsafeMath))?;
    }
    if cfg!(debug_assertions) { build.verify() } else { Ok(()) }
}

fn place_local_variables(build: &mut Build) -> Result<()> {
    for (entry, kernel) in build.entries.iter().zip(&mut build.code.kernels) {
        kernel.local_size = binding::place_local_variables(entry.function, entry::local_memory);
    }
    passes::run(build.handle(), "globaldce", Some(&build.llvm))
}
