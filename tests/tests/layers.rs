//! Modules form layers: each imports only from those that are listed before it.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.into()];
    }
    fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect()
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
}

/// The names that follow `prefix` in paths, such as `a` and `c` in `crate::{a::{b}, c}`.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (start, _) in code.match_indices(prefix) {
        let (rest, mut depth) = (&code[start + prefix.len()..], 0);
        names.push(first_word(rest));
        for (index, letter) in rest.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_word(&rest[index + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The imports in `folder` that do not run downwards. A layer is a module, and then the names that it is known by too.
fn upward_imports(folder: &str, layers: &[&str]) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let height = |name: &str| layers.iter().position(|layer| layer.split(' ').any(|own| own == name));
    let mut found = Vec::new();
    for file in sources(&root).iter().filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
        let path = file.strip_prefix(&root).unwrap();
        let module = first_word(path.to_str().unwrap());
        if ["lib", "mod", "bin"].contains(&module) {
            continue;
        }
        let own = height(module).unwrap_or_else(|| panic!("{folder}/{module} has no layer"));
        let text = fs::read_to_string(file).unwrap();
        // An inline module, such as the tests, has another `super`.
        let lines = text.lines().take_while(|line| !(line.contains("mod ") && line.ends_with('{')));
        let code: String = lines.filter_map(|line| line.split("//").next()).collect();
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let mut names = names_after(&code, &"super::".repeat(depth));
        if folder.ends_with("/src") {
            names.extend(names_after(&code, "crate::"));
        }
        let upward = names.into_iter().filter(|name| height(name).is_none_or(|height| height > own));
        found.extend(upward.map(|name| format!("{} imports {name}", path.display())));
    }
    found
}

const SHIM: [&str; 9] = ["os", "error", "log", "printf", "compiler", "device", "runtime", "api", "tool"];

#[test]
fn no_import_runs_upwards() {
    let core = [
        "error Error Result",
        "fallible",
        "elf_writer",
        "types",
        "abi",
        "check",
        "record",
        "compiler",
        "traits Allocator Compiler Device Dispatch",
        "launch",
        "load",
        "intel",
        "format",
        "program",
    ];
    let cuda = [
        "api", "gpu", "block", "transfer", "texture", "memory", "grid", "describe", "program", "regroup", "graph",
        "launch", "stream",
    ];
    let run = ["scalar", "array", "npy", "picture", "file", "argument"];
    let found = [
        upward_imports("core/src", &core),
        upward_imports("shim-linux/src", &SHIM),
        upward_imports("shim-linux/src/device/cuda", &cuda),
        upward_imports("shim-linux/src/bin/cruller/run", &run),
    ];
    assert_eq!(found.concat(), [""; 0]);
}

#[test]
fn an_import_that_runs_upwards_is_found() {
    assert_eq!(names_after("use crate::{a::{b, c}, d,}; crate::e::f(g, h)", "crate::"), ["a", "d", "e"]);
    let mut swapped = SHIM;
    swapped.swap(5, 6);
    assert!(upward_imports("shim-linux/src", &swapped).contains(&"runtime/invocation.rs imports device".into()));
}
