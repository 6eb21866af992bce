//! Dominators and natural loops of a graph whose nodes are numbered in reverse post-order, from an entry at 0.

/// A flow graph with its dominator tree.
pub struct Graph {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The immediate dominator of each node; the entry is its own.
    pub dominator: Vec<usize>,
}

impl Graph {
    pub fn new(successors: Vec<Vec<usize>>) -> Graph {
        const UNKNOWN: usize = usize::MAX;
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (node, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|&target| predecessors[target].push(node));
        }
        let mut dominator = vec![UNKNOWN; successors.len()];
        dominator[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for node in 1..successors.len() {
                // The latest first: a long chain of early exits is then walked once, not once for each exit.
                let known = predecessors[node].iter().rev().copied().filter(|&source| dominator[source] != UNKNOWN);
                let common = known.reduce(|a, b| common_ancestor(a, b, |node| dominator[node])).unwrap_or(UNKNOWN);
                changed |= std::mem::replace(&mut dominator[node], common) != common;
            }
        }
        Graph { successors, predecessors, dominator }
    }

    pub fn dominates(&self, ancestor: usize, mut node: usize) -> bool {
        while node > ancestor {
            node = self.dominator[node];
        }
        node == ancestor
    }

    /// Whether each cycle has only one way in.
    pub fn is_reducible(&self) -> bool {
        let mut nodes = self.successors.iter().enumerate();
        nodes.all(|(source, targets)| targets.iter().all(|&target| target > source || self.dominates(target, source)))
    }
}

/// Where two nodes meet in a tree whose parents have lower numbers than their children.
pub fn common_ancestor(mut a: usize, mut b: usize, parent: impl Fn(usize) -> usize) -> usize {
    while a != b {
        if a > b { a = parent(a) } else { b = parent(b) }
    }
    a
}

/// The loops of a reducible graph. A loop goes by the number of its header.
pub struct Loops {
    /// The innermost loop that holds each node.
    pub innermost: Vec<Option<usize>>,
    /// For a header, the loop around its own.
    pub parent: Vec<Option<usize>>,
}

impl Loops {
    pub fn new(graph: &Graph) -> Loops {
        let count = graph.successors.len();
        let mut loops = Loops { innermost: vec![None; count], parent: vec![None; count] };
        for header in (0..count).rev() {
            let is_latch = |&source: &usize| source >= header && graph.dominates(header, source);
            let mut pending: Vec<usize> = graph.predecessors[header].iter().copied().filter(is_latch).collect();
            if !pending.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(node) = pending.pop() {
                match loops.around(node).last() {
                    None => {
                        loops.innermost[node] = Some(header);
                        pending.extend(&graph.predecessors[node]);
                    }
                    Some(inner) if inner != header => {
                        loops.parent[inner] = Some(header);
                        pending.extend(&graph.predecessors[inner]);
                    }
                    Some(_) => {}
                }
            }
        }
        loops
    }

    /// The loops that hold `node`, from the inside out.
    pub fn around(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[node], |&header| self.parent[header])
    }

    pub fn contains(&self, header: usize, node: usize) -> bool {
        self.around(node).any(|around| around == header)
    }

    pub fn is_header(&self, node: usize) -> bool {
        self.innermost[node] == Some(node)
    }

    /// The loops that the edge from `source` to `target` leaves, from the inside out.
    pub fn left_by(&self, source: usize, target: usize) -> impl Iterator<Item = usize> {
        self.around(source).take_while(move |&header| !self.contains(header, target))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_dominators_and_nested_loops() {
        // 1 heads a loop around the loop 2-3, which can also leave both at once.
        let graph = Graph::new(vec![vec![1], vec![2], vec![3, 5], vec![2, 4], vec![1, 5], vec![]]);
        assert_eq!(graph.dominator, [0, 0, 1, 2, 3, 2]);
        let loops = Loops::new(&graph);
        assert_eq!(loops.innermost, [None, Some(1), Some(2), Some(2), Some(1), None]);
        assert_eq!(loops.left_by(2, 5).collect::<Vec<_>>(), [2, 1]);
        assert_eq!(loops.left_by(3, 4).collect::<Vec<_>>(), [2]);
        assert!(graph.is_reducible());
    }

    #[test]
    fn a_cycle_with_two_ways_in_is_irreducible() {
        assert!(!Graph::new(vec![vec![1, 2], vec![2], vec![1]]).is_reducible());
    }
}
