//! The passes that take a program from the shared IR to the form in which LLVM prints it as PTX.

use super::entry::{self, Entry};
use super::versions::{self, Version};
use super::{
    WARP_SIZE, assembly, choices, coarse, differences, division, groups, memory, mirror, prefetch, primitives, private,
    unroll, wide, windows,
};
use crate::analysis::KernelFacts;
use crate::ir::{self, Linkage, space};
use crate::passes::{self, Preparation, Segments, binding};
use crate::pipeline::{Pass, Subject, optional, required, routine};
use crate::primitive::Primitive;
use crate::{Result, glue};
use cruller_core::program::{
    BuildOptions, DeviceCode, DeviceData, Flag, KernelCode, KernelSignature, PtxData, PtxEntry,
};
use inkwell::{module::Module, targets::FileType, targets::TargetMachine};

/// The limits that NVIDIA's assembler takes.
const FEWEST_REGISTERS: u32 = 24;
const MOST_REGISTERS: u32 = 255;

pub fn passes<'a, 'c>() -> Vec<Pass<Build<'a, 'c>>> {
    vec![
        required("define", |build| passes::define_all(build.module, &build.preparation)),
        required("inline", |build| passes::inline(build.module, &build.preparation, &Default::default())),
        required("locks", enclose_releases),
        required("simplify", |build| passes::simplify_all(build.handle(), &build.preparation, |_| Default::default())),
        optional("atomic-sums", |build| build.each_kernel(passes::retry::replace_loops)),
        optional("windows", |build| build.each_kernel(windows::count_from_zero)),
        optional("tables", |build| build.each_kernel(unroll::fold_tables)),
        optional("choices", |build| build.each_kernel(choices::flatten)),
        required("kernels", list_kernels),
        optional("free-groups", free_groups),
        optional("versions", make_versions),
        required("entries", make_entries),
        required("assembly", |build| build.each_entry(|entry| assembly::choose_registers(entry.function))),
        required("arena", |build| build.each_entry(private::move_to_arena)),
        required("memory", lower_memory),
        optional("reciprocals", |build| build.each_entry(division::use_reciprocals)),
        required("primitives", lower_primitives),
        required("guards", |build| build.each_entry(|entry| groups::guard(entry))),
        optional("strides", |build| build.each_entry(|entry| wide::mask_strides(entry))),
        optional("private-arrays", |build| build.each_entry(|entry| unroll::free_private_arrays(entry.function))),
        optional("optimise", |build| passes::run(build.handle(), "default<O3>", Some(&build.llvm))),
        required("bulk-memory", |build| build.each_entry(|entry| passes::lower_bulk_memory(entry.function))),
        optional("wide-accesses", merge_accesses),
        optional("mirror", |build| build.each_entry(|entry| mirror::count_from_origin(entry))),
        optional("coarse", coarsen),
        optional("differences", |build| build.each_entry(|entry| differences::use_sad(entry.function))),
        required("narrowed-sums", |build| build.each_entry(|entry| memory::hide_narrowed_sums(entry.function))),
        optional("prefetch", |build| build.each_entry(prefetch::insert)),
        routine("aligned-accesses", |build| build.each_entry(|entry| passes::try_aligned_accesses(entry.function))),
        // Only now, so that the optimiser could tell `local` variables apart.
        required("local-memory", finish_kernels),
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
    let (preparation, (versions, entries, code)) = (Preparation::for_gpu(optimise), Default::default());
    let mut build = Build { module, signatures, options, sm, llvm, preparation, versions, entries, code };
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
    versions: Vec<Version<'a>>,
    /// Those of one kernel lie together, and the general one is their last.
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

    fn each_kernel(&self, rewrite: fn(ir::Function) -> Result<()>) -> Result<()> {
        self.handle().definitions().try_for_each(rewrite)
    }

    fn each_entry(&mut self, rewrite: impl Fn(&mut Entry)) -> Result<()> {
        self.entries.iter_mut().for_each(rewrite);
        Ok(())
    }
}

fn enclose_releases(build: &mut Build) -> Result<()> {
    /// Before this architecture, the lanes of a warp run in step.
    const FIRST_WITH_FREE_LANES: u16 = 70;
    build.handle().definitions().filter(|_| build.sm < FIRST_WITH_FREE_LANES).try_for_each(passes::enclose_releases)
}

/// Notes what each kernel needs of a launch, and gives it its general version.
fn list_kernels(build: &mut Build) -> Result<()> {
    for signature in build.signatures {
        let name = &signature.name;
        let kernel = build.handle().function(name).ok_or_else(|| format!("kernel '{name}' has no body"))?;
        let (facts, size) = (KernelFacts::of(kernel), sub_group_size(signature));
        // A sub-group is a warp, or a half or a quarter of one.
        if ![8, 16, WARP_SIZE].contains(&size) {
            return Err(format!("in kernel '{name}': the sub-group size must be 8, 16 or 32, not {size}").into());
        }
        build.code.kernels.push(KernelCode {
            name: name.clone(),
            lanes: WARP_SIZE,
            sub_group_size: size,
            has_barriers: facts.has_barriers(),
            prints: facts.calls(Primitive::PrintfBuffer),
            ..KernelCode::default()
        });
        build.versions.push(Version { kernel, signature, free_groups: None, needs: Default::default() });
    }
    Ok(())
}

fn sub_group_size(signature: &KernelSignature) -> u32 {
    signature.required_sub_group_size.unwrap_or(WARP_SIZE)
}

fn free_groups(build: &mut Build) -> Result<()> {
    for version in &mut build.versions {
        version.free_groups = groups::free(version.kernel, version.signature)?;
    }
    Ok(())
}

fn make_versions(build: &mut Build) -> Result<()> {
    for general in std::mem::take(&mut build.versions) {
        build.versions.extend(versions::of(general)?);
    }
    Ok(())
}

/// Leaves an entry with one parameter for each version, in a module for NVPTX.
fn make_entries(build: &mut Build) -> Result<()> {
    let module = build.handle();
    let segments = Segments::lay_out(module, &mut build.code)?;
    let entries = build.versions.drain(..).map(|version| Entry::replace_kernel(version, &segments));
    build.entries = entries.collect::<Result<_>>()?;
    if let Some(count) = build.options.most_registers.filter(|&count| count > 0) {
        let count = count.clamp(FEWEST_REGISTERS, MOST_REGISTERS).to_string();
        // PTX does not allow both limits, and a required size of group sets the other.
        let unlimited = build.entries.iter().filter(|entry| entry.signature.required_group_size.is_none());
        unlimited.for_each(|entry| entry.function.set_text_attribute("nvvm.maxnreg", &count));
    }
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

fn lower_memory(build: &mut Build) -> Result<()> {
    let keeps_denormals = !build.options.has(Flag::DenormsAreZero);
    build.each_entry(|entry| memory::lower(entry.function, keeps_denormals))
}

fn lower_primitives(build: &mut Build) -> Result<()> {
    for entry in &build.entries {
        primitives::lower(entry, sub_group_size(entry.signature), build.options.has(Flag::UnsafeMath))?;
    }
    if cfg!(debug_assertions) { build.verify() } else { Ok(()) }
}

/// Drops each aligned version in which nothing can be merged after all.
fn merge_accesses(build: &mut Build) -> Result<()> {
    for entry in std::mem::take(&mut build.entries) {
        if entry.needs.multiples.is_empty() || wide::merge_accesses(&entry, &build.llvm)? {
            build.entries.push(entry);
        } else {
            entry.function.erase();
        }
    }
    Ok(())
}

/// Gives the best version of each kernel a coarse copy. If the options name the count, all versions become coarse.
fn coarsen(build: &mut Build) -> Result<()> {
    if let Some(count) = build.options.lanes.map(|lanes| lanes.min(PtxEntry::MOST_ITEMS)) {
        let mut entries = build.entries.iter_mut().filter(|_| count > 1);
        return entries.try_for_each(|entry| coarse::coarsen(entry, count, &build.llvm).map(drop));
    }
    for entry in std::mem::take(&mut build.entries) {
        let is_best = build.entries.last().is_none_or(|last| last.signature.name != entry.signature.name);
        if is_best {
            build.entries.extend(coarse::version_of(&entry, &build.llvm)?);
        }
        build.entries.push(entry);
    }
    Ok(())
}

/// Places the `local` variables, and notes the entries of each kernel.
fn finish_kernels(build: &mut Build) -> Result<()> {
    let by_kernel = build.entries.chunk_by(|first, second| first.signature.name == second.signature.name);
    for (entries, kernel) in by_kernel.zip(&mut build.code.kernels) {
        let place = |entry: &Entry| binding::place_local_variables(entry.function, entry::local_memory);
        kernel.local_size = entries.iter().map(place).max().unwrap_or(0);
        if let Some(arena) = entries[0].arena {
            (kernel.lanes, kernel.arena_per_slice) = (1, arena.size);
        }
        let (free_groups, entries) = (entries[0].free_groups, entries.iter().map(|entry| entry.needs.clone()));
        kernel.device_data = DeviceData::Ptx(PtxData { entries: entries.collect(), free_groups });
    }
    passes::run(build.handle(), "globaldce", Some(&build.llvm))
}
