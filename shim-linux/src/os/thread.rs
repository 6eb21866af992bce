//! Threads of the driver's own.

use std::{io, mem::MaybeUninit, ptr};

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
    let spawned = std::thread::Builder::new().name(name.into()).stack_size(STACK_SIZE).spawn(|| {
        widen_affinity();
        work();
    });
    // SAFETY: the call above filled `previous`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    spawned.map(drop)
}

/// Lets this thread run wherever the main thread may. Its starter may be pinned to one core, as OpenMP's threads often
/// are, and all of the driver's threads would then share that core.
fn widen_affinity() {
    // SAFETY: an empty set is all zeros, each call gets a set with its size, and each index lies inside it.
    unsafe {
        let [mut own, main] = [0, libc::getpid()].map(|thread| {
            let mut cores: libc::cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(thread, size_of_val(&cores), &mut cores);
            cores
        });
        if !libc::CPU_EQUAL(&own, &main) {
            for core in (0..libc::CPU_SETSIZE as usize).filter(|core| libc::CPU_ISSET(*core, &main)) {
                libc::CPU_SET(core, &mut own);
            }
            libc::sched_setaffinity(0, size_of_val(&own), &own);
        }
    }
}

/// A nonzero number that no other live thread has.
pub fn current() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}
