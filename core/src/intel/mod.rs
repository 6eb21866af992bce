//! Intel Gen GPUs: the device table, kernel payloads, and state and command emission.

pub mod payload;
mod platform;

pub use platform::{
    Features, Generation, LOCAL_MEMORY_SIZE, MAX_GROUP_SIZE, MAX_SCRATCH_SIZE, PLATFORMS, Pipeline, Platform,
};
