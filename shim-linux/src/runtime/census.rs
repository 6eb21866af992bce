//! Which addresses may hold a live object, so that a released handle or a stray number is refused without being read.
//!
//! This is a counting Bloom filter: it takes no lock, so it is as cheap from many threads as from one, and safe across
//! `fork`. It never misses an object. With a thousand of them alive, it lets one stray address in 280 through.

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

const INDEX_BITS: u32 = 15;
/// Linux maps nothing below this, and it is where most numbers lie that are passed for a handle by mistake.
const LOWEST_ADDRESS: usize = 1 << 16;

static COUNTS: [AtomicU16; 1 << INDEX_BITS] = [const { AtomicU16::new(0) }; _];

fn counts(address: usize) -> [&'static AtomicU16; 2] {
    const GOLDEN_RATIO: usize = 0x9e37_79b9_7f4a_7c15;
    let hash = address.wrapping_mul(GOLDEN_RATIO);
    [hash, hash << INDEX_BITS].map(|bits| &COUNTS[bits >> (usize::BITS - INDEX_BITS)])
}

pub fn add(address: usize) {
    counts(address).iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
}

pub fn remove(address: usize) {
    counts(address).iter().for_each(|count| _ = count.fetch_sub(1, Relaxed));
}

pub fn may_hold(address: usize) -> bool {
    address >= LOWEST_ADDRESS && counts(address).iter().all(|count| count.load(Relaxed) != 0)
}
