// Memory runs along dimension 1 here, and every query must still answer for the dimension that it names.
//! global 6, 80
//! local 2, 40
//! offset 3, 1
//! arg in: int[480] = 3 * i
//! arg out: int[480]
//! expect out = 3 * i + i / 80 % 2 * 10000 + i % 40 * 100000 + i / 160 * 10000000 + i % 80 / 40 * 100000000 + 3 * 2 + 40
kernel void test(global const int *in, global int *out) {
    int at = (get_global_id(0) - get_global_offset(0)) * get_global_size(1) + get_global_id(1) - get_global_offset(1);
    out[at] = in[at] + get_local_id(0) * 10000 + get_local_id(1) * 100000 + get_group_id(0) * 10000000
        + get_group_id(1) * 100000000 + get_num_groups(0) * get_local_size(0) + get_local_size(1);
}
