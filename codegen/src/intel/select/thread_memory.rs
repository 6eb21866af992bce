//! Where the private memory of a thread's lanes lies: after the spills in its scratch space or, if it is too large for
//! that, in a buffer that the work-group is given. Where scratch space is small, it lies in a buffer with a slot for
//! each hardware thread.

use super::{Frames, Selector};
use crate::Result;
use crate::intel::isa::Type;
use crate::intel::isa::message::{SCRATCH_REACH, STATELESS};
use crate::intel::ssa::{Operation, Source};
use cruller_core::intel::payload::{Memory, SurfaceSource};
use cruller_core::intel::{Features, MAX_PRIVATE_SIZE, MAX_SCRATCH_SIZE};

const MOST_LANES: u32 = 32;
/// The most bytes for a work-item that fit in the scratch space at every width, however much is spilled.
const MOST_IN_SCRATCH: u64 = (MAX_SCRATCH_SIZE - SCRATCH_REACH) as u64 / MOST_LANES as u64;

/// The dword of `r0` that has the thread's scratch offset, above some other fields.
const SCRATCH_DWORD: u8 = 5;
const SCRATCH_OFFSET_MASK: u32 = !0x3ff;
/// The bits of that dword that number the thread on Gen7.
const THREAD_NUMBER_MASK: u32 = 0x1ff;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Storage {
    #[default]
    Scratch,
    ThreadSlots,
    GroupMemory,
}

impl Storage {
    /// For frames of this many bytes.
    pub fn of(size: u64, features: &Features) -> Self {
        match size {
            0 => Self::Scratch,
            _ if size > MOST_IN_SCRATCH => Self::GroupMemory,
            _ if features.scratch_size < MAX_SCRATCH_SIZE => Self::ThreadSlots,
            _ => Self::Scratch,
        }
    }
}

impl Frames {
    pub fn scratch_bytes(self, lanes: u32) -> u64 {
        if self.storage == Storage::Scratch { self.bytes_for(lanes) } else { 0 }
    }

    /// The bytes of [`Memory::Private`] for each hardware thread. They are fixed before the width is.
    pub fn slot_bytes(self) -> u32 {
        if self.storage == Storage::ThreadSlots { self.bytes_for(MOST_LANES) as u32 } else { 0 }
    }
}

impl Selector<'_> {
    /// The binding table index of private memory.
    pub(super) fn private_surface(&mut self) -> Result<u8> {
        let Frames { size, storage, .. } = self.needs.frames;
        if size > MAX_PRIVATE_SIZE.into() {
            Err(format!("its private memory exceeds the {} MiB that a work-item can have", MAX_PRIVATE_SIZE >> 20)
                .into())
        } else if storage == Storage::GroupMemory {
            self.surface_index(SurfaceSource::GroupMemory)
        } else if storage == Storage::ThreadSlots {
            self.surface_index(SurfaceSource::Memory(Memory::Private))
        } else if size > 0 && !self.context.platform.features.plain_stateless_messages {
            self.surface_index(SurfaceSource::Scratch)
        } else {
            Ok(STATELESS)
        }
    }

    /// The offset in that surface at which the thread's part starts.
    pub(super) fn thread_memory(&mut self) -> Source {
        let frames = self.needs.frames;
        if frames.storage == Storage::GroupMemory {
            let first_item = self.first_local_id();
            return self.build.multiply(first_item, Source::constant(frames.size as u32));
        }
        let header = self.build.emit(Operation::ThreadHeader(SCRATCH_DWORD), Type::U32, &[]);
        if frames.storage == Storage::ThreadSlots {
            let thread = self.build.and(header, Source::constant(THREAD_NUMBER_MASK));
            return self.build.multiply(thread, Source::constant(frames.slot_bytes()));
        }
        let spills = self.build.emit(Operation::SpillSize, Type::U32, &[]);
        let scratch = self.build.and(header, Source::constant(SCRATCH_OFFSET_MASK));
        self.build.add(scratch, spills)
    }
}
