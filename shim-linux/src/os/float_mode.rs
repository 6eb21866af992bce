//! Arithmetic that does not depend on the floating-point mode that the application has given its thread.

use std::{ffi::c_int, hint::black_box, ptr};

/// Room for glibc's `fenv_t`. x86-64's is the largest: the state of the x87 unit, whose rounding `printf` follows, and MXCSR.
type Environment = [u32; 8];

/// `FE_DFL_ENV`: rounding to nearest, with denormals, and every exception masked.
const DEFAULT: *const Environment = ptr::without_provenance(usize::MAX);

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

struct Saved(Environment);

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: `fegetenv` wrote this environment.
        unsafe { fesetenv(&self.0) };
    }
}

/// Runs `work` in the default mode, then restores the thread's own, with its exception flags.
pub fn in_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    let mut saved = Saved([0; 8]);
    // SAFETY: there is room for an environment, and the default one is what Rust assumes.
    unsafe {
        fegetenv(&mut saved.0);
        fesetenv(DEFAULT);
    }
    // The compiler knows of no modes, and could otherwise move the arithmetic past either change.
    black_box(black_box(work)())
}
