//! Gen12 has no register interlocks: each instruction must say what it waits for. This checks that it does.
//!
//! Results are always right here, as if it had waited. What is tracked is what silicon might still have in flight.

use std::ops::Range;

use crate::bits::{lanes, mask_where};
use crate::isa::{Detail, Instruction, Location, Opcode, Operand, Sync, TokenUse, file};
use crate::report::{Outcome, fail, require};

/// An in-order instruction has completed once this many more have been issued.
const PIPELINE_DEPTH: u64 = 10;
/// Stands for the math unit where a shared function's number would be.
const MATH_UNIT: u32 = u32::MAX;

/// A set of general register bytes. Accumulators, flags and `a0` are left out: Intel's compiler relies on the
/// hardware still guarding them.
#[derive(Clone, Copy, Default)]
struct Footprint {
    registers: u128,
    /// For an operand of up to two registers, its bytes from the start of the first. Zero means whole registers.
    bytes: u64,
}

impl Footprint {
    fn whole(range: Range<usize>) -> Self {
        let registers = range.filter(|&register| register < 128).fold(0, |set, register| set | 1 << register);
        Footprint { registers, ..Footprint::default() }
    }

    fn of(operand: &Operand, lanes: usize) -> Self {
        let mut footprint = Footprint::default();
        let Some(start) = operand.grf() else { return footprint };
        let element = (1u64 << operand.ty.size()) - 1;
        let small = start % file::REGISTER + operand.span <= 2 * file::REGISTER;
        for offset in operand.offsets[..lanes].iter().copied().map(usize::from) {
            footprint.registers |= 1 << ((start + offset) / file::REGISTER % 128);
            footprint.bytes |= if small { element << (start % file::REGISTER + offset) } else { 0 };
        }
        footprint
    }

    fn bytes_of(&self, register: u32) -> u32 {
        if self.bytes == 0 {
            u32::MAX
        } else {
            (self.bytes >> (32 * (register - self.registers.trailing_zeros()))) as u32
        }
    }

    /// A register in which the two sets meet.
    #[inline]
    fn overlap(&self, other: &Footprint) -> Option<u32> {
        let mut common = self.registers & other.registers;
        while common != 0 {
            let register = common.trailing_zeros();
            if self.bytes_of(register) & other.bytes_of(register) != 0 {
                return Some(register);
            }
            common &= common - 1;
        }
        None
    }
}

/// What one instruction reads and writes.
#[derive(Clone, Copy, Default)]
pub struct Accesses {
    reads: [Footprint; 3],
    write: Footprint,
    /// The out-of-order unit that executes it.
    unit: u32,
}

impl Accesses {
    /// Indirect operands count only once they have been resolved.
    pub fn of(instruction: &Instruction) -> Self {
        if let Detail::Send(send) = instruction.detail {
            return Accesses { unit: send.function, ..Accesses::default() };
        }
        let lanes = if instruction.opcode.is_branch() { 2 } else { instruction.exec_size };
        let footprint = |operand| Footprint::of(operand, lanes);
        let (reads, write) = (instruction.sources.each_ref().map(footprint), footprint(&instruction.destination));
        Accesses { reads, write, unit: MATH_UNIT }
    }

    /// Adds the registers of a message's two payloads and of its reply.
    pub fn with_message(mut self, [first, second, reply]: [Range<usize>; 3]) -> Self {
        (self.reads[0], self.reads[1], self.write) =
            (Footprint::whole(first), Footprint::whole(second), Footprint::whole(reply));
        self
    }

    fn read_overlap(&self, other: &Footprint) -> Option<u32> {
        self.reads.iter().find_map(|read| read.overlap(other))
    }
}

#[derive(Default)]
pub struct Scoreboard {
    /// The latest in-order instructions, each at its number modulo the length.
    in_order: [Accesses; 16],
    issued: u64,
    /// In-order instructions with a lower number are known to be complete.
    completed: u64,
    tokens: [Accesses; 16],
    /// For each token, the tokens that went to the same unit before it.
    ahead: [u32; 16],
    /// The tokens whose instruction may not have read its sources, and may not have written its destination.
    reading: u32,
    writing: u32,
}

impl Scoreboard {
    /// Leaves nothing in flight. The entries of completed instructions and of free tokens are never consulted.
    pub fn clear(&mut self) {
        (self.issued, self.completed, self.reading, self.writing) = (0, 0, 0, 0);
    }

    pub fn issue(&mut self, instruction: &Instruction, accesses: &Accesses) -> Outcome {
        self.wait(instruction);
        let unordered = instruction.is_unordered();
        self.check_in_order(accesses, unordered)?;
        self.check_tokens(accesses, unordered)?;
        match instruction.annotation.token {
            Some((TokenUse::Set, token)) if unordered => {
                self.tokens[token] = *accesses;
                self.ahead.iter_mut().for_each(|ahead| *ahead &= !(1 << token));
                self.ahead[token] = self.reading & mask_where(16, |other| self.tokens[other].unit == accesses.unit);
                self.reading |= 1 << token;
                self.writing |= 1 << token;
            }
            _ if unordered => require!(
                matches!(instruction.detail, Detail::Send(send) if send.ends_thread),
                Dependency,
                "an out-of-order instruction must set a token"
            ),
            _ if matches!(instruction.opcode, Opcode::Sync | Opcode::Nop) => {}
            _ => {
                self.in_order[self.issued as usize % self.in_order.len()] = *accesses;
                self.issued += 1;
                self.completed = self.completed.max(self.issued.saturating_sub(PIPELINE_DEPTH));
            }
        }
        Ok(())
    }

    /// The pipeline empties while the target of a jump is fetched. Intel's compiler relies on that.
    pub fn jumped(&mut self) {
        self.completed = self.issued;
    }

    fn wait(&mut self, instruction: &Instruction) {
        let annotation = instruction.annotation;
        if annotation.distance != 0 {
            self.completed = self.completed.max((self.issued + 1).saturating_sub(annotation.distance.into()));
        }
        let (mut read, mut written) = match annotation.token {
            Some((TokenUse::WaitForSources, token)) => (1 << token, 0),
            // Setting a token that is still in use waits for it.
            Some((_, token)) => (0, 1 << token),
            None => (0, 0),
        };
        let named = match instruction.sources[0].location {
            Location::Immediate(tokens) => tokens as u32,
            _ => u32::MAX,
        };
        match instruction.detail {
            Detail::Sync(Sync::AllReads) => read |= named,
            Detail::Sync(Sync::AllWrites) => written |= named,
            _ => {}
        }
        // A unit reads its instructions' sources in order, so those ahead of the awaited one are done too.
        for token in lanes((read | written) & self.reading) {
            self.reading &= !(self.ahead[token] | 1 << token);
        }
        self.writing &= !written;
    }

    fn check_in_order(&self, accesses: &Accesses, unordered: bool) -> Outcome {
        for number in self.completed..self.issued {
            let earlier = &self.in_order[number as usize % self.in_order.len()];
            let distance = self.issued - number;
            if let Some(register) = accesses.read_overlap(&earlier.write) {
                fail!(Dependency, "it reads r{register} without waiting for the write at distance {distance}");
            }
            if unordered
                && let Some(register) = accesses.write.overlap(&earlier.write).or(earlier.read_overlap(&accesses.write))
            {
                fail!(Dependency, "it overwrites r{register} without waiting for the use at distance {distance}");
            }
        }
        Ok(())
    }

    fn check_tokens(&self, accesses: &Accesses, unordered: bool) -> Outcome {
        for token in lanes(self.writing) {
            let earlier = &self.tokens[token];
            if let Some(register) = accesses.read_overlap(&earlier.write).or(accesses.write.overlap(&earlier.write)) {
                fail!(Dependency, "it uses r{register} without waiting for ${token}.dst");
            }
            // One unit takes its instructions in order, so it has read the earlier one's sources first.
            if self.reading >> token & 1 != 0
                && !(unordered && accesses.unit == earlier.unit)
                && let Some(register) = earlier.read_overlap(&accesses.write)
            {
                fail!(Dependency, "it overwrites r{register} without waiting for ${token}.src");
            }
        }
        Ok(())
    }
}
