//! Child processes that the application does not notice: no `wait` of its own sees them, and it gets no `SIGCHLD`.
//!
//! Only a child with no exit signal is hidden like that, and `exec` gives every process the signal back. So a *keeper*
//! stands between: a child that shares our memory, never calls `exec`, starts the program and waits for it. A thread of
//! ours in turn waits for the keeper, so nothing stays a zombie, and the program's time counts as that of our children.

use std::{
    ffi::{OsString, c_int, c_void},
    io,
    mem::{MaybeUninit, offset_of},
    os::{fd::BorrowedFd, unix::process::ExitStatusExt},
    process::ExitStatus,
    ptr,
    sync::{
        Arc, OnceLock,
        mpsc::{self, Receiver, RecvTimeoutError, TryRecvError},
    },
    time::Duration,
};

use super::{architecture::AUDIT_ARCH, spawn::Spawn, thread};

/// How long a child that we may not kill has to end by itself.
const PATIENCE: Duration = Duration::from_secs(2);
const KEEPER_STACK_SIZE: usize = 256 << 10;

unsafe extern "C" {
    /// `clone` by the name that ThreadSanitizer leaves alone. It takes every `clone` for a `fork`.
    fn __clone(run: extern "C" fn(*mut c_void) -> c_int, stack: *mut c_void, flags: c_int, data: *mut c_void) -> c_int;
    fn closefrom(first: c_int);
}

/// A child that is killed when this is dropped.
pub struct Child {
    id: libc::pid_t,
    life: Arc<Life>,
    /// Disconnects once the child and its keeper have been reaped.
    reaped: Receiver<()>,
}

/// What the keeper reports.
#[derive(Default)]
struct Life {
    started: OnceLock<io::Result<libc::pid_t>>,
    status: OnceLock<ExitStatus>,
}

impl Child {
    /// Starts a program as [`Spawn::new`] describes.
    pub fn start(command: &[OsString], environment: Vec<OsString>, streams: [BorrowedFd<'_>; 3]) -> io::Result<Self> {
        let life = Arc::<Life>::default();
        let job = Job { spawn: Spawn::new(command, environment, streams)?, life: life.clone() };
        let (until_reaped, reaped) = mpsc::channel();
        thread::spawn("cruller-reaper", move || {
            job.run();
            drop(until_reaped);
        })?;
        match life.started.wait() {
            &Ok(id) => Ok(Self { id, life, reaped }),
            Err(error) => Err(error.raw_os_error().map_or(error.kind().into(), io::Error::from_raw_os_error)),
        }
    }

    pub fn id(&self) -> libc::pid_t {
        self.id
    }

    pub fn is_running(&self) -> bool {
        self.life.status.get().is_none() && self.reaped.try_recv() == Err(TryRecvError::Empty)
    }

    /// Kills the child if it still runs, and says how it ended, if that is known.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        // SAFETY: `kill` touches no memory, and the id has just been shown to be still our child's.
        let is_refused = self.is_running() && unsafe { libc::kill(self.id, libc::SIGKILL) } != 0;
        // An application that has given up root may no longer kill what it started.
        let limit = if is_refused { PATIENCE } else { Duration::MAX };
        let is_reaped = self.reaped.recv_timeout(limit) == Err(RecvTimeoutError::Disconnected);
        self.life.status.get().copied().filter(|_| is_reaped)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Job {
    spawn: Spawn,
    life: Arc<Life>,
}

impl Job {
    /// Returns when the program has ended. The keeper borrows this thread's stack and thread-local storage meanwhile.
    fn run(&self) {
        let mut stack = MaybeUninit::<[u128; KEEPER_STACK_SIZE / size_of::<u128>()]>::uninit();
        // A debugger would take a traced keeper for a thread.
        let flags = libc::CLONE_VM | libc::CLONE_UNTRACED;
        let (top, data) = (stack.as_mut_ptr().wrapping_add(1).cast(), ptr::from_ref(self).cast_mut().cast());
        // SAFETY: the stack and the job outlive the keeper, as this thread does nothing but wait for it.
        let keeper = (!is_under_valgrind()).then(|| unsafe { __clone(keep, top, flags, data) });
        match keeper.filter(|&id| id > 0) {
            Some(keeper) => {
                let status = wait_for(keeper);
                // These count only if the keeper itself was killed.
                _ = self.life.started.set(Err(io::ErrorKind::Interrupted.into()));
                _ = status.map(|status| self.life.status.set(status));
            }
            // Emulators know only threads and forks. There the program is an ordinary child.
            None => self.start_and_wait(|| {}),
        }
    }

    fn start_and_wait(&self, once_started: impl FnOnce()) {
        let started = self.spawn.start().inspect(|_| once_started());
        let id = started.as_ref().ok().copied();
        _ = self.life.started.set(started);
        _ = id.and_then(wait_for).map(|status| self.life.status.set(status));
    }
}

/// The keeper. It can be killed at any time, and so must not allocate. All signals that can be are blocked.
extern "C" fn keep(job: *mut c_void) -> c_int {
    // SAFETY: `Job::run` passes itself. The calls change only this process, which has its own copies of the signal
    // actions, the descriptors and the working directory.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        libc::prctl(libc::PR_SET_NAME, c"cruller-keeper".as_ptr());
        // If the application ignores it, the program's status would be lost.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        (*job.cast::<Job>()).start_and_wait(|| {
            closefrom(0);
            libc::chdir(c"/".as_ptr());
            allow_only_waiting();
        });
    }
    0
}

/// The keeper stays root when the application gives that up, yet the application can still write its stack.
fn allow_only_waiting() {
    let step = |code: u32, k, jt, jf| libc::sock_filter { code: code as u16, k, jt, jf };
    let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
    let skip = |value, if_equal, if_not| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, if_equal, if_not);
    let answer = |verdict| step(libc::BPF_RET | libc::BPF_K, verdict, 0, 0);
    let mut steps = [
        load(offset_of!(libc::seccomp_data, arch)),
        skip(AUDIT_ARCH, 0, 4),
        load(offset_of!(libc::seccomp_data, nr)),
        skip(libc::SYS_futex as u32, 3, 0),
        skip(libc::SYS_wait4 as u32, 2, 0),
        skip(libc::SYS_exit as u32, 1, 0),
        answer(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        answer(libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter is complete, and binds only the caller.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as libc::c_ulong, &raw const filter);
    }
}

/// Reaps a child. The C library's `waitpid` would write to the thread-local storage that the keeper has borrowed.
fn wait_for(id: libc::pid_t) -> Option<ExitStatus> {
    let mut status: c_int = 0;
    loop {
        // SAFETY: `status` is a place for the status, and the resource usage may be left out.
        if unsafe { libc::syscall(libc::SYS_wait4, id, &raw mut status, libc::__WALL, ptr::null::<c_void>()) } > 0 {
            return Some(ExitStatus::from_raw(status));
        }
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
}

/// Valgrind ends the process at a `clone` that it does not know.
fn is_under_valgrind() -> bool {
    std::env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("vgpreload_core"))
}
