//! Turns what a foreign file says about a Gen kernel into our signature, code record and payload.

use alloc::{string::String, vec::Vec};

use super::Native;
use super::cursor::until_nul;
use crate::compiler::Machine;
use crate::fallible::{TryGrow, try_string};
use crate::intel::payload::{Payload, REGISTER_SIZE, Sampler, SamplerSource, Slot, Surface, SurfaceSource, Value};
use crate::intel::{KERNEL_ALIGNMENT, LOCAL_MEMORY_SIZE, MAX_SCRATCH_SIZE, PLATFORMS};
use crate::types::{
    Access, AddressSpace, Argument, ArgumentKind, DeviceCode, DeviceData, ImageKind, KernelCode, KernelSignature,
    Qualifiers,
};
use crate::{Error, Result};

/// The kernel that Intel's compiler adds to hold a program's symbols and shared functions.
pub(super) const SYMBOL_TABLE_KERNEL: &[u8] = b"Intel_Symbol_Table_Void_Program";
pub(super) const UNKNOWN_INPUT: &str = "a kernel needs an input that only its own runtime provides";

const MAX_ARGUMENT_BLOCK: u32 = 64 << 10;
/// No format describes an argument in fewer bytes.
const MIN_ARGUMENT_RECORD: usize = 16;

/// What `clGetKernelArgInfo` reports, as the file spells it.
#[derive(Clone, Copy, Default)]
pub(super) struct ArgumentText<'a> {
    pub name: &'a [u8],
    /// Intel's compiler appends a semicolon and the size.
    pub type_name: &'a [u8],
    pub address_space: &'a [u8],
    pub access: &'a [u8],
    pub qualifiers: &'a [u8],
}

/// A kernel that is being read.
pub(super) struct Draft {
    pub signature: KernelSignature,
    pub code: KernelCode,
    pub payload: Payload,
    unusable: Option<&'static str>,
    argument_limit: usize,
}

pub(super) fn empty_native(machine: Machine) -> Native {
    Native { machine, kernels: Vec::new(), code: DeviceCode::default(), unusable: None }
}

/// The first platform of one of Intel's core families.
pub(super) fn machine_of_core(family: u32) -> Machine {
    machine_of_product(match family {
        11 => 16,
        12 => 18,
        15 | 16 => 26,
        18 => 29,
        _ => 0,
    })
}

pub(super) fn machine_of_product(family: u32) -> Machine {
    let platform = PLATFORMS.iter().find(|platform| platform.product_family == family);
    platform.map_or(Machine::Other("an Intel GPU outside Gen8 to Gen12LP"), Machine::Gen)
}

/// Appends instructions to a code segment, and returns where they start.
pub(super) fn append_code(segment: &mut Vec<u8>, instructions: &[u8]) -> Result<u64> {
    let start = segment.len().next_multiple_of(KERNEL_ALIGNMENT);
    segment.try_resize(start, 0)?;
    segment.try_extend(instructions)?;
    Ok(start as u64)
}

/// Whether kernels built with these options need whole work-groups.
pub(super) fn needs_uniform_groups(options: &[u8]) -> bool {
    let has = |option: &[u8]| options.split(u8::is_ascii_whitespace).any(|word| word == option);
    has(b"-cl-uniform-work-group-size")
        || ![b"-cl-std=CL2.0", b"-cl-std=CL3.0", b"-cl-std=CL3.1"].iter().any(|option| has(*option))
}

pub(super) fn number(text: &[u8]) -> Option<u32> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn contains(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|window| window == word.as_bytes())
}

fn image_kind(type_name: &[u8]) -> Option<ImageKind> {
    Some(match type_name {
        b"image1d_t" => ImageKind::Line,
        b"image1d_array_t" => ImageKind::LineArray,
        b"image1d_buffer_t" => ImageKind::LineBuffer,
        b"image2d_t" | b"image2d_depth_t" => ImageKind::Plane,
        b"image2d_array_t" | b"image2d_array_depth_t" => ImageKind::PlaneArray,
        b"image3d_t" => ImageKind::Volume,
        _ => return None,
    })
}

impl Draft {
    /// Starts a kernel whose description takes `described_in` bytes of the file.
    pub fn new(name: &[u8], described_in: usize) -> Result<Self> {
        Ok(Self {
            signature: KernelSignature { name: try_string(name)?, ..KernelSignature::default() },
            code: KernelCode { name: try_string(name)?, ..KernelCode::default() },
            payload: Payload::default(),
            unusable: None,
            argument_limit: described_in / MIN_ARGUMENT_RECORD,
        })
    }

    /// Notes that the kernel cannot run as it is. The file can still be inspected, and built again from its IR.
    pub fn refuse(&mut self, why: &'static str) {
        self.unusable.get_or_insert(why);
    }

    /// The argument with this index, which is a value of size 0 until more is known.
    pub fn argument(&mut self, index: u32) -> Result<&mut Argument> {
        let arguments = &mut self.signature.arguments;
        if index as usize >= self.argument_limit {
            return Err(Error::Malformed("an argument's index is beyond what the kernel describes"));
        }
        while arguments.len() <= index as usize {
            let (name, type_name, qualifiers) = (String::new(), String::new(), Qualifiers::default());
            arguments.try_push(Argument {
                kind: ArgumentKind::Value,
                offset: 0,
                size: 0,
                name,
                type_name,
                qualifiers,
            })?;
        }
        Ok(&mut arguments[index as usize])
    }

    /// Applies an argument's text. It comes after the argument's slots, whose sizes are rounded up.
    pub fn describe(&mut self, index: u32, text: ArgumentText<'_>) -> Result<()> {
        let mut parts = until_nul(text.type_name).split(|&byte| byte == b';');
        let (type_name, size) = (parts.next().unwrap_or_default(), parts.next().and_then(number));
        let access = match (contains(text.access, "read_write"), contains(text.access, "write_only")) {
            (true, _) => Access::ReadWrite,
            (_, true) => Access::Write,
            _ => Access::Read,
        };
        let spaces =
            [("global", AddressSpace::Global), ("constant", AddressSpace::Constant), ("local", AddressSpace::Local)];
        let space = spaces.into_iter().find(|space| contains(text.address_space, space.0));
        let argument = self.argument(index)?;
        argument.kind = match (argument.kind, image_kind(type_name), space) {
            (_, Some(kind), _) | (ArgumentKind::Image(kind, _), ..) => ArgumentKind::Image(kind, access),
            _ if contains(text.qualifiers, "pipe") => ArgumentKind::Pipe(access),
            _ if type_name == b"sampler_t" => ArgumentKind::Sampler,
            _ if type_name == b"queue_t" => ArgumentKind::Queue,
            (ArgumentKind::Value, _, Some((_, space))) => ArgumentKind::Pointer(space),
            (known, ..) => known,
        };
        argument.size = size.unwrap_or(argument.size);
        argument.name = try_string(until_nul(text.name))?;
        argument.type_name = try_string(type_name)?;
        argument.qualifiers = Qualifiers {
            is_const: contains(text.qualifiers, "const"),
            is_restrict: contains(text.qualifiers, "restrict"),
            is_volatile: contains(text.qualifiers, "volatile"),
        };
        self.signature.has_argument_info = true;
        Ok(())
    }

    pub fn slot(&mut self, offset: u32, size: u32, value: Value) -> Result<()> {
        if size == 0 { Ok(()) } else { self.payload.slots.try_push(Slot { offset, size, value }) }
    }

    /// A slot for the bytes of a value argument from `source_offset` on.
    pub fn value_slot(&mut self, offset: u32, size: u32, index: u32, source_offset: u32) -> Result<()> {
        let argument = self.argument(index)?;
        argument.size = argument.size.max(source_offset.saturating_add(size));
        self.slot(offset, size, Value::Argument(index, source_offset))
    }

    pub fn surface(&mut self, index: u32, source: SurfaceSource) -> Result<()> {
        self.payload.surfaces.try_push(Surface { index, source })
    }

    pub fn sampler(&mut self, index: u32, source: SamplerSource) -> Result<()> {
        self.payload.samplers.try_push(Sampler { index, source })
    }

    pub fn require_group_size(&mut self, size: [u32; 3]) {
        self.signature.required_group_size = (!size.contains(&0)).then_some(size);
    }

    /// Lays out the registers as Intel's runtime does: 16-bit local ids in `dimensions`, in at least one register,
    /// and then the slots so far, whose offsets count from there.
    pub fn place_after_local_ids(&mut self, dimensions: u32) -> Result<()> {
        let stride = self.code.lanes.min(32).div_ceil(16).max(1);
        self.payload.per_thread_registers = (dimensions * stride).max(1);
        let mut end = 0;
        for slot in &mut self.payload.slots {
            end = slot.offset.saturating_add(slot.size).max(end);
            slot.offset = slot.offset.saturating_add(self.payload.per_thread_registers * REGISTER_SIZE);
        }
        self.payload.cross_thread_registers = end.div_ceil(REGISTER_SIZE);
        (0..dimensions).try_for_each(|id| self.slot(id * stride * REGISTER_SIZE, 2, Value::LocalId(id)))
    }

    /// Checks the kernel and adds it to `native`.
    pub fn finish(mut self, native: &mut Native) -> Result<()> {
        let mut end = 0u32;
        for argument in &mut self.signature.arguments {
            if argument.kind != ArgumentKind::Value {
                argument.size = 8;
            }
            argument.offset = end.next_multiple_of(1 << argument.size.trailing_zeros().min(7));
            end = argument.offset.saturating_add(argument.size);
            if end > MAX_ARGUMENT_BLOCK {
                return Err(Error::Malformed("a kernel's arguments take more than 64 KiB"));
            }
        }
        let is_runtime_object =
            |argument: &Argument| matches!(argument.kind, ArgumentKind::Pipe(_) | ArgumentKind::Queue);
        if self.signature.arguments.iter().any(is_runtime_object) {
            self.refuse("a kernel takes a pipe or a queue, whose layout is its own runtime's");
        }
        if !matches!(self.code.lanes, 8 | 16 | 32) {
            self.refuse("a kernel is not 8, 16 or 32 lanes wide");
        }
        if self.code.local_size > LOCAL_MEMORY_SIZE.into() || self.code.arena_fixed > MAX_SCRATCH_SIZE.into() {
            self.refuse("a kernel needs more local or scratch memory than the GPU has");
        }
        if let Err(why) = self.payload.check(self.code.lanes) {
            self.refuse(why);
        }
        let per_thread = self.code.arena_fixed + u64::from(self.payload.private_per_thread);
        self.code.private_size = per_thread / u64::from(self.code.lanes.max(1));
        self.code.sub_group_size = self.code.lanes;
        self.code.device_data = DeviceData::Gen(self.payload);
        native.unusable = native.unusable.or(self.unusable);
        native.kernels.try_push(self.signature)?;
        native.code.kernels.try_push(self.code)
    }
}
