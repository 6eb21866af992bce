//! Input, output, exit and executable pages, here by way of Linux's system calls.

use core::arch::asm;
use core::fmt;
use core::ops::Range;

use cruller_core::program::Segment;
use cruller_core::{Allocator, Error};

const READ: usize = 0;
const WRITE: usize = 1;
const MMAP: usize = 9;
const MPROTECT: usize = 10;
const MUNMAP: usize = 11;
const EXIT: usize = 60;

const STANDARD_INPUT: usize = 0;
const STANDARD_OUTPUT: usize = 1;
const READABLE: usize = 1;
const WRITABLE: usize = 2;
const EXECUTABLE: usize = 4;
const PRIVATE_AND_ANONYMOUS: usize = 0x22;

/// Makes a system call whose other arguments are 0, and gives `None` if it fails.
///
/// # Safety
/// The call must be sound with these arguments.
unsafe fn call(number: usize, [first, second, third, fourth]: [usize; 4]) -> Option<usize> {
    let result: isize;
    // SAFETY: this is the x86-64 system call convention, and the caller answers for the effect.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") first, in("rsi") second, in("rdx") third,
            in("r10") fourth, in("r8") 0, in("r9") 0, lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result.try_into().ok()
}

pub fn exit(status: u8) -> ! {
    loop {
        // SAFETY: nothing runs afterwards.
        unsafe { call(EXIT, [status.into(), 0, 0, 0]) };
    }
}

/// The next bytes of standard input: none at its end.
pub fn read_input(buffer: &mut [u8]) -> Result<&[u8], Error> {
    // SAFETY: the system writes only within `buffer`.
    let length = unsafe { call(READ, [STANDARD_INPUT, buffer.as_mut_ptr().expose_provenance(), buffer.len(), 0]) };
    Ok(&buffer[..length.ok_or(Error::Device("standard input cannot be read"))?])
}

pub fn write_output(mut rest: &[u8]) -> Result<(), Error> {
    while !rest.is_empty() {
        // SAFETY: the system only reads `rest`.
        let written = unsafe { call(WRITE, [STANDARD_OUTPUT, rest.as_ptr().expose_provenance(), rest.len(), 0]) };
        rest = &rest[written.ok_or(Error::Device("standard output cannot be written"))?..];
    }
    Ok(())
}

/// Standard output, for text.
pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        write_output(text.as_bytes()).map_err(|_| fmt::Error)
    }
}

/// Gives the core's loader pages that are never writable and executable at once.
pub struct PageAllocator;

pub struct Pages {
    address: usize,
    size: usize,
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { call(MUNMAP, [self.address, self.size, 0, 0]) };
    }
}

impl Allocator for PageAllocator {
    type Memory = Pages;

    fn allocate(&self, size: usize) -> Result<Pages, Error> {
        // SAFETY: a new anonymous mapping disturbs nothing.
        let address = unsafe { call(MMAP, [0, size, READABLE | WRITABLE, PRIVATE_AND_ANONYMOUS]) };
        Ok(Pages { address: address.ok_or(Error::OutOfDeviceMemory)?, size })
    }

    fn address(&self, memory: &Pages) -> u64 {
        memory.address as u64
    }

    fn bytes<'m>(&self, memory: &'m mut Pages) -> &'m mut [u8] {
        // SAFETY: the mapping is borrowed exclusively, and the loader asks for it only before it seals any part.
        unsafe { core::slice::from_raw_parts_mut(core::ptr::with_exposed_provenance_mut(memory.address), memory.size) }
    }

    fn seal(&self, memory: &mut Pages, segment: Segment, pages: Range<usize>) -> Result<(), Error> {
        let access = match segment {
            Segment::Code => READABLE | EXECUTABLE,
            Segment::Constants => READABLE,
            Segment::Variables => READABLE | WRITABLE,
        };
        // SAFETY: the pages are part of the mapping, to which no reference is left.
        let sealed = unsafe { call(MPROTECT, [memory.address + pages.start, pages.len(), access, 0]) };
        sealed.map(drop).ok_or(Error::Device("the pages cannot be protected"))
    }
}
