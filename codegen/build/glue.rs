//! Compiles `glue/*.cpp`.

use std::{fs, path::Path, process::Command};

use crate::toolchain::{Toolchain, run};

const UNITS: [&str; 4] = ["clang", "dialect", "llvm", "promises"];

/// Builds the glue into a static library, and names clang's base header for embedding.
pub fn build(toolchain: &Toolchain, out_dir: &Path) {
    let objects = UNITS.map(|unit| {
        let object = out_dir.join(format!("{unit}.o"));
        compile(toolchain, &format!("glue/{unit}.cpp"), &object);
        object
    });
    run(Command::new(toolchain.tool("llvm-ar")).arg("rcs").arg(out_dir.join("libcruller_glue.a")).args(objects));
    println!("cargo::rustc-link-search=native={}", out_dir.display());
    println!("cargo::rustc-link-lib=static=cruller_glue");

    let resources = run(Command::new(toolchain.tool("clang")).arg("-print-resource-dir"));
    println!("cargo::rustc-env=CRULLER_OPENCL_BASE_HEADER={resources}/include/opencl-c-base.h");
}

/// Clang's headers take ten seconds to compile, so an object is kept while its source and LLVM stay the same.
fn compile(toolchain: &Toolchain, source: &str, object: &Path) {
    println!("cargo::rerun-if-changed={source}");
    let flags = toolchain.query("--cxxflags");
    let text = fs::read_to_string(source).expect("the glue's source is readable");
    let inputs = format!("{} {flags}\n{text}", toolchain.query("--version"));
    let stamp = object.with_extension("inputs");
    if object.exists() && fs::read_to_string(&stamp).is_ok_and(|earlier| earlier == inputs) {
        return;
    }
    let compiler = toolchain.tool("clang++");
    let mut command = Command::new(&compiler);
    if Command::new("ccache").arg("--version").output().is_ok() {
        command = Command::new("ccache");
        command.arg(compiler);
    }
    command.args(flags.split_whitespace()).args(["-DNDEBUG", "-O1", "-fPIC", "-ffunction-sections"]);
    run(command.args(["-c", source, "-o"]).arg(object));
    fs::write(stamp, inputs).expect("OUT_DIR is writable");
}
