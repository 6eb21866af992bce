//! Program and kernel objects, their binaries, the cache and the compiler's worker.

mod binaries;
mod built_ins;
mod cache;
mod fitting;
mod kernels;
mod mapping;
mod objects;
mod worker;

use std::time::{Duration, Instant};
use std::{fs, thread};

use cruller_tests::{Cl, Program, Sandbox, artifact, raw::*};

/// A program whose kernel `k` writes `expression`.
fn writing(expression: impl std::fmt::Display) -> String {
    format!("kernel void k(global int *out) {{ *out = {expression}; }}\n")
}

/// What the kernel `k` of `program` writes.
fn result(cl: &Cl, program: &Program) -> i32 {
    let out = cl.buffer(&[-1]);
    cl.run(&program.kernel("k"), &[&out], &[1], &[]);
    cl.read(&out)[0]
}

/// Builds and runs a program that no other value shares.
#[track_caller]
fn check_build(cl: &Cl, value: i32) {
    assert_eq!(result(cl, &cl.build(&writing(value), "")), value);
}

fn build_status(program: &Program) -> cl_build_status {
    program.build_info(CL_PROGRAM_BUILD_STATUS)[0]
}

/// The ids of this process's workers. Each is the child of a keeper.
pub fn workers() -> Vec<libc::pid_t> {
    children_of(std::process::id() as libc::pid_t).into_iter().flat_map(children_of).collect()
}

/// The ids of a process's children, dead or alive.
fn children_of(process: libc::pid_t) -> Vec<libc::pid_t> {
    let parent = format!("\nPPid:\t{process}\n");
    let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(|id| fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|status| status.contains(&parent)))
        .collect()
}

fn has_ended(process: libc::pid_t) -> bool {
    !fs::read_to_string(format!("/proc/{process}/status")).is_ok_and(|status| !status.contains("State:\tZ"))
}

#[track_caller]
fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "expected that {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
fn wait_for_end(process: libc::pid_t) {
    wait_until(&format!("process {process} ends"), || has_ended(process));
}

fn kill(process: libc::pid_t) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(process, libc::SIGKILL) };
    wait_for_end(process);
}

/// Has `sandbox` start its workers through a shell script that runs `command` first.
fn with_worker_after(sandbox: Sandbox, command: &str) -> Sandbox {
    let script = format!("#!/bin/sh\n{command}\nexec '{}' \"$@\"\n", artifact("cruller-compiler").display());
    // A shell writes it: a descriptor of ours could leak into another test's child, and make the file busy.
    sandbox.execute("sh", &["-c", r#"printf %s "$0" > worker && chmod +x worker"#, &script]).success();
    sandbox.env("CRULLER_COMPILER", "worker")
}
