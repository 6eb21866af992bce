//! The host's processor as an OpenCL device.
