//! Failures of a queue's commands that the application has yet to hear of.
//!
//! Most programs keep no events, and would take stale results for good ones. So the next call that waits for a later
//! command returns the failure, and so does the next `clFinish`.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::{
    error::{Error, Result},
    os::ForkSafeLock,
};

#[derive(Default)]
struct Kept {
    /// The first failure since the last `clFinish`.
    for_finish: Option<Error>,
    /// The first failure since the application last heard of one, and the number of its command.
    unheard: Option<(u64, Error)>,
}

#[derive(Default)]
pub struct Failures {
    kept: ForkSafeLock<Kept>,
    /// Spares the usual call the lock.
    are_any: AtomicBool,
}

impl Failures {
    pub fn record(&self, number: u64, error: Error) {
        let mut kept = self.kept.lock();
        kept.for_finish.get_or_insert_with(|| error.clone());
        kept.unheard.get_or_insert((number, error));
        self.are_any.store(true, Ordering::Release);
    }

    fn take(&self, choose: impl FnOnce(&mut Kept) -> Option<Error>) -> Result<()> {
        if !self.are_any.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut kept = self.kept.lock();
        let error = choose(&mut kept);
        self.are_any.store(kept.for_finish.is_some(), Ordering::Release);
        error.map_or(Ok(()), Err)
    }

    /// Reports an unheard failure of command `number` or of an earlier one.
    pub fn report_up_to(&self, number: u64) -> Result<()> {
        self.take(|kept| kept.unheard.take_if(|(failed, _)| *failed <= number).map(|(_, error)| error))
    }

    /// Reports for `clFinish`.
    pub fn report_all(&self) -> Result<()> {
        self.take(|kept| std::mem::take(kept).for_finish)
    }
}
