//! What is asked of a [`Compiler`](crate::Compiler), and what it answers.

mod effort;
mod request;
mod target;
pub mod wire;

pub use effort::{Effort, Fit, Fitting, Known};
pub use request::{Action, FileUse, Header, Input, Language, Output, Request, Response, Specialization, digest};
pub use target::{Cpu, CpuFeatures, Machine, Target};
