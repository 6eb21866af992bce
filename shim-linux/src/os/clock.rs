//! The clock behind profiling, traces and the host and device timers.

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

fn nanoseconds(time: Timespec) -> u64 {
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Nanoseconds of `CLOCK_MONOTONIC`.
pub fn now() -> u64 {
    nanoseconds(clock_gettime(ClockId::Monotonic))
}

/// The clock's step in nanoseconds.
pub fn resolution() -> u64 {
    nanoseconds(clock_getres(ClockId::Monotonic)).max(1)
}

/// Spins until `done`, for at most about `nanoseconds`. Returns whether it was done.
pub fn spin_until(nanoseconds: u64, mut done: impl FnMut() -> bool) -> bool {
    const CHECKS_PER_CLOCK_READ: usize = 32;
    let mut deadline = None;
    loop {
        for _ in 0..CHECKS_PER_CLOCK_READ {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        let time = now();
        if time >= *deadline.get_or_insert(time + nanoseconds) {
            return false;
        }
    }
}
