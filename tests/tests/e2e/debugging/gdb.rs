//! Kernels under GDB.

use cruller_tests::{Cl, Producer, Sandbox};

const SOURCE: &str = "kernel void k(global int *out) {
    int before = *out;
    *out = before + 43;
}
";

fn under_gdb(commands: &[&str]) -> Sandbox {
    let commands = commands.iter().flat_map(|command| ["-ex", command]);
    Sandbox::new().under(["gdb", "-batch", "-nx"]).under(commands).under(["--args"])
}

#[test]
fn a_crash_is_shown_in_its_kernel_with_no_debug_information() {
    let session = under_gdb(&["run", "backtrace 1"]).run(|| {
        let kernels = ["first", "wild", "last"]
            .map(|name| format!("kernel void {name}(global int *p, long at) {{ p[at] = sizeof \"{name}\"; }}"));
        let cl = Cl::new();
        cl.run(&cl.build(&kernels.concat(), "").kernel("wild"), &[&cl.buffer(&[0]), &(1i64 << 44)], &[1], &[]);
    });
    assert!(session.stdout.lines().any(|line| line.starts_with("#0") && line.contains(" in wild (")), "{session:?}");
}

#[test]
fn a_breakpoint_on_a_source_line_stops_in_the_kernel() {
    let commands = ["set breakpoint pending on", "break answer.cl:3", "run", "backtrace", "delete", "continue"];
    let sandbox = under_gdb(&commands);
    sandbox.write("answer.cl", SOURCE);
    let session = sandbox.run(|| {
        let cl = Cl::new();
        // Programs come and go in the debugger's list.
        let [first, kept, last] = [SOURCE; 3].map(|source| cl.build(source, "-g -cl-opt-disable -s answer.cl"));
        drop((first, last));
        let out = cl.buffer(&[-1]);
        cl.run(&kept.kernel("k"), &[&out], &[1], &[]);
        println!("result {}", cl.read::<i32>(&out)[0]);
    });
    let frame = session.stdout.lines().find(|line| line.starts_with("#0")).unwrap_or_else(|| panic!("{session:?}"));
    assert!(frame.contains(" k (") && frame.ends_with("answer.cl:3"), "{frame}");
    assert!(session.stdout.contains("*out = before + 43;") && session.stdout.contains("result 42"), "{session:?}");
}

#[test]
fn a_breakpoint_on_a_kernel_may_pick_a_work_item() {
    let commands = ["set breakpoint pending on", "break k if work_item.global_id[0] == 2", "run", "output work_item"];
    let session = under_gdb(&commands).run(|| {
        let cl = Cl::new();
        cl.run(&cl.build(SOURCE, "-g -cl-opt-disable").kernel("k"), &[&cl.buffer(&[0])], &[4], &[4]);
    });
    assert!(session.stdout.contains("{global_id = {2, 0, 0}"), "{session:?}");
}

#[test]
fn a_sub_group_stops_once_and_shows_its_first_work_item() {
    const SOURCE: &str = "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global int *out) {
        int i = get_global_id(0), sum = sub_group_reduce_add(i);
        out[i] = sum;
    }";
    let show = r#"dprintf program.cl:3,"@ %d %d\n", i, sum"#;
    let session = under_gdb(&["set breakpoint pending on", show, "run"]).run(|| {
        let cl = Cl::new();
        cl.run(&cl.build(SOURCE, "-g -cl-opt-disable").kernel("k"), &[&cl.buffer(&[0; 16])], &[16], &[16]);
    });
    let stops = Vec::from_iter(session.stdout.lines().filter(|line| line.starts_with('@')));
    assert_eq!(stops, ["@ 0 28", "@ 8 92"], "{session:?}");
}

#[test]
fn spirv_has_the_lines_that_its_producer_gave_it() {
    let sandbox = under_gdb(&["set breakpoint pending on", "break k.cl:3", "run", "backtrace 1"]);
    sandbox.write("k.spv", Producer::Translator.translate(SOURCE, Producer::WITH_LINES).unwrap());
    let session = sandbox.run(|| {
        let (cl, module) = (Cl::new(), std::fs::read("k.spv").unwrap());
        cl.run(&cl.il(&module).unwrap().built("-g -cl-opt-disable").kernel("k"), &[&cl.buffer(&[0])], &[1], &[]);
    });
    assert!(session.stdout.lines().any(|line| line.starts_with("#0") && line.ends_with("k.cl:3")), "{session:?}");
}

#[test]
fn a_condition_picks_a_work_item_whose_variables_show_in_each_pass_between_barriers() {
    const SOURCE: &str = "constant int table[2] = {7, 8};
int twice(int value) {
    return 2 * value;
}
kernel void k(global int *out, int passes) {
    local int tile[4];
    int i = get_local_id(0), row[2] = {i, table[i % 2]};
    for (int pass = 0; pass < passes; pass++) {
        tile[i] = twice(row[0]) + pass;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] += tile[3 - i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}";
    let show = r#"printf "@ %d of %d, %d %d, group %d\n", pass, passes, row[0], row[1], work_item.group_id[0]"#;
    let [in_kernel, in_callee] = [9, 3].map(|line| format!("break k.cl:{line} if work_item.global_id[0] == 7"));
    let mut commands = vec!["set breakpoint pending on", &in_kernel, "run", show, "continue", show];
    commands.extend(["output tile", "output table", "delete", &in_callee, "continue", "delete", "continue"]);
    let sandbox = under_gdb(&commands).env("CRULLER_THREADS", "1");
    sandbox.write("k.cl", SOURCE);
    let session = sandbox.run(|| {
        let (cl, source) = (Cl::new(), std::fs::read_to_string("k.cl").unwrap());
        let out = cl.buffer(&[0; 8]);
        cl.run(&cl.build(&source, "-g -cl-opt-disable -s k.cl").kernel("k"), &[&out, &2], &[8], &[4]);
        println!("{:?}", cl.read::<i32>(&out));
    });
    let expected = [
        "@ 0 of 2, 3 8, group 1",
        "@ 1 of 2, 3 8, group 1",
        "{1, 3, 5, 6}{7, 8}",
        "twice (value=3)",
        "[13, 9, 5, 1, 13, 9, 5, 1]",
    ];
    assert!(expected.iter().all(|text| session.stdout.contains(text)), "{session:?}");
}
