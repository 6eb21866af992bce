// The last sub-group has 5 work-items, and lanes that are not there or not on count for nothing.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_non_uniform_arithmetic
//! global 21
//! local 21
//! arg in: int[21] = 5 - 3 * i
//! arg out: int[105]
//! expect out = sum(k, i < 80 ? 16 : 5, in[i / 80 * 16 + k]), i < 80 ? 5 : -43, i < 80 ? 2 : -55, i < 80 ? -41 : -56,
//!     i / 5 % 2 ? (i < 80 ? 2 : -46) : 0
__attribute__((intel_reqd_sub_group_size(16))) kernel void test(global const int *in, global int *out)
{
    int i = get_global_id(0), x = in[i];
    out += 5 * i;
    out[0] = sub_group_reduce_add(x);
    out[1] = sub_group_reduce_max(x);
    out[2] = sub_group_reduce_min((uint)x);
    out[3] = sub_group_reduce_min(x - 1.0f);
    out[4] = i % 2 ? sub_group_non_uniform_reduce_max(x) : 0;
}
