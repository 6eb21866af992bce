//! The header of a file of Intel's virtual ISA, as C for Metal writes it. We only name its kernels.

use super::cursor::Cursor;
use super::{BinaryKind, Contents, Format, Section};
use crate::Result;
use crate::fallible::{TryGrow, try_format, try_string};
use crate::types::KernelSignature;

const MAGIC: &[u8] = b"CISA";
/// Before this version, the length of a name is one byte.
const FIRST_WITH_LONG_NAMES: [u8; 2] = [3, 7];
/// A pair of 16-bit indices.
const RELOCATION_SIZE: u32 = 4;

pub(super) fn recognises(file: &[u8]) -> bool {
    file.starts_with(MAGIC)
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let mut contents = Contents::new(Format::Cisa, BinaryKind::Executable);
    contents.no_inputs = Some("it holds virtual ISA for Intel's C for Metal runtime, which Cruller does not compile");

    let mut header = Cursor::new(file, "the CISA header is cut short");
    header.bytes(MAGIC.len())?;
    let version: [u8; 2] = header.array()?;
    for _ in 0..header.u16()? {
        let length = if version < FIRST_WITH_LONG_NAMES { header.u8()?.into() } else { header.u16()? };
        let name = try_string(header.bytes(length)?)?;
        contents.sections.try_push(Section { name: try_string(&name)?, bytes: part(&mut header, file)? })?;
        let _input_offset = header.u32()?;
        for _variables_then_functions in 0..2 {
            let relocations = header.u16()?;
            header.bytes(u32::from(relocations) * RELOCATION_SIZE)?;
        }
        for _ in 0..header.u8()? {
            let name = try_format(format_args!("Gen code for platform {}", header.u8()?))?;
            contents.sections.try_push(Section { name, bytes: part(&mut header, file)? })?;
        }
        contents.declared.try_push(KernelSignature { name, ..KernelSignature::default() })?;
    }
    Ok(contents)
}

/// The part of `file` that the next offset and size of `header` give.
fn part<'a>(header: &mut Cursor<'_>, file: &'a [u8]) -> Result<&'a [u8]> {
    let [offset, size] = header.words()?;
    let mut file = Cursor::new(file, "a CISA kernel lies outside the file");
    file.bytes(offset)?;
    file.bytes(size)
}
