//! The device that a program is built for.

use alloc::{string::String, vec::Vec};
use core::fmt;

use super::{Cpu, LanguageVersion, Platform};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// A processor.
    Cpu(Cpu),
    /// An Intel Gen GPU.
    Gen(&'static Platform),
    /// An NVIDIA GPU.
    Nvidia {
        /// The compute capability: 90 for `sm_90`.
        sm: u16,
    },
    /// One that Cruller runs nothing on, by name.
    Other(&'static str),
}

impl Machine {
    /// Whether this machine runs code that was built for `built_for`.
    pub fn runs(&self, built_for: &Self) -> bool {
        match (self, built_for) {
            (Self::Cpu(own), Self::Cpu(other)) => own.runs(other),
            (Self::Gen(own), Self::Gen(other)) => own.runs_code_of(other),
            (Self::Nvidia { sm: own }, Self::Nvidia { sm: other }) => own >= other,
            _ => false,
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Cpu(cpu) => write!(formatter, "cpu ({})", cpu.model),
            Self::Gen(platform) => write!(formatter, "{} ({})", platform.name, platform.code_name),
            Self::Nvidia { sm } => write!(formatter, "sm_{sm}"),
            Self::Other(name) => formatter.write_str(name),
        }
    }
}

/// All that a compiler knows about a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its instruction set.
    pub machine: Machine,
    /// The versions of OpenCL C that it takes.
    pub languages: Vec<LanguageVersion>,
    /// Its extensions, such as `cl_khr_fp64`. Each is also a macro.
    pub extensions: Vec<String>,
    /// Its OpenCL C 3.0 features, such as `__opencl_c_images`.
    pub features: Vec<String>,
    /// Further macros, as `NAME` or `NAME=VALUE`: `__OPENCL_VERSION__`, `__IMAGE_SUPPORT__`, `FP_FAST_FMA`,
    /// `CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE` and the like.
    pub macros: Vec<String>,
}
