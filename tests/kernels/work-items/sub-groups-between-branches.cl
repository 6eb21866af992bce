// All work-items meet for a sub-group function between two branches on one condition, and again in each pass of a loop
// that some pass through early.
//! needs __opencl_c_subgroups
//! options -cl-std=CL3.0
//! global 64
//! local 64
//! arg marks: int[64] = 0
//! arg out: int[64]
//! expect marks = i % 3 ? 6 : 3
//! expect out = 5
kernel void test(global int *marks, global int *out) {
    int me = get_global_id(0), size = get_sub_group_size(), pass = 0;
    bool is_odd = me % 3;
    if (is_odd)
        marks[me] = 1;
    int count = sub_group_reduce_add(1);
    if (is_odd)
        marks[me] += 2;
    while (pass < 4) {
        count += sub_group_reduce_add(1);
        if ((me + pass++) % 4 == 0)
            continue;
        marks[me]++;
    }
    out[me] = count / size;
}
