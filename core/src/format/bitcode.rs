//! LLVM bitcode, bare or behind Beignet's one-byte tag. Only a compiler looks inside it.

use super::{BinaryKind, Contents, Format, Section};
use crate::compiler::{Input, Language};
use crate::fallible::{TryGrow, try_string};
use crate::{Error, Result};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = &0x0b17_c0de_u32.to_le_bytes();
const BEIGNET_OBJECT: u8 = 1;
const BEIGNET_LIBRARY: u8 = 2;

fn identify(file: &[u8]) -> Option<(Format, BinaryKind, &[u8])> {
    let (format, kind, bitcode) = match file {
        [BEIGNET_OBJECT, rest @ ..] => (Format::BeignetBitcode, BinaryKind::Object, rest),
        [BEIGNET_LIBRARY, rest @ ..] => (Format::BeignetBitcode, BinaryKind::Library, rest),
        _ => (Format::Bitcode, BinaryKind::Intermediate, file),
    };
    (bitcode.starts_with(MAGIC) || bitcode.starts_with(WRAPPER_MAGIC)).then_some((format, kind, bitcode))
}

pub(super) fn recognises(file: &[u8]) -> bool {
    identify(file).is_some()
}

pub(super) fn read(file: &[u8]) -> Result<Contents<'_>> {
    let (format, kind, bytes) = identify(file).ok_or(Error::Malformed("the file is not LLVM bitcode"))?;
    let mut contents = Contents::new(format, kind);
    contents.inputs.try_push(Input { language: Language::Llvm, bytes })?;
    contents.sections.try_push(Section { name: try_string("bitcode")?, bytes })?;
    Ok(contents)
}
