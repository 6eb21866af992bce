//! Memory that moves between GPUs and the host.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Kernel, Memory, create, info};

use super::{INCREMENT, bytes_moved, context_of, counter, gpu, on_mock};

const FOLLOW: &str = "kernel void follow(global ulong *link) { *(global ulong *)*link += 1; }";
const IDLE: &str = "kernel void idle(global int *unused) {}";

/// Two words of shared virtual memory, which live as long as the process.
#[derive(Clone, Copy)]
struct Words(*mut c_void);

impl Words {
    fn new(cl: &Cl, first: u64) -> Self {
        // SAFETY: the context is live.
        let words = Self(unsafe { clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 16, 0) });
        assert!(!words.0.is_null());
        words.write(cl, first);
        words
    }

    fn second(self) -> Self {
        Self(self.0.wrapping_byte_add(8))
    }

    /// Runs `work` while the first word is mapped.
    fn mapped<T>(self, cl: &Cl, flags: cl_map_flags, work: impl FnOnce(&mut u64) -> T) -> T {
        // SAFETY: the word is allocated, and is touched only while it is mapped.
        unsafe {
            status(clEnqueueSVMMap(cl.queue, CL_TRUE, flags, self.0, 8, 0, null(), null_mut())).unwrap();
            let result = work(&mut *self.0.cast());
            status(clEnqueueSVMUnmap(cl.queue, self.0, 0, null(), null_mut())).unwrap();
            cl.finish().unwrap();
            result
        }
    }

    fn write(self, cl: &Cl, value: u64) {
        self.mapped(cl, CL_MAP_WRITE, |word| *word = value);
    }

    fn read(self, cl: &Cl) -> u64 {
        self.mapped(cl, CL_MAP_READ, |word| *word)
    }

    /// A kernel that adds 1 to the first word, which it finds through a pointer in another allocation.
    fn incrementer(self, cl: &Cl) -> Kernel {
        let (kernel, link) = (cl.build(FOLLOW, "").kernel("follow"), Self::new(cl, self.0.addr() as u64));
        // SAFETY: the kernel is live.
        status(unsafe { clSetKernelArgSVMPointer(kernel.0, 0, link.0) }).unwrap();
        kernel
    }
}

fn launch(cl: &Cl, kernel: &Kernel) {
    cl.run(kernel, &[], &[1], &[]);
}

fn empty_buffer(cl: &Cl, flags: cl_mem_flags, size: usize) -> Memory {
    // SAFETY: the context is live.
    Memory(unsafe { create!(clCreateBuffer(cl.context, flags, size, null_mut())) }.unwrap())
}

on_mock_and_gpu!(a_buffer_follows_its_kernels_between_all_devices, || {
    let devices = context_of(|_| true);
    let (kernel, buffer) = (devices[0].build(INCREMENT, "").kernel("add"), devices[0].buffer(&[0u32; 64]));
    for cl in devices.iter().cycle().take(6) {
        cl.run(&kernel, &[&buffer], &[64], &[]);
    }
    assert!(devices[0].read::<u32>(&buffer).into_iter().eq((0..64).map(|index| 6 * index)));
});

on_mock_and_gpu!(pointers_in_shared_memory_hold_on_every_device, || {
    // With the first GPU alone it has copies. With several it has none.
    for devices in [context_of(|gpu| gpu == 0), context_of(|_| true)] {
        let words = Words::new(&devices[0], 40);
        let kernel = words.incrementer(&devices[0]);
        for (cl, expected) in devices.iter().cycle().zip(41..47) {
            launch(cl, &kernel);
            if expected > 43 {
                assert_eq!(words.read(&devices[0]), expected);
            }
        }
    }
});

on_mock_and_gpu!(writes_to_mapped_shared_memory_outlast_kernels_on_the_rest_of_it, || {
    let devices = context_of(|gpu| gpu == 0);
    let (cl, words) = (&devices[0], Words::new(&devices[0], 0));
    words.second().write(cl, 7);
    let kernel = words.second().incrementer(cl);
    words.mapped(cl, CL_MAP_WRITE, |word| {
        for cl in devices.iter().cycle().take(3) {
            launch(cl, &kernel);
            *word += 14;
        }
    });
    launch(cl, &kernel);
    assert_eq!([words.read(cl), words.second().read(cl)], [42, 11]);
});

on_mock_and_gpu!(a_copy_by_pointer_reaches_the_next_kernel, || {
    let cl = gpu();
    let (words, value) = (Words::new(&cl, 0), 41u64);
    let kernel = words.incrementer(&cl);
    launch(&cl, &kernel);
    // SAFETY: both sides have a word, and the copy blocks.
    status(unsafe {
        clEnqueueSVMMemcpy(cl.queue, CL_TRUE, words.0, (&raw const value).cast(), 8, 0, null(), null_mut())
    })
    .unwrap();
    launch(&cl, &kernel);
    assert_eq!(words.read(&cl), 42);
});

on_mock_and_gpu!(a_new_buffer_holds_nothing_of_another_context, || {
    const SIZE: usize = 1 << 20;
    for flags in [CL_MEM_READ_WRITE, CL_MEM_ALLOC_HOST_PTR] {
        let (first, second) = (gpu(), gpu());
        // A block that stays keeps CUDA from giving the pages back to the system.
        let (kept, secret) = (first.buffer(&[0u8; 4]), vec![0x5au8; SIZE]);
        let host = secret.as_ptr().cast_mut().cast();
        // SAFETY: the context is live, and the driver only copies from `secret`.
        let used = Memory(
            unsafe { create!(clCreateBuffer(first.context, flags | CL_MEM_COPY_HOST_PTR, SIZE, host)) }.unwrap(),
        );
        assert!(first.read::<u8>(&kept) == [0; 4] && first.read::<u8>(&used) == secret);
        drop(used);
        let fresh = empty_buffer(&second, flags, SIZE);
        // SAFETY: the buffer has this size, and is read while it is mapped.
        let on_host = unsafe {
            let start = create!(clEnqueueMapBuffer(
                second.queue,
                fresh.0,
                CL_TRUE,
                CL_MAP_READ,
                0,
                SIZE,
                0,
                null(),
                null_mut()
            ));
            std::slice::from_raw_parts(start.unwrap().cast::<u8>(), SIZE)
        };
        assert!(!on_host.contains(&0x5a) && !second.read::<u8>(&fresh).contains(&0x5a));
    }
});

#[test]
fn launches_move_only_the_shared_memory_that_has_changed_hands() {
    on_mock(|| {
        let devices = context_of(|gpu| gpu == 0);
        let [gpu, cpu] = &devices[..] else { panic!("the context is not of two devices") };
        let all = Vec::from_iter((0..2000).map(|value| Words::new(gpu, value)));
        let (kernel, unrelated) = (all[0].incrementer(gpu), gpu.build(IDLE, "").kernel("idle"));
        unrelated.set(0, &0u64).unwrap();
        launch(gpu, &kernel);
        let before = bytes_moved();
        for _ in 0..1000 {
            launch(cpu, &unrelated);
            launch(gpu, &kernel);
        }
        assert_eq!(bytes_moved(), before);
        all[0].mapped(gpu, CL_MAP_WRITE, |word| *word += 8);
        launch(gpu, &kernel);
        assert_eq!((all[0].read(gpu), bytes_moved() - before), (1010, 3 * 8));
    });
}

#[test]
fn released_memory_is_used_again_but_little_is_kept() {
    on_mock(|| {
        let cl = gpu();
        let kernel = cl.build(INCREMENT, "").kernel("add");
        let use_once = |words: usize| {
            let buffer = cl.buffer(&vec![5u32; words]);
            cl.run(&kernel, &[&buffer], &[2], &[]);
            assert_eq!(cl.read::<u32>(&buffer)[..3], [5, 6, 5]);
        };
        (0..20).for_each(|step| use_once(100_000 - step));
        assert_eq!([c"mock_allocations", c"mock_releases"].map(counter), [1, 0]);
        // Over a thirty-second of the 1 GiB that the mock reports.
        use_once(10 << 20);
        assert_eq!([c"mock_allocations", c"mock_releases"].map(counter), [2, 2]);
    });
}

#[test]
fn running_out_of_memory_fails_the_launch_and_loses_nothing() {
    on_mock(|| {
        let cl = gpu();
        let kernel = cl.build(INCREMENT, "").kernel("add");
        let (first, second) = (empty_buffer(&cl, 0, 80 << 20), cl.buffer(&vec![5u32; 20 << 20]));
        cl.run(&kernel, &[&first], &[4], &[]);
        kernel.set(0, &second).unwrap();
        assert_eq!(
            cl.enqueue(&kernel, &[], &[4], &[]).and_then(|()| cl.finish()),
            Err(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        );
        // SAFETY: the context is live.
        assert!(unsafe { clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 80 << 20, 0) }.is_null());
        drop(first);
        cl.run(&kernel, &[], &[4], &[]);
        assert_eq!(cl.read::<u32>(&second)[..5], [5, 6, 7, 8, 5]);
    });
}

on_mock_and_gpu!(a_queue_of_high_priority_reaches_a_buffer_by_its_address, || {
    const PRIVATE_ADDRESS: [u64; 3] = [0x5000, 1, 0];
    const ADDRESS: cl_mem_info = 0x5001;
    const HIGH_PRIORITY: [u64; 3] = [0x1096, 1, 0];
    let (mut cl, mut values) = (gpu(), [7u32; 4]);
    let kernel = cl.build(INCREMENT, "").kernel("add");
    let set: unsafe extern "C" fn(cl_kernel, u32, u64) -> cl_int =
        crate::runtime::extension(&cl, "clSetKernelArgDevicePointerEXT");
    // SAFETY: the objects are alive, `cl` owns its queue, and `values` has the size that is given.
    let buffer = unsafe {
        status(clReleaseCommandQueue(cl.queue)).unwrap();
        cl.queue = create!(clCreateCommandQueueWithProperties(cl.context, cl.device, HIGH_PRIORITY.as_ptr())).unwrap();
        let (properties, values) = (PRIVATE_ADDRESS.as_ptr(), values.as_mut_ptr().cast());
        let buffer = create!(clCreateBufferWithProperties(cl.context, properties, CL_MEM_COPY_HOST_PTR, 16, values));
        let buffer = Memory(buffer.unwrap());
        let address: u64 = info!(clGetMemObjectInfo(buffer.0, ADDRESS)).unwrap()[0];
        status(set(kernel.0, 0, address + 4)).unwrap();
        buffer
    };
    cl.run(&kernel, &[], &[3], &[]);
    assert_eq!(cl.read::<u32>(&buffer), [7, 7, 8, 9]);
});
