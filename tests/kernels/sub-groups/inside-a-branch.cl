// The lanes that take a branch are together inside it, whichever condition let them in and however long each looped.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_ballot cl_khr_subgroup_non_uniform_arithmetic
//! global 96
//! local 96
//! arg ones: int[96] = 1
//! arg lanes: uint[96]
//! arg sums: int[96]
//! expect lanes = sum(k, 16, ((i - i % 16 + k) % 3 == 0 || (i - i % 16 + k) % 5 == 0) == (i % 3 == 0 || i % 5 == 0) ? 1 << k : 0)
//! expect sums = i % 3 == 0 || i % 5 == 0
//!     ? sum(k, i % 16 + 1, (i - k) % 3 == 0 || (i - k) % 5 == 0 ? (i - k) % 7 * 9 : 0) : -1
__attribute__((intel_reqd_sub_group_size(16)))
kernel void test(volatile global int *ones, global uint *lanes, global int *sums)
{
    int i = get_global_id(0), count = 0;
    if (i % 3 == 0 || i % 5 < ones[i]) {
        while (count < i % 7 * 9)
            count += ones[i];
        lanes[i] = sub_group_ballot(1).x;
        sums[i] = sub_group_non_uniform_scan_inclusive_add(count);
    } else {
        sums[i] = -1;
        lanes[i] = sub_group_ballot(ones[i]).x;
    }
}
