//! What the back end makes of kernels. That the code is right is for the kernel files to show.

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
fn int_and_uint_indices_need_no_gathers() {
    for index in ["int", "uint"] {
        let source = format!(
            "kernel void k(global float *a, global const float *b, {index} width, {index} n) {{
                {index} i = get_global_id(0), row = get_global_id(1);
                float sum = b[row * width + i];
                for ({index} at = i; at < n; at += get_global_size(0)) sum += b[at];
                a[row * width + i] = sum;
            }}"
        );
        let (output, _) = build("haswell", &source, "");
        assert!(lanes(&output) >= 8 && !output.listing.contains("gather"), "{}", output.listing);
    }
}

#[test]
fn a_global_id_made_by_hand_lets_groups_join() {
    // Only joined groups have rows long enough for 64 lanes.
    let is_joined = |id: &str| {
        let source = format!(
            "kernel void k(global float *a, int n) {{
                int i = {id};
                float x = a[i];
                while (n--) x = x * x + 1;
                a[i] = x;
            }}"
        );
        lanes(&build("skylake-avx512", &source, "").0) == 64
    };
    assert!(is_joined("get_local_id(0) + get_local_size(0) * get_group_id(0)"));
    assert!(is_joined("(int)get_group_id(0) * (int)get_local_size(0) + (int)get_local_id(0)"));
    assert!(!is_joined("get_local_id(0) + get_local_size(1) * get_group_id(0)"));
}

#[test]
fn an_index_from_memory_is_gathered() {
    let source =
        "kernel void k(global float *a, global const int *at) { a[get_global_id(0)] = a[at[get_global_id(0)]]; }";
    assert!(build("haswell", source, "-cruller-lanes=8").0.listing.contains("vgatherdps"));
}

#[test]
fn lanes_lie_along_the_dimension_that_memory_does() {
    for (row, column) in [(1, 0), (0, 1), (0, 2)] {
        let source = format!(
            "kernel void k(global int *a, int n) {{ a[get_global_id({row}) * n + get_global_id({column})]++; }}"
        );
        assert_eq!(build("haswell", &source, "").0.code.unwrap().kernels[0].leading_dimension(), column);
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
fn vectors_that_are_only_streamed_are_not_transposed() {
    let source =
        "kernel void k(global float4 *y, global const float4 *x) { y[get_global_id(0)] += x[get_global_id(0)]; }";
    let (output, _) = build("haswell", source, "");
    assert!(lanes(&output) > 1 && !output.listing.contains("unpck"), "{}", output.listing);
}

#[test]
fn vectors_of_three_beside_whole_ones_build_for_avx_512() {
    let source = "kernel void k(global double *in, global half *out, global float16 *whole) {
        size_t i = get_global_id(0);
        vstore_half3(vload3(i, in), i, out);
        whole[i] += whole[i + 1] * whole[i + 2] + whole[i + 3];
    }";
    assert_eq!(lanes(&build("sapphirerapids", source, "-cruller-lanes=16").0), 16);
}

#[test]
fn a_lock_runs_one_work_item_at_a_time_and_a_queue_of_work_does_not() {
    for (body, expected) in [
        ("while (atomic_or(lock, 1));", 1),
        ("while (atomic_inc(lock)) atomic_dec(lock);", 1),
        ("for (int at; (at = atomic_inc(lock)) < 100;) out[at] = at;", 8),
    ] {
        let source = format!("kernel void k(global int *lock, global int *out) {{ {body} }}");
        let (output, log) = build("haswell", &source, "-cruller-lanes=8");
        assert_eq!((lanes(&output), &*log), (expected, ""), "{body}");
    }
}

#[test]
fn adding_floats_by_compare_and_swap_is_no_spin_lock() {
    let bodies = [
        "do old = as_uint(*sum); while (atomic_cmpxchg(bits, old, as_uint(as_float(old) + term)) != old);",
        "uint found = *bits;
         do old = found, found = atomic_cmpxchg(bits, old, as_uint(term + as_float(old))); while (found != old);",
    ];
    for body in bodies {
        let source = format!(
            "kernel void k(volatile global float *sum) {{
                volatile global uint *bits = (global uint *)sum;
                float term = sin((float)get_global_id(0));
                uint old;
                {body}
            }}"
        );
        let (output, log) = build("haswell", &source, "");
        assert!(lanes(&output) > 1 && log.is_empty(), "{body}: {log}");
    }
}

#[test]
fn long_long_needs_no_library() {
    let source = "kernel void k(global ulong *a, global float *real) {
        size_t i = get_global_id(0);
        real[i] = a[i] * 4398046511104ULL;
        a[i] = a[i] * 6364136223846793005ULL % a[i + 1];
    }";
    for options in ["-cruller-lanes=1", "-cruller-lanes=8"] {
        assert!(!build("haswell", source, options).0.listing.contains("call"));
    }
}

#[test]
fn code_uses_the_registers_of_its_processor_and_no_wider() {
    let source = "kernel void k(global float *a) { a[get_global_id(0)] *= 3.0f; }";
    for (cpu, widest) in [("x86-64", "xmm"), ("haswell", "ymm"), ("skylake-avx512", "zmm")] {
        let listing = build(cpu, source, "").0.listing;
        assert_eq!(["zmm", "ymm", "xmm"].into_iter().find(|register| listing.contains(register)), Some(widest));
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
