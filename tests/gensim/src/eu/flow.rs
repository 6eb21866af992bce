//! Control flow. Each channel has an instruction pointer of its own, and runs only while that equals the thread's.

use super::Registers;
use super::flags::Flags;
use super::program::Step;
use crate::isa::{Detail, Instruction, Opcode};
use crate::report::{Outcome, fail, require};
use crate::{Check, Config};

#[derive(Default)]
pub struct Flow {
    pub ip: u32,
    pub active: u32,
    /// The channels that are inside the current subroutine.
    called: u32,
    /// Where the other channels wait: an address, and those that wait there.
    waiting: Vec<(u32, u32)>,
}

impl Flow {
    pub fn start(&mut self, ip: u32, channels: u32) {
        (self.ip, self.active, self.called) = (ip, channels, channels);
        self.waiting.clear();
    }

    /// Checks, at the end of the thread, that no jump has passed over waiting channels.
    pub fn finish(&self) -> Outcome {
        if let Some(&(ip, channels)) = self.waiting.first() {
            let distance = ip.wrapping_sub(self.ip) as i32;
            fail!(Flow, "the thread ends while channels {channels:#x} wait at {distance:+} bytes from here");
        }
        Ok(())
    }

    /// Enables the channels that wait at the current instruction.
    #[inline]
    pub fn wake(&mut self) {
        let Some(index) = self.waiting.iter().position(|&(ip, _)| ip == self.ip) else { return };
        let channels = &mut self.waiting[index].1;
        self.active |= *channels & self.called;
        *channels &= !self.called;
        if *channels == 0 {
            self.waiting.swap_remove(index);
        }
    }

    fn park(&mut self, channels: u32, at: u32) {
        self.active &= !channels;
        match self.waiting.iter_mut().find(|(ip, _)| *ip == at) {
            Some((_, waiting)) => *waiting |= channels,
            None if channels != 0 => self.waiting.push((at, channels)),
            None => {}
        }
    }

    /// Goes on at `next` if any channel will run there, and otherwise skips ahead.
    fn continue_or_skip(&mut self, next: u32, skip_to: u32) {
        let runs =
            self.active != 0 || self.waiting.iter().any(|&(ip, channels)| ip == next && channels & self.called != 0);
        self.ip = if runs { next } else { skip_to };
    }

    /// Sends the `taken` channels to `target` at once, and leaves the others to wait at `next`.
    fn lead(&mut self, taken: u32, target: u32, next: u32) {
        if taken == 0 {
            self.ip = next;
        } else {
            self.park(self.active & !taken, next);
            self.ip = target;
        }
    }

    /// The active channels that a mask of the instruction's lanes stands for. One lane stands for them all.
    fn channels(&self, instruction: &Instruction, lanes: u32) -> u32 {
        match instruction.exec_size {
            1 if lanes & 1 != 0 => self.active,
            _ => self.active & (lanes & instruction.lane_mask) << instruction.first_channel,
        }
    }

    pub fn branch(&mut self, step: &Step, predicate: Flags, registers: &mut Registers, config: &Config) -> Outcome {
        let (generation, strict) = (config.model.generation, config.enforces(Check::Undefined));
        let instruction = &step.instruction;
        let Detail::Branch { mut jip, uip } = instruction.detail else { return Ok(()) };
        let opcode = instruction.opcode;
        let doubtful = self.channels(instruction, predicate.undefined);
        require!(!strict || doubtful == 0, Undefined, "the predicate of channels {doubtful:#x} was never written");
        let taken = self.channels(instruction, predicate.set);
        let source = instruction.sources[0].direct();
        if let Some(source) = source {
            jip = registers.defined_dword(source, strict && taken != 0)? as i32;
        }
        let next = self.ip.wrapping_add(instruction.length);
        let (jump_target, channel_target) = (self.ip.wrapping_add_signed(jip), self.ip.wrapping_add_signed(uip));
        let (leaving, wait_at) = match opcode {
            Opcode::If => (self.active & !taken, jump_target),
            Opcode::Else if instruction.writes_accumulator => (self.active, channel_target),
            Opcode::Else => (self.active, jump_target),
            Opcode::Break => (taken, step.loop_exit),
            Opcode::Goto | Opcode::Brc if uip <= 0 => {
                self.lead(taken, channel_target, next);
                return Ok(());
            }
            // Before Gen11, a forward `goto` is like an `if`: the channels whose predicate is false leave.
            Opcode::Goto if generation < 11 && !instruction.writes_accumulator => {
                (self.active & !taken, channel_target)
            }
            Opcode::Cont | Opcode::Halt | Opcode::Goto | Opcode::Brc => (taken, channel_target),
            Opcode::While | Opcode::Brd => {
                self.lead(taken, jump_target, next);
                return Ok(());
            }
            Opcode::Jmpi => {
                let origin = if generation < 12 { next } else { self.ip };
                self.ip = if predicate.set & 1 != 0 { origin.wrapping_add_signed(jip) } else { next };
                return Ok(());
            }
            Opcode::Call | Opcode::Calla => {
                self.lead(taken, if opcode == Opcode::Call { jump_target } else { jip as u32 }, next);
                if taken != 0 {
                    registers.write(&instruction.destination, 0b11, &[next.into(), self.called.into()], None);
                    self.called = taken;
                }
                return Ok(());
            }
            Opcode::Ret => {
                let Some(source) = source else { fail!(Operand, "the return address must be in a register") };
                self.park(taken, jip as u32);
                self.called &= !taken;
                self.ip = next;
                if self.called == 0 {
                    (self.ip, self.called) = (jip as u32, registers.defined_dword(source + 4, strict)?);
                }
                return Ok(());
            }
            _ => (0, next),
        };
        self.park(leaving, wait_at);
        self.continue_or_skip(next, if jip == 0 { next } else { jump_target });
        Ok(())
    }
}
