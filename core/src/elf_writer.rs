//! The headers of a little-endian ELF file of the 64-bit class.

use alloc::vec::Vec;

use crate::Result;
use crate::fallible::TryGrow;

/// The size of the file's header, and of a section's.
pub const HEADER_SIZE: u64 = 64;
pub const SHT_STRTAB: u64 = 3;

/// Appends little-endian fields of the given sizes.
pub fn put<const N: usize>(file: &mut Vec<u8>, sizes: [usize; N], fields: [u64; N]) -> Result<()> {
    fields.iter().zip(sizes).try_for_each(|(field, size)| file.try_extend(&field.to_le_bytes()[..size]))
}

/// Appends the header of a file with `sections` headers at `table`, the last of which is of the sections' names.
pub fn file_header(file: &mut Vec<u8>, kind: u64, machine: u64, table: u64, sections: u64) -> Result<()> {
    file.try_extend(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0")?;
    // Type, machine, version, entry, program headers, section headers and flags; then the sizes and counts of headers.
    put(file, [2, 2, 4, 8, 8, 8, 4], [kind, machine, 1, 0, 0, table, 0])?;
    put(file, [2; 6], [HEADER_SIZE, 0, 0, HEADER_SIZE, sections, sections - 1])
}

/// Appends a section's name, type, flags, address, offset, size, link, info, alignment and size of an entry.
pub fn section_header(file: &mut Vec<u8>, fields: [u64; 10]) -> Result<()> {
    put(file, [4, 4, 8, 8, 8, 8, 4, 4, 8, 8], fields)
}
