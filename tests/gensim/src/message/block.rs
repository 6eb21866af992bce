//! Messages that move consecutive bytes from one address, which is in their header.

use super::dataport::Direction;
use super::ports::Space;
use super::{Message, Ports, ROW};
use crate::bits::Bits;
use crate::isa::file::REGISTER;
use crate::report::{Outcome, fail, require};

const OWORD: usize = 16;

/// What a block's offset counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Oword,
    Byte,
}

struct Block {
    space: Space,
    address: u64,
    /// The first dword of the data's first register that takes part.
    first: usize,
    dwords: usize,
    /// How many dwords are moved together if the channel of any of them is enabled.
    granule: usize,
}

/// The first dword and the number of dwords of an oword block.
fn oword_extent(message: &Message) -> Outcome<(usize, usize)> {
    Ok(match message.descriptor.bits(10, 8) {
        0 => (0, 4),
        1 => (4, 4),
        size @ 2..=4 => (0, 2 << size),
        size => fail!(Message, "block size {size} does not exist"),
    })
}

pub fn oword(message: &mut Message, ports: &mut Ports, direction: Direction, unit: Unit) -> Outcome {
    let offset = u64::from(message.dword(2, "the block's offset")?);
    let address = if unit == Unit::Oword { offset * OWORD as u64 } else { offset };
    let (first, dwords) = oword_extent(message)?;
    let granule = if direction == Direction::Read { 4 } else { 1 };
    let block = Block { space: ports.space(message)?, address, first, dwords, granule };
    transfer(message, ports, direction, block)
}

pub fn flat(message: &mut Message, ports: &mut Ports, direction: Direction) -> Outcome {
    let address = message.value(0, 8, "the block's address")?;
    let ((first, dwords), aligned) = match message.descriptor.bits(12, 11) {
        0 => (oword_extent(message)?, true),
        1 => (oword_extent(message)?, false),
        3 => ((0, ROW << message.descriptor.bits(9, 8)), false),
        _ => fail!(Unknown, "dual block messages are not simulated"),
    };
    require!(
        !aligned && direction == Direction::Read || address.is_multiple_of(OWORD as u64),
        Memory,
        "the block's address {address:#x} is not a multiple of 16"
    );
    let block = Block { space: ports.flat_space(message)?, address, first, dwords, granule: dwords };
    transfer(message, ports, direction, block)
}

pub fn scratch(message: &mut Message, ports: &mut Ports, direction: Direction) -> Outcome {
    let start = message.field(5, !0x3ff, "the scratch pointer")?;
    let address = u64::from(message.descriptor.bits(11, 0)) * REGISTER as u64;
    let dwords = match (message.descriptor.bits(13, 12) as usize, ports.config.model.generation) {
        (2, 7) => fail!(Message, "a scratch block has 1, 2 or 4 registers on Gen7"),
        (less_one, 7) => ROW * (less_one + 1),
        (logarithm, _) => ROW << logarithm,
    };
    let (own, size) = (message.scratch.offset, message.scratch.size);
    require!(u64::from(start) == own, Memory, "the header points at {start:#x}, not the thread's scratch at {own:#x}");
    let end = address + 4 * dwords as u64;
    require!(end <= size, Memory, "it needs {end} bytes of scratch, but MEDIA_VFE_STATE gives each thread {size}");
    let by_dword = direction == Direction::Write || message.descriptor.bit(16) || ports.config.model.generation >= 11;
    let granule = if by_dword { 1 } else { 4 };
    transfer(message, ports, direction, Block { space: Space::General { start }, address, first: 0, dwords, granule })
}

fn transfer(message: &mut Message, ports: &mut Ports, direction: Direction, block: Block) -> Outcome {
    require!(message.header() == 1, Message, "a block message needs a header");
    require!(
        block.address.is_multiple_of(4),
        Memory,
        "the block's address {:#x} is not a multiple of 4",
        block.address
    );
    let registers = block.dwords.div_ceil(ROW);
    match direction {
        Direction::Read => message.expect(1, registers)?,
        Direction::Write => message.expect(1 + registers, 0)?,
    }
    for dword in 0..block.dwords {
        let index = block.first + dword;
        let granule = index / block.granule * block.granule;
        let enabled = |index: usize| message.lanes >> (index % message.exec_size) & 1 != 0;
        if !message.whole && !(granule..granule + block.granule).any(enabled) {
            continue;
        }
        let address = block.address.wrapping_add(4 * dword as u64);
        match direction {
            Direction::Read => ports.load(message, index, block.space, address, 4)?,
            Direction::Write => ports.store(message, ROW + index, block.space, address, 4)?,
        }
    }
    Ok(())
}
