//! The back end for Intel's Gen7, Gen7.5, Gen8, Gen9, Gen11 and Gen12LP GPUs. `docs/gen-compiler.md` describes it.

mod assemble;
mod debug;
mod expand;
mod explain;
mod flow;
mod isa;
mod legalize;
mod machine;
mod pipeline;
mod regalloc;
mod scoreboard;
mod select;
mod ssa;
mod width;
mod workarounds;

pub use isa::disassemble;
pub use pipeline::{compile, passes};
