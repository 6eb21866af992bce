//! The data ports' message types, and the messages that take one address for each lane.

use super::atomic::{self, Atomic};
use super::block::{self, Unit};
use super::ports::Space;
use super::{Message, Ports, ROW, typed};
use crate::Check;
use crate::bits::{Bits, lanes};
use crate::report::{Outcome, fail, require};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

use Direction::{Read, Write};

/// Where the lanes of a message point.
pub struct Addresses {
    pub space: Space,
    pub simd: usize,
    pub lanes: u32,
    /// What each lane's offset is multiplied by, after `global_offset` is added.
    scale: u64,
    global_offset: u32,
}

impl Addresses {
    /// For the untyped surface messages, whose header holds a second lane mask.
    pub fn untyped(message: &Message, ports: &Ports, simd: usize) -> Outcome<Self> {
        let header_mask = if message.header() == 1 { message.field(7, 0xffff, "the header's mask")? } else { u32::MAX };
        let lanes = message.enabled(simd) & header_mask;
        Ok(Addresses { space: ports.space(message)?, simd, lanes, scale: 1, global_offset: 0 })
    }

    /// For the scattered messages, whose header holds an offset.
    fn scattered(message: &Message, ports: &Ports, scale: u64) -> Outcome<Self> {
        let simd = if message.descriptor.bit(8) { 16 } else { 8 };
        let global_offset = if message.header() == 1 { message.dword(2, "the global offset")? } else { 0 };
        Ok(Addresses { space: ports.space(message)?, simd, lanes: message.enabled(simd), scale, global_offset })
    }

    pub fn flat(message: &Message, ports: &Ports, simd: usize) -> Outcome<Self> {
        require!(message.header() == 0, Message, "this A64 message takes no header");
        let at = Addresses {
            space: ports.flat_space(message)?,
            simd,
            lanes: message.enabled(simd),
            scale: 1,
            global_offset: 0,
        };
        if ports.config.model.needs_one_upper_address() && ports.config.enforces(Check::Errata) {
            let mut uppers = lanes(at.lanes).map(|lane| message.payload.dwords[2 * lane + 1]);
            let first = uppers.next();
            require!(uppers.all(|upper| Some(upper) == first), Errata, "its addresses differ in their upper halves");
        }
        Ok(at)
    }

    fn dwords_each(&self) -> usize {
        if matches!(self.space, Space::Flat) { 2 } else { 1 }
    }

    /// The payload dword that follows the header and the addresses.
    pub fn end(&self, message: &Message) -> usize {
        message.header() * ROW + self.simd * self.dwords_each()
    }

    #[inline(always)]
    pub fn of(&self, message: &Message, lane: usize, alignment: usize) -> Outcome<u64> {
        let index = message.header() * ROW + lane * self.dwords_each();
        let address = match self.space {
            Space::Flat => message.value(index, 8, "an address")?,
            _ => u64::from(message.dword(index, "an offset")?.wrapping_add(self.global_offset)) * self.scale,
        };
        require!(
            address & (alignment as u64 - 1) == 0,
            Memory,
            "lane {lane} has the address {address:#x}, but this message needs a multiple of {alignment}"
        );
        Ok(address)
    }
}

/// The elements that each lane transfers.
struct Elements {
    size: usize,
    /// Which consecutive elements, from the lane's address on.
    present: u32,
    alignment: usize,
}

impl Elements {
    fn bytes(size: usize) -> Self {
        Elements { size, present: 1, alignment: 1 }
    }

    fn vector(size: usize, count: u32) -> Self {
        Elements { size, present: (1 << count) - 1, alignment: 4 }
    }
}

/// The channels, of red, green, blue and alpha, that a surface message does not disable.
pub fn channels(message: &Message) -> Outcome<u32> {
    let channels = !message.descriptor.bits(11, 8) & 0xf;
    require!(channels != 0, Message, "all four channels are disabled");
    Ok(channels)
}

fn transfer(
    message: &mut Message,
    ports: &mut Ports,
    direction: Direction,
    at: Addresses,
    elements: Elements,
) -> Outcome {
    let dwords_each = elements.size.div_ceil(4);
    let (data_start, data_length) = (at.end(message), elements.present.count_ones() as usize * at.simd * dwords_each);
    match direction {
        Read => message.expect(data_start / ROW, data_length / ROW)?,
        Write => message.expect((data_start + data_length) / ROW, 0)?,
    }
    for lane in lanes(at.lanes) {
        let address = at.of(message, lane, elements.alignment)?;
        for (position, element) in lanes(elements.present).enumerate() {
            let index = (position * at.simd + lane) * dwords_each;
            let address = address.wrapping_add((element * elements.size) as u64);
            match direction {
                Read => ports.load(message, index, at.space, address, elements.size)?,
                Write => ports.store(message, data_start + index, at.space, address, elements.size)?,
            }
        }
    }
    Ok(())
}

fn untyped(message: &mut Message, ports: &mut Ports, direction: Direction, flat: bool) -> Outcome {
    let simd = match message.descriptor.bits(13, 12) {
        1 => 16,
        2 => 8,
        _ => fail!(Unknown, "untyped messages are simulated only as SIMD8 and SIMD16"),
    };
    let present = channels(message)?;
    require!(
        direction == Read || (present + 1).is_power_of_two(),
        Message,
        "an untyped write must enable consecutive channels from red"
    );
    let at = if flat { Addresses::flat(message, ports, simd)? } else { Addresses::untyped(message, ports, simd)? };
    transfer(message, ports, direction, at, Elements { size: 4, present, alignment: 4 })
}

fn byte_size(message: &Message) -> Outcome<usize> {
    let size = 1 << message.descriptor.bits(11, 10);
    require!(size <= 4, Message, "a byte scattered message moves at most four bytes a lane");
    Ok(size)
}

fn byte_scattered(message: &mut Message, ports: &mut Ports, direction: Direction) -> Outcome {
    let (at, elements) = (Addresses::scattered(message, ports, 1)?, Elements::bytes(byte_size(message)?));
    let exists = ports.config.model.generation > 8 || !matches!(at.space, Space::General { .. });
    require!(exists, Message, "a byte scattered message has no stateless form before Gen9");
    transfer(message, ports, direction, at, elements)
}

fn dword_scattered(message: &mut Message, ports: &mut Ports, direction: Direction) -> Outcome {
    let at = Addresses::scattered(message, ports, 4)?;
    let elements = Elements::vector(4, 1 << message.descriptor.bits(11, 10));
    transfer(message, ports, direction, at, elements)
}

fn flat_scattered(message: &mut Message, ports: &mut Ports, direction: Direction) -> Outcome {
    let simd = if message.descriptor.bit(12) { 16 } else { 8 };
    require!(simd == 8 || ports.config.model.generation > 8, Message, "A64 scattered messages are SIMD8 on Gen8");
    let count = 1 << message.descriptor.bits(11, 10);
    let elements = match message.descriptor.bits(9, 8) {
        0 => Elements::bytes(byte_size(message)?),
        1 => Elements::vector(4, count),
        2 => Elements::vector(8, count),
        _ => fail!(Unknown, "A64 scattered reads that return a status are not simulated"),
    };
    let at = Addresses::flat(message, ports, simd)?;
    transfer(message, ports, direction, at, elements)
}

/// Memory is always coherent here, so a fence has only its reply to give.
fn fence(message: &mut Message) -> Outcome {
    let commits = message.descriptor.bits(13, 13) as usize;
    message.expect(1, commits)?;
    (0..commits * ROW).for_each(|index| message.reply(index, 4, 0, 0));
    Ok(())
}

fn message_type(message: &Message) -> u32 {
    message.descriptor.bits(18, 14)
}

pub fn constant_cache(message: &mut Message, ports: &mut Ports) -> Outcome<&'static str> {
    let (kind, outcome) = match message_type(message) {
        0x00 => ("constant_block_read", block::oword(message, ports, Read, Unit::Oword)),
        0x01 => ("constant_block_read", block::oword(message, ports, Read, Unit::Byte)),
        0x03 => ("constant_scattered_read", dword_scattered(message, ports, Read)),
        other => fail!(Unknown, "constant cache message {other:#x} does not exist or is not simulated"),
    };
    outcome.map(|()| kind)
}

/// Gen7's port for images. Haswell has only the media blocks left here.
pub fn render_cache(message: &mut Message, ports: &mut Ports) -> Outcome<&'static str> {
    let has_typed = ports.config.model.precedes_haswell();
    let (kind, outcome) = match message_type(message) {
        0x04 => ("media_block_read", typed::media_block(message, ports, Read)),
        0x05 if has_typed => ("typed_read", typed::transfer(message, ports, Read)),
        0x06 if has_typed => ("typed_atomic", typed::atomic(message, ports, Atomic::integer(message.descriptor, 4)?)),
        0x07 => ("fence", fence(message)),
        0x0a => ("media_block_write", typed::media_block(message, ports, Write)),
        0x0d if has_typed => ("typed_write", typed::transfer(message, ports, Write)),
        other => fail!(Unknown, "render cache message {other:#x} does not exist or is not simulated"),
    };
    outcome.map(|()| kind)
}

pub fn port_0(message: &mut Message, ports: &mut Ports) -> Outcome<&'static str> {
    let has_untyped = ports.config.model.precedes_haswell();
    let (kind, outcome) = match message_type(message) {
        0x05 if has_untyped => ("untyped_read", untyped(message, ports, Read, false)),
        0x06 if has_untyped => {
            ("untyped_atomic", atomic::untyped(message, ports, Atomic::integer(message.descriptor, 4)?))
        }
        0x0d if has_untyped => ("untyped_write", untyped(message, ports, Write, false)),
        0x00 => ("block_read", block::oword(message, ports, Read, Unit::Oword)),
        0x01 => ("block_read", block::oword(message, ports, Read, Unit::Byte)),
        0x03 => ("dword_scattered_read", dword_scattered(message, ports, Read)),
        0x04 => ("byte_scattered_read", byte_scattered(message, ports, Read)),
        0x07 => ("fence", fence(message)),
        0x08 => ("block_write", block::oword(message, ports, Write, Unit::Oword)),
        0x0b => ("dword_scattered_write", dword_scattered(message, ports, Write)),
        0x0c => ("byte_scattered_write", byte_scattered(message, ports, Write)),
        0x10..=0x17 => ("scratch_read", block::scratch(message, ports, Read)),
        0x18..=0x1f => ("scratch_write", block::scratch(message, ports, Write)),
        other => fail!(Unknown, "data port 0 message {other:#x} does not exist or is not simulated"),
    };
    outcome.map(|()| kind)
}

pub fn port_1(message: &mut Message, ports: &mut Ports) -> Outcome<&'static str> {
    let descriptor = message.descriptor;
    let (integer, float) = (|size| Atomic::integer(descriptor, size), |size| Atomic::float(descriptor, size));
    let (kind, outcome) = match (message_type(message), ports.config.model.generation) {
        (0x01, _) => ("untyped_read", untyped(message, ports, Read, false)),
        (0x02, _) => ("untyped_atomic", atomic::untyped(message, ports, integer(4)?)),
        (0x03, 12..) => ("untyped_atomic", atomic::untyped(message, ports, integer(2)?)),
        (0x04, _) => ("media_block_read", typed::media_block(message, ports, Read)),
        (0x05, _) => ("typed_read", typed::transfer(message, ports, Read)),
        (0x06, _) => ("typed_atomic", typed::atomic(message, ports, integer(4)?)),
        (0x09, _) => ("untyped_write", untyped(message, ports, Write, false)),
        (0x0a, _) => ("media_block_write", typed::media_block(message, ports, Write)),
        (0x0d, _) => ("typed_write", typed::transfer(message, ports, Write)),
        (0x10, 8..) => ("a64_scattered_read", flat_scattered(message, ports, Read)),
        (0x11, 8..) => ("a64_untyped_read", untyped(message, ports, Read, true)),
        (0x12, 8..) => ("a64_atomic", atomic::flat(message, ports, integer(if descriptor.bit(12) { 8 } else { 4 })?)),
        (0x13, 12..) => ("a64_atomic", atomic::flat(message, ports, integer(2)?)),
        (0x14, 8..) => ("a64_block_read", block::flat(message, ports, Read)),
        (0x15, 8..) => ("a64_block_write", block::flat(message, ports, Write)),
        (0x19, 8..) => ("a64_untyped_write", untyped(message, ports, Write, true)),
        (0x1a, 8..) => ("a64_scattered_write", flat_scattered(message, ports, Write)),
        (0x1b, 9..) => ("untyped_atomic", atomic::untyped(message, ports, float(4)?)),
        (0x1c, 12..) => ("untyped_atomic", atomic::untyped(message, ports, float(2)?)),
        (0x1d, 9..) => ("a64_atomic", atomic::flat(message, ports, float(4)?)),
        (0x1e, 12..) => ("a64_atomic", atomic::flat(message, ports, float(2)?)),
        (other, generation) => {
            fail!(Unknown, "data port 1 message {other:#x} does not exist on Gen{generation} or is not simulated")
        }
    };
    outcome.map(|()| kind)
}
