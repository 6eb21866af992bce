//! What must hold of `cruller-core` for any input. Each function is a fuzz target, and a seeded test runs it too.

mod binaries;
mod heap;
mod options;
mod relocation;
mod sample;
mod state;

pub use binaries::{foreign_binaries, own_binaries};
pub use options::options;
pub use relocation::relocation;
pub use state::program_state;
