//! One worker process, and the conversation with it.
//!
//! A message is its length as a little-endian `u64` and then its bytes, on a socket that is the worker's descriptor 0.

use std::{
    ffi::OsString,
    io::{self, ErrorKind, Read},
    net::Shutdown,
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::UnixStream,
    },
    path::Path,
    process::ExitStatus,
    time::{Duration, Instant},
};

use super::{
    cache::Stamp,
    descriptor::{Kept, above_standard_streams},
    locate::mapped_files,
    settings::SETTINGS,
};
use crate::os::Child;

/// After this long without a request, a worker's read fails and it exits, which gives its memory back.
const IDLE_LIMIT: Duration = Duration::from_secs(60);
/// How much of a dead worker's output goes into the log.
const LAST_WORDS: usize = 4096;
/// What LLVM, Rust and C++ print when an allocation fails.
const OUT_OF_MEMORY: [&str; 3] = ["out of memory", "memory allocation of", "bad_alloc"];

pub struct Worker {
    process: Child,
    socket: Kept<UnixStream>,
    /// Its standard output and error, and the end of what it has written there during this request.
    output: Kept<UnixStream>,
    last_words: Vec<u8>,
    /// The effective user and group that it was started as.
    owner: (libc::uid_t, libc::gid_t),
    stamp: Stamp,
    has_answered: bool,
}

/// Why a worker gave no answer.
pub struct Loss {
    /// Whether it ended before it read the request, which therefore is not to blame.
    pub is_unread: bool,
    /// The build log.
    pub log: String,
}

/// The application's variables, but for those that choose and tune its own libraries.
pub fn worker_environment() -> impl Iterator<Item = (OsString, OsString)> {
    const NOT_INHERITED: [&str; 5] = ["LD_", "GLIBC_TUNABLES", "GLIBCXX_", "MALLOC_", "CRULLER_DUMP"];
    let is_inherited = |name: &[u8]| !NOT_INHERITED.iter().any(|start| name.starts_with(start.as_bytes()));
    let dump = SETTINGS.dump_folder.iter().map(|folder| ("CRULLER_DUMP".into(), folder.into()));
    std::env::vars_os().filter(move |(name, _)| is_inherited(name.as_encoded_bytes())).chain(dump)
}

fn current_owner() -> (libc::uid_t, libc::gid_t) {
    // SAFETY: neither call has preconditions.
    unsafe { (libc::geteuid(), libc::getegid()) }
}

/// A connection: our end, which never blocks, and the worker's.
fn connection() -> io::Result<(Kept<UnixStream>, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((Kept::new(ours)?, above_standard_streams(theirs)?.into()))
}

impl Worker {
    pub fn start(program: &Path) -> io::Result<Self> {
        let ((socket, their_socket), (output, their_output)) = (connection()?, connection()?);
        their_socket.set_read_timeout(Some(IDLE_LIMIT))?;
        let (stamp, owner) = (Stamp::of(program), current_owner());
        let command =
            [program.into(), "--worker".into(), "--memory-limit".into(), SETTINGS.memory_limit.to_string().into()];
        let environment = worker_environment().map(|(name, value)| [name, value].join("=".as_ref())).collect();
        let process =
            Child::start(&command, environment, [&their_socket, &their_output, &their_output].map(AsFd::as_fd))?;
        Ok(Self { process, socket, output, last_words: Vec::new(), owner, stamp, has_answered: false })
    }

    /// Whether it still runs, with the application's present rights, and the application has left our descriptors alone.
    pub fn is_reachable(&self) -> bool {
        self.process.is_running() && self.owner == current_owner() && self.socket.is_intact() && self.output.is_intact()
    }

    /// Identifies the worker's program and, once it has answered, its LLVM libraries.
    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// Sends a request and waits for the response. After a loss the worker is dead.
    pub fn ask(&mut self, request: &[u8]) -> Result<Vec<u8>, Loss> {
        let start = Instant::now();
        let response = self
            .send(&(request.len() as u64).to_le_bytes(), start)
            .and_then(|()| self.send(request, start))
            .and_then(|()| self.receive(start))
            .map_err(|error| self.explain(&error))?;
        // Earlier chatter would only confuse the log of a later crash.
        self.read_output();
        self.last_words.clear();
        if !std::mem::replace(&mut self.has_answered, true) {
            self.stamp_libraries();
        }
        Ok(response)
    }

    fn stamp_libraries(&mut self) {
        for (_, library) in mapped_files(&self.process.id().to_string()) {
            let name = library.file_name().unwrap_or_default().as_encoded_bytes();
            if name.starts_with(b"libLLVM") || name.starts_with(b"libclang") {
                self.stamp.add_library(&library);
            }
        }
    }

    /// Keeps the end of what the worker has written. Returns whether more may come.
    fn read_output(&mut self) -> bool {
        if !self.output.is_intact() {
            return false;
        }
        /// More than a socket holds, yet an end to a worker that never stops writing.
        const AT_ONCE: u64 = 1 << 20;
        let read = (&*self.output).take(AT_ONCE).read_to_end(&mut self.last_words);
        self.last_words.drain(..self.last_words.len().saturating_sub(LAST_WORDS));
        !matches!(read, Ok(0))
    }

    /// Handles an error of one transfer. If the socket was only not ready, this waits for `event` on it, or for output.
    fn resume(&mut self, error: io::Error, event: libc::c_short, start: Instant) -> io::Result<usize> {
        if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) {
            return Err(error);
        }
        let time_left = SETTINGS.time_limit.checked_sub(start.elapsed()).ok_or(ErrorKind::TimedOut)?;
        let milliseconds = (time_left.as_millis() + 1).try_into().unwrap_or(libc::c_int::MAX);
        let output = if self.read_output() { self.output.as_raw_fd() } else { -1 };
        let mut watched = [(self.socket.as_raw_fd(), event), (output, libc::POLLIN)].map(|(fd, events)| libc::pollfd {
            fd,
            events,
            revents: 0,
        });
        // SAFETY: the pointer and the count are an array's.
        unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) };
        Ok(0)
    }

    fn send(&mut self, mut bytes: &[u8], start: Instant) -> io::Result<()> {
        while !bytes.is_empty() {
            // SAFETY: the pointer and length are a slice's. The flag keeps a dead worker from raising SIGPIPE.
            let sent =
                unsafe { libc::send(self.socket.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
            let sent = usize::try_from(sent).or_else(|_| self.resume(io::Error::last_os_error(), libc::POLLOUT, start));
            bytes = &bytes[sent?..];
        }
        Ok(())
    }

    fn fill(&mut self, mut buffer: &mut [u8], start: Instant) -> io::Result<()> {
        while !buffer.is_empty() {
            let received = match (&*self.socket).read(buffer) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                received => received.or_else(|error| self.resume(error, libc::POLLIN, start))?,
            };
            buffer = &mut buffer[received..];
        }
        Ok(())
    }

    fn receive(&mut self, start: Instant) -> io::Result<Vec<u8>> {
        let mut length = [0; 8];
        self.fill(&mut length, start)?;
        let length = u64::from_le_bytes(length);
        if length > SETTINGS.memory_limit {
            return Err(io::Error::new(ErrorKind::InvalidData, "its answer has an impossible length"));
        }
        let mut response = Vec::new();
        response.try_reserve_exact(length as usize)?;
        response.resize(length as usize, 0);
        self.fill(&mut response, start)?;
        Ok(response)
    }

    fn explain(&mut self, error: &io::Error) -> Loss {
        let ending = self.stop().map_or(String::new(), |status| format!(" ({status})"));
        self.read_output();
        let last_words = String::from_utf8_lossy(&self.last_words).replace('\0', "");
        // A socket that is closed with data unread resets its peer.
        let is_unread = matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        let cause = if error.kind() == ErrorKind::TimedOut {
            format!(
                "ran past its time limit of {:?}; CRULLER_BUILD_TIME_LIMIT sets it, in seconds",
                SETTINGS.time_limit
            )
        } else if OUT_OF_MEMORY.iter().any(|words| last_words.contains(words)) {
            let limit = SETTINGS.memory_limit >> 20;
            format!("ran out of memory at its limit of {limit} MiB; CRULLER_BUILD_MEMORY_LIMIT sets it")
        } else if last_words.contains("overflowed its stack") {
            "ran out of stack: the program nests its expressions, statements or types too deeply".into()
        } else if is_unread || error.kind() == ErrorKind::UnexpectedEof {
            format!("died{ending}")
        } else {
            format!("was lost: {error}")
        };
        Loss { is_unread, log: format!("error: the compiler {cause}\n{last_words}") }
    }

    /// Hanging up ends even a worker that the application may no longer kill.
    fn stop(&mut self) -> Option<ExitStatus> {
        if self.socket.is_intact() {
            let _ = self.socket.shutdown(Shutdown::Both);
        }
        self.process.stop()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
