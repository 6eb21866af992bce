// Votes, ballots, shuffles and partial reductions, in sub-groups of 8.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_ballot cl_khr_subgroup_shuffle cl_khr_subgroup_non_uniform_vote
//!   cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_clustered_reduce
//! global 32
//! local 16
//! arg ballots: uint[32]
//! arg shuffled: int[32]
//! arg clustered: int[32]
//! arg partial: int[32]
//! expect ballots = sum(k, 8, ((i - i % 8 + k) % 3 == 0) << k) + 256 * sum(k, i % 8, (i - i % 8 + k) % 3 == 0)
//! expect shuffled = (i ^ 5) + 100 * (i - i % 8 + 2)
//! expect clustered = i - i % 4 - 10
//! expect partial = i % 2 ? sum(k, i % 8 / 2 + 1, i - 2 * k) + 1000 * (i % 8 == 1) : i % 8 == 0
__attribute__((intel_reqd_sub_group_size(8)))
kernel void test(global uint *ballots, global int *shuffled, global int *clustered, global int *partial)
{
    int i = get_global_id(0);
    uint4 ballot = sub_group_ballot(i % 3 == 0);
    ballots[i] = ballot.x + 256 * sub_group_ballot_exclusive_scan(ballot);
    shuffled[i] = sub_group_shuffle_xor(i, 5) + 100 * sub_group_broadcast(i, 2);
    clustered[i] = sub_group_clustered_reduce_min(i - 10, 4);
    if (i % 2)
        partial[i] = sub_group_non_uniform_scan_inclusive_add(i) + 1000 * (sub_group_elect() != 0);
    else
        partial[i] = sub_group_non_uniform_any(i % 2 == 0) && get_sub_group_local_id() == 0;
}
