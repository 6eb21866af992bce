//! Events.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering},
};

use opencl_sys::*;

use super::{Context, Kind, Object, Queue, Shared};
use crate::{
    error::{Result, ensure},
    os::{Lock, clock, futex},
};

/// How long a waiting thread spins before it sleeps, in nanoseconds.
const SPIN_TIME: u64 = 20_000;

type Callback = Box<dyn FnOnce(cl_int) + Send>;

enum Listener {
    /// The application's callback for a status, which it takes as its argument.
    Callback(cl_int, Callback),
    /// A queue whose command with this number waits for the event's end.
    Command(Shared<Queue>, u64),
}

/// Callbacks whose time has come. They are run apart from the change of status, with no lock held.
#[derive(Default)]
#[must_use]
pub struct DueCallbacks(Vec<(Shared<Event>, cl_int, Callback)>);

impl DueCallbacks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn run(self) {
        self.0.into_iter().for_each(|(_kept_alive, status, callback)| callback(status));
    }
}

pub struct Event {
    /// None for a user event.
    pub queue: Option<Shared<Queue>>,
    pub context: Shared<Context>,
    pub command_type: cl_command_type,
    /// A `cl_int` that only falls. Threads sleep on it.
    status: AtomicU32,
    /// Whether anything sleeps or listens, or ever did.
    is_awaited: AtomicBool,
    listeners: Lock<Vec<Listener>>,
    /// When the command was queued, started and ended, if its queue is profiled.
    times: [AtomicU64; 3],
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Event {
    fn create(context: Shared<Context>, queue: Option<Shared<Queue>>, command_type: cl_command_type) -> Shared<Self> {
        let status = if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED };
        let queued = if queue.as_ref().is_some_and(|queue| queue.is_profiled()) { clock::now() } else { 0 };
        Object::new(Self {
            queue,
            context,
            command_type,
            status: AtomicU32::new(status as u32),
            is_awaited: AtomicBool::new(false),
            listeners: Lock::default(),
            times: [queued, 0, 0].map(AtomicU64::new),
        })
    }

    pub fn user(context: Shared<Context>) -> Shared<Self> {
        Self::create(context, None, CL_COMMAND_USER)
    }

    pub(super) fn of_command(queue: &Shared<Queue>, command_type: cl_command_type) -> Shared<Self> {
        Self::create(queue.context.clone(), Some(queue.clone()), command_type)
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Ordering::SeqCst) as cl_int
    }

    /// Whether it is complete or has failed.
    pub fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.is_awaited.load(Ordering::SeqCst)
    }

    /// When the command was queued, started and ended.
    pub fn times(&self) -> Option<[u64; 3]> {
        let is_timed = self.status() == CL_COMPLETE && self.queue.as_ref()?.is_profiled();
        is_timed.then(|| self.times.each_ref().map(|time| time.load(Ordering::Relaxed)))
    }

    pub(super) fn set_times(&self, [start, end]: [u64; 2]) {
        // A device's clock is mapped onto the host's only approximately.
        let early = self.times[0].load(Ordering::Relaxed).saturating_sub(start);
        self.times[1].store(start + early, Ordering::Relaxed);
        self.times[2].store(end.max(start) + early, Ordering::Relaxed);
    }

    /// Adds a listener, or hands it back if the event has already reached `status`.
    fn listen(&self, status: cl_int, listener: Listener) -> Option<Listener> {
        let mut listeners = self.listeners.lock();
        self.is_awaited.store(true, Ordering::SeqCst);
        if self.status() <= status {
            return Some(listener);
        }
        listeners.push(listener);
        None
    }

    /// Calls `callback` once the event has reached `status`, with that status or the event's error.
    pub fn on_status(&self, status: cl_int, callback: impl FnOnce(cl_int) + Send + 'static) {
        match self.listen(status, Listener::Callback(status, Box::new(callback))) {
            Some(Listener::Callback(_, callback)) => callback(if self.status() < 0 { self.status() } else { status }),
            _ => self.hurry(),
        }
    }

    /// Has `queue` look at its command `number` again when the event ends. Returns `false` if it has ended already.
    pub(super) fn resume_at_end(&self, queue: &Shared<Queue>, number: u64) -> bool {
        self.listen(CL_COMPLETE, Listener::Command(queue.clone(), number)).is_none()
    }

    /// Makes sure that the command progresses although no thread waits for it.
    pub fn hurry(&self) {
        if let Some(queue) = self.queue.as_ref().filter(|_| !self.has_ended()) {
            queue.flush();
        }
    }

    fn sleep_until_end(&self) {
        if clock::spin_until(SPIN_TIME, || self.has_ended()) {
            return;
        }
        self.is_awaited.store(true, Ordering::SeqCst);
        while let status @ CL_RUNNING.. = self.status() {
            futex::wait(&self.status, status as u32);
        }
    }
}

impl Object<Event> {
    /// Moves on to `status`, wakes whatever waited for that, and adds the callbacks for it to `due`. Returns `false`
    /// if the event had ended already.
    pub(super) fn advance(self: &Arc<Self>, status: cl_int, due: &mut DueCallbacks) -> bool {
        let change = |old: u32| (old as cl_int > CL_COMPLETE).then_some(status as u32);
        if self.status.fetch_update(Ordering::SeqCst, Ordering::SeqCst, change).is_err() {
            return false;
        }
        if !self.is_awaited() {
            return true;
        }
        let is_due = |listener: &mut Listener| match listener {
            Listener::Callback(wanted, _) => status <= *wanted,
            Listener::Command(..) => status <= CL_COMPLETE,
        };
        let listeners: Vec<_> = self.listeners.lock().extract_if(.., is_due).collect();
        if status <= CL_COMPLETE {
            futex::wake(&self.status, u32::MAX);
        }
        for listener in listeners {
            match listener {
                Listener::Callback(wanted, call) => {
                    due.0.push((self.clone(), if status < 0 { status } else { wanted }, call))
                }
                Listener::Command(queue, number) => queue.resume(number),
            }
        }
        true
    }

    /// Ends a user event.
    pub fn set_user_status(self: &Arc<Self>, status: cl_int) -> Result<()> {
        let mut due = DueCallbacks::default();
        ensure(self.advance(status, &mut due), CL_INVALID_OPERATION, "the user event's status is already set")?;
        due.run();
        Ok(())
    }

    /// Waits for the event's end, and meanwhile runs the commands that it depends on if no other thread does.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        let mut blocker: Option<Shared<Event>> = None;
        while !self.has_ended() {
            let awaited = blocker.as_ref().unwrap_or(self);
            let next = awaited.queue.as_ref().map_or(Ok(None), |queue| queue.help_until(awaited))?;
            if next.is_none() {
                awaited.sleep_until_end();
            }
            blocker = next;
        }
        Ok(())
    }
}
