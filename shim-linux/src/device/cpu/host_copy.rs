//! Copies and fills in the host's memory, on several threads when they are large.

use super::{pool, share::Shares, workspace::Workspace};
use crate::device::{Extent, Layout};
use crate::os::architecture::prefetch;

/// The least that is worth another thread, and the unit in which threads share a transfer.
const GRANULE: usize = 256 << 10;
/// The size of the repeated pattern that a fill copies from. Every pattern's size divides it.
const BLOCK_SIZE: usize = 2048;
/// The processor's own prefetcher falls behind on short rows that lie a line or more apart.
const ROWS_AHEAD: usize = 16;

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

/// Parts of `rows` consecutive rows of one slice, each `length` bytes long.
#[derive(Clone, Copy)]
struct Piece {
    start: [usize; 3],
    length: usize,
    rows: usize,
}

/// Calls `visit` with pieces that together make up the box.
fn for_each_piece(boxes: &[Rows], extent: Extent, threads: usize, visit: impl Fn(Piece) + Sync) {
    let total: usize = extent.iter().product();
    let [width, height, _] = if boxes.iter().any(|rows| rows.1.has_gaps(extent)) { extent } else { [total, 1, 1] };
    let visit_range = |mut start: usize, end: usize| {
        while start < end {
            let (byte, row, slice) = (start % width, start / width % height, start / width / height);
            let length = (width - byte).min(end - start);
            let rows = if length == width { ((end - start) / width).min(height - row) } else { 1 };
            visit(Piece { start: [byte, row, slice], length, rows });
            start += length * rows;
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

/// Copies a piece's rows. Each end is the address of its first row and the distance to the next.
///
/// # Safety
/// The rows are valid memory, and nothing else writes them or reads those at `to`.
unsafe fn copy_rows(from: (*const u8, usize), to: (*mut u8, usize), Piece { length, rows, .. }: Piece) {
    let rows = (0..rows).map(|row| (from.0.wrapping_add(row * from.1), to.0.wrapping_add(row * to.1)));
    let hinted = rows.clone().inspect(|&(source, target)| {
        prefetch(source.wrapping_add(ROWS_AHEAD.wrapping_mul(from.1)));
        prefetch(target.wrapping_add(ROWS_AHEAD.wrapping_mul(to.1)));
    });
    // SAFETY: the caller's terms, and each size suits its lengths.
    unsafe {
        match length {
            1 => copy_short_rows::<1>(rows, length),
            2..=4 => copy_short_rows::<2>(rows, length),
            5..=8 => copy_short_rows::<4>(rows, length),
            9..=16 => copy_short_rows::<8>(rows, length),
            17..=32 => copy_short_rows::<16>(rows, length),
            33..=64 => copy_short_rows::<32>(hinted, length),
            _ => rows.for_each(|(from, to)| from.copy_to(to, length)),
        }
    }
}

/// Moves the first and the last `SIZE` bytes of each row, which costs a fraction of a call to `memmove`.
///
/// # Safety
/// As for [`copy_rows`], and `length` is from `SIZE` to twice that.
unsafe fn copy_short_rows<const SIZE: usize>(rows: impl Iterator<Item = (*const u8, *mut u8)>, length: usize) {
    for (from, to) in rows {
        // SAFETY: both parts lie in the row.
        unsafe {
            let [first, last] = [from, from.add(length - SIZE)].map(|part| part.cast::<[u8; SIZE]>().read());
            to.cast::<[u8; SIZE]>().write(first);
            to.add(length - SIZE).cast::<[u8; SIZE]>().write(last);
        }
    }
}

/// Copies a box of bytes.
///
/// # Safety
/// `extent` at each base and layout is valid memory, and nothing else writes either box or reads the second.
pub unsafe fn copy(from: (*mut u8, Layout), to: (*mut u8, Layout), extent: Extent, threads: usize) {
    let boxes = [Rows(from.0, from.1), Rows(to.0, to.1)];
    for_each_piece(&boxes, extent, threads, |piece| {
        let [from, to] = boxes.each_ref().map(|rows| (rows.at(piece.start), rows.1.row_pitch));
        // Reading a buffer into the host memory that it uses is how applications synchronise that memory.
        if from.0 != to.0 || (piece.rows > 1 && from.1 != to.1) {
            // SAFETY: the piece lies in both boxes.
            unsafe { copy_rows((from.0, from.1), to, piece) };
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
    let block = pattern.repeat(BLOCK_SIZE.min(extent.iter().product()) / pattern.len());
    for_each_piece(&boxes, extent, threads, |piece| {
        let (first, pitch) = (boxes[0].at(piece.start), to.1.row_pitch);
        if piece.length <= BLOCK_SIZE {
            // SAFETY: the piece lies in the box, and starts at a multiple of the pattern's size.
            return unsafe { copy_rows((block.as_ptr(), 0), (first, pitch), piece) };
        }
        for start in (0..piece.rows).map(|row| first.wrapping_add(row * pitch)) {
            if is_one_byte {
                // SAFETY: as above.
                unsafe { start.write_bytes(pattern[0], piece.length) };
                continue;
            }
            for done in (0..piece.length).step_by(BLOCK_SIZE) {
                // SAFETY: as above.
                unsafe {
                    start.add(done).copy_from_nonoverlapping(block.as_ptr(), BLOCK_SIZE.min(piece.length - done))
                };
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every way to move a short row, rows around a block's size, and boxes that threads cut in the middle of a row.
    fn extents() -> impl Iterator<Item = Extent> {
        let widths = (1..=66).chain([BLOCK_SIZE, BLOCK_SIZE + 2]);
        widths.map(|width| [width, 3, 2]).chain([[6, GRANULE / 8, 3], [BLOCK_SIZE + 6, GRANULE / BLOCK_SIZE, 3]])
    }

    /// A layout with `gap` bytes between rows, and its bytes.
    fn spaced([width, height, depth]: Extent, gap: usize) -> (Layout, Vec<u8>) {
        let layout = Layout { offset: gap, row_pitch: width + gap, slice_pitch: (width + gap) * (height + 1) };
        (layout, (0..251).cycle().skip(gap).take(layout.slice_pitch * depth).collect())
    }

    #[test]
    fn a_copy_moves_the_box_and_nothing_else() {
        for extent in extents() {
            let ((from, mut source), (to, mut target)) = (spaced(extent, 3), spaced(extent, 5));
            let mut expected = target.clone();
            for (from, to) in from.pieces(extent).zip(to.pieces(extent)) {
                expected[to].copy_from_slice(&source[from]);
            }
            // SAFETY: each box lies in its own vector.
            unsafe { copy((source.as_mut_ptr(), from), (target.as_mut_ptr(), to), extent, 2) };
            assert!(target == expected, "{extent:?}");
        }
    }

    #[test]
    fn a_fill_covers_the_box_and_nothing_else() {
        for pattern in [&[255][..], &[254, 255]] {
            for extent in extents().filter(|extent| extent[0] % pattern.len() == 0) {
                let (layout, mut target) = spaced(extent, 5);
                let mut expected = target.clone();
                for row in layout.pieces(extent) {
                    expected[row].copy_from_slice(&pattern.repeat(extent[0] / pattern.len()));
                }
                // SAFETY: the box lies in the vector.
                unsafe { fill((target.as_mut_ptr(), layout), extent, pattern, 2) };
                assert!(target == expected, "{extent:?}");
            }
        }
    }
}
