//! Other compilers, as sources of SPIR-V.

use std::str::FromStr;
use std::{fmt, fs};

use crate::Sandbox;

/// A way of turning OpenCL C into SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    /// clang 22's own SPIR-V back end.
    Clang,
    /// clang 15 and Khronos's translator.
    Translator,
    /// Intel's offline compiler.
    Ocloc,
}

const NAMES: [(Producer, &str); 3] =
    [(Producer::Clang, "clang"), (Producer::Translator, "llvm-spirv"), (Producer::Ocloc, "ocloc")];

/// Macros that the older compilers need before they declare some built-ins.
const MACROS: &str = "-D__opencl_c_work_group_collective_functions -Dcl_khr_subgroup_rotate";

impl FromStr for Producer {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = NAMES.iter().find(|entry| entry.1 == name);
        found.map(|entry| entry.0).ok_or_else(|| format!("`{name}` is not a producer of SPIR-V"))
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        NAMES.iter().filter(|entry| entry.0 == *self).try_for_each(|entry| out.write_str(entry.1))
    }
}

impl Producer {
    /// The option that asks for `OpLine`.
    pub const WITH_LINES: &str = "-gline-tables-only";

    /// The module for `source`, or the producer's complaint. A producer that is not installed is a panic.
    pub fn translate(self, source: &str, options: &str) -> Result<Vec<u8>, String> {
        let sandbox = Sandbox::new();
        sandbox.write("k.cl", source);
        let run = |line: &str, more: &[&str]| {
            let words: Vec<&str> = line.split_whitespace().chain(more.iter().copied()).collect();
            let tool = sandbox.execute(words[0], &words[1..]);
            if tool.status.success() { Ok(()) } else { Err(format!("{}{}", tool.stdout, tool.stderr)) }
        };
        match self {
            Self::Clang => {
                let extensions = "+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,\
                    +SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_KHR_subgroup_rotate,+SPV_INTEL_subgroups";
                run(
                    &format!("clang-22 --target=spirv64 -O2 -mllvm -spirv-ext={extensions} {options} -c k.cl -o k.spv"),
                    &[],
                )?;
            }
            Self::Translator => {
                run(
                    &format!(
                        "clang-15 --target=spir64 -O0 -Xclang -no-opaque-pointers {MACROS} {options} -c -emit-llvm k.cl"
                    ),
                    &[],
                )?;
                run("llvm-spirv-15 --spirv-ext=+all,-SPV_INTEL_optnone k.bc -o k.spv", &[])?;
            }
            Self::Ocloc => {
                run(
                    "ocloc compile -q -file k.cl -device skl -spv_only -output k -output_no_suffix -options",
                    &[options],
                )?;
            }
        }
        // What a reader does with an invalid module is undefined. The translator's debug information is never valid.
        if !options.contains(Self::WITH_LINES) {
            run("spirv-val k.spv", &[])?;
        }
        fs::read(sandbox.folder().join("k.spv")).map_err(|error| error.to_string())
    }
}
