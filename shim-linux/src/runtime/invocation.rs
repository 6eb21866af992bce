//! A kernel with its arguments: what a kernel object hands to a queue.

use std::sync::Arc;

use super::{Memory, Queue, Reach, Unowned};
use crate::device::{LoadedKernel, LoadedProgram};

/// A kernel as one device has it.
#[derive(Clone)]
pub struct Placed {
    pub program: Arc<LoadedProgram>,
    pub index: usize,
}

impl Placed {
    pub fn kernel(&self) -> &LoadedKernel {
        &self.program.kernels[self.index]
    }
}

/// A snapshot of a kernel's arguments for one device. It is immutable, so launches share it until an argument changes.
#[derive(Clone)]
pub struct Invocation {
    pub placed: Placed,
    /// The argument block. Slots of `memory` are filled in at launch; all others are final.
    pub arguments: Vec<u8>,
    /// Bytes of local memory: the kernel's own variables, then its `local` arguments.
    pub local_memory: u64,
    /// The bytes of each of those arguments, if the kernel is checked.
    pub local_sizes: Vec<u64>,
    /// The buffers, images and pipes, each with the index of its argument. Setting an argument does not retain it.
    pub memory: Vec<(usize, Unowned<Memory>)>,
    /// The device queues, whose handles are in the argument block.
    pub queues: Vec<Unowned<Queue>>,
    pub reach: Reach,
}
