//! AMD's ELF, Intel's link inputs and CISA, through `clCreateProgramWithBinary`.

use std::fs;

use cruller_core::format::{self, BinaryKind, Format};
use cruller_tests::raw::*;
use cruller_tests::{Cl, Program, Sampler, Sandbox, create, info, project_file};

const AMD_CPU: u16 = 0x7d4;

fn sample(name: &str) -> Vec<u8> {
    fs::read(project_file(&format!("tests/binaries/{name}"))).unwrap()
}

fn kernel_names(contents: &format::Contents) -> Vec<String> {
    contents.kernels().iter().map(|kernel| kernel.name.clone()).collect()
}

fn assert_squares(cl: &Cl, program: &Program) {
    let out = cl.buffer(&[0; 5]);
    cl.run(&program.kernel("squares"), &[&out], &[5], &[]);
    assert_eq!(cl.read::<i32>(&out), [0, 1, 4, 9, 16]);
}

/// An ELF file with the sections and symbols of AMD's runtime, put together by the GNU assembler.
fn amd_file(class: &str, section: &str, content: &[u8]) -> Vec<u8> {
    let sandbox = Sandbox::new();
    sandbox.write("content", content);
    let assembly = format!(
        r#".section {section}; .incbin "content"
        .section .comment; .ascii "version"
        __OpenCL_compile_options: .ascii "-DPOWER(x)=x*x -m64 -fno-bin-amdil"
        .size __OpenCL_compile_options, . - __OpenCL_compile_options; .ascii " -DPOWER=no_option"
        .text; __OpenCL_squares_kernel: __OpenCL_squares_metadata: __OpenCL_squares_stub: .byte 0
        "#
    );
    sandbox.write("file.s", assembly);
    sandbox.execute("as", &[class, "file.s", "-o", "file.o"]).success();
    let mut file = fs::read(sandbox.folder().join("file.o")).unwrap();
    file[16..20].copy_from_slice(bytemuck::cast_slice(&[libc::ET_EXEC, AMD_CPU]));
    file
}

#[test]
fn an_amd_file_is_rebuilt_from_its_source_with_its_options() {
    let source = b"kernel void squares(global int *out) { int i = get_global_id(0); out[i] = POWER(i); }\0";
    let cl = Cl::new();
    for class in ["--32", "--64"] {
        let file = amd_file(class, ".source", source);
        let contents = format::read(&file).unwrap();
        assert_eq!((contents.format, kernel_names(&contents)), (Format::Amd, vec!["squares".into()]));
        assert_eq!(contents.options, b"-DPOWER(x)=x*x -m64 -fno-bin-amdil");
        assert_squares(&cl, &cl.binary(&file).unwrap().built(""));
    }
}

#[test]
fn an_amd_file_is_rebuilt_from_its_spir() {
    let sandbox = Sandbox::new();
    sandbox.write("all.cl", [sample("square.cl"), sample("squares.cl")].concat());
    sandbox.execute("clang-22", &["--target=spir64", "-cl-std=CL1.2", "-emit-llvm", "-c", "all.cl"]).success();
    let file = amd_file("--64", ".spir", &fs::read(sandbox.folder().join("all.bc")).unwrap());
    let cl = Cl::new();
    assert_squares(&cl, &cl.binary(&file).unwrap().built(""));
}

/// Builds a file whose `.llvmir` is `amd-dialect.ll` with each first text of `changes` replaced by the second.
fn amd_program(cl: &Cl, changes: &[(&str, &str)]) -> (Program, Result<(), cl_int>) {
    let (sandbox, text) = (Sandbox::new(), String::from_utf8(sample("amd-dialect.ll")).unwrap());
    sandbox.write("k.ll", changes.iter().fold(text, |text, (old, new)| text.replace(old, new)));
    sandbox.execute("llvm-as-22", &["k.ll"]).success();
    let file = amd_file("--64", ".llvmir", &fs::read(sandbox.folder().join("k.bc")).unwrap());
    let program = cl.binary(&file).unwrap();
    let result = program.build("-cl-kernel-arg-info");
    (program, result)
}

#[test]
fn an_amd_file_is_rebuilt_from_its_own_dialect() {
    fn check() {
        const NARROW: [(&str, &str); 2] = [("x86_64-pc-linux", "amdil-pc-unknown"), ("i64", "i32")];
        let cl = Cl::new();
        for changes in [&[][..], &NARROW] {
            let (program, result) = amd_program(&cl, changes);
            assert_eq!(result, Ok(()), "{}", program.log());

            let (kernel, numbers, pair) =
                (program.kernel("numbers"), cl.buffer(&[-1, 5, -3, 7, 0, 0, 0, 0]), [10i16, 20]);
            cl.run(&kernel, &[&pair, &numbers], &[4], &[4]);
            // The unsigned maxima with 6, reversed; their count; the sum of the pair; 2 to the 5th is 0.5 times 2 to the 6th.
            assert_eq!(cl.read::<i32>(&numbers), [7, -3, 6, -1, 4, 30, 6, 255]);
            assert_eq!(cl.enqueue(&kernel, &[], &[4], &[2]), Err(CL_INVALID_WORK_GROUP_SIZE));
            // SAFETY: the kernel is alive.
            let text_of = |index, name| text(unsafe { info!(clGetKernelArgInfo(kernel.0, index, name)) }.unwrap());
            assert_eq!([text_of(0, CL_KERNEL_ARG_TYPE_NAME), text_of(1, CL_KERNEL_ARG_NAME)], ["struct pair", "data"]);

            let (kernel, seen) = (program.kernel("pixels"), cl.buffer(&[9f32; 3]));
            let [from, to] = [[1f32, 2.0], [0.0; 2]].map(|row| cl.image(CL_R, CL_FLOAT, &[2, 1], &row).unwrap());
            // SAFETY: the context is alive.
            let sampler =
                unsafe { create!(clCreateSampler(cl.context, 0, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST)) };
            cl.run(&kernel, &[&from, &to, &Sampler(sampler.unwrap()), &seen], &[1], &[1]);
            // Past the row's end: the argument's edge, a constant's edge, and a constant's border.
            assert_eq!(cl.read::<f32>(&seen), [2.0, 2.0, 0.0]);
            assert_eq!(cl.read_image::<f32>(&to), [0.0, 2.0]);
            assert_eq!(cl.enqueue(&kernel, &[], &[2], &[2]), Err(CL_INVALID_WORK_GROUP_SIZE));
        }
    }
    check();
    for gpu in Sandbox::gpus_beside_cpu(&["skl"]) {
        gpu.run(check);
    }
}

#[test]
fn what_amds_dialect_does_not_say_is_refused_for_that_reason() {
    let cl = Cl::new();
    for (change, reason) in [
        (("image2d_t", "picture_t"), "typedef"),
        (("__get_image_width_", "__get_image_channel_order_"), "get_image_channel_order"),
        (("@__max_u32", "@__amdil_umax"), "__amdil_umax"),
        (("%pair, ptr addrspace(1) %data)", "%pair, ptr addrspace(1) %data, i32 %more)"), "does not agree"),
    ] {
        let (program, result) = amd_program(&cl, &[change]);
        assert!(result.is_err() && program.log().contains(reason), "{change:?}: {}", program.log());
    }
}

#[test]
fn link_inputs_from_ocloc_are_linked_and_run() {
    let file = sample("ocloc-squares.link");
    let contents = format::read(&file).unwrap();
    assert_eq!((contents.format, contents.kind, contents.inputs.len()), (Format::LinkInputs, BinaryKind::Object, 2));
    assert_eq!(kernel_names(&contents), ["squares"]);

    let cl = Cl::new();
    let (linked, status) = cl.link(&[&cl.binary(&file).unwrap()], "");
    assert_eq!(status, Ok(()));
    assert_squares(&cl, &linked.unwrap());
}

#[test]
fn cisa_names_its_kernels_and_says_why_it_does_not_build() {
    let file = sample("igc-skl-saxpy.cisa");
    assert_eq!(kernel_names(&format::read(&file).unwrap()), ["saxpy"]);
    assert!(format::read(&file[..file.len() - 1]).is_err());

    let cl = Cl::new();
    let program = cl.binary(&file).unwrap();
    assert_eq!(program.build(""), Err(CL_BUILD_PROGRAM_FAILURE));
    assert!(program.log().contains("C for Metal"), "{}", program.log());
}

#[test]
fn cisa_before_3_7_has_short_name_lengths() {
    let file = [&b"CISA\x03\x06\x01\x00\x02hi"[..], &[0; 17]].concat();
    assert_eq!(kernel_names(&format::read(&file).unwrap()), ["hi"]);
}
