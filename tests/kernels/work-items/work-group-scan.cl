//! needs __opencl_c_work_group_collective_functions
//! options -cl-std=CL3.0
//! global 86
//! local 43
//! arg out: int[172]
//! expect out = sum(k, i / 2 % 43, i / 86 * 43 + k), i / 86 * 43 + 42
kernel void test(global int2 *out) {
    int id = get_global_id(0);
    out[id] = (int2)(work_group_scan_exclusive_add(id), work_group_reduce_max(id));
}
