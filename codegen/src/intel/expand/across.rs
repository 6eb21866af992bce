//! The operations that look across a thread's lanes.

use super::view::{Home, Span, View};
use super::{Expander, template};
use crate::intel::isa::{Condition, File, Instruction, Opcode, Operand, Place, Region, Type, arf};
use crate::intel::ssa::{self, Block, Comparison, Operation, Source};
use rustc_hash::FxHashSet;

impl Expander<'_> {
    pub(super) fn across_lanes(&mut self, instruction: &ssa::Instruction) {
        let (ty, is_uniform) = (instruction.ty, self.is_uniform(instruction.results[0]));
        let (span, result) = (self.span(is_uniform), self.home(instruction.results[0]).view(ty));
        let [first, last] = [0, instruction.sources.len() - 1].map(|index| instruction.sources[index]);
        let (source, other) = (self.view(first), self.view(last));
        match (instruction.operation, last.bits()) {
            (Operation::ClearIdle, _) if result == source => {}
            (Operation::ClearIdle, _) => self.copy_over(result, source, View::immediate(0, ty)),
            (Operation::Shuffle, Some(lane)) if result == source.in_lane(lane) => {}
            (Operation::Shuffle, Some(lane)) => self.emit(Opcode::Mov, span, result, &[source.in_lane(lane)]),
            (Operation::Shuffle, None) => self.gather(span, result, source, other),
            (Operation::Reduce(opcode, condition), _) => {
                self.reduce(Instruction { condition, ..template(opcode) }, result, source, other)
            }
            _ => self.ballot(result, first),
        }
    }

    /// Has values that are to be zero in the idle lanes computed right into their copies, where they are free to.
    /// Returns those values, whose registers must be cleared first.
    pub(super) fn place_cleared(&mut self, block: &Block) -> FxHashSet<ssa::Value> {
        let (mut lone_results, mut cleared) = (FxHashSet::default(), FxHashSet::default());
        for instruction in &block.instructions {
            match (instruction.operation, &instruction.results[..], instruction.inputs().next()) {
                (Operation::ClearIdle, &[copy], Some(value))
                    if lone_results.contains(&value) && self.homes[value.index()].is_none() =>
                {
                    self.homes[copy.index()] = Some(self.home(value));
                    cleared.insert(value);
                }
                (Operation::Rows(_), ..) => {}
                (_, &[result], _) => _ = lone_results.insert(result),
                _ => {}
            }
        }
        cleared
    }

    pub(super) fn clear(&mut self, value: ssa::Value) {
        let ty = Type::of_size(self.function.values[value.index()].size);
        let all = self.home(value).view(ty);
        self.emit(Opcode::Mov, Span::unmasked(self.program.lanes), all, &[View::immediate(0, ty)]);
    }

    /// A fixed lane of a value that nothing overwrites takes no instruction.
    pub(super) fn place_shuffle(&mut self, shuffle: &ssa::Instruction) {
        let [source, lane] = [shuffle.sources[0], shuffle.sources[1]];
        if let (Some(lane), true) = (lane.bits(), source.value().is_some_and(|value| self.settled.contains(&value))) {
            self.homes[shuffle.results[0].index()] = self.view(source).in_lane(lane).home;
        }
    }

    /// Gives the lanes that are on `source`, and the others `background`.
    fn copy_over(&mut self, result: View, source: View, background: View) {
        self.emit(Opcode::Mov, Span::unmasked(self.program.lanes), result, &[background]);
        self.emit(Opcode::Mov, self.span(false), result, &[source]);
    }

    /// Reads through `a0`. Every channel has an offset within the source, as some parts read even the idle ones'.
    fn gather(&mut self, span: Span, result: View, source: View, offsets: View) {
        let Some(File::Virtual(register)) = source.file() else { unreachable!("a shuffle reads a copy") };
        let (size, offsets) = (source.ty().size() * self.program.lanes, offsets.retyped(Type::U16));
        let start = View::fixed(Operand::at(Place::AddressOf(register), Type::U16, Region::SCALAR));
        let region = if span.lanes == 1 { Region::SCALAR } else { Region::GATHER };
        let gathered = View::fixed(Operand::at(Place::Within { register, size }, source.ty(), region));
        for piece in span.pieces(result.widest().min(self.features.indirect_lanes)) {
            let addresses = Home::reused(File::Architecture(arf::ADDRESS), 2, piece.lanes).view(Type::U16);
            self.emit(Opcode::Add, Span { ignores_mask: true, ..piece }, addresses, &[offsets, start]);
            self.emit(Opcode::Mov, piece, result, &[gathered]);
        }
    }

    /// Combines the upper half of the lanes with the lower, until one is left.
    fn reduce(&mut self, combine: Instruction, result: View, source: View, identity: View) {
        let (home, ty) = (self.new_home(4, false), result.ty());
        self.copy_over(home.view(Type::U32), source.retyped(Type::U32), identity.retyped(Type::U32));
        for half in (0..self.program.lanes.ilog2()).rev().map(|log| 1 << log) {
            let [lower, upper] = [home, Home { byte: home.byte_of(half), ..home }].map(|part| part.view(ty));
            self.emit_like(combine, Span::unmasked(half), if half == 1 { result } else { lower }, &[lower, upper]);
        }
    }

    fn ballot(&mut self, result: View, source: Source) {
        let flag = self.flags.borrow();
        let bits = View::fixed(flag.operand(Type::U32));
        self.emit(Opcode::Mov, Span::SCALAR, bits, &[View::immediate(0, Type::U32)]);
        let comparison =
            Comparison { condition: Condition::NotEqual, operands: [source, Source::ZERO], is_alternative: false };
        self.compare(&[comparison], flag, self.span(false));
        self.emit(Opcode::Mov, Span::SCALAR, result, &[bits]);
    }
}
