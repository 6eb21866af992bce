//! One kernel, from prepared scalar code to its entry point.

use super::entry::{Entry, Traversal};
use super::input::{self, Input};
use super::machine::Machine;
use super::plan::{Freedom, Plan};
use super::private::{self, Frame};
use super::region::{Regions, is_barrier};
use super::{Settings, bind, chains, index, legalise, majority, orientation, retry, spin};
use crate::analysis::{Rules, Shape, Shapes, Structure};
use crate::ir::{Builder, Function, Opcode};
use crate::passes::{self, Primitive, Query};
use crate::{Error, Result, dump};
use cruller_core::program::{KernelCode, KernelSignature};
use inkwell::targets::TargetMachine;

const DEFAULT_SUB_GROUP_SIZE: u32 = 8;
const SUB_GROUP_SIZES: [u32; 4] = [4, 8, 16, 32];
/// The private memory of all lanes should stay within a level 2 cache.
const MOST_PRIVATE_BYTES: u64 = 256 << 10;
/// The shortest rows that programs written for GPUs commonly ask for, in groups of one dimension and of several.
const USUAL_ROW: u32 = 32;
const USUAL_TILE_ROW: u32 = 16;
const NARROW_TILE_ROW: u32 = 8;

/// Replaces `kernel` by its entry point, which takes its name.
pub fn lower(
    kernel: Function,
    signature: &KernelSignature,
    settings: &Settings,
    llvm: &TargetMachine,
) -> Result<KernelCode> {
    let run = |function, passes: &str| passes::run_on(function, passes, Some(llvm));
    let calls = |wanted: fn(Primitive) -> bool| kernel.instructions().filter_map(Primitive::called_by).any(wanted);
    let sub_group_size = signature.required_sub_group_size.unwrap_or(DEFAULT_SUB_GROUP_SIZE);
    if !SUB_GROUP_SIZES.contains(&sub_group_size) {
        return Err(Error::new(format!(
            "kernel '{}' requires a sub-group size that is not one of {SUB_GROUP_SIZES:?}",
            signature.name
        )));
    }
    let has_sub_groups = calls(Primitive::is_across_sub_group);
    let dimensions_in_use = dimensions_in_use(kernel);
    let mut code = KernelCode {
        name: signature.name.clone(),
        sub_group_size,
        has_barriers: kernel.instructions().any(is_barrier),
        prints: calls(|primitive| primitive == Primitive::PrintfBuffer),
        enqueues: calls(|primitive| primitive == Primitive::EnqueueState),
        local_size: bind::bind_local_variables(kernel),
        ..KernelCode::default()
    };
    if retry::replace_loops(kernel) {
        run(kernel, "instsimplify,simplifycfg")?;
    }
    if signature.uniform_groups && !code.has_barriers {
        index::restore_global_ids(kernel);
    }
    let mut frame = Frame::default();
    bind::bind_arguments(kernel, signature)?;
    passes::lower_bulk_memory(kernel);
    if has_sub_groups {
        bind::flatten_ids(kernel);
    }
    bind::bind_primitives(kernel, signature, sub_group_size);
    legalise::pack_small_vectors(kernel);
    index::restore_extensions(kernel);
    run(kernel, "unreachableblockelim,sroa")?;
    private::place_variables(kernel, &mut frame)?;
    run(kernel, "early-cse,dce")?;
    passes::structure(kernel, Some(llvm))?;

    code.has_barriers |= spin::insert_pauses(kernel, has_sub_groups);

    let leading_dimension = if has_sub_groups || !settings.optimise || kernel.instructions().any(spin::is_pause) {
        0
    } else {
        orientation::lead_with_best_dimension(kernel, &settings.machine)
    };
    code.device_data = vec![leading_dimension as u8, dimensions_in_use];
    let mut required_size = signature.required_group_size;
    required_size.iter_mut().for_each(|size| size.swap(0, leading_dimension));
    let mut traversal = choose_traversal(kernel, code.has_barriers, has_sub_groups);
    let is_tiled = traversal == Traversal::Groups
        && reads(kernel, |input| input == Input::Primitive(Primitive::Range(Query::LocalId, 1)));
    let row_bound = row_bound(required_size, traversal, is_tiled);
    let regions = if code.has_barriers { Regions::cut(kernel, &mut frame) } else { Regions::whole(kernel) };
    let freedom = match settings.lanes {
        _ if has_sub_groups => Freedom::SubGroup(sub_group_size),
        Some(lanes) => Freedom::Forced(lanes),
        None => Freedom::UpTo {
            most: 1 << u64::from(row_bound).min(MOST_PRIVATE_BYTES / frame.size().max(1)).max(1).ilog2(),
            // Work-items that cooperate come in groups of some size.
            shortest_row: match (code.has_barriers, is_tiled) {
                (false, _) => 1,
                (true, true) => NARROW_TILE_ROW,
                (true, false) => USUAL_ROW,
            },
        },
    };
    let mut plans = Vec::new();
    for region in &regions.list {
        if code.has_barriers {
            run(region.function, "sroa,early-cse,adce,simplifycfg")?;
            passes::structure(region.function, Some(llvm))?;
        }
        plans.push(plan(region.function, &settings.machine, freedom, settings.keeps_vectors));
    }
    if traversal == Traversal::Fused && rows_share_data(&plans[0].0) {
        traversal = Traversal::FusedColumns;
    }
    code.lanes = plans.iter().map(|(_, plan)| plan.lanes()).max().unwrap_or(1);
    code.private_size = frame.size();
    code.arena_fixed = frame.alignment;
    *(if code.has_barriers { &mut code.arena_per_slice } else { &mut code.arena_fixed }) +=
        frame.size() * u64::from(code.lanes);
    if dump::is_on() {
        let describe = |(region, (_, plan)): (&super::region::Region, &(Structure, Plan))| {
            format!("; lanes: {}\n{:?}\n", plan.lanes(), region.function)
        };
        dump::file(&format!("regions-{}.ll", signature.name), || {
            regions.list.iter().zip(&plans).map(describe).collect::<String>()
        });
    }

    kernel.as_value().set_name("");
    let entry = Entry {
        machine: &settings.machine,
        regions: &regions,
        plans: &plans,
        traversal,
        chunk_lanes: code.lanes,
        frame: (frame.size(), frame.alignment),
        has_barriers: code.has_barriers,
        has_short_rows: is_tiled || traversal == Traversal::FusedColumns,
        local_size: required_size.filter(|_| signature.uniform_groups),
    }
    .emit(&Builder::new(kernel.module()), &signature.name);
    entry.take_debug_info_of(kernel);
    settings.machine.adopt(entry);
    legalise::finish(entry, &settings.machine);
    regions.list.iter().filter(|region| region.function != kernel).for_each(|region| region.function.erase());
    kernel.erase();
    Input::forget_all(entry.module());
    Ok(code)
}

fn plan(region: Function, machine: &Machine, freedom: Freedom, packs: bool) -> (Structure, Plan) {
    let structure = Structure::new(region);
    // AVX-512 has one instruction for any function of three values.
    if !machine.has_mask_registers {
        majority::respell(&structure.cfg);
    }
    let shapes = |lanes| Shapes::new(&structure, &Rules { lanes, ..Rules::certain(&input::across_lanes) });
    index::widen_indices(&structure.cfg, &shapes(0));
    chains::regroup(&structure.cfg, &shapes(machine.native_lanes()));
    super::carried::erase_unused(&structure.cfg);
    let plan = Plan::new(&structure, machine, freedom, packs);
    if plan.lanes() == 1 {
        super::widen::prefetch_rows(&structure.cfg);
    }
    (structure, plan)
}

fn dimensions_in_use(kernel: Function) -> u8 {
    let count = |primitive| match primitive {
        Primitive::Range(Query::GlobalId | Query::LocalId | Query::GroupId, dimension) => dimension as u8 + 1,
        _ => 0,
    };
    kernel.instructions().filter_map(Primitive::called_by).map(count).max().unwrap_or(0)
}

fn reads(kernel: Function, wanted: impl Fn(Input) -> bool) -> bool {
    kernel.instructions().filter_map(Input::of).any(wanted)
}

fn choose_traversal(kernel: Function, has_barriers: bool, has_sub_groups: bool) -> Traversal {
    let sees_group = |input| {
        matches!(input, Input::LocalMemory | Input::Primitive(Primitive::Range(Query::LocalId | Query::GroupId, 0)))
    };
    if has_sub_groups {
        Traversal::FlatGroups
    } else if has_barriers || reads(kernel, sees_group) {
        Traversal::Groups
    } else {
        Traversal::Fused
    }
}

/// The most lanes that the kernel's rows are likely to fill.
fn row_bound(required_size: Option<[u32; 3]>, traversal: Traversal, is_tiled: bool) -> u32 {
    match required_size {
        _ if traversal == Traversal::Fused => 64,
        Some([width, ..]) => {
            if width.is_power_of_two() {
                width.min(64)
            } else {
                (width / 2).min(64)
            }
        }
        None if is_tiled => USUAL_TILE_ROW,
        None => USUAL_ROW,
    }
}

/// Whether a loop reads memory that differs from column to column but not from row to row, as a matrix product does.
fn rows_share_data(structure: &Structure) -> bool {
    let across_rows = |value| Input::of(value).map(|input| Shape::strided((input.id_dimension() == Some(1)).into()));
    let [rows, columns] = [&across_rows as &dyn Fn(_) -> _, &input::across_lanes]
        .map(|seed| Shapes::new(structure, &Rules::certain(seed)));
    let cfg = &structure.cfg;
    let in_loops = (0..cfg.blocks.len()).filter(|&block| cfg.loops.innermost[block].is_some());
    let mut loads =
        in_loops.flat_map(|block| cfg.blocks[block].instructions()).filter(|load| load.is(Opcode::LLVMLoad));
    loads.any(|load| {
        load.ty().scalar_bits() > 0
            && load.operand(0).ty().address_space() != 0
            && rows.of(load).is_uniform()
            && !columns.of(load).is_uniform()
    })
}
