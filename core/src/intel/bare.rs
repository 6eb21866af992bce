//! A Gen GPU as a [`Device`], for systems with no kernel driver.

use alloc::vec::Vec;
use core::ops::Range;

use super::payload::Memory;
use super::{BATCH_SIZE, Batch, Gpu, Resources, Work, scratch_per_thread};
use crate::abi::ImageDescriptor;
use crate::fallible::TryGrow;
use crate::load::Addresses;
use crate::types::{DeviceCode, KernelSignature, Segment};
use crate::{Allocator, Device, Dispatch, Error, Result};

/// The way to the GPU's render engine.
pub trait Ring {
    /// Starts the batch of `size` bytes at `address`, with all that the host has written visible to the GPU.
    fn start(&mut self, address: u64, size: usize) -> Result<()>;

    /// Returns when every batch has ended and its results are visible to the host.
    fn drain(&mut self) -> Result<()>;
}

/// Runs the kernels of one loaded program, with one batch for each launch. It takes buffers, but no images.
pub struct BareDevice<'a, A, R> {
    /// The GPU.
    pub gpu: Gpu,
    /// Provides batches and scratch space.
    pub allocator: &'a A,
    /// Runs the batches.
    pub ring: R,
    /// The program.
    pub code: &'a DeviceCode,
    /// Its kernels.
    pub signatures: &'a [KernelSignature],
    /// Where it was loaded.
    pub addresses: Addresses,
    /// The buffers that pointer arguments may point into.
    pub buffers: &'a [Range<u64>],
}

/// The memory that a running launch needs.
pub struct Launched<M>(Vec<M>);

/// Where a loaded program has the memory that is one of its segments.
pub fn segment_range(code: &DeviceCode, addresses: Addresses, segment: Segment) -> Range<u64> {
    let start = addresses.of(segment);
    start..start.saturating_add(code.size(segment))
}

struct BareResources<'a> {
    buffers: &'a [Range<u64>],
    constants: Range<u64>,
    variables: Range<u64>,
    private: Range<u64>,
    scratch: u64,
    printf_buffer: u64,
}

impl Resources for BareResources<'_> {
    fn buffer(&self, _argument: u32, pointer: u64) -> Range<u64> {
        self.buffers.iter().find(|buffer| buffer.contains(&pointer)).cloned().unwrap_or_default()
    }

    fn image(&self, _argument: u32) -> Option<ImageDescriptor> {
        None
    }

    fn memory(&self, memory: Memory) -> Range<u64> {
        match memory {
            Memory::Constants | Memory::GatheredConstants => self.constants.clone(),
            Memory::Variables => self.variables.clone(),
            Memory::Printf | Memory::IntelPrintfByAddress | Memory::IntelPrintfByIndex(_) => {
                self.buffer(0, self.printf_buffer)
            }
            Memory::Private => self.private.clone(),
        }
    }

    fn scratch(&self) -> u64 {
        self.scratch
    }
}

impl<A: Allocator, R: Ring> BareDevice<'_, A, R> {
    fn allocate(&self, size: u64, held: &mut Vec<A::Memory>) -> Result<Range<u64>> {
        if size == 0 {
            return Ok(0..0);
        }
        let pages =
            usize::try_from(size).ok().and_then(|size| size.checked_next_multiple_of(self.allocator.page_size()));
        let memory = self.allocator.allocate(pages.ok_or(Error::OutOfDeviceMemory)?)?;
        let start = self.allocator.address(&memory);
        held.try_push(memory).map(|()| start..start + size)
    }
}

impl<A: Allocator, R: Ring> Device for BareDevice<'_, A, R> {
    type Ticket = Launched<A::Memory>;

    unsafe fn submit(&mut self, dispatch: &Dispatch<'_>) -> Result<Self::Ticket> {
        let kernel = dispatch.kernel;
        dispatch.launch.check()?;
        let signature = self.signatures.iter().find(|signature| signature.name == kernel.name);
        let signature = signature.ok_or(Error::Malformed("the kernel is not of this program"))?;
        let payload = kernel.payload()?;
        payload.check(kernel.lanes).map_err(Error::Malformed)?;
        let mut held = Vec::new();
        let scratch_size =
            u64::from(self.gpu.thread_slots()) * u64::from(scratch_per_thread(self.gpu.platform, kernel)?);
        let private_size = u64::from(self.gpu.stack_slots()) * u64::from(payload.private_per_thread);
        let resources = BareResources {
            buffers: self.buffers,
            constants: segment_range(self.code, self.addresses, Segment::Constants),
            variables: segment_range(self.code, self.addresses, Segment::Variables),
            private: self.allocate(private_size, &mut held)?,
            scratch: self.allocate(scratch_size, &mut held)?.start,
            printf_buffer: dispatch.launch.printf_buffer,
        };
        let mut memory = self.allocator.allocate(BATCH_SIZE)?;
        let address = self.allocator.address(&memory);
        let mut batch = Batch::new(self.gpu, self.allocator.bytes(&mut memory), address)?;
        batch.dispatch(&Work { dispatch, signature, payload, resources: &resources })?;
        let size = batch.close(false)?.len();
        held.try_push(memory)?;
        self.ring.start(address, size).map(|()| Launched(held))
    }

    fn wait(&mut self, Launched(held): Self::Ticket) -> Result<()> {
        let outcome = self.ring.drain();
        drop(held);
        outcome
    }
}
