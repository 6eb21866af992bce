//! Transfers, views and mappings.

use std::ptr::{null, null_mut};

use cruller_tests::{Cl, Memory, Sandbox, create, info, raw::*};

use super::INCREMENT;

pub fn sub_buffer(parent: &Memory, origin: usize, size: usize) -> Memory {
    let region = cl_buffer_region { origin, size };
    // SAFETY: the parent is alive, and the region is of the named type.
    Memory(
        unsafe { create!(clCreateSubBuffer(parent.0, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast())) }
            .unwrap(),
    )
}

/// A copy between two buffers with these pitches.
fn copy_rectangle(
    cl: &Cl,
    [from, to]: [(&Memory, [usize; 3]); 2],
    region: [usize; 3],
    [row, slice]: [usize; 2],
) -> cl_int {
    let (from_origin, to_origin, region) = (from.1.as_ptr(), to.1.as_ptr(), region.as_ptr());
    // SAFETY: the objects are alive, and each array has three values.
    unsafe {
        clEnqueueCopyBufferRect(
            cl.queue,
            from.0.0,
            to.0.0,
            from_origin,
            to_origin,
            region,
            row,
            slice,
            row,
            slice,
            0,
            null(),
            null_mut(),
        )
    }
}

#[test]
fn large_copies_and_fills_are_exact_on_several_threads() {
    Sandbox::new().env("CRULLER_THREADS", "3").run(|| {
        const ROW: usize = 2053;
        const SLICE: usize = ROW * 500;
        let cl = Cl::new();
        let source: Vec<u8> = (0..251).cycle().take(3 * SLICE).collect();
        let (from, mut expected) = (cl.buffer(&source), vec![0u8; source.len()]);
        let to = cl.buffer(&expected);

        let (pattern, filled): (Vec<u8>, _) = ((1..=128).collect(), 128..128 * 23_001);
        // SAFETY: the objects are alive, and the pattern has this size.
        let code = unsafe {
            clEnqueueFillBuffer(
                cl.queue,
                to.0,
                pattern.as_ptr().cast(),
                128,
                filled.start,
                filled.len(),
                0,
                null(),
                null_mut(),
            )
        };
        status(code).unwrap();
        expected[filled].chunks_mut(128).for_each(|chunk| chunk.copy_from_slice(&pattern));

        status(copy_rectangle(&cl, [(&from, [3, 1, 0]), (&to, [40, 7, 1])], [1999, 480, 2], [ROW, SLICE])).unwrap();
        for row in (0..2).flat_map(|z| (0..480).map(move |y| z * SLICE + y * ROW)) {
            expected[row + 40 + 7 * ROW + SLICE..][..1999].copy_from_slice(&source[row + 3 + ROW..][..1999]);
        }
        assert!(cl.read::<u8>(&to) == expected);
    });
}

#[test]
fn large_buffers_start_in_different_cache_sets_and_are_reused() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        // SAFETY: the objects are alive.
        let make = || unsafe {
            let buffer = Memory(create!(clCreateBuffer(cl.context, 0, 4 << 20, null_mut())).unwrap());
            let start =
                create!(clEnqueueMapBuffer(cl.queue, buffer.0, CL_TRUE, CL_MAP_WRITE, 0, 1, 0, null(), null_mut()));
            (buffer, start.unwrap().cast::<u8>())
        };
        let (first, second) = (make(), make());
        assert_ne!(first.1.addr() % 4096, second.1.addr() % 4096);
        // SAFETY: each byte is mapped. New pages would hold 0.
        unsafe {
            first.1.write(7);
            drop(first);
            let third = make();
            assert_eq!(third.1.read(), 7);
        }
    });
}

#[test]
fn memory_follows_the_address_space_limit_and_running_out_is_an_error() {
    Sandbox::new().run(|| {
        const LIMIT: u64 = 2 << 30;
        // SAFETY: the call reads one `rlimit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: LIMIT, rlim_max: LIMIT }) }, 0);
        let cl = Cl::new();
        let [total, largest] =
            [CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE].map(|name| cl.device_info::<u64>(name));
        assert_eq!([total, largest], [LIMIT / 4 * 3, LIMIT / 4]);
        // SAFETY: the context is alive.
        let buffers = [(); 4]
            .map(|()| unsafe { create!(clCreateBuffer(cl.context, 0, largest as usize, null_mut())) }.map(Memory));
        assert_eq!(buffers.map(|buffer| buffer.err()), [None, None, None, Some(CL_MEM_OBJECT_ALLOCATION_FAILURE)]);
    });
}

#[test]
fn a_copy_is_refused_exactly_when_its_bytes_overlap() {
    const PITCHES: [usize; 2] = [6, 24];
    let (cl, mut random) = (Cl::new(), fastrand::Rng::with_seed(1));
    let whole = cl.buffer(&[0u8; 512]);
    let views = [(0, sub_buffer(&whole, 0, 384)), (128, sub_buffer(&whole, 128, 384))];
    let mut verdicts = [0; 2];
    for _ in 0..2000 {
        let region = [random.usize(1..=6), random.usize(1..=4), random.usize(1..=3)];
        let [from, to] =
            [(); 2].map(|()| (&views[random.usize(..2)], [random.usize(..6), random.usize(..4), random.usize(..8)]));
        let [first, second] = [from, to].map(|((start, _), [x, y, z])| {
            let rows = (0..region[1] * region[2])
                .map(|row| (y + row % region[1]) * PITCHES[0] + (z + row / region[1]) * PITCHES[1]);
            rows.flat_map(|row| start + row + x..start + row + x + region[0]).collect::<Vec<_>>()
        });
        let overlap = first.iter().any(|byte| second.contains(byte));
        let code = copy_rectangle(&cl, [(&from.0.1, from.1), (&to.0.1, to.1)], region, PITCHES);
        assert_eq!(code, if overlap { CL_MEM_COPY_OVERLAP } else { CL_SUCCESS });
        verdicts[usize::from(overlap)] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 100), "{verdicts:?}");
    cl.finish().unwrap();
}

#[test]
fn transfers_of_no_bytes_succeed_and_change_nothing() {
    let cl = Cl::new();
    let (data, mut host) = (cl.buffer(&[1, 2]), 7);
    let (queue, pointer) = (cl.queue, (&raw mut host).cast());
    // SAFETY: the objects are alive, and the queue is finished before `host` goes.
    let codes = unsafe {
        [
            clEnqueueCopyBuffer(queue, data.0, data.0, 0, 4, 0, 0, null(), null_mut()),
            clEnqueueFillBuffer(queue, data.0, pointer, 4, 0, 0, 0, null(), null_mut()),
            clEnqueueWriteBuffer(queue, data.0, CL_TRUE, 8, 0, pointer, 0, null(), null_mut()),
            clEnqueueReadBuffer(queue, data.0, CL_TRUE, 0, 0, pointer, 0, null(), null_mut()),
        ]
    };
    assert_eq!((codes, cl.read::<i32>(&data), host), ([CL_SUCCESS; 4], vec![1, 2], 7));
}

#[test]
fn a_host_pointer_is_used_in_place_through_views_and_mappings() {
    let (cl, mut host) = (Cl::new(), vec![0i32; 257]);
    // Aligned for its elements and no more.
    let start = host[1..].as_mut_ptr();
    // SAFETY: `host` outlives the buffer, and is read only after the queue is idle.
    unsafe {
        let whole = Memory(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 1024, start.cast())).unwrap());
        let view = sub_buffer(&whole, 128, 512);
        drop(whole);
        cl.run(&cl.build(INCREMENT, "").kernel("increment"), &[&view], &[128], &[]);
        let mapped =
            create!(clEnqueueMapBuffer(cl.queue, view.0, CL_TRUE, CL_MAP_READ, 8, 4, 0, null(), null_mut())).unwrap();
        assert_eq!(mapped, start.add(34).cast());
        assert_eq!(info!(clGetMemObjectInfo(view.0, CL_MEM_MAP_COUNT)), Ok(vec![1u32]));
        let unmap = || clEnqueueUnmapMemObject(cl.queue, view.0, mapped, 0, null(), null_mut());
        assert_eq!([unmap(), unmap()], [CL_SUCCESS, CL_INVALID_VALUE]);
        cl.finish().unwrap();
    }
    assert_eq!(host, [vec![0; 33], vec![1; 128], vec![0; 96]].concat());
}

#[test]
fn an_image_of_a_buffer_shares_its_rows() {
    let cl = Cl::new();
    let buffer = cl.buffer(&[9u16; 12]);
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_HALF_FLOAT };
    // SAFETY: zero is a value of every field; the objects are alive, and the arrays have their sizes.
    unsafe {
        let shape = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: 3,
            image_height: 3,
            image_row_pitch: 8,
            buffer: buffer.0,
            ..std::mem::zeroed()
        };
        let too_tall = cl_image_desc { image_height: 4, ..shape };
        assert_eq!(create!(clCreateImage(cl.context, 0, &format, &too_tall, null_mut())), Err(CL_INVALID_IMAGE_SIZE));
        let image = Memory(create!(clCreateImage(cl.context, 0, &format, &shape, null_mut())).unwrap());
        let (colour, origin, region) = ([1.0f32; 4], [1, 1, 0], [2, 2, 1]);
        let code = clEnqueueFillImage(
            cl.queue,
            image.0,
            colour.as_ptr().cast(),
            origin.as_ptr(),
            region.as_ptr(),
            0,
            null(),
            null_mut(),
        );
        status(code).unwrap();
    }
    const ONE: u16 = 0x3c00;
    assert_eq!(cl.read::<u16>(&buffer), [9, 9, 9, 9, 9, ONE, ONE, 9, 9, ONE, ONE, 9]);
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_addresses_for_buffers() {
    #[repr(C)]
    struct Arguments(i32, *mut i32);
    unsafe extern "C" fn store(arguments: *mut std::ffi::c_void) {
        // SAFETY: these are the arguments from below, whose buffer has two elements.
        unsafe {
            let Arguments(value, data) = arguments.cast::<Arguments>().read();
            data.add(1).write(value);
        }
    }
    let cl = Cl::new();
    let data = cl.buffer(&[0, 0]);
    let mut arguments = Arguments(7, data.0.cast());
    let (mut slot, size) = ((&raw const arguments.1).cast(), size_of::<Arguments>());
    // SAFETY: the slot is inside the arguments.
    let code = unsafe {
        clEnqueueNativeKernel(
            cl.queue,
            Some(store),
            (&raw mut arguments).cast(),
            size,
            1,
            &data.0,
            &mut slot,
            0,
            null(),
            null_mut(),
        )
    };
    status(code).unwrap();
    assert_eq!(cl.read::<i32>(&data), [0, 7]);
    assert_eq!(arguments.1, data.0.cast());
}

#[test]
fn a_fill_colour_ignores_the_callers_floating_point_mode() {
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
        safe fn fegetround() -> i32;
    }
    const MODE_BIT: i32 = if cfg!(target_arch = "aarch64") { 22 } else { 10 };
    let cl = Cl::new();
    let image = cl.image(CL_RGBA, CL_UNORM_INT8, &[1, 1], &[0u32]).unwrap();
    // In single precision, 255 times these is 127.5, 2.5, 76.5 and 25.5, of which only the first is exact.
    let (colour, origin, region) = ([0.5f32, 2.5 / 255.0, 0.3, 0.1], [0; 3], [1; 3]);
    for mode in [1 << MODE_BIT, 2 << MODE_BIT, 3 << MODE_BIT] {
        let (colour, origin, region) = (colour.as_ptr().cast(), origin.as_ptr(), region.as_ptr());
        fesetround(mode);
        // SAFETY: the objects are alive, and the arrays have their sizes.
        let code = unsafe { clEnqueueFillImage(cl.queue, image.0, colour, origin, region, 0, null(), null_mut()) };
        let mode_afterwards = fegetround();
        fesetround(0);
        assert_eq!((code, mode_afterwards, cl.read_image::<u8>(&image)), (CL_SUCCESS, mode, vec![128, 2, 76, 26]));
    }
}

#[test]
fn new_memory_holds_nothing_of_another_context() {
    let child = || {
        for size in [100 << 10, 4 << 20].repeat(2) {
            let (first, second, secret) = (Cl::new(), Cl::new(), vec![0x5au8; size]);
            drop(first.buffer(&secret));
            // SAFETY: the objects are alive, and the shared memory is read while it is mapped.
            unsafe {
                let buffer = Memory(create!(clCreateBuffer(second.context, 0, size, null_mut())).unwrap());
                assert!(!second.read::<u8>(&buffer).contains(&0x5a), "a buffer of {size} bytes");
                drop(first.buffer(&secret));
                let shared = clSVMAlloc(second.context, CL_MEM_READ_WRITE, size, 0);
                status(clEnqueueSVMMap(second.queue, CL_TRUE, CL_MAP_READ, shared, size, 0, null(), null_mut()))
                    .unwrap();
                assert!(!std::slice::from_raw_parts(shared.cast::<u8>(), size).contains(&0x5a), "{size} shared bytes");
            }
        }
    };
    Sandbox::new().run(child);
    for gpu in Sandbox::gpus_beside_cpu(&["skl"]) {
        gpu.run(child);
    }
}

#[test]
fn unset_arrays_hold_nothing_of_another_context() {
    const SECRET: u32 = 0x5ec2e7;
    fn reads_no_secret(space: &str) {
        let source = format!(
            "kernel void k(global uint *out, uint secret) {{
                {space} volatile uint array[4096];
                for (uint i = 0; i < 4096; i++)
                    if (secret) array[i] = secret; else out[i] = array[i];
            }}"
        );
        let [_, seen] = [SECRET, 0].map(|secret| {
            let cl = Cl::new();
            let out = cl.buffer(&[1u32; 4096]);
            cl.run(&cl.build(&source, "").kernel("k"), &[&out, &secret], &[1], &[1]);
            cl.read::<u32>(&out)
        });
        assert!(!seen.contains(&SECRET) && !seen.contains(&1), "{space} memory");
    }
    Sandbox::new().run(|| ["private", "local"].into_iter().for_each(reads_no_secret));
    for gpu in Sandbox::gpus_beside_cpu(&["skl"]) {
        gpu.run(|| reads_no_secret("private"));
    }
}
