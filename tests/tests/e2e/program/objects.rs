//! The program object: origins, states, callbacks, compiling and linking.

use std::{ffi::c_void, fs, ptr::null, ptr::null_mut, sync::mpsc};

use cruller_tests::{Cl, Program, Sandbox, create, info, raw::*};

use super::{build_status, check_build, result, with_worker_after, writing};

#[test]
fn strings_are_joined_with_or_without_lengths() {
    let cl = Cl::new();
    let strings = [c"\u{feff}#define A 4\r\nignored", c"\u{feff}kernel void k(global int *out)", c"{ *out = A; }"];
    let (mut pointers, lengths) = (strings.map(|string| string.as_ptr()), [16, 0, 14]);
    // SAFETY: there are three strings, and the last length counts the terminator.
    let program = unsafe { create!(clCreateProgramWithSource(cl.context, 3, pointers.as_mut_ptr(), lengths.as_ptr())) };
    let program = Program(program.unwrap()).built("");
    assert_eq!(result(&cl, &program), 4);
    // SAFETY: the program is live.
    let source = text(unsafe { info!(clGetProgramInfo(program.0, CL_PROGRAM_SOURCE)) }.unwrap());
    assert_eq!(source, "\u{feff}#define A 4\r\n\u{feff}kernel void k(global int *out){ *out = A; }");
}

#[test]
fn a_string_ends_at_its_terminator_and_a_literal_keeps_its_characters() {
    let cl = Cl::new();
    let source = b"kernel void k(global int *out) { *out = sizeof(\"a\xef\xbb\xbfb\"); }\0what the heap held \xcd";
    assert_eq!(result(&cl, &cl.source(source).built("")), 6);
}

#[test]
fn bad_options_are_named_and_cost_no_executable() {
    let cl = Cl::new();
    let program = cl.source(writing(3));
    assert_eq!(program.build("-cl-typo"), Err(CL_INVALID_BUILD_OPTIONS));
    assert!(program.log().contains("-cl-typo"));
    assert_eq!(program.build("-cl-std=CL9.9"), Err(CL_BUILD_PROGRAM_FAILURE));
    assert!(program.log().contains("OpenCL C 9.9"));

    let program = program.built("");
    assert_eq!(program.build("-cl-typo"), Err(CL_INVALID_BUILD_OPTIONS));
    assert_eq!((build_status(&program), result(&cl, &program)), (CL_BUILD_SUCCESS, 3));
}

unsafe extern "C" fn send_status(program: cl_program, sender: *mut c_void) {
    let program = std::mem::ManuallyDrop::new(Program(program));
    // SAFETY: the test passes a boxed sender, and the callback runs once.
    let sender = unsafe { Box::from_raw(sender.cast::<mpsc::Sender<cl_build_status>>()) };
    sender.send(build_status(&program)).unwrap();
}

#[test]
fn a_build_with_a_callback_runs_in_the_background_beside_others() {
    // The first worker waits until the pipe `gate` has been opened and closed.
    let sandbox = with_worker_after(Sandbox::new(), r#"mkdir "$HOME/first" && cat "$HOME/gate""#);
    sandbox.execute("mkfifo", &["gate"]).success();
    sandbox.write("late.h", "#define LATE 2\n");
    sandbox.run(|| {
        let cl = Cl::new();
        let program = cl.source(format!("#include \"late.h\"\n{}", writing("LATE")));
        let (sender, statuses) = mpsc::channel::<cl_build_status>();
        let sender = Box::into_raw(Box::new(sender)).cast();
        // SAFETY: the callback takes what it is given.
        status(unsafe { clBuildProgram(program.0, 0, null(), c"-I .".as_ptr(), Some(send_status), sender) }).unwrap();
        let gate = fs::File::create("gate").unwrap();
        // Relative paths are those of the call.
        std::env::set_current_dir("/").unwrap();

        assert_eq!(build_status(&program), CL_BUILD_IN_PROGRESS);
        assert_eq!(program.build(""), Err(CL_INVALID_OPERATION));
        assert_eq!(program.try_kernel("k").err(), Some(CL_INVALID_PROGRAM_EXECUTABLE));
        check_build(&cl, 1);

        drop(gate);
        assert_eq!(statuses.recv(), Ok(CL_BUILD_SUCCESS));
        assert_eq!(result(&cl, &program), 2);
    });
}

#[test]
fn each_device_keeps_its_own_status_options_and_binary() {
    Sandbox::new().env("CRULLER_THREADS", "2").run(|| {
        let (cl, source) = (Cl::new(), std::ffi::CString::new(writing("VALUE")).unwrap());
        let mut devices = [null_mut(); 2];
        // SAFETY: every list has the length that is passed with it, and every handle is live.
        unsafe {
            let halves = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
            status(clCreateSubDevices(cl.device, halves.as_ptr(), 2, devices.as_mut_ptr(), null_mut())).unwrap();
            let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
            let program = create!(clCreateProgramWithSource(context, 1, &mut source.as_ptr(), null())).unwrap();
            let build = |index: usize, options: &std::ffi::CStr| {
                status(clBuildProgram(program, 1, &devices[index], options.as_ptr(), None, null_mut()))
            };
            let statuses = || {
                devices.map(|device| {
                    info!(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS)).map(|all: Vec<i32>| all[0])
                })
            };
            assert_eq!(build(1, c"-D VALUE=1"), Ok(()));
            assert_eq!(statuses(), [Ok(CL_BUILD_NONE), Ok(CL_BUILD_SUCCESS)]);
            assert_eq!(build(0, c"-w"), Err(CL_BUILD_PROGRAM_FAILURE));
            assert_eq!(statuses(), [Ok(CL_BUILD_ERROR), Ok(CL_BUILD_SUCCESS)]);
            let options = devices
                .map(|device| text(info!(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS)).unwrap()));
            assert_eq!(options, ["-w", "-D VALUE=1"]);
            let sizes: Vec<usize> = info!(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES)).unwrap();
            assert!(sizes[0] == 0 && sizes[1] > 0, "{sizes:?}");
        }
    });
}

#[test]
fn each_program_has_its_own_relocated_variables() {
    let cl = Cl::new();
    let source =
        format!("global int counts[3] = {{0, 40}}; global int *global count = &counts[1];\n{}", writing("++*count"));
    let first = cl.build(&source, "-cl-std=CL2.0");
    let second = cl.binary(&first.binary()).unwrap().built("");
    assert_eq!([&first, &first, &second, &first].map(|program| result(&cl, program)), [41, 42, 41, 43]);
    assert!(first.build_info::<usize>(CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE)[0] >= size_of::<i32>());
}

#[test]
fn link_errors_name_the_symbol() {
    let cl = Cl::new();
    let [caller, callee] =
        [format!("int wanted(void);\n{}", writing("wanted()")), "int wanted(void) { return 6; }".into()]
            .map(|source| cl.source(source));
    assert_eq!(cl.link(&[&caller], "").1, Err(CL_INVALID_OPERATION));
    [&caller, &callee].iter().for_each(|unit| unit.compile("", &[]).unwrap());
    for inputs in [&[&caller][..], &[&caller, &callee, &callee]] {
        let (program, outcome) = cl.link(inputs, "");
        assert_eq!(outcome, Err(CL_LINK_PROGRAM_FAILURE));
        assert!(program.unwrap().log().contains("wanted"));
    }
    let linked = cl.link(&[&caller, &callee], "").0.unwrap();
    assert_eq!(result(&cl, &linked), 6);
    assert_eq!(linked.build(""), Err(CL_INVALID_OPERATION));
}

const SPECIALIZED: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %k "k"
    OpDecorate %value SpecId 7
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %pointer = OpTypePointer CrossWorkgroup %int
    %type = OpTypeFunction %void %pointer
    %value = OpSpecConstant %int 5
    %k = OpFunction %void None %type
    %out = OpFunctionParameter %pointer
    %entry = OpLabel
    OpStore %out %value
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn specialization_constants_are_checked_and_reach_the_cache_key() {
    let sandbox = Sandbox::new();
    sandbox.write("k.spvasm", SPECIALIZED);
    sandbox.execute("spirv-as", &["--target-env", "spv1.2", "k.spvasm", "-o", "k.spv"]).success();
    sandbox.run(|| {
        let (cl, module) = (Cl::new(), fs::read("k.spv").unwrap());
        assert_eq!(cl.il(&module[..module.len() - 2]).err(), Some(CL_INVALID_VALUE));
        // SAFETY: the value is given with its size.
        let set = |program: &Program, id, value: &[u8]| unsafe {
            status(clSetProgramSpecializationConstant(program.0, id, value.len(), value.as_ptr().cast()))
        };
        let program = cl.il(&module).unwrap().built("");
        assert_eq!(result(&cl, &program), 5);
        assert_eq!(set(&program, 8, &[0; 4]), Err(CL_INVALID_SPEC_ID));
        assert_eq!(set(&program, 7, &[0; 8]), Err(CL_INVALID_VALUE));
        assert_eq!(set(&cl.source(writing(1)), 7, &[0; 4]), Err(CL_INVALID_PROGRAM));
        set(&program, 7, &(-9i32).to_ne_bytes()).unwrap();
        assert_eq!(result(&cl, &program.built("")), -9);
    });
}

#[test]
fn llvm_ir_builds_from_a_file() {
    type Create =
        unsafe extern "C" fn(cl_context, u32, *const cl_device_id, *const std::ffi::c_char, *mut cl_int) -> cl_program;

    let sandbox = Sandbox::new();
    sandbox.write("k.cl", writing(12));
    sandbox.execute("clang-22", &["-target", "spir64", "-S", "-emit-llvm", "k.cl", "-o", "k.ll"]).success();
    // OpenCL C takes a shift's count modulo the width, but SPIR's first compilers did not spell that out.
    let shift = "target triple = \"spir64\"
        define spir_kernel void @k(ptr addrspace(1) %out) {
            %value = shl i32 5, 34
            store i32 %value, ptr addrspace(1) %out
            ret void
        }";
    sandbox.write("shift.ll", shift);
    sandbox.run(|| {
        let cl = Cl::new();
        // SAFETY: the extension's function has this type, and gets one device and a C string.
        let from_file = |path: &std::ffi::CStr| unsafe {
            let address =
                clGetExtensionFunctionAddressForPlatform(cl.platform, c"clCreateProgramWithLLVMIntel".as_ptr());
            let function = std::mem::transmute::<*mut c_void, Option<Create>>(address).unwrap();
            create!(function(cl.context, 1, &cl.device, path.as_ptr())).map(Program)
        };
        assert_eq!(from_file(c"missing.ll").err(), Some(CL_INVALID_VALUE));
        assert_eq!(result(&cl, &from_file(c"k.ll").unwrap().built("")), 12);
        assert_eq!(result(&cl, &from_file(c"shift.ll").unwrap().built("")), 5 << 2);
    });
}

#[test]
fn no_page_is_writable_and_executable() {
    Sandbox::new().run(|| {
        let _program = Cl::new().build(&writing(1), "");
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        assert!(maps.lines().any(|line| line.contains(" r-xp ") && !line.contains(['/', '['])), "no kernel is mapped");
        assert!(!maps.contains(" rwx"), "{maps}");
    });
}
