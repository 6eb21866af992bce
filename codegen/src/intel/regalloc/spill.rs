//! Moves virtual registers to the thread's scratch space. Each use gets a carrier that lives for one instruction.
//!
//! Spills and fills move whole registers whichever lanes are on, so a write that leaves some of a register as it
//! was must fill it first.

use super::Interval;
use crate::Result;
use crate::intel::expand::{THREAD_HEADER, send};
use crate::intel::isa::message::{Request, SCRATCH_REACH};
use crate::intel::isa::{File, GRF, Instruction, Opcode, Operand, Place, Region, Type, registers_of};
use crate::intel::machine::Program;
use cruller_core::intel::Features;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Block messages move 1, 2 or 4 registers.
const LONGEST_BLOCK: u32 = 4;

#[derive(Clone, Copy)]
enum Fate {
    /// Kept at this offset, in registers. `is_shared` if a write must always keep what other lanes have.
    Stored { slot: u32, is_shared: bool },
    /// A scalar constant, which this instruction makes again.
    Remade(Instruction),
}

#[derive(Default)]
pub struct Spiller {
    /// Registers of scratch space in use.
    used: u32,
}

impl Spiller {
    pub fn size(&self) -> u32 {
        self.used * GRF
    }

    pub fn spill(
        &mut self,
        program: &mut Program,
        intervals: &[Option<Interval>],
        registers: Vec<usize>,
        features: &Features,
    ) -> Result<()> {
        let mut fates = constants(program, &registers);
        let mut stored: Vec<_> =
            registers.into_iter().filter(|&register| !fates.contains_key(&(register as u32))).collect();
        stored.sort_by_key(|&register| intervals[register].map(|interval| interval.start));
        // For each size, the slots and where their last owners end.
        let mut slots: FxHashMap<u32, Vec<(u32, u32)>> = FxHashMap::default();
        for (register, interval) in stored.into_iter().filter_map(|register| Some((register, intervals[register]?))) {
            let count = program.registers[register].size.div_ceil(GRF);
            let known = slots.entry(count).or_default();
            let index = known.iter().position(|&(_, end)| end < interval.start).unwrap_or_else(|| {
                known.push((self.used, 0));
                self.used += count;
                known.len() - 1
            });
            known[index].1 = interval.end;
            fates.insert(register as u32, Fate::Stored { slot: known[index].0, is_shared: interval.leaves_loop });
        }
        let room = SCRATCH_REACH.min(features.scratch_size);
        if self.size() > room {
            let (lanes, kibibytes) = (program.lanes, room >> 10);
            return Err(format!(
                "at SIMD{lanes} it spills more than the {kibibytes} KiB that a thread can on this GPU"
            )
            .into());
        }
        let mut rewriter = Rewriter { program, features, fates, written: FxHashSet::default(), out: Vec::new() };
        for index in 0..rewriter.program.blocks.len() {
            let instructions = std::mem::take(&mut rewriter.program.blocks[index].instructions);
            rewriter.block(instructions);
            rewriter.program.blocks[index].instructions = std::mem::take(&mut rewriter.out);
        }
        Ok(())
    }
}

/// Those of `registers` whose only write is a move of an immediate to a scalar.
fn constants(program: &Program, registers: &[usize]) -> FxHashMap<u32, Fate> {
    let mut writes: FxHashMap<u32, Vec<&Instruction>> =
        registers.iter().map(|&register| (register as u32, Vec::new())).collect();
    for instruction in program.blocks.iter().flat_map(|block| &block.instructions) {
        if let Some((File::Virtual(register), _)) = instruction.written() {
            writes.entry(register).and_modify(|writes| writes.push(instruction));
        }
    }
    let constant = |(register, writes): (u32, Vec<&Instruction>)| match writes[..] {
        [only]
            if only.opcode == Opcode::Mov
                && only.lanes == 1
                && only.predicate.is_none()
                && only.sources[0].is_immediate() =>
        {
            Some((register, Fate::Remade(*only)))
        }
        _ => None,
    };
    writes.into_iter().filter_map(constant).collect()
}

fn whole(register: u32, index: u32) -> Operand {
    Operand::strided(File::Virtual(register), index * GRF, Type::U32, 1)
}

/// Cuts a range of registers into what one message can move.
fn blocks(mut range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    std::iter::from_fn(move || {
        let count = 1 << (range.len() as u32).min(LONGEST_BLOCK).checked_ilog2()?;
        range.start += count;
        Some(range.start - count..range.start)
    })
}

struct Rewriter<'a> {
    program: &'a mut Program,
    features: &'a Features,
    fates: FxHashMap<u32, Fate>,
    /// The parts of spilled registers, a general register long, that have been written so far.
    written: FxHashSet<(u32, u32)>,
    out: Vec<Instruction>,
}

impl Rewriter<'_> {
    fn carrier(&mut self, size: u32) -> u32 {
        let register = self.program.new_register(size);
        self.program.registers[register as usize].is_carrier = true;
        register
    }

    fn spilled(&self, extent: Option<(File, Range<u32>)>) -> Option<(u32, Fate, Range<u32>)> {
        let (File::Virtual(register), bytes) = extent? else { return None };
        Some((register, *self.fates.get(&register)?, registers_of(&bytes)))
    }

    fn block(&mut self, instructions: Vec<Instruction>) {
        // An indirect read follows the instruction that takes its source's address, and must use the same carrier.
        let mut addressed = None;
        for mut instruction in instructions {
            let first_new = self.out.len();
            for index in 0..instruction.source_count() {
                let extent = self.spilled(instruction.read(index));
                let place = &mut instruction.sources[index].place;
                match (*place, extent, addressed) {
                    (Place::Direct(_, byte), Some((_, fate, range)), _) => {
                        *place = Place::Direct(File::Virtual(self.fill(fate, range.clone())), byte - range.start * GRF);
                    }
                    (Place::AddressOf(register), ..) if self.fates.contains_key(&register) => {
                        let carrier =
                            self.fill(self.fates[&register], 0..self.program.registers[register as usize].size / GRF);
                        (*place, addressed) = (Place::AddressOf(carrier), Some(carrier));
                    }
                    (Place::Within { size, .. }, Some(_), Some(register)) => *place = Place::Within { register, size },
                    _ => {}
                }
            }
            self.write(instruction);
            self.out[first_new..].iter_mut().for_each(|new| new.location = instruction.location);
        }
    }

    fn write(&mut self, mut instruction: Instruction) {
        let Some((register, fate, range)) = self.spilled(instruction.written()) else {
            return self.out.push(instruction);
        };
        let Fate::Stored { slot, is_shared } = fate else { return };
        let known = range.clone().filter(|&part| !self.written.insert((register, part))).count();
        let carrier = if is_shared || known > 0 {
            self.fill(fate, range.clone())
        } else {
            self.carrier(range.len() as u32 * GRF)
        };
        instruction.destination.place =
            Place::Direct(File::Virtual(carrier), instruction.destination.byte() - range.start * GRF);
        self.out.push(instruction);
        for block in blocks(0..range.len() as u32) {
            let count = block.len() as u32;
            let payloads = if self.features.split_send {
                vec![(THREAD_HEADER, 1), (whole(carrier, block.start), count)]
            } else {
                let message = self.carrier((count + 1) * GRF);
                let sources = std::iter::once(THREAD_HEADER).chain(block.clone().map(|index| whole(carrier, index)));
                for (index, source) in (0..).zip(sources) {
                    let source = Operand { region: Region { vertical: 8, width: 8, horizontal: 1 }, ..source };
                    self.out.push(Instruction::new(Opcode::Mov, 8, whole(message, index), &[source]).unmasked());
                }
                vec![(whole(message, 0), count + 1)]
            };
            let request = Request::scratch(true, count, slot + range.start + block.start);
            self.out.push(send(request, 16, None, &payloads, self.features).unmasked());
        }
    }

    /// A carrier with some of a spilled register's general registers.
    fn fill(&mut self, fate: Fate, range: Range<u32>) -> u32 {
        let carrier = self.carrier(range.len() as u32 * GRF);
        match fate {
            Fate::Remade(mut instruction) => {
                instruction.destination.place = Place::Direct(File::Virtual(carrier), instruction.destination.byte());
                self.out.push(instruction);
            }
            Fate::Stored { slot, .. } => {
                for block in blocks(0..range.len() as u32) {
                    let count = block.len() as u32;
                    let request = Request::scratch(false, count, slot + range.start + block.start);
                    let reply = Some((whole(carrier, block.start), count));
                    self.out.push(send(request, 16, reply, &[(THREAD_HEADER, 1)], self.features).unmasked());
                }
            }
        }
        carrier
    }
}
