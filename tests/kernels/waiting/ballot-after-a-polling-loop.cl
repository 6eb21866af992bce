// The inner loop may be waiting for another lane, as the kernel writes what it reads. Lanes still meet pass by pass.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_ballot
//! global 72
//! local 72
//! arg ones: int[72] = 1
//! arg seen: int[72]
//! expect seen = sum(p, i % 5 + 1, (i + p) % 3 == 0 ? 0
//!     : sum(k, 8, p <= (i - i % 8 + k) % 5 && (i - i % 8 + k + p) % 3 != 0 ? 1 << k : 0) * (p + 1))
__attribute__((intel_reqd_sub_group_size(8)))
kernel void test(volatile global int *ones, global int *seen)
{
    int i = get_global_id(0), total = 0;
    for (int pass = 0; pass < 100 * ones[i]; pass++) {
        if (pass > i % 5)
            break;
        if ((i + pass) % 3 == 0)
            continue;
        for (int wait = 0; wait < i % 7 * 5;)
            wait += ones[i];
        total += sub_group_ballot(1).x * (pass + 1);
    }
    seen[i] = total;
    ones[i] = 1;
}
