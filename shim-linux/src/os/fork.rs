//! Surviving `fork`, which copies the driver's memory but none of its threads.

use std::{
    marker::PhantomData,
    ptr,
    sync::{
        Once,
        atomic::{AtomicPtr, AtomicU32, Ordering},
    },
};

use super::clock;

static GENERATION: AtomicU32 = AtomicU32::new(1);
static ACTIVE: AtomicU32 = AtomicU32::new(0);

/// How long `fork` waits for the driver's threads to come to rest, in nanoseconds.
const PATIENCE: u64 = 20_000_000;

extern "C" fn before_fork() {
    let deadline = clock::now() + PATIENCE;
    while ACTIVE.load(Ordering::Acquire) != 0 && clock::now() < deadline {
        std::thread::yield_now();
    }
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    ACTIVE.store(0, Ordering::Relaxed);
}

/// A nonzero number that changes in the child of a `fork`.
pub fn generation() -> u32 {
    static HANDLERS: Once = Once::new();
    // SAFETY: the handlers touch only atomics, and the library is never unloaded.
    HANDLERS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before_fork), None, Some(in_child)) });
    GENERATION.load(Ordering::Relaxed)
}

/// Runs `work` on one of the driver's threads, and has `fork` wait briefly for its end. So a child that is forked
/// right after a wait does not inherit a lock from a thread that was only tidying up.
pub fn delay_during<T>(work: impl FnOnce() -> T) -> T {
    ACTIVE.fetch_add(1, Ordering::AcqRel);
    let result = work();
    // The count starts afresh in a child, even in one that `work` itself forked.
    let _ = ACTIVE.fetch_update(Ordering::AcqRel, Ordering::Acquire, |count| count.checked_sub(1));
    result
}

/// A flag that stands for the work of some thread, and so is lowered in the child of a `fork`.
#[derive(Default)]
pub struct Flag(AtomicU32);

impl Flag {
    /// Returns whether it was lowered.
    pub fn raise(&self) -> bool {
        let generation = generation();
        self.0.load(Ordering::SeqCst) != generation && self.0.swap(generation, Ordering::SeqCst) != generation
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::SeqCst) == generation()
    }

    pub fn lower(&self) {
        self.0.store(0, Ordering::SeqCst);
    }
}

/// A static that every process makes for itself. A child abandons its parent's, whose locks may be held for ever.
pub struct PerProcess<T> {
    current: AtomicPtr<Instance<T>>,
    create: fn() -> T,
    shares: PhantomData<T>,
}

struct Instance<T> {
    generation: u32,
    value: T,
    /// Keeps the parent's reachable, so that a leak checker does not blame the child for it.
    _inherited: *mut Instance<T>,
}

impl<T> PerProcess<T> {
    pub const fn new(create: fn() -> T) -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), create, shares: PhantomData }
    }

    pub fn get(&'static self) -> &'static T {
        let generation = generation();
        loop {
            let current = self.current.load(Ordering::Acquire);
            // SAFETY: a published value is never freed.
            if let Some(instance) = unsafe { current.as_ref() }
                && instance.generation == generation
            {
                return &instance.value;
            }
            let fresh = Box::into_raw(Box::new(Instance { generation, value: (self.create)(), _inherited: current }));
            if self.current.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread won, so `fresh` was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}
