//! Proves an allocation right, knowing nothing of how it was made.
//!
//! Follow one lane through the program, and note for each dword of the register file which virtual register wrote
//! it last. If every read finds the register that it names, on every path, then sharing has changed no value.
//!
//! A lane also sits out code. When it jumps ahead, the thread may run all that it skips for other lanes, and when it
//! leaves a loop, all of that loop again. Whatever another virtual register writes there counts as written.

use crate::intel::isa::{File, GRF, GRF_COUNT, Instruction};
use crate::intel::machine::Program;
use crate::intel::ssa::Nesting;
use std::ops::Range;

const DWORDS: usize = (GRF_COUNT * GRF / 4) as usize;
/// Owners that are no virtual register: the thread's header, and one that depends on the path taken.
const HEADER: u32 = u32::MAX - 1;
const UNKNOWN: u32 = u32::MAX;

/// An owner, and dwords of the register file.
type Claim = (u32, Range<usize>);

fn claim((file, bytes): (File, Range<u32>), addresses: &[u32]) -> Option<Claim> {
    let (owner, base) = match file {
        File::Virtual(register) => (register, addresses[register as usize]),
        File::General => (HEADER, 0),
        File::Architecture(_) => return None,
    };
    Some((owner, ((base + bytes.start) / 4) as usize..(base + bytes.end).div_ceil(4) as usize))
}

/// A message reads whole registers, of which a write may have set only some. Setting any part of a register that
/// a virtual one has whole claims all of it.
fn write_claim(instruction: &Instruction, program: &Program, addresses: &[u32]) -> Option<Claim> {
    let (file, bytes) = instruction.written()?;
    let is_whole = matches!(file, File::Virtual(register) if program.registers[register as usize].size >= GRF);
    claim((file, if is_whole { bytes.start / GRF * GRF..bytes.end.next_multiple_of(GRF) } else { bytes }), addresses)
}

/// `addresses` has each virtual register's byte address.
pub fn check(program: &Program, nesting: &Nesting, addresses: &[u32]) -> Result<(), String> {
    let writes: Vec<Vec<Claim>> = program
        .blocks
        .iter()
        .map(|block| {
            block.instructions.iter().filter_map(|instruction| write_claim(instruction, program, addresses)).collect()
        })
        .collect();
    if writes.iter().flatten().any(|(_, dwords)| dwords.end > DWORDS) {
        return Err("a register lies beyond the register file".into());
    }
    let entries = owners_on_entry(program, nesting, &writes);
    for (index, (block, owners)) in program.blocks.iter().zip(entries).enumerate() {
        let Some(mut owners) = owners else { continue };
        for instruction in &block.instructions {
            for (owner, dwords) in instruction.reads().filter_map(|extent| claim(extent, addresses)) {
                if !owners.get(dwords).is_some_and(|found| found.iter().all(|&found| found == owner)) {
                    return Err(format!("block {index} reads v{owner} after it is overwritten, in {instruction:?}"));
                }
            }
            write_claim(instruction, program, addresses)
                .into_iter()
                .for_each(|(owner, dwords)| owners[dwords].fill(owner));
        }
    }
    Ok(())
}

fn owners_on_entry(program: &Program, nesting: &Nesting, writes: &[Vec<Claim>]) -> Vec<Option<Vec<u32>>> {
    let mut start = vec![UNKNOWN; DWORDS];
    start[..(GRF / 4) as usize].fill(HEADER);
    for (number, register) in (0..).zip(&program.registers) {
        if let Some(address) = register.fixed {
            start[(address / 4) as usize..][..(register.size / 4) as usize].fill(number);
        }
    }
    let mut entries = vec![None; program.blocks.len()];
    entries[0] = Some(start);
    let mut pending = std::collections::BTreeSet::from([0]);
    while let Some(index) = pending.pop_first() {
        let Some(mut owners) = entries[index].clone() else { continue };
        writes[index].iter().for_each(|(owner, dwords)| owners[dwords.clone()].fill(*owner));
        for &target in &program.blocks[index].successors {
            let mut arriving = owners.clone();
            let first_skipped = nesting.loop_left(index, target).map_or(index + 1, |left| *left.start());
            for (owner, dwords) in writes.get(first_skipped..target).unwrap_or_default().iter().flatten() {
                arriving[dwords.clone()].iter_mut().filter(|found| *found != owner).for_each(|found| *found = UNKNOWN);
            }
            if let Some(known) = &entries[target] {
                arriving.iter_mut().zip(known).filter(|(new, old)| new != old).for_each(|(new, _)| *new = UNKNOWN);
            }
            if entries[target].as_ref() != Some(&arriving) {
                entries[target] = Some(arriving);
                pending.insert(target);
            }
        }
    }
    entries
}
