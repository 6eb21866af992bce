//! What takes many builds or a sum to check. Other tests of the back end are files in `codegen/tests/stages/cpu`.

use crate::testing::request;
use cruller_core::compiler::{Action, Output};
use std::path::Path;

fn build(cpu: &str, source: &str, options: &str) -> (Output, String) {
    let mut request = request(cpu, source, options);
    request.action = Action::BuildAndList;
    let response = crate::compile(&request);
    (response.output.unwrap_or_else(|| panic!("{}", response.log)), response.log)
}

fn lanes(output: &Output) -> u32 {
    output.code.as_ref().unwrap().kernels[0].lanes
}

#[test]
fn every_benchmark_kernel_can_be_vectorised_and_all_but_one_are() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bench/cases/kernels");
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let kernels: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).collect();
    assert_eq!(kernels.len(), 17);
    for path in kernels {
        let source = std::fs::read_to_string(&path).unwrap();
        // Its gathers and uneven rows make one lane the fastest.
        let options = if path.ends_with("spmv.cl") { "-cruller-lanes=8" } else { "" };
        let (output, log) = build("haswell", &source, options);
        assert!(lanes(&output) >= 8 && log.is_empty(), "{}: {log}", path.display());
    }
}

#[test]
fn wide_vectors_get_lanes_enough_to_hide_latency_and_too_few_to_spill() {
    for ty in ["float2", "float8", "int8", "float16", "double8", "int16"] {
        let source = format!(
            "kernel void k(global {ty} *a, int n) {{
                {ty} x = a[get_global_id(0)], y = x + 1;
                for (int i = 0; i < n; i++) x = x * y + y, y = y * x + x, x = x * y + y, y = y * x + x;
                a[get_global_id(0)] = y;
            }}"
        );
        let bytes = if ty == "float2" {
            8
        } else if ty == "float8" || ty == "int8" {
            32
        } else {
            64
        };
        let registers = lanes(&build("haswell", &source, "").0) * bytes / 32;
        assert!((4..=8).contains(&registers), "{ty}: {registers}");
    }
}

#[test]
fn barriers_under_conditions_do_not_multiply_the_code() {
    let size = |barriers: usize| {
        let steps: String =
            (0..barriers).map(|n| format!("if (n & {}) barrier(1); t[i + {n}] += t[{n}];", n + 1)).collect();
        let source = format!("kernel void k(local int *t, int n) {{ int i = get_local_id(0); {steps} }}");
        build("haswell", &source, "-cruller-lanes=1").0.code.unwrap().code.len()
    };
    assert!(size(60) < 5 * size(20));
}
