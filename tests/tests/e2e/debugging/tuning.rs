//! `cruller profile`, `cruller explain`, perf's map, lines in listings, and builds in the trace.

use std::fs;

use cruller_tests::{Cl, Sandbox, artifact};
use serde_json::{Value, json};

use super::cruller;

const TWO_KERNELS: &str = "kernel void copy(global int *p) { *p = 1; } kernel void other(global int *p) { *p = 2; }";

const SHAPES: &str = "kernel void k(global float *out, global const float *in, global const int *index) {
    local float tile[64];
    size_t i = get_global_id(0);
    float sum = in[index[i]];
    sum += in[i * 100];
    for (int step = 0; step < index[i]; step++)
        sum = sum * sum + 1;
    tile[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sum > 0)
        out[i] = sum + tile[0];
}";

/// What `explain` says under a line of [`SHAPES`].
fn under_line(text: &str, line: u32) -> &str {
    text.split("\n\n").find(|part| part.starts_with(&format!("k.cl:{line}: "))).unwrap_or_default()
}

#[test]
fn explain_gives_each_decision_under_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", SHAPES);
    let text = cruller(&sandbox, &["explain", "k.cl", "--target", "haswell", "--options=-cruller-lanes=8 -w"])
        .success()
        .stdout;
    assert!(text.starts_with("kernel 'k' runs in 8 lanes, along dimension 0\n"), "{text}");
    for (line, remark) in [
        (4, "float sum = in[index[i]];"),
        (4, "a load is a gather, as its address depends on a value that is read from memory"),
        (5, "a load is a gather, as neighbouring work-items are 400 bytes apart"),
        (6, "a loop diverges"),
        (10, "a branch diverges"),
        (11, "a store is one vector store"),
    ] {
        assert!(under_line(&text, line).contains(remark), "line {line} lacks `{remark}`:\n{text}");
    }
    assert!(text.contains("a value of 4 bytes is kept across a barrier in memory"), "{text}");

    let text =
        cruller(&sandbox, &["explain", "k.cl", "--target", "skl", "--options=-cruller-lanes=16"]).success().stdout;
    assert!(text.starts_with("kernel 'k' runs at SIMD16") && text.contains("spills 0 bytes"), "{text}");
    assert!(under_line(&text, 8).contains("writes local memory") && under_line(&text, 9).contains("barrier"), "{text}");
}

#[test]
fn explain_refuses_what_it_cannot_explain() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", SHAPES);
    sandbox.write("wrong.cl", "kernel void k(void) { missing; }");
    cruller(&sandbox, &["compile", "k.cl"]).success();
    for (arguments, status, reason) in [
        (&["wrong.cl"][..], 1, "undeclared identifier"),
        (&["k.bin"], 1, "give the source"),
        (&["k.cl", "--target", "sm_80"], 2, "only code for a CPU or a Gen GPU"),
    ] {
        let finished = cruller(&sandbox, &[&["explain"], arguments].concat());
        assert!(finished.status.code() == Some(status) && finished.stderr.contains(reason), "{finished:?}");
    }
}

#[test]
fn a_listing_under_g_puts_each_line_before_its_instructions() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global volatile int *p) {\n    p[0] = 4660;\n    p[9] = 22136;\n}\n");
    for (target, numbers) in [("haswell", ["4660", "22136"]), ("skl", ["0x1234", "0x5678"])] {
        cruller(&sandbox, &["compile", "k.cl", "--target", target, "--options=-g"]).success();
        let listing = cruller(&sandbox, &["inspect", "--disassemble", "k.bin"]).success().stdout;
        let under = |quote: &str| String::from_iter(listing.split("// ").filter_map(|part| part.strip_prefix(quote)));
        assert!(under("k.cl:2: p[0] = 4660;").contains(numbers[0]), "{listing}");
        assert!(under("k.cl:3: p[9] = 22136;").contains(numbers[1]), "{listing}");
    }
}

#[test]
fn profile_sums_up_all_processes_and_keeps_the_status() {
    let sandbox = Sandbox::new().env("CRULLER", artifact("cruller"));
    sandbox.write("k.cl", TWO_KERNELS);
    let run = |kernel, count| format!("$CRULLER run k.cl out:out.npy:1 --kernel {kernel} --repeat {count};");
    let script = [run("copy", 3), run("other", 2), run("copy", 4), "exit 5".into()].concat();
    let finished = cruller(&sandbox, &["profile", "--", "sh", "-c", &script]);
    assert_eq!(finished.status.code(), Some(5), "{finished:?}");
    let rows =
        finished.stderr.lines().filter(|line| line.ends_with('%')).map(|line| Vec::from_iter(line.split_whitespace()));
    let rows = Vec::from_iter(rows.map(|row| (row[0], row[1], row[4].trim_end_matches('%').parse::<f64>().unwrap())));
    let count = |name| rows.iter().find(|row| row.0 == name).map(|row| row.1);
    assert_eq!(["copy", "other", "builds", "transfers"].map(count), ["7", "2", "3", "3"].map(Some), "{finished:?}");
    assert!((rows.iter().map(|row| row.2).sum::<f64>() - 100.0).abs() < 0.3, "{finished:?}");
}

#[test]
fn a_traced_build_names_its_kernels_and_what_the_cache_did() {
    let sandbox = Sandbox::new().env("CRULLER_TRACE", "trace.json");
    sandbox.run(|| {
        let cl = Cl::new();
        let [_, again] = [(); 2].map(|()| cl.build(TWO_KERNELS, ""));
        cl.binary(&again.binary()).unwrap().built("");
    });
    let events: Vec<Value> = serde_json::from_slice(&fs::read(sandbox.folder().join("trace.json")).unwrap()).unwrap();
    let builds =
        Vec::from_iter(events.iter().filter(|event| event["name"] == "build").map(|event| event["args"].clone()));
    assert_eq!(builds, ["miss", "hit", "unused"].map(|cache| json!({ "kernels": ["copy", "other"], "cache": cache })));
}

#[test]
fn perfs_map_names_ranges_of_executable_memory_that_are_never_used_twice() {
    Sandbox::new().env("CRULLER_PERF", "1").run(|| {
        let (cl, path) = (Cl::new(), format!("/tmp/perf-{}.map", std::process::id()));
        // An earlier process may have had this id.
        _ = fs::remove_file(&path);
        (0..2).for_each(|_| drop(cl.build(TWO_KERNELS, "")));
        let (map, memory) = (fs::read_to_string(&path).unwrap(), fs::read_to_string("/proc/self/maps").unwrap());
        fs::remove_file(path).unwrap();
        let hex = |digits| u64::from_str_radix(digits, 16).unwrap();
        let code = memory.lines().filter(|line| line.contains(" r-xp ")).map(|line| line.split_once(' ').unwrap().0);
        let code =
            Vec::from_iter(code.map(|range| range.split_once('-').map(|(start, end)| hex(start)..hex(end)).unwrap()));
        let entries = map.lines().map(|line| Vec::from_iter(line.split(' ')));
        let mut entries = Vec::from_iter(entries.map(|words| (hex(words[0]), hex(words[0]) + hex(words[1]), words[2])));
        entries.sort();
        assert_eq!(Vec::from_iter(entries.iter().map(|entry| entry.2)), ["copy", "other", "copy", "other"]);
        assert!(entries.windows(2).all(|pair| pair[0].1 <= pair[1].0), "{map}");
        assert!(
            entries.iter().all(|entry| code.iter().any(|range| range.start <= entry.0 && entry.1 <= range.end)),
            "{map}"
        );
    });
}
