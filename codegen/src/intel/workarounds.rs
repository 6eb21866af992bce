//! Instructions that compute nothing, and keep the hardware from its known faults.

use super::flow::{Segment, successors};
use super::isa::{Condition, Detail, File, Flag, Instruction, Opcode, Operand, Place, Type, Unit, arf};
use cruller_core::intel::Features;
use std::collections::BTreeSet;
use std::ops::Range;

/// The 16-bit words of the two flag registers, as a set.
type FlagWords = u8;

pub fn insert(segments: &mut [Segment], features: &Features) {
    let mut before_end = Vec::new();
    if features.reads_flags_before_end {
        // WaClearArfDependenciesBeforeEot.
        let unread = unread_flags(segments);
        let flags = [Flag(0), Flag(2)].into_iter().filter(|flag| unread >> flag.0 & 0b11 != 0);
        before_end.extend(flags.map(|flag| unmasked_move(1, Operand::NULL, flag.operand(Type::U32))));
    }
    if features.tidies_before_end && segments.iter().flatten().any(writes_accumulator) {
        // Wa_14010017096.
        let accumulator = Operand::strided(File::Architecture(arf::ACCUMULATOR), 0, Type::F32, 1);
        before_end.push(unmasked_move(16, accumulator, Operand::immediate(0, Type::F32)));
    }
    for segment in segments {
        for mut instruction in std::mem::take(segment) {
            // WaCMPInstNullDstForcesThreadSwitch.
            instruction.switches_thread |= features.switches_after_compare
                && instruction.opcode == Opcode::Cmp
                && instruction.destination.is_null();
            let located = |added: Instruction| Instruction { location: instruction.location, ..added };
            segment.extend(guard(&instruction, features).map(located));
            if instruction.ends_thread() {
                segment.extend(before_end.iter().copied().map(located));
            }
            segment.push(instruction);
            if instruction.ends_thread() && features.tidies_before_end {
                // Wa_16013338947.
                segment.push(located(Instruction::bare(Opcode::Nop, 1, Detail::None)));
            }
        }
    }
}

fn unmasked_move(lanes: u32, destination: Operand, source: Operand) -> Instruction {
    Instruction::new(Opcode::Mov, lanes, destination, &[source]).unmasked()
}

fn writes_accumulator(instruction: &Instruction) -> bool {
    instruction.writes_accumulator
        || matches!(instruction.destination.place, Place::Direct(File::Architecture(arf::ACCUMULATOR), _))
}

/// What must come right before an instruction.
fn guard(instruction: &Instruction, features: &Features) -> Option<Instruction> {
    let message = instruction.message();
    if features.clears_notifications && message.is_some_and(|message| message.unit == Unit::Gateway) {
        // WaResetN0BeforeGatewayMessage.
        let count = Operand::scalar(File::Architecture(arf::NOTIFICATION), 0, Type::U32);
        return Some(Instruction {
            switches_thread: true,
            ..unmasked_move(1, count, Operand::immediate(0, Type::U32))
        });
    }
    let may_part_lanes = instruction.opcode == Opcode::Goto || message.is_some_and(|it| it.reply_length() > 0);
    // Wa_16012061344: three other operands push the old ones out. This copies `r0` to itself, and sets no flag.
    (features.keeps_stale_operands && may_part_lanes && instruction.predicate.is_some()).then(|| {
        let header = Operand::strided(File::General, 0, Type::I16, 1);
        Instruction::new(Opcode::Csel, 4, header, &[header; 3]).testing(Flag(0), Condition::Equal).unmasked()
    })
}

fn words(range: Range<u32>) -> FlagWords {
    range.filter(|&word| word < 4).fold(0, |set, word| set | 1 << word)
}

fn flag_words(extent: (File, Range<u32>)) -> FlagWords {
    match extent {
        (File::Architecture(number), bytes) if number & !1 == arf::FLAG => {
            let first = 2 * u32::from(number & 1);
            words(first + bytes.start / 2..first + bytes.end.div_ceil(2))
        }
        _ => 0,
    }
}

fn unread_after(unread: FlagWords, instruction: &Instruction) -> FlagWords {
    let first_bit = 16 * u32::from(instruction.flag.0) + instruction.first_lane;
    let own = words(first_bit / 16..(first_bit + instruction.lanes).div_ceil(16));
    let read = instruction.reads().map(flag_words).fold(instruction.predicate.map_or(0, |_| own), |all, it| all | it);
    unread & !read | instruction.written().map_or(0, flag_words) | if instruction.writes_flag() { own } else { 0 }
}

/// The flags that may have been written and not read when the thread ends.
fn unread_flags(segments: &[Segment]) -> FlagWords {
    let (mut entries, mut at_end) = (vec![0; segments.len()], 0);
    let mut pending: BTreeSet<_> = (0..segments.len()).collect();
    while let Some(index) = pending.pop_first() {
        let unread = segments[index].iter().fold(entries[index], unread_after);
        if segments[index].last().is_some_and(Instruction::ends_thread) {
            at_end |= unread;
        }
        for next in successors(segments, index) {
            pending.extend((unread & !entries[next] != 0).then_some(next));
            entries[next] |= unread;
        }
    }
    at_end
}
