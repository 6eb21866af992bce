//! Binary formats: a reader for each, and a writer for our own.

mod contents;
mod cursor;
mod elf;

pub use contents::{BinaryKind, Contents, Format, Native, Section};
