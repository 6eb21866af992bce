//! Work-groups and kernels that wait for each other.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;

use cruller_tests::{Cl, Kernel, Memory, Sandbox, create, raw::*};

use super::{Event, Queue};

const UNITS: usize = 4;
const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

/// Each group waits until `count` have arrived. The compiler can tell that of the first kernel, and not of the second.
const MEETINGS: &str = "
    kernel void polling(global int *arrived, int count) {
        atomic_inc(arrived);
        while (atomic_add(arrived, 0) < count) {}
    }
    kernel void counting(global int *arrived, int count) {
        atomic_inc(arrived);
        for (long turn = 0; turn < (count ? LONG_MAX : 0); turn++) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            if (arrived[0] >= count) break;
        }
    }";

const RELAY: &str = "kernel void relay(global int *word, int awaited, int posted) {
    while (atomic_add(word, 0) != awaited) {}
    atomic_xchg(word, posted);
}";

fn sandbox() -> Sandbox {
    Sandbox::new().env("CRULLER_THREADS", UNITS.to_string()).time_limit(Duration::from_secs(120))
}

/// Each group has one work-item.
fn launch_groups(queue: &Queue, kernel: &Kernel, groups: usize) -> Event {
    // SAFETY: the objects are alive, and the range has one dimension.
    Queue::enqueue(&[], |waits, list, event| unsafe {
        clEnqueueNDRangeKernel(queue.0, kernel.0, 1, null(), &groups, &1, waits, list, event)
    })
}

/// Launches `groups` groups, which wait for `count` arrivals.
fn meet(cl: &Cl, queue: &Queue, kernel: &Kernel, groups: usize, count: usize) -> (Event, Memory) {
    let arrived = cl.buffer(&[0]);
    kernel.set(0, &arrived).unwrap();
    kernel.set(1, &(count as i32)).unwrap();
    (launch_groups(queue, kernel, groups), arrived)
}

fn meet_on_each(cl: &Cl, queues: &[Queue], groups: usize) {
    let program = cl.build(MEETINGS, "");
    for kernel in ["polling", "counting"].map(|name| program.kernel(name)) {
        for _ in 0..5 {
            // After this, the kernel is expected to be too quick to share.
            meet(cl, &queues[0], &kernel, 4096, 0).0.wait().unwrap();
            let launches: Vec<_> = queues.iter().map(|queue| meet(cl, queue, &kernel, groups, groups)).collect();
            for (event, arrived) in launches {
                event.wait().unwrap();
                assert_eq!(cl.read::<i32>(&arrived), [groups as i32]);
            }
        }
    }
}

#[test]
fn as_many_groups_as_compute_units_meet_on_any_number_of_queues() {
    sandbox().run(|| {
        let cl = Cl::new();
        let queues = [(); 5].map(|()| Queue::new(&cl, 0));
        meet_on_each(&cl, &queues[..1], UNITS);
        meet_on_each(&cl, &queues, UNITS);
    });
}

#[test]
fn the_groups_of_each_sub_device_meet() {
    sandbox().run(|| {
        let (cl, mut halves) = (Cl::new(), [null_mut(); 2]);
        let equally = [CL_DEVICE_PARTITION_EQUALLY, UNITS as isize / 2, 0];
        // SAFETY: the list is terminated, and there is room for both devices.
        let queues = unsafe {
            status(clCreateSubDevices(cl.device, equally.as_ptr(), 2, halves.as_mut_ptr(), null_mut())).unwrap();
            let queues = halves.map(|half| Queue(create!(clCreateCommandQueue(cl.context, half, 0)).unwrap()));
            halves.into_iter().for_each(|half| status(clReleaseDevice(half)).unwrap());
            queues
        };
        meet_on_each(&cl, &queues, UNITS / 2);
    });
}

#[test]
fn groups_meet_while_another_launch_holds_every_worker() {
    sandbox().run(|| {
        static ARRIVED: AtomicI32 = AtomicI32::new(0);
        let cl = Cl::new();
        let kernel = cl.build(MEETINGS, "").kernel("polling");
        share(&kernel, &ARRIVED);
        kernel.set(1, &(UNITS as i32 + 1)).unwrap();
        let holding = launch_groups(&Queue::new(&cl, 0), &kernel, UNITS);
        super::eventually(|| ARRIVED.load(SeqCst) == UNITS as i32);
        meet_on_each(&cl, &[Queue::new(&cl, 0)], UNITS);
        ARRIVED.fetch_add(1, SeqCst);
        holding.wait().unwrap();
    });
}

fn share(kernel: &Kernel, word: &'static AtomicI32) {
    // SAFETY: the word lives for ever.
    status(unsafe { clSetKernelArgSVMPointer(kernel.0, 0, word.as_ptr().cast()) }).unwrap();
}

fn relay(queue: &Queue, kernel: &Kernel, awaited: i32, waits: &[&Event]) -> Event {
    kernel.set(1, &awaited).unwrap();
    kernel.set(2, &(awaited + 1)).unwrap();
    queue.launch(kernel, 1, waits)
}

#[test]
fn kernels_signal_earlier_ones_in_an_out_of_order_queue_and_in_others() {
    sandbox().run(|| {
        static WORD: AtomicI32 = AtomicI32::new(0);
        let cl = Cl::new();
        let kernel = cl.build(RELAY, "").kernel("relay");
        share(&kernel, &WORD);
        let separate = [(); 3].map(|()| Queue::new(&cl, 0));
        let one = Queue::new(&cl, OUT_OF_ORDER);
        for queues in [separate.each_ref(), [&one; 3]] {
            WORD.store(0, SeqCst);
            let events = [0, 1, 2].map(|index| relay(queues[index], &kernel, 2 - index as i32, &[]));
            // SAFETY: the queue is alive.
            status(unsafe { clFinish(queues[0].0) }).unwrap();
            assert_eq!((WORD.load(SeqCst), events[0].status()), (3, CL_COMPLETE));
        }
    });
}

#[test]
fn a_kernel_that_is_overtaken_still_holds_up_what_depends_on_it() {
    sandbox().run(|| {
        static WORD: AtomicI32 = AtomicI32::new(0);
        let cl = Cl::new();
        let (kernel, queue) = (cl.build(RELAY, "").kernel("relay"), Queue::new(&cl, OUT_OF_ORDER));
        share(&kernel, &WORD);
        let waiting = relay(&queue, &kernel, 5, &[]);
        let dependent = [queue.marker(&[&waiting]), queue.marker(&[])];
        let free = relay(&queue, &kernel, 0, &[]);
        let barrier = queue.barrier(&[]);
        free.wait().unwrap();
        assert!(dependent.iter().chain([&waiting, &barrier]).all(|event| event.status() > CL_COMPLETE));
        WORD.store(5, SeqCst);
        barrier.wait().unwrap();
        assert!(dependent.iter().chain([&waiting]).all(|event| event.status() == CL_COMPLETE));
    });
}

#[test]
fn a_kernel_that_is_merely_long_is_not_overtaken() {
    let source = "kernel void slow(global uint *out) {
        uint x = out[0];
        for (int turn = 0; turn < 50000000; turn++) x = (x ^ x >> 7) * 747796405u + turn;
        out[0] = x;
        out[1] = out[2] + 1;
    }
    kernel void quick(global uint *out) { out[2] = out[1] + 1; }";
    let cl = Cl::new();
    let (program, out, queue) = (cl.build(source, ""), cl.buffer(&[0; 3]), Queue::new(&cl, OUT_OF_ORDER));
    for kernel in ["slow", "quick"].map(|name| program.kernel(name)) {
        kernel.set(0, &out).unwrap();
        queue.launch(&kernel, 1, &[]);
    }
    queue.marker(&[]).wait().unwrap();
    assert_eq!(cl.read::<i32>(&out)[1..], [1, 2]);
}
