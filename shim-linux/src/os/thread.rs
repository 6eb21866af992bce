//! Threads of the driver's own.

use std::{io, mem::MaybeUninit, ptr};

use super::processors::Mask;

/// Signals that a thread raises by its own action. Blocking them would bypass the application's crash handler.
const SYNCHRONOUS: [libc::c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];

/// What applications expect of a thread that runs their callbacks.
const STACK_SIZE: usize = 8 << 20;

/// Starts a detached thread that takes none of the signals meant for the application.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let (mut blocked, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills `blocked` before it is read. The new thread inherits the mask, so it never has another.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for signal in SYNCHRONOUS {
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), previous.as_mut_ptr());
    }
    // The starter may be pinned to one core, as OpenMP's threads often are, and all of ours would then share that core.
    let processors = Mask::of_process();
    let spawned = std::thread::Builder::new().name(name.into()).stack_size(STACK_SIZE).spawn(move || {
        processors.adopt();
        work();
    });
    // SAFETY: the call above filled `previous`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    spawned.map(drop)
}

/// A nonzero number that no other live thread has.
pub fn current() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}
