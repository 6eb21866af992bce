// Some lanes return from the last pass of a loop with a barrier, and the rest go on to shuffle in a switch.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_shuffle
//! global 64
//! local 64
//! arg ones: int[64] = 1
//! arg out: int[64] = -1
//! expect out = i / 4 % 3 == 1 ? -1 : i / 2 % 3 == 0 ? (i ^ 1) + 4 : i / 2 % 3 == 1 ? (i ^ 1) * 4 : 7
__attribute__((intel_reqd_sub_group_size(8)))
kernel void test(volatile global int *ones, global int *out)
{
    int i = get_global_id(0), pass = 0;
    for (; pass < 4; pass += ones[i]) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (i / 4 % 3 == 1 && pass == 3)
            return;
    }
    switch (i / 2 % 3) {
    case 0: out[i] = sub_group_shuffle_xor(i, 1) + pass; break;
    case 1: out[i] = sub_group_shuffle_xor(i * pass, 1); break;
    default: out[i] = 7;
    }
}
