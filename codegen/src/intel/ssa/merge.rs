//! Joins accesses to neighbouring bytes into one message, then adds the displacements to the addresses.

use super::{Access, AccessKind, Builder, Function, Instruction, Operation, Rows, Source, Term, Wide};
use crate::intel::isa::message::{Addressing, LOCAL_MEMORY, LONGEST_BLOCK, STATELESS};
use crate::intel::isa::{Opcode, Type};
use std::mem::take;

/// The dwords that one message can carry for a lane.
const CHANNELS: usize = 4;

pub fn merge_accesses(function: &mut Function) {
    let mut builder = Builder::new(take(&mut function.values));
    let mut replacements = vec![None; builder.values.len()];
    for block in &mut function.blocks {
        let runs = Vec::from_iter(find_groups(&block.instructions).iter_mut().flat_map(|group| group.runs(&builder)));
        let mut messages = Vec::from_iter(take(&mut block.instructions).into_iter().map(|single| vec![single]));
        for run in runs {
            let parts = Vec::from_iter(run.iter().flat_map(|&position| take(&mut messages[position])));
            // A merged read happens where its first part did, and a merged write where its last part did.
            let position = if parts[0].results.is_empty() { run.iter().max() } else { run.iter().min() };
            messages[position.copied().unwrap_or_default()] = parts;
        }
        messages.into_iter().for_each(|parts| emit(parts, &mut builder, &mut replacements));
        block.instructions = take(&mut builder.instructions);
    }
    function.values = builder.values;
    function.substitute(&replacements);
}

/// Reads, or writes, of one size and from one base address, that nothing keeps apart.
struct Group<'a> {
    /// With no displacement.
    access: Access,
    address: &'a [Source],
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    displacement: i32,
    position: usize,
}

impl Group<'_> {
    fn size(&self) -> u32 {
        if let AccessKind::Bytes(count) = self.access.kind { count.into() } else { 4 }
    }

    /// How many of `count` neighbours go in the next message.
    fn portion(&self, count: usize, builder: &Builder) -> usize {
        let power_of_two = |most: u32| 1 << count.min((most / self.size()) as usize).ilog2();
        match self.access.kind {
            AccessKind::Dwords if is_block(self.access, self.address, count, builder) => power_of_two(LONGEST_BLOCK),
            AccessKind::Dwords => count.min(CHANNELS),
            _ => power_of_two(4),
        }
    }

    /// The positions of the accesses that each message stands for, by rising address.
    fn runs(&mut self, builder: &Builder) -> Vec<Vec<usize>> {
        self.members.sort_by_key(|member| member.displacement);
        let follows = |first: &Member, second: &Member| second.displacement.abs_diff(first.displacement) == self.size();
        let mut runs = Vec::new();
        for mut rest in self.members.chunk_by(follows) {
            while !rest.is_empty() {
                let run;
                (run, rest) = rest.split_at(self.portion(rest.len(), builder));
                runs.push(run.iter().map(|member| member.position).collect());
            }
        }
        runs
    }
}

/// Whether `count` neighbouring dwords are best read as a block, which brings them in one register and not one each.
fn is_block(access: Access, address: &[Source], count: usize, builder: &Builder) -> bool {
    let is_buffer = matches!(access.addressing, Addressing::Surface(index) if index < LOCAL_MEMORY);
    is_buffer && !access.is_write && count >= CHANNELS && builder.is_uniform(address[0])
}

fn may_alias(first: Addressing, second: Addressing) -> bool {
    let is_apart = |addressing| matches!(addressing, Addressing::Surface(LOCAL_MEMORY | STATELESS));
    first == second || !is_apart(first) && !is_apart(second)
}

fn find_groups(instructions: &[Instruction]) -> Vec<Group<'_>> {
    let (mut open, mut closed) = (Vec::<Group>::new(), Vec::new());
    for (position, instruction) in instructions.iter().enumerate() {
        let access = match instruction.operation {
            Operation::Access(access) if !access.is_volatile => access,
            operation if operation.is_message() => {
                closed.extend(open.extract_if(.., |group| group.access.is_write || operation.has_effect()));
                continue;
            }
            _ => continue,
        };
        let (address, member) =
            (&instruction.sources[..access.address_words()], Member { displacement: access.displacement, position });
        let (access, can_merge) = (Access { displacement: 0, ..access }, instruction.test.is_none());
        let fits = |group: &Group| {
            let is_apart = |other: &Member| other.displacement.abs_diff(member.displacement) >= group.size();
            can_merge && (group.access, group.address) == (access, address) && group.members.iter().all(is_apart)
        };
        let conflicts = |group: &Group| {
            (access.is_write || group.access.is_write) && may_alias(access.addressing, group.access.addressing)
        };
        closed.extend(open.extract_if(.., |group| conflicts(group) && !fits(group)));
        match open.iter_mut().find(|group| fits(group)) {
            Some(group) => group.members.push(member),
            None if can_merge => open.push(Group { access, address, members: vec![member] }),
            None => {}
        }
    }
    closed.into_iter().chain(open).collect()
}

/// Appends one instruction that stands for all `parts`.
fn emit(parts: Vec<Instruction>, builder: &mut Builder, replacements: &mut [Option<Term>]) {
    let count = parts.len();
    let Some(mut merged) = parts.into_iter().reduce(|mut merged, part| {
        merged.sources.extend(part.sources.last().filter(|_| part.results.is_empty()));
        merged.results.extend(part.results);
        merged
    }) else {
        return;
    };
    builder.location = merged.location;
    let Operation::Access(mut access) = merged.operation else { return builder.push(merged) };
    let displacement = Wide::constant(i64::from(take(&mut access.displacement)) as u64);
    let mut upper_parts = Vec::new();
    match (access.kind, access.addressing) {
        (AccessKind::Dwords, Addressing::Surface(surface)) if is_block(access, &merged.sources, count, builder) => {
            merged.sources.push(displacement.low);
            let rows = Rows { surface, size: 4, is_write: false, is_image: false };
            return builder.push(Instruction { operation: Operation::Rows(rows), ..merged });
        }
        (AccessKind::Bytes(size), _) if count > 1 => {
            access.kind = AccessKind::Bytes(size * count as u8);
            if access.is_write {
                let data = merged.sources.drain(access.address_words()..);
                let data = Vec::from_iter(data.map(|part| part.view(Type::integer(8 * u32::from(size), false))));
                merged.sources.push(builder.join(&data));
            } else {
                upper_parts.extend(merged.results.drain(1..).zip((1..).map(|index| 8 * u32::from(size) * index)));
            }
        }
        _ => {}
    }
    add_displacement(&mut merged.sources[..access.address_words()], displacement, builder);
    let reply = merged.results.first().map(|&reply| Source::new(Term::Value(reply), Type::U32));
    builder.push(Instruction { operation: Operation::Access(access), ..merged });
    for ((part, shift), reply) in upper_parts.into_iter().zip(reply.into_iter().cycle()) {
        replacements[part.index()] = Some(builder.shift_by(Opcode::Shr, reply, shift).term);
    }
}

fn add_displacement(address: &mut [Source], displacement: Wide, builder: &mut Builder) {
    if let [low, high] = address {
        Wide { low: *low, high: *high } = builder.wide_add(Wide { low: *low, high: *high }, displacement);
    } else {
        address[0] = builder.add(address[0], displacement.low);
    }
}
