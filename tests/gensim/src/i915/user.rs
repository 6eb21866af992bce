//! Copies to and from the caller's memory. They go through the kernel, so that a bad pointer is `EFAULT`.

use std::ffi::c_void;

use super::uapi::{Extension, Plain};
use super::{Answer, EINVAL, Errno, ensure};

const EFAULT: Errno = Errno(libc::EFAULT);

/// An address that came with an ioctl, and so one that the caller allows us to use.
#[derive(Clone, Copy)]
pub struct UserPointer(u64);

impl UserPointer {
    /// # Safety
    /// It must be sound to read and write whatever is mapped at this address, and at the addresses found there.
    pub unsafe fn new(pointer: *mut c_void) -> Self {
        UserPointer(pointer.expose_provenance() as u64)
    }

    /// Another address that the same request named.
    pub fn at(self, address: u64) -> Self {
        UserPointer(address)
    }

    pub fn offset(self, bytes: usize) -> Self {
        UserPointer(self.0.wrapping_add(bytes as u64))
    }

    pub fn as_pointer(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    /// # Safety
    /// `local` must be valid for `length` bytes, for writing if `write` is false.
    pub unsafe fn transfer(self, local: *mut u8, length: usize, write: bool) -> Answer {
        let mut done = 0;
        while done < length {
            let vector =
                |base: *mut u8| libc::iovec { iov_base: base.wrapping_add(done).cast(), iov_len: length - done };
            let copy = if write { libc::process_vm_writev } else { libc::process_vm_readv };
            // SAFETY: our caller vouches for `local`, the creator of `self` for the other side, and the kernel checks both.
            let copied = unsafe { copy(libc::getpid(), &vector(local), 1, &vector(self.as_pointer()), 1, 0) };
            if copied < 0 && matches!(Errno::last().0, libc::ENOSYS | libc::EPERM) && self.0 != 0 {
                // A sandbox forbids the call, which leaves trusting the pointer.
                let (from, to) = if write { (local, self.as_pointer()) } else { (self.as_pointer(), local) };
                // SAFETY: as above.
                unsafe { from.copy_to(to, length) };
                return Ok(());
            }
            ensure(copied > 0, EFAULT)?;
            done += copied as usize;
        }
        Ok(())
    }

    pub fn read_bytes(self, bytes: &mut [u8]) -> Answer {
        // SAFETY: the slice is writable.
        unsafe { self.transfer(bytes.as_mut_ptr(), bytes.len(), false) }
    }

    pub fn write_bytes(self, bytes: &[u8]) -> Answer {
        // SAFETY: the slice is only read.
        unsafe { self.transfer(bytes.as_ptr().cast_mut(), bytes.len(), true) }
    }

    pub fn read<T: Plain>(self) -> Answer<T> {
        let mut value = T::default();
        self.read_bytes(value.bytes_mut())?;
        Ok(value)
    }

    pub fn write<T: Plain>(self, mut value: T) -> Answer {
        self.write_bytes(value.bytes_mut())
    }

    pub fn read_array<T: Plain>(self, count: u32) -> Answer<Vec<T>> {
        (0..count as usize).map(|index| self.offset(index * size_of::<T>()).read()).collect()
    }

    /// Calls `visit` with the name and the body of each extension in the chain that starts here.
    pub fn each_extension(self, mut visit: impl FnMut(u32, UserPointer) -> Answer) -> Answer {
        const LONGEST_CHAIN: usize = 512;
        let mut link = self;
        for _ in 0..LONGEST_CHAIN {
            if link.0 == 0 {
                return Ok(());
            }
            let extension: Extension = link.read()?;
            ensure(extension.reserved == [0; 5], EINVAL)?;
            visit(extension.name, link.offset(size_of::<Extension>()))?;
            link = link.at(extension.next);
        }
        Err(Errno(libc::E2BIG))
    }
}
