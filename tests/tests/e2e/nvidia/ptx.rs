//! NVIDIA's assembler as the judge of the PTX of every test kernel.

use std::path::{Path, PathBuf};

use cruller_tests::{Sandbox, artifact, project_file};

fn kernel_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { kernel_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).collect()
}

const OLDEST: &str = "sm_30";

/// Compiles for the architecture `target`, and assembles for `gpu`.
fn assemble_every_kernel(target: &str, gpu: &str) {
    let cruller = artifact("cruller");
    let ptxas = cruller.with_file_name("../nvcc/nvidia/cu13/bin/ptxas");
    assert!(ptxas.exists(), "{} is missing: run `make ptxas`", ptxas.display());
    let files = ["tests/kernels", "tests/bench/cases/kernels"].map(|folder| kernel_files(&project_file(folder)));
    assert!(files.iter().all(|files| !files.is_empty()));
    let sandbox = Sandbox::new();
    for file in files.concat() {
        let (source, name) = (std::fs::read_to_string(&file).unwrap(), file.to_str().unwrap());
        let options = source.lines().find_map(|line| line.strip_prefix("//! options ")).unwrap_or_default();
        let compiled =
            sandbox.execute(&cruller, &["compile", "--target", target, "--emit", "asm", "--options", options, name]);
        let ptx = compiled.stdout;
        assert!(ptx.contains(&format!(".target {target}")) && ptx.contains(".entry"), "{name}: {}", compiled.stderr);
        assert!(!ptx.contains(".extern .func"), "{name} calls what nothing defines:\n{ptx}");
        // The oldest GPUs run a warp's lanes in step, and their spin locks ask which are active.
        let depends_on_chance = target != OLDEST && ptx.contains("activemask");
        assert!(!depends_on_chance, "{name} depends on which lanes happen to be together:\n{ptx}");
        sandbox.write("kernel.ptx", ptx);
        let assembled = sandbox.execute(&ptxas, &["--gpu-name", gpu, "--opt-level", "0", "kernel.ptx"]);
        assert!(assembled.status.success(), "{name}: {}", assembled.stderr);
    }
}

#[test]
fn ptx_for_the_oldest_architecture_assembles() {
    // This is the oldest GPU that the assembler knows.
    assemble_every_kernel(OLDEST, "sm_75");
}

#[test]
fn ptx_for_the_newest_architecture_assembles() {
    assemble_every_kernel("sm_120", "sm_120");
}
