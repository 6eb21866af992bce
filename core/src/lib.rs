//! The OS-free core of the Cruller OpenCL driver.
#![no_std]
