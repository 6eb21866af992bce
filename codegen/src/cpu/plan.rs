//! Chooses the lanes for a region, and what may be assumed about them.

use super::cost::Model;
use super::input::{self, is_pure};
use super::machine::Machine;
use crate::analysis::{Node, Rules, Shape, Shapes, Structure};
use crate::ir::{AtomicOp, Opcode, Value};
use rustc_hash::FxHashSet;

/// A region is not made wider than a register if that gives it more instructions than this.
const MOST_WIDENED: usize = 10_000;
/// From about this many instructions on, a region's build time is felt.
const LONG: usize = 1600;
/// A region longer than this gets no version for full slices that is only as wide as its masked one.
const MOST_DOUBLED: usize = 300;
/// More lanes cost build time, and fit fewer rows, so they must promise a gain.
const LEAST_GAIN: f64 = 1.05;

/// What limits the choice.
#[derive(Clone, Copy)]
pub enum Freedom {
    /// The cost model chooses, up to this many lanes.
    UpTo(u32),
    Forced(u32),
    /// The lanes are a sub-group, which always runs as one.
    SubGroup(u32),
}

pub struct Version {
    pub lanes: u32,
    pub shapes: Shapes,
}

/// The code that a region gets. With neither version it runs one work-item at a time.
#[derive(Default)]
pub struct Plan {
    /// For slices in which all lanes are on and every guess about ids holds: no masks, and most bounds checks scalar.
    pub full: Option<Version>,
    /// For all other slices.
    pub masked: Option<Version>,
    /// Why it was not for the cost model to decide that the region runs one work-item at a time.
    pub obstacle: Option<&'static str>,
}

impl Plan {
    pub fn lanes(&self) -> u32 {
        self.full.iter().chain(&self.masked).map(|version| version.lanes).max().unwrap_or(1)
    }

    pub fn new(structure: &Structure, machine: &Machine, freedom: Freedom) -> Plan {
        let planner = Planner::new(structure);
        let size = structure.cfg.instructions().count();
        let native = machine.native_lanes();
        let (full, masked) = match freedom {
            Freedom::UpTo(1) | Freedom::Forced(1) => return Plan::default(),
            Freedom::SubGroup(lanes) => (planner.version(lanes, |_| true), planner.version(lanes, |_| false)),
            _ if waits_on_memory(structure) => {
                return Plan {
                    obstacle: Some("a loop waits for another work-item through an atomic"),
                    ..Plan::default()
                };
            }
            Freedom::Forced(lanes) => {
                (planner.version(lanes, |_| true), planner.version(lanes.min(native), |rare| rare))
            }
            Freedom::UpTo(most) => {
                let cost = |shapes: &Shapes, lanes| Model { structure, machine, shapes, lanes }.cycles_per_item();
                let mut best = planner.version(native.min(most), |_| true);
                let (scalar_cost, mut best_cost) = (cost(&best.shapes, 1), cost(&best.shapes, best.lanes));
                for registers in [2, 4]
                    .into_iter()
                    .filter(|&registers| native * registers <= most && size * registers as usize <= MOST_WIDENED)
                {
                    let wider = planner.version(native * registers, |_| true);
                    let wider_cost = cost(&wider.shapes, wider.lanes);
                    let build_cost = (size * registers as usize) as f64 / MOST_WIDENED as f64 / 4.0;
                    if wider_cost * (LEAST_GAIN + build_cost) < best_cost {
                        (best, best_cost) = (wider, wider_cost);
                    }
                }
                // Lanes make a long region much slower to build, so they must then promise more.
                if scalar_cost < best_cost * (LEAST_GAIN + size.min(LONG) as f64 / LONG as f64 / 2.0) {
                    return Plan::default();
                }
                (best, planner.version(native.min(most), |rare| rare))
            }
        };
        let is_worthwhile = full.lanes > masked.lanes
            || size <= MOST_DOUBLED
            || (size <= LONG && full.shapes.assumed.len() > masked.shapes.assumed.len());
        Plan { full: is_worthwhile.then_some(full), masked: Some(masked), obstacle: None }
    }
}

struct Planner<'a> {
    structure: &'a Structure,
    /// The values that can be computed before the region starts.
    early: FxHashSet<Value>,
}

impl Planner<'_> {
    fn new(structure: &Structure) -> Planner<'_> {
        let mut early = FxHashSet::default();
        for instruction in structure.cfg.instructions().filter(|&instruction| is_pure(instruction)) {
            if instruction.operands().all(|operand| !operand.is_instruction() || early.contains(&operand)) {
                early.insert(instruction);
            }
        }
        Planner { structure, early }
    }

    /// Assumes each guess that can be checked early, that helps, and that `admit` allows given whether it rarely fails.
    fn version(&self, lanes: u32, admit: impl Fn(bool) -> bool) -> Version {
        let analyse = |candidates: &FxHashSet<Value>| {
            let assume = |value: Value, fails_rarely: bool| admit(fails_rarely) && candidates.contains(&value);
            Shapes::new(self.structure, &Rules { seed: &input::across_lanes, lanes, assume: &assume })
        };
        let hopeful = analyse(&self.early);
        let helpful = self.helpful(&hopeful);
        let shapes = if hopeful.assumed.iter().all(|value| helpful.contains(value)) {
            hopeful
        } else {
            analyse(&helpful.intersection(&self.early).copied().collect())
        };
        Version { lanes, shapes }
    }

    /// The values whose shape shows in an address or a branch.
    fn helpful(&self, shapes: &Shapes) -> FxHashSet<Value> {
        let mut pending: Vec<Value> =
            self.structure.cfg.instructions().filter_map(|user| user.address().or(user.condition())).collect();
        let mut helpful = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if value.is_instruction() && shapes.of(value) != Shape::Varying && helpful.insert(value) {
                pending.extend(value.operands());
            }
        }
        helpful
    }
}

/// Whether a loop may be a spin lock. In lanes, the work-item that holds the lock would wait for those that want it.
fn waits_on_memory(structure: &Structure) -> bool {
    let can_poll = |instruction: Value| match instruction.opcode() {
        Some(Opcode::LLVMAtomicCmpXchg) => true,
        Some(Opcode::LLVMAtomicRMW) => {
            // Counting hands out work; any other update can take a lock.
            let counts = [AtomicOp::LLVMAtomicRMWBinOpAdd, AtomicOp::LLVMAtomicRMWBinOpSub];
            !counts.contains(&instruction.atomic_op()) || instruction.operand(1).is_zero()
        }
        Some(Opcode::LLVMLoad) => !instruction.is_plain_access(),
        _ => false,
    };
    let cfg = &structure.cfg;
    let in_loops = (0..cfg.blocks.len()).filter(|&block| cfg.loops.innermost[block].is_some());
    let polls: FxHashSet<Value> = in_loops
        .flat_map(|block| cfg.blocks[block].instructions())
        .filter(|&instruction| can_poll(instruction))
        .collect();
    if polls.is_empty() {
        return false;
    }
    // With all else held uniform, only a poll can make a loop diverge.
    let seed = |value: Value| {
        let is_foreign = !value.is_phi() && !is_pure(value) || input::Input::of(value).is_some();
        is_foreign.then(|| if polls.contains(&value) { Shape::Varying } else { Shape::UNIFORM })
    };
    let shapes = Shapes::new(structure, &Rules::certain(&seed));
    structure.nodes().any(|node: Node| node.is_loop() && shapes.diverges(node))
}
