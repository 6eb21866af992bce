//! Kernels under GDB.

use cruller_tests::{Cl, Sandbox};

use super::result;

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
        println!("result {}", result(&cl, &kept));
    });
    let frame = session.stdout.lines().find(|line| line.starts_with("#0")).unwrap_or_else(|| panic!("{session:?}"));
    assert!(frame.contains(" k (") && frame.ends_with("answer.cl:3"), "{frame}");
    assert!(session.stdout.contains("*out = before + 43;") && session.stdout.contains("result 42"), "{session:?}");
}
