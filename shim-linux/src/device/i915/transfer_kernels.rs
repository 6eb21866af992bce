//! The built-in kernels of transfers, which all streams share. They are built on first use.

use std::sync::{Arc, OnceLock};

use super::{card::Card, describe::target, program};
use crate::{
    compiler,
    device::{LoadedProgram, TransferKind},
    log::log,
};

/// The most bytes that a work-item moves.
pub const WIDEST: usize = 16;
pub const FILL: &str = "cruller_fill_buffer_16";
/// The bytes that a work-item copies, the kernel for linear memory, and the kernel for when either side is tiled.
pub const COPIES: [(usize, &str, &str); 3] = [
    (WIDEST, "cruller_copy_buffer_rect_16", "copy_tiles_16"),
    (4, "cruller_copy_buffer_rect_4", "copy_tiles_4"),
    (1, "cruller_copy_buffer_rect_1", "copy_tiles_1"),
];
const BUILT_IN: [&str; 4] = [FILL, COPIES[0].1, COPIES[1].1, COPIES[2].1];

pub struct TransferKernels {
    card: Arc<Card>,
    program: OnceLock<Option<Arc<LoadedProgram>>>,
}

impl TransferKernels {
    /// The host reads and writes memory that it has mapped anyway faster than the GPU could be told to.
    pub const KINDS: [TransferKind; 2] = [TransferKind::Copy, TransferKind::Fill];

    pub fn new(card: Arc<Card>) -> Self {
        Self { card, program: OnceLock::new() }
    }

    pub fn get(&self) -> Option<&Arc<LoadedProgram>> {
        self.program.get()?.as_ref()
    }

    pub fn build_once(&self) {
        self.program.get_or_init(|| {
            let build = compiler::built_in::build(&target(self.card.gpu.platform), &BUILT_IN, include_str!("tiles.cl"));
            let Some(executable) = build.executable() else {
                log!("the host does the GPU's copies and fills, since their kernels did not build: {}", build.log);
                return None;
            };
            let loaded = program::load(&self.card, executable.code(), executable.signatures());
            loaded.inspect_err(|error| log!("the host does the GPU's copies and fills: {error}")).ok().map(Arc::new)
        });
    }
}
