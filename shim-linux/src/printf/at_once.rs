//! The functions through which a CPU kernel prints each call at once. So nothing is lost if it crashes afterwards, and
//! there is no buffer to fill up.

use std::{io, panic, slice};

use cruller_core::abi::PrintfHost;

use super::{WORD, append_record, stdout, write};
use crate::{
    log::warn,
    os::{in_default_float_mode, without_signals},
};

/// Room for most lines, so that the text need not grow.
const USUAL_LINE: usize = 256;

/// Runs `kernels` with the thread ready for their calls. To make it ready for each would take longer than the printing.
pub fn while_kernels_print(kernels: impl FnOnce()) {
    let _ = without_signals(|| {
        in_default_float_mode(kernels);
        // SAFETY: `stdout` is the C library's own stream.
        if unsafe { libc::ferror(stdout) } == 0 { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
    });
}

pub fn host() -> PrintfHost {
    let (reserve, print): (extern "C" fn(_) -> _, unsafe extern "C" fn(_) -> _) = (reserve, print);
    PrintfHost { reserve: reserve as usize as u64, print: print as usize as u64 }
}

extern "C" fn reserve(size: usize) -> *mut u32 {
    // SAFETY: `calloc` takes any size.
    let record = unsafe { libc::calloc(1, size.max(WORD)) }.cast::<u32>();
    if record.is_null() {
        warn(format_args!("a kernel's printf is lost: there is no memory for it"));
        return record;
    }
    // SAFETY: the block has at least a word.
    unsafe {
        record.write(size.saturating_sub(WORD) as u32);
        record.add(1)
    }
}

/// # Safety
/// `items` came from [`reserve`], and is not used again.
unsafe extern "C" fn print(items: *mut u32) -> i64 {
    // SAFETY: `reserve` put the length of the items before them.
    let record = unsafe { slice::from_raw_parts(items.cast::<u8>(), items.sub(1).read() as usize) };
    let written = panic::catch_unwind(|| {
        let mut text = Vec::with_capacity(USUAL_LINE);
        append_record(&mut text, record);
        write(&text)
    });
    // SAFETY: this is the start of the block from `reserve`.
    unsafe { libc::free(items.sub(1).cast()) };
    if matches!(written, Ok(Ok(()))) { 0 } else { -1 }
}
