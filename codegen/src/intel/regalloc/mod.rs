//! Register allocation: a linear scan over the code as it is laid out.
//!
//! The layout is the right measure of a life here, not the control flow graph. While some lanes wait at a later
//! block, the thread runs everything that lies between for the others. A scalar write, a message, or a value with
//! another lane spacing would then overwrite the waiting lanes' data in any register that it shared with them.

mod check;
mod spill;
#[cfg(test)]
mod tests;

use super::flow;
use super::isa::{File, GRF, Instruction, Place};
use super::machine::Program;
use super::ssa::Nesting;
use crate::{Error, Result};
use cruller_core::intel::Features;
use spill::Spiller;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Registers that are kept clear while choosing what to spill, for what then carries the spilled values.
const CARRIER_RESERVE: u32 = 8;
/// Private frames follow the spills, and can be aligned to this much.
const FRAME_ALIGNMENT: u32 = 1024;

/// The positions from a register's first use to its last, both included.
#[derive(Clone, Copy, Debug)]
struct Interval {
    start: u32,
    end: u32,
    /// Whether lanes may take it out of a loop that others are still in.
    leaves_loop: bool,
    /// How often it is likely to be used.
    weight: f32,
}

fn virtual_registers(instruction: &Instruction) -> impl Iterator<Item = usize> {
    let files = instruction.reads().chain(instruction.written()).map(|(file, _)| file);
    files.filter_map(|file| if let File::Virtual(register) = file { Some(register as usize) } else { None })
}

/// `None` for a register that nothing uses.
fn intervals(program: &Program, nesting: &Nesting) -> Vec<Option<Interval>> {
    let mut intervals = vec![None; program.registers.len()];
    let mut blocks = vec![(0, 0); program.registers.len()];
    let (mut starts, mut position) = (Vec::new(), 0);
    for (index, block) in program.blocks.iter().enumerate() {
        starts.push(position);
        let weight = 8f32.powi(nesting.loops_around(index).len().min(8) as i32);
        for instruction in &block.instructions {
            for register in virtual_registers(instruction) {
                let interval: &mut Interval = intervals[register].get_or_insert_with(|| {
                    let is_given = program.registers[register].fixed.is_some();
                    blocks[register].0 = if is_given { 0 } else { index };
                    Interval { start: if is_given { 0 } else { position }, end: 0, leaves_loop: false, weight: 0.0 }
                });
                (interval.end, blocks[register].1) = (position, index);
                interval.weight += weight;
            }
            position += 1;
        }
        position += 1;
    }
    starts.push(position);
    // What enters or leaves a loop must last through all of it.
    for (interval, (first, last)) in intervals.iter_mut().zip(blocks) {
        let Some(interval) = interval else { continue };
        if let Some(left) = nesting.loop_left(first, last) {
            (interval.start, interval.leaves_loop) = (starts[*left.start()], true);
        }
        if let Some(entered) = nesting.loop_left(last, first) {
            interval.end = starts[entered.end() + 1] - 1;
        }
    }
    intervals
}

/// Which dwords of each general register are taken.
struct RegisterFile {
    taken: Vec<u8>,
    /// Where the search for whole registers starts, if it moves on. That keeps neighbouring instructions from
    /// waiting for each other's registers, but scatters the free space.
    cursor: Option<usize>,
}

impl RegisterFile {
    fn mark(&mut self, byte: u32, size: u32, is_taken: bool) {
        let mask = if size < GRF { ((1 << (size / 4)) - 1) << (byte % GRF / 4) } else { u8::MAX };
        for dwords in &mut self.taken[(byte / GRF) as usize..(byte + size).div_ceil(GRF) as usize] {
            *dwords = if is_taken { *dwords | mask } else { *dwords & !mask };
        }
    }

    /// Scalars fill registers from the top, to leave the rest in long runs.
    fn find(&mut self, size: u32) -> Option<u32> {
        let registers = self.taken.len();
        if size < GRF {
            let fits = |register: usize| {
                let is_free = |byte: &u32| self.taken[register] >> (byte / 4) & ((1 << (size / 4)) - 1) == 0;
                (0..GRF).step_by(size as usize).find(is_free).map(|byte| register as u32 * GRF + byte)
            };
            let is_shared = |register: &usize| !matches!(self.taken[*register], 0 | u8::MAX);
            return (0..registers)
                .rev()
                .filter(is_shared)
                .find_map(fits)
                .or_else(|| (0..registers).rev().find_map(fits));
        }
        let count = (size / GRF) as usize;
        let is_free = |first: &usize| {
            self.taken.get(*first..first + count).is_some_and(|run| run.iter().all(|&dwords| dwords == 0))
        };
        let step = count.next_power_of_two().min(4);
        let from = self.cursor.unwrap_or(0).next_multiple_of(step);
        let first = (from..registers).step_by(step).chain((0..from).step_by(step)).chain(0..registers).find(is_free)?;
        self.cursor = self.cursor.map(|_| first + count);
        Some(first as u32 * GRF)
    }
}

/// Each register's byte address, and the registers that found none. `None` if carriers alone do not fit.
fn scan(
    program: &Program,
    intervals: &[Option<Interval>],
    mut file: RegisterFile,
    may_spill: bool,
) -> Option<(Vec<u32>, Vec<usize>)> {
    let registers = &program.registers;
    let mut order: Vec<_> =
        intervals.iter().enumerate().filter_map(|(register, interval)| Some((register, (*interval)?))).collect();
    order.sort_by_key(|&(register, interval)| (registers[register].fixed.is_none(), interval.start));
    let (mut addresses, mut spilled) = (vec![0; registers.len()], Vec::new());
    let mut active = BinaryHeap::<Reverse<(u32, usize)>>::new();
    file.mark(0, GRF, true);
    for (register, interval) in order {
        while let Some(&Reverse((end, done))) = active.peek()
            && end < interval.start
        {
            file.mark(addresses[done], registers[done].size, false);
            active.pop();
        }
        let size = registers[register].size;
        let cost = |candidate: &usize| {
            let own = intervals[*candidate].unwrap_or(interval);
            own.weight * registers[*candidate].size.max(GRF) as f32
                / (registers[*candidate].size * (own.end - interval.start + 1)) as f32
        };
        let address = loop {
            if let Some(address) = registers[register].fixed.or_else(|| file.find(size)) {
                break Some(address);
            }
            let candidates = active.iter().map(|&Reverse((_, other))| other).chain([register]);
            let can_spill =
                |other: &usize| may_spill && !registers[*other].is_carrier && registers[*other].fixed.is_none();
            let victim = candidates.filter(can_spill).min_by(|first, second| cost(first).total_cmp(&cost(second)))?;
            spilled.push(victim);
            if victim == register {
                break None;
            }
            active.retain(|&Reverse((_, other))| other != victim);
            file.mark(addresses[victim], registers[victim].size, false);
        };
        if let Some(address) = address {
            addresses[register] = address;
            file.mark(address, size, true);
            active.push(Reverse((interval.end, register)));
        }
    }
    Some((addresses, spilled))
}

/// Replaces every virtual register, and returns the bytes of scratch space that come before the private frames.
/// `None` if the program does not fit without spilling and may not spill.
pub fn allocate(program: &mut Program, features: &Features, may_spill: bool) -> Result<Option<u32>> {
    let nesting = program.nesting();
    let file = |registers: u32, cursor| RegisterFile { taken: vec![0; registers as usize], cursor };
    let available = flow::first_reserved_register(program.lanes, features);
    let mut spiller = Spiller::default();
    let addresses = loop {
        let intervals = intervals(program, &nesting);
        let mut attempts = [Some(0), None].into_iter();
        if let Some((addresses, _)) =
            attempts.find_map(|cursor| scan(program, &intervals, file(available, cursor), false))
        {
            break addresses;
        } else if !may_spill {
            return Ok(None);
        }
        let mut choices = [available - CARRIER_RESERVE, available]
            .into_iter()
            .filter_map(|count| scan(program, &intervals, file(count, None), true));
        let (_, spilled) = choices
            .find(|(_, spilled)| !spilled.is_empty())
            .ok_or_else(|| Error::new("the kernel needs too many registers"))?;
        spiller.spill(program, &intervals, spilled, features)?;
    };
    check::check(program, &nesting, &addresses)
        .map_err(|why| Error::new(format!("internal error in register allocation: {why}")))?;
    let spill_size = spiller.size().next_multiple_of(FRAME_ALIGNMENT);
    for instruction in program.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        for operand in instruction.sources.iter_mut().chain([&mut instruction.destination]) {
            operand.place = match operand.place {
                Place::Direct(File::Virtual(register), byte) => {
                    Place::Direct(File::General, addresses[register as usize] + byte)
                }
                Place::Within { .. } => Place::Indirect { word: 0, offset: 0 },
                Place::AddressOf(register) => Place::Immediate(addresses[register as usize].into()),
                Place::SpillSize => Place::Immediate(spill_size.into()),
                settled => settled,
            };
        }
    }
    Ok(Some(spill_size))
}
