//! The loader that has only `cruller-core`, on a binary that the driver made.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use cruller_tests::{Cl, Sandbox, project_file};

const OUT_OF_HEAP: i32 = 3;

fn built_loader() -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("freestanding");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--target-dir"]).arg(&target).current_dir(project_file("tests/freestanding"));
    assert!(cargo.status().expect("cargo starts").success());
    target.join("debug/freestanding-loader")
}

fn kernel_binary() -> Vec<u8> {
    let source = fs::read_to_string(project_file("tests/freestanding/kernel.cl")).unwrap();
    Cl::new().build(&source, "-cl-std=CL3.0").binary()
}

/// The loader's exit code and what it printed.
fn run(loader: &Path, binary: &Path, heap: usize) -> (Option<i32>, String) {
    let output = Command::new(loader).arg(heap.to_string()).stdin(File::open(binary).unwrap()).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn every_heap_gives_right_results_or_an_error() {
    let (loader, sandbox) = (built_loader(), Sandbox::new());
    let binary = sandbox.write("kernel.bin", kernel_binary());
    let mut heaps = (32..1 << 20).step_by(48).map(|heap| (heap, run(&loader, &binary, heap)));
    let (heap, outcome) = heaps.find(|(_, (code, _))| *code != Some(OUT_OF_HEAP)).expect("a heap that is enough");
    assert_eq!(outcome, (Some(0), "the kernel's results are right\n".into()), "with a heap of {heap} bytes");
    assert!(heap > 1024, "the small heaps must have run out");
}

#[test]
fn a_damaged_binary_is_refused() {
    let (mut binary, sandbox) = (kernel_binary(), Sandbox::new());
    binary[500] ^= 1;
    let (code, output) = run(&built_loader(), &sandbox.write("kernel.bin", binary), 1 << 20);
    assert_eq!(code, Some(1));
    assert!(output.contains("checksum"), "{output}");
}

#[test]
fn the_loader_links_no_library() {
    let listing = Sandbox::new().execute("readelf", &["--dynamic", built_loader().to_str().unwrap()]).success();
    assert!(listing.stdout.contains("no dynamic section"), "{}", listing.stdout);
}
