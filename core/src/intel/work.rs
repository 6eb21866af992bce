//! One launch of a kernel: what it is given, and the payloads and states that follow from that.

use core::ops::Range;

use super::commands::SCRATCH_OFFSET;
use super::payload::{ImageProperty, Memory, Payload, REGISTER_SIZE, SamplerSource, Slot, SurfaceSource, Value};
use super::sampler::{Addressing, SamplerBits};
use super::surface::{self, Surface};
use super::{Generation, Gpu, LOCAL_MEMORY_SIZE, MAX_BUFFER_SIZE, Part, Platform, Tiling};
use crate::abi::ImageDescriptor;
use crate::launch::Span;
use crate::types::{AddressSpace, ArgumentKind, KernelCode, KernelSignature};
use crate::{Dispatch, Error, Result};

const NO_SUCH_ARGUMENT: Error = Error::Malformed("the kernel's payload names an argument that it does not have");

/// Where the memory of one launch is, in the GPU's addresses.
pub trait Resources {
    /// The whole allocation behind a pointer argument; empty if there is none.
    fn buffer(&self, argument: u32, pointer: u64) -> Range<u64>;

    /// An image argument, laid out as [`image_layout`](super::image_layout) says.
    fn image(&self, argument: u32) -> Option<ImageDescriptor>;

    /// The order of that image's bytes.
    fn tiling(&self, _argument: u32) -> Tiling {
        Tiling::Linear
    }

    /// Memory that is not an argument; empty if there is none.
    fn memory(&self, memory: Memory) -> Range<u64>;

    /// The start of [`Gpu::thread_slots`](super::Gpu::thread_slots) times [`scratch_per_thread`] bytes or more, on a
    /// page other than the first; 0 if there are none.
    fn scratch(&self) -> u64;

    /// Where a `constant` argument has been copied to in [`Memory::GatheredConstants`].
    fn gathered_offset(&self, _argument: u32) -> Option<u32> {
        None
    }

    /// Whether another device shares an argument's memory, which must then stay out of the last-level cache.
    fn is_shared(&self, _argument: u32) -> bool {
        false
    }
}

/// The scratch space that the hardware gives each thread of `kernel`; 0 if it needs none.
pub fn scratch_per_thread(platform: &Platform, kernel: &KernelCode) -> Result<u32> {
    let sizes = platform.pipeline.scratch;
    match u32::try_from(kernel.arena_fixed) {
        Ok(0) => Ok(0),
        Ok(size) if size <= platform.features.scratch_size => Ok(sizes.fitting(size)),
        _ => Err(Error::Unsupported("the kernel needs more scratch space than the GPU gives a thread")),
    }
}

/// A launch with all that the hardware must be told about it.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    /// The kernel, its arguments and its range.
    pub dispatch: &'a Dispatch<'a>,
    /// The kernel's signature.
    pub signature: &'a KernelSignature,
    /// The kernel's payload, which has passed [`Payload::check`].
    pub payload: &'a Payload,
    /// Its memory.
    pub resources: &'a dyn Resources,
}

/// A box of work-groups that all have one size. A non-uniform range has up to eight.
pub(super) struct Region(pub [Span; 3]);

impl Region {
    pub fn items(&self) -> u32 {
        self.0.iter().map(|span| span.size).product()
    }

    fn local_id(&self, item: u32, dimension: u32) -> u32 {
        let [width, height, _] = self.0.map(|span| span.size);
        [item % width, item / width % height, item / width / height][dimension as usize]
    }
}

/// Where the tables of a launch have been put.
pub(super) struct Tables {
    pub binding_table: u32,
    pub surfaces: u32,
    pub sampler_table: u32,
    pub samplers: u32,
}

/// Writes a number, cut or zero-extended to fit.
fn put(slot: &mut [u8], number: u64) {
    slot.iter_mut().zip(number.to_le_bytes()).for_each(|(byte, part)| *byte = part);
}

impl Work<'_> {
    /// Refuses what would hang the GPU or overflow a field.
    pub(super) fn check(&self, platform: &Platform, part: &Part) -> Result<()> {
        let Dispatch { kernel, launch, .. } = self.dispatch;
        let items = launch.enqueued_local_size.iter().fold(1u32, |items, &size| items.saturating_mul(size));
        let why = if !matches!(kernel.lanes, 8 | 16 | 32)
            || !self.dispatch.entry.is_multiple_of(super::KERNEL_ALIGNMENT as u64)
        {
            "the kernel's width or start is not one that the GPU has"
        } else if items == 0 || items > platform.max_group_size(kernel.lanes) {
            "the work-group is empty or too large"
        } else if (0..3)
            .any(|axis| launch.global_size[axis].div_ceil(launch.enqueued_local_size[axis].into()) >> 32 != 0)
        {
            "the range has 2^32 work-groups or more in one dimension"
        } else if self.dispatch.local_memory_size > LOCAL_MEMORY_SIZE.into() {
            "the work-group needs more than 64 KiB of local memory"
        } else if self.payload_size(platform, items) > platform.pipeline.payload_rows * REGISTER_SIZE {
            "the work-group's payload is too large"
        } else if kernel.arena_fixed > 0 && self.resources.scratch() == 0 {
            "the kernel needs scratch space, and has none"
        } else if !self.has_group_memory(part) {
            "the kernel's private memory is so large that each work-group must be given its own"
        } else {
            return Ok(());
        };
        Err(Error::Unsupported(why))
    }

    fn group_memory(&self, part: &Part) -> Range<u64> {
        let items = self.dispatch.launch.enqueued_local_size.iter().product();
        let start = self.resources.memory(Memory::Private).start.saturating_add(part.private_offset);
        start..start.saturating_add(self.payload.group_memory_size(self.dispatch.kernel, items))
    }

    fn has_group_memory(&self, part: &Part) -> bool {
        let Range { start, end } = self.group_memory(part);
        let is_provided = || part.group_count() == 1 && end <= self.resources.memory(Memory::Private).end;
        start == end || end - start <= MAX_BUFFER_SIZE && is_provided()
    }

    fn argument(&self, index: u32) -> Result<&[u8]> {
        let argument = self.signature.arguments.get(index as usize).ok_or(NO_SUCH_ARGUMENT)?;
        let rest = self.dispatch.arguments.get(argument.offset as usize..);
        rest.and_then(|rest| rest.get(..argument.size as usize)).ok_or(NO_SUCH_ARGUMENT)
    }

    fn word_argument(&self, index: u32) -> Result<u64> {
        self.argument(index)?.first_chunk().map(|&word| u64::from_le_bytes(word)).ok_or(NO_SUCH_ARGUMENT)
    }

    fn image(&self, argument: u32) -> Result<ImageDescriptor> {
        self.resources.image(argument).ok_or(NO_SUCH_ARGUMENT)
    }

    pub(super) fn sampler(&self, source: SamplerSource) -> Result<SamplerBits> {
        match source {
            SamplerSource::Literal(bits) => Ok(SamplerBits(bits)),
            SamplerSource::Argument(index) => Ok(SamplerBits(self.word_argument(index)? as u32)),
        }
    }

    pub(super) fn surface(&self, gpu: &Gpu, part: &Part, source: SurfaceSource) -> Result<Surface> {
        let (platform, pipeline) = (gpu.platform, &gpu.platform.pipeline);
        let caching = |argument| if self.resources.is_shared(argument) { pipeline.shared } else { pipeline.cached };
        match source {
            SurfaceSource::Memory(memory) => surface::buffer(platform, self.resources.memory(memory), pipeline.cached),
            SurfaceSource::SampledMemory(memory) => {
                Ok(surface::sampled_buffer(platform, self.resources.memory(memory)))
            }
            SurfaceSource::AddressSpace | SurfaceSource::Scratch if platform.has_moving_objects() => {
                surface::buffer(platform, 0..MAX_BUFFER_SIZE, pipeline.cached)
            }
            SurfaceSource::AddressSpace => Err(Error::Malformed("only Gen7 has a surface over all addresses")),
            SurfaceSource::Scratch => {
                let start = self.resources.scratch();
                let size =
                    u64::from(gpu.thread_slots()) * u64::from(scratch_per_thread(platform, self.dispatch.kernel)?);
                surface::buffer(platform, start.saturating_sub(SCRATCH_OFFSET.into())..start + size, pipeline.cached)
            }
            SurfaceSource::GroupMemory => surface::buffer(platform, self.group_memory(part), pipeline.cached),
            SurfaceSource::Buffer(argument) => {
                let pointer = self.word_argument(argument)?;
                let mut bytes = self.resources.buffer(argument, pointer);
                let adds_offset = self.payload.slots.iter().any(|slot| slot.value == Value::BufferOffset(argument));
                if !adds_offset && !bytes.is_empty() {
                    bytes.start = pointer;
                }
                if bytes.end.saturating_sub(bytes.start) > MAX_BUFFER_SIZE {
                    return Err(Error::Unsupported(
                        "a buffer of over 2 GiB needs the build option -cl-intel-greater-than-4GB-buffer-required",
                    ));
                }
                surface::buffer(platform, bytes, caching(argument))
            }
            SurfaceSource::Image(argument) => match self.signature.arguments.get(argument as usize).map(|it| it.kind) {
                Some(ArgumentKind::Image(kind, _)) => {
                    let tiling = self.resources.tiling(argument);
                    surface::image(platform, kind, &self.image(argument)?, tiling, caching(argument))
                }
                _ => Err(NO_SUCH_ARGUMENT),
            },
        }
    }

    pub(super) fn payload_size(&self, platform: &Platform, items: u32) -> u32 {
        let (shared, own) = self.payload.delivered_registers(platform);
        ((shared + items.div_ceil(self.dispatch.kernel.lanes) * own) * REGISTER_SIZE).next_multiple_of(64)
    }

    /// Fills `out`, which is zeroed and of the payload's size: the shared registers, and then each thread's own.
    pub(super) fn write_payload(&self, platform: &Platform, region: &Region, out: &mut [u8]) -> Result<()> {
        let lanes = self.dispatch.kernel.lanes;
        let (shared_registers, own_registers) = self.payload.delivered_registers(platform);
        let own_size = (own_registers * REGISTER_SIZE) as usize;
        let (shared, own) = out.split_at_mut((shared_registers * REGISTER_SIZE) as usize);
        for slot in &self.payload.slots {
            match (slot.offset as usize).checked_sub(own_size) {
                Some(offset) => self.fill(slot, region, 0, shared.get_mut(offset..))?,
                None => {
                    for (thread, registers) in (0..region.items().div_ceil(lanes)).zip(own.chunks_mut(own_size)) {
                        self.fill(slot, region, thread, registers.get_mut(slot.offset as usize..))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Where a Gen7 payload has addresses, null ones included.
    pub(super) fn address_offsets(&self, platform: &Platform, region: &Region) -> impl Iterator<Item = usize> {
        let is_pointer = |index: u32| {
            let kind = self.signature.arguments.get(index as usize).map(|argument| argument.kind);
            matches!(kind, Some(ArgumentKind::Pointer(AddressSpace::Global | AddressSpace::Constant)))
        };
        let slots = self.payload.slots.iter().filter(move |slot| match slot.value {
            Value::Argument(index, 0) => slot.size >= 4 && is_pointer(index),
            Value::Address(_) => slot.size >= 4,
            _ => false,
        });
        let own_size = self.payload.delivered_registers(platform).1 * REGISTER_SIZE;
        let threads = region.items().div_ceil(self.dispatch.kernel.lanes);
        slots.flat_map(move |slot| (0..threads).map(move |thread| (thread * own_size + slot.offset) as usize))
    }

    fn fill(&self, slot: &Slot, region: &Region, thread: u32, out: Option<&mut [u8]>) -> Result<()> {
        let lanes = self.dispatch.kernel.lanes;
        let size = slot.size as usize * if slot.value.is_per_lane() { lanes as usize } else { 1 };
        let out = out
            .and_then(|out| out.get_mut(..size))
            .ok_or(Error::Malformed("a payload slot lies outside its registers"))?;
        if let Value::Argument(index, offset) = slot.value {
            let bytes = self.argument(index)?.get(offset as usize..).unwrap_or_default();
            out.iter_mut().zip(bytes).for_each(|(byte, source)| *byte = *source);
            return Ok(());
        }
        for (item, element) in (thread * lanes..).zip(out.chunks_mut(slot.size.max(1) as usize)) {
            put(element, self.number(slot.value, region, item)?);
        }
        Ok(())
    }

    /// A value as the work-item with the linear local id `item` sees it.
    fn number(&self, value: Value, region: &Region, item: u32) -> Result<u64> {
        let Dispatch { kernel, launch, .. } = self.dispatch;
        let sampler = |index| self.sampler(SamplerSource::Argument(index));
        let all_ones_if = |condition| if condition { u64::MAX } else { 0 };
        Ok(match value {
            Value::Argument(index, _) => self.word_argument(index)?,
            Value::BufferOffset(index) => {
                let pointer = self.word_argument(index)?;
                let allocation = self.resources.buffer(index, pointer);
                if allocation.is_empty() { 0 } else { pointer.wrapping_sub(allocation.start) }
            }
            Value::Image(index, property) => {
                let image = self.image(index)?;
                u64::from(match property {
                    ImageProperty::Width => image.width,
                    ImageProperty::Height => image.height,
                    ImageProperty::Depth => image.depth,
                    ImageProperty::Layers => image.layers,
                    ImageProperty::ChannelOrder => image.channel_order,
                    ImageProperty::ChannelType => image.channel_type,
                })
            }
            Value::Address(memory) => self.resources.memory(memory).start,
            Value::LocalId(dimension) if item < region.items() => region.local_id(item, dimension).into(),
            Value::LocalId(_) => 0,
            Value::LocalSize(dimension) => region.0[dimension as usize].size.into(),
            Value::EnqueuedLocalSize(dimension) => launch.enqueued_local_size[dimension as usize].into(),
            Value::GlobalSize(dimension) => launch.global_size[dimension as usize],
            Value::GlobalOffset(dimension) => launch.global_offset[dimension as usize],
            Value::GroupCount(dimension) => launch.group_count[dimension as usize],
            Value::WorkDim => launch.work_dim.into(),
            Value::Constant(number) => number.into(),
            Value::ThreadCount => region.items().div_ceil(kernel.lanes).into(),
            Value::ThreadIndex => (item / kernel.lanes).into(),
            Value::IdleLanes => all_ones_if(item >= region.items()),
            Value::PrivateSize => {
                let private = self.resources.memory(Memory::Private);
                private.end - private.start
            }
            Value::GatheredOffset(index) => {
                let offset = self.resources.gathered_offset(index);
                offset.ok_or(Error::Unsupported("the kernel needs its constant arguments in one buffer"))?.into()
            }
            Value::SamplerSnaps(index) => {
                let sampler = sampler(index)?;
                all_ones_if(!sampler.is_linear() && sampler.addressing() == Addressing::Border)
            }
            Value::SamplerAddressing(index) => match sampler(index)?.addressing() {
                Addressing::None => 0,
                Addressing::Border => 1,
                Addressing::Edge => 2,
                Addressing::Repeat => 3,
                Addressing::Mirror => 4,
            },
            Value::SamplerNormalized(index) => u64::from(sampler(index)?.is_normalized()) * 8,
        })
    }

    /// The `INTERFACE_DESCRIPTOR_DATA` of a region, for a kernel at `offset` from the instruction base.
    pub(super) fn descriptor(&self, platform: &Platform, region: &Region, offset: u32, tables: &Tables) -> [u32; 8] {
        const KERNEL_CONTROLS_DENORMALS: u32 = 1 << 19;
        const NO_MID_THREAD_PREEMPTION: u32 = 1 << 20;
        const HAS_BARRIERS: u32 = 1 << 21;
        let kernel = self.dispatch.kernel;
        // Stopping a thread half way would need a system routine to save its registers.
        let preemption = if platform.generation == Generation::Gen12 { NO_MID_THREAD_PREEMPTION } else { 0 };
        let prefetch = |count: u32| if platform.pipeline.state_prefetch { count } else { 0 };
        let local_memory = match (self.dispatch.local_memory_size as u32, platform.generation) {
            (0, _) => 0,
            (size, Generation::Gen7 | Generation::Gen75 | Generation::Gen8) => size.next_power_of_two().div_ceil(4096),
            (size, _) => size.next_power_of_two().max(1024).ilog2() - 9,
        };
        let barriers = if kernel.has_barriers { HAS_BARRIERS } else { 0 };
        let (shared, own) = self.payload.delivered_registers(platform);
        let samplers = tables.sampler_table | prefetch(tables.samplers.div_ceil(4)) << 2;
        let surfaces = tables.binding_table | prefetch(tables.surfaces.min(31));
        let group = barriers | local_memory << 16 | region.items().div_ceil(kernel.lanes);
        if platform.generation < Generation::Gen8 {
            [offset, 0, samplers, surfaces, own << 16, group, shared, 0]
        } else {
            [offset, 0, KERNEL_CONTROLS_DENORMALS | preemption, samplers, surfaces, own << 16, group, shared]
        }
    }
}
