//! Intel's extensions to the API on the Gen device.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Memory, Sandbox, create};

use crate::runtime::extension;

type Pointer = *mut c_void;

const ADD: &str = "kernel void add(global int *numbers, int amount) { numbers[get_global_id(0)] += amount; }";

/// The versions are those of `ocloc ids`, and the rest is the simulated hardware's.
#[test]
fn the_device_says_what_it_is_and_where() {
    for (device, expected) in [
        ("skl", "[2400009, 1912, 1, 3, 8, 7] 0 [0, 0, 2, 0]"),
        ("bxt", "[240c000, 5a84, 1, 3, 6, 6] 0 [0, 0, 2, 0]"),
        ("adl", "[300c000, 46a6, 1, 6, 10, 7] 1 [0, 0, 2, 0]"),
    ] {
        let child = Sandbox::new().gensim(device, &[]).run(|| {
            let cl = Cl::new();
            assert!(cl.has_extension("cl_intel_device_attribute_query") && cl.has_extension("cl_khr_pci_bus_info"));
            let queries = CL_DEVICE_IP_VERSION_INTEL..=CL_DEVICE_NUM_THREADS_PER_EU_INTEL;
            let numbers = Vec::from_iter(queries.map(|query| cl.device_info::<u32>(query)));
            let features: u64 = cl.device_info(CL_DEVICE_FEATURE_CAPABILITIES_INTEL);
            println!("{numbers:x?} {features} {:?}", cl.device_info::<[u32; 4]>(CL_DEVICE_PCI_BUS_INFO_KHR));
        });
        assert_eq!(child.stdout.trim(), expected);
    }
}

#[test]
fn the_host_uses_unified_memory_without_mapping_it() {
    let child = || {
        let cl = Cl::new();
        let on_host: unsafe extern "C" fn(Pointer, *const u64, usize, u32, *mut i32) -> Pointer =
            extension(&cl, "clHostMemAllocINTEL");
        let [shared, on_device]: [unsafe extern "C" fn(Pointer, Pointer, *const u64, usize, u32, *mut i32) -> Pointer;
            2] = ["clSharedMemAllocINTEL", "clDeviceMemAllocINTEL"].map(|name| extension(&cl, name));
        let set: unsafe extern "C" fn(Pointer, u32, Pointer) -> i32 = extension(&cl, "clSetKernelArgMemPointerINTEL");
        let copy: unsafe extern "C" fn(Pointer, u32, Pointer, Pointer, usize, u32, Pointer, Pointer) -> i32 =
            extension(&cl, "clEnqueueMemcpyINTEL");
        let in_turn = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
        assert_eq!(cl.device_info::<u64>(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL), in_turn);
        assert_eq!(cl.device_info::<u64>(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL), 0);
        let kernel = cl.build(ADD, "").kernel("add");
        kernel.set(1, &5).unwrap();
        // SAFETY: each allocation has room for four numbers, and the host touches them only while the queue is idle.
        unsafe {
            let first = create!(on_host(cl.context, null(), 16, 0)).unwrap();
            let second = create!(on_device(cl.context, cl.device, null(), 1 << 20, 0)).unwrap();
            let third = create!(shared(cl.context, cl.device, null(), 16, 0)).unwrap();
            for start in [0, 100] {
                first.cast::<[i32; 4]>().write([start, 1, 2, 3]);
                for (skipped, (from, to)) in [(first, second), (second, third), (third, first)].into_iter().enumerate()
                {
                    status(set(kernel.0, 0, from.byte_add(4 * skipped))).unwrap();
                    cl.enqueue(&kernel, &[], &[2], &[]).unwrap();
                    status(copy(cl.queue, CL_FALSE, to, from, 16, 0, null_mut(), null_mut())).unwrap();
                }
                cl.finish().unwrap();
                assert_eq!(third.cast::<[i32; 4]>().read(), [start + 5, 11, 12, 8]);
            }
        }
    };
    Sandbox::new().gensim("tgl", &[]).run(child);
    Sandbox::new().gensim("bxt", &["--async"]).run(child);
}

#[test]
fn a_buffer_may_exceed_the_largest_allocation_on_request() {
    const UNRESTRICTED_SIZE: cl_mem_flags = 1 << 23;
    let child = Sandbox::new().env("CRULLER_LOG", "1").gensim("skl", &[]).run(|| {
        const FAR: usize = 2 << 30;
        let cl = Cl::new();
        let (kernel, near) = (cl.build(ADD, "").kernel("add"), cl.buffer(&[0; 8]));
        // SAFETY: the objects are live, and the pattern and the region have the sizes that are read.
        unsafe {
            let buffer = |flags, size| create!(clCreateBuffer(cl.context, flags, size, null_mut())).map(Memory);
            assert_eq!(buffer(0, FAR + 4096).err(), Some(CL_INVALID_BUFFER_SIZE));
            assert_eq!(buffer(UNRESTRICTED_SIZE, 1 << 40).err(), Some(CL_INVALID_BUFFER_SIZE));
            let large = buffer(UNRESTRICTED_SIZE, FAR + 4096).unwrap();
            let (seven, region) = (std::ptr::from_ref(&7).cast(), [FAR, 8]);
            status(clEnqueueFillBuffer(cl.queue, large.0, seven, 4, FAR - 16, 32, 0, null(), null_mut())).unwrap();
            let part = create!(clCreateSubBuffer(large.0, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
            cl.run(&kernel, &[&Memory(part.unwrap()), &2], &[2], &[]);
            status(clEnqueueCopyBuffer(cl.queue, large.0, near.0, FAR - 16, 0, 32, 0, null(), null_mut())).unwrap();
            assert_eq!(cl.read::<i32>(&near), [7, 7, 7, 7, 9, 9, 7, 7]);

            kernel.set(0, &large).and(cl.enqueue(&kernel, &[], &[1], &[])).unwrap();
            assert_eq!(cl.finish(), Err(CL_OUT_OF_RESOURCES));
        }
    });
    assert!(child.stderr.contains("-cl-intel-greater-than-4GB-buffer-required"), "{}", child.stderr);
}
