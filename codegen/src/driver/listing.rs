//! Assembly text for device code.

use std::ffi::{CStr, CString};
use std::fmt::Write;

use cruller_core::compiler::{Cpu, Machine};
use inkwell::llvm_sys::disassembler::{self as llvm, LLVMDisassembler_Option_AsmPrinterVariant};

use crate::cpu::architecture::{self, Listing};
use crate::{Error, Result};

/// Disassembles a code segment.
pub fn of(machine: &Machine, code: &[u8]) -> Result<String> {
    match machine {
        Machine::Cpu(cpu) => for_processor(*cpu, code),
        Machine::Gen(platform) => Ok(crate::intel::disassemble(code, platform.generation)),
        Machine::Nvidia { .. } => Ok(String::from_utf8_lossy(code).trim_end_matches('\0').to_owned()),
        _ => Err(format!("there is no disassembler for {machine}").into()),
    }
}

/// One instruction a line, after its offset.
fn for_processor(cpu: Cpu, code: &[u8]) -> Result<String> {
    let architecture = architecture::of(cpu);
    architecture.initialise();
    let features: String = cpu.features.names().map(|name| format!("+{name},")).collect();
    let [triple, features] = [architecture.triple(), &features].map(|text| CString::new(text).unwrap_or_default());
    // SAFETY: the strings end in a NUL, and the callbacks are optional.
    let decoder = unsafe {
        llvm::LLVMCreateDisasmCPUFeatures(
            triple.as_ptr(),
            c"".as_ptr(),
            features.as_ptr(),
            std::ptr::null_mut(),
            0,
            None,
            None,
        )
    };
    if decoder.is_null() {
        return Err(Error::new(format!("this LLVM has no disassembler for {}", architecture.triple())));
    }
    let Listing { uses_second_syntax, least_length } = architecture.listing();
    if uses_second_syntax {
        // SAFETY: the decoder is live.
        unsafe { llvm::LLVMSetDisasmOptions(decoder, LLVMDisassembler_Option_AsmPrinterVariant) };
    }
    let (mut listing, mut offset) = (String::new(), 0);
    while let Some(rest @ [_, ..]) = code.get(offset..) {
        let mut line = [0u8; 256];
        // SAFETY: each pointer comes with its buffer's length, and LLVM only reads the code.
        let length = unsafe {
            let (bytes, text) = (rest.as_ptr().cast_mut(), line.as_mut_ptr().cast());
            llvm::LLVMDisasmInstruction(decoder, bytes, rest.len() as u64, offset as u64, text, line.len())
        };
        let text = match CStr::from_bytes_until_nul(&line) {
            Ok(text) if length > 0 => text.to_string_lossy().trim().replace('\t', " "),
            _ => {
                let bytes = Vec::from_iter(rest.iter().take(least_length).map(|byte| format!("{byte:#04x}")));
                format!(".byte {}", bytes.join(", "))
            }
        };
        // Writing to a string cannot fail.
        _ = writeln!(listing, "{offset:6x}:  {text}");
        offset += length.max(least_length);
    }
    // SAFETY: the decoder is not used again.
    unsafe { llvm::LLVMDisasmDispose(decoder) };
    Ok(listing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_listed_with_offsets_and_bad_bytes() {
        let listing = |model, code| for_processor(Cpu::named(model).unwrap(), code).unwrap();
        let x86 = listing("x86-64", &[0x48, 0x01, 0xd8, 0x06, 0xc3]);
        assert_eq!(x86, "     0:  add rax, rbx\n     3:  .byte 0x06\n     4:  ret\n");
        let arm = listing("aarch64", &[0xff, 0xff, 0xff, 0xff, 0xc0, 0x03, 0x5f, 0xd6]);
        assert_eq!(arm, "     0:  .byte 0xff, 0xff, 0xff, 0xff\n     4:  ret\n");
    }
}
