//! The command `cruller`, used as from a shell.

use std::fs;
use std::io::Cursor;

use cruller_tests::{Cl, Finished, Sandbox, artifact, project_file};
use serde_json::{Value, json};

const SAXPY: &str = include_str!("../../binaries/saxpy.cl");

fn cruller(sandbox: &Sandbox, line: &str) -> Finished {
    sandbox.execute(artifact("cruller"), &line.split(' ').collect::<Vec<_>>())
}

#[track_caller]
fn assert_fails(finished: Finished, status: i32, reason: &str) {
    assert_eq!(finished.status.code(), Some(status), "{finished:?}");
    assert!(finished.stderr.contains(reason) || finished.stdout.contains(reason), "{finished:?}");
}

fn inspect(sandbox: &Sandbox, file: &str) -> Value {
    let output = sandbox.execute(artifact("cruller"), &["inspect", "--json", file]).success();
    serde_json::from_str(&output.stdout).unwrap()
}

fn read(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    fs::read(sandbox.folder().join(name)).unwrap()
}

/// A file as numpy 1.x writes it.
fn npy<T: bytemuck::Pod>(code: &str, shape: &str, values: &[T]) -> Vec<u8> {
    let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), bytemuck::cast_slice(values)].concat()
}

#[track_caller]
fn assert_npy<T: bytemuck::Pod>(file: &[u8], code: &str, shape: &str, values: &[T]) {
    let (header, data) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
    let header = String::from_utf8_lossy(header);
    assert!(header.contains(&format!("'descr': '{code}'")) && header.contains(&format!("({shape})")), "{header}");
    assert_eq!(data, bytemuck::cast_slice::<T, u8>(values));
}

/// A folder with `saxpy.cl`, and `x.npy` and `y.npy` for it.
fn saxpy_folder() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("saxpy.cl", SAXPY);
    sandbox.write("x.npy", npy("<f4", "3,", &[1f32, 2.0, 3.0]));
    sandbox.write("y.npy", npy("<f4", "3,", &[10f32, 20.0, 30.0]));
    sandbox
}

#[track_caller]
fn assert_runs_saxpy(sandbox: &Sandbox, program: &str) {
    let finished =
        cruller(sandbox, &format!("run {program} inout:y.npy:result.npy x.npy float:-2 --repeat 3")).success();
    assert!(finished.stderr.contains("median of 3"), "{}", finished.stderr);
    assert_npy(&read(sandbox, "result.npy"), "<f4", "3,", &[8f32, 16.0, 24.0]);
    fs::remove_file(sandbox.folder().join("result.npy")).unwrap();
}

#[test]
fn run_takes_source_spirv_and_binaries() {
    let sandbox = saxpy_folder();
    sandbox.execute("clang-22", &["--target=spirv64v1.2", "-c", "saxpy.cl", "-o", "saxpy.spv"]).success();
    cruller(&sandbox, "compile saxpy.cl").success();
    sandbox.write("zebin", fs::read(project_file("tests/binaries/ocloc-skl-saxpy.zebin")).unwrap());
    for program in ["saxpy.cl", "saxpy.spv", "saxpy.bin", "zebin"] {
        assert_runs_saxpy(&sandbox, program);
    }
    assert_runs_saxpy(&sandbox.env("CRULLER_COMPILER", "/nowhere"), "saxpy.bin");
}

#[test]
fn run_uses_a_simulated_gpu() {
    assert_runs_saxpy(&saxpy_folder().gensim("skl", &[]).env("CRULLER_DEVICES", "cpu"), "--device gen saxpy.cl");
}

#[test]
fn run_gives_vectors_local_memory_and_shapes() {
    let sandbox = Sandbox::new();
    let source = r#"kernel void other(void) {}
        kernel void grid(global short2 *out, local short *row, short2 add) {
            row[get_local_id(0)] = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(1) * 3 + get_global_id(0)] = (short2)(row[2 - get_local_id(0)], get_global_id(1)) + add;
            if (get_global_id(0) + get_global_id(1) == 0) printf("%d\n", N);
        }"#;
    sandbox.write("k.cl", source);
    for range in ["out:o.npy --global 3,2", "out:o.npy:2x3"] {
        let finished =
            cruller(&sandbox, &format!("run k.cl -k grid -DN=7 -l 3,1 {range} local:6 short2:10,-1")).success();
        assert_eq!(finished.stdout, "7\n");
        assert_npy(&read(&sandbox, "o.npy"), "<i2", "2,3,2,", &[12i16, -1, 11, -1, 10, -1, 12, 0, 11, 0, 10, 0]);
    }
    assert_fails(cruller(&sandbox, "run k.cl -DN=7"), 2, "other, grid");
}

#[test]
fn run_reads_and_writes_pictures_as_buffers_and_as_images() {
    let (sandbox, mut picture) = (Sandbox::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut picture, 2, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[1, 2, 3, 40, 50, 60]).unwrap();
    sandbox.write("in.png", picture);
    let source = "#define I get_global_id(0)
        kernel void bytes(global uchar4 *in, global uchar4 *out) { out[I] = in[1 - I].zyxw; }
        kernel void floats(global float4 *in, global float4 *out) { out[I] = in[1 - I].zyxw; }
        kernel void images(read_only image2d_t in, write_only image2d_t out, sampler_t sampler) {
            write_imagef(out, (int2)(I, 0), read_imagef(in, sampler, (int2)(5 - 9 * (int)I, 0)).zyxw);
        }";
    sandbox.write("k.cl", source);
    for kernel in ["bytes", "floats", "images"] {
        let sampler = if kernel == "images" { " sampler:edge" } else { "" };
        cruller(&sandbox, &format!("run k.cl -k {kernel} in.png out:{kernel}.png{sampler}")).success();
        let mut pixels = [0; 8];
        let mut reader = png::Decoder::new(Cursor::new(read(&sandbox, &format!("{kernel}.png")))).read_info().unwrap();
        assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 2);
        assert_eq!(pixels, [60, 50, 40, 255, 3, 2, 1, 255], "{kernel}");
    }
}

#[test]
fn run_keeps_all_16_bits_of_a_picture() {
    const LEVELS: [u8; 8] = [0, 1, 1, 0, 0x0f, 0xff, 0xff, 0xfe];
    let (sandbox, mut picture) = (Sandbox::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut picture, 1, 1);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_depth(png::BitDepth::Sixteen);
    encoder.write_header().unwrap().write_image_data(&LEVELS).unwrap();
    sandbox.write("in.png", picture);
    let source = "kernel void bytes(global uchar4 *in, global uchar4 *out) {}
        kernel void shorts(global ushort4 *in, global ushort4 *out) { *out = *in; }
        kernel void floats(global float4 *in, global float4 *out) { *out = *in; }
        kernel void images(read_only image2d_t in, write_only image2d_t out) {
            write_imagef(out, (int2)0, read_imagef(in, (int2)0));
        }";
    sandbox.write("k.cl", source);
    for kernel in ["shorts", "floats", "images"] {
        cruller(&sandbox, &format!("run k.cl -k {kernel} in.png out:{kernel}.png")).success();
        let mut levels = [0; 8];
        let mut reader = png::Decoder::new(Cursor::new(read(&sandbox, &format!("{kernel}.png")))).read_info().unwrap();
        reader.next_frame(&mut levels).unwrap();
        assert_eq!(levels, LEVELS, "{kernel}");
    }
    cruller(&sandbox, "run k.cl -k shorts in.png out:out.npy").success();
    assert_npy(&read(&sandbox, "out.npy"), "<u2", "1,1,4,", &[1u16, 256, 4095, 65534]);
    assert_fails(cruller(&sandbox, "run k.cl -k bytes in.png out:out.png"), 1, "16 bits");
}

#[test]
fn run_refuses_a_files_range_that_would_repeat_work_items() {
    for sandbox in [Sandbox::new(), Sandbox::new().gensim("skl", &[])] {
        sandbox.write("k.cl", "kernel void k(global int *p) { p[INDEX] += 1; }");
        sandbox.write("in.npy", npy("<i4", "2, 2, 3", &[0; 12]));
        let run = |index: &str, rest: &str| {
            cruller(&sandbox, &format!("run k.cl -DINDEX={index} inout:in.npy:out.npy{rest}"))
        };
        assert_fails(run("get_global_id(0)", ""), 2, "--global 12");
        assert_fails(run("get_global_id(0)+3*get_global_id(1)", ""), 2, "--global 3,4");
        for (index, rest) in
            [("get_global_id(0)", " --global 12"), ("get_global_linear_id()", " --options=-cl-std=CL3.0")]
        {
            run(index, rest).success();
            assert_npy(&read(&sandbox, "out.npy"), "<i4", "2,2,3,", &[1; 12]);
        }
    }
}

#[test]
fn run_says_what_is_wrong_with_an_argument() {
    let sandbox = saxpy_folder();
    sandbox.write("doubles.npy", npy("<f8", "1,", &[1f64]));
    sandbox.write("short.npy", npy("<f4", "9,", &[1f32]));
    for (arguments, status, reason) in [
        ("y.npy x.npy", 2, "takes 3 arguments"),
        ("y.npy x.npy two", 2, "`two` is not a value of type float"),
        ("y.npy x.npy double:2", 2, "8 bytes, not 4"),
        ("y.npy 5 2", 2, ".npy or .png"),
        ("y.npy doubles.npy 2", 1, "holds double, not float"),
        ("y.npy short.npy 2", 1, "do not make an array"),
        ("y.npy absent.npy 2", 1, "absent.npy"),
        ("out:y.npy out:x.npy 2", 2, "--global"),
        ("out:z.npy:99999999999x99999999999 x.npy 2", 1, "no memory"),
        ("out:z.png x.npy 2", 1, "rows"),
        ("y.npy x.npy 2 --local 2", 1, "clEnqueueNDRangeKernel"),
    ] {
        assert_fails(cruller(&sandbox, &format!("run saxpy.cl {arguments}")), status, reason);
    }
}

#[test]
fn objects_and_libraries_link_into_a_binary_that_applications_load() {
    let sandbox = Sandbox::new();
    sandbox.write("src/square.h", "int square(int x);");
    sandbox.write("src/k.cl", "#include \"square.h\"\nkernel void k(global int *out) { *out = square(N); }");
    sandbox.write("square.cl", include_str!("../../binaries/square.cl"));
    for line in ["compile -c src/k.cl -D N=6", "compile square.cl --emit object", "link --library square.o -o lib"] {
        cruller(&sandbox, line).success();
    }
    assert_eq!(inspect(&sandbox, "lib")["kind"], "library");
    assert_fails(cruller(&sandbox, "link src/k.o -o k.bin"), 1, "square");
    cruller(&sandbox, "link src/k.o lib -o k.bin --target x86-64").success();

    let cl = Cl::new();
    let out = cl.buffer(&[0]);
    cl.run(&cl.binary(&read(&sandbox, "k.bin")).unwrap().built("").kernel("k"), &[&out], &[1], &[]);
    assert_eq!(cl.read::<i32>(&out), [36]);
}

#[test]
fn a_binary_of_source_alone_remembers_its_macros() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", r#"kernel void k(void) { printf("%s %d", TEXT, (int)sizeof(T)); }"#);
    let options = "--options=-fbin-source -fno-bin-llvmir -fno-bin-exe";
    let arguments = ["compile", "k.cl", "-DT=unsigned short", r#"-DTEXT="it's \"a\"  b""#, options];
    sandbox.execute(artifact("cruller"), &arguments).success();
    assert_eq!(cruller(&sandbox, "run k.bin --global 1").success().stdout, r#"it's "a"  b 2"#);
}

#[test]
fn compile_follows_the_target_and_inspect_shows_it() {
    let sandbox = saxpy_folder();
    cruller(&sandbox, "compile saxpy.cl --target haswell --options=-cruller-lanes=16 -o k.bin").success();
    let report = inspect(&sandbox, "k.bin");
    assert_eq!(report["devices"][0]["machine"], "cpu (haswell)");
    assert_eq!(report["kernels"][0]["lanes"], 16);
    let scale = json!({ "name": "a", "type": "float", "kind": "value", "offset": 16, "size": 4 });
    assert_eq!(report["kernels"][0]["arguments"][2], scale);
    let text = cruller(&sandbox, "inspect -d k.bin").success().stdout;
    assert!(text.contains("\nsaxpy:\n") && text.contains("ymm"), "{text}");

    let baseline = cruller(&sandbox, "compile saxpy.cl -t x86-64 --emit asm").success().stdout;
    assert!(baseline.contains("mulps") && !baseline.contains("ymm"), "{baseline}");
    let gpu = cruller(&sandbox, "compile saxpy.cl -t skl --emit asm").success().stdout;
    assert!(gpu.contains("send"), "{gpu}");
}

#[test]
fn a_binary_for_the_other_architecture_is_rebuilt_from_its_ir() {
    let (other, multiply) = if cfg!(target_arch = "x86_64") { ("aarch64", "fmla") } else { ("x86-64", "mulps") };
    let sandbox = saxpy_folder();
    cruller(&sandbox, &format!("compile saxpy.cl --target {other} -o k.bin")).success();
    assert_eq!(inspect(&sandbox, "k.bin")["devices"][0]["machine"], format!("cpu ({other})"));
    let text = cruller(&sandbox, "inspect -d k.bin").success().stdout;
    assert!(text.contains(multiply), "{text}");
    assert_runs_saxpy(&sandbox, "k.bin");

    cruller(&sandbox, &format!("compile saxpy.cl --target {other} --options=-fno-bin-llvmir -o k.bin")).success();
    assert_eq!(Cl::new().binary(&read(&sandbox, "k.bin")).err(), Some(cruller_tests::raw::CL_INVALID_BINARY));
}

#[test]
fn a_failed_compile_names_the_place_and_loses_nothing() {
    let sandbox = saxpy_folder();
    sandbox.write("bad.cl", "kernel void k(void) {\n  nonsense;\n}");
    sandbox.write("bad.bin", "earlier");
    assert_fails(cruller(&sandbox, "compile bad.cl"), 1, "bad.cl:2:3");
    assert_eq!(read(&sandbox, "bad.bin"), b"earlier");
    assert_fails(cruller(&sandbox, "compile saxpy.cl -o ./saxpy.cl"), 2, "is an input");
    assert_fails(cruller(&sandbox, "compile saxpy.cl --target z80"), 2, "haswell");
    assert_fails(cruller(&sandbox, "compile saxpy.cl --options -cl-nonsense"), 2, "-cl-nonsense");
    assert_fails(cruller(&sandbox, "inspect saxpy.cl"), 1, "no binary format");
}

#[test]
fn inspect_names_the_kernels_of_every_sample() {
    let (sandbox, folder) = (Sandbox::new(), project_file("tests/binaries"));
    let mut samples = 0;
    for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| ["cl", "ll", "md"].iter().any(|text| extension == *text)) {
            continue;
        }
        let (_, stem) = path.file_stem().unwrap().to_str().unwrap().rsplit_once('-').unwrap();
        let source = fs::read_to_string(folder.join(stem).with_extension("cl"));
        let source = source.or_else(|_| fs::read_to_string(path.with_extension("cl"))).unwrap();
        let expected = source.split("kernel void ").skip(1).map(|rest| rest.split('(').next().unwrap());
        let report = inspect(&sandbox, path.to_str().unwrap());
        let names = report["kernels"].as_array().unwrap().iter().map(|kernel| kernel["name"].as_str().unwrap());
        assert_eq!(names.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{}", path.display());
        samples += 1;
    }
    assert!(samples >= 20);
}

#[test]
fn devices_lists_what_is_offered_and_why_the_rest_is_not() {
    let listing = cruller(&Sandbox::new().gensim("tgl", &[]), "devices --all --json").success().stdout;
    let listing: Value = serde_json::from_str(&listing).unwrap();
    assert_eq!([&listing["devices"][0]["kind"], &listing["devices"][1]["kind"]], ["cpu", "gen"]);
    assert_fails(cruller(&Sandbox::new().env("CRULLER_DEVICES", "abacus"), "devices"), 1, "hidden  abacus");
}

#[test]
fn doctor_finds_each_problem_and_its_remedy_works() {
    let library = artifact("libcruller.so").canonicalize().unwrap();
    let healthy = || Sandbox::new().env("OCL_ICD_VENDORS", &library);
    assert!(cruller(&healthy(), "doctor").success().stdout.contains("builds and runs a kernel"));

    let unregistered = Sandbox::new().env("OCL_ICD_VENDORS", ".");
    let report = cruller(&unregistered, "doctor");
    let remedy = report.stdout.lines().find_map(|line| line.trim().strip_prefix("$ ")).unwrap().to_owned();
    assert_fails(report, 1, "do not find Cruller");
    let script = format!(r#"{remedy} && test -d "$OCL_ICD_VENDORS" && "$0" doctor"#);
    unregistered.execute("sh", &["-c", &script, artifact("cruller").to_str().unwrap()]).success();
    unregistered.write("cruller.icd", "/gone/libcruller.so\n");
    assert_fails(cruller(&unregistered, "doctor"), 1, "/gone/libcruller.so, which does not exist");
    assert_fails(cruller(&healthy().env("CRULLER_COMPILER", "/nowhere"), "doctor"), 1, "unset CRULLER_COMPILER");
    assert_fails(cruller(&healthy().env("CRULLER_CACHE_DIR", "/dev/null/cache"), "doctor"), 1, "cannot be written");

    let photographer = healthy().without_env("XDG_CONFIG_HOME");
    photographer.write(".config/darktable/darktablerc", "clplatform_other=FALSE\n");
    let advice = cruller(&photographer, "doctor").success().stdout;
    photographer.execute("sh", &["-c", advice.split_once("darktable ignores").unwrap().1.split_once("$ ").unwrap().1]);
    assert!(!cruller(&photographer, "doctor").success().stdout.contains("darktable"));

    let with_gpu = cruller(&healthy().gensim("skl", &[]).without_env("CRULLER_DEVICES"), "doctor").success();
    assert!(with_gpu.stdout.contains("export CRULLER_DEVICES=cpu,gen"), "{}", with_gpu.stdout);
}

#[test]
fn register_writes_a_file_that_the_loader_follows_and_unregister_spares_other_installations() {
    let sandbox = Sandbox::new().env("OCL_ICD_VENDORS", "new/vendors");
    let platforms = || sandbox.execute("clinfo", &["--list"]).stdout;
    cruller(&sandbox, "register --folder new/vendors").success();
    assert!(platforms().starts_with("Platform #0: Cruller"));
    for _ in 0..2 {
        cruller(&sandbox, "unregister --folder new/vendors").success();
        assert_eq!(platforms(), "");
    }

    let other = sandbox.write("other/libcruller.so", "");
    sandbox.write("new/vendors/cruller.icd", other.to_str().unwrap());
    assert_fails(cruller(&sandbox, "unregister --folder new/vendors"), 1, "another installation");
    assert!(cruller(&sandbox, "register --folder new/vendors").success().stdout.contains("other/libcruller.so"));
    let stale = sandbox.write("new/vendors/cruller.icd", "/gone/libcruller.so\n");
    cruller(&sandbox, "unregister --folder new/vendors").success();
    assert!(!stale.exists());
    assert_fails(cruller(&sandbox, "register --folder other/libcruller.so"), 1, "other/libcruller.so/cruller.icd");
}

#[test]
fn register_finds_the_folder_of_the_active_environment() {
    const PYOPENCL: &str = "venv/lib/python3.13/site-packages/pyopencl/.libs";
    let sandbox = Sandbox::new().env("CONDA_PREFIX", "conda").env("VIRTUAL_ENV", "venv");
    let expected = format!("{}\n", artifact("libcruller.so").canonicalize().unwrap().display());
    // Each has a loader before the command runs, so that the system's folder is never chosen.
    for (loader, vendors) in
        [("conda/lib/libOpenCL.so.1", "conda/etc/OpenCL/vendors"), (&format!("{PYOPENCL}/libOpenCL-1.so.1"), PYOPENCL)]
    {
        sandbox.write(loader, "");
        let file = sandbox.folder().join(vendors).join("cruller.icd");
        cruller(&sandbox, "register").success();
        assert_eq!(fs::read_to_string(&file).unwrap(), expected);
        cruller(&sandbox, "unregister").success();
        assert!(!file.exists());
    }
}

#[test]
fn a_command_without_its_library_explains_that() {
    let sandbox = Sandbox::new().env("OCL_ICD_VENDORS", ".");
    let alone = sandbox.folder().join("cruller");
    sandbox.execute("cp", &[artifact("cruller").to_str().unwrap(), "."]).success();
    assert_fails(sandbox.execute(&alone, &["doctor"]), 1, "cargo install");
    assert_fails(sandbox.execute(&alone, &["exec", "true"]), 1, "cargo install");
}

#[test]
fn exec_offers_only_cruller_and_passes_on_the_status() {
    let sandbox = Sandbox::new().without_env("OCL_ICD_VENDORS");
    let platforms = cruller(&sandbox, "exec -- clinfo --list").success().stdout;
    assert!(platforms.starts_with("Platform #0: Cruller") && !platforms.contains("Platform #1"), "{platforms}");
    assert_eq!(sandbox.execute(artifact("cruller"), &["exec", "sh", "-c", "exit 7"]).status.code(), Some(7));
    // The CUDA toolkit's loader appends a file's name to this as it stands.
    assert!(cruller(&sandbox, "exec -- printenv OCL_ICD_VENDORS").success().stdout.ends_with("/\n"));
    assert_fails(cruller(&sandbox, "exec -- no-such-program"), 127, "no-such-program");
    assert_fails(cruller(&sandbox, "exec -- /dev/null"), 126, "/dev/null");
}

#[test]
fn cache_counts_and_clears_only_its_own_files() {
    let sandbox = saxpy_folder();
    cruller(&sandbox, "compile saxpy.cl").success();
    sandbox.write("cache/notes.txt", "mine");
    assert!(cruller(&sandbox, "cache").success().stdout.contains("1 program"));
    cruller(&sandbox, "cache clear").success();
    assert!(cruller(&sandbox, "cache show").success().stdout.contains("0 programs"));
    assert_eq!(read(&sandbox, "cache/notes.txt"), b"mine");
}

#[test]
fn help_manual_and_completions_cover_the_subcommands() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", cruller(&sandbox, "completions bash").success().stdout);
    let script =
        "source ./completions; COMP_WORDS=(cruller ins); COMP_CWORD=1; _cruller cruller ins cruller; echo $COMPREPLY";
    assert_eq!(sandbox.execute("bash", &["-c", script]).success().stdout, "inspect\n");

    let (help, manual) = (cruller(&sandbox, "--help").success().stdout, cruller(&sandbox, "manual").success().stdout);
    for name in ["devices", "doctor", "exec", "run", "compile", "link", "inspect", "cache"] {
        assert!(help.contains(name) && manual.contains(&format!(".SH {}", name.to_uppercase())), "{name}");
    }
    assert_fails(cruller(&sandbox, "inspekt"), 2, "inspect");
}
