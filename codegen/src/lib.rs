//! The compiler of the Cruller OpenCL driver.
