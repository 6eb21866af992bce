//! The passes that take some kernels from the shared IR to a processor's code.

mod groups;
mod item;
mod program;
mod tools;
mod walk;

pub use program::{Kernel, Program};

use crate::cpu::rewrite::{indices, neighbours, polish, schedule, shorts, windows};
use crate::passes;
use crate::passes::retry;
use crate::pipeline::{Pass, optional, required};

pub fn passes<'a, 'c>() -> Vec<Pass<Program<'a, 'c>>> {
    vec![
        // Scalar code for one work-item.
        required("marks", tools::mark),
        required("define", |program| passes::define_all(program.module, &program.preparation())),
        required("settle-floats", item::settle_floats),
        optional("arguments", item::assume_arguments),
        optional("image-calls", item::specialise_image_calls),
        required("inline", item::inline),
        required("checks", tools::add_checks),
        optional("descriptors", item::read_descriptors_early),
        optional("group-size", item::fold_group_size),
        optional("keep-vectors", item::keep_vectors),
        required("simplify", item::simplify),
        required("variables", tools::complete_variables),
        optional("planes", item::split_into_planes),
        optional("atomic-sums", |program| program.handle().definitions().try_for_each(retry::replace_loops)),
        optional("global-ids", item::global_ids),
        required("bind", item::bind),
        optional("extensions", |program| program.each_function(indices::restore_extensions)),
        optional("quotients", |program| program.each_function(indices::restore_quotients)),
        required("private-memory", item::private_memory),
        required("callees", item::pass_inputs),
        optional("sub-group-lanes", item::find_sub_group_lanes),
        required("pauses", item::insert_pauses),
        optional("weave", walk::weave),
        optional("orient", walk::orient),
        optional("class-tests", |program| program.each_function(passes::lower_class_tests)),
        // One function for each stretch between barriers.
        required("regions", groups::cut_regions),
        optional("majority", groups::respell_majorities),
        optional("neighbours", groups::merge_neighbours),
        optional("small-vectors", |program| program.each_region_with_shapes(neighbours::pack_small_vectors)),
        optional("windows", |program| program.each_region_with_shapes(windows::compare_differences)),
        optional("wide-indices", groups::widen_indices),
        optional("shorts", |program| program.each_region_with_shapes(shorts::narrow)),
        optional("chains", groups::regroup_chains),
        required("plan", groups::plan),
        required("explain", tools::explain),
        required("region-variables", tools::repeat_variables),
        optional("columns", walk::walk_columns),
        optional("prefetch-rows", groups::prefetch_rows),
        optional("scalar-loops", groups::optimise_scalar_loops),
        // Code for whole groups.
        required("emit", groups::emit),
        required("tidy", |program| program.each_entry(polish::tidy)),
        optional("hoist", |program| program.each_entry(polish::hoist)),
        optional("late-loads", |program| program.each_function(schedule::delay_loads)),
        optional("early-constants", |program| program.each_function(polish::hide_early_constants)),
        required("variable-slots", tools::describe_variables),
        required("short-blocks", |program| program.each_function(polish::shorten_blocks)),
    ]
}
