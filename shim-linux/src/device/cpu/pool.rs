//! The threads that help with large launches and transfers.
//!
//! The thread that has a job, the *leader*, offers it and starts on it at once. Workers join if they get there in time,
//! so a job never waits for one to wake. They start on the first job, spin briefly after each, and then sleep.
//!
//! The parts of some jobs may wait for each other. If such a job still has free seats after a while, workers are woken
//! for it, and if they are all busy, further threads are started.

use std::sync::{
    Once,
    atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering::*},
};

use super::{thread_count, workspace::Workspace};
use crate::{
    log::log,
    os::{clock, fork::PerProcess, futex, thread},
};

/// How long a thread spins before it sleeps, in nanoseconds.
const SPIN_TIME: u64 = 100_000;
/// The least work, in nanoseconds, that is worth sharing with spinning workers, and with sleeping ones.
const WORTH_SHARING: u64 = 5_000;
pub const WORTH_WAKING: u64 = 40_000;
/// How many sleepers each thread wakes as it joins a job, so that the leader does not pay for all.
const WAKE_FAN_OUT: u32 = 4;

/// After how many ticks a job whose parts may wait for each other gets the workers woken, and gets threads of its own.
const TICKS_BEFORE_WAKING: u32 = 2;
const TICKS_BEFORE_STARTING: u32 = 20;
/// [`Slot::ticks`] of a job that ends with or without help.
const NEVER_STALLS: u32 = u32::MAX;

/// What a job wants helpers for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Speed,
    /// Speed, and its parts may wait for each other.
    Company,
    /// Its parts may wait for each other, but if they do not, the leader is quickest alone.
    CompanyIfStalled,
}

/// Takes a seat number, which is 0 for the leader and fixed for each worker. Returns whether the job is used up, as
/// opposed to this thread being unable to help.
pub type Job<'a> = &'a (dyn Fn(usize, &mut Workspace) -> bool + Sync);

/// A place for one job, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Slot {
    /// Counts of [`FREE_SEAT`] and [`HELPER`], and [`LEADER_ASLEEP`].
    state: AtomicU32,
    /// The address of the leader's [`Job`], valid for whoever counts as a helper.
    job: AtomicPtr<()>,
    /// How often [`help_stalled_launches`] has found seats free.
    ticks: AtomicU32,
}

const HELPER: u32 = 1;
const HELPERS: u32 = 0x7fff;
const LEADER_ASLEEP: u32 = 1 << 15;
const FREE_SEAT: u32 = 1 << 16;
const FREE_SEATS: u32 = !(FREE_SEAT - 1);

struct Pool {
    /// One for each queue that runs a large command at the same time. Leaders beyond that work alone.
    slots: [Slot; u32::BITS as usize],
    /// The slots that have a leader, one bit for each.
    claimed: AtomicU32,
    /// Counts the jobs offered. Workers spin and sleep on it.
    offers: Padded<AtomicU32>,
    sleepers: AtomicU32,
    /// When a job was last too small to wake anyone for.
    last_refusal: AtomicU64,
    started: Once,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

static POOL: PerProcess<Pool> = PerProcess::new(|| Pool {
    slots: Default::default(),
    claimed: AtomicU32::new(0),
    offers: Padded::default(),
    sleepers: AtomicU32::new(0),
    last_refusal: AtomicU64::new(0),
    started: Once::new(),
});

/// Whether a job of about `nanoseconds` of one thread's time is done sooner with help.
pub fn is_worth_sharing(nanoseconds: u64) -> bool {
    if !(WORTH_SHARING..WORTH_WAKING).contains(&nanoseconds) {
        return nanoseconds >= WORTH_WAKING;
    }
    let pool = POOL.get();
    let now = clock::now();
    // In a stream of such jobs the workers stay awake, so waking them once pays.
    (pool.started.is_completed() && pool.sleepers.load(Relaxed) == 0)
        || now.saturating_sub(pool.last_refusal.swap(now, Relaxed)) < SPIN_TIME
}

/// Runs `job` on this thread and on up to `threads - 1` workers, and returns when all have left it.
pub fn run(threads: usize, workspace: &mut Workspace, job: Job<'_>) {
    run_for(Need::Speed, threads, workspace, job);
}

/// As [`run`], for any need.
pub fn run_for(need: Need, threads: usize, workspace: &mut Workspace, job: Job<'_>) {
    let pool = POOL.get();
    let claim = |claimed: u32| claimed.checked_add(1).map(|next| claimed | next);
    let Ok(claimed) = pool.claimed.fetch_update(Acquire, Relaxed, claim) else {
        job(0, workspace);
        return;
    };
    let offer = Offer { pool, index: claimed.trailing_ones() };
    let slot = offer.slot();
    slot.job.store((&raw const job).cast_mut().cast(), Relaxed);
    slot.ticks.store(if need == Need::Speed { NEVER_STALLS } else { 0 }, Relaxed);
    slot.state.store((threads as u32 - 1) * FREE_SEAT, Release);
    if need != Need::CompanyIfStalled {
        call_workers();
    }
    job(0, workspace);
}

/// Has the workers look at the jobs on offer.
pub fn call_workers() {
    let pool = POOL.get();
    pool.offers.0.fetch_add(1, SeqCst);
    pool.started.call_once(|| pool.start_worker(1));
    pool.wake_some();
}

/// Finds threads for work-groups that others may be waiting for. To be called once a millisecond while any launch runs.
pub fn help_stalled_launches() {
    let pool = POOL.get();
    for slot in pool.slots_in_use() {
        let free_seats = slot.state.load(Acquire) / FREE_SEAT;
        let count = |ticks: u32| ticks.checked_add(1).filter(|_| free_seats > 0);
        let Ok(ticks) = slot.ticks.fetch_update(Relaxed, Relaxed, count).map(|before| before + 1) else { continue };
        if ticks == TICKS_BEFORE_WAKING {
            call_workers();
        } else if ticks.is_multiple_of(TICKS_BEFORE_STARTING) {
            for seat in 1..=free_seats as usize {
                start_thread(move || pool.help(slot, seat, &mut Workspace::default()));
            }
        }
    }
}

fn start_thread(work: impl FnOnce() + Send + 'static) {
    if let Err(error) = thread::spawn("cruller-cpu", work) {
        log!("cannot start a thread, so kernels use fewer: {error}");
    }
}

/// A job in a slot. Dropping this withdraws the job and waits for its helpers, so none outlives what it borrows.
struct Offer {
    pool: &'static Pool,
    index: u32,
}

impl Offer {
    fn slot(&self) -> &Slot {
        &self.pool.slots[self.index as usize]
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        let state = &self.slot().state;
        state.fetch_and(!FREE_SEATS, AcqRel);
        if !clock::spin_until(SPIN_TIME, || state.load(Acquire) & HELPERS == 0) {
            while let seen = state.fetch_or(LEADER_ASLEEP, AcqRel) | LEADER_ASLEEP
                && seen & HELPERS != 0
            {
                futex::wait(state, seen);
            }
        }
        self.pool.claimed.fetch_and(!(1 << self.index), Release);
    }
}

impl Pool {
    /// Starts the worker for `seat`, which starts two more.
    fn start_worker(&'static self, seat: usize) {
        let work = move || {
            self.start_worker(2 * seat);
            self.start_worker(2 * seat + 1);
            self.work(seat);
        };
        if seat < thread_count() {
            start_thread(work);
        }
    }

    fn slots_in_use(&self) -> &[Slot] {
        &self.slots[..(u32::BITS - self.claimed.load(SeqCst).leading_zeros()) as usize]
    }

    fn wake_some(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            futex::wake(&self.offers.0, WAKE_FAN_OUT);
        }
    }

    fn work(&self, seat: usize) {
        let mut workspace = Workspace::default();
        let offers = &self.offers.0;
        loop {
            let seen = offers.load(SeqCst);
            for slot in self.slots_in_use() {
                self.help(slot, seat, &mut workspace);
            }
            if !clock::spin_until(SPIN_TIME, || offers.load(Relaxed) != seen) {
                self.sleepers.fetch_add(1, SeqCst);
                futex::wait(offers, seen);
                self.sleepers.fetch_sub(1, SeqCst);
            }
        }
    }

    fn help(&self, slot: &Slot, seat: usize, workspace: &mut Workspace) {
        let take_seat = |state: u32| Some(state.checked_sub(FREE_SEAT)? + HELPER);
        let Ok(before) = slot.state.fetch_update(SeqCst, SeqCst, take_seat) else { return };
        if before & FREE_SEATS > FREE_SEAT {
            self.wake_some();
        }
        // SAFETY: the leader stored the address before it freed any seat, and waits for every helper to leave.
        let job = unsafe { *slot.job.load(Relaxed).cast::<Job<'_>>() };
        let kept = if job(seat, workspace) { !FREE_SEATS } else { !0 };
        let left = slot.state.fetch_update(AcqRel, Relaxed, |state| Some((state - HELPER) & kept));
        if left.is_ok_and(|before| before & (HELPERS | LEADER_ASLEEP) == HELPER | LEADER_ASLEEP) {
            futex::wake(&slot.state, 1);
        }
    }
}
