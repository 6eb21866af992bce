//! Chooses the dimension along which work-items become lanes.
//!
//! A kernel that indexes `a[get_global_id(0) * width + get_global_id(1)]` would gather along dimension 0. It is compiled
//! with two dimensions changing places instead, and the launch changes them back.

use super::cost::Model;
use super::input;
use super::machine::Machine;
use crate::analysis::{Rules, Shapes, Structure};
use crate::ir::Function;
use crate::passes::{Primitive, Query};

/// Programs size their groups for dimension 0, so another must promise this much.
const LEAST_GAIN: f64 = 1.5;

/// Puts the best dimension first, and returns which it was.
pub fn lead_with_best_dimension(kernel: Function, machine: &Machine) -> usize {
    let has_ids_in = |dimension| {
        let mut queries = kernel.instructions().filter_map(Primitive::called_by);
        queries
            .any(|query| matches!(query, Primitive::Range(Query::GlobalId | Query::LocalId, own) if own == dimension))
    };
    let others: Vec<usize> = (1..3).filter(|&dimension| has_ids_in(dimension)).collect();
    if others.is_empty() {
        return 0;
    }
    let structure = Structure::new(kernel);
    let cost_led_by = |dimension: usize| {
        swap_dimensions(kernel, dimension);
        let lanes = machine.native_lanes();
        let shapes = Shapes::new(&structure, &Rules { seed: &input::across_lanes, lanes, assume: &|_, _| true });
        let model = Model { structure: &structure, machine, shapes: &shapes, packed: &Default::default(), lanes };
        let cost = model.memory_cycles_per_item();
        swap_dimensions(kernel, dimension);
        cost
    };
    let costs = others.into_iter().map(|dimension| (dimension, cost_led_by(dimension)));
    let (best, _) =
        costs.fold((0, cost_led_by(0) / LEAST_GAIN), |best, other| if other.1 < best.1 { other } else { best });
    swap_dimensions(kernel, best);
    best
}

fn swap_dimensions(kernel: Function, other: usize) {
    for call in kernel.instructions() {
        if let Some(Primitive::Range(_, dimension)) = Primitive::called_by(call)
            && (dimension == 0 || dimension == other)
        {
            call.set_operand(0, call.operand(0).ty().const_int((other - dimension) as i64));
        }
    }
}
