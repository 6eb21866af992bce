//! Which mappings may exist side by side.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null, null_mut};

use cruller_tests::{Cl, Memory, create, info, raw::*};

use super::memory::sub_buffer;

fn map(cl: &Cl, buffer: &Memory, flags: cl_map_flags, range: Range<usize>) -> Result<*mut c_void, cl_int> {
    // SAFETY: the objects are alive.
    unsafe {
        create!(clEnqueueMapBuffer(
            cl.queue,
            buffer.0,
            CL_FALSE,
            flags,
            range.start,
            range.len(),
            0,
            null(),
            null_mut()
        ))
    }
}

fn unmap(cl: &Cl, memory: &Memory, address: *mut c_void) {
    // SAFETY: the objects are alive.
    status(unsafe { clEnqueueUnmapMemObject(cl.queue, memory.0, address, 0, null(), null_mut()) }).unwrap();
}

#[test]
fn no_byte_of_a_buffer_and_its_views_is_mapped_for_writing_twice() {
    let cl = Cl::new();
    let whole = cl.buffer(&[0u8; 512]);
    let (view, sibling) = (sub_buffer(&whole, 128, 256), sub_buffer(&whole, 256, 256));
    let first = map(&cl, &view, CL_MAP_WRITE, 100..200).unwrap();
    for flags in [CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION] {
        for (buffer, range) in [(&view, 199..200), (&whole, 0..229), (&whole, 0..512), (&sibling, 71..90)] {
            assert_eq!(map(&cl, buffer, flags, range), Err(CL_INVALID_OPERATION));
        }
    }
    // SAFETY: the buffer is alive.
    assert_eq!(unsafe { info!(clGetMemObjectInfo(whole.0, CL_MEM_MAP_COUNT)) }, Ok(vec![0u32]));
    map(&cl, &whole, CL_MAP_READ, 0..512).unwrap();
    map(&cl, &whole, CL_MAP_WRITE, 0..228).unwrap();
    map(&cl, &sibling, CL_MAP_WRITE, 72..256).unwrap();

    // Unmapping frees the bytes, and so do a failed call and the release of a view.
    unmap(&cl, &view, first);
    // SAFETY: the objects are alive, and the wait list is refused unread.
    let refused =
        unsafe { create!(clEnqueueMapBuffer(cl.queue, view.0, 0, CL_MAP_WRITE, 100, 9, 1, null(), null_mut())) };
    assert_eq!(refused, Err(CL_INVALID_EVENT_WAIT_LIST));
    cl.finish().unwrap();
    drop(sibling);
    map(&cl, &whole, CL_MAP_WRITE, 228..512).unwrap();
    cl.finish().unwrap();
}

#[test]
fn boxes_of_an_image_are_refused_exactly_when_they_share_a_pixel() {
    const SIDE: usize = 6;
    let (cl, mut random) = (Cl::new(), fastrand::Rng::with_seed(1));
    let image = cl.image(CL_RGBA, CL_UNORM_INT8, &[SIDE; 3], &[0u32; SIDE.pow(3)]).unwrap();
    let (mut open, mut verdicts) = (Vec::<([Range<usize>; 3], _)>::new(), [0; 2]);
    for _ in 0..2000 {
        let origin = [(); 3].map(|()| random.usize(..SIDE));
        let size = origin.map(|start| random.usize(1..=SIDE - start));
        let sides = [0, 1, 2].map(|axis| origin[axis]..origin[axis] + size[axis]);
        let meets =
            |other: &[Range<usize>; 3]| sides.iter().zip(other).all(|(a, b)| a.start < b.end && b.start < a.end);
        let overlaps = open.iter().any(|(other, _)| meets(other));
        let (origin, size, mut row, mut slice) = (origin.as_ptr(), size.as_ptr(), 0, 0);
        // SAFETY: the objects are alive, and each array has three values.
        let mapped = unsafe {
            let (queue, flags) = (cl.queue, CL_MAP_WRITE);
            create!(clEnqueueMapImage(
                queue,
                image.0,
                1,
                flags,
                origin,
                size,
                &mut row,
                &mut slice,
                0,
                null(),
                null_mut()
            ))
        };
        assert_eq!(mapped.err(), overlaps.then_some(CL_INVALID_OPERATION));
        verdicts[usize::from(overlaps)] += 1;
        open.extend(mapped.map(|address| (sides, address)));
        if !open.is_empty() && random.bool() {
            unmap(&cl, &image, open.swap_remove(random.usize(..open.len())).1);
        }
    }
    assert!(verdicts.iter().all(|count| *count > 100), "{verdicts:?}");
    cl.finish().unwrap();
}
