//! Mutexes without poisoning.

use std::{
    cell::UnsafeCell,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
};

use super::fork::{self, PerProcess};

/// A mutex that stays usable after a panic, which the entry points turn into an error of that one call.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A mutex that the child of a `fork` can take, even if a thread held it that the child lacks. The value may then be
/// half changed, so the child starts from the default.
pub struct ForkSafeLock<T> {
    /// The [`fork::generation`] that `lock` belongs to.
    generation: AtomicU32,
    lock: UnsafeCell<Lock<T>>,
}

// SAFETY: `lock` is replaced only before `generation` lets any thread of this process use it.
unsafe impl<T: Send> Sync for ForkSafeLock<T> {}

/// Locks that this process has replaced. They cannot be dropped, and stay reachable for the sake of leak checkers.
static ABANDONED: PerProcess<Lock<Vec<Box<dyn Send>>>> = PerProcess::new(Lock::default);

impl<T: Default + Send + 'static> Default for ForkSafeLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Default + Send + 'static> ForkSafeLock<T> {
    pub fn new(value: T) -> Self {
        Self { generation: AtomicU32::new(fork::generation()), lock: UnsafeCell::new(Lock::new(value)) }
    }

    /// Whether it comes from a parent process, and this one has yet to lock it.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.generation.load(Ordering::Acquire) != fork::generation()
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.lock_or_renew(|_| true)
    }

    /// On the first use after a fork, `keep` sees the value unless it was locked, and says whether the child wants it.
    /// It must take no other lock of this type.
    #[inline]
    pub fn lock_or_renew(&self, keep: impl FnOnce(Option<&T>) -> bool) -> MutexGuard<'_, T> {
        if self.is_inherited() {
            self.inherit(keep);
        }
        // SAFETY: the lock is this process's now, and so stays in place.
        unsafe { &*self.lock.get() }.lock()
    }

    #[cold]
    fn inherit(&self, keep: impl FnOnce(Option<&T>) -> bool) {
        let mut abandoned = ABANDONED.get().lock();
        if !self.is_inherited() {
            return;
        }
        // SAFETY: other threads of this process wait for `abandoned`. The one that forked held no guard, since the
        // application's code never runs under one.
        let lock = unsafe { &mut *self.lock.get() };
        let value = lock.0.try_lock().ok();
        let is_kept = keep(value.as_deref()) && value.is_some();
        drop(value);
        if !is_kept {
            abandoned.push(Box::new(std::mem::take(lock)));
        }
        self.generation.store(fork::generation(), Ordering::Release);
    }
}
