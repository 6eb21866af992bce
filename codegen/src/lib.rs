//! The compiler of the Cruller OpenCL driver.

mod error;
mod glue;
mod ir;

use error::{Error, Result};
