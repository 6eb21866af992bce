//! The last accesses of a work-group to each word of memory, among which a new one finds its races.

use cruller_core::check::Site;
use rustc_hash::FxHashMap;

use super::order::{Mark, Order};

/// Memory is tracked in lines. A line has a cell for each word until part of a word is used, and then for each byte.
const LINE: u64 = 64;
const WORD: u64 = 4;
/// With more cells than this the history starts afresh, which keeps a thread's within 50 MiB.
const MOST_CELLS: usize = 1 << 19;

/// Of several accesses that do not race, two by different work-items: whoever comes next differs from at least one.
type Pair<'a> = [Option<Mark<'a>>; 2];

#[derive(Clone, Copy, Default)]
struct Cell<'a> {
    /// The last plain write, and what it wrote.
    write: Option<Mark<'a>>,
    value: u32,
    reads: Pair<'a>,
    atomic_writes: Pair<'a>,
}

#[derive(Clone, Copy)]
struct Line {
    first_cell: usize,
    /// The bytes of a cell.
    width: u64,
}

#[derive(Default)]
pub struct History<'a> {
    lines: FxHashMap<u64, Line>,
    cells: Vec<Cell<'a>>,
}

/// An access that is about to be made.
pub struct Touch<'a, 'd> {
    pub mark: Mark<'a>,
    pub address: u64,
    pub bytes: u64,
    pub is_local: bool,
    /// What a plain write stores. It repeats if it is too short.
    pub data: &'d [u8],
}

impl<'a> History<'a> {
    pub fn clear(&mut self) {
        self.lines.clear();
        self.cells.clear();
    }

    /// Records an access, and returns an earlier one that it races with.
    pub fn record(&mut self, touch: &Touch<'a, '_>, order: &Order<'_>) -> Option<Mark<'a>> {
        let (mut address, end, mut rival) = (touch.address, touch.address + touch.bytes, None);
        let wanted = if (touch.address | touch.bytes).is_multiple_of(WORD) { WORD } else { 1 };
        while address < end {
            let Line { first_cell, width } = self.line(address / LINE, wanted)?;
            let line_end = end.min((address / LINE + 1) * LINE);
            while address < line_end {
                let cell = &mut self.cells[first_cell + (address % LINE / width) as usize];
                rival = rival.or(cell.record(touch, touch.value(address, width), order));
                address += width;
            }
        }
        rival
    }

    /// A line whose cells are no wider than `width`, if there is memory for it.
    fn line(&mut self, number: u64, width: u64) -> Option<Line> {
        let old = self.lines.get(&number).copied();
        if old.is_some_and(|line| line.width <= width) {
            return old;
        }
        if self.cells.len() > MOST_CELLS && old.is_none() {
            self.clear();
        }
        let line = Line { first_cell: self.cells.len(), width };
        self.lines.try_reserve(1).ok().and(self.cells.try_reserve((LINE / width) as usize).ok())?;
        self.lines.insert(number, line);
        match old {
            None => self.cells.resize(line.first_cell + (LINE / width) as usize, Cell::default()),
            Some(words) => (0..LINE).for_each(|byte| {
                let word = self.cells[words.first_cell + (byte / WORD) as usize];
                self.cells.push(Cell { value: word.value.to_le_bytes()[(byte % WORD) as usize].into(), ..word });
            }),
        }
        Some(line)
    }
}

impl Touch<'_, '_> {
    /// What it writes to the cell at `address`.
    fn value(&self, address: u64, width: u64) -> u32 {
        match (self.data, self.data.get((address - self.address) as usize..)) {
            (&[byte], _) => u32::from_le_bytes([byte; 4]) >> (8 * (WORD - width)),
            (_, Some(&[a, b, c, d, ..])) if width == WORD => u32::from_le_bytes([a, b, c, d]),
            (_, Some(&[byte, ..])) => byte.into(),
            _ => 0,
        }
    }
}

impl<'a> Cell<'a> {
    fn record(
        &mut self,
        &Touch { mark, is_local, .. }: &Touch<'a, '_>,
        value: u32,
        order: &Order<'_>,
    ) -> Option<Mark<'a>> {
        let (writes, is_atomic) = (mark.site.is(Site::WRITES), mark.site.is(Site::ATOMIC));
        let unordered = |earlier: Option<Mark<'a>>| match earlier {
            Some(earlier) if !order.precedes(earlier, mark.item, is_local) => Some(earlier),
            _ => None,
        };
        // It does not matter which of two writes of the same value comes last.
        let mut rival = if writes && !is_atomic && value == self.value { None } else { unordered(self.write) };
        if !is_atomic {
            rival = rival.or(unordered(self.atomic_writes[0])).or(unordered(self.atomic_writes[1]));
        }
        if writes {
            let rivals =
                self.reads.map(|read| unordered(read).filter(|read| !(is_atomic && read.site.is(Site::ATOMIC))));
            rival = rival.or(rivals[0]).or(rivals[1]);
        }
        if writes && !is_atomic {
            (self.write, self.value) = (Some(mark), value);
        } else {
            let pair = if writes { &mut self.atomic_writes } else { &mut self.reads };
            pair[usize::from(unordered(pair[0]).is_some())] = Some(mark);
        }
        rival
    }
}
