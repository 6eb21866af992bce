//! Replaces a kernel's quick code by code that is fitted to its launches, once those would repay it.
//!
//! Both give the same results, so a launch may even change from one to the other between two work-groups.

mod facts;
mod source;

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use cruller_core::{
    abi::BLOCK_ALIGNMENT,
    compiler::{Effort, Fit, Known},
    program::Build,
};
use source::Source;
pub use source::stop_fitting;

use super::{AlignedBytes, launch};
use crate::{
    compiler::{FitPolicy, fit_policy},
    device::{Capabilities, Dispatch, LoadedKernel, LoadedProgram},
    error::Result,
    os::{clock, fork, thread},
};

/// A kernel whose facts change more often than this gets one last version, for any launch.
const MOST_VERSIONS: usize = 6;
/// Fitting starts once quick code has taken this share of the time that it will take. It is early because fitted code
/// is many times as fast, and is kept for the next process.
const EAGERNESS: u64 = 16;
/// No launch that is shorter than this waits for the compiler. Times are in nanoseconds.
const SHORT_LAUNCH: u64 = 3_000_000;
/// A launch waits at most this many times as long as it would take in quick code.
const PATIENCE: u64 = 64;
/// How long quick code runs between two looks at the cache.
const BETWEEN_LOOKS: u64 = 300_000;
/// A launch of at least this many work-items times its first groups, to see how long the rest will take.
const WORTH_SAMPLING: u64 = 2048;
const POLL: Duration = Duration::from_micros(250);

/// The better code of one kernel. Launches find it without taking a lock.
pub struct Fitter {
    source: Arc<Source>,
    /// The kernel's place in its program.
    index: usize,
    versions: [OnceLock<(Fit, LoadedProgram)>; MOST_VERSIONS],
    last_version: OnceLock<LoadedProgram>,
    version_count: AtomicUsize,
    /// The time in quick code since the last fitting, and what it will be at the next look at the cache.
    spent: AtomicU64,
    next_look: AtomicU64,
    last_launch: AtomicU64,
    is_fitting: fork::Flag,
    has_failed: AtomicBool,
}

/// Gives a fitter to each kernel of `program` that has quick code.
pub fn enable(program: &mut LoadedProgram, build: &Arc<Build>) {
    let mut source = None;
    for (index, kernel) in program.kernels.iter_mut().enumerate().filter(|(_, kernel)| kernel.code.fitting.is_some()) {
        let source = source.get_or_insert_with(|| Source::new(build.clone())).clone();
        let (versions, last_version, version_count, spent, next_look, last_launch, is_fitting, has_failed) =
            Default::default();
        kernel.fitter = Some(Arc::new(Fitter {
            source,
            index,
            versions,
            last_version,
            version_count,
            spent,
            next_look,
            last_launch,
            is_fitting,
            has_failed,
        }));
    }
}

/// Hands `run` the launch with other code, whose own `local` variables may take more room.
fn run_as(kernel: &LoadedKernel, dispatch: &Dispatch<'_>, run: impl FnOnce(&Dispatch<'_>) -> Result<()>) -> Result<()> {
    let growth =
        kernel.code.local_size.saturating_sub(dispatch.kernel.code.local_size).next_multiple_of(BLOCK_ALIGNMENT as u64);
    if growth == 0 {
        return run(&Dispatch { kernel, ..*dispatch });
    }
    let mut arguments = AlignedBytes::default();
    arguments.assign(dispatch.arguments);
    for argument in kernel.signature.arguments.iter().filter(facts::is_local) {
        if let Some(offset) = arguments[argument.offset as usize..].first_chunk_mut() {
            *offset = (u64::from_le_bytes(*offset) + growth).to_le_bytes();
        }
    }
    run(&Dispatch { kernel, arguments: &arguments, local_memory: dispatch.local_memory + growth, ..*dispatch })
}

impl Fitter {
    pub fn run(self: &Arc<Self>, dispatch: &Dispatch<'_>, limits: &Capabilities, threads: usize) -> Result<()> {
        let run = |kernel, done| run_as(kernel, dispatch, |dispatch| launch::run_rest(dispatch, done, limits, threads));
        if let Some(kernel) = self.find(dispatch).or_else(|| self.recall(dispatch)) {
            return run(kernel, launch::NO_GROUPS);
        }
        let start = clock::now();
        let (done, expected) = self.sample(dispatch, threads)?;
        self.fit_if_it_pays(dispatch, expected);
        if let Some(kernel) = self.find(dispatch) {
            return run(kernel, done);
        }
        let outcome = run(dispatch.kernel, done);
        let time = clock::now() - start;
        self.last_launch.store(time, Relaxed);
        self.spent.fetch_add(time, Relaxed);
        outcome
    }

    fn find(&self, dispatch: &Dispatch<'_>) -> Option<&LoadedKernel> {
        let mut versions = self.versions[..self.version_count.load(Relaxed).min(MOST_VERSIONS)].iter();
        let fitted = versions.find_map(|version| version.get().filter(|(fit, _)| facts::hold(fit, dispatch)));
        let own = fitted.map(|(_, program)| program).or(self.last_version.get());
        own.map_or_else(|| self.source.thorough.get()?.kernels.get(self.index), |program| program.kernels.first())
    }

    /// Looks in the cache, at the first launch and now and then afterwards.
    fn recall(&self, dispatch: &Dispatch<'_>) -> Option<&LoadedKernel> {
        let spent = self.spent.load(Relaxed);
        if spent < self.next_look.load(Relaxed) {
            return None;
        }
        self.source.has_run.store(true, Relaxed);
        let fit = self.next_fit(dispatch);
        match self.source.recall(Effort::Fitted(fit.clone())) {
            Some(program) => self.add(fit, program),
            None => self.next_look.store(2 * spent + BETWEEN_LOOKS, Relaxed),
        }
        self.find(dispatch)
    }

    /// Runs the first groups of a large launch. Returns those, and how long the rest will take in quick code.
    fn sample(&self, dispatch: &Dispatch<'_>, threads: usize) -> Result<([u64; 3], u64)> {
        let launch = &dispatch.launch;
        let [items, groups] = [launch.global_size, launch.group_count].map(|sizes| sizes.iter().product::<u64>());
        if fit_policy() == FitPolicy::Always {
            return Ok((launch::NO_GROUPS, u64::MAX));
        }
        let may_meet = groups <= threads as u64 || dispatch.kernel.code.cpu().may_wait;
        if items < WORTH_SAMPLING || may_meet || self.has_failed.load(Relaxed) {
            return Ok((launch::NO_GROUPS, self.last_launch.load(Relaxed)));
        }
        let (done, time) = launch::run_sample(dispatch)?;
        let count: u64 = done.iter().product();
        Ok((done, (u128::from(time) * u128::from(groups - count) / u128::from(count) / threads as u128) as u64))
    }

    fn fit_if_it_pays(self: &Arc<Self>, dispatch: &Dispatch<'_>, expected: u64) {
        let cost = dispatch.kernel.code.fitting.map_or(0, |fitting| u64::from(fitting.milliseconds) * 1_000_000);
        let threshold = cost / EAGERNESS;
        if self.spent.load(Relaxed).saturating_add(expected) < threshold || self.has_failed.load(Relaxed) {
            return;
        }
        if self.is_fitting.raise() {
            let (fitter, fit) = (self.clone(), self.next_fit(dispatch));
            if thread::spawn("cruller-fit", move || fitter.fit(fit)).is_err() {
                self.spent.store(0, Relaxed);
                self.is_fitting.lower();
            }
        }
        let deadline = clock::now().saturating_add(expected.saturating_mul(PATIENCE));
        while expected >= threshold.max(SHORT_LAUNCH) && self.is_fitting.is_raised() && clock::now() < deadline {
            std::thread::sleep(POLL);
        }
    }

    fn next_fit(&self, dispatch: &Dispatch<'_>) -> Fit {
        let mut fit = facts::of(dispatch);
        self.versions
            .iter()
            .filter_map(OnceLock::get)
            .for_each(|(earlier, _)| facts::forget_changes(&mut fit, earlier));
        if self.version_count.load(Relaxed) < MOST_VERSIONS {
            return fit;
        }
        let arguments = vec![Known::Nothing; fit.arguments.len()];
        Fit { kernel: fit.kernel, extent: [Fit::LONG; 3], arguments, ..Fit::default() }
    }

    fn fit(&self, fit: Fit) {
        match self.source.compile(Effort::Fitted(fit.clone())) {
            Some(program) => self.add(fit, program),
            None => self.has_failed.store(true, Relaxed),
        }
        self.is_fitting.lower();
    }

    fn add(&self, fit: Fit, program: LoadedProgram) {
        let is_for_any = fit.group_size.is_none()
            && !fit.is_disjoint
            && !fit.has_small_buffers
            && fit.arguments.iter().all(|&it| it == Known::Nothing);
        match self.versions.get(self.version_count.fetch_add(1, Relaxed)) {
            Some(version) => drop(version.set((fit, program))),
            None if is_for_any => drop(self.last_version.set(program)),
            // Another thread took the last place meanwhile.
            None => {}
        }
        [&self.spent, &self.next_look, &self.last_launch].into_iter().for_each(|time| time.store(0, Relaxed));
    }
}
