//! Our own binary: an ELF file with a version and a checksum. `docs/binary-formats.md` describes it.

use alloc::{string::String, vec::Vec};

use super::{BinaryKind, Contents, Format, Native, Section};
use crate::abi::CONVENTION;
use crate::compiler::{Input, Language, Machine, Output, Response, digest};
use crate::elf_writer::{HEADER_SIZE, SHT_STRTAB, file_header, section_header};
use crate::fallible::{TryGrow, try_to_vec};
use crate::record::{Decode, Encode, Family, variants};
use crate::types::{DeviceCode, KernelCode, KernelSignature, Relocation};
use crate::{Error, Result};

/// Changes only if a reader of this version would misread a file. Added sections and fields do not change it.
const VERSION: u32 = 1;
const MAGIC: [u8; 8] = *b"CRULLER\0";
/// An ELF type in the range that is left to systems.
const ELF_TYPE: u64 = 0xfe43;
const EM_NONE: u64 = 0;
const SHT_PROGBITS: u64 = 1;
const ELF_HEADER_SIZE: usize = HEADER_SIZE as usize;
/// The magic, the version, four zero bytes and the file's size follow the ELF header.
const SIZE_OFFSET: usize = ELF_HEADER_SIZE + 16;
const CHECKSUM_SIZE: usize = size_of::<u128>();
const SECTION_ALIGNMENT: usize = 8;

const HEADER: &str = ".cruller.header";
const PROGRAM: &str = ".cruller.program";
const DEVICE: &str = ".cruller.device";
const CODE: &str = ".text";
const CONSTANTS: &str = ".rodata";
const VARIABLES: &str = ".data";
const DEBUG: &str = ".cruller.debug";
const IR: &str = ".cruller.ir";
const SOURCE: &str = ".cruller.source";
const BUILD: &str = ".cruller.build";
const NAMES: &str = ".shstrtab";

variants!(BinaryKind { 0 => Intermediate, 1 => Object, 2 => Library, 3 => Executable });

/// What goes into a container. Empty parts get no section.
pub(crate) struct Parts<'a> {
    pub kind: BinaryKind,
    pub options: &'a [u8],
    pub kernels: &'a [KernelSignature],
    pub code: Option<(Machine, &'a DeviceCode)>,
    pub ir: &'a [u8],
    pub source: &'a [u8],
}

pub(crate) fn write(parts: &Parts<'_>) -> Result<Vec<u8>> {
    write_with(parts, &[])
}

fn write_with(parts: &Parts<'_>, build: &[u8]) -> Result<Vec<u8>> {
    let program = ((parts.kind, parts.options), parts.kernels).encoded()?;
    let no_code = DeviceCode::default();
    let (device, code) = match parts.code {
        Some((machine, code)) => {
            (((CONVENTION, machine), (code.zeroed_size, (&code.kernels, &code.relocations))).encoded()?, code)
        }
        None => (Vec::new(), &no_code),
    };
    write_sections(&[
        (PROGRAM, &program),
        (DEVICE, &device),
        (CODE, &code.code),
        (CONSTANTS, &code.constants),
        (VARIABLES, &code.variables),
        (DEBUG, &code.debug_object),
        (IR, parts.ir),
        (SOURCE, parts.source),
        (BUILD, build),
    ])
}

fn write_sections(sections: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    let mut header = [0; 24];
    header[..8].copy_from_slice(&MAGIC);
    header[8..12].copy_from_slice(&VERSION.to_le_bytes());
    let present = || [(HEADER, &header[..])].into_iter().chain(sections.iter().copied()).filter(|s| !s.1.is_empty());

    let mut names = try_to_vec(&[0])?;
    for name in present().map(|section| section.0).chain([NAMES]) {
        names.try_extend(name.as_bytes())?;
        names.try_push(0)?;
    }

    let (mut file, mut table, mut elf_header) = (Vec::new(), Vec::new(), Vec::new());
    file.try_resize(ELF_HEADER_SIZE, 0)?;
    section_header(&mut table, [0; 10])?;
    let mut name_offset = 1;
    for (name, bytes) in present().chain([(NAMES, &names[..])]) {
        let kind = if name == NAMES { SHT_STRTAB } else { SHT_PROGBITS };
        let [offset, size, alignment] = [file.len(), bytes.len(), SECTION_ALIGNMENT].map(|number| number as u64);
        section_header(&mut table, [name_offset, kind, 0, 0, offset, size, 0, 0, alignment, 0])?;
        name_offset += name.len() as u64 + 1;
        file.try_extend(bytes)?;
        file.try_resize(file.len().next_multiple_of(SECTION_ALIGNMENT), 0)?;
    }
    file_header(&mut elf_header, ELF_TYPE, EM_NONE, file.len() as u64, table.len() as u64 / HEADER_SIZE)?;
    file[..ELF_HEADER_SIZE].copy_from_slice(&elf_header);
    file.try_extend(&table)?;

    let size = (file.len() + CHECKSUM_SIZE) as u64;
    file[SIZE_OFFSET..][..8].copy_from_slice(&size.to_le_bytes());
    file.try_extend(&digest(&file).to_le_bytes())?;
    Ok(file)
}

pub(super) fn recognises(file: &[u8]) -> bool {
    file.starts_with(&object::elf::ELFMAG) && bytes_at(file, ELF_HEADER_SIZE) == Some(MAGIC)
}

fn bytes_at<const N: usize>(file: &[u8], offset: usize) -> Option<[u8; N]> {
    file.get(offset..)?.first_chunk().copied()
}

/// Checks the size, checksum and version, and lists the sections. Bytes after the stated size are padding.
fn sections(file: &[u8]) -> Result<Vec<Section<'_>>> {
    const CUT_SHORT: Error = Error::Malformed("the binary is cut short");

    let size = u64::from_le_bytes(bytes_at(file, SIZE_OFFSET).ok_or(CUT_SHORT)?);
    let whole = usize::try_from(size).ok().and_then(|size| file.get(..size)).ok_or(CUT_SHORT)?;
    let (file, checksum) = whole.split_last_chunk().ok_or(CUT_SHORT)?;
    if digest(file) != u128::from_le_bytes(*checksum) {
        return Err(Error::Malformed("the binary's checksum is wrong"));
    }
    if bytes_at(file, ELF_HEADER_SIZE + MAGIC.len()) != Some(VERSION.to_le_bytes()) {
        return Err(Error::Unsupported("the binary's format is from a later release"));
    }

    super::elf::listing(&super::elf::sections(file)?)
}

fn section<'a>(sections: &[Section<'a>], name: &str) -> &'a [u8] {
    sections.iter().find(|section| section.name == name).map_or(&[], |section| section.bytes)
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let sections = sections(file)?;
    let ((kind, options), kernels) = Decode::decode(&mut section(&sections, PROGRAM))?;
    let mut contents = Contents { options, source: section(&sections, SOURCE), ..Contents::new(Format::Cruller, kind) };

    let inputs = [(Language::Ir, section(&sections, IR)), (Language::OpenClC, contents.source)];
    match inputs.into_iter().find(|input| !input.1.is_empty()) {
        Some((language, bytes)) => contents.inputs.try_push(Input { language, bytes })?,
        None => contents.no_inputs = Some("it was saved with -fno-bin-llvmir"),
    }
    match section(&sections, DEVICE) {
        [] => contents.declared = kernels,
        device => contents.natives.try_push(read_native(device, &sections, kernels)?)?,
    }
    contents.sections = sections;
    Ok(contents)
}

fn read_native(mut device: &[u8], sections: &[Section<'_>], kernels: Vec<KernelSignature>) -> Result<Native> {
    let (convention, machine): (u32, Machine) = Decode::decode(&mut device)?;
    let mut native = Native { machine, kernels, code: DeviceCode::default(), unusable: None };
    if convention != CONVENTION {
        native.unusable = Some("its code follows the calling convention of another release");
        return Ok(native);
    }
    let (zeroed_size, (mut kernels, relocations)): (u64, (Vec<KernelCode>, Vec<Relocation>)) =
        match Decode::decode(&mut device) {
            Err(Error::Unsupported(why)) => return Ok(Native { unusable: Some(why), ..native }),
            other => other?,
        };
    match machine {
        Machine::Cpu(_) => Family::Cpu.interpret(&mut kernels)?,
        Machine::Gen(_) => Family::Gen.interpret(&mut kernels)?,
        Machine::Nvidia { .. } => Family::Ptx.interpret(&mut kernels)?,
        Machine::Other(_) => {}
    }
    let copy = |name| try_to_vec(section(sections, name));
    native.code = DeviceCode {
        code: copy(CODE)?,
        constants: copy(CONSTANTS)?,
        variables: copy(VARIABLES)?,
        zeroed_size,
        relocations,
        kernels,
        debug_object: copy(DEBUG)?,
    };
    Ok(native)
}

/// The container in which a cache keeps a successful `response` for `machine`, with its log, its list of files and a
/// `label` of the cache's own.
pub fn write_response(response: &Response, machine: Machine, label: &[u8]) -> Result<Vec<u8>> {
    let output = response.output.as_ref().ok_or(Error::Unsupported("a failed build has no binary"))?;
    let code = output.code.as_ref().map(|code| (machine, code));
    let kind = if code.is_some() { BinaryKind::Executable } else { BinaryKind::Object };
    let parts = Parts { kind, options: &[], kernels: &output.kernels, code, ir: &output.ir, source: &[] };
    write_with(&parts, &((&response.log, &response.files), label).encoded()?)
}

/// The response and the label that [`write_response`] stored.
pub fn read_response(file: &[u8]) -> Result<(Response, &[u8])> {
    let mut contents = read(file)?;
    let ((log, files), label) = Decode::decode(&mut section(&contents.sections, BUILD))?;
    let (kernels, code) = match contents.natives.pop() {
        Some(Native { unusable: Some(why), .. }) => return Err(Error::Unsupported(why)),
        Some(native) => (native.kernels, Some(native.code)),
        None => (contents.declared, None),
    };
    let output = Output { ir: try_to_vec(section(&contents.sections, IR))?, kernels, code, listing: String::new() };
    Ok((Response { output: Some(output), log, files, volatile: false }, label))
}
