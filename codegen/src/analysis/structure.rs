//! A function as nested acyclic graphs, and which branches can split the work-items that run it together.
//!
//! The body of each loop, and the function itself, is a *level*. Within a level an inner loop is one node, and the
//! edges that return, repeat the level's loop or leave it all go "out". The function must be reducible, and in LLVM's
//! loop-simplify and LCSSA forms.

use super::Cfg;
use super::graph::common_ancestor;
use crate::ir::Function;
use rustc_hash::FxHashMap;

/// A block or a whole loop. Nodes sort in an order in which they can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(usize);

impl Node {
    pub fn block(number: usize) -> Node {
        Node(2 * number + 1)
    }

    pub fn whole_loop(header: usize) -> Node {
        Node(2 * header)
    }

    pub fn is_loop(self) -> bool {
        self.0.is_multiple_of(2)
    }

    /// The block, or the loop's header.
    pub fn number(self) -> usize {
        self.0 / 2
    }
}

/// A node's place in its level.
#[derive(Clone, Default)]
pub struct Place {
    pub predecessors: Vec<Node>,
    /// The immediate dominator; none for a level's first node.
    pub parent: Option<Node>,
    /// The nodes whose parent this is, in order.
    pub children: Vec<Node>,
    /// The nodes that decide whether a work-item in the parent gets here.
    pub deciders: Vec<Node>,
    /// The nodes from which separate paths first meet here.
    pub forks: Vec<Node>,
    /// For a loop, the nodes of its body after which some work-items may repeat it while others leave.
    pub leavers: Vec<Node>,
    successors: Vec<Node>,
    goes_out: bool,
    /// Where all paths from here meet again, if they do within the level.
    meeting: Option<Node>,
}

/// The levels of a function.
pub struct Structure {
    pub cfg: Cfg,
    places: Vec<Place>,
}

impl std::ops::Index<Node> for Structure {
    type Output = Place;

    fn index(&self, node: Node) -> &Place {
        &self.places[node.0]
    }
}

impl Structure {
    pub fn new(function: Function) -> Structure {
        let cfg = Cfg::new(function);
        let mut structure = Structure { places: vec![Place::default(); 2 * cfg.blocks.len()], cfg };
        let nodes: Vec<Node> = structure.nodes().collect();
        structure.add_edges();
        nodes.iter().rev().for_each(|&node| structure.find_meeting(node));
        nodes.iter().for_each(|&node| structure.find_parent(node));
        structure
    }

    /// All nodes, in order.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        (0..self.places.len()).map(Node).filter(|node| !node.is_loop() || self.cfg.loops.is_header(node.number()))
    }

    /// The node that an edge to this block enters, unless it is a loop's back edge.
    pub fn entered_at(&self, block: usize) -> Node {
        if self.cfg.loops.is_header(block) { Node::whole_loop(block) } else { Node::block(block) }
    }

    /// The header of the loop whose body holds this node.
    pub fn level_of(&self, node: Node) -> Option<usize> {
        let loops = &self.cfg.loops;
        if node.is_loop() { loops.parent[node.number()] } else { loops.innermost[node.number()] }
    }

    fn add_edges(&mut self) {
        for (source, targets) in self.cfg.graph.successors.iter().enumerate() {
            self.places[Node::block(source).0].goes_out = targets.is_empty();
            for &target in targets {
                let mut from = Node::block(source);
                for header in self.cfg.loops.left_by(source, target) {
                    self.places[from.0].goes_out = true;
                    from = Node::whole_loop(header);
                }
                let to = self.entered_at(target);
                if target <= source {
                    self.places[from.0].goes_out = true;
                } else if !self.places[from.0].successors.contains(&to) {
                    self.places[from.0].successors.push(to);
                    self.places[to.0].predecessors.push(from);
                }
            }
        }
    }

    fn find_meeting(&mut self, node: Node) {
        let place = &self[node];
        let successors = place.successors.iter().copied().filter(|_| !place.goes_out);
        let meeting = first_common(successors, |node| self[node].meeting);
        self.places[node.0].meeting = meeting;
        if let (None, Some(header)) = (meeting, self.level_of(node)) {
            self.places[Node::whole_loop(header).0].leavers.push(node);
        }
    }

    fn find_parent(&mut self, node: Node) {
        self.places[node.0].predecessors.sort_unstable();
        let up = |index: usize| self.places[index].parent.map_or(index, |parent| parent.0);
        let sources = self[node].predecessors.iter().rev().map(|source| source.0);
        let Some(parent) = sources.reduce(|a, b| common_ancestor(a, b, up)).map(Node) else { return };

        // Each node on a path from the parent, with where its paths meet when only those that lead here count.
        let mut between: FxHashMap<Node, Option<Node>> = FxHashMap::from_iter([(node, None)]);
        let (mut pending, mut order) = (self[node].predecessors.clone(), Vec::new());
        while let Some(source) = pending.pop() {
            if between.insert(source, None).is_none() {
                order.push(source);
                pending.extend(self[source].predecessors.iter().filter(|_| source != parent));
            }
        }
        order.sort_unstable();
        let (mut deciders, mut forks) = (Vec::new(), Vec::new());
        for &source in order.iter().rev() {
            let onward = || self[source].successors.iter().copied().filter(|target| between.contains_key(target));
            let meeting = first_common(onward(), |node| between[&node]);
            if onward().count() > 1 && meeting == Some(node) {
                forks.push(source);
            }
            if !self[source].meeting.is_some_and(|meeting| between.contains_key(&meeting)) {
                deciders.push(source);
            }
            between.insert(source, meeting);
        }
        self.places[parent.0].children.push(node);
        let place = &mut self.places[node.0];
        (place.parent, place.deciders, place.forks) = (Some(parent), deciders, forks);
    }
}

/// The first node that all of `nodes` lead to by way of `next`, which always moves forward.
fn first_common(mut nodes: impl Iterator<Item = Node>, next: impl Fn(Node) -> Option<Node>) -> Option<Node> {
    let first = nodes.next()?;
    nodes.try_fold(first, |mut a, mut b| {
        while a != b {
            if a < b { a = next(a)? } else { b = next(b)? }
        }
        Some(a)
    })
}
