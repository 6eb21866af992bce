//! Questions about a kernel. Nothing here changes it.

pub mod access;
pub mod contested;
pub mod counts;
pub mod effort;
pub mod forms;
pub mod interleaving;
pub mod nearby;
pub mod operations;
pub mod packing;
pub mod polls;
pub mod range_loops;
pub mod rows;
pub mod tables;
