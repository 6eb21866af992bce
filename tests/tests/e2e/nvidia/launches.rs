//! How launches reach CUDA: streams, graphs and the choice of a kernel's version.

use std::ptr::null_mut;

use cruller_tests::raw::*;
use cruller_tests::{Cl, create};

use super::{INCREMENT, counter, gpu, on_gpu, on_mock, on_mock_with};

const LAUNCHES: u32 = 3000;

/// Long runs of launches whose buffers keep changing, with a transfer now and then.
fn run_chain() {
    let cl = gpu();
    let kernel = cl.build(INCREMENT, "").kernel("add");
    let (buffers, mut counts) = ([(); 3].map(|()| cl.buffer(&[0u32; 1000])), [0; 3]);
    for step in 0..LAUNCHES as usize {
        let index = step * step % 7 % 3;
        kernel.set(0, &buffers[index]).unwrap();
        cl.enqueue(&kernel, &[], &[1000], &[]).unwrap();
        counts[index] += 1;
        if step % 1000 == 999 {
            for (buffer, count) in buffers.iter().zip(counts) {
                assert!(cl.read::<u32>(buffer).into_iter().eq((0..1000).map(|item| item * count)));
            }
        }
    }
}

on_mock_and_gpu!(each_launch_of_a_long_chain_has_its_own_arguments, run_chain);

/// Holds the queue up, so that it sees the whole chain at once, however slow this thread is.
fn calls_for_a_chain() -> u64 {
    let cl = gpu();
    let (kernel, buffer) = (cl.build(INCREMENT, "").kernel("add"), cl.buffer(&[0u32; 2]));
    kernel.set(0, &buffer).unwrap();
    // SAFETY: the objects are live.
    unsafe {
        let gate = create!(clCreateUserEvent(cl.context)).unwrap();
        status(clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut())).unwrap();
        (0..LAUNCHES).for_each(|_| cl.enqueue(&kernel, &[], &[2], &[]).unwrap());
        status(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
    }
    assert_eq!(cl.read::<u32>(&buffer), [0, LAUNCHES]);
    counter(c"mock_launches")
}

#[test]
fn a_run_that_recurs_becomes_a_graph() {
    on_mock(|| assert!(calls_for_a_chain() < u64::from(LAUNCHES) / 5));
}

#[test]
fn a_driver_without_graphs_gets_each_launch() {
    on_mock_with(&["-DWITHOUT_GRAPHS"], || assert_eq!(calls_for_a_chain(), u64::from(LAUNCHES)));
}

#[test]
fn queues_have_streams_only_while_they_are_busy() {
    on_mock(|| {
        let cl = gpu();
        let (kernel, buffer) = (cl.build(INCREMENT, "").kernel("add"), cl.buffer(&[0u32; 2]));
        let run_on_new_queue = |priority: cl_uint| {
            let properties = [CL_QUEUE_PRIORITY_KHR, priority.into(), 0];
            // SAFETY: the objects are live, and the list has its end.
            let queue =
                unsafe { create!(clCreateCommandQueueWithProperties(cl.context, cl.device, properties.as_ptr())) };
            let own = std::mem::ManuallyDrop::new(Cl { queue: queue.unwrap(), ..cl });
            own.run(&kernel, &[&buffer], &[2], &[]);
        };
        (0..100).for_each(|_| run_on_new_queue(CL_QUEUE_PRIORITY_MED_KHR));
        // Migration has the other.
        assert!(counter(c"mock_streams") <= 2);
        assert_eq!(counter(c"mock_urgent_streams"), 0);
        run_on_new_queue(CL_QUEUE_PRIORITY_HIGH_KHR);
        assert_eq!(counter(c"mock_urgent_streams"), 1);
    });
}

#[test]
fn buffers_that_overlap_get_the_general_version() {
    on_mock(|| {
        let cl = gpu();
        let source = "kernel void idle(global int *a, global int *b) { *a = 1; *a += *b; }";
        let (kernel, [first, second]) = (cl.build(source, "").kernel("idle"), [(); 2].map(|()| cl.buffer(&[0])));
        cl.run(&kernel, &[&first, &second], &[1], &[]);
        assert_eq!(counter(c"mock_general_launches"), 0);
        cl.run(&kernel, &[&first, &first], &[1], &[]);
        assert_eq!(counter(c"mock_general_launches"), 1);
    });
}

#[test]
fn only_a_launch_that_still_fills_the_gpu_gets_the_coarse_version() {
    on_mock(|| {
        let cl = gpu();
        let kernel = cl.build(INCREMENT, "").kernel("add");
        for (items, coarse_launches) in [(10_000, 0), (100_003, 1)] {
            let buffer = cl.buffer(&vec![0u32; items]);
            cl.run(&kernel, &[&buffer], &[items], &[]);
            assert!(cl.read::<u32>(&buffer).into_iter().eq(0..items as u32));
            assert_eq!(counter(c"mock_coarse_launches"), coarse_launches);
        }
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn large_launches_give_the_same_ids_from_either_end() {
    on_gpu(|| {
        const SIDES: [usize; 3] = [1001, 203, 331];
        let source = "kernel void flat(global uint *p) { p[get_global_linear_id()] += get_global_linear_id(); }
            kernel void grouped(global uint *p) { p[get_global_linear_id()] += get_group_id(1) * 4 + get_local_id(1); }";
        let cl = gpu();
        let (program, count) = (cl.build(source, "-cl-std=CL3.0"), SIDES.iter().product());
        let buffer = cl.buffer(&vec![0u32; count]);
        for name in ["flat", "flat", "grouped", "grouped"] {
            cl.run(&program.kernel(name), &[&buffer], &SIDES, &[16, 4, 2]);
        }
        let expected = (0..count).map(|index| 2 * (index + index / SIDES[0] % SIDES[1]) as u32);
        assert!(cl.read::<u32>(&buffer).into_iter().eq(expected));
    });
}

/// Ranges that no block divides, with guards that part the work-items of a thread.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn threads_with_several_work_items_run_each_once() {
    on_gpu(|| {
        let source = "kernel void row(global uint *p) { uint x = get_global_id(0); if (x % 1000) p[x] += x; }
            kernel void plane(global uint *p) {
                uint y = get_global_id(1), x = y * get_global_size(0) + get_global_id(0);
                if (y % 7) p[x] += x;
            }";
        let (cl, [width, height]) = (gpu(), [2003, 1501]);
        let (program, count) = (cl.build(source, "-cl-std=CL3.0"), width * height);
        let buffer = cl.buffer(&vec![0u32; count]);
        for (name, offset, size) in [("row", &[5][..], &[count - 5][..]), ("plane", &[0, 2], &[width, height - 2])] {
            let kernel = program.kernel(name);
            kernel.set(0, &buffer).unwrap();
            cl.enqueue(&kernel, offset, size, &[]).unwrap();
        }
        let times = |x: usize| {
            u32::from(x >= 5 && !x.is_multiple_of(1000)) + u32::from(x / width >= 2 && !(x / width).is_multiple_of(7))
        };
        assert!(cl.read::<u32>(&buffer).into_iter().eq((0..count).map(|x| x as u32 * times(x))));
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn each_work_item_has_its_own_megabyte_of_private_memory() {
    on_gpu(|| {
        let source = "kernel void k(global int *p) {
            int own[1 << 18], i = get_global_id(0) + get_global_size(0) * get_global_id(1);
            own[p[i] & 0x3ffff] = i;
            barrier(CLK_GLOBAL_MEM_FENCE);
            p[i] = own[p[i] >> 18];
        }";
        let cl = gpu();
        // More than one arena holds.
        let buffer = cl.buffer(&[5 << 18 | 5; 4096]);
        cl.run(&cl.build(source, "").kernel("k"), &[&buffer], &[2048, 2], &[32, 2]);
        assert!(cl.read::<i32>(&buffer).into_iter().eq(0..4096));
    });
}
