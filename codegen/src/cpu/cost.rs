//! Estimates the cycles that one work-item spends in a region, for a number of lanes.
//!
//! Each loop is bound either by throughput or by the latency of its longest recurrence. More lanes spread that latency
//! over more work-items, until the registers run out or the lanes stop agreeing.

use super::input::is_pure;
use super::machine::Machine;
use super::widen::{Access, Pattern, combines};
use crate::analysis::{Node, Shape, Shapes, Stride, Structure};
use crate::ir::{Opcode, Value, space};
use rustc_hash::{FxHashMap, FxHashSet};

pub const TRIPS: f64 = 16.0;
/// About how many instructions the processor looks ahead. A shorter pass overlaps with the next, hiding its latency.
const WINDOW: f64 = 150.0;
const SLICE_OVERHEAD: f64 = 2.0;
const MISPREDICTION: f64 = 2.0;
const GATHER_PER_LANE: f64 = 1.2;
const LOOP_PER_LANE: f64 = 2.0;
/// The slow-down of code in which all values are spilled.
const SPILL_PENALTY: f64 = 0.7;
const SPILL_PENALTY_IN_LOOP: f64 = 1.5;
/// The wait for a line of memory that no other access is near.
const CACHE_MISS: f64 = 8.0;
const GATHER_LATENCY: f64 = 30.0;
const MANY_STREAMS: u32 = 8;
const STREAMED_BYTE: f64 = 0.1;

pub struct Model<'a> {
    pub structure: &'a Structure,
    pub machine: &'a Machine,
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
        let structure = self.structure;
        let mut levels =
            FxHashMap::from_iter([(None, Level { cycles: SLICE_OVERHEAD, frequency: 1.0, ..Level::default() })]);
        let mut shares: FxHashMap<Node, f64> = FxHashMap::default();
        for node in structure.nodes() {
            let share = structure[node].parent.map_or(1.0, |parent| shares[&parent] * self.chance(parent, node));
            shares.insert(node, share);
            let level = levels.entry(structure.level_of(node)).or_default();
            if node.is_loop() {
                // Lanes that have left a loop wait for the slowest.
                let waiting =
                    if self.lanes_drift_apart(node) { 1.0 + 0.25 * f64::from(self.lanes.ilog2()) } else { 1.0 };
                let frequency = level.frequency * share * TRIPS * waiting;
                levels.insert(Some(node.number()), Level { frequency, ..Level::default() });
            } else {
                let block = structure.cfg.blocks[node.number()];
                level.cycles += share
                    * block
                        .instructions()
                        .map(|instruction| {
                            self.throughput(instruction) + self.misses(instruction) + self.transpositions(instruction)
                        })
                        .sum::<f64>();
                level.instructions.extend(block.instructions().filter(|_| share > 0.05));
            }
        }
        let time = |(&header, level): (&Option<usize>, &Level)| {
            let demand =
                self.peak_registers(&level.instructions) + header.map_or(0.0, |header| self.control_registers(header));
            let spilled = (demand - f64::from(self.machine.registers)).max(0.0) / demand.max(1.0);
            let penalty = 1.0 + spilled * if header.is_some() { SPILL_PENALTY_IN_LOOP } else { SPILL_PENALTY };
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
        if count < MANY_STREAMS { 0.0 } else { bytes as f64 * f64::from(self.lanes) * STREAMED_BYTE }
    }

    fn lanes_drift_apart(&self, whole_loop: Node) -> bool {
        let conditions = self.structure[whole_loop]
            .leavers
            .iter()
            .map(|leaver| self.structure.cfg.blocks[leaver.number()].terminator().condition());
        self.shapes.diverges(whole_loop)
            && conditions.flatten().any(|condition| self.shapes.of(condition) == Shape::Varying)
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
        let is_unlikely = || {
            let branch = blocks[parent.number()];
            let weights = branch.terminator().metadata("prof")?;
            let weights: Vec<u64> = weights.operands().filter_map(Value::as_uint).collect();
            let own = weights.get(branch.successors().position(|target| target == blocks[node.number()])?)?;
            Some(own * 100 < weights.iter().sum())
        };
        if deciders.is_empty() {
            1.0
        } else if is_unlikely() == Some(true) {
            0.01
        } else if self.lanes > 1 && self.shapes.any_diverges(deciders) {
            0.9
        } else {
            0.6
        }
    }

    /// An unknown stride is tried as 1, but is as often a row's length.
    fn expected_pattern(&self, access: &Access) -> Pattern {
        if self.shapes.of(access.address).stride() == Some(Stride::Dynamic) {
            Pattern::Scattered
        } else {
            access.pattern
        }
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
            || !self.is_vector(value)
            || value.users().all(|user| is_packed(user) == is_packed(value))
        {
            return 0.0;
        }
        let count = value.ty().member_count() as f64;
        let steps = if value.is(Opcode::LLVMShuffleVector) && !is_packed(value) { 1.0 } else { 1.0 + count.log2() };
        0.5 * steps
            * (f64::from(value.ty().scalar_bits() * self.lanes) * count / f64::from(self.machine.register_bits)).ceil()
    }

    /// A loop over the whole range touches a new line in each pass, however few lanes use it.
    fn misses(&self, instruction: Value) -> f64 {
        if instruction.address().and_then(super::index::range_stride).is_some() { CACHE_MISS } else { 0.0 }
    }

    fn throughput(&self, instruction: Value) -> f64 {
        use Opcode::*;
        let lanes = f64::from(self.lanes);
        let scalar = match instruction.opcode() {
            Some(LLVMExtractElement | LLVMInsertElement) if self.lanes == 1 && instruction.ty().scalar_bits() >= 32 => {
                return 0.5;
            }
            Some(LLVMInsertElement) if self.packed.contains(&instruction) => 0.7,
            Some(LLVMShuffleVector) if self.is_vector(instruction) && !self.packed.contains(&instruction) => {
                return 0.0;
            }
            _ if is_free(instruction) => return 0.0,
            Some(LLVMBr) => {
                let diverges =
                    instruction.condition().is_some_and(|condition| self.shapes.of(condition) == Shape::Varying);
                return if diverges { MISPREDICTION + lanes / f64::from(self.machine.native_lanes()) } else { 0.3 };
            }
            _ if is_slow_float(instruction) => f64::from(instruction.ty().scalar_bits()) / 10.0,
            _ if instruction.is_division() => {
                if instruction.operand(1).is_constant() {
                    1.5
                } else {
                    6.0
                }
            }
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) if instruction.operand(0).ty().address_space() == space::LOCAL => {
                2.0
            }
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => 12.0,
            Some(LLVMLoad | LLVMStore) => 0.5,
            _ => 0.35,
        };
        if self.lanes == 1
            || instruction.operands().chain([instruction]).all(|value| self.shapes.of(value).is_uniform())
        {
            return scalar * if instruction.data_type().is_vector() { self.registers(instruction) } else { 1.0 };
        }
        let registers = self.registers(instruction);
        match Access::of(instruction, self.shapes, self.lanes) {
            Some(access) => match self.expected_pattern(&access) {
                Pattern::Dense(step) if step == access.count && self.packed.contains(&instruction) => 0.5 * registers,
                _ if self.packed.contains(&instruction) => {
                    let addresses = if self.is_vector(access.address) { GATHER_PER_LANE / 2.0 } else { 0.0 };
                    0.6 * registers.max(lanes) + lanes * addresses
                }
                Pattern::Dense(1) | Pattern::Shared => 0.6 * registers,
                Pattern::Dense(_) if access.is_of_quads() => 1.2 * registers,
                Pattern::Scattered if access.is_of_quads() => 1.2 * registers + lanes * GATHER_PER_LANE / 2.0,
                Pattern::Dense(step) => 1.5 * registers * step.abs() as f64 / access.count as f64,
                Pattern::Scattered if access.size < 4 && self.is_vector(access.address) => lanes * LOOP_PER_LANE,
                // Each lane is a stream of its own, and the prefetcher follows only so many.
                Pattern::Scattered if self.shapes.of(access.address).is_linear() && access.count == 1 => {
                    lanes * (0.7 + lanes / 64.0)
                }
                Pattern::Scattered => lanes * GATHER_PER_LANE * (1.0 + 0.3 * (access.count - 1) as f64),
            },
            None if instruction.is(LLVMAtomicRMW)
                && self.shapes.of(instruction.operand(0)).is_uniform()
                && combines(instruction) =>
            {
                scalar + lanes / 2.0
            }
            None if !is_pure(instruction) => lanes * (scalar + LOOP_PER_LANE / 2.0),
            None if !self.is_vector(instruction) => scalar,
            None if instruction.ty().scalar_bits() > 32 && instruction.is_division() => {
                lanes * (scalar + LOOP_PER_LANE)
            }
            None if instruction.is_division() || (instruction.is(LLVMMul) && instruction.ty().scalar_bits() > 32) => {
                2.5 * scalar * registers
            }
            None => scalar * registers,
        }
    }

    /// The most vector registers that the level's own values take at once.
    fn peak_registers(&self, instructions: &[Value]) -> f64 {
        let takes_registers = |value: Value| self.is_vector(value) && (value.is_phi() || !is_free(value));
        peak_live(instructions, |value| if takes_registers(value) { self.registers(value) } else { 0.0 })
    }

    /// How much later each pass of a loop, or each slice, can start than the one before.
    fn latency(&self, header: Option<usize>, instructions: &[Value]) -> f64 {
        let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
        let mut pass = || {
            let schedule = |&instruction: &Value| {
                let start =
                    instruction.operands().filter_map(|operand| ready.get(&operand).copied()).fold(0.0, f64::max);
                let is_gather = instruction.is(Opcode::LLVMLoad) && self.is_vector(instruction.operand(0));
                ready.insert(instruction, start + if is_gather { GATHER_LATENCY } else { delay(instruction) });
                start
            };
            instructions.iter().map(schedule).collect::<Vec<f64>>()
        };
        let exposed = pass().into_iter().fold(0.0, f64::max) * (instructions.len() as f64 / WINDOW).min(0.8);
        if header.is_none() {
            return exposed;
        }
        let [earlier, _, later] = [pass(), pass(), pass()];
        earlier.into_iter().zip(later).map(|(earlier, later)| (later - earlier) / 2.0).fold(exposed, f64::max)
    }
}

/// The greatest total `weight` of values that are live at once, taking `instructions` as one straight path.
pub fn peak_live(instructions: &[Value], weight: impl Fn(Value) -> f64) -> f64 {
    let mut last_use: FxHashMap<Value, usize> = FxHashMap::default();
    for (position, user) in instructions.iter().enumerate() {
        last_use.extend(user.operands().map(|operand| (operand, position)));
    }
    let mut changes = vec![0.0; instructions.len() + 1];
    for (position, &value) in instructions.iter().enumerate() {
        // A use that comes earlier is a phi's, in the next pass of the loop.
        let end = last_use.get(&value).map_or(position, |&end| if end < position { instructions.len() } else { end });
        changes[position] += weight(value);
        changes[end] -= weight(value);
    }
    let step = |(live, peak): (f64, f64), change: f64| (live + change, peak.max(live + change));
    changes.into_iter().fold((0.0, 0.0), step).1
}

/// What vanishes into an address, or into the choice of a register.
pub fn is_free(instruction: Value) -> bool {
    use Opcode::*;
    let is_index = || instruction.users().all(|user| user.is(LLVMGetElementPtr));
    match instruction.opcode() {
        Some(LLVMSExt | LLVMZExt) => is_index(),
        Some(LLVMCall) => super::input::Input::of(instruction).is_some(),
        Some(opcode) => matches!(
            opcode,
            LLVMPHI
                | LLVMGetElementPtr
                | LLVMBitCast
                | LLVMFreeze
                | LLVMAddrSpaceCast
                | LLVMExtractElement
                | LLVMInsertElement
                | LLVMRet
        ),
        None => true,
    }
}

fn is_slow_float(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMFDiv)
        || instruction.callee().and_then(|callee| callee.intrinsic_name()).is_some_and(|name| name == "llvm.sqrt")
}

/// The cycles until an instruction's result is ready.
pub fn delay(instruction: Value) -> f64 {
    match instruction.opcode() {
        _ if is_free(instruction) => 0.0,
        _ if is_slow_float(instruction) || instruction.is_division() => {
            8.0 + f64::from(instruction.ty().scalar_bits()) / 4.0
        }
        Some(Opcode::LLVMLoad) => 5.0,
        Some(Opcode::LLVMSelect) => 1.0,
        Some(Opcode::LLVMMul) => 3.0,
        _ if instruction.ty().scalar().is_float() => 4.0,
        _ => 1.0,
    }
}
