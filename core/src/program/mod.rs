//! The program object and what it is made of.
//!
//! A [`Program`] keeps an [`Origin`] and, for each device, the last [`Build`]. A [`Builder`] makes builds, which never
//! change; the program only swaps them in. An [`Executable`] in a build goes to the [loader](crate::load).

mod arguments;
mod binary;
mod builder;
mod parse;
mod state;
mod words;

pub use arguments::{ArgumentBlock, Value};
pub use binary::{Binary, Build, Executable, Failure};
pub use builder::{Builder, Material};
pub use parse::OptionError;
pub use state::{Origin, Pending, Program, Refusal, Slot, Stage, Status};

pub use crate::types::{Access, AddressSpace, Argument, ArgumentKind, ImageKind, KernelSignature, Qualifiers};
pub use crate::types::{BuildOptions, Directive, Flag, LanguageVersion};
pub use crate::types::{CpuData, DeviceCode, DeviceData, KernelCode, Relocation, RelocationKind, Segment};
pub use crate::types::{Derived, FreeGroups, PtxData, PtxEntry};
