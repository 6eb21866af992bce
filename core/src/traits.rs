//! What the core needs from the system around it.

use core::ops::Range;

use crate::Result;
use crate::abi::Launch;
use crate::compiler::{Request, Response};
use crate::types::{KernelCode, Segment};

/// Provides the device memory that a program is loaded into.
pub trait Allocator {
    /// One allocation. Dropping it frees it.
    type Memory;

    /// The granule of [`seal`](Self::seal), and the alignment of allocations: a power of two.
    fn page_size(&self) -> usize {
        4096
    }

    /// Allocates `size` bytes, a non-zero multiple of the page size, writable and filled with zeros.
    fn allocate(&self, size: usize) -> Result<Self::Memory>;

    /// Where the device sees the first byte of `memory`.
    fn address(&self, memory: &Self::Memory) -> u64;

    /// The host's view of all of `memory`. The loader does not ask for it again once it has sealed any part.
    fn bytes<'m>(&self, memory: &'m mut Self::Memory) -> &'m mut [u8];

    /// Says that `pages` now hold `segment` in its final form: the moment to make code executable and constants
    /// read-only, or to flush caches.
    fn seal(&self, memory: &mut Self::Memory, segment: Segment, pages: Range<usize>) -> Result<()>;
}

/// One launch of a loaded kernel.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    /// The kernel.
    pub kernel: &'a KernelCode,
    /// The device address of its first instruction.
    pub entry: u64,
    /// The argument block.
    pub arguments: &'a [u8],
    /// The range to run.
    pub launch: &'a Launch,
    /// Bytes of local memory for each group: the kernel's own variables and its `local` arguments.
    pub local_memory_size: u64,
}

/// Runs kernels.
pub trait Device {
    /// Stands for submitted work.
    type Ticket;

    /// Starts a kernel.
    ///
    /// # Safety
    /// A kernel is native code. It must have been built and loaded for this device, and its program and all that its
    /// arguments point at must stay valid until [`wait`](Self::wait) returns.
    unsafe fn submit(&mut self, dispatch: &Dispatch<'_>) -> Result<Self::Ticket>;

    /// Returns when the work has finished and its results are visible.
    fn wait(&mut self, ticket: Self::Ticket) -> Result<()>;
}

/// Turns source and IR into device code.
pub trait Compiler {
    /// Carries out `request`. A fault in the program, or a compiler that crashes on it, is a [`Response`] with a log
    /// and no output; an error means that the request could not be tried.
    fn run(&self, request: &Request<'_>) -> Result<Response>;
}
