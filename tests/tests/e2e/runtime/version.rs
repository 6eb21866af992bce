//! What OpenCL 3.1 requires of every device.

use cruller_tests::{Cl, Local, Sandbox, raw::*};

use super::on_each_device;

const PROMOTED: &str = "cl_khr_device_uuid cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_spirv_queries \
    cl_khr_subgroup_extended_types cl_khr_subgroup_rotate cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_khr_suggested_local_work_size";

pub fn assert_has_what_3_1_requires() {
    const NUMERIC_VERSION: cl_device_info = 0x105E;
    let cl = Cl::new();
    assert!(cl.device_text(CL_DEVICE_VERSION).starts_with("OpenCL 3.1 "));
    assert_eq!(cl.device_info::<u32>(NUMERIC_VERSION), 3 << 22 | 1 << 12);
    assert_eq!(Vec::from_iter(PROMOTED.split_whitespace().filter(|name| !cl.has_extension(name))), [""; 0]);
    assert!((0..=4).all(|minor| cl.device_text(CL_DEVICE_IL_VERSION).contains(&format!("SPIR-V_1.{minor}"))));
    assert!(cl.device_info::<u32>(CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0);
}

#[test]
fn every_device_has_what_3_1_requires() {
    on_each_device(assert_has_what_3_1_requires);
    for gpu in Sandbox::gpus_beside_cpu(&["bdw", "icl", "tgl"]) {
        gpu.run(assert_has_what_3_1_requires);
    }
}

#[test]
fn a_local_argument_may_be_empty() {
    on_each_device(|| {
        let source = "kernel void k(global int *out, local int *maybe, local int *row, int size) {
            int i = get_local_id(0);
            if (size) maybe[i] = -1, row[i] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = size ? row[3 - i] + maybe[i] : 7;
        }";
        let cl = Cl::new();
        let (kernel, out) = (cl.build(source, "").kernel("k"), cl.buffer(&[0; 4]));
        for (size, expected) in [(0, [7; 4]), (16, [2, 1, 0, -1])] {
            cl.run(&kernel, &[&out, &Local(size), &Local(size), &(size as i32)], &[4], &[4]);
            assert_eq!(cl.read::<i32>(&out), expected);
        }
    });
}
