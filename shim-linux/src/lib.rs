//! The OpenCL ICD.
