//! What is asked of a [`Compiler`](crate::Compiler), and what it answers.

mod request;
pub mod wire;

pub use request::{Action, FileUse, Header, Input, Language, Output, Request, Response, Specialization, digest};

pub use crate::types::{Architecture, Cpu, CpuFeatures, Effort, Fit, Fitting, Known, Machine, Target};
