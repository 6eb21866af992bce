//! LLVM's own options. They hold for the whole process, so all back ends share one set, and no program's code depends
//! on what a worker built before it.

use std::{ffi::CStr, sync::Once};

use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;

const ARGUMENTS: &[&CStr] = &[
    c"cruller",
    // A CPU reorders instructions itself, as does NVIDIA's assembler. LLVM's schedulers would undo the interleaving of
    // a wide vector's registers, which is what hides latency. Leaving them out, and bounding the search for places to
    // split live ranges, also saves a third of the time that code generation takes.
    c"-enable-misched=false",
    c"-disable-post-ra",
    c"-x86-machine-combiner=false",
    c"-grow-region-complexity-budget=1000",
    c"-split-threshold-for-reg-with-hint=0",
    // Unoptimised AArch64 code would go through a second instruction selector, which takes no other address spaces.
    c"-aarch64-enable-global-isel-at-O=-1",
    // Arguments on the stack are then part of the caller's frame, whose size we must know.
    c"-no-x86-call-frame-opt",
    // `long long` has 128 bits, and there is no run-time library to divide or convert it.
    c"-expand-div-rem-bits=64",
    c"-expand-fp-convert-bits=64",
    // Only the PTX back end unrolls in part. Eight turns of a small loop keep more loads in flight than four.
    c"-unroll-partial-threshold=200",
];

/// Call this before LLVM generates code.
pub fn tune_llvm() {
    static TUNED: Once = Once::new();
    TUNED.call_once(|| {
        let arguments = Vec::from_iter(ARGUMENTS.iter().map(|argument| argument.as_ptr()));
        // SAFETY: the strings are static, and `TUNED` holds back every thread that is about to generate code.
        unsafe { LLVMParseCommandLineOptions(arguments.len() as i32, arguments.as_ptr(), c"".as_ptr()) };
    });
}
