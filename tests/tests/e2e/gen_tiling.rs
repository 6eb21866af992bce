//! Tiled images on the Gen device: its own, and those of VA-API.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Sandbox, create, project_file};

use crate::runtime::extension;

/// Neither side is whole tiles.
const SIZE: [usize; 2] = [150, 37];
const PIXELS: usize = SIZE[0] * SIZE[1];

const KERNELS: &str = "
    kernel void bump(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(to, at, read_imageui(from, at) + 1);
    }
    kernel void shape(read_only image2d_t image, global uint *out) {
        out[0] = get_local_size(0), out[1] = get_local_size(1);
    }";

fn pixels() -> Vec<u16> {
    (0..PIXELS as u16).collect()
}

/// The index of each pixel of a rectangle, row by row.
fn within([left, top, _]: [usize; 3], [width, height, _]: [usize; 3]) -> impl Iterator<Item = usize> {
    (top..top + height).flat_map(move |y| (left..left + width).map(move |x| y * SIZE[0] + x))
}

#[test]
fn every_transfer_finds_the_pixels_that_kernels_do() {
    let child = || {
        let cl = Cl::new();
        let bump = cl.build(KERNELS, "").kernel("bump");
        let [source, target, seen] = [0; 3].map(|_| cl.image(CL_R, CL_UNSIGNED_INT16, &SIZE, &pixels()).unwrap());
        let (staged, mut expected) = (cl.buffer(&[0u16; PIXELS]), pixels());
        let check = |expected: &[u16], what: &str| {
            cl.run(&bump, &[&target, &seen], &SIZE, &[]);
            assert!(cl.read_image::<u16>(&seen).iter().map(|pixel| pixel - 1).eq(expected.iter().copied()), "{what}");
        };
        // Rows of whole columns, of dwords and of odd words.
        for (from, to, size) in [([8, 1, 0], [64, 3, 0], [80, 33, 1]), ([2, 30, 0], [6, 0, 0], [70, 5, 1])]
            .into_iter()
            .chain([([1, 2, 0], [90, 31, 0], [59, 6, 1])])
        {
            let [from_at, to_at, region] = [&from, &to, &size].map(|triple| triple.as_ptr());
            let mut paste = |value: &dyn Fn(usize) -> u16, what| {
                within(from, size).zip(within(to, size)).for_each(|(from, to)| expected[to] = value(from));
                check(&expected, what);
            };
            let (queue, none, no_event) = (cl.queue, null(), null_mut());
            // SAFETY: the objects are live, each triple has three elements, and the host's memory holds the region.
            unsafe {
                status(clEnqueueCopyImage(queue, source.0, target.0, from_at, to_at, region, 0, none, no_event))
                    .unwrap();
                paste(&|from| from as u16, "a copy");
                let colour = [7u32; 4].as_ptr().cast();
                status(clEnqueueFillImage(queue, target.0, colour, to_at, region, 0, none, no_event)).unwrap();
                paste(&|_| 7, "a fill");
                status(clEnqueueCopyImageToBuffer(queue, source.0, staged.0, from_at, region, 2, 0, none, no_event))
                    .and(status(clEnqueueCopyBufferToImage(
                        queue, staged.0, target.0, 2, to_at, region, 0, none, no_event,
                    )))
                    .unwrap();
                paste(&|from| from as u16, "copies by way of a buffer");
                let data = Vec::from_iter(within(from, size).map(|from| from as u16 + 9));
                let data = data.as_ptr().cast();
                status(clEnqueueWriteImage(queue, target.0, CL_TRUE, to_at, region, 0, 0, data, 0, none, no_event))
                    .unwrap();
                paste(&|from| from as u16 + 9, "a write");
                let (mut pitch, flags) = (0, CL_MAP_READ | CL_MAP_WRITE);
                let mapped = create!(clEnqueueMapImage(
                    queue,
                    target.0,
                    CL_TRUE,
                    flags,
                    to_at,
                    region,
                    &mut pitch,
                    null_mut(),
                    0,
                    none,
                    no_event
                ))
                .unwrap();
                for (x, y) in (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| (x, y))) {
                    *mapped.byte_add(y * pitch).cast::<u16>().add(x) += 1;
                }
                status(clEnqueueUnmapMemObject(queue, target.0, mapped, 0, none, no_event)).unwrap();
                paste(&|from| from as u16 + 10, "a map");
            }
        }
    };
    Sandbox::new().gensim("tgl", &[]).run(child);
    Sandbox::new().gensim("bxt", &["--async"]).run(child);
    // It swizzles its tiles.
    Sandbox::new().gensim("hsw", &[]).run(child);
}

#[test]
fn a_thread_of_a_default_group_touches_few_cache_lines() {
    let sandbox = Sandbox::new().gensim("skl", &["--stats", "counts"]);
    sandbox.run(|| {
        let cl = Cl::new();
        let (program, out) = (cl.build(KERNELS, ""), cl.buffer(&[0u32; 2]));
        let [from, to] = [0; 2].map(|_| cl.image(CL_R, CL_UNSIGNED_INT32, &[128; 2], &[0; 128 * 128]).unwrap());
        cl.run(&program.kernel("shape"), &[&from, &out], &[128; 2], &[]);
        assert!(matches!(cl.read::<u32>(&out)[..], [8, rows] if rows >= 4));
        cl.run(&program.kernel("bump"), &[&from, &to], &[128; 2], &[4, 16]);
    });
    // A line holds 4 by 4 pixels, of which a write takes half. In linear memory, 4 pixels would touch a line.
    let counts = std::fs::read_to_string(sandbox.folder().join("counts")).unwrap();
    let lines =
        counts.split("\"cache_lines\":").skip(1).map(|rest| rest.split(',').next().unwrap().parse::<u32>().unwrap());
    let first_kernel = 128 * 128 / 16;
    assert!(lines.sum::<u32>() <= first_kernel + 128 * 128 * 3 / 16, "{counts}");
}

#[test]
fn an_exported_image_is_linear() {
    Sandbox::new().gensim("skl", &["--async"]).run(|| {
        let cl = Cl::new();
        let export: unsafe extern "C" fn(cl_context, cl_mem, *mut i32) -> cl_int =
            extension(&cl, "clGetMemObjectFdIntel");
        let [from, to] = [0; 2].map(|_| cl.image(CL_R, CL_UNSIGNED_INT16, &SIZE, &pixels()).unwrap());
        let (bump, mut descriptor) = (cl.build(KERNELS, "").kernel("bump"), -1);
        cl.run(&bump, &[&from, &to], &SIZE, &[]);
        // SAFETY: the mapping is as large as the image, and is read only while the queue is idle.
        unsafe {
            status(export(cl.context, from.0, &mut descriptor)).unwrap();
            cl.run(&bump, &[&to, &from], &SIZE, &[]);
            let mapped: *mut c_void =
                libc::mmap(null_mut(), 2 * PIXELS, libc::PROT_READ, libc::MAP_SHARED, descriptor, 0);
            assert!(std::slice::from_raw_parts(mapped.cast::<u16>(), PIXELS).iter().copied().eq(2..PIXELS as u16 + 2));
        }
    });
}

#[test]
fn va_api_surfaces_are_images_unless_they_are_compressed() {
    const LINEAR: &str = "0";
    const Y_TILED: &str = "0x0100000000000002";
    const COMPRESSED: &str = "0x0100000000000007";
    let built = Sandbox::new();
    let [driver, application] = ["tests/gensim/va/driver.c", "tests/tests/e2e/gen_media.c"].map(project_file);
    built.execute("cc", &["-shared", "-fPIC", "-o", "standin_drv_video.so", driver.to_str().unwrap()]).success();
    built.execute("cc", &[application.to_str().unwrap(), "-o", "share", "-lOpenCL", "-lva", "-lva-drm"]).success();
    for (device, modifier, arguments) in [
        ("skl", Y_TILED, &[][..]),
        ("hsw", Y_TILED, &[]),
        ("bxt", Y_TILED, &[]),
        ("tgl", LINEAR, &[]),
        ("tgl", COMPRESSED, &["refused"]),
    ] {
        let sandbox = Sandbox::new().gensim(device, &["--async"]).env("STANDIN_MODIFIER", modifier);
        let sandbox = sandbox.env("LIBVA_DRIVERS_PATH", built.folder()).env("LIBVA_DRIVER_NAME", "standin");
        sandbox.execute(built.folder().join("share"), arguments).success();
    }
}
