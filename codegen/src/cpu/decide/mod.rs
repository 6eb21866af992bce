//! Choices between ways to run a kernel, all of which are right. Nothing here changes it.

mod model;
pub mod orientation;
pub mod plan;
pub mod traversal;
pub mod vectors;
