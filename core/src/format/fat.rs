//! Intel's fat binaries: `ar` archives with one executable for each device.

use object::read::archive::ArchiveFile;

use super::{BinaryKind, Contents, Format, Section, patch_tokens, zebin};
use crate::compiler::{Input, Language, Machine};
use crate::fallible::{TryGrow, try_string};
use crate::intel::Platform;
use crate::{Error, Result};

const DAMAGED: Error = Error::Malformed("the archive's list of members is damaged");
const MAX_NAME_LENGTH: usize = 255;

pub(super) fn recognises(file: &[u8]) -> bool {
    file.starts_with(b"!<arch>\n")
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let mut contents = Contents::new(Format::Fat, BinaryKind::Executable);
    for member in ArchiveFile::parse(file).map_err(|_| DAMAGED)?.members() {
        let member = member.map_err(|_| DAMAGED)?;
        let (name, bytes) = (member.name(), member.data(file).map_err(|_| DAMAGED)?);
        // Members can share one long name.
        if name.len() > MAX_NAME_LENGTH {
            return Err(DAMAGED);
        }
        contents.sections.try_push(Section { name: try_string(name)?, bytes })?;
        let inner = match bytes {
            _ if zebin::recognises(bytes) => zebin::read(bytes)?,
            _ if patch_tokens::recognises(bytes) => patch_tokens::read(bytes)?,
            _ => {
                if name == b"generic_ir" && contents.inputs.is_empty() {
                    add_generic_ir(&mut contents, bytes)?;
                }
                continue;
            }
        };
        if contents.inputs.is_empty() {
            (contents.inputs, contents.options) = (inner.inputs, inner.options);
        }
        for mut native in inner.natives {
            native.machine = platform_of_member(name).map_or(native.machine, Machine::Gen);
            contents.natives.try_push(native)?;
        }
    }
    if contents.natives.is_empty() && contents.inputs.is_empty() {
        return Err(Error::Unsupported("the archive holds no Intel GPU binary"));
    }
    Ok(contents)
}

/// The member that holds the IR for all devices is an ELF file around a SPIR-V module.
fn add_generic_ir<'a>(contents: &mut Contents<'a>, member: &'a [u8]) -> Result<()> {
    let sections = super::elf::sections(member)?;
    match sections.iter().find(|section| section.kind == patch_tokens::section::SPIRV) {
        Some(section) => contents.inputs.try_push(Input { language: Language::SpirV, bytes: section.bytes }),
        None => Ok(()),
    }
}

/// A member is named for its pointer size and its hardware version, which says more than a patch-token header does.
fn platform_of_member(name: &[u8]) -> Option<&'static Platform> {
    let mut parts = name.split(|&byte| byte == b'.').skip(1);
    Platform::named(match (parts.next()?, parts.next()?) {
        (b"9", b"1" | b"6") => "kbl",
        (b"9", b"2" | b"5" | b"7") => "cfl",
        (b"9", b"3") => "apl",
        (b"9", b"4") => "glk",
        (b"11", b"2") => "ehl",
        (b"12", b"1") => "rkl",
        (b"12", b"2") => "adl-s",
        (b"12", b"3") => "adl",
        (b"12", b"4") => "adl-n",
        _ => return None,
    })
}
