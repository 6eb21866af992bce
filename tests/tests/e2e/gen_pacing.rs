//! What goes into a batch of the Gen device, and when. The simulator's clock counts instructions here, and it enforces
//! Linux's time limits by that clock.

use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Memory, Sandbox, create};

use crate::runtime::eventually;

const CHURN: &str = "kernel void churn(global uint *state, int turns) {
    size_t i = get_global_id(0) + get_global_size(0) * get_global_id(1);
    uint x = state[i];
    for (int turn = 0; turn < turns; turn++) x = x * x + 3;
    state[i] = x;
}";

fn churned(start: u32, turns: usize) -> u32 {
    (0..turns).fold(start, |x, _| x.wrapping_mul(x).wrapping_add(3))
}

/// The text of each batch that has been submitted.
pub fn batches(home: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(home.join("dump")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("batch-"));
    paths.map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

/// Its half a million instructions count as 2.5 s, and Gen8 is reset after 640 ms in one batch.
#[test]
fn a_long_launch_is_spread_over_batches_even_after_a_short_one() {
    Sandbox::new().gensim("bdw", &["--instruction-time", "5000"]).run(|| {
        const RANGE: [usize; 2] = [8 * 31 + 3, 100];
        let cl = Cl::new();
        let starts = Vec::from_iter(0..(RANGE[0] * RANGE[1]) as u32);
        let (kernel, state) = (cl.build(CHURN, "-cl-std=CL3.0").kernel("churn"), cl.buffer(&starts));
        for turns in [0, 24] {
            cl.run(&kernel, &[&state, &turns], &RANGE, &[8, 1]);
        }
        assert!(cl.read::<u32>(&state).into_iter().eq(starts.into_iter().map(|start| churned(start, 24))));
    });
}

/// Each launch counts as a tenth of a second or more, and a batch is cancelled 20 s after it is submitted.
#[test]
fn many_launches_are_not_all_in_flight_at_once() {
    Sandbox::new().gensim("skl", &["--instruction-time", "500000"]).run(|| {
        let cl = Cl::new();
        let (kernel, state) = (cl.build(CHURN, "").kernel("churn"), cl.buffer(&[1u32]));
        kernel.set(0, &state).and(kernel.set(1, &100)).unwrap();
        // SAFETY: the objects are live.
        unsafe {
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            status(clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut())).unwrap();
            (0..250).for_each(|_| cl.enqueue(&kernel, &[], &[1], &[]).unwrap());
            status(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
        }
        assert_eq!(cl.read::<u32>(&state), [churned(1, 25_000)]);
    });
}

#[test]
fn later_work_goes_to_a_busy_gpu_and_unrelated_transfers_do_not_wait_for_it() {
    #[derive(Default)]
    #[repr(align(64))]
    struct Line([AtomicI32; 16]);
    Sandbox::new().env("CRULLER_DUMP", "dump").gensim("skl", &["--async"]).run(|| {
        let source = "kernel void hold(volatile global int *flag) { flag[1] = 1; while (!flag[0]); flag[2] += 1; }";
        let (lines, cl) = (Box::new([Line::default(), Line::default()]), Cl::new());
        let ([held, other], kernel) = (&*lines, cl.build(source, "").kernel("hold"));
        // SAFETY: the lines outlive the buffers, and the source of a write is a constant.
        unsafe {
            let [flag, unrelated] = [held, other].map(|line| {
                Memory(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 64, line.0[0].as_ptr().cast())).unwrap())
            });
            let write = |buffer: &Memory| {
                let ten = std::ptr::from_ref(&10).cast();
                status(clEnqueueWriteBuffer(cl.queue, buffer.0, CL_FALSE, 8, 4, ten, 0, null(), null_mut())).unwrap();
            };
            kernel.set(0, &flag).and(cl.enqueue(&kernel, &[], &[1], &[])).unwrap();
            eventually(|| held.0[1].load(SeqCst) == 1);
            cl.enqueue(&kernel, &[], &[1], &[]).unwrap();
            eventually(|| batches(Path::new(".")).len() == 2);
            write(&unrelated);
            write(&flag);
            eventually(|| other.0[2].load(SeqCst) == 10);
            held.0[0].store(1, SeqCst);
            assert_eq!(cl.read::<i32>(&flag)[2], 10);
        }
    });
}

#[test]
fn caches_are_flushed_only_before_the_sampler_reads_what_a_kernel_wrote() {
    const INVALIDATE_TEXTURES_AND_CONSTANTS: &str = " 00100408 ";
    let sandbox = Sandbox::new().env("CRULLER_DUMP", "dump").gensim("skl", &["--instruction-time", "1"]);
    sandbox.run(|| {
        let source = "kernel void next(read_only image2d_t from, write_only image2d_t to) {
            write_imagei(to, (int2)0, read_imagei(from, (int2)0) + 1);
        }";
        let cl = Cl::new();
        let images = [0; 3].map(|_| cl.image(CL_R, CL_SIGNED_INT32, &[1, 1], &[0]).unwrap());
        let kernel = cl.build(source, "").kernel("next");
        // A kernel that has never run gets a batch of its own.
        cl.run(&kernel, &[&images[0], &images[1]], &[1], &[]);
        // SAFETY: the objects are live.
        unsafe {
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            status(clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut())).unwrap();
            for (from, to) in [(0, 1), (0, 2), (1, 0), (2, 1), (0, 2)] {
                kernel.set(0, &images[from]).and(kernel.set(1, &images[to])).unwrap();
                cl.enqueue(&kernel, &[], &[1], &[]).unwrap();
            }
            status(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
        }
        assert_eq!(images.map(|image| cl.read_image::<i32>(&image)[0]), [2, 2, 3]);
    });
    let text = batches(sandbox.folder()).concat();
    assert_eq!([INVALIDATE_TEXTURES_AND_CONSTANTS, "PIPELINE_SELECT"].map(|it| text.matches(it).count()), [2, 1]);
}

#[test]
fn as_many_groups_as_the_gpu_holds_can_wait_for_each_other() {
    Sandbox::new().gensim("skl", &["--watchdog", "60"]).run(|| {
        let source = "kernel void meet(global int *count) {
            local int mine;
            if (get_local_id(0) == 0) {
                mine = get_group_id(0);
                for (atomic_inc(count); atomic_add(count, 0) < get_num_groups(0);) {}
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            count[1 + get_group_id(0)] = mine;
        }";
        let cl = Cl::new();
        let count = cl.buffer(&[0; 49]);
        cl.run(&cl.build(source, "").kernel("meet"), &[&count], &[48 * 40], &[40]);
        assert_eq!(cl.read::<i32>(&count), Vec::from_iter([48].into_iter().chain(0..48)));
    });
}
