//! Hosts whose runtimes look into their threads: garbage collectors, coroutines and ThreadSanitizer.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

use cruller_tests::{Cl, Sandbox, raw::*};

use super::eventually;

/// Waits for a kernel while another thread stops this one, as a collector does. The handler must find itself on this
/// thread's stack, which it would scan from there.
fn wait_and_be_stopped() {
    const MOST_STACK_USED: usize = 48 << 10;
    static WORD: AtomicI32 = AtomicI32::new(0);
    static STOPPED_AT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn stop(_: libc::c_int) {
        let local = 0;
        STOPPED_AT.store((&raw const local).addr(), SeqCst);
    }
    let source = "kernel void spin(volatile global int *word) { *word = 1; while (*word != 2) {} }";
    let cl = Cl::new();
    let kernel = cl.build(source, "").kernel("spin");
    // SAFETY: the word lives for ever, and the handler only stores to an atomic.
    let waiter = unsafe {
        status(clSetKernelArgSVMPointer(kernel.0, 0, WORD.as_ptr().cast())).unwrap();
        libc::signal(libc::SIGUSR1, stop as *const () as libc::sighandler_t);
        libc::pthread_self()
    };
    let collector = std::thread::spawn(move || {
        eventually(|| WORD.load(SeqCst) == 1);
        // SAFETY: the waiter cannot end before the kernel does.
        unsafe { libc::pthread_kill(waiter, libc::SIGUSR1) };
        eventually(|| STOPPED_AT.load(SeqCst) != 0);
        WORD.store(2, SeqCst);
    });
    cl.run(&kernel, &[], &[1], &[]);
    collector.join().unwrap();
    assert!((&raw const cl).addr().wrapping_sub(STOPPED_AT.load(SeqCst)) < MOST_STACK_USED);
}

#[test]
fn a_thread_that_waits_for_a_kernel_stays_on_its_own_stack() {
    const SMALL_STACK: usize = 128 << 10;
    fn on_a_small_stack() {
        std::thread::Builder::new().stack_size(SMALL_STACK).spawn(wait_and_be_stopped).unwrap().join().unwrap();
    }
    fn in_a_coroutine() {
        extern "C" fn start() {
            wait_and_be_stopped();
        }
        let mut stack = vec![0u8; SMALL_STACK];
        // SAFETY: the contexts and the stack outlive the coroutine, which returns here.
        unsafe {
            let [mut caller, mut coroutine]: [libc::ucontext_t; 2] = std::mem::zeroed();
            assert_eq!(libc::getcontext(&mut coroutine), 0);
            coroutine.uc_stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: SMALL_STACK };
            coroutine.uc_link = &raw mut caller;
            libc::makecontext(&mut coroutine, start, 0, null_mut::<u8>());
            assert_eq!(libc::swapcontext(&raw mut caller, &coroutine), 0);
        }
    }
    for host in [wait_and_be_stopped, on_a_small_stack, in_a_coroutine] {
        Sandbox::new().run(host);
    }
}

#[test]
fn thread_sanitizer_reports_the_applications_races_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.write("race_free.c", include_str!("race_free.c"));
    sandbox.execute("gcc", &["-fsanitize=thread", "race_free.c", "-o", "race_free", "-lOpenCL"]).success();
    // The sanitizer's address map does not allow for as much randomness as newer kernels use.
    let sandbox = sandbox.under(["setarch", "--addr-no-randomize"]);
    assert_eq!(sandbox.execute("./race_free", &[]).success().stderr, "");
    let report = sandbox.execute("./race_free", &["racy"]).stderr;
    assert!(report.contains("data race") && report.contains("global 'total'"), "{report}");
}
