//! Code that was fitted to one launch runs another only if that has the same facts.

use std::ptr::null_mut;

use cruller_tests::{Cl, Memory, Sampler, create, raw::*};

use super::{Probe, STRIDED, numbered, with_policy};

#[test]
fn the_stride_and_the_group_size_may_change() {
    with_policy("always").run(|| {
        let probe = Probe::new(STRIDED, "-cl-std=CL3.0");
        // The last group of 7 is short.
        let launches = [(1, 8), (2, 8), (3, 8), (1, 3), (1, 7), (1, 8)];
        assert_eq!(numbered(launches.map(|(stride, size)| probe.run_strided(stride, size))), [0, 1, 1, 2, 3, 0]);
    });
}

#[test]
fn the_shape_of_a_group_with_barriers_may_change() {
    const SOURCE: &str = "kernel void k(global ulong *version, global int *out) {
        local int ids[16];
        NOTE_VERSION;
        int own = get_local_id(1) * get_local_size(0) + get_local_id(0), id = get_global_id(1) * 16 + get_global_id(0);
        ids[own] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = ids[get_local_size(0) * get_local_size(1) - 1 - own];
    }";
    with_policy("always").run(|| {
        let probe = Probe::new(SOURCE, "");
        let out = probe.cl.buffer(&[0; 256]);
        let versions = [[8, 2], [2, 8], [1, 4], [8, 2]].map(|[width, height]| {
            let version = probe.run(&[&out], &[16, 16], &[width, height]);
            let opposite = (0..256).map(|id| (id ^ (width - 1) ^ (16 * (height - 1))) as i32);
            assert_eq!(probe.cl.read::<i32>(&out), Vec::from_iter(opposite), "{width}x{height}");
            version
        });
        assert_eq!(numbered(versions), [0, 1, 2, 0]);
    });
}

const SAMPLING: &str = "kernel void k(global ulong *version, global float4 *out, image2d_t image, sampler_t sampler) {
    NOTE_VERSION;
    out[get_global_id(0)] = read_imagef(image, sampler, (float2)(get_global_id(0) - 0.75f, 0.5f));
}";

fn sampler(cl: &Cl, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Sampler {
    // SAFETY: the context is alive.
    Sampler(unsafe { create!(clCreateSampler(cl.context, CL_FALSE, addressing, filter)) }.unwrap())
}

#[test]
fn the_format_of_an_image_may_change() {
    with_policy("always").run(|| {
        let probe = Probe::new(SAMPLING, "");
        let (cl, bytes) = (&probe.cl, [0u8, 0, 255, 255]);
        let (out, sampler) = (cl.buffer(&[0f32; 4]), sampler(cl, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST));
        let formats = [
            (CL_RGBA, CL_UNORM_INT8, 1, [0.0, 0.0, 1.0, 1.0]),
            (CL_BGRA, CL_UNORM_INT8, 1, [1.0, 0.0, 0.0, 1.0]),
            (CL_RG, CL_UNORM_INT16, 1, [0.0, 1.0, 0.0, 1.0]),
            (CL_RG, CL_UNORM_INT8, 2, [0.0, 0.0, 0.0, 1.0]),
            (CL_RGBA, CL_UNORM_INT8, 1, [0.0, 0.0, 1.0, 1.0]),
        ];
        let versions = formats.map(|(order, data_type, width, colour)| {
            let image = cl.image(order, data_type, &[width, 1], &bytes).unwrap();
            let version = probe.run(&[&out, &image, &sampler], &[1], &[]);
            assert_eq!(cl.read::<f32>(&out), colour, "{order:#x} {data_type:#x}");
            version
        });
        assert_eq!(numbered(versions), [0, 1, 2, 3, 0]);
    });
}

#[test]
fn the_sampler_may_change() {
    with_policy("always").run(|| {
        let probe = Probe::new(SAMPLING, "");
        let cl = &probe.cl;
        let (out, image) = (cl.buffer(&[0f32; 16]), cl.image(CL_R, CL_FLOAT, &[2, 1], &[4f32, 8.0]).unwrap());
        let samplers = [
            (CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, [4.0, 4.0, 8.0, 8.0]),
            (CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, [0.0, 4.0, 8.0, 0.0]),
            (CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, [0.0, 3.0, 7.0, 2.0]),
            (CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, [4.0, 4.0, 8.0, 8.0]),
        ];
        let versions = samplers.map(|(addressing, filter, reds)| {
            let version = probe.run(&[&out, &image, &sampler(cl, addressing, filter)], &[4], &[]);
            assert_eq!(
                Vec::from_iter(cl.read::<f32>(&out).into_iter().step_by(4)),
                reds,
                "{addressing:#x} {filter:#x}"
            );
            version
        });
        assert_eq!(numbered(versions), [0, 1, 2, 0]);
    });
}

const ITEMS: usize = 64;
/// A number of `int`s that is aligned well enough to start a sub-buffer.
const PAGE: usize = 1024;

fn sub_buffer(parent: &Memory, first: usize, count: usize) -> Memory {
    let region = cl_buffer_region { origin: 4 * first, size: 4 * count };
    // SAFETY: the parent is alive, and the region is of the kind that is named.
    let created =
        unsafe { create!(clCreateSubBuffer(parent.0, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast())) };
    Memory(created.unwrap())
}

#[test]
fn buffers_may_come_to_overlap() {
    const SOURCE: &str =
        "kernel void k(global ulong *version, global int *out, global int *a, global int *b, int skip) {
        NOTE_VERSION;
        int i = get_global_id(0);
        a[skip + i] = 1;
        b[i] = 2;
        out[i] = a[skip + i];
    }";
    with_policy("always").run(|| {
        let probe = Probe::new(SOURCE, "");
        let [out, whole, other] = [ITEMS, 2 * PAGE, PAGE].map(|count| probe.cl.buffer(&vec![0; count]));
        let [low, high, most] =
            [(0, PAGE), (PAGE, PAGE), (0, PAGE + ITEMS)].map(|(at, count)| sub_buffer(&whole, at, count));
        let launches = [
            (&whole, &other, 0, 1),
            (&low, &high, 0, 1),
            (&whole, &whole, 0, 2),
            (&whole, &high, PAGE, 2),
            (&low, &whole, 0, 2),
            (&most, &high, PAGE, 2),
            (&whole, &other, 0, 1),
        ];
        let versions = launches.map(|(a, b, skip, expected)| {
            let version = probe.run(&[&out, a, b, &(skip as i32)], &[ITEMS], &[]);
            assert_eq!(probe.cl.read::<i32>(&out), [expected; ITEMS], "{a:?} {b:?}");
            version
        });
        assert_eq!(numbered(versions), [0, 0, 1, 1, 1, 1, 0]);
    });
}

fn image_over(cl: &Cl, buffer: &Memory) -> Memory {
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_SIGNED_INT32 };
    // SAFETY: zero is the description's "not used", and the context and the buffer are alive.
    unsafe {
        let (image_type, image_width) = (CL_MEM_OBJECT_IMAGE1D_BUFFER, ITEMS);
        let shape = cl_image_desc { image_type, image_width, buffer: buffer.0, ..std::mem::zeroed() };
        Memory(create!(clCreateImage(cl.context, 0, &format, &shape, null_mut())).unwrap())
    }
}

#[test]
fn an_image_may_come_to_lie_over_a_buffer() {
    const SOURCE: &str =
        "kernel void k(global ulong *version, global int *out, global int *a, write_only image1d_buffer_t b) {
        NOTE_VERSION;
        int i = get_global_id(0);
        a[i] = 1;
        write_imagei(b, i, (int4)(2));
        out[i] = a[i];
    }";
    with_policy("always").run(|| {
        let probe = Probe::new(SOURCE, "");
        let [out, own, other] = [(); 3].map(|()| probe.cl.buffer(&[0; ITEMS]));
        let versions = [(&other, 1), (&own, 2), (&other, 1)].map(|(under, expected)| {
            let version = probe.run(&[&out, &own, &image_over(&probe.cl, under)], &[ITEMS], &[]);
            assert_eq!(probe.cl.read::<i32>(&out), [expected; ITEMS]);
            version
        });
        assert_eq!(numbered(versions), [0, 1, 0]);
    });
}

#[test]
fn the_facts_are_those_at_the_time_of_the_enqueue() {
    with_policy("always").run(|| {
        let probe = Probe::new(STRIDED, "");
        let Probe { cl, kernel, .. } = &probe;
        let outs = [(); 2].map(|()| cl.buffer(&[-1; 4]));
        probe.run(&[&cl.buffer(&[0; 4]), &1], &[2], &[1]);
        // SAFETY: the context, the queue and the event are alive, and the list has one event.
        unsafe {
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            status(clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut())).unwrap();
            for (out, stride) in outs.iter().zip([2, 1]) {
                kernel.set(1, out).and(kernel.set(2, &stride)).and(cl.enqueue(kernel, &[], &[2], &[1])).unwrap();
            }
            status(clSetUserEventStatus(gate, CL_COMPLETE)).and(status(clReleaseEvent(gate))).unwrap();
        }
        assert_eq!(outs.each_ref().map(|out| cl.read::<i32>(out)), [[0, -1, 1, -1], [0, 1, -1, -1]]);
    });
}

#[test]
fn a_kernel_whose_facts_keep_changing_stops_being_fitted() {
    with_policy("always").run(|| {
        let probe = Probe::new(STRIDED, "");
        let sizes = [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 24, 30, 40, 60, 120];
        let versions = numbered(sizes.map(|size| probe.run_strided(1 + size % 2, size)));
        let (early, late) = versions.split_at(sizes.len() / 2);
        assert!(
            early.starts_with(&[0, 1, 2]) && late.iter().all(|version| early.ends_with(&[*version])),
            "{versions:?}"
        );
    });
}

#[test]
fn program_variables_keep_their_values_whatever_the_facts() {
    const SOURCE: &str = "
        global int total = 5;
        global int *global where = &total;
        kernel void k(global ulong *version, global int *out, int add) {
            if (get_global_id(0) > 0) return;
            total += add * get_local_size(0);
            *out = *where;
        }";
    for policy in ["off", "auto", "always"] {
        with_policy(policy).run(|| {
            let probe = Probe::new(SOURCE, "-cl-std=CL3.0");
            let out = probe.cl.buffer(&[0]);
            for (add, size, total) in [(1, 4, 9), (2, 4, 17), (1, 2, 19), (1, 4, 23)] {
                probe.run(&[&out, &add], &[4], &[size]);
                assert_eq!(probe.cl.read::<i32>(&out), [total]);
            }
        });
    }
}
