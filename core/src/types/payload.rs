//! What a Gen kernel expects to find in its registers and state tables when a thread starts.
//!
//! One description serves our own kernels and foreign ones. It goes with these fields of
//! [`KernelCode`]:
//!
//! | Field | Meaning on Gen |
//! |---|---|
//! | `entry` | a multiple of 64 |
//! | `lanes` | the SIMD width; a thread holds consecutive linear local ids |
//! | `local_size` | local memory that the kernel uses before its `local` arguments |
//! | `arena_fixed` | bytes of scratch space for each thread, not yet rounded to a size that the GPU has |
//! | `private_size` | bytes for each work-item, in the scratch space or in [`Memory::Private`] |

use alloc::vec::Vec;

use super::{Generation, KernelCode, Platform};
use crate::fallible::{TryGrow, try_collect};
use crate::{Error, Result};

/// The size of a general register in bytes.
pub const REGISTER_SIZE: u32 = 32;

/// The most registers that a payload can fill: all but `r0`.
const MAX_REGISTERS: u32 = 127;

/// The first binding table index that the hardware reserves.
pub const MAX_SURFACES: u32 = 240;

/// The samplers that a kernel can use without moving its sampler state pointer.
pub const MAX_SAMPLERS: u32 = 16;

const MALFORMED: Error = Error::Malformed("the payload is malformed");

/// Reads and writes a type as little-endian 32-bit words.
trait Words: Sized {
    fn write(&self, out: &mut Vec<u8>) -> Result<()>;
    fn read(input: &mut &[u8]) -> Result<Self>;
}

impl Words for u32 {
    fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        out.try_extend(&self.to_le_bytes())
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        let (word, rest) = input.split_first_chunk().ok_or(MALFORMED)?;
        *input = rest;
        Ok(Self::from_le_bytes(*word))
    }
}

impl<T: Words> Words for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        (self.len() as u32).write(out)?;
        self.iter().try_for_each(|item| item.write(out))
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        try_collect((0..u32::read(input)?).map(|_| T::read(input)))
    }
}

/// Defines a structure that is stored field by field.
macro_rules! stored_struct {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl Words for $name {
            fn write(&self, out: &mut Vec<u8>) -> Result<()> {
                $(self.$field.write(out)?;)*
                Ok(())
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                Ok(Self { $($field: Words::read(input)?,)* })
            }
        }
    };
}

/// Defines an enumeration that is stored as its tag, then its fields. A tag is never reused.
macro_rules! stored_enum {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$doc:meta])* $tag:literal => $variant:ident $(($($field:ident: $type:ty),*))?,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $variant $(($($type),*))?,)* }

        impl Words for $name {
            fn write(&self, out: &mut Vec<u8>) -> Result<()> {
                match self {
                    $(Self::$variant $(($($field),*))? => {
                        u32::write(&$tag, out)?;
                        $($($field.write(out)?;)*)?
                        Ok(())
                    })*
                }
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                match u32::read(input)? {
                    $($tag => Ok(Self::$variant $(($(<$type>::read(input)?),*))?),)*
                    _ => Err(MALFORMED),
                }
            }
        }
    };
}

stored_enum! {
    /// Memory that a launch provides besides the arguments.
    Memory {
        /// The program's constants segment.
        0 => Constants,
        /// The program's variables segment.
        1 => Variables,
        /// The buffer that `printf` appends to.
        2 => Printf,
        /// [`Payload::private_per_thread`] bytes for each hardware thread of the device, or what the work-groups that
        /// run at once have as their [`SurfaceSource::GroupMemory`].
        3 => Private,
        /// A copy of the constants segment, followed by copies of the `constant` arguments, as Beignet wants them.
        4 => GatheredConstants,
        /// A buffer for `printf` records in Intel's layout, which name strings by their addresses.
        5 => IntelPrintfByAddress,
        /// The same, with strings named by index. At `table` in the constants segment, each is a 32-bit index and text
        /// that ends in a NUL; an index of all ones ends the table.
        6 => IntelPrintfByIndex(table: u32),
    }
}

stored_enum! {
    /// A fact about an image, as the field of that name in [`ImageDescriptor`](crate::abi::ImageDescriptor) has it.
    ImageProperty {
        /// `width`.
        0 => Width,
        /// `height`.
        1 => Height,
        /// `depth`.
        2 => Depth,
        /// `layers`.
        3 => Layers,
        /// `channel_order`.
        4 => ChannelOrder,
        /// `channel_type`.
        5 => ChannelType,
    }
}

stored_enum! {
    /// What a slot holds. A `dimension` is 0 to 2, and an `argument` is an index into the kernel's signature.
    Value {
        /// Bytes of an argument as the argument block has them, from an offset within that argument.
        0 => Argument(argument: u32, offset: u32),
        /// How far a pointer argument lies past the base of its [`SurfaceSource::Buffer`].
        1 => BufferOffset(argument: u32),
        /// A fact about an image argument.
        2 => Image(argument: u32, property: ImageProperty),
        /// The 64-bit address of some memory.
        3 => Address(memory: Memory),
        /// `get_local_id`: one element for each lane. Per-thread.
        4 => LocalId(dimension: u32),
        /// `get_local_size`.
        5 => LocalSize(dimension: u32),
        /// `get_enqueued_local_size`.
        6 => EnqueuedLocalSize(dimension: u32),
        /// `get_global_size`.
        7 => GlobalSize(dimension: u32),
        /// `get_global_offset`.
        8 => GlobalOffset(dimension: u32),
        /// `get_num_groups`.
        9 => GroupCount(dimension: u32),
        /// `get_work_dim`.
        10 => WorkDim,
        /// A fixed number.
        11 => Constant(number: u32),
        /// The threads in this work-group.
        12 => ThreadCount,
        /// This thread's index in its work-group. Per-thread.
        13 => ThreadIndex,
        /// For each lane, 0 if it holds a work-item and all ones if not: Beignet's block pointers. Per-thread.
        14 => IdleLanes,
        /// The size of [`Memory::Private`].
        15 => PrivateSize,
        /// Where a `constant` argument lies in [`Memory::GatheredConstants`].
        16 => GatheredOffset(argument: u32),
        /// All ones if a sampler argument takes the nearest pixel and clamps to the border, else 0.
        17 => SamplerSnaps(argument: u32),
        /// A sampler argument's addressing mode, as Intel's compiler numbers them.
        18 => SamplerAddressing(argument: u32),
        /// 8 if a sampler argument takes normalised coordinates, else 0.
        19 => SamplerNormalized(argument: u32),
    }
}

impl Value {
    /// Whether a slot with this value is an array with one element for each lane.
    pub fn is_per_lane(self) -> bool {
        matches!(self, Self::LocalId(_) | Self::IdleLanes)
    }
}

stored_struct! {
    /// A value and its place in the registers. Bytes in no slot are zero.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    Slot {
        /// The byte offset from the start of `r1`. The per-thread registers come first.
        offset: u32,
        /// The size in bytes, of one element if the value is per lane. A number is cut or zero-extended to fit.
        size: u32,
        /// What it holds.
        value: Value,
    }
}

stored_enum! {
    /// What a binding table entry describes.
    SurfaceSource {
        /// A raw buffer that holds what a pointer argument points to. If the payload has a [`Value::BufferOffset`] for
        /// the argument, this is the whole allocation, since a kernel may index below an SVM pointer. If not, it
        /// starts at the pointer. A null pointer gets a null surface.
        0 => Buffer(argument: u32),
        /// An image argument.
        1 => Image(argument: u32),
        /// A raw buffer over some memory.
        2 => Memory(memory: Memory),
        /// A buffer over some memory, from which the sampler can also load 16 bytes at any byte offset.
        3 => SampledMemory(memory: Memory),
        /// A raw buffer from the general state base to the end of the scratch space, which `r0`'s offset is good for.
        4 => Scratch,
        /// A raw buffer with [`Payload::group_memory_size`] bytes of [`Memory::Private`] for this work-group alone.
        5 => GroupMemory,
        /// A raw buffer over all of Gen7's 2 GiB of addresses, which stands in for messages with 64-bit addresses.
        6 => AddressSpace,
    }
}

stored_struct! {
    /// A binding table entry. Entries that no surface names are null surfaces.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    Surface {
        /// The binding table index, below [`MAX_SURFACES`].
        index: u32,
        /// What it describes.
        source: SurfaceSource,
    }
}

stored_enum! {
    /// Where a sampler's `CLK_` bits come from.
    SamplerSource {
        /// A sampler argument.
        0 => Argument(argument: u32),
        /// The kernel's source.
        1 => Literal(bits: u32),
    }
}

stored_struct! {
    /// An entry of the sampler state table.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    Sampler {
        /// Its index, below [`MAX_SAMPLERS`].
        index: u32,
        /// What it describes.
        source: SamplerSource,
    }
}

stored_struct! {
    /// Everything that a dispatch sets up for one kernel.
    ///
    /// A kernel may also reach any buffer argument, segment or SVM allocation by its 64-bit address, so all of them
    /// must be resident whether or not a surface names them. Group ids come from `r0`, and so does the thread's
    /// scratch offset, which counts from the general state base.
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    Payload {
        /// Registers from `r1` that each thread gets its own copy of.
        per_thread_registers: u32,
        /// Registers after those, which all threads share.
        cross_thread_registers: u32,
        /// Bytes of [`Memory::Private`] for each hardware thread; 0 for our own kernels, which use scratch space.
        private_per_thread: u32,
        /// The contents of the registers.
        slots: Vec<Slot>,
        /// The binding table.
        surfaces: Vec<Surface>,
        /// The sampler states.
        samplers: Vec<Sampler>,
    }
}

impl Payload {
    /// The bytes of [`SurfaceSource::GroupMemory`] that a group of `items` needs; 0 if the kernel has no such surface.
    pub fn group_memory_size(&self, kernel: &KernelCode, items: u32) -> u64 {
        const ALIGNMENT: u64 = 4096;
        let has_any = self.surfaces.iter().any(|surface| surface.source == SurfaceSource::GroupMemory);
        let lanes = u64::from(items).next_multiple_of(kernel.lanes.max(1).into());
        if has_any { (kernel.private_size.min(u32::MAX.into()) * lanes).next_multiple_of(ALIGNMENT) } else { 0 }
    }

    /// The registers that the hardware is given once for a group, and for each thread. Gen7 cannot share any, and
    /// Haswell would put them first. Some per-thread data is needed, so a kernel with none gets a register to ignore.
    pub fn delivered_registers(&self, platform: &Platform) -> (u32, u32) {
        let (shared, own) = (self.cross_thread_registers, self.per_thread_registers);
        let shares = platform.generation >= Generation::Gen8 && shared > 0;
        if shares { (shared, own) } else { (0, (shared + own).max(1)) }
    }

    /// The stored form.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads the stored form of a kernel that is `lanes` wide, and applies [`check`](Self::check).
    pub fn decode(mut bytes: &[u8], lanes: u32) -> Result<Self> {
        let payload = Self::read(&mut bytes)?;
        payload.check(lanes).map_err(Error::Malformed)?;
        if bytes.is_empty() { Ok(payload) } else { Err(MALFORMED) }
    }

    /// Checks that every slot, dimension and table index is in range. Argument indices are not checked, since that
    /// takes the signature.
    pub fn check(&self, lanes: u32) -> Result<(), &'static str> {
        let registers = self.per_thread_registers.saturating_add(self.cross_thread_registers);
        if registers > MAX_REGISTERS {
            return Err("the payload is larger than the register file");
        }
        let boundary = u64::from(self.per_thread_registers * REGISTER_SIZE);
        for slot in &self.slots {
            let start = u64::from(slot.offset);
            let end = start + u64::from(slot.size) * u64::from(if slot.value.is_per_lane() { lanes } else { 1 });
            let is_per_thread = start < boundary || slot.value.is_per_lane() || slot.value == Value::ThreadIndex;
            if end > if is_per_thread { boundary } else { u64::from(registers * REGISTER_SIZE) } {
                return Err("a payload slot lies outside its registers");
            }
            if let Value::LocalId(3..)
            | Value::LocalSize(3..)
            | Value::EnqueuedLocalSize(3..)
            | Value::GlobalSize(3..)
            | Value::GlobalOffset(3..)
            | Value::GroupCount(3..) = slot.value
            {
                return Err("a payload slot names a dimension above 2");
            }
        }
        if self.surfaces.iter().any(|surface| surface.index >= MAX_SURFACES) {
            return Err("a binding table index is out of range");
        }
        if self.samplers.iter().any(|sampler| sampler.index >= MAX_SAMPLERS) {
            return Err("a sampler index is out of range");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec;

    fn example() -> Payload {
        Payload {
            per_thread_registers: 1,
            cross_thread_registers: 1,
            private_per_thread: 0,
            slots: vec![
                Slot { offset: 0, size: 2, value: Value::LocalId(0) },
                Slot { offset: 32, size: 8, value: Value::Argument(1, 8) },
                Slot { offset: 60, size: 4, value: Value::Image(0, ImageProperty::Height) },
            ],
            surfaces: vec![Surface { index: 2, source: SurfaceSource::Memory(Memory::Constants) }],
            samplers: vec![Sampler { index: 0, source: SamplerSource::Literal(0x12) }],
        }
    }

    #[test]
    fn reads_back_whole_payloads_only() {
        let bytes = example().encode().unwrap();
        assert_eq!(Payload::decode(&bytes, 16), Ok(example()));
        assert!((0..bytes.len()).all(|length| Payload::decode(&bytes[..length], 16).is_err()));
    }

    #[test]
    fn refuses_local_ids_that_overrun_the_per_thread_registers() {
        assert_eq!(example().check(32), Err("a payload slot lies outside its registers"));
    }
}
