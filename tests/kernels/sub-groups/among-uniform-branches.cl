// Branches that a whole group takes alike lie around and within those that divide it. A count that all lanes share
// while they are in a loop divides them once they have left it.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_ballot
//! global 80
//! local 40
//! arg ones: int[80] = 1
//! arg passes: int = 4
//! arg seen: int[80]
//! expect seen = i / 40 ? (i % 2 ? 2 * 0xaa + 4 * 0xff : 4 * 0xff) : (i % 4 > 1 ? 0xcc : 0) + 4 * 0xff
__attribute__((intel_reqd_sub_group_size(8)))
kernel void test(volatile global int *ones, int passes, global int *seen)
{
    int i = get_global_id(0), total = 0, count = 0;
    for (int pass = 0; pass < passes; pass++) {
        if (i % 2 && get_group_id(0) == 1 && pass % 2)
            total += sub_group_ballot(1).x;
        total += sub_group_ballot(1).x;
    }
    if (get_group_id(0) == 0) {
        while (count < i % 4 * ones[i])
            count++;
        if (count > 1)
            total += sub_group_ballot(1).x;
    }
    seen[i] = total;
}
