//! AArch64 processors, and their extensions.

/// LLVM's names. Stored binaries hold positions in this table: only append. Every processor has the first.
pub(super) const FEATURES: [&str; 3] = ["neon", "lse", "dotprod"];

/// LLVM's name for a processor, or `aarch64` for any, and the last of [`FEATURES`] that it has.
pub(super) const MODELS: [(&str, &str); 4] =
    [("aarch64", "neon"), ("cortex-a72", "neon"), ("cortex-a76", "dotprod"), ("neoverse-n1", "dotprod")];

/// The processor that this code runs on.
#[cfg(target_arch = "aarch64")]
pub(super) fn host() -> super::Cpu {
    let attributes: u64;
    // SAFETY: this only reads. Privileged code may, and Linux answers for its processes.
    unsafe { core::arch::asm!("mrs {}, ID_AA64ISAR0_EL1", out(reg) attributes, options(pure, nomem, nostack)) };
    let (atomic, dot_product) = (attributes >> 20 & 0xf, attributes >> 44 & 0xf);
    let present = (0..).zip([true, atomic >= 2, dot_product >= 1]).map(|(index, has)| u64::from(has) << index);
    super::Cpu { model: MODELS[0].0, features: super::CpuFeatures(present.sum::<u64>() << super::AARCH64_START) }
}
