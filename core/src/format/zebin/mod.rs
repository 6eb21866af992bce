//! Intel's zebin: a relocatable ELF file whose `.ze_info` section describes the kernels in YAML.

mod kernel;
mod yaml;

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::cursor::{Cursor, until_nul};
use super::elf::{self, ElfSection};
use super::gen_kernel::{
    SYMBOL_TABLE_KERNEL, append_code, empty_native, machine_of_core, machine_of_product, needs_uniform_groups,
};
use super::{BinaryKind, Contents, Format, Native};
use crate::compiler::{Input, Language, Machine};
use crate::fallible::{TryGrow, try_collect};
use crate::types::{Relocation, RelocationKind, Segment};
use crate::{Error, Result};
use yaml::Node;

const MACHINE_INTEL_GT: u16 = 205;
/// The ELF type of early zebins, whose machine field is a product family.
const EARLY_EXECUTABLE: u16 = 0xff12;
const SECTION_RELA: u32 = 4;
const SECTION_REL: u32 = 9;
const SYMBOL_SIZE: usize = 24;
/// That of `long16`.
const DATA_ALIGNMENT: usize = 128;

/// Where a section has gone.
type Place = Option<(Segment, u64)>;

pub(super) fn recognises(file: &[u8]) -> bool {
    elf::identify(file).is_some_and(|(kind, machine)| machine == MACHINE_INTEL_GT || kind == EARLY_EXECUTABLE)
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let sections = elf::sections(file)?;
    let find =
        |name: &str| sections.iter().find(|section| section.name == name.as_bytes()).map(|section| section.bytes);
    let mut contents = Contents::new(Format::Zebin, BinaryKind::Executable);
    contents.sections = elf::listing(&sections)?;
    contents.options = until_nul(find(".misc.buildOptions").unwrap_or_default());
    if let Some(bytes) = find(".spv") {
        contents.inputs.try_push(Input { language: Language::SpirV, bytes })?;
    }

    let mut native = empty_native(match elf::identify(file) {
        Some((EARLY_EXECUTABLE, product)) if product != MACHINE_INTEL_GT => machine_of_product(product.into()),
        _ => machine_in_notes(find(".note.intelgt.compat").unwrap_or_default())?,
    });
    let places = try_collect(sections.iter().map(|section| place(section, &mut native)))?;
    if elf::is_64_bit(file) {
        for section in sections.iter().filter(|section| matches!(section.kind, SECTION_REL | SECTION_RELA)) {
            read_relocations(section, &sections, &places, &mut native)?;
        }
    } else {
        native.unusable = Some("the code was built for 32-bit addresses");
    }
    let info = Node::document(find(".ze_info").ok_or(Error::Malformed("the zebin has no .ze_info section"))?);
    read_kernels(info, &sections, &places, &mut native)?;
    let uniform_groups = needs_uniform_groups(contents.options);
    native.kernels.iter_mut().for_each(|kernel| kernel.uniform_groups = uniform_groups);
    contents.natives.try_push(native)?;
    Ok(contents)
}

fn machine_in_notes(notes: &[u8]) -> Result<Machine> {
    const PRODUCT_FAMILY: u32 = 1;
    const CORE_FAMILY: u32 = 2;
    let mut notes = Cursor::new(notes, "a zebin note is cut short");
    let mut core_family = 0;
    while !notes.rest().is_empty() {
        let [name_size, size, kind] = notes.words()?;
        notes.bytes(u64::from(name_size).next_multiple_of(4))?;
        let description = notes.bytes(u64::from(size).next_multiple_of(4))?;
        match (kind, description.first_chunk().map_or(0, |&word| u32::from_le_bytes(word))) {
            (PRODUCT_FAMILY, family @ 1..) => return Ok(machine_of_product(family)),
            (CORE_FAMILY, family) => core_family = family,
            _ => {}
        }
    }
    Ok(machine_of_core(core_family))
}

/// Copies a section into its segment, if it is one that is loaded.
fn place(section: &ElfSection<'_>, native: &mut Native) -> Result<Place> {
    let append = |segment: &mut Vec<u8>| {
        let start = segment.len().next_multiple_of(DATA_ALIGNMENT);
        segment.try_resize(start, 0)?;
        segment.try_extend(section.bytes).map(|()| start as u64)
    };
    Ok(match section.name {
        b".data.const" | b".data.global_const" | b".data.const.string" => {
            Some((Segment::Constants, append(&mut native.code.constants)?))
        }
        b".data.global" if native.code.zeroed_size == 0 => {
            Some((Segment::Variables, append(&mut native.code.variables)?))
        }
        b".bss.global" if native.code.zeroed_size == 0 => {
            native.code.zeroed_size = section.size;
            Some((Segment::Variables, append(&mut native.code.variables)?))
        }
        name if name.starts_with(b".text") => Some((Segment::Code, append_code(&mut native.code.code, section.bytes)?)),
        _ => None,
    })
}

fn read_relocations(
    table: &ElfSection<'_>,
    sections: &[ElfSection<'_>],
    places: &[Place],
    native: &mut Native,
) -> Result<()> {
    let find = |index: u32| sections.get(index as usize).zip(places.get(index as usize).copied().flatten());
    // Debug information has relocations too.
    let Some((patched, (segment, base))) = find(table.info) else { return Ok(()) };
    let symbols =
        sections.get(table.link as usize).map_or(&[][..], |symbols| symbols.bytes.as_chunks::<SYMBOL_SIZE>().0);
    let mut entries = Cursor::new(table.bytes, "a zebin relocation is cut short");
    while !entries.rest().is_empty() {
        let (offset, kind, symbol) = (entries.u64()?, entries.u32()?, entries.u32()?);
        let explicit_addend = if table.kind == SECTION_RELA { Some(entries.u64()?) } else { None };
        let (kind, slot_size) = match kind {
            0 => continue,
            1 => (RelocationKind::Absolute64, 8),
            2 => (RelocationKind::AbsoluteLow32, 4),
            3 => (RelocationKind::AbsoluteHigh32, 4),
            _ => {
                native.unusable = Some("a relocation is of a kind that Cruller does not apply");
                continue;
            }
        };
        let mut slot = Cursor::new(patched.bytes, "a zebin relocation lies outside its section");
        slot.bytes(offset)?;
        let in_place = slot.bytes(slot_size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        // An instruction holds a marker in place of the address, never an addend.
        let addend = explicit_addend.unwrap_or(if segment == Segment::Code { 0 } else { in_place });

        let symbol = symbols.get(symbol as usize).ok_or(Error::Malformed("a zebin relocation names no symbol"))?;
        let mut symbol = Cursor::new(symbol, "a zebin symbol is cut short");
        let (home, value) = (symbol.words::<2>()?[1] >> 16, symbol.u64()?);
        let Some((_, (target, target_base))) = find(home) else {
            native.unusable = Some("a relocation names a symbol that the file does not hold");
            continue;
        };
        let addend = target_base.wrapping_add(value).wrapping_add(addend).cast_signed();
        native.code.relocations.try_push(Relocation { segment, offset: base + offset, kind, target, addend })?;
    }
    Ok(())
}

fn read_kernels(info: Node<'_>, sections: &[ElfSection<'_>], places: &[Place], native: &mut Native) -> Result<()> {
    if !info.get("version").text().starts_with(b"1.") {
        return Err(Error::Unsupported(".ze_info is not of version 1"));
    }
    let mut entries = HashMap::new();
    entries.try_reserve(sections.len())?;
    for (section, place) in sections.iter().zip(places) {
        if let (Some(name), Some((_, entry))) = (section.name.strip_prefix(b".text."), place) {
            entries.insert(name, (*entry, Node::default()));
        }
    }
    for texts in info.get("kernels_misc_info").items() {
        if let Some(entry) = entries.get_mut(texts.get("name").text()) {
            entry.1 = texts;
        }
    }
    for item in info.get("kernels").items() {
        let name = item.get("name").text();
        if name != SYMBOL_TABLE_KERNEL {
            let (entry, texts) =
                entries.remove(name).ok_or(Error::Malformed("a zebin kernel has no code of its own"))?;
            let mut kernel = kernel::read(item, texts)?;
            kernel.code.entry = entry;
            kernel.finish(native)?;
        }
    }
    Ok(())
}
