//! Copies and fills in the host's memory, on several threads when they are large.

use super::{pool, share::Shares, workspace::Workspace};
use crate::device::{Extent, Layout};

/// The least that is worth another thread, and the unit in which threads share a transfer.
const GRANULE: usize = 256 << 10;
/// The size of the repeated pattern that a fill copies from. Every pattern's size divides it.
const BLOCK_SIZE: usize = 2048;

/// A box of bytes.
#[derive(Clone, Copy)]
struct Rows(*mut u8, Layout);

// SAFETY: threads work on different bytes of the box, and the caller of `copy` or `fill` vouches for all of them.
unsafe impl Sync for Rows {}

impl Rows {
    fn at(&self, [byte, row, slice]: [usize; 3]) -> *mut u8 {
        let Self(base, layout) = self;
        base.wrapping_add(layout.offset + slice * layout.slice_pitch + row * layout.row_pitch + byte)
    }
}

/// Calls `visit` with the position and the length of pieces of rows that together make up the box.
fn for_each_piece(boxes: &[Rows], extent: Extent, threads: usize, visit: impl Fn([usize; 3], usize) + Sync) {
    let total: usize = extent.iter().product();
    let [width, rows, _] = if boxes.iter().any(|rows| rows.1.has_gaps(extent)) { extent } else { [total, 1, 1] };
    let visit_range = |mut start: usize, end: usize| {
        while start < end {
            let (row, byte) = (start / width, start % width);
            let length = (width - byte).min(end - start);
            visit([byte, row % rows, row / rows], length);
            start += length;
        }
    };
    let threads = threads.min(total / GRANULE);
    if threads <= 1 {
        return visit_range(0, total);
    }
    let shares = Shares::new(0..total as u64, GRANULE as u64, threads);
    pool::run(threads, &mut Workspace::default(), &|seat, _| {
        shares.chunks(seat).for_each(|chunk| visit_range(chunk.start as usize, chunk.end as usize));
        true
    });
}

/// Copies a box of bytes.
///
/// # Safety
/// `extent` at each base and layout is valid memory, and nothing else writes either box or reads the second.
pub unsafe fn copy(from: (*mut u8, Layout), to: (*mut u8, Layout), extent: Extent, threads: usize) {
    let boxes = [Rows(from.0, from.1), Rows(to.0, to.1)];
    for_each_piece(&boxes, extent, threads, |position, length| {
        let [from, to] = boxes.each_ref().map(|rows| rows.at(position));
        // Reading a buffer into the host memory that it uses is how applications synchronise that memory.
        if from != to {
            // SAFETY: the piece lies in both boxes.
            unsafe { from.copy_to(to, length) };
        }
    });
}

/// Fills a box with a pattern whose size is a power of two, at most 128, and divides the size of a row.
///
/// # Safety
/// `extent` at the base and layout is valid memory that nothing else uses.
pub unsafe fn fill(to: (*mut u8, Layout), extent: Extent, pattern: &[u8], threads: usize) {
    let boxes = [Rows(to.0, to.1)];
    let is_one_byte = pattern.iter().all(|byte| *byte == pattern[0]);
    let block = if is_one_byte { Vec::new() } else { pattern.repeat(BLOCK_SIZE / pattern.len()) };
    for_each_piece(&boxes, extent, threads, |position, length| {
        let start = boxes[0].at(position);
        if is_one_byte {
            // SAFETY: the piece lies in the box.
            return unsafe { start.write_bytes(pattern[0], length) };
        }
        for done in (0..length).step_by(BLOCK_SIZE) {
            // SAFETY: as above. Pieces start at a multiple of the pattern's size.
            unsafe { start.add(done).copy_from_nonoverlapping(block.as_ptr(), BLOCK_SIZE.min(length - done)) };
        }
    });
}
