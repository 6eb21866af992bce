//! Fitting where the compiler is missing, broken, stuck or unloaded.

use std::fs;

use cruller_tests::{Sandbox, raw::*};

use super::super::{kill, wait_until, with_worker_after, workers};
use super::{Probe, STRIDED, Version, numbered, with_policy};

/// Workers add a line to `starts`. They fail if there is a file `broken`. One that finds `hold` renames it to `held`, and
/// does nothing until that is gone.
fn with_steered_workers(policy: &str) -> Sandbox {
    let script = r#"cd "$HOME"; echo >> starts; [ -e broken ] && exit 3
        if mv hold held; then while [ -e held ]; do sleep 0.05; done; fi"#;
    with_worker_after(with_policy(policy), script)
}

fn starts() -> usize {
    fs::read_to_string("starts").unwrap().lines().count()
}

/// Builds [`STRIDED`]. The next request goes to a new worker, which finds the file `order`.
fn build_and_order(order: &str) -> Probe {
    let probe = Probe::new(STRIDED, "");
    workers().into_iter().for_each(kill);
    fs::write(order, "").unwrap();
    probe
}

/// Returns the version that is the quick code, once launches have made the driver ask a worker that is held.
fn launch_until_held() -> (Probe, Version) {
    let probe = build_and_order("hold");
    let quick = probe.run_strided(1, 8);
    wait_until("launches lead to a request", || probe.run_strided(1, 8) == quick && fs::exists("held").unwrap());
    (probe, quick)
}

fn launch_until_fitted(probe: &Probe, quick: Version) {
    wait_until("fitted code runs", || probe.run_strided(1, 8) != quick);
}

fn unload(probe: &Probe) {
    // SAFETY: the platform is live.
    assert_eq!(unsafe { clUnloadPlatformCompiler(probe.cl.platform) }, CL_SUCCESS);
}

#[test]
fn the_next_process_starts_with_the_fitted_code_and_needs_no_compiler() {
    let sandbox = with_policy("always");
    sandbox.run(|| _ = Probe::new(STRIDED, "").run_strided(1, 8));
    sandbox.env("CRULLER_FIT", "auto").env("CRULLER_COMPILER", "/nowhere").run(|| {
        let probe = Probe::new(STRIDED, "");
        // Nothing was fitted to the other two, so they share the quick code.
        assert_eq!(numbered([8, 4, 2, 8].map(|size| probe.run_strided(1, size))), [0, 1, 1, 0]);
    });
}

#[test]
fn a_binary_runs_as_it_is_with_no_compiler_and_is_fitted_with_one() {
    let sandbox = with_policy("always").env("CRULLER_CACHE_DIR", "off");
    sandbox.run(|| fs::write("binary", Probe::new(STRIDED, "").program.binary()).unwrap());
    let launch = || {
        let probe = Probe::of(|cl| cl.binary(&fs::read("binary").unwrap()).unwrap().built(""));
        print!("{:?}", numbered([8, 4].map(|size| probe.run_strided(1, size))));
    };
    assert_eq!(sandbox.run(launch).stdout, "[0, 1]");
    assert_eq!(sandbox.env("CRULLER_COMPILER", "/nowhere").run(launch).stdout, "[0, 0]");
}

#[test]
fn a_compiler_that_fails_is_asked_once_and_the_quick_code_runs() {
    with_steered_workers("always").run(|| {
        let probe = build_and_order("broken");
        assert_eq!(numbered([8, 4, 2, 8].map(|size| probe.run_strided(1, size))), [0; 4]);
        assert_eq!(starts(), 2);
    });
}

#[test]
fn short_launches_go_on_while_the_compiler_is_stuck() {
    with_steered_workers("auto").run(|| {
        let (probe, quick) = launch_until_held();
        (0..200).for_each(|_| assert_eq!(probe.run_strided(1, 8), quick));
        fs::remove_file("held").unwrap();
        launch_until_fitted(&probe, quick);
        assert_eq!(starts(), 2);
    });
}

#[test]
fn a_stuck_compiler_delays_neither_a_release_nor_exit() {
    with_steered_workers("auto").run(|| drop(launch_until_held()));
}

#[test]
fn a_fork_in_the_middle_of_fitting_leaves_both_processes_able_to_fit() {
    with_steered_workers("auto").run(|| {
        let ((probe, quick), mut ending) = (launch_until_held(), -1);
        // SAFETY: the child uses only the driver, whose behaviour after a fork is under test.
        let child = unsafe { libc::fork() };
        if child == 0 {
            launch_until_fitted(&probe, quick);
            return unload(&probe);
        }
        // SAFETY: `ending` is a place for the status.
        unsafe { libc::waitpid(child, &mut ending, 0) };
        assert_eq!((ending, probe.run_strided(1, 8)), (0, quick));
        fs::remove_file("held").unwrap();
        launch_until_fitted(&probe, quick);
    });
}

#[test]
fn no_launch_starts_a_worker_once_the_compiler_is_unloaded() {
    with_steered_workers("always").run(|| {
        let [used, unused] = ["-DUSED", ""].map(|options| Probe::new(STRIDED, options));
        let fitted = used.run_strided(1, 8);
        unload(&used);
        let starts_before = starts();
        assert_eq!(used.run_strided(1, 8), fitted);
        for probe in [&used, &unused] {
            assert_eq!(numbered([4, 2].map(|size| probe.run_strided(2, size))), [0, 0]);
        }
        assert_eq!((starts(), workers()), (starts_before, vec![]));

        let later = Probe::new(STRIDED, "-DLATER");
        assert_eq!(numbered([4, 2].map(|size| later.run_strided(2, size))), [0, 1], "a build loads the compiler again");
    });
}
