//! Environment variables.

use std::{
    ffi::OsString,
    path::{self, PathBuf},
};

/// A variable that is set and not empty. Ours choose what code runs and which files are written, so a set-user-ID
/// program ignores them.
pub fn variable(name: &str) -> Option<OsString> {
    // SAFETY: `getauxval` has no preconditions.
    let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    std::env::var_os(name).filter(|value| !value.is_empty() && !is_privileged)
}

/// A [`variable`] as an absolute path, which outlasts a change of directory.
pub fn path(name: &str) -> Option<PathBuf> {
    path::absolute(variable(name)?).ok()
}

/// Whether a [`variable`] is set to anything but 0.
pub fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value != "0")
}
