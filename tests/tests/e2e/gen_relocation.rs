//! Ivy Bridge, Bay Trail and Haswell, whose objects move between batches.

use std::ptr::null_mut;

use cruller_tests::raw::*;
use cruller_tests::{Cl, Memory, Sandbox, artifact, create};

#[test]
fn the_selftest_passes_without_doubles() {
    for device in ["ivb", "byt", "hsw"] {
        let report = Sandbox::new().gensim(device, &[]).execute(artifact("cruller"), &["selftest"]).success().stdout;
        assert!(report.ends_with("26 passed, 0 failed, 1 skipped\n"), "{report}");
    }
}

#[test]
fn pointers_follow_their_objects_from_batch_to_batch() {
    const SOURCE: &str = "
        constant int odd[] = {1, 3}, even[] = {2, 4};
        constant int *constant rows[] = {odd, even};
        kernel void add(global int *first, global int *second, global int *none) {
            int i = get_global_id(0);
            global int *volatile chosen = i & 1 ? second : first;
            chosen[i / 2] += rows[i & 1][i / 2 & 1] + (none != 0);
        }";
    for device in ["ivb", "hsw"] {
        Sandbox::new().gensim(device, &["--async"]).run(|| {
            let cl = Cl::new();
            let (add, [first, second]) = (cl.build(SOURCE, "").kernel("add"), [0; 2].map(|_| cl.buffer(&[0; 64])));
            for _ in 0..5 {
                cl.run(&add, &[&first, &second, &0u64], &[128], &[64]);
            }
            assert_eq!([cl.read::<i32>(&first), cl.read(&second)], [[5, 15].repeat(32), [10, 20].repeat(32)]);
        });
    }
}

#[test]
fn a_batch_ends_before_its_objects_outgrow_the_address_space() {
    Sandbox::new().gensim("hsw", &[]).run(|| {
        let cl = Cl::new();
        let source = "kernel void count(global int *large, global int *total) { large[0] = ++*total; }";
        let (count, total) = (cl.build(source, "").kernel("count"), cl.buffer(&[0]));
        // The first launches are timed one at a time. Later ones share a batch.
        for _ in 0..3 {
            cl.run(&count, &[&cl.buffer(&[0]), &total], &[1], &[1]);
        }
        let size = cl.device_info::<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE).min(512 << 20) as usize;
        // SAFETY: the context is live.
        let large = |_| Memory(unsafe { create!(clCreateBuffer(cl.context, 0, size, null_mut())) }.unwrap());
        let buffers = Vec::from_iter((0..(2 << 30) / size + 1).map(large));
        // SAFETY: the context and the queue are live, and the event is never released.
        let gate = unsafe {
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            status(clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut())).map(|()| gate).unwrap()
        };
        for buffer in &buffers {
            count.set(0, buffer).and(cl.enqueue(&count, &[], &[1], &[1])).unwrap();
        }
        // SAFETY: the event is live.
        status(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) }).unwrap();
        assert_eq!(cl.read::<i32>(&total), [3 + buffers.len() as i32]);
    });
}

#[test]
fn the_device_reports_nothing_that_needs_lasting_addresses() {
    Sandbox::new().gensim("hsw", &[]).run(|| {
        let cl = Cl::new();
        assert_eq!(cl.device_info::<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES), 0);
        assert_eq!(cl.device_info::<usize>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE), 0);
        assert_eq!(cl.device_info::<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM, 0);
    });
}
