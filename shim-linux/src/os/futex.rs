//! Sleeping on a word of memory.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Instant,
};

use rustix::thread::futex::{self, Flags};

/// Sleeps if `word` still holds `expected`. May return early, so callers check again.
pub fn wait(word: &AtomicU32, expected: u32) {
    _ = futex::wait(word, Flags::PRIVATE, expected, None);
}

/// Sleeps while `word` holds `expected`. Returns `false` if it still does at `deadline`.
pub fn wait_for_change(word: &AtomicU32, expected: u32, deadline: Instant) -> bool {
    while word.load(Ordering::SeqCst) == expected {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
        _ = futex::wait(word, Flags::PRIVATE, expected, left.try_into().ok().as_ref());
    }
    true
}

/// Wakes up to `count` threads that sleep on `word`.
pub fn wake(word: &AtomicU32, count: u32) {
    _ = futex::wake(word, Flags::PRIVATE, count.min(i32::MAX as u32));
}
