//! Tests of one stage of the compiler: the files in `stages`, whose README has the format.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::NamedTempFile;

const FILE_CHECK: &str = "FileCheck-22";

/// Each back end's folder, with the target of a run that names none.
const BACK_ENDS: [(&str, &str); 3] = [("cpu", "haswell"), ("gen", "skl"), ("ptx", "sm_80")];

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stages").join(name)
}

fn compiler(target: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cruller-compiler"));
    command.args(["--target", target]);
    command
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).into_owned()
}

/// What FileCheck has against the runs of a file. Any other trouble is a panic, and so never counts as an objection.
fn objections(file: &Path, target: &str, options: &[&str]) -> Vec<String> {
    let source = fs::read_to_string(file).unwrap_or_else(|why| panic!("{}: {why}", file.display()));
    let runs =
        source.lines().filter_map(|line| line.trim_start_matches(['/', ';']).strip_prefix(" RUN")?.split_once(':'));
    let runs = Vec::from_iter(runs);
    assert!(!runs.is_empty(), "{} has no RUN line", file.display());
    let check = |(label, arguments): (&str, &str)| {
        let built =
            compiler(target).arg("--verify").args(options).arg(file).args(arguments.split_whitespace()).output();
        let (built, listing) = (built.unwrap(), NamedTempFile::new().unwrap());
        assert!(built.status.success(), "{} with {options:?}{arguments}:\n{}", file.display(), text(&built));
        fs::write(&listing, text(&built)).unwrap();
        let checked = Command::new(FILE_CHECK)
            .args(["--check-prefix", label.strip_prefix('-').unwrap_or("CHECK"), "--input-file"])
            .args([listing.path(), file])
            .output()
            .unwrap_or_else(|why| panic!("cannot run {FILE_CHECK}, from llvm-22-tools: {why}"));
        assert!(matches!(checked.status.code(), Some(0 | 1)), "{}", text(&checked));
        (!checked.status.success()).then(|| text(&checked))
    };
    runs.into_iter().filter_map(check).collect()
}

#[test]
fn each_file_meets_its_expectations() {
    let wanted = std::env::var("STAGE").unwrap_or_default();
    let files = BACK_ENDS.into_iter().flat_map(|(name, target)| {
        fs::read_dir(folder(name)).unwrap().map(move |entry| (entry.unwrap().path(), target))
    });
    let files = Vec::from_iter(files.filter(|(file, _)| file.to_string_lossy().contains(&wanted)));
    assert!(!files.is_empty(), "no file's path has '{wanted}' in it");
    let failures = Vec::from_iter(files.iter().flat_map(|(file, target)| objections(file, target, &[])));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_optional_pass_has_a_file_that_fails_without_it() {
    let mut unguarded = Vec::new();
    for (name, target) in BACK_ENDS {
        let list = text(&compiler(target).arg("--passes").output().unwrap());
        let passes = Vec::from_iter(list.lines().filter_map(|line| line.strip_prefix("optional  ")));
        assert!(!passes.is_empty(), "{list}");
        for pass in passes {
            let mut files = ["cl", "ll"].map(|language| folder(name).join(format!("{pass}.{language}"))).into_iter();
            if !files.any(|file| file.exists() && !objections(&file, target, &["--skip", pass]).is_empty()) {
                unguarded.push(format!("{name}/{pass}"));
            }
        }
    }
    assert!(unguarded.is_empty(), "no file of its name fails when one of these is skipped: {unguarded:?}");
}

#[test]
fn a_wrong_pass_or_fact_is_refused() {
    for (target, option, value, message) in [
        ("haswell", "--skip", "unroll", "no pass called 'unroll'"),
        ("skl", "--show", "weave", "no pass called 'weave'"),
        ("sm_80", "--skip", "inline", "'inline' is required"),
        ("skl", "--fit", "k", "only code for a CPU"),
        ("haswell", "--fit", "other", "no kernel called 'other'"),
        ("haswell", "--fit", "k:group=0,1,1", "'group=0,1,1' is no fact"),
        ("haswell", "--fit", "k:0=1", "'0=1' is no fact"),
        ("haswell", "--fit", "k:9=1", "'9=1' is no fact"),
    ] {
        let output = compiler(target).args([option, value]).arg(folder("cpu/arguments.cl")).output().unwrap();
        assert!(output.status.code() == Some(1) && text(&output).contains(message), "{}", text(&output));
    }
}
