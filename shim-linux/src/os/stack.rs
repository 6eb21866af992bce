//! How much of its own stack the calling thread has left.

use std::{cell::Cell, mem::MaybeUninit, ops::Range, ptr};

/// Bytes below the caller's frame. It is 0 on a coroutine's stack, whose size only its runtime knows.
pub fn room() -> usize {
    thread_local!(static BOUNDS: Cell<Range<usize>> = const { Cell::new(0..0) });
    let local = 0u8;
    let here = (&raw const local).addr();
    let bounds = Some(BOUNDS.take()).filter(|known| !known.is_empty()).unwrap_or_else(bounds);
    BOUNDS.set(bounds.clone());
    if bounds.contains(&here) { here - bounds.start } else { 0 }
}

/// Empty if the C library cannot tell, as when it is out of memory.
#[cold]
fn bounds() -> Range<usize> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they are filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start.addr()..start.addr() + size
}
