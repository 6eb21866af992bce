//! Creating, building, running and releasing from many threads, with memory, descriptors and threads flat.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cruller_tests::{Cl, Finished, Sandbox, raw::*};

use super::{Event, Queue, count_own, eventually};
use crate::program::workers;

const THREADS: usize = 8;
/// `CRULLER_THREADS`. At rest, the process has just so many threads.
const COMPUTE_UNITS: usize = 4;

/// A context and a queue that all threads use from first to last, so that whatever piles up in those is seen too.
struct Lasting(Cl);

// SAFETY: OpenCL's contexts and queues may be used from any thread.
unsafe impl Sync for Lasting {}

/// One life of every kind of object. Some programs are new, and the others come from the cache.
fn cycle(lasting: &Lasting, random: &mut fastrand::Rng) {
    let own = random.bool().then(Cl::new);
    let cl = own.as_ref().unwrap_or(&lasting.0);
    let step = if random.u8(..50) == 0 { random.i32(..) >> 8 } else { 1 };
    let kernel = cl
        .build(&format!("kernel void add(global int *data) {{ data[get_global_id(0)] += {step}; }}"), "")
        .kernel("add");
    let items = 1 << random.u8(..20);
    let (data, gate) = (cl.buffer(&vec![0; items]), Event::user(cl));
    let _image = cl.image(CL_RGBA, CL_UNORM_INT8, &[16, 16], &[0u32; 256]).unwrap();
    kernel.set(0, &data).unwrap();
    let queues = [CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|flags| Queue::new(cl, flags));
    let first = queues[0].launch(&kernel, items, &[&gate]);
    let (second, calls) = (queues[1].launch(&kernel, items, &[&first]), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    first.on(CL_COMPLETE, move |_| _ = counter.fetch_add(1, SeqCst));
    gate.end(CL_COMPLETE);
    second.wait().unwrap();
    assert!(cl.read::<i32>(&data) == vec![2 * step; items]);
    eventually(|| calls.load(SeqCst) == 1);
}

/// What is measured, and by how much it may exceed its value after the first phase. The allowances do not grow with the
/// length of the run, so ten minutes find a leak of less than a byte in each cycle.
const GAUGES: [(&str, usize); 6] = [
    ("heap bytes", 32 << 10),
    ("resident bytes", 2 << 20),
    ("mappings", 16),
    ("descriptors", 0),
    ("threads", 0),
    ("heap bytes of the largest compiler", 8 << 20),
];

/// The [`GAUGES`], once the threads that work started have ended.
fn measure_at_rest() -> [usize; GAUGES.len()] {
    /// A worker costs two, and their number follows the busiest moment of the last minute.
    const DESCRIPTORS_OF_A_WORKER: usize = 2;
    eventually(|| count_own("task") <= COMPUTE_UNITS + workers().len());
    // SAFETY: neither call has preconditions.
    let heap = unsafe {
        libc::malloc_trim(0);
        libc::mallinfo2()
    };
    let read = |process: &str, name| std::fs::read_to_string(format!("/proc/{process}/{name}")).unwrap();
    let bytes = |process: &str, field| {
        let status = read(process, "status");
        let line = status.lines().find_map(|line| line.strip_prefix(field));
        line.map_or(0, |line| line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10)
    };
    let workers = workers();
    [
        heap.uordblks + heap.hblkhd,
        bytes("self", "VmRSS:"),
        read("self", "maps").lines().count(),
        count_own("fd") - DESCRIPTORS_OF_A_WORKER * workers.len(),
        count_own("task") - workers.len(),
        workers.iter().map(|worker| bytes(&worker.to_string(), "RssAnon:")).max().unwrap_or(0),
    ]
}

fn soak(after_each_cycle: fn(&Cl)) {
    let [seconds, phases] = ["SOAK_SECONDS", "SOAK_PHASES"].map(|name| std::env::var(name).unwrap().parse().unwrap());
    let (lasting, cycles, mut random) = (Lasting(Cl::new()), AtomicUsize::new(0), fastrand::Rng::with_seed(0));
    let mut first = None;
    for _ in 0..phases {
        let (end, goal) = (Instant::now() + Duration::from_secs(seconds) / phases as u32, cycles.load(SeqCst) + 400);
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                let (lasting, cycles, mut random) = (&lasting, &cycles, random.fork());
                scope.spawn(move || {
                    while Instant::now() < end || cycles.load(SeqCst) < goal {
                        cycle(lasting, &mut random);
                        after_each_cycle(&lasting.0);
                        cycles.fetch_add(1, SeqCst);
                    }
                });
            }
        });
        let now = measure_at_rest();
        let figures: Vec<_> = now.iter().zip(GAUGES).map(|(value, (name, _))| format!("{value} {name}")).collect();
        println!("{} cycles: {}", cycles.load(SeqCst), figures.join(", "));
        for ((now, then), (name, allowance)) in now.into_iter().zip(*first.get_or_insert(now)).zip(GAUGES) {
            assert!(now <= then + allowance, "the {name} rose from {then} to {now}");
        }
    }
}

fn soak_for(seconds: u64, phases: u32, function: fn()) -> Finished {
    Sandbox::new()
        .env("SOAK_SECONDS", seconds.to_string())
        .env("SOAK_PHASES", phases.to_string())
        .env("CRULLER_THREADS", COMPUTE_UNITS.to_string())
        // The C library's own pools would blur the figures: it keeps blocks for each thread, and arenas and stacks for
        // as many threads as there ever were.
        .env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0")
        .time_limit(Duration::from_secs(seconds + 300))
        .try_run(function)
}

#[test]
fn briefly() {
    print!("{}", soak_for(3, 3, || soak(|_| ())).success().stdout);
}

#[test]
fn a_leak_of_one_small_object_in_each_cycle_is_found() {
    let finished = soak_for(0, 3, || soak(|cl| std::mem::forget(Event::user(cl))));
    assert!(finished.stderr.contains("the heap bytes rose"), "{finished:?}");
}

#[test]
#[ignore = "needs ten minutes: make soak"]
fn for_long() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(600, |seconds| seconds.parse().unwrap());
    print!("{}", soak_for(seconds, 10, || soak(|_| ())).success().stdout);
}
