//! The library as a guest in someone else's process.

use std::arch::asm;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Barrier;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use cruller_tests::{Cl, Kernel, Memory, Sandbox, artifact, raw::*};

use super::{INCREMENT, Queue, count_own, eventually, valgrind};

const ITEMS: usize = 1 << 18;

/// A kernel that is large enough to use every thread.
struct Job {
    cl: Cl,
    kernel: Kernel,
    data: Memory,
}

impl Job {
    fn new() -> Self {
        Self::on(Cl::new())
    }

    fn on(cl: Cl) -> Self {
        Self { kernel: cl.build(INCREMENT, "").kernel("increment"), data: cl.buffer(&vec![0; ITEMS]), cl }
    }

    #[track_caller]
    fn run_expecting(&self, value: i32) {
        self.cl.run(&self.kernel, &[&self.data], &[ITEMS], &[]);
        assert!(self.cl.read::<i32>(&self.data) == vec![value; ITEMS]);
    }
}

fn threaded() -> Sandbox {
    Sandbox::new().env("CRULLER_THREADS", "4")
}

/// Starts a kernel that runs until `word` is 2, and waits until it does run.
fn start_spinning(cl: &Cl, word: &'static AtomicI32) {
    let source = "kernel void spin(volatile global int *word) { atomic_cmpxchg(word, 0, 1); while (*word != 2) {} }";
    let kernel = cl.build(source, "").kernel("spin");
    // SAFETY: the word lives for ever.
    status(unsafe { clSetKernelArgSVMPointer(kernel.0, 0, word.as_ptr().cast()) }).unwrap();
    cl.enqueue(&kernel, &[], &[64], &[1]).unwrap();
    eventually(|| word.load(SeqCst) == 1);
}

/// Runs `work` in a forked child, which must succeed.
fn in_child(work: impl FnOnce()) {
    // SAFETY: the child ends here, without returning into the test.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::_exit(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| valgrind::check_new_leaks(work)))
                    .is_err()
                    .into(),
            );
        }
        let mut result = -1;
        assert_eq!((libc::waitpid(child, &mut result, 0), result), (child, 0));
    }
}

#[test]
fn a_forked_child_uses_old_and_new_objects_with_threads_of_its_own() {
    threaded().run(|| {
        let job = Job::new();
        for round in 1..=10 {
            job.run_expecting(round);
            in_child(|| {
                job.run_expecting(round + 1);
                eventually(|| count_own("task") >= 4);
                if round == 1 {
                    Job::new().run_expecting(1);
                }
            });
            assert!(std::process::Command::new("true").status().unwrap().success());
        }
    });
}

#[test]
fn the_commands_of_a_queue_that_is_busy_at_a_fork_fail_in_the_child_and_go_on_in_the_parent() {
    threaded().run(|| {
        static WORD: AtomicI32 = AtomicI32::new(0);
        let (busy, idle) = (Job::new(), Job::new());
        start_spinning(&busy.cl, &WORD);
        let behind = std::mem::ManuallyDrop::new(Queue(busy.cl.queue)).marker(&[]);
        let dependent = Queue::new(&busy.cl, 0).marker(&[&behind]);
        in_child(|| {
            idle.run_expecting(1);
            assert_eq!(dependent.wait(), Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
            assert_eq!(behind.status(), CL_OUT_OF_RESOURCES);
        });
        in_child(|| {
            assert_eq!(busy.cl.finish(), Err(CL_OUT_OF_RESOURCES));
            busy.run_expecting(1);
        });
        WORD.store(2, SeqCst);
        dependent.wait().unwrap();
        busy.run_expecting(1);
    });
}

#[test]
fn a_fork_in_a_stream_of_commands_leaves_the_queue_usable() {
    threaded().run(|| {
        static IS_OVER: AtomicI32 = AtomicI32::new(0);
        let job = Job::new();
        let cl = &job.cl;
        let stream = move || {
            let queue = std::mem::ManuallyDrop::new(Queue(cl.queue));
            while IS_OVER.load(SeqCst) == 0 {
                (0..10).for_each(|_| queue.marker(&[]).on(CL_COMPLETE, drop));
                cl.finish().unwrap();
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(stream);
            let forks = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                for _ in 0..30 {
                    in_child(|| {
                        assert!(matches!(cl.finish(), Ok(()) | Err(CL_OUT_OF_RESOURCES)));
                        job.run_expecting(1);
                    });
                }
            }));
            IS_OVER.store(1, SeqCst);
            forks.unwrap();
        });
    });
}

#[test]
fn the_process_exits_with_work_in_flight_and_may_call_from_an_exit_handler() {
    extern "C" fn at_exit() {
        Job::new().run_expecting(1);
        println!("handled");
    }
    let finished = threaded().try_run(|| {
        static WORD: AtomicI32 = AtomicI32::new(0);
        let cl = Cl::new();
        start_spinning(&cl, &WORD);
        // SAFETY: the handler is a plain function.
        unsafe { libc::atexit(at_exit) };
        std::process::exit(7);
    });
    assert_eq!((finished.status.code(), finished.stdout.as_str()), (Some(7), "handled\n"), "{}", finished.stderr);
}

#[test]
fn closing_the_library_leaves_its_threads_their_code() {
    threaded().run(|| {
        let path = std::ffi::CString::new(artifact("libcruller.so").into_os_string().into_encoded_bytes()).unwrap();
        // SAFETY: the handle is closed once, and the symbol has the type that `cl_khr_icd` gives it.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            let list: unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> i32 =
                std::mem::transmute(libc::dlsym(library, c"clIcdGetPlatformIDsKHR".as_ptr()));
            let (mut platform, mut device) = (null_mut(), null_mut());
            status(list(1, &mut platform, null_mut())).unwrap();
            let table = *platform.cast::<&cl_icd::cl_icd_dispatch>();
            status(table.clGetDeviceIDs.unwrap()(platform, CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut())).unwrap();
            let context = table.clCreateContext.unwrap()(null(), 1, &device, None, null_mut(), null_mut());
            status(table.clEnqueueBarrier.unwrap()(table.clCreateCommandQueue.unwrap()(
                context,
                device,
                0,
                null_mut(),
            )))
            .unwrap();
            assert!(count_own("task") > 1);
            assert_eq!(libc::dlclose(library), 0);
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
        Job::new().run_expecting(1);
    });
}

#[test]
fn first_use_may_come_from_many_threads_with_small_stacks() {
    threaded().run(|| {
        const THREADS: usize = 8;
        static START: Barrier = Barrier::new(THREADS);
        let work = || {
            START.wait();
            Job::new().run_expecting(1);
        };
        let threads = [(); THREADS].map(|()| std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap());
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn another_driver_with_an_llvm_of_its_own_works_in_the_same_process() {
    let sandbox = threaded();
    sandbox.write("vendors/cruller.icd", artifact("libcruller.so").into_os_string().into_encoded_bytes());
    sandbox.write("vendors/pocl.icd", std::fs::read("/etc/OpenCL/vendors/pocl.icd").expect("PoCL is installed"));
    let vendors = sandbox.folder().join("vendors");
    sandbox.env("OCL_ICD_VENDORS", vendors).run(|| {
        let (mut platforms, mut count) = ([null_mut(); 2], 0);
        // SAFETY: there is room for two platforms.
        status(unsafe { clGetPlatformIDs(2, platforms.as_mut_ptr(), &mut count) }).unwrap();
        assert_eq!(count, 2);
        // SAFETY: only those two are passed.
        let job_on = |platform| Job::on(unsafe { Cl::on(platform) }.unwrap());
        let mut jobs = platforms.map(job_on);
        jobs.sort_by_key(|job| !job.cl.device_text(CL_DEVICE_VERSION).contains("Cruller"));
        let [ours, theirs] = jobs;
        assert!(ours.cl.device_text(CL_DEVICE_VERSION).contains("Cruller"));
        assert!(theirs.cl.device_text(CL_DEVICE_VERSION).to_lowercase().contains("pocl"));
        for round in 1..=3 {
            theirs.run_expecting(round);
            ours.run_expecting(round);
        }
        assert_eq!(ours.kernel.set(0, &theirs.data), Err(CL_INVALID_MEM_OBJECT));
        let platform = ours.cl.platform;
        drop(ours);
        theirs.run_expecting(4);
        drop(theirs);
        job_on(platform).run_expecting(1);
    });
}

/// A line of the status file of a thread.
fn thread_status(thread: &Path, name: &str) -> Option<String> {
    let status = std::fs::read_to_string(thread.join("status")).ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix(name))?.trim().into())
}

/// That line for each thread of the process.
fn each_threads(name: &str) -> Vec<String> {
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    threads.filter_map(|thread| thread_status(&thread.ok()?.path(), name)).collect()
}

#[test]
fn the_drivers_threads_are_not_pinned_with_the_thread_that_starts_them() {
    threaded().run(|| {
        let pinned = || {
            // SAFETY: an empty set is all zeros, and the call gets a set with its size.
            unsafe {
                let mut cores: libc::cpu_set_t = std::mem::zeroed();
                libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
                assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
            }
            Job::new().run_expecting(1);
        };
        std::thread::spawn(pinned).join().unwrap();
        let everywhere = thread_status("/proc/self".as_ref(), "Cpus_allowed:").unwrap();
        eventually(|| {
            let masks = each_threads("Cpus_allowed:");
            masks.len() >= 4 && masks.iter().all(|mask| *mask == everywhere)
        });
    });
}

#[test]
fn a_trickle_of_work_keeps_few_of_the_threads_that_a_burst_needed() {
    extern "C" fn meet(_: *mut std::ffi::c_void) {
        static ALL_BUSY: Barrier = Barrier::new(QUEUES);
        ALL_BUSY.wait();
    }
    const QUEUES: usize = 12;
    threaded().run(|| {
        let cl = Cl::new();
        let runners = || each_threads("Name:").iter().filter(|name| *name == "cruller-queue").count();
        let queues = [(); QUEUES].map(|()| Queue::new(&cl, 0));
        let burst = queues.each_ref().map(|queue| {
            // SAFETY: the queue is alive, and the function takes no arguments.
            Queue::enqueue(&[], |count, list, event| unsafe {
                clEnqueueNativeKernel(queue.0, Some(meet), null_mut(), 0, 0, null(), null_mut(), count, list, event)
            })
        });
        eventually(|| burst.iter().all(|event| event.status() == CL_COMPLETE));
        eventually(|| {
            let marker = queues[0].marker(&[]);
            eventually(|| marker.status() == CL_COMPLETE);
            runners() <= QUEUES / 3
        });
    });
}

/// Denormals flushed, and rounding towards zero.
#[cfg(target_arch = "aarch64")]
const ODD_MODE: u64 = 1 << 24 | 3 << 22;

#[cfg(target_arch = "aarch64")]
fn swap_floating_point_mode(mode: u64) -> u64 {
    let old;
    // SAFETY: the test does no arithmetic while its odd mode is set.
    unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode) };
    old
}

/// Denormals flushed, rounding towards zero, and a trap on division by zero.
#[cfg(target_arch = "x86_64")]
const ODD_MODE: u32 = 0x8040 | 0x6000 | (0x1f80 & !0x200);

#[cfg(target_arch = "x86_64")]
fn swap_floating_point_mode(mode: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both operands are live words, and the test does no arithmetic while its odd mode is set.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode) };
    old
}

#[test]
fn kernels_neither_see_nor_change_the_hosts_floating_point_mode() {
    threaded().run(|| {
        let source =
            "kernel void divide(global float2 *pairs) { pairs[get_global_id(0)].x /= pairs[get_global_id(0)].y; }";
        let cl = Cl::new();
        let kernel = cl.build(source, "-cl-fp32-correctly-rounded-divide-sqrt").kernel("divide");
        let pairs = cl.buffer(&[1.0, 0.0, 1.0, 3.0, f32::MIN_POSITIVE, 2.0].repeat(ITEMS / 8));
        let usual = swap_floating_point_mode(ODD_MODE);
        cl.run(&kernel, &[&pairs], &[ITEMS / 8 * 3], &[]);
        assert_eq!(swap_floating_point_mode(usual), ODD_MODE);
        assert!(
            cl.read::<f32>(&pairs)
                == [f32::INFINITY, 0.0, 1.0 / 3.0, 3.0, f32::MIN_POSITIVE / 2.0, 2.0].repeat(ITEMS / 8)
        );
    });
}

#[test]
fn the_host_keeps_its_signals() {
    fn mask(digits: &str) -> u64 {
        u64::from_str_radix(digits, 16).unwrap()
    }
    threaded().run(|| {
        // The C library takes the first two real-time signals for itself once there are threads.
        let own = || {
            ["SigBlk:", "SigIgn:", "SigCgt:"]
                .map(|name| mask(&thread_status("/proc/self".as_ref(), name).unwrap()) & !(3 << 31))
        };
        let before = own();
        Job::new().run_expecting(1);
        assert_eq!(own(), before);
        eventually(|| count_own("task") >= 4);
        assert_eq!(
            each_threads("SigBlk:").iter().filter(|blocked| mask(blocked) >> (libc::SIGINT - 1) & 1 == 0).count(),
            1
        );
    });
}

#[test]
fn the_library_exports_only_opencl_symbols() {
    let library = artifact("libcruller.so");
    let listing =
        Sandbox::new().execute("nm", &["--dynamic", "--defined-only", "-j", library.to_str().unwrap()]).success();
    assert_eq!(listing.stdout, "clGetExtensionFunctionAddress\nclGetPlatformInfo\nclIcdGetPlatformIDsKHR\n");
}
