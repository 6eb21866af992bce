//! The values that a work-item carries over barriers: which they are, and how each is kept.

use super::private::{self, Frame};
use crate::analysis::{Cfg, Shape, Shapes, Stride, note_usual_stride};
use crate::cpu::input::{Input, erase_unused, is_pure};
use crate::ir::{Block, Builder, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A value that takes more instructions than this is stored rather than computed again.
const MOST_RECOMPUTED: u32 = 32;

/// Each use of `value`: the user, which operand, and the block in which the value must be at hand.
pub fn uses_of(value: Value) -> Vec<(Value, u32, Block)> {
    let mut seen = FxHashSet::default();
    let mut uses = Vec::new();
    for user in value.users().filter(|&user| seen.insert(user)) {
        for (index, _) in (0..).zip(user.operands()).filter(|&(_, operand)| operand == value) {
            uses.push((user, index, user.block_of_use(index)));
        }
    }
    uses
}

/// Each value that is live at the start of one of `barriers`, with those blocks.
pub fn find(cfg: &Cfg, barriers: &FxHashSet<Block>) -> Vec<(Value, Vec<Block>)> {
    let mut visitor = vec![None; cfg.blocks.len()];
    let mut carried = Vec::new();
    for value in cfg.instructions() {
        let home = cfg.number(value.block());
        let mut pending: Vec<usize> = uses_of(value).into_iter().map(|(_, _, block)| cfg.number(block)).collect();
        let mut crossed = Vec::new();
        while let Some(block) = pending.pop() {
            if block != home && visitor[block].replace(value) != Some(value) {
                crossed.extend(barriers.get(&cfg.blocks[block]));
                pending.extend(&cfg.graph.predecessors[block]);
            }
        }
        if !crossed.is_empty() {
            carried.push((value, crossed));
        }
    }
    carried
}

/// Computes cheap functions of ids and of shared values again where they are used. That saves memory traffic, and
/// keeps their strides in sight.
pub fn recompute_cheap_values(cfg: &Cfg, barriers: &FxHashSet<Block>, group: &Shapes) {
    let is_shared = |value: Value| group.of(value).is_uniform() && Input::of(value).is_none();
    let mut costs: FxHashMap<Value, u32> = FxHashMap::default();
    for instruction in cfg.instructions().filter(|&instruction| is_pure(instruction) && !is_shared(instruction)) {
        let cost_of = |operand: Value| if is_shared(operand) { Some(0) } else { costs.get(&operand).copied() };
        let cost = instruction.operands().try_fold(1, |sum, operand| Some(sum + cost_of(operand)?));
        costs.extend(cost.filter(|&cost| cost <= MOST_RECOMPUTED).map(|cost| (instruction, cost)));
    }

    let mut copies = FxHashMap::default();
    // From the last, so that whatever is copied still has its original operands.
    for (value, _) in find(cfg, barriers).into_iter().rev().filter(|(value, _)| costs.contains_key(value)) {
        for (user, index, block) in uses_of(value).into_iter().filter(|&(_, _, block)| block != value.block()) {
            user.set_operand(index, recompute(value, block, &costs, &mut copies));
        }
    }
    erase_unused(cfg);
}

/// For each block, where its copies go and the copies made so far.
type Recomputed = FxHashMap<Block, (Builder, FxHashMap<Value, Value>)>;

fn recompute(value: Value, block: Block, cheap: &FxHashMap<Value, u32>, copies: &mut Recomputed) -> Value {
    if let Some(&copy) = copies.get(&block).and_then(|(_, known)| known.get(&value)) {
        return copy;
    }
    let copy = value.duplicate();
    for (index, operand) in (0..).zip(value.operands()) {
        if cheap.contains_key(&operand) {
            copy.set_operand(index, recompute(operand, block, cheap, copies));
        }
    }
    let (builder, known) = copies.entry(block).or_insert_with(|| (Builder::after_phis(block), FxHashMap::default()));
    known.insert(value, builder.insert(copy));
    copy
}

/// Where a carried value waits.
#[derive(Clone)]
pub enum Slot {
    /// The same in the whole group: in a variable of the loop around the regions.
    Shared(u32),
    /// In the frame, each of its numbers at an offset. With a stride, one lane's value gives the others'.
    Private { offsets: Vec<u64>, stride: Option<i64>, usual_stride: Option<i64> },
}

/// Booleans are stored as masks are held.
fn stored_type(leaf: Type) -> Type {
    if leaf.is_bool() { leaf.context().int(32) } else { leaf }
}

impl Slot {
    pub fn private(builder: &Builder, ty: Type, shape: Shape, usual_stride: Option<i64>, frame: &mut Frame) -> Slot {
        let sizes = ty.leaves().into_iter().map(|leaf| builder.module.size_of(stored_type(leaf)).next_power_of_two());
        let stride = if let Shape::Linear(Stride::Constant(stride)) = shape { Some(stride) } else { None };
        Slot::Private { offsets: sizes.map(|size| frame.reserve(size, size)).collect(), stride, usual_stride }
    }

    fn leaf_address(builder: &Builder, leaf: Type, offset: u64, lane: Input) -> (Value, u32) {
        let size = builder.module.size_of(stored_type(leaf)).next_power_of_two();
        (private::address(builder, builder.context.i64(offset as i64), size, lane), size as u32)
    }

    pub fn save(&self, builder: &Builder, value: Value) {
        match self {
            Slot::Shared(number) => {
                builder.store(value, Input::SharedAddress(*number).read_address(builder), 1);
            }
            Slot::Private { offsets, .. } => {
                for (leaf, &offset) in builder.leaves(value).into_iter().zip(offsets) {
                    let (address, alignment) = Slot::leaf_address(builder, leaf.ty(), offset, Input::Lane);
                    builder.store(
                        builder.cast(crate::ir::Opcode::LLVMSExt, leaf, stored_type(leaf.ty())),
                        address,
                        alignment,
                    );
                }
            }
        }
    }

    pub fn restore(&self, builder: &Builder, ty: Type) -> Value {
        let (offsets, stride, usual_stride) = match self {
            Slot::Shared(number) => return Input::Shared(*number).read(builder, ty),
            Slot::Private { offsets, stride, usual_stride } => (offsets, *stride, *usual_stride),
        };
        let load = |(leaf, &offset): (Type, &u64)| {
            let lane = if stride.is_some() { Input::FirstLane } else { Input::Lane };
            let (address, alignment) = Slot::leaf_address(builder, leaf, offset, lane);
            let stored = builder.load(stored_type(leaf), address, alignment);
            usual_stride.filter(|_| stride.is_none()).inspect(|&usual| note_usual_stride(stored, usual));
            if leaf.is_bool() { builder.is_negative(stored) } else { stored }
        };
        let value = builder.from_leaves(ty, &ty.leaves().into_iter().zip(offsets).map(load).collect::<Vec<_>>());
        let Some(stride) = stride.filter(|&stride| stride != 0) else { return value };
        let steps = builder.sub(Input::Lane.read_number(builder), Input::FirstLane.read_number(builder));
        builder.advance(value, builder.mul(steps, builder.context.i64(stride)))
    }
}
