//! When the sampler would read stale data. Only then do the kernels of a batch need a cache flush between them.

use std::collections::{HashMap, HashSet};

/// The channel order and the channel type of an image.
type Format = [u32; 2];

/// What a launch does to objects, by their handles.
#[derive(Default)]
pub struct Accesses {
    pub sampled: Vec<(u32, Format)>,
    pub written: Vec<u32>,
    /// Whether it may follow pointers to other objects.
    pub writes_unnamed: bool,
}

/// What has happened since the last flush. The kernel driver flushes between batches.
#[derive(Default)]
pub struct SamplerCache {
    sampled: HashMap<u32, Format>,
    written: HashSet<u32>,
    has_unnamed_writes: bool,
}

impl SamplerCache {
    /// The cache holds decoded pixels, so it is also stale for the same memory in another format.
    pub fn is_stale_for(&self, accesses: &Accesses) -> bool {
        accesses.sampled.iter().any(|(handle, format)| {
            self.has_unnamed_writes
                || self.written.contains(handle)
                || self.sampled.get(handle).is_some_and(|earlier| earlier != format)
        })
    }

    pub fn note(&mut self, accesses: &Accesses) {
        self.sampled.extend(accesses.sampled.iter().copied());
        self.written.extend(&accesses.written);
        self.has_unnamed_writes |= accesses.writes_unnamed;
    }
}
