//! The harness of the end-to-end tests: OpenCL through the system's ICD loader, as an application sees it.
//!
//! Every program that links this crate is pointed at the `libcruller.so` of its own build, with the disk cache off.
//! `CRULLER_TEST_DRIVER` names another driver (an `.icd` file or a library), to prove a test against a peer.
//!
//! A test whose tools are missing fails. One that needs hardware is marked `#[ignore = "needs ..."]`.

pub mod differential;
pub mod kernel_file;
mod objects;
mod paths;
mod producer;
pub mod raw;
mod sandbox;
mod startup;

pub use objects::{Arg, Cl, Kernel, Local, Memory, Program, Sampler};
pub use paths::{artifact, project_file};
pub use producer::Producer;
pub use sandbox::{Finished, Sandbox};
