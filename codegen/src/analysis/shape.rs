//! How each value differs between the work-items that run side by side.

use super::transfer::transfer;
use super::usual::usual_strides;
use super::{Node, Structure};
use crate::ir::Value;
use rustc_hash::{FxHashMap, FxHashSet};

/// The step from one lane's value to the next lane's, modulo the range of the type. Pointers step in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stride {
    Constant(i64),
    /// The same between all lanes, but known only when the kernel runs.
    Dynamic,
}

/// How a value differs between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Lane `n` holds lane 0's value plus `n` strides. Only integers and pointers have a stride other than 0.
    Linear(Stride),
    /// Linear whenever a check at run time passes. `fails_rarely` says that only an overflow fails it.
    Likely {
        stride: Stride,
        fails_rarely: bool,
    },
    Varying,
}

impl Shape {
    pub const UNIFORM: Shape = Shape::strided(0);

    pub const fn strided(stride: i64) -> Shape {
        Shape::Linear(Stride::Constant(stride))
    }

    pub fn is_uniform(self) -> bool {
        self == Shape::UNIFORM
    }

    pub fn is_linear(self) -> bool {
        matches!(self, Shape::Linear(_))
    }

    /// The stride that the value has, or is likely to have.
    pub fn stride(self) -> Option<Stride> {
        match self {
            Shape::Linear(stride) | Shape::Likely { stride, .. } => Some(stride),
            Shape::Varying => None,
        }
    }

    /// The shape of a phi that takes either.
    fn join(self, other: Shape) -> Shape {
        match (self, other) {
            (Shape::Linear(a), Shape::Linear(b)) => Shape::Linear(if a == b { a } else { Stride::Dynamic }),
            _ => Shape::Varying,
        }
    }
}

/// What an analysis starts from.
pub struct Rules<'a> {
    /// The shape of a parameter or an instruction that does not follow from its operands.
    pub seed: &'a dyn Fn(Value) -> Option<Shape>,
    /// How many lanes a [`Shape::Likely`] should hold for; 0 to guess nothing.
    pub lanes: u32,
    /// Whether the caller checks beforehand that this instruction, given whether it fails rarely, is as guessed.
    pub assume: &'a dyn Fn(Value, bool) -> bool,
}

impl<'a> Rules<'a> {
    /// Rules that find only what always holds.
    pub fn certain(seed: &'a dyn Fn(Value) -> Option<Shape>) -> Rules<'a> {
        Rules { seed, lanes: 0, assume: &|_, _| false }
    }
}

/// The shapes of a function's values, and where its control flow diverges.
#[derive(Default)]
pub struct Shapes {
    values: FxHashMap<Value, Shape>,
    divergent: FxHashSet<Node>,
    usual: FxHashMap<Value, i64>,
    /// The instructions that are linear only because [`Rules::assume`] said so, in order.
    pub assumed: Vec<Value>,
}

impl Shapes {
    /// Starts from "all is uniform", and weakens that until nothing changes.
    pub fn new(structure: &Structure, rules: &Rules) -> Shapes {
        let mut shapes = Shapes::default();
        for parameter in structure.cfg.blocks[0].function().parameters() {
            shapes.values.insert(parameter, (rules.seed)(parameter).unwrap_or(Shape::UNIFORM));
        }
        while shapes.sweep(structure, rules) && structure.cfg.loops.innermost.iter().any(Option::is_some) {}
        if rules.lanes > 0 {
            shapes.usual = usual_strides(&structure.cfg, |value| shapes.of(value), rules.lanes);
        }
        shapes
    }

    pub fn of(&self, value: Value) -> Shape {
        self.values.get(&value).copied().unwrap_or(Shape::UNIFORM)
    }

    /// The constant stride that a value has in most slices, if not provably.
    pub fn usual_stride(&self, value: Value) -> Option<i64> {
        match self.of(value).stride() {
            Some(Stride::Constant(stride)) => Some(stride),
            _ => self.usual.get(&value).copied(),
        }
    }

    /// Whether lanes can leave this node by different edges or, for a loop, at different times.
    pub fn diverges(&self, node: Node) -> bool {
        self.divergent.contains(&node)
    }

    pub fn any_diverges(&self, nodes: &[Node]) -> bool {
        nodes.iter().any(|&node| self.diverges(node))
    }

    /// Whether lanes can reach this block by different edges, or leave a loop for it at different times.
    pub fn merges_lanes(&self, structure: &Structure, block: usize) -> bool {
        let cfg = &structure.cfg;
        let left = cfg.graph.predecessors[block].iter().flat_map(|&source| cfg.loops.left_by(source, block));
        self.any_diverges(&structure[Node::block(block)].forks)
            || left.map(Node::whole_loop).any(|whole_loop| self.diverges(whole_loop))
    }

    /// The blocks that either all lanes run together, or none.
    pub fn convergent_blocks(&self, structure: &Structure) -> Vec<bool> {
        let mut convergent = FxHashSet::default();
        for node in structure.nodes() {
            let inherits = match (structure[node].parent, structure.level_of(node).map(Node::whole_loop)) {
                (Some(parent), _) => convergent.contains(&parent) && !self.any_diverges(&structure[node].deciders),
                (None, Some(whole_loop)) => convergent.contains(&whole_loop) && !self.diverges(whole_loop),
                (None, None) => true,
            };
            convergent.extend(inherits.then_some(node));
        }
        (0..structure.cfg.blocks.len()).map(|block| convergent.contains(&Node::block(block))).collect()
    }

    /// One pass over the function. Returns whether it learnt anything.
    fn sweep(&mut self, structure: &Structure, rules: &Rules) -> bool {
        let mut changed = false;
        self.assumed.clear();
        for (number, block) in structure.cfg.blocks.iter().enumerate() {
            let merges = block.phis().next().is_some() && self.merges_lanes(structure, number);
            for instruction in block.instructions() {
                let mut shape = match (rules.seed)(instruction) {
                    Some(shape) => shape,
                    None if !instruction.is_phi() => transfer(instruction, &|value| self.of(value), rules.lanes),
                    None if merges => Shape::Varying,
                    None => self.join_inputs(instruction),
                };
                if let Shape::Likely { stride, fails_rarely } = shape
                    && instruction.operands().all(|operand| self.of(operand).is_linear())
                    && (rules.assume)(instruction, fails_rarely)
                {
                    self.assumed.push(instruction);
                    shape = Shape::Linear(stride);
                }
                changed |= self.values.insert(instruction, shape) != Some(shape);
            }
            if block.terminator().condition().is_some_and(|condition| !self.of(condition).is_uniform()) {
                changed |= self.diverge(structure, Node::block(number));
            }
        }
        changed
    }

    fn join_inputs(&self, phi: Value) -> Shape {
        // An instruction with no shape yet comes by a back edge, and the next sweep sees it.
        let known = |input: Value| match input.is_instruction() {
            true => self.values.get(&input).copied(),
            false => (!input.is_undef()).then(|| self.of(input)),
        };
        let shapes = phi.operands().chain([phi]).filter_map(known);
        shapes
            .fold(None, |joined: Option<Shape>, shape| Some(joined.unwrap_or(shape).join(shape)))
            .unwrap_or(Shape::UNIFORM)
    }

    /// Marks a node as divergent, and with it the loops that it lets some lanes leave.
    fn diverge(&mut self, structure: &Structure, node: Node) -> bool {
        let is_news = self.divergent.insert(node);
        if let Some(whole_loop) = structure.level_of(node).map(Node::whole_loop)
            && is_news
            && structure[whole_loop].leavers.contains(&node)
        {
            self.diverge(structure, whole_loop);
        }
        is_news
    }
}
