//! Which places hold the current contents of each byte of a memory object.

use std::{collections::BTreeMap, ops::Range};

/// A set of places, one bit for each. It is empty for bytes that nothing has written yet.
pub type Places = u64;

/// The holders of runs of bytes, by their starts. The first starts at 0, and neighbours differ.
#[derive(Debug, PartialEq, Eq)]
pub struct Holders {
    runs: BTreeMap<usize, Places>,
    size: usize,
}

impl Holders {
    pub fn new(size: usize, places: Places) -> Self {
        Self { runs: BTreeMap::from([(0, places)]), size }
    }

    fn at(&self, byte: usize) -> Places {
        self.runs.range(..=byte).next_back().map_or(0, |(_, places)| *places)
    }

    /// The runs that `range` touches, cut to it.
    pub fn within(&self, range: &Range<usize>) -> impl Iterator<Item = (Range<usize>, Places)> {
        let later = self.runs.range(range.clone()).map(|(&start, &places)| (start, places));
        let ends = later.clone().map(|(start, _)| start).chain([range.end]);
        let runs = [(range.start, self.at(range.start))].into_iter().chain(later).zip(ends);
        runs.map(|((start, places), end)| (start..end, places)).filter(|(run, _)| !run.is_empty())
    }

    /// Returns whether any byte's holders are now different.
    pub fn change(&mut self, range: &Range<usize>, change: impl Fn(Places) -> Places) -> bool {
        if self.within(range).all(|(_, places)| change(places) == places) {
            return false;
        }
        let mut runs: Vec<_> = self.within(range).map(|(run, places)| (run.start, change(places))).collect();
        runs.extend((range.end < self.size).then(|| (range.end, self.at(range.end))));
        let mut before = range.start.checked_sub(1).map(|byte| self.at(byte));
        for (start, places) in runs {
            if before.replace(places) == Some(places) {
                self.runs.remove(&start);
            } else {
                self.runs.insert(start, places);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_table_of_bytes_after_any_two_changes() {
        const SIZE: usize = 6;
        let ranges = || (0..SIZE).flat_map(|start| (start..=SIZE).map(move |end| start..end));
        for (written, read) in ranges().flat_map(|first| ranges().map(move |second| (first.clone(), second))) {
            let (mut holders, mut table) = (Holders::new(SIZE, 1), [1; SIZE]);
            holders.change(&written, |_| 2);
            table[written].fill(2);
            holders.change(&read, |places| places | 1);
            table[read].iter_mut().for_each(|places| *places |= 1);

            let bytes: Vec<_> = holders.within(&(0..SIZE)).flat_map(|(run, places)| run.map(move |_| places)).collect();
            assert_eq!(bytes, table);
            assert_eq!(holders.runs.len(), table.chunk_by(|a, b| a == b).count());
        }
    }
}
