//! The clock behind profiling, traces and the host and device timers.

const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;

fn read(query: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both queries write one `timespec`, and every Linux has this clock.
    unsafe { query(CLOCK, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Nanoseconds of `CLOCK_MONOTONIC`.
pub fn now() -> u64 {
    read(libc::clock_gettime)
}

/// The clock's step in nanoseconds.
pub fn resolution() -> u64 {
    read(libc::clock_getres).max(1)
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
