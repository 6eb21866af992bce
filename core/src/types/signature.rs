//! What a kernel looks like from outside, whatever its device.

use alloc::{string::String, vec::Vec};

/// Where a pointer argument points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    /// `global`.
    Global,
    /// `constant`.
    Constant,
    /// `local`.
    Local,
}

/// The access qualifier of an image or a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `read_only`.
    Read,
    /// `write_only`.
    Write,
    /// `read_write`.
    ReadWrite,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// `image1d_t`.
    Line,
    /// `image1d_array_t`.
    LineArray,
    /// `image1d_buffer_t`.
    LineBuffer,
    /// `image2d_t` and `image2d_depth_t`.
    Plane,
    /// `image2d_array_t` and `image2d_array_depth_t`.
    PlaneArray,
    /// `image3d_t`.
    Volume,
}

/// What an argument is. All but values take 8 bytes of the argument block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// A scalar, vector or structure, stored as it is.
    Value,
    /// A device address or, for `local`, a byte offset into the group's local memory.
    Pointer(AddressSpace),
    /// The address of an [`ImageDescriptor`](crate::abi::ImageDescriptor).
    Image(ImageKind, Access),
    /// The sampler's `CLK_` bits, as OpenCL C defines them.
    Sampler,
    /// The address of the pipe's memory.
    Pipe(Access),
    /// A handle of a device queue.
    Queue,
}

/// The type qualifiers that `clGetKernelArgInfo` reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    /// `const`.
    pub is_const: bool,
    /// `restrict`.
    pub is_restrict: bool,
    /// `volatile`.
    pub is_volatile: bool,
}

/// One kernel argument and its place in the argument block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// What it is.
    pub kind: ArgumentKind,
    /// Its offset in the argument block, a multiple of its alignment.
    pub offset: u32,
    /// Its size in the argument block.
    pub size: u32,
    /// Its name; empty where the program did not keep it.
    pub name: String,
    /// Its type as the source spells it; empty where the program did not keep it.
    pub type_name: String,
    /// Its type qualifiers.
    pub qualifiers: Qualifiers,
}

/// A kernel's name, arguments and attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelSignature {
    /// The kernel's name.
    pub name: String,
    /// Its arguments, in order.
    pub arguments: Vec<Argument>,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// `reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// `intel_reqd_sub_group_size`.
    pub required_sub_group_size: Option<u32>,
    /// Whether the global size must be a multiple of the local size.
    pub uniform_groups: bool,
    /// Whether `clGetKernelArgInfo` may answer.
    pub has_argument_info: bool,
    /// Whether this is a block that only device-side enqueue runs, and so is not in the kernel list.
    pub is_block: bool,
    /// SPIR-V's `SubgroupsPerWorkgroup`.
    pub required_sub_group_count: Option<u32>,
    /// The index of each pointer argument that has SPIR-V's `MaxByteOffset`, and the most bytes that it may be given.
    pub size_limits: Vec<(u32, u64)>,
}

impl KernelSignature {
    /// The size of the argument block in bytes.
    pub fn argument_block_size(&self) -> usize {
        let end = |argument: &Argument| argument.offset.saturating_add(argument.size) as usize;
        self.arguments.iter().map(end).max().unwrap_or(0)
    }
}
