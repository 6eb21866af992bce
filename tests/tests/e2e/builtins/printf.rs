//! `printf` from kernels.

use std::os::{fd::AsRawFd, unix::process::ExitStatusExt};

use cruller_tests::{Cl, Sandbox, raw::*};

/// The arguments of a call, and what C99 and the OpenCL C specification say that it prints.
const CASES: &[(&str, &str)] = &[
    (r#""%d %+5i|%-4u|%03x %#o %c %%", -1, 2, 3u, 10, 8, 'x'"#, "-1    +2|3   |00a 010 x %"),
    (r#""%hhd %hu %ld %lX", 255, -1, -5000000000L, ~0UL"#, "-1 65535 -5000000000 FFFFFFFFFFFFFFFF"),
    (r#""%f %.2e %g %a %F", 1.5f, 12345.678, 1e-5f, 0.75, -INFINITY"#, "1.500000 1.23e+04 1e-05 0x1.8p-1 -INF"),
    (r#""%2.2v4hlf %#v2hhx", (float4)(1, 2, 3, 4), (uchar2)(0xfa, 0xfb)"#, "1.00,2.00,3.00,4.00 0xfa,0xfb"),
    (r#""%v3hd %.1v2lf", (short3)(-1, 0, 1), (double2)(0.25, -8)"#, "-1,0,1 0.2,-8.0"),
    (r#""%s|%5s|%-5.2s|%d", "one", get_work_dim() ? "two" : "", "three", 4"#, "one|  two|th   |4"),
    (r#""%zu %td %zx %s", sizeof(long), (ptrdiff_t)-5000000000L, (size_t)1 << 40, "t""#, "8 -5000000000 10000000000 t"),
    (r#""%d and %d %y", 1"#, "1 and %d %y"),
];

fn on_cpu_and_gpu() -> impl Iterator<Item = Sandbox> {
    [Sandbox::new()].into_iter().chain(Sandbox::gpus_beside_cpu(&["skl"]))
}

#[test]
fn conversions_print_as_specified() {
    for sandbox in on_cpu_and_gpu() {
        let child = sandbox.run(|| {
            let calls: String =
                CASES.iter().map(|(arguments, _)| format!("printf({arguments}); printf(\"\\n\");")).collect();
            let cl = Cl::new();
            cl.run(&cl.build(&format!("kernel void k() {{ {calls} }}"), "").kernel("k"), &[], &[1], &[]);
        });
        assert_eq!(child.stdout.lines().collect::<Vec<_>>(), CASES.iter().map(|case| case.1).collect::<Vec<_>>());
    }
}

#[test]
fn digits_are_rounded_to_nearest_whatever_the_callers_mode() {
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
    }
    const UPWARD: i32 = if cfg!(target_arch = "aarch64") { 1 << 22 } else { 0x800 };
    for sandbox in on_cpu_and_gpu() {
        let child = sandbox.run(|| {
            let cl = Cl::new();
            fesetround(UPWARD);
            cl.run(&cl.build(r#"kernel void k() { printf("%.1f", 0.125f); }"#, "").kernel("k"), &[], &[1], &[]);
        });
        assert_eq!(child.stdout, "0.1");
    }
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn strings_come_from_any_address_space_in_any_number_of_lanes() {
    const SOURCE: &str = r#"kernel void k(global const char *name) {
        int me = get_global_id(0);
        local char shared[2];
        char own[3] = {'a' + me, 'p', 0};
        if (me == 0) { shared[0] = 'L'; shared[1] = 0; }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me % 3) printf("%s %s %.*s %.1s %s\n", own, shared, me % 4, name, name + 1, name + 2 * (me & 1));
    }"#;
    let line =
        |me: usize| format!("{}p L {} o {}", (b'a' + me as u8) as char, &"word"[..me % 4], &"word"[me % 2 * 2..]);
    let expected: Vec<_> = (0..20).filter(|me| me % 3 != 0).map(line).collect();
    for sandbox in on_cpu_and_gpu().chain(Sandbox::gpus_beside_cpu(&["tgl"])) {
        let child = sandbox.run(|| {
            let cl = Cl::new();
            for options in ["", "-cruller-lanes=8", "-cl-opt-disable"] {
                let program = cl.build(SOURCE, options);
                assert_eq!(program.log(), "");
                cl.run(&program.kernel("k"), &[&cl.buffer(b"word\0")], &[20], &[20]);
            }
        });
        assert_eq!(sorted_lines(&child.stdout), expected.iter().flat_map(|line| [line; 3]).collect::<Vec<_>>());
    }
}

#[test]
fn the_reported_size_holds_for_single_characters() {
    for sandbox in on_cpu_and_gpu() {
        let child = sandbox.run(|| {
            let cl = Cl::new();
            let size: usize = cl.device_info(CL_DEVICE_PRINTF_BUFFER_SIZE);
            cl.run(&cl.build(r#"kernel void k() { printf("%*d", 1, 7); }"#, "").kernel("k"), &[], &[size], &[]);
        });
        assert!(
            child.stdout == "7".repeat(1 << 20) && child.stderr.is_empty(),
            "{} {}",
            child.stdout.len(),
            child.stderr
        );
    }
}

#[test]
fn a_full_buffer_drops_whole_calls_and_says_so() {
    const WORK_ITEMS: usize = 200_000;
    let child = Sandbox::new().gensim("skl", &[]).run(|| {
        // The arguments that are not printed take room too.
        let source = r#"kernel void k(global int *status) {
            status[get_global_id(0)] = printf("whole\n", (long16)0, (long16)0);
        }"#;
        let cl = Cl::new();
        let status = cl.buffer(&vec![1; WORK_ITEMS]);
        cl.run(&cl.build(source, "").kernel("k"), &[&status], &[WORK_ITEMS], &[]);
        let status = cl.read::<i32>(&status);
        assert!(status.contains(&-1) && !status.contains(&1));
        eprint!("{}", status.iter().filter(|status| **status == 0).count());
    });
    let (warning, printed) = child.stderr.split_once('\n').unwrap();
    assert!(warning.contains("the rest is lost"), "{warning}");
    assert!(child.stdout == "whole\n".repeat(printed.parse().unwrap()));
}

#[test]
fn what_any_thread_prints_before_a_crash_is_shown() {
    let child = Sandbox::new().env("CRULLER_THREADS", "4").try_run(|| {
        let source = r#"kernel void k(global int *out) {
            if (get_global_id(0) == 99999) { printf("before"); out[1L << 44] = 1; }
        }"#;
        let cl = Cl::new();
        cl.run(&cl.build(source, "").kernel("k"), &[&cl.buffer(&[0])], &[100_000], &[]);
    });
    assert_eq!((child.status.signal(), child.stdout.as_str()), (Some(libc::SIGSEGV), "before"));
}

#[test]
fn a_pipe_with_no_reader_fails_printf_and_raises_no_signal() {
    Sandbox::new().env("CRULLER_LOG", "1").run(|| {
        let (_, writer) = std::io::pipe().unwrap();
        // SAFETY: the action is the default one, and nothing in this test owns the standard streams.
        unsafe {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            (1..=2).for_each(|stream| _ = libc::dup2(writer.as_raw_fd(), stream));
        }
        let cl = Cl::new();
        let status = cl.buffer(&[1]);
        let program = cl.build(r#"kernel void k(global int *status) { *status = printf("lost"); }"#, "");
        cl.run(&program.kernel("k"), &[&status], &[1], &[]);
        assert_eq!(cl.read::<i32>(&status), [-1]);
        // The log goes to the pipe too.
        assert_eq!(program.build("-no-such-option"), Err(CL_INVALID_BUILD_OPTIONS));
    });
}

#[test]
fn a_binary_of_the_first_release_prints_through_the_buffer() {
    let child = Sandbox::new().env("CRULLER_COMPILER", "/nowhere").run(|| {
        let cl = Cl::new();
        let program = cl.binary(include_bytes!("../../../binaries/cruller-v1-say.bin")).unwrap().built("");
        let status = cl.buffer(&[1; 2]);
        cl.run(&program.kernel("say"), &[&status], &[2], &[]);
        assert_eq!(cl.read::<i32>(&status), [0, 0]);
    });
    assert_eq!(sorted_lines(&child.stdout), ["item 0 0.0,0.5", "item 1 1.0,0.5"]);
}
