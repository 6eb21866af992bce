//! An execution unit: it runs one hardware thread at a time, an instruction at a time.

mod alu;
mod errata;
mod flags;
mod float;
mod flow;
mod integer;
mod program;
mod registers;
pub mod rounding;
mod scoreboard;
mod undefined;

pub use program::Program;
pub use registers::Registers;

use crate::Check;
use crate::bits::low_lanes;
use crate::isa::{Descriptor, Detail, Instruction, Location, Opcode, Send, file};
use crate::message::{Message, Padding, Payload, Ports, Scratch};
use crate::report::{Locate, Outcome, require};
use alu::Alu;
use errata::History;
use flags::Flags;
use flow::Flow;
use program::Step;
use scoreboard::{Accesses, Scoreboard};

/// How many instructions a thread runs before the next gets a turn. It is long, so that a missing barrier gives wrong
/// results, and finite, so that a thread can wait for another in a loop.
pub const TIME_SLICE: u32 = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// Waiting for a notification, which a completed barrier sends.
    Waiting,
    Ended,
}

/// The working storage that the threads of a dispatch share.
#[derive(Default)]
pub struct Unit {
    alu: Alu,
    payload: Payload,
}

pub struct Thread {
    pub registers: Registers,
    pub scratch: Scratch,
    pub status: Status,
    flow: Flow,
    scoreboard: Scoreboard,
    history: History,
}

impl Thread {
    pub fn new() -> Self {
        Thread {
            registers: Registers::new(),
            scratch: Scratch::default(),
            status: Status::Ended,
            flow: Flow::default(),
            scoreboard: Scoreboard::default(),
            history: History::default(),
        }
    }

    /// Prepares to run from `ip` on the channels in `channels`, with no register written.
    pub fn start(&mut self, ip: u32, channels: u32) {
        self.registers.reset();
        self.flow.start(ip, channels);
        self.scoreboard.clear();
        self.history = History::default();
        self.status = Status::Running;
    }

    pub fn ip(&self) -> u32 {
        self.flow.ip
    }

    /// Counts a notification, and lets the thread go on if it was waiting for one.
    pub fn notify(&mut self) {
        self.registers.set_dword(file::NOTIFICATION, self.registers.dword(file::NOTIFICATION).wrapping_add(1));
        if self.status == Status::Waiting {
            self.status = Status::Running;
        }
    }

    /// Runs until the thread waits, ends or has used up its time slice.
    pub fn run(&mut self, program: &mut Program, unit: &mut Unit, ports: &mut Ports) -> Outcome {
        let mut index = program.locate(self.flow.ip)?;
        for _ in 0..TIME_SLICE {
            let (ip, step) = (self.flow.ip, program.step(index));
            self.execute(step, unit, ports).within(|| program.describe(ip))?;
            if self.status != Status::Running {
                break;
            }
            if self.flow.ip != step.next_ip {
                self.scoreboard.jumped();
            }
            index = program.follow(index, self.flow.ip)?;
        }
        Ok(())
    }

    fn execute(&mut self, step: &Step, unit: &mut Unit, ports: &mut Ports) -> Outcome {
        let instruction = &step.instruction;
        self.flow.wake();
        let channels = if instruction.no_mask { u32::MAX } else { self.flow.active >> instruction.first_channel };
        let enabled = channels & instruction.lane_mask;
        let predicate = Flags::predicate(instruction, &self.registers);
        let selected = if instruction.opcode == Opcode::Sel { enabled } else { enabled & predicate.set };
        if step.waits && self.registers.dword(file::NOTIFICATION) == 0 {
            // The instruction runs when the thread is notified.
            self.status = Status::Waiting;
            return Ok(());
        }
        if let Some(traits) = step.errata {
            let diverges = selected != 0 && selected != enabled;
            self.history.issue(instruction, traits, diverges, ports.config.model.generation)?;
        }
        ports.stats.instructions += 1;
        ports.stats.lanes += instruction.exec_size as u64;
        ports.stats.active_lanes += if selected == low_lanes(instruction.exec_size as u32) {
            instruction.exec_size as u64
        } else {
            selected.count_ones().into()
        };
        if ports.config.trace_instructions {
            eprintln!("gensim:     {:#08x} [{selected:08x}] {instruction}", self.flow.ip);
        }
        if step.reads_live_state {
            self.registers.set_dword(file::CHANNEL_ENABLE, self.flow.active);
            self.registers.set_dword(file::IP, self.flow.ip);
            self.registers.set_bytes(file::TIMESTAMP, &ports.stats.instructions.to_le_bytes());
        }
        let strict = ports.config.enforces(Check::Undefined);
        let resolved;
        let instruction = if step.is_indirect {
            resolved = self.registers.resolve(instruction, selected, ports.config)?;
            &resolved
        } else {
            instruction
        };
        if let Detail::Send(send) = instruction.detail {
            require!(!strict || enabled & predicate.undefined == 0, Undefined, "the predicate was never written");
            return self.send(step, instruction, send, selected, unit, ports);
        }
        if let Some(accesses) = &step.accesses {
            if step.is_indirect {
                self.scoreboard.issue(instruction, &Accesses::of(instruction))?;
            } else {
                self.scoreboard.issue(instruction, accesses)?;
            }
        }
        match (instruction.detail, instruction.opcode) {
            (Detail::Branch { .. }, _) => return self.flow.branch(step, predicate, &mut self.registers, ports.config),
            _ if step.waits => {
                self.registers.set_dword(file::NOTIFICATION, self.registers.dword(file::NOTIFICATION) - 1)
            }
            (_, Opcode::Sync | Opcode::Nop) => {}
            _ if enabled == 0 => {}
            _ => {
                let execute = match instruction.exec_size {
                    1 => alu::execute::<1>,
                    2..=8 => alu::execute::<8>,
                    16 => alu::execute::<16>,
                    _ => alu::execute::<32>,
                };
                let (registers, generation) = (&mut self.registers, ports.config.model.generation);
                execute(&mut unit.alu, step, instruction, registers, enabled, predicate, generation)?;
                if instruction.destination.location == Location::Direct(file::IP) && selected != 0 {
                    self.flow.ip = self.registers.defined_dword(file::IP, strict)?;
                    return Ok(());
                }
            }
        }
        self.flow.ip = self.flow.ip.wrapping_add(instruction.length);
        Ok(())
    }

    fn send(
        &mut self,
        step: &Step,
        instruction: &Instruction,
        send: Send,
        lanes: u32,
        unit: &mut Unit,
        ports: &mut Ports,
    ) -> Outcome {
        // With no channel enabled nothing is sent, and a descriptor in `a0` need not have been written.
        let strict = ports.config.enforces(Check::Undefined) && lanes != 0;
        let read = |descriptor| match descriptor {
            Descriptor::Immediate(bits) => Ok(bits),
            Descriptor::Address(index) => self.registers.defined_dword(file::ADDRESS + 4 * index, strict),
        };
        let (descriptor, extended) = (read(send.descriptor)?, read(send.extended)?);
        let whole = instruction.no_mask && lanes == low_lanes(instruction.exec_size as u32);
        let mut message = Message {
            function: send.function,
            descriptor,
            extended,
            lanes,
            exec_size: instruction.exec_size,
            whole,
            strict,
            reply_start: instruction.destination.grf(),
            payload: &mut unit.payload,
            registers: &mut self.registers,
            scratch: &mut self.scratch,
            padding: Padding::default(),
        };
        if let Some(accesses) = &step.accesses {
            self.scoreboard.issue(instruction, &accesses.with_message(message.register_ranges(instruction)))?;
        }
        if lanes != 0 || send.ends_thread {
            message.deliver(instruction, send.ends_thread, ports)?;
        }
        if send.ends_thread {
            self.flow.finish()?;
            self.status = Status::Ended;
        } else {
            self.flow.ip = self.flow.ip.wrapping_add(instruction.length);
        }
        Ok(())
    }
}
