//! The sections of a little-endian ELF file of either class.

use alloc::vec::Vec;

use object::LittleEndian as Le;
use object::elf::{FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};

use super::Section;
use crate::fallible::{TryGrow, try_collect, try_string};
use crate::{Error, Result};

/// One section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ElfSection<'a> {
    pub name: &'a [u8],
    /// `sh_type`.
    pub kind: u32,
    /// Empty for a section that takes no room in the file.
    pub bytes: &'a [u8],
    /// `sh_size`.
    pub size: u64,
    pub link: u32,
    pub info: u32,
}

/// The `e_type` and `e_machine` of `file`, if it starts as a little-endian ELF file does.
pub(crate) fn identify(file: &[u8]) -> Option<(u16, u16)> {
    match file {
        [0x7f, b'E', b'L', b'F', 1 | 2, 1, _, _, _, _, _, _, _, _, _, _, a, b, c, d, ..] => {
            Some((u16::from_le_bytes([*a, *b]), u16::from_le_bytes([*c, *d])))
        }
        _ => None,
    }
}

/// Whether an ELF file is of the 64-bit class.
pub(crate) fn is_64_bit(file: &[u8]) -> bool {
    file.get(4) == Some(&2)
}

/// Every section, by index. Their contents together are no larger than the file, and nor are their names, so a caller
/// may copy them all.
pub(crate) fn sections(file: &[u8]) -> Result<Vec<ElfSection<'_>>> {
    if is_64_bit(file) { sections_of::<FileHeader64<Le>>(file) } else { sections_of::<FileHeader32<Le>>(file) }
}

fn sections_of<Header: FileHeader<Endian = Le>>(file: &[u8]) -> Result<Vec<ElfSection<'_>>> {
    let header = Header::parse(file).map_err(|_| Error::Malformed("the ELF header is damaged"))?;
    let damaged = |_| Error::Malformed("the ELF section table is damaged");
    // `ocloc link` writes no table of names.
    let names = (header.e_shstrndx(Le).0 != 0).then(|| header.sections(Le, file)).transpose().map_err(damaged)?;
    let (mut sections, mut name_room, mut content_room) = (Vec::new(), file.len(), file.len());
    for section in header.section_headers(Le, file).map_err(damaged)? {
        let name = names.as_ref().map_or(Ok(&[][..]), |names| names.section_name(Le, section));
        let name = name.map_err(|_| Error::Malformed("an ELF section has no name"))?;
        let bytes = section.data(Le, file).map_err(|_| Error::Malformed("an ELF section lies outside the file"))?;
        name_room = name_room.checked_sub(name.len()).ok_or(Error::Malformed("ELF section names overlap"))?;
        content_room = content_room.checked_sub(bytes.len()).ok_or(Error::Malformed("ELF sections overlap"))?;
        sections.try_push(ElfSection {
            name,
            kind: section.sh_type(Le).0,
            bytes,
            size: section.sh_size(Le).into(),
            link: section.sh_link(Le),
            info: section.sh_info(Le),
        })?;
    }
    Ok(sections)
}

/// The named sections, for inspection.
pub(crate) fn listing<'a>(sections: &[ElfSection<'a>]) -> Result<Vec<Section<'a>>> {
    let named = sections.iter().filter(|section| !section.name.is_empty());
    try_collect(named.map(|section| Ok(Section { name: try_string(section.name)?, bytes: section.bytes })))
}
