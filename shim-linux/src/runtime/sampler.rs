//! Samplers.

use opencl_sys::*;

use super::{Context, Shared};

pub struct Sampler {
    pub context: Shared<Context>,
    pub normalized: bool,
    /// From `CL_ADDRESS_NONE` to `CL_ADDRESS_MIRRORED_REPEAT`.
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_sampler_properties>,
}

impl Sampler {
    /// The sampler as OpenCL C's `CLK_` constants spell it.
    pub fn bits(&self) -> u64 {
        const CLK_FILTER_NEAREST: u32 = 0x10;
        const CLK_FILTER_LINEAR: u32 = 0x20;
        let filter = if self.filter == CL_FILTER_LINEAR { CLK_FILTER_LINEAR } else { CLK_FILTER_NEAREST };
        // The API and the language list the addressing modes in the same order.
        (u32::from(self.normalized) | (self.addressing - CL_ADDRESS_NONE) << 1 | filter).into()
    }
}
