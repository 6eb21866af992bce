//! Intel's ELF file of link inputs, which is also how its driver stores compiled objects and libraries.

use super::cursor::until_nul;
use super::patch_tokens::section;
use super::{BinaryKind, Contents, Format, Section, elf};
use crate::compiler::{Input, Language};
use crate::fallible::{TryGrow, try_string};
use crate::{Error, Result};

const ELF_OBJECTS: u16 = 0xff02;
const ELF_LIBRARY: u16 = 0xff03;

fn kind(file: &[u8]) -> Option<BinaryKind> {
    match elf::identify(file)?.0 {
        ELF_OBJECTS => Some(BinaryKind::Object),
        ELF_LIBRARY => Some(BinaryKind::Library),
        _ => None,
    }
}

pub(super) fn recognises(file: &[u8]) -> bool {
    kind(file).is_some()
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let kind = kind(file).ok_or(Error::Malformed("the file is not an ELF file of link inputs"))?;
    let mut contents = Contents::new(Format::LinkInputs, kind);
    for elf::ElfSection { kind, name, bytes, .. } in elf::sections(file)? {
        let role = match kind {
            section::SPIRV => {
                super::spirv::scan(bytes)?
                    .kernels
                    .into_iter()
                    .try_for_each(|kernel| contents.declared.try_push(kernel))?;
                contents.inputs.try_push(Input { language: Language::SpirV, bytes })?;
                "SPIR-V"
            }
            section::LLVM | section::LLVM_TEXT => {
                contents.inputs.try_push(Input { language: Language::Llvm, bytes })?;
                "LLVM"
            }
            section::OPTIONS => {
                contents.options = until_nul(bytes);
                "options"
            }
            // Building with the constants' default values would silently give another program.
            section::SPECIALIZATION_IDS if !bytes.is_empty() => {
                contents.no_inputs = Some("it sets specialisation constants, which Cruller does not take from a file");
                "specialisation constants"
            }
            _ if name.is_empty() => continue,
            _ => "",
        };
        let name = try_string(if name.is_empty() { role.as_bytes() } else { name })?;
        contents.sections.try_push(Section { name, bytes })?;
    }
    if contents.no_inputs.is_some() {
        contents.inputs.clear();
    }
    Ok(contents)
}
