//! Facts about a function that LLVM's C API does not give: dominance, loops, and how values differ between work-items.

mod alignment;
mod cfg;
mod facts;
mod graph;
mod polls;
mod shape;
mod structure;
mod transfer;
mod usual;

pub use alignment::LowZeros;
pub use cfg::Cfg;
pub use facts::{KernelFacts, bottom_up};
pub use graph::{Graph, Loops, common_ancestor};
pub use polls::{is_ended_by, is_shared_access, keeps_to_itself};
pub use shape::{Rules, Shape, Shapes, Stride};
pub use structure::{Node, Structure};
pub use transfer::{Guess, guess_of};
pub use usual::note_usual_stride;
