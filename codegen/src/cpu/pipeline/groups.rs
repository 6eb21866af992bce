//! The passes that plan each region of a kernel, and make of them the code for whole groups.

use super::program::Program;
use crate::Result;
use crate::analysis::{Rules, Shapes, Structure};
use crate::cpu::Settings;
use crate::cpu::decide::plan::{Freedom, Plan};
use crate::cpu::decide::traversal::Traversal;
use crate::cpu::emit::{Emission, Entry};
use crate::cpu::input;
use crate::cpu::rewrite::regions::Regions;
use crate::cpu::rewrite::{chains, indices, legalise, majority, neighbours, prefetch};
use crate::ir::{Builder, Function};
use crate::passes;
use crate::pipeline::Subject;
use cruller_core::compiler::Effort;
use cruller_core::program::{CpuData, DeviceData};

pub fn cut_regions(program: &mut Program) -> Result<()> {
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

pub fn respell_majorities(program: &mut Program) -> Result<()> {
    // AVX-512 has one instruction for any function of three values.
    if program.settings.machine.has_mask_registers {
        return Ok(());
    }
    program.each_region(|region| majority::respell(&region.cfg))
}

pub fn merge_neighbours(program: &mut Program) -> Result<()> {
    let has_small_buffers = matches!(&program.settings.effort, Effort::Fitted(fit) if fit.has_small_buffers);
    program.each_region_with_shapes(|cfg, shapes| neighbours::merge(cfg, shapes, has_small_buffers))
}

pub fn widen_indices(program: &mut Program) -> Result<()> {
    program
        .each_region(|region| indices::widen(&region.cfg, &Shapes::new(region, &Rules::certain(&input::across_lanes))))
}

pub fn regroup_chains(program: &mut Program) -> Result<()> {
    let machine = &program.settings.machine;
    let rules = Rules { lanes: machine.native_lanes(), ..Rules::certain(&input::across_lanes) };
    program.each_region(|region| {
        chains::regroup(&region.cfg, &Shapes::new(region, &rules), machine.costs);
        input::erase_unused(&region.cfg);
    })
}

pub fn plan(program: &mut Program) -> Result<()> {
    let Settings { machine, lanes, .. } = program.settings;
    for kernel in &mut program.kernels {
        let (width, frame) = (kernel.row_length(program.settings.extent()), &kernel.frame);
        let freedom = match *lanes {
            _ if kernel.facts.has_sub_groups() => Freedom::SubGroup(kernel.code.sub_group_size),
            Some(lanes) => Freedom::Forced(lanes),
            None => kernel.traversal.unwrap_or_default().freedom(width, kernel.code.has_barriers, frame.size()),
        };
        let (regions, packs) = (kernel.regions.list.iter(), kernel.whole == passes::Whole::All);
        kernel.plans =
            regions.map(|region| Plan::new(&region.structure, machine, &program.callees, freedom, packs)).collect();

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

pub fn prefetch_rows(program: &mut Program) -> Result<()> {
    let regions = program.kernels.iter().flat_map(|kernel| kernel.regions.list.iter().zip(&kernel.plans));
    regions.filter(|(_, plan)| plan.lanes() == 1).for_each(|(region, _)| prefetch::sparse_rows(&region.structure.cfg));
    Ok(())
}

/// Where lanes do not pay, LLVM may still find vectors in a work-item's own loops.
pub fn optimise_scalar_loops(program: &mut Program) -> Result<()> {
    // `instcombine` would move a conversion onto a constant, and fold one that is out of range to any value.
    // Unrolling a loop of unknown length would give it a second exit to mispredict.
    const PASSES: &str = "loop(indvars),loop-vectorize,instsimplify,loop-unroll<O2;no-runtime>,simplifycfg,early-cse";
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

pub fn emit(program: &mut Program) -> Result<()> {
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
