//! Debug information for code that has been placed.

use alloc::vec::Vec;
use core::mem::offset_of;

use object::LittleEndian as Le;
use object::elf::{FileHeader64, SectionHeader64};
use object::read::elf::FileHeader;

use super::Addresses;
use crate::fallible::try_to_vec;
use crate::types::DeviceCode;
use crate::{Error, Result};

/// An ELF object in which `.text` has its address in memory, as a debugger wants it: a copy of
/// [`DeviceCode::debug_object`], or else one that only names the kernels.
pub fn debug_object(code: &DeviceCode, addresses: &Addresses) -> Result<Vec<u8>> {
    const DAMAGED: Error = Error::Malformed("the debug object is not an ELF file with a .text section");

    let file = code.debug_object.as_slice();
    if file.is_empty() {
        return super::symbols::object(code, addresses.code);
    }
    let header = FileHeader64::<Le>::parse(file).map_err(|_| DAMAGED)?;
    let (text, _) = header.sections(Le, file).map_err(|_| DAMAGED)?.section_by_name(Le, b".text").ok_or(DAMAGED)?;
    // `sections` has checked that the whole table lies inside the file.
    let section = header.e_shoff(Le) as usize + text.0 * size_of::<SectionHeader64<Le>>();
    let field = section + offset_of!(SectionHeader64<Le>, sh_addr);
    let mut placed = try_to_vec(file)?;
    placed.get_mut(field..field + size_of::<u64>()).ok_or(DAMAGED)?.copy_from_slice(&addresses.code.to_le_bytes());
    Ok(placed)
}
