//! Threads that run queues for which nobody waits.
//!
//! Runners are started on demand, one for each queue that is busy at the same time. The *watcher* stands in for the
//! flush that many applications omit: it looks at recently used queues once a millisecond, and sleeps when there are
//! none. So enqueuing costs no system call. All of these threads end when they have had nothing to do for a while.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Condvar, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
    thread::Thread,
    time::Duration,
};

use super::Queue;
use crate::{
    device,
    log::log,
    os::{Lock, fork, thread},
    runtime::{Shared, Unowned},
};

const TICK: Duration = Duration::from_millis(1);
/// Ticks without a new run after which a queue is no longer watched.
const QUIET_TICKS: u32 = 50;
/// How long a thread waits for more work before it exits.
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_RUNNERS: usize = 256;

/// A queue's standing with the background threads. Its flags hold a [`fork::generation`], so that a child sees none.
#[derive(Default)]
pub struct Attention {
    watched: AtomicU32,
    called: AtomicU32,
    /// How often a thread has become the runner.
    runs: AtomicU32,
}

impl Attention {
    /// Called by the runner, under the backlog's lock.
    pub fn note_run(&self) {
        self.runs.store(self.runs.load(Ordering::Relaxed).wrapping_add(1), Ordering::Relaxed);
    }
}

/// Sets a flag, and returns whether it was clear.
fn raise(flag: &AtomicU32) -> bool {
    let generation = fork::generation();
    flag.load(Ordering::SeqCst) != generation && flag.swap(generation, Ordering::SeqCst) != generation
}

#[derive(Default)]
struct Calls {
    queues: VecDeque<Shared<Queue>>,
    runners: usize,
    /// The last to become idle is the first to be woken. If they took turns, a trickle of calls would keep all alive.
    idle: Vec<Thread>,
}

#[derive(Default)]
struct Watches {
    new: Vec<Unowned<Queue>>,
    has_watcher: bool,
}

#[derive(Default)]
struct Background {
    calls: Lock<Calls>,
    watches: Lock<Watches>,
    watched: Condvar,
}

static BACKGROUND: fork::PerProcess<Background> = fork::PerProcess::new(Background::default);

/// Has a runner take `queue` now.
pub fn call(queue: &Shared<Queue>) {
    if !raise(&queue.attention.called) {
        return;
    }
    let background = BACKGROUND.get();
    let mut calls = background.calls.lock();
    let idle = calls.idle.pop();
    if idle.is_none() && calls.runners < MAX_RUNNERS {
        match thread::spawn("cruller-queue", || background.run_queues()) {
            Ok(()) => calls.runners += 1,
            Err(error) if calls.runners == 0 => {
                drop(calls);
                log!("cannot start a thread, so the caller runs the queue: {error}");
                return answer_call(queue);
            }
            Err(_) => {}
        }
    }
    calls.queues.push_back(queue.clone());
    drop(calls);
    idle.iter().for_each(Thread::unpark);
}

fn answer_call(queue: &Shared<Queue>) {
    queue.attention.called.store(0, Ordering::SeqCst);
    // The one error is that of a queue lost in a fork, which every call on that queue reports.
    if queue.needs_runner.load(Ordering::SeqCst)
        && let Ok(Some(blocker)) = queue.run(None)
    {
        blocker.hurry();
    }
}

/// Has a runner take `queue` soon, unless another thread does first.
pub fn watch(queue: &Shared<Queue>) {
    if !raise(&queue.attention.watched) {
        return;
    }
    let background = BACKGROUND.get();
    let mut watches = background.watches.lock();
    watches.has_watcher = watches.has_watcher || thread::spawn("cruller-watch", || background.watch_queues()).is_ok();
    if watches.has_watcher {
        watches.new.push(Arc::downgrade(queue));
        drop(watches);
        background.watched.notify_one();
    } else {
        drop(watches);
        queue.attention.watched.store(0, Ordering::SeqCst);
        call(queue);
    }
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
        let (runs, needs_runner) =
            (queue.attention.runs.load(Ordering::Relaxed), queue.needs_runner.load(Ordering::SeqCst));
        if needs_runner && self.needed_runner && runs == self.runs {
            call(&queue);
        }
        self.quiet_ticks = if needs_runner || runs != self.runs { 0 } else { self.quiet_ticks + 1 };
        (self.runs, self.needed_runner) = (runs, needs_runner);
        if self.quiet_ticks < QUIET_TICKS {
            return true;
        }
        // A command that arrives just now either finds the flag clear, or is seen by this last look.
        queue.attention.watched.store(0, Ordering::SeqCst);
        queue.needs_runner.load(Ordering::SeqCst) && raise(&queue.attention.watched)
    }
}

impl Background {
    fn run_queues(&self) {
        let me = std::thread::current();
        let mut calls = self.calls.lock();
        loop {
            let queue = calls.queues.pop_front();
            calls.idle.extend(queue.is_none().then(|| me.clone()));
            drop(calls);
            match queue {
                Some(queue) => fork::delay_during(move || answer_call(&queue)),
                None => std::thread::park_timeout(PATIENCE),
            }
            calls = self.calls.lock();
            // A call takes the runner that it wakes off the list.
            if let Some(place) = calls.idle.iter().position(|runner| runner.id() == me.id()) {
                calls.idle.remove(place);
                calls.runners -= 1;
                return;
            }
        }
    }

    fn watch_queues(&self) {
        let mut watches = Vec::new();
        loop {
            let is_idle = |shared: &mut Watches| shared.new.is_empty() && watches.is_empty();
            let waited = self.watched.wait_timeout_while(self.watches.lock(), PATIENCE, is_idle);
            let (mut shared, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            shared.has_watcher = !wait.timed_out();
            let new = std::mem::take(&mut shared.new);
            drop(shared);
            if wait.timed_out() {
                return device::free_spare_memory();
            }
            watches.extend(new.into_iter().map(|queue| Watch { queue, runs: 0, needed_runner: false, quiet_ticks: 0 }));
            watches.retain_mut(Watch::tick);
            std::thread::sleep(TICK);
        }
    }
}
