//! A kernel as hardware instructions at one SIMD width, with its control flow still a graph.

use super::isa::{Flag, Instruction, Predicate};
use super::ssa::Nesting;

/// A run of bytes that the allocator will place in the general registers.
#[derive(Clone, Copy, Debug)]
pub struct VirtualRegister {
    /// 4, 8 or 16, or whole registers.
    pub size: u32,
    /// For part of the payload, the byte address that it arrives at.
    pub fixed: Option<u32>,
    /// Whether it only carries a spilled value to or from one instruction, so that spilling it would gain nothing.
    pub is_carrier: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub flag: Flag,
    /// Where this holds, the block's first successor is taken.
    pub predicate: Predicate,
    /// Whether all lanes go the same way. The flag may then have only its first bit set up.
    pub is_uniform: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub branch: Option<Branch>,
    pub successors: Vec<usize>,
}

/// Its blocks have the order and the loops of the machine IR's.
#[derive(Clone, Debug)]
pub struct Program {
    pub lanes: u32,
    pub blocks: Vec<Block>,
    pub registers: Vec<VirtualRegister>,
}

impl Program {
    pub fn new_register(&mut self, size: u32) -> u32 {
        self.registers.push(VirtualRegister { size, fixed: None, is_carrier: false });
        self.registers.len() as u32 - 1
    }

    pub fn nesting(&self) -> Nesting {
        Nesting::new(self.blocks.iter().map(|block| &block.successors[..]))
    }
}
