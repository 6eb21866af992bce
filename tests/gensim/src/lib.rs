//! A simulated Intel GPU of generations 7 to 12LP. `docs/gensim.md` is its manual.
//!
//! [`Device`] stands in for Linux's i915 driver and takes ioctls. [`Machine`] is the bare GPU beneath it, and runs a
//! batch on memory that the caller owns.

mod bits;
mod command;
mod config;
mod eu;
mod i915;
mod isa;
mod machine;
mod memory;
mod message;
mod model;
mod report;
mod stats;
mod surface;

pub use config::{Config, Fault, Session};
pub use i915::{Device, Errno, Node};
pub use machine::{Machine, Region};
pub use model::Model;
pub use report::{Check, Violation};
pub use stats::Stats;
