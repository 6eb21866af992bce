//! The tools for a kernel's author. `tests/faults` has the faults that `cruller check` must find.

mod check;
mod gdb;
mod tuning;

use std::fs;

use cruller_tests::{Finished, Sandbox, artifact, project_file};

fn cruller(sandbox: &Sandbox, arguments: &[&str]) -> Finished {
    sandbox.execute(artifact("cruller"), arguments)
}

/// A line of output as it is compared. Times and lane counts differ among machines, and so `has_figures` drops them.
fn outline(line: &str, has_figures: bool) -> String {
    let words =
        line.split_whitespace().filter(|word| !(has_figures && word.starts_with(|first: char| first.is_ascii_digit())));
    Vec::from_iter(words).join(" ")
}

#[test]
fn the_commands_of_the_manual_print_what_it_shows() {
    let page = fs::read_to_string(project_file("docs/debugging.md")).unwrap().replace("\\\n", "");
    let path =
        std::env::join_paths([artifact("cruller").parent().unwrap(), "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap();
    let sandbox = Sandbox::new().env("PATH", path).env("CRULLER_THREADS", "1");
    for name in ["tests/examples/mirror.cl", "tests/examples/fade.cl"] {
        sandbox.write(name, fs::read(project_file(name)).unwrap());
    }
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let steps = Vec::from_iter(blocks.flat_map(|block| block.split("\n$ ").skip(1)));
    assert!(steps.len() >= 5, "{steps:?}");
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let has_figures = command.contains("profile") || command.contains("explain");
        let printed = sandbox.execute("sh", &["-c", &format!("exec 2>&1; {command}")]);
        assert_eq!(printed.status.success(), !shown.contains("found"), "{command}\n{printed:?}");
        let mut lines = printed.stdout.lines().map(|line| outline(line, has_figures));
        for wanted in shown.lines().map(|line| outline(line.trim_end_matches("..."), has_figures)) {
            assert!(
                wanted.is_empty() || lines.any(|line| line.starts_with(&wanted)),
                "{command}\nlacks {wanted}\n{}",
                printed.stdout
            );
        }
    }
}
