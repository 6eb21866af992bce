//! Checking a kernel's range, choosing its work-groups, and cutting it into runs of groups of one size.

mod cut;
mod plan;

pub use cut::{Span, boxes, runs};
pub use plan::{Fault, Limits, NdRange, Planner, RangeError};
