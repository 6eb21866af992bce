//! Intel Gen GPUs behind the i915 kernel driver.
//!
//! The core builds the batches. This module finds the GPUs, provides their memory, and submits and waits.

mod addresses;
mod backend;
mod card;
mod describe;
mod dump;
mod engine;
mod import;
mod memory;
mod node;
mod object;
mod pace;
mod program;
mod relocations;
mod resources;
mod sampler_cache;
mod shared;
mod stream;
mod tiles;
mod topology;
mod transfer;
mod transfer_kernels;

use std::{ops::Range, sync::Arc};

use backend::GenDevice;
use card::Card;
pub use describe::target;
pub use memory::GpuMemory;
use opencl_sys::CL_DEVICE_NOT_FOUND;
pub use program::Placement;
pub use shared::Piece;

use super::Backend;
use crate::{
    error::{Result, fail},
    log::log,
};

/// The minor numbers of render nodes.
const RENDER_NODES: Range<u32> = 128..192;

/// Every Gen GPU. If there is none, the reason that each render node is not one.
pub fn open() -> Vec<Result<Arc<dyn Backend>>> {
    let mut cards: Vec<_> = RENDER_NODES.filter_map(Card::open).collect();
    if cards.is_empty() {
        return vec![fail(CL_DEVICE_NOT_FOUND, "there is no render node in /dev/dri")];
    }
    if cards.iter().any(Result::is_ok) {
        cards.retain(|card| card.as_ref().inspect_err(|error| log!("not a Gen device: {}", error.reason)).is_ok());
    }
    cards.into_iter().map(|card| Ok(Arc::new(GenDevice::new(card?)) as _)).collect()
}
