// A shuffle from a lane that is off, or beyond a short sub-group, gives any value, and that value may be stored.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_ballot cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative
//! global 13
//! local 13
//! arg down: long[13]
//! arg across: int[13]
//! arg from_one: int[13]
//! expect down = i % 8 < 6 && i < 11 ? (i + 2) * 0x100000001 : any
//! expect across = i % 2 ? -1 : i < 12 ? (i ^ 2) * 3 : any
//! expect from_one = i % 2 ? (i - i % 8 + 1) * 5 : any
__attribute__((intel_reqd_sub_group_size(8)))
kernel void test(global long *down, global int *across, global int *from_one)
{
    int i = get_global_id(0);
    down[i] = sub_group_shuffle_down(i * 0x100000001L, 2);
    if (i % 2) {
        across[i] = -1;
        from_one[i] = sub_group_non_uniform_broadcast(i * 5, 1);
    } else {
        across[i] = sub_group_shuffle_xor(i * 3, 2);
        from_one[i] = sub_group_non_uniform_broadcast(i * 7, 1);
    }
}
