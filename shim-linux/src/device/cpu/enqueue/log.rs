//! The memory through which kernels ask for launches, and the reading of it.

use cruller_core::abi::{BLOCK_ALIGNMENT, BlockLimits, EnqueueHeader, EnqueueLimits, EnqueueRecord};
use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};

use crate::{
    device::cpu::AlignedBytes,
    error::{Error, OrFail, Result, fail},
    os::{Pages, heap},
};

/// Bytes for the records of one launch. Only the pages that are used take up memory.
const CAPACITY: u32 = 512 << 20;
/// Events whose times a kernel can read as soon as they have ended. It gets those of later ones after its launch.
const TIMED_EVENTS: usize = 1 << 20;
pub const DAMAGED: &str = "a kernel has damaged its device queue";

/// A record with what follows it.
pub struct Request {
    pub record: EnqueueRecord,
    pub waits: Vec<u64>,
    pub local_sizes: Vec<u64>,
    pub literal: AlignedBytes,
}

/// The memory that kernels append their records to.
pub struct Log {
    /// The limits, the header and then the records.
    records: Pages,
    /// What the limits point at.
    _blocks: Vec<BlockLimits>,
    event_times: Pages,
}

impl Log {
    pub fn new(header: EnqueueHeader, blocks: Vec<BlockLimits>, local_memory: u64) -> Result<Self> {
        let map =
            |size| Pages::new(size).or_else(|error| fail(CL_OUT_OF_HOST_MEMORY, format!("no device queue: {error}")));
        let records = map(size_of::<EnqueueLimits>() + size_of::<EnqueueHeader>() + CAPACITY as usize)?;
        let limits = EnqueueLimits {
            blocks: blocks.as_ptr().expose_provenance() as u64,
            block_count: blocks.len() as u64,
            local_memory,
            local_alignment: BLOCK_ALIGNMENT as u64,
        };
        let log = Self { records, _blocks: blocks, event_times: map(TIMED_EVENTS * size_of::<[u64; 2]>())? };
        let event_times = log.event_times.start().expose_provenance() as u64;
        let header = EnqueueHeader { capacity: CAPACITY, event_times, timed_events: TIMED_EVENTS as u64, ..header };
        // SAFETY: the pages are new and large enough.
        unsafe {
            log.records.start().cast::<EnqueueLimits>().write(limits);
            log.header().write(header);
        }
        Ok(log)
    }

    pub fn header(&self) -> *mut EnqueueHeader {
        self.records.start().wrapping_add(size_of::<EnqueueLimits>()).cast()
    }

    pub fn publish_times(&mut self, event: u64, times: [u64; 2]) {
        if let Some(index) = (event as usize).checked_sub(1).filter(|index| *index < TIMED_EVENTS) {
            // SAFETY: the index is inside the table, and no kernel is running.
            unsafe { self.event_times.start().cast::<[u64; 2]>().add(index).write(times) };
        }
    }

    /// Empties the log. Returns its requests, and how many events there are by now.
    pub fn take(&mut self) -> Result<(Vec<Request>, u32)> {
        let header = self.header();
        // SAFETY: `new` wrote a header, the records that it may count are mapped, and no kernel is running.
        let (mut rest, event_count) = unsafe {
            let used = std::mem::take(&mut (*header).used).min(CAPACITY);
            (std::slice::from_raw_parts(header.add(1).cast::<u8>(), used as usize), (*header).event_count)
        };
        let mut requests = Vec::new();
        while !rest.is_empty() {
            requests.try_reserve(1)?;
            ensure_memory()?;
            requests.push(Self::parse(&mut rest).or_fail(CL_OUT_OF_RESOURCES, DAMAGED)?);
        }
        Ok((requests, event_count))
    }

    fn parse(rest: &mut &[u8]) -> Option<Request> {
        let bytes = rest.get(..size_of::<EnqueueRecord>())?;
        // SAFETY: there are enough bytes, and any are a valid record.
        let record = unsafe { bytes.as_ptr().cast::<EnqueueRecord>().read_unaligned() };
        let mut tail = rest.split_off(..record.size as usize)?.get(bytes.len()..)?;
        let mut words = |count: u32| {
            let bytes = tail.split_off(..count as usize * size_of::<u64>())?;
            Some(bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect())
        };
        let (waits, local_sizes) = (words(record.wait_count)?, words(record.local_count)?);
        let mut literal = AlignedBytes::default();
        if record.literal_size > 0 {
            literal.assign(tail.get(..record.literal_size as usize)?);
        }
        Some(Request { record, waits, local_sizes, literal })
    }
}

pub fn ensure_memory() -> Result<()> {
    if heap::is_exhausted() { Err(Error::OUT_OF_HOST_MEMORY) } else { Ok(()) }
}
