//! The compiler of the Cruller OpenCL driver.
//!
//! Applications never load this library. The driver runs it in the worker program `cruller-compiler`, so that no
//! input can crash or hang the application.
#![deny(missing_docs)]

mod analysis;
mod builtins;
mod cpu;
mod driver;
mod dump;
mod error;
mod frontend;
mod glue;
mod intel;
mod ir;
mod passes;
mod pipeline;
mod primitive;
mod ptx;
mod remarks;
mod shell;
#[cfg(test)]
mod testing;
mod worker;

pub use driver::compile;
use error::{Error, Result};
pub use shell::main;
