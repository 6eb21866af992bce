//! Images that are a plane of a VA-API surface.

use std::sync::atomic::{AtomicBool, Ordering};

use opencl_sys::{cl_context_properties, cl_int};

use crate::{
    error::{Result, ensure},
    os::libva::Display,
};

pub const CL_CONTEXT_VA_API_DISPLAY_INTEL: cl_context_properties = 0x4097;
const ALREADY_ACQUIRED: cl_int = -1100;
const NOT_ACQUIRED: cl_int = -1101;

pub struct MediaPlane {
    pub display: Display,
    pub surface: u32,
    /// Where the application had the surface's number, which is what it gets back when it asks.
    pub surface_address: usize,
    pub plane: u32,
    /// Whether it is OpenCL's, as of the commands that have been enqueued.
    is_acquired: AtomicBool,
}

impl MediaPlane {
    pub fn new(display: Display, surface: u32, surface_address: usize, plane: u32) -> Self {
        Self { display, surface, surface_address, plane, is_acquired: AtomicBool::new(false) }
    }

    pub fn check_acquired(&self) -> Result<()> {
        ensure(self.is_acquired.load(Ordering::Relaxed), NOT_ACQUIRED, "the VA-API surface has not been acquired")
    }

    pub fn check_released(&self) -> Result<()> {
        ensure(self.check_acquired().is_err(), ALREADY_ACQUIRED, "the VA-API surface has been acquired already")
    }

    pub fn set_acquired(&self, is_acquired: bool) {
        self.is_acquired.store(is_acquired, Ordering::Relaxed);
    }
}
