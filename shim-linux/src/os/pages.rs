//! Anonymous memory mappings.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    ops::Range,
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::Path,
    ptr,
};

use super::without_signals;

/// The smallest page of any system, which is also that of the GPUs.
pub const PAGE_SIZE: usize = 4096;

/// The unit in which this system maps and protects memory. On AArch64 it may be 16 or 64 KiB.
pub fn page_size() -> usize {
    // SAFETY: `sysconf` takes any name.
    (unsafe { libc::sysconf(libc::_SC_PAGESIZE) }) as usize
}

const CODE: libc::c_int = libc::PROT_READ | libc::PROT_EXEC;

/// Whether the process has anything at the page of `address`.
pub fn is_mapped(address: u64) -> bool {
    let page = address as usize & !(page_size() - 1);
    // SAFETY: the call only looks at the address, and writes one byte for the one page.
    unsafe { libc::mincore(ptr::without_provenance_mut(page), 1, &mut 0) == 0 }
}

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
        let size = size.max(1).checked_next_multiple_of(page_size()).ok_or(io::ErrorKind::OutOfMemory)?;
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED { Err(last_error()) } else { Ok(Self { start: start.cast(), size }) }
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

    /// Allows only the `PROT_` accesses `protection` to the whole pages `range`.
    pub fn protect(&self, range: Range<usize>, protection: libc::c_int) -> io::Result<()> {
        // SAFETY: `part` checks that the range is ours.
        let status = unsafe { libc::mprotect(self.part(&range), range.len(), protection) };
        if status == 0 { Ok(()) } else { Err(last_error()) }
    }

    /// Makes the whole pages `range` executable, and no longer writable.
    pub fn make_executable(&self, range: Range<usize>) -> io::Result<()> {
        match self.protect(range.clone(), CODE) {
            // MemoryDenyWriteExecute and SELinux refuse code that was writable, but allow that of a file.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                let from = |file: io::Result<File>| self.replace_by_copy_in(file?, &range);
                from(memory_file())
                    .or_else(|_| from(unnamed_file(&std::env::temp_dir())))
                    .or_else(|_| from(unnamed_file("/dev/shm".as_ref())))
            }
            result => result,
        }
    }

    fn replace_by_copy_in(&self, mut file: File, range: &Range<usize>) -> io::Result<()> {
        let (start, flags) = (self.part(range), libc::MAP_PRIVATE | libc::MAP_FIXED);
        // SAFETY: `part` checks that the range is ours, and it is readable.
        without_signals(|| file.write_all(unsafe { std::slice::from_raw_parts(start.cast(), range.len()) }))?;
        // SAFETY: the new pages take the place of ours, and have the same contents.
        let mapped = unsafe { libc::mmap(start, range.len(), CODE, flags, file.as_raw_fd(), 0) };
        if mapped == libc::MAP_FAILED { Err(last_error()) } else { Ok(()) }
    }

    /// Gives back the memory of the whole pages `range`, whose contents are no longer needed.
    pub fn discard(&self, range: Range<usize>) {
        // SAFETY: `part` checks that the range is ours, and it stays mapped.
        unsafe { libc::madvise(self.part(&range), range.len(), libc::MADV_DONTNEED) };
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

fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create(c"cruller kernels", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

fn unnamed_file(folder: &Path) -> io::Result<File> {
    File::options().read(true).write(true).mode(0o600).custom_flags(libc::O_TMPFILE).open(folder)
}

/// The error of a call on mappings. Linux says "out of memory" when there are too many of them, too.
fn last_error() -> io::Error {
    /// A change to the middle of a mapping makes two more.
    const NEEDED: usize = 2;
    let error = io::Error::last_os_error();
    let reached_limit = || {
        let limit: usize = fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok()?;
        let count = BufReader::new(File::open("/proc/self/maps").ok()?).split(b'\n').map_while(Result::ok).count();
        (count + NEEDED >= limit).then_some(limit)
    };
    match (error.kind() == io::ErrorKind::OutOfMemory).then(reached_limit).flatten() {
        Some(limit) => {
            io::Error::new(error.kind(), format!("the process has all {limit} mappings that vm.max_map_count allows"))
        }
        None => error,
    }
}
