//! Threads of the driver's own.

use std::{cell::Cell, io, mem::MaybeUninit, ptr};

use super::{Pages, processors::Mask, sanitizer};

/// Signals that a thread raises by its own action. Blocking them would bypass the application's crash handler.
const SYNCHRONOUS: [libc::c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];

/// What applications expect of a thread that runs their callbacks.
const STACK_SIZE: usize = 8 << 20;
/// The C library aborts if a new thread cannot allocate its thread-local variables. So none starts unless this much is
/// left beside its stack, which other threads will not use up in the meantime.
const MARGIN: usize = 16 << 20;

/// Starts a detached thread that takes none of the signals meant for the application.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    drop(Pages::new(STACK_SIZE + MARGIN)?);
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
        sanitizer::in_driver(work);
    });
    // SAFETY: the call above filled `previous`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    spawned.map(drop)
}

/// Has the C library allocate this thread's copy of the library's thread-local variables. It does so on their first
/// use, and aborts if there is no memory then.
#[inline]
pub fn allocate_locals() {
    thread_local!(static ANY: Cell<u8> = const { Cell::new(0) });
    ANY.with(|any| _ = std::hint::black_box(any));
}

/// A nonzero number that no other live thread has.
pub fn current() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}
