//! Messages, and the shared functions that answer them.

mod atomic;
mod block;
mod dataport;
mod padding;
mod ports;
mod sampler;
mod traffic;
mod typed;

use std::ops::Range;

pub use padding::Padding;
pub use ports::{Barrier, LOCAL_MEMORY_INDEX, Ports, Scratch, Tables};
pub use traffic::{Traffic, Unflushed};

use crate::bits::Bits;
use crate::eu::Registers;
use crate::isa::{Instruction, file};
use crate::report::{Outcome, fail, require};

const SAMPLER: u32 = 0x2;
const GATEWAY: u32 = 0x3;
const RENDER_CACHE: u32 = 0x5;
const THREAD_SPAWNER: u32 = 0x7;
const CONSTANT_CACHE: u32 = 0x9;
const DATA_PORT_0: u32 = 0xa;
const DATA_PORT_1: u32 = 0xc;

/// The dwords in a register.
const ROW: usize = file::REGISTER / 4;
const MAX_PAYLOAD: usize = (15 + 31) * ROW;
/// A message that ends a thread must come from here up, because the next thread's payload may overwrite the rest.
const FIRST_FINAL_REGISTER: usize = 112;

/// A copy of a message's registers, since the reply may overwrite them.
pub struct Payload {
    dwords: [u32; MAX_PAYLOAD],
    undefined: [u32; MAX_PAYLOAD],
    /// The registers that it came from.
    parts: [Range<usize>; 2],
}

impl Default for Payload {
    fn default() -> Self {
        Payload { dwords: [0; _], undefined: [0; _], parts: [0..0, 0..0] }
    }
}

pub struct Message<'a> {
    pub function: u32,
    pub descriptor: u32,
    pub extended: u32,
    pub lanes: u32,
    pub exec_size: usize,
    /// Sent with `NoMask`, so that a block is transferred whole.
    pub whole: bool,
    /// Whether undefined values are reported.
    pub strict: bool,
    pub reply_start: Option<usize>,
    pub payload: &'a mut Payload,
    pub registers: &'a mut Registers,
    pub scratch: &'a mut Scratch,
    pub padding: Padding,
}

impl Message<'_> {
    /// The registers of the two payloads and of the reply.
    pub fn register_ranges(&self, instruction: &Instruction) -> [Range<usize>; 3] {
        let range = |start: Option<usize>, length: usize| {
            start.map_or(0..0, |start| start / file::REGISTER..start / file::REGISTER + length)
        };
        [
            range(instruction.sources[0].grf(), self.descriptor.bits(28, 25) as usize),
            range(instruction.sources[1].grf(), self.extended.bits(10, 6) as usize),
            range(self.reply_start, self.reply_length()),
        ]
    }

    pub fn deliver(&mut self, instruction: &Instruction, ends_thread: bool, ports: &mut Ports) -> Outcome {
        let [first, second, reply] = self.register_ranges(instruction);
        require!(!first.is_empty(), Message, "a message needs at least one general register");
        require!(first.end.max(second.end).max(reply.end) <= 128, Message, "the payload or the reply runs past r127");
        require!(first.end <= second.start || second.end <= first.start, Message, "the two payloads overlap");
        if ends_thread {
            let low = [&first, &second].iter().any(|part| !part.is_empty() && part.start < FIRST_FINAL_REGISTER);
            require!(!low, Message, "a message that ends the thread must come from r112 or above");
            require!(self.function == THREAD_SPAWNER, Message, "a GPGPU thread must end at the thread spawner");
        }
        self.copy_payload([first, second]);
        let kind = match self.function {
            SAMPLER => sampler::deliver(self, ports)?,
            GATEWAY => self.gateway(ports)?,
            THREAD_SPAWNER => {
                require!(ends_thread, Unknown, "spawning threads is not simulated");
                self.expect(1, 0)?;
                "end_of_thread"
            }
            CONSTANT_CACHE => dataport::constant_cache(self, ports)?,
            DATA_PORT_0 => dataport::port_0(self, ports)?,
            RENDER_CACHE if ports.config.model.generation == 7 => dataport::render_cache(self, ports)?,
            DATA_PORT_1 if !ports.config.model.precedes_haswell() => dataport::port_1(self, ports)?,
            function => fail!(Unknown, "shared function {function:#x} does not exist or is not simulated"),
        };
        self.registers.review(reply.start * file::REGISTER, reply.len() * file::REGISTER);
        ports.traffic.end_message(kind, &mut ports.stats);
        Ok(())
    }

    fn copy_payload(&mut self, parts: [Range<usize>; 2]) {
        let payload = &mut *self.payload;
        for (plane, copy) in
            [(&self.registers.values, &mut payload.dwords), (&self.registers.undefined, &mut payload.undefined)]
        {
            for (part, at) in [(&parts[0], 0), (&parts[1], parts[0].len() * ROW)] {
                let bytes = plane.bytes(part.start * file::REGISTER..part.end * file::REGISTER);
                for (dword, bytes) in copy[at..].iter_mut().zip(bytes.as_chunks().0) {
                    *dword = u32::from_le_bytes(*bytes);
                }
            }
        }
        payload.parts = parts;
    }

    fn gateway(&mut self, ports: &mut Ports) -> Outcome<&'static str> {
        const BARRIER: u32 = 4;
        const BARRIER_ID: u32 = 0x0f00_0000;
        let function = self.descriptor.bits(2, 0);
        require!(function == BARRIER, Unknown, "gateway function {function} is not simulated");
        self.expect(1, 0)?;
        let id = self.field(2, BARRIER_ID, "the barrier's id")? >> BARRIER_ID.trailing_zeros();
        let Some(barrier) = &mut ports.barrier else {
            fail!(Barrier, "the interface descriptor does not enable the barrier");
        };
        require!(id == barrier.id, Barrier, "the message names barrier {id}, but the group has {}", barrier.id);
        barrier.arrived += 1;
        Ok("barrier")
    }

    fn length(&self) -> usize {
        self.payload.parts[0].len() + self.payload.parts[1].len()
    }

    fn reply_length(&self) -> usize {
        self.descriptor.bits(24, 20) as usize
    }

    /// The number of header registers: 0 or 1.
    fn header(&self) -> usize {
        self.descriptor.bits(19, 19) as usize
    }

    /// Checks the lengths in the descriptor against those that this kind of message has.
    fn expect(&self, length: usize, reply_length: usize) -> Outcome {
        let stated = (self.length(), self.reply_length());
        require!(
            stated == (length, reply_length),
            Message,
            "this message sends {length} registers and returns {reply_length}, but its descriptor says {} and {}",
            stated.0,
            stated.1
        );
        Ok(())
    }

    /// The enabled lanes of a message that has `simd` of them.
    fn enabled(&self, simd: usize) -> u32 {
        self.lanes & crate::bits::low_lanes(simd as u32)
    }

    /// The name of the register element that a payload dword came from.
    fn origin(&self, index: usize) -> String {
        let register = self.payload.parts.iter().flat_map(Range::clone).nth(index / ROW).unwrap_or(0);
        file::name(register * file::REGISTER + index % ROW * 4, 4)
    }

    /// The bits in `mask` of a payload dword. They must be defined.
    #[inline(always)]
    fn field(&self, index: usize, mask: u32, what: &str) -> Outcome<u32> {
        if self.strict && self.payload.undefined[index] & mask != 0 {
            fail!(Undefined, "{what}, in {}, comes from a register that was never written", self.origin(index));
        }
        Ok(self.payload.dwords[index] & mask)
    }

    #[inline(always)]
    fn dword(&self, index: usize, what: &str) -> Outcome<u32> {
        self.field(index, u32::MAX, what)
    }

    /// A value of 1, 2 or 4 bytes in one payload dword, or of 8 bytes in two.
    #[inline(always)]
    fn value(&self, index: usize, size: usize, what: &str) -> Outcome<u64> {
        let low = self.field(index, crate::bits::low_bytes(size) as u32, what)?;
        let high = if size == 8 { self.dword(index + 1, what)? } else { 0 };
        Ok(u64::from(high) << 32 | u64::from(low))
    }

    /// Like [`Message::value`], for data that is stored at `address`.
    #[inline(always)]
    fn data(&mut self, index: usize, size: usize, address: u64) -> Outcome<u64> {
        let join = |dwords: &[u32; MAX_PAYLOAD]| {
            let high = if size == 8 { dwords[index + 1] } else { 0 };
            (u64::from(high) << 32 | u64::from(dwords[index])) & crate::bits::low_bytes(size)
        };
        if self.padding.admits(address, size, join(&self.payload.undefined)) {
            Ok(join(&self.payload.dwords))
        } else {
            self.value(index, size, "the data")
        }
    }

    /// Writes a value to one dword of the reply, or to two if it has 8 bytes.
    #[inline(always)]
    fn reply(&mut self, index: usize, size: usize, value: u64, undefined: u32) {
        let Some(start) = self.reply_start else { return };
        self.registers.set_dword_partly_defined(start + 4 * index, value as u32, undefined);
        if size == 8 {
            self.registers.set_dword(start + 4 * index + 4, (value >> 32) as u32);
        }
    }
}
