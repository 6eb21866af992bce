//! The worker process: it answers requests on a socket until the driver closes that.
//!
//! Each message is its length, as a little-endian `u64`, and then its bytes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::{panic, thread};

use cruller_core::compiler::{Response, wire};

use crate::{Result, driver, glue};

/// Clang's parser and many of LLVM's passes recurse as deeply as the program nests. Only touched pages cost memory.
const STACK_SIZE: usize = 256 << 20;

/// Serves the socket on standard input, and ends the process when that closes, even in the middle of a build.
pub fn serve(memory_limit: Option<u64>) -> ! {
    set_limit(libc::RLIMIT_CORE, 0);
    // SAFETY: the action is a valid one. A dump that meets the application's file size limit must not fail the build.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    if let Some(limit) = memory_limit {
        set_limit(libc::RLIMIT_DATA, limit.saturating_add(STACK_SIZE as u64));
    }
    glue::on_out_of_memory(out_of_memory);
    panic::set_hook(Box::new(|panic| {
        eprintln!("internal compiler error: {panic}");
        exit(libc::EXIT_FAILURE)
    }));
    let started = on_large_stack(|| match answer_requests() {
        Ok(()) => exit(libc::EXIT_SUCCESS),
        Err(error) => fail(error),
    });
    if let Err(error) = started {
        fail(error);
    }
    wait_for_hang_up();
    exit(libc::EXIT_SUCCESS)
}

/// Starts a thread whose stack suits a compile.
pub fn on_large_stack<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> io::Result<thread::JoinHandle<T>> {
    thread::Builder::new().name("compiler".into()).stack_size(STACK_SIZE).spawn(job)
}

fn answer_requests() -> io::Result<()> {
    let mut socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    loop {
        let mut length = [0; size_of::<u64>()];
        match socket.read_exact(&mut length) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            result => result?,
        }
        let mut message = Vec::new();
        (&socket).take(u64::from_le_bytes(length)).read_to_end(&mut message)?;
        let reply = answer(&message).map_err(|error| io::Error::other(error.to_string()))?;
        socket.write_all(&[&(reply.len() as u64).to_le_bytes(), &reply[..]].concat())?;
    }
}

fn answer(message: &[u8]) -> Result<Vec<u8>> {
    let response =
        wire::decode_request(message).map(|request| driver::compile(&request)).unwrap_or_else(|error| Response {
            log: format!("error: the compiler cannot read the driver's request: {error}\n"),
            ..Response::default()
        });
    Ok(wire::encode_response(&response)?)
}

/// Also waits for the parent's end, which comes with the application's: a forked child may hold the socket open after that.
fn wait_for_hang_up() {
    // SAFETY: neither call touches memory. A kernel without the second gives -1, which `poll` skips.
    let parent = unsafe { libc::syscall(libc::SYS_pidfd_open, libc::getppid(), 0) } as libc::c_int;
    let mut watched = [(libc::STDIN_FILENO, libc::POLLRDHUP), (parent, libc::POLLIN)]
        .map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
    // SAFETY: the pointer and the count are an array's.
    while unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, -1) } < 0 {}
}

/// Lowers a resource limit. A lower one that is in force already stays.
fn set_limit(resource: libc::__rlimit_resource_t, most: u64) {
    let mut limit = libc::rlimit { rlim_cur: most, rlim_max: most };
    // SAFETY: both calls get a valid structure.
    unsafe {
        libc::getrlimit(resource, &mut limit);
        limit.rlim_cur = limit.rlim_cur.min(most);
        libc::setrlimit(resource, &limit);
    }
}

extern "C" fn out_of_memory() -> ! {
    fail("the compiler ran out of memory")
}

/// The driver puts these last words in the build log.
fn fail(why: impl std::fmt::Display) -> ! {
    // There is nowhere else to report a failure to write.
    _ = writeln!(io::stderr(), "{why}");
    exit(libc::EXIT_FAILURE)
}

/// Ends the process without running LLVM's destructors under a thread that may be using it.
fn exit(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
