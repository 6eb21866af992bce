//! The instruction set of the execution units: its decoded form, its encodings and its rules.

mod compact;
mod decode;
mod display;
pub mod file;
mod gen7_rules;
mod layout;
mod opcode;
mod operand;
mod validate;

pub use decode::{decode, is_compact};
pub use opcode::{Condition, Math, Opcode};
pub use operand::{Location, Operand, Shape, Type};
pub use validate::validate;

/// One decoded instruction.
#[derive(Debug, Clone)]
pub struct Instruction {
    pub opcode: Opcode,
    /// 8 if compacted, otherwise 16.
    pub length: u32,
    pub exec_size: usize,
    /// The thread's channel that lane 0 stands for.
    pub first_channel: u32,
    pub no_mask: bool,
    pub align16: bool,
    /// The lanes that exist and, in Align16 mode, that the destination's write mask selects.
    pub lane_mask: u32,
    pub predicate: Option<Predicate>,
    /// The flag subregister for the predicate and the condition: f0.0, f0.1, f1.0, f1.1 are 0 to 3.
    pub flag: u32,
    pub condition: Option<Condition>,
    pub saturate: bool,
    /// `AccWrEn`; on a branch the same bit is `BranchCtrl`.
    pub writes_accumulator: bool,
    /// `Switch`: another thread gets the execution unit after it.
    pub switches_thread: bool,
    pub annotation: Annotation,
    pub destination: Operand,
    /// Those past `source_count` are null.
    pub sources: [Operand; 3],
    pub source_count: usize,
    pub detail: Detail,
}

impl Instruction {
    pub fn used_sources(&self) -> &[Operand] {
        &self.sources[..self.source_count]
    }

    /// Whether it completes out of order on Gen12, and so is tracked by a token rather than by distance.
    pub fn is_unordered(&self) -> bool {
        matches!(self.opcode, Opcode::Send | Opcode::Math(_))
    }
}

/// The fields that only some opcodes have.
#[derive(Debug, Clone, Copy)]
pub enum Detail {
    None,
    /// Byte offsets. A branch through a register has it as its one source instead.
    Branch {
        jip: i32,
        uip: i32,
    },
    /// The payloads are the instruction's two sources.
    Send(Send),
    Sync(Sync),
}

#[derive(Debug, Clone, Copy)]
pub struct Send {
    /// The shared function that receives the message.
    pub function: u32,
    pub descriptor: Descriptor,
    pub extended: Descriptor,
    pub ends_thread: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Descriptor {
    Immediate(u32),
    /// A dword of `a0`.
    Address(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sync {
    Nop,
    AllReads,
    AllWrites,
    Barrier,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Predicate {
    pub combine: Combine,
    pub inverted: bool,
}

/// How flag bits are combined into each channel's predicate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    None,
    /// Over aligned groups of this many channels.
    Any(u32),
    All(u32),
    /// Over the same channel of both flag registers.
    AnyVertical,
    AllVertical,
    /// One channel of each four serves them all.
    Replicate(u32),
}

/// Gen12's software scoreboard field.
#[derive(Debug, Clone, Copy, Default)]
pub struct Annotation {
    /// Wait for the in-order instruction this far back; 0 for none.
    pub distance: u32,
    pub token: Option<(TokenUse, usize)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenUse {
    Set,
    WaitForSources,
    WaitForDestination,
}
