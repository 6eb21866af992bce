//! The flag registers: predicates read them, and conditional modifiers write them.

use super::Registers;
use crate::bits::{low_lanes, mask_where};
use crate::isa::{Combine, Instruction, Predicate, file};

/// One bit for each lane.
#[derive(Debug, Clone, Copy, Default)]
pub struct Flags {
    pub set: u32,
    pub undefined: u32,
}

impl Flags {
    fn of_register(registers: &Registers, register: u32) -> Flags {
        let offset = file::FLAG + 4 * register as usize;
        Flags { set: registers.dword(offset), undefined: registers.undefined.dword(offset) }
    }

    fn map(self, change: impl Fn(u32) -> u32) -> Flags {
        Flags { set: change(self.set), undefined: change(self.undefined) }
    }

    fn invert(self) -> Flags {
        Flags { set: !self.set, ..self }
    }

    /// Combines bits with `or`, through `spread`. One bit that is known to be set decides its whole group.
    fn any(self, spread: impl Fn(u32) -> u32) -> Flags {
        Flags { set: spread(self.set), undefined: spread(self.undefined) & !spread(self.set & !self.undefined) }
    }

    fn any_in_groups(self, size: u32) -> Flags {
        let group = low_lanes(size);
        let groups = || (0..32).step_by(size as usize).map(|first| group << first);
        self.any(|bits| groups().filter(|group| bits & group != 0).sum())
    }

    fn or(self, other: Flags) -> Flags {
        let known = self.set & !self.undefined | other.set & !other.undefined;
        Flags { set: self.set | other.set, undefined: (self.undefined | other.undefined) & !known }
    }

    /// The instruction's predicate. All lanes are set if it has none.
    #[inline]
    pub fn predicate(instruction: &Instruction, registers: &Registers) -> Flags {
        match instruction.predicate {
            Some(predicate) => Flags::evaluate(predicate, instruction, registers),
            None => Flags { set: u32::MAX, undefined: 0 },
        }
    }

    fn evaluate(predicate: Predicate, instruction: &Instruction, registers: &Registers) -> Flags {
        let flags = Flags::of_register(registers, instruction.flag / 2);
        let both = || [0, 1].map(|register| Flags::of_register(registers, register));
        let combined = match predicate.combine {
            Combine::None => flags,
            Combine::Any(size) => flags.any_in_groups(size),
            Combine::All(size) => flags.invert().any_in_groups(size).invert(),
            Combine::AnyVertical => both()[0].or(both()[1]),
            Combine::AllVertical => both()[0].invert().or(both()[1].invert()).invert(),
            Combine::Replicate(channel) => {
                flags.map(|bits| mask_where(32, |lane| bits >> (lane as u32 / 4 * 4 + channel) & 1 != 0))
            }
        };
        let lanes = combined.map(|bits| bits.rotate_right(first_bit(instruction)));
        if predicate.inverted { lanes.invert() } else { lanes }
    }

    /// Writes the lanes in `mask` to the instruction's flag register.
    pub fn write(self, instruction: &Instruction, mask: u32, registers: &mut Registers) {
        let place = |bits: u32| (bits & mask).rotate_left(first_bit(instruction));
        let kept = Flags::of_register(registers, instruction.flag / 2).map(|bits| bits & !place(u32::MAX));
        let offset = file::FLAG + 4 * (instruction.flag / 2) as usize;
        registers.set_dword_partly_defined(offset, kept.set | place(self.set), kept.undefined | place(self.undefined));
    }
}

/// The bit of the flag register that belongs to lane 0.
fn first_bit(instruction: &Instruction) -> u32 {
    (instruction.flag % 2 * 16) | instruction.first_channel
}
