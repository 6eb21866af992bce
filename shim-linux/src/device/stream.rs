//! The ordered stream of work behind a command queue.

use std::{ops::Range, sync::Arc, time::Duration};

use cruller_core::abi::{ImageDescriptor, Launch};
use opencl_sys::CL_INVALID_OPERATION;

use super::{Allocation, Extent, Layout, LoadedKernel, LoadedProgram};
use crate::error::{Result, fail};

/// Work runs in the order that it is given, and each piece sees the results of the one before. A stream may hold work
/// back until [`Stream::finish`], which the runtime calls when no more is ready or the host needs a result.
///
/// One thread at a time uses a stream, but not always the same one. The runtime keeps every program, allocation and
/// host range that it has passed alive until `finish` returns, or the stream [has reached](Stream::has_reached) them.
pub trait Stream: Send {
    /// Tells the device how to rank this stream among others, if it ranks them. It comes before any work.
    fn set_priority(&mut self, _priority: Priority) -> Result<()> {
        Ok(())
    }

    /// Runs a kernel.
    fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()>;

    /// Submits what was held back, and waits until all work is complete and visible to the host. Appends the time of
    /// each [`Stream::mark`] since the last call, on the host's clock ([`crate::os::clock::now`]).
    fn finish(&mut self, marks: &mut Vec<u64>) -> Result<()>;

    /// Submits what was held back, and returns a ticket for all work so far; none if the stream can only finish.
    fn submit(&mut self) -> Option<u64> {
        None
    }

    /// Whether the work of a ticket is complete and visible to the host, after a wait of about `patience` at most.
    /// [`Stream::finish`] reports an error again.
    fn has_reached(&mut self, _ticket: u64, _patience: Duration) -> Result<bool> {
        Ok(false)
    }

    /// Notes the time at which the device reaches this point. Where this returns `false`, the runtime times commands
    /// itself by finishing each.
    fn mark(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Whether a kernel can use only memory that the stream has been told of, and pays for each allocation.
    fn needs_memory_listed(&self) -> bool {
        false
    }

    /// Lets kernels use all shared virtual memory that the device now has, until the stream next submits or finishes.
    fn list_shared_memory(&mut self) {}

    /// Gets ready for a transfer if it can, which may start the compiler.
    fn prepare_for(&mut self, _kind: TransferKind) {}

    /// Whether the device is ready to do a transfer itself, and wants to. If not, the host does it in its own memory.
    fn takes(&self, _kind: TransferKind) -> bool {
        false
    }

    /// Does a read, write or copy that the stream [takes](Stream::takes). The sides do not overlap.
    ///
    /// It also gets the reads and writes of tiled images, once no work in flight uses either side, to do at once.
    fn copy(&mut self, _from: &Side<'_>, _to: &Side<'_>, _extent: Extent) -> Result<()> {
        fail(CL_INVALID_OPERATION, "the device does not copy")
    }

    /// Does a fill that the stream [takes](Stream::takes). Each row is a whole number of patterns.
    fn fill(&mut self, _to: &Side<'_>, _extent: Extent, _pattern: &[u8]) -> Result<()> {
        fail(CL_INVALID_OPERATION, "the device does not fill")
    }
}

/// A queue's priority, where that is not the usual one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    Low,
    High,
}

/// One launch of a kernel, already checked against the device's and the kernel's limits. It has at least one work-item.
pub struct Dispatch<'a> {
    pub program: &'a Arc<LoadedProgram>,
    pub kernel: &'a LoadedKernel,
    pub launch: Launch,
    /// The argument block, aligned to [`cruller_core::abi::BLOCK_ALIGNMENT`]. Buffers and pipes have their device
    /// addresses. An image has the *host* address of its descriptor, for other devices to replace from `bindings`.
    pub arguments: &'a [u8],
    /// Bytes of local memory for each group, arguments included.
    pub local_memory: u64,
    /// The memory that the kernel names, apart from its program's. Empty for a device that uses the host's memory.
    pub bindings: &'a [Binding],
    /// Whether the kernel can reach memory only through its arguments, and no two of them overlap.
    pub is_disjoint: &'a dyn Fn() -> bool,
    /// Whether it can reach memory only through its arguments, and each is smaller than 2 GiB.
    pub has_small_buffers: &'a dyn Fn() -> bool,
    /// The handle of the default device queue, for a kernel that enqueues; 0 if there is none.
    pub default_queue: u64,
    /// The number of the launch's context, whose data its local and private memory may still hold.
    pub context: usize,
}

/// Memory that a kernel may touch.
pub struct Binding {
    /// The index of the argument; none for the `printf` buffer, and for shared virtual memory.
    pub argument: Option<usize>,
    pub allocation: Arc<dyn Allocation>,
    /// The bytes of the allocation that the memory object covers.
    pub range: Range<usize>,
    /// For an image, its description in the host's layout, with the device's address.
    pub image: Option<ImageDescriptor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferKind {
    /// From a memory object to the host.
    Read,
    /// From the host to a memory object.
    Write,
    /// Between memory objects.
    Copy,
    Fill,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Host(*mut u8),
    Device(&'a Arc<dyn Allocation>),
}

/// The source or the destination of a transfer. For an image, the layout is in terms of the host's.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub place: Place<'a>,
    pub layout: Layout,
}
