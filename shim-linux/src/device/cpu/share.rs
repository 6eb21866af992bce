//! Sharing a range of numbered pieces of work among threads.
//!
//! Each thread has a part of its own, so that repeated launches find their data in its cache and threads do not
//! contend for one counter. It takes shrinking chunks from there, and then from the parts of the others.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use super::pool::Padded;

/// What is left of a part makes at least this many chunks for each thread, as that part may hold all the work.
const CHUNKS_PER_THREAD: u64 = 4;

pub struct Shares {
    /// The next piece and the end of each part.
    parts: Vec<Padded<(AtomicU64, u64)>>,
    granule: u64,
}

impl Shares {
    /// Chunks start a multiple of `granule` after the start of `pieces`.
    pub fn new(pieces: Range<u64>, granule: u64, threads: usize) -> Self {
        let granules = u128::from((pieces.end - pieces.start).div_ceil(granule));
        let boundary = |part: usize| {
            let offset = granules * part as u128 / threads as u128 * u128::from(granule);
            (u128::from(pieces.start) + offset).min(pieces.end.into()) as u64
        };
        let parts = (0..threads).map(|part| Padded((AtomicU64::new(boundary(part)), boundary(part + 1))));
        Self { parts: parts.collect(), granule }
    }

    /// The chunks for the thread in `seat`, until none is left for anyone.
    pub fn chunks(&self, seat: usize) -> impl Iterator<Item = Range<u64>> {
        let chunks = CHUNKS_PER_THREAD * self.parts.len() as u64;
        let (others, own_and_later) = self.parts.split_at(seat % self.parts.len());
        own_and_later.iter().chain(others).flat_map(move |Padded((next, end))| {
            let size_at = move |start: u64| {
                let left = end - start;
                ((left / chunks / self.granule).max(1) * self.granule).min(left)
            };
            std::iter::from_fn(move || {
                let start = next.fetch_update(Relaxed, Relaxed, |at| (at < *end).then(|| at + size_at(at))).ok()?;
                Some(start..start + size_at(start))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_take_every_piece_once() {
        for (pieces, granule, threads) in [(0..1, 1, 4), (5..1000, 7, 3), (0..100_000, 16, 16), (9..9, 4, 2)] {
            let shares = &Shares::new(pieces.clone(), granule, threads);
            let mut chunks: Vec<_> = std::thread::scope(|scope| {
                let takers: Vec<_> =
                    (0..3).map(|seat| scope.spawn(move || Vec::from_iter(shares.chunks(seat)))).collect();
                takers.into_iter().flat_map(|taker| taker.join().unwrap()).collect()
            });
            chunks.sort_by_key(|chunk| chunk.start);
            assert!(chunks.iter().all(|chunk| (chunk.start - pieces.start) % granule == 0));
            assert!(chunks.into_iter().flatten().eq(pieces));
        }
    }
}
