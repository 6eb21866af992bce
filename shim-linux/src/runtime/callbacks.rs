//! Running the callbacks of events.
//!
//! They run on a background thread, since an application's thread may hold a lock that they take. Those of one queue
//! run one at a time and in order, as do those of a context's user events.

use std::{
    cell::Cell,
    collections::LinkedList,
    mem::ManuallyDrop,
    sync::{
        Arc, MutexGuard,
        atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use opencl_sys::{CL_COMPLETE, cl_int};

use super::{
    Event, Shared,
    background::{self, Job},
};
use crate::os::{ForkSafeLock, futex, sanitizer};

/// How long a call waits for one callback, before it takes that to be waiting for the call's return.
const PATIENCE: Duration = Duration::from_millis(100);

struct Callback {
    function: Box<dyn FnOnce(cl_int) + Send>,
    /// The status that it is for, and then its argument.
    status: cl_int,
    /// Kept alive from the time that the callback is due.
    event: Option<Shared<Event>>,
}

/// The callbacks of one event. They pass to [`Callbacks`] with no allocation, for which there may be no memory by then.
#[derive(Default)]
pub struct CallbackList(LinkedList<Callback>);

impl CallbackList {
    pub fn push(&mut self, status: cl_int, function: impl FnOnce(cl_int) + Send + 'static) {
        self.0.push_back(Callback { function: Box::new(function), status, event: None });
    }

    /// Takes out those that are due now that `event` has `status`.
    pub fn take_due(&mut self, event: &Shared<Event>, status: cl_int) -> Self {
        let (mut rest, mut due) = (std::mem::take(&mut self.0), LinkedList::new());
        while let Some(first) = rest.front_mut() {
            let is_due = status <= first.status;
            if is_due {
                first.status = if status < CL_COMPLETE { status } else { first.status };
                first.event = Some(event.clone());
            }
            let others = rest.split_off(1);
            if is_due { &mut due } else { &mut self.0 }.append(&mut rest);
            rest = others;
        }
        Self(due)
    }
}

#[derive(Default)]
struct Due {
    callbacks: LinkedList<Callback>,
    /// Whether a thread runs them, or has been asked to.
    is_served: bool,
}

#[derive(Default)]
pub struct Callbacks {
    due: ForkSafeLock<Due>,
    /// Counts that wrap round.
    posted: AtomicU32,
    finished: AtomicU32,
    /// Threads that sleep on `finished`.
    sleepers: AtomicU32,
    /// Whether one has outlasted [`PATIENCE`]. No call waits for them after that.
    are_slow: AtomicBool,
}

thread_local! {
    /// Where the callback came from that this thread is in. It is empty by the thread's end, and needs no destructor.
    static SERVING: ManuallyDrop<Cell<Option<Arc<Callbacks>>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

fn swap_served(callbacks: Option<Arc<Callbacks>>) -> Option<Arc<Callbacks>> {
    SERVING.with(|serving| serving.replace(callbacks))
}

/// If this thread is in a callback, lets the later ones go on without it. It may be about to wait for one of them.
pub fn step_aside() {
    if let Some(callbacks) = swap_served(None) {
        callbacks.count_finished();
        background::submit(Job::Callbacks(callbacks));
    }
}

impl Callbacks {
    /// Callbacks that were due at a `fork` are left to the parent.
    fn lock(&self) -> MutexGuard<'_, Due> {
        self.due.lock_or_renew(|_| {
            self.finished.store(self.posted.load(SeqCst), SeqCst);
            false
        })
    }

    pub fn post(self: &Arc<Self>, CallbackList(mut callbacks): CallbackList) {
        if callbacks.is_empty() {
            return;
        }
        let mut due = self.lock();
        self.posted.fetch_add(callbacks.len() as u32, SeqCst);
        due.callbacks.append(&mut callbacks);
        if !std::mem::replace(&mut due.is_served, true) {
            drop(due);
            background::submit(Job::Callbacks(self.clone()));
        }
    }

    fn take_next(&self) -> Option<Callback> {
        let mut due = self.lock();
        due.is_served = !due.callbacks.is_empty();
        due.callbacks.pop_front()
    }

    /// Runs callbacks until none is due, or one has [stepped aside](step_aside).
    pub(super) fn serve(self: Arc<Self>) {
        // Where no thread can start, a call that another callback makes may have come here.
        let outer = swap_served(None);
        while let Some(Callback { function, status, event }) = self.take_next() {
            swap_served(Some(self.clone()));
            sanitizer::in_application(|| function(status));
            drop(event);
            if swap_served(None).is_none() {
                break;
            }
            self.count_finished();
        }
        swap_served(outer);
    }

    fn count_finished(&self) {
        self.finished.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) > 0 {
            futex::wake(&self.finished, u32::MAX);
        }
    }

    /// Gives the callbacks that are due by now the time to run. OpenCL does not promise that, but programs expect it.
    #[inline]
    pub fn let_run(&self) {
        let goal = self.posted.load(SeqCst);
        if self.finished.load(SeqCst) != goal {
            self.wait_for(goal);
        }
    }

    #[cold]
    fn wait_for(&self, goal: u32) {
        let served = swap_served(None);
        let is_in_callback = served.is_some();
        swap_served(served);
        if is_in_callback {
            return;
        }
        drop(self.lock());
        background::run_stranded_jobs();
        self.sleepers.fetch_add(1, SeqCst);
        while let seen = self.finished.load(SeqCst)
            && goal.wrapping_sub(seen).cast_signed() > 0
            && !self.are_slow.load(SeqCst)
        {
            if !futex::wait_for_change(&self.finished, seen, Instant::now() + PATIENCE) {
                self.are_slow.store(true, SeqCst);
            }
        }
        self.sleepers.fetch_sub(1, SeqCst);
    }
}
