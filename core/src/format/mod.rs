//! Binary formats: a reader for each, and a writer for our own.

mod amd;
mod bitcode;
mod cisa;
pub(crate) mod container;
mod contents;
mod cursor;
mod elf;
mod fat;
mod gen_kernel;
mod genc;
pub mod intel_printf;
mod link_inputs;
mod patch_tokens;
pub(crate) mod spirv;
mod zebin;

pub use container::{read_response, write_response};
pub use contents::{BinaryKind, Contents, Format, Native, Section};

use crate::{Error, Result};

/// Whether a file claims to be of a format, and that format's reader.
type Reader = (fn(&[u8]) -> bool, fn(&[u8]) -> Result<Contents<'_>>);

const READERS: &[Reader] = &[
    // Each looks only at the start of the file.
    (container::recognises, container::read),
    (spirv::recognises, spirv::read),
    (bitcode::recognises, bitcode::read),
    (link_inputs::recognises, link_inputs::read),
    (amd::recognises, amd::read),
    (cisa::recognises, cisa::read),
    (genc::recognises, genc::read),
    (patch_tokens::recognises, patch_tokens::read),
    (zebin::recognises, zebin::read),
    (fat::recognises, fat::read),
];

/// Reads a binary of any [`Format`], which it tells from the content.
pub fn read(file: &[u8]) -> Result<Contents<'_>> {
    let reader = READERS.iter().find(|(recognises, _)| recognises(file));
    reader.ok_or(Error::Malformed("the file is in no binary format that Cruller knows"))?.1(file)
}
