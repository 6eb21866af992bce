//! The OS-free core of the Cruller OpenCL driver.
#![no_std]
#![deny(missing_docs)]

extern crate alloc;

pub mod abi;
pub mod intel;
pub mod program;
