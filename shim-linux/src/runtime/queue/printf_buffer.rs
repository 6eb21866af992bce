//! The memory that a queue's kernels print into. Only its header and the records in use move between host and device.

use std::{ops::Range, slice, sync::Arc};

use cruller_core::abi::{PrintfHeader, PrintfHost};

use crate::{
    error::Result,
    printf,
    runtime::{Context, Purpose, Storage, Use},
};

const HEADER: Range<usize> = size_of::<PrintfHost>()..size_of::<PrintfHost>() + size_of::<PrintfHeader>();

/// A [`PrintfHost`], a [`PrintfHeader`] and records. It serves one launch at a time.
#[derive(Clone)]
pub struct PrintfBuffer {
    pub storage: Arc<Storage>,
    is_for_host: bool,
}

impl PrintfBuffer {
    /// The part of the storage that a launch is given.
    pub const RANGE: Range<usize> = HEADER.start..HEADER.end + printf::CAPACITY;

    /// `is_for_host` says that the kernels run on the host's own processor.
    pub fn new(context: &Context, is_for_host: bool) -> Result<Self> {
        // The last word is for the kernel that takes the flag in the capacity for one more byte.
        let memory = context.allocate(Self::RANGE.end + size_of::<u32>())?;
        Ok(Self { storage: Storage::new(memory, Purpose::Buffer, false, !is_for_host), is_for_host })
    }

    /// Empties it before a launch.
    pub fn reset(&self) -> Result<()> {
        self.storage.bring_to_host(0..HEADER.end, Use::Overwrite)?;
        let flag = if self.is_for_host { PrintfHeader::FOLLOWS_HOST } else { 0 };
        let (start, capacity) = (self.storage.host().start(), printf::CAPACITY as u32 | flag);
        // SAFETY: the storage is aligned and has room for both, and no launch is using it.
        unsafe {
            start.cast::<PrintfHost>().write(if self.is_for_host { printf::host() } else { PrintfHost::default() });
            start.add(HEADER.start).cast::<PrintfHeader>().write(PrintfHeader { used: 0, capacity });
        }
        Ok(())
    }

    /// Prints what a launch that has ended left in it.
    pub fn flush(&self) -> Result<()> {
        let start = self.storage.host().start();
        self.storage.bring_to_host(HEADER, Use::Read)?;
        // SAFETY: the header is aligned and current, and the launch has ended.
        let used = unsafe { start.add(HEADER.start).cast::<PrintfHeader>().read() }.used as usize;
        let length = used.min(printf::CAPACITY);
        self.storage.bring_to_host(HEADER.start..HEADER.end + length, Use::Read)?;
        // SAFETY: these bytes lie in the storage and are current, and the launch has ended.
        printf::flush(unsafe { slice::from_raw_parts(start.add(HEADER.end), length) }, used > length);
        Ok(())
    }
}
