//! The NVIDIA device. Its host side runs on `mock_cuda.c`; `make test-nvidia` runs the tests that need a GPU.

/// Two tests from one function, whose kernels the mock must know.
macro_rules! on_mock_and_gpu {
    ($name:ident, $test:expr) => {
        mod $name {
            use super::*;

            const TEST: fn() = $test;

            #[test]
            fn on_the_mock() {
                crate::nvidia::on_mock(TEST);
            }

            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn on_a_gpu() {
                crate::nvidia::on_gpu(TEST);
            }
        }
    };
}

mod accuracy;
mod launches;
mod memory;
mod ptx;

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Local, Sandbox, artifact, create, info};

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

fn with_nvidia_first() -> Sandbox {
    Sandbox::new().env("CRULLER_DEVICES", "nvidia,cpu").env("CRULLER_LOG", "1")
}

fn on_gpu(test: fn()) -> String {
    with_nvidia_first().run(test).stdout
}

fn on_mock(test: fn()) {
    on_mock_with(&[], test);
}

fn on_mock_with(definitions: &[&str], test: fn()) {
    let sandbox = with_nvidia_first();
    sandbox.write("mock.c", include_str!("mock_cuda.c"));
    let options = ["-Wall", "-Werror", "-shared", "-fPIC", "-o", "libcuda.so.1", "mock.c"];
    sandbox.execute("cc", &[&options, definitions].concat()).success();
    let folder = sandbox.folder().to_owned();
    sandbox.env("LD_LIBRARY_PATH", folder).run(test);
}

/// The bytes that have crossed between the host and the mock's GPUs.
fn bytes_moved() -> u64 {
    counter(c"mock_bytes_moved")
}

/// One of the numbers that the mock keeps for the tests.
fn counter(name: &CStr) -> u64 {
    // SAFETY: the library is the mock, in which this symbol is such a number.
    unsafe {
        let mock = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
        libc::dlsym(mock, name.as_ptr()).cast::<u64>().read()
    }
}

/// A queue on each device of one context: the GPUs whose numbers are `wanted`, and then the CPU.
fn context_of(wanted: fn(usize) -> bool) -> Vec<Cl> {
    let (platform, mut all, mut count) = (gpu().platform, [null_mut(); 32], 0);
    // SAFETY: the list has the size that is given, and each `Cl` gets a reference of its own to the context.
    unsafe {
        status(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 32, all.as_mut_ptr(), &mut count)).unwrap();
        let cpu = count as usize - 1;
        let devices = Vec::from_iter((0..cpu).filter(|&gpu| wanted(gpu)).chain([cpu]).map(|index| all[index]));
        let context =
            create!(clCreateContext(null(), devices.len() as u32, devices.as_ptr(), None, null_mut())).unwrap();
        devices[1..].iter().for_each(|_| status(clRetainContext(context)).unwrap());
        let queue = |device| create!(clCreateCommandQueue(context, device, 0)).unwrap();
        devices.into_iter().map(|device| Cl { platform, device, context, queue: queue(device) }).collect()
    }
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

on_mock_and_gpu!(large_transfers_arrive_whole, || {
    let cl = gpu();
    let kernel = cl.build(INCREMENT, "").kernel("add");
    for count in [1000, 600_001, 9_000_001] {
        let buffer = cl.buffer(&Vec::from_iter(0..count));
        cl.run(&kernel, &[&buffer], &[count as usize], &[]);
        assert!(cl.read::<u32>(&buffer).into_iter().eq((0..count).map(|index| 2 * index)));
    }
});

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

on_mock_and_gpu!(a_faulting_kernel_fails_its_event, || {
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

on_mock_and_gpu!(boxes_with_any_pitches_and_long_patterns_land_in_place, || {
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
                clEnqueueCopyBufferRect(queue, first.0, second.0, at, at, size, 16, 128, row, slice, 0, none, no_event),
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

#[test]
fn each_gpu_answers_nvidias_own_queries() {
    on_mock(|| {
        let devices = context_of(|_| true);
        for (cl, number) in devices.iter().zip(0..2) {
            assert!(cl.has_extension("cl_nv_device_attribute_query"));
            let queries = [
                CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV,
                CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV,
                CL_DEVICE_WARP_SIZE_NV,
                CL_DEVICE_PCI_BUS_ID_NV,
                CL_DEVICE_PCI_SLOT_ID_NV,
            ];
            assert_eq!(queries.map(|query| cl.device_info::<u32>(query)), [8, 6, 32, 5 + number, 2 << 3]);
            assert!(cl.has_extension("cl_khr_pci_bus_info"));
            assert_eq!(cl.device_info::<[u32; 4]>(CL_DEVICE_PCI_BUS_INFO_KHR)[1..], [5 + number, 2, 0]);
            assert_eq!(cl.device_info::<[u8; 16]>(CL_DEVICE_UUID_KHR), [number as u8 + 1; 16]);
        }
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn lanes_that_return_before_a_barrier_hold_up_no_later_shuffle() {
    on_gpu(|| {
        let source = "kernel void early(volatile global int *p) {
            int i = get_global_id(0);
            for (int pass = 0; pass < 4; pass += p[i]) {
                if (i % 4 > 1 && pass == 2) return;
                barrier(CLK_GLOBAL_MEM_FENCE);
            }
            p[i] = sub_group_shuffle_xor(i, 1);
        }";
        let cl = gpu();
        let buffer = cl.buffer(&[1; 64]);
        cl.run(&cl.build(source, "-cl-std=CL3.0").kernel("early"), &[&buffer], &[64], &[64]);
        assert!(cl.read::<i32>(&buffer).into_iter().eq((0..64).map(|i| if i % 4 > 1 { 1 } else { i ^ 1 })));
    });
}

on_mock_and_gpu!(the_device_has_what_3_1_requires, || {
    gpu();
    crate::runtime::version::assert_has_what_3_1_requires();
});
