//! Compiles the C++ glue and the built-in library, and links LLVM and clang.

#[path = "build/glue.rs"]
mod glue;
#[path = "build/library.rs"]
mod library;
#[path = "build/toolchain.rs"]
mod toolchain;

use std::{env, path::PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let toolchain = toolchain::Toolchain::find();
    glue::build(&toolchain, &out_dir);
    library::build(&toolchain, &out_dir);
    toolchain.link();
}
