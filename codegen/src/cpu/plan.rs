//! Chooses the lanes for a region, and what may be assumed about them.

use super::cost::Model;
use super::input::{self, Input, is_pure};
use super::machine::Machine;
use super::widen::packed_values;
use crate::analysis::{Node, Rules, Shape, Shapes, Structure, guess_of};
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
/// What each slice pays for the check of one assumption.
const CHECK_CYCLES: f64 = 1.5;
/// How much slower than the cost model says masked code is when it has to check and fall back at each access.
const FAILED_GUESS_PENALTY: f64 = 3.0;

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
    /// The vectors that stay whole.
    pub packed: FxHashSet<Value>,
    /// The assumptions that only an overflow breaks. One check of them serves the rest of a row.
    pub lasting: Vec<Value>,
}

/// The code that a region gets. With neither version it runs one work-item at a time.
#[derive(Default)]
pub struct Plan {
    /// For slices in which all lanes are on and every guess about ids holds: no masks, and most bounds checks scalar.
    pub full: Option<Version>,
    /// For all other slices.
    pub masked: Option<Version>,
    /// Whether the masked version counts on guesses that may often fail, and leaves such slices to scalar code.
    pub has_scalar_fallback: bool,
    /// Why it was not for the cost model to decide that the region runs one work-item at a time.
    pub obstacle: Option<&'static str>,
}

impl Plan {
    pub fn lanes(&self) -> u32 {
        self.full.iter().chain(&self.masked).map(|version| version.lanes).max().unwrap_or(1)
    }

    /// `packs` says that the kernel's own vectors are to stay whole.
    pub fn new(structure: &Structure, machine: &Machine, freedom: Freedom, packs: bool) -> Plan {
        let planner = Planner::new(structure, packs);
        let size = structure.cfg.instructions().count();
        let native = machine.native_lanes();
        let mut has_scalar_fallback = false;
        let (full, masked) = match freedom {
            Freedom::UpTo(1) | Freedom::Forced(1) => return Plan::default(),
            Freedom::SubGroup(lanes) => (planner.version(lanes, |_, _| true), planner.version(lanes, |_, _| false)),
            _ if waits_on_memory(structure) => {
                return Plan {
                    obstacle: Some("a loop waits for another work-item through an atomic"),
                    ..Plan::default()
                };
            }
            Freedom::Forced(lanes) => {
                (planner.version(lanes, |_, _| true), planner.version(lanes.min(native), |_, rare| rare))
            }
            Freedom::UpTo(most) => {
                let Some(best) = planner.cheapest_version(machine, most, size) else { return Plan::default() };
                let lanes = native.min(best.lanes);
                has_scalar_fallback = size <= MOST_DOUBLED && planner.is_scalar_better_if_guesses_fail(machine, lanes);
                let masked =
                    planner.version(lanes, |value, rare| rare || (has_scalar_fallback && is_index_guess(value)));
                (best, masked)
            }
        };
        let is_worthwhile = full.lanes > masked.lanes
            || size <= MOST_DOUBLED
            || (size <= LONG && full.shapes.assumed.len() > masked.shapes.assumed.len());
        Plan { full: is_worthwhile.then_some(full), masked: Some(masked), has_scalar_fallback, obstacle: None }
    }
}

struct Planner<'a> {
    structure: &'a Structure,
    /// The values that can be computed before the region starts.
    early: FxHashSet<Value>,
    packs: bool,
}

impl Planner<'_> {
    fn new(structure: &Structure, packs: bool) -> Planner<'_> {
        let mut early = FxHashSet::default();
        for instruction in structure.cfg.instructions().filter(|&instruction| is_pure(instruction)) {
            if instruction.operands().all(|operand| !operand.is_instruction() || early.contains(&operand)) {
                early.insert(instruction);
            }
        }
        Planner { structure, early, packs }
    }

    /// The version with up to `most` lanes that the cost model favours, or `None` if that is one lane.
    fn cheapest_version(&self, machine: &Machine, most: u32, size: usize) -> Option<Version> {
        let structure = self.structure;
        let cost = |&Version { lanes, ref shapes, ref packed, ref lasting }: &Version| {
            let checks = (shapes.assumed.len() - lasting.len()) as f64 * CHECK_CYCLES / f64::from(lanes);
            Model { structure, machine, shapes, packed, lanes }.cycles_per_item() + checks
        };
        let fewest = if self.packs { 2 } else { machine.native_lanes().min(most) };
        let mut best = self.version(fewest, |_, _| true);
        let mut best_cost = cost(&best);
        let scalar_cost = Model { structure, machine, shapes: &best.shapes, packed: &FxHashSet::default(), lanes: 1 }
            .cycles_per_item();
        let factors: &[u32] = if self.packs { &[2, 4, 8] } else { &[2, 4] };
        for &factor in
            factors.iter().filter(|&&factor| fewest * factor <= most && size * factor as usize <= MOST_WIDENED)
        {
            let wider = self.version(fewest * factor, |_, _| true);
            let (wider_cost, build_cost) = (cost(&wider), (size * factor as usize) as f64 / MOST_WIDENED as f64 / 4.0);
            if wider_cost * (LEAST_GAIN + build_cost) < best_cost {
                (best, best_cost) = (wider, wider_cost);
            }
        }
        // Lanes make a long region much slower to build, so they must then promise more.
        (scalar_cost >= best_cost * (LEAST_GAIN + size.min(LONG) as f64 / LONG as f64 / 2.0)).then_some(best)
    }

    /// In `i % step` with a short step, as transforms and sorts have it, every slice breaks the guess. Its accesses are
    /// then scattered, which a region with little else to do cannot make up for.
    fn is_scalar_better_if_guesses_fail(&self, machine: &Machine, lanes: u32) -> bool {
        let (structure, hopeful) = (self.structure, self.version(lanes, |_, _| true));
        let may_fail = |value: &Value| is_index_guess(*value) && !fails_rarely(*value, &hopeful.shapes, lanes);
        let failed: FxHashSet<Value> = hopeful.shapes.assumed.iter().copied().filter(may_fail).collect();
        let seed = |value| if failed.contains(&value) { Some(Shape::Varying) } else { input::across_lanes(value) };
        !failed.is_empty() && {
            let shapes = Shapes::new(structure, &Rules { seed: &seed, lanes, assume: &|_, _| true });
            let cost = |lanes, packed| Model { structure, machine, shapes: &shapes, packed, lanes }.cycles_per_item();
            cost(1, &FxHashSet::default()) < cost(lanes, &hopeful.packed) * FAILED_GUESS_PENALTY
        }
    }

    /// Assumes each guess that can be checked early, that helps, and that `admit` allows given whether it rarely fails.
    fn version(&self, lanes: u32, admit: impl Fn(Value, bool) -> bool) -> Version {
        let analyse = |candidates: &FxHashSet<Value>| {
            let assume = |value: Value, fails_rarely: bool| admit(value, fails_rarely) && candidates.contains(&value);
            Shapes::new(self.structure, &Rules { seed: &input::across_lanes, lanes, assume: &assume })
        };
        let hopeful = analyse(&self.early);
        let helpful = self.helpful(&hopeful);
        let shapes = if hopeful.assumed.iter().all(|value| helpful.contains(value)) {
            hopeful
        } else {
            analyse(&helpful.intersection(&self.early).copied().collect())
        };
        let packed = if self.packs { packed_values(&self.structure.cfg, &shapes, lanes) } else { FxHashSet::default() };
        Version { lanes, lasting: self.lasting(&shapes, lanes), shapes, packed }
    }

    fn lasting(&self, shapes: &Shapes, lanes: u32) -> Vec<Value> {
        let mut linear_in_row = FxHashSet::default();
        let assumed: FxHashSet<Value> = shapes.assumed.iter().copied().collect();
        for value in self.structure.cfg.instructions().filter(|value| self.early.contains(value)) {
            let is_linear = match Input::of(value) {
                Some(input) => !matches!(input, Input::Chunk | Input::Lane | Input::FirstLane),
                None if assumed.contains(&value) => fails_rarely(value, shapes, lanes),
                None => shapes.of(value).is_linear(),
            };
            if is_linear
                && value.operands().all(|operand| !operand.is_instruction() || linear_in_row.contains(&operand))
            {
                linear_in_row.insert(value);
            }
        }
        shapes.assumed.iter().copied().filter(|value| linear_in_row.contains(value)).collect()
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

/// A comparison that differs between lanes only needs a mask.
fn is_index_guess(value: Value) -> bool {
    !value.is(Opcode::LLVMICmp)
}

fn fails_rarely(value: Value, shapes: &Shapes, lanes: u32) -> bool {
    guess_of(value, &|operand| shapes.of(operand), lanes).is_some_and(|guess| guess.fails_rarely)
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
        let is_foreign = !value.is_phi() && !is_pure(value) || Input::of(value).is_some();
        is_foreign.then(|| if polls.contains(&value) { Shape::Varying } else { Shape::UNIFORM })
    };
    let shapes = Shapes::new(structure, &Rules::certain(&seed));
    structure.nodes().any(|node: Node| node.is_loop() && shapes.diverges(node))
}
