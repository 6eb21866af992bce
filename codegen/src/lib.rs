//! The compiler of the Cruller OpenCL driver.

mod error;
mod ir;

use error::{Error, Result};
