// Lanes that leave a loop at different times, by either exit, are all there for what follows. The last sub-group is short.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroup_ballot cl_khr_subgroup_shuffle
//! global 204
//! local 102
//! arg steps: uint[64] = i * 7
//! arg ends: uint[204]
//! arg partners: int[204]
//! arg missing: int[204]
//! expect ends = any
//! expect partners = i ^ 1
//! expect missing = 0
kernel void test(volatile global uint *steps, global uint *ends, global int *partners, global int *missing)
{
    int i = get_global_id(0);
    uint v = i;
    for (int j = 0; j < i % 7 * 20; j++) {
        v = v * 3 + steps[v & 63];
        if (v % 97 == 5)
            break;
    }
    ends[i] = v;
    partners[i] = sub_group_shuffle_xor(i, 1);
    missing[i] = 2 * get_sub_group_size() - popcount(sub_group_ballot(1).x) - sub_group_reduce_add(1);
}
