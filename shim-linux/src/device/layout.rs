//! Boxes of bytes, and where their rows lie.

use std::ops::Range;

/// The size of a box of bytes: bytes in a row, rows in a slice, slices. None is 0.
pub type Extent = [usize; 3];

/// Where the rows of a box of bytes lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The offset of the first byte.
    pub offset: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Layout {
    /// For a box of a single row.
    pub fn at(offset: usize) -> Self {
        Self { offset, ..Self::default() }
    }

    /// Whether anything lies between the box's rows.
    pub fn has_gaps(&self, extent: Extent) -> bool {
        self.span(extent).is_none_or(|span| span.len() != extent.iter().product())
    }

    /// The offsets of the box's bytes in rising order: one range if it has no gaps, and otherwise one for each row.
    pub fn pieces(self, extent: Extent) -> impl Iterator<Item = Range<usize>> {
        let [bytes, rows, slices] = if self.has_gaps(extent) { extent } else { [extent.iter().product(), 1, 1] };
        (0..slices * rows).map(move |index| {
            let start = self.offset + index / rows * self.slice_pitch + index % rows * self.row_pitch;
            start..start + bytes
        })
    }

    /// The offsets from the box's first byte to just past its last; none if they overflow.
    pub fn span(&self, [bytes, rows, slices]: Extent) -> Option<Range<usize>> {
        let last_slice = self.slice_pitch.checked_mul(slices.saturating_sub(1))?;
        let last_row = self.row_pitch.checked_mul(rows.saturating_sub(1))?;
        Some(self.offset..self.offset.checked_add(last_slice)?.checked_add(last_row)?.checked_add(bytes)?)
    }
}
