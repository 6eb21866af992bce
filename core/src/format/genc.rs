//! Beignet's executables.
//!
//! After an 8-byte header come nested blocks. Each is its tag backwards, a body, the tag, and its size so far.

use alloc::vec::Vec;

use super::cursor::Cursor;
use super::gen_kernel::{ArgumentText, Draft, UNKNOWN_INPUT, append_code, empty_native};
use super::{BinaryKind, Contents, Format, Native, Section};
use crate::compiler::Machine;
use crate::fallible::{TryGrow, try_string, try_to_vec};
use crate::intel::payload::{ImageProperty, Memory, REGISTER_SIZE, SamplerSource, SurfaceSource, Value};
use crate::intel::{Generation, Platform};
use crate::types::{Access, AddressSpace, ArgumentKind, ImageKind, Relocation, RelocationKind, Segment};
use crate::{Error, Result};

const MAGIC: &[u8] = b"\x01GENC";
const CONSTANT_SURFACE: u32 = 0;
const PRIVATE_SURFACE: u32 = 1;
/// A sampler with this bit stands for the argument whose index is in the eight bits below it.
const SAMPLER_IS_ARGUMENT: u32 = 1 << 22;
const UNUSED: u32 = u32::MAX;
/// The word with which Beignet's code starts each `printf` record. Nothing else in the file tells that a kernel prints.
const PRINTF_MARK: u32 = 0xaabb_ccdd;
const NO_PRINTF: &str = "warning: this program's printf calls print nothing, as a GENC file does not keep their \
    format strings; build it from its source to see them\n";

pub(super) fn recognises(file: &[u8]) -> bool {
    file.starts_with(MAGIC)
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let mut input = Cursor::new(file, "the GENC file ends early");
    input.bytes(MAGIC.len())?;
    let machine = machine(input.array()?);
    let is_gen7 = matches!(machine, Machine::Gen(platform) if platform.generation < Generation::Gen8);
    let pointer_size = if is_gen7 { 4 } else { 8 };
    let mut program = Program { native: empty_native(machine), sections: Vec::new(), is_flat: false, pointer_size };
    block(&mut input, b"PROG", |input| program.read(input))?;
    let mut contents = Contents::new(Format::Genc, BinaryKind::Executable);
    contents.warning = calls_printf(&program.native.code.code).then_some(NO_PRINTF);
    contents.sections = program.sections;
    contents.natives.try_push(program.native)?;
    Ok(contents)
}

/// Whether the mark is the immediate of a move. That is never compacted, but may follow an instruction that is.
fn calls_printf(code: &[u8]) -> bool {
    const COMPACT_SIZE: usize = 8;
    const OPCODE_MASK: u8 = 0x7f;
    const MOVE: u8 = 1;
    let mut instructions = code.windows(2 * COMPACT_SIZE).step_by(COMPACT_SIZE);
    instructions.any(|bytes| bytes[0] & OPCODE_MASK == MOVE && bytes.ends_with(&PRINTF_MARK.to_le_bytes()))
}

fn machine(tag: [u8; 3]) -> Machine {
    let name = match &tag {
        b"BDW" => "bdw",
        b"CHV" => "bsw",
        b"SKL" => "skl",
        b"KBT" => "kbl",
        b"BXT" => "apl",
        b"GLK" => "glk",
        b"HSW" => "hsw",
        b"IVB" => "ivb",
        b"BYT" => "byt",
        _ => "an unknown Intel GPU",
    };
    Platform::named(name).map_or(Machine::Other(name), Machine::Gen)
}

fn block<'a, T>(input: &mut Cursor<'a>, tag: &[u8; 4], body: impl FnOnce(&mut Cursor<'a>) -> Result<T>) -> Result<T> {
    let before = input.rest().len();
    if input.u32()? != u32::from_be_bytes(*tag) {
        return Err(Error::Malformed("a GENC block has the wrong opening tag"));
    }
    let result = body(input)?;
    if input.array()? != *tag {
        return Err(Error::Malformed("a GENC block has the wrong closing tag"));
    }
    let size = before - input.rest().len();
    if input.u32()? as usize != size {
        return Err(Error::Malformed("a GENC block has the wrong size"));
    }
    Ok(result)
}

/// A flag, and the block if the flag is set.
fn optional_block<'a, T: Default>(
    input: &mut Cursor<'a>,
    tag: &[u8; 4],
    body: impl FnOnce(&mut Cursor<'a>) -> Result<T>,
) -> Result<T> {
    if input.u32()? == 0 { Ok(T::default()) } else { block(input, tag, body) }
}

struct Program<'a> {
    native: Native,
    sections: Vec<Section<'a>>,
    /// Whether it is OpenCL C 2.0, where pointers are addresses and constants share a segment with variables.
    is_flat: bool,
    /// In the payload.
    pointer_size: u32,
}

impl<'a> Program<'a> {
    fn read(&mut self, input: &mut Cursor<'a>) -> Result<()> {
        let data = optional_block(input, b"CNST", |input| {
            let data = input.counted_bytes()?;
            // Each variable's record is its size, and then a name, a size, an alignment and an offset.
            for _ in 0..input.count(20)? {
                input.counted_bytes()?;
            }
            Ok(data)
        })?;
        self.sections.try_push(Section { name: try_string("data")?, bytes: data })?;
        let mut relocations = Vec::new();
        optional_block(input, b"RELC", |input| {
            (0..input.count(8)?).try_for_each(|_| {
                let [offset, target] = input.words()?;
                relocations.try_push(Relocation {
                    segment: Segment::Variables,
                    offset: offset.into(),
                    kind: RelocationKind::Absolute64,
                    target: Segment::Variables,
                    addend: target.into(),
                })
            })
        })?;
        for _ in 0..input.count(64)? {
            block(input, b"KERN", |input| self.read_kernel(input))?;
        }
        if self.is_flat {
            self.native.code.variables = try_to_vec(data)?;
            self.native.code.relocations = relocations;
        } else {
            self.native.code.constants = try_to_vec(data)?;
        }
        Ok(())
    }

    fn read_kernel(&mut self, input: &mut Cursor<'a>) -> Result<()> {
        let name = input.counted_bytes()?;
        let mut kernel = Draft::new(name, input.rest().len())?;
        let is_flat = input.u32()? >= 200;
        self.is_flat |= is_flat;
        kernel.signature.uniform_groups = !is_flat;
        let mut surfaces = Vec::new();
        for index in 0..input.count(33)? {
            surfaces.try_push(read_argument(input, &mut kernel, index)?)?;
        }
        let patch_count = input.count(12)?;
        let mut patches = Cursor::new(input.bytes(patch_count as usize * 12)?, "a GENC patch is cut short");
        let [payload_size, lanes, stack_size, scratch_size] = input.words()?;
        // Beignet has one flag for local memory and for barriers.
        kernel.code.has_barriers = input.u8()? != 0;
        kernel.code.local_size = input.u32()?.into();
        kernel.require_group_size(input.words()?);
        kernel.code.lanes = lanes;
        kernel.code.arena_fixed = scratch_size.into();
        kernel.payload.per_thread_registers = payload_size.div_ceil(REGISTER_SIZE);
        kernel.payload.private_per_thread = stack_size.saturating_mul(lanes);

        let mut data = if is_flat { Memory::Variables } else { Memory::Constants };
        for _ in 0..patch_count {
            let [kind, detail, offset] = patches.words()?;
            if kind != ARGUMENT_PATCH {
                add_patch(&mut kernel, kind, offset)?;
                continue;
            }
            let surface = *surfaces.get(detail as usize).ok_or(Error::Malformed("a GENC patch names no argument"))?;
            let argument = kernel.argument(detail)?;
            match (argument.kind, argument.size) {
                (ArgumentKind::Pointer(AddressSpace::Constant), _) if !is_flat => {
                    data = Memory::GatheredConstants;
                    kernel.slot(offset, 4, Value::GatheredOffset(detail))?;
                }
                (ArgumentKind::Pointer(AddressSpace::Local) | ArgumentKind::Sampler, _) => {
                    kernel.slot(offset, 4, Value::Argument(detail, 0))?;
                }
                (ArgumentKind::Pointer(_), _) => {
                    kernel.slot(offset, self.pointer_size, Value::Argument(detail, 0))?;
                    kernel.surface(surface.into(), SurfaceSource::Buffer(detail))?;
                }
                (ArgumentKind::Value, size) => kernel.slot(offset, size, Value::Argument(detail, 0))?,
                _ => {}
            }
        }
        let source = if is_flat { SurfaceSource::Memory(data) } else { SurfaceSource::SampledMemory(data) };
        kernel.surface(CONSTANT_SURFACE, source)?;
        optional_block(input, b"SAMP", |input| read_samplers(input, &mut kernel))?;
        optional_block(input, b"IMAG", |input| read_images(input, &mut kernel))?;

        let code = input.counted_bytes()?;
        kernel.code.entry = append_code(&mut self.native.code.code, code)?;
        self.sections.try_push(Section { name: try_string(name)?, bytes: code })?;
        kernel.finish(&mut self.native)
    }
}

/// Returns the argument's binding table index, which is junk unless it is a buffer.
fn read_argument(input: &mut Cursor<'_>, kernel: &mut Draft, index: u32) -> Result<u8> {
    let [kind, size, _alignment] = input.words()?;
    let surface = input.u8()?;
    let _address_space = input.u32()?;
    let argument = kernel.argument(index)?;
    argument.size = size;
    argument.kind = match kind {
        0 => ArgumentKind::Value,
        1 => ArgumentKind::Pointer(AddressSpace::Global),
        2 => ArgumentKind::Pointer(AddressSpace::Constant),
        3 => ArgumentKind::Pointer(AddressSpace::Local),
        4 => ArgumentKind::Image(ImageKind::Plane, Access::Read),
        5 => ArgumentKind::Sampler,
        6 => ArgumentKind::Pipe(Access::Read),
        _ => return Err(Error::Malformed("a GENC argument is of an unknown kind")),
    };
    let (type_name, access) = (input.counted_bytes()?, input.counted_bytes()?);
    let (qualifiers, name) = (input.counted_bytes()?, input.counted_bytes()?);
    kernel.describe(index, ArgumentText { name, type_name, access, qualifiers, address_space: b"" })?;
    if let ArgumentKind::Image(ImageKind::LineArray | ImageKind::LineBuffer, _) = kernel.argument(index)?.kind {
        kernel.refuse("a kernel expects Beignet's own layout of a 1D image array or buffer");
    }
    Ok(surface)
}

const ARGUMENT_PATCH: u32 = 20;

fn add_patch(kernel: &mut Draft, kind: u32, offset: u32) -> Result<()> {
    let (size, value) = match kind {
        0..=2 => (4, Value::LocalId(kind)),
        3..=5 => (4, Value::LocalSize(kind - 3)),
        6..=8 => (4, Value::EnqueuedLocalSize(kind - 6)),
        9..=11 => (4, Value::GlobalSize(kind - 9)),
        12..=14 => (4, Value::GlobalOffset(kind - 12)),
        15..=17 => (4, Value::GroupCount(kind - 15)),
        18 => (4, Value::WorkDim),
        // The IMAG block says which fact about an image goes where.
        19 => return Ok(()),
        21 if kernel.payload.private_per_thread == 0 => return Ok(()),
        21 => {
            kernel.surface(PRIVATE_SURFACE, SurfaceSource::Memory(Memory::Private))?;
            (8, Value::Address(Memory::Private))
        }
        22 => (2, Value::IdleLanes),
        23 => (4, Value::IdleLanes),
        24 => (4, Value::ThreadCount),
        31 => (4, Value::ThreadIndex),
        32 => (8, Value::Address(Memory::Variables)),
        33 => (8, Value::PrivateSize),
        _ => {
            kernel.refuse(UNKNOWN_INPUT);
            return Ok(());
        }
    };
    kernel.slot(offset, size, value)
}

fn read_samplers(input: &mut Cursor<'_>, kernel: &mut Draft) -> Result<()> {
    (0..input.count(8)?).try_for_each(|_| {
        let [bits, index] = input.words()?;
        let source = match bits & SAMPLER_IS_ARGUMENT {
            0 => SamplerSource::Literal(bits),
            _ => SamplerSource::Argument(bits >> 14 & 0xff),
        };
        kernel.sampler(index, source)
    })
}

fn read_images(input: &mut Cursor<'_>, kernel: &mut Draft) -> Result<()> {
    const RECORD_SIZE: u32 = 36;
    for _ in 0..input.count(RECORD_SIZE)? {
        let [_register, argument, surface, width, height, depth, channel_type, channel_order, _] = input.words()?;
        kernel.surface(surface, SurfaceSource::Image(argument))?;
        let is_array = matches!(kernel.argument(argument)?.kind, ArgumentKind::Image(ImageKind::PlaneArray, _));
        for (offset, property) in [
            (width, ImageProperty::Width),
            (height, ImageProperty::Height),
            (depth, if is_array { ImageProperty::Layers } else { ImageProperty::Depth }),
            (channel_type, ImageProperty::ChannelType),
            (channel_order, ImageProperty::ChannelOrder),
        ] {
            if offset != UNUSED {
                kernel.slot(offset, 4, Value::Image(argument, property))?;
            }
        }
    }
    // The same records again, keyed by surface.
    let count = input.count(RECORD_SIZE)?;
    input.bytes(count as usize * RECORD_SIZE as usize).map(drop)
}
