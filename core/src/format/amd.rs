//! The ELF file of AMD's OpenCL runtime. Its code is of no use to us, so we read what it can be rebuilt from.

use core::ops::RangeInclusive;

use hashbrown::HashSet;

use super::cursor::{Cursor, until_nul};
use super::elf::{self, ElfSection};
use super::{BinaryKind, Contents, Format};
use crate::compiler::{Input, Language};
use crate::fallible::{TryGrow, try_string};
use crate::types::KernelSignature;
use crate::{Error, Result};

const ELF_EXECUTABLE: u16 = 2;
const SYMBOL_TABLE: u32 = 2;

/// 1001 plus the number of a GPU model, 2001 plus a CPU's feature bits, AMDIL and HSAIL.
const MACHINES: [RangeInclusive<u16>; 4] = [1001..=1100, 2001..=2016, 0x4154..=0x4155, 0xaf5a..=0xaf5b];

const OPTION_SYMBOLS: [&[u8]; 2] = [b"__OpenCL_compile_options", b"__OpenCL_compiler_options"];
/// What surrounds a kernel's name in a symbol: for AMDIL and CPUs, and for HSAIL.
const KERNEL_SYMBOLS: [(&[u8], &[u8]); 2] = [(b"__OpenCL_", b"_kernel"), (b"__OpenCL_&__OpenCL_", b"_kernel_metadata")];

/// The sections to rebuild from, best first.
const INPUTS: [(&[u8], Language); 4] = [
    (b".source", Language::OpenClC),
    (b".spir", Language::Llvm),
    (b".spirv", Language::SpirV),
    (b".llvmir", Language::Llvm),
];

pub(super) fn recognises(file: &[u8]) -> bool {
    elf::identify(file).is_some_and(|(_, machine)| MACHINES.iter().any(|machines| machines.contains(&machine)))
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let is_executable = elf::identify(file).is_some_and(|(kind, _)| kind == ELF_EXECUTABLE);
    let kind = if is_executable { BinaryKind::Executable } else { BinaryKind::Object };
    let sections = elf::sections(file)?;
    let mut contents = Contents { sections: elf::listing(&sections)?, ..Contents::new(Format::Amd, kind) };

    let named = |name: &[u8]| {
        let section = sections.iter().find(|section| section.name == name && !section.bytes.is_empty())?;
        Some(if name == b".source" { until_nul(section.bytes) } else { section.bytes })
    };
    contents.source = named(b".source").unwrap_or_default();
    if let Some(input) = INPUTS.into_iter().find_map(|(name, language)| Some(Input { language, bytes: named(name)? })) {
        contents.inputs.try_push(input)?;
    }
    if let Some(table) = sections.iter().find(|section| section.kind == SYMBOL_TABLE) {
        read_symbols(&mut contents, &sections, table, elf::is_64_bit(file))?;
    }
    Ok(contents)
}

fn read_symbols<'a>(
    contents: &mut Contents<'a>,
    sections: &[ElfSection<'a>],
    table: &ElfSection<'a>,
    is_64_bit: bool,
) -> Result<()> {
    let names = sections.get(table.link as usize).ok_or(Error::Malformed("the ELF symbols have no names"))?.bytes;
    let mut entries = Cursor::new(table.bytes, "an ELF symbol is cut short");
    // Symbols may share a name's ending, but a few long names must not be read or copied without end.
    let mut name_room = names.len().saturating_mul(4);
    let mut kernels = HashSet::new();
    while !entries.rest().is_empty() {
        let symbol = Symbol::read(&mut entries, is_64_bit)?;
        let name = until_nul(names.get(symbol.name as usize..).ok_or(Error::Malformed("an ELF symbol has no name"))?);
        name_room = name_room.checked_sub(name.len()).ok_or(Error::Malformed("ELF symbol names overlap"))?;
        if OPTION_SYMBOLS.contains(&name) {
            contents.options = until_nul(symbol.content(sections)?);
        }
        if let Some(kernel) =
            KERNEL_SYMBOLS.iter().find_map(|&(start, end)| name.strip_prefix(start)?.strip_suffix(end))
        {
            kernels.try_reserve(1)?;
            if kernels.insert(kernel) {
                contents.declared.try_push(KernelSignature { name: try_string(kernel)?, ..Default::default() })?;
            }
        }
    }
    Ok(())
}

struct Symbol {
    name: u32,
    section: u16,
    offset: u64,
    size: u64,
}

impl Symbol {
    fn read(entries: &mut Cursor<'_>, is_64_bit: bool) -> Result<Self> {
        let name = entries.u32()?;
        let narrow = if is_64_bit { None } else { Some(entries.words::<2>()?.map(u64::from)) };
        let (_type_and_visibility, section) = (entries.u16()?, entries.u16()?);
        let [offset, size] = match narrow {
            Some(place) => place,
            None => [entries.u64()?, entries.u64()?],
        };
        Ok(Self { name, section, offset, size })
    }

    fn content<'a>(&self, sections: &[ElfSection<'a>]) -> Result<&'a [u8]> {
        let home = sections.get(usize::from(self.section)).map_or(&[][..], |section| section.bytes);
        let mut home = Cursor::new(home, "an ELF symbol lies outside its section");
        home.bytes(self.offset)?;
        home.bytes(self.size)
    }
}
