//! What the PTX says. `tests/tests/e2e/nvidia.rs` compiles every kernel file, and runs kernels where there is a GPU.

use crate::{driver, testing};

fn try_ptx(target: &str, source: &str, options: &str) -> Result<String, String> {
    let response = driver::compile(&testing::request(target, source, options));
    let code = response.output.and_then(|output| output.code).ok_or(response.log)?;
    Ok(String::from_utf8(code.code).unwrap())
}

fn ptx(source: &str, options: &str) -> String {
    try_ptx("sm_80", source, options).unwrap()
}

#[test]
fn an_architecture_gets_the_latest_ptx_target_that_it_runs() {
    for (target, directive) in [("sm_35", "sm_35"), ("sm_61", "sm_60"), ("sm_90", "sm_90"), ("sm_130", "sm_120")] {
        let text = try_ptx(target, "kernel void k(global int *p) { atomic_inc(p); }", "").unwrap();
        assert!(text.contains(&format!(".target {directive}\n")), "{text}");
    }
    assert!(try_ptx("sm_20", "kernel void k() {}", "").unwrap_err().contains("too old"));
}

#[test]
fn division_and_roots_are_rounded_correctly_only_on_request() {
    let source = "kernel void k(global float *p) { p[0] = sqrt(p[1]) / p[2]; }";
    let (loose, exact) = (ptx(source, ""), ptx(source, "-cl-fp32-correctly-rounded-divide-sqrt"));
    assert!(loose.contains("div.full.f32") && loose.contains("sqrt.approx.f32"), "{loose}");
    assert!(ptx(source, "-cl-fast-relaxed-math").contains("div.approx.f32"));
    let negated = ptx("kernel void k(global float2 *p) { p[0] -= p[1] / p[2] * p[3]; }", "");
    assert!(negated.contains("div.full.f32") && !negated.contains("div.rn"), "{negated}");
    assert!(exact.contains("div.rn.f32") && exact.contains("sqrt.rn.f32"), "{exact}");
}

#[test]
fn exp_uses_the_estimate_whatever_else_the_program_calls() {
    assert!(ptx("kernel void k(global float *p) { p[0] = exp(p[1]) + log(p[2]); }", "").contains("ex2.approx"));
}

#[test]
fn only_memory_that_cannot_change_is_read_through_the_read_only_cache() {
    let is_cached = |parameter: &str, body: &str| {
        ptx(&format!("kernel void k(global int *out, {parameter}) {{ {body} *out = in[1]; }}"), "").contains(".nc.")
    };
    assert!(is_cached("constant int *in", ""));
    assert!(is_cached("global int *restrict in", ""));
    assert!(!is_cached("global const int *in", ""));
    assert!(!is_cached("global int *restrict in", "in[get_global_id(0)] = 1;"));
}

#[test]
fn nvidias_option_limits_the_registers() {
    for options in ["-cl-nv-maxrregcount=40 -cl-nv-verbose", "-cl-nv-opt-level 3 -cl-nv-maxrregcount 40"] {
        assert!(ptx("kernel void k() {}", options).contains(".maxnreg 40"));
    }
    assert!(!ptx("kernel void k() {}", "").contains(".maxnreg"));
}

#[test]
fn image_descriptors_are_read_from_the_parameter() {
    let text = ptx("kernel void k(global int *p, image2d_t a, image2d_t b) { *p = get_image_width(b); }", "");
    assert!(!text.contains("ld.global") && !text.contains(".local"), "{text}");
}

#[test]
fn an_ordered_atomic_is_fenced_for_the_whole_device() {
    let text = ptx("kernel void k(global atomic_int *p) { atomic_fetch_add(p, 1); }", "-cl-std=CL3.0");
    let position = |word| text.find(word).unwrap_or_else(|| panic!("no {word} in {text}"));
    assert!(position("fence.sc.gpu") < position("atom.") && position("atom.") < position("fence.acq_rel.gpu"));
}

#[test]
fn a_sub_group_size_that_is_no_part_of_a_warp_is_refused() {
    let source = "__attribute__((intel_reqd_sub_group_size(4))) kernel void k() {}";
    assert!(try_ptx("sm_80", source, "").unwrap_err().contains("must be 8, 16 or 32"));
}

#[test]
fn lanes_vote_only_at_the_branches_that_lead_to_a_sub_group_operation() {
    let votes = |body: &str| {
        let source = format!("kernel void k(volatile global int *p) {{ int i = get_global_id(0); {body} }}");
        let text = ptx(&source, "-cl-std=CL3.0");
        assert!(!text.contains("activemask"), "{text}");
        text.matches("vote.sync.ballot").count()
    };
    assert_eq!(votes("while (p[i]) if (p[i + 1]) break; p[i] = sub_group_shuffle(i, 1);"), 0);
    assert_eq!(votes("if (p[i]) p[i] = sub_group_shuffle(i, 1);"), 1);
    assert_eq!(votes("do p[i] = sub_group_shuffle(i, 1); while (p[i]);"), 1);
    assert_eq!(votes("for (int j = 0; j < get_num_groups(0); j++) if (j % 3) p[i] = sub_group_shuffle(i, j);"), 0);
    // The count is the same in all lanes that are still in the loop, but not once they have left it.
    assert_eq!(votes("int j = 0; do j++; while (p[i]); if (j % 3) p[i] = sub_group_shuffle(i, 1);"), 1);
    assert_eq!(
        votes("int j = 5; if (p[i]) { p[i] = 0; j = get_group_id(0); } if (j) p[i] = sub_group_shuffle(i, 1);"),
        1
    );
    assert!(votes("while (p[i]) if (p[i + 1]) return; p[i] = sub_group_shuffle(i, 1);") > 0);
}
