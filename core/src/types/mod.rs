//! The plain types that the other modules share. They are public through `program`, `compiler` and `intel`.

mod code;
mod effort;
mod machine;
mod options;
pub mod payload;
mod platform;
mod processor;
mod ptx;
mod signature;

pub use {code::*, effort::*, machine::*, options::*, platform::*, processor::*, ptx::*, signature::*};
