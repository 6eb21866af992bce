//! The thread that looks at busy and recently used queues once a millisecond.
//!
//! It stands in for the flush that many applications omit, so that enqueuing costs no system call. It also gets help
//! for kernels that wait for work which has not started. It sleeps when there are no such queues, and then ends.

use std::{
    collections::LinkedList,
    sync::{
        Arc, Condvar, PoisonError,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    time::Duration,
};

use super::Queue;
use crate::{
    device,
    os::{Lock, fork, thread},
    runtime::{Shared, Unowned, background},
};

const TICK: Duration = Duration::from_millis(1);
/// Ticks with no runner after which a queue is no longer watched.
const QUIET_TICKS: u32 = 50;

/// What the watcher reads of a queue without its lock.
#[derive(Default)]
pub struct Activity {
    is_watched: fork::Flag,
    has_runner: AtomicBool,
    /// How often a thread has become the runner.
    runs: AtomicU32,
}

impl Activity {
    /// Called under the backlog's lock.
    pub fn note_runner(&self, has_runner: bool) {
        if has_runner && !self.has_runner.load(Ordering::Relaxed) {
            self.runs.store(self.runs.load(Ordering::Relaxed).wrapping_add(1), Ordering::Relaxed);
        }
        self.has_runner.store(has_runner, Ordering::Relaxed);
    }
}

#[derive(Default)]
struct Requests {
    new: LinkedList<Watch>,
    has_watcher: bool,
}

#[derive(Default)]
struct Watcher {
    requests: Lock<Requests>,
    requested: Condvar,
}

static WATCHER: fork::PerProcess<Watcher> = fork::PerProcess::new(Watcher::default);

/// Has `queue` watched. Returns `false` if no thread can start for that.
pub fn watch(queue: &Shared<Queue>) -> bool {
    if !queue.activity.is_watched.raise() {
        return true;
    }
    let watcher = WATCHER.get();
    let mut requests = watcher.requests.lock();
    requests.has_watcher = requests.has_watcher || thread::spawn("cruller-watch", || watcher.watch_queues()).is_ok();
    if !requests.has_watcher {
        queue.activity.is_watched.lower();
        return false;
    }
    requests.new.push_back(Watch { queue: Arc::downgrade(queue), runs: 0, needed_runner: false, quiet_ticks: 0 });
    drop(requests);
    watcher.requested.notify_one();
    true
}

/// What the watcher last saw of a queue.
struct Watch {
    queue: Unowned<Queue>,
    runs: u32,
    needed_runner: bool,
    quiet_ticks: u32,
}

impl Watch {
    /// Returns whether to keep watching.
    fn tick(&mut self) -> bool {
        let Some(queue) = self.queue.upgrade() else { return false };
        let Activity { is_watched, has_runner, runs } = &queue.activity;
        let (has_runner, runs) = (has_runner.load(Ordering::Relaxed), runs.load(Ordering::Relaxed));
        let needs_runner = queue.needs_runner.load(Ordering::SeqCst);
        if needs_runner && self.needed_runner && runs == self.runs {
            queue.flush();
        }
        if has_runner {
            queue.overtake_waiting_kernel();
        }
        self.quiet_ticks = if needs_runner || has_runner || runs != self.runs { 0 } else { self.quiet_ticks + 1 };
        (self.runs, self.needed_runner) = (runs, needs_runner);
        if self.quiet_ticks < QUIET_TICKS {
            return true;
        }
        // A command or a runner that arrives just now either finds the flag lowered, or is seen by this last look.
        is_watched.lower();
        queue.is_active() && is_watched.raise()
    }
}

impl Watcher {
    fn watch_queues(&self) {
        let mut watches = LinkedList::new();
        loop {
            let is_idle = |requests: &mut Requests| requests.new.is_empty() && watches.is_empty();
            let waited = self.requested.wait_timeout_while(self.requests.lock(), background::PATIENCE, is_idle);
            let (mut requests, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            requests.has_watcher = !wait.timed_out();
            watches.append(&mut requests.new);
            drop(requests);
            if wait.timed_out() {
                return device::free_spare_memory();
            }
            fork::delay_during(|| watches.extract_if(|watch| !watch.tick()).for_each(drop));
            device::cpu::help_stalled_launches();
            background::stand_in();
            std::thread::sleep(TICK);
        }
    }
}
