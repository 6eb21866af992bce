//! The error that every layer of the driver returns.

use std::{borrow::Cow, fmt};

use opencl_sys::cl_int;

/// An OpenCL error code, with the reason that `CRULLER_LOG` prints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: cl_int,
    pub reason: Cow<'static, str>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub const OUT_OF_HOST_MEMORY: Self =
        Self { code: opencl_sys::CL_OUT_OF_HOST_MEMORY, reason: Cow::Borrowed("the host is out of memory") };

    pub fn new(code: cl_int, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { code, reason: reason.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (error {})", self.reason, self.code)
    }
}

impl std::error::Error for Error {}

impl From<cruller_core::Error> for Error {
    fn from(error: cruller_core::Error) -> Self {
        let code = match error {
            cruller_core::Error::OutOfMemory => opencl_sys::CL_OUT_OF_HOST_MEMORY,
            _ => opencl_sys::CL_OUT_OF_RESOURCES,
        };
        Self::new(code, error.to_string())
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::OUT_OF_HOST_MEMORY
    }
}

/// Fails with `code`.
pub fn fail<T>(code: cl_int, reason: impl Into<Cow<'static, str>>) -> Result<T> {
    Err(Error::new(code, reason))
}

/// Fails with `code` unless `condition` holds. `reason` describes the failure.
pub fn ensure(condition: bool, code: cl_int, reason: &'static str) -> Result<()> {
    if condition { Ok(()) } else { fail(code, reason) }
}

/// Turns a missing value into an error.
pub trait OrFail<T> {
    fn or_fail(self, code: cl_int, reason: &'static str) -> Result<T>;
}

impl<T> OrFail<T> for Option<T> {
    fn or_fail(self, code: cl_int, reason: &'static str) -> Result<T> {
        self.ok_or_else(|| Error::new(code, reason))
    }
}
