//! The program object and what it is made of.

mod arguments;
mod executable;
mod options;
mod signature;

pub use arguments::{ArgumentBlock, Value};
pub use executable::{DeviceCode, KernelCode, Relocation, RelocationKind, Segment};
pub use options::{BuildOptions, Directive, Flag, LanguageVersion};
pub use signature::{Access, AddressSpace, Argument, ArgumentKind, ImageKind, KernelSignature, Qualifiers};
