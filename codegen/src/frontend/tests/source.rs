use std::fs;
use std::os::unix::ffi::OsStrExt;

use cruller_core::compiler::{FileUse, Header, Language, digest};
use cruller_core::program::{Access, AddressSpace, ArgumentKind, ImageKind};

use super::*;

#[test]
fn an_error_has_its_file_line_and_column() {
    let request = source_request("kernel void k(global int *out) {\n  *out = nothing;\n}", "");
    assert_refused(&request, &["program.cl:2:10: error: use of undeclared identifier 'nothing'"]);
}

#[test]
fn arguments_are_laid_out_as_a_c_structure() {
    let source = "typedef struct { char tag; long count; } pair;
        typedef struct __attribute__((packed)) { char tag; int count; } tight;
        typedef struct __attribute__((aligned(64))) { char tag; } wide;
        kernel void k(char a, float3 b, short c, pair d, char e, tight f, global int *g, wide h) {}";
    let kernel = compiled(&source_request(source, "")).kernels.remove(0);
    let places: Vec<_> = kernel.arguments.iter().map(|argument| (argument.offset, argument.size)).collect();
    assert_eq!(places, [(0, 1), (16, 16), (32, 2), (40, 16), (56, 1), (57, 5), (64, 8), (128, 64)]);
}

#[test]
fn arguments_have_their_kinds_names_and_qualifiers() {
    let source = "typedef sampler_t filter;
        kernel void k(const global uint *restrict a, constant float4 *b, volatile local int *c,
                      write_only image2d_array_t d, filter e, read_only pipe int f, queue_t g) {}";
    let kernel = compiled(&source_request(source, "-cl-std=CL3.0 -cl-kernel-arg-info")).kernels.remove(0);
    let found: Vec<_> = kernel.arguments.iter().map(|argument| (argument.kind, &*argument.type_name)).collect();
    let expected = [
        (ArgumentKind::Pointer(AddressSpace::Global), "uint*"),
        (ArgumentKind::Pointer(AddressSpace::Constant), "float4*"),
        (ArgumentKind::Pointer(AddressSpace::Local), "int*"),
        (ArgumentKind::Image(ImageKind::PlaneArray, Access::Write), "image2d_array_t"),
        (ArgumentKind::Sampler, "filter"),
        (ArgumentKind::Pipe(Access::Read), "int"),
        (ArgumentKind::Queue, "queue_t"),
    ];
    assert_eq!(found, expected);
    let [a, b, c] = [0, 1, 2].map(|index| kernel.arguments[index].qualifiers);
    assert!(a.is_const && a.is_restrict && b.is_const && c.is_volatile && !c.is_const);
    assert!(kernel.has_argument_info && kernel.arguments[6].name == "g");
}

#[test]
fn attributes_are_reported() {
    let source = "__attribute__((vec_type_hint(uint4), reqd_work_group_size(4, 2, 1), intel_reqd_sub_group_size(16)))
        kernel void k() {}";
    let kernel = compiled(&source_request(source, "")).kernels.remove(0);
    assert_eq!(kernel.attributes, "vec_type_hint(uint4) reqd_work_group_size(4,2,1) intel_reqd_sub_group_size(16)");
    assert_eq!((kernel.required_group_size, kernel.required_sub_group_size), (Some([4, 2, 1]), Some(16)));
}

#[test]
fn each_kernel_keeps_its_own_options_through_a_link() {
    let object = |source, options| compiled(&source_request(source, options)).ir;
    let objects = [
        object("kernel void old() {}", "-cl-kernel-arg-info"),
        object("kernel void new() {}", "-cl-std=CL3.0"),
        object("kernel void even() {}", "-cl-std=CL2.0 -cl-uniform-work-group-size"),
    ];
    let kernels = compiled(&request("", &objects.each_ref().map(|ir| (Language::Ir, &ir[..])))).kernels;
    let flags: Vec<_> =
        kernels.iter().map(|kernel| (&*kernel.name, kernel.uniform_groups, kernel.has_argument_info)).collect();
    assert_eq!(flags, [("old", true, true), ("new", false, false), ("even", true, false)]);
}

#[test]
fn link_errors_name_the_symbols() {
    let both = |first: &'static str, second: &'static str| {
        request("", &[(Language::OpenClC, first.as_bytes()), (Language::OpenClC, second.as_bytes())])
    };
    let twice = "int helper(void) { return 1; } constant int table = 1; kernel void k() {}";
    assert_refused(
        &both(twice, twice),
        &["duplicate symbol 'helper'", "duplicate symbol 'table'", "duplicate symbol 'k'"],
    );
    assert_refused(&both("int absent(void); kernel void k(global int *o) { *o = absent(); }", ""), &["'absent'"]);
    assert_refused(&both("extern constant int gone; kernel void k(global int *o) { *o = gone; }", ""), &["'gone'"]);
    let caller = "int f(int); kernel void k(global int *o) { *o = f(1); }";
    assert_refused(&both(caller, "int f(float x) { return x; }"), &["'f' is declared with other types"]);
}

#[test]
fn what_no_device_can_run_is_refused() {
    let recursive =
        "int odd(int); int even(int n) { return n ? odd(n - 1) : 1; } int odd(int n) { return n && even(n - 1); }
        kernel void k(global int *o) { *o = even(*o); }";
    assert_refused(&source_request(recursive, ""), &["recursion", "even calls odd"]);
    assert_refused(&source_request("kernel void k() { __asm__(\"nop\"); }", ""), &["'k' contains inline assembly"]);
}

#[test]
fn what_other_drivers_accept_is_accepted() {
    let source = "#pragma OPENCL EXTENSION cl_amd_printf : enable
        inline int twice(int x) { return 2 * x; }
        int never_defined(void);
        int never_called(void) { return never_defined() + never_called(); }
        kernel void k(global int *out) { global float *same = out; *same = twice(1); printf(\"done\"); }";
    for version in ["1.0", "1.1", "1.2", "2.0", "3.0", "3.1"] {
        listing(&source_request(source, &format!("-cl-std=CL{version}")));
    }
    assert_refused(&source_request(source, "-Werror"), &["incompatible pointer types"]);
}

#[test]
fn macros_are_exactly_those_of_the_device() {
    let source = "#if !defined(cl_khr_subgroups) || !defined(cl_made_up) || LIMIT != 7 || defined(cl_khr_fp64) \\
            || defined(cl_amd_media_ops) || defined(__IMAGE_SUPPORT__) \\
            || defined(__opencl_c_subgroups) != (__OPENCL_C_VERSION__ >= 200)
        #error
        #endif
        #if __OPENCL_C_VERSION__ != 200 && (defined(__opencl_c_generic_address_space) || defined(__opencl_c_images))
        #error
        #endif";
    for options in ["", "-cl-std=CL2.0", "-cl-std=CL3.0"] {
        let mut request = source_request(source, &format!("-Werror {options}"));
        let target = request.target.to_mut();
        target.extensions = vec!["cl_khr_subgroups".into(), "cl_made_up".into()];
        target.features = vec!["__opencl_c_subgroups".into()];
        target.macros = vec!["LIMIT=7".into()];
        compiled(&request);
    }
}

#[test]
fn only_an_extension_that_the_device_lacks_draws_a_warning() {
    let mut extensions = source_request("", "").target.extensions.clone();
    extensions.push("cl_new_to_clang".into());
    let source: String = extensions.iter().map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n")).collect();
    let mut request = source_request(&source, "-Werror -cl-std=CL3.0");
    assert_refused(&request, &["'cl_new_to_clang'", "1 error generated"]);
    request.target.to_mut().extensions = extensions;
    compiled(&request);
}

#[test]
fn null_queues_and_events_compile_and_blocks_are_marked() {
    let source = "kernel void k(queue_t queue, global int *out) {
        clk_event_t event = CLK_NULL_EVENT;
        if (queue != CLK_NULL_QUEUE)
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 0, NULL, &event, ^{ *out = 1; });
    }";
    let kernels = compiled(&source_request(source, "-cl-std=CL2.0")).kernels;
    assert_eq!(kernels.iter().map(|kernel| kernel.is_block).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn intel_sub_group_functions_are_declared() {
    let source = "kernel void k(global uint *data, global ushort *narrow) {
        uint4 block = intel_sub_group_shuffle_down(intel_sub_group_block_read4(data), (uint4)0, 1);
        intel_sub_group_block_write_us(narrow, intel_sub_group_reduce_add((ushort)block.x));
    }";
    assert!(listing(&source_request(source, "")).contains("@_Z28intel_sub_group_shuffle_downDv4_jS_j"));
}

#[test]
fn files_that_were_read_or_missed_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let text = "#pragma once\nconstant int from_disk = 1;\n";
    fs::create_dir(folder.path().join("late")).unwrap();
    fs::write(folder.path().join("late/disk.h"), text).unwrap();
    fs::write(folder.path().join("late/both.h"), "#error\n").unwrap();
    let source = "#include <disk.h>\n#include \"late/../late/disk.h\"\n#include \"both.h\"\nconstant int sum = INNER;";
    let mut request = source_request(source, "-I early -I late");
    request.working_directory = folder.path().as_os_str().as_bytes();
    request.headers = vec![
        Header { name: b"both.h", text: b"#include \"pkg/outer.h\"" },
        Header { name: b"./pkg/outer.h", text: b"#include \"inner.h\"" },
        Header { name: b"pkg/inner.h", text: b"#define INNER 1" },
    ];
    let response = driver::compile(&request);
    assert!(response.output.is_some() && !response.volatile, "{}", response.log);
    let used = |name: &str, digest| FileUse { path: folder.path().join(name).as_os_str().as_bytes().into(), digest };
    assert!(response.files.contains(&used("early/disk.h", None)));
    assert!(response.files.contains(&used("late/disk.h", Some(digest(text.as_bytes())))));
    assert!(!response.files.iter().any(|file| file.path.ends_with(b"both.h")));
}

#[test]
fn a_program_that_names_the_time_is_volatile() {
    assert!(driver::compile(&source_request("constant char built[] = __TIME__;", "")).volatile);
}

#[test]
fn the_limit_that_a_message_advises_raising_can_be_raised() {
    let source = "kernel void k(global int *out) { *out = ((((((((((((7)))))))))))); }";
    assert_refused(&source_request(source, "-fbracket-depth=10"), &["use -fbracket-depth=N"]);
    compiled(&source_request(source, "-fbracket-depth=10 -fbracket-depth=20 -ferror-limit=0 -ftemplate-depth=9"));
}

#[test]
fn a_variable_that_needs_its_constructor_run_is_refused() {
    let source = "struct Counter { int count; Counter() { count = get_work_dim(); } }; global Counter counter;
        kernel void k(global int *out) { *out = counter.count; }";
    assert_refused(&source_request(source, "-cl-std=CLC++2021"), &["constructor"]);
}
