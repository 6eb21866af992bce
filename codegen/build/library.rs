//! Compiles `src/builtins/opencl/*.cl` to pieces of bitcode, and writes the index of their symbols as Rust.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

use crate::toolchain::{Toolchain, run};

const SOURCES: &str = "src/builtins/opencl";

/// A file that starts a line with this is compiled once for each of the types that follow, with `TYPE_<type>` defined.
const TYPES_MARK: &str = "// Compiled for:";

/// Vectorising and unrolling are left to the back ends, and nothing may turn into a call to the C library.
const FLAGS: &str = "-cc1 -triple spir64 -cl-std=CL3.0 -finclude-default-header -fdeclare-opencl-builtins -O2 \
    -ffp-contract=off -fno-builtin -fno-unroll-loops -fno-jump-tables -cl-fp32-correctly-rounded-divide-sqrt -fno-ident \
    -discard-value-names -Wall -Werror -Wno-unused-function -Wno-parentheses -Wno-bitwise-instead-of-logical \
    -emit-llvm-bc";

/// The files that are compiled for several types hold math, whose conditions differ from lane to lane. So all of their
/// branches become selects, but for those marked as unlikely.
const FLATTEN: &str = "-mllvm -two-entry-phi-node-folding-threshold=64 -mllvm -phi-node-folding-threshold=64 -mllvm -max-speculation-depth=64";

/// Builds the pieces whose sources have changed, and `library.rs` in `out_dir`.
pub fn build(toolchain: &Toolchain, out_dir: &Path) {
    println!("cargo::rerun-if-changed={SOURCES}");
    let clang = toolchain.tool("clang");
    let headers = format!("{}/include", run(Command::new(&clang).arg("-print-resource-dir")));
    println!("cargo::rustc-env=CRULLER_CLANG={}", clang.display());
    let settings = format!("{} {FLAGS} {FLATTEN}\n", toolchain.query("--version"));

    let mut pieces = Vec::new();
    for source in sources() {
        let name = source.file_stem().expect("a source has a name").display().to_string();
        let inputs = settings.clone() + &with_includes(&source);
        let types = inputs.lines().find_map(|line| line.strip_prefix(TYPES_MARK));
        for ty in types.unwrap_or("any").split(',').map(str::trim) {
            let bitcode = out_dir.join(format!("{name}.{ty}.bc"));
            let stamp = bitcode.with_extension("inputs");
            if !bitcode.exists() || !fs::read_to_string(&stamp).is_ok_and(|earlier| earlier == inputs) {
                let mut command = Command::new(&clang);
                command.args(FLAGS.split_whitespace()).args(["-internal-isystem", &headers, &format!("-DTYPE_{ty}")]);
                command.args(types.iter().flat_map(|_| FLATTEN.split_whitespace()));
                run(command.arg(&source).arg("-o").arg(&bitcode));
                fs::write(stamp, &inputs).expect("OUT_DIR is writable");
            }
            pieces.push((name.clone(), bitcode));
        }
    }
    fs::write(out_dir.join("library.rs"), index(toolchain, &pieces)).expect("OUT_DIR is writable");
}

fn sources() -> Vec<PathBuf> {
    let entries = fs::read_dir(SOURCES).expect("the library's sources are readable");
    let mut sources: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    sources.sort();
    sources
}

/// A file's text, followed by that of every file that it includes.
fn with_includes(source: &Path) -> String {
    let text = fs::read_to_string(source).unwrap_or_else(|error| panic!("cannot read {}: {error}", source.display()));
    let headers = text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
    headers.fold(text.clone(), |all, header| all + &with_includes(&source.with_file_name(header)))
}

fn index(toolchain: &Toolchain, pieces: &[(String, PathBuf)]) -> String {
    let mut lister = Command::new(toolchain.tool("llvm-nm"));
    lister.args(["--defined-only", "--extern-only", "--print-file-name"]).args(pieces.iter().map(|piece| &piece.1));
    let listing = run(&mut lister);

    let (mut text, mut symbols) = (String::from("static PIECES: &[Piece] = &[\n"), Vec::new());
    for (index, (source, bitcode)) in pieces.iter().enumerate() {
        let path = bitcode.display().to_string();
        _ = writeln!(text, "    Piece {{ source: {source:?}, bitcode: include_bytes!({path:?}) }},");
        let lines = listing.lines().filter(|line| line.starts_with(&path));
        symbols.extend(lines.filter_map(|line| line.rsplit(' ').next()).map(|symbol| (symbol, index)));
    }
    symbols.sort_unstable();
    format!("{text}];\nstatic SYMBOLS: &[(&str, usize)] = &{symbols:?};\n")
}
