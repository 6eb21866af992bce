//! One worker process, and the conversation with it.
//!
//! A message is its length as a little-endian `u64` and then its bytes, on a socket that is the worker's descriptor 0.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, ErrorKind, Read, Seek},
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::{fs::FileExt, net::UnixStream},
    },
    path::Path,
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
const LAST_WORDS: u64 = 4096;
/// What LLVM, Rust and C++ print when an allocation fails.
const OUT_OF_MEMORY: [&str; 3] = ["out of memory", "memory allocation of", "bad_alloc"];

pub struct Worker {
    process: Child,
    socket: Kept<UnixStream>,
    /// Its standard output and error. A file, unlike a pipe, never fills up and needs no reader.
    output: Kept<File>,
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

fn environment() -> Vec<OsString> {
    // What is preloaded into the application is not meant for the compiler.
    let inherited = std::env::vars_os().filter(|(name, _)| name != "LD_PRELOAD" && name != "CRULLER_DUMP");
    let dump = SETTINGS.dump_folder.iter().map(|folder| ("CRULLER_DUMP".into(), folder.into()));
    inherited.chain(dump).map(|(name, value)| [name, value].join("=".as_ref())).collect()
}

fn anonymous_file() -> io::Result<OwnedFd> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"cruller-compiler output".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and so ours.
        descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor) }),
    }
}

impl Worker {
    pub fn start(program: &Path) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        theirs.set_read_timeout(Some(IDLE_LIMIT))?;
        let (socket, theirs) = (Kept::new(ours)?, above_standard_streams(theirs)?);
        let output = Kept::<File>::new(anonymous_file()?)?;
        let stamp = Stamp::of(program);
        let command =
            [program.into(), "--worker".into(), "--memory-limit".into(), SETTINGS.memory_limit.to_string().into()];
        let process = Child::start(&command, environment(), [theirs.as_fd(), output.as_fd(), output.as_fd()])?;
        Ok(Self { process, socket, output, stamp, has_answered: false })
    }

    /// Whether it still runs, and the application has left our descriptors alone.
    pub fn is_reachable(&mut self) -> bool {
        self.process.is_running() && self.socket.is_intact() && self.output.is_intact()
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
        let _ = self.output.set_len(0).and_then(|()| (&*self.output).rewind());
        if !std::mem::replace(&mut self.has_answered, true) {
            self.stamp_libraries();
        }
        Ok(response)
    }

    fn stamp_libraries(&mut self) {
        for (_, library) in mapped_files(&self.process.id().unwrap_or_default().to_string()) {
            let name = library.file_name().unwrap_or_default().as_encoded_bytes();
            if name.starts_with(b"libLLVM") || name.starts_with(b"libclang") {
                self.stamp.add_library(&library);
            }
        }
    }

    /// What is left of the time limit. It is never zero, so an answer that came while we were stopped is still read.
    fn time_left(start: Instant) -> Option<Duration> {
        Some(SETTINGS.time_limit.saturating_sub(start.elapsed()).max(Duration::from_millis(1)))
    }

    /// Handles an error of one transfer: a signal is a reason to try again, unless signals have used up the time.
    fn resume(error: io::Error, start: Instant) -> io::Result<usize> {
        match error.kind() {
            ErrorKind::Interrupted if start.elapsed() < SETTINGS.time_limit => Ok(0),
            ErrorKind::Interrupted | ErrorKind::WouldBlock => Err(ErrorKind::TimedOut.into()),
            _ => Err(error),
        }
    }

    fn send(&self, mut bytes: &[u8], start: Instant) -> io::Result<()> {
        while !bytes.is_empty() {
            self.socket.set_write_timeout(Self::time_left(start))?;
            // SAFETY: the pointer and length are a slice's. The flag keeps a dead worker from raising SIGPIPE.
            let sent =
                unsafe { libc::send(self.socket.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
            bytes = &bytes[usize::try_from(sent).or_else(|_| Self::resume(io::Error::last_os_error(), start))?..];
        }
        Ok(())
    }

    fn fill(&self, mut buffer: &mut [u8], start: Instant) -> io::Result<()> {
        while !buffer.is_empty() {
            self.socket.set_read_timeout(Self::time_left(start))?;
            let received = match (&*self.socket).read(buffer) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                received => received.or_else(|error| Self::resume(error, start))?,
            };
            buffer = &mut buffer[received..];
        }
        Ok(())
    }

    fn receive(&self, start: Instant) -> io::Result<Vec<u8>> {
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
        let ending = self.process.stop().map_or(String::new(), |status| format!(" ({status})"));
        let last_words = self.last_words();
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

    fn last_words(&self) -> String {
        let size = self.output.metadata().ok().filter(|_| self.output.is_intact()).map_or(0, |file| file.len());
        let mut words = vec![0; size.min(LAST_WORDS) as usize];
        let read = self.output.read_at(&mut words, size.saturating_sub(LAST_WORDS)).unwrap_or(0);
        String::from_utf8_lossy(&words[..read]).replace('\0', "")
    }
}
