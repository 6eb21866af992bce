//! Copies and fills, as launches of the built-in kernels. They see images as boxes of bytes too.

use std::{ops::Range, sync::Arc};

use cruller_core::{
    abi::Launch,
    intel::{MAX_BUFFER_SIZE, Tiling},
    program::{ArgumentBlock, Value},
};
use opencl_sys::{CL_INVALID_OPERATION, CL_OUT_OF_RESOURCES};

use super::{
    engine::emission_error,
    memory::GpuMemory,
    object::Object,
    stream::GenStream,
    transfer_kernels::{COPIES, FILL, WIDEST},
};
use crate::{
    device::{Allocation, Binding, Dispatch, Extent, Layout, Place, Stream},
    error::{OrFail, Result, fail},
    os::PAGE_SIZE,
};

/// The most bytes from the start of a box to its end, so that one surface covers it with room to spare.
const REACH: usize = MAX_BUFFER_SIZE as usize / 2;

const TILED_GROUP_WIDTH: usize = 4;

/// Cuts a box until each piece is within [`REACH`] in all of its layouts.
pub fn within_reach<const N: usize>(layouts: [Layout; N], extent: Extent) -> Vec<([Layout; N], Extent)> {
    if layouts.iter().all(|layout| layout.span(extent).is_none_or(|span| span.len() <= REACH)) {
        return vec![(layouts, extent)];
    }
    let axis = extent.iter().rposition(|&count| count > 1).unwrap_or(0);
    // A power of two, so that a fill's pattern goes on across the cut.
    let cut = extent[axis].next_power_of_two() / 2;
    let (mut first, mut second) = (extent, extent);
    (first[axis], second[axis]) = (cut, extent[axis] - cut);
    let later = layouts.map(|at| Layout { offset: at.offset + cut * [1, at.row_pitch, at.slice_pitch][axis], ..at });
    [within_reach(layouts, first), within_reach(later, second)].concat()
}

/// The same box with its slices as rows, if each is one row: that is how a 1D array's layers meet a tiled image.
pub fn in_rows(layouts: [Layout; 2], extent @ [bytes, rows, slices]: Extent) -> ([Layout; 2], Extent) {
    let swap = |at: Layout| Layout { row_pitch: at.slice_pitch, slice_pitch: at.row_pitch, ..at };
    if rows == 1 && slices > 1 { (layouts.map(swap), [bytes, slices, 1]) } else { (layouts, extent) }
}

/// Cuts `count` items into whole groups of `size`, and a group of the rest: the first item, how many, and the group.
fn whole_and_rest(count: usize, size: usize) -> impl Iterator<Item = [usize; 3]> + Clone {
    let rest = count % size;
    [[0, count - rest, size], [count - rest, rest, rest]].into_iter().filter(|part| part[1] > 0)
}

/// One side of a transfer, in the GPU's layout. For a tiled image, that is as if its padded rows were in order.
#[derive(Clone)]
pub struct GpuSide {
    allocation: Arc<dyn Allocation>,
    /// The bytes of the allocation that the kernel is given, and that `layout` counts from.
    window: Range<usize>,
    layout: Layout,
    tiling: Tiling,
}

impl GpuSide {
    pub fn new(place: Place<'_>, layout: Layout) -> Result<Self> {
        let Place::Device(allocation) = place else {
            return fail(CL_INVALID_OPERATION, "the GPU copies only between its own memory");
        };
        let memory = GpuMemory::of(allocation.as_ref())?;
        let layout = memory.translate(layout);
        let start = if memory.exceeds_a_surface() { layout.offset / PAGE_SIZE * PAGE_SIZE } else { 0 };
        let window = start..memory.size().min(start + MAX_BUFFER_SIZE as usize);
        let layout = Layout { offset: layout.offset - start, ..layout };
        Ok(Self { allocation: allocation.clone(), window, layout, tiling: memory.tiling })
    }

    fn is_tiled(&self) -> bool {
        self.tiling != Tiling::Linear
    }

    fn base(&self) -> u64 {
        self.allocation.address() + self.window.start as u64
    }

    fn skip(&self, bytes: usize) -> Self {
        Self { layout: Layout { offset: self.layout.offset + bytes, ..self.layout }, ..self.clone() }
    }

    fn address(&self) -> usize {
        self.base() as usize + self.layout.offset
    }

    /// A number that every power of two divides which divides the start of each row.
    fn alignment(&self, [_, rows, slices]: Extent) -> usize {
        let used = |pitch: usize, count: usize| if count > 1 { pitch } else { 0 };
        self.address() | used(self.layout.row_pitch, rows) | used(self.layout.slice_pitch, slices)
    }

    /// The layout as the kernels take it.
    fn layout_bytes(&self) -> Vec<u8> {
        let Layout { offset, row_pitch, slice_pitch } = self.layout;
        [offset, row_pitch, slice_pitch, 0].iter().flat_map(|&field| (field as u64).to_le_bytes()).collect()
    }

    /// The layout as the kernels for tiles take it.
    fn tiled_layout_bytes(&self) -> Vec<u8> {
        let ([x, y], row_pitch) = match self.allocation.on_gen() {
            Some(memory) if self.is_tiled() => memory.position(self.layout.offset),
            _ => ([self.layout.offset, 0], self.layout.row_pitch),
        };
        let shifts = self.tiling.column_width().ilog2() | self.tiling.band_height().ilog2() << 8;
        let swizzle_bits = self.allocation.on_gen().map_or(0, |memory| memory.object.swizzle_bits(self.tiling)) as u32;
        [x as u32, y as u32, row_pitch as u32, shifts | swizzle_bits << 16]
            .iter()
            .flat_map(|field| field.to_le_bytes())
            .collect()
    }
}

impl GenStream {
    /// Runs a kernel whose first arguments are `buffers` over exactly `items`, in whole groups and then the rest.
    fn launch(&mut self, name: &str, buffers: &[&GpuSide], values: [&[u8]; 2], items: [usize; 3]) -> Result<()> {
        let missing = "the built-in kernels are missing";
        let program = self.transfer_kernels.get().or_fail(CL_OUT_OF_RESOURCES, missing)?.clone();
        let kernel = program
            .kernels
            .iter()
            .find(|kernel| kernel.signature.name == name)
            .or_fail(CL_OUT_OF_RESOURCES, missing)?;
        let values = buffers.iter().map(|side| Value::Address(side.base())).chain(values.map(Value::Bytes));
        let arguments = ArgumentBlock::pack(&kernel.signature, &kernel.code, values).map_err(emission_error)?;
        let bind = |(index, side): (usize, &&GpuSide)| Binding {
            argument: Some(index),
            allocation: side.allocation.clone(),
            range: side.window.clone(),
            image: None,
        };
        let bindings = Vec::from_iter(buffers.iter().enumerate().map(bind));

        let ([columns, rows, slices], most) = (items, kernel.max_group_size);
        // In tiles, what is near in memory is the rows below.
        let widest = if buffers.iter().any(|side| side.is_tiled()) { TILED_GROUP_WIDTH } else { most };
        let below = |part: [usize; 3]| whole_and_rest(rows, most / part[2]).map(move |rows| (part, rows));
        for ([x, columns, width], [y, rows, height]) in whole_and_rest(columns, widest).flat_map(below) {
            let launch = Launch {
                global_offset: [x as u64, y as u64, 0],
                global_size: [columns, rows, slices].map(|size| size as u64),
                group_count: [columns / width, rows / height, slices].map(|count| count as u64),
                enqueued_local_size: [width as u32, height as u32, 1],
                work_dim: 3,
                ..Launch::default()
            };
            let arguments = arguments.bytes();
            self.dispatch(&Dispatch {
                program: &program,
                kernel,
                launch,
                arguments,
                local_memory: 0,
                bindings: &bindings,
                is_disjoint: &|| false,
                has_small_buffers: &|| false,
                default_queue: 0,
                context: 0,
            })?;
        }
        Ok(())
    }

    pub(super) fn copy_box(&mut self, from: &GpuSide, to: &GpuSide, [bytes, rows, slices]: Extent) -> Result<()> {
        // Ragged ends must not make a long copy go byte by byte.
        let head = if bytes >= PAGE_SIZE { to.address().wrapping_neg() % WIDEST } else { bytes };
        let body = (bytes - head) / WIDEST * WIDEST;
        for (skipped, bytes) in [(0, head), (head, body), (head + body, bytes - head - body)] {
            let (from, to, extent) = (from.skip(skipped), to.skip(skipped), [bytes, rows, slices]);
            let alignment = from.alignment(extent) | to.alignment(extent) | bytes;
            let suits = |copy: &(usize, _, _)| bytes > 0 && alignment.is_multiple_of(copy.0);
            let Some((unit, linear, tiled)) = COPIES.into_iter().find(suits) else { continue };
            let (name, layouts) = if from.is_tiled() || to.is_tiled() {
                (tiled, [&from, &to].map(GpuSide::tiled_layout_bytes))
            } else {
                (linear, [&from, &to].map(GpuSide::layout_bytes))
            };
            self.launch(name, &[&from, &to], [&layouts[0], &layouts[1]], [bytes / unit, rows, slices])?;
        }
        Ok(())
    }

    pub(super) fn fill_box(&mut self, to: &GpuSide, extent: Extent, pattern: &[u8]) -> Result<()> {
        let [bytes, rows, slices] = extent;
        let repeated = |size: usize| Vec::from_iter(pattern.iter().copied().cycle().take(size));
        let is_one_row = rows == 1 && slices == 1 && !to.is_tiled();
        if is_one_row && WIDEST.is_multiple_of(pattern.len()) && (to.address() | bytes).is_multiple_of(WIDEST) {
            let offset = (to.layout.offset as u64).to_le_bytes();
            return self.launch(FILL, &[to], [&offset, &repeated(WIDEST)], [bytes / WIDEST, 1, 1]);
        }
        // Anything else is a copy of one row of patterns to every row. A long row counts as many short ones.
        let row = repeated(if is_one_row { bytes.min(PAGE_SIZE.next_multiple_of(pattern.len())) } else { bytes });
        let object = Object::new(&self.card, row.len())?;
        // SAFETY: the new object has room for the row.
        unsafe { row.as_ptr().copy_to_nonoverlapping(object.start(), row.len()) };
        object.flush(0..row.len());
        let source: Arc<dyn Allocation> = Arc::new(GpuMemory::whole(object, row.len()));
        let from = GpuSide::new(Place::Device(&source), Layout::at(0))?;
        if !is_one_row {
            return self.copy_box(&from, to, extent);
        }
        let in_rows = GpuSide { layout: Layout { row_pitch: row.len(), ..to.layout }, ..to.clone() };
        let rest = bytes % row.len();
        self.copy_box(&from, &in_rows, [row.len(), bytes / row.len(), 1])?;
        self.copy_box(&from, &to.skip(bytes - rest), [rest, 1, 1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_beyond_one_surface_is_cut_into_pieces_that_make_it_up() {
        let starts_and_sizes = |layout, extent| -> Vec<_> {
            within_reach([layout], extent).into_iter().map(|([at], extent)| (at.offset, extent)).collect()
        };
        let long = [(5, [REACH, 1, 1]), (5 + REACH, [REACH, 1, 1]), (5 + 2 * REACH, [7, 1, 1])];
        assert_eq!(starts_and_sizes(Layout::at(5), [2 * REACH + 7, 1, 1]), long);
        let sparse = Layout { offset: 0, row_pitch: 64, slice_pitch: REACH };
        assert_eq!(starts_and_sizes(sparse, [8, 4, 2]), [(0, [8, 4, 1]), (REACH, [8, 4, 1])]);
    }
}
