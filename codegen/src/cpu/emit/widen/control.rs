//! Control flow: uniform branches stay branches, and divergent ones become masks.
//!
//! Nodes are emitted down the dominator tree. One with a single way in goes at the edge that leads to it; a join, or the
//! exit of a loop, goes after its parent's other descendants, and runs if any lane has arrived. What edges hand over
//! (arrivals, and the inputs of phis) goes through variables, which LLVM then turns back into phis.

use super::{Emitted, Mask, Widener};
use crate::analysis::{Node, Shape, Stride};
use crate::cpu::input::is_pure;
use crate::ir::{Block, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// A block with no more pure instructions than this is cheaper to run than to skip.
const MOST_SPECULATED: usize = 8;

/// How a node that waits for its edges learns which lanes run it.
#[derive(Clone, Copy)]
enum Arrival {
    /// All of its parent's.
    Always,
    /// All of its parent's if this variable is set, and otherwise none.
    Flag(Value),
    /// Those in this variable.
    Lanes(Value),
}

#[derive(Clone, Copy)]
struct Loop {
    top: Block,
    after: Block,
    /// The lanes that are still in a divergent loop.
    mask: Option<Value>,
}

#[derive(Default)]
pub struct Flow {
    arrivals: RefCell<FxHashMap<Node, Arrival>>,
    loops: RefCell<FxHashMap<usize, Loop>>,
    phi_variables: RefCell<FxHashMap<Value, Vec<Value>>>,
    /// The blocks to which an edge has been emitted.
    reached: RefCell<FxHashSet<usize>>,
}

impl Widener<'_> {
    /// Emits the region for the lanes of `mask`, of which there is at least one.
    pub fn emit(&self, mask: Mask) {
        self.emit_tree(Node::block(0), mask);
    }

    fn is_emitted_at_edge(&self, node: Node) -> bool {
        matches!(self.structure[node].predecessors[..], [only] if !only.is_loop())
    }

    fn emit_tree(&self, node: Node, mask: Mask) {
        let builder = self.builder;
        let waiting = || self.structure[node].children.iter().copied().filter(|&child| !self.is_emitted_at_edge(child));
        waiting().for_each(|child| self.await_edges(child));
        if node.is_loop() {
            self.emit_loop(node, mask);
        } else {
            self.emit_block(node.number(), mask);
        }
        for child in waiting() {
            let arrival = self.flow.arrivals.borrow()[&child];
            match arrival {
                Arrival::Always => self.emit_tree(child, mask),
                Arrival::Flag(flag) => builder.when(builder.get(flag), || self.emit_tree(child, mask)),
                Arrival::Lanes(lanes) => {
                    let mask = Mask(Some(builder.get(lanes)));
                    builder.when(self.any(mask), || self.emit_tree(child, mask));
                }
            }
        }
    }

    fn await_edges(&self, node: Node) {
        let builder = self.builder;
        let cleared = |ty: crate::ir::Type| {
            let variable = builder.variable(ty);
            builder.set(variable, ty.zero());
            variable
        };
        let deciders = &self.structure[node].deciders;
        let arrival = if deciders.is_empty() {
            Arrival::Always
        } else if self.shapes.any_diverges(deciders) {
            Arrival::Lanes(cleared(self.mask_type()))
        } else {
            Arrival::Flag(cleared(builder.context.int(1)))
        };
        self.flow.arrivals.borrow_mut().insert(node, arrival);
        // Without this, LLVM would keep the variable's last value alive through every loop around this node.
        for variable in self.structure.cfg.blocks[node.number()].phis().flat_map(|phi| self.variables_of(phi)) {
            builder.set(variable, variable.allocated_type().undef());
        }
    }

    fn emit_loop(&self, node: Node, mask: Mask) {
        let builder = self.builder;
        let (after, top) = (builder.new_block(), builder.new_block());
        let variable = self.shapes.diverges(node).then(|| builder.variable(self.mask_type()));
        variable.inspect(|&variable| builder.set(variable, self.mask_vector(mask)));
        self.flow.loops.borrow_mut().insert(node.number(), Loop { top, after, mask: variable });
        builder.jump(top);
        builder.move_to_end(top);
        self.emit_tree(Node::block(node.number()), variable.map_or(mask, |variable| Mask(Some(builder.get(variable)))));
        // The latch comes last, so a pass that does not jump back has no lanes left. A uniform loop jumps out instead.
        if variable.is_some() {
            builder.jump(after);
        } else {
            builder.unreachable();
        }
        builder.move_to_end(after);
    }

    fn emit_block(&self, number: usize, mask: Mask) {
        let (builder, block) = (self.builder, self.structure.cfg.blocks[number]);
        self.mask.set(mask);
        for instruction in block.instructions().filter(|instruction| !instruction.is_terminator()) {
            if instruction.is_phi() {
                self.read_phi(instruction);
            } else {
                self.emit_instruction(instruction);
            }
        }
        let branch = block.terminator();
        builder.locate_at(branch);
        match (&self.structure.cfg.graph.successors[number][..], branch.condition()) {
            (&[if_true, if_false], Some(condition)) if if_true != if_false => {
                if self.shapes.of(condition).is_uniform() {
                    self.branch_together(number, [if_true, if_false], condition, mask);
                } else {
                    self.branch_apart(number, [if_true, if_false], condition, mask);
                }
            }
            ([target, ..], _) => self.take_edge(number, *target, mask),
            ([], _) => branch.operands().for_each(|result| self.return_value(result, mask)),
        }
    }

    fn branch_together(&self, source: usize, targets: [usize; 2], condition: Value, mask: Mask) {
        let edge = |target| move || self.take_edge(source, target, mask);
        let start = self.builder.block();
        self.builder.either(self.base(condition), edge(targets[0]), edge(targets[1]));
        start.terminator().set_metadata("prof", self.structure.cfg.blocks[source].terminator().metadata("prof"));
    }

    fn branch_apart(&self, source: usize, targets: [usize; 2], condition: Value, mask: Mask) {
        let builder = self.builder;
        let condition = self.vector(condition);
        let mut edges =
            [(targets[0], self.restrict(mask, condition)), (targets[1], self.restrict(mask, builder.not(condition)))];
        let is_inline = |target: usize| target > source && self.is_emitted_at_edge(self.structure.entered_at(target));
        // An edge that may lead on to the latch goes last.
        edges.sort_by_key(|&(target, _)| (target <= source, is_inline(target)));
        for (target, mask) in edges {
            if is_inline(target) && !self.is_worth_speculating(source, target) {
                builder.when(self.any(mask), || self.take_edge(source, target, mask));
            } else {
                self.take_edge(source, target, mask);
            }
        }
    }

    fn is_worth_speculating(&self, source: usize, number: usize) -> bool {
        let (block, node) = (self.structure.cfg.blocks[number], self.structure.entered_at(number));
        let is_cheap = |instruction: Value| {
            is_pure(instruction) && !instruction.is_division() && !instruction.is(Opcode::LLVMFDiv)
        };
        !node.is_loop()
            && !self.structure.cfg.blocks[source].seldom_leads_to(block)
            && self.structure[node].children.is_empty()
            && block.terminator().condition().is_none()
            && block.instructions().nth(MOST_SPECULATED).is_none()
            && block.instructions().all(|instruction| instruction.is_terminator() || is_cheap(instruction))
    }

    fn take_edge(&self, source: usize, target: usize, mask: Mask) {
        let (builder, cfg) = (self.builder, &self.structure.cfg);
        let leaves_loop = cfg.loops.left_by(source, target).next().is_some();
        let is_first = self.flow.reached.borrow_mut().insert(target) && !leaves_loop;
        let others_wait = !is_first && self.shapes.merges_lanes(self.structure, target);
        for phi in cfg.blocks[target].phis() {
            let input = phi.incoming_from(cfg.blocks[source]).filter(|input| !input.is_undef());
            input.inspect(|&input| self.write_phi(phi, input, if others_wait { mask } else { Mask::FULL }));
        }
        if target <= source {
            return self.repeat_loop(target, mask);
        }
        let node = self.structure.entered_at(target);
        if self.is_emitted_at_edge(node) {
            return self.emit_tree(node, mask);
        }
        match self.flow.arrivals.borrow()[&node] {
            Arrival::Always => {}
            Arrival::Flag(flag) => builder.set(flag, builder.context.bool(true)),
            Arrival::Lanes(lanes) => builder.set(lanes, builder.or(builder.get(lanes), self.mask_vector(mask))),
        }
        // The lanes jump out of each loop that they all leave together. A divergent one goes on with its other lanes.
        let left = cfg.loops.left_by(source, target).map(|header| self.flow.loops.borrow()[&header]);
        if let Some(Loop { after, .. }) = left.take_while(|left| left.mask.is_none()).last() {
            builder.jump(after);
            builder.move_to_end(builder.new_block());
        }
    }

    fn repeat_loop(&self, header: usize, mask: Mask) {
        let builder = self.builder;
        let Loop { top, after, mask: variable } = self.flow.loops.borrow()[&header];
        if let Some(variable) = variable {
            builder.set(variable, self.mask_vector(mask));
            builder.branch(self.any(mask), top, after);
        } else {
            builder.jump(top);
        }
        builder.move_to_end(builder.new_block());
    }

    fn variables_of(&self, phi: Value) -> Vec<Value> {
        let create = || {
            let types = match self.shapes.of(phi) {
                Shape::Linear(Stride::Constant(_)) => vec![phi.ty()],
                Shape::Linear(Stride::Dynamic) => vec![phi.ty(), self.stride_type(phi.ty())],
                _ if self.packed.contains(&phi) => vec![self.packed_type(phi.ty())],
                _ => phi.ty().leaves().into_iter().map(|leaf| self.vector_type(leaf)).collect(),
            };
            types.into_iter().map(|ty| self.builder.variable(ty)).collect()
        };
        self.flow.phi_variables.borrow_mut().entry(phi).or_insert_with(create).clone()
    }

    fn write_phi(&self, phi: Value, input: Value, mask: Mask) {
        let builder = self.builder;
        let values = match self.shapes.of(phi) {
            Shape::Linear(Stride::Constant(_)) => vec![self.base(input)],
            Shape::Linear(Stride::Dynamic) => vec![self.base(input), self.stride(input)],
            _ if self.packed.contains(&phi) => vec![self.packed(input)],
            _ => self.vectors(input),
        };
        for (variable, value) in self.variables_of(phi).into_iter().zip(values) {
            let merged = match mask.0 {
                None => value,
                Some(mask) if self.packed.contains(&phi) => self.blend_packed(mask, value, builder.get(variable)),
                Some(_) => self.blend(mask, value, builder.get(variable)),
            };
            builder.set(variable, merged);
        }
    }

    fn read_phi(&self, phi: Value) {
        let values: Vec<Value> =
            self.variables_of(phi).into_iter().map(|variable| self.builder.get(variable)).collect();
        let emitted = if self.shapes.of(phi).is_linear() {
            Emitted { base: Some(values[0]), stride: values.get(1).copied(), ..Emitted::default() }
        } else if self.packed.contains(&phi) {
            self.with_elements(phi, values[0])
        } else {
            Emitted { vectors: values, ..Emitted::default() }
        };
        self.record(phi, emitted);
    }
}
