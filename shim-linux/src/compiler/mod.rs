//! The compiler as the driver sees it: a disk cache in front of a pool of worker processes.

pub mod built_in;
pub mod cache;
mod descriptor;
mod locate;
mod pool;
mod settings;
mod worker;

use std::{borrow::Cow, cell::Cell, os::unix::ffi::OsStringExt};

use cruller_core::{
    Compiler, Error, Result,
    compiler::{Effort, Machine, Request, Response, Target},
    program::{Build, BuildOptions, Builder, Flag},
};
pub use locate::{file_that_holds, worker_path};
pub use pool::stop_idle_workers;
pub use settings::{FitPolicy, fit_policy, is_checking};
pub use worker::worker_environment;

/// Whether programs can be compiled and linked. Without the worker, only binaries and cached programs build.
pub fn is_available() -> bool {
    worker_path().is_some()
}

thread_local! {
    static WAS_CACHED: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Whether the cache answered this thread's last request; `None` if there has been none since the last call.
pub fn take_was_cached() -> Option<bool> {
    WAS_CACHED.take()
}

/// Answers from the cache if it can, and otherwise asks a worker.
pub struct CachingCompiler;

impl Compiler for CachingCompiler {
    fn run(&self, request: &Request<'_>) -> Result<Response> {
        let mut request = Cow::Borrowed(request);
        if is_checking() {
            request.to_mut().options.to_mut().set(Flag::Lines);
        }
        let entry = cache::Entry::of(&request);
        let cached = entry.as_ref().and_then(cache::Entry::fetch);
        WAS_CACHED.set(Some(cached.is_some()));
        if let Some(response) = cached {
            return Ok(response);
        }
        let (response, made_by) = pool::run(worker_path().ok_or(Error::NoCompiler)?, &request)?;
        if let Some(entry) = entry {
            entry.store(&response, &made_by);
        }
        Ok(response)
    }
}

/// Answers from the cache or not at all.
pub struct CacheOnly;

impl Compiler for CacheOnly {
    fn run(&self, request: &Request<'_>) -> Result<Response> {
        cache::Entry::of(request).and_then(|entry| entry.fetch()).ok_or(Error::NoCompiler)
    }
}

/// Asks for quick code for the CPU, which its device will have fitted to the launches.
struct Quickly;

impl Compiler for Quickly {
    fn run(&self, request: &Request<'_>) -> Result<Response> {
        CachingCompiler.run(&Request { effort: Effort::Quick, ..request.clone() })
    }
}

/// The builder for a program that this process will run.
pub fn quickly(builder: Builder<'_>) -> Builder<'_> {
    let is_fitted = matches!(builder.target.machine, Machine::Cpu(_)) && fit_policy() != FitPolicy::Off;
    if is_fitted { Builder { compiler: &Quickly, ..builder } } else { builder }
}

/// The directory that relative include paths start from. A build in the background keeps that of its call.
#[derive(Clone)]
pub struct WorkingDirectory(Vec<u8>);

impl WorkingDirectory {
    /// The process's, or none if that has been deleted.
    pub fn current() -> Self {
        Self(std::env::current_dir().unwrap_or_default().into_os_string().into_vec())
    }

    /// Runs `job` with a builder for `target`, or for the processor that `options` name in its place.
    pub fn build(&self, target: &Target, options: &BuildOptions, job: impl FnOnce(Builder<'_>) -> Build) -> Build {
        let mut target = Cow::Borrowed(target);
        if let (Machine::Cpu(_), Some(cpu)) = (target.machine, options.cpu) {
            let target = target.to_mut();
            target.machine = Machine::Cpu(cpu);
            target.macros.retain(|name| cpu.has_fma() || !name.starts_with("FP_FAST_FMA"));
        }
        job(Builder { compiler: &CachingCompiler, target: &target, working_directory: &self.0 })
    }
}
