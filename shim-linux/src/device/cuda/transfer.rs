//! Reads, writes, copies and fills. Images are linear, so they are boxes of bytes too.

use super::{
    api::{
        BoxCopy, BoxSide, EVENT_WITHOUT_TIMING, Handle, MEMORY_DEVICE, MEMORY_HOST, POINTER_MEMORY_TYPE, host_address,
        host_pointer,
    },
    gpu::{Cuda, Memory, Rank, Slot},
};
use crate::{
    device::{Extent, Layout, Place, Side, cpu},
    error::Result,
};

const LEAST_PIECE: usize = 512 << 10;
const SLOT_SIZE: usize = 8 << 20;
/// A transfer is cut into this many pieces if their size allows, so that the host and the GPU work at once.
const PIECES: usize = 4;
/// Enough to keep up with PCIe 5.
const MOST_THREADS: usize = 8;
/// The largest pitch that CUDA's copies take.
const MAX_PITCH: usize = i32::MAX as usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

impl Direction {
    /// Below this size, CUDA's own staging on one thread is as fast as ours.
    fn least_staged(self) -> usize {
        if self == Self::ToDevice { 2 << 20 } else { 1 << 20 }
    }
}

/// Where a box starts, and how it is laid out from there.
#[derive(Clone, Copy)]
pub struct End {
    address: Handle,
    is_on_device: bool,
    layout: Layout,
}

impl From<&Side<'_>> for End {
    fn from(&Side { place, layout }: &Side<'_>) -> Self {
        let (base, is_on_device) = match place {
            Place::Host(pointer) => (host_address(pointer), false),
            Place::Device(allocation) => (allocation.address(), true),
        };
        Self { address: base + layout.offset as u64, is_on_device, layout: Layout { offset: 0, ..layout } }
    }
}

impl End {
    /// The same box, `count` bytes, rows or slices further on.
    fn step(self, axis: usize, count: usize) -> Self {
        let pitch = [1, self.layout.row_pitch, self.layout.slice_pitch][axis];
        Self { address: self.address + (count * pitch) as u64, ..self }
    }

    /// CUDA's description of the box, if it has one: slices must be whole rows apart.
    fn described(self, [bytes, rows, slices]: Extent) -> Option<BoxSide> {
        let Layout { row_pitch, slice_pitch, .. } = self.layout;
        let row_pitch = Some(if rows == 1 { slice_pitch } else { row_pitch });
        let row_pitch = row_pitch.filter(|pitch| (bytes..=MAX_PITCH).contains(pitch))?;
        let rows_per_slice = if slices == 1 { rows } else { slice_pitch / row_pitch };
        let is_regular = slices == 1 || (slice_pitch.is_multiple_of(row_pitch) && rows_per_slice >= rows);
        let side = BoxSide { row_pitch, rows_per_slice, ..BoxSide::default() };
        is_regular.then_some(match self.is_on_device {
            true => BoxSide { memory_type: MEMORY_DEVICE, device: self.address, ..side },
            false => BoxSide { memory_type: MEMORY_HOST, host: self.address, ..side },
        })
    }
}

/// Puts transfers on a stream. For each, the caller vouches that the memory is valid until the stream has done it.
pub struct Transfers<'a> {
    pub cuda: &'a Cuda,
    pub stream: Handle,
}

impl Cuda {
    /// Runs transfers outside any queue's stream, and waits for them.
    pub fn transfer_now(&self, start: impl FnOnce(&Transfers<'_>) -> Result<()>) -> Result<()> {
        let stream = self.borrow_stream(Rank::Usual)?;
        let started = start(&Transfers { cuda: self, stream: stream.handle });
        // SAFETY: the stream is live.
        let ended = unsafe { self.wait_for_stream(stream.handle) };
        self.gpu.return_stream(stream, Rank::Usual);
        started.and(ended)
    }
}

impl Transfers<'_> {
    /// # Safety
    /// See [`Transfers`]. At least one end is on the device.
    pub unsafe fn copy(&self, from: End, to: End, extent: Extent) -> Result<()> {
        // SAFETY: the caller's terms, and each part lies within the box.
        unsafe {
            if !from.layout.has_gaps(extent) && !to.layout.has_gaps(extent) {
                let size = extent.iter().product();
                return match (from.is_on_device, to.is_on_device) {
                    (true, true) => self.cuda.copy_on_device(to.address, from.address, size, self.stream),
                    (true, false) => self.cross(Direction::ToHost, to.address, from.address, size),
                    (false, _) => self.cross(Direction::ToDevice, from.address, to.address, size),
                };
            }
            if let Some((from, to)) = from.described(extent).zip(to.described(extent)) {
                return self.cuda.copy_box(&BoxCopy { from, to, extent }, self.stream);
            }
            let (axis, mut part) = (if extent[2] > 1 { 2 } else { 1 }, extent);
            part[axis] = 1;
            (0..extent[axis]).try_for_each(|index| self.copy(from.step(axis, index), to.step(axis, index), part))
        }
    }

    /// # Safety
    /// See [`Transfers`]. The box is on the device, and its rows are whole patterns.
    pub unsafe fn fill(&self, to: End, extent: Extent, pattern: &[u8]) -> Result<()> {
        let extent = if to.layout.has_gaps(extent) { extent } else { [extent.iter().product(), 1, 1] };
        let repeats_every = |period: usize| pattern.iter().zip(pattern.iter().skip(period)).all(|(a, b)| a == b);
        let word = u32::from_le_bytes([0, 1, 2, 3].map(|index| pattern[index % pattern.len()]));
        let mut filled = [extent[0], 1, 1];
        // SAFETY: the caller's terms. CUDA has read the pattern when its call returns, as it is not pinned.
        unsafe {
            if repeats_every(1) {
                self.cuda.fill_bytes(to.address, pattern[0], extent[0], self.stream)?;
            } else if repeats_every(4) && (to.address | extent[0] as u64).is_multiple_of(4) {
                self.cuda.fill_words(to.address, word, extent[0] / 4, self.stream)?;
            } else {
                self.cuda.copy_to_device(to.address, host_address(pattern.as_ptr()), pattern.len(), self.stream)?;
                filled[0] = pattern.len();
            }
            // What is filled doubles until it is the row, then the slice, then the box.
            for axis in 0..3 {
                while filled[axis] < extent[axis] {
                    let mut part = filled;
                    part[axis] = filled[axis].min(extent[axis] - filled[axis]);
                    self.copy(to, to.step(axis, filled[axis]), part)?;
                    filled[axis] += part[axis];
                }
            }
        }
        Ok(())
    }

    /// Moves `size` bytes between the host and the device.
    ///
    /// # Safety
    /// See [`Transfers`].
    pub unsafe fn cross(&self, direction: Direction, host: Handle, device: Handle, size: usize) -> Result<()> {
        let mut memory_type = 0;
        // SAFETY: this attribute is one `unsigned`, and any address may be asked about.
        unsafe { self.cuda.pointer_attributes(1, &POINTER_MEMORY_TYPE, &(&raw mut memory_type), host) }?;
        // CUDA would take the host's side of shared virtual memory for the device's, and so must never see it.
        if memory_type == MEMORY_HOST || (memory_type != MEMORY_DEVICE && size < direction.least_staged()) {
            // SAFETY: the caller's terms.
            return unsafe { self.cross_directly(direction, host, device, size) };
        }
        let slot = || -> Result<Slot> {
            Ok(Slot {
                memory: self.cuda.new_memory(Memory::Pinned, SLOT_SIZE)?,
                released: self.cuda.event(EVENT_WITHOUT_TIMING)?,
            })
        };
        let spare = self.cuda.gpu.staging.lock().pop();
        let staging = if let Some(staging) = spare { staging } else { [slot()?, slot()?] };
        // SAFETY: the caller's terms.
        let result = unsafe { self.cross_in_pieces(&staging, direction, host, device, size) };
        self.cuda.gpu.staging.lock().push(staging);
        result
    }

    /// # Safety
    /// As for [`Transfers::cross`].
    unsafe fn cross_directly(&self, direction: Direction, host: Handle, device: Handle, size: usize) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe {
            match direction {
                Direction::ToDevice => self.cuda.copy_to_device(device, host, size, self.stream),
                Direction::ToHost => self.cuda.copy_to_host(host, device, size, self.stream),
            }
        }
    }

    /// # Safety
    /// As for [`Transfers::cross`].
    unsafe fn cross_in_pieces(
        &self,
        slots: &[Slot; 2],
        direction: Direction,
        host: Handle,
        device: Handle,
        size: usize,
    ) -> Result<()> {
        let piece_size = (size / PIECES).next_multiple_of(LEAST_PIECE).clamp(LEAST_PIECE, SLOT_SIZE);
        let count = size.div_ceil(piece_size);
        let piece = |index: usize| {
            let offset = index * piece_size;
            (&slots[index % slots.len()], offset as u64, piece_size.min(size - offset))
        };
        let on_gpu = |index| {
            let (slot, offset, size) = piece(index);
            // SAFETY: the piece fits the slot, which is free once its event has passed.
            unsafe {
                self.cuda.wait_for_event(slot.released.handle)?;
                self.cross_directly(direction, slot.memory.handle, device + offset, size)?;
                self.cuda.record_event(slot.released.handle, self.stream)
            }
        };
        let on_host = |index| {
            let (slot, offset, size) = piece(index);
            let [own, staged] =
                [host + offset, slot.memory.handle].map(|address| (host_pointer(address), Layout::at(0)));
            let (from, to) = if direction == Direction::ToDevice { (own, staged) } else { (staged, own) };
            // SAFETY: as above.
            unsafe {
                self.cuda.wait_for_event(slot.released.handle)?;
                cpu::copy(from, to, [size, 1, 1], cpu::thread_count().min(MOST_THREADS));
            }
            Ok(())
        };
        if direction == Direction::ToDevice {
            return (0..count).try_for_each(|index| on_host(index).and_then(|()| on_gpu(index)));
        }
        // The GPU stays one piece ahead.
        for index in 0..=count {
            (index < count).then(|| on_gpu(index)).transpose()?;
            index.checked_sub(1).map(on_host).transpose()?;
        }
        Ok(())
    }
}
