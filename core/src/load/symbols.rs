//! The least ELF object from which a debugger can name the kernel at an address.

use alloc::vec::Vec;

use crate::Result;
use crate::elf_writer::{HEADER_SIZE, SHT_STRTAB, file_header, put, section_header};
use crate::fallible::{TryGrow, try_collect};
use crate::types::DeviceCode;

const SYMBOL_SIZE: u64 = 24;
/// The null section, `.text`, the symbols and the strings.
const SECTIONS: u64 = 4;
const TEXT: u64 = 1;
const STRINGS: u64 = 3;
/// The names of the sections start the string table.
const SECTION_NAMES: &[u8] = b"\0.text\0.symtab\0.strtab\0";

const ET_REL: u64 = 1;
/// `EM_AARCH64` or `EM_X86_64`: the code is placed for the processor that this runs on.
const MACHINE: u64 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
const SHT_SYMTAB: u64 = 2;
const SHT_NOBITS: u64 = 8;
const SHF_ALLOC_AND_EXECINSTR: u64 = 6;
const GLOBAL_FUNCTION: u64 = 0x12;

/// An object for `code` at `address`. Each kernel is taken to reach to the next.
pub(super) fn object(code: &DeviceCode, address: u64) -> Result<Vec<u8>> {
    let mut kernels = try_collect(code.kernels.iter().map(Ok))?;
    kernels.sort_unstable_by_key(|kernel| kernel.entry);
    let code_size = code.code.len() as u64;
    let (symbols, symbols_size) = ((1 + SECTIONS) * HEADER_SIZE, (1 + kernels.len() as u64) * SYMBOL_SIZE);
    let strings_size = kernels.iter().fold(SECTION_NAMES.len(), |size, kernel| size + kernel.name.len() + 1) as u64;

    let mut file = Vec::new();
    file_header(&mut file, ET_REL, MACHINE, HEADER_SIZE, SECTIONS)?;
    for section in [
        [0; 10],
        [1, SHT_NOBITS, SHF_ALLOC_AND_EXECINSTR, address, symbols, code_size, 0, 0, 1, 0],
        [7, SHT_SYMTAB, 0, 0, symbols, symbols_size, STRINGS, 1, 8, SYMBOL_SIZE],
        [15, SHT_STRTAB, 0, 0, symbols + symbols_size, strings_size, 0, 0, 1, 0],
    ] {
        section_header(&mut file, section)?;
    }
    file.try_extend(&[0; SYMBOL_SIZE as usize])?;
    let (mut name, ends) = (SECTION_NAMES.len(), kernels.iter().skip(1).map(|next| next.entry).chain([code_size]));
    for (kernel, end) in kernels.iter().zip(ends) {
        let size = end.saturating_sub(kernel.entry);
        put(&mut file, [4, 2, 2, 8, 8], [name as u64, GLOBAL_FUNCTION, TEXT, kernel.entry, size])?;
        name += kernel.name.len() + 1;
    }
    file.try_extend(SECTION_NAMES)?;
    kernels.iter().try_for_each(|kernel| file.try_extend(kernel.name.as_bytes()).and_then(|()| file.try_push(0)))?;
    Ok(file)
}
