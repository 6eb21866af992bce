//! Child processes, in a host that may ignore `SIGCHLD` or reap children that it did not start.

use std::{
    ffi::{CString, OsString},
    io,
    mem::MaybeUninit,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::{ffi::OsStringExt, process::ExitStatusExt},
    },
    process::ExitStatus,
    ptr,
};

/// A child that is killed and reaped when this is dropped.
pub struct Child {
    /// None once it has been reaped.
    id: Option<libc::pid_t>,
}

fn c_strings(strings: impl IntoIterator<Item = OsString>) -> io::Result<Vec<CString>> {
    strings.into_iter().map(|string| Ok(CString::new(string.into_vec())?)).collect()
}

fn pointers(strings: &[CString]) -> Vec<*mut libc::c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

impl Child {
    /// Starts the program `command[0]`, an absolute path, with `streams`, all numbered above 2, as its descriptors 0 to 2.
    ///
    /// It inherits no other descriptor, no working directory and no signal settings, which `std::process` cannot
    /// promise without a full `fork`. It has a process group of its own, so Ctrl-C reaches only the application.
    pub fn start(command: &[OsString], environment: Vec<OsString>, streams: [BorrowedFd<'_>; 3]) -> io::Result<Self> {
        const FLAGS: libc::c_int =
            libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETPGROUP;

        let (command, environment) = (c_strings(command.iter().cloned())?, c_strings(environment)?);
        let (command, environment) = (pointers(&command), pointers(&environment));
        let (mut actions, mut attributes, mut signals) =
            (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
        let (actions, attributes, signals) = (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());
        let mut id = 0;
        // SAFETY: each structure is initialised before its use and destroyed after it, and the two lists are
        // null-terminated pointers into strings that outlive the block.
        let error = unsafe {
            libc::posix_spawnattr_init(attributes);
            libc::posix_spawnattr_setflags(attributes, FLAGS as libc::c_short);
            libc::sigemptyset(signals);
            libc::posix_spawnattr_setsigmask(attributes, signals);
            libc::sigfillset(signals);
            libc::posix_spawnattr_setsigdefault(attributes, signals);

            libc::posix_spawn_file_actions_init(actions);
            let errors = [
                libc::posix_spawn_file_actions_adddup2(actions, streams[0].as_raw_fd(), 0),
                libc::posix_spawn_file_actions_adddup2(actions, streams[1].as_raw_fd(), 1),
                libc::posix_spawn_file_actions_adddup2(actions, streams[2].as_raw_fd(), 2),
                libc::posix_spawn_file_actions_addclosefrom_np(actions, 3),
                libc::posix_spawn_file_actions_addchdir_np(actions, c"/".as_ptr()),
            ];
            let error = errors.into_iter().find(|&error| error != 0).unwrap_or_else(|| {
                libc::posix_spawn(&mut id, command[0], actions, attributes, command.as_ptr(), environment.as_ptr())
            });
            libc::posix_spawn_file_actions_destroy(actions);
            libc::posix_spawnattr_destroy(attributes);
            error
        };
        if error == 0 { Ok(Self { id: Some(id) }) } else { Err(io::Error::from_raw_os_error(error)) }
    }

    pub fn id(&self) -> Option<libc::pid_t> {
        self.id
    }

    /// Whether the child still runs. If not, it is reaped.
    pub fn is_running(&mut self) -> bool {
        // SAFETY: the status may be left out.
        self.id = self.id.filter(|&id| unsafe { libc::waitpid(id, ptr::null_mut(), libc::WNOHANG) } == 0);
        self.id.is_some()
    }

    /// Kills the child if it still runs, and says how it ended, unless the host has taken that.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        let id = self.id.take()?;
        let mut status = 0;
        // SAFETY: `status` is a place for the status.
        let mut wait = |flags| unsafe { libc::waitpid(id, &mut status, flags) };
        let mut waited = wait(libc::WNOHANG);
        if waited == 0 {
            // SAFETY: `kill` touches no memory, and the id has just been shown to be still our child's.
            unsafe { libc::kill(id, libc::SIGKILL) };
        }
        while waited == 0 || waited < 0 && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {
            waited = wait(0);
        }
        (waited == id).then(|| ExitStatus::from_raw(status))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}
