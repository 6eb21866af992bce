//! global 58
//! local 29
//! arg out: int[12]
//! expect out = -10, 18, -406, (1 << 29) - 1, -1 << 29, 28
kernel void test(global int *out) {
    local int cells[6];
    int me = get_local_id(0);
    if (me < 6)
        cells[me] = me == 4 ? -1 : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_min(&cells[0], me - 10);
    atomic_max(&cells[1], me - 10);
    atomic_sub(&cells[2], me);
    atomic_or(&cells[3], 1 << me);
    atomic_and(&cells[4], ~(1 << me));
    atomic_xor(&cells[5], me);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < 6)
        out[get_group_id(0) * 6 + me] = cells[me];
}
