//! The loader that has only `cruller-core`, on a binary that the driver made.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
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

/// Runs the batch in the file `image` on the render node with the three requests that it takes, and checks the data.
fn submit_image() {
    const WRAP_MEMORY: u64 = 0xc018_6473;
    const EXECUTE: u64 = 0x4040_6469;
    const WAIT: u64 = 0xc010_646c;
    const PINNED_IN_48_BITS: u64 = 0x18;
    const RENDER_ENGINE: u64 = 1;
    #[derive(Clone)]
    #[repr(align(4096))]
    struct Page([u8; 4096]);

    let image = fs::read("image").unwrap();
    let [address, batch, batch_size, data]: [u64; 4] = bytemuck::pod_read_unaligned(&image[..32]);
    let mut pages: Vec<_> = image[32..].as_chunks().0.iter().copied().map(Page).collect();
    let node = File::options().read(true).write(true).open("/dev/dri/renderD128").unwrap();
    let request = |code: u64, argument: &mut [u64]| {
        // SAFETY: each argument has the size in its code, and the pages outlive the batch.
        let status = unsafe { libc::ioctl(node.as_raw_fd(), code, argument.as_mut_ptr()) };
        assert_eq!(status, 0, "{code:#x}: {}", std::io::Error::last_os_error());
    };
    let mut wrapped = [pages.as_mut_ptr() as u64, size_of_val(&pages[..]) as u64, 0];
    request(WRAP_MEMORY, &mut wrapped);
    let handle = wrapped[2] >> 32;
    let mut object = [handle, 0, 0, address, PINNED_IN_48_BITS, 0, 0];
    request(EXECUTE, &mut [object.as_mut_ptr() as u64, batch << 32 | 1, batch_size, 0, 0, RENDER_ENGINE, 0, 0]);
    request(WAIT, &mut [handle, u64::MAX]);

    let results: &[i32] = bytemuck::cast_slice(&pages[data as usize / 4096].0[..240]);
    let expected = |item: usize| (item / 20 * 20 + 19 - item % 20) as i32 * 10 + [2, 3, 5, 7][item % 4] + 2000;
    assert_eq!(results, Vec::from_iter((0..60).map(expected)));
}

#[test]
fn the_gen_batch_that_it_emits_runs_on_the_simulator() {
    let loader = built_loader();
    for device in ["skl", "tgl"] {
        let sandbox = Sandbox::new().gensim(device, &["--allow", "errata"]);
        sandbox.run(|| fs::write("kernel.bin", kernel_binary()).unwrap());
        let emitted =
            Command::new(&loader).stdin(File::open(sandbox.folder().join("kernel.bin")).unwrap()).output().unwrap();
        assert!(emitted.status.success(), "{}", String::from_utf8_lossy(&emitted.stdout));
        sandbox.write("image", emitted.stdout);
        sandbox.run(submit_image);
    }
}
