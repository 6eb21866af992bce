//! The operations that the execution unit does by itself.

use super::view::{Home, Span, View};
use super::{Expander, template};
use crate::intel::isa::{Detail, File, GRF, Instruction, Math, Opcode, Operand, Place, Predicate, Region, Type};
use crate::intel::ssa::{self, Comparison, Operation};

/// The lanes that the accumulator, the integer divider and mixed-precision conversions take at once.
const NARROW: u32 = 8;
/// The doubles that a macro instruction takes at once.
const MACRO_LANES: u32 = 4;

/// An operand of a step of a macro.
#[derive(Clone, Copy)]
enum Term {
    /// One of the operation's sources.
    Source(usize),
    /// A working register, and the accumulator that holds its extra bits. Register 0 is the result.
    Work(usize, u8),
    Result,
}

/// `result = addend + left * right`, or with the product negated.
struct Step {
    result: Term,
    addend: Term,
    is_subtracted: bool,
    factors: [Term; 2],
}

const fn plus(result: Term, addend: Term, left: Term, right: Term) -> Step {
    Step { result, addend, is_subtracted: false, factors: [left, right] }
}

const fn minus(result: Term, addend: Term, left: Term, right: Term) -> Step {
    Step { is_subtracted: true, ..plus(result, addend, left, right) }
}

const SEED: Term = Term::Work(0, 0);

/// The hardware manual's refinement of `invm`'s seed into a correctly rounded quotient.
const DIVISION: &[Step] = {
    use Term::{Source, Work};
    let [dividend, divisor, zero, one] = [Source(0), Source(1), Source(2), Source(3)];
    let (quotient, error, residue) = ([Work(1, 1), Work(1, 7)], [Work(2, 2), Work(2, 5)], [Work(3, 3), Work(3, 1)]);
    let inverse = [SEED, Work(4, 4), Work(0, 6), Work(4, 0)];
    &[
        plus(quotient[0], zero, dividend, inverse[0]),
        minus(error[0], one, divisor, inverse[0]),
        minus(residue[0], dividend, divisor, quotient[0]),
        plus(inverse[1], inverse[0], error[0], inverse[0]),
        plus(inverse[2], inverse[0], error[0], inverse[1]),
        minus(error[1], one, divisor, inverse[1]),
        plus(quotient[1], quotient[0], residue[0], inverse[1]),
        plus(inverse[3], inverse[1], inverse[2], error[1]),
        minus(residue[1], dividend, divisor, quotient[1]),
        plus(Term::Result, quotient[1], residue[1], inverse[3]),
    ]
};

/// The same for `rsqtm` and a square root.
const SQUARE_ROOT: &[Step] = {
    use Term::{Source, Work};
    let [square, zero, one, half, three_halves] = [Source(0), Source(1), Source(2), Source(3), Source(4)];
    let (half_inverse, root) = ([Work(1, 1), Work(4, 5)], [Work(2, 2), Work(0, 6)]);
    let (error, factor, root_step, inverse_step, residue) =
        (Work(3, 3), Work(4, 5), Work(0, 6), Work(3, 7), Work(1, 1));
    &[
        plus(half_inverse[0], zero, half, SEED),
        plus(root[0], zero, square, SEED),
        minus(error, half, root[0], half_inverse[0]),
        plus(factor, one, three_halves, error),
        plus(root_step, zero, error, root[0]),
        plus(inverse_step, zero, error, half_inverse[0]),
        plus(root[1], root[0], factor, root_step),
        plus(half_inverse[1], half_inverse[0], factor, inverse_step),
        minus(residue, square, root[1], root[1]),
        plus(Term::Result, root[1], residue, half_inverse[1]),
    ]
};

fn math(function: Math) -> Instruction {
    Instruction { detail: Detail::Math(function), ..template(Opcode::Math) }
}

impl<'a> Expander<'a> {
    pub(super) fn compute(&mut self, instruction: &'a ssa::Instruction) {
        let (ty, is_uniform) = (instruction.ty, self.is_uniform(instruction.results[0]));
        let (span, result) = (self.span(is_uniform), self.home(instruction.results[0]).view(ty));
        let sources: Vec<_> = instruction.sources.iter().map(|&source| self.view(source)).collect();
        match (instruction.operation, &sources[..]) {
            (Operation::Plain(Opcode::Mov) | Operation::Broadcast, &[source]) => self.convert(span, result, source),
            (Operation::Plain(Opcode::Mul), &[left, right])
                if right.ty() == Type::I32 && !self.features.dword_multiply =>
            {
                self.multiply_by_words(span, result, left, right)
            }
            (Operation::Plain(Opcode::Mad), _) if is_uniform && !self.features.align1_ternary => {
                self.emit(Opcode::Mad, Span::unmasked(16 / ty.size().min(4)), result, &sources)
            }
            (Operation::Plain(opcode), _) => self.emit(opcode, span, result, &sources),
            (Operation::Saturated(opcode), _) => {
                self.emit_like(Instruction { saturates: true, ..template(opcode) }, span, result, &sources)
            }
            (Operation::Math(function @ (Math::DivideMacro | Math::SqrtMacro)), _) => {
                self.run_macro(function, span, result, sources)
            }
            (Operation::Math(function), _) => {
                let widest = if ty.is_float() { span.lanes } else { NARROW };
                span.pieces(widest).for_each(|piece| self.emit_like(math(function), piece, result, &sources));
            }
            (Operation::MultiplyHigh, &[left, right]) => {
                for piece in span.pieces(NARROW) {
                    if piece.first > 0 && self.features.mach_in_first_quarter {
                        let high = Home::reused(File::Virtual(self.program.new_register(GRF)), 4, NARROW).view(ty);
                        let factors = [left, right].map(|factor| factor.starting_at(piece.first));
                        self.multiply_high(Span::unmasked(NARROW), high, factors);
                        self.emit(Opcode::Mov, piece, result, &[high]);
                    } else {
                        self.multiply_high(piece, result, [left, right]);
                    }
                }
            }
            (Operation::Extreme(condition), _) => self.emit_like(
                Instruction { condition: Some(condition), ..template(Opcode::Sel) },
                span,
                result,
                &sources,
            ),
            (Operation::Compare(condition), &[left, _]) if left.ty() == Type::F64 => {
                let (flag, operands) = (self.flags.borrow(), [instruction.sources[0], instruction.sources[1]]);
                self.compare(&[Comparison { condition, operands, is_alternative: false }], flag, span);
                self.emit(Opcode::Mov, span, result, &[View::immediate(0, ty)]);
                let set = template(Opcode::Mov).predicated(flag, Predicate::when(true));
                self.emit_like(set, span, result, &[View::immediate(!0, ty)]);
            }
            (Operation::Compare(condition), &[left, _]) => {
                let compare = template(Opcode::Cmp).testing(self.flags.borrow(), condition);
                if left.ty() == Type::F16 {
                    let words = self.new_home(2, is_uniform);
                    self.emit_like(compare, span, words.view(Type::F16), &sources);
                    self.emit(Opcode::Mov, span, result.retyped(Type::I32), &[words.view(Type::I16)]);
                } else {
                    self.emit_like(compare, span, result.retyped(left.ty()), &sources);
                }
            }
            (Operation::Select, _) => {
                let guard = instruction.test.as_ref().map(|test| self.predicate(test, is_uniform));
                guard.into_iter().for_each(|(flag, predicate)| {
                    self.emit_like(template(Opcode::Sel).predicated(flag, predicate), span, result, &sources)
                });
            }
            (Operation::Pack, _) => (0..)
                .zip(sources)
                .for_each(|(index, part)| self.emit(Opcode::Mov, span, result.part(part.ty(), index), &[part])),
            (Operation::SpillSize, _) => {
                self.emit(Opcode::Mov, span, result, &[View::fixed(Operand::at(Place::SpillSize, ty, Region::SCALAR))])
            }
            (Operation::LaneIndex, _) => self.lane_indices(span, result),
            (operation, _) => unreachable!("{operation:?} is no arithmetic"),
        }
    }

    fn multiply_high(&mut self, span: Span, result: View, [left, right]: [View; 2]) {
        let low_word = if self.features.mach_follows_dwords { right } else { right.retyped(Type::U16) };
        self.emit(Opcode::Mul, span, Home::ACCUMULATOR.view(result.ty()), &[left, low_word]);
        self.emit_like(
            Instruction { writes_accumulator: true, ..template(Opcode::Mach) },
            span,
            result,
            &[left, right],
        );
    }

    fn convert(&mut self, span: Span, result: View, source: View) {
        match (source.ty(), result.ty()) {
            // Logic leaves a NaN's bits as they are.
            (from @ (Type::F32 | Type::F16), to) if from == to => {
                let (sign, bits) = (to.sign_bit(), Type::of_size(to.size()));
                let (opcode, mask) = match (source.operand.is_absolute, source.operand.is_negated) {
                    (true, false) => (Opcode::And, sign - 1),
                    (true, true) => (Opcode::Or, sign),
                    (false, is_negated) => (Opcode::Xor, if is_negated { sign } else { 0 }),
                };
                let sources = [source.modified(false, false).retyped(bits), View::immediate(mask, bits)];
                self.emit(opcode, span, result.retyped(bits), &sources);
            }
            (Type::F16, Type::F32) if !self.features.half_type => {
                self.emit(Opcode::F16To32, span, result, &[source.retyped(Type::I16)])
            }
            (Type::F32, Type::F16) if !self.features.half_type => {
                self.emit(Opcode::F32To16, span, result.retyped(Type::I16), &[source])
            }
            (Type::F16, Type::F32) => {
                span.pieces(NARROW).for_each(|piece| self.emit(Opcode::Mov, piece, result, &[source]))
            }
            // What a double converts to stays in a lane of 64 bits, and on some parts so must what converts to one.
            (from, to)
                if from != to && (from == Type::F64 || to == Type::F64 && self.features.restricted_64_bit_regions) =>
            {
                let between = self.new_home(8, span == Span::SCALAR).view(if from == Type::F64 { to } else { from });
                self.emit(Opcode::Mov, span, between, &[source]);
                self.emit(Opcode::Mov, span, result, &[between]);
            }
            _ => self.emit(Opcode::Mov, span, result, &[source]),
        }
    }

    /// Of the product with the upper word, only the low word counts, and it is added to the result's upper word.
    fn multiply_by_words(&mut self, span: Span, result: View, left: View, right: View) {
        let upper = self.new_home(4, span == Span::SCALAR).view(Type::I32);
        self.emit(Opcode::Mul, span, upper, &[left, right.part(Type::U16, 1)]);
        self.emit(Opcode::Mul, span, result, &[left, right.part(Type::U16, 0)]);
        let top = result.part(Type::U16, 1);
        self.emit(Opcode::Add, span, top, &[top, upper.retyped(Type::U16)]);
    }

    /// The first instruction flags the lanes whose answer it already has, such as infinities; the rest refine.
    fn run_macro(&mut self, function: Math, span: Span, result: View, mut sources: Vec<View>) {
        for source in sources.iter_mut().filter(|source| source.file() == result.file()) {
            *source = self.copied(*source, span);
        }
        let (steps, operands) = if function == Math::DivideMacro { (DIVISION, 2) } else { (SQUARE_ROOT, 1) };
        let flag = self.flags.borrow();
        for piece in span.pieces(MACRO_LANES) {
            let mut work = [result; 5];
            work[1..].fill_with(|| {
                Home::reused(File::Virtual(self.program.new_register(GRF)), 8, MACRO_LANES).view(Type::F64)
            });
            let view = |term| match term {
                Term::Source(index) => sources[index],
                Term::Work(index, accumulator) => work[index].with_extra_bits(accumulator),
                Term::Result => result,
            };
            self.emit_like(Instruction { flag, ..math(function) }, piece, view(SEED), &sources[..operands]);
            for Step { result, addend, is_subtracted, factors: [left, right] } in steps {
                let operands = [view(*addend), view(*left).modified(*is_subtracted, false), view(*right)];
                self.emit_like(
                    template(Opcode::Madm).predicated(flag, Predicate::when(false)),
                    piece,
                    view(*result),
                    &operands,
                );
            }
        }
    }

    fn lane_indices(&mut self, span: Span, result: View) {
        const ZERO_TO_SEVEN: u32 = 0x7654_3210;
        let first_eight = Home::reused(File::Virtual(self.program.new_register(GRF)), 2, 8).view(Type::U16);
        self.emit(Opcode::Mov, Span::unmasked(8), first_eight, &[View::immediate(ZERO_TO_SEVEN, Type::U4x8)]);
        for piece in span.pieces(8) {
            self.emit(Opcode::Add, piece, result, &[first_eight, View::immediate(piece.first, Type::U32)]);
        }
    }
}
