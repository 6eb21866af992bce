#![doc = include_str!("../README.md")]
#![no_std]
#![deny(missing_docs)]

extern crate alloc;

pub mod abi;
pub mod check;
pub mod compiler;
mod elf_writer;
mod error;
mod fallible;
pub mod format;
pub mod intel;
pub mod launch;
pub mod load;
pub mod program;
mod record;
mod traits;
mod types;

pub use error::{Error, Result};
pub use traits::{Allocator, Compiler, Device, Dispatch};
