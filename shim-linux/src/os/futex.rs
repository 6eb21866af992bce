//! Sleeping on a word of memory.

use std::{ptr, sync::atomic::AtomicU32};

fn futex(word: &AtomicU32, operation: libc::c_int, value: u32) {
    let no_timeout = ptr::null::<libc::timespec>();
    // SAFETY: the word is alive for the whole call, and neither operation writes to it.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, no_timeout) };
}

/// Sleeps if `word` still holds `expected`. May return early, so callers check again.
pub fn wait(word: &AtomicU32, expected: u32) {
    futex(word, libc::FUTEX_WAIT, expected);
}

/// Wakes up to `count` threads that sleep on `word`.
pub fn wake(word: &AtomicU32, count: u32) {
    futex(word, libc::FUTEX_WAKE, count.min(i32::MAX as u32));
}
