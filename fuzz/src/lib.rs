//! What must hold of `cruller-core` for any input. Each function or reader is a fuzz target, and a seeded test runs it too.

mod binaries;
mod foreign;
mod heap;
mod options;
mod printf;
mod relocation;
mod sample;
mod state;

pub use binaries::own_binaries;
pub use foreign::Reader;
pub use options::options;
pub use printf::intel_printf;
pub use relocation::relocation;
pub use state::program_state;
