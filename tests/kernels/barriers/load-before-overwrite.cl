// A value loaded before a barrier must be kept: loading it again afterwards gives another.
//! global 24
//! local 24
//! arg data: int[24] = i + 1
//! arg out: int[24]
//! expect data = 0
//! expect out = 1000 + i + 1
kernel void test(global int *data, global int *out) {
    int me = get_local_id(0), first = data[0], own = data[me];
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[23 - me] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[me] = first * 1000 + own + data[me];
}
