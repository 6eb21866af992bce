//! Chooses the dimension along which work-items become lanes.
//!
//! A kernel that indexes `a[get_global_id(0) * width + get_global_id(1)]` would gather along dimension 0. It is compiled
//! with two dimensions changing places instead, and the launch changes them back.

use super::model::Model;
use crate::analysis::{KernelFacts, Rules, Shape, Shapes, Structure};
use crate::cpu::analyse::forms::Callees;
use crate::cpu::input::Input;
use crate::cpu::machine::Machine;
use crate::ir::Function;
use crate::passes::Query;

/// Programs size their groups for dimension 0, so another must promise this much.
const LEAST_GAIN: f64 = 1.5;

pub fn best_dimension(kernel: Function, machine: &Machine, callees: &Callees) -> usize {
    let facts = KernelFacts::of(kernel);
    let others = Vec::from_iter((1..3).filter(|&dimension| facts.asks(&[Query::GlobalId, Query::LocalId], dimension)));
    if others.is_empty() {
        return 0;
    }
    let (structure, lanes) = (Structure::new(kernel), machine.native_lanes());
    let cost_led_by = |dimension: usize| {
        let steps = |input: Input| input == Input::Lane || input.id_dimension() == Some(dimension);
        let seed = |value| Input::of(value).map(|input| Shape::strided(steps(input).into()));
        let shapes = Shapes::new(&structure, &Rules { seed: &seed, lanes, assume: &|_, _| true });
        Model { structure: &structure, machine, callees, shapes: &shapes, packed: &Default::default(), lanes }
            .memory_cycles_per_item()
    };
    let costs = others.into_iter().map(|dimension| (dimension, cost_led_by(dimension)));
    costs.fold((0, cost_led_by(0) / LEAST_GAIN), |best, other| if other.1 < best.1 { other } else { best }).0
}
