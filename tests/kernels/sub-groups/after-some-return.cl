// Lanes that return from within a loop are gone, and all the others meet after it.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_ballot cl_khr_subgroup_non_uniform_vote
//! global 64
//! local 64
//! arg ones: int[64] = 1
//! arg lanes: int[64]
//! arg elected: int[64] = 0
//! expect lanes = i % 4 == 0 ? -1 : 0xeeee
//! expect elected = i % 16 == 1
__attribute__((intel_reqd_sub_group_size(16)))
kernel void test(volatile global int *ones, global int *lanes, global int *elected)
{
    int i = get_global_id(0);
    for (int step = 0; step <= i * 3; step += ones[i]) {
        if (i % 4 == 0 && step == i * 2) {
            lanes[i] = -1;
            return;
        }
    }
    lanes[i] = sub_group_ballot(1).x;
    elected[i] = sub_group_elect() != 0;
}
