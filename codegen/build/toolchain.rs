//! Finds LLVM 22 and links it.

use std::{env, path::PathBuf, process::Command};

const PACKAGES: &str = "g++, llvm-22-dev, clang-22, libclang-22-dev, libclang-cpp22-dev and libzstd-dev, or use make";

/// The parts of clang that the glue needs, for a static link.
const CLANG_LIBRARIES: &str = "CodeGen Frontend Options Serialization Parse Sema APINotes Edit \
    AnalysisLifetimeSafety Analysis ASTMatchers AST Lex Support Basic";
const LLVM_COMPONENTS: &str = "x86 aarch64 nvptx passes irreader linker bitwriter mcdisassembler option coverage \
    frontendopenmp frontendhlsl frontenddriver frontendoffloading windowsdriver executionengine";

/// An installation of LLVM and clang.
pub struct Toolchain {
    config: PathBuf,
}

impl Toolchain {
    /// The installation that llvm-sys uses.
    pub fn find() -> Self {
        println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
        let in_prefix = |prefix| PathBuf::from(prefix).join("bin/llvm-config");
        Self { config: env::var_os("LLVM_SYS_221_PREFIX").map_or("llvm-config-22".into(), in_prefix) }
    }

    /// What `llvm-config` prints for `arguments`.
    pub fn query(&self, arguments: &str) -> String {
        run(Command::new(&self.config).args(arguments.split_whitespace()))
    }

    /// The path of a program such as `clang` or `llvm-link`.
    pub fn tool(&self, name: &str) -> PathBuf {
        PathBuf::from(self.query("--bindir")).join(name)
    }

    /// Tells cargo which libraries to link.
    pub fn link(&self) {
        println!("cargo::rustc-link-search=native={}", self.query("--libdir"));
        if env::var_os("CARGO_FEATURE_STATIC_LLVM").is_some() {
            self.link_archives();
        } else {
            println!("cargo::rustc-link-lib=clang-cpp");
            println!("cargo::rustc-link-lib=LLVM-22");
            println!("cargo::rustc-link-lib=stdc++");
        }
        // The worker gets no LD_LIBRARY_PATH, so it must know where a private LLVM and the libraries that it needs are.
        if env::var_os("LLVM_SYS_221_PREFIX").is_some() {
            println!("cargo::rustc-link-arg=-Wl,--disable-new-dtags,-rpath,{}", self.query("--libdir"));
        }
    }

    /// The worker then needs only glibc, libgcc and zlib, which every system has.
    fn link_archives(&self) {
        let llvm = self.query(&format!("--link-static --libs {LLVM_COMPONENTS}"));
        let llvm = llvm.split_whitespace().filter_map(|word| word.strip_prefix("-l")).map(String::from);
        let clang = CLANG_LIBRARIES.split_whitespace().map(|name| format!("clang{name}"));
        // The C++ library that the glue is compiled for, which with conda's clang is not the system's.
        let cxx_library = PathBuf::from(run(Command::new(self.tool("clang++")).arg("-print-file-name=libstdc++.a")));
        println!("cargo::rustc-link-search=native={}", cxx_library.with_file_name(".").display());
        let archives = clang.chain(llvm).chain(["zstd".into(), "stdc++".into()]).map(|name| format!("-l:lib{name}.a"));
        // GNU's linker reads each library once, so these must follow inkwell's code, and precede the system's libraries.
        let group = Vec::from_iter(archives).join(",");
        println!("cargo::rustc-link-arg=-Wl,--start-group,{group},--end-group,-l:libz.so.1,-lgcc_s,-lm,-lc");
        // An LLVM from elsewhere may have a newer assembler's relocations. GNU's linker 2.44 turns such a `push` into a `call`.
        if !self.query("--libdir").starts_with("/usr/lib") {
            println!("cargo::rustc-link-arg=-Wl,--no-relax");
        }
        // Relocating LLVM's tables would take a third of the worker's start.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

/// Runs a tool to its end and returns what it printed.
pub fn run(command: &mut Command) -> String {
    let name = command.get_program().display().to_string();
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {name} ({error}): install {PACKAGES}"));
    assert!(output.status.success(), "{name} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
