//! Anonymous memory mappings.

use std::{io, ops::Range, ptr};

pub const PAGE_SIZE: usize = 4096;

/// Zeroed, private, writable pages, which take up memory only once touched.
#[derive(Debug)]
pub struct Pages {
    start: *mut u8,
    size: usize,
}

// SAFETY: the mapping belongs to the process, and this type hands out only raw pointers into it.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Pages {
    /// Maps at least `size` bytes.
    pub fn new(size: usize) -> io::Result<Self> {
        let size = size.max(1).checked_next_multiple_of(PAGE_SIZE).ok_or(io::ErrorKind::OutOfMemory)?;
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(Self { start: start.cast(), size }) }
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    fn part(&self, range: &Range<usize>) -> *mut libc::c_void {
        assert!(range.start <= range.end && range.end <= self.size, "the range lies outside the mapping");
        self.start.wrapping_add(range.start).cast()
    }

    /// Makes any access to the whole pages `range` fault.
    pub fn guard(&self, range: Range<usize>) -> io::Result<()> {
        self.protect(range, libc::PROT_NONE)
    }

    /// Allows only the `PROT_` accesses `protection` to the whole pages `range`.
    pub fn protect(&self, range: Range<usize>, protection: libc::c_int) -> io::Result<()> {
        // SAFETY: `part` checks that the range is ours.
        let status = unsafe { libc::mprotect(self.part(&range), range.len(), protection) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Asks for huge pages, or for none, in `range`. It is only a hint: some kernels have none.
    pub fn advise_huge_pages(&self, range: Range<usize>, wanted: bool) {
        let advice = if wanted { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
        // SAFETY: `part` checks that the range is ours, and this advice changes no contents.
        unsafe { libc::madvise(self.part(&range), range.len(), advice) };
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and its users keep this value alive.
        unsafe { libc::munmap(self.start.cast(), self.size) };
    }
}
