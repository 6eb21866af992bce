//! Works out which lanes of a warp run each sub-group operation together.
//!
//! From `sm_70` on, lanes that part at a branch need not meet again, and `activemask` tells only which of them happen to
//! be together. A shuffle or a vote waits for the lanes that it names, so the kernel keeps track of those itself: it votes
//! at each divergent branch that leads to such an operation, and takes up the earlier mask where the paths join.
//!
//! A mask that ptxas cannot see through makes a shuffle several times dearer, so masks stay constant where they can.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::{KernelFacts, Node, Rules, Shape, Shapes, Structure};
use crate::ir::{Block, Builder, Function, Opcode, Value};
use crate::passes;
use crate::primitive::{Primitive, Uniformity};

/// The mask of each sub-group operation of a kernel.
pub fn masks(kernel: Function) -> Result<FxHashMap<Value, Value>> {
    let is_operation = |call: &Value| Primitive::called_by(*call).is_some_and(Primitive::is_across_sub_group);
    let facts = KernelFacts::of(kernel);
    if !facts.has_sub_groups() {
        return Ok(FxHashMap::default());
    }
    passes::structure(kernel, None)?;
    if facts.has_barriers() {
        end_returning_lanes(kernel);
    }
    // Afterwards all paths from a branch meet again, and each loop has one exit, at its end.
    passes::run_on(kernel, "mergereturn,unify-loop-exits,structurizecfg,loop-simplify,lcssa", None)?;

    let structure = Structure::new(kernel);
    let is_own = |call| Primitive::called_by(call).map(Primitive::uniformity) == Some(Uniformity::Item);
    let shapes = Shapes::new(&structure, &Rules::certain(&|value| is_own(value).then_some(Shape::Varying)));
    let mut tracker = Tracker { structure: &structure, shapes, masks: FxHashMap::default(), open_loops: Vec::new() };
    // Nothing waits for the lanes that a group's last warp lacks, just as for those that have ended.
    tracker.masks.insert(Node::block(0), kernel.module().context().i32(u32::MAX.into()));
    let operations: Vec<Value> = structure.cfg.instructions().filter(is_operation).collect();
    let node_of = |call: Value| Node::block(structure.cfg.number(call.block()));
    let masks = operations.into_iter().map(|call| (call, tracker.mask(node_of(call)))).collect();
    tracker.close_loops();
    Ok(masks)
}

/// Ends the lanes that are about to return. They would otherwise wait at a later vote for those that stay, while these
/// wait for them at a barrier. Neither waits for a lane that has ended.
fn end_returning_lanes(kernel: Function) {
    let only_returns = |block: Block| block.instructions().all(|it| it.is_phi() || it.is(Opcode::LLVMRet));
    let only_jumps = |block: Block| block.instructions().all(|it| it.is_phi() || it.is_terminator());
    let returns = |block: Block| only_returns(block) || only_jumps(block) && block.successors().all(only_returns);
    for block in kernel.blocks() {
        let builder = Builder::before(block.terminator());
        for target in block.successors().filter(|&target| returns(target)) {
            if let Some(is_taken) = edge_condition(&builder, block, target) {
                builder.assembly("@$0 exit;", "b,~{memory}", &[is_taken]);
            }
        }
    }
}

/// Whether a lane in `source` goes on to `target`; none if all do.
fn edge_condition(builder: &Builder, source: Block, target: Block) -> Option<Value> {
    let condition = source.terminator().condition().filter(|_| source.successors().any(|other| other != target))?;
    Some(if source.successors().next() == Some(target) { condition } else { builder.not(condition) })
}

struct Tracker<'a> {
    structure: &'a Structure,
    shapes: Shapes,
    /// The lanes that enter each node together. Only nodes that an operation depends on get one, so other branches
    /// stay free to diverge, as a spin lock needs.
    masks: FxHashMap<Node, Value>,
    /// The headers whose masks still lack the lanes that repeat the loop.
    open_loops: Vec<usize>,
}

impl Tracker<'_> {
    /// The node whose mask that of `node` follows from.
    fn origin(&self, node: Node) -> Node {
        self.structure[node].parent.unwrap_or(Node::whole_loop(node.number()))
    }

    fn mask(&mut self, node: Node) -> Value {
        let origins = std::iter::successors(Some(node), |&node| Some(self.origin(node)));
        let unknown: Vec<Node> = origins.take_while(|node| !self.masks.contains_key(node)).collect();
        for node in unknown.into_iter().rev() {
            let mask = self.derive(node, self.masks[&self.origin(node)]);
            self.masks.insert(node, mask);
        }
        self.masks[&node]
    }

    fn derive(&mut self, node: Node, earlier: Value) -> Value {
        let (place, cfg) = (&self.structure[node], &self.structure.cfg);
        let block = cfg.blocks[node.number()];
        match (place.parent, &place.predecessors[..]) {
            (None, _) if !self.shapes.diverges(Node::whole_loop(node.number())) => earlier,
            (None, _) => {
                self.open_loops.push(node.number());
                let preheader = cfg.blocks[cfg.graph.dominator[node.number()]];
                Builder::after_phis(block).phi(earlier.ty(), &[(earlier, preheader)])
            }
            _ if !self.shapes.any_diverges(&place.deciders) => earlier,
            (_, [source]) if !source.is_loop() => lanes_that_go(earlier, cfg.blocks[source.number()], block),
            // Beside a loop that never ends, paths have no place to meet.
            _ => Builder::after_phis(block).intrinsic("llvm.nvvm.activemask", &[], &[]),
        }
    }

    fn close_loops(&mut self) {
        let cfg = &self.structure.cfg;
        while let Some(header) = self.open_loops.pop() {
            for &latch in cfg.graph.predecessors[header].iter().filter(|&&source| source >= header) {
                let repeating = lanes_that_go(self.mask(Node::block(latch)), cfg.blocks[latch], cfg.blocks[header]);
                self.masks[&Node::block(header)].add_incoming(repeating, cfg.blocks[latch]);
            }
        }
    }
}

/// Those of the lanes `mask`, which run `source`, that go on to `target`.
fn lanes_that_go(mask: Value, source: Block, target: Block) -> Value {
    let builder = Builder::before(source.terminator());
    let vote = |goes| builder.intrinsic("llvm.nvvm.vote.ballot.sync", &[], &[mask, goes]);
    edge_condition(&builder, source, target).map_or(mask, vote)
}
