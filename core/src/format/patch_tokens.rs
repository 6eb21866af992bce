//! Intel's patch-token executables: bare, or in an ELF file beside their IR.
//!
//! A token is an id, a size and 32-bit fields. Each says where one input of a kernel goes.

use alloc::vec::Vec;

use super::cursor::{Cursor, until_nul};
use super::gen_kernel::{
    ArgumentText, Draft, SYMBOL_TABLE_KERNEL, UNKNOWN_INPUT, append_code, empty_native, machine_of_core,
    needs_uniform_groups, number,
};
use super::{BinaryKind, Contents, Format, Native, elf};
use crate::compiler::{Input, Language};
use crate::fallible::{TryGrow, try_string, try_to_vec};
use crate::intel::payload::{ImageProperty, MAX_SAMPLERS, MAX_SURFACES, Memory, SamplerSource, SurfaceSource, Value};
use crate::intel::sampler::{SAMPLER_STATE_SIZE, SamplerBits};
use crate::types::{Access, AddressSpace, ArgumentKind, DeviceCode, ImageKind, Relocation, RelocationKind, Segment};
use crate::{Error, Result};

const MAGIC: &[u8] = b"CTNI";
const ELF_EXECUTABLE: u16 = 0xff04;

pub(super) mod section {
    pub const LLVM_TEXT: u32 = 0xff00_0002;
    pub const LLVM: u32 = 0xff00_0003;
    pub const DEVICE_BINARY: u32 = 0xff00_0005;
    pub const OPTIONS: u32 = 0xff00_0006;
    pub const SPIRV: u32 = 0xff00_0009;
    pub const SPECIALIZATION_IDS: u32 = 0xff00_000b;
}

mod token {
    pub const SAMPLER_STATES: u32 = 5;
    pub const BINDING_TABLE: u32 = 8;
    pub const IMAGE_ARGUMENT: u32 = 12;
    pub const LOCAL_MEMORY: u32 = 15;
    pub const SAMPLER_ARGUMENT: u32 = 16;
    pub const PARAMETER: u32 = 17;
    pub const SCRATCH: u32 = 18;
    pub const DESCRIPTOR_LOAD: u32 = 19;
    pub const DESCRIPTOR: u32 = 21;
    pub const THREAD_PAYLOAD: u32 = 22;
    pub const ENVIRONMENT: u32 = 23;
    pub const PARAMETER_STREAM: u32 = 25;
    pub const ARGUMENT_INFO: u32 = 26;
    pub const ATTRIBUTES: u32 = 27;
    pub const STRING: u32 = 28;
    pub const GLOBAL_ARGUMENT: u32 = 30;
    pub const CONSTANT_ARGUMENT: u32 = 31;
    pub const PRINTF_SURFACE: u32 = 33;
    pub const PRIVATE_SURFACE: u32 = 38;
    pub const VARIABLES: u32 = 41;
    pub const CONSTANTS: u32 = 42;
    pub const VARIABLES_SURFACE: u32 = 43;
    pub const CONSTANTS_SURFACE: u32 = 44;
    pub const POINTER_IN_VARIABLES: u32 = 47;
    pub const POINTER_IN_CONSTANTS: u32 = 48;
    pub const PROFILER_REGISTERS: u32 = 51;
    pub const PROFILER_INFO: u32 = 52;
    pub const SYMBOLS: u32 = 53;
    pub const HOST_ACCESS: u32 = 57;
}

pub(super) fn recognises(file: &[u8]) -> bool {
    file.starts_with(MAGIC) || elf::identify(file).is_some_and(|(kind, _)| kind == ELF_EXECUTABLE)
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let mut contents = Contents::new(Format::PatchTokens, BinaryKind::Executable);
    let mut device_binary = file.starts_with(MAGIC).then_some(file);
    if device_binary.is_none() {
        let sections = elf::sections(file)?;
        let find = |kind| sections.iter().find(|section| section.kind == kind).map(|section| section.bytes);
        contents.sections = elf::listing(&sections)?;
        contents.options = until_nul(find(section::OPTIONS).unwrap_or_default());
        let spirv = find(section::SPIRV).map(|bytes| Input { language: Language::SpirV, bytes });
        if let Some(input) = spirv.or(find(section::LLVM).map(|bytes| Input { language: Language::Llvm, bytes })) {
            contents.inputs.try_push(input)?;
        }
        device_binary = find(section::DEVICE_BINARY);
    }
    if let Some(bytes) = device_binary {
        contents.natives.try_push(read_program(bytes, needs_uniform_groups(contents.options))?)?;
    }
    Ok(contents)
}

fn next_token<'a>(list: &mut Cursor<'a>) -> Result<(u32, Cursor<'a>)> {
    let [id, size] = list.words()?;
    let size = size.checked_sub(8).ok_or(Error::Malformed("a patch token is smaller than its header"))?;
    Ok((id, Cursor::new(list.bytes(size)?, "a patch token is too short for its fields")))
}

fn read_program(bytes: &[u8], uniform_groups: bool) -> Result<Native> {
    let mut input = Cursor::new(bytes, "the patch-token binary ends early");
    let [magic, _version, core_family, pointer_size, kernel_count, _stepping, list_size] = input.words()?;
    if magic.to_le_bytes() != MAGIC {
        return Err(Error::Malformed("the device binary does not start with Intel's magic number"));
    }
    let mut native = empty_native(machine_of_core(core_family));
    if pointer_size != 8 {
        native.unusable = Some("the code was built for 32-bit addresses");
    }
    let mut list = Cursor::new(input.bytes(list_size)?, "the program's patch list ends early");
    while !list.rest().is_empty() {
        let (id, mut fields) = next_token(&mut list)?;
        match id {
            // The data follows the token, and its size does not count it.
            token::VARIABLES => native.code.variables = try_to_vec(list.bytes(fields.words::<3>()?[2])?)?,
            token::CONSTANTS => native.code.constants = try_to_vec(list.bytes(fields.words::<2>()?[1])?)?,
            token::POINTER_IN_VARIABLES => add_pointer(&mut native.code, Segment::Variables, fields)?,
            token::POINTER_IN_CONSTANTS => add_pointer(&mut native.code, Segment::Constants, fields)?,
            token::SYMBOLS | token::HOST_ACCESS => {}
            _ => native.unusable = Some(UNKNOWN_INPUT),
        }
    }
    for relocation in &mut native.code.relocations {
        let data =
            if relocation.segment == Segment::Variables { &native.code.variables } else { &native.code.constants };
        let mut slot = Cursor::new(data, "a pointer lies outside the program's data");
        slot.bytes(relocation.offset)?;
        relocation.addend = slot.u64()?.cast_signed();
    }
    for _ in 0..kernel_count {
        read_kernel(&mut input, &mut native, uniform_groups)?;
    }
    Ok(native)
}

fn add_pointer(code: &mut DeviceCode, segment: Segment, mut fields: Cursor<'_>) -> Result<()> {
    let (_buffer, offset) = (fields.u32()?, fields.u64()?);
    let target = if fields.u32()? == 0 { Segment::Variables } else { Segment::Constants };
    code.relocations.try_push(Relocation { segment, offset, kind: RelocationKind::Absolute64, target, addend: 0 })
}

fn read_kernel(input: &mut Cursor<'_>, native: &mut Native, uniform_groups: bool) -> Result<()> {
    let (_checksum, _hash) = (input.u32()?, input.u64()?);
    let [name_size, list_size, code_size, general_size, dynamic_size, surface_size, _unpadded_size] = input.words()?;
    let (name, code) = (until_nul(input.bytes(name_size)?), input.bytes(code_size)?);
    input.bytes(general_size)?;
    let (dynamic_heap, surface_heap) = (input.bytes(dynamic_size)?, input.bytes(surface_size)?);
    let list = Cursor::new(input.bytes(list_size)?, "a kernel's patch list ends early");
    if name == SYMBOL_TABLE_KERNEL {
        return Ok(());
    }
    let mut kernel = Kernel::new(Draft::new(name, list.rest().len())?);
    kernel.draft.signature.uniform_groups = uniform_groups;
    kernel.draft.code.entry = append_code(&mut native.code.code, code)?;
    kernel.string_table = append_strings(list, &mut native.code.constants)?;
    // Tokens come in any order, but arguments refer to the tables, and their text corrects their sizes.
    each_token(list, |id, fields| kernel.read_table(id, fields, dynamic_heap, surface_heap))?;
    each_token(list, |id, fields| kernel.read_input(id, fields))?;
    each_token(list, |id, fields| kernel.read_text(id, fields))?;
    kernel.finish(native)
}

/// Appends the table of a kernel's `printf` strings, if it has any, and returns its offset.
fn append_strings(list: Cursor<'_>, constants: &mut Vec<u8>) -> Result<u32> {
    const ESCAPES: [(u8, u8); 7] = [(b'a', 7), (b'b', 8), (b't', 9), (b'n', 10), (b'v', 11), (b'f', 12), (b'r', 13)];
    let start = constants.len();
    each_token(list, |id, mut fields| {
        if id != token::STRING {
            return Ok(());
        }
        constants.try_extend(&fields.array::<4>()?)?;
        let mut text = until_nul(fields.counted_bytes()?).iter().copied();
        while let Some(mut byte) = text.next() {
            if byte == b'\\' {
                byte = text.next().unwrap_or(byte);
                byte = ESCAPES.iter().find(|escape| escape.0 == byte).map_or(byte, |escape| escape.1);
            }
            constants.try_push(byte)?;
        }
        constants.try_push(0)
    })?;
    if constants.len() > start {
        constants.try_extend(&u32::MAX.to_le_bytes())?;
    }
    u32::try_from(start).map_err(|_| Error::Unsupported("the program has more than 4 GiB of constants"))
}

fn each_token<'a>(mut list: Cursor<'a>, mut visit: impl FnMut(u32, Cursor<'a>) -> Result<()>) -> Result<()> {
    while !list.rest().is_empty() {
        let (id, fields) = next_token(&mut list)?;
        visit(id, fields)?;
    }
    Ok(())
}

struct Kernel<'a> {
    draft: Draft,
    /// For each surface, the offset of its state, by which tokens name it.
    binding_table: &'a [[u8; 4]],
    sampler_states: &'a [[u8; SAMPLER_STATE_SIZE]],
    sampler_offset: u32,
    local_ids: u32,
    /// Where its strings are in the constants segment.
    string_table: u32,
}

/// `count` records of a state heap, from `offset` on.
fn table<const N: usize>(heap: &[u8], offset: u32, count: u32, limit: u32) -> Result<&[[u8; N]]> {
    let mut heap = Cursor::new(heap, "a state table lies outside its heap");
    if count == 0 {
        return Ok(&[]);
    }
    if count > limit {
        return Err(Error::Malformed("a state table has too many entries"));
    }
    heap.bytes(offset)?;
    Ok(heap.bytes(count as usize * N)?.as_chunks().0)
}

impl<'a> Kernel<'a> {
    fn new(draft: Draft) -> Self {
        Self { draft, binding_table: &[], sampler_states: &[], sampler_offset: 0, local_ids: 0, string_table: 0 }
    }

    fn read_table(&mut self, id: u32, mut fields: Cursor<'_>, dynamic: &'a [u8], surfaces: &'a [u8]) -> Result<()> {
        match id {
            token::BINDING_TABLE => {
                let [offset, count] = fields.words()?;
                self.binding_table = table(surfaces, offset, count, MAX_SURFACES)?;
            }
            token::SAMPLER_STATES => {
                let [offset, count] = fields.words()?;
                (self.sampler_states, self.sampler_offset) = (table(dynamic, offset, count, MAX_SAMPLERS)?, offset);
            }
            token::ENVIRONMENT => self.read_environment(fields)?,
            _ => {}
        }
        Ok(())
    }

    fn read_environment(&mut self, mut fields: Cursor<'_>) -> Result<()> {
        const X_THEN_Y_THEN_Z: u32 = 0b10_01_00;
        let [x, y, z, lanes, _sub_groups, barriers, _, _, _, _, enqueues] = fields.words()?;
        self.draft.require_group_size([x, y, z]);
        self.draft.code.lanes = lanes;
        self.draft.code.has_barriers = barriers != 0;
        // Older compilers end the token before some of these.
        let field =
            |index: usize| fields.rest().as_chunks().0.get(index - 11).map_or(0, |&word| u32::from_le_bytes(word));
        let (registers, walk_order, bindless, stack_calls) = (field(20), field(21), field(28), field(29));
        if enqueues != 0 || bindless != 0 || stack_calls != 0 || registers > 128 {
            self.draft.refuse(UNKNOWN_INPUT);
        }
        if !matches!(walk_order, 0 | X_THEN_Y_THEN_Z) {
            self.draft.refuse("a kernel needs its work-items in an order of its own");
        }
        Ok(())
    }

    fn bind(&mut self, state_offset: u32, source: SurfaceSource) -> Result<()> {
        match self.binding_table.iter().position(|&entry| u32::from_le_bytes(entry) == state_offset) {
            Some(index) => self.draft.surface(index as u32, source),
            None => Ok(()),
        }
    }

    fn bind_memory(&mut self, memory: Memory, [state_offset, offset, size]: [u32; 3]) -> Result<()> {
        self.draft.slot(offset, size, Value::Address(memory))?;
        self.bind(state_offset, SurfaceSource::Memory(memory))
    }

    fn read_input(&mut self, id: u32, mut fields: Cursor<'_>) -> Result<()> {
        match id {
            token::PARAMETER => self.read_parameter(fields)?,
            token::GLOBAL_ARGUMENT | token::CONSTANT_ARGUMENT => {
                let [index, state_offset, offset, size] = fields.words()?;
                let space = if id == token::GLOBAL_ARGUMENT { AddressSpace::Global } else { AddressSpace::Constant };
                self.draft.argument(index)?.kind = ArgumentKind::Pointer(space);
                self.draft.slot(offset, size, Value::Argument(index, 0))?;
                self.bind(state_offset, SurfaceSource::Buffer(index))?;
            }
            token::IMAGE_ARGUMENT => {
                let [index, kind, state_offset, _, _, writable] = fields.words()?;
                let kind = match kind {
                    1 => ImageKind::LineBuffer,
                    2 => ImageKind::Line,
                    3 => ImageKind::LineArray,
                    4 | 9 => ImageKind::Plane,
                    5 | 10 => ImageKind::PlaneArray,
                    6 => ImageKind::Volume,
                    _ => {
                        self.draft.refuse(UNKNOWN_INPUT);
                        ImageKind::Plane
                    }
                };
                let access = if writable == 0 { Access::Read } else { Access::Write };
                self.draft.argument(index)?.kind = ArgumentKind::Image(kind, access);
                self.bind(state_offset, SurfaceSource::Image(index))?;
            }
            token::SAMPLER_ARGUMENT => {
                let [index, kind, state_offset] = fields.words()?;
                self.draft.argument(index)?.kind = ArgumentKind::Sampler;
                let position = state_offset.wrapping_sub(self.sampler_offset) / SAMPLER_STATE_SIZE as u32;
                if kind > 1 {
                    self.draft.refuse(UNKNOWN_INPUT);
                } else if (position as usize) < self.sampler_states.len() {
                    self.draft.sampler(position, SamplerSource::Argument(index))?;
                }
            }
            token::VARIABLES_SURFACE | token::CONSTANTS_SURFACE => {
                let [_buffer, place @ ..] = fields.words::<4>()?;
                self.bind_memory(
                    if id == token::VARIABLES_SURFACE { Memory::Variables } else { Memory::Constants },
                    place,
                )?;
            }
            token::PRIVATE_SURFACE => {
                let [place @ .., size, is_per_lane] = fields.words::<5>()?;
                let size = size.saturating_mul(if is_per_lane == 0 { 1 } else { self.draft.code.lanes });
                self.draft.payload.private_per_thread = size;
                self.bind_memory(Memory::Private, place)?;
            }
            token::LOCAL_MEMORY => self.draft.code.local_size = fields.words::<2>()?[1].into(),
            token::SCRATCH => self.draft.code.arena_fixed = fields.words::<2>()?[1].into(),
            token::THREAD_PAYLOAD => {
                let [header, x, y, z, flattened] = fields.words()?.map(|field| field != 0);
                self.local_ids = u32::from(x) + u32::from(y) + u32::from(z);
                if header || flattened || (y && !x) || (z && !y) {
                    self.draft.refuse(UNKNOWN_INPUT);
                }
            }
            token::PRINTF_SURFACE => {
                let [_buffer, place @ ..] = fields.words::<4>()?;
                self.bind_memory(Memory::IntelPrintfByIndex(self.string_table), place)?;
            }
            token::BINDING_TABLE | token::SAMPLER_STATES | token::ENVIRONMENT => {}
            token::ARGUMENT_INFO | token::ATTRIBUTES => {}
            token::DESCRIPTOR_LOAD | token::DESCRIPTOR | token::PARAMETER_STREAM | token::STRING => {}
            token::PROFILER_REGISTERS | token::PROFILER_INFO | token::SYMBOLS | token::HOST_ACCESS => {}
            _ => self.draft.refuse(UNKNOWN_INPUT),
        }
        Ok(())
    }

    fn read_parameter(&mut self, mut fields: Cursor<'_>) -> Result<()> {
        let [kind, index, offset, size, source_offset] = fields.words()?;
        let dimension = source_offset / 4;
        let value = match kind {
            1 => return self.draft.value_slot(offset, size, index, source_offset),
            2 => Value::LocalSize(dimension),
            3 => Value::GlobalSize(dimension),
            4 => Value::GroupCount(dimension),
            5 => Value::WorkDim,
            8 => {
                self.draft.argument(index)?.kind = ArgumentKind::Pointer(AddressSpace::Local);
                Value::Argument(index, 0)
            }
            9 => Value::Image(index, ImageProperty::Width),
            10 => Value::Image(index, ImageProperty::Height),
            11 => Value::Image(index, ImageProperty::Depth),
            12 => Value::Image(index, ImageProperty::ChannelType),
            13 => Value::Image(index, ImageProperty::ChannelOrder),
            14 => Value::SamplerAddressing(index),
            15 => Value::SamplerNormalized(index),
            16 => Value::GlobalOffset(dimension),
            18 => Value::Image(index, ImageProperty::Layers),
            21 => Value::SamplerSnaps(index),
            28 => Value::EnqueuedLocalSize(dimension),
            33 => Value::PrivateSize,
            34 => Value::Constant(self.draft.code.lanes),
            42 => Value::BufferOffset(index),
            // An image's samples and mipmap levels, which are 0, and a hint that a buffer is only used by surface.
            20 | 27 | 43 => return Ok(()),
            _ => {
                self.draft.refuse(UNKNOWN_INPUT);
                return Ok(());
            }
        };
        self.draft.slot(offset, size, value)
    }

    fn read_text(&mut self, id: u32, mut fields: Cursor<'_>) -> Result<()> {
        if id == token::ATTRIBUTES {
            let text = until_nul(fields.counted_bytes()?).trim_ascii();
            self.draft.signature.attributes = try_string(text)?;
            self.draft.signature.required_sub_group_size = text
                .split(u8::is_ascii_whitespace)
                .find_map(|word| number(word.strip_prefix(b"intel_reqd_sub_group_size(")?.strip_suffix(b")")?));
        } else if id == token::ARGUMENT_INFO {
            let [index, address_space, access, name, type_name, qualifiers] = fields.words()?;
            let text = ArgumentText {
                address_space: fields.bytes(address_space)?,
                access: fields.bytes(access)?,
                name: fields.bytes(name)?,
                type_name: fields.bytes(type_name)?,
                qualifiers: fields.bytes(qualifiers)?,
            };
            self.draft.describe(index, text)?;
        }
        Ok(())
    }

    fn finish(mut self, native: &mut Native) -> Result<()> {
        // The states that no argument fills are the samplers of the source.
        for (index, state) in (0..).zip(self.sampler_states) {
            if self.draft.payload.samplers.iter().all(|sampler| sampler.index != index) {
                self.draft.sampler(index, SamplerSource::Literal(SamplerBits::of_state(state).0))?;
            }
        }
        self.draft.place_after_local_ids(self.local_ids)?;
        self.draft.finish(native)
    }
}
