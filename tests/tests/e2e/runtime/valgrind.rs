//! Steering valgrind's leak check. Without valgrind, the requests do nothing.

use std::arch::asm;

/// Requests and their arguments, from `valgrind.h` and `memcheck.h`.
const CHANGE_OPTION: usize = 0x1203;
const CHECK_LEAKS: usize = 0x4d43_0006;
const SUMMARY: [usize; 2] = [1, 0];
const ERRORS_FOR_INCREASES: [usize; 2] = [0, 1];

fn request(code: usize, [first, second]: [usize; 2]) {
    let words = [code, first, second, 0, 0, 0];
    // SAFETY: on a processor the rotations add up to two whole turns. Valgrind reads `words` and answers in a register.
    unsafe {
        #[cfg(target_arch = "aarch64")]
        asm!("ror x12, x12, 3", "ror x12, x12, 13", "ror x12, x12, 51", "ror x12, x12, 61", "orr x10, x10, x10", in("x4") &words, out("x3") _);
        #[cfg(target_arch = "x86_64")]
        asm!("rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx", in("rax") &words, out("rdx") _);
    }
}

/// Makes each block that `work` loses an error, and no other. This is for a forked child: `fork` copies the heap but
/// not the other threads, so whatever those owned is lost before the child has done anything.
pub fn check_new_leaks(work: impl FnOnce()) {
    // The C library keeps the vanished threads' stacks for new ones, up to 40 MiB. This pushes them out, so that what
    // they point to is lost now and not during `work`.
    std::thread::Builder::new().stack_size(64 << 20).spawn(|| ()).unwrap().join().unwrap();
    request(CHECK_LEAKS, SUMMARY);
    work();
    request(CHECK_LEAKS, ERRORS_FOR_INCREASES);
    allow_leaks();
}

/// Turns off the check at the process's end. Invalid accesses remain errors.
pub fn allow_leaks() {
    request(CHANGE_OPTION, [c"--leak-check=no".as_ptr().expose_provenance(), 0]);
}
