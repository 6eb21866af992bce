//! x86-64.

use std::arch::{
    asm,
    x86_64::{__cpuid, _MM_HINT_T0, _mm_clflush, _mm_mfence, _mm_prefetch},
};

/// What a seccomp filter knows this architecture's system calls by.
pub const AUDIT_ARCH: u32 = 0xc000_003e;

/// A thread's floating-point mode: MXCSR.
pub struct FloatMode(u32);

/// Readies this thread for kernels: they round to nearest, keep denormals and trap on nothing. Returns the old mode.
pub fn enter_kernels() -> FloatMode {
    const DEFAULT: FloatMode = FloatMode(0x1f80);
    swap_mode(DEFAULT)
}

pub fn leave_kernels(mode: FloatMode) {
    swap_mode(mode);
}

fn swap_mode(FloatMode(mode): FloatMode) -> FloatMode {
    let mut old = 0u32;
    // SAFETY: both operands are live words, and `mode` is the default mode or one that this function returned.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode, options(nostack)) };
    FloatMode(old)
}

/// The processor keeps its instruction cache in step by itself.
pub fn publish_code(_code: &[u8]) {}

/// Hints that the byte at `address`, which need not be mapped, will soon be used.
pub fn prefetch(address: *const u8) {
    // SAFETY: a hint has no effect that a program can see.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
}

/// Writes back and drops the cache line of each address, in order with the accesses before and after.
///
/// # Safety
/// Every address is mapped.
pub unsafe fn flush_data(addresses: impl Iterator<Item = *const u8>) {
    // SAFETY: the caller's terms, and flushing changes no contents.
    unsafe {
        _mm_mfence();
        let last = addresses.inspect(|&address| _mm_clflush(address)).last();
        // On Atom processors a fence alone does not wait for flushes, but a second flush of the last line does.
        last.inspect(|&address| _mm_clflush(address));
        _mm_mfence();
    }
}

/// The processor's family, model and stepping.
pub fn signature() -> u32 {
    __cpuid(1).eax
}

fn text(registers: impl IntoIterator<Item = u32>) -> String {
    let bytes: Vec<u8> = registers.into_iter().flat_map(u32::to_le_bytes).take_while(|byte| *byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().into()
}

/// The vendor's name and PCI id.
pub fn vendor() -> (String, u32) {
    let leaf = __cpuid(0);
    let name = text([leaf.ebx, leaf.edx, leaf.ecx]);
    let id = match name.as_str() {
        "GenuineIntel" => 0x8086,
        "AuthenticAMD" => 0x1022,
        "HygonGenuine" => 0x1d94,
        "CentaurHauls" => 0x1106,
        _ => 0,
    };
    (name, id)
}

/// The processor's name.
pub fn brand() -> Option<String> {
    const HIGHEST_EXTENDED_LEAF: u32 = 0x8000_0000;
    const BRAND_LEAVES: [u32; 3] = [0x8000_0002, 0x8000_0003, 0x8000_0004];
    let leaves = (__cpuid(HIGHEST_EXTENDED_LEAF).eax >= BRAND_LEAVES[2]).then(|| BRAND_LEAVES.map(__cpuid))?;
    Some(text(leaves.iter().flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]))).filter(|name| !name.is_empty())
}
