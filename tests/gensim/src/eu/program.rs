//! A kernel's code, decoded and validated as threads first reach each instruction.

use std::collections::HashMap;

use super::errata::{self, Traits};
use super::scoreboard::Accesses;
use crate::isa::{self, Detail, Instruction, Location, Opcode, Operand, Sync, Type, file};
use crate::memory::Memory;
use crate::report::{Locate, Outcome, require};
use crate::{Check, Config};

/// An instruction, and what can be worked out about it ahead of time.
pub struct Step {
    pub instruction: Instruction,
    /// The part of the accumulator that the instruction uses without naming it.
    pub accumulator: Operand,
    /// Present where dependencies are checked.
    pub accesses: Option<Accesses>,
    /// Present where errata are checked.
    pub errata: Option<Traits>,
    pub is_indirect: bool,
    /// It takes a notification, and waits if there is none.
    pub waits: bool,
    pub reads_live_state: bool,
    /// For a `break`, the address after its `while`.
    pub loop_exit: u32,
    /// The address and index of the next step, and of the last step that was jumped to.
    successors: [Option<(u32, usize)>; 2],
    pub next_ip: u32,
}

/// Addresses here are offsets from the instruction base address, as in the `ip` register.
pub struct Program<'a> {
    config: &'a Config,
    memory: &'a Memory,
    base: u64,
    start: u32,
    steps: Vec<Step>,
    indices: HashMap<u32, usize>,
}

impl<'a> Program<'a> {
    pub fn new(config: &'a Config, memory: &'a Memory, base: u64, start: u32) -> Self {
        Program { config, memory, base, start, steps: Vec::new(), indices: HashMap::new() }
    }

    #[inline]
    pub(super) fn step(&self, index: usize) -> &Step {
        &self.steps[index]
    }

    /// Like [`Program::locate`], but quick when the step at `from` has led to `ip` before.
    #[inline]
    pub(super) fn follow(&mut self, from: usize, ip: u32) -> Outcome<usize> {
        let jumped = usize::from(ip != self.steps[from].next_ip);
        match self.steps[from].successors[jumped] {
            Some((known, index)) if known == ip => Ok(index),
            _ => {
                let index = self.locate(ip)?;
                self.steps[from].successors[jumped] = Some((ip, index));
                Ok(index)
            }
        }
    }

    /// The index of the step at `ip`.
    pub(super) fn locate(&mut self, ip: u32) -> Outcome<usize> {
        if let Some(&index) = self.indices.get(&ip) {
            return Ok(index);
        }
        let step = self.prepare(ip).within(|| self.describe(ip))?;
        self.steps.push(step);
        self.indices.insert(ip, self.steps.len() - 1);
        Ok(self.steps.len() - 1)
    }

    /// Names the instruction at `ip`, for a report.
    pub fn describe(&self, ip: u32) -> String {
        let text = match (self.decode(ip), self.fetch(ip)) {
            (Ok(instruction), _) => instruction.to_string(),
            (_, Ok(word)) => format!("{word:#034x}"),
            _ => "(unreadable)".into(),
        };
        let (address, offset) = (self.base + u64::from(ip), ip.wrapping_sub(self.start) as i32);
        format!("the instruction at {address:#x} (kernel{offset:+}): {text}")
    }

    fn fetch(&self, ip: u32) -> Outcome<u128> {
        require!(ip.is_multiple_of(8), Flow, "a jump to an address that is not a multiple of 8");
        let address = self.base + u64::from(ip);
        let first = self.memory.load(address, 8)?;
        let second = if isa::is_compact(first) { 0 } else { self.memory.load(address + 8, 8)? };
        Ok(u128::from(second) << 64 | u128::from(first))
    }

    fn decode(&self, ip: u32) -> Outcome<Instruction> {
        isa::decode(self.fetch(ip)?, &self.config.model)
    }

    fn prepare(&self, ip: u32) -> Outcome<Step> {
        let instruction = self.decode(ip)?;
        if self.config.enforces(Check::Operand) {
            isa::validate(&instruction, self.config)?;
        }
        let mut loop_exit = 0;
        if let (Opcode::Break, Detail::Branch { uip, .. }) = (instruction.opcode, instruction.detail) {
            let end = ip.wrapping_add_signed(uip);
            let target = self.decode(end)?;
            require!(target.opcode == Opcode::While, Flow, "its UIP points at `{target}`, not at a while");
            loop_exit = end.wrapping_add(target.length);
        }
        let checks_errata = self.config.enforces(Check::Errata);
        if checks_errata && matches!(instruction.detail, Detail::Send(send) if send.ends_thread) {
            require!(
                self.config.model.generation < 12 || self.decode(ip.wrapping_add(instruction.length)).is_ok(),
                Errata,
                "a legal instruction must follow the end of the thread (Wa_16013338947)"
            );
        }
        if checks_errata && self.config.model.generation == 7 {
            errata::check_gen7(&instruction, &self.config.model)?;
        }
        let tracked = self.config.model.generation >= 12 && self.config.enforces(Check::Dependency);
        let indirect = |operand: &Operand| matches!(operand.location, Location::Indirect { .. });
        Ok(Step {
            accumulator: implicit_accumulator(&instruction),
            accesses: tracked.then(|| Accesses::of(&instruction)),
            errata: checks_errata.then(|| Traits::of(&instruction)),
            is_indirect: instruction.sources.iter().any(indirect) || indirect(&instruction.destination),
            reads_live_state: instruction.used_sources().iter().any(|s| s.direct() >= Some(file::CHANNEL_ENABLE)),
            waits: instruction.opcode == Opcode::Wait || matches!(instruction.detail, Detail::Sync(Sync::Barrier)),
            loop_exit,
            successors: [None; 2],
            next_ip: ip.wrapping_add(instruction.length),
            instruction,
        })
    }
}

/// Integers use the same place in `acc0` as the destination has in its register. Floats use `acc1` for the second
/// register's worth of channels.
fn implicit_accumulator(instruction: &Instruction) -> Operand {
    let destination = &instruction.destination;
    let ty = if destination.ty.size() == 1 { Type::W } else { destination.ty };
    let mut offset = destination.grf().unwrap_or(0) % file::REGISTER / ty.size() * ty.size();
    if matches!(ty, Type::F | Type::Hf) {
        offset += (instruction.first_channel as usize * ty.size()) & file::REGISTER;
    }
    Operand::with_stride(Location::Direct(file::ACCUMULATOR + offset), ty, 1, instruction.exec_size)
}
