//! A command queue's work on a CUDA stream: launches, transfers, and the events that time them.

use super::{
    api::{EVENT_WITH_TIMING, Handle},
    block::Busy,
    gpu::{Cuda, Gpu, Owned, Rank},
    graph::Starter,
    launch::Launcher,
    transfer::Transfers,
};
use crate::{
    device::{Capabilities, Dispatch, Extent, Priority, Side, Stream, TransferKind},
    error::Result,
    os::{clock, in_default_float_mode},
};

const NANOSECONDS_PER_MILLISECOND: f64 = 1e6;

pub struct CudaStream {
    gpu: &'static Gpu,
    rank: Rank,
    /// The stream that is borrowed while there is work in flight.
    borrowed: Option<(Owned, Busy)>,
    launcher: Launcher,
    starter: Starter,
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
            gpu: cuda.gpu,
            rank: Rank::Usual,
            borrowed: None,
            launcher: Launcher::new(cuda.gpu.occupancy()?, capabilities.cache_size),
            starter: Starter::default(),
            events: Vec::new(),
            marks: 0,
            is_at_mark: false,
            idle_time: 0,
        })
    }

    fn enter(&mut self) -> Result<(Cuda, Handle)> {
        let cuda = self.gpu.enter()?;
        let (stream, _) = match &self.borrowed {
            Some(borrowed) => borrowed,
            None => self.borrowed.insert((cuda.borrow_stream(self.rank)?, self.gpu.note_busy())),
        };
        Ok((cuda, stream.handle))
    }

    /// Prepares to give the GPU work. Memory may have migrated since the mark that starts the command, which must not
    /// count as its time, so that mark is made again.
    fn begin(&mut self) -> Result<(Cuda, Handle)> {
        let (cuda, stream) = self.enter()?;
        if std::mem::take(&mut self.is_at_mark) {
            self.marks -= 1;
            self.record(&cuda, stream)?;
        }
        Ok((cuda, stream))
    }

    fn transfer(&mut self, start: impl FnOnce(&Transfers<'_>) -> Result<()>) -> Result<()> {
        let (cuda, stream) = self.begin()?;
        self.starter.flush(&cuda, stream);
        start(&Transfers { cuda: &cuda, stream })
    }

    fn record(&mut self, cuda: &Cuda, stream: Handle) -> Result<()> {
        self.starter.flush(cuda, stream);
        if self.marks == self.events.len() {
            self.events.push(cuda.event(EVENT_WITH_TIMING)?);
        }
        // SAFETY: the event and the stream are live.
        unsafe { cuda.record_event(self.events[self.marks].handle, stream) }?;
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
}

impl Stream for CudaStream {
    fn set_priority(&mut self, priority: Priority) -> Result<()> {
        self.rank = if priority == Priority::High { Rank::High } else { Rank::Usual };
        Ok(())
    }

    fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let (cuda, stream) = self.begin()?;
        // SAFETY: the parameter suits the function, and the runtime keeps all until the stream is finished.
        let start = |shape, parameter: &[u8]| unsafe { self.starter.start(&cuda, stream, shape, parameter) };
        self.launcher.each_grid(&cuda, dispatch, start)
    }

    fn finish(&mut self, marks: &mut Vec<u64>) -> Result<()> {
        self.is_at_mark = false;
        let Some((stream, _busy)) = self.borrowed.take() else { return Ok(()) };
        let cuda = self.gpu.enter()?;
        self.starter.flush(&cuda, stream.handle);
        let recorded = if self.marks > 0 { self.record(&cuda, stream.handle) } else { Ok(()) };
        let events = std::mem::take(&mut self.marks);
        // SAFETY: the stream is live.
        let ended = unsafe { cuda.wait_for_stream(stream.handle) };
        self.gpu.return_stream(stream, self.rank);
        self.launcher.arenas.clear();
        self.starter.take_outcome().and(ended).and(recorded)?;
        if events > 0 { in_default_float_mode(|| self.read_marks(&cuda, events, marks)) } else { Ok(()) }
    }

    fn mark(&mut self) -> Result<bool> {
        let (cuda, stream) = self.enter()?;
        self.record(&cuda, stream)?;
        self.is_at_mark = true;
        Ok(true)
    }

    fn takes(&self, _kind: TransferKind) -> bool {
        true
    }

    fn copy(&mut self, from: &Side<'_>, to: &Side<'_>, extent: Extent) -> Result<()> {
        // SAFETY: the runtime has checked both boxes, and keeps them until the stream is finished.
        self.transfer(|transfers| unsafe { transfers.copy(from.into(), to.into(), extent) })
    }

    fn fill(&mut self, to: &Side<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
        // SAFETY: as in `copy`.
        self.transfer(|transfers| unsafe { transfers.fill(to.into(), extent, pattern) })
    }
}
