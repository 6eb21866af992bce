//! Sleeping on a word of memory.

use std::{
    ptr,
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant},
};

fn futex(word: &AtomicU32, operation: libc::c_int, value: u32, timeout: Option<Duration>) {
    let timeout =
        timeout.map(|time| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() });
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the word is alive for the whole call, and neither operation writes to it.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, timeout) };
}

/// Sleeps if `word` still holds `expected`. May return early, so callers check again.
pub fn wait(word: &AtomicU32, expected: u32) {
    futex(word, libc::FUTEX_WAIT, expected, None);
}

/// Sleeps while `word` holds `expected`. Returns `false` if it still does at `deadline`.
pub fn wait_for_change(word: &AtomicU32, expected: u32, deadline: Instant) -> bool {
    while word.load(Ordering::SeqCst) == expected {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
        futex(word, libc::FUTEX_WAIT, expected, Some(left));
    }
    true
}

/// Wakes up to `count` threads that sleep on `word`.
pub fn wake(word: &AtomicU32, count: u32) {
    futex(word, libc::FUTEX_WAKE, count.min(i32::MAX as u32), None);
}
