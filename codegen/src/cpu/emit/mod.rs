//! Builds a kernel's entry point: loops over groups ([`entry`]) and rows ([`slices`]) around the regions' code, which is
//! copied for one work-item or made wide for several ([`widen`]).

mod entry;
mod slices;
mod widen;

pub use entry::Entry;
pub use widen::Emission;
