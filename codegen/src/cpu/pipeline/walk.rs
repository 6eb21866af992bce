//! The passes that choose which work-items are lanes, and the order in which they run.

use super::program::{BUNDLE, Program};
use crate::Result;
use crate::analysis::KernelFacts;
use crate::cpu::decide::orientation::{self, SHORTEST_ROW};
use crate::cpu::decide::traversal::{Traversal, has_local_memory, rows_share_data};
use crate::cpu::rewrite::{bind, bundles, ids};
use crate::passes;
use crate::primitive::Query;
use cruller_core::compiler::Effort;

/// The local memory of a bundle should stay within a level 2 cache.
const MOST_BUNDLED_BYTES: u64 = 1 << 20;

pub fn weave(program: &mut Program) -> Result<()> {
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

pub fn orient(program: &mut Program) -> Result<()> {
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

pub fn walk_columns(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter_mut().filter(|kernel| kernel.traversal == Some(Traversal::Joined)) {
        if rows_share_data(&kernel.regions.list[0].structure) {
            kernel.traversal = Some(Traversal::JoinedColumns);
        }
    }
    Ok(())
}
