//! Ranges, limits, sub-devices and the trace.

use std::process::Command;
use std::ptr::{null, null_mut};

use cruller_tests::{Cl, Local, Sandbox, artifact, create, info, raw::*};

use super::{INCREMENT, Queue, count_own};

#[test]
fn every_work_item_runs_once_whatever_the_threads_and_the_shape() {
    for threads in ["1", "3", "16"] {
        Sandbox::new().env("CRULLER_THREADS", threads).run(|| {
            let cl = Cl::new();
            let source = "kernel void count(global int *hits) { hits[get_global_linear_id()] += 1; }";
            let kernel = cl.build(source, "-cl-std=CL3.0").kernel("count");
            let shapes: [(&[usize], &[usize]); 7] = [
                (&[100_003], &[]),
                (&[100_003], &[64]),
                (&[1, 5000], &[]),
                (&[333, 77], &[16, 4]),
                (&[31, 17, 13], &[4, 5, 6]),
                (&[7, 3, 2000], &[]),
                (&[3], &[4096]),
            ];
            for (global, local) in shapes {
                let items: usize = global.iter().product();
                let hits = cl.buffer(&vec![0; items + 1]);
                // Later launches are shared out by what the first ones cost.
                (0..3).for_each(|_| cl.run(&kernel, &[&hits], global, local));
                assert_eq!(
                    cl.read::<i32>(&hits),
                    [vec![3; items], vec![0]].concat(),
                    "{global:?} in groups of {local:?}"
                );
            }
        });
    }
}

#[test]
fn an_impossible_range_is_refused_and_an_empty_one_does_nothing() {
    let cl = Cl::new();
    let (kernel, data) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&[0; 4]));
    assert_eq!(cl.enqueue(&kernel, &[], &[4], &[]), Err(CL_INVALID_KERNEL_ARGS));
    kernel.set(0, &data).unwrap();
    assert_eq!(cl.enqueue(&kernel, &[usize::MAX], &[4], &[]), Err(CL_INVALID_GLOBAL_OFFSET));
    assert_eq!(cl.enqueue(&kernel, &[], &[1 << 32; 3], &[]), Err(CL_INVALID_GLOBAL_WORK_SIZE));
    assert_eq!(cl.enqueue(&kernel, &[], &[4], &[3]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(cl.enqueue(&kernel, &[], &[4], &[0]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(cl.enqueue(&kernel, &[], &[1024; 3], &[1024; 3]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(cl.enqueue(&kernel, &[], &[1 << 40], &[1 << 40]), Err(CL_INVALID_WORK_ITEM_SIZE));
    assert_eq!(cl.enqueue(&kernel, &[], &[4, 0], &[]), Ok(()));
    assert_eq!(cl.read::<i32>(&data), [0; 4]);
}

#[test]
fn a_kernel_that_needs_too_much_memory_is_refused() {
    let source = "kernel void shared(global int *out, local int *scratch) { *scratch = 1; *out = *scratch; }
        #define PRIVATE(name, count) kernel void name(global int *out) { \
            volatile int own[count]; own[out[1]] = 5; barrier(CLK_LOCAL_MEM_FENCE); *out = own[out[1]]; }
        PRIVATE(large, 1 << 18)
        PRIVATE(huge, 1 << 28)";
    let cl = Cl::new();
    let (program, out) = (cl.build(source, ""), cl.buffer(&[0, (1 << 18) - 1]));
    let [shared, large, huge] = ["shared", "large", "huge"].map(|name| program.kernel(name));
    let most = cl.device_info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE) as usize;
    cl.run(&shared, &[&out, &Local(most)], &[1], &[]);
    for size in [most + 1, usize::MAX] {
        shared.set(1, &Local(size)).unwrap();
        assert_eq!(cl.enqueue(&shared, &[], &[1], &[]), Err(CL_OUT_OF_RESOURCES));
    }
    huge.set(0, &out).unwrap();
    assert_eq!(cl.enqueue(&huge, &[], &[1], &[]), Err(CL_OUT_OF_RESOURCES));
    cl.run(&large, &[&out], &[2], &[2]);
    assert_eq!(cl.read::<i32>(&out)[0], 5);
}

#[test]
fn the_largest_group_that_a_kernel_reports_can_be_launched_in_any_shape() {
    Sandbox::new().env("CRULLER_THREADS", "64").run(|| {
        let source = "kernel void large(global int *out) {
            int own[1 << 18];
            own[out[1]] = get_local_size(0) * get_local_size(1);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[0] = own[out[2]];
        }";
        let cl = Cl::new();
        let kernel = cl.build(source, "").kernel("large");
        // SAFETY: the objects are alive.
        let most = unsafe { info!(clGetKernelWorkGroupInfo(kernel.0, cl.device, CL_KERNEL_WORK_GROUP_SIZE)) };
        let most: usize = most.unwrap()[0];
        for shape in [[most, 1], [1, most]] {
            let out = cl.buffer(&[0; 3]);
            cl.run(&kernel, &[&out], &shape, &shape);
            assert_eq!(cl.read::<i32>(&out)[0], most as i32);
        }
    });
}

#[test]
fn sub_devices_share_out_the_threads_and_run_their_parents_programs() {
    Sandbox::new().env("CRULLER_THREADS", "5").run(|| {
        let cl = Cl::new();
        let (kernel, data) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&vec![0; 1 << 16]));
        kernel.set(0, &data).unwrap();
        // SAFETY: the lists are terminated, and there is room for five devices.
        unsafe {
            let split = |properties: &[isize]| {
                let (mut devices, mut count) = ([null_mut(); 5], 0);
                status(clCreateSubDevices(cl.device, properties.as_ptr(), 5, devices.as_mut_ptr(), &mut count))?;
                Ok(devices[..count as usize].to_vec())
            };
            let units =
                |device: &cl_device_id| info!(clGetDeviceInfo(*device, CL_DEVICE_MAX_COMPUTE_UNITS)).unwrap()[0];
            assert_eq!(split(&[CL_DEVICE_PARTITION_BY_COUNTS, 4, 2, 0, 0]), Err(CL_INVALID_DEVICE_PARTITION_COUNT));
            let halves = split(&[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
            assert_eq!(halves.iter().map(units).collect::<Vec<u32>>(), [2, 2]);
            halves.into_iter().for_each(|half| status(clReleaseDevice(half)).unwrap());
            assert_eq!(split(&[CL_DEVICE_PARTITION_EQUALLY, 5, 0]), Err(CL_DEVICE_PARTITION_FAILED));
            let parts = split(&[CL_DEVICE_PARTITION_BY_COUNTS, 1, 3, 0, 0]).unwrap();
            assert_eq!(parts.iter().map(units).collect::<Vec<u32>>(), [1, 3]);
            for part in parts {
                let queue = Queue(create!(clCreateCommandQueueWithProperties(cl.context, part, null())).unwrap());
                status(clReleaseDevice(part)).unwrap();
                queue.launch(&kernel, 1 << 16, &[]).wait().unwrap();
            }
        }
        assert_eq!(cl.read::<i32>(&data), vec![2; 1 << 16]);
    });
}

#[test]
fn a_context_starts_no_thread_and_idle_threads_take_no_time() {
    Sandbox::new().env("CRULLER_THREADS", "4").run(|| {
        let cl = Cl::new();
        assert_eq!(count_own("task"), 1);
        cl.run(&cl.build(INCREMENT, "").kernel("increment"), &[&cl.buffer(&vec![0; 1 << 20])], &[1 << 20], &[]);
        let time_after = |milliseconds| {
            std::thread::sleep(std::time::Duration::from_millis(milliseconds));
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the call writes one `timespec`.
            unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
            time.tv_sec * 1_000_000_000 + time.tv_nsec
        };
        let (settled, later) = (time_after(300), time_after(500));
        assert!(count_own("task") >= 4);
        assert!(later - settled < 5_000_000, "{} ns of work in half a second", later - settled);
    });
}

#[test]
fn the_trace_is_json_with_each_build_and_command() {
    let sandbox = Sandbox::new().env("CRULLER_TRACE", "trace.json");
    sandbox.run(|| {
        let cl = Cl::new();
        let data = cl.buffer(&[0; 32]);
        std::env::set_current_dir("/").unwrap();
        cl.run(&cl.build(INCREMENT, "-DNAME=\"quoted\"").kernel("increment"), &[&data], &[32], &[8]);
        cl.read::<i32>(&data);
    });
    let summary = "import json
events = [event for event in json.load(open('trace.json')) if event['ph'] == 'X']
assert all(event['dur'] > 0 for event in events) and events == sorted(events, key=lambda event: event['ts'])
for event in events: print(event['name'].split()[0], event['tid'], *event['args'].values())";
    let printed = sandbox.execute("python3", &["-c", summary]).success().stdout;
    assert_eq!(printed, "build 1 ['increment'] miss\nincrement 2 [32, 1, 1] [8, 1, 1]\nread 2 128\n");
}

#[test]
fn processes_share_one_trace() {
    let sandbox = Sandbox::new().env("CRULLER_TRACE", "trace.json");
    sandbox.write("k.cl", "kernel void k(int unused) {}");
    sandbox.run(|| {
        let cl = Cl::new();
        let data = cl.buffer(&[0; 32]);
        (0..20).for_each(|_| drop(cl.read::<i32>(&data)));
        let child = Command::new(artifact("cruller")).args(["run", "k.cl", "0", "--global", "1"]).status();
        assert!(child.unwrap().success());
        cl.read::<i32>(&data);
    });
    let summary = "import json; print(len({event['pid'] for event in json.load(open('trace.json'))}))";
    assert_eq!(sandbox.execute("python3", &["-c", summary]).success().stdout, "2\n");
}

#[test]
#[ignore = "needs root"]
fn a_program_with_borrowed_rights_writes_no_trace() {
    let sandbox = Sandbox::new().env("CRULLER_TRACE", "trace.json");
    sandbox.write("k.cl", "kernel void k(int unused) {}");
    let command = artifact("cruller");
    let run = ["--egid=1", "--keep-groups", command.to_str().unwrap(), "run", "k.cl", "0", "--global", "1"];
    sandbox.execute("setpriv", &run).success();
    assert!(!sandbox.folder().join("trace.json").exists());
}
