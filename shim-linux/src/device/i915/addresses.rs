//! The GPU's address space. Every object keeps one address for life, which from Gen8 on is its real one.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

/// Nothing lies this low, so a null pointer with an offset hits nothing.
const LOWEST: u64 = 1 << 20;
/// In a large space, objects go above the heap of an executable and below where Linux maps anything else. That leaves
/// shared virtual memory the addresses that it has on the host.
const PREFERRED_START: u64 = (1 << 40) + LOWEST;
const PREFERRED_END: u64 = 1 << 46;
/// Addresses with bit 47 set would have to be sign-extended.
const HIGHEST: u64 = 1 << 47;
/// On early Gen12 parts, the 64-bit addresses of one message must agree in their upper half (Wa_14010595310).
const BANK: u64 = 1 << 32;

pub struct AddressSpace {
    /// The end of each free range, by its start.
    free: BTreeMap<u64, u64>,
    /// The size and the start of the part of each that objects may go to.
    by_size: BTreeSet<(u64, u64)>,
    search_from: u64,
}

impl AddressSpace {
    pub fn new(size: u64) -> Self {
        let end = size.clamp(LOWEST, HIGHEST);
        let search_from = if end > 2 * PREFERRED_START { PREFERRED_START } else { LOWEST };
        let mut space = Self { free: BTreeMap::new(), by_size: BTreeSet::new(), search_from };
        space.add(LOWEST..end);
        space
    }

    /// Whether every address of a process can be one of the GPU.
    pub fn can_mirror_host(size: u64) -> bool {
        size >= HIGHEST
    }

    /// Takes any `size` bytes, within one [`BANK`] if they fit in one.
    pub fn allocate(&mut self, size: u64) -> Option<Range<u64>> {
        let start = self.by_size.range((size, 0)..).find_map(|&(room, start)| {
            let skipped = if size <= BANK && start % BANK + size > BANK { BANK - start % BANK } else { 0 };
            (skipped + size <= room).then_some(start + skipped)
        })?;
        self.claim(start..start + size)
    }

    /// Takes exactly `range`, if it is free.
    pub fn claim(&mut self, range: Range<u64>) -> Option<Range<u64>> {
        let (&start, &end) = self.free.range(..=range.start).next_back().filter(|free| *free.1 >= range.end)?;
        self.remove(start);
        self.add(start..range.start);
        self.add(range.end..end);
        Some(range)
    }

    pub fn release(&mut self, range: Range<u64>) {
        let end = self.remove(range.end).unwrap_or(range.end);
        let before = self.free.range(..range.start).next_back().filter(|free| *free.1 == range.start);
        let start = before.map_or(range.start, |free| *free.0);
        self.remove(start);
        self.add(start..end);
    }

    fn usable_part(&self, range: &Range<u64>) -> Option<(u64, u64)> {
        let (start, end) = (range.start.max(self.search_from), range.end.min(PREFERRED_END));
        (start < end).then(|| (end - start, start))
    }

    fn add(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.by_size.extend(self.usable_part(&range));
            self.free.insert(range.start, range.end);
        }
    }

    /// Forgets the free range at `start`, and returns its end.
    fn remove(&mut self, start: u64) -> Option<u64> {
        let end = self.free.remove(&start)?;
        self.usable_part(&(start..end)).map(|part| self.by_size.remove(&part));
        Some(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_neighbours_join_up() {
        let mut space = AddressSpace::new(LOWEST + 300);
        let [first, second, third] = [0; 3].map(|_| space.allocate(100).unwrap());
        assert_eq!(space.allocate(1), None);
        space.release(first);
        space.release(third);
        assert_eq!(space.allocate(101), None);
        space.release(second);
        assert_eq!(space.allocate(300), Some(LOWEST..LOWEST + 300));
    }

    #[test]
    fn an_object_lies_within_four_gibibytes() {
        let mut space = AddressSpace::new(1 << 48);
        let [first, second, small] = [BANK / 2, BANK / 2, 4096].map(|size| space.allocate(size).unwrap());
        assert_eq!([second.start, small.start], [first.start.next_multiple_of(BANK), first.end]);
    }

    #[test]
    fn a_claim_and_an_allocation_never_overlap() {
        let mut space = AddressSpace::new(1 << 48);
        assert!(space.claim(PREFERRED_START..PREFERRED_START + 50).is_some());
        let taken = space.allocate(100).unwrap();
        assert_eq!(taken.start, PREFERRED_START + 50);
        assert_eq!(space.claim(taken.end - 1..taken.end + 1), None);
        assert!(space.claim(0x40_0000..0x40_1000).is_some());
    }
}
