// One work-item stores a varying value to a uniform address.
//! global 64
//! local 32
//! arg out: int[3] = 0
//! expect out = 13 * 13, 45 * 45, 7
kernel void test(global int *out) {
    int me = get_global_id(0);
    if (get_local_id(0) == 13)
        out[get_group_id(0)] = me * me;
    if (me == 63)
        out[2] = 7;
}
