//! The copies that stand in for phis. They are predicated by the branch, so no edge needs a block of its own.

use super::view::{Home, View};
use super::{Expander, template};
use crate::intel::flow::tests_every_lane;
use crate::intel::isa::{Flag, Opcode, Predicate, Type};
use crate::intel::machine::Branch;

#[derive(Clone, Copy)]
struct Move {
    to: Home,
    from: View,
}

impl Move {
    fn is_scalar(&self) -> bool {
        self.to.lane_bytes == 0
    }
}

impl Expander<'_> {
    fn moves(&mut self, from: usize, to: usize) -> Vec<Move> {
        let phis = self.function.blocks[to].phis.iter();
        let inputs = phis
            .flat_map(|phi| phi.inputs.iter().filter(move |input| input.0 == from).map(|input| (phi.result, input.1)));
        let values = &self.function.values;
        let moves = inputs.map(|(result, source)| {
            let from = self.view(source.view(Type::of_size(values[result.index()].size)));
            Move { to: self.home(result), from }
        });
        moves.filter(|step| step.from.home != Some(step.to)).collect()
    }

    /// Whether an edge's copies can wait for its target, which is cheaper on a loop's exit. A scalar that lanes take
    /// out of a loop one by one cannot, since the next iteration overwrites it.
    fn can_copy_late(&mut self, from: usize, to: usize) -> bool {
        let is_spread = |step: &Move| !step.is_scalar() && step.from.home.is_some_and(|home| home.lane_bytes == 0);
        self.nesting.predecessors[to].len() == 1 && !self.moves(from, to).iter().any(is_spread)
    }

    pub(super) fn enter(&mut self, block: usize) {
        if let [from] = self.nesting.predecessors[block][..]
            && self.can_copy_late(from, block)
        {
            let moves = self.moves(from, block);
            self.copy_at_once(moves, None);
        }
    }

    pub(super) fn leave(&mut self, index: usize) -> Option<Branch> {
        let block = &self.function.blocks[index];
        let mut edges = Vec::new();
        for &target in &block.successors {
            let moves = if self.can_copy_late(index, target) { Vec::new() } else { self.moves(index, target) };
            edges.push(moves.into_iter().partition::<Vec<_>, _>(Move::is_scalar));
        }
        let is_uniform = !self.function.diverges_at(index);
        let is_for_scalars = !tests_every_lane(self.features) && edges.iter().all(|(_, vectors)| vectors.is_empty());
        let taken = block.test.as_ref().map(|test| self.predicate(test, is_for_scalars));
        let guards = [taken, taken.map(|(flag, predicate)| (flag, predicate.inverted()))];
        // Vectors go first, since they may read a scalar that the other edge replaces.
        let (scalars, vectors): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
        vectors.into_iter().zip(guards).for_each(|(moves, guard)| self.copy_at_once(moves, guard));
        scalars
            .into_iter()
            .zip(guards)
            .for_each(|(moves, guard)| self.copy_at_once(moves, guard.filter(|_| is_uniform)));
        taken.map(|(flag, predicate)| Branch { flag, predicate, is_uniform })
    }

    /// Orders moves so that none overwrites what another has yet to read.
    fn copy_at_once(&mut self, mut moves: Vec<Move>, guard: Option<(Flag, Predicate)>) {
        let mov =
            guard.map_or(template(Opcode::Mov), |(flag, predicate)| template(Opcode::Mov).predicated(flag, predicate));
        while let Some(&first) = moves.first() {
            match moves.iter().position(|step| moves.iter().all(|other| other.from.home != Some(step.to))) {
                Some(free) => {
                    let step = moves.remove(free);
                    self.emit_like(mov, self.span(step.is_scalar()), step.to.view(step.from.ty()), &[step.from]);
                }
                None => moves[0].from = self.copied(first.from, self.span(first.is_scalar())),
            }
        }
    }
}
