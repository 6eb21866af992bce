//! The same launch on a Gen GPU. With no GPU to hand it to, the ring writes the GPU's memory to standard output: four
//! 64-bit words (its address, the batch's offset and size, and the offset of the kernel's data), and then its bytes.

use core::cell::Cell;
use core::ops::Range;

use cruller_core::intel::{BareDevice, Gpu, Platform, Ring};
use cruller_core::load::load;
use cruller_core::program::{Executable, Segment};
use cruller_core::{Allocator, Device, Error};

use crate::system::{PageAllocator, Pages, write_output};

/// Where the GPU's page tables map the memory.
const BASE: u64 = 0x1000_0000;
const MEMORY_SIZE: usize = 16 << 20;

/// One block of memory that the GPU sees, handed out from the start and never freed.
struct GpuMemory {
    start: *mut u8,
    used: Cell<usize>,
    _pages: Pages,
}

impl Allocator for GpuMemory {
    type Memory = Range<usize>;

    fn allocate(&self, size: usize) -> Result<Range<usize>, Error> {
        let end =
            self.used.get().checked_add(size).filter(|&end| end <= MEMORY_SIZE).ok_or(Error::OutOfDeviceMemory)?;
        Ok(self.used.replace(end)..end)
    }

    fn address(&self, memory: &Range<usize>) -> u64 {
        BASE + memory.start as u64
    }

    fn bytes<'m>(&self, memory: &'m mut Range<usize>) -> &'m mut [u8] {
        // SAFETY: `allocate` gave the range out once, from within the block, which outlives every allocation.
        unsafe { core::slice::from_raw_parts_mut(self.start.add(memory.start), memory.len()) }
    }

    fn seal(&self, _: &mut Range<usize>, _: Segment, _: Range<usize>) -> Result<(), Error> {
        Ok(())
    }
}

struct Recorder<'a> {
    memory: &'a GpuMemory,
    data_offset: usize,
}

impl Ring for Recorder<'_> {
    fn start(&mut self, address: u64, size: usize) -> Result<(), Error> {
        let header = [BASE, address - BASE, size as u64, self.data_offset as u64].map(u64::to_le_bytes);
        write_output(header.as_flattened())?;
        write_output(self.memory.bytes(&mut (0..self.memory.used.get())))
    }

    fn drain(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

pub fn emit(executable: &Executable, platform: &'static Platform, data: &[u8]) -> Result<(), Error> {
    let mut pages = PageAllocator.allocate(MEMORY_SIZE)?;
    let memory = GpuMemory { start: PageAllocator.bytes(&mut pages).as_mut_ptr(), used: Cell::new(0), _pages: pages };
    let program = load(executable.code(), &memory)?;
    let mut buffer = memory.allocate(data.len().next_multiple_of(memory.page_size()))?;
    memory.bytes(&mut buffer)[..data.len()].copy_from_slice(data);
    let address = memory.address(&buffer);
    let span = address..address + data.len() as u64;
    let mut device = BareDevice {
        // Firmware would read these from the fuse registers. They are those of the common GT2 parts.
        gpu: Gpu { platform, slices: 1, execution_units: 24 },
        allocator: &memory,
        ring: Recorder { memory: &memory, data_offset: buffer.start },
        code: executable.code(),
        signatures: executable.signatures(),
        addresses: program.addresses(),
        buffers: core::slice::from_ref(&span),
    };
    crate::launch(executable, &program, address, |dispatch| {
        // SAFETY: the binary is trusted as a shared library would be, and the program and the data outlive the wait.
        unsafe { device.submit(dispatch) }.and_then(|ticket| device.wait(ticket))
    })
}
