//! Beignet's and Intel's executables on simulated GPUs. There is no compiler, so only their own machine code can run.

use std::fs;

use cruller_core::format::{self, Format};
use cruller_core::program::{Access, AddressSpace, ArgumentKind, ImageKind};
use cruller_tests::raw::*;
use cruller_tests::{Cl, Local, Program, Sampler, Sandbox, create, project_file};

fn sample(name: &str) -> Vec<u8> {
    fs::read(project_file(&format!("tests/binaries/{name}"))).unwrap()
}

fn without_compiler(device: &str, options: &[&str]) -> Sandbox {
    Sandbox::new()
        .env("CRULLER_COMPILER", "/nonexistent")
        .env("CRULLER_LOG", "1")
        .gensim(device, &[options, &["--allow", "errata"]].concat())
}

fn check_saxpy(cl: &Cl, program: &Program) {
    // Groups of 20 leave lanes idle at every width.
    let x: Vec<f32> = (0..100u8).map(f32::from).collect();
    let y = cl.buffer(&[0.5f32; 101]);
    cl.run(&program.kernel("saxpy"), &[&y, &cl.buffer(&x), &3f32], &[100], &[20]);
    let expected: Vec<f32> = x.iter().map(|x| 3.0 * x + 0.5).chain([0.5]).collect();
    assert_eq!(cl.read::<f32>(&y), expected);
}

fn check_reduce(cl: &Cl, program: &Program) {
    let (input, out) = (Vec::from_iter(0..384), cl.buffer(&[0; 3]));
    cl.run(&program.kernel("reduce"), &[&out, &cl.buffer(&input), &Local(4 * 128)], &[384], &[128]);
    assert_eq!(cl.read::<i32>(&out), Vec::from_iter(input.chunks(128).map(|group| group.iter().sum::<i32>())));
}

fn check_consts(cl: &Cl, program: &Program) {
    let out = cl.buffer(&[0; 8]);
    cl.run(&program.kernel("consts"), &[&out], &[8], &[8]);
    assert_eq!(cl.read::<i32>(&out), [2, 3, 5, 7, 11, 13, 2, 3]);
}

fn check_globals(cl: &Cl, program: &Program) {
    // A single work-item reads `out[1]` without a race, and leaves the cursor at `table[1]` for the next launch.
    let (out, kernel) = (cl.buffer(&[0, 5]), program.kernel("globals"));
    for expected in [33 + 11, 22 + 11] {
        cl.run(&kernel, &[&out], &[1], &[1]);
        assert_eq!(cl.read::<i32>(&out), [expected, 5]);
    }
}

fn check_image(cl: &Cl, program: &Program) {
    let pixel = |x: usize, y: usize| (x % 8 * 4 + y % 8 * 64) as f32;
    let each = |value: &dyn Fn(usize, usize) -> f32| Vec::from_iter((0..64).map(|index| value(index % 8, index / 8)));
    let [source, target] = [0; 2].map(|_| cl.image(CL_R, CL_FLOAT, &[8, 8], &each(&pixel)).unwrap());
    cl.run(&program.kernel("image"), &[&source, &target], &[8, 8], &[4, 4]);
    // The linear sample falls on a pixel's corner, between four pixels that wrap around.
    let corner = |x, y| (pixel(x, y) + pixel(x + 7, y) + pixel(x, y + 7) + pixel(x + 7, y + 7)) / 4.0;
    assert_eq!(cl.read_image::<f32>(&target), each(&|x, y| corner(x, y) + pixel(x, y)));
}

fn check_every(cl: &Cl, program: &Program) {
    let kernel = program.kernel("every");
    let (out, picks) = (cl.buffer(&[0; 6 * 128]), cl.buffer(&[500, 2]));
    let image = cl.image(CL_R, CL_SIGNED_INT32, &[4, 1], &[10, 20, 30, 40]).unwrap();
    // SAFETY: the context is live.
    let clamp = Sampler(
        unsafe { create!(clCreateSampler(cl.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST)) }.unwrap(),
    );
    let record = bytemuck::cast_slice::<i32, u8>(&[0x7f7f_7f09, 0, 0, 0, 1, 2, 3, 4000]).to_vec();
    cl.run(&kernel, &[&out, &image, &clamp, &record, &-3i8, &picks, &Local(256), &out], &[64], &[64]);
    cl.enqueue(&kernel, &[1000], &[128], &[64]).unwrap();
    let expected = (0..128).flat_map(|x| {
        let clamped = if (1..=4).contains(&x) { 10 * x } else { 0 };
        [100 * ((x ^ 63) + (x ^ 1)), clamped, 10 * (x % 4 + 1), 4006, 5, 4 + 2 + 128 + 1]
    });
    assert_eq!(cl.read::<i32>(&out), Vec::from_iter(expected));
}

fn run_samples() {
    let cl = Cl::new();
    assert_eq!(cl.device_info::<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE), CL_FALSE);
    for name in std::env::var("SAMPLES").unwrap().split(' ') {
        println!("{name}");
        let program = cl.binary(&sample(name)).unwrap().built("");
        match name.rsplit(['-', '.']).nth(1).unwrap() {
            "saxpy" => check_saxpy(&cl, &program),
            "reduce" => check_reduce(&cl, &program),
            "consts" => check_consts(&cl, &program),
            "globals" => check_globals(&cl, &program),
            "image" => check_image(&cl, &program),
            "every" => check_every(&cl, &program),
            other => panic!("no check for {other}"),
        }
    }
}

#[test]
fn every_sample_runs_from_its_own_code() {
    let skylake = "beignet-skl-saxpy.genc beignet-skl-reduce.genc beignet-skl-consts.genc beignet-skl-image.genc \
        beignet-skl-every.genc beignet-kbl-saxpy.genc \
        ocloc-skl-saxpy.patchtokens ocloc-skl-reduce.patchtokens ocloc-skl-globals.patchtokens \
        ocloc-skl-saxpy.zebin ocloc-skl-globals.zebin ocloc-skl-tgllp-saxpy.fat";
    let tiger_lake = "ocloc-tgllp-saxpy.zebin ocloc-skl-tgllp-saxpy.fat";
    for (device, samples) in [
        ("ivb", "beignet-ivb-every.genc beignet-ivb-image.genc"),
        ("byt", "beignet-byt-reduce.genc beignet-ivb-every.genc"),
        ("hsw", "beignet-hsw-saxpy.genc beignet-hsw-every.genc beignet-hsw-image.genc"),
        ("bdw", "beignet-bdw-saxpy.genc"),
        ("skl", skylake),
        ("tgl", tiger_lake),
    ] {
        for options in [&[][..], &["--async"]] {
            without_compiler(device, options).env("SAMPLES", samples).run(run_samples);
        }
    }
}

#[test]
fn code_for_another_gpu_is_refused_with_its_name() {
    let child = without_compiler("skl", &[]).run(|| {
        for name in ["beignet-hsw-saxpy.genc", "beignet-bdw-saxpy.genc"] {
            assert_eq!(Cl::new().binary(&sample(name)).err(), Some(CL_INVALID_BINARY));
        }
    });
    assert!(child.stderr.contains("Haswell") && child.stderr.contains("Broadwell"), "{}", child.stderr);
}

fn built_from_file(cl: &Cl) -> Program {
    cl.binary(&fs::read("kernel.bin").unwrap()).unwrap().built("")
}

fn compiled_by_ocloc(source: &[u8], device: &str, format: &str) -> Vec<u8> {
    let sandbox = Sandbox::new();
    sandbox.write("kernel.cl", source);
    let words =
        format!("compile -q -file kernel.cl -device {device} --format {format} -output kernel.bin -output_no_suffix");
    sandbox.execute("ocloc", &Vec::from_iter(words.split(' '))).success();
    fs::read(sandbox.folder().join("kernel.bin")).unwrap()
}

#[test]
fn intels_code_gets_every_kind_of_input() {
    let cases = [
        ("bdw", "bdw", "zebin"),
        ("skl", "skl", "patchtokens"),
        ("icl", "icllp", "zebin"),
        ("tgl", "tgllp", "patchtokens"),
    ];
    for (device, intel_name, format) in cases {
        let file = compiled_by_ocloc(&sample("every.cl"), intel_name, format);
        let contents = format::read(&file).unwrap();
        let arguments = &contents.kernels()[0].arguments;
        let kinds = [
            ArgumentKind::Pointer(AddressSpace::Global),
            ArgumentKind::Image(ImageKind::Plane, Access::Read),
            ArgumentKind::Sampler,
            ArgumentKind::Value,
            ArgumentKind::Value,
            ArgumentKind::Pointer(AddressSpace::Constant),
            ArgumentKind::Pointer(AddressSpace::Local),
            ArgumentKind::Pointer(AddressSpace::Global),
        ];
        assert_eq!(Vec::from_iter(arguments.iter().map(|argument| argument.kind)), kinds, "{device}");
        assert_eq!((arguments[3].size, &*arguments[3].type_name, arguments[4].size), (32, "Record", 1));
        let sandbox = without_compiler(device, &[]);
        sandbox.write("kernel.bin", file);
        sandbox.run(|| {
            let cl = Cl::new();
            check_every(&cl, &built_from_file(&cl));
        });
    }
}

#[test]
fn the_log_says_that_beignets_printf_prints_nothing() {
    without_compiler("skl", &[]).run(|| {
        let (cl, mut file) = (Cl::new(), sample("beignet-skl-saxpy.genc"));
        assert_eq!(cl.binary(&file).unwrap().built("").log(), "");
        // `mov (16) r112<1>:ud 0xaabbccdd:ud`, with which Beignet starts a record, in place of the first instruction.
        let code = format::read(&file).unwrap().sections.last().unwrap().bytes.as_ptr().addr() - file.as_ptr().addr();
        file[code..][..16].copy_from_slice(bytemuck::cast_slice(&[0x0080_0001u32, 0x2e00_0608, 0, 0xaabb_ccdd]));
        assert!(cl.binary(&file).unwrap().built("").log().contains("printf calls print nothing"));
    });
}

#[test]
fn intels_printf_records_are_printed() {
    let source = br#"kernel void say(int n) {
        printf("%d%% %s\t\"%c\" %.1f\\\n", n, "of it", 'x', n / 2.0f);
        printf("%v3hhd %v2hx %.0v2hlf %ld\n", (char3)(n, -2, 3), (short2)(n, 255), (float2)(n, 9), n * 3000000000l);
    }"#;
    for format in ["zebin", "patchtokens"] {
        let sandbox = without_compiler("skl", &[]);
        sandbox.write("kernel.bin", compiled_by_ocloc(source, "skl", format));
        let child = sandbox.run(|| {
            let cl = Cl::new();
            cl.run(&built_from_file(&cl).kernel("say"), &[&7], &[1], &[]);
        });
        assert_eq!(child.stdout, "7% of it\t\"x\" 3.5\\\n7,-2,3 7,ff 7,9 21000000000\n", "{format}");
        assert!(!child.stderr.contains("lost"), "{}", child.stderr);
    }
}

#[test]
fn code_for_another_generation_is_built_again_from_its_ir() {
    Sandbox::new().gensim("icl", &[]).run(|| {
        let cl = Cl::new();
        check_saxpy(&cl, &cl.binary(&sample("ocloc-skl-saxpy.zebin")).unwrap().built(""));
        check_globals(&cl, &cl.binary(&sample("ocloc-skl-globals.patchtokens")).unwrap().built(""));
    });
}

#[test]
fn the_readers_name_each_samples_format_and_machines() {
    for (name, format, machines) in [
        ("beignet-hsw-saxpy.genc", Format::Genc, "hsw (Haswell)"),
        ("beignet-kbl-saxpy.genc", Format::Genc, "kbl (Kaby Lake)"),
        ("ocloc-skl-saxpy.patchtokens", Format::PatchTokens, "skl (Skylake)"),
        ("ocloc-tgllp-saxpy.zebin", Format::Zebin, "tgl (Tiger Lake)"),
        ("ocloc-skl-tgllp-saxpy.fat", Format::Fat, "skl (Skylake), tgl (Tiger Lake)"),
    ] {
        let file = sample(name);
        let contents = format::read(&file).unwrap();
        let found = Vec::from_iter(contents.natives.iter().map(|native| native.machine.to_string())).join(", ");
        assert_eq!((contents.format, &*found), (format, machines));
        let arguments = contents.kernels()[0].arguments.iter().map(|argument| (&*argument.name, &*argument.type_name));
        assert_eq!(Vec::from_iter(arguments), [("y", "float*"), ("x", "float*"), ("a", "float")], "{name}");
        assert!(format::read(&file[..file.len() - 100]).is_err(), "{name} cut short");
    }
}
