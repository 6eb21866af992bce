//! The built-in kernels.

use std::ffi::CString;

use cruller_tests::{Cl, Program, create, info, raw::*};

fn built_in(cl: &Cl, names: &str) -> Result<Program, cl_int> {
    let names = CString::new(names).unwrap();
    // SAFETY: there is one device, and the names are a C string.
    unsafe { create!(clCreateProgramWithBuiltInKernels(cl.context, 1, &cl.device, names.as_ptr())) }.map(Program)
}

#[test]
fn every_reported_kernel_exists_and_no_other() {
    let cl = Cl::new();
    let names = cl.device_text(CL_DEVICE_BUILT_IN_KERNELS);
    let program = built_in(&cl, &names).unwrap();
    // SAFETY: the program is live.
    assert_eq!(text(unsafe { info!(clGetProgramInfo(program.0, CL_PROGRAM_KERNEL_NAMES)) }.unwrap()), names);
    assert_eq!(program.build(""), Err(CL_INVALID_OPERATION));
    assert_eq!(built_in(&cl, "cruller_fill_buffer_4;other").err(), Some(CL_INVALID_VALUE));
}

#[test]
fn buffers_are_copied_and_filled() {
    let cl = Cl::new();
    let program = built_in(&cl, "cruller_fill_buffer_4; cruller_copy_buffer_4;cruller_copy_buffer_rect_4").unwrap();
    let (source, target) = (cl.buffer(&[1, 2, 3, 4, 5, 6]), cl.buffer(&[0; 9]));
    cl.run(&program.kernel("cruller_fill_buffer_4"), &[&target, &4u64, &9], &[2], &[]);
    cl.run(&program.kernel("cruller_copy_buffer_4"), &[&source, &target, &20u64, &12u64], &[1], &[]);
    let (from, to) = ([4u64, 12, 0, 0], [20u64, 8, 0, 0]);
    cl.run(&program.kernel("cruller_copy_buffer_rect_4"), &[&source, &target, &from, &to], &[2, 2], &[]);
    assert_eq!(cl.read::<i32>(&target), [0, 9, 9, 6, 0, 2, 3, 5, 6]);
}

#[test]
fn images_are_copied_and_filled() {
    let cl = Cl::new();
    let program = built_in(&cl, "cruller_copy_image2d_ui;cruller_fill_image3d_f").unwrap();
    let [source, target] =
        [[1u8, 2, 3, 4], [0; 4]].map(|pixels| cl.image(CL_R, CL_UNSIGNED_INT8, &[2, 2], &pixels).unwrap());
    cl.run(&program.kernel("cruller_copy_image2d_ui"), &[&source, &target, &[1, 0, 0, 0], &[0; 4]], &[1, 2], &[]);
    assert_eq!(cl.read_image::<u8>(&target), [2, 0, 4, 0]);

    let volume = cl.image(CL_R, CL_FLOAT, &[2, 1, 2], &[0f32; 4]).unwrap();
    cl.run(&program.kernel("cruller_fill_image3d_f"), &[&volume, &[0, 0, 1, 0], &[0.5f32; 4]], &[2, 1, 1], &[]);
    assert_eq!(cl.read_image::<f32>(&volume), [0., 0., 0.5, 0.5]);
}
