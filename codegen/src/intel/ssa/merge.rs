//! Joins accesses to neighbouring dwords into one message, then adds the displacements to the addresses.

use super::{Access, AccessKind, Builder, Function, Instruction, Operation, Source, Wide};
use crate::intel::isa::message::{Addressing, LOCAL_MEMORY, STATELESS};
use std::mem::take;

/// The dwords that one message can carry for a lane.
const CHANNELS: usize = 4;

pub fn merge_accesses(function: &mut Function) {
    let mut builder = Builder::new(take(&mut function.values));
    for block in &mut function.blocks {
        let groups = find_groups(&block.instructions);
        let mut instructions: Vec<_> = take(&mut block.instructions).into_iter().map(Some).collect();
        groups.into_iter().for_each(|group| merge_group(group, &mut instructions));
        for mut instruction in instructions.into_iter().flatten() {
            add_displacement(&mut instruction, &mut builder);
            builder.instructions.push(instruction);
        }
        block.instructions = take(&mut builder.instructions);
    }
    function.values = builder.values;
}

/// Reads, or writes, from one base address that nothing keeps apart.
struct Group<'a> {
    access: Access,
    address: &'a [Source],
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    displacement: i32,
    position: usize,
}

fn may_alias(first: Addressing, second: Addressing) -> bool {
    let is_apart = |addressing| matches!(addressing, Addressing::Surface(LOCAL_MEMORY | STATELESS));
    first == second || !is_apart(first) && !is_apart(second)
}

fn find_groups(instructions: &[Instruction]) -> Vec<Vec<Member>> {
    let (mut open, mut closed) = (Vec::<Group>::new(), Vec::new());
    for (position, instruction) in instructions.iter().enumerate() {
        let access = match instruction.operation {
            Operation::Access(access) if !access.is_volatile => access,
            operation if operation.is_message() => {
                closed.append(&mut open);
                continue;
            }
            _ => continue,
        };
        let address = &instruction.sources[..access.address_words()];
        let can_merge = access.kind == AccessKind::Dwords && instruction.test.is_none();
        let fits = |group: &Group| {
            can_merge
                && (group.access.addressing, group.access.is_write, group.address)
                    == (access.addressing, access.is_write, address)
                && group.members.iter().all(|member| member.displacement != access.displacement)
        };
        let conflicts = |group: &Group| {
            (access.is_write || group.access.is_write) && may_alias(access.addressing, group.access.addressing)
        };
        closed.extend(open.extract_if(.., |group| conflicts(group) && !fits(group)));
        let member = Member { displacement: access.displacement, position };
        match open.iter_mut().find(|group| fits(group)) {
            Some(group) => group.members.push(member),
            None if can_merge => open.push(Group { access, address, members: vec![member] }),
            None => {}
        }
    }
    closed.into_iter().chain(open).map(|group| group.members).collect()
}

/// A merged read happens where its first part did, and a merged write where its last part did.
fn merge_group(mut members: Vec<Member>, instructions: &mut [Option<Instruction>]) {
    members.sort_by_key(|member| member.displacement);
    let runs = members.chunk_by(|first, second| first.displacement.checked_add(4) == Some(second.displacement));
    for run in runs.flat_map(|run| run.chunks(CHANNELS)) {
        let parts = run.iter().filter_map(|member| instructions[member.position].take());
        let merged = parts.reduce(|mut merged, part| {
            merged.sources.extend(part.sources.last().filter(|_| part.results.is_empty()));
            merged.results.extend(part.results);
            merged
        });
        let positions = run.iter().map(|member| member.position);
        let is_write = merged.as_ref().is_some_and(|merged| merged.results.is_empty());
        if let Some(position) = if is_write { positions.max() } else { positions.min() } {
            instructions[position] = merged;
        }
    }
}

fn add_displacement(instruction: &mut Instruction, builder: &mut Builder) {
    let Operation::Access(access) = &mut instruction.operation else { return };
    let displacement = Wide::constant(i64::from(take(&mut access.displacement)) as u64);
    let sources = &mut instruction.sources;
    builder.location = instruction.location;
    if access.addressing == Addressing::Flat {
        let address = builder.wide_add(Wide { low: sources[0], high: sources[1] }, displacement);
        (sources[0], sources[1]) = (address.low, address.high);
    } else {
        sources[0] = builder.add(sources[0], displacement.low);
    }
}
