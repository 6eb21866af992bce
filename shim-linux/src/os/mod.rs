//! What the driver needs from Linux, wrapped so that it stays a well-behaved guest in its host process.

pub mod architecture;
mod child;
pub mod clock;
pub mod environment;
mod float_mode;
pub mod fork;
pub mod futex;
pub mod heap;
pub mod libva;
pub mod limits;
mod lock;
mod pages;
pub mod processors;
pub mod sanitizer;
mod signals;
mod spawn;
pub mod stack;
pub mod thread;

pub use child::Child;
pub use float_mode::in_default_float_mode;
pub use lock::{ForkSafeLock, Lock};
pub use pages::{PAGE_SIZE, Pages, is_mapped, page_size};
pub use signals::without_signals;
