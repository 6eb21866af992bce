//! Assembly text for device code.

use std::ffi::CStr;
use std::fmt::Write;

use cruller_core::compiler::Machine;
use inkwell::llvm_sys::disassembler::{self as llvm, LLVMDisassembler_Option_AsmPrinterVariant};
use inkwell::targets::{InitializationConfig, Target};

use crate::{Error, Result};

/// Disassembles a code segment.
pub fn of(machine: &Machine, code: &[u8]) -> Result<String> {
    match machine {
        Machine::Cpu(_) => x86(code),
        Machine::Gen(platform) => Ok(crate::intel::disassemble(code, platform.generation)),
        Machine::Nvidia { .. } => Ok(String::from_utf8_lossy(code).trim_end_matches('\0').to_owned()),
        _ => Err(format!("there is no disassembler for {machine}").into()),
    }
}

/// One instruction a line, in Intel's syntax, after its offset.
fn x86(code: &[u8]) -> Result<String> {
    Target::initialize_x86(&InitializationConfig::default());
    // SAFETY: the triple ends in a NUL, and the callbacks are optional.
    let decoder = unsafe { llvm::LLVMCreateDisasm(c"x86_64".as_ptr(), std::ptr::null_mut(), 0, None, None) };
    if decoder.is_null() {
        return Err(Error::new("this LLVM has no x86 disassembler"));
    }
    // SAFETY: the decoder is live.
    unsafe { llvm::LLVMSetDisasmOptions(decoder, LLVMDisassembler_Option_AsmPrinterVariant) };
    let (mut listing, mut offset) = (String::new(), 0);
    while let Some(rest @ [first, ..]) = code.get(offset..) {
        let mut line = [0u8; 256];
        // SAFETY: each pointer comes with its buffer's length, and LLVM only reads the code.
        let length = unsafe {
            let (bytes, text) = (rest.as_ptr().cast_mut(), line.as_mut_ptr().cast());
            llvm::LLVMDisasmInstruction(decoder, bytes, rest.len() as u64, offset as u64, text, line.len())
        };
        let text = match CStr::from_bytes_until_nul(&line) {
            Ok(text) if length > 0 => text.to_string_lossy().trim().replace('\t', " "),
            _ => format!(".byte {first:#04x}"),
        };
        // Writing to a string cannot fail.
        _ = writeln!(listing, "{offset:6x}:  {text}");
        offset += length.max(1);
    }
    // SAFETY: the decoder is not used again.
    unsafe { llvm::LLVMDisasmDispose(decoder) };
    Ok(listing)
}

#[cfg(test)]
mod tests {
    #[test]
    fn x86_code_is_listed_with_offsets_and_bad_bytes() {
        let listing = super::x86(&[0x48, 0x01, 0xd8, 0x06, 0xc3]).unwrap();
        assert_eq!(listing, "     0:  add rax, rbx\n     3:  .byte 0x06\n     4:  ret\n");
    }
}
