//! Stored binaries: our own, and those of other drivers.

use std::{
    ffi::{CStr, c_char, c_void},
    fs,
    ptr::{null, null_mut},
    sync::Mutex,
};

use cruller_tests::{Cl, Program, create, project_file, raw::*};

use super::{build_status, result, writing};

fn sample(name: &str) -> Vec<u8> {
    fs::read(project_file("tests/binaries").join(name)).unwrap()
}

fn check_saxpy(cl: &Cl, program: &Program) {
    let (x, y) = (cl.buffer(&[1f32, 2., 3.]), cl.buffer(&[10f32, 20., 30.]));
    cl.run(&program.kernel("saxpy"), &[&y, &x, &2f32], &[3], &[]);
    assert_eq!(cl.read::<f32>(&y), [12., 24., 36.]);
}

#[test]
fn a_binary_keeps_its_options_and_the_parts_asked_for() {
    let cl = Cl::new();
    let holds = |binary: &[u8], text: &str| binary.windows(text.len()).any(|window| window == text.as_bytes());
    for (options, has_source, has_ir, has_code) in [
        ("-DV=5", false, true, true),
        ("-DV=5 -fno-bin-llvmir", false, false, true),
        ("-DV=5 -fno-bin-exe", false, true, false),
        ("-DV=5 -fbin-source -fno-bin-llvmir -fno-bin-exe", true, false, false),
    ] {
        let binary = cl.build(&writing("V"), options).binary();
        let parts = [".cruller.source", ".cruller.ir", ".cruller.device"].map(|section| holds(&binary, section));
        assert_eq!(parts, [has_source, has_ir, has_code], "{options}");
        let program = cl.binary(&binary).unwrap();
        assert_eq!((build_status(&program), program.binary()), (CL_BUILD_NONE, binary));
        assert_eq!(text(program.build_info(CL_PROGRAM_BUILD_OPTIONS)), options);
        assert_eq!(result(&cl, &program.built("")), 5);
    }
}

#[test]
fn intels_binaries_are_rebuilt_from_their_ir() {
    let cl = Cl::new();
    for name in ["ocloc-skl-saxpy.zebin", "ocloc-skl-saxpy.patchtokens", "ocloc-skl-tgllp-saxpy.fat"] {
        check_saxpy(&cl, &cl.binary(&sample(name)).unwrap().built(""));
    }
}

#[test]
fn beignets_objects_link_with_ours() {
    let cl = Cl::new();
    let ours = cl.source(writing(8));
    ours.compile("", &[]).unwrap();
    for (name, kind) in [
        ("beignet-saxpy.object", CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT),
        ("beignet-saxpy.library", CL_PROGRAM_BINARY_TYPE_LIBRARY),
    ] {
        let theirs = cl.binary(&sample(name)).unwrap();
        assert_eq!(theirs.build_info::<cl_program_binary_type>(CL_PROGRAM_BINARY_TYPE), [kind]);
        let (program, outcome) = cl.link(&[&theirs, &ours], "");
        let program = program.unwrap();
        assert_eq!(outcome, Ok(()), "{}", program.log());
        check_saxpy(&cl, &program);
        assert_eq!(result(&cl, &program), 8);
    }
}

#[test]
fn the_contexts_callback_hears_why_a_binary_is_refused() {
    static HEARD: Mutex<String> = Mutex::new(String::new());
    unsafe extern "C" fn listen(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: the message is a C string.
        *HEARD.lock().unwrap() = unsafe { CStr::from_ptr(message) }.to_string_lossy().into();
    }

    let (cl, binary, mut verdict) = (Cl::new(), sample("beignet-skl-saxpy.genc"), 0);
    // SAFETY: there is one device and one binary, with its length.
    unsafe {
        let context = create!(clCreateContext(null(), 1, &cl.device, Some(listen), null_mut())).unwrap();
        let program = create!(clCreateProgramWithBinary(
            context,
            1,
            &cl.device,
            &binary.len(),
            &mut binary.as_ptr(),
            &mut verdict
        ));
        assert_eq!((program, verdict), (Err(CL_INVALID_BINARY), CL_INVALID_BINARY));
        clReleaseContext(context);
    }
    let heard = HEARD.lock().unwrap();
    assert!(heard.contains("GENC") && heard.contains("Skylake"), "{heard}");
}
