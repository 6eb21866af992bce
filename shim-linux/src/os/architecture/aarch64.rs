//! AArch64.

use std::arch::asm;

/// What a seccomp filter knows this architecture's system calls by.
pub const AUDIT_ARCH: u32 = 0xc000_00b7;

/// A thread's floating-point mode and exception flags: FPCR and FPSR.
pub struct FloatMode([u64; 2]);

/// Readies this thread for kernels: they round to nearest, keep denormals and trap on nothing. Returns the old mode.
pub fn enter_kernels() -> FloatMode {
    let (control, status);
    // SAFETY: these only read. The barrier makes this core see code that another has just published.
    unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", "isb", out(reg) control, out(reg) status, options(nostack)) };
    // Writing the register is slow, and it is nearly always 0.
    if control != 0 {
        // SAFETY: 0 is the mode that Rust assumes.
        unsafe { asm!("msr fpcr, xzr", options(nostack)) };
    }
    FloatMode([control, status])
}

pub fn leave_kernels(FloatMode([control, status]): FloatMode) {
    // SAFETY: the thread had these values before.
    unsafe {
        asm!("msr fpsr, {}", in(reg) status, options(nostack));
        if control != 0 {
            asm!("msr fpcr, {}", in(reg) control, options(nostack));
        }
    }
}

/// Brings new code from the data cache to every core's instruction cache.
pub fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped, and libgcc's function changes no contents.
    unsafe { __clear_cache(range.start, range.end) };
}

/// Hints that the byte at `address`, which need not be mapped, will soon be used.
pub fn prefetch(address: *const u8) {
    // SAFETY: a hint has no effect that a program can see.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
}

/// Writes back and drops the cache line of each address, in order with the accesses before and after.
///
/// # Safety
/// Every address is mapped.
pub unsafe fn flush_data(addresses: impl Iterator<Item = *const u8>) {
    // SAFETY: the caller's terms, and flushing changes no contents.
    unsafe {
        asm!("dsb sy", options(nostack));
        addresses.for_each(|address| asm!("dc civac, {}", in(reg) address, options(nostack)));
        asm!("dsb sy", options(nostack));
    }
}

/// The implementer, the part and the revision of the core that this runs on.
pub fn signature() -> u32 {
    let identity: u64;
    // SAFETY: this only reads, and Linux answers for its processes.
    unsafe { asm!("mrs {}, MIDR_EL1", out(reg) identity, options(nomem, nostack)) };
    identity as u32
}

/// The vendor's name and PCI id.
pub fn vendor() -> (String, u32) {
    let (name, id) = match signature() >> 24 {
        0x41 => ("Arm", 0x13b5),
        0x48 => ("HiSilicon", 0x19e5),
        0x4e => ("NVIDIA", 0x10de),
        0x51 => ("Qualcomm", 0x17cb),
        0x61 => ("Apple", 0x106b),
        0xc0 => ("Ampere", 0x1def),
        _ => ("Unknown", 0),
    };
    (name.into(), id)
}

/// The processor's name. It has none of its own, and its cores may be of several kinds.
pub fn brand() -> Option<String> {
    Some(format!("{} AArch64 CPU", vendor().0))
}
