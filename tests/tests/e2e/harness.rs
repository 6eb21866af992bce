//! The harness itself: a test that goes wrong in a child must be seen to.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use cruller_tests::{Cl, Local, Sandbox, project_file};

#[test]
fn a_kernel_runs_through_the_loader() {
    let source = "kernel void reverse(global int *data, local int *shared, int add) {
        size_t me = get_local_id(0);
        shared[me] = data[me];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[me] = shared[get_local_size(0) - 1 - me] + add;
    }";
    let cl = Cl::new();
    let data = cl.buffer(&[1, 2, 3, 4]);
    cl.run(&cl.build(source, "").kernel("reverse"), &[&data, &Local(16), &10], &[4], &[4]);
    assert_eq!(cl.read::<i32>(&data), [14, 13, 12, 11]);
}

#[test]
fn a_child_has_its_own_environment_folder_and_output() {
    let sandbox = Sandbox::new().env("GREETING", "hello");
    sandbox.write("name", "child");
    let child = sandbox.run(|| {
        println!("{} {}", std::env::var("GREETING").unwrap(), std::fs::read_to_string("name").unwrap());
    });
    assert_eq!(child.stdout, "hello child\n");
}

#[test]
fn a_panic_or_a_hang_in_a_child_is_a_failure() {
    let panicked = Sandbox::new().try_run(|| panic!("on purpose"));
    assert_eq!(panicked.status.code(), Some(101));
    assert!(panicked.stderr.contains("on purpose"));

    let hung = Sandbox::new().time_limit(Duration::from_millis(50)).try_run(|| std::thread::sleep(Duration::MAX));
    assert_eq!(hung.status.signal(), Some(libc::SIGKILL));
}

#[test]
fn every_make_target_that_the_docs_name_exists() {
    let root = project_file("");
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|page| page.unwrap().path());
    let text: String =
        pages.chain([root.join("README.md")]).map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let mut targets: Vec<_> =
        text.split("`make ").skip(1).filter_map(|rest| rest.split(|letter| !is_in_name(letter)).next()).collect();
    targets.retain(|target| !target.is_empty());
    assert!(targets.contains(&"soak"));
    let options = ["--dry-run", "--directory", root.to_str().unwrap()];
    Sandbox::new().without_env("MAKEFLAGS").execute("make", &[&options[..], &targets].concat()).success();
}
