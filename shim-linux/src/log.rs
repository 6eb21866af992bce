//! `CRULLER_LOG`: why a call failed or a device is hidden.

use std::{fmt, io::Write, sync::LazyLock};

use crate::os::without_signals;

static ENABLED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("CRULLER_LOG").is_some_and(|value| !value.is_empty() && value != "0"));

/// Prints one line on standard error if `CRULLER_LOG` is set.
macro_rules! log {
    ($($message:tt)*) => { $crate::log::write(format_args!($($message)*)) };
}
pub(crate) use log;

#[cold]
pub fn write(message: fmt::Arguments<'_>) {
    if *ENABLED {
        warn(message);
    }
}

/// Prints one line on standard error, for a loss that no call can report.
pub fn warn(message: fmt::Arguments<'_>) {
    // One write keeps lines of different threads apart. A closed standard error is no reason to fail a call.
    let _ = without_signals(|| std::io::stderr().write_all(format!("cruller: {message}\n").as_bytes()));
}
