// Both halves of a long take part, and the last sub-group has 5 work-items.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_shuffle
//! global 21
//! local 21
//! arg in: long[21] = (5 - 3 * i) * 4294967297
//! arg out: long[84]
//! expect out = sum(k, i < 64 ? 16 : 5, in[i / 64 * 16 + k]), in[i < 64 ? 15 : 20], in[i < 64 ? 2 : 16],
//!     in[i / 4 < 20 ? i / 4 + 1 - i / 4 % 2 * 2 : 20]
__attribute__((intel_reqd_sub_group_size(16))) kernel void test(global const long *in, global long *out)
{
    int i = get_global_id(0);
    long x = in[i];
    out += 4 * i;
    out[0] = sub_group_reduce_add(x);
    out[1] = sub_group_reduce_min(x);
    out[2] = sub_group_reduce_max((ulong)x);
    out[3] = sub_group_shuffle_xor(x, i < 20);
}
