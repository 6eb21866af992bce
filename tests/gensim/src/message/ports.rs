//! The memory that messages reach: buffers, stateless memory, scratch space and shared local memory.

use super::{Message, Traffic};
use crate::bits::{Bits, low_bytes};
use crate::isa::file;
use crate::memory::Memory;
use crate::report::{Locate, Outcome, require};
use crate::surface::Surface;
use crate::{Config, Stats};

const BINDLESS: u32 = 252;
const STATELESS_INCOHERENT: u32 = 253;
const LOCAL: u32 = 254;
const STATELESS: u32 = 255;
/// Which part of its subslice's local memory a Haswell group is told that it has.
pub const LOCAL_MEMORY_INDEX: u32 = 5;

/// Everything outside a thread that its messages can use.
pub struct Ports<'a> {
    pub config: &'a Config,
    pub memory: &'a Memory,
    pub tables: Tables,
    pub local: Vec<u8>,
    pub barrier: Option<Barrier>,
    pub stats: Stats,
    pub traffic: Traffic<'a>,
}

pub struct Tables {
    pub general_base: u64,
    pub general_size: u64,
    pub surface_base: u64,
    pub bindless_base: u64,
    pub dynamic_base: u64,
    /// From the surface base.
    pub binding_table: u32,
    /// From the dynamic base.
    pub samplers: u32,
}

pub struct Barrier {
    pub id: u32,
    pub arrived: usize,
}

/// A thread's scratch space. Registers are spilled there half written, so it remembers what was undefined.
#[derive(Default)]
pub struct Scratch {
    /// From the general state base.
    pub offset: u64,
    pub size: u64,
    undefined: Vec<u8>,
}

impl Scratch {
    pub fn assign(&mut self, offset: u64, size: u64) {
        (self.offset, self.size) = (offset, size);
        self.undefined.clear();
    }

    fn position(&self, space: Space, offset: u64, tables: &Tables) -> Option<usize> {
        let start = match space {
            Space::General { start } => start,
            Space::Buffer { base, .. } if base == tables.general_base => 0,
            _ => return None,
        };
        Some(Space::general_offset(start, offset).wrapping_sub(self.offset))
            .filter(|&at| at < self.size)
            .map(|at| at as usize)
    }
}

#[derive(Clone, Copy)]
pub enum Space {
    Local,
    Buffer {
        base: u64,
        size: u64,
    },
    /// 32-bit offsets from `start`, which is itself an offset from the general state base.
    General {
        start: u32,
    },
    /// 64-bit addresses.
    Flat,
}

impl Space {
    fn general_offset(start: u32, offset: u64) -> u64 {
        start.wrapping_add(offset as u32).into()
    }
}

impl Ports<'_> {
    /// The surface that a message's binding table index names.
    pub(super) fn surface(&self, message: &Message) -> Outcome<Surface> {
        let index = message.descriptor.bits(7, 0);
        let model = &self.config.model;
        let read = || {
            let address = if index == BINDLESS && model.generation > 7 {
                self.tables.bindless_base + (u64::from(message.extended.bits(31, 12)) << 6)
            } else {
                let table = self.tables.surface_base + u64::from(self.tables.binding_table);
                let alignment = if model.generation == 7 { 32 } else { 64 };
                self.tables.surface_base + self.memory.load(table + 4 * u64::from(index), 4)? / alignment * alignment
            };
            Surface::read(self.memory, address, model)
        };
        read().within(|| format!("binding table entry {index}"))
    }

    /// The space of a message with 32-bit offsets.
    pub(super) fn space(&self, message: &Message) -> Outcome<Space> {
        Ok(match message.descriptor.bits(7, 0) {
            LOCAL => {
                require!(
                    !self.config.model.is_haswell()
                        || message.registers.dword(file::STATE + 4).bits(11, 8) == LOCAL_MEMORY_INDEX,
                    Message,
                    "a Haswell thread must first copy the index of its local memory from r0.0 to sr0.1"
                );
                Space::Local
            }
            STATELESS | STATELESS_INCOHERENT if message.header() == 0 => {
                require!(
                    self.config.model.generation > 8,
                    Message,
                    "a 32-bit stateless message needs a header before Gen9"
                );
                Space::General { start: 0 }
            }
            STATELESS | STATELESS_INCOHERENT => {
                Space::General { start: message.field(5, !0x3ff, "the buffer's base")? }
            }
            _ => {
                let (base, size) = self.surface(message)?.buffer()?;
                Space::Buffer { base, size }
            }
        })
    }

    /// The space of a message with 64-bit addresses.
    pub(super) fn flat_space(&self, message: &Message) -> Outcome<Space> {
        let index = message.descriptor.bits(7, 0);
        require!(
            matches!(index, STATELESS | STATELESS_INCOHERENT),
            Message,
            "an A64 message cannot name surface {index}"
        );
        Ok(Space::Flat)
    }

    fn local_bytes(&mut self, offset: u64, size: usize) -> Outcome<&mut [u8]> {
        // The hardware ignores the high bits, and Intel's compiler sets one so that no local pointer is null.
        let (offset, length) = (offset & 0xffff, self.local.len());
        require!(
            offset + size as u64 <= length as u64,
            Memory,
            "byte {offset} of local memory is outside the {length} bytes that the interface descriptor asks for"
        );
        Ok(&mut self.local[offset as usize..][..size])
    }

    /// The GPU address for an offset, or `None` past the end of a buffer.
    #[inline(always)]
    fn address(&mut self, space: Space, offset: u64, size: usize) -> Outcome<Option<u64>> {
        Ok(match space {
            Space::Buffer { base, size: end } if offset + size as u64 <= end => Some(base + offset),
            Space::Buffer { .. } | Space::Local => {
                self.stats.out_of_bounds += 1;
                None
            }
            Space::General { start } => {
                let (offset, end) = (Space::general_offset(start, offset), self.tables.general_size);
                require!(offset < end, Memory, "offset {offset:#x} is past the general state's {end:#x} bytes");
                Some(self.tables.general_base + offset)
            }
            Space::Flat => Some(offset),
        })
    }

    /// Reads a value into the reply, at the dword `index`.
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        message: &mut Message,
        index: usize,
        space: Space,
        offset: u64,
        size: usize,
    ) -> Outcome {
        // Nothing defines the rest of a dword that receives a byte or a word.
        let mut undefined = !low_bytes(size) as u32;
        let value = if let Space::Local = space {
            // A read past the end is harmless until its result is used.
            self.local_bytes(offset, size).map(|bytes| little_endian(bytes)).unwrap_or_else(|_| {
                undefined = u32::MAX;
                self.stats.out_of_bounds += 1;
                0
            })
        } else if let Some(address) = self.address(space, offset, size)? {
            if let Some(at) = message.scratch.position(space, offset, &self.tables) {
                self.stats.scratch_bytes_read += size as u64;
                let known = &message.scratch.undefined;
                undefined |= known.get(at..known.len().min(at + size)).map_or(0, little_endian) as u32;
            }
            self.traffic.read(address, size)?;
            self.memory.load(address, size)?
        } else if let Space::Buffer { base, size: end } = space
            && offset < end
        {
            // Beignet reads the last `char3` of a buffer as four bytes, and gets the three.
            self.traffic.read(base + offset, (end - offset) as usize)?;
            self.memory.load(base + offset, (end - offset) as usize)?
        } else {
            0
        };
        message.reply(index, size, value, undefined);
        Ok(())
    }

    /// Writes the value at the payload's dword `index`.
    #[inline(always)]
    pub(super) fn store(
        &mut self,
        message: &mut Message,
        index: usize,
        space: Space,
        offset: u64,
        size: usize,
    ) -> Outcome {
        let value = match message.scratch.position(space, offset, &self.tables) {
            Some(at) if size <= 4 => {
                self.stats.scratch_bytes_written += size as u64;
                let (known, undefined) = (&mut message.scratch.undefined, message.payload.undefined[index]);
                if undefined != 0 || at < known.len() {
                    known.resize(known.len().max(at + size), 0);
                    known[at..][..size].copy_from_slice(&undefined.to_le_bytes()[..size]);
                }
                message.payload.dwords[index].into()
            }
            _ => message.data(index, size, offset)?,
        };
        if let Space::Local = space {
            self.local_bytes(offset, size)?.copy_from_slice(&value.to_le_bytes()[..size]);
        } else if let Some(address) = self.address(space, offset, size)? {
            self.traffic.write(address, size);
            self.memory.store(address, size, value)?;
        }
        Ok(())
    }

    /// Changes a value atomically, and returns the old one.
    pub(super) fn update(
        &mut self,
        space: Space,
        offset: u64,
        size: usize,
        change: impl Fn(u64) -> u64,
    ) -> Outcome<u64> {
        if let Space::Local = space {
            let bytes = self.local_bytes(offset, size)?;
            let old = little_endian(bytes);
            bytes.copy_from_slice(&change(old).to_le_bytes()[..size]);
            return Ok(old);
        }
        let Some(address) = self.address(space, offset, size)? else { return Ok(0) };
        self.traffic.touch(address);
        self.memory.update(address, size, change)
    }
}

#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
