//! The runtime's side of the Gen device, on simulated GPUs with every check on.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::path::Path;
use std::ptr::{null, null_mut};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Memory, Sandbox, artifact, create, info};

use crate::gen_pacing::batches;

/// One GPU with a shared last-level cache and one without, which also completes its work late.
fn on_both_kinds(child: fn()) {
    Sandbox::new().gensim("tgl", &[]).run(child);
    Sandbox::new().gensim("bxt", &["--async"]).run(child);
}

const ADD: &str = "kernel void add(global int *numbers, int amount) { numbers[get_global_id(0)] += amount; }";

fn pattern(size: usize) -> Vec<u8> {
    (0..size).map(|index| (index % 251) as u8).collect()
}

#[test]
fn copies_and_fills_run_on_the_gpu_at_every_alignment() {
    Sandbox::new().env("CRULLER_DUMP", "dump").gensim("bxt", &["--async"]).run(|| {
        const SIZE: usize = 12_800;
        let mut walkers = 0;
        let mut has_launched = || {
            let now = batches(Path::new(".")).concat().matches("GPGPU_WALKER").count();
            std::mem::replace(&mut walkers, now) < now
        };
        let cl = Cl::new();
        let (original, mut expected) = (pattern(SIZE), vec![0xee; SIZE]);
        let (source, target) = (cl.buffer(&original), cl.buffer(&expected));
        for (from, to, size) in [(0, 0, 4112), (4, 8, 100), (3, 19, 9000), (1, 2, 4200), (7, 7, 1)] {
            // SAFETY: the buffers are live.
            status(unsafe { clEnqueueCopyBuffer(cl.queue, source.0, target.0, from, to, size, 0, null(), null_mut()) })
                .unwrap();
            expected[to..to + size].copy_from_slice(&original[from..from + size]);
            assert_eq!(cl.read::<u8>(&target), expected, "a copy of {size} bytes from {from} to {to}");
            assert!(has_launched());
        }
        for (width, to, size) in [(1, 5, 4099), (2, 16, 64), (4, 4, 8), (16, 32, 4800), (128, 128, 8960)] {
            let data = original[9..].as_ptr().cast();
            // SAFETY: the buffer is live, and the pattern has the size that is given.
            status(unsafe { clEnqueueFillBuffer(cl.queue, target.0, data, width, to, size, 0, null(), null_mut()) })
                .unwrap();
            expected[to..to + size].chunks_mut(width).for_each(|chunk| chunk.copy_from_slice(&original[9..9 + width]));
            assert_eq!(cl.read::<u8>(&target), expected, "a fill of {size} bytes at {to} with {width}");
            assert!(has_launched());
        }
    });
}

#[test]
fn images_with_padded_slices_are_copied_filled_and_sampled() {
    on_both_kinds(|| {
        let cl = Cl::new();
        let pixels = Vec::from_iter(0..45);
        let source = cl.image(CL_R, CL_SIGNED_INT32, &[5, 3, 3], &pixels).unwrap();
        let target = cl.image(CL_R, CL_SIGNED_INT32, &[5, 3, 3], &[0; 45]).unwrap();
        let (from, to, size, colour) = ([0, 0, 0], [1, 1, 1], [4, 2, 2], [-7; 4]);
        // SAFETY: the images are live, and each array has the three or four elements that are read.
        unsafe {
            let (from, to, size, colour) = (from.as_ptr(), to.as_ptr(), size.as_ptr(), colour.as_ptr().cast());
            status(clEnqueueCopyImage(cl.queue, source.0, target.0, from, to, size, 0, null(), null_mut())).unwrap();
            status(clEnqueueFillImage(cl.queue, target.0, colour, from, [2, 2, 2].as_ptr(), 0, null(), null_mut()))
                .unwrap();
        }
        let expected = Vec::from_iter((0..45).map(|index| match [index % 5, index / 5 % 3, index / 15] {
            place if place.iter().all(|&at| at < 2) => -7,
            place if !place.contains(&0) => index - 21,
            _ => 0,
        }));
        let source = "kernel void flatten(read_only image3d_t image, global int *out) {
            int i = get_global_id(0);
            out[i] = read_imagei(image, (int4)(i % 5, i / 5 % 3, i / 15, 0)).x;
        }";
        let out = cl.buffer(&[1; 45]);
        cl.run(&cl.build(source, "").kernel("flatten"), &[&target, &out], &[45], &[]);
        assert_eq!((&cl.read::<i32>(&out), &cl.read_image::<i32>(&target)), (&expected, &expected));
    });
}

#[test]
fn the_applications_memory_is_used_in_place_only_where_it_fills_its_cache_lines() {
    #[repr(align(64))]
    struct Aligned([i32; 96]);
    let child = || {
        let cl = Cl::new();
        let kernel = cl.build(ADD, "").kernel("add");
        for (first, count, is_in_place) in [(16, 32, true), (17, 32, false), (16, 31, false)] {
            let mut host = Box::new(Aligned([1; 96]));
            let start = host.0[first..].as_mut_ptr();
            // SAFETY: the buffer is released before `host`, and the host reads only when the queue is idle.
            unsafe {
                let buffer =
                    Memory(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 4 * count, start.cast())).unwrap());
                cl.run(&kernel, &[&buffer, &2], &[count], &[]);
                assert_eq!(start.read_volatile() == 3, is_in_place);
                let mapped = create!(clEnqueueMapBuffer(
                    cl.queue,
                    buffer.0,
                    CL_TRUE,
                    CL_MAP_READ,
                    0,
                    4 * count,
                    0,
                    null(),
                    null_mut()
                ));
                assert_eq!(mapped, Ok(start.cast()));
            }
            assert_eq!(
                host.0,
                std::array::from_fn(|index| if (first..first + count).contains(&index) { 3 } else { 1 })
            );
        }
    };
    Sandbox::new().gensim("skl", &[]).run(child);
}

#[test]
fn many_launches_share_batches_and_have_ordered_times() {
    const LAUNCHES: usize = 300;
    let sandbox = Sandbox::new().env("CRULLER_DUMP", "dump").gensim("bdw", &["--async", "--instruction-time", "10"]);
    sandbox.run(|| {
        let cl = Cl::new();
        let (kernel, numbers) = (cl.build(ADD, "").kernel("add"), cl.buffer(&[0; 8]));
        kernel.set(0, &numbers).and(kernel.set(1, &1)).unwrap();
        // SAFETY: every object is live, and each list has the length that is given.
        let times = unsafe {
            let queue = create!(clCreateCommandQueue(cl.context, cl.device, CL_QUEUE_PROFILING_ENABLE)).unwrap();
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            let mut events = [null_mut(); LAUNCHES];
            for event in &mut events {
                status(clEnqueueNDRangeKernel(queue, kernel.0, 1, null(), &8, null(), 1, &gate, event)).unwrap();
            }
            status(clSetUserEventStatus(gate, CL_COMPLETE)).and(status(clFinish(queue))).unwrap();
            let moments = [
                CL_PROFILING_COMMAND_QUEUED,
                CL_PROFILING_COMMAND_SUBMIT,
                CL_PROFILING_COMMAND_START,
                CL_PROFILING_COMMAND_END,
            ];
            events
                .map(|event| moments.map(|moment| -> u64 { info!(clGetEventProfilingInfo(event, moment)).unwrap()[0] }))
        };
        assert!(times.iter().all(|times| times.is_sorted() && times[2] < times[3]), "{times:?}");
        assert!(times.windows(2).all(|pair| pair[0][3] <= pair[1][2]), "{times:?}");
        assert_eq!(cl.read::<i32>(&numbers), [LAUNCHES as i32; 8]);
    });
    let batches = batches(sandbox.folder()).len();
    assert!((2..10).contains(&batches), "{batches} batches");
}

#[test]
fn the_edges_of_a_non_uniform_range_have_their_own_sizes() {
    on_both_kinds(|| {
        let source = "kernel void sizes(global int *out) {
            out[get_global_linear_id()] = get_local_size(0) + 10 * get_local_size(1) + 100 * get_local_size(2)
                + 1000 * (get_group_id(0) + get_group_id(1) + get_group_id(2)) + 10000 * get_enqueued_local_size(0);
        }";
        let cl = Cl::new();
        let out = cl.buffer(&[0; 9 * 5 * 3]);
        cl.run(&cl.build(source, "-cl-std=CL3.0").kernel("sizes"), &[&out], &[9, 5, 3], &[4, 3, 2]);
        let expected = (0..9 * 5 * 3).map(|index| {
            let (x, y, z) = (index % 9 / 4, index / 9 % 5 / 3, index / 45 / 2);
            (9 - 4 * x).min(4) + 10 * (3 - y) + 100 * (2 - z) + 1000 * (x + y + z) + 40000
        });
        assert_eq!(cl.read::<i32>(&out), Vec::from_iter(expected));
    });
}

#[test]
fn shared_virtual_memory_has_the_hosts_addresses() {
    on_both_kinds(|| {
        let cl = Cl::new();
        let source =
            "kernel void follow(global ulong *cell, global int *middle) { *(global int *)*cell += middle[-1]; }";
        let kernel = cl.build(source, "").kernel("follow");
        // SAFETY: each allocation has 64 bytes, and the host touches them only while they are mapped.
        unsafe {
            let [cell, far, near] = [0; 3].map(|_| clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 64, 0));
            let mapped = |pointer: *mut c_void, touch: &dyn Fn()| {
                status(clEnqueueSVMMap(
                    cl.queue,
                    CL_TRUE,
                    CL_MAP_READ | CL_MAP_WRITE,
                    pointer,
                    64,
                    0,
                    null(),
                    null_mut(),
                ))
                .unwrap();
                touch();
                status(clEnqueueSVMUnmap(cl.queue, pointer, 0, null(), null_mut())).unwrap();
            };
            mapped(cell, &|| cell.cast::<*mut c_void>().write(far));
            mapped(far, &|| far.cast::<i32>().write(40));
            mapped(near, &|| near.cast::<i32>().write(2));
            status(clSetKernelArgSVMPointer(kernel.0, 0, cell)).unwrap();
            status(clSetKernelArgSVMPointer(kernel.0, 1, near.byte_add(4))).unwrap();
            cl.run(&kernel, &[], &[1], &[]);
            mapped(far, &|| assert_eq!(far.cast::<i32>().read(), 42));
        }
    });
}

#[test]
fn a_kernel_follows_pointers_through_shared_allocations_of_every_size() {
    on_both_kinds(|| {
        let cl = Cl::new();
        let source = "kernel void walk(global ulong *link, global int *count) {
            for (; link; link = (global ulong *)*link) ++*count;
        }";
        let (kernel, count) = (cl.build(source, "").kernel("walk"), cl.buffer(&[0]));
        kernel.set(1, &count).unwrap();
        let sizes = [8, 5000, 200 << 10, 300 << 10].repeat(12);
        // The second round reuses what the first has freed, and each launch follows new allocations.
        for _ in 0..2 {
            let mut links: Vec<*mut c_void> = Vec::new();
            // SAFETY: each allocation has room for a pointer, and is freed once the queue is idle.
            unsafe {
                for &size in &sizes {
                    let (link, next) = (clSVMAlloc(cl.context, 0, size, 0), links.last().map_or(0, |it| it.addr()));
                    let from = (&raw const next).cast();
                    status(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, link, from, 8, 0, null(), null_mut())).unwrap();
                    status(clSetKernelArgSVMPointer(kernel.0, 0, link)).unwrap();
                    cl.enqueue(&kernel, &[], &[1], &[]).unwrap();
                    links.push(link);
                }
                cl.finish().unwrap();
                links.into_iter().for_each(|link| clSVMFree(cl.context, link));
            }
        }
        assert_eq!(cl.read::<u32>(&count), [(sizes.len() * (sizes.len() + 1)) as u32]);
    });
}

#[test]
fn a_context_holds_the_cpu_and_the_gpu_together() {
    let child = || {
        let platform = Cl::new().platform;
        let mut devices = [null_mut(); 2];
        // SAFETY: the list has room for two devices, and each `Cl` is given a reference of its own to the context.
        let [cpu, gpu] = unsafe {
            status(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut())).unwrap();
            let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
            status(clRetainContext(context)).unwrap();
            devices.map(|device| Cl {
                platform,
                device,
                context,
                queue: create!(clCreateCommandQueue(context, device, 0)).unwrap(),
            })
        };
        assert_eq!(gpu.device_info::<cl_device_type>(CL_DEVICE_TYPE), CL_DEVICE_TYPE_GPU);
        let (kernel, numbers) = (cpu.build(ADD, "").kernel("add"), cpu.buffer(&[0; 100]));
        for (device, amount) in [(&gpu, 1), (&cpu, 20), (&gpu, 300), (&cpu, 4000)] {
            device.run(&kernel, &[&numbers, &amount], &[100], &[]);
        }
        assert_eq!(gpu.read::<i32>(&numbers), [4321; 100]);
    };
    for device in ["icl", "bxt"] {
        Sandbox::new().gensim(device, &[]).env("CRULLER_DEVICES", "cpu,gen").run(child);
    }
}

#[test]
fn a_dma_buf_carries_a_buffer_to_another_context() {
    type Export = unsafe extern "C" fn(cl_context, cl_mem, *mut i32) -> cl_int;
    type HandOver =
        unsafe extern "C" fn(cl_command_queue, u32, *const cl_mem, u32, *const cl_event, *mut cl_event) -> cl_int;
    Sandbox::new().gensim("skl", &["--async"]).run(|| {
        let (owner, user) = (Cl::new(), Cl::new());
        let (original, mut descriptor) = (owner.buffer(&[5; 64]), -1);
        // SAFETY: each function has the type that its extension gives it, and the objects are live.
        unsafe {
            let find = |name: &CStr| clGetExtensionFunctionAddressForPlatform(owner.platform, name.as_ptr());
            let export = transmute::<*mut c_void, Option<Export>>(find(c"clGetMemObjectFdIntel")).unwrap();
            let [acquire, release] =
                [c"clEnqueueAcquireExternalMemObjectsKHR", c"clEnqueueReleaseExternalMemObjectsKHR"]
                    .map(|name| transmute::<*mut c_void, Option<HandOver>>(find(name)).unwrap());
            status(export(owner.context, original.0, &mut descriptor)).unwrap();
            let import = |descriptor: i32, size| {
                let (devices, dma_buf) = (CL_MEM_DEVICE_HANDLE_LIST_KHR, CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR.into());
                let properties = [devices, user.device as u64, 0, dma_buf, descriptor as u64, 0];
                create!(clCreateBufferWithProperties(user.context, properties.as_ptr(), 0, size, null_mut()))
                    .map(Memory)
            };
            assert_eq!(import(libc::STDIN_FILENO, 256).err(), Some(CL_INVALID_VALUE));
            assert_eq!(import(descriptor, 1 << 20).err(), Some(CL_INVALID_BUFFER_SIZE));
            let imported = import(descriptor, 256).unwrap();
            assert_eq!(libc::fcntl(descriptor, libc::F_GETFD), -1, "a successful import takes the descriptor");

            assert_eq!(acquire(owner.queue, 1, &original.0, 0, null(), null_mut()), CL_INVALID_MEM_OBJECT);
            status(acquire(user.queue, 1, &imported.0, 0, null(), null_mut())).unwrap();
            user.run(&user.build(ADD, "").kernel("add"), &[&imported, &2], &[64], &[]);
            status(release(user.queue, 1, &imported.0, 0, null(), null_mut())).and(user.finish()).unwrap();
        }
        assert_eq!(owner.read::<i32>(&original), [7; 64]);
    });
}

#[test]
fn the_selftest_passes_and_stops_at_a_hang() {
    let report = Sandbox::new().gensim("skl", &[]).execute(artifact("cruller"), &["selftest"]).success().stdout;
    assert!(report.contains("8086:1912") && report.ends_with("27 passed, 0 failed, 0 skipped\n"), "{report}");
    let hung = Sandbox::new().gensim("skl", &["--fault", "hang:2"]).execute(artifact("cruller"), &["selftest"]);
    assert_eq!(hung.status.code(), Some(1));
    assert!(hung.stdout.ends_with("1 passed, 1 failed, 25 skipped\n"), "{}", hung.stdout);
}

#[test]
fn a_command_is_not_said_to_run_before_the_one_it_waits_for_has_ended() {
    Sandbox::new().gensim("skl", &["--async"]).run(|| {
        let cl = Cl::new();
        let (buffer, mut events) = (cl.buffer(&[0; 4096]), [null_mut(); 8]);
        let kernel = cl.build(ADD, "").kernel("add");
        kernel.set(0, &buffer).and(kernel.set(1, &1)).unwrap();
        // SAFETY: the objects are live, and each call has room for the one event that it returns.
        unsafe {
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            let mut before = gate;
            for event in &mut events {
                status(clEnqueueNDRangeKernel(cl.queue, kernel.0, 1, null(), &4096, null(), 1, &before, event))
                    .unwrap();
                before = *event;
            }
            status(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
            status(clFlush(cl.queue)).unwrap();
        }
        let status_of = |event| -> cl_int {
            // SAFETY: the events are never released.
            unsafe { info!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)) }.unwrap()[0]
        };
        while status_of(events[7]) != CL_COMPLETE {
            for pair in events.windows(2) {
                let (later, earlier) = (status_of(pair[1]), status_of(pair[0]));
                assert!(later > CL_RUNNING || earlier == CL_COMPLETE, "{later} after {earlier}");
            }
        }
    });
}
