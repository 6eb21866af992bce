//! All that the library needs to know of the architecture that it runs on. Each has a module with the same items.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod own;

pub use own::*;
