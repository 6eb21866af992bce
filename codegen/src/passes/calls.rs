//! Chooses the functions that stay calls, so that code grows with the source and not with its call tree.

use crate::analysis::{Cfg, bottom_up};
use crate::builtins::is_built_in;
use crate::ir::{Function, Module, Opcode, Value, space};
use crate::primitive::Primitive;
use rustc_hash::{FxHashMap, FxHashSet};

/// A function of no more instructions than this costs less to inline than to call.
const TINY: u64 = 24;
/// The same for one that is marked `noinline`, which programs do for other compilers' sake.
const TINY_IF_MARKED: u64 = 100;
/// No function grows beyond this many instructions, unless its source does.
const BUDGET: u64 = 24_000;
/// The sizes above which a function with several callers stays, to be tried in turn until all are within the budget.
const THRESHOLDS: [u64; 4] = [u64::MAX, 4000, 1000, 200];
/// How many times a loop that asks to be unrolled is taken to be.
const UNROLLED: u64 = 8;
/// What is left of a built-in once its arguments and formats are known.
const SPECIALISED_BUILT_IN: u64 = 150;

pub struct CallGraph {
    /// Each function comes after those that it calls.
    nodes: Vec<Node>,
}

struct Node {
    function: Function,
    own_size: u64,
    /// The index of each call's callee, and how often the call will be there after unrolling.
    calls: Vec<(usize, u64)>,
    call_count: u64,
    must_inline: bool,
}

impl CallGraph {
    pub fn new(module: Module) -> CallGraph {
        let (mut nodes, mut indices): (Vec<Node>, _) = (Vec::new(), FxHashMap::default());
        for function in bottom_up(module.definitions()) {
            let mut node = Node { function, own_size: 0, calls: Vec::new(), call_count: 0, must_inline: false };
            for (instruction, copies) in unrolled(function) {
                node.own_size += copies;
                node.must_inline |= belongs_in_kernel(instruction);
                if let Some(&index) = instruction.defined_callee().and_then(|callee| indices.get(&callee)) {
                    let callee: &mut Node = &mut nodes[index];
                    callee.call_count += copies;
                    node.must_inline |= callee.must_inline;
                    node.calls.push((index, copies));
                }
            }
            node.must_inline |=
                function.is_kernel() || function.as_value().users().any(|user| user.callee() != Some(function));
            indices.insert(function, nodes.len());
            nodes.push(node);
        }
        CallGraph { nodes }
    }

    /// For fast code: inlines all that the budget allows.
    pub fn kept_for_speed(&self) -> FxHashSet<Function> {
        let mut kept = FxHashSet::default();
        for threshold in THRESHOLDS {
            let largest;
            (kept, largest) = self.keep_above(threshold);
            if largest <= BUDGET {
                break;
            }
        }
        kept
    }

    /// For a quick build: inlines only what does not grow the code.
    pub fn kept_for_size(&self) -> FxHashSet<Function> {
        self.keep_above(TINY).0
    }

    /// The functions that stay, and the size of the largest function that results.
    fn keep_above(&self, threshold: u64) -> (FxHashSet<Function>, u64) {
        let (mut kept, mut largest) = (FxHashSet::default(), 0);
        self.sizes(|node, size| {
            let is_marked = node.function.has_attribute("noinline") && size > TINY_IF_MARKED;
            let stays = !node.must_inline && node.call_count > 1 && (size > threshold || is_marked);
            kept.extend(stays.then_some(node.function));
            largest = largest.max(size);
            if stays { 0 } else { size }
        });
        (kept, largest)
    }

    /// Whether every function would be within the budget with all its calls inlined.
    pub fn is_small_when_inlined(&self) -> bool {
        self.fitted_sizes().values().all(|&size| size < BUDGET)
    }

    /// About how many instructions each function will have in fast code.
    pub fn fitted_sizes(&self) -> FxHashMap<Function, u64> {
        let most =
            |node: &Node| if is_built_in(node.function) { SPECIALISED_BUILT_IN } else { BUDGET.max(node.own_size) };
        let sizes = self.sizes(|node, size| size.min(most(node)));
        self.nodes.iter().map(|node| node.function).zip(sizes).collect()
    }

    /// What each function adds to its callers, which `adds` gives from its size with what its callees add.
    fn sizes(&self, mut adds: impl FnMut(&Node, u64) -> u64) -> Vec<u64> {
        let mut added: Vec<u64> = Vec::new();
        for node in &self.nodes {
            let callees = node.calls.iter().map(|&(callee, copies)| added[callee].saturating_mul(copies));
            added.push(adds(node, callees.fold(node.own_size, u64::saturating_add)));
        }
        added
    }
}

/// Each instruction, with how many copies of it the loops around it ask for.
fn unrolled(function: Function) -> Vec<(Value, u64)> {
    let asks = |block: &crate::ir::Block| block.unroll_hints().any(|hint| !hint.ends_with("disable"));
    if !function.blocks().any(|block| asks(&block)) {
        return function.instructions().map(|instruction| (instruction, 1)).collect();
    }
    let cfg = Cfg::new(function);
    let is_unrolled = |&header: &usize| cfg.graph.predecessors[header].iter().any(|&latch| asks(&cfg.blocks[latch]));
    let copies = |block| UNROLLED.pow(cfg.loops.around(block).filter(is_unrolled).count().min(3) as u32);
    let blocks = cfg.blocks.iter().enumerate().map(|(number, block)| (block, copies(number)));
    blocks.flat_map(|(block, copies)| block.instructions().map(move |instruction| (instruction, copies))).collect()
}

/// Whether this lets work-items wait for each other, ends one, or names a `local` variable. The passes that deal with
/// those look at kernels alone.
fn belongs_in_kernel(instruction: Value) -> bool {
    let is_shared = |address: Value| address.ty().address_space() != space::PRIVATE;
    let polls = instruction.address().is_some_and(is_shared) && !instruction.is_plain_access() && instruction.is_used();
    polls
        || instruction.operands().any(names_local_variable)
        || (instruction.is(Opcode::LLVMCall)
            && (Primitive::called_by(instruction).is_some_and(|primitive| !primitive.is_query())
                || instruction.intrinsic().is_some_and(|name| name == "llvm.trap")))
}

fn names_local_variable(operand: Value) -> bool {
    if operand.is_variable() {
        return operand.ty().address_space() == space::LOCAL;
    }
    operand.constant_opcode().is_some() && operand.operands().any(names_local_variable)
}
