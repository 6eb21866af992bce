//! Creating, building, running and releasing from many threads, with memory, descriptors and threads flat.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use cruller_tests::{Cl, Sandbox, raw::*};

use super::{Event, Queue, count_own, eventually};

const THREADS: usize = 8;
/// The first phases fill the allocator's arenas and the driver's pools.
const PHASES: usize = 6;
const WARM_PHASES: usize = 2;

/// One life of every kind of object. Some programs are new, and the others come from the cache.
fn cycle(random: &mut fastrand::Rng) {
    let cl = Cl::new();
    let step = if random.u8(..50) == 0 { random.i32(..) >> 8 } else { 1 };
    let kernel = cl
        .build(&format!("kernel void add(global int *data) {{ data[get_global_id(0)] += {step}; }}"), "")
        .kernel("add");
    let items = 1 << random.u8(..20);
    let (data, gate) = (cl.buffer(&vec![0; items]), Event::user(&cl));
    let _image = cl.image(CL_RGBA, CL_UNORM_INT8, &[16, 16], &[0u32; 256]).unwrap();
    kernel.set(0, &data).unwrap();
    let queues =
        [CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|flags| Queue::new(&cl, flags));
    let first = queues[0].launch(&kernel, items, &[&gate]);
    let (second, calls) = (queues[1].launch(&kernel, items, &[&first]), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    first.on(CL_COMPLETE, move |_| _ = counter.fetch_add(1, SeqCst));
    gate.end(CL_COMPLETE);
    second.wait().unwrap();
    assert!(cl.read::<i32>(&data) == vec![2 * step; items]);
    eventually(|| calls.load(SeqCst) == 1);
}

/// Bytes that `malloc` has handed out, resident bytes, mappings, descriptors and threads.
fn usage() -> [usize; 5] {
    let read = |name| std::fs::read_to_string(format!("/proc/self/{name}")).unwrap();
    // SAFETY: neither call has preconditions.
    let heap = unsafe {
        libc::malloc_trim(0);
        libc::mallinfo2()
    };
    let resident_pages: usize = read("statm").split(' ').nth(1).unwrap().parse().unwrap();
    [
        heap.uordblks + heap.hblkhd,
        resident_pages * 4096,
        read("maps").lines().count(),
        count_own("fd"),
        count_own("task"),
    ]
}

fn soak() {
    /// Room for the pools, whose sizes follow the busiest moment: of threads, their stacks, and compiler workers.
    const SLACK: [usize; 5] = [512 << 10, 16 << 20, 128, 2 * THREADS, 2 * THREADS];
    let phase = Duration::from_secs(std::env::var("SOAK_SECONDS").unwrap().parse().unwrap()) / PHASES as u32;
    let (rest, cycles) = (Barrier::new(THREADS + 1), AtomicUsize::new(0));
    // A thread that failed would leave the others at the barrier.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1)
    }));
    let usages = std::thread::scope(|scope| {
        for seed in 0..THREADS {
            let (rest, cycles, mut random) = (&rest, &cycles, fastrand::Rng::with_seed(seed as u64));
            scope.spawn(move || {
                for _ in 0..PHASES {
                    let end = Instant::now() + phase;
                    while Instant::now() < end {
                        cycle(&mut random);
                        cycles.fetch_add(1, SeqCst);
                    }
                    rest.wait();
                    rest.wait();
                }
            });
        }
        [(); PHASES].map(|()| {
            rest.wait();
            let usage @ [heap, resident, mappings, descriptors, threads] = usage();
            let cycles = cycles.load(SeqCst);
            println!("{cycles} cycles: heap {heap}, resident {resident}, {mappings} mappings, {descriptors} descriptors, {threads} threads");
            rest.wait();
            usage
        })
    });
    let (warm, last) = (usages[WARM_PHASES - 1], usages[PHASES - 1]);
    assert!((0..SLACK.len()).all(|index| last[index] <= warm[index] + SLACK[index]), "{warm:?} grew to {last:?}");
}

fn soak_for(seconds: u64) {
    let sandbox =
        Sandbox::new().env("SOAK_SECONDS", seconds.to_string()).time_limit(Duration::from_secs(seconds + 300));
    print!("{}", sandbox.run(soak).stdout);
}

#[test]
fn briefly() {
    soak_for(6);
}

#[test]
#[ignore = "needs ten minutes: make soak"]
fn for_long() {
    soak_for(std::env::var("SOAK_SECONDS").map_or(600, |seconds| seconds.parse().unwrap()));
}
