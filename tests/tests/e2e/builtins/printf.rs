//! `printf` from kernels.

use cruller_tests::{Cl, Sandbox};

/// The arguments of a call, and what C99 and the OpenCL C specification say that it prints.
const CASES: &[(&str, &str)] = &[
    (r#""%d %+5i|%-4u|%03x %#o %c %%", -1, 2, 3u, 10, 8, 'x'"#, "-1    +2|3   |00a 010 x %"),
    (r#""%hhd %hu %ld %lX", 255, -1, -5000000000L, ~0UL"#, "-1 65535 -5000000000 FFFFFFFFFFFFFFFF"),
    (r#""%f %.2e %g %a %F", 1.5f, 12345.678, 1e-5f, 0.75, -INFINITY"#, "1.500000 1.23e+04 1e-05 0x1.8p-1 -INF"),
    (r#""%2.2v4hlf %#v2hhx", (float4)(1, 2, 3, 4), (uchar2)(0xfa, 0xfb)"#, "1.00,2.00,3.00,4.00 0xfa,0xfb"),
    (r#""%v3hd %.1v2lf", (short3)(-1, 0, 1), (double2)(0.25, -8)"#, "-1,0,1 0.2,-8.0"),
    (r#""%s|%5s|%-5.2s|%d", "one", get_work_dim() ? "two" : "", "three", 4"#, "one|  two|th   |4"),
    (r#""%d and %d %y", 1"#, "1 and %d %y"),
];

#[test]
fn conversions_print_as_specified() {
    let child = Sandbox::new().run(|| {
        let calls: String =
            CASES.iter().map(|(arguments, _)| format!("printf({arguments}); printf(\"\\n\");")).collect();
        let cl = Cl::new();
        cl.run(&cl.build(&format!("kernel void k() {{ {calls} }}"), "").kernel("k"), &[], &[1], &[]);
    });
    assert_eq!(child.stdout.lines().collect::<Vec<_>>(), CASES.iter().map(|case| case.1).collect::<Vec<_>>());
}

#[test]
fn a_full_buffer_drops_whole_calls_and_says_so() {
    const WORK_ITEMS: usize = 100_000;
    let child = Sandbox::new().run(|| {
        let source =
            r#"kernel void k(global int *status) { status[get_global_id(0)] = printf("%s\n", "a whole line"); }"#;
        let cl = Cl::new();
        let status = cl.buffer(&vec![1; WORK_ITEMS]);
        cl.run(&cl.build(source, "").kernel("k"), &[&status], &[WORK_ITEMS], &[]);
        let status = cl.read::<i32>(&status);
        assert!(status.contains(&-1) && !status.contains(&1));
        eprint!("{}", status.iter().filter(|status| **status == 0).count());
    });
    assert_eq!(child.stdout, "a whole line\n".repeat(child.stderr.parse().unwrap()));
}
