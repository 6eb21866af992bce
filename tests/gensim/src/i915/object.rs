//! The memory behind a GEM object.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::user::UserPointer;
use super::{Answer, EINVAL, ENODEV, Errno, ensure, lock};
use crate::memory::Binding;
use crate::surface::{COLUMN_WIDTH, Tiling};

pub const PAGE: u64 = 4096;

/// Shared anonymous memory, of which `mremap` can make further mappings that outlive this one.
struct Pages {
    address: usize,
    size: usize,
}

fn mapped(address: *mut c_void) -> Answer<*mut c_void> {
    if address == libc::MAP_FAILED { Err(Errno::last()) } else { Ok(address) }
}

impl Pages {
    fn new(size: u64) -> Answer<Self> {
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping at an address of the kernel's choice.
        let address =
            unsafe { libc::mmap(std::ptr::null_mut(), size as usize, protection, flags | libc::MAP_NORESERVE, -1, 0) };
        Ok(Pages { address: mapped(address)?.expose_provenance(), size: size as usize })
    }

    fn pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    fn map_again(&self, offset: u64, length: usize) -> Answer<*mut c_void> {
        let inside = offset.checked_add(length as u64).is_some_and(|end| end <= self.size as u64);
        ensure(inside && length != 0 && offset.is_multiple_of(PAGE), EINVAL)?;
        // SAFETY: with an old size of zero, this adds a mapping and changes none.
        mapped(unsafe { libc::mremap(self.pointer().add(offset as usize).cast(), 0, length, libc::MREMAP_MAYMOVE) })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and batches that use it hold the object that owns it.
        unsafe { libc::munmap(self.pointer().cast(), self.size) };
    }
}

enum Backing {
    Owned(Pages),
    User { start: UserPointer, writable: bool },
}

pub struct Object {
    /// Unique in the process.
    pub id: u64,
    pub size: u64,
    backing: Backing,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub tiling: Tiling,
    pub stride: u32,
    pub swizzles: bool,
    pub caching: u32,
    /// The numbers of the last batch that used it, and of the last that said it would write it.
    pub last_use: u64,
    pub last_write: u64,
    /// Where it was last placed.
    pub address: Option<u64>,
    /// Whether an offset has been given out for `mmap`.
    pub mappable: bool,
    /// What a mapping through the aperture shows of a tiled object: its rows in order. Silicon translates each access;
    /// here the rows are copied whenever the object changes hands.
    rows: Option<Pages>,
    rows_are_current: bool,
    user_pages_checked: bool,
}

impl Object {
    pub fn allocate(size: u64, caching: u32) -> Answer<Self> {
        Ok(Self::new(size, Backing::Owned(Pages::new(size)?), caching))
    }

    pub fn wrap(start: UserPointer, size: u64, writable: bool, caching: u32) -> Self {
        Self::new(size, Backing::User { start, writable }, caching)
    }

    fn new(size: u64, backing: Backing, caching: u32) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Object {
            id: NEXT_ID.fetch_add(1, Relaxed),
            size,
            backing,
            state: Mutex::new(State { caching, ..State::default() }),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn is_user_memory(&self) -> bool {
        matches!(self.backing, Backing::User { .. })
    }

    pub fn is_writable(&self) -> bool {
        !matches!(self.backing, Backing::User { writable: false, .. })
    }

    fn pointer(&self) -> *mut u8 {
        match &self.backing {
            Backing::Owned(pages) => pages.pointer(),
            Backing::User { start, .. } => start.as_pointer(),
        }
    }

    pub fn bind(&self, address: u64) -> Binding {
        Binding { address, size: self.size, host: self.pointer(), writable: self.is_writable() }
    }

    /// Fails as pinning would, if user memory is not mapped or lacks the access that was asked for.
    pub fn check_pages(&self) -> Answer {
        if !self.is_user_memory() {
            return Ok(());
        }
        let (start, size) = (self.pointer().cast(), self.size as usize);
        let advice = if self.is_writable() { libc::MADV_POPULATE_WRITE } else { libc::MADV_POPULATE_READ };
        let mut state = self.state();
        // SAFETY: neither call changes what any memory holds.
        state.user_pages_checked = unsafe {
            static POPULATES: OnceLock<bool> = OnceLock::new();
            let populates = *POPULATES.get_or_init(|| libc::madvise(start, 0, advice) == 0);
            libc::msync(start, size, libc::MS_ASYNC) == 0
                && (state.user_pages_checked || !populates || libc::madvise(start, size, advice) == 0)
        };
        ensure(state.user_pages_checked, Errno(libc::EFAULT))
    }

    /// Copies between the object and the caller's memory.
    pub fn transfer(&self, offset: u64, size: u64, other: UserPointer, to_caller: bool) -> Answer {
        ensure(offset.checked_add(size).is_some_and(|end| end <= self.size), EINVAL)?;
        ensure(to_caller || self.is_writable(), EINVAL)?;
        self.check_pages()?;
        self.leave_aperture();
        // SAFETY: the range is inside the object, which is mapped, and writable if it is to be written.
        unsafe { other.transfer(self.pointer().add(offset as usize), size as usize, to_caller) }
    }

    pub fn map(&self, offset: u64, length: usize) -> Answer<*mut c_void> {
        match &self.backing {
            Backing::Owned(pages) => pages.map_again(offset, length),
            Backing::User { .. } => Err(ENODEV),
        }
    }

    pub fn map_through_aperture(&self, length: usize) -> Answer<*mut c_void> {
        let mut state = self.state();
        if state.tiling == Tiling::Linear {
            return self.map(0, length);
        }
        let rows = state.rows.take().map_or_else(|| Pages::new(self.size), Ok)?;
        let mapping = state.rows.insert(rows).map_again(0, length);
        drop(state);
        self.enter_aperture();
        mapping
    }

    /// Makes the aperture's view the current one, if there is such a view.
    pub fn enter_aperture(&self) {
        self.change_view(true);
    }

    /// Makes the object's own pages current.
    pub fn leave_aperture(&self) {
        self.change_view(false);
    }

    fn change_view(&self, to_rows: bool) {
        let mut state = self.state();
        let Some(rows) = state.rows.as_ref().filter(|_| state.rows_are_current != to_rows) else { return };
        let stride = u64::from(state.stride).max(COLUMN_WIDTH);
        for linear in (0..self.size).step_by(COLUMN_WIDTH as usize) {
            let tiled = state.tiling.offset(linear % stride, linear / stride, stride, state.swizzles);
            if tiled + COLUMN_WIDTH <= self.size {
                let (row, tile) =
                    (rows.pointer().wrapping_add(linear as usize), self.pointer().wrapping_add(tiled as usize));
                let (from, to) = if to_rows { (tile, row) } else { (row, tile) };
                // SAFETY: both mappings are ours and have the object's size, and both ranges are inside it.
                unsafe { from.copy_to_nonoverlapping(to, COLUMN_WIDTH as usize) };
            }
        }
        state.rows_are_current = to_rows;
    }
}
