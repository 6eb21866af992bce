//! A command queue's CUDA stream: launches, transfers, and the events that time them.

use cruller_core::{
    abi::{GRID_LOCAL_MEMORY_GAP, Grid},
    program::{Access, ArgumentKind, ImageKind},
};

use super::{
    api::{EVENT_WITH_TIMING, FunctionAttribute},
    block::Busy,
    describe::ORDINARY_SHARED_MEMORY,
    gpu::{Cuda, Owned},
    grid::{Occupancy, grids, lookahead},
    transfer::Transfers,
};
use crate::{
    device::{ANOTHER_DEVICES, Capabilities, Dispatch, Extent, Placement, Priority, Side, Stream, TransferKind},
    error::Result,
    os::{clock, in_default_float_mode},
};

const NANOSECONDS_PER_MILLISECOND: f64 = 1e6;

pub struct CudaStream {
    stream: Owned,
    busy: Option<Busy>,
    occupancy: Occupancy,
    cache_size: u64,
    /// The parameter of the latest launch.
    parameter: Vec<u8>,
    /// The first `marks` have been recorded since the stream was last finished.
    events: Vec<Owned>,
    marks: usize,
    /// Whether nothing has followed the last mark.
    is_at_mark: bool,
    /// When the stream was last seen to be idle, if it is timed.
    idle_time: u64,
}

impl CudaStream {
    pub fn new(cuda: &Cuda, capabilities: &Capabilities) -> Result<Self> {
        Ok(Self {
            stream: cuda.stream()?,
            busy: None,
            occupancy: cuda.gpu.occupancy()?,
            cache_size: capabilities.cache_size,
            parameter: Vec::new(),
            events: Vec::new(),
            marks: 0,
            is_at_mark: false,
            idle_time: 0,
        })
    }

    /// Prepares to give the GPU work. Memory may have migrated since the mark that starts the command, which must not
    /// count as its time, so that mark is made again.
    fn begin(&mut self) -> Result<Cuda> {
        let cuda = self.stream.gpu.enter()?;
        self.busy.get_or_insert_with(|| cuda.gpu.note_busy());
        if std::mem::take(&mut self.is_at_mark) {
            self.marks -= 1;
            self.record(&cuda)?;
        }
        Ok(cuda)
    }

    fn record(&mut self, cuda: &Cuda) -> Result<()> {
        if self.marks == self.events.len() {
            self.events.push(cuda.event(EVENT_WITH_TIMING)?);
        }
        // SAFETY: the event and the stream are live.
        unsafe { cuda.record_event(self.events[self.marks].handle, self.stream.handle) }?;
        self.marks += 1;
        Ok(())
    }

    /// Appends the times of all events but the last, which has just passed. CUDA gives only differences, in single
    /// precision, so each is taken between neighbours.
    fn read_marks(&mut self, cuda: &Cuda, events: usize, times: &mut Vec<u64>) -> Result<()> {
        let now = clock::now();
        let mut ages = vec![0; events];
        for (index, pair) in self.events[..events].windows(2).enumerate().rev() {
            let mut milliseconds = 0.0;
            // SAFETY: both events are live.
            unsafe { cuda.time_between(&mut milliseconds, pair[0].handle, pair[1].handle) }?;
            ages[index] = ages[index + 1] + (f64::from(milliseconds) * NANOSECONDS_PER_MILLISECOND) as u64;
        }
        // The clocks are matched only to a few microseconds, which must not put this work before earlier work.
        self.idle_time = now.max(self.idle_time + ages[0]);
        times.extend(ages[..events - 1].iter().map(|age| self.idle_time - age));
        Ok(())
    }

    /// Writes one of the structures of the calling convention into the parameter.
    fn put<Plain: Copy>(&mut self, offset: usize, value: Plain) {
        let slot = &mut self.parameter[offset..offset + size_of::<Plain>()];
        // SAFETY: the slot has the value's size, and those structures have no padding.
        unsafe { slot.as_mut_ptr().cast::<Plain>().write_unaligned(value) };
    }
}

impl Stream for CudaStream {
    fn set_priority(&mut self, priority: Priority) -> Result<()> {
        if priority == Priority::High {
            self.stream = self.stream.gpu.enter()?.stream_with_priority(-1)?;
        }
        Ok(())
    }

    fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let Dispatch { kernel, launch, .. } = *dispatch;
        let Placement::Cuda(placement) = &dispatch.program.placement else { return Err(ANOTHER_DEVICES) };
        self.parameter.clear();
        self.parameter.extend_from_slice(dispatch.arguments);
        self.parameter.resize(Grid::parameter_size(&kernel.signature), 0);
        let cuda = self.begin()?;
        for binding in dispatch.bindings {
            let Some((index, mut image)) = binding.argument.zip(binding.image) else { continue };
            if kernel.signature.arguments[index].kind == ArgumentKind::Image(ImageKind::Plane, Access::Read) {
                image.texture = binding.allocation.texture(&image);
            }
            self.put(Grid::descriptor_offset(&kernel.signature, index), image);
        }

        let shared = if dispatch.local_memory == 0 { 0 } else { dispatch.local_memory + GRID_LOCAL_MEMORY_GAP as u64 };
        if shared > ORDINARY_SHARED_MEMORY {
            // Always the most, as other queues may be launching the same kernel.
            let most = cuda.gpu.most_shared_memory()? as i32;
            // SAFETY: the function is live.
            unsafe { cuda.set_function_attribute(kernel.entry, FunctionAttribute::MostDynamicSharedMemory, most) }?;
        }
        let bytes: usize = dispatch.bindings.iter().map(|binding| binding.range.len()).sum();
        for runs in grids(&launch) {
            // What fits in the cache is likely to be there already.
            let lookahead = if bytes as u64 > self.cache_size { lookahead(runs, self.occupancy) } else { [0; 2] };
            let first_group = runs.map(|run| run.first);
            let first_item = [0, 1, 2].map(|axis| {
                launch.global_offset[axis] + first_group[axis] * u64::from(launch.enqueued_local_size[axis])
            });
            let (constants, variables) = (placement.addresses.constants, placement.addresses.variables);
            self.put(
                Grid::offset(&kernel.signature),
                Grid { first_item, first_group, constants, variables, lookahead, launch },
            );
            let ([x, y, z], stream, parameter) = (runs, self.stream.handle, self.parameter.as_ptr());
            // SAFETY: the kernel has one parameter of this layout, which CUDA copies.
            unsafe {
                let none = std::ptr::null();
                cuda.launch(
                    kernel.entry,
                    x.count,
                    y.count,
                    z.count,
                    x.size,
                    y.size,
                    z.size,
                    shared as u32,
                    stream,
                    &parameter,
                    none,
                )
            }?;
        }
        Ok(())
    }

    fn finish(&mut self, marks: &mut Vec<u64>) -> Result<()> {
        self.is_at_mark = false;
        let _busy = self.busy.take();
        let cuda = self.stream.gpu.enter()?;
        let recorded = if self.marks > 0 { self.record(&cuda) } else { Ok(()) };
        let events = std::mem::take(&mut self.marks);
        // SAFETY: the stream is live.
        unsafe { cuda.wait_for_stream(self.stream.handle) }.and(recorded)?;
        if events > 0 { in_default_float_mode(|| self.read_marks(&cuda, events, marks)) } else { Ok(()) }
    }

    fn mark(&mut self) -> Result<bool> {
        self.record(&self.stream.gpu.enter()?)?;
        self.is_at_mark = true;
        Ok(true)
    }

    fn takes(&self, _kind: TransferKind) -> bool {
        true
    }

    fn copy(&mut self, from: &Side<'_>, to: &Side<'_>, extent: Extent) -> Result<()> {
        let transfers = Transfers { cuda: &self.begin()?, stream: self.stream.handle };
        // SAFETY: the runtime has checked both boxes, and keeps them until the stream is finished.
        unsafe { transfers.copy(from.into(), to.into(), extent) }
    }

    fn fill(&mut self, to: &Side<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
        let transfers = Transfers { cuda: &self.begin()?, stream: self.stream.handle };
        // SAFETY: as in `copy`.
        unsafe { transfers.fill(to.into(), extent, pattern) }
    }
}
