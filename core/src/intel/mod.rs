//! Intel Gen GPUs: the device table, kernel payloads, and state and command emission.

pub mod payload;
