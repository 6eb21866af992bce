//! Chooses the lanes for a region, and what may be assumed about them.

use super::model::Model;
use crate::analysis::{Rules, Shape, Shapes, Stride, Structure, guess_of};
use crate::cpu::analyse::forms::Callees;
use crate::cpu::analyse::packing::packed_values;
use crate::cpu::analyse::polls::polling_loops;
use crate::cpu::input::{self, Input, is_place, is_pure};
use crate::cpu::machine::Machine;
use crate::ir::{Opcode, Value};
use rustc_hash::FxHashSet;

/// A region is not made wider than a register if that gives it more instructions than this.
const MOST_WIDENED: usize = 10_000;
/// From about this many instructions on, a region's build time is felt.
const LONG: usize = 1600;
/// Up to this many instructions, one more version of a region costs little to build.
const SHORT: usize = 300;
/// More lanes cost build time, and fit fewer rows, so they must promise a gain.
const LEAST_GAIN: f64 = 1.05;
/// So few checks for edges are cheaper to make for each slice than to search for the stretches where they hold.
const MOST_CHECKED_ALONE: usize = 2;
/// How much slower than the cost model says masked code is when it has to check and fall back at each access.
const FAILED_GUESS_PENALTY: f64 = 3.0;

/// What limits the choice.
#[derive(Clone, Copy)]
pub enum Freedom {
    /// The cost model chooses, up to `most` lanes. Rows below `shortest_row` get no code of their own.
    UpTo {
        most: u32,
        shortest_row: u32,
    },
    Forced(u32),
    /// The lanes are a sub-group, which always runs as one.
    SubGroup(u32),
}

#[derive(Default)]
pub struct Version {
    pub lanes: u32,
    pub shapes: Shapes,
    /// The vectors that stay whole.
    pub packed: FxHashSet<Value>,
    /// The assumptions that hold for long stretches of a row, so that one check serves many slices.
    pub lasting: Vec<Value>,
    /// Whether some of those are about edges, and so fail in most rows somewhere. The others fail only by overflow.
    pub has_edges: bool,
}

/// The code that a region gets. With no version it runs one work-item at a time.
#[derive(Default)]
pub struct Plan {
    /// For slices in which all lanes are on and every guess about ids holds: no masks, and most bounds checks scalar.
    pub full: Option<Version>,
    /// As `full`, but only as wide as `masked`, for rows too short for that. Without mask registers, masks are costly.
    pub narrow: Option<Version>,
    /// For all other slices.
    pub masked: Option<Version>,
    /// If there is scalar code too: the most work-items that it runs faster than a masked slice. It also takes the
    /// slices that fail the masked version's checks.
    pub most_scalar: Option<u32>,
    /// For the user, if there is no version.
    pub why_scalar: &'static str,
}

impl std::fmt::Display for Plan {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (name, version) in [("full", &self.full), ("narrow", &self.narrow), ("masked", &self.masked)] {
            version.iter().try_for_each(|version| write!(out, "{name} with {} lanes; ", version.lanes))?;
        }
        out.write_str(if self.masked.is_none() || self.most_scalar.is_some() { "scalar" } else { "no scalar" })
    }
}

impl Plan {
    pub fn lanes(&self) -> u32 {
        self.full.iter().chain(&self.masked).map(|version| version.lanes).max().unwrap_or(1)
    }

    /// `packs` says that the kernel's own vectors are to stay whole.
    pub fn new(structure: &Structure, machine: &Machine, callees: &Callees, freedom: Freedom, packs: bool) -> Plan {
        let scalar = |why_scalar| Plan { why_scalar, ..Plan::default() };
        match freedom {
            Freedom::Forced(1) => return scalar("the build options ask for that"),
            Freedom::UpTo { most: 1, .. } => {
                return scalar("its rows are too short or its private memory is too large");
            }
            _ => {}
        }
        let planner = Planner::new(structure, machine, callees, packs);
        let native = machine.native_lanes();
        match freedom {
            Freedom::SubGroup(lanes) => planner.pair(planner.optimistic(lanes), planner.version(lanes, |_, _| false)),
            // Lanes would mostly spoil each other's attempts.
            _ if !polling_loops(structure).is_empty() => scalar("a loop repeats on the result of an atomic"),
            Freedom::Forced(lanes) => {
                planner.pair(planner.optimistic(lanes), planner.version(lanes.min(native), |_, rare| rare))
            }
            Freedom::UpTo { most, shortest_row } => {
                // Each width would need its own copies of the callees.
                let has_calls = structure.cfg.instructions().any(|call| call.defined_callee().is_some());
                let most = if has_calls { most.min(native) } else { most };
                let plan = planner.cheapest_version(most).map(|full| planner.around(full, shortest_row));
                plan.unwrap_or_else(|| scalar("the cost model expects no gain from lanes"))
            }
        }
    }
}

struct Planner<'a> {
    structure: &'a Structure,
    /// The values that can be computed before the region starts.
    early: FxHashSet<Value>,
    machine: &'a Machine,
    callees: &'a Callees,
    packs: bool,
    /// The count of instructions.
    size: usize,
}

impl<'a> Planner<'a> {
    fn new(structure: &'a Structure, machine: &'a Machine, callees: &'a Callees, packs: bool) -> Self {
        let mut early = FxHashSet::default();
        for instruction in
            structure.cfg.instructions().filter(|&instruction| is_pure(instruction) || is_place(instruction))
        {
            if instruction.operands().all(|operand| !operand.is_instruction() || early.contains(&operand)) {
                early.insert(instruction);
            }
        }
        Planner { structure, early, machine, callees, packs, size: structure.cfg.instructions().count() }
    }

    fn pair(&self, full: Version, masked: Version) -> Plan {
        let is_worthwhile = full.lanes > masked.lanes
            || self.size <= SHORT
            || (self.size <= LONG && full.shapes.assumed.len() > masked.shapes.assumed.len());
        Plan { full: is_worthwhile.then_some(full), masked: Some(masked), ..Plan::default() }
    }

    /// Adds the versions for the slices that `full` cannot run.
    fn around(&self, full: Version, shortest_row: u32) -> Plan {
        let (lanes, is_short) = (self.machine.native_lanes().min(full.lanes), self.size <= SHORT);
        let (optimistic, has_cheap_masks) = (self.optimistic(lanes), self.machine.has_mask_registers);
        let leaves_failures = is_short && self.is_scalar_better_if_guesses_fail(&optimistic);
        let masked = self.version(lanes, |value, rare| rare || (leaves_failures && is_index_guess(value)));
        let masked_cycles =
            self.cycles(&masked) * f64::from(lanes) + if has_cheap_masks { 0.0 } else { self.machine.costs.masking };
        let most_scalar = ((masked_cycles / self.scalar_cycles(&masked.shapes)) as u32).min(lanes - 1);
        Plan {
            narrow: (is_short && full.lanes > lanes.max(shortest_row) && !has_cheap_masks).then_some(optimistic),
            most_scalar: (leaves_failures || (self.size <= 2 * SHORT && shortest_row <= most_scalar))
                .then_some(most_scalar),
            ..self.pair(full, masked)
        }
    }

    /// What the cost model expects of a version, for each work-item.
    fn cycles(&self, &Version { lanes, ref shapes, ref packed, ref lasting, .. }: &Version) -> f64 {
        let checks = (shapes.assumed.len() - lasting.len()) as f64 * self.machine.costs.check / f64::from(lanes);
        Model { structure: self.structure, machine: self.machine, callees: self.callees, shapes, packed, lanes }
            .cycles_per_item()
            + checks
    }

    fn scalar_cycles(&self, shapes: &Shapes) -> f64 {
        let Self { structure, machine, callees, .. } = self;
        Model { structure, machine, callees, shapes, packed: &FxHashSet::default(), lanes: 1 }.cycles_per_item()
    }

    /// The version with up to `most` lanes that the cost model favours, or `None` if that is one lane.
    fn cheapest_version(&self, most: u32) -> Option<Version> {
        let (fewest, factors): (_, &[u32]) =
            if self.packs { (2, &[2, 4, 8]) } else { (self.machine.native_lanes().min(most), &[2, 4]) };
        let mut best = self.optimistic(fewest);
        let (scalar_cost, mut best_cost) = (self.scalar_cycles(&best.shapes), self.cycles(&best));
        for &factor in factors {
            let widened = self.size * factor as usize;
            if fewest * factor <= most && widened <= MOST_WIDENED {
                let wider = self.optimistic(fewest * factor);
                let (wider_cost, build_cost) = (self.cycles(&wider), widened as f64 / MOST_WIDENED as f64 / 4.0);
                if wider_cost * (LEAST_GAIN + build_cost) < best_cost {
                    (best, best_cost) = (wider, wider_cost);
                }
            }
        }
        // Lanes make a long region much slower to build, so they must then promise more.
        (scalar_cost >= best_cost * (LEAST_GAIN + self.size.min(LONG) as f64 / LONG as f64 / 2.0)).then_some(best)
    }

    /// In `i % step` with a short step, as transforms and sorts have it, every slice breaks the guess. Its accesses are
    /// then scattered, which a region with little else to do cannot make up for.
    fn is_scalar_better_if_guesses_fail(&self, &Version { lanes, ref shapes, ref packed, .. }: &Version) -> bool {
        let may_fail = |value: &Value| is_index_guess(*value) && !fails_rarely(*value, shapes, lanes);
        let failed: FxHashSet<Value> = shapes.assumed.iter().copied().filter(may_fail).collect();
        let seed = |value| if failed.contains(&value) { Some(Shape::Varying) } else { input::across_lanes(value) };
        !failed.is_empty() && {
            let Self { structure, machine, callees, .. } = self;
            let shapes = &Shapes::new(structure, &Rules { seed: &seed, lanes, assume: &|_, _| true });
            let scattered = Model { structure, machine, callees, shapes, packed, lanes }.cycles_per_item();
            self.scalar_cycles(shapes) < scattered * FAILED_GUESS_PENALTY
        }
    }

    /// The version that assumes every guess that can be checked early.
    fn optimistic(&self, lanes: u32) -> Version {
        self.version(lanes, |_, _| true)
    }

    /// Assumes each guess that can be checked early, that helps, and that `admit` allows given whether it rarely fails.
    fn version(&self, lanes: u32, admit: impl Fn(Value, bool) -> bool) -> Version {
        let analyse = |candidates: &FxHashSet<Value>| {
            let assume = |value: Value, fails_rarely: bool| admit(value, fails_rarely) && candidates.contains(&value);
            // Work-items that each keep their own place are nearly always at the same one, and then need no masks.
            let together = Shape::Likely { stride: Stride::Constant(0), fails_rarely: false };
            let seed = |value| {
                if is_place(value) && assume(value, false) { Some(together) } else { input::across_lanes(value) }
            };
            Shapes::new(self.structure, &Rules { seed: &seed, lanes, assume: &assume })
        };
        let optimistic = analyse(&self.early);
        let helpful = self.helpful(&optimistic);
        let shapes = if optimistic.assumed.iter().all(|value| helpful.contains(value)) {
            optimistic
        } else {
            analyse(&helpful.intersection(&self.early).copied().collect())
        };
        let packed = packed_values(&self.structure.cfg, &shapes, lanes, self.packs);
        let is_rare = |value| fails_rarely(value, &shapes, lanes);
        let mut lasting = self.lasting(&shapes, |value| is_rare(value) || is_edge(value));
        let has_edges = lasting.iter().filter(|&&value| !is_rare(value)).count() > MOST_CHECKED_ALONE;
        if !has_edges {
            lasting = self.lasting(&shapes, is_rare);
        }
        Version { lanes, lasting, has_edges, shapes, packed }
    }

    fn lasting(&self, shapes: &Shapes, lasts: impl Fn(Value) -> bool) -> Vec<Value> {
        let mut linear_in_row = FxHashSet::default();
        let assumed: FxHashSet<Value> = shapes.assumed.iter().copied().collect();
        for value in self.structure.cfg.instructions().filter(|value| self.early.contains(value)) {
            let is_linear = match Input::of(value) {
                Some(input) => !matches!(input, Input::Chunk | Input::Lane | Input::FirstLane | Input::SubGroupLane),
                None if assumed.contains(&value) => lasts(value),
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

    /// The values whose shape shows in an address, a branch or a call.
    fn helpful(&self, shapes: &Shapes) -> FxHashSet<Value> {
        let mut pending: Vec<Value> =
            self.structure.cfg.instructions().filter_map(|user| user.address().or(user.condition())).collect();
        let calls = self.structure.cfg.instructions().filter(|call| call.defined_callee().is_some());
        pending.extend(calls.flat_map(Value::arguments));
        let mut helpful = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if value.is_instruction() && shapes.of(value) != Shape::Varying && helpful.insert(value) {
                pending.extend(value.operands());
            }
        }
        helpful
    }
}

/// Whether this compares an index with a bound, or clamps it.
fn is_edge(guess: Value) -> bool {
    guess.is(Opcode::LLVMICmp) || guess.is(Opcode::LLVMCall)
}

/// A comparison or a place that differs between lanes only needs a mask.
fn is_index_guess(value: Value) -> bool {
    !value.is(Opcode::LLVMICmp) && !is_place(value)
}

fn fails_rarely(value: Value, shapes: &Shapes, lanes: u32) -> bool {
    guess_of(value, &|operand| shapes.of(operand), lanes).is_some_and(|guess| guess.fails_rarely)
}
