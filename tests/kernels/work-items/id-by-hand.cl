// An id that is made from the group's does not include the offset.
//! global 45, 4
//! local 3, 2
//! offset 7, 1
//! arg out: int[180]
//! expect out = 1000 * (i / 45 + 1) + i % 45 + 7
kernel void test(global int *out)
{
    int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
    size_t y = get_local_id(1) + get_local_size(1) * get_group_id(1);
    out[y * 45 + x] = 1000 * get_global_id(1) + get_global_id(0);
}
