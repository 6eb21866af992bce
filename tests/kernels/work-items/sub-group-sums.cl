// The sub-group size is the device's choice, but the sub-groups' sums always add up to the whole.
//! needs __opencl_c_subgroups
//! options -cl-std=CL3.0
//! global 86
//! local 43
//! arg totals: int[2] = 0
//! arg ranks: int[86]
//! expect totals = sum(k, 43, i * 43 + k)
//! expect ranks = 1
kernel void test(global int *totals, global int *ranks) {
    int id = get_global_id(0), total = sub_group_reduce_add(id);
    ranks[id] = sub_group_scan_inclusive_add(1) - get_sub_group_local_id();
    if (get_sub_group_local_id() == 0)
        atomic_add(&totals[get_group_id(0)], total);
}
