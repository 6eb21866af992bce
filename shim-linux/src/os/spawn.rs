//! `posix_spawn`, with everything that allocates done beforehand.

use std::{
    ffi::{CString, OsString, c_char, c_int},
    io,
    mem::MaybeUninit,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::ffi::OsStringExt,
    },
    ptr,
};

/// A program that is ready to start.
pub struct Spawn {
    command: StringList,
    environment: StringList,
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
}

// SAFETY: its pointers lead only to memory that it owns.
unsafe impl Send for Spawn {}

/// C strings, and a null-terminated list of pointers to them.
struct StringList {
    pointers: Vec<*mut c_char>,
    _strings: Vec<CString>,
}

impl StringList {
    fn new(strings: impl IntoIterator<Item = OsString>) -> io::Result<Self> {
        let strings: Vec<_> =
            strings.into_iter().map(|text| CString::new(text.into_vec())).collect::<Result<_, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect();
        Ok(Self { pointers, _strings: strings })
    }
}

fn check(error: c_int) -> io::Result<()> {
    if error == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(error)) }
}

impl Spawn {
    /// The program `command[0]`, an absolute path, with `streams`, all numbered above 2, as its descriptors 0 to 2.
    ///
    /// It inherits no other descriptor, no working directory and no signal settings, which `std::process` cannot
    /// promise without a full `fork`. It has a process group of its own, so Ctrl-C reaches only the application.
    pub fn new(command: &[OsString], environment: Vec<OsString>, streams: [BorrowedFd<'_>; 3]) -> io::Result<Self> {
        const FLAGS: c_int = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETPGROUP;

        let (command, environment) = (StringList::new(command.iter().cloned())?, StringList::new(environment)?);
        let (mut actions, mut attributes, mut signals) =
            (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each structure is initialised before its use, and none points into itself.
        unsafe {
            libc::posix_spawn_file_actions_init(actions.as_mut_ptr());
            libc::posix_spawnattr_init(attributes.as_mut_ptr());
            let mut spawn =
                Self { command, environment, actions: actions.assume_init(), attributes: attributes.assume_init() };
            libc::posix_spawnattr_setflags(&mut spawn.attributes, FLAGS as libc::c_short);
            libc::sigemptyset(signals.as_mut_ptr());
            libc::posix_spawnattr_setsigmask(&mut spawn.attributes, signals.as_ptr());
            libc::sigfillset(signals.as_mut_ptr());
            libc::posix_spawnattr_setsigdefault(&mut spawn.attributes, signals.as_ptr());
            for (number, stream) in (0..).zip(streams) {
                check(libc::posix_spawn_file_actions_adddup2(&mut spawn.actions, stream.as_raw_fd(), number))?;
            }
            check(libc::posix_spawn_file_actions_addclosefrom_np(&mut spawn.actions, 3))?;
            check(libc::posix_spawn_file_actions_addchdir_np(&mut spawn.actions, c"/".as_ptr()))?;
            Ok(spawn)
        }
    }

    /// The streams must still be open.
    pub fn start(&self) -> io::Result<libc::pid_t> {
        let (mut id, command, environment) = (0, self.command.pointers.as_ptr(), self.environment.pointers.as_ptr());
        // SAFETY: `new` made both lists and both structures.
        check(unsafe { libc::posix_spawn(&mut id, *command, &self.actions, &self.attributes, command, environment) })?;
        Ok(id)
    }
}

impl Drop for Spawn {
    fn drop(&mut self) {
        // SAFETY: `new` initialised both.
        unsafe {
            libc::posix_spawn_file_actions_destroy(&mut self.actions);
            libc::posix_spawnattr_destroy(&mut self.attributes);
        }
    }
}
