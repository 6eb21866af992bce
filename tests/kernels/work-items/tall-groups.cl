// A group is one work-item wide.
//! global 2, 34
//! local 1, 17
//! arg out: int[68]
//! expect out = i / 2 % 17 * 100 + i % 2
kernel void test(global int *out) {
    out[get_global_id(1) * 2 + get_global_id(0)] = get_local_id(1) * 100 + get_group_id(0);
}
