//! Kernels built with `-g`, under GDB.

use cruller_tests::{Cl, Sandbox};

use super::result;

const SOURCE: &str = "kernel void k(global int *out) {
    int before = *out;
    *out = before + 43;
}
";

#[test]
fn a_breakpoint_on_a_source_line_stops_in_the_kernel() {
    let commands = ["set breakpoint pending on", "break answer.cl:3", "run", "backtrace", "delete", "continue"];
    let sandbox = Sandbox::new()
        .under(["gdb", "-batch", "-nx"])
        .under(commands.iter().flat_map(|command| ["-ex", command]))
        .under(["--args"]);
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
