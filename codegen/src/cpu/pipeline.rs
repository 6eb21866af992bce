//! The passes that take some kernels from the shared IR to x86-64 code.

use super::Settings;
use super::analyse::counts::loop_counts;
use super::analyse::forms::Callees;
use super::decide::orientation::{self, SHORTEST_ROW};
use super::decide::plan::{Freedom, Plan};
use super::decide::traversal::{Traversal, has_local_memory, rows_share_data};
use super::decide::vectors;
use super::emit::{Emission, Entry};
use super::input;
use super::rewrite::private::{self, Frame};
use super::rewrite::regions::Regions;
use super::rewrite::{
    bind, bundles, callees, chains, fit, floats, ids, indices, legalise, majority, neighbours, pauses, planes, polish,
    prefetch, retry,
};
use crate::analysis::{Cfg, KernelFacts, Rules, Shapes, Structure, bottom_up};
use crate::ir::{self, Builder, Function};
use crate::passes::{self, CallGraph, Preparation};
use crate::pipeline::{Pass, Subject, optional, required};
use crate::primitive::{Primitive, Query};
use crate::{Error, Result};
use cruller_core::compiler::{Effort, Fit, Fitting};
use cruller_core::program::{CpuData, DeviceData, KernelCode, KernelSignature};
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use rustc_hash::FxHashSet;

pub fn passes<'a, 'c>() -> Vec<Pass<Program<'a, 'c>>> {
    vec![
        // Scalar code for one work-item.
        required("define", |program| passes::define_all(program.module, &program.preparation())),
        required("settle-floats", settle_floats),
        optional("arguments", assume_arguments),
        optional("image-calls", specialise_image_calls),
        required("inline", inline),
        optional("descriptors", read_descriptors_early),
        optional("group-size", fold_group_size),
        optional("keep-vectors", keep_vectors),
        required("simplify", simplify),
        optional("planes", split_into_planes),
        optional("atomic-sums", |program| program.handle().definitions().try_for_each(retry::replace_loops)),
        optional("global-ids", global_ids),
        required("bind", bind),
        optional("extensions", |program| program.each_function(indices::restore_extensions)),
        required("private-memory", private_memory),
        required("callees", pass_inputs),
        required("pauses", insert_pauses),
        optional("weave", weave),
        optional("orient", orient),
        // One function for each stretch between barriers.
        required("regions", cut_regions),
        optional("majority", respell_majorities),
        optional("neighbours", |program| program.each_region_with_shapes(neighbours::merge)),
        optional("small-vectors", |program| program.each_region_with_shapes(neighbours::pack_small_vectors)),
        optional("wide-indices", widen_indices),
        optional("chains", regroup_chains),
        required("plan", plan),
        optional("columns", walk_columns),
        optional("prefetch-rows", prefetch_rows),
        optional("scalar-loops", optimise_scalar_loops),
        // Code for whole groups.
        required("emit", emit),
        required("tidy", |program| program.each_entry(polish::tidy)),
        optional("hoist", |program| program.each_entry(polish::hoist)),
        optional("early-constants", |program| program.each_function(polish::hide_early_constants)),
        required("short-blocks", |program| program.each_function(polish::shorten_blocks)),
    ]
}

/// The groups in a bundle: their floats fill a line of the cache.
const BUNDLE: u32 = 16;
/// The local memory of a bundle should stay within a level 2 cache.
const MOST_BUNDLED_BYTES: u64 = 1 << 20;

pub struct Program<'a, 'c> {
    pub module: &'a Module<'c>,
    pub settings: &'a Settings,
    pub llvm: &'a TargetMachine,
    pub kernels: Vec<Kernel<'a>>,
    pub callees: Callees,
}

/// A kernel, and what the passes so far have learnt and decided about it.
pub struct Kernel<'a> {
    signature: &'a KernelSignature,
    /// Its code, until that is cut into `regions`; in the end its entry point.
    function: Function,
    /// What it needed before it was bound.
    facts: KernelFacts,
    /// Whether its own vectors stay whole, rather than being split into their elements.
    keeps_vectors: bool,
    frame: Frame,
    leading_dimension: usize,
    /// The size of every group if that is known, with the dimension of the lanes first.
    group_size: Option<[u32; 3]>,
    is_woven: bool,
    /// Whether it has local memory whose size only the launch gives.
    has_local_arguments: bool,
    /// Whether a loop may repeat until another work-item acts.
    may_wait: bool,
    /// `None` until it is chosen, or a rewrite needs one.
    traversal: Option<Traversal>,
    regions: Regions,
    plans: Vec<Plan>,
    pub code: KernelCode,
}

impl<'a> Kernel<'a> {
    pub fn new(module: ir::Module, signature: &'a KernelSignature, settings: &Settings) -> Result<Self> {
        const DEFAULT_SUB_GROUP_SIZE: u32 = 8;
        const SUB_GROUP_SIZES: [u32; 4] = [4, 8, 16, 32];
        let name = &signature.name;
        let sub_group_size = signature.required_sub_group_size.unwrap_or(DEFAULT_SUB_GROUP_SIZE);
        if !SUB_GROUP_SIZES.contains(&sub_group_size) {
            return Err(
                format!("kernel '{name}' requires a sub-group size that is not one of {SUB_GROUP_SIZES:?}").into()
            );
        }
        let (facts, frame, traversal, regions, plans) = Default::default();
        Ok(Kernel {
            signature,
            function: module.function(name).ok_or_else(|| format!("kernel '{name}' has no body"))?,
            facts,
            keeps_vectors: settings.keeps_vectors(),
            frame,
            leading_dimension: 0,
            group_size: signature.required_group_size.filter(|_| signature.uniform_groups),
            is_woven: false,
            has_local_arguments: false,
            may_wait: false,
            traversal,
            regions,
            plans,
            code: KernelCode { name: name.clone(), sub_group_size, ..KernelCode::default() },
        })
    }

    /// How long rows are, if that is known.
    fn row_length(&self, extent: [u32; 3]) -> Option<u32> {
        let declared = self.signature.required_group_size.map(|size| size[self.leading_dimension]);
        match self.traversal? {
            Traversal::Bundles => Some(BUNDLE),
            Traversal::FlatGroups => self.group_size.map(|size| size.iter().product()),
            Traversal::Groups | Traversal::Tiles => self.group_size.map(|size| size[0]).or(declared),
            _ => Some(extent[self.leading_dimension]).filter(|&length| length < Fit::LONG && !self.is_woven),
        }
    }
}

impl Subject for Program<'_, '_> {
    fn listing(&self) -> String {
        let plans = self.kernels.iter().flat_map(|kernel| kernel.plans.iter().map(|plan| (&kernel.code.name, plan)));
        let walks = self.kernels.iter().filter_map(|Kernel { code, traversal, leading_dimension, .. }| {
            Some(format!("; {} is walked as {:?}, along dimension {leading_dimension}\n", code.name, (*traversal)?))
        });
        walks.chain(plans.map(|(name, plan)| format!("; a region of {name}: {plan}\n"))).collect::<String>()
            + &self.handle().listing()
    }

    fn verify(&self) -> Result<()> {
        self.module.verify().map_err(Error::from)
    }
}

impl Program<'_, '_> {
    fn handle(&self) -> ir::Module {
        ir::Module::of(self.module)
    }

    fn preparation(&self) -> Preparation<'_> {
        Preparation { optimise: self.settings.optimise, on_cpu: true, machine: Some(self.llvm) }
    }

    fn each_function(&self, rewrite: impl Fn(Function)) -> Result<()> {
        self.handle().definitions().for_each(rewrite);
        Ok(())
    }

    fn each_entry(&self, rewrite: impl Fn(Function, &TargetMachine) -> Result<()>) -> Result<()> {
        self.handle().definitions().try_for_each(|entry| rewrite(entry, self.llvm))
    }

    fn each_region(&self, rewrite: impl Fn(&Structure)) -> Result<()> {
        self.kernels.iter().flat_map(|kernel| &kernel.regions.list).for_each(|region| rewrite(&region.structure));
        self.callees.structures.values().for_each(rewrite);
        Ok(())
    }
}

impl Program<'_, '_> {
    fn each_region_with_shapes(&self, rewrite: impl Fn(&Cfg, &Shapes)) -> Result<()> {
        let lanes = self.settings.machine.native_lanes();
        let rules = Rules { seed: &input::across_lanes, lanes, assume: &|_, _| true };
        self.each_region(|region| rewrite(&region.cfg, &Shapes::new(region, &rules)))
    }
}

fn settle_floats(program: &mut Program) -> Result<()> {
    program.each_function(|function| floats::settle(function, program.settings.machine.has_fma))
}

fn assume_arguments(program: &mut Program) -> Result<()> {
    if let Effort::Fitted(known) = &program.settings.effort {
        program.kernels.iter().for_each(|kernel| fit::assume_arguments(kernel.function, kernel.signature, known));
    }
    Ok(())
}

fn specialise_image_calls(program: &mut Program) -> Result<()> {
    let known = if let Effort::Fitted(fit) = &program.settings.effort { &fit.arguments[..] } else { &[] };
    let mut calls = fit::ImageCalls::default();
    for kernel in program.kernels.iter().filter(|_| !program.settings.is_debugged) {
        calls.specialise(kernel.function, kernel.signature, known)?;
    }
    passes::run(program.handle(), "globaldce", None)
}

fn inline(program: &mut Program) -> Result<()> {
    /// Fitting takes about this long for the smallest kernel, and a millisecond more for so many instructions.
    const LEAST_MILLISECONDS: u64 = 25;
    const INSTRUCTIONS_PER_MILLISECOND: u64 = 12;
    let (graph, is_quick) = (CallGraph::new(program.handle()), program.settings.effort == Effort::Quick);
    if is_quick {
        let sizes = graph.fitted_sizes();
        for kernel in &mut program.kernels {
            let milliseconds = (LEAST_MILLISECONDS + sizes[&kernel.function] / INSTRUCTIONS_PER_MILLISECOND) as u32;
            kernel.code.fitting = Some(Fitting { milliseconds, ..Fitting::default() });
        }
    }
    let kept = match is_quick {
        _ if program.settings.is_debugged => Default::default(),
        true => graph.kept_for_size(),
        false => graph.kept_for_speed(),
    };
    passes::inline(program.module, &program.preparation(), &kept)
}

fn read_descriptors_early(program: &mut Program) -> Result<()> {
    program.kernels.iter().for_each(|kernel| fit::read_descriptors_early(kernel.function, kernel.signature));
    Ok(())
}

/// Loops over a group can then be unrolled. A kernel with no barriers keeps its sizes for `global-ids` to recognise.
fn fold_group_size(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter().filter(|kernel| KernelFacts::of(kernel.function).has_barriers()) {
        bind::bind_sizes(kernel.function, kernel.signature, kernel.code.sub_group_size);
    }
    Ok(())
}

fn keep_vectors(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter_mut().filter(|kernel| !kernel.keeps_vectors) {
        kernel.keeps_vectors = vectors::is_better_whole(kernel.function, &program.settings.machine);
    }
    Ok(())
}

fn simplify(program: &mut Program) -> Result<()> {
    let whole = FxHashSet::from_iter(
        program.kernels.iter().filter(|kernel| kernel.keeps_vectors).map(|kernel| kernel.function),
    );
    let splits = |function| !program.settings.keeps_vectors() && !whole.contains(&function);
    passes::simplify_all(program.handle(), &program.preparation(), splits)?;
    super::retarget(program.module, program.llvm);
    program.kernels.iter_mut().for_each(|kernel| kernel.facts = KernelFacts::of(kernel.function));
    Ok(())
}

fn split_into_planes(program: &mut Program) -> Result<()> {
    program.kernels.iter().filter(|kernel| !kernel.keeps_vectors).for_each(|kernel| planes::split(kernel.function));
    Ok(())
}

fn global_ids(program: &mut Program) -> Result<()> {
    let may_join = |kernel: &&Kernel| kernel.signature.uniform_groups && !kernel.facts.has_barriers();
    program.kernels.iter().filter(may_join).for_each(|kernel| ids::restore_global_ids(kernel.function));
    Ok(())
}

fn bind(program: &mut Program) -> Result<()> {
    for Kernel { function, signature, facts, code, has_local_arguments, .. } in &mut program.kernels {
        let is_local =
            |parameter: ir::Value| parameter.ty().is_pointer() && parameter.ty().address_space() == ir::space::LOCAL;
        *has_local_arguments = function.parameters().any(|parameter| parameter.is_used() && is_local(parameter));
        code.has_barriers = facts.has_barriers();
        code.prints = facts.calls(Primitive::PrintfBuffer);
        code.enqueues = facts.calls(Primitive::EnqueueState);
        code.fitting.iter_mut().for_each(|fitting| fitting.counts = loop_counts(*function));
        code.local_size = bind::bind_local_variables(*function);
        bind::bind_arguments(*function, signature)?;
        passes::lower_bulk_memory(*function);
        code.fitting.iter_mut().for_each(|fitting| fitting.sees_groups = facts.sees_groups());
    }
    program.each_function(bind::bind_address_spaces)
}

fn private_memory(program: &mut Program) -> Result<()> {
    passes::run(program.handle(), "function(unreachableblockelim,sroa)", Some(program.llvm))?;
    let frames = private::place_variables(program.handle(), program.settings.lanes != Some(1))?;
    program.kernels.iter_mut().for_each(|kernel| kernel.frame = frames[&kernel.function]);
    Ok(())
}

/// From here on only kernels read inputs, and every function has the form that [`Structure`] needs.
fn pass_inputs(program: &mut Program) -> Result<()> {
    let (module, settings) = (program.handle(), program.settings);
    let kept = bottom_up(module.definitions()).into_iter().filter(|function| !function.is_kernel());
    let kept: Vec<Function> = kept.map(callees::pass_inputs).collect();
    kept.iter().for_each(|&callee| settings.machine.adopt(callee));
    for Kernel { function, signature, facts, code, group_size, traversal, .. } in &mut program.kernels {
        if facts.has_sub_groups() {
            *traversal = Some(Traversal::FlatGroups);
            ids::flatten(*function, *group_size);
        }
        bind::bind_sizes(*function, signature, code.sub_group_size);
    }
    passes::run(module, "function(early-cse,dce)", Some(program.llvm))?;
    module.definitions().try_for_each(|function| passes::structure(function, Some(program.llvm)))?;
    program.callees = Callees::new(kept.into_iter());
    Ok(())
}

fn insert_pauses(program: &mut Program) -> Result<()> {
    for kernel in &mut program.kernels {
        kernel.may_wait = pauses::insert(kernel.function, kernel.facts.has_sub_groups());
        kernel.code.has_barriers |= kernel.may_wait;
    }
    Ok(())
}

fn weave(program: &mut Program) -> Result<()> {
    let Program { settings, llvm, .. } = *program;
    for kernel in program.kernels.iter_mut().filter(|kernel| !kernel.code.has_barriers && kernel.traversal.is_none()) {
        let (function, facts) = (kernel.function, KernelFacts::of(kernel.function));
        let sees_group = (0..3).any(|dimension| facts.asks(&[Query::LocalId, Query::GroupId], dimension));
        let Some(size) = kernel.group_size.as_mut().filter(|_| sees_group && !has_local_memory(function)) else {
            continue;
        };
        ids::expand_global_ids(function);
        bind::bind_sizes(function, kernel.signature, kernel.code.sub_group_size);
        let weave = orientation::best_weave(function, &settings.machine, *size, settings.extent());
        // The first swap moves the local dimensions too.
        let local =
            [0, weave.group].into_iter().find(|&end| end == weave.local).map_or(weave.local, |end| weave.group - end);
        ids::swap_dimensions(function, weave.group);
        ids::swap_local_dimensions(function, local);
        size.swap(0, weave.group);
        size.swap(0, local);
        if weave.is_joined {
            ids::join(function, size[0]);
        }
        (kernel.leading_dimension, kernel.is_woven) = (weave.group, true);
        passes::run_on(function, "instsimplify,early-cse,adce", Some(llvm))?;
        passes::structure(function, Some(llvm))?;
    }
    Ok(())
}

fn orient(program: &mut Program) -> Result<()> {
    let Program { settings, llvm, ref callees, ref mut kernels, .. } = *program;
    for kernel in kernels.iter_mut().filter(|kernel| kernel.traversal.is_none() && !kernel.is_woven) {
        let function = kernel.function;
        let is_of_groups = Traversal::choose(function, kernel.code.has_barriers).is_of_groups();
        let (size, extent) = (kernel.group_size.filter(|_| is_of_groups), settings.extent());
        // Only the launch of fitted code makes room for more local memory than the kernel reports.
        let may_bundle = matches!(settings.effort, Effort::Fitted(_))
            && size.is_some_and(|size| size.contains(&1))
            && kernel.code.local_size * u64::from(BUNDLE) <= MOST_BUNDLED_BYTES
            && !kernel.has_local_arguments
            && bundles::is_possible(function);
        let bundled =
            [0, 1, 2].map(|axis| may_bundle && size.is_some_and(|size| size[axis] == 1) && extent[axis] >= BUNDLE);
        let lengths = [0, 1, 2].map(|axis| size.filter(|_| !bundled[axis]).unwrap_or(extent)[axis]);
        let leading = orientation::best_dimension(function, &settings.machine, callees, lengths, bundled);
        if size.is_some_and(|size| lengths[leading] < SHORTEST_ROW && size.iter().product::<u32>() >= SHORTEST_ROW) {
            ids::flatten(function, size);
            kernel.traversal = Some(Traversal::FlatGroups);
        } else if bundled[leading] {
            ids::expand_global_ids(function);
            kernel.traversal = Some(Traversal::Bundles);
        }
        bind::bind_sizes(function, kernel.signature, kernel.code.sub_group_size);
        if kernel.traversal != Some(Traversal::FlatGroups) {
            ids::swap_dimensions(function, leading);
            kernel.group_size.iter_mut().for_each(|size| size.swap(0, leading));
            kernel.leading_dimension = leading;
        }
        if kernel.traversal == Some(Traversal::Bundles) {
            ids::join(function, 1);
            bundles::interleave_local_memory(function);
        }
        if kernel.traversal.is_some() {
            passes::run_on(function, "instsimplify,early-cse,adce", Some(llvm))?;
            passes::structure(function, Some(llvm))?;
        }
    }
    Ok(())
}

fn cut_regions(program: &mut Program) -> Result<()> {
    for kernel in &mut program.kernels {
        let (function, has_regions) = (kernel.function, kernel.code.has_barriers);
        kernel.traversal.get_or_insert_with(|| Traversal::choose(function, has_regions));
        kernel.regions = if has_regions {
            Regions::cut(function, &mut kernel.frame, program.settings.machine.native_lanes(), program.llvm)?
        } else {
            Regions::whole(function)
        };
    }
    Ok(())
}

fn respell_majorities(program: &mut Program) -> Result<()> {
    // AVX-512 has one instruction for any function of three values.
    if program.settings.machine.has_mask_registers {
        return Ok(());
    }
    program.each_region(|region| majority::respell(&region.cfg))
}

fn widen_indices(program: &mut Program) -> Result<()> {
    program
        .each_region(|region| indices::widen(&region.cfg, &Shapes::new(region, &Rules::certain(&input::across_lanes))))
}

fn regroup_chains(program: &mut Program) -> Result<()> {
    let machine = &program.settings.machine;
    let rules = Rules { lanes: machine.native_lanes(), ..Rules::certain(&input::across_lanes) };
    program.each_region(|region| {
        chains::regroup(&region.cfg, &Shapes::new(region, &rules), machine.costs);
        input::erase_unused(&region.cfg);
    })
}

fn plan(program: &mut Program) -> Result<()> {
    let Settings { machine, lanes, .. } = program.settings;
    for kernel in &mut program.kernels {
        let (width, frame) = (kernel.row_length(program.settings.extent()), &kernel.frame);
        let freedom = match *lanes {
            _ if kernel.facts.has_sub_groups() => Freedom::SubGroup(kernel.code.sub_group_size),
            Some(lanes) => Freedom::Forced(lanes),
            None => kernel.traversal.unwrap_or_default().freedom(width, kernel.code.has_barriers, frame.size()),
        };
        let regions = kernel.regions.list.iter();
        kernel.plans = regions
            .map(|region| Plan::new(&region.structure, machine, &program.callees, freedom, kernel.keeps_vectors))
            .collect();

        let code = &mut kernel.code;
        code.device_data = DeviceData::Cpu(CpuData {
            leading_dimension: kernel.leading_dimension as u8,
            dimensions_in_use: kernel.facts.dimensions_in_use() as u8,
            may_wait: kernel.may_wait,
            stack_size: None,
        });
        code.lanes = kernel.plans.iter().map(Plan::lanes).max().unwrap_or(1);
        if kernel.traversal == Some(Traversal::Bundles) {
            code.local_size *= u64::from(code.lanes);
        }
        code.private_size = frame.size();
        code.arena_fixed = frame.alignment;
        *(if code.has_barriers { &mut code.arena_per_slice } else { &mut code.arena_fixed }) +=
            frame.size() * u64::from(code.lanes);
    }
    Ok(())
}

fn walk_columns(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter_mut().filter(|kernel| kernel.traversal == Some(Traversal::Joined)) {
        if rows_share_data(&kernel.regions.list[0].structure) {
            kernel.traversal = Some(Traversal::JoinedColumns);
        }
    }
    Ok(())
}

fn prefetch_rows(program: &mut Program) -> Result<()> {
    let regions = program.kernels.iter().flat_map(|kernel| kernel.regions.list.iter().zip(&kernel.plans));
    regions.filter(|(_, plan)| plan.lanes() == 1).for_each(|(region, _)| prefetch::sparse_rows(&region.structure.cfg));
    Ok(())
}

/// Where lanes do not pay, LLVM may still find vectors in a work-item's own loops.
fn optimise_scalar_loops(program: &mut Program) -> Result<()> {
    const PASSES: &str =
        "loop(indvars),loop-vectorize,instcombine<no-verify-fixpoint>,loop-unroll<O2>,simplifycfg,early-cse";
    let regions = program.kernels.iter_mut().flat_map(|kernel| kernel.regions.list.iter_mut().zip(&kernel.plans));
    for (region, _) in regions
        .filter(|(region, plan)| plan.lanes() == 1 && region.structure.cfg.instructions_in_loops().next().is_some())
    {
        program.settings.machine.adopt(region.function);
        passes::run_on(region.function, PASSES, Some(program.llvm))?;
        passes::structure(region.function, Some(program.llvm))?;
        region.structure = Structure::new(region.function);
    }
    Ok(())
}

fn emit(program: &mut Program) -> Result<()> {
    let (machine, module) = (&program.settings.machine, program.handle());
    let emission = Emission::new(machine, &program.callees);
    for kernel in &mut program.kernels {
        kernel.function.as_value().set_name("");
        let entry = Entry {
            emission: &emission,
            regions: &kernel.regions,
            plans: &kernel.plans,
            traversal: kernel.traversal.unwrap_or_default(),
            chunk_lanes: kernel.code.lanes,
            frame: (kernel.frame.size(), kernel.frame.alignment),
            has_barriers: kernel.code.has_barriers,
            local_size: kernel.group_size,
        }
        .emit(&Builder::new(module), &kernel.signature.name);
        entry.take_debug_info_of(kernel.function);
        let regions = std::mem::take(&mut kernel.regions).list.into_iter().map(|region| region.function);
        regions.filter(|&region| region != kernel.function).for_each(Function::erase);
        std::mem::replace(&mut kernel.function, entry).erase();
    }
    passes::run(module, "globaldce", None)?;
    for function in module.definitions() {
        machine.adopt(function);
        legalise::finish(function, machine);
    }
    if cfg!(debug_assertions) { program.verify() } else { Ok(()) }
}
