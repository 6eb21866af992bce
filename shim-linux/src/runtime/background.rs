//! Threads that run callbacks, and queues for which nobody waits.
//!
//! They start on demand, one for each job that is in hand at the same time, and end when they have had nothing to do
//! for a while. Where none can start, the jobs are *stranded*, and the application's calls run them.

use std::{
    cell::Cell,
    collections::LinkedList,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::Thread,
    time::Duration,
};

use super::{Queue, Shared, callbacks::Callbacks};
use crate::{
    log::log,
    os::{Lock, fork, thread},
};

/// How long a thread waits for more work before it exits.
pub const PATIENCE: Duration = Duration::from_secs(1);
const MAX_THREADS: usize = 256;

pub enum Job {
    Queue(Shared<Queue>),
    Callbacks(Arc<Callbacks>),
}

impl Job {
    fn run(self) {
        match self {
            Self::Queue(queue) => queue.answer_call(),
            Self::Callbacks(callbacks) => callbacks.serve(),
        }
    }
}

#[derive(Default)]
struct Crew {
    jobs: LinkedList<Job>,
    threads: usize,
    /// Threads that were started or woken, and have yet to look for a job.
    on_their_way: usize,
    /// The last to become idle is the first to be woken. If they took turns, a trickle of jobs would keep all alive.
    idle: Vec<Thread>,
}

static CREW: fork::PerProcess<Lock<Crew>> = fork::PerProcess::new(Lock::default);
static ARE_JOBS_STRANDED: AtomicBool = AtomicBool::new(false);

/// Has `job` run soon, and never inside this call.
pub fn submit(job: Job) {
    let mut crew = CREW.get().lock();
    crew.jobs.push_back(job);
    if crew.jobs.len() <= crew.on_their_way {
        return;
    }
    if let Some(idle) = crew.idle.pop() {
        crew.on_their_way += 1;
        drop(crew);
        idle.unpark();
    } else if crew.threads < MAX_THREADS {
        match thread::spawn("cruller-queue", work) {
            Ok(()) => (crew.threads, crew.on_their_way) = (crew.threads + 1, crew.on_their_way + 1),
            Err(error) if crew.threads == 0 => {
                log!("cannot start a thread, so the caller does its work: {error}");
                ARE_JOBS_STRANDED.store(true, Relaxed);
            }
            Err(_) => {}
        }
    }
}

/// For a thread that is about to sleep, and holds none of the driver's locks.
pub fn run_stranded_jobs() {
    while ARE_JOBS_STRANDED.load(Relaxed) {
        let mut crew = CREW.get().lock();
        let Some(job) = crew.jobs.pop_front() else { return ARE_JOBS_STRANDED.store(false, Relaxed) };
        drop(crew);
        job.run();
    }
}

/// For the end of a call. One that a job makes leaves new jobs to the outer call, so that a chain does not recurse.
#[inline]
pub fn stand_in() {
    thread_local!(static IS_STANDING_IN: Cell<bool> = const { Cell::new(false) });
    if ARE_JOBS_STRANDED.load(Relaxed) && !IS_STANDING_IN.replace(true) {
        run_stranded_jobs();
        IS_STANDING_IN.set(false);
    }
}

fn work() {
    let (me, shared) = (std::thread::current(), CREW.get());
    let mut crew = shared.lock();
    loop {
        crew.on_their_way -= 1;
        while let Some(job) = crew.jobs.pop_front() {
            drop(crew);
            fork::delay_during(|| job.run());
            crew = shared.lock();
        }
        crew.idle.push(me.clone());
        drop(crew);
        std::thread::park_timeout(PATIENCE);
        crew = shared.lock();
        // Whoever wakes a thread takes it off the list.
        if let Some(place) = crew.idle.iter().position(|idle| idle.id() == me.id()) {
            crew.idle.remove(place);
            crew.threads -= 1;
            return;
        }
    }
}
