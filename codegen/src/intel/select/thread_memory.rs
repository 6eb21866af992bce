//! Where the private memory of a thread's lanes lies: after the spills in its scratch space or, if it is too large for
//! that, in a buffer that the work-group is given.

use super::{Frames, Selector};
use crate::Result;
use crate::intel::isa::Type;
use crate::intel::isa::message::{SCRATCH_REACH, STATELESS};
use crate::intel::ssa::{Operation, Source};
use cruller_core::intel::payload::SurfaceSource;
use cruller_core::intel::{MAX_PRIVATE_SIZE, MAX_SCRATCH_SIZE};

/// The most bytes for a work-item that fit in the scratch space at every width, however much is spilled.
const MOST_IN_SCRATCH: u64 = (MAX_SCRATCH_SIZE - SCRATCH_REACH) as u64 / 32;

/// The dword of `r0` that has the thread's scratch offset, above some other fields.
const SCRATCH_DWORD: u8 = 5;
const SCRATCH_OFFSET_MASK: u32 = !0x3ff;

impl Frames {
    fn has_group_memory(&self) -> bool {
        self.size > MOST_IN_SCRATCH
    }

    /// Bytes of scratch space for each work-item's variables.
    pub fn size_in_scratch(&self) -> u64 {
        if self.has_group_memory() { 0 } else { self.size }
    }
}

impl Selector<'_> {
    /// The binding table index of private memory.
    pub(super) fn private_surface(&mut self) -> Result<u8> {
        let size = self.needs.frames.size;
        if size > MAX_PRIVATE_SIZE.into() {
            Err(format!("its private memory exceeds the {} MiB that a work-item can have", MAX_PRIVATE_SIZE >> 20)
                .into())
        } else if self.needs.frames.has_group_memory() {
            self.surface_index(SurfaceSource::GroupMemory)
        } else if size > 0 && !self.context.platform.features.plain_stateless_messages {
            self.surface_index(SurfaceSource::Scratch)
        } else {
            Ok(STATELESS)
        }
    }

    /// The offset in that surface at which the thread's part starts.
    pub(super) fn thread_memory(&mut self) -> Source {
        if !self.needs.frames.has_group_memory() {
            let [header, spills] = [Operation::ThreadHeader(SCRATCH_DWORD), Operation::SpillSize]
                .map(|operation| self.build.emit(operation, Type::U32, &[]));
            let scratch = self.build.and(header, Source::constant(SCRATCH_OFFSET_MASK));
            return self.build.add(scratch, spills);
        }
        let first_item = self.first_local_id();
        self.build.multiply(first_item, Source::constant(self.needs.frames.size as u32))
    }
}
