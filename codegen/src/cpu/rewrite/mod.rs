//! Changes to scalar code, before and after lanes are made.

pub mod bind;
pub mod bundles;
pub mod callees;
mod carried;
pub mod chains;
mod digits;
pub mod fit;
pub mod floats;
pub mod ids;
pub mod indices;
pub mod legalise;
pub mod majority;
pub mod neighbours;
pub mod pauses;
pub mod planes;
pub mod polish;
pub mod prefetch;
pub mod private;
pub mod regions;
pub mod schedule;
pub mod shorts;
pub mod windows;
