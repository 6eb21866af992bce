//! The compiler's worker process: its limits, its death, and hosts that make its life hard.

use std::{
    fs::{self, File},
    io::Read,
    os::fd::{AsRawFd, IntoRawFd},
    thread,
    time::Duration,
};

use cruller_tests::{Cl, Sandbox, raw::*};

use super::{check_build, children_of, kill, wait_for_end, wait_until, with_worker_after, workers, writing};

/// Source that takes 2^40 steps to preprocess.
fn endless() -> &'static str {
    fs::write("twice.h", "#if __INCLUDE_LEVEL__ < 40\n#include \"twice.h\"\n#include \"twice.h\"\n#endif\n").unwrap();
    "#include \"twice.h\""
}

/// The first worker, once it runs the thread that builds.
fn busy_worker() -> libc::pid_t {
    loop {
        let is_busy = |worker: &libc::pid_t| fs::read_dir(format!("/proc/{worker}/task")).unwrap().count() > 1;
        match workers().into_iter().find(is_busy) {
            Some(worker) => return worker,
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// Checks that `source` fails with `cause` in its log, and that the next build works.
#[track_caller]
fn check_loss(cl: &Cl, source: &str, cause: &str) {
    let program = cl.source(source);
    assert_eq!(program.build(""), Err(CL_BUILD_PROGRAM_FAILURE));
    assert!(program.log().contains(cause), "{}", program.log());
    check_build(cl, 77);
}

/// Kills the worker once in the middle of a build, and once between builds.
fn survive_killed_workers() {
    let cl = Cl::new();
    thread::scope(|scope| {
        scope.spawn(|| kill(busy_worker()));
        check_loss(&cl, endless(), "the compiler died");
    });
    kill(workers()[0]);
    check_build(&cl, 2);
    assert_eq!(workers().len(), 1);
}

#[test]
fn a_killed_worker_costs_only_its_build() {
    Sandbox::new().run(survive_killed_workers);
}

#[test]
fn the_host_may_ignore_or_handle_sigchld() {
    extern "C" fn reap_all(_: libc::c_int) {
        // SAFETY: `waitpid` takes a null status, and is safe in a handler.
        while unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) } > 0 {}
    }
    fn survive_with(handler: libc::sighandler_t) {
        // SAFETY: the handler is one of the two above. With no SA_RESTART, it interrupts system calls.
        unsafe {
            libc::sigaction(
                libc::SIGCHLD,
                &libc::sigaction { sa_sigaction: handler, ..std::mem::zeroed() },
                std::ptr::null_mut(),
            )
        };
        survive_killed_workers();
    }
    Sandbox::new().run(|| survive_with(libc::SIG_IGN));
    Sandbox::new().run(|| survive_with(reap_all as extern "C" fn(_) as libc::sighandler_t));
}

#[test]
fn a_host_that_waits_for_all_its_children_sees_no_worker() {
    Sandbox::new().run(|| {
        // SAFETY: the calls get valid places for their results, and all zeros are an empty set and a resource usage.
        unsafe {
            // As process 1 does, a subreaper adopts orphans. A signal that is blocked stays pending.
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1usize);
            let (mut signals, mut usage): (libc::sigset_t, libc::rusage) = std::mem::zeroed();
            libc::sigaddset(&mut signals, libc::SIGCHLD);
            libc::sigprocmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());

            check_build(&Cl::new(), 1);
            assert_eq!(libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG), -1);
            assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::ECHILD));

            let keeper = children_of(libc::getpid())[0];
            kill(workers()[0]);
            wait_until("the keeper is reaped with no further call", || !fs::exists(format!("/proc/{keeper}")).unwrap());
            assert_eq!(children_of(libc::getpid()), [0; 0]);
            libc::sigpending(&mut signals);
            assert_eq!(libc::sigismember(&signals, libc::SIGCHLD), 0);
            // LLVM touches thousands of pages, and the keeper a few.
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            assert!(usage.ru_minflt > 500, "the worker's costs are not counted: {} faults", usage.ru_minflt);
        }
    });
}

#[test]
fn a_worker_ends_with_its_keeper() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        check_build(&cl, 1);
        let worker = workers()[0];
        kill(children_of(std::process::id() as libc::pid_t)[0]);
        wait_for_end(worker);
        check_build(&cl, 2);
    });
}

#[test]
fn a_worker_gets_none_of_the_variables_that_choose_the_hosts_libraries() {
    let variables = ["LD_LIBRARY_PATH", "LD_BIND_NOW", "GLIBC_TUNABLES", "MALLOC_ARENA_MAX", "OWN"];
    let sandbox = with_worker_after(Sandbox::new(), r#"env > "$HOME/variables""#);
    let sandbox = variables.into_iter().fold(sandbox, |sandbox, name| sandbox.env(name, "4"));
    sandbox.run(|| check_build(&Cl::new(), 1));
    let seen = fs::read_to_string(sandbox.folder().join("variables")).unwrap();
    assert_eq!(variables.map(|name| seen.contains(&format!("{name}=4\n"))), [false, false, false, false, true]);
}

#[test]
fn a_worker_that_prints_much_is_not_held_up_and_its_last_words_are_kept() {
    with_worker_after(Sandbox::new(), "seq 300000").run(|| check_build(&Cl::new(), 1));
    with_worker_after(Sandbox::new(), "seq 300000; exit 3").run(|| {
        let program = Cl::new().source(writing(1));
        assert_eq!(program.build(""), Err(CL_BUILD_PROGRAM_FAILURE));
        let log = program.log();
        assert!(log.contains("exit status: 3") && log.contains("\n300000\n") && log.len() < 5000, "{log}");
    });
}

#[test]
fn a_build_past_the_time_limit_says_so() {
    Sandbox::new().env("CRULLER_BUILD_TIME_LIMIT", "3").run(|| {
        check_loss(&Cl::new(), endless(), "CRULLER_BUILD_TIME_LIMIT");
    });
}

#[test]
fn a_build_past_the_memory_limit_says_so() {
    Sandbox::new().env("CRULLER_BUILD_MEMORY_LIMIT", "200M").run(|| {
        let source = format!("constant int huge[200000000] = {{[199999999] = 1}};\n{}", writing("huge[*out]"));
        check_loss(&Cl::new(), &source, "CRULLER_BUILD_MEMORY_LIMIT");
    });
}

#[test]
fn source_that_nests_too_deeply_says_so() {
    let cl = Cl::new();
    check_loss(&cl, &writing(format!("{}1", "~".repeat(500_000))), "too deeply");
    cl.build(&writing(format!("{}1", "~".repeat(5_000))), "");
}

#[test]
fn descriptors_that_the_host_closed_and_reused_are_left_alone() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        check_build(&cl, 1);
        // SAFETY: nothing in this test owns a descriptor.
        (3..64).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        let files: Vec<_> = (0..8).map(|index| File::create(format!("own-{index}")).unwrap()).collect();
        check_build(&cl, 2);
        assert!(files.iter().all(|file| file.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)));
        assert_eq!(workers().len(), 1);
    });
}

#[test]
fn a_host_with_no_standard_streams_cannot_write_into_the_workers_socket() {
    Sandbox::new().run(|| {
        // SAFETY: nothing in this test owns these descriptors.
        (0..3).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        check_build(&Cl::new(), 1);
        assert_eq!([(); 3].map(|()| File::open("/dev/null").unwrap().into_raw_fd()), [0, 1, 2]);
    });
}

#[test]
fn a_worker_holds_none_of_the_hosts_descriptors() {
    Sandbox::new().time_limit(Duration::from_secs(50)).run(|| {
        let (mut reader, writer) = std::io::pipe().unwrap();
        // SAFETY: this only makes the descriptor inheritable.
        unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETFD, 0) };
        check_build(&Cl::new(), 1);
        drop(writer);
        assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn a_forked_child_has_workers_of_its_own() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        check_build(&cl, 1);
        let (before, mut status) = (workers(), -1);
        // SAFETY: the child uses only the driver, whose behaviour after a fork is under test.
        let child = unsafe { libc::fork() };
        (2..6).for_each(|value| check_build(&cl, if child == 0 { value } else { -value }));
        if child == 0 {
            std::process::exit(0);
        }
        // SAFETY: `status` is a place for the status.
        unsafe { libc::waitpid(child, &mut status, 0) };
        check_build(&cl, 6);
        assert_eq!((status, workers()), (0, before));
    });
}

#[test]
fn no_worker_outlives_its_application() {
    let exited = Sandbox::new().run(|| {
        check_build(&Cl::new(), 1);
        print!("{}", workers()[0]);
    });
    assert!(!fs::exists(format!("/proc/{}", exited.stdout)).unwrap(), "the worker was not reaped");

    // The hardest case: killed in the middle of a build, with a forked child that keeps the socket open.
    let killed = Sandbox::new().try_run(|| {
        thread::spawn(|| Cl::new().source(endless()).build(""));
        let worker = busy_worker();
        // SAFETY: the child only sleeps and exits.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(libc::sleep(30) as i32),
                child => println!("{worker} {child}"),
            }
            libc::raise(libc::SIGKILL);
        }
    });
    let ids: Vec<_> = killed.stdout.split_whitespace().map(|id| id.parse().unwrap()).collect();
    wait_for_end(ids[0]);
    kill(ids[1]);
}

#[test]
fn many_threads_share_a_bounded_pool_and_one_cache() {
    Sandbox::new().run(|| {
        let most = thread::available_parallelism().unwrap().get().max(4);
        thread::scope(|scope| {
            for own in 2..most as i32 + 6 {
                scope.spawn(move || [1, own].into_iter().for_each(|value| check_build(&Cl::new(), value)));
            }
        });
        assert!((1..=most).contains(&workers().len()), "{:?}", workers());
    });
}

#[test]
fn a_worker_that_ends_while_another_serves_is_reaped() {
    // The first worker waits for a second to start, and that for the first build to end.
    let in_turns = r#"cd "$HOME"; if mkdir first; then next=second; else touch second; next=built; fi
        until [ -e $next ]; do sleep 0.01; done"#;
    with_worker_after(Sandbox::new(), in_turns).run(|| {
        let first = thread::scope(|scope| {
            scope.spawn(|| {
                check_build(&Cl::new(), 1);
                File::create("built").unwrap();
            });
            wait_until("the first worker starts", || fs::exists("first").unwrap());
            let first = workers()[0];
            check_build(&Cl::new(), 2);
            first
        });
        kill(first);
        // Its other threads may take a moment longer to end.
        assert!((3..50).any(|value| {
            check_build(&Cl::new(), value);
            !workers().contains(&first)
        }));
    });
}

#[test]
fn unloading_the_compiler_stops_idle_workers() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        (1..4).for_each(|value| check_build(&cl, value));
        assert_eq!(workers().len(), 1);
        // SAFETY: the platform is live.
        assert_eq!(unsafe { clUnloadPlatformCompiler(cl.platform) }, CL_SUCCESS);
        assert_eq!(workers(), [0; 0]);
        check_build(&cl, 4);
    });
}
