//! Why a build failed.

use std::fmt;

/// A message for the build log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Error {
        Error(message.into())
    }

    /// A failure whose diagnostics are in the log already.
    pub fn already_logged() -> Error {
        Error(String::new())
    }

    /// The message as lines of a build log.
    pub fn for_log(&self) -> String {
        let message = self.0.strip_prefix("error: ").unwrap_or(&self.0).trim_end();
        if message.is_empty() { String::new() } else { format!("error: {message}\n") }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error(message)
    }
}

impl From<cruller_core::Error> for Error {
    fn from(error: cruller_core::Error) -> Error {
        Error(error.to_string())
    }
}

impl From<inkwell::support::LLVMString> for Error {
    fn from(message: inkwell::support::LLVMString) -> Error {
        Error(message.to_string())
    }
}
