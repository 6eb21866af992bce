//! The GPU without a kernel driver.

use crate::command::{self, ContextState};
use crate::memory::{ADDRESS_MASK, Binding, Memory};
use crate::{Config, Stats, Violation};

/// Memory that the caller lends to the GPU for one batch.
pub struct Region<'a> {
    pub address: u64,
    pub bytes: &'a mut [u8],
}

/// One hardware context. Its state lasts from batch to batch.
pub struct Machine {
    config: Config,
    state: ContextState,
}

impl Machine {
    pub fn new(config: Config) -> Self {
        Machine { config, state: ContextState::default() }
    }

    /// Runs the batch at the address `batch`, and returns the counts of its dispatches.
    pub fn run(&mut self, regions: &mut [Region], batch: u64) -> Result<Vec<Stats>, Violation> {
        let bind = |region: &mut Region| Binding {
            address: region.address & ADDRESS_MASK,
            size: region.bytes.len() as u64,
            host: region.bytes.as_mut_ptr(),
            writable: true,
        };
        // SAFETY: each binding is a slice that stays exclusively borrowed until `memory` is dropped.
        let memory = unsafe { Memory::new(regions.iter_mut().map(bind).collect()) };
        let mut dispatches = Vec::new();
        command::run(&self.config, &mut self.state, &memory, batch, Some(&mut dispatches)).map_err(|boxed| *boxed)?;
        Ok(dispatches)
    }
}
