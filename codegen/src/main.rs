//! The worker program of the Cruller OpenCL driver.

use std::hash::{BuildHasher, RandomState};

fn main() -> std::process::ExitCode {
    cruller_codegen::main()
}

/// Stands in for glibc's, which LLVM and the C++ library name. It came with glibc 2.36, and all else needs only 2.34.
#[unsafe(no_mangle)]
extern "C" fn arc4random() -> u32 {
    RandomState::new().hash_one(()) as u32
}
