//! Copies and fills, as launches of the built-in kernels. Images are linear, so they are boxes of bytes too.

use std::sync::Arc;

use cruller_core::{
    abi::Launch,
    program::{ArgumentBlock, Value},
};
use opencl_sys::{CL_INVALID_OPERATION, CL_OUT_OF_RESOURCES};

use super::{engine::emission_error, memory::GpuMemory, object::Object, stream::GenStream};
use crate::{
    device::{Allocation, Binding, Dispatch, Extent, Layout, Place, Side, Stream},
    error::{Error, OrFail, Result, fail},
    os::PAGE_SIZE,
};

/// The most bytes that a work-item moves.
const WIDEST: usize = 16;
const FILL: &str = "cruller_fill_buffer_16";
/// Each copy kernel, by the bytes that a work-item moves.
const COPIES: [(usize, &str); 3] =
    [(WIDEST, "cruller_copy_buffer_rect_16"), (4, "cruller_copy_buffer_rect_4"), (1, "cruller_copy_buffer_rect_1")];
pub const KERNELS: [&str; 4] = [FILL, COPIES[0].1, COPIES[1].1, COPIES[2].1];

/// One side of a transfer, in the GPU's layout.
#[derive(Clone)]
pub struct GpuSide {
    allocation: Arc<dyn Allocation>,
    layout: Layout,
}

impl TryFrom<&Side<'_>> for GpuSide {
    type Error = Error;

    fn try_from(side: &Side<'_>) -> Result<Self> {
        let Place::Device(allocation) = side.place else {
            return fail(CL_INVALID_OPERATION, "the GPU copies only between its own memory");
        };
        Ok(Self { allocation: allocation.clone(), layout: GpuMemory::of(allocation.as_ref())?.translate(side.layout) })
    }
}

impl GpuSide {
    fn skip(&self, bytes: usize) -> Self {
        Self { layout: Layout { offset: self.layout.offset + bytes, ..self.layout }, ..self.clone() }
    }

    fn address(&self) -> usize {
        self.allocation.address() as usize + self.layout.offset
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
        let values =
            buffers.iter().map(|side| Value::Address(side.allocation.address())).chain(values.map(Value::Bytes));
        let arguments = ArgumentBlock::pack(&kernel.signature, &kernel.code, values).map_err(emission_error)?;
        let mut bindings = Vec::new();
        for (index, side) in buffers.iter().enumerate() {
            let addresses = GpuMemory::of(side.allocation.as_ref())?.addresses();
            let range = 0..(addresses.end - addresses.start) as usize;
            bindings.push(Binding { argument: Some(index), allocation: side.allocation.clone(), range, image: None });
        }

        let ([columns, rows, slices], most) = (items, kernel.max_group_size);
        let whole = columns / most * most;
        for (first, count) in [(0, whole), (whole, columns - whole)].into_iter().filter(|part| part.1 > 0) {
            let width = count.min(most);
            let height = (1..=most / width).rfind(|&height| rows.is_multiple_of(height)).unwrap_or(1);
            let launch = Launch {
                global_offset: [first as u64, 0, 0],
                global_size: [count, rows, slices].map(|size| size as u64),
                group_count: [count / width, rows / height, slices].map(|count| count as u64),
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
                default_queue: 0,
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
            if let Some((unit, name)) = COPIES.into_iter().find(|copy| bytes > 0 && alignment.is_multiple_of(copy.0)) {
                self.launch(
                    name,
                    &[&from, &to],
                    [&from.layout_bytes(), &to.layout_bytes()],
                    [bytes / unit, rows, slices],
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn fill_box(&mut self, to: &GpuSide, extent: Extent, pattern: &[u8]) -> Result<()> {
        let [bytes, rows, slices] = extent;
        let repeated = |size: usize| Vec::from_iter(pattern.iter().copied().cycle().take(size));
        let is_one_row = rows == 1 && slices == 1;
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
        let from = GpuSide { allocation: Arc::new(GpuMemory::whole(object, row.len())), layout: Layout::at(0) };
        if !is_one_row {
            return self.copy_box(&from, to, extent);
        }
        let in_rows = GpuSide { layout: Layout { row_pitch: row.len(), ..to.layout }, ..to.clone() };
        let rest = bytes % row.len();
        self.copy_box(&from, &in_rows, [row.len(), bytes / row.len(), 1])?;
        self.copy_box(&from, &to.skip(bytes - rest), [rest, 1, 1])
    }
}
