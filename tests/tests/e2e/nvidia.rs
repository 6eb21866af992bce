//! The NVIDIA device. `make test-nvidia` runs the tests that need one.

use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Local, Memory, Sandbox, artifact, create, info, project_file};

fn kernel_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { kernel_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).collect()
}

#[test]
fn every_test_kernel_compiles_to_ptx() {
    let files = ["tests/kernels", "tests/yardstick/kernels"].map(|folder| kernel_files(&project_file(folder)));
    assert!(files.iter().all(|files| !files.is_empty()));
    let sandbox = Sandbox::new();
    for file in files.concat() {
        let source = std::fs::read_to_string(&file).unwrap();
        let options = source.lines().find_map(|line| line.strip_prefix("//! options ")).unwrap_or_default();
        let arguments = ["compile", "--target", "sm_80", "--emit", "asm", "--options", options, file.to_str().unwrap()];
        let compiled = sandbox.execute(artifact("cruller"), &arguments);
        let ptx = compiled.stdout;
        assert!(ptx.contains(".target sm_80") && ptx.contains(".entry"), "{}: {}", file.display(), compiled.stderr);
        assert!(!ptx.contains(".extern .func"), "{} calls what nothing defines:\n{ptx}", file.display());
    }
}

#[test]
fn the_cuda_driver_is_looked_for_only_on_request() {
    let looks = |devices| {
        let sandbox = Sandbox::new().env("CRULLER_DEVICES", devices).env("LD_DEBUG", "files");
        sandbox.run(|| drop(Cl::new())).stderr.contains("libcuda.so.1")
    };
    assert!(!looks("cpu"));
    assert!(looks("cpu,nvidia"));
}

#[test]
fn without_a_usable_driver_the_doctor_says_why() {
    let sandbox = Sandbox::new().env("CRULLER_DEVICES", "nvidia,cpu");
    let not_a_library = sandbox.write("libcuda.so.1", "");
    let sandbox = sandbox.env("LD_LIBRARY_PATH", not_a_library.parent().unwrap());
    let report = sandbox.execute(artifact("cruller"), &["doctor"]).stdout;
    assert!(report.contains("NVIDIA's driver is not installed") && report.contains("libcuda.so.1"), "{report}");
    sandbox.run(|| assert_eq!(Cl::new().device_info::<cl_device_type>(CL_DEVICE_TYPE), CL_DEVICE_TYPE_CPU));
}

fn on_gpu(test: fn()) -> String {
    Sandbox::new().env("CRULLER_DEVICES", "nvidia,cpu").env("CRULLER_LOG", "1").run(test).stdout
}

fn gpu() -> Cl {
    let cl = Cl::new();
    assert!(cl.device_text(CL_DEVICE_VENDOR).contains("NVIDIA"), "there is no NVIDIA GPU");
    cl
}

const INCREMENT: &str = "kernel void add(global uint *p) { p[get_global_id(0)] += get_global_id(0); }";

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_range_beyond_the_limits_of_a_grid_runs_each_work_item_once() {
    on_gpu(|| {
        let source = "kernel void count(global ulong *sums, int axis) {
            if (get_local_id(axis) == 0 && get_group_id(axis) % 1024 == 0) {
                atom_add(sums, get_global_id(axis));
                atom_add(sums + 1, get_group_id(axis));
            }
            if (get_global_id(axis) + 1 == get_global_offset(axis) + get_global_size(axis))
                sums[2] = get_local_size(axis);
        }";
        let cl = gpu();
        let kernel = cl.build(source, "-cl-std=CL3.0").kernel("count");
        for (axis, items, size) in [(0, (1usize << 33) + 5, 256), (1, 300_001, 2), (2, 200_003, 3)] {
            let (sums, offset) = (cl.buffer(&[0u64; 3]), 1 << 40);
            let along = |value, otherwise| [0, 1, 2].map(|index| if index == axis { value } else { otherwise });
            kernel.set(0, &sums).and(kernel.set(1, &axis)).unwrap();
            cl.enqueue(&kernel, &along(offset, 0), &along(items, 1), &along(size, 1)).unwrap();
            let groups = (0..items.div_ceil(size)).step_by(1024);
            let expected = [groups.clone().map(|group| offset + group * size).sum(), groups.sum(), items % size];
            assert_eq!(cl.read::<u64>(&sums), expected.map(|value| value as u64));
        }
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn large_transfers_arrive_whole() {
    on_gpu(|| {
        let cl = gpu();
        let kernel = cl.build(INCREMENT, "").kernel("add");
        for count in [1000, 600_001, 9_000_001] {
            let buffer = cl.buffer(&Vec::from_iter(0..count));
            cl.run(&kernel, &[&buffer], &[count as usize], &[]);
            assert!(cl.read::<u32>(&buffer).into_iter().eq((0..count).map(|index| 2 * index)));
        }
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_buffer_follows_its_kernels_between_the_gpu_and_the_cpu() {
    on_gpu(|| {
        let (cl, mut devices, mut result) = (gpu(), [null_mut(); 2], [0u32; 64]);
        // SAFETY: every object is live, and every list and buffer has the size that is given.
        unsafe {
            let platform = info!(clGetDeviceInfo(cl.device, CL_DEVICE_PLATFORM)).unwrap()[0];
            status(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut())).unwrap();
            let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
            let queues = devices.map(|it| create!(clCreateCommandQueueWithProperties(context, it, null())).unwrap());
            let mut text = [INCREMENT.as_ptr().cast()];
            let program = create!(clCreateProgramWithSource(context, 1, text.as_mut_ptr(), &INCREMENT.len())).unwrap();
            let kernel = cruller_tests::Program(program).built("").kernel("add");
            let host = result.as_mut_ptr().cast();
            let buffer = Memory(create!(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 256, host)).unwrap());
            kernel.set(0, &buffer).unwrap();
            for queue in queues.repeat(3) {
                status(clEnqueueNDRangeKernel(queue, kernel.0, 1, null(), &64, null(), 0, null(), null_mut())).unwrap();
                status(clFinish(queue)).unwrap();
            }
            status(clEnqueueReadBuffer(queues[0], buffer.0, CL_TRUE, 0, 256, host, 0, null(), null_mut())).unwrap();
        }
        assert!(result.into_iter().eq((0..64).map(|index| 6 * index)));
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn pointers_in_shared_virtual_memory_hold_on_both_sides() {
    on_gpu(|| {
        let cl = gpu();
        let source =
            "kernel void follow(global ulong *link) { global ulong *next = (global ulong *)*link; *next += 1; }";
        let kernel = cl.build(source, "").kernel("follow");
        // SAFETY: the allocations have room for a `u64`, and the host touches them only while they are mapped.
        unsafe {
            let [link, target] = [8, 5 << 20].map(|size| clSVMAlloc(cl.context, CL_MEM_READ_WRITE, size, 0));
            let mapped = |address, action: &dyn Fn(*mut u64)| {
                let flags = CL_MAP_READ | CL_MAP_WRITE;
                status(clEnqueueSVMMap(cl.queue, CL_TRUE, flags, address, 8, 0, null(), null_mut())).unwrap();
                action(address.cast());
                status(clEnqueueSVMUnmap(cl.queue, address, 0, null(), null_mut())).unwrap();
            };
            mapped(link, &|link| link.write(target.addr() as u64));
            mapped(target, &|target| target.write(41));
            status(clSetKernelArgSVMPointer(kernel.0, 0, link)).unwrap();
            cl.enqueue(&kernel, &[], &[1], &[]).unwrap();
            mapped(target, &|target| assert_eq!(target.read(), 42));
            cl.finish().unwrap();
            [link, target].into_iter().for_each(|address| clSVMFree(cl.context, address));
        }
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn all_local_memory_can_be_used_and_printed() {
    let printed = on_gpu(|| {
        let cl = gpu();
        let source = r#"kernel void last(local char *bytes, int size) {
            if (get_local_id(0) == 63) bytes[size - 1] = 'x';
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) printf("%c %d\n", bytes[size - 1], bytes != 0);
        }"#;
        let size = cl.device_info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE);
        cl.run(&cl.build(source, "").kernel("last"), &[&Local(size as usize), &(size as i32)], &[64], &[64]);
    });
    assert_eq!(printed, "x 1\n");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_faulting_kernel_fails_its_event() {
    on_gpu(|| {
        let (cl, mut event) = (gpu(), null_mut());
        let kernel = cl.build("kernel void stray(ulong address) { *(global int *)address = 1; }", "").kernel("stray");
        kernel.set(0, &16u64).unwrap();
        // SAFETY: the objects are live.
        let outcome: cl_int = unsafe {
            status(clEnqueueNDRangeKernel(cl.queue, kernel.0, 1, null(), &1, null(), 0, null(), &mut event)).unwrap();
            assert_eq!(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            info!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)).unwrap()[0]
        };
        assert_eq!(outcome, CL_OUT_OF_RESOURCES);
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn prefetching_for_groups_that_read_nothing_does_not_fault() {
    on_gpu(|| {
        let source = "kernel void first(global int *p, ulong stride, ulong count) {
            if (get_global_id(0) < count) p[1] = p[get_global_id(0) * stride] + 1;
        }";
        let cl = gpu();
        // Larger than any GPU's cache, so that the launch prefetches.
        let (kernel, buffer) = (cl.build(source, "").kernel("first"), cl.buffer(&vec![7; 64 << 20]));
        for stride in [1u64 << 12, 1 << 28, 1 << 42] {
            cl.run(&kernel, &[&buffer, &stride, &1u64], &[1 << 24], &[256]);
        }
        assert_eq!(cl.read::<i32>(&buffer)[..3], [7, 8, 7]);
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn boxes_with_any_pitches_and_long_patterns_land_in_place() {
    on_gpu(|| {
        const SIZE: usize = 4096;
        let cl = gpu();
        let source = Vec::from_iter((0..SIZE).map(|index| (index % 251) as u8));
        let (origin, pattern) = ([3, 1, 1], &source[1..17]);
        for (region, row, slice) in [([5, 3, 2], 11, 44), ([5, 1, 4], 9, 27), ([7, 4, 1], 13, 65), ([6, 2, 3], 6, 30)] {
            let (first, second) = (cl.buffer(&[0u8; SIZE]), cl.buffer(&[0u8; SIZE]));
            let (at, size, from, queue) = (origin.as_ptr(), region.as_ptr(), source.as_ptr().cast(), cl.queue);
            // SAFETY: the objects are live, and the boxes lie within the buffers and within `source`.
            let codes = unsafe {
                let (none, no_event) = (null(), null_mut());
                [
                    clEnqueueFillBuffer(queue, second.0, pattern.as_ptr().cast(), 16, 0, SIZE, 0, none, no_event),
                    clEnqueueWriteBufferRect(
                        queue, first.0, CL_TRUE, at, at, size, 16, 128, row, slice, from, 0, none, no_event,
                    ),
                    clEnqueueCopyBufferRect(
                        queue, first.0, second.0, at, at, size, 16, 128, row, slice, 0, none, no_event,
                    ),
                ]
            };
            assert_eq!(codes, [CL_SUCCESS; 3]);
            let mut expected = pattern.repeat(SIZE / 16);
            for (y, z) in (0..region[2]).flat_map(|z| (0..region[1]).map(move |y| (y, z))) {
                let start = origin[0] + (origin[1] + y) * row + (origin[2] + z) * slice;
                expected[start..][..region[0]].copy_from_slice(&source[start..][..region[0]]);
            }
            assert_eq!(cl.read::<u8>(&second), expected);
        }
    });
}
