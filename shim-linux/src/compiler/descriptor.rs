//! Descriptors that are kept between calls, in a process that may close them behind our back.

use std::{
    io,
    mem::{ManuallyDrop, MaybeUninit},
    ops::Deref,
    os::fd::{AsRawFd, OwnedFd, RawFd},
};

/// An open file that knows whether its number still stands for it. If not, the number belongs to the application.
pub struct Kept<T: AsRawFd> {
    file: ManuallyDrop<T>,
    identity: (u64, u64),
}

fn identity(descriptor: RawFd) -> io::Result<(u64, u64)> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` takes any number, and fills `status` when it succeeds.
    let status = unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) };
    status.map(|status| (status.st_dev, status.st_ino)).ok_or_else(io::Error::last_os_error)
}

/// `descriptor` with a number above 2. A process that has closed its standard streams may still write to them.
pub fn above_standard_streams(descriptor: impl Into<OwnedFd>) -> io::Result<OwnedFd> {
    let descriptor = descriptor.into();
    if descriptor.as_raw_fd() > libc::STDERR_FILENO { Ok(descriptor) } else { descriptor.try_clone() }
}

impl<T: AsRawFd + From<OwnedFd>> Kept<T> {
    pub fn new(descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        let descriptor = above_standard_streams(descriptor)?;
        Ok(Self { identity: identity(descriptor.as_raw_fd())?, file: ManuallyDrop::new(descriptor.into()) })
    }
}

impl<T: AsRawFd> Kept<T> {
    pub fn is_intact(&self) -> bool {
        identity(self.file.as_raw_fd()).is_ok_and(|now| now == self.identity)
    }
}

impl<T: AsRawFd> Deref for Kept<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.file
    }
}

impl<T: AsRawFd> Drop for Kept<T> {
    fn drop(&mut self) {
        if self.is_intact() {
            // SAFETY: this is the only place that drops it.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}
