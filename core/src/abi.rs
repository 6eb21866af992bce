//! The kernel calling convention: what a launch hands to compiled code.
//!
//! Addresses are `u64`, so the layouts are the same on every host and device. Stored binaries depend on them: any
//! change needs a new [`CONVENTION`].

use crate::types::{ArgumentKind, KernelSignature};

/// The version of everything in this module, and of the argument block that
/// [`Argument`](crate::program::Argument) describes.
pub const CONVENTION: u32 = 1;

/// The alignment of argument blocks, local memory and arenas: that of `long16`.
pub const BLOCK_ALIGNMENT: usize = 128;

/// The bytes before and after its local memory and its arena that a CPU kernel may read, and write back unchanged.
pub const CPU_MEMORY_SLACK: usize = 1024;

/// Lays out a CPU thread's memory. Returns the offsets of its local memory and its arena, and the whole size.
pub fn cpu_memory_layout(local_size: usize, arena_size: usize) -> [usize; 3] {
    let local_size = local_size.checked_next_multiple_of(BLOCK_ALIGNMENT).unwrap_or(usize::MAX);
    let arena = local_size.saturating_add(2 * CPU_MEMORY_SLACK);
    [CPU_MEMORY_SLACK, arena, arena.saturating_add(arena_size).saturating_add(CPU_MEMORY_SLACK)]
}

/// What all work-groups of one launch share. Unused dimensions have size 1 and offset 0. [`Launch::new`] makes one.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// `get_global_offset`.
    pub global_offset: [u64; 3],
    /// `get_global_size`.
    pub global_size: [u64; 3],
    /// `get_num_groups`.
    pub group_count: [u64; 3],
    /// `get_enqueued_local_size`.
    pub enqueued_local_size: [u32; 3],
    /// `get_work_dim`.
    pub work_dim: u32,
    /// The address of the buffer that `printf` appends to; 0 if the kernel does not print.
    pub printf_buffer: u64,
    /// The address of the state behind device-side enqueue; 0 if the kernel does not enqueue.
    pub enqueue_state: u64,
}

impl Launch {
    /// The launch as a CPU kernel takes it: with its
    /// [`leading_dimension`](crate::program::KernelCode::leading_dimension) and dimension 0 changing places.
    pub fn led_by(mut self, dimension: usize) -> Launch {
        for sizes in [&mut self.global_offset, &mut self.global_size, &mut self.group_count] {
            sizes.swap(0, dimension.min(2));
        }
        self.enqueued_local_size.swap(0, dimension.min(2));
        self
    }
}

/// Neighbouring work-groups of one size along dimension 0: the unit of work of a CPU thread.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupRun {
    /// The id of the first group.
    pub first: [u64; 3],
    /// How many groups to run: at least 1, and with `count * local_size[0]` below 2^30.
    pub count: u32,
    /// `get_local_size`, which is below the enqueued size at the edge of a non-uniform range.
    pub local_size: [u32; 3],
}

/// A CPU kernel. `local_memory` holds the kernel's own `local` variables and then its `local` arguments; `arena` has
/// [`KernelCode::arena_size`](crate::program::KernelCode::arena_size) bytes. Both belong to the calling thread, and
/// have [`CPU_MEMORY_SLACK`] around them. The arena comes after local memory, with no buffer between: that is how a
/// kernel tells what a generic pointer points to.
pub type CpuEntry = unsafe extern "C" fn(
    arguments: *const u8,
    launch: *const Launch,
    groups: *const GroupRun,
    local_memory: *mut u8,
    arena: *mut u8,
);

/// The bytes at the start of an NVIDIA GPU's shared memory that a kernel leaves unused, so that no `local` pointer is
/// null.
pub const GRID_LOCAL_MEMORY_GAP: usize = BLOCK_ALIGNMENT;

/// The most work-items along one dimension of a [`Grid`].
pub const GRID_MAX_ITEMS: u64 = 1 << 31;

/// A box of work-groups of one size: the part of a launch that one CUDA grid runs.
///
/// A PTX kernel has one parameter. It holds the argument block, then this, then an [`ImageDescriptor`] for each image
/// argument, and then a [`GridTail`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    /// The global id of the first work-item.
    pub first_item: [u64; 3],
    /// The id of the first group.
    pub first_group: [u64; 3],
    /// The address of the program's constants.
    pub constants: u64,
    /// The address of the program's variables.
    pub variables: u64,
    /// How many groups ahead, along dimensions 0 and 1, a group may prefetch for; 0 for none.
    pub lookahead: [u32; 2],
    /// The whole launch.
    pub launch: Launch,
}

impl Grid {
    /// Its offset in the parameter of a kernel.
    pub fn offset(kernel: &KernelSignature) -> usize {
        kernel.argument_block_size().next_multiple_of(align_of::<Self>())
    }

    /// The offset in the parameter of the descriptor for argument `index`. Past the last comes the tail.
    pub fn descriptor_offset(kernel: &KernelSignature, index: usize) -> usize {
        let earlier = kernel.arguments.iter().take(index);
        let images = earlier.filter(|argument| matches!(argument.kind, ArgumentKind::Image(..))).count();
        Self::offset(kernel) + size_of::<Self>() + images * size_of::<ImageDescriptor>()
    }

    /// The offset of the [`GridTail`] in the parameter of a kernel.
    pub fn tail_offset(kernel: &KernelSignature) -> usize {
        Self::descriptor_offset(kernel, usize::MAX)
    }

    /// The bytes in the parameter of a kernel.
    pub fn parameter_size(kernel: &KernelSignature) -> usize {
        Self::tail_offset(kernel) + size_of::<GridTail>()
    }
}

/// The end of a PTX kernel's parameter.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GridTail {
    /// The work-items along each axis of the grid, whose last blocks may reach further.
    pub extent: [u64; 3],
    /// The block that a kernel may count its index from, along each axis: the first or the last.
    pub origin: [u32; 3],
    /// [`Grid::lookahead`] along dimension 2.
    pub slices_ahead: u32,
    /// As [`PtxEntry::derived`](crate::program::PtxEntry::derived) says.
    pub derived: [u64; Self::MOST_DERIVED],
}

impl GridTail {
    /// How many words the host can work out for a kernel.
    pub const MOST_DERIVED: usize = 11;
}

/// An image in linear memory, as kernels see it on devices that sample in software.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageDescriptor {
    /// The address of the first pixel.
    pub data: u64,
    /// Bytes from one row to the next.
    pub row_pitch: u64,
    /// Bytes from one slice or array layer to the next, for 1D arrays too.
    pub slice_pitch: u64,
    /// Width in pixels.
    pub width: u32,
    /// Height in pixels; 1 where the image has none.
    pub height: u32,
    /// Depth in pixels; 1 where the image has none.
    pub depth: u32,
    /// Array layers; 1 where the image is no array.
    pub layers: u32,
    /// The `cl_channel_order`.
    pub channel_order: u32,
    /// The `cl_channel_type`.
    pub channel_type: u32,
    /// Bytes in a pixel.
    pub pixel_size: u32,
    /// On an NVIDIA GPU, a texture object that filters the image and clamps to its edge, if there is one. Otherwise 0.
    pub texture: u32,
}

/// The start of the buffer that `printf` appends to.
///
/// Records follow it. Each is a `u32` with its whole size in bytes, then an item for the format and one for each
/// argument. An item is a `u16` [`PrintfKind`], a `u16` element size and a `u32` payload length, then the payload,
/// padded to 4 bytes. A size of 0 stands for a record that did not fit, and ends the list.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrintfHeader {
    /// The bytes that records have asked for; above `capacity` if some were dropped.
    pub used: u32,
    /// The bytes that follow this header, a multiple of 4, perhaps with [`Self::FOLLOWS_HOST`] added.
    pub capacity: u32,
}

impl PrintfHeader {
    /// Says that a [`PrintfHost`] lies just before the header, and that the buffer has 4 bytes beyond its capacity.
    pub const FOLLOWS_HOST: u32 = 1;
}

/// The addresses of two C functions, which a CPU kernel may call for each `printf` in place of using the buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrintfHost {
    /// Takes the whole size of a record as a `u64`, and returns the address for its items, or 0.
    pub reserve: u64,
    /// Takes that address once the items are there, prints them, and returns the result of `printf` as an `i64`.
    pub print: u64,
}

/// The bytes of a `printf` item that come before its payload.
pub const PRINTF_ITEM_HEADER: usize = 8;

/// What the payload of a `printf` item holds.
#[repr(u16)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrintfKind {
    /// An integer, or the elements of a vector of them.
    Integer,
    /// A floating-point number, or the elements of a vector of them.
    Float,
    /// An address and then, for the format and for a `%s`, the text there without its NUL.
    Pointer,
}

/// Where a pipe's packets start in its memory.
pub const PIPE_PACKETS_OFFSET: usize = BLOCK_ALIGNMENT;

/// The start of a pipe's memory. Its packets form a ring, whose positions count up to twice `max_packets` so that a
/// full pipe differs from an empty one.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PipeHeader {
    /// Bytes in a packet.
    pub packet_size: u32,
    /// Packets that the pipe can hold, below 2^30.
    pub max_packets: u32,
    /// The position of the next packet to read.
    pub read_position: u32,
    /// The position of the next packet to write.
    pub write_position: u32,
}

impl PipeHeader {
    /// The header of an empty pipe.
    pub fn new(packet_size: u32, max_packets: u32) -> Self {
        Self { packet_size, max_packets, read_position: 0, write_position: 0 }
    }
}

/// What [`Launch::enqueue_state`] points at. Kernels never call the host: they append [`EnqueueRecord`]s after this
/// header, and the host acts on them once the launch has ended.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EnqueueHeader {
    /// `get_default_queue`.
    pub default_queue: u64,
    /// The address of two `u64` for each event: the times of `capture_event_profiling_info`, or 0 until it has ended.
    pub event_times: u64,
    /// How many events have room there.
    pub timed_events: u64,
    /// Bytes of records so far.
    pub used: u32,
    /// The most bytes of records.
    pub capacity: u32,
    /// Events so far. They are numbered from 1.
    pub event_count: u32,
    /// `get_kernel_work_group_size`.
    pub max_group_size: u32,
    /// `get_kernel_preferred_work_group_size_multiple`.
    pub preferred_group_multiple: u32,
    /// The size of a full sub-group in any block.
    pub sub_group_size: u32,
}

/// What lies just before the [`EnqueueHeader`], so that a kernel can refuse a child that the host could not run.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EnqueueLimits {
    /// The address of the program's [`BlockLimits`], in the order of their ids.
    pub blocks: u64,
    /// How many those are.
    pub block_count: u64,
    /// The most bytes of local memory for a group.
    pub local_memory: u64,
    /// [`BLOCK_ALIGNMENT`], the most that a `local` argument is aligned to.
    pub local_alignment: u64,
}

/// How a block can be launched.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockLimits {
    /// Its [`block_id`].
    pub id: u64,
    /// Bytes of its own `local` variables.
    pub local_size: u64,
    /// The most work-items in a group; 0 if not even one can run.
    pub max_group_size: u32,
    /// 1 if the local size must divide the global size, and otherwise 0.
    pub uniform_groups: u32,
}

/// One request of a kernel. After it come the events to wait for and the sizes of `local` arguments, each a `u64`, and
/// then the block literal.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EnqueueRecord {
    /// Bytes from this record to the next, a multiple of 8.
    pub size: u32,
    /// One of the constants of this type.
    pub kind: u32,
    /// The event that it makes or is about; 0 if there is none.
    pub event: u64,
    /// As the kind says.
    pub value: u64,
    /// How many events it waits for.
    pub wait_count: u32,
    /// How many `local` arguments the block has.
    pub local_count: u32,
    /// Bytes in the block literal.
    pub literal_size: u32,
    /// Dimensions of the range.
    pub work_dim: u32,
    /// The range's offset.
    pub global_offset: [u64; 3],
    /// The range's size.
    pub global_size: [u64; 3],
    /// The range's group size; 0 where it is left open.
    pub local_size: [u64; 3],
}

impl EnqueueRecord {
    /// `enqueue_kernel`. The value is a [`block_id`].
    pub const KERNEL: u32 = 0;
    /// `enqueue_marker`.
    pub const MARKER: u32 = 1;
    /// `set_user_event_status`. The value is the status.
    pub const STATUS: u32 = 2;
    /// `capture_event_profiling_info`. The value is the address to write to.
    pub const CAPTURE: u32 = 3;
}

/// The number by which kernels refer to the block kernel `name`: its 64-bit FNV-1a hash.
pub fn block_id(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
