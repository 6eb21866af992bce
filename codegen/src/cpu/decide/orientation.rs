//! Chooses which work-items become neighbouring lanes.
//!
//! A kernel that indexes `a[get_global_id(0) * width + get_global_id(1)]` would gather along dimension 0. It is compiled
//! with two dimensions changing places instead, and the launch changes them back.

use super::model::Model;
use crate::analysis::{KernelFacts, Rules, Shape, Shapes, Structure};
use crate::cpu::analyse::effort::TRIPS;
use crate::cpu::analyse::forms::Callees;
use crate::cpu::input::Input;
use crate::cpu::machine::Machine;
use crate::ir::{Function, Value, space};
use crate::primitive::{Primitive, Query};

/// Programs size their groups for dimension 0, so another must promise this much.
const LEAST_GAIN: f64 = 1.5;
/// How much all of a kernel's work counts beside its accesses, which decide most.
const WORK_SHARE: f64 = 0.25;
/// Rows that are shorter than this leave too many lanes empty.
pub const SHORTEST_ROW: u32 = 4;

/// `lengths` are those that rows along each dimension would have, as far as that is known. Where they are of `bundles`,
/// the lanes are groups.
pub fn best_dimension(
    kernel: Function,
    machine: &Machine,
    callees: &Callees,
    lengths: [u32; 3],
    bundles: [bool; 3],
) -> usize {
    let (facts, native) = (KernelFacts::of(kernel), machine.native_lanes());
    let others = (1..3).filter(|&dimension| {
        lengths[dimension] > 1 && (bundles[dimension] || facts.asks(&[Query::GlobalId, Query::LocalId], dimension))
    });
    let others = Vec::from_iter(others);
    if others.is_empty() {
        return 0;
    }
    let structure = Structure::new(kernel);
    let cost_led_by = |dimension: usize| {
        let group = Input::Primitive(Primitive::Range(Query::GroupId, dimension));
        let steps = |input: Input| input.id_dimension() == Some(dimension) || (bundles[dimension] && input == group);
        // A short row gets a narrow slice, in which `(y * 8 + x) % 8` still counts up.
        let filled = lengths[dimension].min(native);
        let lanes = filled.next_power_of_two().max(SHORTEST_ROW);
        let shapes = shapes_along(&structure, lanes, steps);
        let model =
            Model { structure: &structure, machine, callees, shapes: &shapes, packed: &Default::default(), lanes };
        let [padding, narrowness] = [filled, native].map(|width| f64::from(lanes) / f64::from(width));
        // A bundle's work-items share less: each has its own place in local memory.
        let memory = model.memory_cycles_per_item() * if bundles[dimension] { LEAST_GAIN } else { 1.0 };
        let idle = if filled < native { (padding - narrowness) * model.cycles_per_item() } else { 0.0 };
        padding * memory + WORK_SHARE * idle
    };
    let costs = others.into_iter().map(|dimension| (dimension, cost_led_by(dimension)));
    costs.fold((0, cost_led_by(0) / LEAST_GAIN), |best, other| if other.1 < best.1 { other } else { best }).0
}

/// The shapes if the inputs that `steps` picks count up from lane to lane.
fn shapes_along(structure: &Structure, lanes: u32, steps: impl Fn(Input) -> bool) -> Shapes {
    let seed = |value| Input::of(value).map(|input| Shape::strided((input == Input::Lane || steps(input)).into()));
    Shapes::new(structure, &Rules { seed: &seed, lanes, assume: &|_, _| true })
}

/// Rows for a kernel whose groups have a known size and do not cooperate. Any of a group's dimensions can then be the
/// first, and can continue into the next group along any dimension of the range.
#[derive(Clone, Copy)]
pub struct Weave {
    pub local: usize,
    pub group: usize,
    pub is_joined: bool,
}

/// The kernel must ask for no global id. `extent` bounds the global size.
pub fn best_weave(kernel: Function, machine: &Machine, size: [u32; 3], extent: [u32; 3]) -> Weave {
    let (structure, lanes, costs) = (Structure::new(kernel), machine.native_lanes(), machine.costs);
    let cfg = &structure.cfg;
    let is_shared =
        |access: &Value| access.address().is_some_and(|address| address.ty().address_space() != space::PRIVATE);
    let accesses = Vec::from_iter(cfg.instructions().filter(is_shared));
    let strides_along = |query| {
        [0, 1, 2].map(|dimension| {
            let shapes =
                shapes_along(&structure, lanes, |input| input == Input::Primitive(Primitive::Range(query, dimension)));
            Vec::from_iter(accesses.iter().map(|access| shapes.usual_stride(access.address()?)))
        })
    };
    let (by_item, by_group) = (strides_along(Query::LocalId), strides_along(Query::GroupId));
    let cost_of = |&Weave { local, group, is_joined }: &Weave| {
        let width = size[local];
        let groups = if is_joined {
            extent[group].div_ceil(size[group]).max(if extent[group] > lanes { lanes } else { 1 })
        } else {
            1
        };
        let cost = |(index, access): (usize, &Value)| {
            let (within, between) = (by_item[local][index], by_group[group][index]);
            let stride = match width {
                1 if is_joined => between,
                _ if !is_joined || width.is_multiple_of(lanes) => within,
                _ => within.filter(|within| between == within.checked_mul(width.into())),
            };
            let bytes = kernel.module().store_size_of(access.data_type()) as i64;
            let per_slice = match stride.map(i64::abs) {
                Some(stride) if stride == 0 || stride == bytes => costs.vector_access,
                Some(stride) if stride <= 4 * bytes => costs.interleaved_access * stride as f64 / bytes as f64,
                _ => costs.gather_per_lane * f64::from(lanes),
            };
            (per_slice + costs.slice) * TRIPS.powi(cfg.loops.around(cfg.number(access.block())).count() as i32)
        };
        // Where the groups' rows do not join, the next group should at least be near.
        let is_near = |(index, _): &(usize, &Value)| by_group[group][*index].is_some();
        let near = accesses.iter().enumerate().filter(is_near).count() as f64 / accesses.len().max(1) as f64;
        let row = width.saturating_mul(groups);
        accesses.iter().enumerate().map(cost).sum::<f64>() * f64::from(row.next_multiple_of(lanes)) / f64::from(row)
            * (1.0 - 0.01 * near)
    };
    let pairs = (0..3).flat_map(|local| (0..3).map(move |group| (local, group)));
    let weaves = pairs.flat_map(|(local, group)| [true, false].map(|is_joined| Weave { local, group, is_joined }));
    let plain = Weave { local: 0, group: 0, is_joined: size[0].is_multiple_of(lanes) };
    let better =
        |best: (Weave, f64), weave: Weave| Some((weave, cost_of(&weave))).filter(|own| own.1 < best.1).unwrap_or(best);
    weaves.fold((plain, cost_of(&plain) / 1.1), better).0
}
