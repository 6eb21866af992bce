//! What happens before `main`: the choice of driver, and the whole life of a sandboxed child.
//!
//! A child does its work here because the test runner has not yet started a thread, printed a line or ignored
//! SIGPIPE, so the driver meets the process that a plain C program would give it.

use std::env;

use crate::paths::build_folder;

/// Holds the distance from [`start`] to the function that a child is to run.
pub(crate) const CHILD_VARIABLE: &str = "CRULLER_TEST_CHILD";

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

/// The value of [`CHILD_VARIABLE`] that names `function` in any process of this executable.
pub(crate) fn child_token(function: fn()) -> String {
    (function as usize).wrapping_sub(START as usize).to_string()
}

extern "C" fn start() {
    let Some(distance) = env::var(CHILD_VARIABLE).ok().and_then(|token| token.parse::<usize>().ok()) else {
        return select_driver();
    };
    // SAFETY: no other thread exists before `main`. The parent is this same executable, and measured the distance to a
    // `fn()` in it.
    let function = unsafe {
        env::remove_var(CHILD_VARIABLE);
        std::mem::transmute::<usize, fn()>((START as usize).wrapping_add(distance))
    };
    std::process::exit(if std::panic::catch_unwind(function).is_ok() { 0 } else { 101 });
}

fn select_driver() {
    let driver = env::var_os("CRULLER_TEST_DRIVER").unwrap_or_else(|| build_folder().join("libcruller.so").into());
    // SAFETY: no other thread exists before `main`.
    unsafe {
        env::set_var("OCL_ICD_VENDORS", driver);
        env::set_var("CRULLER_CACHE_DIR", "off");
    }
}
