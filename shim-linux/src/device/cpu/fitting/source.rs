//! A program with quick code, as the source of better code.

use std::sync::{
    Arc, OnceLock, PoisonError, RwLock, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use cruller_core::{
    Compiler,
    compiler::Effort,
    program::{Build, Builder},
};

use crate::{
    compiler::{CacheOnly, CachingCompiler},
    device::{Backend, LoadedProgram, cpu::Cpu},
    log::log,
    os::{
        Lock,
        fork::{self, PerProcess},
    },
};

pub struct Source {
    build: Arc<Build>,
    pub has_run: AtomicBool,
    /// The whole program's best code for any launch, once the compiler has been unloaded.
    pub thorough: OnceLock<LoadedProgram>,
}

static SOURCES: PerProcess<Lock<Vec<Weak<Source>>>> = PerProcess::new(Lock::default);
/// Set from the application's unloading of the compiler until its next build.
static IS_UNLOADED: AtomicBool = AtomicBool::new(false);
/// Held for reading while a worker fits code.
static FITTING: PerProcess<RwLock<()>> = PerProcess::new(RwLock::default);

impl Source {
    pub fn new(build: Arc<Build>) -> Arc<Self> {
        let source = Arc::new(Self { build, has_run: AtomicBool::new(false), thorough: OnceLock::new() });
        let mut sources = SOURCES.get().lock();
        if sources.len() == sources.capacity() {
            sources.retain(|source| source.strong_count() > 0);
            // With as much room again, the next such pass is paid for.
            let kept = sources.len();
            sources.reserve(kept);
        }
        sources.push(Arc::downgrade(&source));
        IS_UNLOADED.store(false, Relaxed);
        source
    }

    /// The code that an earlier process left in the cache, if any.
    pub fn recall(&self, effort: Effort) -> Option<LoadedProgram> {
        self.load(&CacheOnly, effort).ok()
    }

    pub fn compile(&self, effort: Effort) -> Option<LoadedProgram> {
        let _fitting = FITTING.get().read().unwrap_or_else(PoisonError::into_inner);
        if IS_UNLOADED.load(Relaxed) {
            return self.recall(effort);
        }
        let loaded = self.load(&CachingCompiler, effort);
        loaded.inspect_err(|why| log!("a kernel keeps its quick code: {why}")).ok()
    }

    fn load(&self, compiler: &dyn Compiler, effort: Effort) -> crate::error::Result<LoadedProgram> {
        let (Some(binary), Some(executable)) = (self.build.binary(), self.build.executable()) else {
            return Err(cruller_core::Error::Unsupported("it has no executable").into());
        };
        let code = Builder { compiler, target: Cpu.target(), working_directory: &[] }.improve(&binary.bytes, effort)?;
        fork::delay_during(|| Cpu.load(&code, executable.signatures()))
    }
}

/// Lets no fitting start a worker from now on. An application that unloads the compiler before it has run a program
/// means to run it afterwards, so such a program first gets its best code.
pub fn stop_fitting() {
    let sources = Vec::from_iter(SOURCES.get().lock().iter().filter_map(Weak::upgrade));
    for source in sources.iter().filter(|source| !source.has_run.load(Relaxed) && source.thorough.get().is_none()) {
        source.compile(Effort::Thorough).map(|program| source.thorough.get_or_init(|| program));
    }
    let _none_fitting = FITTING.get().write().unwrap_or_else(PoisonError::into_inner);
    IS_UNLOADED.store(true, Relaxed);
}
