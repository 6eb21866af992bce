//! Kernel files: OpenCL C whose `//!` lines give a launch, its inputs and its expected outputs.
//! `tests/kernels/README.md` describes the format.

mod case;
mod element;
mod execute;
mod faults;
mod formula;
mod target;

pub use case::Case;
pub use execute::{Outcome, Outputs, execute};
pub use target::Target;
