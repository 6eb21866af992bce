//! Writing to files and pipes, which may raise signals that are not the application's to take.

use std::{io, mem::MaybeUninit, ptr};

/// For a pipe with no reader, and for a file at the process's size limit. Both go to the thread that wrote.
const OF_WRITING: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

fn set_of(signals: impl IntoIterator<Item = libc::c_int>) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call fills the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

/// Runs `write`, whose failure is then only its result.
pub fn without_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let (mut mask, mut pending) = (set_of([]), set_of([]));
    // SAFETY: the sets are valid, and the mask is put back below.
    unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(OF_WRITING), &mut mask);
        libc::sigpending(&mut pending);
    }
    let result = write();
    // SAFETY: the sets are valid, and the signal's details may be left out.
    unsafe {
        if result.is_err() {
            // One that was pending before is the application's own.
            let ours = set_of(OF_WRITING.into_iter().filter(|&signal| libc::sigismember(&pending, signal) == 0));
            libc::sigtimedwait(&ours, ptr::null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 });
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
    }
    result
}
