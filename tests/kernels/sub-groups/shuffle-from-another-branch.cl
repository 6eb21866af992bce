// A lane that has gone another way still gives the value that it computed before, as on Intel's driver.
//! only gen
//! needs cl_intel_subgroups cl_intel_required_subgroup_size
//! may-skip clang llvm-spirv
//! global 32
//! local 16
//! arg in: int[32] = i * i
//! arg out: int[32]
//! arg other: int[32] = 0
//! expect out = i % 16 < 8 ? in[i + 8] : 3 * in[i / 16 * 16 + 1]
//! expect other = i % 16 < 8
__attribute__((intel_reqd_sub_group_size(16)))
kernel void test(global const int *in, global int *out, global int *other)
{
    int i = get_global_id(0), x = in[i], y = 3 * x, lane = get_sub_group_local_id();
    if (lane < 8) {
        other[i] = 1;
        out[i] = intel_sub_group_shuffle(x, lane + 8);
    } else {
        out[i] = intel_sub_group_shuffle(y, 1);
    }
}
