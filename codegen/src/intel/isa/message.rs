//! Descriptors of the messages that kernels send to the data ports, the sampler, the gateway and the spawner.

use super::fields::{Field, bit, bits};
use super::{Message, Unit};
use cruller_core::intel::Features;

pub(super) const PAYLOAD_LENGTH: Field = bits(28, 25);
pub(super) const REPLY_LENGTH: Field = bits(24, 20);
const HAS_HEADER: Field = bit(19);
const KIND: Field = bits(18, 14);
const SURFACE: Field = bits(7, 0);
const IS_SCRATCH: Field = bit(18);
const SCRATCH_LOG_COUNT: Field = bits(13, 12);
const SLOT_GROUP: Field = bits(13, 12);

/// The binding table index of local memory.
pub const LOCAL_MEMORY: u8 = 254;
/// The one of memory that no surface describes.
pub const STATELESS: u8 = 255;
/// Bytes of scratch space that block messages reach.
pub const SCRATCH_REACH: u32 = 4096 * super::GRF;

/// A block of a buffer has a power of two of bytes between these. The offset of a write counts the smallest.
pub const BLOCK_UNIT: u32 = 16;
pub const LONGEST_BLOCK: u32 = 128;
/// A block of an image has up to this many rows of up to this many bytes.
pub const MOST_IMAGE_ROWS: u32 = 8;
pub const WIDEST_IMAGE_ROW: u32 = 32;

/// The dwords of a block message's header.
#[derive(Clone, Copy)]
pub enum BlockHeader {
    /// In bytes.
    X = 0,
    Y = 1,
    /// The offset in a buffer, or the [`extent`](Self::extent) in an image.
    OffsetOrExtent = 2,
}

impl BlockHeader {
    pub fn extent(bytes: u32, rows: u32) -> u32 {
        (rows - 1) << 16 | (bytes - 1)
    }
}

/// The kinds of message that data port 0 takes.
mod port0 {
    pub const UNALIGNED_BLOCK_READ: u32 = 0x01;
    pub const BYTE_READ: u32 = 0x04;
    pub const UNTYPED_READ: u32 = 0x05;
    pub const ATOMIC: u32 = 0x06;
    pub const FENCE: u32 = 0x07;
    pub const BLOCK_WRITE: u32 = 0x08;
    pub const BYTE_WRITE: u32 = 0x0c;
    pub const UNTYPED_WRITE: u32 = 0x0d;
}

/// The kinds of message that data port 1 takes.
mod port1 {
    pub const UNTYPED_READ: u32 = 0x01;
    pub const ATOMIC: u32 = 0x02;
    pub const MEDIA_BLOCK_READ: u32 = 0x04;
    pub const TYPED_READ: u32 = 0x05;
    pub const UNTYPED_WRITE: u32 = 0x09;
    pub const MEDIA_BLOCK_WRITE: u32 = 0x0a;
    pub const TYPED_WRITE: u32 = 0x0d;
    pub const A64_SCATTERED_READ: u32 = 0x10;
    pub const A64_UNTYPED_READ: u32 = 0x11;
    pub const A64_ATOMIC: u32 = 0x12;
    pub const A64_UNTYPED_WRITE: u32 = 0x19;
    pub const A64_SCATTERED_WRITE: u32 = 0x1a;
}

/// How a data port message finds its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// By 32-bit offsets into the surface with this binding table index.
    Surface(u8),
    /// By 64-bit addresses.
    Flat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    And = 1,
    Or = 2,
    Xor = 3,
    Exchange = 4,
    Increment = 5,
    Decrement = 6,
    Add = 7,
    Subtract = 8,
    SignedMax = 10,
    SignedMin = 11,
    UnsignedMax = 12,
    UnsignedMin = 13,
    CompareExchange = 14,
}

/// What a sampler message does. The plain kinds take a level of detail among their coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampling {
    Sample = 2,
    Load = 7,
    SampleLevelZero = 24,
    LoadLevelZero = 26,
}

/// A message, less the lengths of its payloads and its reply.
#[derive(Clone, Copy)]
pub struct Request {
    unit: Unit,
    descriptor: u128,
}

impl Request {
    /// The same request, as a GPU with these features takes it.
    pub fn adapted(self, features: &Features) -> Self {
        const NOTIFIES: Field = bit(15);
        let Self { unit, descriptor } = self;
        let replacing = |field: Field, value| descriptor & !field.with(!0) | field.with(value);
        let (unit, descriptor) = match unit {
            Unit::Gateway => (unit, replacing(NOTIFIES, features.asks_for_notification.into())),
            Unit::DataPort0 if IS_SCRATCH.get(descriptor) != 0 && features.counts_scratch_registers => {
                (unit, replacing(SCRATCH_LOG_COUNT, (1 << SCRATCH_LOG_COUNT.get(descriptor)) - 1))
            }
            Unit::DataPort1 if !features.second_data_port => match KIND.get(descriptor) {
                port1::UNTYPED_READ => (Unit::DataPort0, replacing(KIND, port0::UNTYPED_READ)),
                port1::ATOMIC => (Unit::DataPort0, replacing(KIND, port0::ATOMIC)),
                port1::UNTYPED_WRITE => (Unit::DataPort0, replacing(KIND, port0::UNTYPED_WRITE)),
                // The render cache has port 1's codes for images, but numbers the low eight slots 0.
                _ => (Unit::RenderCache, replacing(SLOT_GROUP, 0)),
            },
            _ => (unit, descriptor),
        };
        Self { unit, descriptor }
    }

    /// The lengths are in registers.
    pub fn with_lengths(self, [first, second]: [u32; 2], reply: u32) -> Message {
        let descriptor = self.descriptor | PAYLOAD_LENGTH.with(first) | REPLY_LENGTH.with(reply);
        let ends_thread = self.unit == Unit::Spawner;
        Message { unit: self.unit, descriptor: Some(descriptor as u32), second_length: second, ends_thread }
    }

    fn data_port(unit: Unit, kind: u32, addressing: Addressing, controls: u128) -> Self {
        let surface = if let Addressing::Surface(index) = addressing { index } else { STATELESS };
        Self { unit, descriptor: KIND.with(kind) | controls | SURFACE.with(surface.into()) }
    }

    /// Reads or writes one to four aligned dwords for each lane.
    pub fn dwords(addressing: Addressing, is_write: bool, count: u32, lanes: u32) -> Self {
        const DISABLED_CHANNELS: Field = bits(11, 8);
        const MODE: Field = bits(13, 12);
        const SIMD16: u32 = 1;
        const SIMD8: u32 = 2;
        let kinds = match addressing {
            Addressing::Surface(_) => [port1::UNTYPED_READ, port1::UNTYPED_WRITE],
            Addressing::Flat => [port1::A64_UNTYPED_READ, port1::A64_UNTYPED_WRITE],
        };
        let controls = DISABLED_CHANNELS.with(!0 << count) | MODE.with(if lanes == 16 { SIMD16 } else { SIMD8 });
        Self::data_port(Unit::DataPort1, kinds[usize::from(is_write)], addressing, controls)
    }

    /// Reads or writes 1, 2 or 4 bytes for each lane, at any alignment.
    pub fn bytes(addressing: Addressing, is_write: bool, count: u32, lanes: u32) -> Self {
        const LOG_COUNT: Field = bits(11, 10);
        let (unit, kinds, is_simd16) = match addressing {
            Addressing::Surface(_) => (Unit::DataPort0, [port0::BYTE_READ, port0::BYTE_WRITE], bit(8)),
            Addressing::Flat => (Unit::DataPort1, [port1::A64_SCATTERED_READ, port1::A64_SCATTERED_WRITE], bit(12)),
        };
        let controls = LOG_COUNT.with(count.ilog2()) | is_simd16.with((lanes == 16).into());
        Self::data_port(unit, kinds[usize::from(is_write)], addressing, controls)
    }

    pub fn atomic(addressing: Addressing, operation: Atomic, replies: bool, lanes: u32) -> Self {
        const OPERATION: Field = bits(11, 8);
        const IS_SIMD8: Field = bit(12);
        const REPLIES: Field = bit(13);
        let (kind, nesting) = match addressing {
            Addressing::Surface(_) => (port1::ATOMIC, IS_SIMD8.with((lanes <= 8).into())),
            Addressing::Flat => (port1::A64_ATOMIC, 0),
        };
        let controls = OPERATION.with(operation as u32) | nesting | REPLIES.with(replies.into());
        Self::data_port(Unit::DataPort1, kind, addressing, controls)
    }

    /// Reads consecutive bytes of a buffer from a multiple of 4, or writes them to a multiple of [`BLOCK_UNIT`].
    pub fn block(surface: u8, is_write: bool, bytes: u32) -> Self {
        const SIZE: Field = bits(10, 8);
        // Sizes 0 and 1 are the two halves of a register.
        let size = if bytes == BLOCK_UNIT { 0 } else { (bytes / BLOCK_UNIT).ilog2() + 1 };
        let kind = if is_write { port0::BLOCK_WRITE } else { port0::UNALIGNED_BLOCK_READ };
        Self::data_port(Unit::DataPort0, kind, Addressing::Surface(surface), HAS_HEADER.with(1) | SIZE.with(size))
    }

    /// Reads or writes a rectangle of an image's bytes.
    pub fn image_block(surface: u8, is_write: bool) -> Self {
        let kind = if is_write { port1::MEDIA_BLOCK_WRITE } else { port1::MEDIA_BLOCK_READ };
        Self::data_port(Unit::DataPort1, kind, Addressing::Surface(surface), HAS_HEADER.with(1))
    }

    /// Reads or writes a pixel for each of eight lanes.
    pub fn pixels(surface: u8, is_write: bool, has_header: bool) -> Self {
        const LOW_EIGHT: u32 = 1;
        let kind = if is_write { port1::TYPED_WRITE } else { port1::TYPED_READ };
        Self::data_port(
            Unit::DataPort1,
            kind,
            Addressing::Surface(surface),
            HAS_HEADER.with(has_header.into()) | SLOT_GROUP.with(LOW_EIGHT),
        )
    }

    /// Replies once this thread's earlier accesses, to local memory or to the rest, are visible to others.
    pub fn fence(of_local_memory: bool) -> Self {
        const COMMITS: Field = bit(13);
        let addressing = Addressing::Surface(if of_local_memory { LOCAL_MEMORY } else { 0 });
        Self::data_port(Unit::DataPort0, port0::FENCE, addressing, HAS_HEADER.with(1) | COMMITS.with(1))
    }

    /// Reads or writes 1, 2 or 4 whole registers at an offset, in registers, into the thread's scratch space. The
    /// header is `r0`.
    pub fn scratch(is_write: bool, count: u32, offset: u32) -> Self {
        const IS_WRITE: Field = bit(17);
        const OFFSET: Field = bits(11, 0);
        let block = IS_WRITE.with(is_write.into()) | SCRATCH_LOG_COUNT.with(count.ilog2()) | OFFSET.with(offset);
        Self { unit: Unit::DataPort0, descriptor: HAS_HEADER.with(1) | IS_SCRATCH.with(1) | block }
    }

    pub fn sampler(sampling: Sampling, surface: u8, sampler: u8, lanes: u32) -> Self {
        const SAMPLER: Field = bits(11, 8);
        const SAMPLING: Field = bits(16, 12);
        const LANES_IN_EIGHTS: Field = bits(18, 17);
        let indices = SAMPLER.with(sampler.into()) | SURFACE.with(surface.into());
        Self {
            unit: Unit::Sampler,
            descriptor: LANES_IN_EIGHTS.with(lanes / 8) | SAMPLING.with(sampling as u32) | indices,
        }
    }

    pub fn barrier() -> Self {
        const BARRIER: u128 = 4;
        Self { unit: Unit::Gateway, descriptor: BARRIER }
    }

    pub fn end_of_thread() -> Self {
        const KEEPS_RETURN_BUFFER: Field = bit(4);
        Self { unit: Unit::Spawner, descriptor: KEEPS_RETURN_BUFFER.with(1) }
    }
}

impl Message {
    /// What it does, for `cruller explain`.
    pub fn purpose(&self) -> String {
        let descriptor = self.descriptor.unwrap_or(0).into();
        let is_read = REPLY_LENGTH.get(descriptor) > 0;
        let verb = if is_read { "reads" } else { "writes" };
        let memory = match SURFACE.get(descriptor) as u8 {
            LOCAL_MEMORY => "local memory",
            STATELESS => "memory by full addresses",
            _ => "a buffer",
        };
        match (self.unit, KIND.get(descriptor)) {
            (Unit::Sampler, _) => "reads through the sampler".into(),
            (Unit::Gateway, _) => "signals a barrier".into(),
            (Unit::DataPort0, _) if IS_SCRATCH.get(descriptor) != 0 => format!("{verb} spilled registers"),
            (Unit::DataPort0, port0::FENCE) => "waits for earlier writes".into(),
            (Unit::DataPort0, port0::BYTE_READ | port0::BYTE_WRITE)
            | (Unit::DataPort1, port1::A64_SCATTERED_READ | port1::A64_SCATTERED_WRITE) => {
                format!("{verb} {memory} as scattered bytes")
            }
            (Unit::DataPort0, port0::ATOMIC) | (Unit::DataPort1, port1::ATOMIC | port1::A64_ATOMIC) => {
                format!("is an atomic on {memory}")
            }
            (Unit::RenderCache, _) | (Unit::DataPort1, port1::TYPED_READ | port1::TYPED_WRITE) => {
                format!("{verb} an image")
            }
            _ => format!("{verb} {memory}"),
        }
    }
}
