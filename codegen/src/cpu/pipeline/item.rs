//! The passes over the scalar code of one work-item.

use super::program::{Kernel, Program};
use crate::Result;
use crate::analysis::{KernelFacts, bottom_up};
use crate::cpu::analyse::counts::loop_counts;
use crate::cpu::analyse::forms::Callees;
use crate::cpu::decide::traversal::Traversal;
use crate::cpu::decide::vectors;
use crate::cpu::rewrite::private::{self};
use crate::cpu::rewrite::{bind, callees, fit, floats, ids, pauses, planes};
use crate::ir::{self, Function};
use crate::passes::{self, CallGraph, Whole};
use crate::primitive::Primitive;
use cruller_core::compiler::{Effort, Fitting};
use rustc_hash::FxHashMap;

pub fn settle_floats(program: &mut Program) -> Result<()> {
    program.each_function(|function| floats::settle(function, program.settings.machine.has_fma))
}

pub fn assume_arguments(program: &mut Program) -> Result<()> {
    if let Effort::Fitted(known) = &program.settings.effort {
        program.kernels.iter().for_each(|kernel| fit::assume_arguments(kernel.function, kernel.signature, known));
    }
    Ok(())
}

pub fn specialise_image_calls(program: &mut Program) -> Result<()> {
    let known = if let Effort::Fitted(fit) = &program.settings.effort { &fit.arguments[..] } else { &[] };
    let mut calls = fit::ImageCalls::default();
    for kernel in program.kernels.iter().filter(|_| !program.settings.is_debugged && !program.settings.is_checked) {
        calls.specialise(kernel.function, kernel.signature, known)?;
    }
    passes::run(program.handle(), "globaldce", None)
}

pub fn inline(program: &mut Program) -> Result<()> {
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
        _ if program.settings.is_checked => crate::cpu::check::kept_functions(program.handle(), &graph),
        true => graph.kept_for_size(),
        false => graph.kept_for_speed(),
    };
    passes::inline(program.module, &program.preparation(), &kept)
}

pub fn read_descriptors_early(program: &mut Program) -> Result<()> {
    program.kernels.iter().for_each(|kernel| fit::read_descriptors_early(kernel.function, kernel.signature));
    Ok(())
}

/// Loops over a group can then be unrolled. A kernel with no barriers keeps its sizes for `global-ids` to recognise.
pub fn fold_group_size(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter().filter(|kernel| KernelFacts::of(kernel.function).has_barriers()) {
        bind::bind_sizes(kernel.function, kernel.signature, kernel.code.sub_group_size);
    }
    Ok(())
}

pub fn keep_vectors(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter_mut().filter(|kernel| kernel.whole == Whole::None) {
        if vectors::is_better_whole(kernel.function, &program.settings.machine) {
            kernel.whole = Whole::All;
        } else if vectors::is_better_in_words(kernel.function) {
            kernel.whole = Whole::Words;
        }
    }
    Ok(())
}

pub fn simplify(program: &mut Program) -> Result<()> {
    let of_kernels = FxHashMap::from_iter(program.kernels.iter().map(|kernel| (kernel.function, kernel.whole)));
    let whole = |function| of_kernels.get(&function).copied().unwrap_or(program.settings.whole());
    passes::simplify_all(program.handle(), &program.preparation(), whole)?;
    crate::cpu::retarget(program.module, program.llvm);
    program.kernels.iter_mut().for_each(|kernel| kernel.facts = KernelFacts::of(kernel.function));
    Ok(())
}

pub fn split_into_planes(program: &mut Program) -> Result<()> {
    program
        .kernels
        .iter()
        .filter(|kernel| kernel.whole != Whole::All)
        .for_each(|kernel| planes::split(kernel.function, kernel.whole == Whole::Words));
    Ok(())
}

pub fn global_ids(program: &mut Program) -> Result<()> {
    let may_join = |kernel: &&Kernel| kernel.signature.uniform_groups && !kernel.facts.has_barriers();
    program.kernels.iter().filter(may_join).for_each(|kernel| passes::restore_global_ids(kernel.function));
    Ok(())
}

pub fn bind(program: &mut Program) -> Result<()> {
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

pub fn private_memory(program: &mut Program) -> Result<()> {
    passes::run(program.handle(), "function(unreachableblockelim,sroa)", Some(program.llvm))?;
    let frames = private::place_variables(program.handle(), program.settings.lanes != Some(1))?;
    program.kernels.iter_mut().for_each(|kernel| kernel.frame = frames[&kernel.function]);
    Ok(())
}

/// From here on only kernels read inputs, and every function has the form that [`Structure`] needs.
pub fn pass_inputs(program: &mut Program) -> Result<()> {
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

pub fn find_sub_group_lanes(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter().filter(|kernel| kernel.facts.has_sub_groups()) {
        ids::find_sub_group_lanes(kernel.function, kernel.code.sub_group_size);
    }
    Ok(())
}

pub fn insert_pauses(program: &mut Program) -> Result<()> {
    for kernel in &mut program.kernels {
        kernel.may_wait |= pauses::insert(kernel.function, kernel.facts.has_sub_groups());
        kernel.code.has_barriers |= kernel.may_wait;
    }
    Ok(())
}
