//! All that the back end knows of one architecture. Other code asks [`Machine`] what a processor can do.

mod aarch64;
mod x86_64;

use cruller_core::compiler::{self, Cpu};
use cruller_core::program::RelocationKind;
use object::elf::RelocationType;

use super::machine::Machine;
use crate::ir::{Builder, Value};

/// What becomes of a relocation in LLVM's object.
pub enum Fixup {
    /// The loader fills it in.
    AtLoad(RelocationKind),
    /// A field of an instruction gets the distance to other code.
    Distance(Field),
    /// A field of an instruction gets the target's offset within its page of 4 KiB.
    PageOffset(Field),
}

/// Where an instruction of 32 bits holds a number, and how many of that number's low bits it leaves out.
pub struct Field {
    pub start: u32,
    pub width: u32,
    pub scale: u32,
}

/// How code is disassembled.
pub struct Listing {
    pub uses_second_syntax: bool,
    /// The bytes to skip where no instruction starts.
    pub least_length: usize,
}

pub trait Architecture: Sync {
    fn machine(&self, cpu: Cpu) -> Machine;

    /// Makes LLVM's back end and disassembler available.
    fn initialise(&self);

    fn triple(&self) -> &'static str;

    /// LLVM's name for a processor with no extensions.
    fn baseline(&self) -> &'static str;

    /// The part of the data layout that lists the native integers. It ends with 64.
    fn native_widths(&self) -> &'static str;

    /// What inline assembly calls the vector registers.
    fn vector_constraint(&self) -> char;

    fn listing(&self) -> Listing;

    fn fixup(&self, relocation: RelocationType) -> Option<Fixup>;

    /// See [`Machine::estimate`].
    fn estimate(&self, machine: &Machine, builder: &Builder, operation: &str, value: Value) -> Value;

    /// For each byte of `columns`, which is below 16, that byte of the 16 in `rows` among which it lies.
    fn shuffle_bytes(&self, builder: &Builder, rows: Value, columns: Value) -> Value;

    /// A counter that all cores share, read once earlier instructions have ended.
    fn read_clock(&self, builder: &Builder) -> Value;

    /// Makes up for where the processor's own instruction behaves otherwise than the passes take for granted. Returns
    /// what is to replace `instruction`, if anything is.
    fn mend(&self, _instruction: Value) -> Option<Value> {
        None
    }
}

pub fn of(cpu: Cpu) -> &'static dyn Architecture {
    match cpu.architecture() {
        compiler::Architecture::X86_64 => &x86_64::X86_64,
        compiler::Architecture::AArch64 => &aarch64::AArch64,
    }
}
