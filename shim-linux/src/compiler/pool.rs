//! The workers of this process: started when a build finds none idle, and kept for the next.

use std::{
    path::Path,
    sync::{Condvar, Once, PoisonError},
};

use cruller_core::{
    Result,
    compiler::{Request, Response, wire},
};

use super::{cache::Stamp, worker::Worker};
use crate::os::{Lock, fork::PerProcess, processors};

/// Even on one core, a few long builds must not hold up a short one.
const LEAST_SEATS: usize = 4;

#[derive(Default)]
struct Pool {
    state: Lock<State>,
    seat_freed: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Worker>,
    running: usize,
}

impl State {
    /// The worker that was used last, so that any others time out. Those that have are cleared away.
    fn take_idle(&mut self) -> Option<Worker> {
        self.idle.retain(Worker::is_reachable);
        self.idle.pop()
    }
}

/// A forked child starts workers of its own.
static POOL: PerProcess<Pool> = PerProcess::new(Pool::default);

/// The right to run a worker. Each takes about 100 MB, so there is one for each core.
struct Seat(&'static Pool);

impl Seat {
    fn take() -> Self {
        let pool = POOL.get();
        let is_full = |state: &mut State| state.running >= LEAST_SEATS && state.running >= processors::count();
        pool.seat_freed.wait_while(pool.state.lock(), is_full).unwrap_or_else(PoisonError::into_inner).running += 1;
        Self(pool)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.state.lock().running -= 1;
        self.0.seat_freed.notify_one();
    }
}

/// Has a worker carry out `request`. A worker that is lost gives a failed build with a log.
pub fn run(program: &Path, request: &Request<'_>) -> Result<(Response, Stamp)> {
    let message = wire::encode_request(request)?;
    let failed = |log| Ok((Response { log, ..Response::default() }, Stamp::default()));
    let seat = Seat::take();
    loop {
        let idle = seat.0.state.lock().take_idle();
        let is_new = idle.is_none();
        let mut worker = match idle.map_or_else(|| start(program), Ok) {
            Ok(worker) => worker,
            Err(error) => {
                return failed(format!("error: the compiler {} does not start: {error}\n", program.display()));
            }
        };
        match worker.ask(&message).map(|response| wire::decode_response(&response)) {
            Ok(Ok(response)) => {
                let stamp = worker.stamp().clone();
                seat.0.state.lock().idle.push(worker);
                return Ok((response, stamp));
            }
            Ok(Err(error)) => return failed(format!("error: the compiler's answer is unreadable: {error}\n")),
            // It ended while it was idle.
            Err(loss) if loss.is_unread && !is_new => {}
            Err(loss) => return failed(loss.log),
        }
    }
}

fn start(program: &Path) -> std::io::Result<Worker> {
    // A worker also ends by itself with its application, but then stays a zombie where process 1 reaps nothing.
    extern "C" fn at_exit() {
        stop_idle_workers();
    }
    static AT_EXIT: Once = Once::new();
    // SAFETY: the handler is a function of this library, which runs it if it is unloaded.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    Worker::start(program)
}

/// Ends the workers that are not building.
pub fn stop_idle_workers() {
    let idle = std::mem::take(&mut POOL.get().state.lock().idle);
    drop(idle);
}
