// Other work-items write through the same `restrict` pointer, so nothing that is known of its memory outlives a barrier.
//! miscompiled-by clang
//! global 32
//! local 32
//! arg a: int[33] = 0
//! arg out: int[32]
//! expect a = i ? 2 : 1
//! expect out = i ? 22 : 13
static int exchange(local int *restrict mine) {
    mine[0] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    mine[1] = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    return mine[0] == 1 ? 3 : mine[0];
}

kernel void test(global int *restrict a, global int *restrict out) {
    local int tile[33];
    size_t me = get_local_id(0);
    a[me] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    a[me + 1] = 2;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[me] = a[me] * 10 + exchange(tile + me);
}
