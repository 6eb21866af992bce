//! The render command streamer: it fetches a batch's commands and carries them out.

mod gen7;
mod groups;
mod mi;
mod names;
mod pipeline;
mod walker;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::memory::{ADDRESS_MASK, Memory};
use crate::message::Unflushed;
use crate::report::{Locate, Outcome, require};
use crate::{Config, Stats};
use names::Command;
pub use names::identify;

/// What a hardware context remembers from one batch to the next.
#[derive(Default)]
pub struct ContextState {
    registers: HashMap<u32, u32>,
    predicate: bool,
    pipeline: pipeline::State,
    started: groups::Started,
    /// What its instructions have taken, if [`Config::instruction_time`] is set.
    pub busy_time: Duration,
}

struct Streamer<'a> {
    config: &'a Config,
    state: &'a mut ContextState,
    memory: &'a Memory,
    dispatches: Option<&'a mut Vec<Stats>>,
    deadline: Option<Instant>,
    /// The next command, or `None` once the batch has ended.
    next: Option<u64>,
    /// Where a second-level batch returns to.
    caller: Option<u64>,
    /// A walker has started, and no `PIPE_CONTROL` has waited for it. Linux stalls and flushes between batches.
    walker_running: bool,
    /// A walker has started, and no `MEDIA_STATE_FLUSH` has waited until it is done with its descriptor.
    walker_holds_state: bool,
    unflushed: Unflushed,
}

/// Runs the batch at `start`, and adds the counts of its dispatches to `dispatches`.
pub fn run(
    config: &Config,
    state: &mut ContextState,
    memory: &Memory,
    start: u64,
    dispatches: Option<&mut Vec<Stats>>,
) -> Outcome {
    let mut streamer = Streamer {
        config,
        state,
        memory,
        dispatches,
        deadline: Instant::now().checked_add(config.watchdog),
        next: Some(start & ADDRESS_MASK),
        caller: None,
        walker_running: false,
        walker_holds_state: false,
        unflushed: Unflushed::default(),
    };
    if config.trace {
        eprintln!("gensim: batch at {start:#x} on {}", config.model.name);
    }
    let _environment = DefaultFloatEnvironment::enter();
    while let Some(address) = streamer.next {
        streamer.step(address)?;
    }
    Ok(())
}

impl Streamer<'_> {
    fn timestamp(&self) -> u64 {
        let model = &self.config.model;
        self.config.instruction_time.map_or_else(|| model.timestamp(), |_| model.timestamp_after(self.state.busy_time))
    }

    fn step(&mut self, address: u64) -> Outcome {
        let (command, dwords) = self.fetch(address).within(|| format!("the command at {address:#x}"))?;
        let describe = || {
            let dwords: Vec<String> = dwords.iter().map(|dword| format!("{dword:08x}")).collect();
            format!("{} at {address:#x}: {}", command.name, dwords.join(" "))
        };
        if self.config.trace {
            eprintln!("gensim:   {}", describe());
        }
        self.next = Some(address + 4 * dwords.len() as u64);
        check_watchdog(self.deadline).and_then(|()| (command.run)(self, &dwords)).within(describe)
    }

    fn fetch(&self, address: u64) -> Outcome<(&'static Command, Vec<u32>)> {
        let [header] = self.memory.dwords(address)?;
        let (command, length) = names::identify(header, self.config.model.generation)?;
        let dwords = (0..length).map(|index| Ok(self.memory.load(address + 4 * index as u64, 4)? as u32));
        Ok((command, dwords.collect::<Outcome<_>>()?))
    }
}

fn check_watchdog(deadline: Option<Instant>) -> Outcome {
    require!(
        deadline.is_none_or(|deadline| Instant::now() < deadline),
        Hang,
        "the batch ran past the watchdog's limit"
    );
    Ok(())
}

/// The simulator computes with the host's floats, on a thread whose owner may have changed the rounding mode.
struct DefaultFloatEnvironment {
    /// Larger than any `fenv_t`.
    saved: [u64; 16],
}

unsafe extern "C" {
    fn fegetenv(environment: *mut [u64; 16]) -> libc::c_int;
    fn fesetenv(environment: *const [u64; 16]) -> libc::c_int;
}

impl DefaultFloatEnvironment {
    fn enter() -> Self {
        const FE_DFL_ENV: *const [u64; 16] = std::ptr::without_provenance(usize::MAX);
        let mut saved = [0; 16];
        // SAFETY: `saved` has room for an environment, and `FE_DFL_ENV` is the C library's name for the default one.
        unsafe {
            fegetenv(&mut saved);
            fesetenv(FE_DFL_ENV);
        }
        DefaultFloatEnvironment { saved }
    }
}

impl Drop for DefaultFloatEnvironment {
    fn drop(&mut self) {
        // SAFETY: `saved` was filled by `fegetenv`.
        unsafe { fesetenv(&self.saved) };
    }
}
