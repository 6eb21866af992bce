//! Frees a kernel that cannot tell one size of work-group from another to run in whatever blocks suit the GPU.

use std::mem::offset_of;

use super::{WARP_SIZE, assembly, entry::Entry, primitives, private};
use crate::analysis::{Cfg, KernelFacts, Rules, Shape, Shapes, Structure, is_shared_access};
use crate::ir::{Builder, Function, Opcode, Value, space};
use crate::primitive::{Primitive, Query};
use crate::{Result, passes};
use cruller_core::abi::GridTail;
use cruller_core::program::{FreeGroups, KernelSignature};

const CACHE_LINE: u32 = 128;
/// A warp is one row, or for a kernel that also walks down columns, four.
const WIDTHS: [u32; 2] = [WARP_SIZE, WARP_SIZE / 4];
/// A guess at how often a loop repeats.
const TRIPS: f64 = 16.0;
/// A shape counts as better than another if it touches this many times fewer lines.
const LEAST_GAIN: f64 = 1.3;

pub fn free(kernel: Function, signature: &KernelSignature) -> Result<Option<FreeGroups>> {
    let is_local = |value: Value| value.ty().is_pointer() && value.ty().address_space() == space::LOCAL;
    let is_bound = signature.required_group_size.is_some()
        || signature.required_sub_group_count.is_some()
        || kernel.instructions().flat_map(Value::operands).any(is_local)
        || assembly::is_in(kernel)
        || private::needs_arena(kernel)
        || may_wait(kernel);
    if is_bound {
        return Ok(None);
    }
    if signature.uniform_groups {
        passes::restore_global_ids(kernel);
        passes::run_on(kernel, "dce", None)?;
    }
    let facts = KernelFacts::of(kernel);
    if facts.sees_groups() {
        return Ok(None);
    }
    let dimensions = facts.dimensions_in_use().max(1);
    let mut free = FreeGroups { dimensions: dimensions as u32, ..FreeGroups::default() };
    if dimensions > 1 {
        passes::structure(kernel, None)?;
        let leaders = (0..dimensions).filter(|&dimension| dimension == 0 || facts.asks(&[Query::GlobalId], dimension));
        (free.leading_dimension, free.width) = best_warp(kernel, leaders);
    }
    Ok(Some(free))
}

/// Whether a loop watches other work-items, which the program may have put in other warps on purpose.
fn may_wait(kernel: Function) -> bool {
    Cfg::new(kernel).instructions_in_loops().any(|access| is_shared_access(access) && access.is_used())
}

/// The leading dimension and the width with which a warp touches the fewest cache lines.
fn best_warp(kernel: Function, leaders: impl Iterator<Item = usize>) -> (u32, u32) {
    let structure = Structure::new(kernel);
    let shapes = [0, 1, 2].map(|dimension| {
        let seed = |value| match Primitive::called_by(value)? {
            Primitive::Range(Query::GlobalId, own) => Some(Shape::strided((own == dimension).into())),
            _ => None,
        };
        Shapes::new(&structure, &Rules { seed: &seed, lanes: WARP_SIZE, assume: &|_, _| true })
    });
    let cfg = &structure.cfg;
    let accesses = Vec::from_iter(cfg.instructions().filter_map(|access| {
        let address = access.address().filter(|address| address.ty().address_space() != space::PRIVATE)?;
        let weight = TRIPS.powi(cfg.loops.around(cfg.number(access.block())).count() as i32);
        let strides = shapes.each_ref().map(|shapes| shapes.usual_stride(address));
        // One that is scattered whatever the shape would only blur the comparison.
        let is_scattered = strides[0].is_none() && strides[1].is_none() && strides[2].is_none_or(|stride| stride == 0);
        (!is_scattered).then_some((weight, strides))
    }));
    let cost = |leader: usize, width: u32| -> f64 {
        let sides = [(leader, width), (usize::from(leader != 1), WARP_SIZE / width)];
        let lines = |strides: &[Option<i64>; 3]| sides.map(|(dimension, lanes)| lines(strides[dimension], lanes));
        accesses.iter().map(|(weight, strides)| weight * lines(strides).iter().product::<f64>()).sum()
    };
    let choices = leaders.flat_map(|leader| WIDTHS.map(|width| (leader as u32, width, cost(leader, width))));
    let choices = Vec::from_iter(choices);
    let is_better = |this: f64, other: f64| this * LEAST_GAIN < other;
    let best = choices.iter().fold(choices[0], |best, &other| if is_better(other.2, best.2) { other } else { best });
    if choices.iter().any(|other| is_better(best.2, other.2)) { (best.0, best.1) } else { (0, 0) }
}

/// The cache lines that a row of lanes touches.
fn lines(stride: Option<i64>, lanes: u32) -> f64 {
    let share = stride.map_or(1.0, |bytes| (bytes.unsigned_abs() as f64 / f64::from(CACHE_LINE)).min(1.0));
    (share * f64::from(lanes)).max(1.0)
}

/// Ends the threads that lie past the range, so that blocks need not divide it.
pub fn guard(entry: &Entry) {
    let Some(free) = entry.free_groups else { return };
    let body = entry.function.entry();
    let variables = Vec::from_iter(body.instructions().filter(|variable| variable.is(Opcode::LLVMAlloca)));
    let builder = Builder::splitting_at(body.first_after_phis());
    variables.into_iter().for_each(|variable| _ = builder.insert(variable.detach()));
    let is_inside = |axis: usize| {
        let offset = offset_of!(GridTail, extent) + axis * size_of::<u64>();
        builder.below(
            primitives::thread_in_grid(&builder, axis),
            entry.read_tail(&builder, offset, builder.context.int(32)),
        )
    };
    let axes = (0..free.dimensions as usize).map(is_inside);
    let (is_inside, end) =
        (axes.fold(builder.context.bool(true), |all, one| builder.and(one, all)), builder.new_block());
    builder.branch(is_inside, body, end);
    Builder::at_end(end).ret(None);
}
