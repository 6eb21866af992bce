//! Estimates the cycles that one work-item spends in a region, for a number of lanes.
//!
//! Each loop is bound either by throughput or by the latency of its longest recurrence. More lanes spread that latency
//! over more work-items, until the registers run out or the lanes stop agreeing.

use crate::analysis::{Node, Shape, Shapes, Structure};
use crate::cpu::analyse::access::{Access, Pattern};
use crate::cpu::analyse::effort::{TRIPS, delay, is_free, is_slow_float, peak_live};
use crate::cpu::analyse::forms::Callees;
use crate::cpu::analyse::nearby::cycles_from_windows;
use crate::cpu::analyse::operations::reduction_of;
use crate::cpu::analyse::packing::is_word;
use crate::cpu::analyse::range_loops::range_stride;
use crate::cpu::analyse::tables::LookUp;
use crate::cpu::input::is_pure;
use crate::cpu::machine::Machine;
use crate::ir::{Opcode, Value, space};
use rustc_hash::{FxHashMap, FxHashSet};

/// The chances that code under a condition runs: if that is marked unlikely, if any lane may meet it, and otherwise.
const UNLIKELY: f64 = 0.01;
const IN_SOME_LANE: f64 = 0.9;
const EITHER_WAY: f64 = 0.6;
/// Code that runs more rarely than this does not compete for registers.
const RARE: f64 = 0.05;
/// The passes that a loop gains from waiting for its slowest lane, as a share and for each doubling of the lanes.
const WAITING: f64 = 0.25;
/// Neighbours are less alike where their data ends the loop: the passes then grow with this power of the lanes.
const WAITING_FOR_DATA: f64 = 0.6;
/// The most of a pass's latency that overlapping with the next fails to hide.
const MOST_EXPOSED: f64 = 0.8;
/// The operands and the result of a fused multiply-add.
const VALUES_AT_ONCE: f64 = 4.0;

pub struct Model<'a> {
    pub structure: &'a Structure,
    pub machine: &'a Machine,
    pub callees: &'a Callees,
    pub shapes: &'a Shapes,
    pub packed: &'a FxHashSet<Value>,
    pub lanes: u32,
}

/// The instructions of one loop, less those of the loops within it.
#[derive(Default)]
struct Level {
    instructions: Vec<Value>,
    cycles: f64,
    /// How often it runs for one run of the region.
    frequency: f64,
}

impl Model<'_> {
    /// What the loads and stores cost, with those that lie far apart paying for a line of the cache in each lane.
    pub fn memory_cycles_per_item(&self) -> f64 {
        let cfg = &self.structure.cfg;
        let cost = |access: Access| {
            let is_far = self.expected_pattern(&access) == Pattern::Scattered
                && !access.is_own
                && self.shapes.of(access.address).is_linear();
            self.throughput(access.instruction) * if is_far { 2.0 } else { 1.0 }
        };
        let in_block = |(number, block): (usize, &crate::ir::Block)| {
            let accesses =
                block.instructions().filter_map(|instruction| Access::of(instruction, self.shapes, self.lanes));
            accesses.map(cost).sum::<f64>() * TRIPS.powi(cfg.loops.around(number).count() as i32)
        };
        cfg.blocks.iter().enumerate().map(in_block).sum::<f64>() / f64::from(self.lanes)
    }

    pub fn cycles_per_item(&self) -> f64 {
        let (structure, costs) = (self.structure, self.machine.costs);
        let mut levels =
            FxHashMap::from_iter([(None, Level { cycles: costs.slice, frequency: 1.0, ..Level::default() })]);
        let mut shares: FxHashMap<Node, f64> = FxHashMap::default();
        for node in structure.nodes() {
            let share = structure[node].parent.map_or(1.0, |parent| shares[&parent] * self.chance(parent, node));
            shares.insert(node, share);
            let level = levels.entry(structure.level_of(node)).or_default();
            if node.is_loop() {
                // Lanes that have left a loop wait for the slowest.
                let waiting = self.waiting_in(node);
                let frequency = level.frequency * share * TRIPS * waiting;
                levels.insert(Some(node.number()), Level { frequency, ..Level::default() });
            } else {
                let block = structure.cfg.blocks[node.number()];
                level.cycles += share
                    * block
                        .instructions()
                        .map(|instruction| {
                            self.throughput(instruction)
                                + self.checks(instruction)
                                + self.misses(instruction)
                                + self.transpositions(instruction)
                        })
                        .sum::<f64>();
                level.instructions.extend(block.instructions().filter(|_| share > RARE));
            }
        }
        let time = |(&header, level): (&Option<usize>, &Level)| {
            let demand =
                self.peak_registers(&level.instructions) + header.map_or(0.0, |header| self.control_registers(header));
            let spilled = (demand - f64::from(self.machine.registers)).max(0.0) / demand.max(1.0);
            let penalty = 1.0 + spilled * if header.is_some() { costs.spilling_in_loop } else { costs.spilling };
            // The divider works beside all other units.
            let divisions = level.instructions.iter().filter(|&&instruction| is_slow_float(instruction));
            let dividing = divisions.map(|&division| self.throughput(division)).sum::<f64>().min(level.cycles);
            level.frequency
                * ((level.cycles - dividing) * penalty)
                    .max(dividing)
                    .max(self.latency(header, &level.instructions))
                    .max(self.streaming(&level.instructions))
        };
        levels.iter().map(time).sum::<f64>() / f64::from(self.lanes)
    }

    /// The wait for whole vectors that come from many places in memory. More lanes gain nothing once it dominates, and
    /// do harm: the longer the run from one place, the fewer places the processor reads from at once.
    fn streaming(&self, instructions: &[Value]) -> f64 {
        let packed = instructions.iter().filter(|instruction| self.packed.contains(instruction));
        let accesses = packed.filter_map(|&instruction| Access::of(instruction, self.shapes, self.lanes));
        let streams = accesses
            .filter(|access| access.is_load() && !access.is_own && access.pattern == Pattern::Dense(access.count));
        let (count, bytes) =
            streams.fold((0, 0), |(count, bytes), access| (count + 1, bytes + access.size * access.count));
        let costs = self.machine.costs;
        if count < costs.many_streams { 0.0 } else { bytes as f64 * f64::from(self.lanes) * costs.streamed_byte }
    }

    /// How many passes a loop makes for each that one of its lanes needs.
    fn waiting_in(&self, whole_loop: Node) -> f64 {
        let ends = self.structure[whole_loop]
            .leavers
            .iter()
            .map(|leaver| self.structure.cfg.blocks[leaver.number()].terminator());
        let is_varying = |value: &Value| self.is_vector(*value) && self.shapes.diverges(whole_loop);
        let mut pending = Vec::from_iter(ends.filter_map(Value::condition).filter(is_varying));
        if pending.is_empty() {
            return 1.0;
        }
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if value.is(Opcode::LLVMLoad) {
                return f64::from(self.lanes).powf(WAITING_FOR_DATA);
            }
            pending.extend(value.operands().filter(is_varying).filter(|&operand| seen.insert(operand)));
        }
        1.0 + WAITING * f64::from(self.lanes.ilog2())
    }

    /// The registers that a divergent loop takes for its masks, and for the results of lanes that have left.
    fn control_registers(&self, header: usize) -> f64 {
        let cfg = &self.structure.cfg;
        let node = Node::whole_loop(header);
        let results = self.structure[node].children.iter().flat_map(|exit| cfg.blocks[exit.number()].phis());
        let masks = if self.machine.has_mask_registers { 0 } else { 2 * self.lanes / self.machine.native_lanes() };
        if self.shapes.diverges(node) {
            results.map(|result| self.registers(result)).sum::<f64>() + f64::from(masks)
        } else {
            0.0
        }
    }

    /// How often `node` runs for one run of its parent.
    fn chance(&self, parent: Node, node: Node) -> f64 {
        let (blocks, deciders) = (&self.structure.cfg.blocks, &self.structure[node].deciders);
        if deciders.is_empty() {
            1.0
        } else if blocks[parent.number()].seldom_leads_to(blocks[node.number()]) {
            UNLIKELY
        } else if self.lanes > 1 && self.shapes.any_diverges(deciders) {
            IN_SOME_LANE
        } else {
            EITHER_WAY
        }
    }

    /// An unknown stride is tried as 1, but is as often a row's length.
    fn expected_pattern(&self, access: &Access) -> Pattern {
        if self.shapes.usual_stride(access.address).is_none() { Pattern::Scattered } else { access.pattern }
    }

    fn changes_in_a_loop(&self, value: Value) -> bool {
        let cfg = &self.structure.cfg;
        value.is_instruction() && cfg.loops.innermost[cfg.number(value.block())].is_some()
    }

    fn is_vector(&self, value: Value) -> bool {
        self.lanes > 1 && self.shapes.of(value) == Shape::Varying
    }

    /// The registers that a varying value takes.
    fn registers(&self, value: Value) -> f64 {
        let ty = value.data_type();
        let bits = if ty.scalar().is_bool() { 32 } else { ty.scalar_bits() };
        let count = ty.member_count() as u32;
        let registers = |bits: u32| bits.div_ceil(self.machine.register_bits);
        f64::from(if !self.is_vector(value) && ty.is_vector() {
            registers(bits * count)
        } else if self.packed.contains(&value) {
            registers(bits * count * self.lanes)
        } else {
            registers(bits * self.lanes) * count
        })
    }

    /// What it costs to bring a vector into the other form, where a user needs that.
    fn transpositions(&self, value: Value) -> f64 {
        let is_packed = |value: Value| self.packed.contains(&value);
        if !value.ty().is_vector()
            || is_word(value.ty())
            || !self.is_vector(value)
            || value.users().all(|user| is_packed(user) == is_packed(value))
        {
            return 0.0;
        }
        let count = value.ty().member_count() as f64;
        let steps = if value.is(Opcode::LLVMShuffleVector) && !is_packed(value) { 1.0 } else { 1.0 + count.log2() };
        self.machine.costs.shuffle
            * steps
            * (f64::from(value.ty().scalar_bits() * self.lanes) * count / f64::from(self.machine.register_bits)).ceil()
    }

    /// Comparing the lanes' addresses with their usual stride.
    fn checks(&self, instruction: Value) -> f64 {
        let is_checked = |address: &Value| self.is_vector(*address) && self.shapes.usual_stride(*address).is_some();
        let registers = f64::from(self.lanes.div_ceil(self.machine.native_lanes()));
        instruction.address().filter(is_checked).map_or(0.0, |_| self.machine.costs.check * (1.0 + registers))
    }

    /// A loop over the whole range touches a new line in each pass, however few lanes use it.
    fn misses(&self, instruction: Value) -> f64 {
        if instruction.address().and_then(range_stride).is_some() { self.machine.costs.cache_miss } else { 0.0 }
    }

    fn throughput(&self, instruction: Value) -> f64 {
        use Opcode::*;
        let (lanes, costs) = (f64::from(self.lanes), self.machine.costs);
        if let Some(form) = self.callees.form(instruction, self.shapes, self.lanes) {
            let (structure, packed) = (&self.callees.structures[&form.callee], &FxHashSet::default());
            let body = || Model { structure, shapes: &self.callees.shapes(&form), packed, ..*self }.cycles_per_item();
            return costs.call + lanes * self.callees.cycles(&form, body);
        }
        let scalar = match instruction.opcode() {
            Some(LLVMExtractElement | LLVMInsertElement) if self.lanes == 1 && instruction.ty().scalar_bits() >= 32 => {
                return costs.element_move;
            }
            Some(LLVMInsertElement) if self.packed.contains(&instruction) => costs.packed_insertion,
            Some(LLVMShuffleVector) if self.is_vector(instruction) && !self.packed.contains(&instruction) => {
                return 0.0;
            }
            _ if is_free(instruction) => return 0.0,
            Some(LLVMBr) => {
                let diverges =
                    instruction.condition().is_some_and(|condition| self.shapes.of(condition) == Shape::Varying);
                return if diverges {
                    costs.misprediction + lanes / f64::from(self.machine.native_lanes())
                } else {
                    costs.branch
                };
            }
            _ if is_slow_float(instruction) => f64::from(instruction.ty().scalar_bits()) * costs.float_division_per_bit,
            _ if instruction.is_division() => {
                if instruction.operand(1).is_constant() {
                    costs.division_by_constant
                } else {
                    costs.division
                }
            }
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) if instruction.operand(0).ty().address_space() == space::LOCAL => {
                costs.local_atomic
            }
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => costs.atomic,
            Some(LLVMLoad | LLVMStore) => costs.scalar_access,
            _ => costs.simple,
        };
        if self.lanes == 1
            || instruction.operands().chain([instruction]).all(|value| self.shapes.of(value).is_uniform())
        {
            return scalar * if instruction.data_type().is_vector() { self.registers(instruction) } else { 1.0 };
        }
        let registers = self.registers(instruction);
        let access = Access::of(instruction, self.shapes, self.lanes);
        if let Some(look_up) = access.and_then(|access| LookUp::of(&access, self.shapes, self.lanes, self.machine)) {
            return look_up.cycles;
        }
        if let Some(cycles) = access.and_then(|load| cycles_from_windows(&load, self.shapes, self.lanes, self.machine))
        {
            return cycles;
        }
        match access {
            Some(access) => match self.expected_pattern(&access) {
                Pattern::Dense(step) if step == access.count && self.packed.contains(&instruction) => {
                    costs.scalar_access * registers
                }
                _ if self.packed.contains(&instruction) => {
                    let addresses = if self.is_vector(access.address) { costs.gather_per_lane / 2.0 } else { 0.0 };
                    costs.vector_access * registers.max(lanes) + lanes * addresses
                }
                Pattern::Dense(1) | Pattern::Shared => costs.vector_access * registers,
                Pattern::Dense(_) if access.is_of_quads() => costs.transposed_access * registers,
                Pattern::Scattered if access.is_of_quads() => {
                    costs.transposed_access * registers + lanes * costs.gather_per_lane / 2.0
                }
                Pattern::Dense(step) => costs.interleaved_access * registers * step.abs() as f64 / access.count as f64,
                Pattern::Scattered if access.is_load() && access.count > 1 => {
                    lanes * costs.gather_per_lane * (1.0 + costs.further_element * (access.bytes() / 8) as f64)
                }
                Pattern::Scattered if access.size < 4 && !access.is_load() && self.is_vector(access.address) => {
                    lanes * costs.loop_per_lane
                }
                // Each lane is a stream of its own, and the prefetcher follows only so many.
                Pattern::Scattered if self.shapes.of(access.address).is_linear() && access.count == 1 => {
                    lanes * (costs.strided_per_lane + lanes / costs.streams_followed)
                }
                Pattern::Scattered => {
                    lanes * costs.gather_per_lane * (1.0 + costs.further_element * (access.count - 1) as f64)
                }
            },
            None if instruction.is(LLVMAtomicRMW)
                && self.shapes.of(instruction.operand(0)).is_uniform()
                && reduction_of(instruction).is_some() =>
            {
                scalar + lanes / 2.0
            }
            None if !is_pure(instruction) => lanes * (scalar + costs.loop_per_lane / 2.0),
            None if !self.is_vector(instruction) => scalar,
            None if instruction.ty().scalar_bits() > 32 && instruction.is_division() => {
                lanes * (scalar + costs.loop_per_lane)
            }
            None if instruction.is_division() && self.shapes.of(instruction.operand(1)).is_uniform() => {
                let reciprocal = if self.changes_in_a_loop(instruction.operand(1)) { costs.division } else { 0.0 };
                reciprocal + costs.emulation_factor * costs.division_by_constant * registers
            }
            None if instruction.is_division() || (instruction.is(LLVMMul) && instruction.ty().scalar_bits() > 32) => {
                costs.emulation_factor * scalar * registers
            }
            // Its operands and its result cannot all be in registers.
            None if instruction.ty().is_float() && VALUES_AT_ONCE * registers > f64::from(self.machine.registers) => {
                (scalar + costs.vector_access) * registers
            }
            None => scalar * registers,
        }
    }

    /// The most vector registers that the level's own values take at once.
    fn peak_registers(&self, instructions: &[Value]) -> f64 {
        // Scalar code keeps its floats in them too.
        let is_held = |value: Value| self.is_vector(value) || (self.lanes == 1 && value.ty().is_float());
        let takes_registers = |value: Value| is_held(value) && (value.is_phi() || !is_free(value));
        peak_live(instructions, |value| if takes_registers(value) { self.registers(value) } else { 0.0 })
    }

    /// How much later each pass of a loop, or each slice, can start than the one before.
    fn latency(&self, header: Option<usize>, instructions: &[Value]) -> f64 {
        let costs = self.machine.costs;
        let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
        let mut pass = || {
            let schedule = |&instruction: &Value| {
                let start =
                    instruction.operands().filter_map(|operand| ready.get(&operand).copied()).fold(0.0, f64::max);
                let is_scattered = |address| self.is_vector(address) && self.shapes.usual_stride(address).is_none();
                let is_gather = instruction.is(Opcode::LLVMLoad) && is_scattered(instruction.operand(0));
                ready.insert(
                    instruction,
                    start + if is_gather { costs.gather_latency } else { delay(instruction, costs) },
                );
                start
            };
            instructions.iter().map(schedule).collect::<Vec<f64>>()
        };
        let exposed =
            pass().into_iter().fold(0.0, f64::max) * (instructions.len() as f64 / costs.window).min(MOST_EXPOSED);
        if header.is_none() {
            return exposed;
        }
        let [earlier, _, later] = [pass(), pass(), pass()];
        earlier.into_iter().zip(later).map(|(earlier, later)| (later - earlier) / 2.0).fold(exposed, f64::max)
    }
}
