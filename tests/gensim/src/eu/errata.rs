//! Sequences of instructions that silicon is known to get wrong now and then. Results are always right here.

use crate::Model;
use crate::bits::Bits;
use crate::isa::{Combine, Descriptor, Detail, Instruction, Location, Opcode, Send, Sync, file};
use crate::report::{Outcome, require};

const GATEWAY: u32 = 0x3;
const DATA_PORT_0: u32 = 0xa;
const DATA_PORT_1: u32 = 0xc;
const LOCAL_MEMORY: u32 = 254;
/// The bytes of `acc0` and `acc1`.
const ACCUMULATOR_SIZE: usize = 2 * file::REGISTER;

/// What a message does to global memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Nothing,
    Write,
    Fence,
}

fn effect(send: Send) -> Effect {
    let Descriptor::Immediate(descriptor) = send.descriptor else { return Effect::Nothing };
    let (is_scratch, has_reply) = (descriptor.bit(18), descriptor.bits(24, 20) != 0);
    match (send.function, descriptor.bits(18, 14)) {
        _ if descriptor.bits(7, 0) == LOCAL_MEMORY => Effect::Nothing,
        (DATA_PORT_0, 0x07) => Effect::Fence,
        (DATA_PORT_0, _) if !has_reply && !is_scratch => Effect::Write,
        (DATA_PORT_1, _) if !has_reply => Effect::Write,
        _ => Effect::Nothing,
    }
}

/// The 16-bit words of the flag registers that lie in these bytes of the register file, as a set.
fn flag_words(start: Option<usize>, size: usize) -> u8 {
    let Some(start) = start.and_then(|start| start.checked_sub(file::FLAG)).filter(|&start| start < 8) else {
        return 0;
    };
    (start / 2..(start + size).div_ceil(2).min(4)).fold(0, |words, word| words | 1 << word)
}

/// What an instruction means for the rules.
#[derive(Clone, Copy)]
pub struct Traits {
    flags_read: u8,
    flags_written: u8,
    /// Whether it leaves the accumulator dirty, if it writes it.
    dirties_accumulator: Option<bool>,
    reads_indirectly: bool,
    effect: Effect,
}

impl Traits {
    pub fn of(instruction: &Instruction) -> Self {
        let Instruction { opcode, destination, exec_size, .. } = instruction;
        let first_bit = 16 * instruction.flag as usize + instruction.first_channel as usize;
        let own_flags = flag_words(Some(file::FLAG + first_bit / 8), exec_size.div_ceil(8));
        let predicate_flags = match instruction.predicate.map(|predicate| predicate.combine) {
            None => 0,
            Some(Combine::Any(32) | Combine::All(32)) => 0b11 << (instruction.flag & 2),
            Some(_) => own_flags,
        };
        let sets_flags = instruction.condition.is_some() && !matches!(opcode, Opcode::Sel | Opcode::Csel);
        let sources = instruction.used_sources();
        let in_accumulator = |start: usize| (file::ACCUMULATOR..file::ACCUMULATOR + ACCUMULATOR_SIZE).contains(&start);
        let writes_accumulator = destination.direct().is_some_and(in_accumulator)
            || instruction.writes_accumulator && matches!(instruction.detail, Detail::None);
        let is_clear = *opcode == Opcode::Mov
            && instruction.no_mask
            && destination.span == ACCUMULATOR_SIZE
            && sources[0].location == Location::Immediate(0);
        Traits {
            flags_read: sources.iter().fold(predicate_flags, |words, it| words | flag_words(it.direct(), it.span)),
            flags_written: flag_words(destination.direct(), destination.span) | if sets_flags { own_flags } else { 0 },
            dirties_accumulator: writes_accumulator.then_some(!is_clear),
            reads_indirectly: sources.iter().any(|source| matches!(source.location, Location::Indirect { .. })),
            effect: if let Detail::Send(send) = instruction.detail { effect(send) } else { Effect::Nothing },
        }
    }
}

/// Gen7's errata, each of which is about one instruction.
pub fn check_gen7(instruction: &Instruction, model: &Model) -> Outcome {
    let Instruction { opcode, exec_size, destination, .. } = instruction;
    let is_null = destination.location == Location::Null;
    let compares = matches!(opcode, Opcode::Cmp | Opcode::Cmpn);
    require!(
        !compares || !is_null || instruction.switches_thread,
        Errata,
        "a comparison with a null destination needs the option Switch (WaCMPInstNullDstForcesThreadSwitch)"
    );
    require!(
        !compares || is_null || *exec_size <= 8 || model.is_haswell(),
        Errata,
        "a comparison that writes a register must be at most 8 wide (WaCMPInstFlagDepClearedEarly)"
    );
    require!(
        !matches!(opcode, Opcode::Bfi1 | Opcode::Bfi2) || *exec_size <= 8 || !model.is_haswell(),
        Errata,
        "bfi1 and bfi2 must be at most 8 wide (WaForceSIMD8ForBFIInstruction)"
    );
    Ok(())
}

/// What one thread has done that the rules are about.
#[derive(Default)]
pub struct History {
    unread_flags: u8,
    is_accumulator_dirty: bool,
    has_unfenced_writes: bool,
    has_cleared_notifications: bool,
    follows_csel: bool,
    follows_indirect_read: bool,
}

impl History {
    /// `diverges` says whether the predicate holds for some of the enabled channels only.
    pub fn issue(&mut self, instruction: &Instruction, traits: Traits, diverges: bool, generation: u8) -> Outcome {
        let is_mere_wait = matches!(instruction.detail, Detail::Sync(Sync::Nop | Sync::AllReads | Sync::AllWrites));
        if is_mere_wait {
            self.follows_indirect_read &= instruction.annotation.distance != 1;
            return Ok(());
        }
        if generation == 12 {
            self.check_operand_cache(instruction, diverges)?;
        }
        match instruction.detail {
            Detail::Send(send) if send.ends_thread => self.check_end(generation)?,
            Detail::Send(send) if send.function == GATEWAY => require!(
                std::mem::take(&mut self.has_cleared_notifications) || generation != 9,
                Errata,
                "n0 must be zeroed before a barrier (WaResetN0BeforeGatewayMessage)"
            ),
            _ => {}
        }
        self.unread_flags = self.unread_flags & !traits.flags_read | traits.flags_written;
        self.is_accumulator_dirty = traits.dirties_accumulator.unwrap_or(self.is_accumulator_dirty);
        self.has_cleared_notifications |=
            instruction.opcode == Opcode::Mov && instruction.destination.direct() == Some(file::NOTIFICATION);
        if traits.effect != Effect::Nothing {
            self.has_unfenced_writes = traits.effect == Effect::Write;
        }
        self.follows_csel = instruction.opcode == Opcode::Csel && instruction.no_mask;
        self.follows_indirect_read = traits.reads_indirectly;
        Ok(())
    }

    fn check_operand_cache(&self, instruction: &Instruction, diverges: bool) -> Outcome {
        let needs_csel = match instruction.detail {
            Detail::Branch { .. } => diverges && instruction.opcode != Opcode::Jmpi,
            Detail::Send(_) => instruction.predicate.is_some() && instruction.destination.grf().is_some(),
            _ => false,
        };
        require!(!needs_csel || self.follows_csel, Errata, "an unmasked csel must come first (Wa_16012061344)");
        require!(
            !self.follows_indirect_read || instruction.annotation.distance == 1,
            Errata,
            "it must wait for the indirect read before it (Wa_16012061344)"
        );
        Ok(())
    }

    fn check_end(&self, generation: u8) -> Outcome {
        require!(
            !matches!(generation, 8 | 9) || self.unread_flags == 0,
            Errata,
            "the thread ends with a flag that it wrote and has not read (WaClearArfDependenciesBeforeEot)"
        );
        require!(
            generation < 11 || !self.has_unfenced_writes,
            Errata,
            "the thread ends with no fence after its last write (Wa_1807084924)"
        );
        require!(
            generation < 12 || !self.is_accumulator_dirty,
            Errata,
            "the thread ends without clearing the accumulator (Wa_14010017096)"
        );
        Ok(())
    }
}
