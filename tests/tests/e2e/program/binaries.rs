//! Stored binaries: our own, and those of other drivers.

use std::{
    ffi::{CStr, c_char, c_void},
    fs,
    ptr::{null, null_mut},
    sync::Mutex,
};

use cruller_tests::{Cl, Local, Program, Sampler, Sandbox, create, project_file, raw::*};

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

fn check_version_1(cl: &Cl, program: &Program) {
    let (data, image) =
        (cl.buffer(&[1, 2, 3, 4]), cl.image(CL_R, CL_SIGNED_INT32, &[2, 1], &[20_000, 30_000]).unwrap());
    // SAFETY: the context is live.
    let sampler =
        unsafe { create!(clCreateSampler(cl.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST)) };
    cl.run(&program.kernel("count"), &[], &[1], &[]);
    cl.run(&program.kernel("mirror"), &[&data, &Local(16), &-12, &image, &Sampler(sampler.unwrap())], &[4], &[4]);
    assert_eq!(cl.read::<i32>(&data), [34_001, 30_302, 30_023, 20_005]);
}

/// If this fails after a change to the calling convention, raise its version: never write these files again.
#[test]
fn binaries_of_the_first_release_still_run() {
    let cl = Cl::new();
    check_version_1(&cl, &cl.binary(&sample("cruller-v1.bin")).unwrap().built(""));
    check_version_1(&cl, &cl.link(&[&cl.binary(&sample("cruller-v1.object")).unwrap()], "").0.unwrap());
}

#[test]
fn source_spirv_and_bitcode_link_together() {
    let sandbox = Sandbox::new();
    for (name, target, result) in [("tens", "spirv64", 20), ("units", "spir64", 3)] {
        sandbox.write("unit.cl", format!("int {name}(void) {{ return {result}; }}"));
        let form = if target == "spir64" { "-emit-llvm" } else { "-fintegrated-objemitter" };
        sandbox.execute("clang-22", &["-target", target, form, "-c", "unit.cl", "-o", name]).success();
    }
    sandbox.run(|| {
        let cl = Cl::new();
        let source = cl.source(format!("int tens(void), units(void);\n{}", writing("100 + tens() + units()")));
        let (spirv, bitcode) =
            (cl.il(&fs::read("tens").unwrap()).unwrap(), cl.binary(&fs::read("units").unwrap()).unwrap());
        assert_eq!(
            bitcode.build_info::<cl_program_binary_type>(CL_PROGRAM_BINARY_TYPE),
            [CL_PROGRAM_BINARY_TYPE_INTERMEDIATE]
        );
        let units = [&source, &spirv, &bitcode];
        units.iter().for_each(|unit| unit.compile("", &[]).unwrap());
        assert_eq!(result(&cl, &cl.link(&units, "").0.unwrap()), 123);
    });
}

#[test]
fn intels_binaries_are_rebuilt_from_their_ir() {
    let cl = Cl::new();
    for name in ["ocloc-skl-saxpy.zebin", "ocloc-skl-saxpy.patchtokens", "ocloc-skl-tgllp-saxpy.fat"] {
        check_saxpy(&cl, &cl.binary(&sample(name)).unwrap().built(""));
    }
    let kernel = |file, name| cl.binary(&sample(file)).unwrap().built("").kernel(name);
    let (sums, terms) = (cl.buffer(&[0; 2]), cl.buffer(&[1, 2, 3, 4, 5, 6, 7, 8]));
    cl.run(&kernel("ocloc-skl-reduce.patchtokens", "reduce"), &[&sums, &terms, &Local(16)], &[8], &[4]);
    assert_eq!(cl.read::<i32>(&sums), [10, 26]);
    for file in ["ocloc-skl-globals.patchtokens", "ocloc-skl-globals.zebin"] {
        // The first launch moves the cursor from `table[2]` to `table[out[1]]`.
        let (globals, out) = (kernel(file, "globals"), cl.buffer(&[0, 3]));
        for expected in [33 + 11, 44 + 11] {
            cl.run(&globals, &[&out], &[1], &[]);
            assert_eq!(cl.read::<i32>(&out), [expected, 3], "{file}");
        }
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
