//! Which places hold the current contents of each byte of a memory object.

use std::ops::Range;

/// A set of places, one bit for each. It is empty for bytes that nothing has written yet.
pub type Places = u64;

/// Runs of bytes, each with its start and its holders. The first starts at 0, and neighbours differ.
#[derive(Debug, PartialEq, Eq)]
pub struct Holders {
    runs: Vec<(usize, Places)>,
    size: usize,
}

impl Holders {
    pub fn new(size: usize, places: Places) -> Self {
        Self { runs: vec![(0, places)], size }
    }

    /// The runs that `range` touches, cut to it.
    pub fn within(&self, range: &Range<usize>) -> impl Iterator<Item = (Range<usize>, Places)> {
        let ends = self.runs.iter().skip(1).map(|run| run.0).chain([self.size]);
        let runs = self.runs.iter().zip(ends);
        runs.map(|(&(start, places), end)| (start.max(range.start)..end.min(range.end), places))
            .filter(|(run, _)| !run.is_empty())
    }

    pub fn change(&mut self, range: &Range<usize>, change: impl Fn(Places) -> Places) {
        if self.within(range).all(|(_, places)| change(places) == places) {
            return;
        }
        let (before, after) = (0..range.start, range.end..self.size);
        let changed = self.within(range).map(|(run, places)| (run, change(places)));
        let runs = self.within(&before).chain(changed).chain(self.within(&after));
        let mut runs: Vec<_> = runs.map(|(run, places)| (run.start, places)).collect();
        runs.dedup_by_key(|run| run.1);
        self.runs = runs;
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
