//! The one error type of this crate.

use alloc::collections::TryReserveError;
use core::fmt;

/// Why the core could not do what was asked. Making one allocates nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The heap is exhausted.
    OutOfMemory,
    /// The device's memory is exhausted.
    OutOfDeviceMemory,
    /// The input breaks the rules of its format; the sentence names the bad field.
    Malformed(&'static str),
    /// The input is well formed, but cannot be used here; the sentence says why.
    Unsupported(&'static str),
    /// The request needs a compiler, and there is none.
    NoCompiler,
    /// The device failed; the sentence says how.
    Device(&'static str),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = core::result::Result<T, E>;

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::OutOfMemory => "out of memory",
            Self::OutOfDeviceMemory => "out of device memory",
            Self::NoCompiler => "no compiler is available",
            Self::Malformed(why) | Self::Unsupported(why) | Self::Device(why) => why,
        })
    }
}

impl core::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

impl From<hashbrown::TryReserveError> for Error {
    fn from(_: hashbrown::TryReserveError) -> Self {
        Self::OutOfMemory
    }
}
